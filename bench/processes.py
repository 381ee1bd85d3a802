"""Finds the programs of a build, and runs a command under a time limit."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

BENCH = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BJD_BUILD") or BENCH.parent / "build").resolve()
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


class Failure(Exception):
    """Why a command gave no result."""


class Overdue(Failure):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"over {seconds:.3g} s" if seconds < 100 else f"over {seconds:.0f} s")
        self.seconds = seconds


def find(program: str) -> str | None:
    """A program comes from $BJD_BUILD, else from PATH, else from build/ in this source tree."""
    folders = [os.environ.get("BJD_BUILD"), os.environ.get("PATH"), str(BUILD)]
    return shutil.which(program, path=os.pathsep.join(filter(None, folders)))


def launch(program: str, ranks: int) -> list[str]:
    path = find(program)
    if path is None:
        raise Failure(f"{program} is not in $BJD_BUILD, on PATH or in build/")
    # mpirun would bind a lone rank, and all its threads, to one core.
    launcher = [*shlex.split(os.environ.get("MPIEXEC", "mpirun")), "-n", str(ranks)]
    return [path] if ranks == 1 else [*launcher, path]


def environment_with(threads: int) -> dict[str, str]:
    return AS_ROOT | dict(os.environ) | {"OMP_NUM_THREADS": str(threads)}


def cause(output: str) -> str:
    """The line that best says why a program failed."""
    lines = [line.strip() for line in output.splitlines() if line.strip("- ")]
    own = [line for line in lines if line.startswith(("bjd:", "bjd-"))]
    # PETSc's first line is a banner, and its second the message.
    petsc = [line for line in lines if "PETSC ERROR" in line][:2]
    return (own or petsc or lines or ["no message"])[-1]


def execute(
    command: list[str], environment: dict[str, str], timeout: float, alarm: float = 0
) -> None:
    """Raises a Failure unless it succeeds. The command may end itself by an alarm of that length.

    The limit is left to timeout(1). As a small parent, it also keeps this process's peak of memory
    from being handed down as the command's. SIGTERM comes first: mpirun cannot pass on SIGKILL.
    """
    limited = ["timeout", "--foreground", "--kill-after=5", str(timeout), *command]
    start = time.monotonic()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        with subprocess.Popen(
            limited, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ) as process:
            try:
                status = process.wait()
            finally:
                process.terminate()
        if alarm and status in (-signal.SIGALRM, 128 + signal.SIGALRM):
            raise Overdue(alarm)
        if status and time.monotonic() - start >= timeout:
            raise Overdue(timeout)
        if status:
            log.seek(0)
            raise Failure(f"status {status}: {cause(log.read())}")
