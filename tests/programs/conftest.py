"""Fixtures that run the programs of $BJD_BUILD in a test's own folder."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import scipy.io

# The tests share the models of the benchmarks.
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

TIME_LIMIT = 120
# What Open MPI 5 and its libraries add to standard error, with no switch to silence it.
LAUNCHER_NOTES = re.compile(
    r"^-+\nprterun detected that one or more processes exited with non-zero(.*\n)+?-+\n"
    r"|^Warning: program compiled against libxml.*\n"
    r"|^\[.* PMIX ERROR: .*\n",
    re.MULTILINE,
)


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    report: dict | None = None
    vectors: np.ndarray | None = None

    @property
    def values(self):
        """The eigenvalues; complex only if one of them is."""
        values = np.array([complex(*pair) for pair in self.report["eigenvalues"]])
        return values if values.imag.any() else values.real

    @property
    def factorizations(self):
        """Their count and their flops, from -log_view."""
        (row,) = (line.split() for line in self.stdout.splitlines() if line.startswith("BJDFactor"))
        return int(row[1]), float(row[5])


class Program:
    def __init__(self, name, folder):
        self.path = Path(os.environ["BJD_BUILD"]) / name
        self.folder = folder

    def command(self, *arguments, ranks=1):
        """ranks is a count, or a list of each rank's threads."""
        mpiexec = shlex.split(os.environ.get("MPIEXEC", "mpiexec"))
        if isinstance(ranks, list):
            words = []
            for threads in ranks:
                words += [":", "-n", 1, "env", f"OMP_NUM_THREADS={threads}", self.path, *arguments]
            return [str(word) for word in [*mpiexec, *words[1:]]]
        launcher = [*mpiexec, "-n", ranks]
        return [str(word) for word in [*(launcher if ranks > 1 else []), self.path, *arguments]]

    def start(self, *arguments, ranks=1, **popen):
        """A running process; keywords go to Popen."""
        defaults = {
            "cwd": self.folder,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "errors": "backslashreplace",
            # Silences mpirun's own note on a status other than 0, and its wait before it ends.
            "env": {
                "OMPI_MCA_orte_execute_quiet": "1",
                "OMPI_MCA_odls_base_sigkill_timeout": "0",
                "OMPI_MCA_btl": "self,vader",  # TCP complains on a host without a network
                **os.environ,
                **popen.pop("env", {}),
            },
        }
        return subprocess.Popen(self.command(*arguments, ranks=ranks), **{**defaults, **popen})

    def finish(self, process):
        try:
            stdout, stderr = process.communicate(timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGHUP)  # mpirun passes it on to its ranks
            raise
        return Result(process.returncode, stdout, stderr and LAUNCHER_NOTES.sub("", stderr))

    def run(self, *arguments, **how):
        return self.finish(self.start(*arguments, **how))

    def solve(self, *arguments, status=0, **how):
        """Requires the status, and reads the report and the eigenvectors."""
        result = self.run(*arguments, "-report", "report.json", "-vectors", "vectors.npy", **how)
        assert result.status == status, result.stdout + result.stderr
        result.report = json.loads((self.folder / "report.json").read_text(encoding="utf-8"))
        result.vectors = np.load(self.folder / "vectors.npy")
        return result

    def refusal(self, *arguments, **how):
        """Requires status 1 and one line on standard error, and returns that line."""
        result = self.run(*arguments, **how)
        assert result.status == 1, result.stdout + result.stderr
        assert result.stderr.count("\n") == 1, result.stderr
        assert result.stderr.startswith(f"{self.path.name}: "), result.stderr
        return result.stderr


@pytest.fixture
def bjd(tmp_path):
    return Program("bjd", tmp_path)


@pytest.fixture
def needs_complex():
    if not (Path(os.environ["BJD_BUILD"]) / "bjd-complex").exists():
        pytest.skip("there is no complex build")


@pytest.fixture
def write_matrix(tmp_path):
    """Saves a sparse or dense matrix as Matrix Market, to the last bit, and returns its path."""

    def write(matrix, name="a.mtx"):
        scipy.io.mmwrite(tmp_path / name, matrix, symmetry="general", precision=17)
        return tmp_path / name

    return write
