"""-bjd_check none leaves out the search for missed eigenvalues, and nothing else."""

import numpy as np
import pytest
import scipy.sparse as sp

NONE = ("-bjd_check", "none")


@pytest.mark.parametrize("model", ["anderson:9", "convdiff3d:8", "anderson:7 -bjd_target 0.1"])
def test_it_saves_the_probe(bjd, model):
    arguments = ("-model", *model.split(), "-bjd_nev", 1)
    probed, unchecked = bjd.solve(*arguments), bjd.solve(*arguments, *NONE)
    assert probed.report["completeness"] == "probed"
    assert unchecked.report["completeness"] == "unchecked"
    assert unchecked.report["converged"]
    assert not unchecked.report["warnings"]
    assert unchecked.report["matvecs"] < probed.report["matvecs"]
    np.testing.assert_allclose(unchecked.values, probed.values, rtol=1e-7)


@pytest.mark.parametrize("sign", [1, -1])
def test_both_ends_are_searched(bjd, write_matrix, sign):
    outer = sign * np.array([10, -9, 8, -7, -6])
    a = write_matrix(sp.diags(np.append(outer, np.linspace(-5, 5, 500))))
    result = bjd.solve(a, "-bjd_which", "largest_magnitude", "-bjd_nev", 5, *NONE, ranks=2)
    assert result.report["completeness"] == "unchecked"
    np.testing.assert_allclose(result.values, outer, rtol=1e-9)


def test_the_inertia_still_counts(bjd, write_matrix):
    """The start vectors are eigenvectors, but not the lowest."""
    np.save(bjd.folder / "start.npy", np.eye(500)[:, 1:3])
    a = write_matrix(sp.diags(np.arange(1.0, 501)))
    arguments = (a, "-bjd_nev", 2, "-bjd_block_size", 2, "-initial", "start.npy", *NONE)
    np.testing.assert_allclose(bjd.solve(*arguments).values, [2, 3], rtol=1e-9)
    verified = bjd.solve(*arguments, "-bjd_verify")
    assert verified.report["completeness"] == "proved"
    np.testing.assert_allclose(verified.values, [1, 2], rtol=1e-9)
