"""The model problems, with an absolute tolerance that means the same to every solver."""

import problems
from questions import Question, Workload

TEN_LOWEST = Question(10, absolute=True)


def spin(sites: int, _seed: int) -> Workload:
    return Workload(problems.spin(sites), TEN_LOWEST)


def convection(side: int, winds: tuple[float, ...], question: Question) -> Workload:
    spectrum = problems.convection_spectrum(side, winds)
    return Workload(problems.convection(side, winds), question, spectrum=spectrum)


def laplace3d(side: int, _seed: int) -> Workload:
    return convection(side, (0.0, 0.0, 0.0), TEN_LOWEST)


def convdiff3d(side: int, _seed: int) -> Workload:
    return convection(side, (1.0, 2.0, 3.0), Question(6, hermitian=False, absolute=True))


def irregular(rows: int, seed: int) -> Workload:
    return Workload(problems.irregular(rows, seed), TEN_LOWEST)


def irregular_shuffled(rows: int, seed: int) -> Workload:
    return Workload(problems.irregular(rows, seed, shuffled=True), TEN_LOWEST)
