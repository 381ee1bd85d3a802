"""SciPy's ARPACK on a workload of the program: as it comes, or with PARDISO for its factor."""

import sys

import numpy as np
import scipy.sparse as sp
from questions import Array, Workload
from scipy.sparse.linalg import LinearOperator, aslinearoperator, eigs, eigsh

from peers import Pairs, Solve, mkl

TYPICAL_FREQUENCY = 1e4  # of the damped structure; it balances the two halves of a vector


def plain(workload: Workload) -> Solve:
    """With a target or a mass matrix, it factors by SuperLU."""
    question = workload.question
    if question.interval or question.buckling or workload.damping is not None:
        sys.exit("this peer does not take such a question")
    function = eigsh if question.hermitian else eigs
    where: dict[str, str | complex]
    if question.target is None and workload.mass is None:
        part = "A" if question.hermitian else "R"
        ends = {"smallest_real": f"S{part}", "largest_real": f"L{part}", "largest_magnitude": "LM"}
        where = {"which": ends[question.end]}
    else:
        where = {"sigma": question.pole, "which": "LA" if question.above else "LM"}
    return lambda: Pairs(
        *function(workload.matrix, question.count, workload.mass, tol=question.tolerance, **where)
    )


def damped_modes(workload: Workload) -> Pairs:
    """The inverse of the first-order form needs only a factor of K."""
    rows, scale, question = workload.order, TYPICAL_FREQUENCY, workload.question
    flexibility = mkl.inverse(workload.matrix, definite=True)

    def product(state: Array) -> Array:
        position, velocity = state[:rows], state[rows:]
        force = workload.damping @ position + scale * (workload.mass @ velocity)
        return np.concatenate([-scale * (flexibility @ force), position])

    operator = LinearOperator((2 * rows, 2 * rows), product, dtype=float)
    values, states = eigs(operator, question.count, tol=question.tolerance)
    return Pairs(scale / values, states[:rows])


def load_factors(workload: Workload) -> Pairs:
    """They are the reciprocals of the largest values of -G x = mu K x."""
    stiffness, question = workload.matrix, workload.question
    values, vectors = eigsh(
        -sp.csr_matrix(workload.mass),
        question.count,
        stiffness,
        Minv=mkl.inverse(stiffness, definite=True),
        which="LA",
        ncv=max(2 * question.count + 1, 60),
        tol=question.tolerance,
    )
    return Pairs(1 / values, vectors)


def shift_and_invert(workload: Workload, definite: bool) -> Pairs:
    matrix, question, pole = workload.matrix, workload.question, workload.question.pole
    mass = sp.identity(workload.order, format="csr") if workload.mass is None else workload.mass
    inverse = mkl.inverse(matrix - pole * mass if pole else matrix, definite, question.hermitian)
    if np.iscomplexobj(matrix):
        # ARPACK has no complex Lanczos, and Arnoldi saves products with M in the plain metric.
        operator = inverse @ aslinearoperator(mass)
        values, vectors = eigs(operator, question.count, tol=question.tolerance)
        return Pairs(pole + 1 / values, vectors)
    values, vectors = eigsh(
        matrix,
        question.count,
        workload.mass,
        sigma=pole,
        OPinv=inverse,
        which="LA" if question.above else "LM",
        ncv=max(2 * question.count + 1, 40),
        tol=question.tolerance,
    )
    return Pairs(values, vectors)


def on_pardiso(workload: Workload, definite: bool) -> Solve:
    if workload.question.interval:
        sys.exit("this peer does not take an interval")
    mkl.library()
    if workload.damping is not None:
        return lambda: damped_modes(workload)
    if workload.question.buckling:
        return lambda: load_factors(workload)
    return lambda: shift_and_invert(workload, definite)
