"""Laplacians of graphs, and random walks on them."""

import numpy as np
import scipy.sparse as sp
from questions import Array, Matrix, Question, Workload, called
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, KDTree

from workloads.assembly import assemble, restrict, symmetric

COMMUNITIES = 40
NEIGHBOURS = 14


def degrees(weights: Matrix) -> Array:
    return np.asarray(weights.sum(axis=1)).ravel()


def normalized(weights: Matrix) -> Matrix:
    scale = sp.diags(degrees(weights) ** -0.5)
    return scale @ weights @ scale


def largest_component_laplacian(links: Matrix) -> Matrix:
    """The normalized one, without the links' directions and without loops."""
    weights = sp.csr_matrix(links + links.T - 2 * sp.diags(links.diagonal()))
    weights.eliminate_zeros()
    _, components = connected_components(weights)
    weights = restrict(weights, components == np.bincount(components).argmax())
    return sp.identity(weights.shape[0]) - symmetric(normalized(weights))


def social_links(people: int, seed: int) -> Matrix:
    """Directed links, mostly within communities, with degrees by a power law, in random order."""
    random = np.random.RandomState(seed)
    community = np.sort(random.randint(COMMUNITIES, size=people))
    # A uniform number up to the total picks a person in proportion to their popularity.
    popularity = np.cumsum((1 - random.rand(people)) ** (-1 / 1.3))
    total = popularity[-1]
    borders = np.r_[0, popularity[np.searchsorted(community, range(COMMUNITIES), "right") - 1]]
    popular = np.searchsorted(popularity, random.rand(6 * people) * total)
    sources = np.r_[np.tile(np.arange(people), 2), popular]
    home = community[sources]
    at_home = random.rand(len(sources)) > 0.03 + 0.004 * home
    lows, highs = np.where(at_home, borders[home], 0), np.where(at_home, borders[home + 1], total)
    order = random.permutation(people)
    targets = np.searchsorted(popularity, random.uniform(lows, highs))
    places = order[sources], order[targets]
    return sp.csr_matrix((np.ones(len(sources)), places), shape=(people, people)).sign()


def network(people: int, seed: int) -> Workload:
    """The spectral clustering of a social network."""
    return Workload(largest_component_laplacian(social_links(people, seed)), Question(16))


def markov(people: int, seed: int) -> Workload:
    """The slow modes of a random walk along its links."""
    links = social_links(people, seed)
    question = Question(6, "largest_magnitude", hermitian=False)
    return Workload(links.T @ sp.diags(1 / degrees(links)), question)


def nearest(points: Array) -> tuple[Array, Array]:
    """The distances and numbers of each point's neighbours."""
    distances, numbers = KDTree(points).query(points, NEIGHBOURS + 1, workers=-1)
    return distances[:, 1:], numbers[:, 1:]


def links_to(neighbours: Array, weights: Array) -> Matrix:
    sources = np.repeat(np.arange(len(neighbours)), NEIGHBOURS)
    return sp.csr_matrix((weights.ravel(), (sources, neighbours.ravel())), (len(neighbours),) * 2)


def embedding(count: int, seed: int) -> Workload:
    """The start of UMAP: the neighbour graph of eight overlapping clouds, in no useful order."""
    random = np.random.RandomState(seed)
    points = random.randn(count, 4) * [3, 2, 1, 0.5]
    points += random.randn(8, 4)[random.randint(8, size=count)] * 3
    distances, neighbours = nearest(points)
    weights = np.exp((distances[:, :1] - distances) / distances.mean(axis=1, keepdims=True))
    return Workload(largest_component_laplacian(links_to(neighbours, weights)), Question(3))


def roll(count: int, seed: int) -> Workload:
    """The embedding of a rolled sheet. A sigma just below 0 stands for the low end."""
    random = np.random.RandomState(seed)
    angle, height = random.uniform(4.7, 14.1, count), random.uniform(0, 21, count)
    points = np.c_[angle * np.cos(angle), height, angle * np.sin(angle)]
    _, neighbours = nearest(points + 0.3 * random.randn(count, 3))
    links = links_to(neighbours, np.ones(neighbours.shape))
    laplacian = sp.csr_matrix(sp.identity(count) - normalized(links + links.T))
    return called("eigsh", laplacian, k=3, sigma=-1e-5)


def glass(grains: int, seed: int) -> Workload:
    """The vibrations of a random packing near a frequency: a 3-D graph without a lattice."""
    points = np.random.RandomState(seed).rand(grains, 3)
    cells = Delaunay(points).simplices
    # The slivers along the walls would join distant grains.
    longest = np.linalg.norm(points[cells] - points[np.roll(cells, 1, axis=1)], axis=2).max(axis=1)
    cells = cells[longest < 3.5 * grains ** (-1 / 3)]
    contacts = assemble(cells, np.ones((len(cells), 4, 4))).sign()
    return Workload(sp.diags(degrees(contacts)) - contacts, Question(20, target=2.0))


def msm(side: int, seed: int) -> Workload:
    """A Markov state model: four hops, with a weak drift, on a landscape of four wells."""
    x, y = np.meshgrid(*[np.linspace(-1.6, 1.6, side)] * 2)
    energy = (3 * (x**2 - 1) ** 2 + 4 * (y**2 - 1) ** 2 + 0.4 * x).ravel()
    line = sp.diags([1.0, 1.0], [-1, 1], (side, side))
    links = sp.coo_matrix(sp.kronsum(line, line))
    attempts = np.random.RandomState(seed).uniform(0.2, 0.25, links.nnz)
    accepted = np.minimum(1, np.exp(energy[links.row] - energy[links.col]))
    moves = sp.csr_matrix((accepted * attempts, (links.row, links.col)))
    hop = moves + sp.diags(1 - degrees(moves))
    return called("eigs", hop @ hop @ hop @ hop, k=5)
