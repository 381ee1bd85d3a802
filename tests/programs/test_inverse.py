"""bjd-inverse against LAPACK's inverse, and bjd with the preconditioner mcinverse."""

import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from conftest import Program


class Inverse(Program):
    def estimate(self, *arguments, status=0, **how):
        """Requires the status, and returns the matrix, if one was written, and the run."""
        output = self.folder / "c.mtx"
        output.unlink(missing_ok=True)
        result = self.run(*arguments, "-output", output, "-report", "report.json", **how)
        assert result.status == status, result.stdout + result.stderr
        assert output.exists() == (status == 0)
        result.report = json.loads((self.folder / "report.json").read_text(encoding="utf-8"))
        assert result.report["converged"] == (status == 0)
        return None if status else scipy.io.mmread(output).tocsr(), result


@pytest.fixture
def inverse(tmp_path):
    return Inverse("bjd-inverse", tmp_path)


def dominant(rows, norm=0.6, is_complex=False, decades=6):
    """Rows of unequal length and dominance, with diagonals of mixed sign, or phase, and scale."""
    random = np.random.default_rng(rows)

    def phases(count):
        angles = random.uniform(0, 2 * np.pi, count)
        return np.exp(1j * angles) if is_complex else np.sign(np.cos(angles))

    i, j = random.integers(rows, size=(2, 5 * rows))
    off = (i != j) & (i != 3)  # at row 3 every chain ends
    values = phases(len(i)) * random.uniform(0.02, 1, len(i))
    a = sp.csr_matrix((values[off], (i[off], j[off])), shape=(rows, rows))
    sums = np.maximum(abs(a) @ np.ones(rows), 1e-9)
    shares = np.append(1, random.uniform(0.5, 1, rows - 1))
    a = sp.diags(norm * shares / sums) @ a
    diagonal = phases(rows) * 10 ** random.uniform(-decades, decades, rows)
    return sp.csr_matrix(sp.diags(diagonal) @ (sp.identity(rows) - a))


def residual(c, b):
    return abs(sp.identity(b.shape[0]) - c @ b).sum(axis=1).max()


@pytest.mark.parametrize("is_complex", [False, True])
def test_error_falls_with_the_root_of_the_chains(inverse, write_matrix, request, is_complex):
    if is_complex:
        request.getfixturevalue("needs_complex")
    b = dominant(300, is_complex=is_complex)
    exact = np.linalg.inv(b.toarray())
    errors = []
    for chains in (100, 10000):
        c, run = inverse.estimate(write_matrix(b), "-chains", chains, "-error", 1e-5)
        errors.append(np.linalg.norm((c.toarray() - exact) * b.diagonal()))
        assert run.report["residual"] == pytest.approx(residual(c, b), rel=1e-9)
    assert 8.5 < errors[0] / errors[1] < 11.5


def test_error_sets_the_chains(inverse, write_matrix):
    b = dominant(30)
    c, run = inverse.estimate(write_matrix(b), "-error", 0.02)
    assert run.report["norm"] == pytest.approx(0.6)
    assert run.report["chains"] == np.ceil((0.6745 / (0.02 * 0.4)) ** 2)
    assert run.report["refinements"] == run.report["shifted_rows"] == 0
    assert abs((c.toarray() - np.linalg.inv(b.toarray())) * b.diagonal()).max() < 0.02


def test_chain_ends_with_the_first_weight_below_the_cutoff(inverse, write_matrix):
    """With one move from each state nothing is random. So many rows are summed in hash tables."""
    a = 0.5 * sp.eye(500, k=1)
    c, run = inverse.estimate(write_matrix(4 * (sp.identity(500) - a)), "-chains", 3, "-error", 0.2)
    assert abs(c - (sp.identity(500) + a + a @ a + a @ a @ a) / 4).max() < 1e-15
    assert run.report["steps"] == 3 * (499 + 498 + 497)


# The second is summed in hash tables, and collides in them.
SIZES = [(70, 500), (3000, 60)]


@pytest.mark.parametrize(("rows", "chains"), SIZES)
def test_ranks_and_threads_give_the_same_bits(inverse, write_matrix, rows, chains):
    request = write_matrix(dominant(rows, 0.3)), "-chains", chains, "-error", 0.05
    one, _ = inverse.estimate(*request, env={"OMP_NUM_THREADS": "1"})
    assert (one != inverse.estimate(*request, ranks=3)[0]).nnz == 0
    assert (one != inverse.estimate(*request, env={"OMP_NUM_THREADS": "2"})[0]).nnz == 0
    assert (one != inverse.estimate(*request, "-seed", 1)[0]).nnz > rows


@pytest.mark.parametrize(("rows", "chains"), SIZES)
def test_gpu_gives_the_same_bits(inverse, write_matrix, rows, chains):
    request = write_matrix(dominant(rows, 0.3)), "-chains", chains, "-error", 0.05, "-bjd_device"
    if "use -bjd_device cpu" in inverse.run(*request, "cuda", "-output", "c.mtx").stderr:
        pytest.skip("there is no GPU")
    gpu = scipy.io.mmread(inverse.folder / "c.mtx").tocsr()
    assert (gpu != inverse.estimate(*request, "cpu")[0]).nnz == 0
    assert (gpu != inverse.estimate(*request, "hybrid", ranks=3)[0]).nnz == 0


@pytest.mark.parametrize("refine", ["false", "true"])
def test_rows_and_drop_select_from_the_whole(inverse, write_matrix, refine):
    b = dominant(40)
    request = write_matrix(b), "-chains", 1000, "-refine", refine
    whole = inverse.estimate(*request)[0].toarray()
    part, run = inverse.estimate(*request, "-rows", "40,2-4,3", "-drop", 0.0123, ranks=2)
    wanted = np.isin(np.arange(40), [1, 2, 3, 39])[:, None] & (abs(whole * b.diagonal()) >= 0.0123)
    np.testing.assert_allclose(part.toarray(), whole * wanted, rtol=1e-10)
    assert run.report["rows"] == 4


def test_matrix_that_is_not_dominant_is_refined(inverse, write_matrix):
    b = np.linalg.qr(np.random.default_rng(1).standard_normal((500, 500)))[0]
    c, run = inverse.estimate(write_matrix(b), "-error", 0.05)
    assert run.report["unshifted_norm"] > 100
    assert residual(c, sp.csr_matrix(b)) <= 1e-8


@pytest.mark.parametrize("phase", [1, 1j])
def test_zero_diagonal_needs_pivoting(inverse, write_matrix, request, phase):
    if phase != 1:
        request.getfixturevalue("needs_complex")
    b = np.array([[0, 2 * phase, 0], [1, 0, 0], [0, 5, -phase]])
    c, _ = inverse.estimate(write_matrix(sp.csr_matrix(b)), ranks=2)
    np.testing.assert_allclose(c.toarray(), np.linalg.inv(b), atol=1e-14)


def test_shift_is_taken_out_without_refinement(inverse, write_matrix):
    b = sp.csr_matrix([[1.0, 2, 0], [-2, -1, 1], [0, 3, -2]])
    c, run = inverse.estimate(write_matrix(b), "-refine", "false", "-error", 0.002)
    assert run.report["refinements"] == 0
    assert 1e-6 < residual(c, b) < 0.05


PATH = sp.diags([-np.ones(19), np.r_[1, 2 * np.ones(18), 1], -np.ones(19)], [-1, 0, 1])


@pytest.mark.parametrize("refine", ["false", "true"])
@pytest.mark.parametrize(
    "b",
    [PATH, np.ones((2, 2)), np.diag([1.0, 0]), [[1.0, 0], [2, 0]], np.arange(9.0).reshape(3, 3)],
)
def test_singular_matrix_gets_no_file(inverse, write_matrix, b, refine):
    _, run = inverse.estimate(write_matrix(sp.csr_matrix(b)), "-refine", refine, status=2)
    assert "singular" in run.stderr


def test_rough_estimate_gets_no_file(inverse, write_matrix):
    _, run = inverse.estimate(write_matrix(dominant(50, 0.95)), "-chains", 1, status=2, ranks=2)
    assert run.report["reason"] == "inaccurate"
    assert run.report["residual"] >= 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-error 0", "-error takes"),
        ("-chains 2.5", "whole number"),
        ("-refine maybe", "-refine takes true or false"),
        ("-rows 1-31", "from 1 to 30"),
        ("-rows 1,", "from 1 to 30"),
        ("-error 1e-6", "would take about"),
        ("-error 1e-12", "years"),
        ("-report a.mtx", "overwrite"),
        ("-chain 5", "unknown option"),
    ],
)
def test_bad_request_is_refused(inverse, write_matrix, arguments, words):
    path = write_matrix(dominant(30))
    request = path, "-output", "c.mtx", "-bjd_device", "cpu", *arguments.split()
    assert words in inverse.refusal(*request)
    assert not (inverse.folder / "c.mtx").exists()


def test_dense_step_has_a_size_limit(inverse):
    assert "10000 rows" in inverse.refusal("-model", "laplace3d:22", "-output", "c.mtx")


@pytest.mark.parametrize(("model", "ranks"), [("laplace3d:12", 1), ("convdiff3d:12", 2)])
def test_mcinverse_saves_products(bjd, model, ranks):
    inner = "minres" if model.startswith("laplace") else "gmres"
    request = "-model", model, "-bjd_nev", 1, "-bjd_which", "smallest_real", "-bjd_inner", inner
    plain = bjd.solve(*request, "-bjd_pc_type", "jacobi", ranks=ranks)
    result = bjd.solve(*request, "-bjd_pc_type", "mcinverse", ranks=ranks)
    assert result.report["method"]["pc"] == "mcinverse"
    np.testing.assert_allclose(result.values, plain.values, rtol=1e-7)
    assert result.report["matvecs"] < plain.report["matvecs"]
