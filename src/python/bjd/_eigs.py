"""SciPy's interface for general problems."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bjd._arpack import Pairs, Request, request_of
from bjd._gpu import on_host
from bjd._operators import MOST_DENSE_ROWS, Array, Matrix, apply, is_complex
from bjd._outliers import Search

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


def at_end(request: Request, which: str, operator: Matrix | None = None, spare: int = 0) -> Pairs:
    """Of the problem itself, or of an operator in its place."""
    matrices = None if operator is None else (operator, None)
    is_real = not is_complex(*(matrices or (request.A, request.M)))
    k, rows = min(request.k + spare, request.rows), request.rows
    if is_real and which == "SI" and rows > MOST_DENSE_ROWS:
        raise NotImplementedError(
            f"which='SI' on a real problem asks for what is nearest to the whole real axis, and is "
            f"served up to {MOST_DENSE_ROWS} rows: give a real sigma with which='LM'"
        )
    if is_real and (which == "SI" or which == "LI" and rows <= MOST_DENSE_ROWS // 10):
        pairs = request.find(rows, matrices)
    elif is_real and which == "LI":
        pairs = request.find(k, matrices, which=ORDERS[which])
        errors = 1e3 * request.tol * abs(pairs.values).max(initial=0)
        upper = pairs[pairs.values.imag > errors]
        mirrored = upper + Pairs(upper.values.conj(), upper.vectors.conj())
        pairs = mirrored + pairs[abs(pairs.values.imag) <= errors]
    else:
        pairs = request.find(k, matrices, which=ORDERS[which])
    return pairs.best(keys(pairs.values, which, is_real), k)


def transformed(request: Request, which: str, part: str | None) -> Pairs:
    """The end of (A - sigma M)^-1 M, or of its real or imaginary part."""
    inverse = request.shifted_inverse()

    def product(x: Array) -> Array:
        image = apply(inverse, request.times_mass(x))
        return image.imag if part == "i" else image.real if part == "r" else image

    operator = request.as_operator(product, is_real=part is not None)
    pairs = Search(request, lambda T, spare: at_end(request, which, T, spare)).pairs_of(operator)
    pairs = pairs.best(keys(pairs.values, which, part is not None), request.k)
    if not (part and isinstance(request.sigma, complex)):
        return Pairs((request.sigma or 0) + 1 / pairs.values, pairs.vectors)
    # Two values of the problem share each of these, so the vectors must tell which it is.
    x = pairs.vectors
    above, below = ((x.conj() * y).sum(0) for y in (apply(request.A, x), request.times_mass(x)))
    return Pairs(on_host(above / below), x)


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
    plain = request.inverse is None and not (part and isinstance(request.sigma, complex))
    if request.k == request.rows:
        pairs = request.find(request.k)
    elif sigma is None:
        pairs = at_end(request, which)
    elif which == "LM" and plain:
        pairs = request.find(request.k, target=request.sigma)[: request.k]
    else:
        pairs = transformed(request, which, part)
    dtype = np.result_type(request.real_type, np.complex64)
    return request.answer(pairs if return_eigenvectors else pairs[::-1], dtype, dtype)
