"""Finite-element pencils get a Cholesky factor or multigrid, in any numbering and on any ranks."""

import functools

import finite_elements as fe
import numpy as np
import pytest
import scipy.sparse as sp
from binary_files import petsc_sparse
from choice_problems import choices_of
from scipy.linalg import eigvalsh, null_space
from scipy.sparse.linalg import eigsh

COUNT = 10
CELLS = 13  # along an edge of a solid
MULTIGRID = ("-bjd_pc_type", "multigrid")


def restricted(model, rows):
    return tuple(sp.csr_matrix(matrix)[rows][:, rows] for matrix in (model.stiffness, model.mass))


def solid(order=np.arange, clamped=True):
    model = fe.solid(CELLS, clamped).supported()
    return restricted(model, order(len(model.fixed)))


def by_component(rows):
    return np.arange(rows).reshape(-1, 3).T.ravel()


def scrambled(rows):
    return np.random.default_rng(1).permutation(rows)


def on_rollers():
    """Single unknowns are fixed, so the numbering has no period."""
    model = fe.solid(CELLS, clamped=False)
    nodes = np.indices((CELLS + 1,) * 3).reshape(3, -1).T
    return restricted(model, np.flatnonzero(nodes.ravel() > 0))


def periodic():
    """The face y = 1 follows the face y = 0 with a phase, as in a sector of a wheel."""
    model = fe.solid(CELLS)
    numbers = np.arange(len(model.fixed)).reshape(*(CELLS + 1,) * 3, 3)
    leaders, phases = numbers.copy(), np.ones(numbers.shape, complex)
    leaders[:, -1], phases[:, -1] = numbers[:, 0], np.exp(2j)
    follows = sp.csr_matrix((phases.ravel(), (numbers.ravel(), leaders.ravel())), model.mass.shape)
    tie = follows[:, numbers[1:, :-1].ravel()]
    return tuple(tie.conj().T @ matrix @ tie for matrix in (model.stiffness, model.mass))


def lumped(pencil):
    stiffness, mass = pencil
    return stiffness, sp.diags(np.asarray(mass.sum(axis=1)).ravel())


def whole(model):
    model = model.supported()
    return model.stiffness, model.mass


def massless_rotations():
    stiffness, mass = whole(fe.plate(20))
    return stiffness, sp.diags(mass.diagonal() * (np.arange(mass.shape[0]) % 4 == 0))


def unit_rows():
    """Fixed unknowns stay in the matrices, with a stiffness of 1 and no mass."""
    model = fe.solid(CELLS)
    free = sp.diags(1.0 * ~model.fixed)
    return free @ model.stiffness @ free + sp.diags(1.0 * model.fixed), free @ model.mass @ free


def patchwork():
    """Diffusion on a square, with coefficients of eight orders: its aggregates are small."""
    steps = sp.diags([1.0, -1.0], [0, -1], (61, 60))
    gradient = sp.vstack([sp.kron(steps, sp.identity(60)), sp.kron(sp.identity(60), steps)])
    coefficients = 10 ** np.random.default_rng(0).uniform(-4, 4, gradient.shape[0])
    return gradient.T @ sp.diags(coefficients) @ gradient, 2 * sp.identity(3600)


def free_bodies():
    """They have 18 rigid-body modes, which are more than a block."""
    return tuple(sp.block_diag([matrix] * 3) for matrix in whole(fe.solid(3, clamped=False)))


PENCILS = {
    "interleaved": solid,
    "by_component": lambda: lumped(solid(by_component)),
    "scrambled": lambda: solid(scrambled),
    "free": lambda: solid(clamped=False),
    "rollers": on_rollers,
    "periodic": periodic,
    "unit_rows": unit_rows,
    "lumped_rollers": lambda: lumped(on_rollers()),
    "plate": lambda: whole(fe.plate(30)),
    "membrane": lambda: whole(fe.membrane(70)),
    "massless_rotations": massless_rotations,
    "free_bodies": free_bodies,
    "patchwork": patchwork,
}


@functools.cache
def with_values(name, count):
    """Twice as many are asked of ARPACK, so that it sees all copies of the first."""
    stiffness, mass = PENCILS[name]()
    if mass.shape[0] < 1000:
        return stiffness, mass, eigvalsh(stiffness.toarray(), mass.toarray())[:count]
    shift = -1e-9 * np.median(stiffness.diagonal()) / mass.diagonal().max()
    start = np.random.default_rng(0).random(mass.shape[0])
    values = eigsh(stiffness.tocsc(), 2 * count, mass.tocsc(), sigma=shift, v0=start)[0]
    return stiffness, mass, np.sort(values)[:count]


def solve(bjd, name, *options, count=COUNT, **how):
    stiffness, mass, values = with_values(name, count)
    (bjd.folder / "k").write_bytes(petsc_sparse(sp.csr_matrix(stiffness)))
    (bjd.folder / "m").write_bytes(petsc_sparse(sp.csr_matrix(mass)))
    result = bjd.solve("k", "-mass", "m", "-bjd_nev", count, "-bjd_view", *options, **how)
    assert result.values == pytest.approx(values, rel=1e-7, abs=1e-9 * values[-1])
    gram = result.vectors.conj().T @ mass @ result.vectors
    assert gram == pytest.approx(np.eye(count), abs=1e-10)
    assert result.report["completeness"] == "probed"
    return result


@pytest.mark.parametrize(
    "name", ["interleaved", "by_component", "scrambled", "rollers", "unit_rows", "free"]
)
def test_multigrid_finds_the_unknowns_of_a_node(bjd, name):
    result = solve(bjd, name, *MULTIGRID, ranks=3 if name == "free" else 1)
    assert choices_of(result) == ["iteration 0: preconditioner multigrid, since it was asked for"]
    assert result.report["matvecs"] < 1300


@pytest.mark.parametrize("ranks", [1, 3])
def test_multigrid_follows_a_bloch_phase(bjd, ranks):
    result = solve(bjd, "periodic", *MULTIGRID, ranks=ranks)
    assert choices_of(result) == ["iteration 0: preconditioner multigrid, since it was asked for"]
    assert result.report["matvecs"] < 1300


@pytest.mark.parametrize(("memory", "pc"), [(1, "cholesky"), (0.03, "multigrid")])
def test_a_small_solid_gets_a_factor_if_that_fits(bjd, memory, pc):
    result = solve(bjd, "interleaved", "-bjd_max_memory", memory, "-bjd_device", "cpu")
    assert result.report["method"]["pc"] == pc


@pytest.mark.parametrize("name", ["interleaved", "free"])
def test_target_of_0_needs_no_factorization(bjd, name):
    result = solve(bjd, name, "-bjd_target", 0, *MULTIGRID)
    assert result.report["method"]["pc"] == "multigrid"
    assert "factorization" not in "".join(choices_of(result))


@pytest.mark.parametrize("below", [2, 7])
def test_target_of_0_among_the_values_of_a_shifted_solid(bjd, write_matrix, below):
    stiffness, mass, values = with_values("interleaved", 2 * COUNT)
    shift = 0.7 * values[below - 1] + 0.3 * values[below]
    files = (write_matrix(stiffness - shift * mass), "-mass", write_matrix(mass, "m.mtx"))
    result = bjd.solve(*files, "-bjd_target", 0, "-bjd_nev", 4)
    assert result.values == pytest.approx(sorted(values - shift, key=abs)[:4], rel=1e-6)


def test_multigrid_learns_from_ritz_vectors(bjd):
    result = solve(bjd, "lumped_rollers", "-bjd_max_memory", 0.015)
    assert any("Ritz vectors" in choice for choice in choices_of(result))
    assert result.report["method"]["pc"] == "multigrid"


def test_slow_multigrid_stays_if_no_factor_fits(bjd):
    result = solve(bjd, "patchwork", "-bjd_max_memory", 0.002, count=3)
    assert result.report["method"]["pc"] == "multigrid"


@pytest.mark.parametrize("ranks", [1, 3, [2, 1]])
@pytest.mark.parametrize("name", ["plate", "membrane", "massless_rotations"])
def test_one_factorization_serves(bjd, name, ranks):
    result = solve(bjd, name, ranks=ranks)
    (choice,) = choices_of(result)
    assert choice.startswith("iteration 0: factorization")
    assert result.report["outer_iterations"] <= 4


def test_free_bodies_take_one_factorization(bjd):
    assert "".join(choices_of(solve(bjd, "free_bodies", count=24))).count("factorization") == 1


def test_more_pairs_than_one_sequence_takes(bjd):
    assert len(choices_of(solve(bjd, "membrane", count=230))) == 1


def test_the_last_modes_shorten_a_solve(bjd):
    cold = solve(bjd, "interleaved", *MULTIGRID)
    noise = 1 + 1e-5 * np.random.default_rng(2).standard_normal(cold.vectors.shape)
    np.save(bjd.folder / "modes.npy", cold.vectors * noise)
    warm = solve(bjd, "interleaved", "-initial", "modes.npy", *MULTIGRID)
    assert warm.report["matvecs"] < 0.8 * cold.report["matvecs"]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("twice", [0, 2])
def test_multipliers_take_lanczos_steps_on_one_factor(bjd, write_matrix, twice, ranks):
    """Ties that are given twice make the pencil singular, and only they cost a second factor."""
    stiffness, mass = whole(fe.membrane(30))
    alone = bjd.solve(write_matrix(stiffness), "-mass", write_matrix(mass, "m.mtx"), "-log_view")
    ties = sp.csr_matrix(sp.eye(8, mass.shape[0]) - sp.eye(8, mass.shape[0], 400))
    free = null_space(ties.toarray())
    values = eigvalsh(free.T @ stiffness @ free, free.T @ mass @ free)[:COUNT]
    ties = sp.vstack([ties, ties[:twice] / 3])
    saddle = sp.bmat([[stiffness, ties.T], [ties, None]])
    mass = sp.block_diag([mass, sp.csr_matrix((8 + twice,) * 2)])
    files = (write_matrix(saddle), "-mass", write_matrix(mass, "m.mtx"))
    result = bjd.solve(*files, "-bjd_nev", COUNT, "-bjd_view", "-log_view", ranks=ranks)
    assert result.values == pytest.approx(values, rel=1e-7)
    assert (result.factorizations[1] > 2 * alone.factorizations[1]) == bool(twice)
    assert (result.report["method"]["name"], len(choices_of(result))) == ("lanczos", 1)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("which", ["smallest_real", "largest_real"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_definite_massless_block_needs_no_count(bjd, write_matrix, sign, which, ranks):
    """As of pressures or electric potentials; the Schur complement has the finite values."""
    stiffness, mass = whole(fe.membrane(30))
    rows, size = mass.shape[0], stiffness.diagonal().mean()
    coupling = size * (sp.eye(100, rows) - sp.eye(100, rows, 29)) / 100
    block = sign * size * sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (100, 100))
    followers = np.linalg.solve(block.toarray(), coupling.toarray())
    reduced = stiffness.toarray() - coupling.T @ followers
    values = eigvalsh(reduced, mass.toarray())[:: 1 if which == "smallest_real" else -1]
    mixed = sp.bmat([[stiffness, coupling.T], [coupling, block]])
    mass = sp.block_diag([mass, sp.csr_matrix((100, 100))])
    files = (write_matrix(mixed), "-mass", write_matrix(mass, "m.mtx"))
    result = bjd.solve(*files, "-bjd_which", which, "-bjd_verify", "-log_view", ranks=ranks)
    assert result.values == pytest.approx(values[:6], rel=1e-7)
    assert result.report["completeness"] == "proved"
    if which == "smallest_real" and ranks == 1:
        # For the search and -bjd_verify, and of the block unless products show it positive.
        assert result.factorizations[0] == 2 + (sign < 0)
