"""Options of sbatch, srun, qsub and mpiexec, read as those programs read them.

An option has several spellings: `-Cgpu`, `-C gpu`, `--constraint=gpu` and `--constraint gpu` are one. Knowing that lets
the user's option replace the site's, and lets a value be quoted without its name.
"""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field

from . import InputError


@dataclass(frozen=True)
class Option:
    name: str  # the same for every spelling
    prefix: str  # as in "--hold", "--qos=", "-q" or "-q ": what stands before the value
    value: str = ""

    @property
    def words(self) -> list[str]:
        """As arguments of the program."""
        return [self.prefix.strip(), self.value] if self.prefix.endswith(" ") else [self.prefix + self.value]


@dataclass(frozen=True)
class Syntax:
    """One program's options, as far as we must know them. Any other is passed on as it was written."""

    program: str
    long_names: dict[str, str] = field(default_factory=dict)  # by letter
    flags: str = ""  # the letters that take no value, and so can be joined, as in -vH
    valued: frozenset[str] = frozenset()  # the names that need a value, which may be the next word

    def name(self, spelling: str) -> str:
        return self.long_names.get(spelling.lstrip("-"), spelling.lstrip("-"))


# fmt: off
_SLURM_LETTERS_WITH_VALUE = {
    "A": "account", "a": "array", "B": "extra-node-info", "b": "begin", "C": "constraint", "c": "cpus-per-task",
    "D": "chdir", "d": "dependency", "e": "error", "F": "nodefile", "G": "gpus", "i": "input", "J": "job-name",
    "L": "licenses", "M": "clusters", "m": "distribution", "N": "nodes", "n": "ntasks", "o": "output", "p": "partition",
    "q": "qos", "r": "relative", "S": "core-spec", "T": "threads", "t": "time", "w": "nodelist", "x": "exclude",
}
_SLURM_LETTERS = _SLURM_LETTERS_WITH_VALUE | {
    "E": "preserve-env", "H": "hold", "I": "immediate", "K": "kill-on-bad-exit", "k": "no-kill", "l": "label",
    "O": "overcommit", "Q": "quiet", "s": "oversubscribe", "u": "unbuffered", "v": "verbose", "W": "wait",
    "X": "disable-status",
}
_SLURM_VALUED = frozenset([
    *_SLURM_LETTERS_WITH_VALUE.values(), "comment", "cores-per-socket", "cpu-bind", "cpu-freq", "cpus-per-gpu",
    "deadline", "export", "gpu-bind", "gpu-freq", "gpus-per-node", "gpus-per-socket", "gpus-per-task", "gres",
    "gres-flags", "hint", "mail-type", "mail-user", "mem", "mem-bind", "mem-per-cpu", "mem-per-gpu", "mpi", "network",
    "ntasks-per-core", "ntasks-per-gpu", "ntasks-per-node", "ntasks-per-socket", "open-mode", "prefer", "reservation",
    "signal", "sockets-per-node", "switches", "threads-per-core", "time-min", "wckey",
])
# fmt: on
SBATCH = Syntax("sbatch", _SLURM_LETTERS, "HOQsvW", _SLURM_VALUED)
SRUN = Syntax("srun", _SLURM_LETTERS, "EHlOQsuvX", _SLURM_VALUED | {"wait"})
QSUB = Syntax("qsub", flags="fhIVXz", valued=frozenset("AaCceJjklMmNoPpqRrSuvW"))
MPIEXEC = Syntax(
    "mpiexec", {"d": "depth"}, valued=frozenset(["cpu-bind", "depth", "env", "gpu-bind", "mem-bind", "ppn"])
)


def _words(texts: Iterable[str]) -> list[str]:
    """Parts `-q debug` and `--qos debug` in two. Quotes around the whole of such a value are dropped."""
    words = []
    for text in texts:
        parts = re.fullmatch(r"(-\w|--[\w-]+|-ppn) +(\S.*?) *", text.lstrip(" "), re.DOTALL)
        if not parts:
            words.append(text.lstrip(" "))
        elif quoted := re.fullmatch(r"""(["'])((?:(?!\1).)*)\1""", parts[2], re.DOTALL):
            attached = parts[1] + "=" * parts[1].startswith("--") + quoted[2]
            words += [attached] if quoted[2].startswith("-") else [parts[1], quoted[2]]
        elif re.search(r"(^| )--?[A-Za-z]", parts[2]):
            raise InputError(f"{text!r} looks like several options; give each by itself, or put the value in quotes")
        else:
            words += [parts[1], parts[2]]
    return words


def _take_option(syntax: Syntax, words: list[str]) -> Option:
    """Removes the first option from `words`, with its value."""
    word = words.pop(0)
    if word.startswith("--") or syntax is MPIEXEC:  # which has long names after one dash too
        spelling, equals, value = word.partition("=")
    else:
        spelling, equals, value = word[:2], "", word[2:]
        if value and spelling[1] in syntax.flags:
            words.insert(0, f"-{value}")
            value = ""
    name = syntax.name(spelling)
    if equals or value or name not in syntax.valued:
        return Option(name, spelling + equals, value)
    if not words or re.match(r"--?[A-Za-z]\S*$", words[0]):
        raise InputError(f"the {syntax.program} option {word} needs a value")
    return Option(name, spelling + ("=" if spelling.startswith("--") and syntax is not MPIEXEC else " "), words.pop(0))


def batch_options(syntax: Syntax, texts: Iterable[str]) -> list[Option]:
    """Options for sbatch or qsub. Each text is an option, with or without its value, or the value of the one before."""
    words, options = _words(texts), []
    for word in words:
        if not word.isprintable():
            raise InputError(f"the {syntax.program} option {word!r} has a control character")
    while words:
        if not re.match(r"-\w|--[\w-]+(=|$)", words[0]):
            raise InputError(f"{words[0]!r} is no {syntax.program} option: one starts with a dash, as in '-q debug'")
        option = _take_option(syntax, words)
        # Nothing but options can stand here, so a bare word is a value even if the name is new to us.
        bare = not option.value and not option.prefix.endswith(("=", " ")) and option.prefix[1] not in syntax.flags
        if bare and words and not words[0].startswith("-"):
            option = Option(option.name, option.prefix + "=" * option.prefix.startswith("--"), words.pop(0))
        options.append(option)
    return options


def _launcher_options(syntax: Syntax, words: list[str]) -> tuple[list[Option], list[str]]:
    """The leading options, and the words that we cannot tell from a wrapper, such as `numactl -l`."""
    words = list(words)
    options: list[Option] = []
    while words and re.match(r"--?\w", words[0]):
        option = _take_option(syntax, words)
        if not option.value and words and not words[0].startswith("-"):
            return options, [*option.words, *words]
        options.append(option)
    return options, words


def last_of_each(options: list[Option]) -> list[Option]:
    """Of options with one name, the last. Slurm counts how often it is told to be verbose."""
    last = {option.name: place for place, option in enumerate(options)}
    return [option for place, option in enumerate(options) if last[option.name] == place or option.name == "verbose"]


def launcher_words(syntax: Syntax, defaults: list[str], given: list[str]) -> list[str]:
    """The arguments of srun or mpiexec, in which the user's `given` words replace the site's `defaults`."""
    ours, our_rest = _launcher_options(syntax, _words(defaults))
    theirs, their_rest = _launcher_options(syntax, given)
    replaced = {option.name for option in theirs}
    if syntax is MPIEXEC:
        replaced &= syntax.valued - {"env"}  # others may add up
    kept = [option for option in ours if option.name not in replaced]
    # A rest that starts with a dash may hold more options, which must come before any wrapper. Of two options that
    # both remain, the launcher takes the later.
    rest = sorted([our_rest, their_rest], key=lambda words: not "".join(words).startswith("-"))
    return [word for option in kept + theirs for word in option.words] + rest[0] + rest[1]


def sbatch_directive(option: Option) -> str:
    """sbatch splits its directives itself: it knows quotes, backslashes, comments and a leading colon."""
    if re.search(r"""[ "'\\#]|^:""", option.value) or (option.prefix.endswith(" ") and not option.value):
        escaped = option.value.replace("\\", "\\\\").replace('"', '\\"')
        return f'#SBATCH {option.prefix}"{escaped}"'
    return f"#SBATCH {option.prefix}{option.value}"


def qsub_directives(options: list[Option]) -> list[str]:
    """Each resource of -l, attribute of -W and variable of -v counts as an option, so that it replaces only itself."""
    single = []
    for option in options:
        if option.name in ("l", "v"):
            items = re.findall(r"""(?:"[^"]*"|'[^']*'|\\,|[^,])+""", option.value)  # at the commas outside quotes
        else:
            items = [option.value]
        for item in items:
            key = item.partition("=")[0].strip() if option.name in ("l", "v", "W") else ""
            single.append(Option(f"{option.name} {key}", f"-{option.name}", item))
    kept = last_of_each(single)
    lines = [option for option in kept if option.prefix != "-v"]
    if variables := [option.value for option in kept if option.prefix == "-v"]:
        lines.append(Option("v", "-v", ",".join(variables)))  # qsub reads only one -v
    return [f"#PBS {line.prefix} {shlex.quote(line.value)}" if line.value else f"#PBS {line.prefix}" for line in lines]
