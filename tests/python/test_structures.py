"""`solve` asks what the program can, and `Solver` serves a sweep."""

import gc

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla

ROWS = 400
K = sp.diags([-1.0, 2, -1], [-1, 0, 1], (ROWS, ROWS), format="csr")
M = 2 * sp.identity(ROWS, format="csr")
SQUARES = 1 - np.cos(np.pi * np.arange(1, ROWS + 1) / (ROWS + 1))
HERTZ = np.sqrt(SQUARES) / 2 / np.pi


def test_frequencies(bjd):
    assert bjd.solve(K, M, frequencies=True).report["frequencies"] == pytest.approx(HERTZ[:6])
    assert bjd.solve(K, M, near=HERTZ[9], nev=1).values == pytest.approx([SQUARES[9]])
    band = (HERTZ[3:5].mean(), HERTZ[30:32].mean())
    assert bjd.solve(K, M, band=band).values == pytest.approx(SQUARES[4:31])
    assert bjd.solve(K, M, band=band, nev=3).values == pytest.approx(SQUARES[4:7])


def test_damping(bjd):
    result = bjd.solve(K, M, damping=0.1 * K, nev=2)
    assert np.sort(result.values) == pytest.approx(np.sort(np.roots([1 / SQUARES[0], 0.1, 1])))
    assert result.report["damping_ratios"] == pytest.approx([0.05 * np.sqrt(SQUARES[0])] * 2)
    x, values = result.vectors, result.values
    assert abs(K @ x * (1 + 0.1 * values) + M @ x * values**2).max() < 1e-12


def test_damped_modes_near_a_frequency(bjd, needs_complex):
    result = bjd.solve(K, M, damping=0.1 * K, nev=1, near=HERTZ[20])
    assert result.values == pytest.approx([max(np.roots([1 / SQUARES[20], 0.1, 1]), key=np.imag)])


@pytest.mark.parametrize("form", [sp.csr_matrix, sla.aslinearoperator])
def test_buckling(bjd, form):
    load = -M
    result = bjd.solve(K, buckling=form(load), nev=3)
    assert result.values == pytest.approx(SQUARES[:3])
    assert (result.report["which"], load.max()) == ("smallest_positive", 0)


def test_directions(bjd):
    result = bjd.solve(K, M, nev=1, directions=np.ones(ROWS))
    assert result.report["effective_mass_share"] == pytest.approx([8 / np.pi**2], rel=0.01)


def test_density_deflation_and_checks(bjd):
    assert sum(bjd.solve(K, density=4).report["density"]["counts"]) == pytest.approx(ROWS, rel=0.1)
    lowest = bjd.solve(K, M, nev=2, verify=True)
    assert lowest.completeness == "proved"
    rest = bjd.solve(K, M, nev=2, deflate=lowest.vectors, check=False, conv="norm", tol=1e-12)
    assert (rest.values, rest.completeness) == (pytest.approx(SQUARES[2:4]), "unchecked")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"damping": sla.aslinearoperator(K)}, "matrix with entries"),
        ({"damping": sp.identity(3)}, "wrong damping dimensions"),
        ({"damping": K, "directions": np.ones(ROWS)}, "undamped"),
        ({"buckling": K, "M": M}, "neither M"),
        ({"near": 1, "target": 1}, "drop it"),
        ({"band": (1, 2, 3)}, "two ends"),
        ({"directions": np.ones(3)}, "directions have the shape"),
    ],
)
def test_refusals(bjd, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        bjd.solve(K, **arguments)


def masses(seed):
    return sp.diags(2 + 0.02 * np.random.default_rng(seed).random(ROWS))


@pytest.mark.parametrize("keywords", [{}, {"damping": 0.1 * K}, {"interval": (0.01, 0.03)}])
def test_a_sweep_keeps_its_signs(bjd, keywords):
    """Every second mode has two largest entries of opposite signs, which take turns."""
    solver = bjd.Solver(K, masses(0), nev=8, **keywords)
    former = solver.solve()
    for seed in range(1, 5):
        result, alone = solver.solve(M=masses(seed)), bjd.solve(K, masses(seed), nev=8, **keywords)
        assert result.values == pytest.approx(alone.values)
        overlaps = (former.vectors.conj() * result.vectors).sum(0)
        assert overlaps / abs(overlaps) == pytest.approx(np.ones(8))
        former = result


def test_a_sweep_saves_products(bjd):
    solver = bjd.Solver(sp.kronsum(K[:60, :60], K[:47, :47]), nev=5, options="-bjd_pc_type none")
    first = solver.solve()
    assert solver.solve().report["matvecs"] < 0.7 * first.report["matvecs"]


def test_a_solver_takes_any_next_problem(bjd, needs_complex):
    solver = bjd.Solver(K, M, nev=2)
    assert solver.solve().values == pytest.approx(SQUARES[:2])
    assert solver.solve(which="largest_real").values == pytest.approx(SQUARES[:-3:-1])
    with pytest.raises(ValueError, match="wrong M"):
        solver.solve(K[:9, :9])
    with pytest.raises(ValueError, match="only 400"):
        solver.solve(nev=401)
    assert solver.solve((1 + 1j) * K, target=0).values == pytest.approx((1 + 1j) * SQUARES[:2])
    assert solver.solve(K[:2, :2], M[:2, :2]).values == pytest.approx([0.5, 1.5])
    del solver
    gc.collect()
    assert bjd.solve(K, M, nev=1).converged


def test_without_a_check_a_sweep_starts_afresh(bjd):
    """The former vector is an eigenvector of the new matrix too, but not the wanted one."""
    levels = np.arange(1.0, ROWS + 1)
    solver = bjd.Solver(sp.diags(levels), nev=1, target=200.2, check=False)
    assert solver.solve().values == pytest.approx([200])
    assert solver.solve(sp.diags(levels + 0.9)).values == pytest.approx([199.9])


def test_the_check_of_scipys_functions_can_be_left_out(bjd):
    calls = []
    operator = sla.LinearOperator(K.shape, lambda x: calls.append(1) or levels * x, dtype=float)
    levels = 0.9 ** np.arange(ROWS)
    for function in (bjd.eigsh, bjd.eigs):
        counts = []
        for check in (True, False):
            calls.clear()
            assert np.sort(function(operator, 2, check=check)[0]) == pytest.approx([0.9, 1])
            counts.append(len(calls))
        assert counts[1] < counts[0]


def test_a_full_array(bjd):
    u = np.random.default_rng(0).standard_normal(1600)
    assert bjd.eigsh(np.outer(u, u) + np.eye(1600), 1)[0] == pytest.approx([u @ u + 1])


def test_the_version_is_the_reports(bjd):
    assert bjd.__version__ == bjd.solve(K[:2, :2]).report["version"]
