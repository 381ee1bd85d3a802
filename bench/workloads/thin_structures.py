"""A plate, a membrane, a stiffened shell and a frame."""

from itertools import product

import numpy as np
import scipy.sparse as sp
from questions import Array, Matrix, Question, Workload
from scipy.spatial import Delaunay

from workloads.assembly import assemble, lame_constants, renumbered, restrict, unknowns_of

# On a cubic element of length 1, with a value and a slope at each end: the integrals of the
# products of values, of slopes and of curvatures.
VALUES = np.array([[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]])
SLOPES = np.array([[36, 3, -36, 3], [3, 4, -3, -1], [-36, -3, 36, -3], [3, -1, -3, 4]])
CURVATURES = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]])
HERMITE_INTEGRALS = (VALUES / 420, SLOPES / 30, CURVATURES)
TRANSLATIONS = np.array([1.0, 1, 1, 0, 0, 0])  # among the six unknowns of a node
SKIN = 1.5e-3  # the barrel's thickness


def clamped_line(lengths: Array) -> list[Matrix]:
    """Those three integrals on a line of such elements."""
    unknowns = 2 * np.arange(len(lengths))[:, None] + np.arange(4)
    scales = np.where([False, True, False, True], lengths[:, None], 1.0)
    matrices = []
    for order, integral in enumerate(HERMITE_INTEGRALS):
        factors = (lengths ** (1 - 2 * order))[:, None, None] * scales[:, :, None] * scales[:, None]
        matrices.append(assemble(unknowns, factors * integral)[2:-2, 2:-2])
    return matrices


def plate(side: int, seed: int) -> Workload:
    """A clamped Kirchhoff plate on an uneven grid. It is of fourth order, so ill-conditioned."""
    random = np.random.RandomState(seed)
    x, y = (clamped_line(random.uniform(0.7, 1.3, side) * length / side) for length in (1, 1.37))
    bending = sp.kron(x[2], y[0]) + 2 * sp.kron(x[1], y[1]) + sp.kron(x[0], y[2])
    return Workload(bending, Question(20), sp.kron(x[0], y[0]))


def membrane(side: int, seed: int) -> Workload:
    """Linear triangles on an unstructured mesh with a free rim, as in the analysis of shapes."""
    grid = np.indices((side, side)).reshape(2, -1).T
    moves = np.random.RandomState(seed).uniform(-0.3, 0.3, grid.shape)
    points = (grid + ((grid > 0) & (grid < side - 1)) * moves) * [1, 1.31] / side
    cells = Delaunay(points).simplices
    opposite = points[np.roll(cells, 1, axis=1)] - points[np.roll(cells, -1, axis=1)]
    (ax, ay), (bx, by) = opposite[:, 0].T, opposite[:, 1].T
    areas = abs(ax * by - ay * bx)[:, None, None] / 2
    stiffness = assemble(cells, opposite @ opposite.transpose(0, 2, 1) / (4 * areas))
    mass = assemble(cells, areas * (1 + np.eye(3)) / 12)
    return Workload(stiffness, Question(50, shift=-1.0), mass)


def shell_law(thickness: Array) -> Array:
    """From the nine strains of an aluminium shell to its forces: three of stretching, three of
    bending, two of transverse shear, and a penalty on drilling."""
    young, nu, t = 70e9, 0.33, thickness[:, None, None]
    plane = young / (1 - nu**2) * np.array([[1, nu, 0], [nu, 1, 0], [0, 0, (1 - nu) / 2]])
    law = np.zeros((len(thickness), 9, 9))
    law[:, :3, :3] = t * plane
    law[:, 3:6, 3:6] = t**3 / 12 * plane
    law[:, 6:, 6:] = t * lame_constants(young, nu)[1] * np.diag([5 / 6, 5 / 6, 1e-3])
    return law


def shell_elements(sides: Array, thickness: Array) -> tuple[Array, Array, Array]:
    """Flat Mindlin rectangles with these two edges each: their stiffness and, for one translation,
    their mass and their geometric stiffness under a unit compression along z."""
    lengths = np.linalg.norm(sides, axis=2, keepdims=True)
    half_x, half_y = lengths[:, 0] / 2, lengths[:, 1] / 2
    axes = sides / lengths
    axes = np.concatenate([axes, np.cross(axes[:, :1], axes[:, 1:])], axis=1)
    law, t, weight = shell_law(thickness), thickness[:, None, None], (half_x * half_y)[:, None]
    sign_x, sign_y = np.array([-1, 1, 1, -1]), np.array([-1, -1, 1, 1])
    u, v, w, turn_x, turn_y, turn_z = range(6)
    stiffness, mass, geometric = (np.zeros((len(sides), n, n)) for n in (24, 4, 4))
    for p, q in product((-(3**-0.5), 3**-0.5), repeat=2):
        along_x, along_y = 1 + sign_x * p, 1 + sign_y * q
        shape = along_x * along_y / 4
        dx, dy = sign_x * along_y / 4 / half_x, sign_y * along_x / 4 / half_y
        strains: list[dict[int, Array]] = [
            {u: dx},
            {v: dy},
            {u: dy, v: dx},
            {turn_y: dx},
            {turn_x: -dy},
            {turn_y: dy, turn_x: -dx},
            # Shear is sampled at the middles of the edges, or a thin shell would lock.
            {w: dx, turn_y: along_y / 4},
            {w: dy, turn_x: -along_x / 4},
            {turn_z: shape, v: -dx / 2, u: dy / 2},
        ]
        local = np.zeros((len(sides), 9, 4, 6))
        for row, terms in enumerate(strains):
            for unknown, values in terms.items():
                local[:, row, :, unknown] = values
        strain = (local.reshape(-1, 72, 3) @ axes).reshape(-1, 9, 24)
        dz = dx * axes[:, 0, 2:] + dy * axes[:, 1, 2:]
        stiffness += weight * strain.transpose(0, 2, 1) @ law @ strain
        mass += weight * 2700 * t * np.outer(shape, shape)
        geometric -= weight * t * dz[:, :, None] * dz[:, None]
    return stiffness, mass, geometric


def barrel_mesh(side: int) -> tuple[Array, Array]:
    """The cells and nodes of a barrel 2 m across and 3 m long. The skin's 2 side^2 cells come
    first; stringers and eight ring frames reach two cells inwards."""
    if side % 8:
        raise ValueError("the size must be a multiple of 8")
    around = 2 * side
    i, j = np.indices((around, side)).reshape(2, -1)

    def quads(*corners: tuple[int, int, int]) -> Array:
        """Of one shape at each cell of the skin, from steps around, along and inwards."""
        labels = [((j + dj) * around + (i + di) % around) * 3 + depth for di, dj, depth in corners]
        return np.stack(labels, axis=1)

    parts = [quads((0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0))]
    for outer, inner in ((0, 1), (1, 2)):
        stringers = quads((0, 0, outer), (0, 0, inner), (0, 1, inner), (0, 1, outer))
        frames = quads((0, 1, outer), (1, 1, outer), (1, 1, inner), (0, 1, inner))
        parts += [stringers[i % 8 == 0], frames[(j + 1) % (side // 8) == 0]]
    labels, cells = renumbered(np.concatenate(parts))
    ring, place = np.divmod(labels // 3, around)
    angle, radius = place * 2 * np.pi / around, 1 - 0.015 * (labels % 3)
    return cells, np.c_[radius * np.cos(angle), radius * np.sin(angle), ring * 3.0 / side]


def stiffened_barrel(side: int, seed: int) -> list[Matrix]:
    """Stiffness, mass and geometric stiffness, with one end clamped."""
    cells, points = barrel_mesh(side)
    thickness = np.where(np.arange(len(cells)) < 2 * side**2, SKIN, 2e-3)
    thickness *= np.random.RandomState(seed).uniform(0.98, 1.02, len(cells))
    origin, second, _, fourth = points[cells].transpose(1, 0, 2)
    # The frames' trapezoids become the rectangles on their first edges.
    edge = second - origin
    slant = ((fourth - origin) * edge).sum(axis=1) / (edge * edge).sum(axis=1)
    sides = np.stack([edge, fourth - edge * slant[:, None] - origin], axis=1)
    stiffness, mass, geometric = shell_elements(sides, thickness)
    inertias = TRANSLATIONS + (1 - TRANSLATIONS) * SKIN**2 / 12
    matrices = (
        assemble(unknowns_of(cells, 6), stiffness),
        sp.kron(assemble(cells, mass), sp.diags(inertias)),
        sp.kron(assemble(cells, geometric), sp.diags(TRANSLATIONS)),
    )
    return [restrict(matrix, np.repeat(points[:, 2] > 0, 6)) for matrix in matrices]


def barrel(side: int, seed: int) -> Workload:
    """The modes of a thin shell, which come in close pairs."""
    stiffness, mass, _ = stiffened_barrel(side, seed)
    return Workload(stiffness, Question(50), mass)


def barrel_buckling(side: int, seed: int) -> Workload:
    """Its lowest buckling stresses in MPa, which lie within about a percent of each other."""
    stiffness, _, geometric = stiffened_barrel(side, seed)
    return Workload(stiffness, Question(10, buckling=True), 1e6 * geometric)


def steel_beam(axis: int, length: float, area: float, inertias: tuple[float, float]) -> Array:
    """The stiffness of a beam along an axis. The inertias resist moves along the next two axes."""
    element = np.zeros((12, 12))

    def put(unknowns: list[int], block: Array) -> None:
        element[np.ix_(unknowns, unknowns)] = block

    spring = np.array([[1, -1], [-1, 1]])
    put([axis, axis + 6], 210e9 * area / length * spring)
    put([axis + 3, axis + 9], 81e9 * 2e-6 / length * spring)
    for sign, inertia in zip((1, -1), inertias, strict=True):
        move, turn = (axis + sign) % 3, 3 + (axis - sign) % 3
        scales = np.array([1, sign * length] * 2)
        bending = 210e9 * inertia / length**3 * CURVATURES * np.outer(scales, scales)
        put([move, turn, move + 6, turn + 6], bending)
    return element


def tower(side: int, seed: int) -> Workload:
    """A frame of side x side bays and 3 side storeys, with three beams to a member. Its masses are
    lumped, and the rotations have none."""
    random = np.random.RandomState(seed)
    shape = (3 * side + 1, 3 * side + 1, 9 * side + 1)
    grid = np.indices(shape).reshape(3, -1).T
    beams = (
        steel_beam(0, 2.0, 8e-3, (1e-5, 3e-4)),
        steel_beam(1, 2.4, 8e-3, (3e-4, 1e-5)),
        steel_beam(2, 1.2, 3e-2, (3e-4, 8e-4)),
    )
    ends, blocks = [], []
    for axis, beam in enumerate(beams):
        on_member = (np.delete(grid, axis, 1) % 3 == 0).all(axis=1)
        off_ground = (grid[:, 2] > 0) | (axis == 2)
        starts = np.flatnonzero(on_member & off_ground & (grid[:, axis] < shape[axis] - 1))
        ends.append(starts[:, None] + [0, np.prod(shape[axis + 1 :], dtype=int)])
        blocks.append(random.uniform(0.9, 1.1, len(starts))[:, None, None] * beam)
    labels, cells = renumbered(np.concatenate(ends))
    stiffness = assemble(unknowns_of(cells, 6), np.concatenate(blocks))
    heights = grid[labels, 2]
    mass = sp.diags(np.outer(np.where(heights % 3 == 0, 4000.0, 280.0), TRANSLATIONS).ravel())
    free = np.repeat(heights > 0, 6)
    return Workload(restrict(stiffness, free), Question(50), restrict(mass, free))
