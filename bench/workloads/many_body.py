"""Interacting spins, electrons and photons. An operator's product is a function of this module, so
that it can be pickled."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from questions import Array, Matrix, Question, Workload, called
from scipy.sparse.linalg import LinearOperator


class HalfFilled:
    """The ascending bit patterns in which half of the sites are occupied, or have their spin up."""

    def __init__(self, sites: int) -> None:
        patterns = np.arange(1 << sites)
        self.sites = sites
        self.states = patterns[sum(patterns >> site & 1 for site in range(sites)) == sites // 2]
        self.occupied = self.states[:, None] >> np.arange(sites) & 1

    def swaps(self, reach: int = 1, ring: bool = False) -> Matrix:
        """1 between states that differ by the exchange of two sites so far apart."""
        first = np.arange(self.sites if ring else self.sites - reach)
        second = (first + reach) % self.sites
        rows, bonds = np.nonzero(self.occupied[:, first] != self.occupied[:, second])
        swapped = self.states[rows] ^ (1 << first | 1 << second)[bonds]
        places = rows, np.searchsorted(self.states, swapped)
        return sp.csr_matrix((np.ones(len(rows)), places), shape=(len(self.states),) * 2)

    def heisenberg(self, reach: int = 1, ring: bool = True) -> Matrix:
        flips, bonds = self.swaps(reach, ring) / 2, self.sites if ring else self.sites - reach
        # Each bond gives 1/4, less 1/2 if its spins are opposed.
        return flips + sp.diags(bonds / 4 - flips @ np.ones(len(self.states)))

    def random_field(self, strength: float, seed: int) -> Matrix:
        field = np.random.RandomState(seed).uniform(-strength, strength, self.sites)
        return sp.diags((self.occupied - 0.5) @ field)


def hubbard(sites: int, seed: int) -> Workload:
    """The ground state of a half-filled, weakly disordered Hubbard chain with U = 4."""
    basis = HalfFilled(sites)
    disorder = basis.occupied @ np.random.RandomState(seed).uniform(-0.1, 0.1, sites)
    one_spin = sp.diags(disorder) - basis.swaps()
    repulsion = sp.diags(4.0 * (basis.occupied @ basis.occupied.T).ravel())
    return Workload(sp.kronsum(one_spin, one_spin) + repulsion, Question(1))


def ring_in_field(sites: int, seed: int) -> Matrix:
    basis = HalfFilled(sites)
    return basis.heisenberg() + basis.random_field(0.05, seed)


def ground(sites: int, seed: int) -> Workload:
    """The ground state of a Heisenberg ring in a weak random field."""
    return called("eigsh", ring_in_field(sites, seed), k=1, which="SA")


def ground_free(sites: int, seed: int) -> Workload:
    """The same from an operator, to six digits."""
    matrix = ring_in_field(sites, seed)
    operator = LinearOperator(matrix.shape, matrix.dot, dtype=float)
    return called("eigsh", operator, k=1, which="SA", tol=1e-6)


def gradient_difference(matrix: Matrix, point: Array, direction: Array) -> Array:
    step = 1e-3
    ahead, here = (matrix @ x + 0.1 * x**3 for x in (point + step * direction.ravel(), point))
    return np.asarray((ahead - here) / step)


def differences(sites: int, seed: int) -> Workload:
    """A Hessian from differences of gradients, as in a search for saddle points. It is linear and
    symmetric to four digits only."""
    matrix = ring_in_field(sites, seed)
    point = np.random.RandomState(seed).randn(matrix.shape[0])
    hessian = LinearOperator(matrix.shape, partial(gradient_difference, matrix, point), dtype=float)
    return called("eigsh", hessian, k=1, which="SA", tol=1e-3)


def sweep(sites: int, seed: int) -> Workload:
    """The ground states of a ring at 11 couplings between second neighbours."""
    basis = HalfFilled(sites)
    near, far = basis.heisenberg(1), basis.heisenberg(2)
    couplings = np.linspace(0, np.random.RandomState(seed).uniform(0.18, 0.22), 11)
    return called("eigsh", *(near + coupling * far for coupling in couplings), k=1, which="SA")


def localized(sites: int, seed: int) -> Workload:
    """Many-body localization: the middle of the spectrum of a strongly disordered chain."""
    basis = HalfFilled(sites)
    matrix = basis.heisenberg(ring=False) + basis.random_field(3, seed)
    return called("eigsh", matrix, k=50, sigma=0.0)


def kerr(levels: int, seed: int) -> Workload:
    """The steady state and the gap of a driven, lossy Kerr resonator, from its Liouvillian."""
    a, one, photons = sp.diags(np.sqrt(np.arange(1, levels)), 1), sp.identity(levels), levels / 12
    drive = np.random.RandomState(seed).uniform(2.4, 2.6) * np.sqrt(photons)
    hamiltonian = -10 * a.T @ a + 5 / photons * a.T @ a.T @ a @ a + drive * (a + a.T)
    drift = -1j * hamiltonian - a.T @ a / 2
    liouvillian = sp.csr_matrix(sp.kron(one, drift) + sp.kron(drift.conj(), one) + sp.kron(a, a))
    return called("eigs", liouvillian, k=4, sigma=1e-3)


def two_block_product(levels: Array, left: Array, right: Array, coupling: float, x: Array) -> Array:
    state = x.reshape(levels.shape)
    return np.ravel((levels - 10) * state + coupling * (left @ state @ right).sum(axis=0))


def inner_loop(bond: int, seed: int) -> Workload:
    """As in DMRG: five operators of dense products, each near the last, at a loose tolerance."""
    blocks = np.random.RandomState(seed).randn(2, 3, bond, bond)
    left, right = (blocks + blocks.swapaxes(2, 3)) / np.sqrt(8 * bond) / 3
    levels = 3 * np.sqrt(np.add.outer(np.arange(bond), np.arange(bond)) / bond)
    products = (partial(two_block_product, levels, left, right, 1 + 1e-4 * i) for i in range(5))
    operators = (LinearOperator((bond**2,) * 2, product, dtype=float) for product in products)
    return called("eigsh", *operators, k=1, which="SA", tol=1e-5)
