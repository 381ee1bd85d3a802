"""SciPy's .npz, lines of triplets, members of archives, and formats that are only named."""

import gzip
import io
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse as sp

N = 24
A = (sp.random(N, N, 0.2, random_state=1) + sp.diags(np.arange(1.0, N + 1))).tocsr()
SYMMETRIC = (A + A.T).tocsr()


def spectrum(bjd, *arguments, ranks=1):
    result = bjd.solve(*arguments, "-bjd_nev", N, ranks=ranks)
    return np.sort_complex(np.round(result.values, 9))


def exact(matrix, mass=None):
    values = scipy.linalg.eigvals(matrix.toarray(), None if mass is None else mass.toarray())
    return pytest.approx(np.sort_complex(np.round(values, 9)), abs=1e-7)


def lines(matrix, first=1, form="{} {} {!r}", end="\n"):
    coo = matrix.tocoo()
    entries = zip(coo.row + first, coo.col + first, coo.data.tolist(), strict=True)
    return "".join(form.format(*entry) + end for entry in entries)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
def test_npz_layouts(bjd, layout, compressed):
    matrix = A.tobsr((2, 3)) if layout == "bsr" else A.asformat(layout)
    sp.save_npz(bjd.folder / "a.npz", matrix, compressed=compressed)
    (bjd.folder / "a.npz").rename(bjd.folder / "any name")
    result = bjd.solve("any name", "-bjd_nev", 3, ranks=2 + compressed)
    assert abs(A @ result.vectors - result.vectors * result.values).max() < 1e-6


@pytest.mark.parametrize("kind", [np.float32, np.int64, np.uint8, np.int16, bool, ">f8"])
def test_npz_types(bjd, kind):
    matrix = (9 * SYMMETRIC).ceil().astype(bool if kind is bool else float)
    arrays = {"indices": matrix.indices.astype(np.int64), "indptr": matrix.indptr}
    data = matrix.data.astype(kind)
    np.savez(bjd.folder / "a.npz", **arrays, format=b"csr", shape=matrix.shape, data=data)
    assert spectrum(bjd, "a.npz") == exact(sp.csr_matrix((data.astype(float), *arrays.values())))


def test_complex_npz_and_mass(bjd, needs_complex):
    mass = sp.diags(np.linspace(1, 2, N)).tocsc()
    sp.save_npz(bjd.folder / "a.npz", A * (1 + 2j))
    sp.save_npz(bjd.folder / "b.npz", mass)
    assert spectrum(bjd, "a.npz", "-mass", "b.npz", ranks=2) == exact(A * (1 + 2j), mass)


def test_npz_is_unpacked_in_tmpdir(bjd):
    sp.save_npz(bjd.folder / "a.npz", A)
    folder = bjd.folder / "scratch"
    # MPI would make the folder, or fail for lack of it.
    env = {"TMPDIR": str(folder), "OMPI_MCA_orte_tmpdir_base": str(bjd.folder)}
    env["PRTE_MCA_prte_tmpdir_base"] = env["PMIX_MCA_pmix_tmpdir_base"] = str(bjd.folder)
    assert f"temporary file in {folder}" in bjd.refusal("a.npz", env=env)
    folder.mkdir()
    assert bjd.solve("a.npz", env=env).report["matrix"]["nonzeros"] == A.nnz
    assert not list(folder.glob("bjd*"))


def test_npz_sums_duplicates_in_unsorted_rows(bjd):
    halves = sp.coo_matrix(A / 2)
    twice = [np.r_[part[::-1], part] for part in (halves.data, halves.row, halves.col)]
    sp.save_npz(bjd.folder / "a.npz", sp.coo_matrix((twice[0], twice[1:]), (N, N)))
    assert spectrum(bjd, "a.npz") == exact(A)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"indices": A.indices + 1}, "out of range"),
        ({"indptr": A.indptr[::-1]}, "do not ascend"),
        ({"data": A.data[1:]}, "do not fit each other"),
        ({"data": A.data * np.inf}, "finite"),
        ({"format": b"lil"}, "save_npz"),
        ({"format": None}, "save_npz"),
        ({"shape": (N, N + 1)}, "singular values"),
    ],
)
def test_damaged_npz(bjd, change, cause):
    arrays = {"indices": A.indices, "indptr": A.indptr, "format": b"csr", "shape": A.shape}
    arrays |= {"data": A.data} | change
    np.savez(bjd.folder / "a.npz", **{k: v for k, v in arrays.items() if v is not None})
    assert cause in bjd.refusal("a.npz", ranks=2)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (lines(A), 1),
        (lines(A, 0), 0),
        ("\ufeff# saved\r\n" + lines(A, 0, "{},{},{!r}", "\r\n").strip(), 0),
        ("% saved\n\n" + lines(A, 1, "  {}\t{}, {!r} "), 1),
        (lines(A, 1, "{:.7e} {:.7e} {:.17e}"), 1),
    ],
    ids=["from 1", "from 0", "csv", "blanks", "all as reals"],
)
@pytest.mark.parametrize("ranks", [1, 3])
def test_triplets(bjd, text, first, ranks):
    (bjd.folder / "a.txt").write_bytes(text.encode())
    result = bjd.solve("a.txt", "-triplets", "-bjd_nev", 3, ranks=ranks)
    assert abs(A @ result.vectors - result.vectors * result.values).max() < 1e-6
    assert f"{N} rows, {A.nnz} nonzeros; triplets counted from {first}" in result.stdout
    assert result.report["matrix"]["counted_from"] == first


def test_file_may_follow_a_switch(bjd):
    (bjd.folder / "a.txt").write_text(lines(SYMMETRIC, 1))
    assert bjd.solve("-triplets", "a.txt").report["matrix"]["nonzeros"] == SYMMETRIC.nnz


def test_edges_without_values(bjd):
    pattern = SYMMETRIC.sign()
    (bjd.folder / "a.gz").write_bytes(gzip.compress(lines(pattern, 0, "{} {}").encode()))
    assert spectrum(bjd, "a.gz", "-triplets", ranks=2) == exact(pattern)


def test_files_of_triplets_share_their_first_index_and_size(bjd):
    mass = sp.diags([0.0, *np.ones(N - 2), 0.0]).tocsr()
    mass.eliminate_zeros()
    (bjd.folder / "k.txt").write_text(lines(SYMMETRIC, 0))
    (bjd.folder / "m.txt").write_text(lines(mass, 0))
    result = bjd.solve("k.txt", "-mass", "m.txt", "-triplets", "-bjd_nev", 3)
    assert abs(SYMMETRIC @ result.vectors - mass @ result.vectors * result.values).max() < 1e-6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 1 2\n2 2\n", "line 2: the value is missing"),
        ("1 1 2,5\n", "decimal point"),
        ("1 -1 2\n", "out of range"),
        ("1 1.5 2\n", "not a whole number"),
        ("2 2 2\n1 1 5\n2 2 7\n", "line of sizes"),
        ("1 1 1\n2000000000 1 1\n", "memory"),
        ("# nothing\n", "first entry"),
    ],
)
def test_bad_triplets(bjd, text, cause):
    (bjd.folder / "a.txt").write_text(text)
    assert cause in bjd.refusal("a.txt", "-triplets")


@pytest.mark.parametrize("member", ["beam/beam_K.mtx", "Träger.mtx"])
def test_only_member_of_a_zip(bjd, write_matrix, member):
    with zipfile.ZipFile(bjd.folder / "a.zip", "w") as archive:
        archive.write(write_matrix(A), member)
    assert bjd.solve("a.zip", env={"LC_ALL": "C"}).report["matrix"]["nonzeros"] == A.nnz


def saved(write, content):
    stream = io.BytesIO()
    write(stream, content)
    return stream.getvalue()


def test_other_formats_get_a_way_on(bjd):
    for content, advice in [
        (b"$ stiffness\nDMIG    KAAX           0       6       2       0\n", "Nastran"),
        (b"       6       6       6       2KGG     1P,3E23.16\n       1       1\n", "Nastran"),
        (b"Mat Object: 1 MPI process\n  type: seqaij\nrow 0: (0, 2.)\n", "binary viewer"),
        (b"%Mat Object: 1 MPI process\n%  type: seqaij\n% Size = 1 1\n", "binary viewer"),
        (saved(scipy.io.mmwrite, A[:, 1:]), "singular values"),
        (lines(A).encode(), "-triplets"),
    ]:
        (bjd.folder / "a").write_bytes(content)
        assert advice in bjd.refusal("a")


def write_matlab_hdf5(path, matrix):
    with h5py.File(path, "w", userblock_size=512) as file:
        group = file.create_group("A")
        group.attrs["MATLAB_sparse"] = np.uint64(matrix.shape[0])
        group["data"] = matrix.data
        group["ir"], group["jc"] = matrix.indices.astype("u8"), matrix.indptr.astype("u8")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(128))


@pytest.mark.parametrize("form", ["MATLAB", "HDF5", "RUA", "RSA"])
def test_the_advice_works(bjd, monkeypatch, form):
    monkeypatch.chdir(bjd.folder)
    path = bjd.folder / "a"
    if form == "MATLAB":
        path.write_bytes(saved(scipy.io.savemat, {"A": SYMMETRIC}))
    elif form == "HDF5":
        write_matlab_hdf5(path, SYMMETRIC.tocsc())
    else:
        scipy.io.hb_write("a", (sp.tril(SYMMETRIC) if form == "RSA" else SYMMETRIC).tocsc())
        path.write_text(path.read_text().replace("RUA", form))
    advice = " ".join(bjd.refusal("a").split())
    code, _, more = advice.split("in Python: ")[1].partition(", and add ")
    if "change the RSA of its third line to RUA" in advice:
        path.write_text(path.read_text().replace("RSA", "RUA"))
    exec(code, {"scipy": scipy, "h5py": h5py, "FILE": "a"})
    assert spectrum(bjd, "A.npz", *more.split()) == exact(SYMMETRIC)
