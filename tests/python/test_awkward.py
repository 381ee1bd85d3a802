"""Shifts on eigenvalues, and arrays and operators as people write them."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from conftest import assert_pairs

N = 200
LINE = sp.diags([-1.0, 2, -1], [-1, 0, 1], (N, N), format="csr")
EXACT = 4 * np.sin(np.arange(1, N + 1) * np.pi / (2 * N + 2)) ** 2


def inverse_of(matrix):
    return sla.LinearOperator(matrix.shape, sla.splu(matrix.tocsc()).solve, dtype=matrix.dtype)


def free_grid():
    """Singular, but not exactly so to an LU."""
    lines = [LINE[:n, :n] - sp.diags(np.r_[1, np.zeros(n - 2), 1]) for n in (15, 16)]
    return sp.kronsum(lines[0], 1.1 * lines[1]).tocsr()


@pytest.mark.parametrize("has_mass", [False, True])
@pytest.mark.parametrize("sigma", [0, -1e-12, 1e-9])
def test_inverse_at_an_eigenvalue(bjd, sigma, has_mass):
    A, M = free_grid(), sp.diags(np.linspace(1, 1 + has_mass, 240))
    exact = scipy.linalg.eigvalsh(A.toarray(), M.toarray())
    values, vectors = bjd.eigsh(
        A, 4, M if has_mass else None, sigma, OPinv=inverse_of(A - sigma * M)
    )
    assert values == pytest.approx(exact[:4], abs=1e-10)
    assert_pairs(A, M, values, vectors)


@pytest.mark.parametrize("solver", ["eigsh", "eigs"])
def test_inverse_with_a_constraint_that_the_matrix_lacks(bjd, solver):
    held = np.r_[0, np.ones(N - 1)]
    inner = inverse_of(LINE[1:, 1:] - 0.1 * sp.identity(N - 1))
    inverse = sla.LinearOperator(LINE.shape, lambda b: held * np.r_[0, inner @ b[1:]], dtype=float)
    exact = 4 * np.sin(np.arange(1, N) * np.pi / (2 * N)) ** 2
    values = getattr(bjd, solver)(LINE, 3, sigma=0.1, OPinv=inverse)[0]
    assert np.sort(values) == pytest.approx(np.sort(exact[np.argsort(abs(exact - 0.1))[:3]]))


@pytest.mark.parametrize("has_mass", [False, True])
@pytest.mark.parametrize("mode", ["normal", "buckling", "cayley"])
@pytest.mark.parametrize("which", ["LM", "BE"])
def test_inverse_beside_a_placeholder(bjd, which, mode, has_mass):
    M = sp.diags(np.linspace(1, 1 + has_mass, N))
    given = {"M": M if has_mass else None, "sigma": 0.1, "which": which, "mode": mode}
    other = LINE + sp.identity(N) * (mode != "buckling")
    values = bjd.eigsh(other, 4, OPinv=inverse_of(LINE - 0.1 * M), **given)[0]
    assert values == pytest.approx(bjd.eigsh(LINE, 4, **given)[0])


def test_solve_with_an_inverse_that_errs(bjd):
    units = sp.diags(np.where(np.arange(N) < 50, 1e5, 1))
    A, M = units @ LINE @ units, units @ units
    rough = inverse_of(A - 0.1000001 * M)
    result = bjd.solve(A, M, nev=3, target=0.1, inverse=rough, tol=1e-12)
    assert result.values == pytest.approx(EXACT[np.argsort(abs(EXACT - 0.1))[:3]], rel=1e-12)
    assert (result.converged, result.report["method"]["pc"]) == (True, "inverse")
    with pytest.raises(ValueError, match="not that of A - target B"):
        bjd.solve(A, M, target=0.2, inverse=rough)


def test_order_on_the_inverse_beside_an_unwanted_outlier(bjd):
    A = free_grid()
    values, vectors = bjd.eigs(A, 3, sigma=1e-13, which="LR")
    assert values == pytest.approx(np.linalg.eigvalsh(A.toarray())[1:4])
    assert_pairs(A, None, values, vectors)


@pytest.mark.parametrize("mode", ["buckling", "cayley"])
def test_loose_tolerance_and_small_sigma(bjd, mode):
    values = bjd.eigsh(1e6 * LINE, 3, sp.identity(N), 1e-2, mode=mode, tol=1e-4)[0]
    assert values == pytest.approx(1e6 * EXACT[:3], rel=1e-4)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.filterwarnings("ignore:.*cuts through a cluster")
def test_both_sides_of_an_eigenvalue(bjd, copies):
    A = sp.diags(np.r_[np.arange(1.0, N), np.full(copies - 1, 50)])
    values, vectors = bjd.eigsh(A, 4, sigma=50, which="BE")
    assert values == pytest.approx([48, 49, 50, 51 if copies == 1 else 50])
    assert vectors.T @ vectors == pytest.approx(np.identity(4), abs=1e-9)


def test_operator_with_one_buffer(bjd):
    buffer = np.empty(N)

    def product(x):
        buffer[:] = LINE @ x
        return buffer

    values = bjd.eigs(
        sla.LinearOperator(LINE.shape, product, dtype=float), 2, sigma=0.3, which="LR"
    )
    assert values[0] == pytest.approx(EXACT[EXACT > 0.3][:2])


def test_sums_of_operators_that_take_only_vectors(bjd):
    plain = sla.LinearOperator(LINE.shape, lambda x: np.arange(N) * x, dtype=float)
    assert bjd.eigsh(2 * plain + plain @ plain, 2)[0] == pytest.approx([198 * 200, 199 * 201])


def test_operators_that_take_only_single_precision(bjd):
    A = LINE.astype("f")
    assert bjd.eigsh(A, 3, sigma=0, OPinv=inverse_of(A))[0] == pytest.approx(EXACT[:3], rel=1e-3)
    rounding = sla.LinearOperator(A.shape, lambda x: A @ x, dtype="f")
    assert bjd.eigsh(rounding, 3, which="SA")[0] == pytest.approx(EXACT[:3], rel=1e-3)


def test_slight_asymmetry(bjd):
    A = (LINE + 1e-10 * sp.eye(N, k=1)).tocsr()[:, ::-1][::-1]
    indices = A.indices.copy()
    for given in (A, sla.aslinearoperator(A)):
        assert bjd.eigsh(given, 2)[0] == pytest.approx(EXACT[-2:])
    nearest = EXACT[np.sort(np.argsort(-abs((EXACT + 0.3) / (EXACT - 0.3)))[:2])]
    assert bjd.eigsh(A, 2, sigma=0.3, mode="cayley")[0] == pytest.approx(nearest)
    assert np.array_equal(A.indices, indices)


@pytest.mark.parametrize(
    "arguments", [{"A": sla.aslinearoperator(sp.tril(LINE))}, {"A": LINE, "M": LINE - sp.eye(N)}]
)
def test_messages_name_no_option(bjd, arguments):
    with pytest.raises(ValueError, match="use eigs"):
        bjd.eigsh(**arguments)


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "bsr"])
@pytest.mark.parametrize(("dtype", "entry"), [("?", 1), ("i1", 100), ("u2", 40000), ("i8", 2**62)])
def test_repeated_entries_are_summed_as_floats(bjd, form, dtype, entry):
    """Each entry beside the diagonal is given twice."""
    pattern = sp.diags([1.0, 1], [-1, 1], (N, N), format="csr")
    values, columns = np.full(2 * pattern.nnz, entry, dtype), pattern.indices.repeat(2)
    if form == "coo":
        A = sp.coo_matrix((values, (pattern.tocoo().row.repeat(2), columns)))
    else:
        values = values.reshape(-1, 1, 1) if form == "bsr" else values
        A = getattr(sp, f"{form}_matrix")((values, columns, 2 * pattern.indptr))
    exact = 2.0 * entry * (2 - EXACT)
    assert bjd.eigsh(A, 1, which="LA")[0] == pytest.approx(exact[:1])
    assert bjd.eigs(A, 1, sigma=3.999 * entry, which="LR")[0] == pytest.approx(exact[:1])
    assert (A.nnz, A.dtype) == (2 * pattern.nnz, dtype)


@pytest.mark.parametrize("form", ["dia", "lil", "dok"])
def test_narrow_entries_without_repeats(bjd, form):
    for dtype in ("i1", "f4"):
        A = LINE.astype(dtype).asformat(form)
        assert bjd.solve(A, nev=1).values == pytest.approx(EXACT[:1])


class Indexed:
    shape, dtype = (N, N), np.dtype(float)

    def __len__(self):
        return N

    def __getitem__(self, index):
        raise AssertionError("it was walked")


class Filling(Indexed):
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def __array__(self, dtype=None, copy=None):
        assert not vars(self), "it was filled in"
        return LINE.toarray()


@pytest.mark.parametrize(
    "thing", [Indexed(), Filling(nse=3), Filling(is_sparse=True), Filling(layout="sparse_csr")]
)
def test_unknown_sparse_types_are_refused(bjd, thing):
    operator = sla.aslinearoperator(LINE)
    for role in ("A", "M", "initial", "diagonal"):
        with pytest.raises(TypeError, match=type(thing).__name__):
            bjd.solve(**{"A": operator, role: thing})


def test_unknown_dense_types_are_taken(bjd):
    for dense in (Filling(), LINE.toarray().tolist()):
        assert bjd.solve(dense, nev=1).values == pytest.approx(EXACT[:1])
