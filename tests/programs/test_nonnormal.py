"""Non-Hermitian matrices whose small residuals say little: right values, or status 2."""

import catalogue
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

RANKS = pytest.mark.parametrize("ranks", [1, 3])


def assert_same(found, expected, rtol=1e-7, atol=0.0):
    distances = abs(np.subtract.outer(found, expected))
    assert len(found) == len(expected)
    rows, columns = linear_sum_assignment(distances)
    np.testing.assert_allclose(found[rows], np.asarray(expected)[columns], rtol=rtol, atol=atol)


def assert_eigenvectors(a, result, b=None):
    x, values = result.vectors, result.values
    bx = x if b is None else b @ x
    np.testing.assert_allclose(np.linalg.norm(x, axis=0), 1)
    allowed = 1e-8 * abs(values) * np.linalg.norm(bx, axis=0) + 1e-13 * abs(a).sum(axis=0).max()
    assert (np.linalg.norm(a @ x - bx * values, axis=0) <= allowed).all()


def shuffled(a, seed=0):
    order = np.random.default_rng(seed).permutation(a.shape[0])
    return sp.csr_matrix(a)[order][:, order]


def toeplitz(n, below, diagonal, above):
    """The matrix, and its eigenvalues."""
    angles = np.pi * np.arange(1, n + 1) / (n + 1)
    values = diagonal + 2 * np.emath.sqrt(below * above) * np.cos(angles)
    return sp.diags([below, diagonal, above], [-1, 0, 1], (n, n)), values


def second_order(n, stiffness):
    """The first-order form of a damped chain, and its values of the smallest modulus."""
    k, squares = toeplitz(n, -stiffness, 2 * stiffness, -stiffness)
    damping = 1e-3 / np.sqrt(stiffness)
    a = sp.bmat([[None, sp.identity(n)], [-k, -damping * k]])
    squares = np.sort(squares)
    upper = -damping * squares / 2 + np.emath.sqrt((damping * squares / 2) ** 2 - squares)
    return a, np.stack([upper, upper.conj()], axis=1).ravel()


@RANKS
def test_a_badly_scaled_first_order_form(bjd, write_matrix, ranks):
    a, values = second_order(400, 1e13)
    result = bjd.solve(write_matrix(a), "-bjd_which", "smallest_magnitude", ranks=ranks)
    assert_same(result.values, values[:6])
    assert_eigenvectors(a, result)


def test_a_free_body_in_first_order_form(bjd, write_matrix):
    """Its zero is defective, and the two vectors span the rigid motion and its drift."""
    n = 300
    difference = sp.diags([-1.0, 1.0], [0, 1], (n - 1, n))
    k = 1e13 * difference.T @ difference
    a = sp.bmat([[None, sp.identity(n)], [-k, -1e-10 * k]])
    result = bjd.solve(write_matrix(a), "-bjd_which", "smallest_magnitude", "-bjd_nev", 4)
    lowest = 2 * np.sqrt(1e13) * np.sin(np.pi / (2 * n))
    np.testing.assert_allclose(abs(result.values) / lowest, [0, 0, 1, 1], rtol=1e-7, atol=1e-5)
    assert_eigenvectors(a, result)
    assert np.linalg.svd(result.vectors, compute_uv=False)[-1] > 1e-6


@pytest.mark.parametrize("n", [60, 500])
def test_units_that_differ_by_twenty_orders(bjd, write_matrix, n):
    rng = np.random.default_rng(1)
    plain = sp.random(n, n, 6 / n, random_state=1) + sp.diags(8 / np.arange(1, n + 1) ** 0.5)
    plain += sp.eye(n, k=1) + sp.eye(n, k=1 - n)
    units = 10 ** rng.uniform(-10, 10, n)
    a = sp.diags(1 / units) @ plain @ sp.diags(units)
    result = bjd.solve(write_matrix(a), "-bjd_which", "largest_real", "-bjd_nev", 2)
    values = np.linalg.eigvals(plain.toarray())
    assert_same(result.values, values[np.argsort(-values.real)][: len(result.values)])
    assert_eigenvectors(a, result)


@RANKS
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("n", [80, 2500])
def test_a_queue(bjd, write_matrix, n, transposed, ranks):
    """At 2500 states the similarity spans more than a double does."""
    rates = sp.diags([3.0, 1.0], [-1, 1], (n, n))
    a = shuffled(rates - sp.diags(np.ravel(rates.sum(axis=1))))
    a = a.T if transposed else a
    result = bjd.solve(write_matrix(a), "-bjd_which", "largest_real", "-bjd_nev", 3, ranks=ranks)
    gaps = -4 + 2 * np.sqrt(3) * np.cos(np.pi * np.arange(1, 3) / n)
    assert_same(result.values, [0, *gaps], rtol=1e-8, atol=1e-13)
    assert_eigenvectors(a, result)
    assert result.report["problem"] == "general"
    if not transposed:
        np.testing.assert_allclose(result.vectors[:, 0], n**-0.5, rtol=1e-6)


def test_a_checkpoint_outlasts_a_similarity_beyond_doubles(bjd, write_matrix):
    command = write_matrix(toeplitz(3000, -1.5, 2, -0.5)[0]), "-bjd_which", "smallest_real"
    for _ in range(2):
        result = bjd.solve(*command, "-bjd_checkpoint", "saved")
        assert_same(result.values, 2 - np.sqrt(3) * np.cos(np.pi * np.arange(1, 7) / 3001))
    saved = np.fromfile(bjd.folder / "saved", offset=224).reshape(-1, 3000)
    assert (np.linalg.norm(saved[:6, 1500:], axis=1) > 0.1).all()
    assert (np.linalg.norm(saved[:6, :1500], axis=1) > 0.1).all()


@pytest.mark.parametrize("above", [-0.4, 0.4])
def test_convection_with_fixed_boundary_rows_and_a_mass(bjd, write_matrix, above):
    """With the positive entry, a cell Peclet number beyond 2, the values are complex."""
    line, along = toeplitz(150, -1.6, 2.0, above)
    cross, across = toeplitz(8, -1.0, 2.0, -1.0)
    inner = sp.kronsum(line, cross)
    a = sp.bmat([[inner, sp.eye(1200, 8) * -1.6], [None, 50 * sp.identity(8)]])
    b = 2 * sp.identity(1208)
    question = ["-mass", write_matrix(b, "b.mtx"), "-bjd_target", 0, "-bjd_nev", 4]
    result = bjd.solve(write_matrix(a), *question)
    values = np.add.outer(along, across).ravel() / 2
    assert_same(result.values, values[np.argsort(abs(values))][:4])
    assert_eigenvectors(a, result, b)


def acyclic(n, seed):
    ends = np.sort(np.random.default_rng(seed).integers(n, size=(2, 5 * n)), axis=0)
    return sp.triu(sp.csr_matrix((np.ones(5 * n), ends), (n, n)), 1).tolil()


@RANKS
def test_an_acyclic_graph_has_only_zeros(bjd, write_matrix, ranks):
    a = shuffled(acyclic(3000, 2))
    result = bjd.solve(write_matrix(a), "-bjd_nev", 3, ranks=ranks)
    assert not result.values.any()
    assert_eigenvectors(a, result)
    assert np.linalg.svd(result.vectors, compute_uv=False)[-1] > 1e-3


@RANKS
@pytest.mark.parametrize("length", [2, 3, 150])
def test_a_cycle_among_acyclic_links(bjd, write_matrix, length, ranks):
    """The cycle of weight 0.1 is fed by a second one, of which the long one is solved sparsely."""
    links = acyclic(2000, 3)
    for first, weight, size in ((1200, 0.1, 3), (500, 0.05, length)):
        links[first : first + size, first : first + size] = weight * np.roll(np.eye(size), 1, 1)
    links[500, 1200] = 1
    a = shuffled(links)
    result = bjd.solve(write_matrix(a), "-bjd_nev", 3, ranks=ranks)
    assert_same(result.values, 0.1 * np.exp(2j * np.pi * np.arange(3) / 3))
    assert_eigenvectors(a, result)


def test_a_double_value_whose_paths_cancel_has_two_vectors(bjd, write_matrix):
    a = sp.diags(np.r_[5, 2, 3, 5, np.linspace(0.1, 1, 146)]).tolil()
    a[1, 0], a[2, 0], a[3, 1], a[3, 2] = 3, 2, 1, -1
    result = bjd.solve(write_matrix(a), "-bjd_nev", 2, "-bjd_problem", "general")
    assert_same(result.values, [5, 5])
    assert_eigenvectors(a, result)
    assert np.linalg.svd(result.vectors)[1][-1] > 0.1


def test_a_long_chain_overflows_no_eigenvector(bjd, write_matrix):
    diagonal = np.r_[np.linspace(0, 1, 2999), 1.1]
    a = sp.diags([diagonal, 30.0], [0, 1], (3000, 3000))
    result = bjd.solve(write_matrix(a), "-bjd_problem", "general", "-bjd_nev", 1)
    assert_same(result.values, [1.1])
    assert_eigenvectors(a, result)


@pytest.mark.parametrize("seed", range(4))
def test_the_largest_modulus_near_a_circle(bjd, write_matrix, seed):
    rng = np.random.default_rng(seed)
    values = rng.uniform(0.99, 1, 250) * np.exp(1j * rng.uniform(0.1, 3, 250))
    a = shuffled(sp.block_diag([[[z.real, z.imag], [-z.imag, z.real]] for z in values]))
    best = values[np.argmax(abs(values))]
    assert_same(bjd.solve(write_matrix(a), "-bjd_nev", 2).values, [best, best.conjugate()])


def mixed(a, seed=0):
    """An orthogonal similarity, after which neither a scaling nor a permutation helps."""
    for layer, angles in enumerate(np.random.default_rng(seed).uniform(0.3, 1, (2, a.shape[0]))):
        turns = [[[np.cos(t), np.sin(t)], [-np.sin(t), np.cos(t)]] for t in angles[::2]]
        q = sp.block_diag(turns).tocsr()[:, np.roll(np.arange(a.shape[0]), layer)]
        a = q @ a @ q.T
    return a


@pytest.mark.parametrize("n", [80, 400])
@pytest.mark.parametrize("question", ["-bjd_which largest_real", "-bjd_target 1"])
def test_values_without_digits_have_not_converged(bjd, write_matrix, n, question):
    a = mixed(toeplitz(n, -1.9, 2.0, -0.1)[0])
    result = bjd.solve(write_matrix(a), *question.split(), "-bjd_nev", 2, status=2)
    assert not result.report["converged"]
    assert len(result.values) >= 2


@pytest.mark.parametrize("n", [60, 300])
def test_sensitive_values_are_converged_further(bjd, write_matrix, n):
    drift = 1e8 ** (1 / n)  # the similarity to a symmetric matrix spans 1e8
    a, values = toeplitz(n, -drift, 2.0, -1 / drift)
    result = bjd.solve(write_matrix(mixed(a)), "-bjd_which", "largest_real", "-bjd_nev", 2)
    assert_same(result.values, values[:2], rtol=1e-6)


def test_a_defective_pair_keeps_half_its_digits(bjd, write_matrix):
    a = sp.block_diag([[[3, 1], [0, 3]], sp.diags(np.linspace(0, 2, 198))])
    result = bjd.solve(write_matrix(mixed(a)), "-bjd_nev", 2)
    assert_same(result.values, [3, 3], rtol=1e-6)


@RANKS
@pytest.mark.parametrize("mass", [False, True])
def test_deflation_gives_eigenvectors(bjd, write_matrix, tmp_path, mass, ranks):
    n = 300
    a = sp.random(n, n, 0.02, random_state=4) - sp.random(n, n, 0.02, random_state=5)
    a += sp.diags(np.r_[9, 8, 7, 7, 6, np.ones(n - 5)])
    a += sp.csr_matrix(([1, -1], ([2, 3], [3, 2])), (n, n))
    b = sp.diags([0.1, 1.0, 0.2], [-1, 0, 1], (n, n)) if mass else None
    problem = [write_matrix(a), *(["-mass", write_matrix(b, "b.mtx")] if mass else [])]
    first = bjd.solve(*problem, "-bjd_nev", 2, ranks=ranks)
    np.save(tmp_path / "first.npy", first.vectors)
    rest = bjd.solve(*problem, "-bjd_nev", 3, "-deflate", "first.npy", ranks=ranks)
    values = scipy.linalg.eigvals(a.toarray(), b.toarray() if mass else None)
    found = np.r_[first.values, rest.values]
    assert_same(found, values[np.argsort(-abs(values))][: len(found)])
    assert_eigenvectors(a, rest, b)
    assert "restricted" not in rest.stderr


def test_a_proof_that_cannot_be_had_is_no_success(bjd):
    result = bjd.solve("-model", "convdiff3d:6", "-bjd_verify", status=2)
    assert result.report["reason"] == result.report["completeness"] == "unchecked"
    assert "-bjd_verify cannot count" in result.stderr
    assert len(result.values) == 6


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_defective_value_on_the_target(bjd, write_matrix, ranks):
    """Bogoliubov's equations for a uniform condensate, whose phase gives a Jordan block at 0."""
    ends = [np.r_[1, np.full(points - 2, 2.0), 1] for points in (50, 37)]
    lines = [sp.diags([-np.ones(len(d) - 1), d, -np.ones(len(d) - 1)], [-1, 0, 1]) for d in ends]
    kinetic, unit = sp.kronsum(*lines), sp.identity(50 * 37)
    energies = np.add.outer(*(np.linalg.eigvalsh(line.toarray()) for line in lines)).ravel()
    modes = np.sqrt(np.sort(energies * (energies + 2))[1:5])
    matrix = sp.bmat([[kinetic + unit, unit], [-unit, -kinetic - unit]])
    result = bjd.solve(write_matrix(matrix), "-bjd_target", 0, "-bjd_nev", 10, ranks=ranks)
    assert abs(result.values) == pytest.approx(np.repeat([0, *modes], 2), abs=1e-7)
    assert result.report["outer_iterations"] < 20


@pytest.mark.parametrize("tolerance", [1e-10, 1e-14])
def test_polishing_keeps_the_shift_on_the_target(bjd, write_matrix, tolerance):
    """Arnoldi's vectors fall just short, and their corrections bring spurious far values."""
    flow = catalogue.find("channel").build(20, 2)
    files = write_matrix(flow.matrix), "-mass", write_matrix(flow.mass, "b.mtx")
    result = bjd.solve(*files, "-bjd_target", "0.25i", "-bjd_tol", tolerance, "-bjd_max_it", 30)
    a, b = (sp.csc_matrix(matrix, dtype=complex) for matrix in (flow.matrix, flow.mass))
    values = sp.linalg.eigs(a, 12, b, sigma=0.25j, v0=np.ones(a.shape[0]))[0]
    assert_same(result.values, sorted(values, key=lambda value: abs(value - 0.25j))[:6])
