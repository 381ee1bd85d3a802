"""-bjd_interval and -band, by counted slices and by the filter, against known spectra."""

import json

import finite_elements as fe
import numpy as np
import problems
import pytest
import scipy.linalg
import scipy.sparse as sp

NO_FACTOR = ("-bjd_pc_type", "none")
WAYS = pytest.mark.parametrize(("way", "completeness"), [((), "proved"), (NO_FACTOR, "probed")])
GRID = ("-model", "laplace3d:12")
SAVE = ("-bjd_checkpoint", "saved")


def line_values(side):
    return 2 - 2 * np.cos(np.pi * np.arange(1, side + 1) / (side + 1))


def line(side, coupling=-1.0, diagonal=2.0):
    return sp.diags([np.conj(coupling), diagonal, coupling], [-1, 0, 1], (side, side))


def grid_values(side=12):
    values = line_values(side)
    return np.sort(np.add.outer(np.add.outer(values, values), values), axis=None)


def grid(side=12):
    return sp.kronsum(sp.kronsum(line(side), line(side)), line(side))


def between(low, high):
    return "-bjd_interval", f"{low!r},{high!r}"


def assert_all_of(result, spectrum, low, high, a, b=None):
    """Each value of the interval comes once, with an eigenvector of its own."""
    slack = 1e-12 * abs(spectrum).max()
    inside = spectrum[(spectrum >= low - slack) & (spectrum <= high + slack)]
    np.testing.assert_allclose(result.values, inside, rtol=1e-8, atol=slack)
    if result.report["completeness"] == "proved":
        assert result.report["first_index"] == np.count_nonzero(spectrum < low - slack) + 1
    x = result.vectors
    bx = x if b is None else b @ x
    np.testing.assert_allclose(x.conj().T @ bx, np.eye(len(inside)), atol=1e-8)
    rounding = 1e-13 * abs(a).sum(axis=0).max() * np.linalg.norm(x, axis=0)
    allowed = 1e-8 * abs(inside) * np.linalg.norm(bx, axis=0) + rounding
    assert (np.linalg.norm(a @ x - bx * result.values, axis=0) <= allowed).all()


@WAYS
@pytest.mark.parametrize(
    ("low", "high", "ranks"),
    [(2.0, 2.3, 1), (5.9, 6.1, 2), (-np.inf, 1.0, 3), (11.0, np.inf, 1), (-5.0, 0.5, 1)],
)
def test_multiple_values_of_a_grid(bjd, way, completeness, low, high, ranks):
    result = bjd.solve(*GRID, *between(low, high), *way, ranks=ranks)
    assert result.report["completeness"] == completeness
    assert result.report["interval"] == [end if np.isfinite(end) else None for end in (low, high)]
    assert_all_of(result, grid_values(), low, high, grid())
    assert f"The interval holds {len(result.values)} eigenvalues" in result.stdout


@WAYS
def test_many_slices(bjd, way, completeness):
    result = bjd.solve(*GRID, *between(3.0, 5.5), *way)
    assert result.report["completeness"] == completeness
    assert len(result.values) > 500
    assert_all_of(result, grid_values(), 3.0, 5.5, grid())


@WAYS
@pytest.mark.parametrize("ends", [(0.2, 0.3), (-3.0, -1.0), (13.0, np.inf), (3.0, 3.0)])
def test_empty_interval(bjd, way, completeness, ends):
    result = bjd.solve(*GRID, *between(*ends), *way)
    assert (result.report["completeness"], result.report["converged"]) == (completeness, True)
    assert result.vectors.shape == (12**3, 0)
    assert "The interval holds 0 eigenvalues." in result.stdout


@WAYS
@pytest.mark.parametrize("places", [(100, 130), (120, 120), (0, 10)])
def test_ends_that_are_eigenvalues(bjd, way, completeness, places):
    low, high = grid_values()[list(places)].tolist()
    result = bjd.solve(*GRID, *between(low, high), *way)
    assert result.report["completeness"] == completeness
    assert_all_of(result, grid_values(), low, high, grid())
    assert "cannot be told from an end" in result.stderr


@WAYS
@pytest.mark.parametrize("ranks", [1, 2])
def test_complex_lattice(bjd, write_matrix, needs_complex, way, completeness, ranks):
    """The diagonal is 0, so the inertia at 0 needs pivoting."""
    matrix = sp.kronsum(line(40, np.exp(0.7j), 0), line(31, 1j, 0))
    spectrum = np.sort(np.add.outer(line_values(40) - 2, line_values(31) - 2), axis=None)
    result = bjd.solve(write_matrix(matrix), *between(0.0, 0.15), *way, ranks=ranks)
    assert result.report["completeness"] == completeness
    assert_all_of(result, spectrum, 0.0, 0.15, matrix)


@WAYS
@pytest.mark.parametrize("lumped", [False, True])
def test_band_of_a_membrane(bjd, write_matrix, way, completeness, lumped):
    model = fe.membrane(36)
    k, m = model.stiffness, sp.diags(model.mass.sum(axis=1).A1) if lumped else model.mass
    spectrum = scipy.linalg.eigvalsh(k.toarray(), m.toarray())
    low, high = (spectrum[[299, 339]] + spectrum[[300, 340]]) / 2
    band = [float(np.sqrt(end) / (2 * np.pi)) for end in (low, high)]
    files = (write_matrix(k), "-mass", write_matrix(m, "m.mtx"))
    result = bjd.solve(*files, "-band", f"{band[0]!r},{band[1]!r}", *way)
    assert (result.report["completeness"], result.report["band"]) == (completeness, band)
    assert_all_of(result, spectrum, low, high, k, m)
    np.testing.assert_allclose(result.report["frequencies"], np.sqrt(result.values) / (2 * np.pi))


def test_band_from_zero_holds_the_rigid_modes(bjd, write_matrix):
    model = fe.solid(5, clamped=False)
    spectrum = scipy.linalg.eigvalsh(model.stiffness.toarray(), model.mass.toarray())
    top = np.sqrt(spectrum[19:21].mean()) / (2 * np.pi)
    files = (write_matrix(model.stiffness), "-mass", write_matrix(model.mass, "m.mtx"))
    result = bjd.solve(*files, "-band", f"0,{top}")
    assert result.report["rigid_body"] == 6 * [True] + 14 * [False]
    np.testing.assert_allclose(result.values[6:], spectrum[6:20], rtol=1e-8)


def test_massless_unknowns(bjd, write_matrix):
    """Condensing every other unknown leaves a line with half the stiffness."""
    mass = sp.diags(np.arange(801) % 2.0)
    files = (write_matrix(line(801)), "-mass", write_matrix(mass, "m.mtx"))
    result = bjd.solve(*files, *between(1.8, np.inf), ranks=2)
    assert_all_of(result, line_values(400) / 2, 1.8, np.inf, line(801), mass)


@WAYS
def test_short_runs_add_up(bjd, way, completeness):
    question = (*GRID, *between(3.0, 4.5), *way, *SAVE)
    first = bjd.solve(*question, "-bjd_max_it", 3, status=3)
    assert f"of the {first.report['nev']} expected eigenvalues are shown" in first.stdout
    inside = np.count_nonzero((grid_values() >= 3.0) & (grid_values() <= 4.5))
    assert first.report["nev"] == pytest.approx(inside, rel=0.1 if way else 0)
    for ranks in 10 * [2, 1]:
        if bjd.run(*question, "-bjd_max_it", 3, ranks=ranks).status != 3:
            break
    last = bjd.solve(*question)
    assert last.report["completeness"] == completeness
    assert last.report["outer_iterations"] <= last.report["resumed_at"] + 4
    assert_all_of(last, grid_values(), 3.0, 4.5, grid())


@pytest.mark.parametrize("way", [(), NO_FACTOR])
def test_an_unfinished_slice_keeps_its_pairs(bjd, write_matrix, way):
    matrix = sp.block_diag([line(1500), 2.01 * sp.eye(150)])
    question = (write_matrix(matrix), *between(1.9, 2.1), *way, *SAVE, "-bjd_max_it", 2)
    counts = []
    while len(counts) < 40 and bjd.run(*question).status == 3:
        stopped = bjd.run(*question, "-report", "report.json")
        report = json.loads((bjd.folder / "report.json").read_text())
        assert all(1.9 <= value <= 2.1 for value, _ in report["eigenvalues"])
        assert "cannot be told" not in stopped.stderr
        counts.append(sum(report["pair_converged"]))
    assert 0 < len(counts) < 40
    assert counts == sorted(counts)
    spectrum = np.sort([*line_values(1500), *[2.01] * 150])
    assert_all_of(bjd.solve(*question[:-2]), spectrum, 1.9, 2.1, matrix)


@pytest.mark.parametrize("ends", [(100.0, np.inf), (1000.0, 3000.0), (100.0, 1000.0)])
def test_wide_gap_beside_a_dense_band(bjd, write_matrix, ends):
    matrix = sp.block_diag([line(1200), [[2000.0]]])
    result = bjd.solve(write_matrix(matrix), *between(*ends), *NO_FACTOR)
    assert_all_of(result, np.array([*line_values(1200), 2000]), *ends, matrix)


@WAYS
def test_accurate_values_beside_an_end_stay_out(bjd, write_matrix, way, completeness):
    """The tolerance would allow them an error of two spacings."""
    matrix, spectrum = line(1200, diagonal=1e6 + 2), 1e6 + line_values(1200)
    result = bjd.solve(write_matrix(matrix), *between(1e6 + 1.01, 1e6 + 1.1), *way)
    assert result.report["completeness"] == completeness
    assert len(result.values) == np.count_nonzero(abs(spectrum - (1e6 + 1.055)) <= 0.045)


def test_filter_warns_of_a_penalty(bjd, write_matrix):
    matrix = line(1200) + sp.diags(1e8 * (np.arange(1200) == 0))
    stopped = bjd.run(write_matrix(matrix), *between(1.0, 1.1), *NO_FACTOR, "-bjd_max_it", 1)
    assert "Drop -bjd_pc_type none" in stopped.stderr


def test_checkpoint_names_its_interval(bjd):
    bjd.solve(*GRID, *between(2.0, 2.25), *SAVE)
    saved = (bjd.folder / "saved").read_bytes()
    assert "-bjd_interval 2,2.25" in bjd.refusal(*GRID, *between(2.0, 2.5), *SAVE)
    assert "-bjd_interval 2,2.25" in bjd.refusal(*GRID, *SAVE)
    assert (bjd.folder / "saved").read_bytes() == saved


@pytest.mark.parametrize("ranks", [1, 2])
def test_filter_near_a_target(bjd, write_matrix, ranks):
    matrix = problems.anderson(12)
    nearest = sorted(np.linalg.eigvalsh(matrix.toarray()), key=lambda value: abs(value - 0.3))[:7]
    question = ("-bjd_target", 0.3, "-bjd_nev", 7, *NO_FACTOR)
    result = bjd.solve(write_matrix(matrix), *question, ranks=ranks)
    assert (result.report["method"]["inner"], result.report["completeness"]) == ("filter", "probed")
    np.testing.assert_allclose(result.values, nearest, rtol=1e-8)


def test_filter_finds_more_copies_than_its_block_is_wide(bjd):
    values = grid_values(11)
    assert np.count_nonzero(abs(values - 6) < 1e-12) == 43
    result = bjd.solve("-model", "laplace3d:11", "-bjd_target", 6.001, "-bjd_nev", 43, *NO_FACTOR)
    np.testing.assert_allclose(result.values, np.full(43, 6.0), rtol=1e-9)


@pytest.mark.parametrize("target", [-1e9, 1e12])
def test_distant_target_of_a_pencil_is_an_end(bjd, write_matrix, target):
    model = fe.membrane(20)
    spectrum = scipy.linalg.eigvalsh(model.stiffness.toarray(), model.mass.toarray())
    spectrum[0] = 0  # the edge is free; LAPACK's value errs by 4e-8
    files = (write_matrix(model.stiffness), "-mass", write_matrix(model.mass, "m.mtx"))
    result = bjd.solve(*files, "-bjd_target", target, "-bjd_nev", 4, "-bjd_view")
    assert "the target lies beyond an end of the spectrum" in result.stdout
    expected = spectrum[:4] if target < 0 else spectrum[:-5:-1]
    np.testing.assert_allclose(result.values, expected, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("way", [(), NO_FACTOR])
def test_too_many_vectors_are_refused_with_their_count(bjd, way):
    message = bjd.refusal("-model", "laplace3d:20", *between(2, 10), "-bjd_max_memory", 0.3, *way)
    count = int(message.split(" eigenvalues")[0].split()[-1])
    assert count == pytest.approx(np.count_nonzero(abs(grid_values(20) - 6) <= 4), rel=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-model convdiff3d:6 -bjd_interval 1,2", "-bjd_target"),
        ("-model laplace3d:6 -bjd_interval 1,2 -bjd_target 3", "-bjd_target"),
        ("-model laplace3d:6 -bjd_interval 1,2 -bjd_which smallest_real", "-bjd_which"),
        ("-model laplace3d:6 -bjd_interval 2,1", "-bjd_interval"),
        ("-model laplace3d:6 -bjd_interval 1", "-bjd_interval"),
        ("-model laplace3d:6 -bjd_interval 1,2,3", "-bjd_interval"),
        ("-model laplace3d:6 -bjd_interval 1,nan", "-bjd_interval"),
        ("-model laplace3d:6 -band -1,2", "-band"),
        ("-model laplace3d:6 -band 1,2 -bjd_interval 1,2", "-bjd_interval"),
        ("-model laplace3d:6 -band 1,2 -near 1", "-near"),
    ],
)
def test_refusals(bjd, options, cause):
    assert cause in bjd.refusal(*options.split())
