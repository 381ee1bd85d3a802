"""bjd.solve, and the examples of the package and of its page."""

import doctest
import io
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from conftest import assert_pairs, hermitian, spectrum

A = hermitian(spectrum())
TOP = Path(__file__).parents[2]


def test_defaults(bjd):
    result = bjd.solve(A)
    assert result.values == pytest.approx(spectrum()[:6])
    assert (result.converged, result.completeness, result.warnings) == (True, "probed", [])
    true = np.linalg.norm(A @ result.vectors - result.vectors * result.values, axis=0)
    assert result.residuals == pytest.approx(true, abs=1e-12)
    assert (result.report["kind"], result.report["matrix"]["nonzeros"]) == ("solve", A.nnz)


@pytest.mark.parametrize(("low", "high"), [(1, 2), (-np.inf, -50), (200, 300)])
def test_interval(bjd, low, high):
    result = bjd.solve(A, interval=(low, high))
    assert result.values == pytest.approx(spectrum()[(spectrum() > low) & (spectrum() < high)])
    assert result.vectors.shape == (A.shape[0], len(result.values))


def test_complex_target_for_a_real_operator(bjd, needs_complex):
    turning = sp.block_diag([[[k, 1], [-1, k]] for k in range(30)])
    result = bjd.solve(sla.aslinearoperator(turning), nev=2, target=7.2 + 1j)
    assert result.values == pytest.approx([7 + 1j, 8 + 1j])
    assert_pairs(turning, None, result.values, result.vectors)


def test_warm_start_and_diagonal_save_products(bjd):
    """In the search; the probe starts from random vectors in any case."""
    dominant = sp.diags(np.sqrt(np.arange(2000))) + 1e-3 * A
    operator = sla.aslinearoperator(dominant)
    cold = bjd.solve(operator, nev=2, options="-bjd_check none")
    for aid in ({"initial": cold.vectors}, {"diagonal": dominant.diagonal()}):
        aided = bjd.solve(operator, nev=2, options="-bjd_check none", **aid)
        assert aided.values == pytest.approx(cold.values)
        assert aided.report["matvecs"] < 0.3 * cold.report["matvecs"]


def test_monitor(bjd):
    seen = []
    result = bjd.solve(A, nev=2, monitor=seen.append)
    assert [step.iteration for step in seen] == list(range(1, len(seen) + 1))
    assert (seen[-1].wanted, seen[-1].values[0]) == (2, pytest.approx(result.values[0]))


def test_bar_on_a_terminal(bjd, monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(bjd._solve, "QUIET_SECONDS", 0)
    bjd.solve(A, nev=2)
    *lines, last = filter(None, terminal.getvalue().split("\r"))
    assert "2 of 2 pairs" in lines[-1] and last.isspace()


def test_options_and_warnings(bjd):
    assert bjd.solve(A, options="-bjd_verify -bjd_target -3").completeness == "proved"
    assert bjd.solve(A, options="-bjd_pc_type asm -bjd_sub_pc_type jacobi").warnings == []


def test_each_failure_of_a_loop_is_told(bjd):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for _ in range(3):
            bjd.solve(A, options="-bjd_max_it 1")
    told = [(w.category, w.filename) for w in caught if "Not converged" in str(w.message)]
    assert told == 3 * [(bjd.BJDWarning, __file__)]


@pytest.mark.parametrize(
    ("options", "most_iterations"),
    [
        ("-bjd_nve 3", 0),
        ("-nev 3", 0),
        ("-bjd_pc_factor_levels 1", 0),
        ("-bjd_pc_type asm -bjd_sub_pc_type jacobi -bjd_tlo 1", 0),
        ("-bjd_pc_type mcinverse -bjd_pc_mcinverse_flil 1", 0),
        ("-bjd_pc_type asm -bjd_sub_pc_tpye jacobi", 1),
    ],
)
def test_a_misspelt_option_is_an_early_error(bjd, options, most_iterations):
    seen = []
    with pytest.raises(ValueError, match=f"takes {options.split()[-2]}$"):
        bjd.solve(A, options=options, monitor=seen.append)
    assert len(seen) <= most_iterations


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"which": "LM"}, "largest_magnitude"),
        ({"nev": 2001}, "only 2000"),
        ({"target": 3, "interval": (0, 1)}, "drop it"),
        ({"interval": (1,)}, "two ends"),
        ({"diagonal": np.ones(2000)}, "LinearOperator"),
        ({"options": "verify"}, "follows no name"),
        ({"A": A + sp.eye(2000, k=1), "which": "both_ends"}, "Hermitian"),
    ],
)
def test_refusals(bjd, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        bjd.solve(**{"A": A} | arguments)


def test_docstrings(bjd):
    runner = doctest.DocTestRunner()
    for function in (bjd.eigsh, bjd.eigs, bjd.solve, bjd.Solver):
        (test,) = doctest.DocTestFinder(recurse=False).find(function)
        assert runner.run(test).attempted
    assert runner.failures == 0


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_pages(bjd, page, monkeypatch):
    monkeypatch.chdir(TOP)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (TOP / page).read_text(), re.DOTALL):
        exec(code, names)
    assert_pairs(names["A"], None, names["values"], names["vectors"])
    if page != "README.md":
        assert names["lowest"][0] == pytest.approx(names["values"][0])
        assert names["lowest"][1] == pytest.approx(names["again"].values[0])
