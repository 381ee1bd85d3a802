"""bjd-plot on reports that the other programs have just written."""

import json
import os
import runpy
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from conftest import Program

TOP = Path(__file__).parents[2]
PLOT = runpy.run_path(str(TOP / "src" / "plot" / "bjd_plot.py"))


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    rotation = "%%MatrixMarket matrix array real general\n2 2\n1\n2\n-2\n1\n"
    (folder / "rotation.mtx").write_text(rotation)
    for name, program, arguments, status in [
        ("solve", "bjd", "-model laplace3d:8 -bjd_nev 4", 0),
        ("stopped", "bjd", "-model laplace3d:8 -bjd_nev 4 -bjd_max_it 1", 3),
        ("complex", "bjd", "rotation.mtx -bjd_target 0.5", 0),
        ("density", "bjd", "-model laplace3d:8 -density 5", 0),
        ("empty", "bjd", "-model laplace3d:8 -bjd_interval -2,-1", 0),
        ("bench", "bjd-bench", "-model laplace3d:8 -bjd_device cpu", 0),
    ]:
        result = Program(program, folder).run(*arguments.split(), "-report", f"{name}.json")
        assert result.status == status, result.stderr
    study = "strong laplace3d:8 --ranks 1,2 --peers none --json scaling.json"
    subprocess.run([sys.executable, "-B", TOP / "bench/scaling", *study.split()], cwd=folder)
    return folder


@pytest.fixture
def plot(tmp_path):
    return Program("bjd-plot", tmp_path)


def panels(folder, *names):
    """The fields of the first report, and the points of every line in each panel."""
    read = [PLOT["read_report"](str(folder / f"{name}.json")) for name in names]
    axes = PLOT["draw"](read).axes
    return read[0].fields, *([line.get_xydata() for line in each.lines] for each in axes)


def test_solve(reports):
    fields, history, spectrum = panels(reports, "solve")
    *curves, tolerance = history
    assert (len(curves), set(tolerance[:, 1])) == (4, {1e-8})
    for pair, line in enumerate(curves):
        expected = [[step["seconds"], step["tested_residuals"][pair]] for step in fields["history"]]
        assert line.tolist() == expected
    assert np.vstack(spectrum)[:, 1].tolist() == [real for real, _ in fields["eigenvalues"]]


def test_changes_of_method(reports):
    report = PLOT["read_report"](str(reports / "solve.json"))
    history = report.fields["history"]
    history[0] |= {"method": "chebyshev", "pc": "none"}
    for step in history[1:]:
        step |= {"method": "minres", "pc": "jacobi"}
    figure = PLOT["draw"]([report])
    axes, change = figure.axes[0], history[0]["seconds"]
    labels = {text.get_text() for text in axes.get_legend().get_texts()}
    assert {"from 0 s: chebyshev", f"from {change:.2g} s: minres, pc jacobi"} <= labels
    assert list(axes.lines[4].get_xdata()) == [change] * 2
    figure.savefig(reports / "methods.png")
    for axes in figure.axes:
        assert not axes.texts
        assert not axes.get_legend().get_window_extent().overlaps(axes.get_window_extent())


def test_a_history_of_absolute_residuals_is_scaled(reports):
    report = PLOT["read_report"](str(reports / "solve.json"))
    fields = report.fields
    tested = [step.pop("tested_residuals") for step in fields["history"]][-1]
    for _ in ("by the final test", "and by the values"):
        ends = [line.get_ydata()[-1] for line in PLOT["draw"]([report]).axes[0].lines[:4]]
        assert ends == pytest.approx(tested[:4], rel=1e-6, abs=0)
        fields.pop("tested_residuals", None)


def test_frequencies_are_drawn_in_hertz(reports):
    report = PLOT["read_report"](str(reports / "solve.json"))
    report.fields |= {"frequencies": [1, 2, 3, 5], "near": 4}
    axes = PLOT["draw"]([report]).axes[1]
    assert [line.get_ydata()[0] for line in axes.lines] == [1, 2, 3, 5, 4]
    assert axes.get_ylabel() == "Hz"


def test_density_beside_an_empty_interval(reports):
    fields, bins, running, *_ = panels(reports, "density", "empty")
    edges, counts = fields["density"]["edges"], fields["density"]["counts"]
    assert bins[0][:, 1].tolist() == counts
    assert running[0] == pytest.approx(np.c_[edges, np.cumsum([0, *counts])])


def test_complex_values_and_the_target_lie_in_the_plane(reports):
    _, _, spectrum = panels(reports, "complex")
    assert np.vstack(spectrum) == pytest.approx(np.array([[1, 2], [1, -2], [0.5, 0]]))


def test_roofline(reports):
    fields, roofline, _ = panels(reports, "bench")
    m, k = fields["m"], fields["k"]
    assert roofline[1][0] == pytest.approx(
        [m * k / (4 * (m + k)), fields["kernels"]["vty"]["gflops"]]
    )
    (x, y), _, (_, top) = roofline[4]
    assert (y / x, top) == pytest.approx(
        (fields["stream"]["copy"], fields["peak_gflops"]["double"])
    )


def test_scaling(reports):
    fields, seconds, efficiency = panels(reports, "scaling")
    gain = fields["runs"][0]["seconds"] / fields["runs"][1]["seconds"]
    first = fields["runs"][0]["seconds"]
    assert seconds[0] == pytest.approx(np.array([[1, first], [2, first / gain]]))
    assert seconds[1] == pytest.approx(np.array([[1, first], [2, first / 2]]))
    assert efficiency[0] == pytest.approx(np.array([[1, 1], [2, gain / 2]]))


@pytest.mark.parametrize(("name", "magic"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_formats(plot, reports, name, magic):
    result = plot.run("-o", name, reports / "solve.json")
    assert (result.status, result.stderr) == (0, "")
    assert (plot.folder / name).read_bytes().startswith(magic)


def test_overlay_of_all_kinds_keeps_names_as_text(plot, reports):
    odd = os.fsdecode(b"_caf\xc3\xa9 $x^$ <&\xff\x01.json")
    (plot.folder / odd).write_text((reports / "stopped.json").read_text(), encoding="utf-8-sig")
    others = [reports / f"{name}.json" for name in ("solve", "bench", "scaling")]
    result = plot.run(odd, *others, "-o", "all.svg")
    assert result.status == 0, result.stderr
    texts = set(ET.parse(plot.folder / "all.svg").getroot().itertext())
    assert {"Convergence", "Roofline", "Efficiency", "not converged", str(others[0])} <= texts
    assert "laplace3d:8, 10 pairs; 512 rows" in texts
    assert "_café $x^$ <&\\xff\\x01.json" in texts


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("{", "not JSON"),
        ("[1]", "no report of a solve"),
        ({"format_version": 2}, "format_version"),
        ({"history": [{}]}, "no field 'seconds'"),
        ({"eigenvalues": [["a", 0]]}, "damaged"),
    ],
)
def test_bad_report_leaves_the_old_picture(plot, reports, change, cause):
    good = json.loads((reports / "solve.json").read_text())
    text = change if isinstance(change, str) else json.dumps(good | change)
    (plot.folder / "bad.json").write_text(text)
    (plot.folder / "a.png").write_text("old")
    message = plot.refusal("bad.json", "-o", "a.png")
    assert "bad.json" in message and cause in message
    assert (plot.folder / "a.png").read_text() == "old"


def test_bad_command_lines(plot, reports):
    assert "No such file" in plot.refusal("absent.json", "-o", "a.png")
    assert ".png, .svg, .pdf" in plot.refusal(reports / "solve.json", "-o", "a.jpg")
    assert "absent/a.png" in plot.refusal(reports / "solve.json", "-o", "absent/a.png")
    assert "-o" in plot.refusal(reports / "solve.json")
