"""Dense arrays, which stay so where that serves."""

import functools

import numpy as np
import pytest
from conftest import assert_pairs, spectrum

ROWS = 400


@functools.cache
def unitary(is_complex):
    entries = np.random.default_rng(0).normal(size=(2, ROWS, ROWS))
    return np.linalg.qr(entries[0] + 1j * entries[1] if is_complex else entries[0])[0]


def dense(values, is_complex=False, skew=0):
    Q = unitary(is_complex)
    return Q @ (np.diag(values) + skew * np.eye(ROWS, k=ROWS // 2)) @ Q.conj().T


LAYOUTS = {
    "rows": lambda A: A,
    "columns": np.asfortranarray,
    "window": lambda A: np.pad(A, 3)[3:-3, 3:-3],
    "strided": lambda A: np.repeat(A, 2, axis=1)[:, ::2],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("skew", [0, 1])
@pytest.mark.parametrize("target", [None, 3.3, -1])
def test_stays_dense(bjd, needs_complex, target, skew, is_complex, layout):
    values = abs(spectrum(ROWS)) if target == -1 else spectrum(ROWS)
    A = dense(values, is_complex, skew)
    asked = {"which": "largest_magnitude"} if target is None else {"target": target}
    result = bjd.solve(LAYOUTS[layout](A), nev=4, tol=1e-10, **asked)
    keys = -abs(values) if target is None else abs(values - target)
    assert result.values == pytest.approx(values[np.argsort(keys)[:4]], abs=1e-8)
    assert_pairs(A, None, result.values, result.vectors)
    assert (result.report["method"]["format"], result.report["certificate"]) == ("dense", "bound")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("target", [None, 3.3, 3.3 + 1j])
def test_floats_are_multiplied_in_double(bjd, needs_complex, target, order):
    A = dense(spectrum(ROWS), skew=target == 3.3 + 1j).astype("f", order)
    A = A if target == 3.3 + 1j else (A + A.T).astype("f", order)
    result = bjd.solve(A, nev=3, target=target, tol=1e-12)
    assert result.converged and result.report["method"]["format"] == "dense"
    assert_pairs(A.astype(float), None, result.values, result.vectors, 1e-12)


def test_other_questions_take_its_entries(bjd):
    A = dense(spectrum(ROWS))
    inside = spectrum(ROWS)[abs(spectrum(ROWS)) < 1]
    result = bjd.solve((A + A.T) / 2, interval=(-1, 1))
    assert (result.values, result.completeness) == (pytest.approx(inside), "proved")


def test_a_stiff_end_gets_a_factorization(bjd):
    values = np.linspace(1, 1e3, ROWS) ** 3
    assert bjd.eigsh(dense(values), 3, which="SA")[0] == pytest.approx(values[:3], rel=1e-5)


def test_a_shift_on_an_eigenvalue(bjd):
    weights = np.random.default_rng(0).integers(1, 4, (ROWS, ROWS)).astype(float)
    laplacian = np.diag((weights + weights.T).sum(axis=0)) - weights - weights.T
    exact = np.linalg.eigvalsh(laplacian)[:3]
    assert bjd.eigsh(laplacian, 3, sigma=0)[0] == pytest.approx(exact, abs=1e-8)


def test_nan_is_refused(bjd):
    A = dense(spectrum(ROWS))
    A[7, 300] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        bjd.eigs(A)
