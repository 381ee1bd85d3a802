"""Checks of the solvers' answers that rely on nothing the solvers say about them."""

from dataclasses import dataclass, field

import numpy as np
from questions import Array, Question, Workload

ROUNDING = 100 * np.finfo(float).eps


@dataclass
class Answer:
    """One run of one solver. Without seconds, it gave no answer and its fault says why."""

    seconds: float | None = None
    values: Array = field(default_factory=lambda: np.zeros(0, complex))
    memory: float | None = None  # in bytes
    matvecs: int | None = None
    software: str = ""
    stopped_at: float | None = None  # the limit in seconds that it ran into
    began: str = ""  # the time at which its race did
    # The rest is from check_pairs().
    residual: float | None = None  # the largest, over the matrices' norms unless it is absolute
    radii: list[float] | None = None  # how far its residual lets each value lie from an eigenvalue
    faults: list[str] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return self.seconds is None and self.stopped_at is None


def accuracy(question: Question) -> float:
    """The relative error that no solver's own sense of the tolerance explains."""
    return max(1e-6, 10 * question.tolerance)


def slack(values: Array, question: Question) -> Array:
    """The distance within which another value is the same as each of these."""
    if question.absolute:
        # An eigenvalue's error is at most its condition number times the block's residual. The
        # non-Hermitian models have condition numbers below 10.
        return np.full(len(values), 10 * np.sqrt(len(values)) * question.tolerance)
    # A zero has no digits of its own, so it is measured by the largest value.
    return np.asarray(accuracy(question) * (abs(values) + 1e-2 * abs(values).max(initial=0)))


def are_independent(values: Array, gram: Array, question: Question, strict: bool) -> bool:
    """One vector returned twice would pass for two copies of an eigenvalue."""
    lengths = np.sqrt(abs(gram.diagonal()))
    if not lengths.all():
        return False
    cosines = gram / np.outer(lengths, lengths)
    if not question.hermitian:
        # The vectors of different values may be nearly parallel.
        cosines *= abs(values[:, None] - values) <= slack(values, question)
    least = np.linalg.eigvalsh(cosines).min(initial=1)
    return bool(least > (0.9 if question.hermitian and strict else 1e-6))


def check_pairs(answer: Answer, vectors: Array, workload: Workload, strict: bool) -> None:
    """Keeps the wanted pairs, and recomputes their residuals and independence.

    A strict check holds the residuals to the tolerance itself. The other one asks for a small
    backward error, since the tolerance of shift-and-invert is not on the given matrices.
    """
    question = workload.question
    lengths = np.linalg.norm(vectors, axis=0)
    if not (np.isfinite(answer.values).all() and np.isfinite(lengths).all() and lengths.all()):
        answer.values = answer.values[:0]
        answer.faults.append("zero or non-finite pairs")
        return
    scores = question.scores(answer.values)
    count, found = len(scores) if question.interval else question.count, np.isfinite(scores).sum()
    if found < count:
        lack = "a value outside" if question.interval else f"found {found} of {count} pairs"
        answer.faults.append(lack)
        return
    best = np.argsort(scores, kind="stable")[:count]
    answer.values = answer.values[best]
    values = answer.values if answer.values.imag.any() else answer.values.real
    vectors = np.take(vectors, best, axis=1) / lengths[best]

    terms = workload.terms(vectors)
    residuals = np.linalg.norm(sum(term * values**k for k, term in enumerate(terms)), axis=0)
    derivative = sum(term * (k * values ** (k - 1)) for k, term in enumerate(terms) if k)
    slopes = np.linalg.norm(derivative, axis=0)
    norms = sum(norm * abs(values) ** k for k, norm in enumerate(workload.norms))
    if question.absolute:
        allowed = question.tolerance + ROUNDING * norms
    elif strict:
        allowed = question.tolerance * abs(values) * slopes + ROUNDING * norms
    else:
        allowed = accuracy(question) * norms
    answer.residual = float((residuals / (1 if question.absolute else norms)).max(initial=0))
    if (residuals > allowed).any():
        answer.faults.append("residual above the tolerance")

    weighted = terms[0] if question.buckling else -terms[1] if question.hermitian else vectors
    if are_independent(values, vectors.conj().T @ weighted, question, strict):
        answer.radii = (residuals / slopes).tolist()
    else:
        answer.faults.append("dependent vectors")


def exact_values(workload: Workload) -> Array | None:
    """The wanted eigenvalues, where a formula gives them."""
    if workload.spectrum is None:
        return None
    question = workload.question
    scores = question.scores(workload.spectrum)
    count = np.isfinite(scores).sum() if question.interval else question.count
    return np.asarray(workload.spectrum[np.argsort(scores)[:count]])


def best_values(answers: list[Answer], question: Question) -> Array | None:
    """What stands in for the wanted eigenvalues without a formula.

    Independent eigenpairs can only be fewer than the wanted ones, or score worse. So each place
    goes to the sound answer whose value, with its radius, bounds that score most tightly.
    """
    sound = [answer for answer in answers if answer.radii is not None and not answer.faults]
    if not sound:
        return None
    count = max(len(answer.values) for answer in sound)
    full = [answer for answer in sound if len(answer.values) == count]
    values = np.array([answer.values for answer in full])
    bounds = question.scores(values) + np.array([answer.radii for answer in full])
    return np.asarray(values[bounds.argmin(axis=0), np.arange(count)])


def faults_of(answer: Answer, question: Question, wanted: Array | None) -> list[str]:
    """Its own, and whether it skips one of the wanted values, or a copy of one."""
    if wanted is None or answer.radii is None:
        return answer.faults
    if len(answer.values) == len(wanted):
        errors = question.scores(answer.values) - question.scores(wanted)
        allowed = slack(wanted, question)
        missed, wrong = any(errors > allowed), any(errors < -allowed)
    else:
        missed, wrong = len(answer.values) < len(wanted), True
    if missed or wrong:
        return [*answer.faults, "missed an eigenvalue" if missed else "wrong eigenvalue"]
    return answer.faults
