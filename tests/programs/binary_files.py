"""PETSc's binary format, written and read without PETSc."""

import numpy as np
import scipy.sparse as sp

MAT_ID, VEC_ID = 1211216, 1211214


def pack(numbers, dtype):
    return np.asarray(numbers).astype(dtype).tobytes()


def pack_values(values):
    return pack(values, ">c16" if np.iscomplexobj(values) else ">f8")


def petsc_sparse(matrix, index=">i4"):
    a = sp.csr_matrix(matrix)
    integers = [MAT_ID, *a.shape, a.nnz, *np.diff(a.indptr), *a.indices]
    return pack(integers, index) + pack_values(a.data)


def petsc_dense(matrix):
    return pack([MAT_ID, *matrix.shape, -1], ">i4") + pack_values(matrix)


def petsc_vectors(columns):
    return b"".join(pack([VEC_ID, len(x)], ">i4") + pack_values(x) for x in columns.T)


def read_petsc_vectors(path, rows, is_complex):
    index = ">i4" if any(path.read_bytes()[:4]) else ">i8"
    vectors = np.fromfile(path, [("head", index, 2), ("x", ">c16" if is_complex else ">f8", rows)])
    assert (vectors["head"] == [VEC_ID, rows]).all()
    return vectors["x"].T
