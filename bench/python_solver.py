"""Times one solve in Python, in a process of its own, and writes what the program bjd would.

usage: python_solver.py RUN, where the file RUN holds a pickled solvers.Run
"""

import json
import pickle
import re
import signal
import sys
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import matrix_files
import numpy as np
import scipy.sparse as sp
from peers import Pairs, Solve, arpack, iterative, mkl
from questions import Array, Call, Workload
from solvers import Run

MODULES = {"bjd": "bjd", "scipy": "scipy.sparse.linalg", "primme": "primme"}


def by_call(solver: str, workload: Workload, call: Call) -> Solve:
    if solver not in MODULES:
        sys.exit(f"{solver} does not stand in for SciPy")
    package = import_module(MODULES[solver])
    function = getattr(package, call.function)
    keywords = call.keywords | {"k": workload.question.count}
    if solver == "primme":
        # Its defaults are not SciPy's.
        keywords = {"which": "LM" if workload.singular else "LA", "tol": 1e-14} | keywords
    # A first call loads libraries and starts threads.
    package.eigsh(sp.diags(np.arange(1.0, 301), format="csr"), 1, which="LA")

    def solve() -> Pairs:
        start: dict[str, Array] = {}
        for matrix in call.earlier:
            _, vectors = function(matrix, **keywords, **start)
            start["v0"] = vectors.sum(axis=1, keepdims=solver == "primme")
        result = function(workload.matrix, **keywords, **start)
        return Pairs(result[1] ** 2, result[2].T) if workload.singular else Pairs(*result)

    return solve


def prepare(run: Run, workload: Workload) -> Solve:
    if workload.call:
        return by_call(run.solver, workload, workload.call)
    return {
        "scipy": lambda: arpack.plain(workload),
        "pardiso": lambda: arpack.on_pardiso(workload, definite=True),
        "pardiso-indefinite": lambda: arpack.on_pardiso(workload, definite=False),
        "primme": lambda: iterative.by_primme(workload, run.setting.cores),
        "cupy": lambda: iterative.by_cupy(workload),
        "feast": lambda: mkl.feast(workload, run.expected),
    }[run.solver]()


def software(solver: str) -> str:
    if solver == "cupy":
        return f"CuPy {import_module('cupy').__version__}"
    name = {"bjd": "bjd", "scipy": "SciPy", "primme": "PRIMME"}.get(solver, "MKL")
    return f"{name} {version(name.lower())}"


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def on_host(array: Any) -> Array:
    return np.asarray(array.get() if hasattr(array, "get") else array)


def main() -> None:
    run: Run = pickle.loads(Path(sys.argv[1]).read_bytes())
    workload = matrix_files.load(run.folder)
    workload.question = run.question
    solve = prepare(run, workload)

    # Linux forgets the peak so far. A call is charged with what it adds to its caller.
    Path("/proc/self/clear_refs").write_text("5")
    callers = peak_bytes() if workload.call else 0
    signal.setitimer(signal.ITIMER_REAL, run.limit)
    start = time.perf_counter()
    pairs = solve()
    seconds = time.perf_counter() - start
    signal.setitimer(signal.ITIMER_REAL, 0)

    report = {
        "solve_seconds": seconds,
        "peak_memory_bytes": max(peak_bytes() - callers, 0),
        "version": software(run.solver),
        "matvecs": pairs.matvecs,
        "eigenvalues": [[value.real, value.imag] for value in on_host(pairs.values).tolist()],
    }
    np.save(run.vectors, on_host(pairs.vectors))
    run.report.write_text(json.dumps(report))


if __name__ == "__main__":
    main()
