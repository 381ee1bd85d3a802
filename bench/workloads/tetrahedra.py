"""Solids of quadratic tetrahedra, and a resonator of edge elements."""

from itertools import combinations, permutations, product
from math import factorial, prod

import numpy as np
import scipy.sparse as sp
from questions import Array, Matrix, Question, Workload

from workloads.assembly import (
    assemble,
    for_each_axis,
    lame_constants,
    renumbered,
    restrict,
    unknowns_of,
)

EDGES = np.array(list(combinations(range(4), 2)))
STEEL = lame_constants(210e9, 0.3)


def mesh(filled: Array, random: np.random.RandomState, jitter: float = 0.18) -> tuple[Array, ...]:
    """Six tetrahedra in each filled voxel, with the inner nodes moved at random. Returns the cells,
    the nodes' positions, and each cell's voxel."""
    # Each follows three edges from one corner of the voxel to the opposite one.
    steps = np.eye(3, dtype=int)[np.array(list(permutations(range(3))))]
    paths = np.pad(steps, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1)
    voxels, shape = np.argwhere(filled), tuple(np.add(filled.shape, 1))
    corners = (voxels[:, None, None] + paths).reshape(-1, 4, 3)
    labels, cells = renumbered(np.ravel_multi_index(tuple(corners.transpose(2, 0, 1)), shape))
    inner = np.bincount(cells.ravel()) == 24
    moves = inner[:, None] * random.uniform(-jitter, jitter, (len(labels), 3))
    return cells, np.transpose(np.unravel_index(labels, shape)) + moves, np.repeat(voxels, 6, 0)


def geometry(cells: Array, points: Array) -> tuple[Array, Array]:
    """The gradients of each cell's barycentric coordinates, and its volume."""
    corners = np.pad(points[cells], ((0, 0), (0, 0), (1, 0)), constant_values=1)
    return np.linalg.inv(corners)[:, 1:].transpose(0, 2, 1), abs(np.linalg.det(corners)) / 6


def edges(cells: Array) -> tuple[Array, Array]:
    """The two ends of every edge, and the six edges of each cell."""
    ends, nodes = np.sort(cells[:, EDGES], axis=2).astype(np.int64), cells.max() + 1
    labels, numbers = renumbered(ends[..., 0] * nodes + ends[..., 1])
    return np.transpose(np.divmod(labels, nodes)), numbers


def moments(degree: int) -> Array:
    """The mean over a tetrahedron of each product of so many barycentric coordinates."""
    means = np.empty((4,) * degree)
    for factors in product(range(4), repeat=degree):
        powers = (factors.count(corner) for corner in range(4))
        means[factors] = 6 * prod(map(factorial, powers)) / factorial(degree + 3)
    return means


def quadratic_shapes() -> Array:
    """The ten shape functions, as symmetric quadratic forms in the barycentric coordinates."""
    unit = np.eye(4)
    at_corners = [np.outer(corner, 2 * corner - 1) for corner in unit]
    forms = np.array(at_corners + [4 * np.outer(unit[i], unit[j]) for i, j in EDGES])
    return np.asarray((forms + forms.transpose(0, 2, 1)) / 2)


def elasticity(
    cells: Array, points: Array, lame: Array | float, shear: Array | float, density: Array | float
) -> tuple[Matrix, Matrix, Array]:
    """Stiffness, mass and node positions. The corners come first, as a mesher numbers them."""
    gradients, volumes = geometry(cells, points)
    ends, middles = edges(cells)
    nodes, shapes = np.hstack([cells, len(points) + middles]).astype(np.int32), quadratic_shapes()
    slopes = 2 * np.einsum("akm,eki->eaim", shapes, gradients).reshape(-1, 30, 4)
    # means[e, a, i, b, j] is that of d_i N_a d_j N_b.
    means = (slopes @ moments(2) @ slopes.transpose(0, 2, 1)).reshape(-1, 10, 3, 10, 3)
    lames, shears = (np.reshape(each * volumes, (-1, 1, 1, 1, 1)) for each in (lame, shear))
    blocks = lames * means + shears * means.transpose(0, 1, 4, 3, 2)
    laplacians = shears.reshape(-1, 1, 1) * np.einsum("eaibi->eab", means)
    for axis in range(3):
        blocks[:, :, axis, :, axis] += laplacians
    unit_mass = np.einsum("aij,bkl,ijkl->ab", shapes, shapes, moments(4))
    mass = for_each_axis(assemble(nodes, (density * volumes)[:, None, None] * unit_mass))
    positions = np.vstack([points, points[ends].mean(axis=1)])
    return assemble(unknowns_of(nodes, 3), blocks), mass, positions


def steel_angle(side: int, seed: int) -> tuple[Matrix, Matrix, Array]:
    """Stiffness and mass of an angle with a rib and a bore, and the unknowns that bolts hold."""
    random = np.random.RandomState(seed)
    x, y, z = np.indices((side, 2 * side // 3, side))
    wall = max(2, side // 20)
    rib = (abs(y - side // 3 + 0.5) < wall / 2 + 0.1) & (x + z < 0.7 * side)
    bore = np.hypot(x - 0.85 * side, y - random.uniform(0.25, 0.4) * side) < 0.08 * side
    cells, points, _ = mesh(((x < wall) | (z < wall) | rib) & ~(bore & (z < wall)), random)
    stiffness, mass, positions = elasticity(cells, points * 0.12 / side, *STEEL, 7850)
    return stiffness, mass, np.repeat((positions[:, 0] < 1e-9) & (positions[:, 2] >= 0.09), 3)


def bracket(side: int, seed: int) -> Workload:
    """A thin-walled part, with two cells through its walls."""
    stiffness, mass, bolted = steel_angle(side, seed)
    return Workload(restrict(stiffness, ~bolted), Question(20), restrict(mass, ~bolted))


def multipliers(side: int, seed: int) -> Workload:
    """The bracket with Lagrange multipliers for its bolts: K is indefinite, and M singular."""
    stiffness, mass, bolted = steel_angle(side, seed)
    bolts = sp.identity(len(bolted), format="csr")[bolted] * stiffness.diagonal().mean()
    saddle = sp.bmat([[stiffness, bolts.T], [bolts, None]])
    massless = sp.csr_matrix((bolts.shape[0],) * 2)
    return Workload(saddle, Question(20), sp.block_diag([mass, massless]))


def damped(side: int, seed: int) -> Workload:
    """The bracket with material damping and twelve dashpots: ten modes and their conjugates."""
    undamped = bracket(side, seed)
    dashpots = np.zeros(undamped.order)
    dashpots[np.random.RandomState(seed).choice(undamped.order, 12, replace=False)] = 40.0
    damping = 2e-7 * undamped.matrix + sp.diags(dashpots)
    question = Question(20, target=0.0, hermitian=False)
    return Workload(undamped.matrix, question, undamped.mass, damping)


def mount(side: int, seed: int) -> Workload:
    """An engine mount: nearly incompressible rubber under and between steel plates."""
    random = np.random.RandomState(seed)
    x, y, _ = np.indices((side,) * 3) + 0.5 - side / 2
    cells, points, voxels = mesh(np.hypot(x, y) < side / 2, random, jitter=0)
    points[:, :2] += random.uniform(-0.15, 0.15, (len(points), 2))
    in_steel = (voxels[:, 2] >= 0.8 * side) | (voxels[:, 2] == int(0.4 * side))
    steel, rubber = (*STEEL, 7850), (*lame_constants(3e6, 0.4995), 1100)
    lame, shear, density = np.where(in_steel[:, None], steel, rubber).T
    stiffness, mass, positions = elasticity(cells, points * 0.06 / side, lame, shear, density)
    free = np.repeat(positions[:, 2] > 0, 3)
    return Workload(restrict(stiffness, free), Question(20), restrict(mass, free))


def sector(side: int, seed: int) -> Workload:
    """One of the 24 sectors of a bladed disk, unrolled, at 3 nodal diameters. The phase between
    its two faces makes the pencil complex Hermitian."""
    x, y, _ = np.indices((2 * side, side // 2, side // 3))
    disk_and_blade = (x < side) | (abs(y - side // 4 + 0.5) < 1)
    cells, points, _ = mesh(disk_and_blade, np.random.RandomState(seed))
    titanium = (*lame_constants(110e9, 0.33), 4400)
    stiffness, mass, positions = elasticity(cells, points * 0.2 / side, *titanium)

    def face(y: float) -> Array:
        nodes = np.flatnonzero(np.isclose(positions[:, 1], y))
        return np.asarray(nodes[np.lexsort((positions[nodes, 0], positions[nodes, 2]))])

    nodes, far = np.arange(len(positions)), face(positions[:, 1].max())
    leaders, phases = nodes.copy(), np.ones(len(nodes), complex)
    leaders[far], phases[far] = face(0), np.exp(2j * np.pi * 3 / 24)
    follows = sp.csr_matrix((phases, (nodes, leaders)), shape=(len(nodes),) * 2)
    tie = for_each_axis(follows[:, (leaders == nodes) & (positions[:, 0] > 0)])

    def tied(matrix: Matrix) -> Matrix:
        reduced = tie.conj().T @ matrix @ tie
        return (reduced + reduced.conj().T) / 2

    return Workload(tied(stiffness), Question(20), tied(mass))


def maxwell(side: int, seed: int) -> Workload:
    """The lowest resonances of a metal box with a dielectric puck. The gradients, a seventh of all
    eigenvectors, have the value 0 and are not wanted."""
    box = np.ones((int(1.3 * side), side, int(0.8 * side)), bool)
    cells, points, voxels = mesh(box, np.random.RandomState(seed))
    # Ascending nodes give an edge the same direction in all its cells.
    cells, points = np.sort(cells, axis=1), points / side
    gradients, volumes = geometry(cells, points)
    ends, unknowns = edges(cells)

    curls = 2 * np.cross(gradients[:, EDGES[:, 0]], gradients[:, EDGES[:, 1]])
    stiffness = assemble(unknowns, volumes[:, None, None] * curls @ curls.transpose(0, 2, 1))
    fields = np.zeros((len(cells), 6, 4, 3))  # of each edge, at each corner
    for edge, (i, j) in enumerate(EDGES):
        fields[:, edge, i], fields[:, edge, j] = gradients[:, j], -gradients[:, i]
    means = (moments(2) @ fields).reshape(-1, 6, 12) @ fields.reshape(-1, 6, 12).transpose(0, 2, 1)
    x, y, z = voxels.T
    in_puck = (np.hypot(x / side - 0.5, y / side - 0.45) < 0.2) & (z < 0.3 * side)
    mass = assemble(unknowns, (np.where(in_puck, 9.8, 1) * volumes)[:, None, None] * means)

    in_wall = (points[ends] == 0).all(axis=1) | (points[ends] == points.max(axis=0)).all(axis=1)
    free = ~in_wall.any(axis=1)
    question = Question(10, target=1.0, above=True)
    return Workload(restrict(stiffness, free), question, restrict(mass, free))
