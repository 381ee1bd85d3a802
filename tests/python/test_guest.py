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
from conftest import FOLDER, hermitian, spectrum

A = hermitian(spectrum())
PRELUDE = """
import os, signal, numpy as np, scipy.sparse as sp, bjd
A = sp.diags([-1, np.arange(2.0, 30002), -1], [-1, 0, 1], (30000, 30000)).tocsr()
"""


def output_of(script):
    ended = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(script)],
        # What the cache of malloc holds would count as in use.
        env=os.environ
        | {"PYTHONPATH": str(FOLDER), "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"},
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
        import ctypes, gc, warnings, scipy.sparse.linalg as sla
        class Heap(ctypes.Structure):
            _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]
        mallinfo = ctypes.CDLL(None).mallinfo2
        mallinfo.restype = Heap
        def held(count):
            for i in range(count):
                small = A[:20, :20] if i % 10 else A[:150, :150]
                bjd.eigsh(sla.aslinearoperator(small) if i % 3 else small, 2, sigma=i % 4 or None)
            gc.collect()
            return mallinfo().field7 + mallinfo().field4, len(os.listdir("/proc/self/fd"))
        warnings.simplefilter("ignore")
        (before, files), (after, later_files) = held(120), held(1000)
        assert files == later_files and after - before < 4 * 1000, after - before
    """
    assert output_of(script) == ""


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
