"""The package leaves the process as it found it."""

import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse.linalg as sla
from conftest import hermitian, spectrum

A = hermitian(spectrum())
PRELUDE = """
import os, signal, numpy as np, scipy.sparse as sp, bjd
A = sp.diags([-1, np.arange(2.0, 30002), -1], [-1, 0, 1], (30000, 30000)).tocsr()
line = sp.diags([-1.0, 2, -1], [-1, 0, 1], (14, 14))
CUBE = sp.kronsum(sp.kronsum(line, line), line).tocsr()
"""
HEAP = """
import ctypes, gc, warnings, scipy.sparse.linalg as sla
class Heap(ctypes.Structure):
    _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]
mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = Heap
def heap():
    gc.collect()
    return mallinfo().field7 + mallinfo().field4
"""


def output_of(script, folder=None, prelude=PRELUDE, **variables):
    ended = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(script)],
        # What the cache of malloc holds would count as in use.
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join(sys.path), "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
        | variables,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout


def test_no_output_no_signal_and_no_variable(bjd, needs_complex):
    script = """
        import subprocess
        def state():
            caught = [line for line in open("/proc/self/status") if line.startswith("SigCgt")]
            return int(caught[0].split()[1], 16) % 2**31, subprocess.check_output("env")
        before = state()
        bjd.eigsh(A, 1), bjd.eigs(1j * A, 1)
        try:
            bjd.solve(A, nev=-5)
        except ValueError:
            assert state() == before
    """
    assert output_of(script) == ""


def test_interrupt(bjd):
    script = """
        import threading
        # A shell's background job inherits SIGINT as ignored, and Python then sets no handler.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        L = sp.diags([-1.0, 2, -1], [-1, 0, 1], (10**5, 10**5))
        bjd.eigsh(A, 1)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            bjd.solve(L, options="-bjd_pc_type none -bjd_inner davidson")
        except KeyboardInterrupt:
            print("stopped", round(bjd.eigsh(A, 1)[0][0]))
    """
    assert output_of(script) == "stopped 30002\n"


def test_ctrl_c_reaches_the_solver_without_python(bjd):
    """The operator swallows Python's exception, so only the signal itself can end the solve."""
    script = """
        import contextlib, time, warnings
        warnings.simplefilter("ignore")
        from scipy.sparse.linalg import LinearOperator
        signal.signal(signal.SIGINT, signal.default_int_handler)
        calls = []
        def product(x):
            calls.append(1)
            with contextlib.suppress(KeyboardInterrupt):
                if len(calls) == 20:
                    signal.raise_signal(signal.SIGINT)
                    time.sleep(1)
            return A @ x
        operator = LinearOperator(A.shape, product, dtype=float)
        print(bjd.solve(operator, nev=1, problem="hermitian").report["reason"])
        print(bjd.solve(A, nev=1).report["reason"])
    """
    assert output_of(script).split()[-2:] == ["interrupted", "converged"]


def test_forked_workers_after_a_solve(bjd):
    script = """
        import multiprocessing
        def largest(factor):
            return round(bjd.eigsh(factor * A, 1)[0][0] / factor)
        largest(1)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(largest, [2, 3]), largest(4))
    """
    assert output_of(script) == "[30002, 30002] 30002\n"


def test_a_thousand_solves_leak_nothing(bjd):
    script = """
        def held(count):
            for i in range(count):
                small = A[:20, :20] if i % 10 else A[:150, :150]
                bjd.eigsh(sla.aslinearoperator(small) if i % 3 else small, 2, sigma=i % 4 or None)
            return heap(), len(os.listdir("/proc/self/fd"))
        warnings.simplefilter("ignore")
        (before, files), (after, later_files) = held(120), held(1000)
        assert files == later_files and after - before < 4 * 1000, after - before
    """
    assert output_of(script, prelude=PRELUDE + HEAP) == ""


def test_exceptions_of_operators_leak_nothing(bjd):
    script = """
        def held():
            for skew in (0, 0.1):
                small = sp.diags([-1, 2, skew - 1], [-1, 0, 1], (300, 300))
                for products in [*range(40), *range(40, 200, 16)]:
                    left = [1] * products
                    failing = lambda x: small @ x * left.pop()
                    try:
                        bjd.solve(sla.LinearOperator(small.shape, failing, dtype=float))
                    except IndexError:
                        continue
                    raise AssertionError("the solve has ended")
            return heap()
        _, before, after = held(), held(), held()
        assert after - before < 4 * 100, after - before
    """
    assert output_of(script, prelude=PRELUDE + HEAP) == ""


def test_exceptions_of_callbacks_reach_the_caller(bjd):
    calls = []

    def failing(x):
        calls.append(x)
        if len(calls) >= 30:
            raise KeyError("from the operator")
        return A @ x

    with pytest.raises(KeyError, match="from the operator"):
        bjd.solve(sla.LinearOperator(A.shape, failing, dtype=float))
    assert len(calls) == 30
    with pytest.raises(ZeroDivisionError):
        bjd.solve(A, monitor=lambda progress: 1 / 0)
    assert bjd.solve(A).values == pytest.approx(spectrum()[:6])


def test_threads_mix_real_and_complex(bjd, needs_complex):
    matrices = [hermitian(factor * spectrum(), factor % 2 == 0) for factor in range(1, 7)]
    with ThreadPoolExecutor(3) as pool:
        lowest = list(pool.map(lambda matrix: bjd.solve(matrix, nev=1).values[0], matrices))
    assert lowest == pytest.approx(spectrum()[0] * np.arange(1, 7))


def test_other_threads_run_during_a_solve(bjd):
    """With no switches by time, the other thread gets the GIL only where it is released."""
    begun, ran, seen = threading.Event(), threading.Event(), []
    other = threading.Thread(target=lambda: begun.wait() and ran.set())
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        bjd.solve(A, nev=40, monitor=lambda progress: (seen.append(ran.is_set()), begun.set()))
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert seen[-1] and not seen[0]


def test_a_monitor_may_solve(bjd):
    inner = []
    outer = bjd.solve(A, nev=1, monitor=lambda _: inner.append(bjd.solve(-A, nev=1).values[0]))
    assert [outer.values[0], -inner[-1]] == pytest.approx(spectrum()[[0, -1]])


def test_a_csr_matrix_is_not_copied(bjd):
    core = bjd._solve.load(wants_complex=False)
    matrix = A.sorted_indices()
    assert np.shares_memory(bjd._operators.operand(matrix, "A", core).values, matrix.data)


def test_read_only_arrays_in_every_role(bjd, needs_complex, tmp_path):
    script = """
        import itertools, scipy.sparse.linalg as sla
        numbers = itertools.count()
        def frozen(thing):
            if sp.issparse(thing):
                for name, part in list(vars(thing).items()):
                    if isinstance(part, np.ndarray):
                        setattr(thing, name, frozen(part))
                return thing
            np.save(name := f"{next(numbers)}.npy", thing)
            return np.load(name, mmap_mode="r")
        K, cayley = A[:400, :400], {"sigma": -1, "mode": "cayley", "which": "SM"}
        exact = np.linalg.eigvalsh(K.toarray())[:2]
        for dtype in (float, complex):
            start, diagonal = frozen(np.ones(400, dtype)), frozen(K.diagonal().astype(dtype))
            unsorted = K.astype(dtype)[::-1][:, ::-1]
            forms = [K.astype(dtype).asformat(form) for form in ("csr", "csc", "coo", "bsr", "dia")]
            for B in map(frozen, [*forms, unsorted, K.toarray().astype(dtype)]):
                M = frozen(sp.identity(400, dtype, "csr"))
                for asked in ({"which": "SA"}, {"sigma": 0}, cayley):
                    values = bjd.eigsh(B, 2, M, v0=start, **asked)[0]
                    assert np.allclose(np.sort(values), exact), (type(B), asked, values)
            operator = sla.aslinearoperator(forms[0])
            result = bjd.solve(operator, nev=2, initial=start, diagonal=diagonal)
            assert np.allclose(result.values, exact)
    """
    assert output_of(script, tmp_path) == ""


@pytest.mark.parametrize(
    "options",
    [
        "-bjd_target 3.01",
        "-bjd_verify",
        "-bjd_pc_type cholesky -bjd_pc_factor_mat_solver_type mumps -bjd_mat_mumps_icntl_7 4",
        "-bjd_pc_type cholesky -bjd_pc_factor_mat_solver_type cholmod -bjd_mat_cholmod_nmethods 3",
    ],
)
def test_random_numbers_and_handlers_stay(bjd, options):
    script = f"""
        import ctypes, sys
        libc = ctypes.CDLL(None)
        def flags():
            action = (ctypes.c_int * 64)()
            libc.sigaction(signal.SIGTERM, None, action)
            return action[34]
        def residuals(seed):
            libc.srand(seed)
            expected = [libc.rand() for _ in range(1000)]
            libc.srand(seed)
            drawn = [libc.rand()]
            draw = lambda _: drawn.append(libc.rand())
            result = bjd.solve(CUBE, nev=1, options="{options}", monitor=draw)
            draw(None)
            assert drawn == expected[: len(drawn)]
            return result.residuals
        signal.signal(signal.SIGTERM, print)
        before = flags()
        try:
            assert residuals(5) == residuals(6) and flags() == before
        except RuntimeError as error:
            assert "Could not locate" in str(error), error
            print("absent")
    """
    if output_of(script) == "absent\n":
        pytest.skip("PETSc lacks this package")


def test_floating_point_traps_and_threads_stay(bjd):
    script = """
        import ctypes
        core = ctypes.CDLL(bjd._solve.load(False).__file__)
        def state():
            return core.fegetexcept(), core.omp_get_max_threads(), core.openblas_get_num_threads()
        core.omp_set_num_threads(1)
        core.feenableexcept(0x0D)  # of x86: invalid, division by zero, overflow
        before = state()
        for asked in ({}, {"target": 3.01}):
            assert bjd.solve(CUBE, nev=1, **asked).report["method"]["threads"] == 1
        assert state() == before
    """
    assert output_of(script) == ""


def test_forks_and_the_exit_during_a_solve(bjd):
    script = """
        import threading, warnings
        warnings.simplefilter("ignore")
        solves = threading.Semaphore(0)
        def work():
            while True:
                bjd.eigsh(CUBE, 1, sigma=3.01)
                solves.release()
        threading.Thread(target=work, daemon=True).start()
        for solve in range(3):
            while not solves.acquire(timeout=0.01):
                if not (child := os.fork()):
                    os._exit(solve == 1 and not bjd.solve(line, nev=1).converged)
                assert os.waitpid(child, 0)[1] == 0
    """
    assert output_of(script) == ""


def test_a_monitor_may_wait_for_a_fork(bjd):
    script = """
        import warnings
        from concurrent.futures import ThreadPoolExecutor
        warnings.simplefilter("ignore")
        def fork():
            return os.waitpid(os.fork() or os._exit(0), 0)
        with ThreadPoolExecutor(1) as pool:
            print(bjd.solve(CUBE, nev=1, monitor=lambda _: pool.submit(fork).result()).converged)
    """
    assert output_of(script) == "True\n"


@pytest.mark.parametrize("cap", ["RLIMIT_AS", "RLIMIT_DATA"])
@pytest.mark.parametrize("megabytes", [20, 100, 170, 230, 300, 420, 4000])
def test_a_cap_on_addresses_gives_an_answer_or_a_memory_error(bjd, cap, megabytes):
    script = f"""
        import resource, warnings
        pages = open("/proc/self/statm").read().split()[0 if "{cap}" == "RLIMIT_AS" else 5]
        limit = int(pages) * resource.getpagesize() + {megabytes} * 2**20
        resource.setrlimit(resource.{cap}, (limit, limit))
        try:
            print(bjd.solve(CUBE, nev=1, target=3.01).converged)
        except MemoryError:
            print("no room")
    """
    allowed = {20: ["no room\n"], 4000: ["True\n"]}.get(megabytes, ["no room\n", "True\n"])
    assert output_of(script) in allowed


@pytest.mark.parametrize(
    "source", ["PETSC_OPTIONS", "PETSC_OPTIONS_YAML", ".petscrc", "petscrc", "home/.petscrc"]
)
def test_petsc_options_of_the_user_have_no_effect(bjd, tmp_path, source):
    (tmp_path / "home").mkdir()
    (tmp_path / "kept").write_text("results")
    options = {"history": "kept", "log_view": ":kept", "info": ":sys", "bjd_nev": 1, "help": 1}
    options |= {"options_monitor": 1, "mat_view": "::ascii_info", "options_file": "absent"}
    line = "{}: '{}'\n" if source.endswith("YAML") else "-{} {}\n"
    text = "".join(line.format(*option) for option in options.items())
    variables = {"HOME": str(tmp_path / "home")}
    if source.startswith("PETSC"):
        variables[source] = text if source.endswith("YAML") else text.replace("\n", " ")
    else:
        (tmp_path / source).write_text(text)
    script = """
        import subprocess
        before = sorted(subprocess.check_output("env").splitlines())
        print(len(bjd.solve(line).values))
        assert sorted(subprocess.check_output("env").splitlines()) == before
    """
    assert output_of(script, tmp_path, **variables) == "6\n"
    assert (tmp_path / "kept").read_text() == "results"


@pytest.mark.parametrize("is_first", [False, True])
def test_petsc4py_keeps_its_options(bjd, is_first):
    pytest.importorskip("petsc4py")
    script = f"""
        if {is_first}:
            from petsc4py import PETSc
        bjd.solve(line)
        from petsc4py import PETSc
        seen = set()
        result = bjd.solve(CUBE, nev=1, monitor=lambda _: seen.add(PETSc.Options().getInt("mine")))
        solver = PETSc.KSP().create()
        solver.setFromOptions()
        print(result.converged, seen, solver.getType())
    """
    options = "-mine 3 -ksp_type cg -bjd_max_it 1"
    assert output_of(script, PETSC_OPTIONS=options) == "True {3} cg\n"
