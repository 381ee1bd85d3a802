"""What `eigsh` and `eigs` share: SciPy's arguments and its endings."""

import importlib
import operator
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from scipy.sparse.linalg import ArpackNoConvergence

from bjd._gpu import arrays_for, beside, is_on_gpu
from bjd._noise import is_single, product_error
from bjd._operators import Array, Matrix, apply, as_square, is_operator
from bjd._solve import Extras, Options, Result, run, warn

# The solver's messages name its options, which eigsh and eigs do not take.
ADVICE = {
    "lower -bjd_nev": "lower k",
    "-bjd_nev": "k =",
    "-bjd_target": "sigma",
    "-bjd_ncv or -bjd_tol, another -bjd_pc_type": "tol",
    "-bjd_tol(, or use -bjd_conv rel or norm)?": "tol",
    "Drop -bjd_problem hermitian": "Use eigs",
    "drop -bjd_problem hermitian|use -bjd_problem general": "use eigs",
}


@dataclass
class Pairs:
    values: Array
    vectors: Array  # without rows, if none are wanted

    def __getitem__(self, chosen: Any) -> "Pairs":
        columns = chosen if isinstance(chosen, slice) else np.arange(len(self))[chosen]
        return Pairs(self.values[columns], self.vectors[:, columns])

    def __add__(self, other: "Pairs") -> "Pairs":
        vectors = arrays_for(self.vectors).hstack([self.vectors, other.vectors])
        return Pairs(np.r_[self.values, other.values], vectors)

    def __len__(self) -> int:
        return len(self.values)

    def best(self, keys: Array, count: int) -> "Pairs":
        return self[np.argsort(keys, kind="stable")[:count]]


def in_our_words(text: str) -> str:
    for pattern, words in ADVICE.items():
        text = re.sub(pattern, words, text)
    return text


def run_in_our_words(*arguments: Any) -> Result:
    try:
        return run(*arguments)
    except ValueError as error:
        if "-bjd_" in str(error):
            error.args = (in_our_words(str(error)),)
        raise


def options_of(
    A: Matrix, k: int, ncv: int | None, maxiter: int | None, tol: float, rng: Any
) -> Options:
    if maxiter is not None and maxiter <= 0:
        raise ValueError(f"maxiter must be positive, maxiter={maxiter}")
    precision = np.finfo(np.float32 if is_single(A) else np.float64)
    options: Options = {"bjd_tol": max(float(tol), 10 * float(precision.eps)), "bjd_fixed": "keep"}
    if maxiter is not None:
        # One of ARPACK's iterations is up to ncv steps, and one of bjd's may be a single step.
        options["bjd_max_it"] = min(int(maxiter) * int(ncv or max(2 * k + 1, 20)), 2**31 - 2)
    if rng is not None:
        options["bjd_seed"] = np.random.default_rng(rng).integers(2**31 - 1)
    return options


@dataclass
class Request:
    """The checked arguments, and how the solves for them have gone."""

    A: Matrix
    M: Matrix | None
    k: int
    sigma: complex | None
    inverse: Matrix | None
    v0: ArrayLike | None
    tol: float
    options: Options
    wants_vectors: bool
    real_type: Any
    failure: str | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return int(self.A.shape[0])

    def find(
        self,
        count: int,
        matrices: tuple[Matrix, Matrix | None] | None = None,
        vectors: bool = True,
        **asked: Any,
    ) -> Pairs:
        """The converged pairs, of other matrices if some are given. Keywords are options.

        A search about sigma takes the caller's inverse.
        """
        A, M = matrices or (self.A, self.M)
        nearest = "which" not in asked and asked.get("target", np.nan) == self.sigma
        extras = Extras(inverse=self.inverse if nearest else None)
        options = self.options | {f"bjd_{name}": asked[name] for name in asked} | {"bjd_nev": count}
        # ARPACK never computes a residual, so SciPy's users meet no limit from inexact products.
        options["bjd_product_error"] = product_error(A, M, asked.get("problem") == "hermitian")
        result = run_in_our_words(
            A, M, options, self.v0, self.wants_vectors or (vectors and bool(matrices)), extras
        )
        reason = result.report["reason"]
        pairs = Pairs(result.values, result.vectors)
        if reason == "too_few":
            return pairs
        if count == self.k or not result.converged:
            self.warnings += result.warnings
        if not result.converged:
            self.failure = reason
        return pairs[np.array(result.report["pair_converged"], bool)]

    def mass(self) -> Matrix:
        return sp.identity(self.rows, format="csr") if self.M is None else self.M

    def times_mass(self, x: Array) -> Array:
        return x if self.M is None else apply(self.M, x)

    def as_operator(self, product: Callable[[Array], Array], is_real: bool) -> Matrix:
        def on_columns(x: Array) -> Array:
            return product(x.reshape(self.rows, -1))

        dtype = float if is_real else complex
        home = "cupyx.scipy" if is_on_gpu(self.A, self.M, self.inverse) else "scipy"
        kind = importlib.import_module(f"{home}.sparse.linalg").LinearOperator
        return kind((self.rows, self.rows), on_columns, matmat=on_columns, dtype=dtype)

    def answer(self, pairs: Pairs, value_type: Any, vector_type: Any) -> Any:
        values = beside(pairs.vectors, pairs.values.astype(value_type))
        vectors = pairs.vectors.astype(vector_type, copy=False)
        texts = [in_our_words(text) for text in self.warnings]
        if self.failure or len(pairs) < self.k:
            cause = " ".join([f"No convergence: {self.failure or 'too few values'}.", *texts])
            raise ArpackNoConvergence(f"{cause} ({len(pairs)}/{self.k} found)", values, vectors)
        warn(texts)
        return (values, vectors) if self.wants_vectors else values


def check_count(A: Matrix, M: Matrix | None, k: int, most: int) -> int:
    """Beyond ARPACK's limit, SciPy returns all eigenvalues of arrays."""
    if k <= 0:
        raise ValueError(f"k must be greater than 0, not {k}")
    if k <= most:
        return k
    warnings.warn(f"k > {most} for this matrix: all eigenvalues are returned", RuntimeWarning, 4)
    if any(is_operator(matrix) or hasattr(matrix, "nnz") for matrix in (A, M)):
        raise TypeError(f"k > {most} needs dense arrays: reduce k, or use bjd.solve")
    return int(A.shape[0])


def request_of(
    A: Matrix,
    k: int,
    M: Matrix | None,
    sigma: complex | None,
    v0: ArrayLike | None,
    ncv: int | None,
    maxiter: int | None,
    tol: float,
    wants_vectors: bool,
    Minv: Matrix | None,
    OPinv: Matrix | None,
    rng: Any,
    spare_rows: int,
) -> Request:
    A = as_square(A, "A")
    rows = A.shape[0]
    M = None if M is None else as_square(M, "M", rows)
    inverse = None if OPinv is None else as_square(OPinv, "OPinv", rows)
    k = check_count(A, M, operator.index(k), rows - spare_rows)
    if Minv is not None and (M is None or sigma is not None):
        raise ValueError("Minv should not be specified without M, or with sigma")
    if inverse is not None and sigma is None:
        raise ValueError("OPinv should not be specified with sigma = None")
    options = options_of(A, k, ncv, maxiter, tol, rng)
    if ncv is not None and k < rows and min(ncv, rows) < k + spare_rows:
        raise ValueError(f"ncv must be at least k + {spare_rows}, ncv={ncv}")
    real_type = np.float32 if is_single(A) else np.float64
    if sigma is not None:
        sigma = complex(sigma) if np.imag(sigma) else float(np.real(sigma))
    return Request(
        A, M, k, sigma, inverse, v0, options["bjd_tol"], options, wants_vectors, real_type
    )
