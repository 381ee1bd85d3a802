"""PRIMME and CuPy on a workload of the program."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from questions import Array, Matrix, Workload
from scipy.sparse.linalg import LinearOperator

from peers import Pairs, Solve


def threaded(matrix: Matrix, threads: int) -> LinearOperator:
    """SciPy's product is serial but releases the GIL, so each thread can take a slab of rows."""
    cuts = np.searchsorted(matrix.indptr, np.linspace(0, matrix.nnz, threads + 1))
    cuts[-1] = matrix.shape[0]
    slabs = [matrix[cuts[i] : cuts[i + 1]] for i in range(threads)]
    pool = ThreadPoolExecutor(threads - 1)

    def product(x: Array) -> Array:
        y = np.empty_like(x)

        def slab_product(i: int) -> None:
            y[cuts[i] : cuts[i + 1]] = slabs[i] @ x

        others = pool.map(slab_product, range(1, threads))
        slab_product(0)
        list(others)
        return y

    return LinearOperator(matrix.shape, matvec=product, matmat=product, dtype=matrix.dtype)


def require_one_hermitian_matrix(workload: Workload) -> None:
    if workload.mass is not None or workload.question.interval or not workload.question.hermitian:
        sys.exit("this peer takes only a count of pairs of one Hermitian matrix")


def by_primme(workload: Workload, threads: int) -> Solve:
    import primme

    require_one_hermitian_matrix(workload)
    question, norm = workload.question, workload.norms[0]
    operator = threaded(workload.matrix, threads) if threads > 1 else workload.matrix

    def solve() -> Pairs:
        # PRIMME's test is |r| <= tol * aNorm.
        values, vectors, statistics = primme.eigsh(
            operator,
            question.count,
            which="SA" if question.target is None else question.target,
            tol=question.tolerance / norm,
            aNorm=norm,
            method="PRIMME_JDQMR",
            maxBlockSize=1,
            return_stats=True,
        )
        return Pairs(values, vectors, statistics["numMatvecs"])

    return solve


def by_cupy(workload: Workload) -> Solve:
    import cupy
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.sparse.linalg import eigsh

    require_one_hermitian_matrix(workload)
    question, on_device = workload.question, csr_matrix(workload.matrix)
    # A few untimed restarts compile CuPy's kernels and fill its memory pool.
    eigsh(on_device, question.count, which="SA", maxiter=3 * question.count + 100)
    cupy.cuda.Device().synchronize()

    def solve() -> Pairs:
        values, vectors = eigsh(on_device, question.count, which="SA", tol=question.tolerance)
        cupy.cuda.Device().synchronize()
        return Pairs(values, vectors)

    return solve
