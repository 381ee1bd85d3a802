"""A few pairs by products alone: single columns on diagonals, and panels of floats on graphs."""

import choice_matrices as make
import numpy as np
import pytest
import scipy.sparse as sp
from test_arnoldi import best, disc
from test_nonnormal import RANKS, assert_eigenvectors, assert_same

SEQUENCE = "Lanczos steps on a Chebyshev polynomial"
PANELS = ["-bjd_which", "largest_magnitude", "-bjd_inner_precision", "single", "-bjd_view"]


def chain(sites, disorder, seed, phase=1):
    levels = disorder * make.random_numbers(seed).uniform(-1, 1, sites)
    return sp.diags([-np.conj(phase), levels, -phase], [-1, 0, 1], (sites, sites))


def lattice(*chains):
    """The matrix and its ascending eigenvalues."""
    matrix, values = sp.csr_matrix((1, 1)), np.zeros(1)
    for line in chains:
        matrix = sp.kronsum(matrix, line)
        values = np.add.outer(values, np.linalg.eigvalsh(line.toarray())).ravel()
    return matrix.tocsr(), np.sort(values)


def assert_by_sequence(result, matrix, expected):
    assert SEQUENCE in result.stdout
    assert "diagonals storage" in result.stdout
    assert "certificate: bound, by lanczos" in result.stdout
    assert result.values == pytest.approx(expected, abs=1e-10)
    residuals = matrix @ result.vectors - result.vectors * result.values
    assert (np.linalg.norm(residuals, axis=0) <= 1e-8 * abs(result.values)).all()
    assert result.vectors.conj().T @ result.vectors == pytest.approx(
        np.eye(len(expected)), abs=1e-10
    )


@RANKS
@pytest.mark.parametrize(("count", "precision"), [(1, "single"), (7, "double")])
@pytest.mark.parametrize("which", ["smallest_real", "largest_real", "largest_magnitude"])
def test_an_end_of_a_lattice(bjd, write_matrix, which, count, precision, ranks):
    matrix, values = lattice(*(chain(sites, 2, sites) for sites in (19, 16, 13)))
    keys = {"smallest_real": values, "largest_real": -values, "largest_magnitude": -abs(values)}
    result = bjd.solve(
        write_matrix(matrix), "-bjd_nev", count, "-bjd_which", which, "-bjd_view", ranks=ranks
    )
    assert f"lanczos in {precision} precision" in result.stdout
    assert_by_sequence(result, matrix, values[np.argsort(keys[which])[:count]])


@pytest.mark.parametrize("count", [1, 4])
def test_a_complex_lattice(bjd, write_matrix, needs_complex, count):
    matrix, values = lattice(*(chain(sites, 2, sites, np.exp(0.3j)) for sites in (19, 16, 13)))
    result = bjd.solve(write_matrix(matrix), "-bjd_nev", count, "-bjd_view")
    assert_by_sequence(result, matrix, values[:count])


@RANKS
@pytest.mark.parametrize("count", [2, 4, 12, 17])
def test_each_copy_gets_its_sequence(bjd, write_matrix, count, ranks):
    """The cube's values are simple, triple or sixfold, and 2 and 12 cut through copies."""
    matrix, values = lattice(*[chain(16, 0, 1)] * 3)
    result = bjd.solve(write_matrix(matrix), "-bjd_nev", count, "-bjd_view", ranks=ranks)
    assert_by_sequence(result, matrix, values[:count])


def test_a_long_search_goes_to_blocks(bjd, write_matrix):
    sites = 20000
    result = bjd.solve(write_matrix(chain(sites, 0, 1) + 2 * sp.identity(sites)), "-bjd_view")
    assert "blocks, since a single sequence" in result.stdout
    assert result.values == pytest.approx(
        4 * np.sin(np.arange(1, 7) * np.pi / 2 / (sites + 1)) ** 2
    )


def test_a_start_vector_saves_products(bjd, write_matrix):
    chains = [chain(sites, 2, sites) for sites in (19, 16, 13)]
    options = ["-bjd_nev", 1, "-bjd_tol", 1e-12, "-bjd_check", "none"]
    cold = bjd.solve(write_matrix(lattice(*chains)[0]), *options)
    np.save(bjd.folder / "start.npy", cold.vectors)
    matrix, values = lattice(chains[0] + chain(19, 1, 1) / 1e6, *chains[1:])
    warm = bjd.solve(write_matrix(matrix), *options, "-initial", "start.npy")
    assert warm.values == pytest.approx(values[:1], abs=1e-12)
    assert warm.report["matvecs"] < 0.7 * cold.report["matvecs"]


def test_a_start_vector_of_another_value_hides_nothing(bjd, write_matrix):
    matrix, values = lattice(*(chain(sites, 2, sites) for sites in (19, 16, 13)))
    np.save(
        bjd.folder / "start.npy",
        bjd.solve(write_matrix(matrix), "-bjd_nev", 2, "-bjd_tol", 1e-12).vectors[:, 1:],
    )
    for tol in (1e-8, 1e-11):
        result = bjd.solve("a.mtx", "-bjd_nev", 1, "-bjd_tol", tol, "-initial", "start.npy")
        assert result.values == pytest.approx(values[:1], abs=1e-10)


@RANKS
@pytest.mark.parametrize("tol", [1e-8, 1e-14])
def test_panels_find_copies_and_pairs(bjd, write_matrix, tol, ranks):
    outliers = np.r_[1, -0.99, 0.97j, 0.95, 0.95, 0.95, np.linspace(0.93, 0.8, 14)]
    pencil = make.rotated(np.r_[outliers, disc(1000, 0.5, seed=1)], seed=2, rounds=1)
    result = bjd.solve(write_matrix(pencil.a), *PANELS, "-bjd_nev", 7, "-bjd_tol", tol, ranks=ranks)
    assert "certificate: bound, by deflated power" in result.stdout
    assert_same(result.values, best(pencil.values, lambda values: -abs(values), 7))
    assert_eigenvectors(pencil.a, result)


@pytest.mark.parametrize(
    "outliers",
    [
        [1] + [0.9] * 11 + [0.8],  # more copies than a panel has columns
        [1e3, *np.linspace(1, 0.8, 12)],  # its power drowns the others
        [
            np.exp(2j * np.pi / 3),
            np.exp(2j * np.pi / 9),
            *np.linspace(1, 0.8, 9),
        ],  # powers coincide
        [],  # no gap
    ],
)
def test_columns_take_over_where_panels_fail(bjd, write_matrix, outliers):
    pencil = make.rotated(np.r_[outliers, disc(1000, 0.7, seed=1)], seed=2, rounds=1)
    result = bjd.solve(write_matrix(pencil.a), *PANELS, "-bjd_nev", 12)
    assert_same(result.values, best(pencil.values, lambda values: -abs(values), 12))
    assert_eigenvectors(pencil.a, result)


@pytest.mark.parametrize("seed", range(5))
def test_earlier_vectors_do_not_blind_the_probe(bjd, write_matrix, seed):
    """Each is the share of a random vector in an eigenspace, which must not be drawn again."""
    rest = np.linspace(3, 9, 997)
    options = ["-bjd_nev", 2, "-bjd_seed", seed, "-bjd_format", "diagonals"]
    first = bjd.solve(write_matrix(sp.diags(np.r_[1, 2, 2, rest])), *options)
    np.save(bjd.folder / "start.npy", first.vectors)
    matrix = write_matrix(sp.diags(np.r_[1, 0.5, 0.5, rest]))
    assert bjd.solve(matrix, *options, "-initial", "start.npy").values == pytest.approx([0.5, 0.5])


def test_copies_are_found_without_the_check(bjd, write_matrix):
    matrix, values = lattice(*[chain(16, 0, 1)] * 3)
    result = bjd.solve(write_matrix(matrix), "-bjd_nev", 4, "-bjd_check", "none")
    assert result.values == pytest.approx(values[:4], abs=1e-10)


def test_two_deep_wells(bjd, write_matrix):
    """The estimate of the spectrum converges to their value, and then shows it twice."""
    wells = sp.csr_matrix(([-30, -30.0001], ([100, 400], [100, 400])), (600, 600))
    matrix = chain(600, 0, 1) + wells
    lowest = np.linalg.eigvalsh(matrix.toarray())[:1]
    for seed in range(12):
        result = bjd.solve(
            write_matrix(matrix), "-bjd_nev", 1, "-bjd_format", "diagonals", "-bjd_seed", seed
        )
        assert result.values == pytest.approx(lowest, rel=1e-10)
