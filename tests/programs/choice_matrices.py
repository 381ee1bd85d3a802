"""Seeded pencils with known spectra, each of a kind that steers the solver's choices."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
import scipy.sparse as sp


@dataclass
class Pencil:
    a: sp.spmatrix
    values: np.ndarray  # the finite eigenvalues that a solve may return
    mass: sp.spmatrix | None = None
    initial: np.ndarray | None = None
    deflate: np.ndarray | None = None


def random_numbers(seed):
    """NumPy keeps the streams of this generator, unlike its newer ones, in every release."""
    return np.random.RandomState(seed)


def tridiagonal(rows, lower, diagonal, upper):
    return sp.diags([lower, diagonal, upper], [-1, 0, 1], (rows, rows))


def cosines(points):
    return np.cos(np.pi * np.arange(1, points + 1) / (points + 1))


def kronecker_sum(*axes):
    a, values = axes[0].a, axes[0].values
    for axis in axes[1:]:
        a, values = sp.kronsum(a, axis.a), np.add.outer(values, axis.values).ravel()
    return Pencil(a, values)


def line(points, lower=-1.0, upper=-1.0):
    values = 2 + 2 * np.emath.sqrt(lower * upper) * cosines(points)
    return Pencil(tridiagonal(points, lower, 2.0, upper), values)


def ring(points, lower, upper):
    """A periodic stencil. It is normal, and its eigenvalues lie on an ellipse."""
    offsets = [-1, points - 1, 0, 1, 1 - points]
    roots = np.exp(2j * np.pi * np.arange(points) / points)
    a = sp.diags([lower, lower, 2.0, upper, upper], offsets, (points, points))
    return Pencil(a, 2 + lower / roots + upper * roots)


def laplacian(*shape):
    return kronecker_sum(*map(line, shape))


def convection(*shape, ratio):
    """A real spectrum, and eigenvectors that grow by the ratio from point to point."""
    return kronecker_sum(*(line(points, -ratio, -1 / ratio) for points in shape))


def channel(length, width, drift):
    """Convection along a periodic channel, and diffusion across it."""
    return kronecker_sum(ring(length, -1 - drift, -1 + drift), line(width))


def magnetic_cylinder(around, along):
    phase = np.exp(0.1j)
    return kronecker_sum(ring(around, -phase, -phase.conjugate()), line(along))


def shifted(pencil, shift):
    return Pencil(pencil.a + shift * sp.identity(pencil.a.shape[0]), pencil.values + shift)


def negated(pencil):
    return Pencil(-pencil.a, -pencil.values)


def by_lapack(a):
    is_hermitian = (a != a.getH()).nnz == 0
    return Pencil(a, (np.linalg.eigvalsh if is_hermitian else np.linalg.eigvals)(a.toarray()))


def random_sparse(rows, seed, per_row=5):
    """Its eigenvalues fill a disc."""
    random = random_numbers(seed)
    row = np.repeat(np.arange(rows), per_row)
    entries = random.uniform(-1, 1, row.size), (row, random.randint(rows, size=row.size))
    return by_lapack(sp.csr_matrix(entries, (rows, rows)))


def scattered(count, seed):
    random = random_numbers(seed)
    return random.uniform(-1, 1, count) + 1j * random.uniform(0, 1, count)


def rotated(values, seed, shear=0.0, rounds=2):
    """A sparse real matrix with these eigenvalues and their conjugates, normal unless sheared."""
    random = random_numbers(seed)
    blocks = [[[z.real, z.imag], [-z.imag, z.real]] if z.imag else [[z.real]] for z in values]
    a = sp.block_diag(blocks, format="csr")
    rows = a.shape[0]
    for _ in range(rounds):
        first, second = random.permutation(rows)[: rows // 2 * 2].reshape(2, -1)
        angle = random.uniform(0, 2 * np.pi, first.size)
        cosine = np.ones(rows)
        cosine[first] = cosine[second] = np.cos(angle)
        sine = sp.csr_matrix((np.sin(angle), (first, second)), a.shape)
        rotation = sp.diags(cosine) + sine - sine.T
        a = rotation @ a @ rotation.T
    if shear:
        nilpotent = shear * sine
        a = (sp.identity(rows) + nilpotent) @ a @ (sp.identity(rows) - nilpotent)
    elif not np.iscomplexobj(values):
        a = (a + a.T) / 2
    return Pencil(a, np.concatenate([values, values[values.imag != 0].conj()]))


def graded(pencil, span):
    """Rows and columns scaled so that the diagonal spans this factor."""
    scales = sp.diags(np.geomspace(1, span**0.5, pencil.a.shape[0]))
    a = scales @ pencil.a @ scales
    if (pencil.a != pencil.a.T).nnz == 0:
        a = (a + a.T) / 2
    # The small eigenvalues are accurate as the large ones of the inverse.
    return Pencil(a, 1 / scipy.linalg.eigvals(np.linalg.inv(a.toarray())))


def finite_elements(*shape):
    """Stiffness and mass of multilinear elements."""
    a, mass, values = sp.csr_matrix((1, 1)), sp.identity(1), np.zeros(1)
    for points in shape:
        line_mass = tridiagonal(points, 1.0, 4.0, 1.0)
        a = sp.kron(a, line_mass) + sp.kron(mass, line(points).a)
        mass = sp.kron(mass, line_mass)
        values = np.add.outer(values, (1 - cosines(points)) / (2 + cosines(points))).ravel()
    return Pencil(a, values, mass)


def as_general_pencil(pencil):
    """(M A, M) has the eigenvalues of A."""
    mass = tridiagonal(pencil.a.shape[0], 0.25, 1.0, -0.125)
    return Pencil(mass @ pencil.a, pencil.values, mass)


def with_massless_rows(pencil, every):
    """The finite eigenvalues are those of the Schur complement."""
    heavy = np.arange(pencil.a.shape[0]) % every != 0
    inverse = np.linalg.inv(pencil.a.toarray())[heavy][:, heavy]
    return Pencil(pencil.a, 1 / np.linalg.eigvals(inverse), sp.diags(heavy.astype(float)))


def with_penalties(pencil, every):
    free = np.arange(pencil.a.shape[0]) % every != 0
    values = by_lapack(pencil.a.tocsr()[free][:, free]).values
    return Pencil(pencil.a + sp.diags(np.where(free, 0, 1e30)), values)


def with_lowest_deflated(pencil, count):
    values, vectors = np.linalg.eigh(pencil.a.toarray())
    return Pencil(pencil.a, values[count:], deflate=vectors[:, :count])


def with_close_start(pencil, count):
    vectors = scipy.linalg.eigh(pencil.a.toarray(), pencil.mass.toarray())[1][:, :count]
    return replace(pencil, initial=vectors + 1e-10 * random_numbers(0).normal(size=vectors.shape))


def with_exact_start(pencil, target, place):
    """Starts from the eigenvector that is at this place by distance from the target."""
    values, vectors = np.linalg.eigh(pencil.a.toarray())
    return replace(pencil, initial=vectors[:, [np.argsort(abs(values - target))[place]]])


def with_massless_unknown(pencil):
    """A spring that hangs from the first unknown changes no eigenvalue."""
    rows = pencil.a.shape[0]
    stretch = sp.csr_matrix(([1.0, -1.0], ([0, 0], [0, rows])))
    a, mass = sp.block_diag([pencil.a, [[0.0]]]), sp.diags(np.r_[np.ones(rows), 0])
    initial = np.r_[pencil.initial, pencil.initial[:1]]
    return replace(pencil, a=a + stretch.T @ stretch, mass=mass, initial=initial)


def side_by_side(*pencils):
    values = np.concatenate([pencil.values for pencil in pencils])
    return Pencil(sp.block_diag([pencil.a for pencil in pencils]), values)


def with_loose_unknown(pencil):
    """An empty row in both matrices makes A - s B singular for every s."""
    a, mass = (sp.block_diag([matrix, [[0.0]]]) for matrix in (pencil.a, pencil.mass))
    return Pencil(a, pencil.values, mass)
