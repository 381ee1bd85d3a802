"""Named sets of comparisons, with the lead that bjd aims for in each."""

from dataclasses import dataclass
from importlib.util import find_spec

from problems import MODELS, Vibration


@dataclass(frozen=True)
class Goal:
    """The fastest of the peers takes at least `ratio` times as long as the contender."""

    ratio: float
    peers: tuple[str, ...]
    contender: str = "bjd"


@dataclass(frozen=True)
class Case:
    problem: str
    device: str
    goals: tuple[Goal, ...]


KRYLOV_SCHUR = ("krylovschur", "krylovschur-40")
SHIFT_INVERT = ("sinvert-lu", "sinvert-cholesky")
CPU_PEERS = (*KRYLOV_SCHUR, "jd", "primme")
CHOLMOD = ("sinvert-cholmod",)
GPU_PEERS = ("cupy", "krylovschur-40", "jd")

# SLEPc's Jacobi-Davidson is left out on the spin chain on the CPU: it is by far the slowest there.
SUITES = {
    "basic-cpu": [
        Case("spin:22", "cpu", (Goal(1, KRYLOV_SCHUR),)),
        Case("laplace3d:80", "cpu", (Goal(1, KRYLOV_SCHUR),)),
    ],
    "basic-gpu": [
        Case("spin:24", "cuda", (Goal(1, ("cupy",)),)),
        Case("laplace3d:160", "cuda", (Goal(1, ("cupy",)),)),
    ],
    "general": [
        Case("convdiff3d:60", "cpu", (Goal(1, KRYLOV_SCHUR),)),
        Case("anderson:30", "cpu", (Goal(1 / 1.5, SHIFT_INVERT),)),
    ],
    "speed-cpu": [
        Case(
            "spin:22",
            "cpu",
            (Goal(2, (*KRYLOV_SCHUR, "primme")), Goal(1.3, ("primme",), "bjd-minres")),
        ),
        Case("laplace3d:80", "cpu", (Goal(3, (*CPU_PEERS, "lobpcg-gamg")), Goal(3.5, ("jd",)))),
        Case("irregular:400000", "cpu", (Goal(1.5, ("krylovschur-40",)),)),
    ],
    "vibration": [
        Case("solid:30", "cpu", (Goal(3, CHOLMOD),)),
        Case("free-solid:24", "cpu", (Goal(2.5, CHOLMOD),)),
        Case("membrane:550", "cpu", (Goal(3, CHOLMOD),)),
        Case("plate:150", "cpu", (Goal(1.5, CHOLMOD),)),
    ],
    "speed-gpu": [
        Case("spin:24", "cuda", (Goal(3, GPU_PEERS), Goal(12, ("jd",), "bjd-minres"))),
        Case("laplace3d:160", "cuda", (Goal(7, GPU_PEERS),)),
    ],
}


def optional_peers(model: str) -> tuple[str, ...]:
    """Those that run beside the others if they are installed, and that no goal depends on."""
    suits = isinstance(MODELS[model], Vibration)
    return ("eigsh-pardiso",) if suits and find_spec("pypardiso") else ()


def default_peers(model: str, device: str) -> tuple[str, ...]:
    """The peers that suit a model, for a problem outside the suites."""
    if isinstance(MODELS[model], Vibration):
        return CHOLMOD
    if model == "convdiff3d":
        return KRYLOV_SCHUR
    if model == "anderson":
        return SHIFT_INVERT
    if device == "cuda":
        return GPU_PEERS
    # Multigrid needs a positive definite matrix.
    return CPU_PEERS if model == "spin" else (*CPU_PEERS, "lobpcg-gamg")
