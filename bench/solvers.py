"""The solvers under comparison, each with its best known settings, and one checked run of one."""

import json
import pickle
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import scipy
from answers import Answer, check_pairs
from matrix_files import read_petsc_vectors
from processes import BENCH, BUILD, Failure, Overdue, environment_with, execute, launch
from questions import Question, Workload, spelt

SHIFT_INVERT = "-st_type sinvert -st_ksp_type preonly -st_pc_factor_mat_solver_type"
# Pivoting in an indefinite matrix can overrun MUMPS's default workspace.
MUMPS = f"{SHIFT_INVERT} mumps -st_mat_mumps_icntl_14 200"
# Each rank takes a part of the interval, and MUMPS must tell the inertia.
SLICES = "-eps_krylovschur_partitions {ranks} -st_mat_mumps_icntl_13 1 -st_mat_mumps_icntl_24 1"

# The options of each.
BJD = {"bjd": "", "bjd-minres": "-bjd_inner minres", "bjd-filter": "-bjd_pc_type none"}
SLEPC = {
    "krylov": "",
    "krylov-40": "-eps_ncv {wide}",
    "jd": "-eps_type jd -st_pc_type none -st_ksp_type minres -st_ksp_max_it 20",
    "lobpcg-gamg": "-eps_type lobpcg -st_ksp_type preonly -st_pc_type gamg",
    "cholmod": f"{SHIFT_INVERT} cholmod -st_pc_type cholesky",
    "mumps": f"{MUMPS} -st_pc_type cholesky",
    "mumps-lu": f"{MUMPS} -st_pc_type lu",
    "slicing-split": f"{MUMPS} -st_pc_type cholesky {SLICES}",
}
PYTHON = ("scipy", "pardiso", "pardiso-indefinite", "primme", "cupy", "feast")
SOLVERS = (*BJD, *SLEPC, *PYTHON)


@dataclass(frozen=True)
class Setting:
    """What all solvers of one comparison share."""

    cores: int
    ranks: int = 1  # of the program bjd, which fills the cores with threads
    device: str = "cpu"
    timeout: float = 600  # for a whole process
    bjd_options: list[str] = field(default_factory=list)
    slepc_options: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Run:
    solver: str
    question: Question
    setting: Setting
    folder: Path  # in which the workload is stored
    scratch: Path
    limit: float = 0  # on a peer's solve alone, in seconds; 0 for none
    expected: int = 0  # the count in an interval, as other solvers have found it

    @property
    def report(self) -> Path:
        return self.scratch / "report.json"

    @property
    def vectors(self) -> Path:
        return self.scratch / ("vectors.petsc" if self.solver in SLEPC else "vectors.npy")


def bjd_question(question: Question) -> str:
    """No more than a user must say."""
    if question.interval:
        words = "-bjd_interval {},{}".format(*question.interval)
    else:
        words = f"-bjd_nev {question.count}"
        if question.target is not None:
            words += f" -bjd_target {spelt(question.target)}"
            words += " -bjd_which above_target" if question.above else ""
        elif not question.buckling:
            words += f" -bjd_which {question.end}"
    return f"{words} -bjd_conv abs -bjd_tol {question.tolerance}" if question.absolute else words


def matrix_arguments(run: Run, workload: Workload) -> list[str]:
    words = [str(run.folder / "matrix.petsc")]
    if workload.mass is not None:
        words += ["-buckling" if run.question.buckling else "-mass", str(run.folder / "mass.petsc")]
    if workload.damping is not None:
        words += ["-damping", str(run.folder / "damping.petsc")]
    return words


def bjd_arguments(run: Run, workload: Workload) -> list[str]:
    options = f"{bjd_question(run.question)} {BJD[run.solver]} -bjd_device {run.setting.device}"
    return [*matrix_arguments(run, workload), *options.split(), *run.setting.bjd_options]


def slepc_arguments(run: Run, workload: Workload, ranks: int) -> list[str]:
    question = run.question
    if workload.call or workload.damping is not None or question.buckling or question.above:
        raise Failure("this peer does not take such a question")
    options = SLEPC[run.solver].format(wide=max(40, 3 * question.count), ranks=ranks)
    if question.interval:
        options += " -eps_interval {},{}".format(*question.interval)
    elif question.target is None and "sinvert" not in options:
        options += f" -eps_nev {question.count} -eps_{question.end}"
    else:
        options += f" -eps_nev {question.count} -eps_target {spelt(question.pole)}"
    options += " -eps_" if workload.mass is None else " -eps_gen_"
    options += "hermitian" if question.hermitian else "non_hermitian"
    options += f" -eps_tol {question.tolerance} -eps_max_it 1000000 -limit {run.limit}"
    options += " -eps_conv_abs" if question.absolute else ""
    if run.setting.device == "cuda":
        options += " -mat_type aijcusparse -use_gpu_aware_mpi 0 -warm_up"
    files = matrix_arguments(run, workload)
    return ["-matrix", *files, *options.split(), *run.setting.slepc_options]


def ranks_of(run: Run, workload: Workload) -> int:
    """CHOLMOD and Python have no MPI, and get threads instead."""
    if run.solver in SLEPC and run.solver != "cholmod":
        return run.setting.ranks if run.setting.device == "cuda" else run.setting.cores
    return run.setting.ranks if run.solver in BJD and not workload.call else 1


def command_of(run: Run, workload: Workload, ranks: int) -> list[str]:
    outputs = ["-report", str(run.report), "-vectors", str(run.vectors)]
    if run.solver in SLEPC:
        arguments = slepc_arguments(run, workload, ranks)
        program = "bjd-slepc-peer" + ("-complex" if np.iscomplexobj(workload.matrix) else "")
        return [*launch(program, ranks), *arguments, *outputs]
    if run.solver in BJD and not workload.call:
        return [*launch("bjd", ranks), *bjd_arguments(run, workload), *outputs]
    request = run.scratch / "run.pickle"
    request.write_bytes(pickle.dumps(run))
    return [sys.executable, "-B", str(BENCH / "python_solver.py"), str(request)]


def environment_of(run: Run, workload: Workload, ranks: int) -> dict[str, str]:
    solver, on_gpu = run.solver, run.setting.device == "cuda"
    threads = 1 if solver in SLEPC and on_gpu else run.setting.cores // ranks
    environment = environment_with(threads)
    if not on_gpu:
        environment["CUDA_VISIBLE_DEVICES"] = ""
    if solver in BJD and workload.call:
        folders = [str(BUILD / "python"), environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = ":".join(filter(None, folders))
    if solver.startswith("pardiso"):
        # ARPACK's threads would spin against MKL's.
        environment |= {"MKL_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
    if solver == "primme" and not workload.call:
        # Idle BLAS threads must sleep at once, or they spin against the product's threads.
        environment["OPENBLAS_THREAD_TIMEOUT"] = "4"
        # Each product allocates its result; glibc should reuse that memory, not map it anew.
        environment |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
    # An old OpenBLAS of the system may need these to run on a new CPU, and bjd, SLEPc and PRIMME
    # link it. The one in SciPy's wheels knows the CPU, and would only be slowed.
    has_own_blas = any(Path(scipy.__file__).parents[1].glob("scipy.libs/libscipy_openblas*"))
    if solver in PYTHON and solver != "primme" and has_own_blas:
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
            environment.pop(name, None)
    return environment


def solve(run: Run, workload: Workload) -> Answer:
    """Its time and memory, and the checks that need no other answer."""
    ranks = ranks_of(run, workload)
    run.report.unlink(missing_ok=True)
    run.vectors.unlink(missing_ok=True)
    try:
        command = command_of(run, workload, ranks)
        execute(command, environment_of(run, workload, ranks), run.setting.timeout, run.limit)
    except Failure as failure:
        stopped_at = failure.seconds if isinstance(failure, Overdue) else None
        return Answer(stopped_at=stopped_at, faults=[str(failure)])
    report = json.loads(run.report.read_bytes())
    answer = Answer(
        seconds=report["solve_seconds"],
        values=np.array([complex(*pair) for pair in report["eigenvalues"]], complex),
        memory=report["peak_memory_bytes"] * ranks,
        matvecs=report.get("matvecs"),
        software=report["version"],
    )
    if run.solver in SLEPC:
        is_complex = np.iscomplexobj(workload.matrix)
        vectors = read_petsc_vectors(run.vectors, answer.values, workload.order, is_complex)
    else:
        vectors = np.load(run.vectors)
    check_pairs(answer, vectors, workload, strict=run.solver in BJD and not workload.call)
    return answer
