"""A few eigenpairs of a large sparse matrix, by block Jacobi-Davidson.

`eigsh`, `eigs` and `svds` take the place of SciPy's. `solve` offers intervals, vibration and more,
and `Solver` a series of solves.
"""

from importlib.metadata import version

from scipy.sparse.linalg import ArpackError, ArpackNoConvergence

from bjd._eigs import eigs
from bjd._eigsh import eigsh
from bjd._solve import BJDWarning, Progress, Result, solve
from bjd._svds import svds
from bjd._sweep import Solver

__all__ = [
    "ArpackError",
    "ArpackNoConvergence",
    "BJDWarning",
    "Progress",
    "Result",
    "Solver",
    "eigs",
    "eigsh",
    "solve",
    "svds",
]


def __getattr__(name: str) -> str:
    if name == "__version__":
        return version("bjd")
    raise AttributeError(f"module 'bjd' has no attribute '{name}'")
