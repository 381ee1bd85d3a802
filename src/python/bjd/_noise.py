"""How far an operator's products err, as in single precision or after an inner iteration."""

import numpy as np

from bjd._operators import Matrix, apply, is_operator

EPSILON = float(np.finfo(float).eps)
# A product that errs by more is broken, or not linear.
MOST_NOISE = 1e-4


def is_single(matrix: Matrix | None) -> bool:
    return matrix is not None and np.dtype(matrix.dtype).char in "efF"


def noise_of(matrix: Matrix | None, hermitian: bool) -> float:
    """Its distance from linear or Hermitian, on vectors of length 1 as a search passes them."""
    if matrix is None or not is_operator(matrix):
        return 0
    length = np.sqrt(matrix.shape[1])
    x = np.random.default_rng(0).standard_normal((matrix.shape[1], 3))
    columns = np.c_[x, x @ [0.6, 0.8, 0]] / length
    images = apply(matrix, np.asfortranarray(columns, np.result_type(matrix.dtype, float)))
    gram = x.T @ images[:, :3] if hermitian else np.zeros((1, 1))
    asymmetry = np.linalg.norm(gram - gram.conj().T)
    error = max(float(np.linalg.norm(images @ [0.6, 0.8, 0, -1])), float(asymmetry))
    return error / float(np.linalg.norm(images[:, :3])) if error else 0


def product_error(A: Matrix, M: Matrix | None, hermitian: bool) -> float | None:
    """For -bjd_product_error, if there is any to tell of."""
    noise = max(noise_of(A, hermitian), noise_of(M, hermitian))
    return noise if 10 * EPSILON < noise < MOST_NOISE else None
