"""Which end is wanted when none is named, and what is said of an asymmetry."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

N = 300
LINE = sp.diags([-1, np.linspace(2, 8, N), -1], [-1, 0, 1], (N, N)).tocsr()
MASS = sp.diags([0.1, 0.4, 0.1], [-1, 0, 1], (N, N)).tocsr()


def rounded(matrix, error):
    result = matrix.copy()
    result.data *= 1 + error * np.random.default_rng(1).uniform(-1, 1, result.nnz)
    return result


def changed(matrix, *entries):
    result = matrix.tolil()
    for row, column, change in entries:
        result[row, column] += change
    return result.tocsr()


@pytest.mark.parametrize(
    ("a", "b", "which", "ranks"),
    [
        (rounded(LINE, 1e-5), None, "smallest_real", 3),
        (changed(LINE, (5, 250, 1e-7)), None, "smallest_real", 2),
        (rounded(LINE, 1e-7), MASS, "smallest_real", 1),
        (LINE, rounded(MASS, 1e-5), "smallest_real", 2),
        (rounded(LINE, 1e-3), None, "largest_magnitude", 1),
        (LINE, rounded(MASS, 1e-3), "largest_magnitude", 1),
        # Both differences are slight beside the large row, but not beside the small ones.
        (changed(LINE, (0, 0, 1e6), (200, 201, 0.5)), None, "largest_magnitude", 3),
        (changed(LINE, (0, 0, 1e6), (0, 200, 0.5)), None, "largest_magnitude", 1),
    ],
)
def test_rounding_does_not_flip_the_end(bjd, write_matrix, a, b, which, ranks):
    mass = () if b is None else ("-mass", write_matrix(b, "b.mtx"))
    result = bjd.solve(write_matrix(a), *mass, "-bjd_nev", 2, ranks=ranks)
    assert (result.report["which"], result.report["problem"]) == (which, "general")
    assert not result.report["warnings"]
    values = np.sort(scipy.linalg.eigvals(a.toarray(), None if b is None else b.toarray()).real)
    expected = values[:2] if which == "smallest_real" else values[:-3:-1]
    np.testing.assert_allclose(result.values, expected, rtol=1e-7)


@pytest.mark.parametrize("error", [0, 1e-7])
@pytest.mark.parametrize("entries", [[(9, 9, -1)], [(9, 10, 1), (10, 9, 1)]])
def test_an_indefinite_mass_is_ambiguous(bjd, write_matrix, entries, error):
    b = rounded(changed(MASS, *entries), error)
    pencil = (write_matrix(LINE), "-mass", write_matrix(b, "b.mtx"), "-bjd_nev", 2)
    message = bjd.refusal(*pencil)
    assert "-buckling G gives" in message
    assert "-bjd_which smallest_magnitude" in message
    values = scipy.linalg.eigvals(LINE.toarray(), b.toarray()).real
    result = bjd.solve(*pencil, "-bjd_which", "smallest_magnitude")
    np.testing.assert_allclose(result.values, sorted(values, key=abs)[:2], rtol=1e-7)


def test_an_undecided_mass_keeps_the_low_end(bjd, write_matrix):
    """B is definite, but too ill-conditioned for Lanczos, and there is no room for its inertia."""
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (N, N))
    pencil = (write_matrix(LINE), "-mass", write_matrix(line @ line, "b.mtx"))
    report = bjd.solve(*pencil, "-bjd_max_memory", 1e-6, "-bjd_max_it", 1, status=3).report
    assert (report["which"], report["problem"]) == ("smallest_real", "general")
    assert any("could not be decided" in warning for warning in report["warnings"])


@pytest.mark.parametrize(("ranks", "order"), [(1, "none"), (3, "bfs")])
def test_the_largest_asymmetry_is_named(bjd, write_matrix, ranks, order):
    how = ("-bjd_problem", "hermitian", "-bjd_reorder", order)
    # The difference of 2 is one rounding of its entries.
    huge = [(0, 1, 1e16), (1, 0, 1e16), (1, 0, 2)]
    a = write_matrix(changed(LINE, *huge, (40, 41, 1e-4), (249, 16, 3e-3)))
    message = bjd.refusal(a, *how, ranks=ranks)
    assert "The matrix" in message
    assert "row 17, column 250 differs by 0.003 " in message
    b = write_matrix(changed(MASS, (6, 7, 2e-9)), "b.mtx")
    message = bjd.refusal(write_matrix(LINE), "-mass", b, *how, ranks=ranks)
    assert "The mass matrix" in message
    assert "row 7, column 8 differs by 2e-09 " in message
