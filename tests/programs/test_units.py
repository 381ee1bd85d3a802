"""Pencils in mixed units, exports with few digits, and values that rounding errors come near."""

import finite_elements as fe
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

RANKS = pytest.mark.parametrize("ranks", [1, 3])


def chain(n):
    return sp.diags([-1.0, 2, -1], [-1, 0, 1], (n, n), format="csr")


def chain_values(n):
    return 4 * np.sin(np.pi * np.arange(1, n + 1) / (2 * n + 2)) ** 2


def in_units(matrix, left, right=None):
    return (sp.diags(left) @ matrix @ sp.diags(left if right is None else right)).tocsr()


def exported(matrix, digits=14):
    copy = sp.csr_matrix(matrix, copy=True)
    copy.data = np.array([float(f"{entry:.{digits - 1}e}") for entry in copy.data])
    return copy


@pytest.fixture
def pencil(write_matrix):
    return lambda a, b: (write_matrix(a), "-mass", write_matrix(b, "b.mtx"))


@pytest.mark.parametrize("unit", [2.0**-30, 2.0**30])
@pytest.mark.parametrize(
    ("question", "value"),
    [
        (("-bjd_target", 1.5), 1.5001),
        (("-bjd_which", "smallest_real", "-bjd_pc_type", "none"), 1e-4),
        (("-bjd_which", "largest_real"), 8.01),
        (("-bjd_interval", "1.49,1.51"), 1.5001),
    ],
)
def test_a_part_in_other_units_keeps_its_mode(bjd, pencil, unit, question, value):
    grid = sp.kronsum(chain(30), chain(31))
    units = np.r_[np.ones(930), unit]
    a, b = in_units(sp.block_diag([grid, [[value]]]), units), sp.diags(units**2)
    values = bjd.solve(*pencil(a, b), *question).values
    assert abs(values / value - 1).min() < 1e-9
    others = np.r_[np.add.outer(chain_values(30), chain_values(31)).ravel(), value]
    np.testing.assert_allclose(values, [others[abs(others - v).argmin()] for v in values], 1e-8)


def test_a_light_part_that_is_rotated_into_the_others(bjd, pencil):
    turn = sp.block_diag([sp.identity(399), [[0.8, 0.6], [-0.6, 0.8]]])
    a, b = (
        turn.T @ sp.block_diag([matrix, [[1e-9 * light]]]) @ turn
        for matrix, light in ((chain(400), 1.0001), (sp.identity(400), 1))
    )
    result = bjd.solve(*pencil((a + a.T) / 2, (b + b.T) / 2), "-bjd_target", 1, "-bjd_nev", 2)
    assert abs(result.values[0] - 1.0001) < 1e-5


@RANKS
@pytest.mark.parametrize("hermitian", [True, False])
def test_each_row_in_its_own_units(bjd, pencil, hermitian, ranks):
    left, right = 2.0 ** np.random.default_rng(0).integers(-26, 27, (2, 500))
    mass = sp.identity(500) - chain(500) / 6
    a, b = (in_units(matrix, left, left if hermitian else right) for matrix in (chain(500), mass))
    result = bjd.solve(*pencil(a, b), "-bjd_target", 0, "-bjd_nev", 5, ranks=ranks)
    plain = chain_values(500)[:5]
    np.testing.assert_allclose(result.values, plain / (1 - plain / 6), rtol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_both_ends_of_the_largest_moduli_outlast_a_repair(bjd, pencil, seed):
    """Heavy rows fail the first final test, and the search goes on at one end."""
    generator = np.random.default_rng(seed)
    a = chain(200) / 8 + sp.diags(generator.uniform(-1.25, 0.75, 200))
    units = np.where(np.arange(200) % 50 == 7, 2.0**34, 1)
    question = ("-bjd_which", "largest_magnitude", "-bjd_nev", 9, "-bjd_tol", 1e-10)
    result = bjd.solve(*pencil(in_units(a, units), sp.diags(units**2)), *question)
    known = sorted(np.linalg.eigvalsh(a.toarray()), key=lambda value: -abs(value))
    np.testing.assert_allclose(result.values, known[:9], rtol=1e-9)


@RANKS
def test_a_piezoelectric_rod_in_si_units(bjd, pencil, ranks):
    n, h, modulus, coupling, permittivity, density = 150, 2e-4, 1.2e11, 23.0, 1.3e-8, 7600.0
    a = sp.kron([[modulus, coupling], [-coupling, permittivity]], chain(n) / h)
    b = sp.diags(np.repeat([density * h, 0], n))
    result = bjd.solve(*pencil(a, b), "-bjd_target", 0, "-bjd_nev", 4, ranks=ranks)
    stiffened = (modulus + coupling**2 / permittivity) / (density * h**2)
    np.testing.assert_allclose(result.values, stiffened * chain_values(n)[:4], rtol=1e-8)


def test_a_rod_against_a_fluid_column(bjd, pencil):
    """Displacements in m and pressures in Pa, coupled in K one way and in M the other."""
    n, h, modulus, steel, water, sound = 120, 0.01, 2e11, 7800.0, 1000.0, 1500.0
    touch = sp.coo_matrix(([1.0], ([n - 1], [0])), (n, n))
    a = sp.bmat([[modulus / h * chain(n), -touch], [None, chain(n) / h]])
    mass = h * (sp.identity(n) - chain(n) / 6)
    b = sp.bmat([[steel * mass, None], [water * touch.T, mass / sound**2]])
    units = 1 / np.sqrt(b.diagonal())
    known = np.sort(scipy.linalg.eigvals(*(in_units(m, units).toarray() for m in (a, b))).real)
    result = bjd.solve(*pencil(a, b), "-bjd_target", 0, "-bjd_nev", 6)
    np.testing.assert_allclose(result.values, known[:6], rtol=1e-7)


@pytest.mark.parametrize("digits", [14, 11])
def test_an_export_keeps_its_rigid_body_modes(bjd, pencil, digits):
    model = fe.solid(4, clamped=False)
    files = pencil(exported(model.stiffness, digits), exported(model.mass, digits))
    result = bjd.solve(*files, "-frequencies", "-bjd_nev", 8)
    assert result.report["rigid_body"] == [True] * 6 + [False] * 2
    first = result.report["frequencies"][6]
    band = bjd.solve(*files, "-band", f"0,{1.0001 * first}")
    assert band.report["rigid_body"] == [True] * 6 + [False]


def test_an_export_keeps_its_rigid_body_modes_in_other_units(bjd, pencil):
    springs = np.random.default_rng(0).uniform(1e7, 2e7, (3, 199))
    stretch = sp.diags([1.0, -1], [0, 1], (199, 200))
    stiffness = exported(sp.block_diag([stretch.T @ sp.diags(k) @ stretch for k in springs]))
    files = pencil(stiffness / 25.4, sp.identity(600) / 25.4)
    report = bjd.solve(*files, "-frequencies", "-bjd_nev", 4).report
    assert report["rigid_body"] == [True] * 3 + [False]


@RANKS
@pytest.mark.parametrize(("mass", "stiffness"), [(1e-26, 1), (1e-9, 10), (1e3, 1e9)])
def test_a_first_order_form_in_si_units(bjd, pencil, mass, stiffness, ranks):
    n, decay = 150, 1e-3 * np.sqrt(stiffness / mass)
    unit = sp.identity(n)
    a = sp.bmat([[None, unit], [-stiffness * chain(n), -2 * decay * mass * unit]])
    files = pencil(a, sp.block_diag([unit, mass * unit]))
    values = bjd.solve(*files, "-bjd_target", 0, "-bjd_tol", 1e-14, ranks=ranks).values
    known = -decay + 1j * np.sqrt(chain_values(n)[:3] * stiffness / mass - decay**2)
    np.testing.assert_allclose(values[::2], known, rtol=1e-10)


def test_null_vectors_of_both_matrices_in_an_export(bjd, pencil):
    """Three unknowns more than the model has: they are combinations of the others."""
    model = fe.solid(3).supported()
    n = model.mass.shape[0]
    extra = sp.random(n, 3, 0.05, random_state=1)
    spread = sp.hstack([sp.identity(n), extra])
    a, b = (exported(fe.symmetric(spread.T @ m @ spread)) for m in (model.stiffness, model.mass))
    known = scipy.linalg.eigvalsh(model.stiffness.toarray(), model.mass.toarray())
    np.testing.assert_allclose(bjd.solve(*pencil(a, b)).values, known[:6], rtol=1e-8)


def test_the_first_mode_of_a_very_fine_beam_is_no_rigid_one(bjd, pencil):
    model = fe.beam(4000).supported()
    result = bjd.solve(*pencil(model.stiffness, model.mass), "-frequencies", "-bjd_nev", 2)
    ratio = fe.YOUNG * fe.BEAM_INERTIA / (fe.DENSITY * fe.BEAM_AREA)
    known = np.array([1.875104, 4.694091]) ** 4 * ratio / fe.BEAM_LENGTH**4
    assert result.report["rigid_body"] == [False, False]
    np.testing.assert_allclose(result.values, known, rtol=0.05)


def test_the_bound_allows_for_long_rows(bjd, tmp_path):
    sp.save_npz(tmp_path / "ones.npz", sp.csr_matrix(np.ones((2500, 2500))), compressed=False)
    result = bjd.solve("ones.npz", "-bjd_which", "largest_real", "-bjd_nev", 1)
    assert abs(result.values[0] - 2500) <= result.report["error_bounds"][0] < 1e-5


def test_accurate_close_values_stay_apart(bjd, write_matrix):
    """Five wells that a walk leaves once in ten billion steps."""
    moves = sp.block_diag([sp.random(80, 80, 0.15, random_state=k) for k in range(5)], "lil")
    for k in range(5):
        moves[80 * k, 80 * ((k + 1) % 5)] = 5e-8 * (k + 1)
    walk = (sp.diags(1 / np.ravel(moves.sum(1))) @ moves).T
    values = bjd.solve(write_matrix(walk), "-bjd_nev", 5).values
    known = np.sort(np.linalg.eigvals(walk.toarray()).real)[-5:]
    np.testing.assert_allclose(np.sort(values.real), known, rtol=0, atol=1e-12)


def test_the_vectors_of_two_close_ends_are_orthogonal(bjd, write_matrix):
    a = sp.identity(400) + 1e-5 * chain(400)
    x = bjd.solve(write_matrix(a), "-bjd_which", "both_ends", "-bjd_tol", 1e-7).vectors
    np.testing.assert_allclose(x.T @ x, np.identity(6), atol=1e-10)


@pytest.mark.parametrize(("elements", "weight"), [(1000, 2), (2000, 20)])
def test_the_mode_of_a_tip_mass_is_no_zero(bjd, pencil, elements, weight):
    """It lies 100 times below the next, and near the rounding level."""
    model = fe.beam(elements).supported()
    own = fe.DENSITY * fe.BEAM_AREA * fe.BEAM_LENGTH
    mass = model.mass.tolil()
    mass[-2, -2] += weight * own
    files = pencil(model.stiffness, mass)
    known = 3 * fe.YOUNG * fe.BEAM_INERTIA / fe.BEAM_LENGTH**3 / ((weight + 33 / 140) * own)
    result = bjd.solve(*files, "-frequencies", "-bjd_nev", 2)
    assert result.report["rigid_body"] == [False, False]
    assert result.values[0] == pytest.approx(known, rel=0.01)
    above = bjd.solve(*files, "-bjd_interval", f"{2 * known},{1.5 * result.values[1]}")
    assert len(above.values) == 1 and above.report["first_index"] == 2


def test_constraints_in_other_units_leave_a_pencil_hermitian(bjd, pencil):
    grid, c = sp.kronsum(chain(12), chain(15)), sp.eye(30, 180) - sp.eye(30, 180, 77) / 2
    a, b = sp.bmat([[grid, c.T], [c, None]]), sp.diags(np.repeat([1.0, 0], [180, 30]))
    files = pencil(sp.diags(np.repeat([1, 1e8], [180, 30])) @ a, b)
    free = scipy.linalg.null_space(c.toarray())
    known = np.linalg.eigvalsh(free.T @ grid @ free)[::-1]
    result = bjd.solve(*files, "-bjd_which", "largest_magnitude", "-bjd_nev", 4)
    np.testing.assert_allclose(result.values, known[:4], rtol=1e-8)
