"""Triplets and columns as pandas, R and spreadsheets save them, and those that are ambiguous."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

N = 8
A = sp.diags([-1.25, np.arange(3.0, N + 3), -0.5], [-1, 0, 1], (N, N)).tocoo()
K = (A + A.T).tocoo()
MASSES = np.arange(N) / 4 + 1
EDGES = [(i, j) for i in range(1, N) for j in (i + 1, i + 2) if j <= N]


def table(form, matrix=A, first=1):
    """Fields: k and n count the lines from 0 and 1, and c is v with a decimal comma."""
    entries = zip(matrix.row + first, matrix.col + first, matrix.data.tolist(), strict=True)
    return "".join(
        form.format(k=k, n=k + 1, i=i, j=j, v=v, c=f"{v:g}".replace(".", ",")) + "\n"
        for k, (i, j, v) in enumerate(entries)
    )


def edges(form, first=1):
    return table(form, sp.coo_matrix((np.ones(len(EDGES)), np.transpose(EDGES) - 1)), first)


def diagonal(values):
    return sp.diags(np.asarray(values, float)).tocoo()


def save(bjd, text, name="a.csv"):
    (bjd.folder / name).write_bytes(text.encode())
    return name


CSV = table("{i},{j},{v}")
SAVED = {
    "header": "row,col,value\n" + CSV,
    "other names": "node 1,node 2,stiffness (N/m)\n" + CSV,
    "title": "Frame no. 3, as of 2021-03-04\n\nrow,col,value\n" + CSV,
    "title alone": "12 storeys of a steel frame\n" + CSV,
    "title of two words": "Stiffness matrix\n" + table("{i} {j} {v}"),
    "title like a header": "Column stiffness data\n" + table("{i} {j} {v}"),
    "units": "col,row,value\n-,-,N/m\n" + table("{j},{i},{v}"),
    "value first": "data,row,col\n" + table("{v},{i},{j}"),
    "notes": "row,col,K,note\n" + table('{i},{j},{v},"seen, by no. 3"'),
    "few notes": ",row,col,value,note\n" + table("{k},{i},{j},{v},").strip() + "last\n",
    "quotes": '"row","col","value"\n' + table('"{i}","{j}","{v}"'),
    "pandas": ",row,col,value\n" + table("{k},{i},{j},{v}", first=0),
    "pandas, filtered": ",a,b,c\n" + table("{k}0,{i},{j},{v}"),
    "pandas, twice": ",Unnamed: 0,row,col,value\n" + table("{k},{k},{i},{j},{v}"),
    "pandas, tabs": "\trow\tcol\tvalue\n" + table("{k}\t{i}\t{j}\t{v}"),
    "pandas, no names": ",0,1,2\n" + table("{k},{i}.0,{j}.0,{v}"),
    "pandas, no header": table("{k},{i},{j},{v}"),
    "pandas, printed": "   row  col  value\n" + table("{k}    {i}    {j}   {v}"),
    "write.csv": '"","i","j","x"\n' + table('"{n}",{i},{j},{v}'),
    "write.csv2": '"";"i";"j";"x"\n' + table('"{n}";{i};{j};{c}'),
    "write.table": '"V1" "V2" "V3"\n' + table('"{n}" {i} {j} {v}'),
    "spreadsheet": "\ufeffsep=;\r\nTräger;;\r\n;;\r\nZeile;Spalte;Wert\r\n"
    + table("{i};{j};{c}\r")
    + ";;\r\n",
    "empty columns": ",row,col,value,\n" + table(",{i},{j},{v},"),
    "tabs and commas": table("{i}\t{j}\t{c}"),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_triplets(bjd, name):
    ranks = 3 if name in ("write.csv2", "pandas") else 1
    result = bjd.solve(save(bjd, SAVED[name]), "-triplets", "-bjd_nev", N, ranks=ranks)
    assert result.report["matrix"]["nonzeros"] == A.nnz
    assert abs(A @ result.vectors - result.vectors * result.values).max() < 1e-9


@pytest.mark.parametrize(
    "text",
    [
        "source,target\n" + edges("{i},{j}"),
        ",source,target\n" + edges("{k},{i},{j}"),
        "id,u,v\n" + edges("{n},{i},{j}"),
        '"from" "to"\n' + edges('"{n}" {i} {j}'),
        edges("{i},{j}", first=0),
    ],
    ids=["header", "pandas", "id", "write.table", "from 0"],
)
def test_saved_edges(bjd, text):
    report = bjd.solve(save(bjd, text), "-triplets", "-symmetrize", "mirror").report
    assert (report["matrix"]["rows"], report["matrix"]["nonzeros"]) == (N, 2 * len(EDGES))


REFUSED = {
    "letter for a digit": ("l,1,2.5\n" + CSV, "line 1: 'l' is not a finite number"),
    "damaged value": ("row,col,value\n1,1,2.x\n" + CSV, "line 2: '2.x'"),
    "missing numbers": ("NA,NA,NA\n" + CSV, "line 1: 'NA'"),
    "unit": ("1 1 2.5 kN per m\n" + table("{i} {j} {v}"), "line 1: 'kN'"),
    "other separator": ("1:1:2.5\n" + CSV, "line 1: '1:1:2.5'"),
    "empty value": ("row,col,value\n1,1,\n" + CSV, "line 2"),
    "spreadsheet's error": (CSV + "#REF!,1,2\n", "spreadsheet's error"),
    "the same first": ("#N/A,1,2\n" + CSV, "line 1: a cell"),
    "text before the weight": ("source,target,type,weight\n1,2,plain,3\n", "'plain'"),
    "value among the notes": ("row,col,K,note\n1,1,2,seen\n2,2,2,5,seen\n", "line 3"),
    "percent": (CSV + "1,1,50%\n", "percentage"),
    "thousands": ("1;1;1,250\n2;2;980\n", "line 1: '1,250' may have a decimal comma"),
    "both marks": ("1;1;2,5\n2;2;1.250\n", "line 2: the value '1.250' has a point"),
    "quoted comma": ('1,1,2\n2,2,"2,5"\n', "line 2: '2,5'"),
    "complex": ("row,col,re,im\n" + table("{i},{j},{v},1"), "one real value"),
    "numbered columns": ("0,1,2\n" + CSV, "numbers the columns"),
    "numbered columns of edges": ("0,1\n" + edges("{i},{j}"), "numbers the columns"),
    "numbered columns, tabs": ("0\t1\t2\n" + table("{i}\t{j}\t{v}"), "numbers the columns"),
    "title or header": ("Column A, steel, draft\n" + CSV, "line 1: the order of the columns"),
    "sizes of a graph": (f"{N} {N} 20\n" + edges("{i} {j} 1"), "line of sizes"),
    "numbered edges": (edges("{k},{i},{j}"), "counts the lines"),
    "late banner": ("K\n%%MatrixMarket matrix coordinate real symmetric\n" + CSV, "come first"),
    "size": (f"{N}\n" + CSV, "line of sizes"),
    "size and count": (f"{N} {A.nnz}\n" + CSV, "line of sizes"),
    "sizes from 0": (f"{N} {N} {A.nnz}\n" + table("{i} {j} {v}", first=0), "line of sizes"),
    "sizes below names": (f"m n nnz\n{N} {N} {A.nnz}\n" + table("{i} {j} {v}"), "line of sizes"),
    "sizes with another count": (f"{N} {N} 99\n" + table("{i} {j} {v}"), "line of sizes"),
    "vertices and edges": (f"{N} {len(EDGES)}\n" + edges("{i} {j}"), "line of sizes"),
    "edges and vertices": (f"{len(EDGES)} {N}\n" + edges("{i} {j}"), "line of sizes"),
    "sizes of a tree": ("4 3\n1 2\n2 3\n3 4\n", "line of sizes"),
    "square of edges": (f"{N} {N}\n" + edges("{i} {j}", first=0), "line of sizes"),
    "three sizes of edges": (f"{N} {N} {len(EDGES)}\n" + edges("{i} {j}"), "line of sizes"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_doubtful_triplets(bjd, name):
    text, cause = REFUSED[name]
    ranks = 2 if name == "vertices and edges" else 1
    assert cause in bjd.refusal(save(bjd, text), "-triplets", "-symmetrize", "mean", ranks=ranks)


@pytest.mark.parametrize("opening", ["", f"{N} {N} 0\n"])
def test_last_row_may_come_first(bjd, opening):
    backwards = "".join(reversed(table("{i} {j} {v}", K).splitlines(keepends=True)))
    result = bjd.solve(save(bjd, opening + backwards), "-triplets", "-bjd_nev", N)
    assert result.values == pytest.approx(scipy.linalg.eigvalsh(K.toarray()))


def pencil(bjd, mass, first=1):
    stiffness = save(bjd, table("{i} {j} {v}", K, first), "k.txt")
    return stiffness, "-mass", save(bjd, mass, "m.txt"), "-triplets", "-bjd_nev", 2


def lowest(masses):
    return pytest.approx(1 / scipy.linalg.eigvalsh(np.diag(masses), K.toarray())[:-3:-1])


@pytest.mark.parametrize(
    ("first", "mass", "cause"),
    [
        (0, table("{i} {j} {v}", diagonal(MASSES)), "from 0 and the other from 1"),
        (1, table("{i} {j} {v}", diagonal(MASSES), 0), "from 0 and the other from 1"),
        (0, table("{i} {j} {v}", diagonal([1, 0] * 4)), "from 0 and the other from 1"),
        (1, table("{i} {j} {v}", diagonal([1] * (N + 1))), "sizes differ"),
        (1, table("{i} {j} {v}", diagonal([1] * (N // 2))), "sizes differ"),
        (1, table("{i},{v:g}", diagonal([2] * N)), "index,value"),
        (1, ",m\n" + table("{i},{v}", diagonal(MASSES)).replace("1,", "9,"), "do not ascend"),
        (1, "1.5x\n" + table("{v}", diagonal(MASSES)), "line 1: '1.5x'"),
    ],
    ids=["0 and 1", "1 and 0", "rotations", "larger", "smaller", "pairs", "sorted", "damaged"],
)
def test_doubtful_mass(bjd, first, mass, cause):
    assert cause in bjd.refusal(*pencil(bjd, mass, first))


@pytest.mark.parametrize(
    ("masses", "first", "more"),
    [([1, 0] * 4, 0, ""), ([0, 1] * 4, 1, ""), ([0, 1] * 4, 0, "0 0 0\n")],
)
def test_mass_with_empty_rows(bjd, masses, first, more):
    mass = table("{i} {j} {v}", diagonal(masses), first) + more
    assert bjd.solve(*pencil(bjd, mass, first)).values == lowest(masses)


@pytest.mark.parametrize("switch", [(), ("-triplets",)])
@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Masses of run 7\n\nmass (kg)\n", "{v}"),
        ('"x"\n', '"{v}"'),
        (",0\n", "{k},{v}"),
        ('"","x"\n', '"{n}",{v}'),
        ('"x"\n', '"{n}" {v}'),
        ("mass,note\n", "{v},weighed"),
        ("dof;m\n", "{n};{c}"),
        ("\ufeffLumped,,\r\n", "{v},,\r"),
    ],
    ids=["title", "quotes", "pandas", "write.csv", "write.table", "notes", "semicolons", "padded"],
)
def test_saved_column(bjd, write_matrix, header, form, switch):
    mass = save(bjd, header + table(form, diagonal(MASSES)))
    result = bjd.solve(write_matrix(K), "-mass", mass, "-bjd_nev", 2, *switch)
    assert result.values == lowest(MASSES)
