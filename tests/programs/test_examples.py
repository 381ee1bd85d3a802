"""The examples check their own answers, and end with a status other than 0 on a wrong one."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from conftest import Program

DRUM = Path(__file__).parents[2] / "examples" / "drum.mtx"


def run(name, folder, *arguments, ranks=1):
    result = Program(f"examples/{name}", folder).run(*arguments, ranks=ranks)
    assert result.status == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    ("name", "expected"),
    [("vibration", "mode 5: omega = 15.708"), ("spin_chain", "-20.06"), ("fiedler", "25 edges")],
)
def test_example(name, expected, ranks, tmp_path):
    assert expected in run(name, tmp_path, ranks=ranks)


def test_read_file(tmp_path):
    lines = run("read_file", tmp_path, DRUM, "-bjd_nev", 4, ranks=2).splitlines()
    exact = np.linalg.eigvalsh(scipy.io.mmread(DRUM).toarray())[:4]
    assert [float(line.split()[0]) for line in lines] == pytest.approx(exact, abs=1e-9)


def test_sweep_gains_from_the_last_result(tmp_path):
    counts = re.findall(r"(\d+) products instead of (\d+)", run("sweep", tmp_path))
    warm, cold = np.array(counts, dtype=int).sum(axis=0)
    assert warm < cold


def test_cuda(tmp_path):
    if not Program("examples/cuda", tmp_path).path.exists() or not shutil.which("nvidia-smi"):
        pytest.skip("needs a PETSc with CUDA, and a GPU")
    assert "solved on cuda" in run("cuda", tmp_path, "-use_gpu_aware_mpi", 0)
