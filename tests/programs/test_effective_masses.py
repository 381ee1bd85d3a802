"""-directions, and a band with a cap on its count."""

import finite_elements as fe
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp


@pytest.fixture
def files(write_matrix):
    return lambda stiffness, mass: (write_matrix(stiffness), "-mass", write_matrix(mass, "m.mtx"))


def translations(bjd, rows, period):
    directions = np.tile(np.eye(period), (rows // period, 1))
    np.save(bjd.folder / "r.npy", directions)
    return directions


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_cantilever_has_the_shares_of_the_textbooks(bjd, files, ranks):
    model = fe.beam(200).supported()
    directions = np.tile([[0, 1.0], [0, 0]], (200, 1))
    np.save(bjd.folder / "r.npy", directions)
    result = bjd.solve(*files(model.stiffness, model.mass), "-directions", "r.npy", ranks=ranks)
    report = result.report
    factors = result.vectors.T @ model.mass @ directions
    assert np.array(report["participation"]) == pytest.approx(factors)
    assert np.array(report["effective_mass"]) == pytest.approx(factors**2)
    shares = factors[:3, 1] ** 2 / report["total_mass"][1]
    assert shares == pytest.approx([0.6131, 0.1883, 0.0647], rel=0.01)
    assert report["effective_mass_share"][0] is None
    assert f"{100 * report['effective_mass_share'][1]:.2f}%" in result.stdout


def test_rigid_body_modes_carry_all_the_mass(bjd, files):
    model = fe.solid(3, clamped=False).supported()
    translations(bjd, model.mass.shape[0], 3)
    result = bjd.solve(*files(model.stiffness, model.mass), "-directions", "r.npy", "-bjd_nev", 9)
    assert result.report["effective_mass_share"] == pytest.approx([1, 1, 1])
    assert result.report["total_mass"] == pytest.approx([model.mass.sum() / 3] * 3)


@pytest.mark.parametrize("ranks", [1, 2])
def test_fixed_unknowns_have_no_mass(bjd, files, ranks):
    model = fe.solid(4)
    free, fixed = sp.diags(1.0 * ~model.fixed), sp.diags(1.0 * model.fixed)
    mass = free @ sp.diags(model.mass.diagonal()) @ free
    translations(bjd, len(model.fixed), 3)
    pencil = files(free @ model.stiffness @ free + fixed, mass + fixed)
    result = bjd.solve(*pencil, "-directions", "r.npy", ranks=ranks)
    assert result.report["total_mass"] == pytest.approx([mass.sum() / 3] * 3)


def test_a_general_pencil_has_the_same_factors(bjd, files):
    model = fe.beam(30).supported()
    translations(bjd, 60, 2)
    question = (*files(model.stiffness, model.mass), "-directions", "r.npy", "-near", 0)
    masses = [
        np.array(bjd.solve(*question, "-bjd_problem", kind).report["effective_mass"])
        for kind in ("hermitian", "general")
    ]
    assert masses[1] == pytest.approx(masses[0], rel=1e-5, abs=1e-9 * masses[0].max())


def test_directions_must_fit(bjd, files):
    model = fe.beam(30).supported()
    translations(bjd, 58, 2)
    assert "r.npy" in bjd.refusal(*files(model.stiffness, model.mass), "-directions", "r.npy")


@pytest.mark.parametrize("options", [(), ("-bjd_pc_type", "none")])
@pytest.mark.parametrize(
    ("first", "last", "cap"), [(0, 900, 7), (40, 1200, 30), (40, 52, 30), (300, 1500, 1)]
)
def test_a_cap_keeps_the_lowest_of_an_interval(bjd, write_matrix, first, last, cap, options):
    lines = [sp.diags([-1.0, 2, -1], [-1, 0, 1], (points, points)) for points in (46, 36)]
    values = np.sort(np.add.outer(*(scipy.linalg.eigvalsh(a.toarray()) for a in lines)).ravel())
    cuts = np.append(0, values[1:] + values[:-1]) / 2
    question = ("-bjd_interval", f"{cuts[first]},{cuts[last]}", "-bjd_nev", cap, *options)
    result = bjd.solve(write_matrix(sp.kronsum(*lines)), *question)
    assert result.values == pytest.approx(values[first : min(last, first + cap)])
    assert result.vectors.T @ result.vectors == pytest.approx(np.eye(len(result.values)), abs=1e-7)
    assert max(step["converged"] for step in result.report["history"]) < 150
    assert result.report["first_index"] == (None if options else first + 1)


@pytest.mark.parametrize("cap", [4, 8, 10_000])
def test_a_capped_band_of_a_free_body(bjd, files, cap):
    model = fe.solid(4, clamped=False).supported()
    values = scipy.linalg.eigvalsh(model.stiffness.toarray(), model.mass.toarray())
    count = 100 + np.diff(values[100:110]).argmax() + 1
    top = np.sqrt(values[count - 1 : count + 1].mean()) / 2 / np.pi
    result = bjd.solve(*files(model.stiffness, model.mass), "-band", f"0,{top}", "-bjd_nev", cap)
    assert result.values == pytest.approx(values[: min(cap, count)], abs=1e-8 * values[6])
    assert result.report["completeness"] == "proved"
    assert ("at least" in result.stdout) == (cap < count)
    if cap == 4:
        assert "cuts through a cluster" in result.stderr
