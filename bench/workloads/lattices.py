"""One quantum particle on a lattice or a grid."""

import numpy as np
import problems
import scipy.sparse as sp
from questions import Question, Workload, called


def anderson(side: int, seed: int) -> Workload:
    """The middle of a 3-D spectrum, where a factorization's time grows with the rows squared."""
    return Workload(problems.anderson(side, seed), Question(5, target=0.0))


def window(side: int, seed: int) -> Workload:
    """Every state of that model in a window that holds about 200."""
    half = round(1870 / side**3, 5)
    return Workload(problems.anderson(side, seed), Question(interval=(-half, half)))


def hall(side: int, seed: int) -> Workload:
    """The states near the Fermi energy of a disordered plane in a magnetic field."""
    step, phases = sp.eye(side, k=1), np.exp(2j * np.pi * 0.05 * np.arange(side))
    hops = sp.kron(step, sp.identity(side)) + sp.kron(sp.diags(phases), step)
    disorder = sp.diags(np.random.RandomState(seed).uniform(-0.5, 0.5, side**2))
    return Workload(disorder - hops - hops.conj().T, Question(20, target=-3.1))


def molecule(side: int, seed: int) -> Workload:
    """Many electrons' states among 40 atoms, by differences of sixth order."""
    stencil = np.array([-2, 27, -270, 490, -270, 27, -2]) / 180
    line = sp.diags(stencil, range(-3, 4), (side, side)) * (side / 20) ** 2 / 2
    grid = np.indices((side,) * 3).reshape(3, -1).T * 20 / side
    potential = np.zeros(len(grid))
    for atom in np.random.RandomState(seed).uniform(4, 16, (40, 3)):
        potential -= 3 * np.exp(-((grid - atom) ** 2).sum(axis=1) / 2)
    return Workload(sp.kronsum(sp.kronsum(line, line), line) + sp.diags(potential), Question(150))


def majorana(sites: int, seed: int) -> Workload:
    """The Bogoliubov-de Gennes matrix of a topological wire: two zero modes, then a gap."""
    one, x, z = np.identity(2), np.array([[0, 1], [1, 0]]), np.diag([1, -1])
    y = 1j * x @ z
    potential = sp.diags(2 + np.random.RandomState(seed).uniform(-0.05, 0.05, sites))
    field_and_pairing = 0.25 * np.kron(one, x) + 0.1 * np.kron(x, one)
    on_site = sp.kron(potential, np.kron(z, one)) + sp.kron(sp.identity(sites), field_and_pairing)
    hops = sp.kron(sp.eye(sites, k=1), 0.15j * np.kron(z, y) - np.kron(z, one))
    return called("eigsh", sp.csc_matrix(on_site + hops + hops.conj().T), k=10, sigma=0.0)
