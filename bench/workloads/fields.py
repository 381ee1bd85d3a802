"""Non-Hermitian problems of waves, flows and reactions on rectangular grids."""

import numpy as np
import scipy.sparse as sp
from questions import Array, Matrix, Question, Workload

from workloads.assembly import scatter, symmetric


class Line:
    """Elements between knots, sampled at four Gauss points each. `values` and `slopes` take the
    unknowns of quadratic elements to these points, and `linear` those of linear ones. The quadratic
    ones are 0 at both ends, unless the line is periodic."""

    def __init__(self, knots: Array, periodic: bool = False) -> None:
        t, weights = np.polynomial.legendre.leggauss(4)  # type: ignore[no-untyped-call]
        lengths, cells = np.diff(knots)[:, None], np.arange(len(knots) - 1)[:, None]
        self.points = (knots[:-1, None] + lengths * (t + 1) / 2).ravel()
        self.weights = (lengths * weights / 2).ravel()

        def sampled(degree: int, table: Array) -> Matrix:
            unknowns = degree * cells + np.arange(degree + 1)
            if periodic:
                unknowns %= degree * len(cells)
            blocks = np.broadcast_to(table, (len(cells), 4, degree + 1))
            matrix = scatter(4 * cells + np.arange(4), blocks, unknowns)
            return matrix if periodic or degree == 1 else matrix[:, 1:-1]

        self.values = sampled(2, np.c_[t * (t - 1) / 2, 1 - t**2, t * (t + 1) / 2])
        self.slopes = sampled(2, np.c_[t - 0.5, -2 * t, t + 0.5] * 2 / lengths[:, :, None])
        self.linear = sampled(1, np.c_[1 - t, 1 + t] / 2)

    def integral(self, test: Matrix, trial: Matrix, coefficient: Array | float = 1.0) -> Matrix:
        return test.T @ sp.diags(self.weights * coefficient) @ trial


def open_ring(side: int, seed: int) -> Workload:
    """The resonances of a dielectric ring inside a perfectly matched layer, which makes both
    matrices complex symmetric."""
    line = Line(np.linspace(-2, 2, side + 1))
    x = line.points
    stretch = 1 + 4j * (np.maximum(abs(x) - 1.5, 0) / 0.5) ** 2
    k = line.integral(line.slopes, line.slopes, 1 / stretch)
    m = line.integral(line.values, line.values, stretch)
    radii = np.hypot(x[:, None], x * np.random.RandomState(seed).uniform(1.02, 1.05)).ravel()
    in_ring = (radii > 0.7) & (radii < 1)
    values = sp.kron(line.values, line.values, "csr")[in_ring]
    ring = values.T @ sp.diags(3 * np.outer(line.weights, line.weights).ravel()[in_ring]) @ values
    stiffness, mass = symmetric(sp.kron(k, m) + sp.kron(m, k)), symmetric(sp.kron(m, m) + ring)
    return Workload(stiffness, Question(12, target=150 - 0.5j, hermitian=False), mass)


def channel(side: int, seed: int) -> Workload:
    """The stability of plane Poiseuille flow at a Reynolds number of 7500, by Taylor-Hood elements.
    The pressure has no mass. On a fine grid, 0.002235 +- 0.249892i is the one unstable pair."""
    knots = np.r_[0, np.random.RandomState(seed).uniform(0.9, 1.1, side).cumsum()]
    x = Line(2 * np.pi * knots / knots[-1], periodic=True)
    y = Line(-np.cos(np.linspace(0, np.pi, side + 1)))
    mx, my = (line.integral(line.values, line.values) for line in (x, y))
    kx, ky = (line.integral(line.slopes, line.slopes) for line in (x, y))
    profile = y.integral(y.values, y.values, 1 - y.points**2)
    transport = -sp.kron(x.integral(x.values, x.slopes), profile)
    transport -= (sp.kron(kx, my) + sp.kron(mx, ky)) / 7500
    lift = sp.kron(mx, y.integral(y.values, y.values, 2 * y.points))
    # One pressure is left out, which fixes the constant.
    gx, gy = (
        sp.kron(x.integral(along, x.linear), y.integral(across, y.linear), "csr")[:, 1:]
        for along, across in ((x.slopes, y.values), (x.values, y.slopes))
    )
    matrix = sp.bmat([[transport, lift, gx], [None, transport, gy], [gx.T, gy.T, None]])
    mass = sp.block_diag([sp.kron(mx, my)] * 2 + [sp.csr_matrix((gx.shape[1],) * 2)])
    return Workload(matrix, Question(6, target=0.25j, hermitian=False), mass)


def reactor(side: int, seed: int) -> Workload:
    """The stability of the Brusselator near its Hopf point."""
    line = sp.diags([1.0, -2.0, 1.0], [-1, 0, 1], (side, side)) * (side + 1) ** 2
    laplacian = sp.kronsum(line, line / np.random.RandomState(seed).uniform(1.5, 2))
    diffusion = sp.kron(laplacian, sp.diags([0.02, 0.01]))
    reaction = sp.kron(sp.identity(side**2), [[4.45, 4], [-5.45, -4]])
    return Workload(diffusion + reaction, Question(6, "largest_real", hermitian=False))
