"""CuPy's matrices and operators. All of it needs a GPU."""

import numpy as np
import pytest
import scipy.sparse as sp
from conftest import ROWS, assert_pairs, hermitian, masses, mixed, spectrum

try:
    import cupy
    from cupyx.scipy import sparse
    from cupyx.scipy.sparse import linalg
except ImportError:
    pytestmark = pytest.mark.skip("CuPy is not installed")
A = hermitian(spectrum())


def csr(matrix):
    return sparse.csr_matrix(matrix)


def operator_of(matrix, seen=None):
    stored = csr(matrix)

    def product(x):
        assert isinstance(x, cupy.ndarray)
        if seen is not None:
            seen.append(x)
        return stored @ x

    return linalg.LinearOperator(matrix.shape, product, dtype=matrix.dtype)


KINDS = [csr, lambda a: csr(a).tocoo(), lambda a: cupy.asarray(a.toarray()), operator_of]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_complex", [False, True])
def test_kinds(bjd, kind, is_complex):
    matrix = hermitian(spectrum(), is_complex)
    result = bjd.solve(kind(matrix), nev=3, initial=cupy.ones(ROWS))
    assert result.converged and result.report["method"]["device"] == "cuda"
    assert result.values.get() == pytest.approx(spectrum()[:3])
    assert result.residuals.get().max() < 1e-6
    assert result.vectors.get() == pytest.approx(bjd.solve(matrix, nev=3).vectors, abs=1e-5)


@pytest.mark.parametrize("options", ["-bjd_reorder bfs", "-bjd_device cpu"])
@pytest.mark.parametrize("kind", [csr, operator_of])
def test_vectors_that_come_through_the_host(bjd, kind, options):
    result = bjd.solve(kind(A), nev=2, options=options)
    assert_pairs(A, None, result.values.get(), result.vectors.get(), tol=1e-7)


@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
@pytest.mark.parametrize("sigma", [None, 1.0])
def test_eigsh_agrees_with_the_host(bjd, which, sigma):
    values, vectors = bjd.eigsh(csr(A), 4, sigma=sigma, which=which)
    assert values.get() == pytest.approx(bjd.eigsh(A, 4, sigma=sigma, which=which)[0])
    assert_pairs(A, None, values.get(), vectors.get())


@pytest.mark.parametrize("mode", ["normal", "cayley"])
def test_pencil_with_an_inverse(bjd, mode):
    K, M = sp.diags(spectrum() * masses()), sp.diags(masses())
    inverse = operator_of(sp.diags(1 / (K - M).diagonal()))
    values, vectors = bjd.eigsh(operator_of(K), 4, operator_of(M), 1.0, OPinv=inverse, mode=mode)
    assert values.get() == pytest.approx(bjd.eigsh(K, 4, M, 1.0, mode=mode)[0])
    assert_pairs(K, M, values.get(), vectors.get())


@pytest.mark.parametrize("arguments", [{}, {"which": "LI"}, {"sigma": 3.2 + 1j}])
def test_conjugate_pairs(bjd, arguments):
    turning = mixed(sp.block_diag([[[x, x / 3], [-x / 3, x]] for x in spectrum(ROWS // 2)]))
    values, vectors = bjd.eigs(csr(turning), 4, **arguments)
    assert np.sort(values.get()) == pytest.approx(np.sort(bjd.eigs(turning, 4, **arguments)[0]))
    assert_pairs(turning, None, values.get(), vectors.get())


def test_single_precision_and_no_vectors(bjd):
    values = bjd.eigsh(csr(A.astype("f")), 2, which="SA", return_eigenvectors=False)
    assert values.dtype == "f" and np.sort(values.get()) == pytest.approx(spectrum()[:2], rel=1e-5)


def test_products_avoid_the_host(bjd, monkeypatch):
    """But for the few that estimate the norm."""
    seen, moved, beside = [], [], bjd._operators.beside
    monkeypatch.setattr(bjd._operators, "beside", lambda *both: moved.append(1) or beside(*both))
    with cupy.cuda.Stream(non_blocking=True):
        result = bjd.solve(operator_of(A, seen), nev=2)
    assert result.values.get() == pytest.approx(spectrum()[:2])
    assert len(moved) < 30 < len(seen) / 3


def test_exception_reaches_the_caller(bjd):
    class Full(list):
        def append(self, x):
            super().append(x)
            if len(self) > 40:
                raise KeyError("from the operator")

    with pytest.raises(KeyError, match="from the operator"):
        bjd.solve(operator_of(A, Full()))


@pytest.mark.parametrize("kind", ["sparse", "dense", "operator"])
@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize(("which", "center"), [("LM", False), ("LM", True), ("SM", False)])
def test_svds(bjd, kind, is_complex, which, center):
    R = sp.random(2500, 1600, 0.005, "csr", random_state=0)
    R = R + 1j * R[::-1] if is_complex else R
    stored, adjoint = csr(R), csr(R.conj().T.tocsr())
    operator = linalg.LinearOperator(
        R.shape, lambda x: stored @ x, rmatvec=lambda y: adjoint @ y, dtype=R.dtype
    )
    given = {"sparse": stored, "dense": stored.toarray(), "operator": operator}[kind]
    u, s, vh = (part.get() for part in bjd.svds(given, 4, which=which, center=center))
    dense = R.toarray() - center * R.toarray().mean(axis=0)
    exact = np.linalg.svd(dense, compute_uv=False)[::-1]
    assert s == pytest.approx(exact[-4:] if which == "LM" else exact[:4], rel=1e-10)
    assert abs(dense @ vh.conj().T - u * s).max() < 1e-11


@pytest.mark.parametrize("target", [None, 300.2])
def test_left_vectors(bjd, target):
    G = sp.diags([np.full(1999, 1.0), np.arange(1.0, 2001), np.full(1999, 0.3)], [-1, 0, 1])
    result = bjd.solve(csr(G), nev=3, target=target, left_vectors=True)
    left = result.left_vectors.get().conj().T
    assert left @ result.vectors.get() == pytest.approx(np.identity(3), abs=1e-9)
    assert left @ G == pytest.approx(result.values.get()[:, None] * left, abs=1e-4)
