"""seeds.py FOLDER: writes small valid files of every format, for the fuzzers to start from."""

import bz2
import gzip
import io
import lzma
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp
from binary_files import petsc_dense, petsc_sparse, petsc_vectors

MODEL_ROWS = 27


def written(write, *arguments, **keywords):
    stream = io.BytesIO()
    write(stream, *arguments, **keywords)
    return stream.getvalue()


def write_tar(stream, text):
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name in ("a/a.mtx", "a/a_b.mtx"):
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))


def write_zip(stream, text):
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("a.mtx", text)


def any_format(dense):
    text = written(scipy.io.mmwrite, sp.coo_matrix(dense), comment="seed", precision=3)
    yield text
    yield b"\xef\xbb\xbf" + text.upper().replace(b"\n", b"\r\n\r\n").replace(b"E+", b"D+").strip()
    yield written(scipy.io.mmwrite, dense, precision=3)
    yield from (petsc_sparse(dense), petsc_sparse(dense, ">i8"), petsc_dense(dense))
    yield from (written(np.save, dense), written(np.save, np.asfortranarray(dense)))
    yield from (compressor.compress(text) for compressor in (gzip, bz2, lzma))
    yield gzip.compress(written(write_tar, text))
    yield written(write_zip, text)


def variants(real):
    yield from any_format(real)
    yield from any_format(real * (1 + 2j))
    yield written(scipy.io.mmwrite, sp.coo_matrix(real), field="pattern")
    yield written(scipy.io.mmwrite, sp.coo_matrix((9 * real).astype(int)))
    yield from (written(np.save, (9 * real).astype(kind)) for kind in (">f4", "<i4", "<c8"))


def matrices(random):
    a = sp.random(5, 5, 0.4, random_state=random).toarray()
    yield from variants(a)
    for mirrored in (a + a.T, a - a.T, a + a.T + 1j * (a - a.T)):
        yield written(scipy.io.mmwrite, mirrored)
        yield written(scipy.io.mmwrite, sp.coo_matrix(mirrored))
    for layout in ("csr", "csc", "coo", "dia", "bsr"):
        for compressed in (False, True):
            yield written(sp.save_npz, sp.coo_matrix(a).asformat(layout), compressed)


def triplets(random):
    a = sp.random(5, 5, 0.4, random_state=random)
    for first, form in [(1, "%d %d %.3g"), (0, "%d,%d,%.3g"), (1, "%.2e\t%.2e\t%.2e")]:
        table = np.c_[a.row + first, a.col + first, a.data]
        yield written(np.savetxt, table, form, header="seed")
    yield b'A title\r\n\r\n"";"j";"i";"x"\r\n"1";1;1;2,5\r\n"2";2;1;-1\r\n"3";2;2;4\r\n;;;\r\n'
    yield b",0,1,2\n0,0.0,0.0,2.5\n1,0.0,1.0,-1.0\n2,1.0,1.0,4.0\n"
    yield gzip.compress(written(np.savetxt, np.c_[a.row, a.col], "%d"))


def vectors(random):
    x = sp.random(MODEL_ROWS, 2, 0.3, random_state=random).toarray()
    yield from variants(x)
    yield from (petsc_vectors(x), petsc_vectors(1j * x), written(np.save, x[:, 0]))


for target, files in {"matrix": matrices, "triplets": triplets, "vectors": vectors}.items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(files(np.random.RandomState(1))):
        (folder / f"seed-{number}").write_bytes(content)
