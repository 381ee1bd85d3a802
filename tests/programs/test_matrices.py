"""Operators, and the files of vectors."""

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse as sp
from binary_files import petsc_dense, petsc_vectors, read_petsc_vectors
from scipy.sparse.csgraph import laplacian

N = 9


def random_matrix(seed):
    return np.random.default_rng(seed).standard_normal((N, N))


def assert_eigenpairs(result, a, b=None):
    x = result.vectors
    assert np.linalg.matrix_rank(x) == len(result.values) > 0
    assert np.allclose(a @ x, (x if b is None else b @ x) * result.values, rtol=0, atol=1e-6)


@pytest.mark.parametrize("operator", ["laplacian", "normalized_laplacian"])
def test_laplacian_ignores_loops_and_allows_a_lone_vertex(bjd, write_matrix, operator):
    weights = np.maximum(random_matrix(1) + random_matrix(1).T, 0)
    weights[4, :] = weights[:, 4] = 0
    np.fill_diagonal(weights, 0)
    path = write_matrix(sp.coo_matrix(weights + 3 * np.eye(N)))
    result = bjd.solve(path, "-operator", operator, "-bjd_nev", N, ranks=2)
    assert_eigenpairs(result, laplacian(weights, normed=operator != "laplacian"))
    assert result.report["problem"] == "hermitian"


def test_normalized_laplacian_refuses_a_negative_degree(bjd, write_matrix):
    path = write_matrix(np.array([[0, 2.0, 0], [2, 0, -1], [0, -1, 0]]))
    assert "row 3 sum to -1" in bjd.refusal(path, "-operator", "normalized_laplacian", ranks=2)


def test_transpose_applies_to_the_pencil(bjd, write_matrix):
    a, b = random_matrix(2), random_matrix(3) + 6 * np.eye(N)
    files = [write_matrix(a), "-mass", write_matrix(b, "b.mtx")]
    assert_eigenpairs(bjd.solve(*files, "-operator", "transpose", ranks=2), a.T, b.T)


@pytest.mark.parametrize("operator", ["laplacian", "normalized_laplacian"])
def test_a_directed_graphs_laplacian_gives_its_low_end(bjd, write_matrix, operator):
    question = [write_matrix(abs(random_matrix(1))), "-operator", operator, "-bjd_nev", 1]
    assert abs(bjd.solve(*question).values[0]) < 1e-8
    assert abs(bjd.solve(*question, "-bjd_which", "largest_magnitude").values[0]) > 1
    assert abs(bjd.solve(*question, "-bjd_target", 20).values[0]) > 1


@pytest.mark.parametrize("scalar", [float, complex])
@pytest.mark.parametrize("how", ["mean", "mirror"])
def test_symmetrize_applies_to_the_pencil(bjd, write_matrix, request, how, scalar):
    a, b = random_matrix(2), random_matrix(3) + 9 * np.eye(N)
    if scalar is complex:
        request.getfixturevalue("needs_complex")
        a = a + 1j * random_matrix(4)
    pencil = [(m + m.conj().T) / 2 for m in (a, b)]
    if how == "mirror":
        a, b = sp.tril(pencil[0]), sp.triu(pencil[1])
    files = [write_matrix(a), "-mass", write_matrix(b, "b.mtx")]
    result = bjd.solve(*files, "-symmetrize", how, ranks=3)
    assert (result.report["problem"], result.report["mass"]["symmetrize"]) == ("hermitian", how)
    assert np.allclose(result.values, scipy.linalg.eigvalsh(*pencil)[:6], rtol=1e-8)


def test_mirror_precedes_the_operator_and_leaves_a_whole_matrix_alone(bjd, write_matrix):
    edges, b = np.triu(abs(random_matrix(2)), 1), np.ones((N, N)) + np.eye(N)
    files = [write_matrix(edges), "-mass", write_matrix(b, "b.mtx")]
    result = bjd.solve(*files, "-operator", "laplacian", "-symmetrize", "mirror", ranks=2)
    assert_eigenpairs(result, laplacian(edges + edges.T), b)


def test_mirror_refuses_what_it_cannot_make_hermitian(bjd, write_matrix, request):
    a = np.ones((N, N))
    a[7, 5] = 2
    assert "row 6, column 8" in bjd.refusal(write_matrix(a), "-symmetrize", "mirror", ranks=2)
    request.getfixturevalue("needs_complex")
    path = write_matrix(1j * np.tril(a))
    assert "diagonal is complex in row 1" in bjd.refusal(path, "-symmetrize", "mirror")


def test_one_triangle_is_ambiguous(bjd, write_matrix):
    lower = write_matrix(sp.coo_matrix(np.diag([1.0, 2, 3]) + np.eye(3, k=-2)))
    diagonal = write_matrix(np.eye(3), "diagonal.mtx")
    for arguments in (
        [lower, "-bjd_which", "largest_real"],
        [lower, "-operator", "laplacian"],
        [diagonal, "-mass", lower],
    ):
        message = bjd.refusal(*arguments, ranks=2)
        assert "a.mtx: the file holds only the lower triangle" in message
        assert "-symmetrize mirror" in message and "-bjd_problem general" in message
    assert np.allclose(bjd.solve(lower, "-bjd_problem", "general").values, [3, 2, 1])


@pytest.mark.parametrize("swapped", [False, True])
def test_triangle_beside_an_unsymmetric_matrix(bjd, write_matrix, swapped):
    full = np.diag([1e9, 2, 3]) + np.eye(3, k=1) + 0.5 * np.eye(3, k=-1)
    lower = np.eye(3) + 0.25 * np.eye(3, k=-1)
    a, b = (lower, full) if swapped else (full, lower)
    files = write_matrix(a), "-mass", write_matrix(b, "b.mtx")
    values = bjd.solve(*files, "-bjd_nev", 3, ranks=2).values
    assert np.sort(values) == pytest.approx(np.sort(scipy.linalg.eigvals(a, b).real), rel=1e-6)


@pytest.mark.parametrize("below", [1 + 1e-4, -1, 0], ids=["rounded", "skew", "triangular"])
def test_triangle_beside_a_possible_symmetry(bjd, write_matrix, below):
    a = write_matrix(np.diag([1.0, 2, 3]) + np.eye(3, k=1) + below * np.eye(3, k=-1))
    b = write_matrix(np.eye(3) + 0.25 * np.eye(3, k=-1), "b.mtx")
    assert "the file holds only the" in bjd.refusal(a, "-mass", b, ranks=2)


@pytest.mark.parametrize("suffix", ["mtx", "petsc"])
@pytest.mark.parametrize("kind", ["real", "conjugate pairs", "complex"])
def test_vector_formats(bjd, write_matrix, tmp_path, request, kind, suffix):
    a = random_matrix(4)
    a = {"real": a + a.T, "conjugate pairs": a - a.T, "complex": a + 1j * a.T}[kind]
    if kind == "complex":
        request.getfixturevalue("needs_complex")
    path = tmp_path / f"x.{suffix}"
    result = bjd.run(write_matrix(a), "-bjd_nev", 4, "-vectors", path, ranks=2)
    assert result.status == 0, result.stderr
    x = scipy.io.mmread(path) if suffix == "mtx" else read_petsc_vectors(path, N, kind != "real")
    assert x.shape == (N, 4)
    assert np.iscomplexobj(x) == (kind != "real")
    assert np.allclose(np.linalg.norm(x, axis=0), 1, rtol=0, atol=1e-14)
    assert np.allclose(a @ x, x * np.diag(x.conj().T @ a @ x), rtol=0, atol=1e-6)


def save_npy(path, x):
    with open(path, "wb") as file:
        np.save(file, x)


def save_market(path, x):
    with open(path, "wb") as file:
        scipy.io.mmwrite(file, x, precision=17)


def as_conjugate_pair(x):
    return np.column_stack([x[:, 0] + 1j * x[:, 1], x[:, 0] - 1j * x[:, 1]])


SAVERS = {
    "mtx": save_market,
    "mtx complex": lambda path, x: save_market(path, as_conjugate_pair(x)),
    "npy by rows": lambda path, x: save_npy(path, np.ascontiguousarray(x)),
    "npy by columns": lambda path, x: save_npy(path, np.asfortranarray(x).astype(">f8")),
    "npy complex, 1-D": lambda path, x: save_npy(path, as_conjugate_pair(x)[:, 0]),
    "petsc vectors": lambda path, x: path.write_bytes(petsc_vectors(x)),
    "petsc complex": lambda path, x: path.write_bytes(petsc_vectors(as_conjugate_pair(x))),
    "petsc dense": lambda path, x: path.write_bytes(petsc_dense(x)),
}


@pytest.mark.parametrize("saver", SAVERS)
def test_deflation_skips_the_given_vectors(bjd, write_matrix, tmp_path, saver):
    a = random_matrix(5) + random_matrix(5).T
    values, vectors = scipy.linalg.eigh(a)
    SAVERS[saver](tmp_path / "known", vectors[:, :2])
    result = bjd.solve(write_matrix(a), "-deflate", "known", "-bjd_nev", 3, ranks=2)
    assert np.allclose(result.values, values[2:5], rtol=1e-8)


def test_eigenvectors_as_start_save_products(bjd):
    question = ["-model", "anderson:12", "-bjd_nev", 3]
    cold = bjd.solve(*question)
    warm = bjd.solve(*question, "-initial", "vectors.npy", ranks=2)
    assert np.allclose(warm.values, cold.values, rtol=1e-8)
    assert warm.report["matvecs"] < cold.report["matvecs"]


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        (np.ones((2, 8)), "the vectors have 2 rows, and the matrix has 8"),
        (np.ones((8, 9)), "9 vectors, more than"),
        (np.zeros(8, np.float32), "no nonzero vector"),
        (np.ones(8, np.float16), "float64"),
    ],
)
def test_unfit_vectors(bjd, tmp_path, vectors, cause):
    np.save(tmp_path / "x.npy", vectors)
    assert cause in bjd.refusal("-model", "laplace3d:2", "-initial", "x.npy")
