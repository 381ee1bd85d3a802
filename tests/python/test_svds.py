"""svds on matrices whose singular values are known, by construction or from LAPACK."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla


def rotated(matrix, seed, is_complex):
    """Two layers of plane rotations of the rows, whose number is even."""
    rows, generator = matrix.shape[0], np.random.default_rng(seed)
    for _ in range(2):
        c, s = np.cos(angle := generator.uniform(0, 6, rows // 2)), np.sin(angle)
        phase = np.exp(1j * angle) if is_complex else 1
        turn = sp.bmat([[sp.diags(c), sp.diags(s * phase)], [sp.diags(-s / phase), sp.diags(c)]])
        matrix = turn.tocsr()[:, generator.permutation(rows)] @ matrix
    return matrix


def with_values(values, shape, is_complex=False):
    return rotated(rotated(sp.diags(values, shape=shape), 1, is_complex).T, 2, is_complex).T.tocsr()


def counts(shape, density=0.1):
    return sp.random(*shape, density, "csr", random_state=1)


def assert_triplets(A, triplets, expected, norm, level=1e-12):
    u, s, vh = triplets
    assert s == pytest.approx(np.sort(expected), rel=0, abs=level * norm)
    assert np.linalg.norm((A @ vh.conj().T - u * s) / norm, axis=0).max() <= level
    assert np.linalg.norm((A.conj().T @ u - vh.conj().T * s) / norm, axis=0).max() <= level
    for side in (u, vh.T):
        assert side.conj().T @ side == pytest.approx(np.identity(len(s)), abs=level)


FORMS = {
    "csr": lambda A: A,
    "csc": lambda A: A.tocsc(),
    "operator": sla.aslinearoperator,
    "rows": lambda A: A.toarray(),
    "columns": lambda A: A.toarray(order="F"),
}


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("shape", [(3000, 200), (200, 3000), (500, 600), (900, 700)])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("center", [False, True])
def test_largest(bjd, needs_complex, center, form, shape, is_complex):
    A = counts(shape, 0.6 if form in ("rows", "columns") else 0.1)
    A = A + 1j * A[::-1] if is_complex else A
    dense = A.toarray() - center * A.toarray().mean(axis=0)
    exact = np.linalg.svd(dense, compute_uv=False)
    triplets = bjd.svds(FORMS[form](A), 5, center=center)
    assert_triplets(dense, triplets, exact[:5], sla.norm(A))


SPECTRA = {
    "plain": np.linspace(0.2, 1, 2000),
    "stiff": np.r_[np.arange(1, 9) * 1e-3, np.linspace(0.1, 1, 1992)],
    "graded": np.r_[np.logspace(-13, -2, 8), np.linspace(0.1, 1, 1992)],
    "deficient": np.r_[0, 0, 0, 1e-7, np.linspace(0.1, 1, 1996) ** 2],
    "copies": np.r_[np.full(4, 1e-5), np.linspace(0.1, 1, 1996)],
}


@pytest.mark.parametrize("shape", [(2000, 2000), (2600, 2000), (2000, 2600)])
@pytest.mark.parametrize("spectrum", SPECTRA)
def test_smallest(bjd, spectrum, shape):
    A = with_values(SPECTRA[spectrum], shape)
    assert_triplets(A, bjd.svds(A, 6, which="SM"), SPECTRA[spectrum][:6], 1)


@pytest.mark.parametrize("spectrum", ["graded", "deficient"])
def test_smallest_of_a_complex_matrix(bjd, needs_complex, spectrum):
    A = with_values(SPECTRA[spectrum], (2200, 2000), is_complex=True)
    assert_triplets(A, bjd.svds(A, 5, which="SM"), SPECTRA[spectrum][:5], 1)


@pytest.mark.parametrize(("spectrum", "size"), [("stiff", 2000), ("graded", 300)])
def test_smallest_of_an_operator(bjd, spectrum, size):
    A = with_values(SPECTRA[spectrum][:size], (size + 100, size))
    triplets = bjd.svds(sla.aslinearoperator(A), 4, which="SM")
    assert_triplets(A, triplets, SPECTRA[spectrum][:4], 1)


@pytest.mark.filterwarnings("ignore:.*cuts through a cluster")
@pytest.mark.parametrize("form", ["csr", "operator"])
@pytest.mark.parametrize("tol", [0, 1e-8])
@pytest.mark.parametrize(
    "leading", [np.logspace(0, -13, 14), np.r_[3, 2, 2, 2, 1], np.r_[1, 1e-9, 1e-9], np.zeros(1)]
)
def test_largest_of_a_graded_or_deficient_matrix(bjd, leading, tol, form):
    values = np.r_[leading, np.zeros(2000 - len(leading))]
    A = with_values(values, (2400, 2000))
    u, s, vh = bjd.svds(FORMS[form](A), 12, tol=tol)
    assert_triplets(A, (u, s, vh), values[:12], leading[0] or 1, max(tol, 1e-12))
    assert s == pytest.approx(values[11::-1], rel=1e-7, abs=1e-13)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("which", ["LM", "SM"])
def test_squares_that_would_overflow(bjd, which, scale):
    values = SPECTRA["stiff"] + np.r_[np.zeros(1997), 1, 2, 3]
    A = scale * with_values(values, (2100, 2000))
    wanted = values[:3] if which == "SM" else values[-3:]
    assert_triplets(A, bjd.svds(A, 3, which=which), scale * wanted, scale)


def test_means_far_above_the_spread(bjd):
    data = np.random.default_rng(0).normal(size=(3000, 250)) * np.linspace(1, 3, 250) ** 3 + 1e7
    exact = np.linalg.svd(data - data.mean(axis=0), compute_uv=False)
    assert bjd.svds(data, 4, center=True)[1] == pytest.approx(exact[3::-1], rel=1e-7)


def test_conventions(bjd):
    A = counts((40, 30), 0.5).toarray().astype("f")
    u, s, vh = bjd.svds(A, 3)
    assert [part.dtype for part in (u, s, vh)] == [np.float32] * 3
    assert_triplets(A, (u, s, vh), np.linalg.svd(A, compute_uv=False)[:3], s[-1], 1e-5)
    assert bjd.svds(A, 3, return_singular_vectors=False) == pytest.approx(s)
    assert bjd.svds(A, 3, return_singular_vectors="u")[2] is None
    assert bjd.svds(A, 3, return_singular_vectors="vh")[0] is None
    assert len(bjd.svds(A, 30, solver="propack")[1]) == 30


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"k": 30}, "`k`"),
        ({"which": "LA"}, "`which`"),
        ({"v0": np.ones(40)}, r"shape \(30,\)"),
        ({"A": np.full((40, 30), np.nan)}, "NaN"),
    ],
)
def test_refusals(bjd, arguments, words):
    with pytest.raises(ValueError, match=words):
        bjd.svds(**{"A": counts((40, 30))} | arguments)


def test_an_operator_needs_its_adjoint(bjd):
    A = counts((400, 300))
    with pytest.raises((NotImplementedError, TypeError)):
        bjd.svds(sla.LinearOperator(A.shape, lambda x: A @ x, dtype=float))


def test_a_stopped_solve_raises(bjd):
    with pytest.raises(bjd.ArpackNoConvergence, match="iterations"):
        bjd.svds(counts((4000, 400), 0.3), 2, which="LM", ncv=3, maxiter=1, center=True)


@pytest.mark.parametrize("center", [False, True])
def test_the_formed_cross_product_gives_all_digits_of_counts(bjd, center):
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(60000), 30)
    columns = (800 * random.random(len(rows)) ** 3).astype(int)
    A = sp.csr_matrix((np.ones(len(rows)), (rows, columns))).log1p()
    result = bjd.solve(A, nev=20, svd=True, center=center, tol=1e-16)
    solves = [step["iteration"] for step in result.report["history"]].count(1)
    assert result.converged and solves == 1


def with_timestamps(start):
    A = sp.random(2000, 300, 0.02, "csr", random_state=0)
    spread = np.arange(2000.0)[:, None] % 10 * (start < 2**53)
    centred = np.hstack([A.toarray(), spread])
    exact = np.linalg.svd(centred - centred.mean(axis=0), compute_uv=False)
    return sp.hstack([A, start + spread]).tocsr(), exact[::-1]


@pytest.mark.parametrize("start", [1e6, 1e15, 1.7e18])
@pytest.mark.parametrize("form", [sp.csr_matrix, sp.csr_matrix.toarray])
@pytest.mark.parametrize("which", ["LM", "SM"])
def test_large_means_cost_no_digit(bjd, start, form, which):
    A, exact = with_timestamps(start)
    values = bjd.svds(form(A), 3, which=which, center=True)[1]
    assert values == pytest.approx(exact[-3:] if which == "LM" else exact[:3], abs=1e-11)


@pytest.mark.parametrize("which", ["LM", "SM"])
def test_an_operators_large_means_are_no_success(bjd, which):
    with pytest.raises(sla.ArpackNoConvergence, match="means are so large"):
        bjd.svds(sla.aslinearoperator(with_timestamps(1e15)[0]), 3, which=which, center=True)


def test_a_missing_adjoint_is_named(bjd):
    A = sp.random(900, 400, 0.02, random_state=0)
    with pytest.raises(NotImplementedError, match="rmatvec"):
        bjd.svds(sla.LinearOperator(A.shape, A.dot), 2)
