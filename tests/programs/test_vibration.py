"""-frequencies, -near, a lumped mass, and the residual that the table shows."""

import gzip

import finite_elements as fe
import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse as sp

RANKS = pytest.mark.parametrize("ranks", [1, 3])


def hertz(values):
    return np.sqrt(values) / (2 * np.pi)


def spectrum(model):
    return scipy.linalg.eigvalsh(model.stiffness.toarray(), model.mass.toarray())


def table(result):
    """The words of each row."""
    rows = [line.split() for line in result.stdout.splitlines()]
    return [row for row in rows if row and row[0].isdecimal()]


@pytest.fixture
def pencil(write_matrix):
    return lambda model: (write_matrix(model.stiffness), "-mass", write_matrix(model.mass, "m.mtx"))


def with_frequencies(frequencies, coupling=0.0):
    """A sparse matrix with these frequencies, which is symmetric unless they are coupled."""
    values = (2 * np.pi * np.asarray(frequencies)) ** 2
    values = np.random.default_rng(0).permutation(values)
    matrix = sp.diags([values, coupling * np.ones(len(values) - 1)], [0, 1])
    turns = sp.block_diag([[[0.8, 0.6], [-0.6, 0.8]]] * (len(values) // 2), "csr")
    for rotation in (turns, turns[np.roll(np.arange(len(values)), 1)]):
        matrix = rotation.T @ matrix @ rotation
    return matrix if coupling else (matrix + matrix.T) / 2


def nearest(frequencies, target, count):
    return np.array(sorted(frequencies, key=lambda f: abs(f - target))[:count])


@RANKS
def test_frequencies_of_a_pinned_beam(bjd, pencil, ranks):
    model = fe.beam(100, "pinned", "pinned").supported()
    result = bjd.solve(*pencil(model), "-frequencies", "-bjd_nev", 3, ranks=ranks)
    waves = (np.pi * np.arange(1, 4) / fe.BEAM_LENGTH) ** 2
    exact = hertz(fe.YOUNG * fe.BEAM_INERTIA / (fe.DENSITY * fe.BEAM_AREA) * waves**2)
    assert result.report["frequencies"] == pytest.approx(exact, rel=1e-6)
    assert [float(row[2]) for row in table(result)] == pytest.approx(exact, rel=1e-6)
    assert result.report["rigid_body"] == [False] * 3


def test_frequencies_are_reported_only_on_request(bjd):
    result = bjd.solve("-model", "laplace3d:4")
    assert "frequenc" not in result.stdout
    assert not {"frequencies", "rigid_body", "near", "buckling"} & set(result.report)


@RANKS
@pytest.mark.parametrize(
    ("model", "rigid"),
    [(fe.solid(4, False), 6), (fe.plate(8, "free"), 3), (fe.beam(80, "free", "free"), 2)],
)
def test_rigid_body_modes(bjd, pencil, model, rigid, ranks):
    result = bjd.solve(*pencil(model), "-frequencies", "-bjd_nev", rigid + 2, ranks=ranks)
    elastic = hertz(spectrum(model)[rigid : rigid + 2])
    assert result.report["frequencies"][:rigid] == [0] * rigid
    assert result.report["frequencies"][rigid:] == pytest.approx(elastic, rel=1e-7)
    assert result.report["rigid_body"] == [True] * rigid + [False] * 2
    assert result.stdout.count("rigid-body mode") == rigid
    assert result.report["at_rounding_level"][:rigid] == [True] * rigid
    assert all(float(row[3].rstrip("*")) <= 1e-8 for row in table(result))
    assert all(row[3].endswith("*") for row in table(result)[:rigid])


def test_a_soft_suspension_is_no_rigid_body_mode(bjd, pencil):
    free = fe.solid(4, False)
    model = fe.Structure(free.stiffness + (2 * np.pi) ** 2 * free.mass, free.mass, free.fixed)
    report = bjd.solve(*pencil(model), "-frequencies").report
    assert report["frequencies"] == pytest.approx([1] * 6, rel=1e-5)
    assert not any(report["rigid_body"])


def test_an_unconverged_pair_is_no_rigid_body_mode(bjd, pencil):
    arguments = (*pencil(fe.plate(8).supported()), "-frequencies", "-bjd_max_it", 1)
    assert not any(bjd.solve(*arguments, status=3).report["rigid_body"])


@RANKS
def test_a_negative_value_has_no_frequency(bjd, write_matrix, ranks):
    matrix = write_matrix(sp.diags(np.arange(-1.0, 150)))
    result = bjd.solve(matrix, "-frequencies", "-bjd_nev", 3, ranks=ranks)
    assert result.report["frequencies"] == [None, 0, pytest.approx(hertz(1))]
    assert result.report["rigid_body"] == [False, True, False]
    assert "negative eigenvalue" in result.stderr
    assert "negative eigenvalue" in result.report["warnings"][0]
    assert table(result)[0][2] == "-"


@pytest.mark.usefixtures("needs_complex")
def test_a_damped_mode_has_the_real_part_of_its_root(bjd, pencil):
    model = fe.membrane(13).supported()
    damped = fe.Structure((1 + 0.2j) * model.stiffness, model.mass, model.fixed)
    exact = hertz((1 + 0.2j) * spectrum(model))
    report = bjd.solve(*pencil(damped), "-near", 130, "-bjd_nev", 4).report
    assert report["frequencies"] == pytest.approx(nearest(exact, 130, 4).real, rel=1e-7)


# Near 10, the nearest eigenvalues belong to the low frequencies, but the nearest frequencies are
# the high ones; these are multiple, so that the check for missed values has to find copies.
LOPSIDED = [*np.linspace(1, 3.9, 30), 9, *[15.5] * 9, 15.8, *np.linspace(17, 40, 159)]


@RANKS
@pytest.mark.parametrize(
    ("options", "completeness"),
    [
        ((), "proved"),
        (("-bjd_verify",), "proved"),
        (("-bjd_block_size", 1), "probed"),
        (("-bjd_pc_type", "none"), "probed"),
    ],
)
def test_nearness_is_that_of_frequencies(bjd, write_matrix, options, completeness, ranks):
    matrix = write_matrix(with_frequencies(LOPSIDED))
    result = bjd.solve(matrix, "-near", 10, "-bjd_nev", 12, *options, ranks=ranks)
    assert result.report["frequencies"] == pytest.approx(nearest(LOPSIDED, 10, 12), rel=1e-8)
    assert (result.report["completeness"], result.report["warnings"]) == (completeness, [])
    assert result.report["near"] == 10
    A = scipy.io.mmread(matrix)
    assert abs(A @ result.vectors - result.vectors * result.values).max() < 1e-3


def test_the_nearest_frequency_is_sought_without_a_check_too(bjd, write_matrix):
    matrix = write_matrix(with_frequencies(LOPSIDED))
    report = bjd.solve(matrix, "-near", 10, "-bjd_nev", 2, "-bjd_check", "none").report
    assert report["frequencies"] == pytest.approx([9, 15.5], rel=1e-8)


@pytest.mark.parametrize("coupling", [0, 1e-3])
def test_a_cut_through_equal_frequencies_is_told(bjd, write_matrix, coupling):
    frequencies = [*np.linspace(1, 3.9, 8), 9, 15.5, 15.5, *np.linspace(17, 40, 139)]
    matrix = write_matrix(with_frequencies(frequencies, coupling))
    report = bjd.solve(matrix, "-near", 10, "-bjd_nev", 2).report
    assert report["frequencies"] == pytest.approx([9, 15.5], rel=1e-7)
    assert "cuts through a cluster" in report["warnings"][0]


@pytest.mark.parametrize("rows", [40, 200])
@pytest.mark.parametrize("coupling", [0, 1.0])
@pytest.mark.parametrize("target", [0, 0.2, 10, 25.1, 45])
def test_targets_all_over_the_spectrum(bjd, write_matrix, rows, coupling, target):
    frequencies = [*np.linspace(1, 3.9, 10), 9, 15, 15.5, *np.linspace(17, 40, rows - 13)]
    matrix = write_matrix(with_frequencies(frequencies, coupling))
    report = bjd.solve(matrix, "-near", target, "-bjd_nev", 4, ranks=2).report
    assert report["frequencies"] == pytest.approx(nearest(frequencies, target, 4), rel=1e-7)


@RANKS
@pytest.mark.parametrize(("share", "count"), [(0, 7), (0.3, 8), (0.55, 3), (1.5, 5), (100, 3)])
def test_near_on_a_free_solid(bjd, pencil, share, count, ranks):
    model = fe.solid(3, False)
    exact = np.concatenate([np.zeros(6), hertz(spectrum(model)[6:])])
    target = share * exact[6]
    result = bjd.solve(
        *pencil(model), "-near", target, "-bjd_nev", count, "-bjd_verify", ranks=ranks
    )
    assert result.report["frequencies"] == pytest.approx(nearest(exact, target, count), rel=1e-7)


def test_a_window_that_cannot_be_covered_is_no_success(bjd, write_matrix):
    matrix = write_matrix(with_frequencies(np.linspace(1, 2, 150), coupling=1e-2))
    report = bjd.solve(matrix, "-near", 10, "-bjd_nev", 1, status=2).report
    assert report["frequencies"] == pytest.approx([2], rel=1e-8)
    assert (report["reason"], report["completeness"]) == ("unchecked", "unchecked")
    assert "not ruled out" in report["warnings"][0]


def test_near_resumes_from_a_checkpoint(bjd, write_matrix):
    arguments = (write_matrix(with_frequencies(LOPSIDED)), "-near", 10, "-bjd_nev", 11)
    bjd.solve(*arguments, "-bjd_checkpoint", "state", "-bjd_max_it", 5, status=3)
    report = bjd.solve(*arguments, "-bjd_checkpoint", "state").report
    assert report["resumed_at"] == 5
    assert report["frequencies"] == pytest.approx(nearest(LOPSIDED, 10, 11), rel=1e-8)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("-near", 1, "-bjd_target", 1), "drop it or -bjd_target"),
        (("-near", 1, "-bjd_which", "largest_real"), "drop it or -bjd_which"),
        (("-near", 1, "-frequencies", "false"), "drop it or -frequencies false"),
        (("-near", -1), "-near takes"),
        (("-near", "1Hz"), "-near takes"),
        (("-near", 1e200), "finite square"),
        (("-near",), "-near needs a value"),
    ],
)
def test_bad_options(bjd, options, words):
    assert words in bjd.refusal("-model", "laplace3d:4", *options)


def write_vec(path, values):
    path.write_bytes(
        np.array([1211214, len(values)], ">i4").tobytes() + values.astype(">f8").tobytes()
    )


def write_lines(path, values):
    path.write_text("\ufeff" + "\r\n".join(map(repr, values.tolist())) + "\r\n", encoding="utf-8")


def write_gzip(path, values):
    with gzip.open(path, "wt") as file:
        np.savetxt(file, values)


LUMPED = {
    "column.mtx": lambda path, m: scipy.io.mmwrite(path, m[:, None], precision=17),
    "row.mtx": lambda path, m: scipy.io.mmwrite(path, m[None], precision=17),
    "sparse.mtx": lambda path, m: scipy.io.mmwrite(path, sp.coo_matrix(m[:, None]), precision=17),
    "flat.npy": np.save,
    "column.npy": lambda path, m: np.save(path, m[:, None]),
    "row.npy": lambda path, m: np.save(path, m[None]),
    "vec.petsc": write_vec,
    "plain.txt": np.savetxt,
    "titled.txt": lambda path, m: np.savetxt(path, m, header="masses\nin kg"),
    "spreadsheet.csv": write_lines,
    "plain.gz": write_gzip,
}


@RANKS
@pytest.mark.parametrize("name", LUMPED)
def test_a_lumped_mass(bjd, write_matrix, tmp_path, name, ranks):
    stiffness = fe.beam(60).supported().stiffness
    masses = np.random.default_rng(0).uniform(1, 2, 120) * np.tile([1, 0], 60)
    LUMPED[name](tmp_path / name, masses)
    result = bjd.solve(write_matrix(stiffness), "-mass", name, "-bjd_nev", 3, ranks=ranks)
    exact = 1 / scipy.linalg.eigvalsh(np.diag(masses), stiffness.toarray())[:-4:-1]
    assert result.values == pytest.approx(exact, rel=1e-7)
    assert (result.report["mass"]["rows"], result.report["mass"]["nonzeros"]) == (120, 60)


@RANKS
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1\n" * 7, "too few values: the file ends after 7, and the matrix has 8 rows"),
        ("1\n" * 9, "line 9: too many values: the matrix has 8 rows"),
        ("# kg\n1\n1,5\n", "line 3: the value '1,5' has a decimal comma"),
        ("1 1 2.5\n", "without a Matrix Market banner is one column"),
        ("mass\nunknown\n", "neither a PETSc binary file nor Matrix Market"),
        ("%%MatrixMarket matrix array real general\n2 1\n1\n1\n", "the diagonal has 2 entries"),
    ],
)
def test_a_bad_lumped_mass(bjd, tmp_path, text, words, ranks):
    (tmp_path / "m.txt").write_text(text)
    assert words in bjd.refusal("-model", "laplace3d:2", "-mass", "m.txt", ranks=ranks)


@RANKS
@pytest.mark.parametrize(
    ("limit", "status"), [((), 0), (("-bjd_max_it", 2, "-bjd_pc_type", "jacobi"), 3)]
)
def test_the_table_shows_the_relative_residual(bjd, pencil, limit, status, ranks):
    model = fe.solid(4).supported()
    result = bjd.solve(*pencil(model), "-bjd_tol", 1e-6, *limit, status=status, ranks=ranks)
    x = result.vectors / np.linalg.norm(result.vectors, axis=0)
    inertia = model.mass @ x * result.values
    residuals = np.linalg.norm(model.stiffness @ x - inertia, axis=0)
    relative = residuals / np.linalg.norm(inertia, axis=0)
    assert [float(row[2]) for row in table(result)] == pytest.approx(relative, rel=1e-2, abs=1e-13)
    assert result.report["tested_residuals"] == pytest.approx(relative, rel=1e-3, abs=1e-13)
    assert result.report["residuals"] == pytest.approx(residuals, rel=1e-3, abs=1e-3)
    assert result.report["pair_converged"] == list(relative <= 1e-6)
    assert "*" not in result.stdout


@pytest.mark.parametrize("conv", ["abs", "norm"])
def test_the_table_shows_the_residual_of_other_tests(bjd, conv):
    result = bjd.solve("-model", "laplace3d:8", "-bjd_conv", conv)
    scale = 1 if conv == "abs" else 12 + result.values
    tested = np.array(result.report["residuals"]) / scale
    assert [float(row[2]) for row in table(result)] == pytest.approx(tested, rel=1e-2, abs=0)
