"""The matrices of `bjd -model` and an irregular one, built with SciPy. The tests use them too."""

import numpy as np
import scipy.sparse as sp
from questions import Array, Matrix
from scipy.spatial import KDTree


def spin(sites: int) -> Matrix:
    """The open Heisenberg chain, on the ascending bit patterns with half of the spins up."""
    by_ups = {0: np.zeros(1, np.int32)}
    for site in range(sites):
        none = np.zeros(0, np.int32)
        by_ups = {
            ups: np.concatenate([by_ups.get(ups, none), by_ups.get(ups - 1, none) | 1 << site])
            for ups in range(sites // 2 + 1)
        }
    states = by_ups[sites // 2]
    # Moving an up spin one site higher keeps the order of the states, so on each bond the i-th
    # state with 01 is coupled to the i-th with 10.
    rows, columns = (
        np.concatenate(
            [np.flatnonzero(states >> bond & 3 == bits) for bond in range(sites - 1)],
            dtype=np.int32,
            casting="same_kind",
        )
        for bits in (0b01, 0b10)
    )
    flips = sp.csr_matrix((np.full(len(rows), 0.5), (rows, columns)), shape=(len(states),) * 2)
    flips += flips.T
    # Each bond gives 1/4, less 1/2 if its spins are opposed.
    return flips + sp.diags((sites - 1) / 4 - flips @ np.ones(len(states)))


def on_grid(side: int, stencils: list[dict[int, float]]) -> Matrix:
    """The sum of one stencil {offset: weight} per axis of a cube; the first axis runs fastest."""
    diagonals: dict[int, Array] = {}
    for axis, stencil in enumerate(stencils):
        position = np.arange(side**3) // side**axis % side
        for step, weight in stencil.items():
            # The DIA format indexes a diagonal by column.
            inside = (position >= step) & (position < side + step)
            offset = step * side**axis
            diagonals[offset] = diagonals.get(offset, 0.0) + weight * inside
    return sp.dia_matrix((list(diagonals.values()), list(diagonals)), shape=(side**3,) * 2)


def convection(side: int, winds: tuple[float, ...]) -> Matrix:
    drifts = [wind / (side + 1) for wind in winds]
    return on_grid(side, [{-1: -1 - drift, 0: 2, 1: -1 + drift} for drift in drifts])


def convection_spectrum(side: int, winds: tuple[float, ...]) -> Array:
    """All sums of one eigenvalue per axis; a tridiagonal (b, a, c) has a - 2 sqrt(bc) cos."""
    cosines = np.cos(np.pi * np.arange(1, side + 1) / (side + 1))
    x, y, z = (2 - 2 * np.sqrt(1 - (wind / (side + 1)) ** 2 + 0j) * cosines for wind in winds)
    return np.asarray(np.add.outer(np.add.outer(x, y), z)).ravel()


def anderson(side: int, seed: int = 1) -> Matrix:
    """Periodic, with hopping 1 and disorder 16.5."""
    ring = dict.fromkeys((1 - side, -1, 1, side - 1), 1.0)
    disorder = 16.5 * (np.random.RandomState(seed).rand(side**3) - 0.5)
    return on_grid(side, [ring] * 3) + sp.diags(disorder)


def irregular(rows: int, seed: int = 1, shuffled: bool = False) -> Matrix:
    """The Laplacian of the 8-nearest-neighbour graph of random points in a cube, with weights from
    0.5 to 1.5, plus a parabolic potential. Unless shuffled, the points are numbered cell by cell
    of a grid, which gives the rows the locality of an ordinary mesh."""
    neighbours = 8
    random = np.random.default_rng(seed)
    points = random.random((rows, 3))
    near = KDTree(points).query(points, neighbours + 1, workers=-1)[1][:, 1:].ravel()
    starts = np.arange(rows + 1) * neighbours
    graph = sp.csr_matrix((random.uniform(0.5, 1.5, len(near)), near, starts), shape=(rows, rows))
    graph = graph.maximum(graph.T)
    potential = 0.1 * ((points - (0.3, 0.45, 0.6)) ** 2).sum(axis=1)
    matrix = sp.csr_matrix(sp.diags(graph @ np.ones(rows) + potential) - graph)
    order = np.lexsort((points * (rows / neighbours) ** (1 / 3)).astype(int).T)
    return matrix if shuffled else matrix[order][:, order]
