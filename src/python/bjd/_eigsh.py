"""SciPy's interface for Hermitian problems."""

import importlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from numpy.typing import ArrayLike

from bjd._arpack import Pairs, Request, request_of
from bjd._gpu import arrays_for, beside, is_on_gpu, on_host
from bjd._noise import EPSILON
from bjd._operators import Array, Matrix, NotHermitian, apply, is_complex, is_operator
from bjd._shifted import NO_INVERSE, among_nearest, clear_of_outliers, inverted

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
    dtype = np.result_type(matrix.dtype, float)
    wide = sp.csr_matrix(matrix, dtype=dtype, copy=True) if sp.issparse(matrix) else matrix
    wide = wide.astype(dtype, copy=False)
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
    A = request.A
    if sp.issparse(A) and A.format == "csc" and not is_complex(A):
        A = A.T  # the same arrays as CSR
    try:
        return request.find(
            count, (A, request.M), request.wants_vectors, problem="hermitian", **asked
        )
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


def ends_of(which: str, count: int, gain: float = 1) -> dict[str, int]:
    """How many from each end of 1 / (w - sigma), for an order on its product with the gain."""
    ends = {"LA": count - count // 2, "SA": count // 2} if which == "BE" else {which: count}
    turned = {"LA": "SA", "SA": "LA"} if gain < 0 else {}
    return {turned.get(end, end): share for end, share in ends.items() if share}


def one_side(request: Request, point: float, count: int, above: bool) -> Pairs:
    """Past an end of the spectrum, 1 / (w - point) goes on at the other."""
    pairs = find(request, count, which="above_target" if above else "below_target", target=point)
    if len(pairs) < count and not request.failure:
        pairs += find(request, count - len(pairs), which=ORDERS["SA" if above else "LA"])
    return pairs


def both_sides(request: Request, point: float, above: int, below: int) -> Pairs:
    """Either side would return a value that lies on the point, so it counts for the upper alone."""
    upper = one_side(request, point, above, above=True)
    lower = one_side(request, point, below, above=False)
    reach = max(request.tol, 1e-12) * abs((upper + lower).values).max(initial=0)
    while (abs(upper.values - point) <= reach).any() and not request.failure:
        apart = abs(lower.values - point) > reach
        if apart.sum() >= below or len(lower) == request.rows:
            lower = lower[apart][:below]
            break
        lower = one_side(request, point, min(2 * len(lower), request.rows), above=False)
    return orthonormal(upper + lower, request.M, np.inf)


@dataclass
class Order:
    """So many from each end of offset + 1 / (w - sigma). Only Cayley's form has an offset."""

    sigma: float
    offset: float
    ends: dict[str, int]

    def ranked(self, pairs: Pairs) -> tuple[Pairs, Array]:
        """The wanted ones, and their keys beside that of an infinite w."""
        chosen, best = pairs[:0], np.empty(0)
        for end, share in self.ends.items():
            order = keys(self.offset + inverted(pairs.values, self.sigma).real, end)
            chosen += pairs.best(order, share)
            best = np.r_[best, np.sort(order)[:share] - keys(np.array(self.offset), end)]
        return chosen, best


def by_own_inverse(request: Request, order: Order) -> Pairs:
    k, ends, sigma = request.k, order.ends, order.sigma
    if len(ends) == 2:
        return both_sides(request, sigma, ends["LA"], ends["SA"])
    if "LA" in ends or "SA" in ends:
        return one_side(request, sigma, k, above="LA" in ends)
    if 2 * k >= request.rows or not order.offset:
        pairs = find(request, min(2 * k, request.rows), which="both_ends")
    else:
        pairs = both_sides(request, sigma if "LM" in ends else -sigma, k, k)
    return order.ranked(pairs)[0]


def as_hermitian(request: Request, pairs: Pairs) -> Pairs:
    """Of a self-adjoint problem that was solved as a general one."""
    allowed = max(100 * request.tol, SAME_VALUES)
    if (abs(pairs.values.imag) > allowed * abs(pairs.values).max(initial=0)).any():
        raise ValueError("The problem has complex eigenvalues, so it is not Hermitian: use eigs")
    arrays, x = arrays_for(pairs.vectors), pairs.vectors
    if not is_complex(request.A, request.M):
        x = arrays.where(arrays.asarray(pairs.values.imag < 0), x.imag, x.real)
    return orthonormal(Pairs(pairs.values.real, x), request.M, allowed)


def about_sigma(request: Request, order: Order, general: bool = False) -> Pairs:
    def nearest(count: int) -> Pairs:
        if not general:
            return find(request, count, target=order.sigma)
        matrices = request.A, request.M
        return as_hermitian(request, request.find(count, matrices, target=order.sigma))

    if "LM" in order.ends and not order.offset:
        return nearest(request.k)[: request.k]
    pairs = None
    if general or request.inverse is not None or "LM" in order.ends:
        pairs = among_nearest(request, nearest, order.ranked, near="SM" not in order.ends)
    return by_own_inverse(request, order) if pairs is None else pairs


def on_inverse(request: Request, order: Order) -> Pairs:
    """The ends of T = OPinv M, whatever problem it stands for. M T is Hermitian."""
    is_real = not is_complex(request.A, request.M, request.inverse)

    def response(x: Array) -> Array:
        return apply(request.inverse, request.times_mass(x))

    T = request.as_operator(lambda x: order.offset * x + response(x), is_real)
    pencil = request.as_operator(lambda x: request.times_mass(apply(T, x)), is_real), request.M
    # With an offset, a tolerance on T's values says little of w.
    tol = 10 * EPSILON if order.offset else request.tol
    first, *others = (
        request.find(share, pencil, which=ORDERS[end], problem="hermitian", tol=tol)
        for end, share in order.ends.items()
    )
    pairs = sum(others, first)
    pairs.values = pairs.values - order.offset
    if has_massless_rows(request.M):
        pairs.vectors = response(pairs.vectors) / beside(pairs.vectors, pairs.values)
    pairs = clear_of_outliers(request, request.as_operator(response, is_real), pairs)
    return Pairs(order.sigma + 1 / pairs.values, pairs.vectors)


def has_massless_rows(M: Matrix | None) -> bool:
    return M is not None and not is_operator(M) and bool((M.diagonal() == 0).any())


def by_order(request: Request, order: Order) -> Pairs:
    """Rows without mass may have either sign, as a piezoelectric potential has: the shifted inverse
    is self-adjoint all the same, and that is all that ARPACK sees."""
    try:
        try:
            return about_sigma(request, order)
        except NotHermitian as error:
            if error.name != "A" or is_operator(request.A) or not has_massless_rows(request.M):
                raise
            return about_sigma(request, order, general=True)
    except (*NO_INVERSE, NotHermitian):
        if request.inverse is None:
            raise
    return on_inverse(request, order)


def buckling(request: Request, which: str, sigma: float) -> Pairs:
    """The pencil (M, A) has u = 1 / w, and w / (w - sigma) is -1 / (sigma (u - 1 / sigma))."""
    inverse = None if request.inverse is None else -sigma * request.inverse
    swapped = replace(request, A=request.mass(), M=request.A, sigma=1 / sigma, inverse=inverse)
    pairs = by_order(swapped, Order(1 / sigma, 0, ends_of(which, request.k, -sigma)))
    request.failure = swapped.failure
    return Pairs(1 / pairs.values, pairs.vectors)


def wanted_pairs(request: Request, which: str, mode: str) -> Pairs:
    if request.k == request.rows:
        return find(request, request.k)
    if request.sigma is None:
        return find(request, request.k, which=ORDERS[which])
    sigma = request.sigma.real
    if mode == "normal":
        return by_order(request, Order(sigma, 0, ends_of(which, request.k)))
    if not sigma:
        raise ValueError(f"the mode '{mode}' needs a sigma other than 0")
    if mode == "buckling":
        return buckling(request, which, sigma)
    return by_order(request, Order(sigma, 0.5 / sigma, ends_of(which, request.k, sigma)))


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
    pairs = wanted_pairs(request, which, mode)
    vector_type = np.result_type(
        request.real_type, np.complex64 if is_complex(request.A, request.M) else np.float32
    )
    return request.answer(in_scipy_order(pairs, request, which), request.real_type, vector_type)
