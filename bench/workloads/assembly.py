"""What all finite elements share: summing their matrices, and fixing unknowns."""

import numpy as np
import scipy.sparse as sp
from questions import Array, Matrix


def scatter(rows: Array, blocks: Array, columns: Array) -> Matrix:
    """The sum of the dense blocks[e], each on its rows[e] and columns[e]."""
    places = np.repeat(rows, columns.shape[1], 1).ravel(), np.tile(columns, rows.shape[1]).ravel()
    return sp.csr_matrix((blocks.ravel(), places))


def symmetric(matrix: Matrix) -> Matrix:
    """Sums in different orders leave the two triangles unequal in their last bits."""
    return sp.csr_matrix(matrix + matrix.T) / 2


def assemble(unknowns: Array, blocks: Array) -> Matrix:
    return symmetric(scatter(unknowns, blocks, unknowns))


def restrict(matrix: Matrix, kept: Array) -> Matrix:
    return sp.csr_matrix(matrix)[kept][:, kept]


def unknowns_of(cells: Array, per_node: int) -> Array:
    """Those of a node are adjacent."""
    unknowns = per_node * cells[:, :, None] + np.arange(per_node)
    return np.asarray(unknowns.reshape(len(cells), -1), np.int32)


def for_each_axis(matrix: Matrix) -> Matrix:
    """From one unknown at each node to three."""
    return sp.kron(matrix, sp.identity(3), "csr")


def renumbered(cells: Array) -> tuple[Array, Array]:
    """The labels that occur, in ascending order, and the cells with places in that list."""
    labels, places = np.unique(cells.ravel(), return_inverse=True)
    return labels, places.reshape(cells.shape)


def lame_constants(young: float, poisson: float) -> tuple[float, float]:
    """Lame's first constant, and the shear modulus."""
    return young * poisson / ((1 + poisson) * (1 - 2 * poisson)), young / (2 + 2 * poisson)
