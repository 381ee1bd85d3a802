"""Checks of the solvers' answers that rely on nothing the solvers say about them."""

from dataclasses import dataclass, field

import numpy as np
from problems import Array, Matrix, Question


@dataclass
class Answer:
    """One run of one solver. Without seconds, it gave no answer and its fault says why."""

    seconds: float | None = None
    values: Array = field(default_factory=lambda: np.zeros(0, complex))
    matvecs: int | None = None
    residual: float | None = None
    uncertainties: Array | None = None  # of the values of a pencil
    independent: bool = False
    faults: list[str] = field(default_factory=list)


def check_pairs(
    answer: Answer,
    vectors: Array,
    matrix: Matrix,
    norm: float,
    question: Question,
    mass: Matrix | None = None,
) -> None:
    """Keeps the best question.count pairs, and recomputes their residuals and independence."""
    if len(answer.values) < question.count:
        answer.seconds = None
        answer.faults.append(f"found {len(answer.values)} of {question.count} pairs")
        return
    best = np.argsort(question.scores(answer.values), kind="stable")[: question.count]
    answer.values = answer.values[best]
    values = answer.values if answer.values.imag.any() else answer.values.real
    vectors = np.take(vectors, best, axis=1)
    images = vectors if mass is None else mass @ vectors
    gram = vectors.conj().T @ images
    lengths = np.sqrt(gram.diagonal().real)
    if not (np.isfinite(gram).all() and lengths.all() and np.isfinite(values).all()):
        answer.faults.append("zero or non-finite pairs")
        return

    masses = np.linalg.norm(images, axis=0)
    residuals = np.linalg.norm(matrix @ vectors - images * values, axis=0) / masses
    rounding = np.finfo(float).eps * norm * np.linalg.norm(vectors, axis=0) / masses
    scales = 1.0 if mass is None else abs(values - question.shift)
    answer.residual = float((residuals / scales).max())
    if mass is not None:
        answer.uncertainties = np.maximum(residuals, question.tolerance * scales) + rounding
    if (residuals > question.tolerance * scales + 100 * rounding).any():
        answer.faults.append("residual above the tolerance")
    # One vector returned twice would pass for two copies of an eigenvalue.
    smallest = np.linalg.eigvalsh(gram / np.outer(lengths, lengths))[0]
    answer.independent = bool(smallest > (0.9 if question.hermitian else 1e-6))
    if not answer.independent:
        answer.faults.append("dependent vectors")


def check_eigenvalues(answers: list[Answer], question: Question, spectrum: Array | None) -> None:
    """Marks the answers that skip an eigenvalue, or a copy of one.

    Independent eigenpairs can only score worse than the wanted ones. So without the true spectrum,
    the best i-th score among all sound answers stands in for the i-th wanted score.
    """
    answered = [answer for answer in answers if answer.independent]
    sound = [question.scores(answer.values) for answer in answered if not answer.faults]
    if spectrum is not None:
        wanted = np.sort(question.scores(spectrum))[: question.count]
    elif sound:
        wanted = np.min(sound, axis=0)
    else:
        return
    for answer in answered:
        # An eigenvalue's error is at most its condition number times the block's residual. The
        # non-Hermitian models have condition numbers below 10.
        residual = max(question.tolerance, answer.residual or 0.0)
        uncertainty = residual if answer.uncertainties is None else answer.uncertainties
        slack = np.sqrt(question.count) * uncertainty * (2 if question.hermitian else 10)
        errors = question.scores(answer.values) - wanted
        if (errors > slack).any():
            answer.faults.append("missed an eigenvalue")
        elif (errors < -slack).any():
            answer.faults.append("wrong eigenvalue")
