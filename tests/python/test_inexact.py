"""Operators with errors or huge rows, and matrices that are Hermitian only in part."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, aslinearoperator, splu


def chain(n):
    return sp.diags([-1.0, 2, -1], [-1, 0, 1], (n, n), format="csr")


def chain_values(n):
    return 4 * np.sin(np.pi * np.arange(1, n + 1) / (2 * n + 2)) ** 2


def with_penalty(matrix, penalty):
    copy = matrix.tolil()
    copy[0, 0] = penalty
    return copy.tocsr()


@pytest.mark.parametrize("penalty", [1e12, 1e30])
@pytest.mark.parametrize("n", [300, 1601])
def test_an_operator_with_a_penalty_row(bjd, n, penalty):
    A = with_penalty(chain(n) + sp.identity(n) / 20, penalty)
    result = bjd.solve(aslinearoperator(A), nev=2)
    assert result.converged
    np.testing.assert_allclose(result.values, chain_values(n - 1)[:2] + 1 / 20, rtol=1e-8)


def test_a_light_part_behind_an_operator(bjd):
    units = sp.diags(np.r_[np.ones(1600), 1e-7])
    A = units @ sp.block_diag([sp.kronsum(chain(40), chain(40)), [[0.005]]]) @ units
    result = bjd.solve(aslinearoperator(A), units @ units, nev=2)
    assert result.converged
    np.testing.assert_allclose(result.values, [0.005, 2 * chain_values(40)[0]], rtol=1e-8)


def in_single_precision(matrix):
    narrow = matrix.astype(np.float32)
    return LinearOperator(matrix.shape, lambda x: narrow @ x.astype(np.float32), dtype=np.float32)


def test_single_precision_beside_a_large_row(bjd):
    operator = in_single_precision(with_penalty(chain(61), 1e6))
    known = chain_values(60)[:3]
    np.testing.assert_allclose(bjd.eigsh(operator, 3, which="SA")[0], known, rtol=1e-3)
    result = bjd.solve(operator, nev=3)
    assert result.converged and result.report["problem"] == "hermitian"
    np.testing.assert_allclose(result.values, known, rtol=1e-3)


@pytest.mark.filterwarnings("ignore:.*cuts through a cluster")
def test_a_loose_tolerance_holds_for_a_noisy_operator(bjd):
    diagonal, generator = np.linspace(1, 2, 3000), np.random.default_rng(0)

    def products(noise):
        calls = []

        def product(x):
            calls.append(1)
            return diagonal * x.ravel() * (1 + noise * generator.standard_normal(3000))

        bjd.eigsh(LinearOperator((3000, 3000), product, dtype=float), 2, which="LA", tol=1e-2)
        return len(calls)

    assert products(1e-13) <= 1.5 * products(0)


def test_differences_of_gradients_are_hermitian(bjd):
    n = 500
    stiffness, point = chain(n), np.random.default_rng(1).normal(size=n)

    def gradient(x):
        return stiffness @ x + x**3

    def product(v):
        return (gradient(point + 1e-4 * v.ravel()) - gradient(point)) / 1e-4

    operator = LinearOperator((n, n), product, dtype=float)
    known = np.linalg.eigvalsh((stiffness + sp.diags(3 * point**2)).toarray())[:1]
    np.testing.assert_allclose(bjd.eigsh(operator, 1, which="SA", tol=1e-3)[0], known, rtol=1e-3)
    result = bjd.solve(operator, nev=1, tol=1e-3)
    assert result.converged and result.report["problem"] == "hermitian"
    np.testing.assert_allclose(result.values, known, rtol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_an_interval_of_an_operator_holds_a_whole_cluster(bjd, seed):
    generator = np.random.default_rng(seed)
    cluster = generator.uniform(2.997, 3.003, 50)
    diagonal = np.r_[cluster, generator.uniform(0, 2.7, 150), generator.uniform(3.4, 6, 150)]
    operator = aslinearoperator(sp.diags(generator.permutation(diagonal)))
    result = bjd.solve(operator, interval=(2.8, 3.2), tol=1e-2)
    assert result.converged
    np.testing.assert_allclose(result.values, np.sort(cluster), rtol=1e-2)


def test_a_large_entry_hides_no_asymmetry(bjd):
    A = with_penalty(sp.diags([-1.5, 2, -0.5], [-1, 0, 1], (200, 200)), 1e12)
    with pytest.raises(ValueError, match="not Hermitian"):
        bjd.eigsh(A, 3, which="SA")


@pytest.mark.parametrize("k", [1, 2])
def test_a_slight_skew_part_that_moves_the_values_is_refused(bjd, k):
    """It is 1e-5 of the rows, but turns two close values into a complex pair."""
    A = sp.kronsum(chain(1000), [[1e-6, 1e-5], [-1e-5, 0]])
    with pytest.raises(ValueError, match="skew part changes"):
        bjd.eigsh(A, k, sigma=0)


def test_a_zero_bears_a_slight_skew_part(bjd):
    A = chain(200).tolil()
    A[0, 0] = A[-1, -1] = 1
    skew = sp.diags(np.random.default_rng(0).normal(0, 1e-9, 199), 1)
    assert abs(bjd.eigsh(A + skew - skew.T, 1, which="SA")[0][0]) < 1e-13


def piezoelectric_rod(n=150, h=2e-4, modulus=1.2e11, coupling=23.0, permittivity=1.3e-8):
    K = sp.kron([[modulus, coupling], [-coupling, permittivity]], chain(n) / h, "csc")
    known = (modulus + coupling**2 / permittivity) / (7600 * h**2) * chain_values(n)
    return K, sp.diags(np.repeat([7600 * h, 0], n)), known


@pytest.mark.parametrize("given_inverse", [False, True])
def test_rows_without_mass_may_have_either_sign(bjd, given_inverse):
    K, M, known = piezoelectric_rod()
    inverse = LinearOperator(K.shape, splu(K).solve, dtype=float) if given_inverse else None
    values, x = bjd.eigsh(K, 4, M, sigma=0, OPinv=inverse)
    np.testing.assert_allclose(values, known[:4], rtol=1e-9)
    np.testing.assert_allclose(x.T @ M @ x, np.identity(4), atol=1e-9)
    assert (abs(K @ x - M @ x * values) <= 1e-9 * (abs(K) @ abs(x)).max(1, keepdims=True)).all()


def test_an_unsymmetric_matrix_beside_rows_without_mass_is_refused(bjd):
    A = sp.diags([-1.05, 2, -0.95], [-1, 0, 1], (60, 60))
    with pytest.raises(ValueError, match="not Hermitian"):
        bjd.eigsh(A, 3, sp.diags(np.r_[np.ones(59), 0]), sigma=0)


def test_a_lone_vertex_keeps_its_value_one(bjd):
    W = sp.block_diag([abs(chain(150)), sp.identity(2)], "csr")
    D = sp.diags(np.ravel(W.sum(1)))
    np.testing.assert_allclose(bjd.eigsh(W, 3, M=D, which="LA")[0], 1, rtol=1e-12)
    np.testing.assert_allclose(bjd.solve(W, D, interval=(0.99999, 2)).values, [1] * 3, rtol=1e-9)


def test_fixed_unknowns_are_told_of_by_solve_and_kept_by_eigsh(bjd):
    K = sp.block_diag([1e6 * chain(150), sp.identity(2)], "csr")
    M = sp.block_diag([sp.identity(150) - chain(150) / 6, sp.identity(2)], "csr")
    with pytest.warns(bjd.BJDWarning, match="2 unknowns .* fixed"):
        lowest = bjd.solve(K, M, nev=1).values[0]
    np.testing.assert_allclose(bjd.eigsh(K, 3, M, sigma=0)[0], [1, 1, lowest], rtol=1e-8)


@pytest.mark.filterwarnings("ignore::bjd.BJDWarning")
@pytest.mark.parametrize(
    ("side", "penalty", "dtype"), [(20, 1e11, float), (20, 1e17, float), (43, 3e6, np.float32)]
)
def test_ties_in_an_operator_give_true_bounds_or_no_success(bjd, side, penalty, dtype):
    grid, n = sp.kronsum(chain(side), chain(side + 2), "csr"), side * (side + 2)
    C = (sp.eye(5, n, 11) - sp.eye(5, n, 200)).tocsr()
    merge = (sp.identity(n) + sp.eye(n, 5, -200) @ sp.eye(5, n, 11)).tocsc()
    merge = merge[:, np.r_[:200, 205:n]]
    known = bjd.solve(merge.T @ grid @ merge, merge.T @ merge, nev=3).values
    grid, C, penalty = grid.astype(dtype), C.astype(dtype), dtype(penalty)

    def product(x):
        return grid @ x.astype(dtype) + penalty * (C.T @ (C @ x.astype(dtype)))

    result = bjd.solve(LinearOperator((n, n), product, dtype=dtype), nev=3)
    if result.converged:
        bounds = np.array(result.report["error_bounds"])
        assert (abs(result.values - known) <= bounds).all() and (bounds < known / 10).all()
    else:
        assert result.report["reason"] == "accuracy"
