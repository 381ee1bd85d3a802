"""The models are the matrices that bench/ builds with SciPy, on any number of ranks."""

import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

import catalogue  # noqa: E402
import problems  # noqa: E402


def dense(bjd, model, rows, ranks):
    result = bjd.solve("-model", model, "-bjd_nev", rows, ranks=ranks)
    return (result.vectors * result.values @ np.linalg.inv(result.vectors)).real


@pytest.mark.parametrize("model", ["spin:1", "spin:7", "spin:8", "laplace3d:3", "convdiff3d:3"])
def test_model(bjd, model):
    entry = catalogue.find(model)
    expected = entry.build(entry.size, 1).matrix.toarray() if entry.size > 1 else np.zeros((1, 1))
    assert np.allclose(dense(bjd, model, len(expected), 3), expected, rtol=0, atol=1e-6)


def test_anderson(bjd):
    one, three = (dense(bjd, "anderson:4", 64, ranks) for ranks in (1, 3))
    assert np.allclose(one, three, rtol=0, atol=1e-6)
    difference = one - problems.anderson(4).toarray()
    assert np.allclose(difference, np.diag(np.diag(difference)), rtol=0, atol=1e-6)
    assert -8.25 <= np.diag(one).min() < -7 < 7 < np.diag(one).max() <= 8.25


@pytest.mark.parametrize(("model", "cause"), [("ising:4", "unknown model"), ("spin", "spin:20")])
def test_bad_model(bjd, model, cause):
    assert cause in bjd.refusal("-model", model)
