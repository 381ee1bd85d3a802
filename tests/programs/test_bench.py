"""bjd-bench: its statistics, its arithmetic and its refusals. No test depends on a speed."""

import json

import numpy as np
import pytest
import scipy.sparse as sp
from conftest import Program

QUICK = ("-rounds", 1, "-stream_size", 1, "-bjd_device", "cpu")


@pytest.fixture
def bench(tmp_path):
    return Program("bjd-bench", tmp_path)


def measure(bench, *arguments, **how):
    result = bench.run(*arguments, *QUICK, "-report", "report.json", **how)
    assert result.status == 0, result.stdout + result.stderr
    assert "projection" in result.stdout
    return json.loads((bench.folder / "report.json").read_text(encoding="utf-8"))


def ragged(n=500):
    """Not symmetric, with one empty row and one full one."""
    matrix = sp.random(n, n, density=0.01, random_state=1, format="lil")
    matrix[3] = 0
    matrix[n - 7] = np.linspace(1, 2, n)
    return matrix.tocsr()


def check_roofline(report, case):
    n, nonzeros = report["matrix"]["rows"], report["matrix"]["nonzeros"]
    m, k = case["m"], case["k"]
    parts = 2 if report["scalar"] == "complex" else 1
    size = parts * {"double": 8, "single": 4}[case["precision"]]
    stream = report["stream"]
    models = {
        # On a CPU, Y is read before it is written.
        "spmm": ((size + 4) * nonzeros + 4 * n + 3 * size * n * k, (nonzeros + n) * k, "copy"),
        "vty": (size * n * (m + k), n * m * k, "load"),
        "update": (size * n * (m + 2 * k), n * m * k, "copy"),
    }
    least, gigaflops = {}, {}
    for name, (traffic, products, rate) in models.items():
        gigaflops[name] = 2 * parts**2 * products / 1e9
        peak = report["peak_gflops"][case["precision"]]
        least[name] = max(traffic / 1e9 / stream[rate], gigaflops[name] / peak)
    least["projection"], gigaflops["projection"] = sum(least.values()), sum(gigaflops.values())

    assert case["kernels"].keys() == least.keys()
    for name, kernel in case["kernels"].items():
        assert kernel["roofline_fraction"] * kernel["seconds"] == pytest.approx(least[name])
        assert kernel["gflops"] * kernel["seconds"] == pytest.approx(gigaflops[name])
        assert kernel["library_seconds"] > 0
        if case["precision"] == "single":
            assert 1e-12 < kernel["error"] < 1e-5
        else:
            assert kernel["error"] < 1e-13
    moved = case["kernels"]["spmm"]["seconds"] * stream["copy"] * 1e9
    assert case["omega"] == pytest.approx(moved / models["spmm"][0])
    assert case["omega_source"] == "time"
    assert case["block_gain"] > 0


@pytest.mark.parametrize("ranks", [1, 3])
def test_statistics_and_roofline(bench, write_matrix, ranks):
    matrix = ragged()
    report = measure(bench, write_matrix(matrix), ranks=ranks)
    entries, lengths = matrix.tocoo(), np.diff(matrix.indptr)
    expected = {
        "rows": 500,
        "nonzeros": matrix.nnz,
        "shortest_row": 0,
        "mean_row": pytest.approx(lengths.mean()),
        "longest_row": 500,
        "bandwidth": abs(entries.row - entries.col).max(),
    }
    assert {key: report["matrix"][key] for key in expected} == expected
    assert list(report["stream"]) == ["copy", "scale", "add", "triad", "load"]
    assert (report["m"], report["k"], report["machine"]["ranks"]) == (20, 4, ranks)
    check_roofline(report, report)


def test_sweep(bench):
    report = measure(bench, "-model", "spin:10", "-m", "3,32", "-k", "1,17", "-precision", "both")
    shapes = [(case["precision"], case["m"], case["k"]) for case in report["sweep"]]
    assert shapes == [(p, m, k) for p in ("double", "single") for m in (3, 32) for k in (1, 17)]
    for case in report["sweep"]:
        check_roofline(report, case)


@pytest.mark.usefixtures("needs_complex")
def test_complex(bench, write_matrix):
    matrix = ragged() + 1j * ragged().T
    report = measure(bench, write_matrix(matrix), "-precision", "both", ranks=2)
    assert report["scalar"] == "complex"
    for case in report["sweep"]:
        check_roofline(report, case)


def test_padding_is_that_of_sorted_chunks(bench, write_matrix):
    matrix = sp.random(512, 512, density=0.02, random_state=2, format="csr")
    options = ("-bjd_format", "sell", "-bjd_sell_c", 8, "-bjd_sell_sigma", 64)
    storage = measure(bench, write_matrix(matrix), *options)["storage"]
    lengths = np.sort(np.diff(matrix.indptr).reshape(-1, 64))
    padding = 8 * lengths.reshape(-1, 8).max(axis=1).sum() / matrix.nnz - 1
    assert storage == {
        "format": "sell",
        "chunk": 8,
        "window": 64,
        "padding": pytest.approx(padding),
    }


def test_one_long_row_pads_nothing(bench, write_matrix):
    matrix = sp.eye(4000, format="lil")
    matrix[5] = np.ones(4000)
    storage = measure(bench, write_matrix(matrix), "-bjd_format", "sell")["storage"]
    assert storage["format"] == "sell"
    assert storage["padding"] < 0.001


def test_fewer_rows_than_ranks_and_columns(bench, write_matrix):
    report = measure(bench, write_matrix(sp.csr_matrix([[2.0, 1], [0, 3]])), ranks=3)
    assert report["matrix"]["bandwidth"] == 1


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("-m", "0"),
        ("-k", "4,"),
        ("-k", "65"),
        ("-m", "2.5"),
        ("-rounds", "1,2"),
        ("-precision", "x"),
        ("-bjd_format", "BJDFormat"),
    ],
)
def test_bad_option(bench, option, value):
    assert f"{option} takes" in bench.refusal("-model", "spin:6", option, value)
