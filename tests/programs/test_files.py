"""Every ordinary spelling of a file gives the same matrix; every broken one gets one message."""

import bz2
import gzip
import io
import lzma
import os
import resource
import subprocess
import tarfile
import threading
import zipfile

import numpy as np
import pytest
from binary_files import MAT_ID, pack, petsc_dense, petsc_sparse, petsc_vectors

on_one_and_two_ranks = pytest.mark.parametrize("ranks", [1, 2])

SYMMETRIC = np.array([[4, 1.5, 0, -2], [1.5, 3, 0.25, 0], [0, 0.25, -1, 7], [-2, 0, 7, 10]])
GENERAL = SYMMETRIC + np.triu(SYMMETRIC, 1)
SKEW = np.tril(SYMMETRIC, -1) - np.triu(SYMMETRIC, 1)
HERMITIAN = SYMMETRIC + 0.5j * SKEW
PATTERN = (SYMMETRIC != 0) * 1.0


def market(matrix, kind="coordinate real general", number="{:g}"):
    form, field, symmetry = kind.split()
    n = len(matrix)
    below = {"general": -n, "skew-symmetric": 1}.get(symmetry, 0)
    lines = []
    for i, j in [(i, j) for j in range(n) for i in range(n) if i - j >= below]:
        parts = [matrix[i, j].real, matrix[i, j].imag][: {"pattern": 0, "complex": 2}.get(field, 1)]
        words = [number.format(part) for part in parts]
        if form == "array" or matrix[i, j]:
            lines.append(" ".join(words if form == "array" else [f"{i + 1} {j + 1}", *words]))
    sizes = f"{n} {n}" if form == "array" else f"{n} {n} {len(lines)}"
    return "\n".join([f"%%MatrixMarket matrix {kind}", sizes, *lines, ""]).encode()


def tar(members, mode="w:gz"):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


# Line 2 is "4 4 12", line 3 is "1 1 4", and the last, line 14, is "4 4 10".
CLEAN = market(GENERAL)
BANNER, BODY = CLEAN.split(b"\n", 1)
LOWER = market(SYMMETRIC, "coordinate real symmetric")
UPPER = b"%%MatrixMarket matrix coordinate real symmetric\n4 4 8\n" + (
    b"1 1 4\n1 2 1.5\n1 4 -2\n2 2 3\n2 3 .25\n3 3 -1\n3 4 7\n4 4 10\n"
)
OTHER = market(SKEW)
BINARY = petsc_sparse(GENERAL)
SCIENTIFIC = market(GENERAL, number="{:.6e}")
PADDED = market(GENERAL, number="{:.6f}")
# Level 0 leaves the text as it is, and the last digit 1 in it is that of the value 10.
STORED = gzip.compress(CLEAN, 0)
# Nothing makes a reader of tar go on through this padding to the checksum.
LONG_TAR = tar({"m/m.mtx": CLEAN}, "w") + bytes(1 << 20)


def flipped(content, at):
    damaged = bytearray(content)
    damaged[at] ^= 2
    return bytes(damaged)


def last_line(text):
    return CLEAN.replace(b"4 4 10\n", text + b"\n")


def sizes(text):
    return CLEAN.replace(b"4 4 12\n", text + b"\n")


SPELLINGS = {
    "byte-order mark": (b"\xef\xbb\xbf" + CLEAN, GENERAL),
    "CRLF": (CLEAN.replace(b"\n", b"\r\n"), GENERAL),
    "CR": (CLEAN.replace(b"\n", b"\r"), GENERAL),
    "tabs": (CLEAN.replace(b" ", b"\t"), GENERAL),
    "no-break spaces": (CLEAN.replace(b" ", "\u00a0".encode()), GENERAL),
    "letter case": (CLEAN.swapcase(), GENERAL),
    "D exponent": (BANNER + market(GENERAL, number="{:+.5E}")[45:].replace(b"E", b"D"), GENERAL),
    "blank lines": (b"\n" + CLEAN.replace(b"\n", b" \n\n \t\n  "), GENERAL),
    "comments": (CLEAN.replace(b"\n", "\n% Poincaré 行列\n".encode() + b"%\xe9\n"), GENERAL),
    "no final newline": (CLEAN[:-1], GENERAL),
    "no newline after an exponent": (SCIENTIFIC[:-1], GENERAL),
    "no newline after padding": (PADDED[:-1], GENERAL),
    "short last value": (SCIENTIFIC.replace(b"1.000000e+01\n", b"10\n"), GENERAL),
    "short last value by hand": (market(GENERAL, number="{:.2f}")[:-4], GENERAL),
    "indices as floats": (last_line(b"4.0 4.000e+00 10 % note"), GENERAL),
    "upper triangle": (UPPER, SYMMETRIC),
    "repeated entries": (sizes(b"4 4 14") + b"2 1 8\n2 1 -8\n", GENERAL),
    "symmetric": (LOWER, SYMMETRIC),
    "skew": (market(SKEW, "coordinate real skew-symmetric"), SKEW),
    "integer": (market(4 * GENERAL, "coordinate integer general"), 4 * GENERAL),
    "pattern": (market(PATTERN, "coordinate pattern symmetric"), PATTERN),
    "complex": (market(GENERAL + 1j * SKEW, "coordinate complex general"), GENERAL + 1j * SKEW),
    "complex symmetric": (market(1j * SYMMETRIC, "coordinate complex symmetric"), 1j * SYMMETRIC),
    "hermitian": (market(HERMITIAN, "coordinate complex hermitian"), HERMITIAN),
    "array": (market(GENERAL, "array real general"), GENERAL),
    "array symmetric": (market(SYMMETRIC, "array real symmetric"), SYMMETRIC),
    "array skew": (market(SKEW, "array real skew-symmetric"), SKEW),
    "array hermitian": (market(HERMITIAN, "array complex hermitian"), HERMITIAN),
    "gzip": (gzip.compress(CLEAN), GENERAL),
    "gzip in two members": (gzip.compress(CLEAN[:70]) + gzip.compress(CLEAN[70:]), GENERAL),
    "bzip2": (bz2.compress(CLEAN), GENERAL),
    "xz": (lzma.compress(CLEAN), GENERAL),
    "zip": (zipped({"readme.html": b"x", "a.mtx": CLEAN}), GENERAL),
    "SuiteSparse": (tar({"m/m_b.mtx": OTHER, "m/m.mtx": CLEAN, "m/x.mtx": OTHER}), GENERAL),
    "PETSc": (BINARY + petsc_vectors(GENERAL), GENERAL),
    "PETSc 64-bit gzip": (gzip.compress(petsc_sparse(GENERAL, ">i8")), GENERAL),
    "PETSc complex": (petsc_sparse(HERMITIAN), HERMITIAN),
    "PETSc dense": (petsc_dense(GENERAL), GENERAL),
}


def assert_spectrum_of(matrix, result):
    """All eigenpairs together fix every entry of the matrix."""
    rebuilt = result.vectors @ np.diag(result.values) @ np.linalg.inv(result.vectors)
    assert np.allclose(rebuilt, matrix, rtol=0, atol=1e-7 * abs(matrix).max())


@on_one_and_two_ranks
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling(bjd, tmp_path, request, spelling, ranks):
    content, matrix = SPELLINGS[spelling]
    if np.iscomplexobj(matrix):
        request.getfixturevalue("needs_complex")
    (tmp_path / "matrix").write_bytes(content)
    assert_spectrum_of(matrix, bjd.solve("matrix", ranks=ranks))


FAULTS = {
    "too few": (sizes(b"4 4 13"), "line 14: too few entries"),
    "too many": (sizes(b"4 4 10"), "line 13: too many entries"),
    "index 0": (last_line(b"0 4 10"), "line 14: the row index 0 is out of range"),
    "index too large": (last_line(b"4 5 10"), "line 14: the column index 5 is out of range"),
    "NaN": (last_line(b"4 4 nan"), "line 14: the value 'nan' is NaN"),
    "infinity": (last_line(b"4 4 -Inf"), "line 14: the value '-Inf' is infinite"),
    "overflow": (last_line(b"4 4 1e999"), "line 14: the value '1e999' is infinite"),
    "decimal comma": (CLEAN.replace(b".", b","), "line 4: the value '1,5' has a decimal comma"),
    "no value": (last_line(b"4 4"), "line 14: the value is missing"),
    "two values": (last_line(b"4 4 10 2"), "line 14: unexpected '2'"),
    "empty": (b"", "line 1: the file is empty"),
    "no banner": (BODY, "line 1: this is neither a PETSc binary file nor Matrix Market"),
    "short banner": (CLEAN.replace(b" general", b""), "line 1: the banner ends where it needs gen"),
    "both triangles": (
        market(SYMMETRIC).replace(b"general", b"symmetric"),
        "line 6: entries in both triangles (line 4 is below",
    ),
    "skew diagonal": (LOWER.replace(b"symm", b"skew-symm"), "line 3: a diagonal entry is not zero"),
    "not square": (sizes(b"4 5 12"), "line 2: the matrix is not square"),
    "truncated gzip": (gzip.compress(CLEAN)[:-20], "truncated"),
    "truncated tar": (tar({"m/m.mtx": CLEAN})[:-30], "truncated"),
    "changed gzip": (flipped(STORED, STORED.rindex(b"10\n")), "damaged (incorrect data check)"),
    "gzip without checksum": (STORED[:-8], "truncated"),
    "checksum of tar.gz": (flipped(gzip.compress(LONG_TAR), -6), "damaged"),
    "checksum of tar.bz2": (flipped(bz2.compress(LONG_TAR), -3), "damaged"),
    "checksum of tar.xz": (flipped(lzma.compress(LONG_TAR), -30), "damaged"),
    "checksum of zip": (flipped(zipped({"a.mtx": CLEAN}), 15), "damaged"),
    "cut in the exponent": (SCIENTIFIC[:-2], "line 14: the file seems truncated"),
    "cut before the exponent": (SCIENTIFIC[:-5], "stops in the value '1.000000'"),
    "cut at the point": (SCIENTIFIC[:-11], "stops in the value '1.'"),
    "cut, then compressed": (gzip.compress(SCIENTIFIC[:-12]), "stops in the value '1'"),
    "cut in a padded value": (PADDED[:-9], "stops in the value '1'"),
    "cut in a long file": (
        BANNER + b"\n4 4 2000\n" + 1999 * b"1 2 -1.5D+00\r\n" + b"2 1 2.5",
        "line 2002: the file seems truncated",
    ),
    "two matrices": (tar({"a.mtx": CLEAN, "b.mtx": OTHER}), "several .mtx files"),
    "truncated PETSc": (BINARY[:-4], "truncated"),
    "PETSc row lengths": (BINARY[:28] + pack(2, ">i4") + BINARY[32:], "row lengths"),
    "PETSc index": (BINARY[:76] + pack(4, ">i4") + BINARY[80:], "row 3, column 4"),
    "PETSc NaN": (BINARY[:-8] + pack(np.nan, ">f8"), "row 3, column 3"),
}


@on_one_and_two_ranks
@pytest.mark.parametrize("fault", FAULTS)
def test_fault(bjd, tmp_path, fault, ranks):
    content, cause = FAULTS[fault]
    (tmp_path / "bad.mtx").write_bytes(content)
    message = bjd.refusal("bad.mtx", ranks=ranks)
    assert message.startswith("bjd: bad.mtx: ")
    assert cause in message


def cap_memory_and_time():
    if "ASAN_OPTIONS" not in os.environ:  # AddressSanitizer reserves terabytes
        resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


CLAIMS = {
    "entries": (sizes(b"4 4 900000000000"), "line 2: too few entries"),
    "compressed entries": (gzip.compress(sizes(b"4 4 900000000000")), "memory"),
    "rows": (sizes(b"2000000000 2000000000 12"), "GB of memory"),
    "indices": (sizes(b"9000000000000 9000000000000 12"), "line 2: "),
    "PETSc": (pack([MAT_ID, *3 * [2**31 - 2]], ">i4") + BINARY[16:], "truncated"),
}


@on_one_and_two_ranks
@pytest.mark.parametrize("claim", CLAIMS)
def test_huge_claim_is_refused_at_once(bjd, tmp_path, claim, ranks):
    content, cause = CLAIMS[claim]
    (tmp_path / "huge.mtx").write_bytes(content)
    threads = {"OPENBLAS_NUM_THREADS": "1"}  # each has a large buffer
    assert cause in bjd.refusal(
        "huge.mtx", ranks=ranks, preexec_fn=cap_memory_and_time, env=threads
    )


@pytest.fixture(scope="module")
def long_text():
    """Some 8 MB, so several pieces on every rank, of entries that add up to a small matrix."""
    count, generator = 300_000, np.random.default_rng(1)
    rows, columns = np.sort(generator.integers(5, size=(2, count)), axis=0)
    values = generator.standard_normal(count)
    matrix = np.zeros((5, 5))
    np.add.at(matrix, (rows, columns), values)
    entries = zip(rows.tolist(), columns.tolist(), values.tolist(), strict=True)
    lines = ["%%MatrixMarket matrix coordinate real symmetric", f"5 5 {count}"]
    lines += [f"{i + 1} {j + 1} {value!r}" for i, j, value in entries]
    lines.insert(count // 4, "%" + "long comment " * 50_000)
    return lines, matrix + np.triu(matrix, 1).T


@pytest.mark.parametrize(
    ("ranks", "compressed"), [([1], False), ([5], False), ([1, 3, 2], False), (2, True)]
)
def test_file_of_many_pieces(bjd, tmp_path, long_text, ranks, compressed):
    def save(lines):
        content = "\r\n".join(lines).encode()
        (tmp_path / "long").write_bytes(gzip.compress(content, 1) if compressed else content)

    lines, matrix = long_text
    save(lines)
    result = bjd.solve("long", ranks=ranks)
    assert_spectrum_of(matrix, result)
    assert result.report["problem"] == "hermitian"
    save([*lines[:280_000], "1 1 x", "y", *lines[280_000:]])
    assert "line 280001: the value 'x'" in bjd.refusal("long", ranks=ranks)


def test_threads_tell_the_lines_of_faults_that_span_their_parts(bjd, tmp_path, long_text):
    lines, _ = long_text
    (tmp_path / "long").write_text("\n".join([*lines[:280_000], "5 1 2", *lines[280_001:]]))
    assert "line 280001: entries in both triangles" in bjd.refusal("long", ranks=[4])
    (tmp_path / "long").write_text("\n".join([lines[0], "5 5 290000", *lines[2:]]))
    assert "line 290004: too many entries" in bjd.refusal("long", ranks=[4])


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_array_on_threads(bjd, tmp_path, symmetry):
    matrix = np.random.default_rng(2).standard_normal((400, 400))
    matrix = np.where(abs(matrix + matrix.T) > 1, matrix + matrix.T, 0)
    stored = matrix.ravel() if symmetry == "general" else matrix[np.triu_indices(400)]
    banner = f"%%MatrixMarket matrix array real {symmetry}\n400 400"
    np.savetxt(tmp_path / "a.mtx", stored, header=banner, comments="")
    result = bjd.solve("a.mtx", ranks=[3])
    np.testing.assert_allclose(result.values, np.linalg.eigvalsh(matrix)[:6], rtol=1e-10)


def test_more_ranks_than_rows(bjd, tmp_path):
    (tmp_path / "a.mtx").write_bytes(market(GENERAL[:2, :2]))
    assert_spectrum_of(GENERAL[:2, :2], bjd.solve("a.mtx", ranks=3))


@pytest.mark.parametrize("save", [market, petsc_sparse])
def test_a_stale_copy_on_another_node_is_not_read(bjd, tmp_path, save):
    for folder, matrix in ("first", GENERAL), ("second", GENERAL.T):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "m").write_bytes(save(matrix))
        os.utime(tmp_path / folder / "m", (0, 0))
    launch = bjd.command(ranks=2)[:-3]
    for folder in ("first", "second"):
        launch += ["-n", "1", "-wdir", tmp_path / folder, bjd.path, "m", "-vectors", "x.npy", ":"]
    subprocess.run(launch[:-1], stdin=subprocess.DEVNULL, check=True, timeout=120)
    x = np.load(tmp_path / "first/x.npy")
    diagonalized = np.linalg.solve(x, GENERAL @ x)
    assert np.allclose(diagonalized, np.diag(np.diag(diagonalized)), rtol=0, atol=1e-6)


def feed_pipe(path, content):
    os.mkfifo(path)
    threading.Thread(target=path.write_bytes, args=[content], daemon=True).start()
    return path


def test_complex_pipe_needs_the_option(bjd, tmp_path, needs_complex):
    content = market(HERMITIAN, "coordinate complex hermitian")
    message = bjd.refusal(feed_pipe(tmp_path / "first", content))
    assert "line 4: a value is complex" in message
    assert "-scalar complex" in message
    result = bjd.solve(feed_pipe(tmp_path / "second", content), "-scalar", "complex", ranks=2)
    assert_spectrum_of(HERMITIAN, result)


def test_complex_banner_over_real_values(bjd, tmp_path):
    content = market(SYMMETRIC, "coordinate complex general")
    assert_spectrum_of(SYMMETRIC, bjd.solve(feed_pipe(tmp_path / "pipe", content)))
