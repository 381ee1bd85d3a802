"""The general entry, on which `eigsh` and `eigs` rest."""

import os
import re
import shlex
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bjd import _noise
from bjd._gpu import arrays_for, beside, in_step, on_host
from bjd._modules import load
from bjd._operators import (
    Array,
    Matrix,
    as_dense,
    as_matrix,
    as_square,
    is_complex,
    is_operator,
    operand,
)

Options = dict[str, Any]
QUIET_SECONDS = 2
BAR_WIDTH = 20

# PETSc serves one thread at a time. An operator may itself call bjd.
lock = threading.RLock()


def renew_lock() -> None:
    global lock
    lock = threading.RLock()


os.register_at_fork(after_in_child=renew_lock)


class BJDWarning(UserWarning):
    """What the solver has to say about a result."""


@dataclass(frozen=True)
class Progress:
    """What a monitor gets after each outer iteration.

    Attributes
    ----------
    iteration, converged, wanted : int
        The last is 0 while the count of an interval is not known.
    values, residuals : ndarray
        The present estimates, the converged ones first.
    tested_residuals : ndarray
        The residuals on the scale of the tolerance.
    """

    iteration: int
    converged: int
    wanted: int
    values: Array
    residuals: Array
    tested_residuals: Array


@dataclass(frozen=True)
class Result:
    """The answer of `solve`.

    Attributes
    ----------
    values : ndarray
        Best first, or ascending for an interval and for both ends. Real for a Hermitian problem.
    vectors : ndarray
        One column for each value: M-orthonormal for a Hermitian problem, else of length 1.
    residuals : ndarray
        ``|A x - value M x|`` for ``|x| = 1``.
    converged : bool
        Whether all pairs passed the test, and no better one seems to be missing.
    completeness : {"proved", "probed", "unchecked"}
        How far the search for missed eigenvalues got.
    warnings : list of str
    report : dict
        The JSON report of the program ``bjd``.
    left_vectors : ndarray or None
        Those of an SVD, or if they were asked for, those with ``Y^H M X = I``.
    """

    values: Array
    vectors: Array = field(repr=False)
    residuals: Array
    converged: bool
    completeness: str
    warnings: list[str]
    report: dict[str, Any] = field(repr=False)
    left_vectors: Array | None = field(default=None, repr=False)


class Memory:
    """What the solves of a sweep hand on, in each module that they have used."""

    def __init__(self) -> None:
        self.kept: dict[Any, Any] = {}

    def of(self, core: Any) -> Any:
        if core not in self.kept:
            self.kept[core] = core.Kept()
            weakref.finalize(self, forget, self.kept[core]).atexit = False
        return self.kept[core]


def forget(kept: Any) -> None:
    with lock:
        kept.forget()


@dataclass(frozen=True)
class Extras:
    """What only some calls ask for. With `buckling`, A is -G and M the stiffness."""

    diagonal: Array | None = None
    damping: Matrix | None = None
    buckling: bool = False
    deflate: ArrayLike | None = None
    directions: ArrayLike | None = None
    monitor: Callable[[Progress], object] | None = None
    memory: Memory | None = None
    inverse: Matrix | None = None
    left: bool = False


def spell(value: Any) -> str:
    if isinstance(value, complex):
        return f"{value.real!r}{value.imag:+}i" if value.imag else repr(value.real)
    return str(value)


def columns_of(vectors: ArrayLike | None, name: str, rows: int, scalar: Any) -> Array | None:
    """To real scalars, a complex vector counts as its two parts."""
    if vectors is None:
        return None
    given = as_dense(on_host(vectors), f"the {name}")
    given = given.T if given.shape == (1, rows) else given
    if given.ndim not in (1, 2) or len(given) != rows:
        raise ValueError(f"{name} have the shape {given.shape}, and the matrix {rows} rows")
    given = given.reshape(rows, -1)
    if is_complex(given) and scalar.kind == "f":
        given = np.hstack([given.real, given.imag])
    return np.require(given, scalar, ["F_CONTIGUOUS", "ALIGNED"])


def run(
    A: Matrix,
    M: Matrix | None,
    options: Options,
    initial: ArrayLike | None = None,
    wants_vectors: bool = True,
    extras: Extras | None = None,
) -> Result:
    """For matrices from as_square(), and options without their dash. It issues no warning.

    Only the vectors are CuPy's where a matrix is.
    """
    rows, arrays, extras = min(A.shape), arrays_for(A, M), extras or Extras()
    diagonal, damping, monitor = extras.diagonal, extras.damping, extras.monitor
    if arrays is not np and options.get("bjd_device", "auto") == "auto":
        options = options | {"bjd_device": "cuda"}
    words = {name: spell(value) for name, value in options.items() if value is not None}
    target, which = words.get("bjd_target", ""), words.get("bjd_which", "")
    arguments = [os.fsencode(word) for name in words for word in (f"-{name}", words[name])]

    def watch(iteration: int, converged: int, wanted: int, values: Array, *norms: Array) -> None:
        if monitor:
            shown = values if values.imag.any() else values.real
            monitor(Progress(iteration, converged, max(wanted, 0), shown, *norms))

    turns = target.endswith("i") or which.endswith("imaginary")
    turns |= damping is not None and words.get("near", "0").strip("0.") != ""
    spaces = {
        "start vectors": initial,
        "deflated vectors": extras.deflate,
        "directions": extras.directions,
    }
    with lock, in_step(arrays):
        core = load(turns or is_complex(A, M, damping, extras.directions, extras.inverse))
        if diagonal is not None and core.scalar.kind == "f":
            diagonal = diagonal.real
        operands = [operand(A, "A", core, diagonal, extras.left)] + [
            None if matrix is None else operand(matrix, name, core, None, extras.left)
            for matrix, name in ((M, "M"), (damping, "damping"), (extras.inverse, "inverse"))
        ]
        report, vectors, left, unused = core.solve(
            operands,
            extras.buckling,
            extras.left,
            [columns_of(vectors, name, rows, core.scalar) for name, vectors in spaces.items()],
            extras.memory and extras.memory.of(core),
            arguments,
            monitor and watch,
            arrays if wants_vectors else None,
        )
    values = np.array(report["eigenvalues"], float).reshape(-1, 2) @ [1, 1j]
    return Result(
        values=values.real.copy() if report["problem"] != "general" else values,
        vectors=arrays.empty((0, len(values))) if vectors is None else vectors,
        residuals=np.array(report["residuals"], float),
        converged=report["converged"],
        completeness=report["completeness"],
        warnings=report["warnings"] + [f"The option {name} was not used." for name in unused],
        report=report,
        left_vectors=left,
    )


def warn(texts: list[str], each_time: bool = False) -> None:
    """At the line that called the package. Python shows a text once for each line, by default."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("bjd."):
        frame = frame.f_back
    module = frame.f_globals.get("__name__", "<string>")
    shown = None if each_time else frame.f_globals.setdefault("__warningregistry__", {})
    for text in dict.fromkeys(texts):
        warnings.warn_explicit(
            text, BJDWarning, frame.f_code.co_filename, frame.f_lineno, module, shown
        )


def parse(text: str) -> Options:
    """As PETSc does: a word that begins with a dash and a letter is a name, but for -inf."""
    options: Options = {}
    name = None
    for word in shlex.split(text):
        if re.match(r"-(?!inf)[A-Za-z]", word):
            name = word[1:]
            options[name] = ""
        elif name is None:
            raise ValueError(f"options: '{word}' follows no name, such as -bjd_ncv")
        else:
            options[name], name = word, None
    return options


class Bar:
    """A line on a terminal, once the solve has taken a while."""

    def __init__(self) -> None:
        self.start, self.width = time.monotonic(), 0

    def show(self, progress: Progress) -> None:
        seconds = time.monotonic() - self.start
        if seconds < QUIET_SECONDS or not len(progress.residuals):
            return
        wanted = max(progress.wanted, 1)
        filled = BAR_WIDTH * min(progress.converged, wanted) // wanted
        residual = progress.tested_residuals[min(progress.converged, len(progress.values) - 1)]
        line = f"bjd [{'#' * filled:{BAR_WIDTH}}] {progress.converged} of {progress.wanted} pairs"
        self.write(f"{line}, residual {residual:.1e}, {seconds:.0f} s")

    def write(self, line: str) -> None:
        if line or self.width:
            print(f"\r{line:{self.width}}\r", end="", file=sys.stderr, flush=True)
        self.width = len(line)


def ends_of(ends: tuple[float, float] | None, name: str) -> str | None:
    if ends is not None and len(ends) != 2:
        raise ValueError(f"{name} needs two ends, not {ends}")
    return None if ends is None else ",".join(str(float(end)) for end in ends)


def solve(
    A: Matrix,
    M: Matrix | None = None,
    *,
    nev: int | None = None,
    which: str | None = None,
    target: complex | None = None,
    interval: tuple[float, float] | None = None,
    frequencies: bool | None = None,
    near: float | None = None,
    band: tuple[float, float] | None = None,
    damping: Matrix | None = None,
    buckling: Matrix | None = None,
    directions: ArrayLike | None = None,
    density: int | None = None,
    svd: bool = False,
    center: bool = False,
    left_vectors: bool = False,
    problem: str | None = None,
    fixed: str | None = None,
    tol: float = 1e-8,
    conv: str | None = None,
    product_error: float | None = None,
    check: bool = True,
    verify: bool = False,
    initial: ArrayLike | None = None,
    deflate: ArrayLike | None = None,
    diagonal: ArrayLike | None = None,
    inverse: Matrix | None = None,
    device: str = "auto",
    monitor: Callable[[Progress], object] | None = None,
    options: str = "",
    _memory: Memory | None = None,
) -> Result:
    """Solve ``A x = value M x`` for a few pairs, with the words and defaults of ``bjd``.

    Symmetry is found from the values. A solve that does not converge gives a warning and the best
    pairs so far. If standard error is a terminal and there is no monitor, long work shows a bar.

    Parameters
    ----------
    A, M : sparse matrix, ndarray or LinearOperator
        Matrices are much faster than operators. CuPy's are solved on the GPU, and give its arrays.
    nev : int, optional
        The pairs wanted; 6 by default. One more comes back if it splits a conjugate pair.
    which : str, optional
        "smallest_real" (the default for a Hermitian problem), "largest_magnitude" (the default
        otherwise), "largest_real", "smallest_magnitude", "both_ends", "smallest_imaginary" or
        "largest_imaginary"; with a target also "above_target" or "below_target".
    target : complex, optional
        Find the eigenvalues nearest to it.
    interval : (float, float), optional
        Find all eigenvalues of a Hermitian problem between these ends, or at most the `nev` lowest.
    frequencies : bool, optional
        Add ``frequencies`` and ``rigid_body`` to the report.
    near : float, optional
        Find the frequencies nearest to it.
    band : (float, float), optional
        An interval in frequencies.
    damping : matrix, optional
        C of ``(A + value C + value**2 M) x = 0``. Wanted are the values nearest to the target, by
        default 0. The report gains ``damping_ratios``.
    buckling : matrix, optional
        G of ``(A + value G) x = 0``. Wanted are the lowest positive load factors.
    directions : array_like, optional
        Rigid motions as columns. The report gains ``participation`` and ``effective_mass``.
    density : int, optional
        Solve nothing, but put the counts in so many bins into the report's ``density``.
    svd, center : bool
        Find singular values, the largest or by "smallest_magnitude" the smallest, of an A of any
        shape; with each column's mean taken off. An operator needs ``rmatvec``.
    left_vectors : bool
        Find them too; the report gains ``conditions``. A non-Hermitian operator needs ``rmatvec``,
        and so does its `inverse`.
    problem : {"auto", "hermitian", "general"}, optional
    fixed : {"auto", "aside", "keep"}, optional
        For unknowns that have only 1 on both diagonals.
    tol : float
        On the residual, relative to the eigenvalue.
    conv : {"rel", "abs", "norm"}, optional
        What `tol` is relative to: the eigenvalue, 1, or the norms.
    product_error : float, optional
        How far the products of an operator err, relative to its rows.
    check, verify : bool
        Search for missed eigenvalues; prove by the inertia that there are none.
    initial : array_like, optional
        Start vectors as columns, such as those of a similar problem.
    deflate : array_like, optional
        Columns to stay orthogonal to.
    diagonal : array_like, optional
        The diagonal of an operator A. If it dominates, it saves most products.
    inverse : LinearOperator, optional
        Your own ``(A - target M)^-1``, in place of a factorization.
    device : {"auto", "cpu", "cuda"}
    monitor : callable, optional
        Gets a `Progress` after each outer iteration. An exception in it ends the solve.
    options : str
        Any ``-bjd_`` options, such as ``"-bjd_max_seconds 60"``. They override the
        arguments above.

    Returns
    -------
    Result

    Raises
    ------
    ValueError
        For input that cannot be served, or a misspelt option.
    TypeError
        For an array of an unknown type.

    Examples
    --------
    >>> import numpy as np, scipy.sparse as sp, bjd
    >>> result = bjd.solve(sp.diags(np.arange(1.0, 501)), interval=(9.5, 12.5))
    >>> result.values.round(6), result.completeness
    (array([10., 11., 12.]), 'proved')
    """
    A = as_matrix(A, "A") if svd else as_square(A, "A")
    M = None if M is None else as_square(M, "M", A.shape[0])
    entries = None if diagonal is None else as_dense(on_host(diagonal), "diagonal")
    if entries is not None and not (is_operator(A) and entries.shape == A.shape[:1]):
        raise ValueError("diagonal needs one entry for each row of a LinearOperator A")
    asked: Options = {
        "bjd_nev": nev,
        "bjd_which": which,
        "bjd_target": None if target is None else complex(target),
        "bjd_interval": ends_of(interval, "interval"),
        "frequencies": frequencies,
        "near": near,
        "band": ends_of(band, "band"),
        "density": density,
        "svd": svd or None,
        "center": center or None,
        "bjd_problem": problem,
        "bjd_fixed": fixed,
        "bjd_tol": tol,
        "bjd_conv": conv,
        "bjd_product_error": product_error,
        "bjd_check": None if check else "none",
        "bjd_verify": "" if verify else None,
        "bjd_device": device,
    }
    if product_error is None and (_noise.is_single(A) or _noise.is_single(M)):
        asked["bjd_product_error"] = _noise.product_error(A, M, hermitian=False)
    if damping is not None:
        damping = as_square(damping, "damping", A.shape[0])
    if buckling is not None:
        if M is not None or entries is not None:
            raise ValueError("buckling takes neither M nor a diagonal")
        A, M = -1.0 * as_square(buckling, "buckling", A.shape[0]), A
    bar = Bar()
    if monitor is None and sys.stderr and sys.stderr.isatty():
        monitor = bar.show
    if inverse is not None:
        inverse = as_square(inverse, "inverse", A.shape[0])
    extras = Extras(entries, damping, buckling is not None, deflate, directions, monitor, _memory)
    extras = replace(extras, inverse=inverse, left=left_vectors or svd)
    try:
        result = run(A, M, asked | parse(options), initial, extras=extras)
    finally:
        bar.write("")
    if aside := result.report["fixed"]:
        result.warnings.append(
            f"{aside} unknowns that have only 1 on both diagonals were taken for fixed, and their "
            "eigenvalue 1 is left out: fixed='keep' counts it."
        )
    failure = [] if result.converged else [f"Not converged: {result.report['reason']}."]
    warn(result.warnings + failure, each_time=not result.converged)
    values, residuals = (beside(result.vectors, part) for part in (result.values, result.residuals))
    return replace(result, values=values, residuals=residuals)
