"""eigs against known spectra."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from conftest import ROWS, assert_pairs, mixed, spectrum


def problem(is_real, rows=ROWS, has_mass=False):
    """Eigenvalues all over a square, which thin out towards its edges."""
    generator = np.random.default_rng(6)
    count = rows // 2 if is_real else rows
    values = generator.permutation(spectrum(count)) + 1j * generator.permutation(spectrum(count))
    if is_real:
        A = sp.block_diag([[[z.real, z.imag], [-z.imag, z.real]] for z in values])
        values = np.r_[values, values.conj()]
    else:
        A = sp.diags(values)
    A = mixed(A, not is_real)
    M = sp.diags([0.2, 1, 0.2], [-1, 0, 1], A.shape) if has_mass else None
    return A if M is None else M @ A, M, values


def assert_wanted(found, values, which, is_real, seen=lambda z: z):
    def key(z):
        part = {"M": abs(z), "R": z.real, "I": abs(z.imag) if is_real else z.imag}[which[1]]
        return np.sort(-part if which[0] == "L" else part)

    distances = abs(found[:, None] - values)
    assert distances.min(axis=1).max() < 1e-8
    assert len(set(distances.argmin(axis=1))) == len(found)
    assert key(seen(found)) == pytest.approx(key(seen(values))[: len(found)])


@pytest.mark.parametrize("has_mass", [False, True])
@pytest.mark.parametrize("is_real", [True, False])
@pytest.mark.parametrize("which", ["LM", "SM", "LR", "SR", "LI", "SI"])
def test_orders(bjd, needs_complex, which, is_real, has_mass):
    A, M, exact = problem(is_real, 300 if is_real and which == "SI" else ROWS, has_mass)
    values, vectors = bjd.eigs(A, 3, M, which=which)
    assert (len(values), values.dtype, vectors.dtype) == (3, complex, complex)
    assert_wanted(values, exact, which, is_real)
    assert_pairs(A, M, values, vectors)


@pytest.mark.parametrize("is_real", [True, False])
@pytest.mark.parametrize("which", ["LM", "LR", "SR", "LI"])
def test_orders_about_sigma(bjd, needs_complex, which, is_real):
    A, M, exact = problem(is_real, has_mass=True)
    sigma = 3.2 if is_real else 3.2 + 1j
    values, vectors = bjd.eigs(A, 4, M, sigma, which)
    assert_wanted(values, exact, which, is_real, lambda z: 1 / (z - sigma))
    assert_pairs(A, M, values, vectors)


@pytest.mark.parametrize(("which", "sigma"), [("SM", 3.2), ("LR", 150)])
def test_orders_far_from_sigma(bjd, which, sigma):
    A, _, exact = problem(is_real=True)
    values, vectors = bjd.eigs(A, 2, sigma=sigma, which=which)
    assert_wanted(values, exact, which, True, lambda z: 1 / (z - sigma))
    assert_pairs(A, None, values, vectors)


@pytest.mark.parametrize("part", [None, "r", "i"])
def test_complex_sigma_of_a_real_matrix(bjd, part):
    A, _, exact = problem(is_real=True)
    sigma = 3 + 5j

    def seen(z):
        near, mirrored = 1 / (z - sigma), 1 / (z - sigma.conjugate())
        return near - mirrored if part == "i" else near + mirrored

    values, vectors = bjd.eigs(A, 4, sigma=sigma, OPpart=part)
    assert_wanted(values, exact, "LM", True, seen)
    assert_pairs(A, None, values, vectors)


@pytest.mark.parametrize("rows", [200, ROWS])
def test_operator_about_sigma_without_an_inverse(bjd, rows):
    A, _, exact = problem(True, rows)
    values, vectors = bjd.eigs(sla.aslinearoperator(A), 2, sigma=150, which="SR")
    assert_wanted(values, exact, "SR", True, lambda z: 1 / (z - 150))
    assert_pairs(A, None, values, vectors)


def test_operator_in_single_precision(bjd):
    A, _, exact = problem(is_real=True)
    values, vectors = bjd.eigs(sla.aslinearoperator(A.astype("f")), 2)
    assert (values.dtype, vectors.dtype) == (np.complex64, np.complex64)
    assert abs(values) == pytest.approx(abs(exact).max(), rel=1e-5)


def test_what_is_not_served_says_so(bjd):
    with pytest.raises(NotImplementedError, match="real axis"):
        bjd.eigs(problem(is_real=True)[0], which="SI")
