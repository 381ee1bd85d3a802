"""From the caller's matrices and operators to what the compiled modules take."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from numbers import Number
from typing import Any, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from bjd._gpu import arrays_for, beside, is_on_gpu, on_host

Array = NDArray[Any]
Matrix = Any  # sparse, dense, or what aslinearoperator() takes; SciPy's or CuPy's
# Up to this size, what no sparse method serves is done densely.
MOST_DENSE_ROWS = 1500
BLAS_TYPES = [np.dtype(kind) for kind in "fdFD"]
ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
# Attributes that only sparse arrays have, in the libraries that are in wide use.
SPARSE_MARKS = ("nnz", "nse", "nvals", "todense", "toarray", "tocsr", "sparse")


class NotHermitian(ValueError):
    """Names the matrix, and says whether only its last digits differ."""

    def __init__(self, message: str, name: str = "A", nearly: bool = False) -> None:
        super().__init__(message)
        self.name, self.nearly = name, nearly


class NotAnInverse(ValueError):
    """The given operator does not invert A - target M."""


@dataclass
class Operand:
    """Sorted CSR arrays, a dense array, or else a product with perhaps a diagonal."""

    shape: tuple[int, int]
    offsets: Array | None = None
    columns: Array | None = None
    values: Array | None = None
    array: Array | None = None
    product: Callable[[Array], Array] | None = None
    adjoint: "Operand | None" = None
    diagonal: Array | None = None
    on_gpu: bool = False  # the product takes CuPy's arrays too


def is_operator(matrix: Matrix) -> bool:
    return hasattr(matrix, "matvec")


def is_complex(*things: Any) -> bool:
    types = (getattr(thing, "dtype", type(thing)) for thing in things)
    return any(np.dtype(kind).kind == "c" for kind in types)


def looks_sparse(thing: Any) -> bool:
    words = f"{type(thing).__name__} {getattr(thing, 'layout', '')}".lower()
    marked = any(hasattr(thing, mark) for mark in SPARSE_MARKS)
    return marked or "sparse" in words or getattr(thing, "is_sparse", False) is True


def as_dense(thing: Any, name: str) -> Array:
    """NumPy would fill in a sparse array, and walk anything else entry by entry, maybe for ever."""
    offers_array = any(hasattr(thing, protocol) for protocol in ARRAY_PROTOCOLS)
    known = offers_array or isinstance(thing, Sequence | Number)
    if not isinstance(thing, np.ndarray) and (not known or looks_sparse(thing)):
        kind = f"{type(thing).__module__}.{type(thing).__qualname__}"
        raise TypeError(
            f"{name} cannot be a {kind}: give a NumPy array, or for a matrix also one of SciPy's "
            "sparse types or a LinearOperator"
        )
    return np.asarray(thing)


def widened(matrix: Matrix, dtype: Any) -> Matrix:
    """SciPy's conversions sum repeated entries in the former dtype, and its astype() in place.

    The result shares the indices, so it must be left unchanged like the caller's matrix.
    """
    if not sp.issparse(matrix) or matrix.dtype == dtype:
        return matrix
    if matrix.format not in ("coo", "csr", "csc", "bsr", "dia"):
        return matrix.astype(dtype)
    wide = copy(matrix)
    wide.data = matrix.data.astype(dtype)
    return wide


def as_matrix(matrix: Matrix, name: str, kind: str = "a matrix") -> Matrix:
    """A sparse matrix, an array or a LinearOperator. Only sparse integers are copied, to floats."""
    if is_on_gpu(matrix):
        pass
    elif hasattr(matrix, "to_scipy_sparse"):
        matrix = matrix.to_scipy_sparse()
    elif is_operator(matrix):
        matrix = aslinearoperator(matrix)
    elif not sp.issparse(matrix):
        matrix = as_dense(matrix, name)
    if len(matrix.shape) != 2 or 0 in matrix.shape:
        raise ValueError(f"expected {kind} ({name} has the shape {tuple(matrix.shape)})")
    if matrix.dtype is not None and np.dtype(matrix.dtype).kind not in "biufc":
        raise TypeError(f"{name} holds {matrix.dtype}, which are no numbers")
    if sp.issparse(matrix) and matrix.dtype.kind in "biu":
        return widened(matrix, float)
    return matrix


def as_square(matrix: Matrix, name: str, rows: int | None = None) -> Matrix:
    matrix = as_matrix(matrix, name, "square matrix")
    shape = tuple(matrix.shape)
    if shape[0] != shape[1]:
        raise ValueError(f"expected square matrix ({name} has the shape {shape})")
    if rows not in (None, shape[0]):
        raise ValueError(f"wrong {name} dimensions {shape}, should be {(rows, rows)}")
    return matrix


def has_block_product(operator: Matrix) -> bool:
    """Else SciPy would hand columns of the shape (n, 1) to a function written for ARPACK."""
    parts = filter(is_operator, getattr(operator, "args", ()))
    return (
        getattr(operator, "_CustomLinearOperator__matmat_impl", True) is not None
        and type(operator)._matmat is not LinearOperator._matmat
        and all(map(has_block_product, parts))
    )


def apply(operator: Matrix, x: Array) -> Array:
    """To columns. Each is a vector to the operator, unless that has a product for blocks."""
    if is_on_gpu(operator) != is_on_gpu(x):
        return cast(Array, beside(x, apply(operator, beside(operator, x))))
    if is_complex(x) and not is_complex(operator):
        real, imaginary = (apply(operator, part.copy("F")) for part in (x.real, x.imag))
        return cast(Array, real + 1j * imaginary)
    arrays = arrays_for(x)
    if not is_operator(operator):
        return cast(Array, arrays.asarray(operator @ x))
    # A function of single precision may take nothing else. A wrapped matrix takes anything.
    if np.dtype(operator.dtype).char in "fF" and not hasattr(operator, "A"):
        x = x.astype(operator.dtype)
    # The results are copied, since an operator may use one buffer for all.
    image: Array
    if x.shape[1] == 1:
        image = arrays.array(operator.matvec(x[:, 0])).reshape(-1, 1)
    elif has_block_product(operator):
        image = arrays.array(operator.matmat(x))
    else:
        image = arrays.stack([arrays.array(operator.matvec(column)).ravel() for column in x.T]).T
    if is_complex(image) and not is_complex(operator):
        raise TypeError("an operator of a real dtype returned complex numbers")
    return cast(Array, image.astype(np.result_type(image.dtype, float), copy=False))


def adjoint_of(operator: Matrix) -> Operand:
    adjoint = operator.H

    def product(x: Array) -> Array:
        try:
            return apply(adjoint, x)
        except TypeError:
            operator.rmatvec(beside(operator, x[:, 0]))  # Only this says so if it is missing.
            raise

    return Operand(adjoint.shape, product=product, on_gpu=is_on_gpu(operator))


def checked_csr(matrix: Matrix, name: str) -> Matrix:
    """A copy with sorted rows and no entry twice."""
    tidy = matrix.copy()
    try:
        tidy.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is damaged: {error}") from error
    tidy.sum_duplicates()
    return tidy


def packed(array: Array, dtype: Any) -> Array:
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def in_lines(array: Array) -> Array:
    """The same array, unless its type or its strides are none that the BLAS takes."""
    size, strides = array.itemsize, array.strides
    lines = any(
        strides[k] == size and strides[1 - k] >= size * array.shape[k] and not strides[1 - k] % size
        for k in range(2)
    )
    if lines and array.flags.aligned and array.dtype in BLAS_TYPES:
        return array
    dtype = (
        array.dtype.char if array.dtype.char in "fF" else complex if is_complex(array) else float
    )
    return np.array(array, dtype, order="C")


def operand(
    matrix: Matrix, name: str, core: Any, diagonal: Array | None = None, adjoint: bool = False
) -> Operand:
    """An array is not copied, nor is a CSR matrix of the module's own types but for its offsets."""
    shape, rows = matrix.shape, matrix.shape[0]
    if is_operator(matrix):
        return Operand(
            shape,
            product=lambda x: apply(matrix, x),
            adjoint=adjoint_of(matrix) if adjoint else None,
            diagonal=None if diagonal is None else packed(diagonal, core.scalar),
            on_gpu=is_on_gpu(matrix),
        )
    matrix = widened(on_host(matrix), core.scalar)
    if isinstance(matrix, np.ndarray):
        return Operand(shape, array=in_lines(np.asarray(matrix)))
    csr = matrix.tocsr()
    if max(*shape, len(csr.indices)) >= np.iinfo(core.index).max:
        raise ValueError(f"{name} is too large for a PETSc with {core.index} indices")

    def indices(of: Matrix) -> list[Array]:
        return [packed(part, core.index) for part in (of.indptr, of.indices)]

    offsets, columns = indices(csr)
    whole = len(offsets) == rows + 1 and len(columns) == len(csr.data)
    if not (whole and core.is_sorted_csr(shape, offsets, columns)):
        csr = checked_csr(csr, name)
        offsets, columns = indices(csr)
    # PETSc rewrites the offsets, and the caller's may be read-only.
    return Operand(shape, offsets.copy(), columns, packed(csr.data, core.scalar))
