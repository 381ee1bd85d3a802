"""Matrices from applications, against dense LAPACK."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

PENALTY = 1e30


def bar(nodes, supports):
    """Stiffness with penalties, consistent mass, and the mask of the free nodes."""
    shape = (nodes, nodes)
    stiffness = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape).tolil()
    mass = sp.diags([1 / 6, 4 / 6, 1 / 6], [-1, 0, 1], shape).tocsr()
    free = np.ones(nodes, bool)
    for k, node in enumerate(supports):
        stiffness[node, node] = PENALTY * (k + 1)
        free[node] = False
    return stiffness.tocsr(), mass, free


@pytest.mark.parametrize("ranks", [1, 3])
def test_penalties_beside_a_consistent_mass(bjd, write_matrix, ranks):
    a, b, free = bar(400, [0, 150, 399])
    result = bjd.solve(write_matrix(a), "-mass", write_matrix(b, "b.mtx"), ranks=ranks)
    expected = scipy.linalg.eigvalsh(a[free][:, free].toarray(), b[free][:, free].toarray())
    np.testing.assert_allclose(result.values, expected[:6], rtol=1e-9)
    x = result.vectors
    np.testing.assert_allclose(x.T @ b @ x, np.eye(6), atol=1e-9)
    assert np.abs(a @ x - b @ x * result.values).max() < 1e-9


@pytest.mark.parametrize("ranks", [1, 3])
def test_penalties_among_the_wanted_values(bjd, write_matrix, ranks):
    a, _, free = bar(400, [0, 150, 399])
    result = bjd.solve(write_matrix(a), "-bjd_which", "largest_real", ranks=ranks)
    others = scipy.linalg.eigvalsh(a[free][:, free].toarray())[:-4:-1]
    np.testing.assert_allclose(result.values, [3e30, 2e30, 1e30, *others], rtol=1e-9)
    np.testing.assert_allclose(result.vectors.T @ result.vectors, np.eye(6), atol=1e-9)


def chain(size):
    return sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (size, size))


def constrained_membrane(side, well):
    """Multipliers fix one edge, and a well binds one state. Also the finite eigenvalues."""
    a = sp.kronsum(chain(side), chain(side)).tolil()
    middle = side * side // 2 + side // 2
    a[middle, middle + 1] = a[middle + 1, middle] = -well
    edge = sp.eye(side, side * side)
    mass = sp.diags([1.0] * side**2 + [0.0] * side)
    values = scipy.linalg.eigvalsh(a.toarray()[side:, side:])
    return sp.bmat([[a, edge.T], [edge, None]]), mass, values


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("which", ["smallest_real", "largest_real"])
def test_multipliers_hide_no_outlier(bjd, write_matrix, which, ranks):
    a, b, values = constrained_membrane(16, 100)
    request = "-bjd_which", which, "-bjd_nev", 30, "-bjd_verify"
    result = bjd.solve(write_matrix(a), "-mass", write_matrix(b, "b.mtx"), *request, ranks=ranks)
    expected = values[:30] if which == "smallest_real" else values[:-31:-1]
    np.testing.assert_allclose(result.values, expected, rtol=1e-8)
    assert result.report["completeness"] == "proved"


def test_unused_unknowns_do_not_break_the_factorization(bjd, write_matrix):
    a, b = (sp.block_diag([m, sp.csr_matrix((3, 3))]) for m in (chain(200), sp.eye(200)))
    result = bjd.solve(write_matrix(a), "-mass", write_matrix(b, "b.mtx"), "-bjd_nev", 3)
    np.testing.assert_allclose(result.values, 2 - 2 * np.cos(np.pi * np.arange(1, 4) / 201))


def slow_decay_beside_oscillation(growth):
    """Diffusion, whose slowest mode is near -0.1, and one oscillation far up the imaginary axis."""
    return sp.block_diag([-900 * chain(300), [[growth, 30], [-30, growth]]])


@pytest.mark.parametrize("massless", [0, 5])
@pytest.mark.parametrize("growth", [0.05, -0.05])
def test_rightmost_values_far_from_the_shift(bjd, write_matrix, growth, massless):
    a = sp.block_diag([slow_decay_beside_oscillation(growth), sp.eye(massless)])
    b = sp.diags([1.0] * 302 + [0.0] * massless)
    mass = ("-mass", write_matrix(b, "b.mtx")) if massless else ()
    result = bjd.solve(write_matrix(a), *mass, "-bjd_which", "largest_real", "-bjd_nev", 3)
    slowest = -900 * (2 - 2 * np.cos(np.pi / 301))
    np.testing.assert_allclose(result.values, [growth + 30j, growth - 30j, slowest], rtol=1e-7)
    assert result.report["completeness"] == "probed"


def test_largest_finite_values_of_a_singular_general_pencil(bjd, write_matrix):
    a = sp.block_diag([sp.diags([-1.0, 1.0], [-1, 1], (151, 151)), sp.eye(2)])
    b = sp.diags([1.0] * 151 + [0.0] * 2)
    result = bjd.solve(write_matrix(a), "-mass", write_matrix(b, "b.mtx"), "-bjd_nev", 4)
    expected = np.repeat(2j * np.cos(np.pi * np.array([1, 2]) / 152), 2) * [1, -1, 1, -1]
    np.testing.assert_allclose(result.values, expected, atol=1e-7)


@pytest.mark.parametrize("block", [(), ("-bjd_block_size", 2)])
def test_distant_target_with_massless_nodes(bjd, write_matrix, block):
    """The long search lets rounding errors in the null space of B grow, unless they are removed."""
    a = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (601, 601))
    b = write_matrix(sp.diags(np.arange(601.0) % 2), "b.mtx")
    result = bjd.solve(write_matrix(a), "-mass", b, "-bjd_target", 20, "-bjd_nev", 4, *block)
    np.testing.assert_allclose(result.values, 1 + np.cos(np.pi * np.arange(1, 5) / 301), rtol=1e-8)


@pytest.mark.parametrize("ranks", [1, 3])
def test_values_just_below_a_target_at_the_low_end(bjd, write_matrix, ranks):
    """They lie between the target and the shift, whose inertia shows no value below it."""
    cluster = 1 + 1e-8 * np.array([-6, -5, -4, -1, 2, 3])
    masses = np.linspace(1, 2, 300)
    a = sp.diags(np.r_[cluster, np.linspace(2, 9, 294)] * masses)
    result = bjd.solve(
        *(write_matrix(a), "-mass", write_matrix(sp.diags(masses), "b.mtx")),
        *("-bjd_target", 1, "-bjd_nev", 4, "-bjd_tol", 1e-11),
        ranks=ranks,
    )
    np.testing.assert_allclose(result.values, cluster[[3, 4, 5, 2]], rtol=1e-11)


def test_a_matrix_of_zeros_is_verified(bjd, write_matrix):
    result = bjd.solve(write_matrix(sp.csr_matrix((150, 150))), "-bjd_verify")
    assert result.values.tolist() == [0] * 6
    assert result.report["completeness"] == "proved"


def test_many_copies_of_zero(bjd, write_matrix):
    rng = np.random.default_rng(3)
    parts = [np.triu(rng.random((size, size)), 1) for size in rng.integers(1, 5, 300)]
    weights = sp.block_diag([part + part.T for part in parts])
    result = bjd.solve(write_matrix(weights), "-operator", "laplacian", "-bjd_nev", 150)
    assert np.abs(result.values).max() < 1e-13
    np.testing.assert_allclose(result.vectors.T @ result.vectors, np.eye(150), atol=1e-10)


def test_serial_preconditioner_on_two_ranks_names_the_cure(bjd):
    assert "bjacobi" in bjd.refusal("-model", "laplace3d:6", "-bjd_pc_type", "ilu", ranks=2)


@pytest.mark.parametrize("mutual", [True, False])
def test_large_halos(bjd, write_matrix, mutual):
    """Ranks that only hear from each other in one direction cannot share buffers."""
    n = 6000
    coupling = sp.eye(n, k=n // 3) * 0.5
    a = (sp.diags(1 / np.arange(1.0, n + 1)) * 100 + coupling + mutual * coupling.T).tocsr()
    question = ["-bjd_which", "largest_real", "-bjd_problem", "auto" if mutual else "general"]
    result = bjd.solve(write_matrix(a), *question, "-bjd_nev", 3, ranks=3)
    blocks = (a[i :: n // 3, i :: n // 3].toarray() for i in range(3))
    np.testing.assert_allclose(result.values, [max(np.linalg.eigvals(b)) for b in blocks])
    assert result.report["distribution"]["halo_rows"] >= 4000


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    "question",
    [
        "-bjd_target 1 -bjd_nev 2",
        "-bjd_target 1 -bjd_nev 2 -bjd_pc_type none",
        "-bjd_interval 0.899,1.1",
    ],
)
def test_a_constraint_makes_a_value_where_the_matrix_has_none(bjd, write_matrix, question, ranks):
    """It ties the unknowns of -5 and 7, and leaves all other eigenvectors alone."""
    a = sp.diags(np.r_[-5, 7, np.linspace(-3, 0.9, 30), np.linspace(1.5, 4, 1000)])
    np.save(bjd.folder / "tie.npy", (np.arange(a.shape[0]) < 2)[:, None] * 1.0)
    result = bjd.solve(write_matrix(a), "-deflate", "tie.npy", *question.split(), ranks=ranks)
    np.testing.assert_allclose(np.sort(result.values), [0.9, 1], rtol=1e-8)
