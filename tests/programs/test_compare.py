"""bench/: its matrices are the intended ones, and a race notices wrong answers and shows them."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import catalogue
import matrix_files
import numpy as np
import problems
import pytest
import scipy.linalg
import scipy.sparse as sp
import tables
from answers import Answer, check_pairs
from contest import Contest
from processes import BENCH, Failure, Overdue, execute
from questions import Question, Workload

BUILD = Path(os.environ["BJD_BUILD"])
MISSED, DEPENDENT = "missed an eigenvalue", "dependent vectors"
RESIDUAL = "residual above the tolerance"


def build(text, small=False):
    entry = catalogue.find(text, small)
    return entry.build(entry.size, entry.seed)


@pytest.mark.parametrize("name", ["laplace3d", "convdiff3d"])
def test_closed_forms_are_the_spectrum(name):
    workload = build(f"{name}:5")
    dense = np.sort(np.linalg.eigvals(workload.matrix.toarray()).real)
    assert np.allclose(dense, np.sort(workload.spectrum.real), rtol=0, atol=1e-11)


def test_spin_chain_of_four_has_the_known_ground_state():
    lowest = np.linalg.eigvalsh(problems.spin(4).toarray())[0]
    assert lowest == pytest.approx(-(3 + 2 * np.sqrt(3)) / 4, abs=1e-14)


@pytest.mark.parametrize("name", catalogue.ENTRIES)
def test_a_stored_workload_is_hermitian_if_it_says_so(name, tmp_path):
    matrix_files.store(build(name, small=True), tmp_path)
    workload = matrix_files.load(tmp_path)
    vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(workload.order, 3)))[0]
    forms = [vectors.T @ term for term in workload.terms(vectors)]
    asymmetry = max(abs(form - form.conj().T).max() / abs(form).max() for form in forms)
    # The matrices of a damped structure are symmetric, though its values are complex.
    hermitian = workload.question.hermitian or workload.damping is not None
    assert (asymmetry < workload.question.tolerance) == hermitian


def judged(workload, values, vectors, right, columns, noise=0, strict=True):
    """The faults of an answer of these columns, beside one of the right columns."""
    contest = Contest.about(workload)
    for solver, chosen, error in (("peer", list(right), 0), ("bjd", list(columns), noise)):
        answer = Answer(1.0, values[chosen].astype(complex))
        check_pairs(answer, vectors[:, chosen] + error * vectors[:, -1:], workload, strict)
        contest.add(solver, answer)
    assert contest.faults("peer") == []
    return contest.faults("bjd")


@pytest.mark.parametrize("closed_form", [True, False])
@pytest.mark.parametrize(
    ("question", "columns", "noise", "faults"),
    [
        (Question(4), [3, 2, 1, 0, 4], 0, []),
        (Question(4), [0, 1, 2, 4], 0, [MISSED]),
        (Question(4), [0, 1, 2, 2], 0, [DEPENDENT]),
        (Question(4, hermitian=False), [0, 1, 2, 2], 0, [DEPENDENT]),
        (Question(4), [0, 1, 2], 0, ["found 3 of 4 pairs"]),
        (Question(4, absolute=True), [0, 1, 2, 3], 1e-8, [RESIDUAL]),
        (Question(4), [0, 1, 2, 3], np.nan, ["zero or non-finite pairs"]),
        (Question(interval=(0, 2.5)), [3, 2, 1, 0], 0, []),
        (Question(interval=(0, 2.5)), [0, 1, 2], 0, [MISSED]),
        (Question(interval=(0, 2.5)), [], 0, [MISSED]),
        (Question(interval=(0, 2.5)), [0, 1, 2, 3, 4], 0, ["a value outside"]),
        (Question(4, target=1.5), [1, 2, 3, 4], 0, [MISSED]),
    ],
)
def test_faults_are_named(question, columns, noise, faults, closed_form):
    # The cube's eigenvalues begin with 1.15, three times 2.15, and 3.15.
    cube = build("laplace3d:4")
    workload = Workload(cube.matrix, question, spectrum=cube.spectrum if closed_form else None)
    values, vectors = np.linalg.eigh(cube.matrix.toarray())
    assert judged(workload, values, vectors, range(4), columns, noise) == faults


@pytest.mark.parametrize(
    ("columns", "noise", "strict", "faults"),
    [
        (range(8), 0, True, []),
        ([*range(7), 8], 0, True, [MISSED]),
        ([0, *range(7)], 0, True, [DEPENDENT]),
        (range(8), 1e-9, True, [RESIDUAL]),
        (range(8), 1e-9, False, []),
        (range(8), 1e-4, False, [RESIDUAL]),
    ],
)
def test_faults_of_a_pencil_are_named(columns, noise, strict, faults):
    workload = replace(build("free_solid:3"), question=Question(8))
    values, vectors = scipy.linalg.eigh(workload.matrix.toarray(), workload.mass.toarray())
    assert judged(workload, values, vectors, range(8), columns, noise, strict) == faults


def test_a_damped_mode_and_its_conjugate_share_a_vector():
    stiffness, one = sp.diags([1.0, 4, 9]), sp.identity(3)
    workload = Workload(stiffness, Question(2, target=0.0, hermitian=False), one, 0.2 * one)
    values = np.concatenate([np.roots([1, 0.2, k]) for k in stiffness.diagonal()])
    vectors = np.repeat(np.eye(3), 2, axis=1)
    assert judged(workload, values, vectors, [0, 1], [1, 0]) == []
    assert judged(workload, values, vectors, [0, 1], [0, 2]) == [MISSED]


def answer_of(seconds, value=1.0, radius=1e-9):
    return Answer(seconds, np.array([value], complex), radii=[radius])


def contest_of(**answers):
    return Contest(Question(1), 10, [1.0, 1.0], None, {k: [a] for k, a in answers.items()})


def test_a_loose_value_does_not_refute_a_tight_one():
    contest = contest_of(bjd=answer_of(1), loose=answer_of(1, 0.999, radius=0.01))
    assert (contest.faults("bjd"), contest.faults("loose")) == ([], ["wrong eigenvalue"])


def test_a_peer_runs_again_if_the_one_that_outran_it_proves_wrong():
    contest = contest_of(bjd=answer_of(1, 2), hasty=answer_of(1, 2), slow=Answer(stopped_at=1.4))
    rules = ["bjd", "hasty", "slow"], 1, 60, True
    assert contest.next_solver(*rules) is None
    contest.add("late", answer_of(9))
    assert contest.next_solver(*rules) == "slow"
    assert contest.losing_time("slow") > 9


def test_no_outcome_is_dropped_from_the_table():
    late, refused = Answer(stopped_at=32, faults=["over 32 s"]), Answer(faults=["refused"])
    outcomes = {
        "| 8.0 |": contest_of(bjd=answer_of(1), fast=answer_of(2, 1.5), right=answer_of(8)),
        "| **under 0.50** |": contest_of(bjd=late, peer=answer_of(16)),
        "| **wrong** |": contest_of(bjd=answer_of(1, 1.5), peer=answer_of(8)),
        "| **no answer** |": contest_of(bjd=refused, peer=answer_of(2)),
        "| **no right peer** |": contest_of(bjd=answer_of(1), peer=refused),
    }
    for ending, contest in outcomes.items():
        assert tables.row("name", contest).endswith(ending)
    means = tables.means(list(outcomes.values()), 32)
    assert "**2.0** on 2 of 5" in means and means.endswith("it is 0.50.")


def test_the_ends_of_a_process_are_told_apart():
    with pytest.raises(Overdue, match="over 0.1 s"):
        execute(["sleep", "60"], dict(os.environ), timeout=0.1)
    with pytest.raises(Overdue, match="over 7 s"):
        execute(["sh", "-c", "kill -ALRM $$"], dict(os.environ), timeout=60, alarm=7)
    with pytest.raises(Failure, match="status 3: bjd: no"):
        execute(["sh", "-c", "echo bjd: no; echo more; exit 3"], dict(os.environ), timeout=60)


def compare(folder, words, status=0):
    """What it printed, and which solvers ran."""
    command = [sys.executable, "-B", BENCH / "compare", "--rounds=1", "--results", folder]
    done = subprocess.run([*command, *shlex.split(words)], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout, [line.split()[1].strip(":") for line in done.stderr.splitlines()]


def test_a_race_resumes_and_notices_a_wrong_answer(tmp_path):
    assert compare(tmp_path, "plate:8 --peers scipy")[1] == ["bjd", "scipy"]
    answers = json.loads((tmp_path / "plate-8-1.json").read_text())["answers"]
    plate = build("plate:8")
    exact = scipy.linalg.eigvalsh(plate.matrix.toarray(), plate.mass.toarray())[:20]
    assert np.array(answers["bjd"][0]["values"])[:, 0] == pytest.approx(exact, rel=1e-8)

    printed, ran = compare(tmp_path, "plate:8 --peers scipy")
    assert ran == [] and "another run" not in printed
    ratio = answers["scipy"][0]["seconds"] / answers["bjd"][0]["seconds"]
    assert f"mean is **{tables.figure(ratio, 2)}**" in (tmp_path / "table.md").read_text()

    # These are true eigenpairs, and bjd ends with status 0.
    printed, ran = compare(tmp_path, "plate:8 --peers scipy --bjd='-bjd_which largest_real'", 1)
    assert ran == ["bjd"]
    assert "**wrong**" in printed and MISSED in printed and "another run" in printed

    assert compare(tmp_path, "plate:8 --cores 3", status=1)[0] == ""


@pytest.mark.parametrize(
    ("words", "needs"),
    [
        ("convdiff3d:8 --peers krylov --ranks", "bjd-slepc-peer"),
        ("free_solid:3 --peers cholmod", "bjd-slepc-peer"),
        ("channel:5 --cores 1", "bjd-slepc-peer-complex"),
        ("sweep:10 --peers scipy", "python/bjd"),
    ],
)
def test_bjd_and_a_peer_agree(words, needs, tmp_path):
    if not (BUILD / needs).exists():
        pytest.skip(f"{needs} is not built")
    printed, _ = compare(tmp_path, words)
    assert printed.count("  ok\n") == 2 and "on 1 of 1 workloads" in printed
