"""Unknowns that a finite-element code has fixed by 1 on both diagonals."""

import json

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

N = 400
FIXED = np.arange(N) % 37 == 0
KEEP = sp.diags(1.0 * ~FIXED)


def with_ones(matrix):
    return (KEEP @ matrix @ KEEP + sp.diags(1.0 * FIXED)).tocsr()


K = with_ones(sp.diags([-1e3, np.linspace(2e3, 2.1e3, N), -1e3], [-1, 0, 1], (N, N)))
M = with_ones(sp.diags([0.1, 0.4, 0.1], [-1, 0, 1], (N, N)))
VALUES = scipy.linalg.eigh(*(m.toarray()[~FIXED][:, ~FIXED] for m in (K, M)), eigvals_only=True)


@pytest.fixture
def pencil(write_matrix):
    return [write_matrix(K, "k.mtx"), "-mass", write_matrix(M, "m.mtx")]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", VALUES[:6]),
        ("-bjd_verify", VALUES[:6]),
        ("-bjd_target 1 -bjd_nev 2", VALUES[:2]),
        ("-bjd_which largest_real -bjd_nev 2", VALUES[::-1][:2]),
        ("-bjd_interval 0,60", VALUES[VALUES < 60]),
        ("-bjd_problem general -bjd_target 0 -bjd_nev 2", VALUES[:2]),
    ],
)
def test_set_aside(bjd, pencil, options, expected, ranks):
    result = bjd.solve(*pencil, *options.split(), ranks=ranks)
    assert result.values == pytest.approx(expected)
    assert not result.vectors[FIXED].any()
    assert result.report["fixed"] == FIXED.sum()
    assert f"Fixed   {FIXED.sum()} unknowns" in result.stdout


def test_kept_on_request(bjd, pencil):
    result = bjd.solve(*pencil, "-bjd_fixed", "keep")
    assert (result.values, result.report["fixed"]) == (pytest.approx(np.ones(6)), 0)


def test_density_leaves_them_out(bjd, pencil):
    result = bjd.run(*pencil, "-density", 4, "-bjd_interval", "0,2", "-report", "report.json")
    assert result.status == 0, result.stderr
    assert sum(json.loads((bjd.folder / "report.json").read_text())["density"]["counts"]) < 0.5


def test_a_diagonal_pencil_and_a_plain_matrix_keep_their_ones(bjd, write_matrix):
    diagonal = write_matrix(sp.diags(np.arange(1.0, 41)))
    identity = write_matrix(sp.eye(40), "b.mtx")
    assert bjd.solve(diagonal, "-mass", identity).values[0] == pytest.approx(1)
    assert bjd.solve(write_matrix(K)).values[0] == pytest.approx(1)
