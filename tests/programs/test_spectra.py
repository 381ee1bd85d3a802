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
