"""Problems whose rows differ widely in size, or whose mass matrix is singular or nearly so."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

RANKS = pytest.mark.parametrize("ranks", [1, 3])


def chain(n, free=False):
    diagonal = np.full(n, 2.0)
    diagonal[[0, -1]] -= free
    return sp.diags([-np.ones(n - 1), diagonal, -np.ones(n - 1)], [-1, 0, 1], format="csr")


def grid(m, n, free=False):
    return sp.kronsum(chain(m, free), chain(n, free), format="csr")


def chain_mass(n):
    return sp.diags([1 / 6, 4 / 6, 1 / 6], [-1, 0, 1], (n, n), format="csr")


def weighted_path(weights):
    n = len(weights) + 1
    difference = sp.diags([1.0, -1.0], [0, 1], (n - 1, n))
    return (difference.T @ sp.diags(weights) @ difference).tocsr()


def constraints(n, rows):
    """A row for each dictionary of column: coefficient."""
    c = sp.lil_matrix((len(rows), n), dtype=np.result_type(*rows[0].values(), 1.0))
    for i, row in enumerate(rows):
        c[i, list(row)] = list(row.values())
    return c.tocsr()


def restricted(a, b, basis):
    """The eigenvalues of the pencil on the span of the basis."""
    return scipy.linalg.eigvalsh(basis.conj().T @ (a @ basis), basis.conj().T @ (b @ basis))


def assert_orthonormal(vectors, b):
    np.testing.assert_allclose(vectors.conj().T @ (b @ vectors), np.eye(len(vectors.T)), atol=1e-8)


# Powers of two, so that the penalties are added without rounding.
TIES = {
    "one": [{70: 1, 71: -1}],
    "distant": [{3: 1, 250: -1}, {250: 1, 120: -1}, {40: 1, 200: -1}],
    "mean": [{50: 1, 20: -0.5, 280: -0.5}, {150: 1, 151: -0.25}],
    "many": [{i: 1, i + 150: -1} for i in range(30, 130)],
    "all": [{i: 1, i + 1: -1} for i in range(0, 300, 2)],
    "rods": [{i: 1, i + 1: -1} for i in range(299) if i % 6 != 5],
}


@pytest.mark.parametrize(
    ("ties", "exponent", "with_mass", "ranks"),
    [
        ("one", 40, False, 1),
        ("one", 50, False, 3),
        ("one", 32, True, 1),
        ("distant", 42, True, 3),
        ("mean", 40, False, 1),
        ("many", 44, False, 3),
        ("all", 40, False, 3),
        ("all", 50, False, 1),
        ("rods", 40, False, 1),
    ],
)
def test_stiff_ties_cost_no_digits(bjd, write_matrix, ties, exponent, with_mass, ranks):
    a, c = chain(300), constraints(300, TIES[ties])
    b = chain_mass(300) if with_mass else sp.identity(300)
    mass = ["-mass", write_matrix(b, "b.mtx")] if with_mass else []
    path = write_matrix(a + 2.0**exponent * c.T @ c)
    result = bjd.solve(path, *mass, "-bjd_nev", 4, "-bjd_verify", ranks=ranks)
    wanted = restricted(a, b, scipy.linalg.null_space(c.toarray()))[:4]
    np.testing.assert_allclose(result.values, wanted, rtol=1e-8)
    assert (np.array(result.report["error_bounds"]) < 1e-6 * wanted).all()
    assert result.report["completeness"] == "proved"
    assert_orthonormal(result.vectors, b)


def test_a_complex_tie_near_a_target(bjd, write_matrix, needs_complex):
    a, c = chain(200), constraints(200, [{30: 1j, 140: 1}])
    result = bjd.solve(write_matrix(a + 2.0**42 * c.conj().T @ c), "-bjd_target", 0.01)
    values = restricted(a, sp.identity(200), scipy.linalg.null_space(c.toarray()))
    np.testing.assert_allclose(result.values, values[np.argsort(abs(values - 0.01))[:6]], rtol=1e-8)


@RANKS
@pytest.mark.parametrize("question", [["-bjd_which", "smallest_real"], ["-bjd_target", 0]])
def test_a_tie_in_a_non_hermitian_matrix(bjd, write_matrix, question, ranks):
    a = chain(300) + sp.diags([-(2.0**-10), 2.0**-10], [-1, 1], (300, 300))
    c = constraints(300, [{50: 1, 200: -1}])
    result = bjd.solve(write_matrix(a + 2.0**43 * c.T @ c), *question, "-bjd_nev", 2, ranks=ranks)
    basis = scipy.linalg.null_space(c.toarray())
    wanted = np.sort(scipy.linalg.eigvals(basis.T @ (a @ basis)).real)[:2]
    np.testing.assert_allclose(result.values, wanted, rtol=1e-7)


def test_a_constraint_beside_a_tie(bjd, write_matrix, tmp_path):
    a, c = chain(300), constraints(300, [{50: 1, 200: -1}])
    np.save(tmp_path / "mean.npy", np.ones((300, 1)))
    result = bjd.solve(write_matrix(a + 2.0**43 * c.T @ c), "-deflate", "mean.npy")
    basis = scipy.linalg.null_space(np.vstack([c.toarray(), np.ones(300)]))
    np.testing.assert_allclose(result.values, restricted(a, sp.identity(300), basis)[:6], rtol=1e-8)


def test_long_stiff_rods_with_soft_joints_are_no_success(bjd, write_matrix):
    """All rows are large, and the rods are too long to eliminate."""
    weights = np.where(np.arange(1, 6000) % 500, 2.0**40, 1)
    result = bjd.solve(write_matrix(weighted_path(weights)), "-bjd_nev", 3, status=2)
    assert "rounding errors drown" in result.stderr


@RANKS
def test_a_free_body_with_a_stiff_inclusion(bjd, write_matrix, ranks):
    weights = np.ones(799)
    weights[100:600] = 2.0**44
    result = bjd.solve(write_matrix(weighted_path(weights)), "-bjd_nev", 3, ranks=ranks)
    mass = sp.diags(np.r_[np.ones(100), 501, np.ones(199)])
    wanted = restricted(chain(300, free=True), mass, np.eye(300))[:3]
    np.testing.assert_allclose(result.values, wanted, rtol=1e-7, atol=1e-14)


@pytest.mark.parametrize("options", [[], ["-bjd_verify"]])
def test_values_that_large_entries_drown_are_no_success(bjd, write_matrix, options):
    """The cluster is too large to eliminate, and does not move as one."""
    weights = np.ones(799)
    weights[100:600] = 2.0**44
    signs = sp.diags((-1.0) ** np.arange(800))
    path = write_matrix(signs @ weighted_path(weights) @ signs)
    result = bjd.solve(path, "-bjd_nev", 3, *options, status=2)
    assert "rounding errors drown" in result.stderr
    assert result.report["completeness"] != "proved"


def test_a_count_within_a_tolerance_above_the_values_is_no_proof(bjd, write_matrix):
    options = "-bjd_conv", "abs", "-bjd_tol", 0.01, "-bjd_verify"
    result = bjd.run(write_matrix(chain(1000)), *options)
    assert "as large as the eigenvalues" in result.stderr
    assert "proved" not in result.stdout


@pytest.mark.parametrize("nev", [1, 3])
def test_the_zero_of_a_graded_laplacian_is_a_success(bjd, write_matrix, nev):
    result = bjd.solve(write_matrix(weighted_path(np.logspace(0, 8, 199))), "-bjd_nev", nev)
    assert abs(result.values[0]) < 1e-8


@pytest.mark.parametrize(
    ("in_a", "in_b", "ranks"),
    [(1e30, 1e30, 1), (1e30, 1e30, 3), (1e10, 1e10, 1), (2e19, 1e20, 1), (1e30, 1e12, 3)],
)
def test_penalty_rows_in_both_matrices(bjd, write_matrix, in_a, in_b, ranks):
    a, b = 5 * grid(20, 17), sp.kron(chain_mass(17), chain_mass(20)).tocsr()
    inner = np.pad(np.ones((15, 18), bool), 1).ravel()
    rim = sp.diags(1.0 * ~inner)
    paths = write_matrix(a + in_a * rim), "-mass", write_matrix(b + in_b * rim, "b.mtx")
    result = bjd.solve(*paths, "-bjd_nev", 8, "-bjd_verify", ranks=ranks)
    values = np.r_[restricted(a, b, np.eye(340)[:, inner]), np.full(70, in_a / in_b)]
    np.testing.assert_allclose(result.values, np.sort(values)[:8], rtol=1e-7)
    assert result.report["completeness"] == "proved"
    assert_orthonormal(result.vectors, b + in_b * rim)


def test_a_value_just_beside_that_of_the_penalty_rows(bjd, write_matrix):
    ends = sp.diags(np.r_[1e30, np.zeros(200), 1e30])
    values = 2 - 2 * np.cos(np.arange(1, 3) * np.pi / 201)
    scale = 1.00005 / values[0]
    b = sp.identity(202) + ends
    paths = write_matrix(scale * chain(202) + ends), "-mass", write_matrix(b, "b.mtx")
    result = bjd.solve(*paths, "-bjd_nev", 4)
    np.testing.assert_allclose(result.values, np.r_[1, 1, scale * values], rtol=1e-8)
    assert_orthonormal(result.vectors, b)


def nearly_singular_pencil(tiny, massless):
    """Congruent to a diagonal pencil with the values 1, 2, ..., and 50 / tiny in place of 50."""
    n = 400
    masses = np.ones(n)
    masses[49] = tiny
    masses[n - massless :] = 0
    mix = sp.identity(n, format="lil")
    mix[:100, :100] = sp.kron(sp.identity(50), [[0.6, 0.8], [-0.8, 0.6]])
    return mix.T @ sp.diags(np.arange(1.0, n + 1)) @ mix, mix.T @ sp.diags(masses) @ mix


@pytest.mark.parametrize("massless", [0, 20])
@pytest.mark.parametrize("tiny", [1e-9, 1e-11, -1e-11])
def test_a_tiny_mass_is_not_none(bjd, write_matrix, tiny, massless):
    a, b = nearly_singular_pencil(tiny, massless)
    options = ["largest_real", "-bjd_verify"] if tiny > 0 else ["smallest_real"]
    paths = write_matrix(a), "-mass", write_matrix(b, "b.mtx")
    result = bjd.solve(*paths, "-bjd_nev", 1, "-bjd_which", *options)
    np.testing.assert_allclose(result.values, [50 / tiny], rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "wanted"), [([], [1, 2, 3]), (["-bjd_target", 50.1], [51, 49, 52])]
)
def test_a_tiny_mass_leaves_the_other_values_alone(bjd, write_matrix, options, wanted):
    a, b = nearly_singular_pencil(1e-11, 0)
    result = bjd.solve(write_matrix(a), "-mass", write_matrix(b, "b.mtx"), "-bjd_nev", 3, *options)
    np.testing.assert_allclose(result.values, wanted, rtol=1e-8)


def floating_pencil(pieces, length, empty=0):
    """Two Laplacians of the same paths, whose eigenvalues are the ratios of their weights."""
    random = np.random.default_rng(1)
    ofa, ofb = random.uniform(1, 2, (2, pieces, length - 1))
    a, b = (
        sp.block_diag([*map(weighted_path, weights), sp.csr_matrix((empty, empty))])
        for weights in (ofa, ofb)
    )
    return a, b, np.sort((ofa / ofb).ravel())


@pytest.mark.parametrize(
    ("pieces", "length", "empty", "ranks"),
    [(1, 30, 0, 1), (1, 3000, 0, 1), (5, 60, 7, 3), (80, 5, 0, 1)],
)
@pytest.mark.parametrize("which", ["smallest_real", "largest_real", "smallest_magnitude"])
def test_common_null_vectors_give_no_value(bjd, write_matrix, pieces, length, empty, ranks, which):
    a, b, values = floating_pencil(pieces, length, empty)
    paths = write_matrix(a), "-mass", write_matrix(b, "b.mtx")
    result = bjd.solve(*paths, "-bjd_nev", 3, "-bjd_which", which, "-bjd_verify", ranks=ranks)
    wanted = values[::-1] if which == "largest_real" else values
    np.testing.assert_allclose(result.values, wanted[:3], rtol=1e-8)
    assert result.report["completeness"] == "proved"
    assert_orthonormal(result.vectors, b)


def test_deflated_vectors_may_hold_a_common_null_vector(bjd, write_matrix, tmp_path):
    a, b, values = floating_pencil(1, 200)
    paths = write_matrix(a), "-mass", write_matrix(b, "b.mtx")
    np.save(tmp_path / "known.npy", bjd.solve(*paths, "-bjd_nev", 2).vectors + 1)
    result = bjd.solve(*paths, "-bjd_nev", 2, "-deflate", "known.npy")
    np.testing.assert_allclose(result.values, values[2:4], rtol=1e-8)


def test_deflating_a_common_null_vector_changes_nothing(bjd, write_matrix, tmp_path):
    a, b, values = floating_pencil(1, 200)
    np.save(tmp_path / "null.npy", np.ones((200, 1)))
    result = bjd.solve(write_matrix(a), "-mass", write_matrix(b, "b.mtx"), "-deflate", "null.npy")
    np.testing.assert_allclose(result.values, values[:6], rtol=1e-8)


def test_a_common_null_vector_of_a_buckling_pencil(bjd, write_matrix):
    loads = np.linspace(-1, 2, 200)
    paths = write_matrix(chain(201, True)), "-mass", write_matrix(weighted_path(loads), "b.mtx")
    result = bjd.solve(*paths, "-bjd_nev", 3, "-bjd_target", 0)
    np.testing.assert_allclose(result.values, 1 / loads[:-4:-1], rtol=1e-7)


def test_empty_rows_do_not_prevent_a_factorization(bjd, write_matrix):
    n, empty = 1500, sp.csr_matrix((4, 4))
    a, b = sp.block_diag([empty, chain(n)]), sp.block_diag([empty, chain_mass(n)])
    result = bjd.solve(write_matrix(a), "-mass", write_matrix(b, "b.mtx"), "-bjd_view")
    cosines = np.cos(np.arange(1, 7) * np.pi / (n + 1))
    np.testing.assert_allclose(result.values, 6 * (1 - cosines) / (2 + cosines), rtol=1e-8)
    assert "pc cholesky" in result.stdout
    assert not result.vectors[:4].any()


def test_a_target_on_a_flat_band(bjd, write_matrix):
    """The Lieb lattice has a zero mode in each cell."""
    hop = sp.identity(40) + sp.eye(40, k=1) + sp.eye(40, k=-39)
    bonds = sp.hstack([sp.kron(hop, sp.identity(40)), sp.kron(sp.identity(40), hop)])
    a = sp.bmat([[None, bonds], [bonds.T, None]])
    result = bjd.solve(write_matrix(a), "-bjd_target", 0, "-bjd_nev", 12)
    assert abs(a @ result.vectors).max() < 1e-12
    assert_orthonormal(result.vectors, sp.identity(4800))


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("entry", [-8e-11, 3e-9, -1e-13])
def test_a_tiny_isolated_row_near_the_target(bjd, write_matrix, entry, free):
    a = sp.block_diag([grid(20, 15, free), [[entry]]])
    result = bjd.solve(write_matrix(a), "-bjd_target", 0, "-bjd_nev", 3)
    wanted = np.r_[entry, scipy.linalg.eigvalsh(grid(20, 15, free).toarray())[:2]]
    np.testing.assert_allclose(np.sort(result.values), np.sort(wanted), rtol=1e-8, atol=1e-14)
