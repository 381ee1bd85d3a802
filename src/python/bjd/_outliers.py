"""The ends of a shifted inverse T, also where sigma lies on an eigenvalue.

T then has an outlier whose rounding errors drown its other values. So each pair is tested beside
its own value, and if one fails, the search runs again with the outliers projected out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from bjd._arpack import Pairs, Request
from bjd._gpu import beside, on_host
from bjd._noise import MOST_NOISE, noise_of
from bjd._operators import Array, Matrix, apply, is_complex

# Of a residual beside its value: what needs no second try, and what may still be returned.
GOOD, TOLERABLE = 1e-9, 1e-6
# Values within this factor of the largest are projected out together.
OUTLIER_RANGE = 1e3
MOST_ROUNDS = 4
TOO_NEAR = "sigma is too near to an eigenvalue for this inverse; move it a little"


@dataclass
class Search:
    request: Request
    find: Callable[[Matrix, int], Pairs]  # the wanted pairs of an operator, and so many more
    metric: Matrix | None = None  # the inner product in which T is self-adjoint, if it is
    offset: float = 0  # T's value for an infinite eigenvalue
    noise: float = 0

    def pairs_of(self, T: Matrix) -> Pairs:
        """At least the wanted ones, unless the request has failed."""
        self.noise = min(noise_of(T, hermitian=False), MOST_NOISE)
        return self.run(T, 0, MOST_ROUNDS)

    def passing(self, T: Matrix, pairs: Pairs, bound: float) -> Array:
        if not len(pairs):
            return np.empty(0, bool)
        x = on_host(pairs.vectors)
        residuals = np.linalg.norm(apply(T, x) - x * pairs.values, axis=0)
        bound = max(bound, 2 * self.request.tol, 100 * self.noise)
        sizes = abs(pairs.values - self.offset) * np.linalg.norm(x, axis=0)
        return np.asarray(residuals <= bound * sizes)

    def run(self, T: Matrix, removed: int, rounds: int) -> Pairs:
        request, warned = self.request, len(self.request.warnings)
        pairs = self.find(T, removed)
        if removed:
            # What was projected out has the value 0.
            scale = np.linalg.norm(apply(T, np.random.default_rng(0).normal(size=(T.shape[0], 1))))
            pairs = pairs[abs(pairs.values) > 1e-12 * scale]
        if rounds and not request.failure and not self.passing(T, pairs, GOOD).all():
            outliers = self.outliers(T)
            if len(outliers):
                del request.warnings[warned:]
                rest = self.beside_outliers(T, outliers, removed, rounds)
                if request.failure in ("stagnation", "rounding"):
                    del request.warnings[warned:]
                    request.failure = TOO_NEAR
                return outliers + rest
        passing = self.passing(T, pairs, TOLERABLE)
        if not passing.all():
            request.failure = TOO_NEAR
        return pairs[passing]

    def outliers(self, T: Matrix) -> Pairs:
        count = min(self.request.k + 2, T.shape[0])
        pairs = self.request.find(count, (T, None), which="largest_magnitude")
        sizes = abs(pairs.values - self.offset)
        return pairs[sizes > sizes.max(initial=0) / OUTLIER_RANGE]

    def beside_outliers(self, T: Matrix, outliers: Pairs, removed: int, rounds: int) -> Pairs:
        """With P = I - Q D^H, a pair (t, y) of P T P gives y + Q (t - D^H T Q)^-1 D^H T y."""
        x = on_host(outliers.vectors)
        Q = scipy.linalg.orth(x if is_complex(T) else np.hstack([x.real, x.imag]), 1e-8)
        images = Q if self.metric is None else apply(self.metric, Q)
        dual = np.linalg.solve(images.conj().T @ Q, images.conj().T)

        def product(given: Array) -> Array:
            y = on_host(given)
            y = apply(T, y - Q @ (dual @ y))
            return np.asarray(y - Q @ (dual @ y))

        projected = self.request.as_operator(lambda y: beside(y, product(y)), not is_complex(T))
        rest = self.run(projected, removed + Q.shape[1], rounds - 1)
        if not len(rest):
            return rest
        y, small = on_host(rest.vectors), dual @ apply(T, Q)
        shares = [
            np.linalg.solve(t * np.identity(len(small)) - small, coupling)
            for t, coupling in zip(rest.values, (dual @ apply(T, y)).T, strict=True)
        ]
        y = y + Q @ np.transpose(shares)
        return Pairs(rest.values, beside(rest.vectors, y / np.linalg.norm(y, axis=0)))
