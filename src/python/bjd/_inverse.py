"""(A - sigma M)^-1, for the orders that SciPy defines on it and no target of bjd's gives."""

import inspect

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, gcrotmk, splu

from bjd._gpu import on_host
from bjd._operators import MOST_DENSE_ROWS, Array, Matrix, apply, is_complex, is_operator, widened

# SciPy 1.12 renamed it.
TOLERANCE = "rtol" if "rtol" in inspect.signature(gcrotmk).parameters else "tol"


def by_factors(A: Matrix, M: Matrix, sigma: complex, dtype: type) -> Matrix:
    def entries(matrix: Matrix) -> Matrix:
        if is_operator(matrix):
            matrix = apply(matrix, np.identity(matrix.shape[0]))
        return sp.csc_matrix(widened(on_host(matrix), dtype), dtype=dtype)

    factor = splu((entries(A) - sigma * entries(M)).tocsc())
    return LinearOperator(factor.shape, factor.solve, matmat=factor.solve, dtype=dtype)


def by_iteration(A: Matrix, M: Matrix, sigma: complex, dtype: type, tol: float) -> Matrix:
    def product(x: Array) -> Array:
        column = x.reshape(-1, 1)
        return np.asarray(apply(A, column) - sigma * apply(M, column), dtype)

    shifted = LinearOperator(A.shape, product, dtype=dtype)

    def solution(b: Array) -> Array:
        x, unfinished = gcrotmk(shifted, b, atol=0, maxiter=300, **{TOLERANCE: tol})
        if unfinished:
            raise ValueError("A - sigma M cannot be inverted by iteration: give OPinv, or matrices")
        return np.asarray(x)

    return LinearOperator(A.shape, solution, dtype=dtype)


def shifted_inverse(A: Matrix, M: Matrix | None, sigma: complex, tol: float) -> Matrix:
    rows = A.shape[0]
    dtype = complex if is_complex(A, M, sigma) else float
    M = sp.identity(rows) if M is None else M
    if rows > MOST_DENSE_ROWS and (is_operator(A) or is_operator(M)):
        return by_iteration(A, M, sigma, dtype, max(tol, 1e-12))
    return by_factors(A, M, sigma, dtype)
