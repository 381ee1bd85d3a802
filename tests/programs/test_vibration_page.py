"""docs/vibration.md: its snippets run, and its figures and advice are right."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import finite_elements as fe
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

PAGE = (Path(__file__).parents[2] / "docs" / "vibration.md").read_text(encoding="utf-8")


def test_the_snippets(tmp_path):
    environment = os.environ | {"PATH": os.environ["BJD_BUILD"] + os.pathsep + os.environ["PATH"]}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL):
        command = {"python": [sys.executable, "-c"], "sh": ["sh", "-ec"]}[language]
        subprocess.check_output([*command, code], cwd=tmp_path, env=environment)
    modes, near, band, lumped, moved, damped, buckling = (
        json.loads((tmp_path / f"{name}.json").read_text())
        for name in ("modes", "near", "band", "lumped", "masses", "damped", "buckling")
    )

    # A cantilever has cos(b) cosh(b) = -1, and effective masses of (2 s / b)^2 of its own.
    roots = np.array([1.875104069, 4.694091133, 7.854757438, 10.99554073])
    exact = (roots / 2) ** 2 * np.sqrt(2800 / 3.14) / (2 * np.pi)
    shares = (2 * (np.sinh(roots) - np.sin(roots)) / (np.cosh(roots) + np.cos(roots)) / roots) ** 2
    assert modes["frequencies"] == pytest.approx(exact, rel=1e-5)
    assert near["frequencies"] == pytest.approx(exact[[3, 2]], rel=1e-5)
    assert band["frequencies"][:3] == pytest.approx(exact[1:], rel=1e-5)
    assert (band["first_index"], len(band["frequencies"]), band["completeness"]) == (2, 6, "proved")
    assert lumped["frequencies"][:4] == pytest.approx(exact, rel=3e-3)
    masses = [mass for (mass,) in moved["effective_mass"]]
    assert masses == pytest.approx(6.28 * shares, abs=5e-3)
    # With a unit modal mass, the square of any mode at the tip is 4 over the beam's mass.
    ratios = 2.0 * 4 / 6.28 / (4 * np.pi * exact[:2])
    assert damped["damping_ratios"] == pytest.approx(np.repeat(ratios, 2), rel=1e-3)
    assert f"{ratios[0]:.3g}" in PAGE
    euler = np.pi**2 * 2800 / 16
    assert buckling["eigenvalues"][0] == [pytest.approx(euler, rel=1e-7), 0]
    assert buckling["completeness"] == "proved"
    assert all(f"{figure:.4g}" in PAGE for figure in [*exact, euler, round(masses[0], 2)])


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(("in_k", "in_m"), [(1, 0), (1e30, None), (1, 1)])
def test_fixed_unknowns_of_a_vibration(bjd, write_matrix, in_k, in_m, ranks):
    model = fe.beam(80)
    keep = sp.diags(1.0 * (~model.fixed | (in_m is None)))
    K = keep @ model.stiffness @ keep + sp.diags(float(in_k) * model.fixed)
    M = keep @ model.mass @ keep + sp.diags(float(in_m or 0) * model.fixed)
    result = bjd.solve(write_matrix(K), "-mass", write_matrix(M, "m.mtx"), ranks=ranks)
    free = model.supported()
    exact = 1 / scipy.linalg.eigvalsh(free.mass.toarray(), free.stiffness.toarray())[::-1]
    assert result.values == pytest.approx(exact[:6], rel=1e-7)
