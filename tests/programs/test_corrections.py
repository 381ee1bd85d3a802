"""Each correction solver finds the triple eigenvalues of a Laplacian, and says that it ran."""

import itertools

import numpy as np
import pytest


@pytest.mark.parametrize("inner", ["minres", "gmres", "chebyshev", "davidson"])
def test_ten_lowest_of_laplace3d(bjd, inner):
    result = bjd.solve("-model", "laplace3d:30", "-bjd_nev", 10, "-bjd_inner", inner)
    line = 2 - 2 * np.cos(np.pi * np.arange(1, 5) / 31)
    expected = sorted(map(sum, itertools.product(line, repeat=3)))[:10]
    np.testing.assert_allclose(result.values, expected, rtol=1e-8)
    np.testing.assert_allclose(result.vectors.T @ result.vectors, np.eye(10), atol=1e-10)
    assert result.report["method"]["inner"] == inner
