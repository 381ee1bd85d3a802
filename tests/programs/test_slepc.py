"""The plug-in, driven by a SLEPc program and checked against dense LAPACK."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg
from binary_files import petsc_sparse, petsc_vectors, read_petsc_vectors
from conftest import Program

N = 300
LINE = sp.diags([-1, np.linspace(2, 8, N), -1], [-1, 0, 1], (N, N))
MASS = sp.diags([0.1, 0.4, 0.1], [-1, 0, 1], (N, N))
# Conjugate pairs k +- i, weakly coupled.
TURNING = sp.block_diag([[[k, 1], [-1, k]] for k in range(N // 2)]) + 0.1 * sp.eye(N, k=2)
LEVELS, STATES = np.linalg.eigh(LINE.toarray())


class SlepcProgram(Program):
    def __init__(self, folder, scalar="real", plugin=None):
        self.is_complex = scalar == "complex"
        super().__init__("slepc-program" + "-complex" * self.is_complex, folder)
        suffix = "_complex" * ((plugin or scalar) == "complex")
        self.plugin = self.path.parent / ".libs" / f"libbjd_slepc{suffix}.so"
        if not self.path.exists() or not self.plugin.exists():
            pytest.skip("there is no complex SLEPc")

    def attempt(self, options, ranks=1, **inputs):
        files = []
        self.rows = inputs.get("A", LINE).shape[0]
        for name, data in {"A": LINE, **inputs}.items():
            data = data.astype(complex if self.is_complex else float)
            content = petsc_sparse(data) if sp.issparse(data) else petsc_vectors(data[:, None])
            (self.folder / name).write_bytes(content)
            files += [f"-{name}", name]
        plugin = ["-dll_append", self.plugin, "-eps_type", "bjd"]
        return self.run(*files, *plugin, *options.split(), ranks=ranks)

    def read(self, name):
        if not (self.folder / name).exists():
            return np.zeros((self.rows, 0))
        return read_petsc_vectors(self.folder / name, self.rows, self.is_complex)

    def answer(self, options, reason="CONVERGED_TOL", solver="bjd", **how):
        result = self.attempt(options, **how)
        assert result.status == 0, result.stdout + result.stderr
        assert f"solver {solver}\nreason {reason}\n" in result.stdout
        lines = re.findall(r"^pair (.*)", result.stdout, re.MULTILINE)
        pairs = np.array([line.split() for line in lines], dtype=float).reshape(-1, 3)
        parts = self.read("vectors.petsc")
        return SimpleNamespace(
            values=pairs[:, 0] + 1j * pairs[:, 1],
            estimates=pairs[:, 2],
            vectors=parts[:, ::2] + 1j * parts[:, 1::2],
            basis=self.read("basis.petsc"),
            iterations=int(re.search(r"^iterations (\d+)", result.stdout, re.MULTILINE)[1]),
            products=int(re.search(r"^products (\d+)", result.stdout, re.MULTILINE)[1]),
            text=result.stdout,
            warnings=result.stderr,
        )


@pytest.fixture
def slepc(tmp_path):
    return SlepcProgram(tmp_path)


def residuals(answer, a, b=None):
    x = answer.vectors / np.linalg.norm(answer.vectors, axis=0)
    return np.linalg.norm(a @ x - (x if b is None else b @ x) * answer.values, axis=0)


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ("", lambda z: -abs(z)),
        ("-eps_hermitian -eps_smallest_real", lambda z: z),
        ("-eps_hermitian -eps_largest_real -eps_ncv 12", lambda z: -z),
        ("-eps_hermitian -eps_smallest_magnitude -st_shift 1", abs),
        ("-eps_hermitian -eps_target 0.5 -eps_target_real", lambda z: abs(z - 0.5)),
        ("-eps_target 0.7 -st_type sinvert -st_matmode inplace", lambda z: abs(z - 0.7)),
    ],
)
def test_which(slepc, options, key):
    shifted = LINE - 6 * sp.eye(N)
    answer = slepc.answer(f"-eps_nev 4 {options}", A=shifted)
    assert answer.values == pytest.approx(sorted(LEVELS - 6, key=key)[:4], abs=1e-9)
    assert (residuals(answer, shifted) <= 1e-8 * abs(answer.values)).all()


@pytest.mark.parametrize("kind", ["gen_hermitian", "gen_non_hermitian"])
def test_pencil_is_normalized_as_slepc_does(slepc, kind):
    answer = slepc.answer(f"-eps_{kind} -eps_nev 3 -eps_smallest_real", B=MASS, ranks=2)
    exact = scipy.linalg.eigh(LINE.toarray(), MASS.toarray(), eigvals_only=True)
    assert answer.values == pytest.approx(exact[:3], abs=1e-7)
    x = answer.vectors
    assert (x * (MASS @ x if kind == "gen_hermitian" else x)).sum(axis=0) == pytest.approx(1)
    assert residuals(answer, LINE, MASS).max() < 1e-8


@pytest.mark.parametrize(
    "options",
    ["", "-st_type sinvert -st_ksp_type preonly -st_pc_type cholesky", "-again_with_nev 2"],
)
@pytest.mark.parametrize(("low", "high"), [(4, 6), (-3, -2)])
def test_interval(slepc, options, low, high):
    answer = slepc.answer(f"-eps_gen_hermitian -eps_interval {low},{high} {options}", B=MASS)
    exact = scipy.linalg.eigh(LINE.toarray(), MASS.toarray(), eigvals_only=True)
    assert answer.values == pytest.approx(exact[(exact >= low) & (exact <= high)], abs=1e-7)
    assert (residuals(answer, LINE, MASS) < 1e-7).all()


def test_conjugate_pairs_and_their_invariant_subspace(slepc):
    answer = slepc.answer("-eps_nev 3 -eps_largest_real", A=TURNING, ranks=2)
    assert answer.values == pytest.approx([149 + 1j, 149 - 1j, 148 + 1j, 148 - 1j], abs=1e-6)
    assert residuals(answer, TURNING).max() < 1.5e-6
    q = answer.basis
    assert q.T @ q == pytest.approx(np.eye(4), abs=1e-12)
    assert np.linalg.norm(TURNING @ q - q @ (q.T @ (TURNING @ q))) < 1e-5


def test_complex_scalars(tmp_path):
    matrix = TURNING + 1j * sp.eye(N)
    answer = SlepcProgram(tmp_path, "complex").answer("-eps_nev 2 -eps_target 7.2+2i", A=matrix)
    assert answer.values == pytest.approx([7 + 2j, 8 + 2j], abs=1e-7)
    assert residuals(answer, matrix).max() < 1e-7


@pytest.mark.parametrize(("scalar", "plugin"), [("real", "complex"), ("complex", "real")])
def test_plugin_of_the_other_scalar_type(tmp_path, scalar, plugin):
    result = SlepcProgram(tmp_path, scalar, plugin).attempt("")
    assert result.status != 0
    assert f"The program has {scalar} scalars" in result.stderr


@pytest.mark.parametrize("test", ["rel", "abs", "norm"])
def test_tolerance_and_error_estimates(slepc, test):
    matrix = 1e3 * LINE
    options = f"-eps_hermitian -eps_smallest_real -eps_nev 2 -eps_conv_{test}"
    loose, tight = (slepc.answer(f"{options} -eps_tol {tol}", A=matrix) for tol in (1e-3, 1e-10))
    scale = {"rel": abs(tight.values), "abs": 1, "norm": abs(matrix).sum(axis=1).max()}[test]
    assert (residuals(tight, matrix) / scale <= 1e-10).all()
    assert loose.estimates == pytest.approx(residuals(loose, matrix) / scale, rel=1e-2, abs=1e-12)
    assert loose.iterations < tight.iterations


def test_deflation_space_holds_for_one_solve(slepc):
    options = "-eps_hermitian -eps_smallest_real -eps_nev 2"
    assert slepc.answer(options, deflate=STATES[:, 0]).values == pytest.approx(LEVELS[1:3])
    again = slepc.answer(f"{options} -again_with_nev 9", deflate=STATES[:, 0])
    assert again.values == pytest.approx(LEVELS[:9])


def test_initial_space_and_monitor(slepc):
    options = "-eps_hermitian -eps_target 0.1 -st_type sinvert -bjd_pc_type none -eps_monitor_all"
    answer = slepc.answer(options, initial=STATES[:, 0])
    seen = re.findall(r"(\d+) EPS nconv=(\d+) Values \(Errors\) (\S+)", answer.text)
    assert [int(line[0]) for line in seen] == list(range(1, answer.iterations + 1))
    assert float(seen[0][2]) == pytest.approx(LEVELS[0], rel=1e-5)
    assert seen[0][1] == "1"


@pytest.mark.parametrize(
    ("options", "reason", "iterations"),
    [
        ("-stop_at 2", "CONVERGED_USER", 2),
        ("-eps_conv_abs -eps_tol 1e-30", "DIVERGED_BREAKDOWN", None),
    ],
)
def test_early_ends(slepc, options, reason, iterations):
    answer = slepc.answer(f"-eps_hermitian -eps_smallest_real -eps_nev 4 {options}", reason)
    assert len(answer.values) < 4
    assert iterations in (None, answer.iterations)


def test_one_restart_stands_for_as_many_steps_as_krylov_schur_takes(slepc):
    long = sp.diags([-1, 2, -1], [-1, 0, 1], (9000, 9000))
    options = "-eps_hermitian -eps_smallest_real -eps_nev 4 -bjd_inner davidson -bjd_pc_type none"
    assert slepc.answer(f"{options} -eps_max_it 1", "DIVERGED_ITS", A=long).iterations == 4 + 15


def test_warnings_show_once_and_in_the_words_of_slepc(slepc):
    twice = sp.block_diag([LINE.tocsr()[: N // 2, : N // 2]] * 2)
    answer = slepc.answer("-eps_hermitian -eps_view_pre -eps_view -again_with_nev 1", A=twice)
    assert answer.warnings.count("cuts through a cluster") == 1
    assert "-eps_nev" in answer.warnings
    assert "-bjd_nev" not in answer.warnings + answer.text


def test_restarts_that_suffice_for_krylov_schur(slepc):
    options = "-eps_gen_hermitian -eps_nev 4 -eps_target 0 -st_type sinvert"
    theirs = slepc.answer(f"{options} -eps_type krylovschur", solver="krylovschur", B=MASS)
    ours = slepc.answer(f"{options} -eps_max_it {theirs.iterations}", B=MASS)
    assert ours.values == pytest.approx(theirs.values[:4])


@pytest.mark.parametrize("options", ["-eps_smallest_real", "-eps_target 0.5 -st_type sinvert"])
def test_another_solver_may_follow(slepc, options):
    options = f"-eps_hermitian -eps_nev 3 {options}"
    after = slepc.answer(f"{options} -again_with_type krylovschur", solver="krylovschur")
    assert after.values[:3] == pytest.approx(slepc.answer(options).values)


def test_target_along_the_real_axis_under_an_inverse(slepc):
    drifting = LINE + 0.05 * sp.eye(N, k=1)
    options = "-eps_gen_non_hermitian -eps_nev 3 -eps_target 7 -eps_target_real -st_type sinvert"
    answer = slepc.answer(options, A=drifting, B=MASS)
    exact = scipy.linalg.eigvals(drifting.toarray(), MASS.toarray())
    assert answer.values == pytest.approx(sorted(exact, key=lambda z: abs(z - 7))[:3], abs=1e-6)


def test_inverse_by_an_iterative_solver(slepc):
    options = "-eps_gen_hermitian -eps_nev 3 -st_type sinvert -st_ksp_type cg -st_pc_type gamg"
    answer = slepc.answer(f"{options} -eps_target 0 -eps_view", B=MASS)
    exact = scipy.linalg.eigh(LINE.toarray(), MASS.toarray(), eigvals_only=True)
    assert answer.values == pytest.approx(exact[:3])
    assert "preconditioner gamg" in answer.text


def test_fixed_unknowns_are_set_aside_and_named(slepc):
    a, b = (sp.block_diag([sp.eye(10), m]) for m in (100 * LINE, MASS))
    options = "-eps_gen_hermitian -eps_nev 3 -eps_target 0 -st_type sinvert"
    answer = slepc.answer(options, A=a, B=b)
    exact = scipy.linalg.eigh(100 * LINE.toarray(), MASS.toarray(), eigvals_only=True)
    assert answer.values == pytest.approx(exact[:3])
    assert "10 fixed unknowns" in answer.warnings
    assert slepc.answer(f"{options} -bjd_fixed keep", A=a, B=b).values == pytest.approx([1, 1, 1])


def configurations(rows=3000):
    """Levels that lie far apart against their couplings, as in configuration interaction."""
    generator = np.random.default_rng(5)
    couplings = sp.random(rows, rows, 20 / rows, random_state=generator) * 0.05
    return (sp.diags(np.sqrt(np.arange(rows)) - 70) + couplings + couplings.T).tocsr()


def lowest(matrix, count):
    return np.sort(scipy.sparse.linalg.eigsh(matrix, count + 2, which="SA")[0])[:count]


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("how", ["diagonal", "matrix", "shifted matrix"])
def test_shell_takes_few_products_with_a_diagonal(slepc, count, how):
    matrix = configurations()
    shift = -72 * (how == "shifted matrix")
    diagonal = {"P": sp.diags(matrix.diagonal())}
    options = f"-shell -eps_hermitian -eps_nev {count} -eps_smallest_real"
    options += " -eps_conv_abs -eps_tol 1e-6"
    peer = f"{options} -eps_type gd -st_pc_type jacobi"
    theirs = slepc.answer(peer, solver="gd", A=matrix, **diagonal).products
    given = {} if how == "diagonal" else {"P": sp.diags(matrix.diagonal() - shift)}
    options += f" -st_shift {shift}" if given else " -shell_diagonal"
    for check, most in [("-bjd_check none", theirs), ("", 2.5 * theirs)]:
        answer = slepc.answer(f"{options} {check}", A=matrix, **given)
        assert answer.values == pytest.approx(lowest(matrix, count), abs=1e-8)
        assert answer.products <= most


def test_shell_finds_a_root_that_its_diagonal_hides(slepc):
    """The lowest state lies in a block of its own, whose diagonal is high."""
    hidden = np.full((40, 40), -0.5) - 54 * np.eye(40)
    matrix = sp.block_diag([configurations(), hidden]).tocsr()
    options = "-shell -shell_diagonal -eps_hermitian -eps_nev 2 -eps_smallest_real"
    answer = slepc.answer(options, A=matrix)
    assert answer.values == pytest.approx([-74, lowest(configurations(), 1)[0]])


def test_shell_without_a_preconditioner_takes_few_products(slepc):
    matrix = configurations()
    options = "-shell -eps_hermitian -eps_nev 4 -eps_smallest_real"
    theirs = slepc.answer(f"{options} -eps_type krylovschur", solver="krylovschur", A=matrix)
    for check, ratio in [("-bjd_check none", 1.5), ("", 2.5)]:
        answer = slepc.answer(f"{options} {check}", A=matrix)
        assert answer.values == pytest.approx(lowest(matrix, 4))
        assert answer.products <= ratio * theirs.products


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-st_pc_type icc", "preconditioner icc"),
        ("-st_pc_type icc -bjd_pc_type sor -bjd_block_size 3", "block size 3, preconditioner sor"),
    ],
)
def test_method_options(slepc, options, expected):
    answer = slepc.answer(f"-eps_hermitian -eps_smallest_real -eps_nev 4 -eps_view {options}")
    assert expected in answer.text
    assert answer.values == pytest.approx(LEVELS[:4])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-eps_largest_imaginary", "imaginary parts"),
        ("-eps_non_hermitian -eps_interval 1,2", "-eps_target"),
        ("-eps_two_sided", "left eigenvectors"),
        ("-eps_balance oneside", "balancing"),
        ("-rg_type ellipse -rg_ellipse_radius 1", "region"),
        ("-eps_refined", "extraction"),
        ("-own_test", "user-defined convergence test"),
        ("-own_product", "inner product"),
        ("-stop_at 100000", "more than nev"),
        ("-st_type filter", "spectral transformation 'filter'"),
        ("-eps_target 1 -eps_target_real", "-st_type sinvert, or -eps_target_magnitude"),
        ("-bjd_nev 3", "-eps_nev instead of -bjd_nev"),
    ],
)
def test_refusals(slepc, options, cause):
    result = slepc.attempt(options)
    assert result.status != 0
    assert cause in result.stderr
