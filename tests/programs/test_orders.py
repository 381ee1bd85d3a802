"""Both ends, one side of a target, and imaginary parts."""

import numpy as np
import pytest
import scipy.sparse as sp

N = 600
LINE = sp.diags([-1, np.linspace(2, 80, N), -1], [-1, 0, 1], (N, N))
LEVELS = np.linalg.eigvalsh(LINE.toarray())
TURNING = sp.block_diag([[[k % 7, k], [-k, k % 7]] for k in range(1, N // 2 + 1)])


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("both_ends", LEVELS[[0, -2, -1]]),
        ("above_target -bjd_target 30", LEVELS[LEVELS > 30][:3]),
        ("below_target -bjd_target 30 -bjd_verify", LEVELS[LEVELS < 30][::-1][:3]),
        ("above_target -bjd_target -5", LEVELS[:3]),
    ],
)
def test_hermitian(bjd, write_matrix, options, expected, ranks):
    path = write_matrix(LINE)
    result = bjd.solve(path, "-bjd_nev", 3, "-bjd_which", *options.split(), ranks=ranks)
    assert result.values == pytest.approx(expected)
    assert abs(LINE @ result.vectors - result.vectors * result.values).max() < 1e-6
    assert (result.report["which"], result.report["warnings"]) == (options.split()[0], [])


@pytest.mark.parametrize("count", [0, 2])
def test_too_few_on_that_side(bjd, write_matrix, count):
    question = ["-bjd_which", "above_target", "-bjd_target", LEVELS[-1 - count] + 1e-3]
    result = bjd.solve(write_matrix(LINE), *question, status=2)
    assert (result.report["reason"], len(result.values)) == ("too_few", count)


@pytest.mark.parametrize(("which", "sign"), [("largest_imaginary", 1), ("smallest_imaginary", -1)])
def test_imaginary_parts(bjd, write_matrix, needs_complex, which, sign):
    result = bjd.solve(write_matrix(TURNING), "-bjd_which", which, "-bjd_nev", 2, ranks=2)
    assert result.values == pytest.approx([6 + sign * 300j, 5 + sign * 299j])
    assert abs(TURNING @ result.vectors - result.vectors * result.values).max() < 1e-5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("both_ends", "need a Hermitian problem"),
        ("above_target -bjd_checkpoint saved", "neither a checkpoint"),
        ("largest_imaginary -scalar real", "needs complex scalars"),
    ],
)
def test_refusals(bjd, write_matrix, options, cause):
    assert cause in bjd.refusal(write_matrix(TURNING), "-bjd_which", *options.split())


@pytest.mark.parametrize("ranks", [1, 2])
def test_one_side_beside_a_huge_null_space_is_one_solve(bjd, write_matrix, ranks):
    """D D^T on the edges of a grid has the nonzero values of its Laplacian D^T D."""
    steps = [sp.diags([1.0, -1.0], [0, -1], (points + 1, points)) for points in (30, 23)]
    gradient = sp.vstack([sp.kron(steps[0], sp.identity(23)), sp.kron(sp.identity(30), steps[1])])
    values = np.linalg.eigvalsh((gradient.T @ gradient).toarray())
    question = ("-bjd_which", "above_target", "-bjd_target", values[0] / 10, "-bjd_view")
    result = bjd.solve(write_matrix(gradient @ gradient.T), *question, ranks=ranks)
    assert result.values == pytest.approx(values[:6])
    assert result.report["outer_iterations"] <= 4
