"""The structures of finite_elements.py have the frequencies and loads of the closed forms."""

import finite_elements as fe
import numpy as np
import pytest
import scipy.linalg


def lowest(A, B, count):
    return scipy.linalg.eigvalsh(A.toarray(), B.toarray())[:count]


def load_factors(model, count):
    return -1 / lowest(model.geometric, model.stiffness, count)


def squared_wave_numbers(sides):
    """Of the sine waves on a rectangle: along its first axis, and in all."""
    x, y = np.meshgrid(*((np.pi * np.arange(1, 6) / side) ** 2 for side in sides))
    return x.ravel(), (x + y).ravel()


def test_beam():
    model = fe.beam(30, "pinned", "pinned").supported()
    waves = (np.pi * np.arange(1, 4) / fe.BEAM_LENGTH) ** 2
    rigidity = fe.YOUNG * fe.BEAM_INERTIA
    exact = rigidity * waves**2 / (fe.DENSITY * fe.BEAM_AREA)
    assert lowest(model.stiffness, model.mass, 3) == pytest.approx(exact, rel=1e-4)
    assert load_factors(model, 3) == pytest.approx(rigidity * waves, rel=1e-4)


def test_plate():
    model = fe.plate(10, "pinned").supported()
    along, waves = squared_wave_numbers(fe.PLATE_SIDES)
    exact = fe.PLATE_RIGIDITY * waves**2
    assert lowest(model.stiffness, model.mass, 3) == pytest.approx(
        np.sort(exact)[:3] / (fe.DENSITY * fe.PLATE_THICKNESS), rel=1e-3
    )
    assert load_factors(model, 2) == pytest.approx(np.sort(exact / along)[:2], rel=1e-3)


def test_membrane():
    model = fe.membrane(24).supported()
    exact = np.sort(squared_wave_numbers(fe.MEMBRANE_SIDES)[1])[:3]
    assert lowest(model.stiffness, model.mass, 3) == pytest.approx(
        exact * fe.MEMBRANE_TENSION / fe.MEMBRANE_DENSITY, rel=2e-2
    )


def test_solid_has_six_rigid_motions_unless_clamped():
    free, clamped = fe.solid(3, clamped=False).supported(), fe.solid(3).supported()
    values = lowest(free.stiffness, free.mass, 7)
    assert abs(values[:6]).max() < 1e-12 * values[6]
    assert lowest(clamped.stiffness, clamped.mass, 1)[0] > 1e-2 * values[6]
    assert free.mass.sum() == pytest.approx(3 * fe.DENSITY * np.prod(fe.SOLID_SIDES), rel=1e-12)


def test_solid_has_the_energy_of_a_uniform_strain():
    points = np.indices((2, 2, 2)).reshape(3, -1).T * fe.SOLID_SIDES
    gradient = np.random.default_rng(0).normal(size=(3, 3))
    strain, motion = (gradient + gradient.T) / 2, (points @ gradient).ravel()
    dilatation = fe.POISSON / (1 - 2 * fe.POISSON) * np.trace(strain) ** 2
    density = fe.YOUNG / (1 + fe.POISSON) * ((strain**2).sum() + dilatation)
    energy = motion @ fe.solid(1).stiffness @ motion
    assert energy == pytest.approx(density * np.prod(fe.SOLID_SIDES), rel=1e-12)


def test_solid_is_the_same_when_assembled_in_parts(monkeypatch):
    whole = fe.solid(3)
    monkeypatch.setattr(fe, "ELEMENTS_AT_ONCE", 10)
    parts = fe.solid(3)
    for a, b in ((whole.stiffness, parts.stiffness), (whole.mass, parts.mass)):
        assert abs(a - b).max() < 1e-14 * abs(a).max()
