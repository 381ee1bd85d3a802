"""The program says what it does, and what the user may have meant."""

import re
from pathlib import Path

import pytest
from conftest import Program

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("-nev", "-bjd_nev"),
        ("-k", "-bjd_nev"),
        ("-bjd_nve", "-bjd_nev"),
        ("-eps_nev", "-bjd_nev"),
        ("-sigma", "-bjd_target"),
        ("-bjd_blocksize", "-bjd_block_size"),
        ("-vector", "-vectors"),
    ],
)
def test_did_you_mean(bjd, typed, meant):
    assert f"did you mean {meant}?" in bjd.refusal("-model", "laplace3d:4", typed, 3)


@pytest.mark.parametrize("name", ["bjd", "bjd-bench", "bjd-inverse"])
def test_help_fits_a_terminal(tmp_path, name):
    assert max(map(len, Program(name, tmp_path).run("--help").stdout.splitlines())) <= 100


def test_help_begins_with_the_common_options_and_has_all(bjd):
    listed = re.findall(r"^  (-\w+)", bjd.run("--help").stdout, re.MULTILINE)
    assert listed[:3] == ["-bjd_nev", "-bjd_which", "-bjd_target"]
    rows = re.findall(r"^\| (`-bjd_[^|]*)", (DOCS / "options.md").read_text(), re.MULTILINE)
    documented = re.findall(r"-bjd_\w+", " ".join(rows))
    assert {name for name in listed if name.startswith("-bjd_")} == set(documented)


@pytest.mark.parametrize(
    ("arguments", "method"),
    [
        ("laplace3d:3", "dense"),
        ("convdiff3d:14", "arnoldi"),
        ("spin:14 -bjd_inner minres", "minres"),
    ],
)
def test_method_line(bjd, arguments, method):
    result = bjd.solve("-model", *arguments.split())
    assert re.search(f"^Method  {method}", result.stdout, re.MULTILINE)
    assert result.report["method"]["name"] == method


def test_real_shift_has_no_imaginary_part(bjd):
    view = bjd.solve("-model", "laplace3d:12", "-bjd_target", 2.5, "-bjd_view").stdout
    assert re.search(r"factorization at 2\.5\d*,", view)
