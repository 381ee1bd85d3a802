#!/usr/bin/env python3
"""Times one bjd command on several counts of ranks and threads, and compares the answers.

    bjd-scaling --ranks 1,2,4,8 --json strong.json -- K.mtx -mass M.mtx -bjd_nev 20
    bjd-scaling --ranks 1,8 --sizes 40,80 --json weak.json -- -model laplace3d:{size}

All after -- goes to bjd. With --sizes the study is weak: each count of cores has its own size,
which replaces {size} there. The exit status is 1 if a run failed or its answer differs.
"""

import argparse
import json
import math
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

Record = dict[str, Any]

MPI_LAUNCHER = "mpiexec -n {ranks}"
SLURM_LAUNCHER = "srun --ntasks {ranks} --cpus-per-task {threads}"


class Refusal(Exception):
    """A fault in the input, in words for the user."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{message} (see bjd-scaling --help)")


def counts(text: str) -> list[int]:
    numbers = sorted({int(word) for word in text.split(",")})
    if numbers[0] < 1:
        raise ValueError(text)
    return numbers


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = Parser(
        prog="bjd-scaling",
        usage="%(prog)s [options] -- ARGUMENTS OF BJD",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    launcher = SLURM_LAUNCHER if "SLURM_JOB_ID" in os.environ else MPI_LAUNCHER
    add = parser.add_argument
    add("--ranks", type=counts, default=[1, 2], metavar="P,Q", help="default 1,2")
    add("--threads", type=counts, default=[1], metavar="S,T", help="per rank; default 1")
    add("--sizes", type=lambda text: text.split(","), metavar="A,B", help="by ascending cores")
    add("--rounds", type=int, default=1, metavar="N", help="the median run counts; default 1")
    add("--launcher", default=launcher, metavar="COMMAND", help="default '%(default)s'")
    add("--title", metavar="TEXT", help="the problem's name; default: the arguments of bjd")
    add("--json", type=Path, metavar="FILE", help="write the results here, after each run")
    split = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:split])
    arguments.bjd = words[split + 1 :]
    arguments.cores = sorted({p * t for p in arguments.ranks for t in arguments.threads})

    if not arguments.bjd:
        parser.error("give the matrix and the options of bjd after --")
    for option in {"-report", "-bjd_checkpoint", "-density"} & set(arguments.bjd):
        parser.error(f"leave out {option}: each run is a whole solve with a report of its own")
    if bool(arguments.sizes) != any("{size}" in word for word in arguments.bjd):
        parser.error("--sizes and a {size} among the arguments of bjd go together")
    if arguments.sizes and len(arguments.sizes) != len(arguments.cores):
        parser.error(f"--sizes needs one size for each of the counts of cores {arguments.cores}")
    if "{ranks}" not in arguments.launcher:
        parser.error("--launcher needs {ranks} where the count of ranks belongs")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.json and (arguments.json.is_dir() or not arguments.json.parent.is_dir()):
        parser.error(f"--json: {arguments.json} is no file in an existing folder")
    if arguments.json and arguments.json.resolve() in [Path(w).resolve() for w in arguments.bjd]:
        parser.error(f"--json: {arguments.json} is a file of bjd's")
    return arguments


def solve(arguments: argparse.Namespace, ranks: int, threads: int, size: str) -> Record | str:
    """The report, or what went wrong."""
    program = shutil.which("bjd", path=Path(__file__).parent) or "bjd"
    launcher = arguments.launcher.replace("{ranks}", str(ranks)).replace("{threads}", str(threads))
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    if threads > 1:
        # Open MPI would bind a rank, and all its threads, to one core.
        environment.setdefault("OMPI_MCA_hwloc_base_binding_policy", "none")
        environment.setdefault("PRTE_MCA_hwloc_default_binding_policy", "none")
    # Rank 0 may run on another node, which shares the working folder but not /tmp.
    with tempfile.TemporaryDirectory(prefix=".bjd-scaling-", dir=Path.cwd()) as scratch:
        report = Path(scratch) / "report.json"
        words = [word.replace("{size}", size) for word in arguments.bjd]
        ended = subprocess.run(
            [*shlex.split(launcher), program, *words, "-report", str(report)],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="backslashreplace",
        )
        if ended.returncode or not report.exists():
            lines = ended.stderr.splitlines()
            said = [line for line in lines if line.startswith("bjd: ")][-1:]
            cause = said or [line for line in lines if line.strip("- ")][:1] or ["no report"]
            return f"status {ended.returncode}: {cause[0]}"
        fields: Record = json.loads(report.read_bytes())
    if fields["method"]["ranks"] != ranks:
        return f"bjd ran on {fields['method']['ranks']} rank(s): the launcher is of another MPI"
    return fields


def agree(one: Record, other: Record) -> bool:
    """Within their error bounds, or without those to half the digits of the tolerance."""
    values, others = ([complex(*pair) for pair in r["eigenvalues"]] for r in (one, other))
    scale = max(map(abs, values), default=0)
    bounds = one["error_bounds"] + other["error_bounds"]
    slack = math.sqrt(one["tol"]) * scale if None in bounds else 2 * max(bounds, default=0)
    for value in values:
        partner = min(others, key=lambda candidate: abs(candidate - value), default=math.inf)
        if abs(partner - value) > slack + 1e-12 * scale:
            return False
        others.remove(partner)
    return not others


def describe(report: Record) -> Record:
    """What a study keeps of a solve's report."""
    seconds = report["solve_seconds"]
    return {
        "seconds": seconds,
        "communication": report["phase_seconds"]["communication"] / seconds,
        **{name: report[name] for name in ("matvecs", "halo_exchanges", "reductions")},
        **{name: report["matrix"][name] for name in ("rows", "nonzeros")},
        **report["distribution"],
    }


def add_speedups(runs: list[Record]) -> None:
    """In rows per second, against the same solver's first run that ended well."""
    for run in runs:
        run["speedup"] = run["efficiency"] = None
        if run["seconds"]:
            base = next(b for b in runs if b["solver"] == run["solver"] and b["seconds"])
            run["speedup"] = base["seconds"] / run["seconds"] * run["rows"] / base["rows"]
            run["efficiency"] = run["speedup"] * base["cores"] / run["cores"]


def study_of(mode: str, problem: str, runs: list[Record]) -> Record:
    add_speedups(runs)
    head = {"format_version": 1, "kind": "scaling", "mode": mode, "problem": problem}
    return head | {"platform": platform.platform(), "runs": runs}


def save(study: Record, path: Path) -> None:
    """A job that ends meanwhile leaves the runs before."""
    temporary = path.resolve().with_name(f".bjd-scaling-{os.getpid()}")
    temporary.write_text(json.dumps(study, indent=1) + "\n")
    temporary.replace(path.resolve())


def cell(value: float | None, width: int, style: str) -> str:
    return ("-" if value is None else format(value, style)).rjust(width)


def show(study: Record) -> None:
    print(
        f"{study['mode']} scaling of {study['problem']}\n"
        f"{'solver':17}{'ranks':>6}{'threads':>8}{'rows':>11}{'seconds':>9}{'speed-up':>9}"
        f"{'efficiency':>11}{'communication':>14}  answer"
    )
    for run in sorted(study["runs"], key=lambda run: run["solver"]):
        print(
            f"{run['solver']:17}{run['ranks']:6}{run['threads']:8}{cell(run['rows'], 11, ',')}"
            f"{cell(run['seconds'], 9, '.3f')}{cell(run['speedup'], 9, '.2f')}"
            f"{cell(run['efficiency'], 11, '.0%')}{cell(run['communication'], 14, '.0%')}"
            f"  {'; '.join(run['faults']) or 'ok'}"
        )


def measure(
    arguments: argparse.Namespace, ranks: int, threads: int, first_reports: dict[str, Record]
) -> Record:
    cores = ranks * threads
    size = arguments.sizes[arguments.cores.index(cores)] if arguments.sizes else ""
    run = {"solver": "bjd", "ranks": ranks, "threads": threads, "cores": cores}
    reports = []
    for _ in range(arguments.rounds):
        report = solve(arguments, ranks, threads, size)
        if isinstance(report, str):
            return run | dict.fromkeys(("seconds", "rows", "communication")) | {"faults": [report]}
        reports.append(report)
    first = first_reports.setdefault(size, reports[0])
    same = all(agree(first, report) for report in reports)
    reports.sort(key=lambda report: report["solve_seconds"])
    faults = [] if same else ["the eigenvalues differ from the first run's"]
    return run | describe(reports[len(reports) // 2]) | {"faults": faults}


def conduct(arguments: argparse.Namespace) -> Record:
    mode = "weak" if arguments.sizes else "strong"
    problem = arguments.title or shlex.join(arguments.bjd)
    runs: list[Record] = []
    first_reports: dict[str, Record] = {}
    for _, threads, ranks in sorted(
        (p * t, t, p) for p in arguments.ranks for t in arguments.threads
    ):
        runs.append(measure(arguments, ranks, threads, first_reports))
        outcome = "; ".join(runs[-1]["faults"]) or "done"
        print(f"{ranks} rank(s) of {threads} thread(s): {outcome}", file=sys.stderr)
        if arguments.json and first_reports:
            save(study_of(mode, problem, runs), arguments.json)
    return study_of(mode, problem, runs)


def main() -> int:
    try:
        study = conduct(parse_arguments(sys.argv[1:]))
    except (Refusal, OSError, ValueError) as refusal:
        sys.exit(f"bjd-scaling: {refusal}")
    show(study)
    return any(run["faults"] for run in study["runs"])


if __name__ == "__main__":
    sys.exit(main())
