"""-damping: the values of (K + lambda C + lambda^2 M) x = 0 nearest to a target."""

import finite_elements as fe
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment


def of(model):
    model = model.supported()
    return sp.csr_matrix(model.stiffness), sp.csr_matrix(model.mass)


def dashpots(rows, size):
    return sp.diags(size * (np.arange(rows) % 37 == 5))


def first_frequency(stiffness, mass, rigid=0):
    return np.sqrt(scipy.linalg.eigvalsh(stiffness.toarray(), mass.toarray())[rigid])


def with_dashpots(model, rigid=0):
    stiffness, mass = of(model)
    speed = first_frequency(stiffness, mass, rigid)
    local = dashpots(mass.shape[0], 0.3 * speed * mass.diagonal().max())
    return stiffness, 0.01 / speed * stiffness + local, mass


def rayleigh(model, of_mass, of_stiffness, rigid=0):
    stiffness, mass = of(model)
    speed = first_frequency(stiffness, mass, rigid)
    return stiffness, of_mass * speed * mass + of_stiffness / speed * stiffness, mass


def rotor():
    """A shaft that bends in two planes, which its spin couples."""
    stiffness, mass = of(fe.beam(40, "pinned", "pinned"))
    spin = 0.4 * first_frequency(stiffness, mass) * sp.kron([[0, 1], [-1, 0]], mass)
    return sp.block_diag([stiffness] * 2), spin, sp.block_diag([mass] * 2)


def lumped_beam():
    stiffness, damping, mass = with_dashpots(fe.beam(60))
    return stiffness, damping, sp.diags(mass.diagonal() * (np.arange(120) % 2 == 0))


def with_multipliers():
    stiffness, damping, mass = with_dashpots(fe.membrane(15))
    ties = sp.eye(5, mass.shape[0]) - sp.eye(5, mass.shape[0], 90)
    empty = sp.csr_matrix((5, 5))
    return (
        sp.bmat([[stiffness, ties.T], [ties, None]]),
        sp.block_diag([damping, empty]),
        sp.block_diag([mass, empty]),
    )


def squeal():
    stiffness, damping, mass = with_dashpots(fe.membrane(15))
    return stiffness + 0.02 * sp.triu(stiffness, 1), damping, mass


PROBLEMS = {
    "solid": lambda: with_dashpots(fe.solid(4)),
    "beam": lambda: with_dashpots(fe.beam(80)),
    "tiny": lambda: with_dashpots(fe.beam(4)),
    "undamped_square": lambda: rayleigh(fe.membrane(15), 0, 0),
    "overdamped": lambda: rayleigh(fe.membrane(15), 3, 0.001),
    "rotor": rotor,
    "lumped": lumped_beam,
    "multipliers": with_multipliers,
    "squeal": squeal,
}


def spectrum(stiffness, damping, mass, shift=0):
    """From the dense inverse, whose large values keep their digits."""
    k, c, m = (matrix.toarray() for matrix in (stiffness, damping, mass))
    inverse = -np.linalg.solve(k + shift * c + shift**2 * m, np.hstack([c + 2 * shift * m, m]))
    inverses = np.linalg.eigvals(np.vstack([inverse, np.eye(len(k), 2 * len(k))]))
    return shift + 1 / inverses[inverses != 0]


@pytest.fixture
def files(write_matrix):
    def write(stiffness, damping, mass):
        return (
            write_matrix(stiffness, "k.mtx"),
            *("-damping", write_matrix(damping, "c.mtx")),
            *("-mass", write_matrix(mass, "m.mtx")),
        )

    return write


def assert_nearest(result, known, count, target=0, zero=0):
    values = result.values
    assert len(values) in (count, count + 1)
    wanted = np.sort(abs(known - target))[: len(values)]
    assert abs(values - target) == pytest.approx(wanted, rel=1e-7, abs=1e-7 * abs(target) + zero)
    errors = abs(values[:, None] - known)
    assert (errors[linear_sum_assignment(errors)] <= 1e-7 * abs(values) + zero).all()


def assert_modes(result, matrices):
    x, values = result.vectors, result.values
    assert np.linalg.norm(x, axis=0) == pytest.approx(1)
    terms = [matrix @ x * values**power for power, matrix in enumerate(matrices)]
    residuals = np.linalg.norm(sum(terms), axis=0)
    rounding = 100 * np.finfo(float).eps * abs(matrices[0]).sum(axis=0).max()
    assert residuals == pytest.approx(result.report["residuals"], rel=0.01, abs=0.1 * rounding)
    forces = sum(np.linalg.norm(term, axis=0) for term in terms[1:])
    assert (residuals <= np.maximum(1e-8 * forces, rounding)).all()


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("name", PROBLEMS)
def test_lowest_modes(bjd, files, name, ranks):
    matrices = PROBLEMS[name]()
    result = bjd.solve(*files(*matrices), "-bjd_nev", 12, ranks=ranks)
    assert_nearest(result, spectrum(*matrices), 12)
    assert_modes(result, matrices)
    assert result.report["completeness"] == "probed"
    ratios = -result.values.real / abs(result.values)
    assert result.report["damping_ratios"] == pytest.approx(ratios)


@pytest.mark.parametrize(
    ("elements", "of_stiffness", "count"),
    [(40, 0.026, 4), (40, 0.026, 10), (150, 0.026, 4)]
    + [(elements, 0.0055, count) for elements in (80, 150) for count in (4, 10)],
)
def test_damping_as_stiff_as_a_fine_beam(bjd, files, elements, of_stiffness, count):
    matrices = rayleigh(fe.beam(elements), 0.03, of_stiffness)
    result = bjd.solve(*files(*matrices), "-bjd_nev", count)
    assert_nearest(result, spectrum(*matrices), count)
    assert_modes(result, matrices)


def test_units_do_not_matter(bjd, files):
    matrices = PROBLEMS["solid"]()
    units = sp.diags(10 ** np.random.default_rng(0).uniform(-6, 6, matrices[0].shape[0]))
    scaled = [1e-7 * 1e5**power * units @ matrix @ units for power, matrix in enumerate(matrices)]
    result = bjd.solve(*files(*scaled), "-bjd_nev", 8)
    assert_nearest(result, 1e-5 * spectrum(*matrices), 8)


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(("of_mass", "zeros"), [(0, 12), (0.05, 6)])
@pytest.mark.parametrize("count", [4, 20])
def test_a_free_body(bjd, files, count, of_mass, zeros, ranks):
    """Without damping of its rigid motions, each is a defective double value."""
    matrices = rayleigh(fe.solid(3, clamped=False), of_mass, 0.01, rigid=6)
    speed = first_frequency(matrices[0], matrices[2], 6)
    result = bjd.solve(*files(*matrices), "-bjd_nev", count, "-frequencies", ranks=ranks)
    assert_nearest(result, spectrum(*matrices, speed), count, zero=1e-5 * speed)
    assert_modes(result, matrices)
    rigid = np.arange(len(result.values)) < zeros
    assert result.report["rigid_body"] == list(rigid)
    frequencies = abs(result.values.imag) / 2 / np.pi * ~rigid
    assert result.report["frequencies"] == pytest.approx(frequencies)
    assert [ratio is None for ratio in result.report["damping_ratios"]] == list(rigid)


@pytest.mark.parametrize("offset", [0, 1e-9, 0.05])
def test_a_complex_target(bjd, files, needs_complex, offset):
    matrices = PROBLEMS["squeal"]()
    known = spectrum(*matrices)
    target = max(sorted(known, key=abs)[:20], key=np.imag) * (1 + offset)
    spelt = f"{target.real:.17g}{target.imag:+.17g}i"
    result = bjd.solve(*files(*matrices), "-bjd_nev", 5, "-bjd_target", spelt)
    assert_nearest(result, known, 5, target)
    assert_modes(result, matrices)


def test_near_a_frequency_with_complex_stiffness(bjd, files, needs_complex):
    stiffness, damping, mass = PROBLEMS["solid"]()
    for loss in (0, 0.03j):
        matrices = (1 + loss) * stiffness, damping, mass
        target = 3j * first_frequency(stiffness, mass)
        result = bjd.solve(*files(*matrices), "-bjd_nev", 3, "-near", target.imag / 2 / np.pi)
        assert_nearest(result, spectrum(*matrices), 3, target)
        assert complex(*result.report["target"]) == pytest.approx(target)
        assert "damping ratio" in result.stdout


def test_fixed_unknowns_are_set_aside(bjd, files):
    matrices = PROBLEMS["solid"]()
    sized = zip(matrices, (1, 0.1, 1), strict=True)
    ones = [sp.block_diag([matrix, size * sp.identity(7)]) for matrix, size in sized]
    result = bjd.solve(*files(*ones))
    assert_nearest(result, spectrum(*matrices), 6)
    assert result.report["fixed"] == 7
    assert abs(bjd.solve(*files(*ones), "-bjd_fixed", "keep").values) == pytest.approx(np.ones(6))


def test_one_oscillator_with_a_unit_mass(bjd, write_matrix):
    damping = write_matrix(np.array([[2.0]]), "c.mtx")
    result = bjd.solve(write_matrix(np.array([[5.0]])), "-damping", damping)
    assert result.values == pytest.approx([-1 + 2j, -1 - 2j])


def test_the_mean_leaves_gyroscopic_forces_alone(bjd, files):
    matrices = rotor()
    assert_nearest(bjd.solve(*files(*matrices), "-symmetrize", "mean"), spectrum(*matrices), 6)


def test_an_infinite_value_is_no_success(bjd, files):
    stiffness, _ = of(fe.beam(3))
    mass = sp.diags([1.0, 0] * 3)
    result = bjd.solve(*files(stiffness, sp.identity(6), mass), "-bjd_nev", 12, status=2)
    assert not result.report["pair_converged"][-1]


def test_a_limit_gives_the_best_pairs(bjd, files):
    limits = ("-bjd_method", "jd", "-bjd_max_it", 1)
    result = bjd.solve(*files(*PROBLEMS["solid"]()), *limits, "-bjd_nev", 30, status=3)
    assert result.report["reason"] == "iterations"
    assert len(result.values) > 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-band 1,2", "-band"),
        ("-bjd_interval 1,2", "interval"),
        ("-bjd_which largest_real", "-bjd_which"),
        ("-bjd_checkpoint saved", "checkpoint"),
        ("-bjd_pc_type jacobi", "preconditioner"),
        ("-bjd_nev 17", "at most 16"),
        ("-bjd_max_memory 1e-9", "needs a factorization"),
        ("-directions m.mtx", "undamped"),
    ],
)
def test_bad_options(bjd, files, options, words):
    assert words in bjd.refusal(*files(*PROBLEMS["tiny"]()), *options.split())


def test_bad_matrices(bjd, files):
    stiffness, damping, mass = PROBLEMS["tiny"]()
    assert "sizes must be the same" in bjd.refusal(*files(stiffness, sp.identity(5), mass))
    loose = [sp.block_diag([matrix, [[0.0]]]) for matrix in (stiffness, damping, mass)]
    assert "singular for every" in bjd.refusal(*files(*loose))
