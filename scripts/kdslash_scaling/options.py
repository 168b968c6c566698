"""Options of sbatch, srun, qsub and mpiexec: the site's, and then the user's.

Slurm takes the later of two options, so there both are passed on. qsub and mpiexec may refuse two, so there the earlier
is left out.
"""

import re
import shlex
from collections.abc import Iterable

from . import InputError

# Options that need a value, which may be the next word. After any other option of a launcher, that may be a wrapper.
SLURM_VALUED = re.compile(
    r"-[ABCDFGJLMNSTabcdeimnopqrtwx]|--(\w+-(bind|freq|per-\w+)|account|comment|constraint|distribution|error|exclude"
    r"|export|gpus|gres|hint|job-name|mem|mpi|network|nodelist|nodes|ntasks|output|partition|qos|reservation|time)"
)
MPIEXEC_VALUED = re.compile(r"--?(\w+-bind|d|depth|env|ppn)")


def _words(texts: Iterable[str]) -> list[str]:
    """Parts `-q debug` and `--qos debug` in two. Quotes around the whole of such a value are dropped."""
    words = []
    for text in texts:
        parts = re.fullmatch(r"(-\w|--[\w-]+|-ppn) +(\S.*?) *", text.lstrip(" "), re.DOTALL)
        if not parts:
            words.append(text.lstrip(" "))
        elif quoted := re.fullmatch(r"""(["'])((?:(?!\1).)*)\1""", parts[2], re.DOTALL):
            words += [_attached(parts[1], quoted[2])] if quoted[2].startswith("-") else [parts[1], quoted[2]]
        elif re.search(r"(^| )--?[A-Za-z]", parts[2]):
            raise InputError(f"{text!r} looks like several options; give each by itself, or put the value in quotes")
        else:
            words += [parts[1], parts[2]]
    return words


def _attached(name: str, value: str) -> str:
    return name + "=" * name.startswith("--") + value


def batch_options(program: str, texts: Iterable[str]) -> list[str]:
    """One word for each option of sbatch or qsub. A text is an option, or the value of the one before."""
    options: list[str] = []
    for word in _words(texts):
        if not word.isprintable():
            raise InputError(f"the {program} option {word!r} has a control character")
        if re.match(r"-\w|--[\w-]+(=|$)", word):
            options.append(word)
        elif word and options and re.fullmatch(r"-\w+|--[\w-]+", options[-1]):
            options[-1] = _attached(options[-1], word)
        else:
            raise InputError(f"{word!r} is no {program} option: one starts with a dash, as in '-q debug'")
    if program == "sbatch" and (bare := next(filter(SLURM_VALUED.fullmatch, options), None)):
        raise InputError(f"the sbatch option {bare} needs a value")
    return options


def _split_at_wrapper(valued: re.Pattern[str], words: list[str]) -> tuple[list[list[str]], list[str]]:
    """The words of each leading option, and those that we cannot tell from a wrapper, such as `numactl -l`."""
    options = []
    while words and words[0].startswith("-"):
        length = 2 if valued.fullmatch(words[0]) else 1
        has_value = length == 2 or re.search(r"=|^-\w\d", words[0])
        if not has_value and words[1:] and not words[1].startswith("-"):
            break
        options.append(words[:length])
        words = words[length:]
    return options, words


def launcher_words(valued: re.Pattern[str], defaults: list[str], given: list[str]) -> list[str]:
    """The arguments of srun or mpiexec, in which all options come before any wrapper."""

    def name(option: list[str]) -> str:
        return re.sub(r"^d$", "depth", option[0].lstrip("-").partition("=")[0])

    ours, our_rest = _split_at_wrapper(valued, _words(defaults))
    theirs, their_rest = _split_at_wrapper(valued, given)
    if valued is MPIEXEC_VALUED:
        replaced = {name(option) for option in theirs if valued.fullmatch("-" + name(option))} - {"env"}
        ours = [option for option in ours if name(option) not in replaced]
    # A rest that starts with a dash may hold more options.
    rest = sorted([our_rest, their_rest], key=lambda words: not "".join(words).startswith("-"))
    return [word for words in ours + theirs + rest for word in words]


def sbatch_directives(options: list[str]) -> list[str]:
    """sbatch splits its directives itself: it knows quotes, backslashes and comments."""
    # It refuses these two together, so only the last stays.
    sharing = [place for place, word in enumerate(options) if re.match(r"(--exclusive|--oversubscribe|-s)(=|$)", word)]
    lines = []
    for place, word in enumerate(options):
        name = word[: word.find("=") + 1] if word.startswith("--") else word[:2]
        escaped = word.removeprefix(name).replace("\\", "\\\\").replace('"', '\\"')
        if place not in sharing[:-1]:
            lines.append(f'#SBATCH {name}"{escaped}"' if re.search(r"""[ "'\\#]""", word) else f"#SBATCH {word}")
    return lines


def qsub_directives(options: list[str]) -> list[str]:
    """Each resource of -l, attribute of -W and variable of -v counts as an option, so that it replaces only itself."""
    kept: dict[tuple[str, str], str] = {}
    for word in options:
        name, value = word[:2], word[2:]
        # At the commas outside quotes.
        for item in re.findall(r"""(?:"[^"]*"|'[^']*'|\\,|[^,])+""", value) if name in ("-l", "-v") else [value]:
            key = (name, item.partition("=")[0].strip() if name in ("-l", "-v", "-W") else "")
            kept.pop(key, None)
            kept[key] = item
    lines = [(name, item) for (name, _), item in kept.items() if name != "-v"]
    if variables := [item for (name, _), item in kept.items() if name == "-v"]:
        lines.append(("-v", ",".join(variables)))  # qsub reads only one -v
    return [f"#PBS {name} {shlex.quote(value)}" if value else f"#PBS {name}" for name, value in lines]
