"""CuPy's matrices and arrays. CuPy is never imported, since whoever has its objects has done so."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def is_on_gpu(*things: Any) -> bool:
    return any(
        kind.__module__.partition(".")[0] in ("cupy", "cupyx")
        for thing in things
        for kind in type(thing).__mro__
    )


def arrays_for(*things: Any) -> Any:
    """The module cupy if any of these is its own, and else numpy."""
    return sys.modules["cupy"] if is_on_gpu(*things) else np


def on_host(thing: Any) -> Any:
    return thing.get() if is_on_gpu(thing) else thing


def beside(model: Any, array: Any) -> Any:
    """The array, in the memory where the model is."""
    return arrays_for(model).asarray(array) if is_on_gpu(model) else np.asarray(on_host(array))


def view(address: int, shape: tuple[int, int], dtype: np.dtype[Any]) -> Any:
    cupy = sys.modules["cupy"]
    size = shape[0] * shape[1] * dtype.itemsize
    memory = cupy.cuda.UnownedMemory(address, size, None, cupy.cuda.runtime.getDevice())
    return cupy.ndarray(shape, dtype, cupy.cuda.MemoryPointer(memory, 0), order="F")


@contextmanager
def in_step(arrays: Any) -> Iterator[None]:
    """The kernels run on the default stream, so CuPy's work goes there too."""
    if arrays is np:
        yield
        return
    arrays.cuda.get_current_stream().synchronize()
    with arrays.cuda.Stream.null as stream:
        yield
        stream.synchronize()
