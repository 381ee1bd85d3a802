"""SciPy's interface for general problems."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bjd._arpack import Pairs, Request, request_of
from bjd._gpu import is_on_gpu, on_host
from bjd._operators import MOST_DENSE_ROWS, Array, Matrix, apply, is_complex, is_operator, widened
from bjd._shifted import NO_INVERSE, among_nearest, clear_of_outliers, inverted

ORDERS = {
    "LM": "largest_magnitude",
    "SM": "smallest_magnitude",
    "LR": "largest_real",
    "SR": "smallest_real",
    "LI": "largest_imaginary",
    "SI": "smallest_imaginary",
}


def keys(values: Array, which: str, is_real: bool) -> Array:
    """Smaller is better. In real arithmetic ARPACK takes the modulus of an imaginary part."""
    plain = {"M": abs(values), "R": values.real, "I": abs(values.imag) if is_real else values.imag}
    return -plain[which[1]] if which.startswith("L") else plain[which[1]]


def with_conjugates(pairs: Pairs, side: float, tol: float) -> Pairs:
    """Of a real problem: those on this side of the axis, their conjugates, and the real ones."""
    errors = 1e3 * tol * abs(pairs.values).max(initial=0)
    beyond = pairs[np.sign(side) * pairs.values.imag > errors]
    mirrored = Pairs(beyond.values.conj(), beyond.vectors.conj())
    return beyond + mirrored + pairs[abs(pairs.values.imag) <= errors]


def at_end(
    request: Request, which: str, matrices: tuple[Matrix, Matrix | None] | None = None
) -> Pairs:
    """Of the problem itself, or of another in its place."""
    is_real = not is_complex(*(matrices or (request.A, request.M)))
    k, rows = request.k, request.rows
    if is_real and which == "SI" and rows > MOST_DENSE_ROWS:
        raise NotImplementedError(
            f"which='SI' on a real problem asks for what is nearest to the whole real axis, and is "
            f"served up to {MOST_DENSE_ROWS} rows: give a real sigma with which='LM'"
        )
    if is_real and (which == "SI" or which == "LI" and rows <= MOST_DENSE_ROWS // 10):
        pairs = request.find(rows, matrices)
    elif is_real and which == "LI":
        pairs = with_conjugates(request.find(k, matrices, which=ORDERS[which]), 1, request.tol)
    else:
        pairs = request.find(k, matrices, which=ORDERS[which])
    return pairs.best(keys(pairs.values, which, is_real), k)


def on_inverse(request: Request, which: str, part: str | None) -> Pairs:
    """The end of OPinv M, or of its real or imaginary part, whatever problem it stands for."""

    def product(x: Array) -> Array:
        image = apply(request.inverse, request.times_mass(x))
        return image.imag if part == "i" else image.real if part == "r" else image

    operator = request.as_operator(product, is_real=part is not None)
    pairs = clear_of_outliers(request, operator, at_end(request, which, (operator, None)))
    if not (part and isinstance(request.sigma, complex)):
        return Pairs((request.sigma or 0) + 1 / pairs.values, pairs.vectors)
    # Two values of the problem share each of these, so the vectors must tell which it is.
    x = pairs.vectors
    above, below = ((x.conj() * y).sum(0) for y in (apply(request.A, x), request.times_mass(x)))
    return Pairs(on_host(above / below), x)


def far_from_sigma(request: Request, which: str) -> Pairs:
    """The pencil (M, A - sigma M) has the values 1 / (w - sigma)."""
    A, M, sigma = request.A, request.mass(), request.sigma or 0
    if is_operator(A) or is_operator(M) or is_on_gpu(A) != is_on_gpu(M):
        is_real = not is_complex(A, M, sigma)
        shifted = request.as_operator(lambda x: apply(A, x) - sigma * apply(M, x), is_real)
    else:
        shifted = A - np.asarray(sigma)[()] * widened(M, np.result_type(M.dtype, float))
    if which == "SM":
        pairs = at_end(request, "LM", (shifted, request.M))
        return Pairs(sigma + pairs.values, pairs.vectors)
    pairs = at_end(request, which, (M, shifted))
    return Pairs(sigma + 1 / pairs.values, pairs.vectors)


def about_sigma(request: Request, which: str, part: str | None) -> Pairs:
    sigma = request.sigma or 0
    mirrors = part is not None and isinstance(sigma, complex)
    if which == "LM" and not mirrors:
        return request.find(request.k, target=sigma)[: request.k]

    def ranked(pairs: Pairs) -> tuple[Pairs, Array]:
        pairs = with_conjugates(pairs, sigma.imag, request.tol) if mirrors else pairs
        seen = inverted(pairs.values, sigma)
        if mirrors:
            other = inverted(pairs.values, sigma.conjugate())
            seen = (seen - other) / 2j if part == "i" else (seen + other) / 2
        order = keys(seen, which, part is not None)
        return pairs.best(order, request.k), np.sort(order)[: request.k]

    near = which != "SM" and not (which == "SI" and part)
    pairs = among_nearest(request, lambda count: request.find(count, target=sigma), ranked, near)
    if pairs is None and mirrors:
        raise NotImplementedError(
            f"which='{which}' asks here for values far from the complex sigma of a real problem, "
            f"and is served up to {MOST_DENSE_ROWS} rows: give a sigma near them"
        )
    return far_from_sigma(request, which) if pairs is None else pairs


def part_of(request: Request, given: str | None) -> str | None:
    """Which part of the shifted inverse a real problem takes."""
    is_real = not is_complex(request.A, request.M)
    if given is not None and (request.sigma is None or not is_real):
        raise ValueError("OPpart should not be specified with sigma = None or complex A")
    part = (given or "r").lower()
    if part not in ("r", "i"):
        raise ValueError("OPpart must be one of ('r','i')")
    if part == "i" and not isinstance(request.sigma, complex):
        raise ValueError("OPpart cannot be 'i' if sigma is real")
    return part if is_real else None


def eigs(
    A: Matrix,
    k: int = 6,
    M: Matrix | None = None,
    sigma: complex | None = None,
    which: str = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Matrix | None = None,
    OPinv: Matrix | None = None,
    OPpart: str | None = None,
    rng: Any = None,
    check: bool = True,
) -> Any:
    """Find k eigenpairs of a square matrix or pencil, as SciPy's does.

    Unlike ARPACK it looks for missed eigenvalues, and refuses values that have no correct digits.

    Parameters
    ----------
    A : sparse matrix, ndarray or LinearOperator
    k : int
    M : sparse matrix, ndarray or LinearOperator, optional
        Of ``A x = w M x``. It need not be Hermitian or definite.
    sigma : complex, optional
        With it, `which` refers to ``w' = 1 / (w - sigma)``; but see `OPpart`.
    which : {"LM", "SM", "LR", "SR", "LI", "SI"}
        The largest or smallest in magnitude, real part or imaginary part. For a real problem the
        last two go by the modulus of that part, and "SI" is served up to 1,500 rows.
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
    OPpart : {"r", "i"}, optional
        For a real problem and a complex sigma, w' is the mean of ``1 / (w - sigma)`` and
        ``1 / (w - conj(sigma))``, or their difference over 2i. `solve` finds what is nearest.
    rng : optional
        Seeds the random vectors. By default each call takes the same.
    check : bool
        False leaves out the search for missed eigenvalues, which SciPy does not have.

    Returns
    -------
    w : ndarray
        The eigenvalues in SciPy's dtype: best first, or without vectors best last.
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
    >>> from bjd import eigs
    >>> A = sp.diags([np.arange(1.0, 501), np.full(499, 0.5)], [0, 1])
    >>> eigs(A, k=2)[0].real.round(9)
    array([500., 499.])
    """
    request = request_of(
        A, k, M, sigma, v0, ncv, maxiter, tol, return_eigenvectors, Minv, OPinv, rng, spare_rows=2
    )
    request.options["bjd_check"] = None if check else "none"
    if which not in ORDERS:
        raise ValueError(f"which must be one of {' '.join(ORDERS)}")
    part = part_of(request, OPpart)
    if request.k == request.rows:
        pairs = request.find(request.k)
    elif sigma is None:
        pairs = at_end(request, which)
    else:
        try:
            pairs = about_sigma(request, which, part)
        except NO_INVERSE:
            if OPinv is None:
                raise
            pairs = on_inverse(request, which, part)
    dtype = np.result_type(request.real_type, np.complex64)
    return request.answer(pairs if return_eigenvectors else pairs[::-1], dtype, dtype)
