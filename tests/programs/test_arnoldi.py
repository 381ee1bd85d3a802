"""Krylov-Schur on powers and inverses, its probe, and the dense solve that may follow."""

import choice_matrices as make
import numpy as np
import pytest
import scipy.sparse as sp
from test_nonnormal import RANKS, assert_eigenvectors, assert_same, shuffled


def best(values, badness, count):
    return values[np.argsort(badness(values), kind="stable")[:count]]


def disc(count, radius, seed):
    """Values of the upper half, for which rotated() adds the conjugates."""
    random = make.random_numbers(seed)
    moduli = radius * np.sqrt(random.rand(count))
    return moduli * np.exp(1j * np.pi * random.uniform(0.1, 0.9, count))


@RANKS
@pytest.mark.parametrize(
    "outliers",
    [
        [1, 0.97, -0.95, 0.9j, 0.85],
        [1, -1, 1j, 0.9, -0.9],
        [1, 0.9, 0.9, 0.9, 0.9, 0.8],  # one sequence sees a single copy
        [1e4j, 1, 0.95, 0.9, 0.85, 0.8],  # its power drowns the others
        [np.exp(2j * np.pi / 7), 1, np.exp(2j * np.pi / 5), 0.9],  # their powers coincide
    ],
)
def test_the_largest_moduli(bjd, write_matrix, outliers, ranks):
    pencil = make.rotated(np.r_[outliers, disc(1000, 0.7, seed=1)], seed=2, rounds=1)
    result = bjd.solve(
        write_matrix(pencil.a), "-bjd_which", "largest_magnitude", "-bjd_view", ranks=ranks
    )
    assert "on a power of A" in result.stdout
    assert_same(result.values, best(pencil.values, lambda values: -abs(values), 6))
    assert_eigenvectors(pencil.a, result)
    assert result.report["completeness"] == "probed"


def test_a_constraint_makes_a_value_that_no_power_shows(bjd, write_matrix):
    """The square of the first block is 0, but its first entry is all that the constraint leaves."""
    rest = make.rotated(np.r_[1, 0.97, 0.94, disc(300, 0.7, seed=1)], seed=2, rounds=1)
    a = sp.block_diag([[[1.3, 1], [-1.69, -1.3]], rest.a])
    np.save(bjd.folder / "fixed.npy", np.eye(a.shape[0], 1, -1))
    result = bjd.solve(write_matrix(a), "-deflate", "fixed.npy", "-bjd_nev", 3)
    assert_same(result.values, [1.3, 1, 0.97])


@RANKS
def test_copies_of_a_value_near_a_target(bjd, write_matrix, ranks):
    cloud = disc(1000, 3, seed=3)
    wanted = [1.01, 0.98, 0.98, 0.98, 1 + 0.03j]
    pencil = make.rotated(np.r_[wanted, cloud[abs(cloud - 1) > 0.1]], seed=4)
    result = bjd.solve(write_matrix(pencil.a), "-bjd_target", 1, ranks=ranks)
    assert_same(result.values, [*wanted, 1 - 0.03j])
    assert_eigenvectors(pencil.a, result)


@pytest.mark.parametrize("frequency", [3, 30, 300])
def test_a_weakly_damped_oscillation_far_from_the_shift(bjd, write_matrix, frequency):
    diffusion = -(np.arange(1.0, 2001) ** 2) / 10
    pencil = make.rotated(np.r_[diffusion, -0.2 + frequency * 1j], seed=5)
    result = bjd.solve(write_matrix(pencil.a), "-bjd_which", "largest_real", "-bjd_nev", 4)
    assert_same(result.values, best(pencil.values, lambda values: -values.real, 4), atol=1e-8)


@RANKS
def test_a_small_ring_gets_a_dense_solve(bjd, write_matrix, ranks):
    random = make.random_numbers(6)
    ring = random.uniform(0.999, 1, 100) * np.exp(1j * np.pi * random.uniform(0.01, 0.99, 100))
    pencil = make.rotated(ring, seed=7)
    result = bjd.solve(
        write_matrix(pencil.a), "-bjd_which", "largest_magnitude", "-bjd_view", ranks=ranks
    )
    assert_same(result.values, best(pencil.values, lambda values: -abs(values), 6))
    assert "a dense solve is faster" in result.stdout


def test_a_random_walk_among_communities(bjd, write_matrix):
    """All nodes of a group send the same share to the next, so the lumped chain is exact."""
    groups, size, links = 8, 2500, 6
    random = make.random_numbers(8)
    leak = np.linspace(0.01, 0.08, groups)
    source = np.repeat(np.arange(groups * size), links)
    leaves = np.arange(source.size) % links == 0
    group = source // size
    target = (group + leaves) % groups * size + random.randint(size, size=source.size)
    weights = np.where(leaves, leak[group], (1 - leak[group]) / (links - 1))
    a = shuffled(sp.csr_matrix((weights, (source, target)), (groups * size,) * 2))
    lumped = np.linalg.eigvals(np.diag(1 - leak) + np.roll(np.diag(leak), 1, axis=1))
    result = bjd.solve(
        write_matrix(a), "-bjd_which", "largest_magnitude", "-bjd_reorder", "bfs", ranks=2
    )
    assert_same(result.values, best(lumped, lambda values: -abs(values), len(result.values)))
    assert_eigenvectors(a, result)
