"""Loads the compiled modules, each at its first use."""

import importlib
import mmap
import os
import resource
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

MEGABYTE = 2**20
# Libraries crash if the addresses run out while they start. The second module shares most of them.
ROOM_FOR_FIRST, ROOM_FOR_SECOND = 224 * MEGABYTE, 64 * MEGABYTE
# For a thread of OpenBLAS: its buffer, its stack and its arena of malloc.
ROOM_FOR_THREAD = 200 * MEGABYTE
NAMES = ("bjd._real", "bjd._complex")

# A child would wait for ever for an import that another thread was in at the fork.
loading = threading.RLock()
os.register_at_fork(
    before=loading.acquire, after_in_parent=loading.release, after_in_child=loading.release
)


def is_capped() -> bool:
    caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(cap != resource.RLIM_INFINITY for cap in caps)


def has_room_for(size: int) -> bool:
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()
    except OSError:
        return False
    return True


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For an OpenBLAS that is loaded meanwhile."""
    former = os.environ.get("OPENBLAS_NUM_THREADS")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        yield
    finally:
        if former is None:
            del os.environ["OPENBLAS_NUM_THREADS"]
        else:
            os.environ["OPENBLAS_NUM_THREADS"] = former


def import_under_cap(name: str) -> Any:
    """OpenBLAS starts its threads as it is loaded. One without room hangs the exit."""
    lack = MemoryError("Out of memory while loading the solver: raise ulimit -v")
    room = ROOM_FOR_SECOND if any(other in sys.modules for other in NAMES) else ROOM_FOR_FIRST
    if not has_room_for(room):
        raise lack
    try:
        if has_room_for(2 * (room + ROOM_FOR_THREAD * len(os.sched_getaffinity(0)))):
            return importlib.import_module(name)
        with one_blas_thread():
            return importlib.import_module(name)
    except ImportError as error:
        if " map " in str(error):  # the loader's "failed to map segment" and "cannot map zero-fill"
            raise lack from error
        raise


def load(wants_complex: bool) -> Any:
    name, kind = NAMES[wants_complex], "complex" if wants_complex else "real"
    try:
        with loading:
            if name not in sys.modules and is_capped():
                return import_under_cap(name)
            return importlib.import_module(name)
    except ModuleNotFoundError as error:
        cause = f"this problem is {kind}, and bjd was built without a {kind} PETSc"
        raise NotImplementedError(cause) from error
