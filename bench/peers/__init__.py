"""The peers that python_solver.py runs. Each has a function that does what is not timed, and
returns the solve itself. slepc.c is SLEPc's program."""

from collections.abc import Callable
from typing import NamedTuple

from questions import Array


class Pairs(NamedTuple):
    values: Array
    vectors: Array
    matvecs: int | None = None


Solve = Callable[[], Pairs]
