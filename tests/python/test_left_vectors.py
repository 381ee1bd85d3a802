"""Left eigenvectors and conditions, against their definitions and LAPACK's."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from conftest import hermitian, masses, mixed, spectrum

ROWS = 600


def general(is_complex, copies=1):
    """Real values and conjugate pairs, with conditions of a few."""
    values = spectrum(ROWS // copies)
    blocks = [
        [[a, 1 + abs(b)], [-0.5 * (k % 2), b]] for k, (a, b) in enumerate(values.reshape(-1, 2))
    ]
    return mixed(sp.block_diag(blocks * copies), is_complex)


def assert_left(A, M, result, tol=1e-7):
    X, Y, values = result.vectors, result.left_vectors, result.values
    M = sp.identity(A.shape[0]) if M is None else M
    assert result.converged
    products = Y.conj().T @ (M @ X)
    assert products == pytest.approx(np.identity(len(values)), abs=1e-9)
    images = M.conj().T @ Y * values.conj()
    residuals = np.linalg.norm(A.conj().T @ Y - images, axis=0)
    assert (residuals <= tol * np.linalg.norm(images, axis=0)).all()
    lengths = np.linalg.norm(X, axis=0) * np.linalg.norm(Y, axis=0)
    assert result.report["conditions"] == pytest.approx(lengths)


@pytest.mark.filterwarnings("ignore:.*cuts through a cluster")
@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("has_mass", [False, True])
@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("asked", [{}, {"which": "smallest_real"}, {"target": 3.3}])
def test_biorthogonal(bjd, needs_complex, asked, is_complex, has_mass, copies):
    M = sp.diags([0.1, 1, 0.3], [-1, 0, 1], (ROWS, ROWS)) if has_mass else None
    A = general(is_complex, copies) if M is None else M @ general(is_complex, copies)
    assert_left(A, M, bjd.solve(A, M, nev=5, left_vectors=True, **asked))


@pytest.mark.parametrize("form", [sp.csr_matrix, sp.csr_matrix.toarray, sla.aslinearoperator])
def test_conditions_are_lapacks(bjd, form):
    A = general(False) + sp.diags(np.full(ROWS - 1, 0.1), 1)
    A = sp.csr_matrix(A + 1e-3 * np.random.default_rng(0).normal(size=A.shape))
    result = bjd.solve(form(A), nev=4, left_vectors=True)
    assert_left(A, None, result)
    values, Y, X = scipy.linalg.eig(A.toarray(), left=True)
    nearest = abs(values[:, None] - result.values).argmin(axis=0)
    exact = 1 / abs((Y.conj() * X).sum(axis=0))
    assert result.report["conditions"] == pytest.approx(exact[nearest], rel=1e-6)


def test_pencil_in_odd_units(bjd):
    left, right = (sp.diags(10.0 ** (step * (np.arange(ROWS) % 3))) for step in (3, -2))
    A, M = left @ general(False) @ right, left @ right
    assert_left(A, M, bjd.solve(A, M, nev=4, target=3.3, left_vectors=True), tol=1e-5)


def test_given_inverse(bjd):
    A = general(False)
    factor = sla.splu((A - 3.3 * sp.identity(ROWS)).tocsc())
    inverse = sla.LinearOperator(A.shape, factor.solve, lambda b: factor.solve(b, "H"), dtype=float)
    assert_left(A, None, bjd.solve(A, target=3.3, inverse=inverse, left_vectors=True))


def test_stationary_distribution_of_a_drifting_chain(bjd):
    walk = sp.diags([0.2, 0.5, 0.3], [-1, 0, 1], (150, 150)).tolil()
    walk[0, 0], walk[-1, -1] = 0.7, 0.8
    result = bjd.solve(walk, nev=1, left_vectors=True)
    expected = 1.5 ** np.arange(150)
    found = result.left_vectors[:, 0].real
    assert found / found.sum() == pytest.approx(expected / expected.sum(), abs=1e-8)


def test_hermitian_pencil(bjd):
    A, M = hermitian(spectrum()), hermitian(masses())
    result = bjd.solve(A, M, left_vectors=True)
    assert_left(A, M, result)
    assert result.left_vectors == pytest.approx(result.vectors)


@pytest.mark.filterwarnings("ignore")
def test_a_defective_value_shows(bjd):
    A = mixed(sp.block_diag([[[100.0, 1], [0, 100]], sp.diags(spectrum(ROWS - 2))]))
    result = bjd.solve(A, nev=2, left_vectors=True, tol=1e-14)
    assert not result.converged or min(result.report["conditions"]) > 1e5


def test_none_unless_asked(bjd):
    result = bjd.solve(general(False))
    assert result.left_vectors is None and "conditions" not in result.report


@pytest.mark.filterwarnings("ignore:.*cuts through a cluster")
@pytest.mark.parametrize("seed", range(2))
def test_an_order_that_ties_all_values(bjd, seed):
    half = sp.random(240, 240, 0.05, random_state=seed)
    units = sp.diags(np.linspace(1, 2, 240))
    A = units @ (half - half.T - 0.1 * sp.identity(240)) @ units.power(-1)
    result = bjd.solve(A, nev=5, which="largest_real", left_vectors=True)
    left = result.left_vectors.conj().T
    assert result.converged
    assert left @ A == pytest.approx(result.values[:, None] * left, abs=1e-7)
