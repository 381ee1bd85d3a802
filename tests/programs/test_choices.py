"""The solver makes the expected automatic choices, and is right within a budget of products."""

import numpy as np
import pytest
from choice_problems import PROBLEMS, choices_of, method_of, solve
from scipy.optimize import linear_sum_assignment


def badness(problem, values):
    """The wanted values have the least."""
    if target := problem.option("-target"):
        return abs(values - complex(target.replace("i", "j")))
    which = problem.option("-which", "smallest_real")
    return {
        "smallest_real": values.real,
        "largest_real": -values.real,
        "largest_magnitude": -abs(values),
    }[which]


def assert_best_eigenvalues(problem, found, known):
    """Each has its own partner in the spectrum, and only a tie may stand in for a wanted one."""
    count = int(problem.option("-nev"))
    assert len(found) == count or (len(found) == count + 1 and found.imag.any())
    tolerance = 1e-8 * abs(found).max()
    distances = abs(found[:, None] - known)
    assert distances[linear_sum_assignment(distances)].max() <= tolerance
    best = np.sort(badness(problem, known))[: len(found)]
    np.testing.assert_allclose(np.sort(badness(problem, found)), best, rtol=0, atol=tolerance)


def assert_in_order(phrases, lines):
    remaining = iter(lines)
    for phrase in phrases:
        assert any(phrase in line for line in remaining), f"no '{phrase}' in {lines}"


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem.name)
def test_choices(bjd, request, problem):
    for feature in problem.needs:
        request.getfixturevalue(f"needs_{feature}")
    pencil = problem.pencil()
    result = solve(bjd, problem, pencil)
    converges = problem.reason == "converged"
    assert result.status == (0 if converges else 2), result.stdout + result.stderr
    assert result.report["reason"] == problem.reason
    if converges:
        assert_best_eigenvalues(problem, result.values, pencil.values)
    assert result.report["completeness"] == problem.completeness
    if problem.warning:
        assert_in_order([problem.warning], result.report["warnings"])
    assert method_of(result) == problem.method
    assert_in_order(problem.choices, choices_of(result))
    assert result.report["matvecs"] <= problem.products
