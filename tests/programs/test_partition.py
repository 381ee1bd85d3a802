"""Rows may move between ranks and change their order; answers keep the user's."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.linalg import eig, eigh

ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def shuffled_grid(side):
    """A 3D Laplacian in random order, and its lowest eigenvalue."""
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    matrix = sp.kronsum(sp.kronsum(line, line), line).tocsr()
    order = np.random.default_rng(1).permutation(side**3)
    return matrix[order][:, order], 6 - 6 * np.cos(np.pi / (side + 1))


def residuals(result, matrix, mass=None):
    images = result.vectors if mass is None else mass @ result.vectors
    return np.linalg.norm(matrix @ result.vectors - images * result.values, axis=0)


@pytest.mark.parametrize(
    ("ranks", "options", "partitions", "reorder"),
    [
        (1, "-bjd_reorder bfs", ["none"], "bfs"),
        (2, "-bjd_partition none -bjd_reorder bfs", ["none"], "bfs"),
        (2, "-bjd_weights 1e6,1", ["contiguous"], "none"),
        (3, "-bjd_partition metis -bjd_reorder bfs", ["metis"], "bfs"),
        # Too little memory for the pattern on one rank.
        (
            3,
            "-bjd_partition metis -bjd_reorder bfs -bjd_max_memory 1e-4",
            ["ptscotch", "parmetis", "contiguous"],
            "bfs",
        ),
    ],
)
def test_deflated_pencil(bjd, write_matrix, ranks, options, partitions, reorder):
    matrix, _ = shuffled_grid(8)
    random = np.random.default_rng(2)
    mass = sp.diags(random.uniform(1, 2, 512)) + 0.02 * abs(matrix)
    values, vectors = eigh(matrix.toarray(), mass.toarray())
    np.save(bjd.folder / "first.npy", vectors[:, :1])
    result = bjd.solve(
        *(write_matrix(matrix), "-mass", write_matrix(mass, "b.mtx"), "-deflate", "first.npy"),
        *("-bjd_nev", 3, *options.split()),
        ranks=ranks,
    )
    assert result.report["distribution"]["partition"] in partitions
    assert result.report["distribution"]["reorder"] == reorder
    np.testing.assert_allclose(result.values, values[1:4], rtol=1e-10)
    assert residuals(result, matrix, mass).max() < 1e-8


@pytest.mark.parametrize("directed", [False, True])
def test_communities_stay_on_one_rank(bjd, write_matrix, directed):
    """A tenth of the links lead anywhere, so breadth-first levels mix all groups."""
    groups, size = 40, 1000
    rows, random = groups * size, np.random.default_rng(3)
    source = np.repeat(np.arange(rows), 8)
    inside = source // size * size + random.integers(size, size=source.size)
    target = np.where(random.random(source.size) < 0.1, random.permutation(source), inside)
    order = random.permutation(rows)
    links = sp.csr_matrix((np.ones(source.size), (order[source], order[target])), (rows, rows))
    result = bjd.solve(
        write_matrix(links if directed else links + links.T),
        *("-bjd_which", "largest_magnitude", "-bjd_nev", 1),
        *("-bjd_partition", "contiguous", "-bjd_reorder", "bfs"),
        ranks=2,
    )
    # The links that cross by chance reach 33% or 55% of the rows.
    assert result.report["distribution"]["halo_rows"] < (0.5 if directed else 0.7) * rows


def test_unsymmetric_pattern_with_a_dense_and_an_empty_row(bjd, write_matrix):
    matrix = sp.random(400, 400, 0.005, random_state=3) + sp.diags(np.arange(400.0) ** 2 / 1e4)
    matrix = matrix.tolil()
    matrix[7], matrix[9] = 0.01, 0
    result = bjd.solve(write_matrix(matrix), "-bjd_nev", 2, "-bjd_partition", "metis", ranks=2)
    wanted = np.sort(abs(eig(matrix.toarray(), right=False)))[::-1]
    np.testing.assert_allclose(abs(result.values), wanted[: len(result.values)], rtol=1e-7)
    assert residuals(result, matrix).max() < 1e-6


def test_a_shuffled_matrix_is_put_in_order(bjd, write_matrix):
    matrix, lowest = shuffled_grid(34)
    arguments = (write_matrix(matrix), "-bjd_nev", 1)
    halos = {}
    for partition in ("none", "auto", "metis"):
        result = bjd.solve(*arguments, "-bjd_partition", partition, ranks=2, env=ONE_THREAD)
        halos[partition] = result.report["distribution"]["halo_rows"]
        assert result.report["distribution"]["imbalance"] < 0.05
        np.testing.assert_allclose(result.values, [lowest], rtol=1e-10)
        assert residuals(result, matrix).max() < 1e-9
    assert 5 * max(halos["auto"], halos["metis"]) < halos["none"]


def test_ranks_with_unequal_threads_decide_alike(bjd, write_matrix):
    """The factors fill in, so that whether they pay depends on the number of cores."""
    size = 2200
    scatter = sp.random(size, size, 5 / size, random_state=4)
    scatter.data = 0.4 * scatter.data - 0.2
    matrix = scatter + sp.diags(1 + 20 / np.arange(1.0, size + 1))
    arguments = (write_matrix(matrix), "-bjd_nev", 2, "-bjd_max_memory", 1)
    even, uneven = (bjd.solve(*arguments, ranks=ranks) for ranks in ([3, 3], [1, 5]))
    np.testing.assert_allclose(uneven.values, even.values, rtol=1e-8)
    assert residuals(uneven, matrix).max() < 1e-6


def test_a_good_order_is_left_alone(bjd):
    report = bjd.solve("-model", "laplace3d:34", "-bjd_max_it", 1, ranks=2, status=3).report
    assert report["distribution"] == {
        "partition": "none",
        "reorder": "none",
        "imbalance": 0,
        "halo_rows": 2 * 34**2,
    }


def test_a_chosen_preconditioner_keeps_the_rows(bjd):
    options = ("-bjd_pc_type", "jacobi", "-bjd_reorder", "bfs", "-bjd_nev", 1)
    report = bjd.solve("-model", "laplace3d:8", *options).report
    assert report["distribution"]["reorder"] == "none"
    assert any("reordered" in warning for warning in report["warnings"])


@pytest.mark.parametrize("weights", ["1,2", "0", "fast"])
def test_bad_weights(bjd, weights):
    assert "-bjd_weights" in bjd.refusal("-model", "laplace3d:4", "-bjd_weights", weights)
