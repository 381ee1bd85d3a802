"""SciPy's orders on 1 / (w - sigma), from the solver's values nearest to sigma."""

from collections.abc import Callable

import numpy as np

from bjd._arpack import Pairs, Request
from bjd._gpu import on_host
from bjd._noise import MOST_NOISE, noise_of
from bjd._operators import MOST_DENSE_ROWS, Array, Matrix, NotAnInverse, apply

# Beside OPinv, SciPy never applies A. So A may be a placeholder, or lack OPinv's constraints.
NO_INVERSE = (NotAnInverse, NotImplementedError, TypeError)
# A half-plane of 1 / (w - sigma) is a disc through sigma, a quarter of the one that holds it.
MOST_DOUBLINGS = 4
# Of a residual beside its value.
TOLERABLE = 1e-6


def inverted(values: Array, sigma: complex) -> Array:
    """A value on sigma counts as just above it."""
    return np.asarray(1 / np.where(values == sigma, np.finfo(float).tiny, values - sigma))


def among_nearest(
    request: Request,
    nearest: Callable[[int], Pairs],
    ranked: Callable[[Pairs], tuple[Pairs, Array]],
    near: bool,
) -> Pairs | None:
    """Takes more and more values, until no other can be wanted; or gives up.

    `ranked` gives the wanted ones and their keys, which for a value at the distance d are at least
    -1 / d. The wanted values may be `near`, or else all are needed.
    """
    counts = [(2 * request.k + 2) << doubling for doubling in range(MOST_DOUBLINGS * near)]
    counts = [count for count in counts if count < request.rows]
    for count in counts + [request.rows] * (request.rows <= MOST_DENSE_ROWS):
        found = nearest(count)
        pairs, keys = ranked(found)
        if request.failure or count == request.rows:
            return pairs
        radius = abs(found.values - request.sigma).max()
        if len(keys) >= request.k and keys.max() * radius <= -1:
            return pairs
    return None


def clear_of_outliers(request: Request, T: Matrix, pairs: Pairs) -> Pairs:
    """If sigma lies on an eigenvalue, the errors of T's huge value drown the others."""
    if not len(pairs):
        return pairs
    x = on_host(pairs.vectors)
    residuals = np.linalg.norm(apply(T, x) - x * pairs.values, axis=0)
    bound = max(TOLERABLE, 2 * request.tol, 100 * min(noise_of(T, hermitian=False), MOST_NOISE))
    clear = residuals <= bound * abs(pairs.values) * np.linalg.norm(x, axis=0)
    if not clear.all():
        request.failure = "sigma is too near to an eigenvalue for this inverse; move it a little"
    return pairs[clear]
