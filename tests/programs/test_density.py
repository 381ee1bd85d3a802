"""-density against known spectra."""

import json

import finite_elements as fe
import numpy as np
import problems
import pytest
import scipy.linalg
import scipy.sparse as sp


def density(bjd, *arguments, **how):
    result = bjd.run(*arguments, "-report", "report.json", **how)
    assert result.status == 0, result.stdout + result.stderr
    report = json.loads((bjd.folder / "report.json").read_text())
    assert report["eigenvalues"] == []
    return [np.array(report["density"][field]) for field in ("edges", "counts", "errors")]


def assert_estimates(found, spectrum):
    """The errors cover the truth, and are not much larger than sampling makes them."""
    edges, counts, errors = found
    true = np.histogram(spectrum, edges)[0]
    assert (abs(counts - true) <= 4 * errors + 0.5).all(), (counts, true, errors)
    assert (errors <= np.sqrt(true.max()) + 0.05 * true.max()).all()


@pytest.mark.parametrize("ranks", [1, 3])
def test_whole_spectrum_and_an_interval(bjd, write_matrix, ranks):
    matrix = problems.anderson(11)
    spectrum, path = np.linalg.eigvalsh(matrix.toarray()), write_matrix(matrix)
    whole = density(bjd, path, "-density", 12, ranks=ranks)
    assert whole[0][0] <= spectrum[0] and spectrum[-1] <= whole[0][-1]
    assert np.ptp(whole[0]) < 1.05 * np.ptp(spectrum)
    assert whole[1].sum() == pytest.approx(len(spectrum))
    assert_estimates(whole, spectrum)
    part = density(bjd, path, "-density", 4, "-bjd_interval", "-1,3", ranks=ranks)
    assert part[0].tolist() == [-1, 0, 1, 2, 3]
    assert_estimates(part, spectrum)


def test_pencil(bjd, write_matrix):
    model = fe.membrane(30)
    files = (write_matrix(model.stiffness), "-mass", write_matrix(model.mass, "m.mtx"))
    spectrum = scipy.linalg.eigvalsh(model.stiffness.toarray(), model.mass.toarray())
    assert_estimates(density(bjd, *files, "-density", 8), spectrum)


def test_complex_matrix(bjd, write_matrix, needs_complex):
    matrix = sp.diags([-1j, np.linspace(0, 5, 900), 1j], [-1, 0, 1], (900, 900))
    found = density(bjd, write_matrix(matrix), "-density", 6)
    assert_estimates(found, np.linalg.eigvalsh(matrix.toarray()))


def test_singular_mass_is_counted(bjd, write_matrix):
    """Condensing every other unknown leaves a line with half the stiffness."""
    stiffness = write_matrix(sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (201, 201)))
    files = (stiffness, "-mass", write_matrix(sp.diags(np.arange(201) % 2.0), "m.mtx"))
    assert "interval" in bjd.refusal(*files, "-density", 3)
    edges, counts, errors = density(bjd, *files, "-density", 3, "-bjd_interval", "0.6,3")
    spectrum = 1 - np.cos(np.pi * np.arange(1, 101) / 101)
    assert counts.tolist() == np.histogram(spectrum, edges)[0].tolist()
    assert not errors.any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-model convdiff3d:6 -density 4", "Hermitian"),
        ("-model laplace3d:6 -density 0", "-density"),
        ("-model laplace3d:6 -density 1000000000", "-density"),
        ("-model laplace3d:6 -density 4 -bjd_nev 2", "-bjd_nev"),
        ("-model laplace3d:6 -density 4 -vectors x.npy", "-vectors"),
    ],
)
def test_refusals(bjd, options, cause):
    assert cause in bjd.refusal(*options.split())
