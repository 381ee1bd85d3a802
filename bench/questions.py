"""What a workload is: matrices, the question about them, and how a user puts it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator

Array = NDArray[Any]
Matrix = Any  # one of SciPy's sparse matrices; in a call also an array or a LinearOperator


def spelt(number: complex) -> str:
    """As PETSc reads it."""
    return f"{number.real}{number.imag:+}i" if number.imag else f"{number.real}"


@dataclass(frozen=True)
class Question:
    """The eigenpairs wanted: all in an interval, or `count` of them, near a target or at an end."""

    count: int = 0
    end: str = "smallest_real"  # or largest_real, or largest_magnitude
    target: complex | None = None
    above: bool = False  # only values above the target
    interval: tuple[float, float] | None = None
    buckling: bool = False  # the smallest positive values of (K + lambda G) x = 0
    hermitian: bool = True
    shift: float = 0.0  # near the end, as a user who knows the problem gives to shift-and-invert
    tolerance: float = 1e-8
    absolute: bool = False  # the tolerance is on |r|, and not on |r| / |lambda B x|

    @property
    def pole(self) -> complex:
        """Where shift-and-invert factors."""
        pole = self.shift if self.target is None else self.target
        return pole if pole.imag else pole.real

    def scores(self, values: Array) -> Array:
        """The wanted values have the lowest scores. Those that are ruled out score infinity."""
        real = values.real
        if self.interval:
            return np.where((self.interval[0] <= real) & (real <= self.interval[1]), real, np.inf)
        if self.buckling or self.above:
            return np.where(real > self.pole.real, real, np.inf)
        if self.target is not None:
            return np.asarray(abs(values - self.target))
        ends = {"smallest_real": real, "largest_real": -real, "largest_magnitude": -abs(values)}
        return np.asarray(ends[self.end])

    def __str__(self) -> str:
        if self.interval:
            return "all from {:g} to {:g}".format(*self.interval)
        if self.target is not None:
            target = f"{self.pole:g}".replace("j", "i")
            return f"{self.count} {'above' if self.above else 'nearest'} {target}"
        if self.end == "smallest_real":
            return f"{self.count} {'lowest' if self.hermitian else 'leftmost'}"
        rightmost = self.end == "largest_real" and not self.hermitian
        return f"{self.count} {'rightmost' if rightmost else 'largest'}"


@dataclass(frozen=True)
class Call:
    """A call of a function of scipy.sparse.linalg, or of a package that stands in for it."""

    function: str
    keywords: dict[str, Any]  # without k
    earlier: list[Matrix]  # solved in turn before the matrix; each answer starts the next solve


@dataclass
class Workload:
    """Ax = lambda Bx, with `mass` as B; or with damping C, (A + lambda C + lambda^2 B) x = 0.
    For buckling, `mass` is G. Without a call, it is a problem for the program bjd."""

    matrix: Matrix
    question: Question
    mass: Matrix | None = None
    damping: Matrix | None = None
    call: Call | None = None
    spectrum: Array | None = field(default=None, repr=False)  # where a formula gives it

    @property
    def order(self) -> int:
        """The length of an eigenvector."""
        return int(self.matrix.shape[1])

    @property
    def singular(self) -> bool:
        """Singular values count as their squares, the eigenvalues of A^T A."""
        return self.call is not None and self.call.function == "svds"

    def terms(self, vectors: Array) -> list[Array]:
        """The coefficients of the residuals, as polynomials in lambda."""
        images = self.matrix @ vectors
        masses = vectors if self.mass is None else self.mass @ vectors
        if self.damping is not None:
            return [images, self.damping @ vectors, masses]
        if self.singular:
            images = self.matrix.T @ images
        return [images, masses if self.question.buckling else -masses]

    @cached_property
    def norms(self) -> list[float]:
        """Bounds on the matrices of these terms."""
        first = norm_bound(self.matrix) ** (2 if self.singular else 1)
        last = 1.0 if self.mass is None else norm_bound(self.mass)
        return [first, last] if self.damping is None else [first, norm_bound(self.damping), last]


def norm_bound(matrix: Matrix) -> float:
    """The largest sum of moduli in a row or a column. An operator has none to show, and gets 0."""
    if isinstance(matrix, LinearOperator):
        return 0.0
    moduli = abs(sp.csr_matrix(matrix) if sp.issparse(matrix) else matrix)
    return float(max(moduli.sum(axis=0).max(), moduli.sum(axis=1).max()))


def called(function: str, *matrices: Matrix, k: int, **keywords: Any) -> Workload:
    """The workload of function(matrix, k, **keywords), on each matrix in turn."""
    ends = {"SA": "smallest_real", "LA": "largest_real", "LM": "largest_magnitude"}
    question = Question(
        k,
        ends[keywords.get("which", "LM")],
        target=keywords.get("sigma"),
        hermitian=function != "eigs",
        tolerance=keywords.get("tol", Question.tolerance),
    )
    return Workload(matrices[-1], question, call=Call(function, keywords, list(matrices[:-1])))
