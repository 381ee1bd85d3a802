"""SciPy's interface for singular values."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from scipy.sparse.linalg import ArpackNoConvergence, aslinearoperator

from bjd._arpack import in_our_words, options_of, run_in_our_words
from bjd._gpu import beside, on_host
from bjd._noise import is_single, product_error
from bjd._operators import Array, Matrix, as_matrix, is_complex
from bjd._solve import Extras, warn

ORDERS = {"LM": "largest_magnitude", "SM": "smallest_magnitude"}
SOLVERS = ("arpack", "lobpcg", "propack")


def whole(number: Any, message: str, least: int, most: float = np.inf) -> int:
    if int(number) != number or not least <= number <= most:
        raise ValueError(message)
    return int(number)


def checked(A: Matrix) -> Matrix:
    """With the exceptions that SciPy raises."""
    if isinstance(A, str | np.ndarray) and aslinearoperator(A).dtype.kind not in "biufc":
        raise ValueError("`A` must be of numeric data type.")
    if 0 in getattr(A, "shape", ()):
        raise ValueError("`A` must not be empty.")
    return as_matrix(A, "A")


def start_of(v0: ArrayLike | None, A: Matrix, solver: str) -> Array | None:
    """PROPACK's has the rows of A, and serves only if those are the shorter side."""
    if v0 is None:
        return None
    start = np.atleast_1d(on_host(v0))
    if start.dtype.kind not in "fc":
        raise ValueError("`v0` must be of floating or complex floating data type.")
    shape = (A.shape[0] if solver == "propack" else min(A.shape),)
    if start.shape != shape:
        raise ValueError(f"`v0` must have shape {shape}.")
    return start if len(start) == min(A.shape) else None


def svds(
    A: Matrix,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: ArrayLike | None = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "arpack",
    rng: Any = None,
    options: dict[str, Any] | None = None,
    *,
    random_state: Any = None,
    center: bool = False,
    check: bool = True,
) -> Any:
    """Find the k largest or smallest singular values and their vectors, as SciPy's does.

    It looks for missed values, and tests ``A v - s u`` and ``A^H u - s v``.

    Parameters
    ----------
    A : sparse matrix, ndarray or LinearOperator
        Of any shape. An operator needs ``rmatvec``.
    k : int
        Less than the shorter side; or up to it, if the solver is "propack".
    ncv : int, optional
        Only scales `maxiter`; bjd sizes its own basis.
    tol : float
        On both residuals, relative to the value. 0 stands for the precision of A's dtype.
    which : {"LM", "SM"}
    v0 : array_like, optional
        A start vector on the shorter side.
    maxiter : int, optional
        Allows ``maxiter * ncv`` outer iterations. By default there is no limit but stagnation.
    return_singular_vectors : {True, False, "u", "vh"}
    solver : {"arpack", "lobpcg", "propack"}
        Sets only the limits on the arguments. The method is always bjd's.
    rng, random_state : optional
        Seeds the random vectors. By default each call takes the same.
    options : dict, optional
        Must be empty, as in SciPy.
    center : bool
        Takes each column's mean off, without filling A. The rows of vh are then the principal axes.
    check : bool
        False leaves out the search for missed values, which SciPy does not have.

    Returns
    -------
    u : ndarray
        Orthonormal columns.
    s : ndarray
        Ascending.
    vh : ndarray
        Orthonormal rows.

    Raises
    ------
    ArpackNoConvergence
        With the values that have converged, and their right vectors.
    ValueError
        For input that cannot be served.

    Examples
    --------
    >>> import numpy as np, scipy.sparse as sp
    >>> from bjd import svds
    >>> u, s, vh = svds(sp.diags(np.arange(1.0, 501), shape=(800, 500)), k=2)
    >>> s.round(9)
    array([499., 500.])
    """
    solver = str(solver).lower()
    if solver not in SOLVERS:
        raise ValueError(f"solver must be one of {SOLVERS}.")
    if options:
        raise ValueError("`options` must be empty: no solver takes any.")
    A = checked(A)
    side = min(A.shape)
    most = side if solver == "propack" else side - 1
    k = whole(k, "`k` must be an integer satisfying `0 < k < min(A.shape)`.", 1, most)
    if solver == "arpack" and ncv is not None:
        ncv = whole(
            ncv, "`ncv` must be an integer satisfying `k < ncv < min(A.shape)`.", k + 1, most
        )
    if tol < 0 or not np.isfinite(tol):
        raise ValueError("`tol` must be a non-negative floating point value.")
    which = str(which).upper()
    if which not in ORDERS:
        raise ValueError(f"`which` must be in {set(ORDERS)}.")
    if maxiter is not None:
        maxiter = whole(maxiter, "`maxiter` must be a positive integer.", 1)
    if return_singular_vectors not in {True, False, "u", "vh"}:
        raise ValueError("`return_singular_vectors` must be in {True, False, 'u', 'vh'}.")
    seed = random_state if rng is None else rng
    asked = options_of(A, k, ncv, maxiter, tol, seed) | {
        "svd": True,
        "center": center or None,
        "bjd_nev": k,
        "bjd_which": ORDERS[which],
        "bjd_check": None if check else "none",
        "bjd_product_error": product_error(A, None, hermitian=False),
    }
    start, wants_vectors = start_of(v0, A, solver), bool(return_singular_vectors)
    # The transpose of a CSC matrix is a CSR one on the same arrays.
    turned = sp.issparse(A) and A.format == "csc" and not center and not is_complex(A)
    result = run_in_our_words(A.T if turned else A, None, asked, start, True, Extras(left=True))
    sides: list[Any] = [result.left_vectors, result.vectors]
    u, v = sides[::-1] if turned else sides
    real_type = np.float32 if is_single(A) else np.float64
    dtype = np.result_type(real_type, np.complex64 if is_complex(A) else np.float32)
    values = beside(v, result.values.astype(real_type))
    texts = [in_our_words(text) for text in result.warnings]
    if not result.converged:
        found = np.flatnonzero(result.report["pair_converged"])
        cause = " ".join([f"No convergence: {result.report['reason']}.", *texts])
        raise ArpackNoConvergence(f"{cause} ({len(found)}/{k} found)", values[found], v[:, found])
    warn(texts)
    order = slice(None, None, -1 if which == "LM" else 1)
    if not wants_vectors:
        return values[order]
    u, vh = u[:, order].astype(dtype, copy=False), v[:, order].T.conj().astype(dtype, copy=False)
    u = None if return_singular_vectors == "vh" else u
    vh = None if return_singular_vectors == "u" else vh
    return u, values[order], vh
