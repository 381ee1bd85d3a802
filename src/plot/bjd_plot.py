#!/usr/bin/env python3
"""Draws the JSON reports of bjd, bjd-bench and bjd-scaling. Reports of one kind overlay."""

import argparse
import io
import json
import math
import os
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NoReturn

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import (
    FormatStrFormatter,
    LogLocator,
    MaxNLocator,
    NullLocator,
    PercentFormatter,
)

FORMAT_VERSION = 1
SUFFIXES = (".png", ".svg", ".pdf")
MARKERS = "os^Dv<>ph"
LEGEND_WIDTH = 90  # characters
MOST_METHODS = 4  # that the legend names for a solve
GUIDE = "0.4"  # the grey of whatever belongs to no one report

Legend = list[tuple[str, Line2D]]


class Refusal(Exception):
    """A fault in the input, in words for the user."""


@dataclass
class Report:
    name: str
    fields: dict[str, Any]

    @property
    def drawer(self) -> "Drawer":
        return draw_densities if self.fields.get("density") else DRAW[self.fields["kind"]]


Drawer = Callable[[list[Report], Axes, Axes], None]


def printable(text: str) -> str:
    """Spells out control characters and bytes that are not UTF-8, which no picture can hold."""
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def numbers(values: Sequence[float | None]) -> list[float]:
    """Reports write null for what is not finite."""
    return [math.nan if value is None else float(value) for value in values]


def key(label: str, **style: Any) -> tuple[str, Line2D]:
    return label, Line2D([], [], **style)


def add_legend(axes: Axes, entries: Legend) -> None:
    """Below the axes, where it hides no curve."""
    columns = max(LEGEND_WIDTH // (max(len(label) for label, _ in entries) + 7), 1)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16), "ncol": columns}
    # Labels are set afterwards, since matplotlib gives a meaning to "$" and a leading "_".
    lines = [line for _, line in entries]
    legend = axes.legend(lines, ["-"] * len(lines), fontsize="small", frameon=False, **place)
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(printable(label))
        text.set_parse_math(False)


@contextmanager
def blaming(report: Report) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise Refusal(f"{report.name}: the report has no field {error}") from error
    except (TypeError, ValueError, IndexError, AttributeError, ArithmeticError) as error:
        raise Refusal(f"{report.name}: the report is damaged: {error}") from error


# Solves


def history_scales(fields: dict[str, Any]) -> list[float]:
    """What turns each pair's residual into the tested one, for a history that lacks those."""
    if "tested_residuals" in fields:
        pairs = zip(numbers(fields["residuals"]), numbers(fields["tested_residuals"]), strict=True)
        return [tested / residual if residual > 0 else math.nan for residual, tested in pairs]
    sizes = [math.hypot(*numbers(value)) for value in fields["eigenvalues"]]
    return [1 / size if size > 0 and fields["conv"] == "rel" else 1 for size in sizes]


def draw_history(axes: Axes, fields: dict[str, Any], colour: str | None) -> Legend:
    """One line for each pair; without a colour, each has its own."""
    history, count = fields["history"], len(fields["eigenvalues"])
    tested = all("tested_residuals" in step for step in history)
    name = "tested_residuals" if tested else "residuals"
    scales = [1.0] * count if tested else history_scales(fields)
    seconds = numbers([step["seconds"] for step in history])
    legend = []
    for pair in range(count):
        shade = colour or matplotlib.colormaps["viridis"](0.9 * pair / max(count - 1, 1))
        residuals = numbers([(step[name][pair:] or [None])[0] for step in history])
        visible = [scales[pair] * residual if residual > 0 else math.nan for residual in residuals]
        axes.plot(seconds, visible, color=shade, marker=".", markersize=4, linewidth=1)
        if count <= 10 or pair in (0, count // 2, count - 1):
            legend.append(key(f"pair {pair + 1}", color=shade))
    return legend


def mark_methods(axes: Axes, fields: dict[str, Any], colour: str) -> Legend:
    """Each from the end of the iteration before its first."""
    former, start, legend = None, 0.0, []
    for step in fields["history"]:
        method = step.get("method")
        if method and step["pc"] != "none":
            method += f", pc {step['pc']}"
        if method != former and former:
            axes.axvline(start, color=colour, linestyle=":", linewidth=1)
        if method != former:
            legend.append(key(f"from {start:.2g} s: {method}", color=colour, linestyle=":"))
        former, start = method, step["seconds"]
    return legend[:MOST_METHODS]


def draw_spectrum(axes: Axes, fields: dict[str, Any], index: int, view: str) -> None:
    """The view is "plane", "values" or "frequencies"."""
    values = fields["eigenvalues"]
    if view == "frequencies":
        values = [(frequency, 0) for frequency in fields["frequencies"]]
    pairs = zip(values, fields["pair_converged"], strict=True)
    for place, (value, converged) in enumerate(pairs, 1):
        real, imaginary = numbers(value)
        axes.plot(
            *((real, imaginary) if view == "plane" else (place, real)),
            color=f"C{index}",
            marker=MARKERS[index % len(MARKERS)] if converged else "x",
            markersize=6 + 3 * (index % 3),
            fillstyle="none",
        )
    if view == "frequencies":
        if "near" in fields:
            axes.axhline(float(fields["near"]), color=GUIDE, linestyle=":")
    elif fields["target"] and view == "plane":
        axes.plot(*numbers(fields["target"]), color=GUIDE, marker="+", markersize=12)
    elif fields["target"]:
        axes.axhline(numbers(fields["target"])[0], color=GUIDE, linestyle=":")


def draw_solves(reports: list[Report], left: Axes, right: Axes) -> None:
    hertz = all("frequencies" in report.fields for report in reports)
    plane = unconverged = targeted = False
    for report in reports:
        with blaming(report):
            plane |= any(imaginary for _, imaginary in report.fields["eigenvalues"])
            unconverged |= not all(report.fields["pair_converged"])
            targeted |= "near" in report.fields if hertz else bool(report.fields["target"])
    view = "frequencies" if hertz else "plane" if plane else "values"
    lines, marks, tolerances = [], [], set()
    for index, report in enumerate(reports):
        colour, fields = f"C{index}", report.fields
        with blaming(report):
            pairs = draw_history(left, fields, colour if len(reports) > 1 else None)
            tolerances.add(float(fields["tol"]))
            methods = mark_methods(left, fields, colour if len(reports) > 1 else GUIDE)
            draw_spectrum(right, fields, index, view)
            label = f"{report.name}: {fields['reason']}, {fields['solve_seconds']:.3g} s"
        lines += [key(report.name, color=colour)] if len(reports) > 1 else pairs
        lines += methods
        marker = MARKERS[index % len(MARKERS)]
        marks.append(key(label, color=colour, marker=marker, fillstyle="none", linestyle=""))
    if unconverged:
        marks.append(key("not converged", color=GUIDE, marker="x", linestyle=""))
    if targeted:
        style = {"marker": "+", "linestyle": ""} if view == "plane" else {"linestyle": ":"}
        marks.append(key("target", color=GUIDE, **style))
    for tolerance in sorted(tolerances):
        left.axhline(tolerance, color=GUIDE, linestyle="--", linewidth=1)
    left.set(title="Convergence", xlabel="seconds", ylabel="residual, as tested", yscale="log")
    left.set_xlim(left=0)
    if view == "plane":
        right.set(title="Eigenvalues", xlabel="real part", ylabel="imaginary part")
    else:
        title, label = ("Frequencies", "Hz") if hertz else ("Eigenvalues", "eigenvalue")
        right.set(title=title, xlabel="pair", ylabel=label)
        right.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    add_legend(left, [*lines, key("tolerance", color=GUIDE, linestyle="--")])
    add_legend(right, marks)


# Densities


def draw_densities(reports: list[Report], left: Axes, right: Axes) -> None:
    legend = []
    for index, report in enumerate(reports):
        colour = f"C{index}"
        with blaming(report):
            density = report.fields["density"]
            edges, counts = numbers(density["edges"]), numbers(density["counts"])
            centres = [(low + high) / 2 for low, high in pairwise(edges)]
            left.stairs(counts, edges, color=colour)
            left.errorbar(centres, counts, numbers(density["errors"]), color=colour, linestyle="")
            right.plot(edges, [0, *accumulate(counts)], color=colour)
        legend.append(key(f"{report.name}: {sum(counts):.0f} in all", color=colour))
    left.set(title="Density", xlabel="eigenvalue", ylabel="eigenvalues in a bin")
    right.set(title="Running count", xlabel="eigenvalue", ylabel="eigenvalues from the first edge")
    for axes in (left, right):
        axes.set_ylim(bottom=0)
    add_legend(right, legend)


# Kernel benchmarks


def intensity(kernel: dict[str, float]) -> float:
    return 1e9 * kernel["gflops"] * kernel["seconds"] / kernel["bytes"]


def draw_roofline(axes: Axes, fields: dict[str, Any], colour: str) -> None:
    cases = fields["sweep"]
    intensities = [intensity(kernel) for case in cases for kernel in case["kernels"].values()]
    for case in cases:
        fill = "full" if case["precision"] == "double" else "left"
        for kernel, marker in zip(case["kernels"].values(), MARKERS, strict=False):
            style = {"color": colour, "marker": marker}
            axes.plot(intensity(kernel), kernel["gflops"], fillstyle=fill, **style)
    peaks = {fields["peak_gflops"][case["precision"]] for case in cases}
    end = 2 * max(*intensities, max(peaks) / fields["stream"]["copy"])
    for peak in peaks:
        for stream, dashes in (("copy", "-"), ("load", ":")):
            bandwidth = fields["stream"][stream]
            ridge = peak / bandwidth
            x = [min(*intensities, ridge) / 2, ridge, max(end, ridge)]
            y = [min(peak, bandwidth * point) for point in x]
            axes.plot(x, y, color=colour, linestyle=dashes, linewidth=1)


def draw_benchmarks(reports: list[Report], left: Axes, right: Axes) -> None:
    width = 0.8 / len(reports)
    names: list[str] = []
    roofs, bars, single = [], [], False
    for index, report in enumerate(reports):
        colour, fields = f"C{index}", report.fields
        with blaming(report):
            draw_roofline(left, fields, colour)
            single |= any(case["precision"] == "single" for case in fields["sweep"])
            names = names or list(fields["kernels"])
            kernels = [fields["kernels"][name] for name in names]
            places = [i - 0.4 + width * (index + 0.5) for i in range(len(names))]
            ours = [kernel["roofline_fraction"] for kernel in kernels]
            theirs = [k["roofline_fraction"] * k["seconds"] / k["library_seconds"] for k in kernels]
            right.bar(places, ours, 0.9 * width, color=colour)
            right.plot(places, theirs, "k_", markersize=20 * width + 4, markeredgewidth=2)
            case = f"m = {fields['m']}, k = {fields['k']}, {fields['precision']}"
        roofs.append(key(report.name, color=colour))
        bars.append(key(f"{report.name}: {case}", color=colour, linewidth=6))
    roofs.append(key("roof of loads alone", color=GUIDE, linestyle=":"))
    for name, marker in zip(names, MARKERS, strict=False):
        roofs.append(key(name, color=GUIDE, marker=marker, linestyle=""))
    if single:
        roofs.append(key("single precision", color=GUIDE, marker="o", fillstyle="left", ls=""))
    left.set(title="Roofline", xlabel="flops per byte", ylabel="Gflop/s")
    left.set(xscale="log", yscale="log")
    right.set(title="Share of the roofline", ylim=(0, 1.3 * max(1, right.get_ylim()[1])))
    right.set_xticks(range(len(names)), [printable(name) for name in names], parse_math=False)
    right.yaxis.set_major_formatter(PercentFormatter(1))
    right.axhline(1, color=GUIDE, linewidth=1)
    add_legend(left, roofs)
    add_legend(right, [*bars, key("library", color="k", linewidth=2)])


# Scaling studies


def draw_series(runs: list[dict[str, Any]], left: Axes, right: Axes, style: dict[str, Any]) -> None:
    cores = [run["cores"] for run in runs]
    for axes, quantity in ((left, "seconds"), (right, "efficiency")):
        values = numbers([run[quantity] for run in runs])
        axes.plot(cores, values, **style)
        for run, value in zip(runs, values, strict=True):
            if run["faults"]:
                axes.plot(run["cores"], value, "kx", markersize=11)


def draw_scaling(reports: list[Report], left: Axes, right: Axes) -> None:
    """One line for each solver and thread count. Each solver is measured against its first run."""
    legend: Legend = []
    counts: set[int] = set()
    problems: dict[str, None] = {}
    faulty = False
    for index, report in enumerate(reports):
        with blaming(report):
            runs = report.fields["runs"]
            series: dict[tuple[str, int], list[dict[str, Any]]] = {}
            for run in runs:
                series.setdefault((run["solver"], run["threads"]), []).append(run)
            for (solver, threads), members in series.items():
                style = {"color": f"C{len(legend)}", "marker": MARKERS[index % len(MARKERS)]}
                draw_series(members, left, right, style)
                label = f"{report.name}: {report.fields['mode']}, {solver}"
                legend.append(key(label + f", {threads} threads" * (threads > 1), **style))
            cores = sorted({run["cores"] for run in runs})
            timed = [run for run in runs if run["seconds"]]
            if timed:
                ideal = [run["seconds"] * run["efficiency"] for run in timed]
                ours = [i for i, run in enumerate(timed) if run["solver"] == timed[0]["solver"]]
                points = [timed[i]["cores"] for i in ours], [ideal[i] for i in ours]
                left.plot(*points, color=GUIDE, linestyle=":")
                rows = sorted({run["rows"] for run in timed})
                sizes = f"{rows[0]:,}" + f" to {rows[-1]:,}" * (len(rows) > 1)
                problems[f"{report.fields['problem']}; {sizes} rows"] = None
            counts.update(cores)
            faulty |= any(run["faults"] for run in runs)
    right.axhline(1, color=GUIDE, linestyle=":")
    legend.append(key("ideal", color=GUIDE, linestyle=":"))
    if faulty:
        legend.append(key("wrong answer", color="k", marker="x", linestyle=""))
    for axes in (left, right):
        axes.set(xlabel="cores", xscale="log")
        axes.set_xticks(sorted(counts), [str(count) for count in sorted(counts)])
        axes.xaxis.set_minor_locator(NullLocator())
    left.set(ylabel="seconds", yscale="log")
    title = [line for problem in problems for line in textwrap.wrap(printable(problem), 55)]
    left.set_title("\n".join(["Time of the solve", *title]), parse_math=False)
    left.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    left.yaxis.set_minor_locator(NullLocator())
    left.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    right.set(title="Efficiency", ylim=(0, 1.05 * max(1, right.get_ylim()[1])))
    right.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(left, legend)


DRAW: dict[str, Drawer] = {
    "solve": draw_solves,
    "bench": draw_benchmarks,
    "scaling": draw_scaling,
}


def read_report(name: str) -> Report:
    try:
        fields = json.loads(Path(name).read_bytes())
    except OSError as error:
        raise Refusal(f"{name}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{name}: this is not JSON: {error}") from error
    if not isinstance(fields, dict) or str(fields.get("kind")) not in DRAW:
        raise Refusal(f"{name}: this is no report of a solve, a benchmark or a scaling study")
    if fields.get("format_version") != FORMAT_VERSION:
        raise Refusal(f"{name}: only format_version {FORMAT_VERSION} can be drawn")
    return Report(name, fields)


def draw(reports: list[Report]) -> Figure:
    """One row of two panels for each kind of report."""
    drawers = list(dict.fromkeys(report.drawer for report in reports))
    figure = Figure(figsize=(11, 5.2 * len(drawers)), layout="constrained")
    for drawer, row in zip(drawers, figure.subplots(len(drawers), 2, squeeze=False), strict=True):
        drawer([report for report in reports if report.drawer is drawer], *row)
        for axes in row:
            axes.grid(alpha=0.3)
            axes.set_axisbelow(True)
    return figure


def save(figure: Figure, path: Path) -> None:
    """A failure leaves an older picture whole."""
    picture = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(picture, format=path.suffix[1:].lower(), dpi=130)
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".bjd-plot-{os.getpid()}")
    try:
        temporary.write_bytes(picture.getvalue())
        temporary.replace(target)
    except OSError as error:
        if temporary.exists():
            temporary.unlink()
        raise Refusal(f"{path}: {error.strerror}") from error


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Bad input ends with status 1, as in the other programs."""
        raise Refusal(f"{message} (see bjd-plot -help)")


def main() -> None:
    parser = Parser(prog="bjd-plot", description=__doc__, add_help=False)
    parser.add_argument("reports", metavar="REPORT", nargs="+", help="a JSON report")
    parser.add_argument("-o", metavar="FILE", required=True, type=Path, help=", ".join(SUFFIXES))
    parser.add_argument("-h", "-help", "--help", action="help", help="show this text")
    try:
        arguments = parser.parse_intermixed_args()
        if arguments.o.suffix.lower() not in SUFFIXES:
            raise Refusal(f"{arguments.o}: the name must end in one of {', '.join(SUFFIXES)}")
        save(draw([read_report(name) for name in arguments.reports]), arguments.o)
    except Refusal as refusal:
        sys.exit(f"bjd-plot: {printable(str(refusal))}")


if __name__ == "__main__":
    main()
