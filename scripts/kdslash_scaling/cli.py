"""The command line of scaling.py. Exit status 0: success. 1: a point or a gate failed. 2: bad input."""

import argparse
import importlib.util
import itertools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from . import InputError
from .batch import ALLOCATION, Batch, Pbs, Slurm, queued_ranks
from .bench import extents_text, positive
from .files import say
from .launch import Mpirun, write_script
from .network import Networks, measured_networks
from .plan import Checker, plan_study
from .profiles import Site, load_site, site_names
from .rows import State
from .study import CHECKS, Point, Study, command
from .verdict import Judge

MAX_RANKS = 2**20
PASSED_ON = ("--sbatch-option", "--qsub-option", "--launcher-options")  # their values start with a dash


def _count(text: str) -> int:
    if not text.strip().isdecimal() or not 1 <= int(text) <= MAX_RANKS:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 to {MAX_RANKS}")
    return int(text)


def _counts(text: str) -> list[int]:
    return [_count(word) for word in text.split(",")]


def _output(text: str) -> Path:
    if text == "-":
        raise argparse.ArgumentTypeError("standard output cannot serve here; for that name, write ./-")
    return Path(text)


def _with_batch_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument_group("Slurm and PBS").add_argument
    add("--site", metavar="NAME|FILE", help=f"{', '.join(site_names())}, or a profile of your own; default: generic")
    add("--account", help="the project to charge")
    add("--time", help="the limit of each job; default: 15 minutes a point")
    add("--ranks-per-node", type=_count, metavar="N", help="default: the site's")
    add("--sbatch-option", action="append", metavar="OPTION", help="as in --sbatch-option='-q debug'; repeatable")
    add("--qsub-option", action="append", metavar="OPTION", help="as in --qsub-option='-q debug'; repeatable")
    add("--one-allocation", action="store_true", help="run all points in one job, so that they share their nodes")
    add("--shared", action="store_true", help="do not ask for whole nodes")
    return parser


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scaling.py", description="Scaling studies of `kdslash bench` or `solve`.")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        help="run or submit a study",
        description="Runs or submits a study. Options after '--' go to `kdslash bench`, unless they begin with "
        "solve, accept, verify or comms.",
        epilog="Example: scaling.py run --mode weak --ranks 1,2 --out weak -- --local-lattice 16x16x16x16",
    )
    add = run.add_argument
    add("--mode", type=str.lower, choices=["weak", "strong"], help="fix --local-lattice, or --lattice")
    add("--ranks", required=True, type=_counts, metavar="N,N,...", help="one point for each count")
    add(
        "--out", required=True, type=_output, metavar="DIR", help="the study's folder; a study already there is resumed"
    )
    add("--launcher", default="mpirun", type=str.lower, choices=["mpirun", "slurm", "pbs"], help="default: mpirun")
    add(
        "--launcher-options",
        default=[],
        action="extend",
        type=shlex.split,
        metavar="TEXT",
        help="more options for mpirun, srun or mpiexec",
    )
    add("--mpirun", default="mpirun", metavar="PROGRAM", help="default: the one on PATH")
    add("--check-with", metavar="FILE", help="a host build that checks the points, on a login node without a GPU")
    add("--dry-run", action="store_true", help="check the points and write their scripts; start nothing")
    _with_batch_options(run)
    report = commands.add_parser(
        "report",
        help="write the CSV and the page",
        description="Writes the CSV, the page and the charts for a study or a result, or lays several over each other.",
        epilog="Example: scaling.py report weak --comms comms.json",
    )
    add = report.add_argument
    add("paths", nargs="+", type=Path, metavar="DIR|FILE")
    add("--out", type=_output, metavar="DIR", help="where the overlay of several goes; default: overlay")
    add("--speedup-svg", type=_output, metavar="SVG", help="write only FILE's chart of speed-ups")
    add("--fail-below", type=positive, metavar="RATIO", help="as for `kdslash accept`; status 1 unless all pass")
    add("--per-rank", action="store_true", help="as for `kdslash accept`")
    parser.set_defaults(speedup_svg=None, fail_below=None, per_rank=False, check_with=None)  # both end in a report
    for subcommand in (run, report):
        add = subcommand.add_argument
        add("--binary", metavar="FILE", help="default: that of scripts/run.sh, or the installed kdslash")
        add = subcommand.add_argument_group("network of the model").add_argument
        add("--comms", type=Path, metavar="FILE", help="take all three from the JSON of `kdslash comms`")
        add("--latency-us", type=positive, metavar="X", help="of one exchange; default: 5")
        add("--bandwidth-gb-s", type=positive, metavar="X", help="of one rank; default: 25")
        add("--kernel-us", type=positive, metavar="X", help="of an empty kernel; default: 9 on a GPU, else 0")
    return parser


def _program(name: str, advice: str) -> str:
    found = shutil.which(name) or shutil.which(f"./{name}")
    if not found:
        raise InputError(f"{name} is not an executable program; {advice}")
    return str(Path(found).parent.resolve() / Path(found).name)


def _default_binary() -> str:
    folder = Path(__file__).resolve().parents[1]
    if folder.name == "scripts":
        ask = ["bash", "-c", 'source "$0" && printf %s "$build"', str(folder / "setup.sh")]
        return os.fsdecode(subprocess.run(ask, stdout=subprocess.PIPE, check=False).stdout) + "/bin/kdslash"
    return str(folder.parents[1] / "bin/kdslash")  # installed in PREFIX/share/kdslash


def _launcher(args: argparse.Namespace) -> Mpirun | Batch:
    if args.launcher == "mpirun":
        batch_defaults = _with_batch_options(argparse.ArgumentParser()).parse_args([])
        for name in vars(batch_defaults):
            if getattr(args, name):
                raise InputError(f"--{name.replace('_', '-')} needs --launcher slurm or pbs")
        return Mpirun(_program(args.mpirun, "install MPI, or name its launcher with --mpirun"), args.launcher_options)
    slurm = args.launcher == "slurm"
    site = load_site(args.site) if args.site else Site(launcher=args.launcher)
    if site.launcher != args.launcher:
        raise InputError(f"--site {args.site} needs --launcher {site.launcher}")
    if args.qsub_option if slurm else args.sbatch_option:
        raise InputError(f"--launcher {args.launcher} takes --{'sbatch' if slurm else 'qsub'}-option alone")
    if args.time and not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}|(?i:infinite|unlimited)", args.time):
        raise InputError(f"--time {args.time!r}: expected a time such as 01:30:00")
    if not args.dry_run:
        _program("sbatch" if slurm else "qsub", "--dry-run writes the batch scripts without it")
    return (Slurm if slurm else Pbs)(
        site=replace(site, ranks_per_node=args.ranks_per_node or site.ranks_per_node),
        time=args.time,
        account=args.account,
        exclusive=not args.shared,
        together=args.one_allocation,
        options=args.sbatch_option or args.qsub_option or [],
        launcher_options=args.launcher_options,
    )


def _networks(args: argparse.Namespace) -> Networks:
    networks = measured_networks(args.comms) if args.comms else Networks()
    stated = {key: value for key in ("latency_us", "bandwidth_gb_s", "kernel_us") if (value := getattr(args, key))}
    return replace(networks, stated=stated)


def _report(paths: list[Path], args: argparse.Namespace) -> int:
    if not importlib.util.find_spec("matplotlib"):
        raise InputError(f"{sys.executable} lacks Matplotlib; install it, then run `scaling.py report` on {paths[0]}")
    from . import report  # only now, so that a login node without Matplotlib can submit jobs

    options = ["--per-rank"] * args.per_rank + (["--fail-below", str(args.fail_below)] if args.fail_below else [])
    named = args.check_with or args.binary
    judge = Judge(_program(named, "name a build of kdslash") if named else _default_binary(), options)
    overlaid = args.command == "report" and (len(paths) > 1 or args.out)
    if args.speedup_svg:
        if overlaid:
            raise InputError("--speedup-svg takes one FILE, and no --out")
        say(report.save_speedups(paths[0], args.speedup_svg))
    elif overlaid:
        say(report.overlay(paths, args.out or Path("overlay"), judge))
    else:
        say(report.report(paths[0], _networks(args), judge))
    if args.fail_below and not any(verdict.against for verdict in judge.given):
        raise InputError("--fail-below needs a baseline; give a good result first, and then those to judge")
    return 1 if args.fail_below and any(verdict.word != "PASS" for verdict in judge.given) else 0


def _submit_together(study: Study, launcher: Batch, points: list[Point], dry_run: bool) -> None:
    script = study.folder / f"{ALLOCATION}.sh"
    write_script(study, script, launcher.allocation_script(study, points))
    say(f"wrote {script}" if dry_run else f"{len(points)} points {launcher.submit(study, ALLOCATION, points)}")


def _finished_ranks(study: Study, points: list[Point]) -> set[int]:
    """Refuses to go on if a result cannot be read: it may be sound, and have cost a whole machine's time."""
    finished = set()
    for point in points:
        outcome = study.outcome(point)
        if outcome.unreadable:
            raise InputError(
                f"{outcome.reason}\nThe file is kept, and nothing was started. To run that point again, move the file "
                f"away; to go on without it, leave {point.ranks} out of --ranks"
            )
        if outcome.state is State.DONE:
            finished.add(point.ranks)
    return finished


def _run(args: argparse.Namespace, options: list[str]) -> int:
    binary = _program(args.binary or _default_binary(), "build it with scripts/run.sh, or give --binary")
    checker = Checker(_program(args.check_with or binary, "give --check-with a host build of kdslash"))
    launcher = _launcher(args)
    if not args.mode and command(binary, options)[1] not in CHECKS:
        raise InputError("a study needs --mode weak or --mode strong")
    study = plan_study(Study(args.out.resolve(), args.mode or "weak", binary, options, []), args.ranks, checker)
    points = [point for point in study.points if point.ranks in args.ranks]
    scripts = [launcher.script(study, point) for point in points]
    together = launcher if isinstance(launcher, Batch) and launcher.together else None
    if together:
        together.allocation_script(study, points)  # which refuses bad options
    _networks(args)  # which refuses a bad --comms
    queued = queued_ranks(study)  # first, so that a job that ends just now is found in one set or the other
    finished = _finished_ranks(study, points)
    waiting = [point for point in points if point.ranks not in finished | queued]
    for point in waiting:  # the program or its input files may have changed since an earlier command planned it
        checker.cases(point.ranks, point.arguments)
    cpus = len(os.sched_getaffinity(0)) if isinstance(launcher, Mpirun) else None
    replace(study, points=[replace(point, cpus=cpus) if point in waiting else point for point in study.points]).save()

    for point, script in zip(points, scripts, strict=True):
        sizes = [f"{extents_text(case.lattice)} on {extents_text(case.grid)}: " for case in point.cases[:1]]
        say(f"{point.name}: {''.join(sizes)}", end="")
        if point.ranks in finished:
            say("already done")
        elif point.ranks in queued:
            say("already in the queue")
        else:
            write_script(study, study.file(point, "sh"), script)
            if args.dry_run:
                say(f"wrote {study.file(point, 'sh')}")
            else:
                study.make_room(point)
                say("in the one allocation" if together else launcher.start(study, point))
    if together and waiting:
        _submit_together(study, together, waiting, args.dry_run)
    if args.dry_run:
        return 0
    if isinstance(launcher, Batch):
        say(f"When the jobs have ended: {shlex.join([sys.argv[0], 'report', str(args.out)])}")
        return 0
    _report([study.folder], args)
    return 0 if all(point.ranks in finished or study.outcome(point).state is State.DONE for point in points) else 1


def _attach_values(arguments: list[str]) -> list[str]:
    """Makes one word of `--sbatch-option -Cgpu`, whose second word argparse would take for an option of ours."""
    words = iter(arguments)
    return ["=".join([word, *itertools.islice(words, 1)]) if word in PASSED_ON else word for word in words]


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments and arguments[0] == "run" else len(arguments)
    args = _parser().parse_args(_attach_values(arguments[:split]))
    # As an exception, a signal lets a half-written file be removed.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        if args.command == "run":
            return _run(args, arguments[split + 1 :])
        return _report(args.paths, args)
    except (InputError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"scaling.py: {cause}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nscaling.py: interrupted; the same command resumes", file=sys.stderr)
        return 130
