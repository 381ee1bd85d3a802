"""The rightmost values of pencils with a singular mass."""

import json
import os

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

ROUNDS = int(os.environ.get("BJD_TEST_ROUNDS", "1"))


def springs(rng, nodes, grounded=1.0):
    """A ring with a few chords."""
    ends = np.arange(nodes)
    ends = np.r_[ends, ends[::9]], np.r_[np.roll(ends, 1), rng.permutation(nodes)[::9]]
    weights = sp.coo_matrix((rng.uniform(20, 60, len(ends[0])), ends), (nodes, nodes))
    return sp.csgraph.laplacian(sp.csr_matrix(weights + weights.T)) + grounded * sp.identity(nodes)


def first_order(stiffness, damping):
    return sp.bmat([[None, sp.identity(stiffness.shape[0])], [-stiffness, -damping]]).tocsr()


def with_algebraic_part(rng, state):
    """x' = state x, by way of unknowns without mass. So the index is 1."""
    rows, more = state.shape[0], 50
    into, out = sp.random(rows, more, random_state=rng), sp.random(more, rows, random_state=rng)
    sizes = rng.uniform(1, 3, more)
    matrix = sp.bmat([[state + into @ sp.diags(1 / sizes) @ out, into], [out, sp.diags(sizes)]])
    mass = sp.diags(1.0 * (np.arange(rows + more) < rows))
    return matrix, mass, np.linalg.eigvals(state.toarray())


def machines(rng, grounded=1.0):
    """Weakly damped oscillations, of which the least damped lie anywhere along the axis."""
    damping = sp.diags(rng.uniform(0.05, 0.5, 80))
    return first_order(springs(rng, 80, grounded), damping)


def beside(rng, block):
    return with_algebraic_part(rng, sp.block_diag([machines(rng), block]))


def with_constraints(rng, state, held, forced):
    """Multipliers hold some differences of the rows from `held` on at 0, by forces on those from
    `forced` on."""
    rows, count = state.shape[0], 12
    places = 3 * rng.permutation(25)[:count]
    ties = [sp.eye(rows - first, rows, first, format="csr") for first in (held, forced)]
    tie, force = (part[places] - 0.7 * part[places + 1] for part in ties)
    matrix = sp.bmat([[state, force.T], [tie, None]])
    kept = scipy.linalg.null_space((tie if held == forced else sp.vstack([tie, force])).toarray())
    values = np.linalg.eigvals(kept.T @ state @ kept)
    return matrix, sp.diags(1.0 * (np.arange(rows + count) < rows)), values


def flow(rng):
    """Convection and diffusion on a ring, with a source. The index is 2, as with a pressure."""
    step = sp.eye(200, 200, 1) + sp.eye(200, 200, -199)
    growth = sp.diags(rng.uniform(-1, 0.5, 200))
    state = 2 * (step + step.T - 2 * sp.identity(200)) + 8 * (step - step.T) + growth
    return with_constraints(rng, state, 0, 0)


def in_units(rng):
    matrix, mass, values = with_algebraic_part(rng, machines(rng))
    left, right = (sp.diags(10.0 ** rng.integers(-4, 5, matrix.shape[0])) for _ in range(2))
    return 1e6 * left @ matrix @ right, left @ mass @ right, 1e6 * values


def mixed(rng):
    """No row of the mass is empty."""
    matrix, mass, values = with_algebraic_part(rng, machines(rng))
    rows = matrix.shape[0]
    left, right = (sp.identity(rows) + 0.5 * sp.eye(rows, rows, offset) for offset in (-100, 90))
    return left @ matrix @ right, left @ mass @ right, values


def nearly_singular_part(rng):
    """A small pivot in the algebraic part brings a huge unstable value that no row suggests."""
    matrix, mass, values = with_algebraic_part(rng, machines(rng))
    block = [[-1, 1, 0], [-1, 1, 1], [0, 1, 1 - 1e-6]]
    huge = -1 + (1 - 1e-6) / -1e-6
    return (
        sp.block_diag([matrix, -np.array(block)]),
        sp.block_diag([mass, sp.diags([1.0, 0, 0])]),
        np.r_[values, -huge],
    )


def with_huge_values(problem, block):
    """Adds those of `block`, times a million, through small pivots in an algebraic part."""
    matrix, mass, values = problem
    one = sp.identity(len(block))
    return (
        sp.block_diag([matrix, sp.bmat([[-one, one], [sp.csr_matrix(block), -1e-6 * one]])]),
        sp.block_diag([mass, one, 0 * one]),
        np.r_[values, 1e6 * np.linalg.eigvals(block) - 1],
    )


PROBLEMS = {
    "machines": lambda rng: with_algebraic_part(rng, machines(rng)),
    "zero": lambda rng: with_algebraic_part(rng, machines(rng, grounded=0)),
    "copies": lambda rng: with_algebraic_part(rng, sp.block_diag([machines(rng)] * 2)),
    "flutter": lambda rng: beside(rng, [[0.01, 3000], [-3000, 0.01]]),
    "slow_and_stiff": lambda rng: beside(rng, sp.diags(-np.geomspace(1e-3, 1e6, 20))),
    "divergence": lambda rng: beside(rng, sp.diags(np.geomspace(1, 1e4, 30))),
    "far_cluster": lambda rng: beside(rng, sp.diags(500 - np.linspace(0, 20, 300) ** 2)),
    "equal_damping": lambda rng: with_algebraic_part(
        rng, first_order(springs(rng, 60), 0.1 * sp.identity(60))
    ),
    "flow": flow,
    "linkage": lambda rng: with_constraints(rng, machines(rng), 0, 80),
    "units": in_units,
    "mixed": mixed,
    "huge": nearly_singular_part,
}


def solve_and_check(bjd, write_matrix, problem, count, *options, sign=1, ranks=1):
    matrix, mass, known = problem
    files = write_matrix(sign * matrix), "-mass", write_matrix(mass, "m.mtx")
    which = "largest_real" if sign > 0 else "smallest_real"
    result = bjd.solve(*files, "-bjd_which", which, "-bjd_nev", count, *options, ranks=ranks)
    values = sign * result.values
    assert len(values) in (count, count + 1)
    allowed = 1e-7 * abs(values) + 1e-10 * np.median(abs(known))
    assert (abs(values.real - np.sort(known.real)[::-1][: len(values)]) <= allowed).all()
    errors = abs(values[:, None] - known)
    assert (errors[linear_sum_assignment(errors)] <= allowed).all()
    return result


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize(("sign", "ranks"), [(1, 1), (-1, 2)])
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_rightmost_values(bjd, write_matrix, name, sign, ranks, seed):
    rng = np.random.default_rng([seed, ranks])
    problem = PROBLEMS[name](rng)
    result = solve_and_check(bjd, write_matrix, problem, rng.integers(1, 9), sign=sign, ranks=ranks)
    assert result.report["certificate"] == "bound"


@pytest.mark.parametrize("count", [2, 4])
def test_huge_values_that_tie_are_finite(bjd, write_matrix, count):
    block = scipy.linalg.block_diag([[1, 3], [-3, 1]], [[1, 2], [-2, 1]])
    problem = with_huge_values(PROBLEMS["machines"](np.random.default_rng(0)), block)
    solve_and_check(bjd, write_matrix, problem, count)


def test_a_huge_value_among_the_infinite_ones_of_a_linkage(bjd, write_matrix):
    """Rounding errors may leave it in doubt, but must not hide it."""
    linkage = PROBLEMS["linkage"](np.random.default_rng(0))
    matrix, mass, _ = with_huge_values(linkage, [[0.01, 1], [-1, 0.01]])
    files = write_matrix(matrix), "-mass", write_matrix(mass, "m.mtx")
    result = bjd.run(*files, "-bjd_which", "largest_real", "-bjd_nev", 2, "-report", "r.json")
    first = json.loads((bjd.folder / "r.json").read_text())["eigenvalues"][0]
    assert first == pytest.approx([9999, 1e6], rel=1e-6)
    assert "were not looked for" in result.stderr


@pytest.mark.usefixtures("needs_complex")
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_complex_spectrum_off_the_real_axis(bjd, write_matrix, seed):
    matrix, mass, known = flow(np.random.default_rng(seed))
    solve_and_check(bjd, write_matrix, (matrix + 40j * mass, mass, known + 40j), 5)


def test_the_search_does_not_rest_on_the_check(bjd, write_matrix):
    problem = PROBLEMS["flutter"](np.random.default_rng(0))
    solve_and_check(bjd, write_matrix, problem, 4, "-bjd_check", "none")
