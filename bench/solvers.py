"""The solvers under comparison, each with its best known settings, and how to run one."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from answers import Answer
from problems import Array, Question

BENCH = Path(__file__).resolve().parent
SHIFT_INVERT = (
    "-st_type sinvert -st_ksp_type preonly -st_pc_factor_mat_solver_type mumps"
    # Pivoting in an indefinite matrix can overrun MUMPS's default workspace.
    " -st_mat_mumps_icntl_14 100 -st_pc_type"
)

# name: (family, options)
SOLVERS = {
    "bjd": ("bjd", ""),
    "bjd-minres": ("bjd", "-bjd_inner minres"),
    "krylovschur": ("slepc", ""),
    "krylovschur-40": ("slepc", "-eps_ncv 40"),
    "jd": ("slepc", "-eps_type jd -st_pc_type none -st_ksp_type minres -st_ksp_max_it 20"),
    "lobpcg-gamg": ("slepc", "-eps_type lobpcg -st_ksp_type preonly -st_pc_type gamg"),
    "sinvert-lu": ("slepc", f"{SHIFT_INVERT} lu"),
    "sinvert-cholesky": ("slepc", f"{SHIFT_INVERT} cholesky"),
    "sinvert-cholmod": (
        "slepc",
        "-st_type sinvert -st_ksp_type preonly -st_pc_type cholesky"
        " -st_pc_factor_mat_solver_type cholmod",
    ),
    "eigsh-pardiso": ("pardiso", ""),
    "primme": ("primme", ""),
    "cupy": ("cupy", ""),
}
# CHOLMOD has no MPI, so it gets one rank with as many threads as the others get ranks.
THREADED = ("sinvert-cholmod",)


@dataclass(frozen=True)
class Setting:
    """What all solvers of one comparison share."""

    matrix: Path
    mass: Path | None
    rows: int
    question: Question
    device: str
    ranks: int
    bjd_options: list[str]
    slepc_options: list[str]
    timeout: float
    scratch: Path


def is_bjd(solver: str) -> bool:
    return SOLVERS[solver][0] == "bjd"


def find(program: str) -> str | None:
    """A program comes from $BJD_BUILD, else from PATH, else from build/ in this source tree."""
    folders = [os.environ.get("BJD_BUILD"), os.environ.get("PATH"), str(BENCH.parent / "build")]
    return shutil.which(program, path=os.pathsep.join(filter(None, folders)))


def launch(program: str, ranks: int) -> list[str]:
    path = find(program)
    if path is None:
        sys.exit(f"{program} is not in $BJD_BUILD, on PATH or in build/; scripts/check builds it")
    # mpirun would bind a lone rank, and all its threads, to one core.
    return [path] if ranks == 1 else [os.environ.get("MPIEXEC", "mpirun"), "-n", str(ranks), path]


def command_of(solver: str, setting: Setting, report: Path, vectors: Path) -> list[str]:
    family, options = SOLVERS[solver]
    question, matrix = setting.question, str(setting.matrix)
    count, tolerance, target = question.count, question.tolerance, question.target
    test, mass = ("rel", ["-mass", str(setting.mass)]) if setting.mass else ("abs", [])
    if family == "bjd":
        options += f" -bjd_nev {count} -bjd_conv {test} -bjd_tol {tolerance}"
        options += " -bjd_which smallest_real" if target is None else f" -bjd_target {target}"
        options += f" -bjd_device {setting.device}"
        program, extra = [*launch("bjd", setting.ranks), matrix, *mass], setting.bjd_options
    elif family == "slepc":
        options += f" -eps_nev {count} -eps_conv_{test} -eps_tol {tolerance} -eps_max_it 1000000"
        kind = ("gen_" if mass else "") + ("hermitian" if question.hermitian else "non_hermitian")
        options += f" -eps_{kind}"
        if target is None and "sinvert" not in options:
            options += " -eps_smallest_real"
        else:
            # Without a target, shift-and-invert serves the models whose spectrum is right of 0,
            # or of their shift.
            options += f" -eps_target {question.shift if target is None else target}"
            options += " -eps_target_magnitude"
        if setting.device == "cuda":
            options += " -mat_type aijcusparse -use_gpu_aware_mpi 0 -warm_up"
        ranks = 1 if solver in THREADED else setting.ranks
        program = [*launch("bjd-slepc-peer", ranks), "-matrix", matrix, *mass]
        extra = setting.slepc_options
    else:
        words = [count, tolerance, "none" if target is None else target, setting.ranks]
        script = [sys.executable, "-B", str(BENCH / "python_peer.py")]
        pencil = [str(setting.mass), str(question.shift)] if setting.mass else []
        return [*script, family, matrix, *map(str, words), str(report), str(vectors), *pencil]
    return [*program, *options.split(), "-report", str(report), "-vectors", str(vectors), *extra]


def environment_of(solver: str, ranks: int) -> dict[str, str]:
    defaults = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    family = SOLVERS[solver][0]
    if family == "slepc":
        defaults["OPENBLAS_NUM_THREADS"] = str(ranks if solver in THREADED else 1)
    elif family == "pardiso":
        defaults |= {"MKL_NUM_THREADS": str(ranks), "OPENBLAS_NUM_THREADS": "1"}
    elif family == "primme":
        # Idle BLAS threads must sleep at once, or they spin against the product's threads.
        defaults |= {"OPENBLAS_NUM_THREADS": str(ranks), "OPENBLAS_THREAD_TIMEOUT": "4"}
        # Each product allocates its result; glibc should reuse that memory, not map it anew.
        defaults |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
    return defaults | dict(os.environ)


def execute(command: list[str], environment: dict[str, str], timeout: float) -> str | None:
    """Returns None on success, else what went wrong."""
    try:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except OSError as error:
        return f"cannot run {command[0]}: {error.strerror}"
    with process:
        try:
            output = process.communicate(timeout=timeout)[0]
        except subprocess.TimeoutExpired:
            # mpirun passes SIGTERM on to its ranks, which it cannot do for SIGKILL.
            process.terminate()
            try:
                process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                process.kill()
            return f"not done in {timeout:g} s"
    if process.returncode == 0:
        return None
    print(" ".join(command), output[-3000:], sep="\n", file=sys.stderr)
    return f"exit status {process.returncode}"


def read_petsc_vectors(path: Path, values: Array, rows: int) -> Array:
    # A Vec's header, two 32-bit integers, takes the room of one entry.
    parts = iter(np.fromfile(path, ">f8").reshape(-1, rows + 1)[:, 1:])
    vectors = np.empty((rows, len(values)), complex if values.imag.any() else float, order="F")
    for j, value in enumerate(values):
        vectors[:, j] = next(parts) + 1j * next(parts) if value.imag else next(parts)
    return vectors


def run(solver: str, setting: Setting) -> tuple[Answer, Array | None]:
    """The unchecked answer, and its eigenvectors as columns."""
    slepc = SOLVERS[solver][0] == "slepc"
    report = setting.scratch / "report.json"
    vectors = setting.scratch / ("vectors.petsc" if slepc else "vectors.npy")
    report.unlink(missing_ok=True)
    vectors.unlink(missing_ok=True)
    command = command_of(solver, setting, report, vectors)
    if fault := execute(command, environment_of(solver, setting.ranks), setting.timeout):
        return Answer(faults=[fault]), None
    fields = json.loads(report.read_text())
    values = np.array([complex(*pair) for pair in fields["eigenvalues"]], complex)
    answer = Answer(fields["solve_seconds"], values, fields.get("matvecs"))
    return answer, read_petsc_vectors(vectors, values, setting.rows) if slepc else np.load(vectors)
