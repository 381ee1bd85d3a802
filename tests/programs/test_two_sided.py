"""-svd, -center and -left_vectors, and dense files."""

import numpy as np
import pytest
import scipy.sparse as sp

R = sp.random(900, 400, 0.02, "csr", random_state=0)
SQUARE = (R[:400] + sp.diags(np.linspace(1, 5, 400) ** 2)).tocsr()


def assert_triplets(bjd, result, A, expected):
    s, u, v = result.report["singular_values"], np.load(bjd.folder / "u.npy"), result.vectors
    assert s == pytest.approx(expected, rel=1e-8)
    assert abs(A @ v - u * s).max() < 1e-7 and abs(A.conj().T @ u - v * s).max() < 1e-7


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    "options", [(), ("-center",), ("-operator", "transpose"), ("-bjd_which", "smallest_magnitude")]
)
def test_singular_values(bjd, write_matrix, options, ranks):
    A = R.toarray().T if "transpose" in options else R.toarray()
    A = A - ("-center" in options) * A.mean(axis=0)
    exact = np.linalg.svd(A, compute_uv=False)[:: -1 if "-bjd_which" in options else 1]
    result = bjd.solve("-svd", write_matrix(R), "-left_vectors", "u.npy", *options, ranks=ranks)
    assert_triplets(bjd, result, A, exact[:6])
    assert "singular value" in result.stdout and result.report["matrix"]["columns"] == A.shape[1]


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("form", ["npy", "npz", "triplets", "complex"])
def test_rectangular_files(bjd, needs_complex, form, ranks):
    A = R.T.toarray() + (form == "npy") + 1j * (form == "complex") * R.T[::-1].toarray()
    A = A if form == "complex" else A.real
    A[-1, -1] = 1
    if form == "triplets":
        lines = (f"{i + 1} {j + 1} {float(A[i, j])!r}\n" for i, j in np.argwhere(A))
        (bjd.folder / "a.triplets").write_text("".join(lines))
    elif form == "npy":
        np.save(bjd.folder / "a.npy", A)
    else:
        sp.save_npz(bjd.folder / "a.npz", sp.csc_matrix(A))
    name = "a.npz" if form == "complex" else f"a.{form}"
    options = ["-svd", "-left_vectors", "u.npy", *["-triplets"] * (form == "triplets")]
    result = bjd.solve(name, *options, ranks=ranks)
    assert_triplets(bjd, result, A, np.linalg.svd(A, compute_uv=False)[:6])


@pytest.mark.parametrize("options", [("-svd",), ()])
def test_resumes_from_a_checkpoint(bjd, write_matrix, options):
    arguments = [write_matrix(SQUARE), *options, "-left_vectors", "u.npy"]
    whole = bjd.solve(*arguments)
    arguments += ["-bjd_checkpoint", "state"]
    bjd.solve(*arguments, "-bjd_max_it", 1, status=3)
    resumed = bjd.solve(*arguments, ranks=2)
    assert resumed.report["resumed_at"] == 1 and resumed.values == pytest.approx(whole.values)
    assert resumed.report["conditions"] == pytest.approx(whole.report["conditions"], rel=1e-5)


def test_a_checkpoint_knows_the_centring(bjd, write_matrix):
    arguments = [write_matrix(R), "-svd", "-bjd_checkpoint", "state"]
    bjd.solve(*arguments, "-bjd_max_it", 1, status=3)
    assert "state" in bjd.refusal(*arguments, "-center")


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("options", [(), ("-bjd_target", 7)])
def test_left_vectors(bjd, write_matrix, options, ranks):
    result = bjd.solve(write_matrix(SQUARE), "-left_vectors", "y.npy", *options, ranks=ranks)
    left = np.load(bjd.folder / "y.npy").conj().T
    assert left @ result.vectors == pytest.approx(np.identity(len(left)), abs=1e-9)
    assert left @ SQUARE == pytest.approx(result.values[:, None] * left, abs=1e-5)
    assert result.report["conditions"] == pytest.approx(np.linalg.norm(left, axis=1))
    assert "condition" in result.stdout


def test_a_dense_file_stays_dense(bjd):
    A = np.exp(-np.subtract.outer(*[np.linspace(0, 9, 500)] * 2) ** 2)
    np.save(bjd.folder / "a.npy", A)
    result = bjd.solve("a.npy", "-bjd_which", "largest_real")
    assert result.values == pytest.approx(np.linalg.eigvalsh(A)[:-7:-1])
    assert result.report["method"]["format"] == "dense"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "-svd finds its singular values"),
        (("-center",), "add -svd"),
        (("-svd", "-frequencies"), "drop it or the frequencies"),
        (("-svd", "-bjd_target", 1), "drop the target"),
        (("-svd", "-bjd_nev", 401), "only 400 singular values"),
        (("-svd", "-left_vectors", "u.txt"), "must end in"),
        (("-svd", "-left_vectors", "u.npy", "-vectors", "u.npy"), "u.npy"),
    ],
)
def test_refusals(bjd, write_matrix, options, words):
    assert words in bjd.refusal(write_matrix(R), *options)
