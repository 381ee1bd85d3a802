# cython: language_level=3
"""One solve on arrays of this build's types. It is compiled as bjd._real and as bjd._complex."""

import json
import os
import signal
import threading

import numpy as np

from bjd import _gpu
from bjd._operators import NotAnInverse, NotHermitian

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset
from posix.stdlib cimport unsetenv
from posix.unistd cimport pause

cdef extern from "Python.h":
    int Py_AtExit(void (*function)() noexcept nogil)
    void *PyGILState_GetThisThreadState() nogil

cdef extern from "unistd.h":
    char **environ

cdef extern from "python/call.h" nogil:
    ctypedef bint flag "bool"
    ctypedef flag CallProductFn(void *, const void *, void *, int64_t) noexcept
    ctypedef flag CallMonitorFn(void *, int64_t, int64_t, int64_t, int64_t, const void *,
                                const void *, const double *, const double *) noexcept
    ctypedef struct CallArray:
        const void *values
        int64_t lead
        flag byRows, single, isComplex
    ctypedef struct CallOperator:
        int64_t rows, width
        CallArray array
        const CallOperator *adjoint
        const void *offsets
        const void *columns
        const void *values
        const void *diagonal
        CallProductFn *product
        CallProductFn *deviceProduct
        void *context
    ctypedef struct CallColumns:
        int64_t rows, count
        const void *entries
    ctypedef struct CallKept
    ctypedef struct CallQuestion:
        CallOperator A, B, C, inverse
        flag buckling, left, raisesAtCtrlC
        CallColumns initial, deflation, directions
        CallKept **kept
        int argumentCount
        char **arguments
        CallMonitorFn *monitor
        void *context
    ctypedef enum CallStatus:
        CALL_DONE, CALL_BAD_INPUT, CALL_NO_MEMORY, CALL_FAILED
    ctypedef struct Call

    const int callIndexBytes
    CallStatus CallStart()
    void CallStop() noexcept
    const char *CallMessage()
    flag CallIsSortedCsr(int64_t, int64_t, int64_t, const void *, const void *)
    CallStatus CallSolve(const CallQuestion *, Call **)
    const char *CallReport(const Call *)
    const char *CallUnusedOptions(const Call *)
    const char *CallRefusedMatrix(const Call *, flag *)
    flag CallHasDeviceVectors(const Call *)
    CallStatus CallVector(Call *, int64_t, flag, flag, void *, void *)
    CallStatus CallEnd(Call *)
    CallStatus CallForget(CallKept **)

scalar = np.dtype(np.complex128 if __name__.endswith("complex") else np.float64)
index = np.dtype(f"i{callIndexBytes}")


cdef int check(CallStatus status) except -1:
    if status == CALL_DONE:
        return 0
    kind = {CALL_BAD_INPUT: ValueError, CALL_NO_MEMORY: MemoryError}.get(status, RuntimeError)
    raise kind(CallMessage().decode(errors="backslashreplace"))


cdef int check_refusal(const Call *call) except -1:
    cdef flag nearly = False
    cdef const char *matrix = CallRefusedMatrix(call, &nearly)
    if matrix and matrix == b"inverse":
        raise NotAnInverse(CallMessage().decode())
    if matrix:
        raise NotHermitian(CallMessage().decode(), "A" if matrix[0] == b"A" else "M", nearly)
    return 0


cdef void *address(array) except? NULL:
    if array is None:
        return NULL
    return <void *><uintptr_t>(array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr)


cdef copy_of(const void *entries, shape, dtype):
    """Python code may keep what it is given, so it gets no view of the solver's memory."""
    array = np.empty(shape, dtype, order="F")
    if array.size:
        memcpy(address(array), entries, array.nbytes)
    return array


cdef class Callback:
    cdef object function
    cdef list raised
    cdef int64_t rows, width

    def __init__(self, function, raised, shape=(0, 0)):
        self.function, self.raised = function, raised
        self.rows, self.width = shape


cdef image_of(Callback callback, x):
    image, shape = callback.function(x), (callback.rows, x.shape[1])
    if image.shape != shape:
        raise ValueError(f"an operator returned the shape {image.shape} in place of {shape}")
    return image


cdef flag multiply_with_gil(void *context, const void *x, void *y, int64_t columns) noexcept with gil:
    callback = <Callback>context
    if callback.raised:
        return False
    try:
        PyErr_CheckSignals()
        shape = (callback.width, columns)
        image = np.asfortranarray(image_of(callback, copy_of(x, shape, scalar)), scalar)
        memcpy(y, address(image), image.nbytes)
    except BaseException as error:
        callback.raised.append(error)
    return not callback.raised


cdef flag multiply_on_gpu_with_gil(void *context, const void *x, void *y,
                                   int64_t columns) noexcept with gil:
    callback = <Callback>context
    try:
        shape = (callback.width, columns)
        image = _gpu.view(<uintptr_t>y, (callback.rows, columns), scalar)
        image.fill(np.nan)
        if not callback.raised:
            PyErr_CheckSignals()
            image[...] = image_of(callback, _gpu.view(<uintptr_t>x, shape, scalar).copy("F"))
    except BaseException as error:
        callback.raised.append(error)
    return not callback.raised


cdef flag watch_with_gil(void *context, int64_t iteration, int64_t converged, int64_t wanted,
                         int64_t count, const void *real, const void *imaginary,
                         const double *residuals, const double *tested) noexcept with gil:
    callback = <Callback>context
    try:
        PyErr_CheckSignals()
        if callback.function is not None:
            values = copy_of(real, count, scalar) + 1j * copy_of(imaginary, count, scalar)
            norms = copy_of(residuals, count, float), copy_of(tested, count, float)
            callback.function(iteration, converged, wanted, values, *norms)
    except BaseException as error:
        callback.raised.append(error)
    return not callback.raised


cdef void stay_if_python_has_ended() noexcept nogil:
    """A daemon thread may outlive the interpreter, and would crash in asking for the GIL."""
    while PyGILState_GetThisThreadState() == NULL:
        pause()


cdef flag multiply(void *context, const void *x, void *y, int64_t columns) noexcept nogil:
    stay_if_python_has_ended()
    return multiply_with_gil(context, x, y, columns)


cdef flag multiply_on_gpu(void *context, const void *x, void *y, int64_t columns) noexcept nogil:
    stay_if_python_has_ended()
    return multiply_on_gpu_with_gil(context, x, y, columns)


cdef flag watch(void *context, int64_t iteration, int64_t converged, int64_t wanted, int64_t count,
                const void *real, const void *imaginary, const double *residuals,
                const double *tested) noexcept nogil:
    stay_if_python_has_ended()
    return watch_with_gil(context, iteration, converged, wanted, count, real, imaginary, residuals,
                          tested)


cdef int describe(operator, list raised, list callbacks, CallOperator *described) except -1:
    """The one after `described` takes the adjoint, if there is one."""
    if operator is None:
        return 0
    described.rows, described.width = operator.shape
    described.offsets = address(operator.offsets)
    described.columns = address(operator.columns)
    described.values = address(operator.values)
    described.diagonal = address(operator.diagonal)
    if (array := operator.array) is not None:
        by_rows = array.strides[1] == array.itemsize
        described.array = CallArray(address(array), array.strides[not by_rows] // array.itemsize,
                                    by_rows, array.dtype.char in "fF", array.dtype.kind == "c")
    if operator.product is not None:
        callback = Callback(operator.product, raised, operator.shape)
        callbacks.append(callback)
        described.product = multiply
        if operator.on_gpu:
            described.deviceProduct = multiply_on_gpu
        described.context = <void *>callback
    if operator.adjoint is not None:
        describe(operator.adjoint, raised, callbacks, described + 1)
        described.adjoint = described + 1
    return 0


cdef set variables():
    cdef char **entry = environ
    names = set()
    while entry[0]:
        names.add((<bytes>entry[0]).partition(b"=")[0])
        entry += 1
    return names


cdef int start() except -1:
    """What MPI adds to the environment would mislead an mpirun that the program starts later."""
    before = variables()
    status = CallStart()
    for name in variables() - before:
        unsetenv(name)
    return check(status)


def is_sorted_csr(shape, offsets, columns):
    return CallIsSortedCsr(shape[0], shape[1], len(columns), address(offsets), address(columns))


cdef vectors_of(Call *call, int64_t rows, bint left, report, arrays):
    cdef bint on_gpu = arrays is not np and CallHasDeviceVectors(call)
    empty = arrays.empty if on_gpu else np.empty
    values = report["eigenvalues"]
    split = scalar.kind == "f" and any(imaginary for _, imaginary in values)
    vectors = empty((rows, len(values)), complex if split else scalar, order="F")
    parts = empty((2, rows * split))
    for i in range(len(values)):
        vector = vectors[:, i]
        if split:
            check(CallVector(call, i, left, on_gpu, address(parts[0]), address(parts[1])))
            vector.real, vector.imag = parts
        else:
            check(CallVector(call, i, left, on_gpu, address(vector), NULL))
        if on_gpu:
            largest = vector[abs(vector).argmax()]
            vector *= largest.conj() / abs(largest)
    return arrays.asarray(vectors)


cdef class Kept:
    """What a solve of a sweep leaves for the next. Its owner calls forget() at last."""

    cdef CallKept *kept

    def forget(self):
        check(CallForget(&self.kept))


cdef CallColumns columns_of(array) except *:
    rows, count = (0, 0) if array is None else array.shape
    return CallColumns(rows, count, address(array))


def solve(operands, buckling, left, columns, Kept kept, list arguments, monitor, arrays):
    """Returns the report, the right and the left vectors, and the options that were not used.

    The operands are A, B, the damping and the inverse, and the columns the start vectors, the
    deflated ones and the directions. `arrays` is the module whose arrays the vectors are, or None for no vectors.
    """
    cdef CallQuestion question
    cdef CallOperator described[4][2]
    cdef Call *call = NULL
    cdef CallStatus status
    start()
    raised = []
    callbacks = [Callback(monitor, raised)]
    memset(&question, 0, sizeof(question))
    memset(described, 0, sizeof(described))
    question.argumentCount, question.buckling, question.left = len(arguments), buckling, left
    question.raisesAtCtrlC = (threading.current_thread() is threading.main_thread()
                              and signal.getsignal(signal.SIGINT) is signal.default_int_handler)
    question.monitor, question.context = watch, <void *>callbacks[0]
    question.initial = columns_of(columns[0])
    question.deflation = columns_of(columns[1])
    question.directions = columns_of(columns[2])
    if kept is not None:
        question.kept = &kept.kept
    for i in range(4):
        describe(operands[i], raised, callbacks, described[i])
    question.A, question.B = described[0][0], described[1][0]
    question.C, question.inverse = described[2][0], described[3][0]
    question.arguments = <char **>calloc(len(arguments) + 1, sizeof(char *))
    if not question.arguments:
        raise MemoryError
    try:
        for i, word in enumerate(arguments):
            question.arguments[i] = <char *>word
        with nogil:
            status = CallSolve(&question, &call)
        if raised:
            raise raised[0]
        PyErr_CheckSignals()
        check_refusal(call)
        check(status)
        report = json.loads(CallReport(call))
        vectors = arrays and vectors_of(call, question.A.width, False, report, arrays)
        has_left = arrays and left and None not in report["conditions"]
        others = vectors_of(call, question.A.rows, True, report, arrays) if has_left else None
        return report, vectors, others, os.fsdecode(CallUnusedOptions(call)).split()
    finally:
        raised.clear()
        free(question.arguments)
        check(CallEnd(call))


start()
if Py_AtExit(CallStop):
    raise RuntimeError("Python has no room for another function to call at its exit")
