"""Runs PRIMME, CuPy or eigsh with PARDISO once, in a process of its own, and writes what bjd would.

usage: python_peer.py primme|cupy MATRIX COUNT TOLERANCE TARGET|none THREADS REPORT VECTORS
       python_peer.py pardiso MATRIX COUNT TOLERANCE none THREADS REPORT VECTORS MASS SHIFT
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from problems import Array, Matrix, Question, norm_bound, read_petsc
from scipy.sparse.linalg import LinearOperator

Result = tuple[float, Array, Array, int | None]  # seconds, values, vectors, products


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

    return LinearOperator(matrix.shape, matvec=product, matmat=product, dtype=float)


def solve_primme(matrix: Matrix, question: Question, threads: int) -> Result:
    import primme

    norm = norm_bound(matrix)
    operator = threaded(matrix, threads) if threads > 1 else matrix
    start = time.perf_counter()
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
    return time.perf_counter() - start, values, vectors, statistics["numMatvecs"]


def solve_cupy(matrix: Matrix, question: Question) -> Result:
    import cupy
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.sparse.linalg import eigsh

    on_device = csr_matrix(matrix)
    # A few untimed restarts compile CuPy's kernels and fill its memory pool.
    eigsh(on_device, question.count, which="SA", maxiter=3 * question.count + 100)
    cupy.cuda.Device().synchronize()
    start = time.perf_counter()
    values, vectors = eigsh(on_device, question.count, which="SA", tol=question.tolerance)
    cupy.cuda.Device().synchronize()
    return time.perf_counter() - start, values.get(), vectors.get(), None


def solve_pardiso(stiffness: Matrix, mass: Matrix, shift: float, question: Question) -> Result:
    from pypardiso import PyPardisoSolver
    from scipy.sparse.linalg import eigsh

    solver = PyPardisoSolver(mtype=2)  # positive definite, from the upper triangle
    solver.set_iparm(1, 1)  # no defaults, and so no iterative refinement
    solver.set_iparm(2, 3)  # nested dissection with threads
    start = time.perf_counter()
    upper = sp.triu(stiffness - shift * mass if shift else stiffness, format="csr")
    solver.factorize(upper)
    solver.set_phase(33)
    # The public solve() would compare the matrix with the factored one at every call.
    inverse = LinearOperator(upper.shape, lambda b: solver._call_pardiso(upper, b), dtype=float)
    values, vectors = eigsh(
        stiffness, question.count, mass, sigma=shift, OPinv=inverse, tol=question.tolerance
    )
    return time.perf_counter() - start, values, vectors, None


def main() -> None:
    peer, path, count, tolerance, target, threads, report, vectors_path, *pencil = sys.argv[1:]
    if bool(pencil) != (peer == "pardiso"):
        sys.exit(f"{peer} is run only on models {'without' if pencil else 'with'} a mass matrix")
    matrix = read_petsc(Path(path))
    question = Question(
        int(count), target=None if target == "none" else float(target), tolerance=float(tolerance)
    )
    seconds, values, vectors, matvecs = (
        solve_pardiso(matrix, read_petsc(Path(pencil[0])), float(pencil[1]), question)
        if pencil
        else solve_cupy(matrix, question)
        if peer == "cupy"
        else solve_primme(matrix, question, int(threads))
    )
    np.save(vectors_path, vectors)
    pairs = [[value, 0.0] for value in values.tolist()]
    Path(report).write_text(
        json.dumps({"solve_seconds": seconds, "matvecs": matvecs, "eigenvalues": pairs})
    )


if __name__ == "__main__":
    main()
