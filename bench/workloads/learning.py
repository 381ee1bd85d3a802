"""Dense kernels and sparse counts, as libraries of machine learning hand them over."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from questions import Array, Matrix, Workload, called
from scipy.sparse.linalg import LinearOperator
from scipy.spatial.distance import cdist

GENES = 2000


def squared_distances(count: int, axes: int, clouds: int, spread: float, seed: int) -> Array:
    """Between the points of Gaussian clouds."""
    random = np.random.RandomState(seed)
    centres = random.uniform(-10, 10, (clouds, axes))
    points = centres[random.randint(clouds, size=count)] + spread * random.randn(count, axes)
    return np.asarray(cdist(points, points, "sqeuclidean"))


def kernel(count: int, seed: int) -> Workload:
    """Kernel PCA: the top of a centred Gaussian kernel."""
    gram = np.exp(-1e-3 * squared_distances(count, axes=20, clouds=8, spread=4, seed=seed))
    means = gram.mean(axis=0)
    return called("eigsh", gram - means - means[:, None] + means.mean(), k=5, which="LA")


def affinity(count: int, seed: int) -> Workload:
    """Spectral clustering with a dense Laplacian. A sigma just below 0 stands for the low end."""
    weights = np.exp(-squared_distances(count, axes=2, clouds=4, spread=0.8, seed=seed))
    np.fill_diagonal(weights, 0)
    scales = weights.sum(axis=1) ** -0.5
    laplacian = np.identity(count) - weights * np.outer(scales, scales)
    return called("eigsh", laplacian, k=4, sigma=-1e-5)


def gene_counts(cells: int, seed: int) -> Matrix:
    """The logarithms of 60 reads from each cell. Each of 20 kinds of cell favours other genes."""
    random = np.random.RandomState(seed)
    kinds, rows = random.randint(20, size=cells), np.repeat(np.arange(cells), 60)
    common = GENES * random.rand(len(rows)) ** 3
    genes = (common + (random.rand(len(rows)) < 0.4) * 97 * kinds[rows]).astype(int) % GENES
    return sp.csr_matrix((np.ones(len(rows)), (rows, genes)), shape=(cells, GENES)).log1p()


def scatter_product(data: Matrix, means: Array, x: Array) -> Array:
    return np.asarray(data.T @ (data @ x) - data.shape[0] * np.multiply.outer(means, means @ x))


def pca(cells: int, seed: int) -> Workload:
    """Principal components, from an operator that centres the counts without filling them."""
    data = gene_counts(cells, seed)
    product = partial(scatter_product, data, np.asarray(data.mean(axis=0)).ravel())
    operator = LinearOperator((GENES, GENES), product, matmat=product, dtype=float)
    return called("eigsh", operator, k=30)


def topics(cells: int, seed: int) -> Workload:
    """The largest singular values of the counts, with their vectors."""
    return called("svds", gene_counts(cells, seed), k=30)
