"""The files through which all solvers get the same workload, and SLEPc returns its vectors."""

import hashlib
import pickle
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy
import scipy.sparse as sp
from questions import Array, Matrix, Workload

PETSC_MATRIX_TAG = 1211216
ROLES = ("matrix", "mass", "damping")


def write_petsc(matrix: Matrix, path: Path) -> None:
    matrix = sp.csr_matrix(matrix)
    matrix.sort_indices()
    header = [PETSC_MATRIX_TAG, *matrix.shape, matrix.nnz]
    with path.open("wb") as file:
        np.concatenate([header, np.diff(matrix.indptr), matrix.indices], dtype=">i4").tofile(file)
        matrix.data.astype(">c16" if np.iscomplexobj(matrix) else ">f8").tofile(file)


def read_petsc_vectors(path: Path, values: Array, rows: int, complex_scalars: bool) -> Array:
    layout = [("header", ">i4", 2), ("entries", ">c16" if complex_scalars else ">f8", rows)]
    parts = iter(np.fromfile(path, layout)["entries"])
    is_complex = complex_scalars or values.imag.any()
    vectors = np.empty((rows, len(values)), complex if is_complex else float, order="F")
    for j, value in enumerate(values):
        in_two_parts = value.imag and not complex_scalars
        vectors[:, j] = next(parts) + 1j * next(parts) if in_two_parts else next(parts)
    return vectors


def matrices_of(workload: Workload) -> dict[str, Matrix]:
    return {role: matrix for role in ROLES if (matrix := getattr(workload, role)) is not None}


def for_files(workload: Workload) -> Workload:
    """In CSR without zeros. All is complex if anything is: a complex SLEPc reads no real file."""
    given = matrices_of(workload)
    is_complex = any(map(np.iscomplexobj, [*given.values(), workload.question.pole]))
    converted = {}
    for role, matrix in given.items():
        matrix = sp.csr_matrix(matrix, dtype=complex if is_complex else float)
        matrix.eliminate_zeros()
        matrix.sort_indices()
        converted[role] = matrix
    return replace(workload, **converted)


def origin() -> str:
    """Changes with anything that may change a workload."""
    bench = Path(__file__).parent
    sources = [bench / f"{name}.py" for name in ("matrix_files", "problems", "questions")]
    sources += sorted(bench.glob("workloads/*.py"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return f"{digest} {np.__version__} {scipy.__version__}"


def is_stored(folder: Path) -> bool:
    stamp = folder / "origin"
    return stamp.exists() and stamp.read_text() == origin()


def store(workload: Workload, folder: Path) -> Workload:
    """Writes it for the programs and for Python, and returns it as it is written."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "origin").unlink(missing_ok=True)
    if not workload.call:
        workload = for_files(workload)
        for role, matrix in matrices_of(workload).items():
            write_petsc(matrix, folder / f"{role}.petsc")
    with (folder / "workload.pickle").open("wb") as file:
        pickle.dump(workload, file, pickle.HIGHEST_PROTOCOL)
    (folder / "origin").write_text(origin())
    return workload


def load(folder: Path) -> Workload:
    with (folder / "workload.pickle").open("rb") as file:
        workload: Workload = pickle.load(file)
    # Unpickled arrays lack the huge pages that NumPy asks for, and that a user's arrays have.
    return deepcopy(workload)
