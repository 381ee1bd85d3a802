"""Finite-element models of any size, in SI units: a solid, a plate, a beam and a membrane."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.spatial import Delaunay

Array = NDArray[Any]
Matrix = Any  # SciPy's CSR matrix
Support = Literal["clamped", "pinned", "free"]

YOUNG, POISSON, DENSITY = 210e9, 0.3, 7850.0  # steel
SOLID_SIDES = (1.6, 1.0, 0.7)
PLATE_SIDES, PLATE_THICKNESS = (1.3, 1.0), 0.01
PLATE_RIGIDITY = YOUNG * PLATE_THICKNESS**3 / (12 * (1 - POISSON**2))
BEAM_LENGTH, BEAM_AREA, BEAM_INERTIA = 2.0, 4e-4, 4e-4**2 / 12
MEMBRANE_SIDES, MEMBRANE_TENSION, MEMBRANE_DENSITY = (1.3, 1.0), 2000.0, 0.25
ELEMENTS_AT_ONCE = 20000


@dataclass(frozen=True)
class Structure:
    """The matrices of all unknowns, and a mask of those that the supports fix. `geometric` is the
    G of (K + lambda G) x = 0 under a unit compression."""

    stiffness: Matrix
    mass: Matrix
    fixed: Array
    geometric: Matrix | None = None

    def supported(self) -> "Structure":
        """Without the rows and columns of the fixed unknowns."""
        free = np.flatnonzero(~self.fixed)
        stiffness, mass, geometric = (
            None if matrix is None else sp.csr_matrix(matrix)[free][:, free]
            for matrix in (self.stiffness, self.mass, self.geometric)
        )
        return Structure(stiffness, mass, self.fixed[free], geometric)


def assemble(unknowns: Array, blocks: Array, rows: int) -> Matrix:
    """The sum of the elements' symmetric matrices blocks[e] on their unknowns[e]."""
    width = unknowns.shape[1]
    places = np.repeat(unknowns, width, axis=1).ravel(), np.tile(unknowns, width).ravel()
    return sp.csr_matrix((blocks.ravel(), places), shape=(rows, rows))


def symmetric(matrix: Matrix) -> Matrix:
    """Sums in different orders leave the two triangles unequal in their last bits."""
    return sp.csr_matrix((matrix + matrix.T) / 2)


def hexahedra(corners: Array) -> tuple[Array, Array]:
    """The stiffness (24 x 24) and scalar mass (8 x 8) of trilinear elements with the nodes
    corners[e], by Gauss's rule of 2 x 2 x 2 points."""
    signs = np.array(list(product((-1.0, 1.0), repeat=3)))
    factors = (1 + signs[:, None] * signs / np.sqrt(3)) / 2  # point, node, axis
    shapes = factors.prod(axis=2)
    slopes = shapes[:, :, None] / factors * signs / 2
    jacobians = np.einsum("pna,enx->epxa", slopes, corners)
    volumes = np.linalg.det(jacobians)
    gradients = (slopes @ np.linalg.inv(jacobians)).reshape(-1, 8, 24)
    # moments[e, m, i, n, j] is the integral of d_i N_m d_j N_n.
    moments = (gradients.transpose(0, 2, 1) * volumes[:, None]) @ gradients
    moments = moments.reshape(-1, 8, 3, 8, 3)
    shear = YOUNG / (2 * (1 + POISSON))
    lame = 2 * shear * POISSON / (1 - 2 * POISSON)
    traces = np.einsum("emini,jk->emjnk", moments, np.eye(3))
    stiffness = lame * moments + shear * (moments.transpose(0, 1, 4, 3, 2) + traces)
    return stiffness.reshape(-1, 24, 24), DENSITY * (shapes.T * volumes[:, None]) @ shapes


def solid(side: int, clamped: bool = True) -> Structure:
    """A block of side^3 distorted hexahedra, clamped on the face x = 0 or free. The three unknowns
    of a node are adjacent."""
    grid = np.indices((side + 1,) * 3).reshape(3, -1).T
    inside = (grid > 0) & (grid < side)
    jitter = np.random.default_rng(1).uniform(-0.2, 0.2, grid.shape)
    points = (grid + inside * jitter) / side * SOLID_SIDES
    numbers = np.arange(len(grid), dtype=np.int32).reshape((side + 1,) * 3)
    offsets = [numbers[corner] for corner in product((0, 1), repeat=3)]
    elements = numbers[:-1, :-1, :-1].reshape(-1, 1) + offsets
    stiffness, mass = sp.csr_matrix((points.size,) * 2), sp.csr_matrix((len(points),) * 2)
    for first in range(0, len(elements), ELEMENTS_AT_ONCE):
        nodes = elements[first : first + ELEMENTS_AT_ONCE]
        stiffnesses, masses = hexahedra(points[nodes])
        unknowns = (3 * nodes[:, :, None] + np.arange(3, dtype=np.int32)).reshape(-1, 24)
        stiffness += assemble(unknowns, stiffnesses, points.size)
        mass += assemble(nodes, masses, len(points))
    fixed = np.repeat((grid[:, 0] == 0) & clamped, 3)
    return Structure(symmetric(stiffness), sp.kron(symmetric(mass), sp.identity(3), "csr"), fixed)


class HermiteLine:
    """Cubic elements between the given points, with a value and a slope at each."""

    def __init__(self, points: Array) -> None:
        self.lengths = np.diff(points)
        self.rows = 2 * len(points)

    def integral(self, left: int, right: int) -> Matrix:
        """Of the products of the shape functions' derivatives of these two orders."""
        cubics = np.array([[1, 0, -3, 2], [0, 1, -2, 1], [0, 0, 3, -2], [0, 0, -1, 1]])
        derive = np.diag([1, 2, 3], -1)
        u, v = (cubics @ np.linalg.matrix_power(derive, order) for order in (left, right))
        # 420 times the integral of t^(i + j) over [0, 1] is whole, so the sums are exact.
        powers = 420 // (1 + np.add.outer(np.arange(4), np.arange(4)))
        h = self.lengths[:, None, None]
        slopes = np.add.outer([0, 1, 0, 1], [0, 1, 0, 1])
        blocks = u @ powers @ v.T / 420 * h ** (1.0 - left - right + slopes)
        return assemble(2 * np.arange(len(h))[:, None] + np.arange(4), blocks, self.rows)

    def fixed(self, first: Support, last: Support) -> Array:
        ends = {"clamped": (True, True), "pinned": (True, False), "free": (False, False)}
        mask = np.zeros(self.rows, bool)
        mask[:2], mask[-2:] = ends[first], ends[last]
        return mask


def beam(elements: int, first: Support = "clamped", last: Support = "free") -> Structure:
    """An Euler-Bernoulli beam, compressed by 1 N."""
    line = HermiteLine(np.linspace(0, BEAM_LENGTH, elements + 1))
    return Structure(
        YOUNG * BEAM_INERTIA * line.integral(2, 2),
        DENSITY * BEAM_AREA * line.integral(0, 0),
        line.fixed(first, last),
        -line.integral(1, 1),
    )


def plate(side: int, edges: Support = "clamped", load: tuple[float, float] = (1, 0)) -> Structure:
    """A Kirchhoff plate of side^2 bicubic Bogner-Fox-Schmit elements, which are finer near the
    edges, compressed by `load` N/m along its axes. The four unknowns of a node are adjacent."""
    even = np.linspace(0, 1, side + 1)
    graded = even - 0.05 * np.sin(2 * np.pi * even)
    x, y = (HermiteLine(length * graded) for length in PLATE_SIDES)
    order = np.arange(x.rows * y.rows).reshape(side + 1, 2, side + 1, 2).swapaxes(1, 2).ravel()

    def term(along_x: tuple[int, int], along_y: tuple[int, int]) -> Matrix:
        return sp.kron(x.integral(*along_x), y.integral(*along_y), "csr")[order][:, order]

    bending = term((2, 2), (0, 0)) + term((0, 0), (2, 2))
    bending += 2 * POISSON * term((2, 0), (0, 2)) + 2 * (1 - POISSON) * term((1, 1), (1, 1))
    return Structure(
        symmetric(PLATE_RIGIDITY * bending),
        DENSITY * PLATE_THICKNESS * term((0, 0), (0, 0)),
        np.logical_or.outer(x.fixed(edges, edges), y.fixed(edges, edges)).ravel()[order],
        -load[0] * term((1, 1), (0, 0)) - load[1] * term((0, 0), (1, 1)),
    )


def membrane(side: int) -> Structure:
    """A rectangular drum of linear triangles: the Delaunay mesh of one random point in each of
    (side + 1)^2 cells, fixed at the rim."""
    grid = np.indices((side + 1,) * 2).reshape(2, -1).T
    inside = (grid > 0) & (grid < side)
    jitter = np.random.default_rng(1).uniform(-0.45, 0.45, grid.shape)
    points = (grid + inside * jitter) / side * MEMBRANE_SIDES
    nodes = Delaunay(points).simplices
    # The gradient of a shape function is the opposite edge, turned, over twice the area.
    edges = points[np.roll(nodes, 1, axis=1)] - points[np.roll(nodes, -1, axis=1)]
    areas = abs(np.linalg.det(edges[:, :2]))[:, None, None] / 2
    stiffness = MEMBRANE_TENSION * edges @ edges.transpose(0, 2, 1) / (4 * areas)
    mass = MEMBRANE_DENSITY * areas * (1 + np.eye(3)) / 12
    return Structure(
        symmetric(assemble(nodes, stiffness, len(points))),
        symmetric(assemble(nodes, mass, len(points))),
        ~inside.all(axis=1),
    )
