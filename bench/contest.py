"""The answers of all solvers to one workload: which are right, who won, and who must still run."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from answers import Answer, best_values, exact_values, faults_of
from questions import Array, Question, Workload
from solvers import BJD

# A peer has clearly lost when it takes this much longer than the best one.
LOSING_FACTOR, LOSING_SECONDS = 1.2, 0.2


@dataclass
class Contest:
    question: Question
    rows: int
    norms: list[float]  # they tell a workload from a changed one
    exact: Array | None
    answers: dict[str, list[Answer]] = field(default_factory=dict)

    @staticmethod
    def about(workload: Workload) -> "Contest":
        rows = workload.matrix.shape[0]
        return Contest(workload.question, rows, workload.norms, exact_values(workload))

    def has_problem_of(self, other: "Contest") -> bool:
        if (self.question, self.rows) != (other.question, other.rows):
            return False
        return bool(np.allclose(self.norms, other.norms, rtol=1e-10, atol=0))

    def wanted(self) -> Array | None:
        if self.exact is not None:
            return self.exact
        return best_values([each for runs in self.answers.values() for each in runs], self.question)

    def faults(self, solver: str) -> list[str]:
        wanted, answers = self.wanted(), self.answers[solver]
        return sorted({fault for a in answers for fault in faults_of(a, self.question, wanted)})

    def went_wrong(self) -> bool:
        """A peer may be slow or wrong, but one that cannot run flatters bjd."""
        return any(
            self.faults(solver) if solver in BJD else answers[-1].failed
            for solver, answers in self.answers.items()
        )

    def seconds(self, solver: str) -> float | None:
        """The median of the rounds, if each gave an answer."""
        times = [answer.seconds for answer in self.answers[solver] if answer.seconds is not None]
        return median(times) if len(times) == len(self.answers[solver]) else None

    def peers(self) -> list[str]:
        return [solver for solver in self.answers if solver not in BJD]

    def right_peers(self) -> dict[str, float]:
        """With their times, the fastest first."""
        timed = sorted((seconds, peer) for peer in self.peers() if (seconds := self.seconds(peer)))
        return {peer: seconds for seconds, peer in timed if not self.faults(peer)}

    def losing_time(self, peer: str) -> float | None:
        """After which it cannot be the best peer."""
        others = [seconds for other, seconds in self.right_peers().items() if other != peer]
        return LOSING_FACTOR * others[0] + LOSING_SECONDS if others else None

    def next_solver(
        self, entrants: Iterable[str], rounds: int, timeout: float, stop_losers: bool
    ) -> str | None:
        """They take turns. One that gave no answer is out, unless it was stopped too early: the
        time limit may have grown since, or the peer that outran it may have proved wrong."""
        best = min(self.right_peers().values(), default=timeout) if stop_losers else timeout
        due = {}
        for solver in entrants:
            answers = self.answers.get(solver, [])
            if answers and answers[-1].seconds is None:
                stopped_at = answers[-1].stopped_at
                if stopped_at and stopped_at < (timeout if solver in BJD else min(best, timeout)):
                    due[solver] = len(answers) - 1
            elif len(answers) < rounds:
                due[solver] = len(answers)
        return min(due, key=due.__getitem__, default=None)

    def add(self, solver: str, answer: Answer) -> None:
        """It replaces a run that was stopped."""
        earlier = [each for each in self.answers.get(solver, []) if each.seconds is not None]
        self.answers[solver] = [*earlier, answer]
