"""Solids and rooms of equal trilinear cubes."""

from dataclasses import replace
from itertools import product

import numpy as np
from questions import Array, Matrix, Question, Workload

from workloads.assembly import assemble, for_each_axis, renumbered, restrict, unknowns_of

NO_AXIS = -1


def mesh(filled: Array) -> tuple[Array, Array]:
    """The eight nodes of each filled voxel, and the nodes' places on the grid."""
    corners = np.argwhere(filled)[:, None] + np.array(list(product((0, 1), repeat=3)))
    shape = tuple(np.add(filled.shape, 1))
    labels, cells = renumbered(np.ravel_multi_index(tuple(corners.transpose(2, 0, 1)), shape))
    return cells.astype(np.int32), np.transpose(np.unravel_index(labels, shape))


def integral(left: int, right: int) -> Array:
    """Over the unit cube, of the products of shape functions, derived along these two axes."""
    slope_by_value = np.array([[-1, -1], [1, 1]]) / 2
    on_line = {
        (False, False): np.array([[2, 1], [1, 2]]) / 6,
        (True, False): slope_by_value,
        (False, True): slope_by_value.T,
        (True, True): np.array([[1, -1], [-1, 1]]),
    }
    x, y, z = (on_line[axis == left, axis == right] for axis in range(3))
    return np.kron(np.kron(x, y), z)


MASS = integral(NO_AXIS, NO_AXIS)
LAPLACIAN = integral(0, 0) + integral(1, 1) + integral(2, 2)


def drilled_block(side: int, seed: int) -> tuple[Matrix, Matrix, Array]:
    """Stiffness, mass and nodes of a block with two bores, steel below and aluminium above."""
    random = np.random.RandomState(seed)
    x, y, z = np.indices((2 * side, side, side)) / side
    filled = np.ones(x.shape, bool)
    for along in (0.55, 1.4):
        across, radius = random.uniform(0.4, 0.6), random.uniform(0.15, 0.25)
        filled &= np.hypot(x - along, y - across) > radius
    cells, nodes = mesh(filled)

    lame, shear = 0.3 / (1.3 * 0.4), 1 / 2.6  # of a unit modulus, with Poisson's ratio 0.3
    element = np.empty((8, 3, 8, 3))
    for i, j in product(range(3), repeat=2):
        element[:, i, :, j] = lame * integral(i, j) + shear * integral(j, i)
        element[:, i, :, j] += shear * (i == j) * LAPLACIAN
    metres, steel = 0.1 / side, z[filled][:, None] < 0.4
    moduli, densities = np.where(steel, 210e9, 70e9), np.where(steel, 7850, 2700)
    stiffness = assemble(unknowns_of(cells, 3), metres * moduli * element.ravel())
    return stiffness, for_each_axis(assemble(cells, metres**3 * densities * MASS.ravel())), nodes


def solid(side: int, seed: int) -> Workload:
    """The modes of a part that is clamped at one end."""
    stiffness, mass, nodes = drilled_block(side, seed)
    free = np.repeat(nodes[:, 0] > 0, 3)
    return Workload(restrict(stiffness, free), Question(20), restrict(mass, free))


def free_solid(side: int, seed: int) -> Workload:
    """The same part without supports, so six rigid-body modes come first."""
    stiffness, mass, _ = drilled_block(side, seed)
    return Workload(stiffness, Question(20, shift=-1e6), mass)


def cavity(side: int, seed: int) -> Workload:
    """The acoustic modes of an L-shaped room near a frequency. A few hundred lie below it."""
    x, y, _ = np.indices((int(1.4 * side), side, int(0.7 * side))) / side
    corner = np.random.RandomState(seed).uniform(0.6, 0.8)
    cells, _ = mesh((x < corner + 0.3) | (y < corner))
    stiffness, mass = (
        assemble(cells, np.tile(element, (len(cells), 1)))
        for element in (LAPLACIAN / side, MASS / side**3)
    )
    return Workload(stiffness, Question(20, target=600.0), mass)


def band(side: int, seed: int) -> Workload:
    """Every mode of that room between two frequencies."""
    return replace(cavity(side, seed), question=Question(interval=(500.0, 850.0)))
