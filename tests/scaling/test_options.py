"""Options reach sbatch, srun, qsub and mpiexec as those take them."""

import getopt
import json
import random
import shlex
from pathlib import Path

import pytest

from kdslash_scaling import InputError
from kdslash_scaling.batch import Pbs, Slurm
from kdslash_scaling.profiles import Site, load_site
from kdslash_scaling.study import Point, Study
from support import AWKWARD, run_study

LETTERS = {"-C": "--constraint", "-q": "--qos", "-J": "--job-name", "-t": "--time", "-H": "--hold", "-v": "--verbose"}
LONG = "constraint= qos= job-name= time= output= open-mode= ntasks= nodes= ntasks-per-node= gpus-per-node= gpu-bind="
LONG += " comment= plug-in= hold verbose exclusive oversubscribe"


def script(launcher):
    point = Point(4, [], [])
    return launcher.script(Study(Path("study"), "weak", "kdslash", [], [point]), point)


def words(text, mark):
    lines = [line.removeprefix(mark) for line in text.splitlines() if line.startswith(mark)]
    return [word for line in lines for word in shlex.split(line, comments=True)]


def sbatch_reads(text):
    """Each long name with its values. sbatch joins the words of all directives, and hands them to getopt."""
    options, rest = getopt.getopt(words(text, "#SBATCH "), "C:q:J:t:Hvs", LONG.split())
    assert rest == []
    found = {}
    for name, value in options:
        found.setdefault(LETTERS.get(name, name), []).append(value)
    return found


def starter(launcher):
    (line,) = (line for line in script(launcher).split("\n") if line.startswith("start()"))
    return shlex.split(line)[2:-2]


CONSTRAINTS = [
    ["-Cgpu&hbm80g"],
    ["-C gpu&hbm80g"],
    ['-C "gpu&hbm80g"'],
    ["-C", "gpu&hbm80g"],
    ["-HCgpu&hbm80g"],
    ["--constraint=gpu&hbm80g"],
    ["--constraint gpu&hbm80g"],
    ["--constraint", "gpu&hbm80g"],
]


@pytest.mark.parametrize("given", CONSTRAINTS)
def test_any_spelling_of_an_option_comes_after_that_of_the_site(given):
    for other in CONSTRAINTS:
        site = Site(sbatch=[text.replace("gpu&hbm80g", "cpu") for text in other])
        assert sbatch_reads(script(Slurm(site, options=given)))["--constraint"] == ["cpu", "gpu&hbm80g"]


@pytest.mark.parametrize("prefix", ["-J", "-J ", "--job-name=", "--job-name "])
def test_any_value_reaches_sbatch_unchanged(prefix):
    generator = random.Random(4)
    for _ in range(200):
        value = "a" + "".join(generator.choices(AWKWARD + "#=:,|*", k=generator.randrange(12))) + "z"
        assert sbatch_reads(script(Slurm(Site(), options=[prefix + value])))["--job-name"][-1] == value


@pytest.mark.parametrize(
    ("given", "name", "values"),
    [
        ("-H", "--hold", [""]),
        ("--hold", "--hold", [""]),
        ("-vv", "--verbose", ["", ""]),
        ("-s", "--exclusive", None),
        ("--oversubscribe", "--exclusive", None),
        ("-t 5", "--time", ["00:15:00", "5"]),
        ("--plug-in two words", "--plug-in", ["two words"]),
        ("--comment '-x -y'", "--comment", ["-x -y"]),
        ("--comment=", "--comment", [""]),
    ],
)
def test_flags_and_unknown_options_reach_sbatch(given, name, values):
    assert sbatch_reads(script(Slurm(Site(), options=[given]))).get(name) == values


def test_two_options_are_not_taken_for_one():
    with pytest.raises(InputError, match="several options"):
        script(Slurm(Site(), options=["-q debug -t 5"]))


def test_the_command_line_and_a_profile_hand_on_their_options(tmp_path):
    (tmp_path / "site.json").write_text(json.dumps({"sbatch": ["-q regular", "--constraint=gpu"], "srun": ["-c 8"]}))
    options = ["--sbatch-option=-Cgpu&hbm80g", "--sbatch-option", "--qos=debug", "--site", tmp_path / "site.json"]
    options += ["--launcher-options", "--cpus-per-task=4", "--launcher-options=--comment 'a #b'"]
    assert run_study(tmp_path, "weak", "1", "--launcher", "slurm", "--dry-run", *options) == 0
    text = (tmp_path / "ranks-0001.sh").read_text()
    assert "\n#SBATCH -Cgpu&hbm80g\n#SBATCH --qos=debug\nset -e" in text
    assert "srun --kill-on-bad-exit=1 -c 8 --cpus-per-task=4 --comment 'a #b' \"$@\"" in text


@pytest.mark.parametrize(
    ("site", "given", "expected"),
    [
        (["--cpus-per-task=32", "--label"], "-c 8", "--kill-on-bad-exit=1 --cpus-per-task=32 --label -c 8"),
        (["--cpu-bind", "cores"], "--cpu-bind none -K0", "--kill-on-bad-exit=1 --cpu-bind cores --cpu-bind none -K0"),
        (["-c8", "numactl", "-l"], "-l --mpi pmix", "--kill-on-bad-exit=1 -c8 -l --mpi pmix numactl -l"),
        (["-c8"], "--exact wrapper -c 1", "--kill-on-bad-exit=1 -c8 --exact wrapper -c 1"),
    ],
)
def test_options_for_srun_follow_those_of_the_site_and_stay_before_a_wrapper(site, given, expected):
    assert starter(Slurm(Site(srun=site), launcher_options=given.split())) == ["srun", *expected.split()]


def test_options_for_mpiexec_replace_those_of_the_site():
    given = ["--env", "A=a b", "--cpu-bind", "depth", "-d", "8", "--ppn=2"]
    assert starter(Pbs(load_site("aurora"), launcher_options=given)) == [
        "mpiexec",
        "-n",
        "4",
        *given,
        "gpu_tile_compact.sh",
    ]


def test_each_resource_attribute_and_variable_reaches_qsub_once():
    given = ["-qdebug", "-l", "filesystems=home,walltime=9", "-W depend=afterok:1,afterany:2", "-W umask=022", "-h"]
    given += ["-v A=1,B='x, y'", "-vA=2", f"-N {AWKWARD} #x"]
    text = script(Pbs(load_site("aurora"), time="00:05:00", options=given))
    assert getopt.getopt(words(text, "#PBS "), "N:Vj:o:l:q:W:v:h") == (
        [
            ("-V", ""),
            ("-j", "oe"),
            ("-o", "ranks-0004.pbs"),
            ("-l", "select=1"),
            ("-l", "place=scatter:excl"),
            ("-q", "debug"),
            ("-l", "filesystems=home"),
            ("-W", "depend=afterok:1,afterany:2"),
            ("-W", "umask=022"),
            ("-h", ""),
            ("-N", f"{AWKWARD} #x"),
            ("-l", "walltime=00:05:00"),
            ("-v", "B='x, y',A=2"),
        ],
        [],
    )
