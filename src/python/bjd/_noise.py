"""How far an operator's products err, as in single precision or after an inner iteration."""

import numpy as np

from bjd._operators import Array, Matrix, apply, is_operator

EPSILON = float(np.finfo(float).eps)
# A product that errs by more is broken, or not linear.
MOST_NOISE = 1e-4


def is_single(matrix: Matrix | None) -> bool:
    return matrix is not None and np.dtype(matrix.dtype).char in "efF"


def frobenius(x: Array) -> float:
    return float(np.sqrt(np.square(abs(x)).sum()))


def noise_of(matrix: Matrix | None, hermitian: bool) -> float:
    """Its distance from linear or Hermitian, on vectors of length 1 as a search passes them."""
    if matrix is None or not is_operator(matrix):
        return 0
    length = np.sqrt(matrix.shape[1])
    x = np.random.default_rng(0).standard_normal((matrix.shape[1], 3))
    # Nothing here calls the BLAS, whose threads would then spin beside the solver's.
    columns = np.c_[x, 0.6 * x[:, 0] + 0.8 * x[:, 1]] / length
    images = apply(matrix, np.asfortranarray(columns, np.result_type(matrix.dtype, float)))
    gram = np.einsum("ij,ik->jk", x, images[:, :3]) if hermitian else np.zeros((1, 1))
    deviation = 0.6 * images[:, 0] + 0.8 * images[:, 1] - images[:, 3]
    error = max(frobenius(deviation), frobenius(gram - gram.conj().T))
    return error / frobenius(images[:, :3]) if error else 0


def product_error(A: Matrix, M: Matrix | None, hermitian: bool) -> float | None:
    """For -bjd_product_error, if there is any to tell of."""
    noise = max(noise_of(A, hermitian), noise_of(M, hermitian))
    return noise if 10 * EPSILON < noise < MOST_NOISE else None
