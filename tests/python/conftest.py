"""Finds the package where scripts/check installs it, and has what its tests share."""

import functools
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

FOLDER = Path(os.environ["BJD_BUILD"]) / "python"
sys.path.insert(0, str(FOLDER))
ROWS = 2000


@pytest.fixture(scope="session")
def bjd():
    if not (FOLDER / "bjd").exists():
        pytest.skip(f"the package is not installed in {FOLDER}")
    import bjd

    return bjd


@pytest.fixture
def needs_complex():
    if not list(FOLDER.glob("bjd/_complex*")):
        pytest.skip("there is no complex build")


@functools.cache
def spectrum(rows=ROWS):
    """Unevenly spaced, of both signs, and thin at the ends."""
    x = np.linspace(-0.97, 1, rows) + np.random.default_rng(2).uniform(0, 1 / rows, rows)
    return 40 * x + 30 * x**15


def mixed(matrix, is_complex=False):
    """Two layers of plane rotations: a unitary similarity that keeps it sparse."""
    rows, generator = matrix.shape[0], np.random.default_rng(3)
    for _ in range(2):
        c, s = np.cos(angle := generator.uniform(0, 6, rows // 2)), np.sin(angle)
        phase = np.exp(1j * angle) if is_complex else 1
        turn = sp.bmat([[sp.diags(c), sp.diags(s * phase)], [sp.diags(-s / phase), sp.diags(c)]])
        turn = turn.tocsr()[generator.permutation(rows)]
        matrix = turn @ matrix @ turn.conj().T
    return matrix.tocsr()


def hermitian(diagonal, is_complex=False):
    matrix = mixed(sp.diags(diagonal), is_complex)
    return (matrix + matrix.conj().T) / 2


def masses(rows=ROWS):
    return np.random.default_rng(4).uniform(1, 2, rows)


def assert_pairs(A, M, values, vectors, tol=1e-9):
    vectors = vectors / np.linalg.norm(vectors, axis=0)
    images = vectors if M is None else M @ vectors
    assert np.linalg.norm(A @ vectors - images * values, axis=0).max() < 100 * tol
