"""eigsh against known spectra, and against SciPy's for what only convention decides."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from conftest import ROWS, assert_pairs, hermitian, masses, spectrum

SIGMA = 3.21
SMALL = hermitian(spectrum(120))


def wanted(values, k, which, sigma=None, mode="normal"):
    seen = values
    if sigma is not None:
        seen = {"normal": 1, "buckling": values, "cayley": values + sigma}[mode] / (values - sigma)
    order = np.argsort(abs(seen) if which.endswith("M") else seen)
    if which == "BE":
        return np.sort(values[np.r_[order[: k // 2], order[k // 2 - k :]]])
    return np.sort(values[order[-k:] if which.startswith("L") else order[:k]])


def pencil(values, has_mass):
    if not has_mass:
        return hermitian(values), None
    return hermitian(values * masses(len(values))), hermitian(masses(len(values)))


@pytest.mark.parametrize("has_mass", [False, True])
@pytest.mark.parametrize("sigma", [None, SIGMA])
@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
def test_orders(bjd, which, sigma, has_mass):
    A, M = pencil(spectrum(), has_mass)
    values, vectors = bjd.eigsh(A, 5, M, sigma, which)
    assert values == pytest.approx(wanted(spectrum(), 5, which, sigma), abs=1e-10)
    assert_pairs(A, M, values, vectors)
    assert vectors.T @ (vectors if M is None else M @ vectors) == pytest.approx(np.eye(5), abs=1e-9)


@pytest.mark.parametrize("has_mass", [False, True])
@pytest.mark.parametrize("mode", ["normal", "buckling", "cayley"])
@pytest.mark.parametrize("which", ["LM", "LA", "SA", "BE"])
def test_modes_with_an_inverse(bjd, which, mode, has_mass):
    positive = spectrum() + 70
    A, M = pencil(positive, has_mass)
    sigma = 70 + SIGMA
    factor = sla.splu((A - sigma * (sp.identity(ROWS) if M is None else M)).tocsc())
    inverse = sla.LinearOperator(A.shape, factor.solve) if mode != "cayley" else None
    values, vectors = bjd.eigsh(A, 4, M, sigma, which, OPinv=inverse, mode=mode)
    assert values == pytest.approx(wanted(positive, 4, which, sigma, mode), abs=1e-9)
    assert_pairs(A, M, values, vectors)
    metric = A if mode == "buckling" else sp.identity(ROWS) if M is None else M
    assert vectors.T @ metric @ vectors == pytest.approx(np.eye(4), abs=1e-9)


def test_buckling_with_an_indefinite_geometric_stiffness(bjd):
    K, G = hermitian(masses()), hermitian(masses() / spectrum())
    values, _ = bjd.eigsh(K, 3, G, SIGMA, mode="buckling")
    assert values == pytest.approx(wanted(spectrum(), 3, "LM", SIGMA, "buckling"))


@pytest.mark.parametrize("which", ["LA", "SA"])
@pytest.mark.parametrize("sigma", [-100, 100, 0.5, 1.5, 998.5, spectrum(200)[-2] + 1001])
def test_one_side_across_a_gap_and_past_the_end(bjd, which, sigma):
    bands = np.r_[np.linspace(0, 1, 100), spectrum(200)[100:] + 1001 - 1e-3]
    values = bjd.eigsh(hermitian(bands), 3, sigma=sigma, which=which, return_eigenvectors=False)
    assert values == pytest.approx(wanted(bands, 3, which, sigma), abs=1e-8)


@pytest.mark.filterwarnings("ignore:.*cuts through a cluster")
def test_both_ends_of_one_multiple_value(bjd):
    values, vectors = bjd.eigsh(sp.identity(300), 4, which="BE")
    assert (values, vectors.T @ vectors) == (pytest.approx(np.ones(4)), pytest.approx(np.eye(4)))


def test_each_copy_is_found(bjd):
    values = bjd.eigsh(sp.block_diag([SMALL] * 5), 5, which="SA")[0]
    assert values == pytest.approx(np.full(5, spectrum(120)[0]))


@pytest.mark.parametrize("vectors", [False, True])
@pytest.mark.parametrize("sigma", [None, SIGMA])
@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
def test_order_is_scipys(bjd, which, sigma, vectors):
    ours, theirs = (
        eigsh(SMALL, 4, sigma=sigma, which=which, ncv=60, return_eigenvectors=vectors)
        for eigsh in (bjd.eigsh, sla.eigsh)
    )
    assert (ours[0] if vectors else ours) == pytest.approx(theirs[0] if vectors else theirs)


@pytest.mark.parametrize("form", [lambda matrix: matrix, sla.aslinearoperator])
@pytest.mark.parametrize("dtype", ["f", "d", "F", "D"])
def test_dtypes(bjd, needs_complex, dtype, form):
    A = hermitian(spectrum(), dtype.isupper()).astype(dtype)
    values, vectors = bjd.eigsh(form(A), 3, which="LA")
    assert (values.dtype.char, vectors.dtype.char) == (dtype.lower(), dtype)
    tol = 1e3 * float(np.finfo(dtype).eps)
    assert np.sort(values) == pytest.approx(spectrum()[-3:], rel=tol)
    assert_pairs(A, None, values, vectors, 70 * tol)


def test_operator_that_rounds_to_single_precision(bjd):
    A = hermitian(spectrum()).astype("f")
    rounding = sla.LinearOperator(A.shape, lambda x: A @ x.astype("f"), dtype="f")
    assert bjd.eigsh(rounding, 3, which="LA")[0] == pytest.approx(spectrum()[-3:], rel=1e-5)


@pytest.mark.parametrize(
    "form",
    [sp.csc_matrix, sp.coo_array, sp.lil_matrix, sp.dok_matrix, sp.bsr_matrix, sp.csr_array]
    + [lambda A: A.toarray(), lambda A: A.todense(), lambda A: A.toarray().tolist()],
)
def test_forms(bjd, form):
    assert bjd.eigsh(form(SMALL), 2, which="SA")[0] == pytest.approx(spectrum(120)[:2])


def test_integers_unsorted_rows_and_duplicates_are_left_as_they_are(bjd):
    arrays = np.array([1, 1, 1, 1, 3, 7]), np.array([1, 0, 0, 0, 1, 2]), np.array([0, 3, 5, 6])
    A = sp.csr_matrix(tuple(part.copy() for part in arrays))
    assert bjd.eigsh(A, 2, which="SA")[0] == pytest.approx((5 + np.array([-1, 1]) * 5**0.5) / 2)
    assert np.array_equal(np.r_[A.data, A.indices, A.indptr], np.r_[arrays])


def test_rounding_asymmetry_passes_and_more_does_not(bjd):
    values = bjd.eigsh(SMALL + 1e-10 * sp.eye(120, k=1), 2, which="SA")[0]
    assert values == pytest.approx(spectrum(120)[:2])
    with pytest.raises(ValueError, match="not Hermitian.*Use eigs"):
        bjd.eigsh(SMALL + sp.eye(120, k=1))


def test_no_convergence_hands_back_what_has_converged(bjd):
    crowded = np.r_[-50, np.linspace(0, 1, 4 * ROWS - 1) ** 2]
    A = sla.aslinearoperator(hermitian(crowded))
    with pytest.raises(sla.ArpackNoConvergence) as caught:
        bjd.eigsh(A, 3, which="SA", maxiter=1, ncv=4)
    assert caught.value.eigenvalues == pytest.approx([-50])
    assert_pairs(A, None, caught.value.eigenvalues, caught.value.eigenvectors)


def test_all_values_of_an_array(bjd):
    with pytest.warns(RuntimeWarning):
        assert bjd.eigsh(SMALL.toarray(), 130)[0] == pytest.approx(spectrum(120))


@pytest.mark.parametrize(
    ("arguments", "kind", "cause"),
    [
        ({"k": 0}, ValueError, "greater than 0"),
        ({"which": "LR"}, ValueError, "which must be"),
        ({"mode": "other"}, ValueError, "mode"),
        ({"sigma": 1j}, ValueError, "real"),
        ({"sigma": 0, "mode": "cayley"}, ValueError, "other than 0"),
        ({"OPinv": SMALL}, ValueError, "OPinv"),
        ({"Minv": SMALL}, ValueError, "Minv"),
        ({"ncv": 6}, ValueError, "ncv"),
        ({"maxiter": 0}, ValueError, "maxiter"),
        ({"M": np.eye(3)}, ValueError, "wrong M dimensions"),
        ({"M": SMALL}, ValueError, "semidefinite"),
        ({"v0": np.ones(3)}, ValueError, "start vectors"),
        ({"A": np.ones((3, 4))}, ValueError, "square"),
        ({"A": SMALL * np.nan}, ValueError, "NaN"),
        ({"A": np.full((9, 9), "a")}, TypeError, "no numbers"),
        ({"A": sp.csr_matrix(([1.0], [9], [0] + [1] * 9), (9, 9))}, ValueError, "damaged"),
    ],
)
def test_refusals(bjd, arguments, kind, cause):
    with pytest.raises(kind, match=cause):
        bjd.eigsh(**{"A": SMALL} | arguments)
