"""A series of like problems."""

from typing import Any

from bjd._operators import Matrix
from bjd._solve import Memory, Result, solve

MATRICES = ("damping", "buckling", "inverse")


class Solver:
    """Solves a series of like problems, as in a design sweep.

    It keeps the analysis of a factorization while the matrices keep their pattern. The last
    eigenvectors start the next search, and a new vector takes the sign of the one it resembles.

    Parameters
    ----------
    A, M, **keywords
        As for `solve`. The matrices are not copied, so a change to their entries counts.

    Examples
    --------
    >>> import numpy as np, scipy.sparse as sp, bjd
    >>> A = sp.diags(np.arange(1.0, 501))
    >>> solver = bjd.Solver(A, nev=2)
    >>> solver.solve().values.round(6), solver.solve(1.01 * A).values.round(6)
    (array([1., 2.]), array([1.01, 2.02]))
    """

    def __init__(self, A: Matrix, M: Matrix | None = None, **keywords: Any) -> None:
        self._arguments = {"A": A, "M": M, **keywords}
        self._memory = Memory()

    def solve(self, A: Matrix | None = None, M: Matrix | None = None, **keywords: Any) -> Result:
        """Matrices that are given replace the former ones. Other keywords hold for this call."""
        matrices = {name: given for name, given in (("A", A), ("M", M)) if given is not None}
        matrices |= {name: keywords[name] for name in MATRICES if name in keywords}
        result = solve(**self._arguments | matrices | keywords, _memory=self._memory)
        self._arguments |= matrices | {"initial": None}
        return result
