"""bjd-scaling, with the real launcher and with stand-ins."""

import json
import os

import pytest
import scipy.sparse as sp
from conftest import Program

MPIEXEC = os.environ.get("MPIEXEC", "mpiexec")
LAUNCHER = ("--launcher", MPIEXEC + " -n {ranks}")


@pytest.fixture
def scaling(tmp_path):
    return Program("bjd-scaling", tmp_path)


def study(scaling, *arguments, status=0, **how):
    result = scaling.run("--json", "study.json", *arguments, **how)
    assert result.status == status, result.stdout + result.stderr
    assert not list(scaling.folder.glob(".bjd-scaling*"))
    return json.loads((scaling.folder / "study.json").read_text())


def stand_in(folder, name, body):
    (folder / name).write_text(f"#!/bin/sh\n{body}\n")
    (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def test_strong_study_of_a_file(scaling, write_matrix):
    path = write_matrix(sp.diags([-1, range(2, 402), -1], [-1, 0, 1], (400, 400), dtype=float))
    found = study(scaling, *LAUNCHER, "--title", "a chain", "--", path, "-bjd_nev", 3)
    one, two = found["runs"]
    assert (found["mode"], found["problem"]) == ("strong", "a chain")
    assert [(run["ranks"], run["rows"], run["faults"]) for run in (one, two)] == [
        (1, 400, []),
        (2, 400, []),
    ]
    assert two["efficiency"] == pytest.approx(one["seconds"] / two["seconds"] / 2)
    assert Program("bjd-plot", scaling.folder).run("study.json", "-o", "a.svg").status == 0
    assert "a chain; 400 rows" in (scaling.folder / "a.svg").read_text()


def test_weak_study_under_slurm(scaling):
    body = 'unset SLURM_JOB_ID; echo "$1 $2 $3 $4" >>calls; shift 4; exec "$@"'
    environment = stand_in(scaling.folder, "srun", body) | {"SLURM_JOB_ID": "7"}
    arguments = [
        "--ranks",
        "1",
        "--threads",
        "1,2",
        "--sizes",
        "8,10",
        "--",
        "-model",
        "laplace3d:{size}",
    ]
    found = study(scaling, *arguments, env=environment)
    assert (found["mode"], [run["rows"] for run in found["runs"]]) == ("weak", [512, 1000])
    calls = (scaling.folder / "calls").read_text().splitlines()
    assert calls == [f"--ntasks 1 --cpus-per-task {threads}" for threads in (1, 2)]


@pytest.mark.parametrize(
    ("second", "fault"),
    [
        (f'{MPIEXEC} -n 2 "$@" -bjd_which largest_real', "differ"),
        ('"$@"', "the launcher is of another MPI"),
        ('"$@" -bjd_nev 0', "status 1: bjd: "),
    ],
)
def test_a_bad_run_is_named(scaling, second, fault):
    body = f'ranks=$1; shift; [ $ranks = 1 ] && exec "$@"; exec {second}'
    environment = stand_in(scaling.folder, "launch", body)
    arguments = ["--launcher", "launch {ranks}", "--", "-model", "laplace3d:8"]
    good, bad = study(scaling, *arguments, status=1, env=environment)["runs"]
    assert good["faults"] == []
    assert fault in bad["faults"][0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--ranks 1,2", "after --"),
        ("--ranks 0 -- a.mtx", "--ranks"),
        ("--sizes 4,5 -- a.mtx", "go together"),
        ("--sizes 4 -- {size}.mtx", "one size for each"),
        ("--launcher mpirun -- a.mtx", "{ranks}"),
        ("--launcher absent{ranks} -- a.mtx", "absent1"),
        ("--json a.mtx -- a.mtx", "a file of bjd's"),
        ("-- a.mtx -bjd_checkpoint saved", "leave out -bjd_checkpoint"),
    ],
)
def test_refusals(scaling, arguments, cause):
    assert cause in scaling.refusal(*arguments.split())
