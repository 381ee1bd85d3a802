"""SciPy's interface for Hermitian problems."""

import importlib
from contextlib import suppress
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from numpy.typing import ArrayLike

from bjd._arpack import Pairs, Request, request_of
from bjd._gpu import arrays_for, beside, is_on_gpu, on_host
from bjd._noise import EPSILON
from bjd._operators import Array, Matrix, NotHermitian, apply, is_complex, is_operator
from bjd._outliers import Search

ORDERS = {
    "LM": "largest_magnitude",
    "SM": "smallest_magnitude",
    "LA": "largest_real",
    "SA": "smallest_real",
    "BE": "both_ends",
}
SYNONYMS = {"LR": "LA", "SR": "SA"}  # which SciPy takes for a complex matrix
# Of the largest value: a change that counts as none.
SAME_VALUES = 1e-6
MODES = ("normal", "buckling", "cayley")


def keys(values: Array, which: str) -> Array:
    """Smaller is better."""
    plain = abs(values) if which.endswith("M") else values
    return -plain if which.startswith("L") else plain


def mean_with_adjoint(matrix: Matrix | None) -> Matrix | None:
    if matrix is None or is_operator(matrix):
        return matrix
    if is_on_gpu(matrix):
        sparse = importlib.import_module("cupyx.scipy.sparse")
        return sparse.csr_matrix(sp.csr_matrix(mean_with_adjoint(on_host(matrix))))
    wide = sp.csr_matrix(matrix, dtype=np.result_type(matrix.dtype, float), copy=True)
    return (wide + wide.conj().T) / 2


def change_by_skew(request: Request, pairs: Pairs, small: float, **asked: Any) -> float:
    """How far the values of the means lie from those of the request's matrices.

    A skew part changes them by its projection on their vectors, and by about the square of the
    residuals that it leaves. Unless those are small, a solve as a general problem decides.
    """
    x, values = on_host(pairs.vectors), pairs.values
    masses = request.times_mass(x)
    residuals: Array = apply(request.A, x) - masses * values
    changed = np.linalg.eigvals(np.diag(values) + x.conj().T @ residuals)
    if (np.linalg.norm(residuals, axis=0) > small * np.linalg.norm(masses, axis=0)).any():
        if asked.get("which") in ("both_ends", "above_target", "below_target"):
            return np.inf
        changed = request.find(len(pairs), problem="general", **asked).values[: len(pairs)]
    if len(changed) < len(pairs):
        return np.inf
    return float(abs(np.sort(changed) - np.sort(values)).max(initial=0))


def find(request: Request, count: int, **asked: Any) -> Pairs:
    """A matrix that is Hermitian but for its last digits gives way to its mean."""
    try:
        return request.find(count, problem="hermitian", **asked)
    except NotHermitian as error:
        if not error.nearly:
            raise
        refusal = error
    means = mean_with_adjoint(request.A), mean_with_adjoint(request.M)
    pairs = request.find(count, means, problem="hermitian", **asked)
    if request.failure:
        return pairs
    share, scale = max(100 * request.tol, SAME_VALUES), abs(pairs.values).max(initial=0)
    change = change_by_skew(request, pairs, np.sqrt(share) * scale, **asked)
    if share * scale < change < np.inf and count < request.rows:
        # Zeros are judged beside the next value.
        more = request.find(count + 1, means, problem="hermitian", **asked)
        scale = abs(more.values).max(initial=scale)
    if change > share * scale:
        raise NotHermitian(
            f"{refusal.name} is nearly Hermitian, but its skew part changes the wanted values: "
            "use eigs, or give its mean with its adjoint if that part is an error",
            refusal.name,
        ) from refusal
    return pairs


def orthonormal(pairs: Pairs, metric: Matrix | None, tol: float) -> Pairs:
    """Only the vectors of values that count as equal may be far from orthogonal."""
    x, values = pairs.vectors, pairs.values
    if not x.size:
        return pairs
    gram = on_host(x.conj().T @ (x if metric is None else apply(metric, x)))
    lengths = np.sqrt(abs(gram.diagonal()))
    changes = abs(gram / np.outer(lengths, lengths) * np.subtract.outer(values, values))
    if changes.max() > tol * abs(values).max():
        raise ValueError("The eigenvectors are not orthogonal, so it is not Hermitian: use eigs")
    return Pairs(values, x @ beside(x, np.linalg.inv(scipy.linalg.cholesky(gram))))


def one_side(request: Request, count: int, above: bool) -> Pairs:
    """Past an end of the spectrum, 1 / (w - sigma) goes on at the other."""
    side = "above_target" if above else "below_target"
    pairs = find(request, count, which=side, target=request.sigma)
    if len(pairs) < count and not request.failure:
        pairs += find(request, count - len(pairs), which=ORDERS["SA" if above else "LA"])
    return pairs


def both_sides(request: Request) -> Pairs:
    """Either side would return a value that lies on sigma, so it counts for the upper alone."""
    count = request.k // 2
    upper = one_side(request, request.k - count, above=True)
    lower = one_side(request, count, above=False)
    reach = max(request.tol, 1e-12) * abs((upper + lower).values).max(initial=0)
    while (abs(upper.values - request.sigma) <= reach).any() and not request.failure:
        apart = abs(lower.values - request.sigma) > reach
        if apart.sum() >= count or len(lower) == request.rows:
            return upper + lower[apart][:count]
        lower = one_side(request, min(2 * len(lower), request.rows), above=False)
    return upper + lower


def about_sigma(request: Request, which: str) -> Pairs:
    k = request.k
    if which == "LM":
        return find(request, k, target=request.sigma)
    if which == "SM":
        ends = find(request, min(2 * k, request.rows), which="both_ends")
        return ends.best(-abs(ends.values - request.sigma), k)
    if which != "BE" or k == 1:
        return one_side(request, k, above=which != "SA")
    return orthonormal(both_sides(request), request.M, np.inf)


def ends_of(which: str, count: int) -> dict[str, int]:
    return {"LA": count - count // 2, "SA": count // 2} if which == "BE" else {which: count}


def as_real(pairs: Pairs, is_real: bool) -> Pairs:
    """Of a self-adjoint operator that was solved as a general one."""
    arrays = arrays_for(pairs.vectors)
    second = arrays.asarray(pairs.values.imag < 0)
    parts = arrays.where(second, pairs.vectors.imag, pairs.vectors.real)
    return Pairs(pairs.values.real, parts if is_real else pairs.vectors)


def units_of(metric: Matrix | None, rows: int) -> tuple[Array, Array]:
    """The column of weights that bring the length of a vector near its norm in the metric, and
    their inverses. Both are 0 on rows without mass."""
    if metric is None or is_operator(metric):
        return np.ones((rows, 1)), np.ones((rows, 1))
    units = np.sqrt(abs(on_host(metric.diagonal())).astype(float)).reshape(rows, 1)
    return units, np.divide(1, units, out=np.zeros_like(units), where=units > 0)


def transformed(request: Request, which: str, mode: str) -> Pairs:
    """The end of w' = offset + gain / (w - sigma), on the operator that has those eigenvalues."""
    inverse, k, sigma = request.shifted_inverse(), request.k, (request.sigma or 0).real
    offset, gain = {"normal": (0, 1), "buckling": (1, sigma), "cayley": (1, 2 * sigma)}[mode]
    if not gain:
        raise ValueError(f"the mode '{mode}' needs a sigma other than 0")
    is_real = not is_complex(request.A, request.M, request.inverse)
    metric = request.A if mode == "buckling" else request.M
    units, back = units_of(None if request.M is None else metric, request.rows)

    def response(y: Array) -> Array:
        return gain * apply(inverse, request.times_mass(beside(y, back) * y))

    def scaled_metric(y: Array) -> Array:
        weights: Array = beside(y, back)
        return weights * apply(metric, weights * y)

    operator = request.as_operator(lambda y: offset * y + beside(y, units) * response(y), is_real)
    # With an offset, a tolerance on w' says little of w.
    tol = 10 * EPSILON if offset else request.tol

    def find_on(T: Matrix, spare: int) -> Pairs:
        count = min(k + spare, request.rows)
        if request.M is None:
            with suppress(NotHermitian):
                return request.find(
                    count, (T, None), which=ORDERS[which], problem="hermitian", tol=tol
                )
        # It is self-adjoint only in the inner product of M, or of A for buckling. And a tiny
        # complex pivot has any phase.
        pairs = Pairs(np.empty(0), arrays_for(T).empty((request.rows, 0)))
        for end, share in ends_of(which, count).items():
            if share:
                found = request.find(
                    share, (T, None), which=ORDERS[end], problem="general", tol=tol
                )
                pairs += found.best(keys(found.values.real, end), share)
        return pairs

    inner = None if request.M is None else request.as_operator(scaled_metric, is_real)
    found = Search(request, find_on, inner, offset).pairs_of(operator)
    values = sigma + gain / (found.values - offset)
    allowed = max(100 * request.tol, 1e-6)
    if (abs(values.imag) > allowed * abs(values).max(initial=0)).any():
        raise ValueError("The problem has complex eigenvalues, so it is not Hermitian: use eigs")
    pairs = found = as_real(found, is_real)
    if len(found) > k:
        pairs = found[:0]
        for end, share in ends_of(which, k).items():
            pairs += found.best(keys(found.values, end), share)
    y = pairs.vectors
    pairs.vectors = beside(y, back) * y
    if len(pairs) and not units.all():
        pairs.vectors += beside(y, units == 0) * response(y) / beside(y, pairs.values - offset)
    pairs = orthonormal(pairs, metric, allowed)
    return Pairs(sigma + gain / (pairs.values - offset), pairs.vectors)


def has_massless_rows(M: Matrix | None) -> bool:
    return M is not None and not is_operator(M) and bool((M.diagonal() == 0).any())


def direct(request: Request, which: str) -> Pairs:
    """Rows without mass may have either sign, as a piezoelectric potential has: the shifted inverse
    is self-adjoint all the same, and that is all that ARPACK sees."""
    given = request.A
    if sp.issparse(given) and given.format == "csc" and not is_complex(given):
        request.A = given.T  # the same arrays as CSR
    if request.k == request.rows:
        return find(request, request.k)
    if request.sigma is None:
        return find(request, request.k, which=ORDERS[which])
    try:
        return about_sigma(request, which)
    except NotHermitian as error:
        if error.name != "A" or is_operator(request.A) or not has_massless_rows(request.M):
            raise
    request.A = given
    return transformed(request, which, "normal")


def in_scipy_order(pairs: Pairs, request: Request, which: str) -> Pairs:
    """SciPy hands a complex matrix to eigs, which sorts otherwise."""
    plain = request.sigma is None
    if which == "BE" or not (is_complex(request.A) or (plain and not request.wants_vectors)):
        return pairs.best(pairs.values, len(pairs))
    with np.errstate(divide="ignore"):
        seen = pairs.values if plain else 1 / (pairs.values - request.sigma)
    pairs = pairs.best(keys(seen, which), len(pairs))
    return pairs if request.wants_vectors else pairs[::-1]


def eigsh(
    A: Matrix,
    k: int = 6,
    M: Matrix | None = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Matrix | None = None,
    OPinv: Matrix | None = None,
    mode: str = "normal",
    rng: Any = None,
    check: bool = True,
) -> Any:
    """Find k eigenpairs of a real symmetric or complex Hermitian problem, as SciPy's does.

    Unlike ARPACK it looks for missed eigenvalues, so each copy of a multiple one is returned.

    Parameters
    ----------
    A : sparse matrix, ndarray or LinearOperator
    k : int
    M : sparse matrix, ndarray or LinearOperator, optional
        Of ``A x = w M x``; positive semidefinite, except for buckling.
    sigma : float, optional
        With it, `which` refers to w', as `mode` defines it.
    which : {"LM", "SM", "LA", "SA", "BE"}
        The largest or smallest in magnitude or algebraically, or half from each end.
    v0 : array_like, optional
        A start vector, or several as columns.
    ncv : int, optional
        Only scales `maxiter`; bjd sizes its own basis.
    maxiter : int, optional
        Allows ``maxiter * ncv`` outer iterations. By default there is no limit but stagnation.
    tol : float
        On the relative residual. 0 stands for the precision of A's dtype, or of its products.
    return_eigenvectors : bool
    Minv : optional
        Accepted and not needed.
    OPinv : sparse matrix, ndarray or LinearOperator, optional
        Applies ``(A - sigma M)^-1``. Without it, bjd factors matrices itself, which is faster.
    mode : {"normal", "buckling", "cayley"}
        w' is ``1 / (w - sigma)``, ``w / (w - sigma)`` or ``(w + sigma) / (w - sigma)``.
    rng : optional
        Seeds the random vectors. By default each call takes the same.
    check : bool
        False leaves out the search for missed eigenvalues, which SciPy does not have.

    Returns
    -------
    w : ndarray
        The eigenvalues, in SciPy's order and dtype.
    v : ndarray
        The eigenvectors as columns, if `return_eigenvectors`.

    Raises
    ------
    ArpackNoConvergence
        With the pairs that have converged.
    ValueError, NotImplementedError
        For input that cannot be served.

    Examples
    --------
    >>> import numpy as np, scipy.sparse as sp
    >>> from bjd import eigsh
    >>> w, v = eigsh(sp.diags(np.arange(1.0, 501)), k=3, sigma=100.2)
    >>> w.round(9)
    array([ 99., 100., 101.])
    """
    request = request_of(
        A, k, M, sigma, v0, ncv, maxiter, tol, return_eigenvectors, Minv, OPinv, rng, spare_rows=1
    )
    request.options["bjd_check"] = None if check else "none"
    which = SYNONYMS.get(which, which) if is_complex(request.A) else which
    if which not in ORDERS:
        raise ValueError(f"which must be one of {' '.join(ORDERS)}")
    if mode not in MODES:
        raise ValueError(f"unrecognized mode '{mode}'")
    if isinstance(request.sigma, complex):
        raise ValueError("sigma must be real for a Hermitian problem")
    which = "BE" if request.k == request.rows else which
    if request.k < request.rows and sigma is not None and (mode != "normal" or OPinv is not None):
        pairs = transformed(request, which, mode)
    else:
        pairs = direct(request, which)
    vector_type = np.result_type(
        request.real_type, np.complex64 if is_complex(request.A, request.M) else np.float32
    )
    return request.answer(in_scipy_order(pairs, request, which), request.real_type, vector_type)
