"""MKL's sparse factorization PARDISO, and its eigensolver FEAST."""

import ctypes
import sys
from functools import cache
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from questions import Array, Matrix, Workload
from scipy.sparse.linalg import LinearOperator

from peers import Pairs, Solve

Argument = Array | int | float | bytes

ANALYSE_AND_FACTOR, SOLVE = 12, 33  # phases of PARDISO
NONE_FOUND = 1  # a status of FEAST


@cache
def library() -> ctypes.CDLL:
    found = sorted(Path(sys.prefix).glob("lib/libmkl_rt.so*"))
    if not found:
        sys.exit(f"MKL is not in {sys.prefix}; bench/race installs it")
    return ctypes.CDLL(str(found[-1]))


def call(function: str, *arguments: Argument) -> None:
    """Fortran takes everything by its address."""
    kinds = {int: np.int32, float: np.float64, bytes: np.bytes_}
    arrays = [np.asarray(argument, kinds.get(type(argument))) for argument in arguments]
    getattr(library(), function)(*(array.ctypes for array in arrays))


def counted_from_1(matrix: Matrix) -> list[Array]:
    matrix.sort_indices()
    return [matrix.data, *((each + 1).astype(np.int32) for each in (matrix.indptr, matrix.indices))]


def inverse(matrix: Matrix, definite: bool, hermitian: bool = True) -> LinearOperator:
    """By PARDISO, of a Hermitian or complex symmetric matrix."""
    if not hermitian and (not np.iscomplexobj(matrix) or (matrix != matrix.T).nnz):
        sys.exit("this peer takes only Hermitian and complex symmetric matrices")
    kind = (4 if np.iscomplexobj(matrix) else 2) * (1 if definite else -1) if hermitian else 6
    rows, upper = matrix.shape[0], sp.triu(matrix, format="coo")
    # PARDISO needs the whole diagonal stored, with its zeros.
    places = np.r_[upper.row, :rows], np.r_[upper.col, :rows]
    stored = counted_from_1(sp.csr_matrix((np.r_[upper.data, np.zeros(rows)], places)))
    settings = np.zeros(64, np.int32)
    settings[0] = 1  # no defaults, and so no iterative refinement
    settings[1] = 3  # nested dissection on threads
    settings[9] = 13  # pivots below 1e-13 are perturbed
    settings[20] = 1  # pivots of 2 x 2 too
    settings[[10, 12]] = kind < 0 and not matrix.diagonal().all()  # scale and match a saddle point
    handle, order, status = np.zeros(64, np.int64), np.zeros(rows, np.int32), np.zeros(1, np.int32)

    def run(phase: int, b: Array) -> Array:
        b, x = np.ascontiguousarray(b, matrix.dtype), np.empty(rows, matrix.dtype)
        factor: list[Argument] = [handle, 1, 1, kind, phase, rows, *stored, order]
        call("pardiso", *factor, 1, settings, 0, b, x, status)
        if status[0]:
            sys.exit(f"PARDISO's error {status[0]}")
        return x

    run(ANALYSE_AND_FACTOR, np.zeros(rows))
    return LinearOperator(matrix.shape, lambda b: run(SOLVE, b), dtype=matrix.dtype)


def feast(workload: Workload, count: int) -> Solve:
    """FEAST is told how many values the interval holds."""
    question, rows = workload.question, workload.order
    if not question.interval or workload.mass is not None or np.iscomplexobj(workload.matrix):
        sys.exit("this peer takes only an interval of one real matrix")
    low, high = map(float, question.interval)
    room = count + count // 2 + 2  # the subspace that its manual advises
    settings, (loops, found, status) = np.zeros(128, np.int32), np.zeros((3, 1), np.int32)
    call("feastinit", settings)
    # It stops when the residuals over the larger end fall below 10^-settings[2].
    scale = max(abs(low), abs(high)) if question.absolute else 1
    settings[2], settings[5] = np.ceil(np.log10(scale / question.tolerance)), 1
    stored = counted_from_1(workload.matrix)
    inputs: list[Argument] = [rows, *stored, settings, 0.0, loops, low, high, room]

    def solve() -> Pairs:
        values, vectors = np.zeros(room), np.zeros((room, rows))
        call("dfeast_scsrev", b"F", *inputs, values, vectors, found, np.zeros(room), status)
        if status[0] not in (0, NONE_FOUND):
            sys.exit(f"FEAST's status {status[0]}")
        return Pairs(values[: found[0]], vectors[: found[0]].T)

    return solve
