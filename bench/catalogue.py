"""The workloads by name, with their sizes and the peers that are worth running on each."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from questions import Workload
from workloads import (
    bricks,
    fields,
    graphs,
    lattices,
    learning,
    many_body,
    models,
    tetrahedra,
    thin_structures,
)


@dataclass(frozen=True)
class Entry:
    build: Callable[[int, int], Workload]
    size: int
    small: int  # a size that every solver takes in an instant
    peers: tuple[str, ...]  # the likeliest winner first, whose time then limits the others
    seed: int = 1
    label: str = ""  # as the user wrote it

    @property
    def name(self) -> str:
        return self.build.__name__

    @property
    def key(self) -> str:
        """The same for all ways to write it."""
        return f"{self.name}-{self.size}-{self.seed}"


DEFINITE = ("pardiso", "cholmod")
INDEFINITE = ("pardiso-indefinite", "mumps")
COMPLEX_INDEFINITE = ("pardiso-indefinite", "mumps-lu")
KRYLOV = ("krylov", "krylov-40")
ITERATIVE = (*KRYLOV, "jd", "primme")
WITH_MULTIGRID = (*ITERATIVE, "lobpcg-gamg")  # which needs a definite matrix
PACKAGES = ("scipy", "primme")
GPU_PEERS = ("cupy", "krylov-40", "jd")

RACE = {
    "modes": [
        Entry(bricks.solid, 30, 5, DEFINITE),
        Entry(bricks.free_solid, 24, 5, DEFINITE),
        Entry(thin_structures.plate, 150, 14, DEFINITE),
        Entry(thin_structures.membrane, 550, 30, DEFINITE),
        Entry(tetrahedra.bracket, 40, 6, DEFINITE),
        Entry(tetrahedra.mount, 17, 4, DEFINITE),
        Entry(thin_structures.barrel, 96, 8, DEFINITE),
        Entry(thin_structures.tower, 9, 2, DEFINITE),
        Entry(tetrahedra.sector, 20, 8, ("pardiso",)),
        Entry(tetrahedra.multipliers, 26, 6, ("pardiso-indefinite",)),
        Entry(thin_structures.barrel_buckling, 96, 8, ("pardiso",)),
    ],
    "inside": [
        Entry(bricks.cavity, 50, 10, INDEFINITE),
        Entry(lattices.hall, 400, 30, COMPLEX_INDEFINITE),
        Entry(lattices.anderson, 40, 9, INDEFINITE),
        Entry(graphs.glass, 60_000, 800, INDEFINITE),
        Entry(bricks.band, 36, 8, ("slicing-split",)),
        Entry(lattices.window, 32, 9, ("slicing-split",)),
        Entry(tetrahedra.maxwell, 22, 5, ("pardiso-indefinite",)),
    ],
    "general": [
        Entry(fields.reactor, 150, 20, ("mumps-lu", "krylov-40")),
        Entry(fields.open_ring, 170, 16, COMPLEX_INDEFINITE),
        Entry(fields.channel, 80, 10, ("mumps-lu",)),
        Entry(tetrahedra.damped, 24, 6, ("pardiso",)),
    ],
    "products": [
        Entry(graphs.network, 300_000, 2000, KRYLOV),
        Entry(graphs.embedding, 200_000, 2000, KRYLOV),
        Entry(many_body.hubbard, 12, 8, KRYLOV),
        Entry(lattices.molecule, 44, 11, KRYLOV),
        Entry(graphs.markov, 300_000, 2000, KRYLOV),
    ],
    "calls": [
        Entry(graphs.roll, 30_000, 1000, ("scipy",)),
        Entry(many_body.ground, 20, 12, PACKAGES),
        Entry(many_body.sweep, 18, 12, PACKAGES),
        Entry(many_body.localized, 14, 12, ("scipy",)),
        Entry(many_body.kerr, 100, 30, ("scipy",)),
        Entry(lattices.majorana, 4000, 300, ("scipy",)),
        Entry(graphs.msm, 70, 30, ("scipy",)),
        Entry(learning.topics, 200_000, 3000, ("scipy",)),
        Entry(learning.kernel, 6000, 600, ("scipy",)),
        Entry(learning.affinity, 3000, 600, ("scipy",)),
    ],
    "operators": [
        Entry(many_body.ground_free, 18, 12, PACKAGES),
        Entry(many_body.differences, 18, 12, PACKAGES),
        Entry(many_body.inner_loop, 150, 30, PACKAGES),
        Entry(learning.pca, 20_000, 1000, ("scipy",)),
    ],
}
MODELS = [
    Entry(models.spin, 22, 10, ITERATIVE),
    Entry(models.laplace3d, 80, 8, WITH_MULTIGRID),
    Entry(models.convdiff3d, 60, 8, KRYLOV),
    Entry(models.irregular, 400_000, 1000, WITH_MULTIGRID),
    Entry(models.irregular_shuffled, 400_000, 1000, WITH_MULTIGRID),
]
ENTRIES = {entry.name: entry for group in (*RACE.values(), MODELS) for entry in group}

# The workloads of a suite, each with the solvers that run beside bjd.
SUITES: dict[str, dict[str, tuple[str, ...]]] = {
    "basic-cpu": {"spin:22": KRYLOV, "laplace3d:80": KRYLOV},
    "speed-cpu": {
        # SLEPc's Jacobi-Davidson is by far the slowest here.
        "spin:22": ("bjd-minres", *KRYLOV, "primme"),
        "laplace3d:80": WITH_MULTIGRID,
        "irregular:400000": ("krylov-40",),
    },
    "vibration": dict.fromkeys(("solid", "free_solid", "membrane", "plate"), DEFINITE),
    "basic-gpu": {"spin:24": ("cupy",), "laplace3d:160": ("cupy",)},
    "speed-gpu": {"spin:24": ("bjd-minres", *GPU_PEERS), "laplace3d:160": GPU_PEERS},
}


def find(text: str, small: bool = False) -> Entry:
    """The entry NAME[:SIZE[:SEED]]. With `small`, its small size replaces any other."""
    name, *words = text.split(":")
    if name not in ENTRIES:
        raise ValueError(f"there is no workload {name}")
    if len(words) > 2 or not all(word.isdecimal() for word in words):
        raise ValueError(f"{text} is not NAME[:SIZE[:SEED]]")
    entry = ENTRIES[name]
    if small:
        words = [str(entry.small), *words[1:]]
    size, seed = [*map(int, words), *(entry.size, entry.seed)[len(words) :]]
    return replace(entry, size=size, seed=seed, label=":".join([name, *words]))


def expand(word: str, device: str, small: bool) -> list[Entry]:
    """The workloads of a suite, of a group, of the whole race, or the one that is named."""
    if word in SUITES:
        return [replace(find(text, small), peers=peers) for text, peers in SUITES[word].items()]
    if word == "all":
        return [entry for group in RACE for entry in expand(group, device, small)]
    texts = [entry.name for entry in RACE[word]] if word in RACE else [word]
    entries = [find(text, small) for text in texts]
    if device == "cuda":
        # The peers on a GPU find the low end of a Hermitian spectrum.
        return [replace(e, peers=GPU_PEERS) if "jd" in e.peers else e for e in entries]
    return entries
