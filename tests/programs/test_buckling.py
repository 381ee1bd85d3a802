"""-buckling: the lowest positive load factors of (K + lambda G) x = 0."""

import finite_elements as fe
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

RANKS = pytest.mark.parametrize("ranks", [1, 3])
EULER = np.pi**2 * fe.YOUNG * fe.BEAM_INERTIA / fe.BEAM_LENGTH**2


@pytest.fixture
def files(write_matrix):
    return lambda K, G: (write_matrix(K, "k.mtx"), "-buckling", write_matrix(G, "g.mtx"))


def matrices(model):
    supported = model.supported()
    return supported.stiffness, supported.geometric


def lowest_factors(K, G, count):
    return -1 / scipy.linalg.eigvalsh(G.toarray(), K.toarray())[:count]


@RANKS
@pytest.mark.parametrize("elements", [40, 200, 1000])
def test_eulers_column(bjd, files, elements, ranks):
    """K has a condition of about elements^4, and its rounding errors move the factors."""
    K, G = matrices(fe.beam(elements))
    result = bjd.solve(*files(K, G), "-bjd_nev", 3, "-bjd_verify", ranks=ranks)
    error = (5 / elements) ** 4 / 50 + 4 * np.finfo(float).eps * elements**4
    assert result.values == pytest.approx(EULER * np.array([1, 9, 25]) / 4, rel=error)
    assert (result.report["completeness"], result.report["warnings"]) == ("proved", [])


@RANKS
@pytest.mark.parametrize("load", [(1, 0), (1, -3), (-1e4, 1e3), (1e-9, 1e-9)])
def test_a_plate(bjd, files, load, ranks):
    K, G = matrices(fe.plate(12, load=load))
    result = bjd.solve(*files(K, G), "-bjd_nev", 4, "-bjd_verify", ranks=ranks)
    report, x = result.report, result.vectors
    assert result.values == pytest.approx(lowest_factors(K, G, 4), rel=1e-8)
    assert (report["which"], report["completeness"]) == ("smallest_positive", "proved")
    assert (report["matrix"]["name"][-5:], report["buckling"]["name"][-5:]) == ("k.mtx", "g.mtx")
    assert x.T @ K @ x == pytest.approx(np.eye(4), abs=1e-9)
    residuals = np.linalg.norm(K @ x + G @ x * result.values, axis=0)
    noise = 1e-15 * abs(K).sum(axis=1).max()
    assert report["residuals"] == pytest.approx(residuals / np.linalg.norm(x, axis=0), abs=noise)
    assert "load factor" in result.stdout
    assert "rigid" not in result.stdout
    assert all(f"{value:.15e}" in result.stdout for value in result.values)


def test_a_diagonal_in_compression_spares_the_count(bjd, files):
    """Shear leaves the diagonal of G empty."""
    K = sp.diags([-1.0, 4.0, -1.0], [-1, 0, 1], shape=(300, 300))
    shear = sp.diags([np.linspace(1, 2, 299) ** 8] * 2, [-1, 1])
    counts = []
    for G in (shear, shear - sp.identity(300) / 1000):
        result = bjd.solve(*files(K, G), "-log_view")
        assert result.values == pytest.approx(lowest_factors(K, G, 6), rel=1e-8)
        counts.append(result.factorizations[0])
    assert counts[1] == counts[0] - 1


def test_error_bounds_are_those_of_the_factors(bjd, files):
    K = sp.diags([-1e3, 4e3, -1e3], [-1, 0, 1], shape=(300, 300))
    G = sp.diags(np.linspace(-1, 2, 300))
    result = bjd.solve(*files(K, G), "-bjd_tol", 1e-3)
    assert (abs(result.values - lowest_factors(K, G, 6)) <= result.report["error_bounds"]).all()
    assert (result.report["error_bounds"] < 1e-2 * result.values).all()


def with_fixed_rows(matrix, fixed, diagonal):
    """Small entries replace their rows and columns, and a penalty is added to them."""
    keep = sp.diags(1.0 * (~fixed | (diagonal is None or diagonal > 1)))
    return keep @ matrix @ keep + sp.diags((diagonal or 0) * 1.0 * fixed)


@RANKS
@pytest.mark.parametrize("model", [fe.plate(8), fe.beam(150, "pinned", "pinned")])
@pytest.mark.parametrize(
    ("in_k", "in_g"),
    [(1, 0), (1, 1), (0, 0), (1e20, None), (1e30, None), (1e30, 0), (1e30, 1), (1e30, 1e30)],
)
def test_fixed_unknowns(bjd, files, model, in_k, in_g, ranks):
    K = with_fixed_rows(model.stiffness, model.fixed, in_k)
    G = with_fixed_rows(model.geometric, model.fixed, in_g)
    result = bjd.solve(*files(K, G), "-bjd_nev", 3, "-bjd_verify", ranks=ranks)
    assert result.values == pytest.approx(lowest_factors(*matrices(model), 3), rel=1e-7)
    shape = np.zeros(len(model.fixed))
    stiffness, geometric = matrices(model)
    shape[~model.fixed] = scipy.linalg.eigh(geometric.toarray(), stiffness.toarray())[1][:, 0]
    first = result.vectors[:, 0] * np.sign(result.vectors[:, 0] @ shape)
    assert first == pytest.approx(shape, abs=1e-6 * abs(shape).max())


@RANKS
@pytest.mark.parametrize("elements", [20, 150])
@pytest.mark.parametrize("tension", [0, 1])
def test_fewer_factors_than_asked_for(bjd, files, elements, tension, ranks):
    K, compression = matrices(fe.beam(elements))
    G = -tension * compression - sp.diags(1e4 * np.isin(np.arange(2 * elements), [10, 30]))
    exact = lowest_factors(K, G, 2)
    for options, status in (((), 0), (("-bjd_nev", 3), 2)):
        result = bjd.solve(*files(K, G), *options, status=status, ranks=ranks)
        assert result.values == pytest.approx(exact, rel=1e-7)
        assert "Only 2 positive load factors exist" in result.stderr
        assert result.report["completeness"] == "proved"
    assert result.report["reason"] == "too_few"
    assert bjd.solve(*files(K, G), "-bjd_nev", 2, ranks=ranks).report["warnings"] == []


@RANKS
@pytest.mark.parametrize("load", [(-1, 0), (0, 0)])
def test_tension_does_not_buckle(bjd, files, load, ranks):
    result = bjd.solve(*files(*matrices(fe.plate(8, load=load))), status=2, ranks=ranks)
    assert (result.report["eigenvalues"], result.report["reason"]) == ([], "too_few")
    assert "No positive load factor exists" in result.stderr


def test_without_memory_for_a_factorization(bjd, files):
    K, G = matrices(fe.plate(7))
    result = bjd.solve(*files(K, G), "-bjd_nev", 2, "-bjd_max_memory", 1e-5)
    assert result.values == pytest.approx(lowest_factors(K, G, 2), rel=1e-8)


@pytest.mark.usefixtures("needs_complex")
def test_a_complex_load(bjd, files):
    K, G = matrices(fe.plate(7))
    G = G + 0.1j * (sp.triu(G, 1) - sp.tril(G, -1))
    result = bjd.solve(*files(K, G), "-bjd_nev", 2, "-bjd_verify", ranks=2)
    assert result.values == pytest.approx(lowest_factors(K, G, 2), rel=1e-8)


def test_triangles_are_mirrored(bjd, files):
    K, G = matrices(fe.plate(7))
    assert "g.mtx: the file holds only the upper" in bjd.refusal(*files(K, sp.triu(G)))
    result = bjd.solve(*files(sp.triu(K), sp.triu(G)), "-symmetrize", "mirror")
    assert result.values == pytest.approx(lowest_factors(K, G, 6), rel=1e-8)


@RANKS
@pytest.mark.parametrize(
    "model", [fe.beam(10, "pinned"), fe.beam(300, "pinned"), fe.plate(10, "free")]
)
def test_a_mechanism_is_refused(bjd, files, model, ranks):
    assert "stiffness matrix is singular" in bjd.refusal(*files(*matrices(model)), ranks=ranks)


@RANKS
def test_bad_matrices(bjd, files, ranks):
    K, G = matrices(fe.beam(100))
    unheld = with_fixed_rows(K, np.arange(200) == 7, 0)
    tie = sp.eye(1, 200, 198)
    for pair, words in [
        ((G, K), "stiffness matrix is indefinite"),
        ((K + EULER * G, G), "stiffness matrix is indefinite"),
        ((sp.bmat([[K, tie.T], [tie, None]]), sp.block_diag([G, [[0]]])), "is indefinite"),
        ((unheld, G), "stiffness matrix is singular"),
        ((0 * K, G), "stiffness matrix is zero"),
        ((K + 1e-7 * sp.triu(K), G), "The stiffness matrix is not Hermitian"),
        ((K, G + 1e-7 * sp.triu(G)), "geometric stiffness matrix is not Hermitian"),
        ((K, G[2:, 2:]), "198 rows and the stiffness 200"),
    ]:
        assert words in bjd.refusal(*files(*pair), ranks=ranks)


@pytest.mark.parametrize(
    "other",
    [
        ("-mass", "m.mtx"),
        ("-frequencies",),
        ("-near", 1),
        ("-bjd_target", 1),
        ("-bjd_which", "largest_real"),
        ("-bjd_problem", "general"),
        ("-operator", "laplacian"),
    ],
)
def test_conflicts(bjd, other):
    message = bjd.refusal("k.mtx", "-buckling", "g.mtx", *other)
    assert "-buckling" in message
    assert f"drop it or {other[0]}" in message


def test_the_load_is_not_overwritten(bjd, files):
    arguments = files(*matrices(fe.beam(4)))
    before = arguments[2].read_bytes()
    bjd.refusal(*arguments, "-vectors", "g.mtx")
    assert arguments[2].read_bytes() == before
