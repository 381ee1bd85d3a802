"""bench/compare: its matrices are the intended ones, and its checks catch wrong answers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import answers
import numpy as np
import problems
import pytest
import scipy.linalg

BENCH = Path(__file__).resolve().parents[2] / "bench"


@pytest.mark.parametrize("name", ["laplace3d", "convdiff3d"])
def test_closed_forms_are_the_spectrum(name):
    model = problems.MODELS[name]
    dense = np.sort(np.linalg.eigvals(model.build(5).toarray()).real)
    assert np.allclose(dense, np.sort(model.spectrum(5).real), rtol=0, atol=1e-11)


def test_spin_chain_of_four_has_the_known_ground_state():
    lowest = np.linalg.eigvalsh(problems.spin(4).toarray())[0]
    assert lowest == pytest.approx(-(3 + 2 * np.sqrt(3)) / 4, abs=1e-14)


@pytest.mark.parametrize(("name", "size"), [("spin", 9), ("anderson", 4), ("irregular", 300)])
def test_symmetric_models_survive_the_file(name, size, tmp_path):
    matrix = problems.MODELS[name].build(size)
    problems.write_petsc(matrix, tmp_path / "a.petsc")
    assert np.array_equal(problems.read_petsc(tmp_path / "a.petsc").toarray(), matrix.toarray().T)


@pytest.mark.parametrize("closed_form", [True, False])
@pytest.mark.parametrize(
    ("columns", "noise", "faults"),
    [
        ([3, 2, 1, 0, 4], 0, []),
        ([0, 1, 2, 4], 0, ["missed an eigenvalue"]),
        ([0, 1, 2, 2], 0, ["dependent vectors"]),
        ([0, 1, 2], 0, ["found 3 of 4 pairs"]),
        ([0, 1, 2, 3], 1e-8, ["residual above the tolerance"]),
        ([0, 1, 2, 3], np.nan, ["zero or non-finite pairs"]),
    ],
)
def test_faults_are_named(columns, noise, faults, closed_form):
    # The second eigenvalue of the cube is triple.
    model, question = problems.MODELS["laplace3d"], problems.Question(4)
    matrix = model.build(4)
    values, vectors = np.linalg.eigh(matrix.toarray())
    right, other = answers.Answer(1.0, values[:4]), answers.Answer(1.0, values[columns])
    answers.check_pairs(right, vectors[:, :4], matrix, 12, question)
    answers.check_pairs(other, vectors[:, columns] + noise, matrix, 12, question)
    answers.check_eigenvalues([right, other], question, model.spectrum(4) if closed_form else None)
    assert (right.faults, other.faults) == ([], faults)


@pytest.mark.parametrize("problem", ["spin:10", "convdiff3d:8"])
def test_bjd_and_slepc_agree(problem, tmp_path):
    for program in ("bjd", "bjd-slepc-peer"):
        if not (Path(os.environ["BJD_BUILD"]) / program).exists():
            pytest.skip(f"{program} is not built")
    report = tmp_path / "report.json"
    options = ["--peers", "krylovschur", "--rounds", "1", "--timeout", "120", "--json", report]
    subprocess.run([sys.executable, "-B", BENCH / "compare", problem, *options], check=True)
    solvers = json.loads(report.read_text())["comparisons"][0]["solvers"]
    own, peer = solvers["bjd"], solvers["krylovschur"]
    assert own["faults"] == peer["faults"] == []
    assert np.allclose(own["eigenvalues"], peer["eigenvalues"], rtol=0, atol=1e-7)
    assert peer["ratio"] == pytest.approx(peer["median"] / own["median"])


@pytest.mark.parametrize(
    ("columns", "noise", "faults"),
    [
        (range(8), 0, []),
        ([*range(7), 8], 0, ["missed an eigenvalue"]),
        ([0, *range(7)], 0, ["dependent vectors"]),
        (range(8), 1e-9, ["residual above the tolerance"]),
    ],
)
def test_faults_of_a_pencil_are_named(columns, noise, faults):
    stiffness, mass = problems.MODELS["free-solid"].matrices(3)
    question, norm = problems.Question(8, shift=-1e6), problems.norm_bound(stiffness)
    values, vectors = scipy.linalg.eigh(stiffness.toarray(), mass.toarray())
    given = vectors[:, columns] + noise * vectors[:, -1:]
    right, other = answers.Answer(1.0, values[:8]), answers.Answer(1.0, values[list(columns)])
    answers.check_pairs(right, vectors[:, :8], stiffness, norm, question, mass)
    answers.check_pairs(other, given, stiffness, norm, question, mass)
    answers.check_eigenvalues([right, other], question, None)
    assert (right.faults, other.faults) == ([], faults)


@pytest.mark.parametrize("problem", ["solid:4", "free-solid:4", "plate:8", "membrane:15"])
def test_the_peers_of_vibration_agree(problem, tmp_path):
    """PARDISO is among them if pypardiso is installed."""
    if not (Path(os.environ["BJD_BUILD"]) / "bjd-slepc-peer").exists():
        pytest.skip("bjd-slepc-peer is not built")
    report = tmp_path / "report.json"
    options = ["--rounds", "1", "--timeout", "120", "--json", report]
    subprocess.run([sys.executable, "-B", BENCH / "compare", problem, *options], check=True)
    solvers = json.loads(report.read_text())["comparisons"][0]["solvers"]
    name, size = problem.split(":")
    model = problems.MODELS[name]
    pencil = (matrix.toarray() for matrix in model.matrices(int(size)))
    exact = scipy.linalg.eigvalsh(*pencil)[: model.question.count]
    assert "sinvert-cholmod" in solvers
    for result in solvers.values():
        assert result["faults"] == []
        values = np.array(result["eigenvalues"])[:, 0]
        assert values == pytest.approx(exact, rel=1e-8, abs=1e-11 * exact[-1])
