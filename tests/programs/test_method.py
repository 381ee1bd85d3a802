"""-bjd_method and bjd's own preconditioners serve every kind of problem, and the report says so."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

CORRECTIONS = {"minres", "gmres", "chebyshev", "davidson"}
KRYLOV = {"lanczos", "arnoldi", "filter"}


def grid(drift=0.0):
    def line(size, step):
        return sp.diags([-1 - step, 2, -1 + step], [-1, 0, 1], (size, size))

    return sp.kronsum(line(23, drift), 1.3 * line(19, 0)).tocsr()


MASS = sp.diags([0.1, 1, 0.1], [-1, 0, 1], grid().shape).tocsr()
QUESTIONS = {
    "low end": (grid(), None, ["-bjd_which", "smallest_real"], np.real),
    "target": (grid(), None, ["-bjd_target", 2.2], lambda values: abs(values - 2.2)),
    "pencil": (grid(), MASS, ["-bjd_which", "smallest_real"], np.real),
    "general moduli": (grid(0.1), None, ["-bjd_which", "largest_magnitude"], lambda v: -abs(v)),
    "general target": (grid(0.1), None, ["-bjd_target", 2.2], lambda values: abs(values - 2.2)),
    "general pencil": (grid(0.1), MASS, ["-bjd_which", "largest_real"], lambda v: -v.real),
}


def solve(bjd, write_matrix, name, *options):
    matrix, mass, question, key = QUESTIONS[name]
    beside = [] if mass is None else ["-mass", write_matrix(mass, "b.mtx")]
    result = bjd.solve(write_matrix(matrix), *beside, "-bjd_nev", 4, *question, *options)
    spectrum = scipy.linalg.eigvals(matrix.toarray(), None if mass is None else mass.toarray())
    np.testing.assert_allclose(key(result.values), np.sort(key(spectrum))[:4], atol=1e-7)
    return result.report


@pytest.mark.parametrize("name", QUESTIONS)
@pytest.mark.parametrize(("method", "names"), [("jd", CORRECTIONS), ("krylov", KRYLOV)])
def test_method(bjd, write_matrix, name, method, names):
    report = solve(bjd, write_matrix, name, "-bjd_method", method)
    assert report["method"]["name"] in names


@pytest.mark.parametrize(
    ("name", "given", "used", "method"),
    [
        ("low end", "cholesky", "cholesky", "lanczos"),
        ("target", "lu", "cholesky", "lanczos"),
        ("general target", "lu", "lu", "arnoldi"),
        ("pencil", "multigrid", "multigrid", "minres"),
    ],
)
def test_own_preconditioners(bjd, write_matrix, name, given, used, method):
    report = solve(bjd, write_matrix, name, "-bjd_pc_type", given)
    assert (report["method"]["pc"], report["method"]["name"]) == (used, method)


def test_an_option_of_its_factor_asks_for_petsc(bjd):
    words = ["-model", "laplace3d:7", "-bjd_nev", 1, "-bjd_pc_type", "cholesky", "-bjd_view"]
    assert "PC Object" not in bjd.solve(*words).stdout
    assert "PC Object" in bjd.solve(*words, "-bjd_pc_factor_mat_ordering_type", "nd").stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-bjd_method krylov -bjd_inner gmres", "no correction solver"),
        ("-bjd_method krylov -bjd_pc_type jacobi", "inexact preconditioner"),
        ("-bjd_pc_type multigrid -bjd_which largest_real", "the lowest values"),
    ],
)
def test_contradictions(bjd, options, words):
    assert words in bjd.refusal("-model", "laplace3d:7", *options.split())


@pytest.mark.parametrize(
    ("options", "certificate", "completeness"),
    [
        ("laplace3d:4 -bjd_nev 4", "count", "probed"),
        ("laplace3d:12 -bjd_nev 4", "bound", "probed"),
        ("laplace3d:12 -bjd_nev 4 -bjd_verify", "count", "proved"),
        ("laplace3d:12 -bjd_nev 4 -bjd_which largest_magnitude -bjd_verify", "count", "proved"),
        ("laplace3d:12 -bjd_interval 0,1", "count", "proved"),
        ("laplace3d:12 -bjd_nev 4 -bjd_target 3 -bjd_method jd", "count", "proved"),
        ("laplace3d:12 -bjd_nev 4 -bjd_check none", "none", "unchecked"),
    ],
)
def test_certificate(bjd, options, certificate, completeness):
    report = bjd.solve("-model", *options.split()).report
    assert (report["certificate"], report["completeness"]) == (certificate, completeness)


def test_a_method_that_cannot_serve_is_warned_of(bjd):
    words = ["-model", "laplace3d:8", "-bjd_nev", 1, "-bjd_target", 0.5, "-bjd_method", "krylov"]
    assert not bjd.solve(*words).report["warnings"]
    (warning,) = bjd.solve(*words, "-bjd_pc_type", "none").report["warnings"]
    assert "minres steps have taken its place" in warning


def test_multigrid_leaves_an_interval_its_count(bjd):
    words = ["-model", "laplace3d:10", "-bjd_interval", "2,2.3", "-bjd_pc_type", "multigrid"]
    report = bjd.solve(*words).report
    assert report["completeness"] == "proved"
    assert any("not with the one that was asked for" in text for text in report["warnings"])


def test_one_end_does_not_vouch_for_both(bjd):
    words = ["-model", "laplace3d:8", "-bjd_which", "both_ends", "-bjd_conv", "abs"]
    assert bjd.solve(*words, "-bjd_tol", 1e-18, status=2).report["certificate"] == "none"


def test_a_resumed_interval_claims_no_more_than_its_checkpoint_shows(bjd):
    words = ["-model", "laplace3d:11", "-bjd_interval", "1,1.5", "-bjd_pc_type", "none"]
    first, second = (bjd.solve(*words, "-bjd_checkpoint", "saved") for _ in range(2))
    np.testing.assert_allclose(second.values, first.values)
    assert (first.report["certificate"], second.report["certificate"]) == ("bound", "bound")
