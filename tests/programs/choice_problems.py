"""Problems that between them reach the solver's automatic choices, and what each should choose.

    python3 choice_problems.py BUILD_DIR [NAME...] [-bjd_OPTION...]

prints exactly what a build chooses and spends. On one machine that record is repeatable, so a diff
of two shows whether a change altered the behaviour. test_choices.py checks what holds on all.
"""

import itertools
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import choice_matrices as make
import numpy as np
from binary_files import petsc_sparse
from conftest import Program

COMPLEX = "complex"


@dataclass
class Problem:
    name: str
    pencil: Callable[[], make.Pencil]
    options: str  # without the prefix bjd_
    method: str  # at the end: correction solver, precision, preconditioner and block size
    products: int  # the budget: about 1.5 times the most that several seeds took
    choices: tuple[str, ...] = ()  # phrases of -bjd_view, in order
    completeness: str = "probed"
    reason: str = "converged"
    warning: str | None = None  # a phrase of one
    needs: tuple[str, ...] = ()
    ranks: int = 1

    def option(self, name, default=None):
        words = self.options.split()
        return words[words.index(name) + 1] if name in words else default


def exact_start():
    return make.with_exact_start(make.laplacian(20, 15), target=3, place=0)


PROBLEMS = [
    # Expansions, without a preconditioner
    Problem("chebyshev_single", lambda: make.laplacian(12, 11, 10),
            "-nev 10",
            "chebyshev single none 16", 2100, ("Chebyshev corrections",)),
    Problem("chebyshev_nearly_hermitian", lambda: make.convection(30, 25, ratio=1.02),
            "-nev 4 -which largest_real",
            "chebyshev single none 8", 1600, ("Chebyshev corrections",)),
    Problem("arnoldi", lambda: make.random_sparse(400, seed=1),
            "-nev 4 -which largest_magnitude",
            "davidson double none 5", 1500, ("Arnoldi steps on a power",)),
    Problem("minres_near_target", lambda: make.laplacian(20, 15),
            "-nev 3 -target 1 -pc_type none",
            "minres double none 8", 35000),
    Problem("minres_single", lambda: make.laplacian(30, 20),
            "-nev 6 -inner minres",
            "minres single none 16", 1900),
    Problem("gmres_single_then_look_around", lambda: make.channel(12, 10, drift=1),
            "-nev 3 -which largest_magnitude -inner gmres",
            "gmres single none 8", 830),
    Problem("whole_space", lambda: make.convection(9, 8, ratio=1.2),
            "-nev 5 -target 3",
            "davidson double none 8", 120, ("whole space",)),
    # Preconditioners
    Problem("diagonal_for_graded_rows",
            lambda: make.negated(make.graded(make.magnetic_cylinder(14, 14), 1e6)),
            "-nev 4 -which largest_real",
            "minres double jacobi 8", 2100, ("rows differ widely",), needs=(COMPLEX,)),
    Problem("cholesky_for_complex_stiffness",
            lambda: make.graded(make.magnetic_cylinder(14, 14), 1e6),
            "-nev 4",
            "davidson double cholesky 8", 65, ("forecast to be fastest",), needs=(COMPLEX,)),
    Problem("cholesky_for_graded_rows", lambda: make.graded(make.laplacian(20, 20), 1e6),
            "-nev 4",
            "davidson double cholesky 8", 65, ("forecast to be fastest",)),
    Problem("diagonal_for_graded_convection",
            lambda: make.graded(make.convection(14, 12, ratio=1.1), 1e6),
            "-nev 2 -which smallest_real",
            "gmres double jacobi 8", 820, ("rows differ widely",)),
    Problem("diagonal_when_slow",
            lambda: make.negated(make.graded(make.magnetic_cylinder(4, 200), 50)),
            "-nev 4 -which largest_real -max_memory 0.001",
            "minres double jacobi 4", 8000, ("Chebyshev corrections", "preconditioner jacobi"),
            needs=(COMPLEX,)),
    Problem("cholesky_when_slow", lambda: make.laplacian(3000),
            "-nev 3",
            "davidson double cholesky 8", 1800, ("Chebyshev corrections", "forecast to be faster")),
    Problem("cholesky_near_target", lambda: make.finite_elements(20, 15),
            "-nev 3 -target 0.3 -verify",
            "davidson double cholesky 8", 88, ("near a target",), completeness="proved"),
    Problem("lu_near_target", lambda: make.as_general_pencil(make.channel(30, 10, drift=1)),
            "-nev 3 -target 1",
            "davidson double lu 4", 170, ("near a target",)),
    Problem("lu_when_slow", lambda: make.channel(200, 2, drift=1),
            "-nev 3 -which smallest_real",
            "davidson double lu 4", 150, ("Arnoldi steps", "forecast to be faster")),
    Problem("multigrid_when_factors_do_not_fit", lambda: make.laplacian(3000),
            "-nev 3 -max_memory 0.001",
            "minres single multigrid 2", 1200,
            ("no factorization: it would need", "preconditioner multigrid")),
    Problem("ilu_when_factors_do_not_fit", lambda: make.laplacian(3000),
            "-nev 3 -which largest_real -max_memory 0.001",
            "minres double bjacobi 2", 23000,
            ("no factorization: it would need", "preconditioner bjacobi")),
    Problem("users_icc", lambda: make.laplacian(30, 25),
            "-nev 3 -pc_type icc",
            "minres double icc 8", 930),
    Problem("users_ilu_awaits_ritz_values", lambda: make.convection(30, 25, ratio=1.1),
            "-nev 3 -which smallest_real -pc_type ilu",
            "gmres double ilu 8", 480),
    Problem("mcinverse", lambda: make.laplacian(30, 25),
            "-nev 3 -pc_type mcinverse",
            "minres double mcinverse 8", 990),
    # Probes that find something, or cannot see all
    Problem("chebyshev_probe_finds_copies", lambda: make.side_by_side(*[make.laplacian(8, 7)] * 12),
            "-nev 13 -block_size 2 -pc_type none",
            "chebyshev single none 2", 3000, ("Chebyshev corrections",)),
    Problem("ring_probe_finds_copies",
            lambda: make.side_by_side(*[make.channel(12, 5, drift=1)] * 3),
            "-nev 3 -which smallest_real -inner gmres",
            "gmres double lu 4", 800, ("forecast to be faster",)),
    Problem("arnoldi_probe_finds_copies",
            lambda: make.side_by_side(*[make.channel(12, 5, drift=1)] * 3),
            "-nev 3 -which smallest_real",
            "davidson double lu 4", 150, ("Arnoldi steps",)),
    Problem("both_ends", lambda: make.shifted(make.laplacian(30, 20), -4.001),
            "-nev 5 -which largest_magnitude -verify",
            "chebyshev single none 16", 3900, ("Chebyshev corrections", "Chebyshev corrections"),
            completeness="proved"),
    Problem("probe_stays_local", lambda: make.as_general_pencil(make.channel(30, 10, drift=1)),
            "-nev 3 -which largest_magnitude -max_memory 0.00001",
            "gmres double jacobi 2", 3200, ("mass matrix",), completeness="unchecked",
            reason="unchecked", warning="only the surroundings"),
    Problem("probe_stalls", exact_start,
            "-nev 1 -target 3.001 -pc_type none -inner davidson -block_size 1 -ncv 3",
            "davidson double none 1", 4200),
    Problem("probe_stalls_without_a_bound", lambda: make.with_massless_unknown(exact_start()),
            "-nev 1 -target 3.001 -pc_type jacobi -inner davidson -block_size 1 -ncv 3",
            "davidson double jacobi 1", 290, completeness="proved"),
    Problem("probe_stalls_where_nothing_is_factored",
            lambda: make.with_massless_unknown(exact_start()),
            "-nev 1 -target 3.001 -pc_type none -inner davidson -block_size 1 -ncv 3",
            "davidson double none 1", 290, completeness="unchecked", reason="unchecked",
            warning="did not converge"),
    Problem("probe_stalls_without_inertia", lambda: make.with_massless_unknown(exact_start()),
            "-nev 1 -target 3.001 -pc_type jacobi -inner davidson -block_size 1 -ncv 3"
            " -max_memory 1e-5",
            "davidson double jacobi 1", 290, completeness="unchecked", reason="unchecked",
            warning="did not converge"),
    Problem("inertia_shows_a_missed_value",
            lambda: make.with_exact_start(make.laplacian(20, 15), target=3, place=1),
            "-nev 1 -target 3 -pc_type none -inner davidson -block_size 1 -ncv 3 -verify",
            "davidson double none 1", 140, completeness="unchecked", reason="unchecked",
            warning="inertia shows 1 wanted"),
    # Kinds of problem
    Problem("semidefinite_low_end",
            lambda: make.with_massless_rows(make.laplacian(20, 18), every=3),
            "-nev 4",
            "davidson double cholesky 8", 65, ("iteration 0: factorization",)),
    Problem("semidefinite_high_end",
            lambda: make.with_massless_rows(make.laplacian(20, 18), every=3),
            "-nev 4 -which largest_real -verify",
            "davidson double cholesky 8", 60, ("B is singular",), completeness="proved"),
    Problem("semidefinite_by_minres",
            lambda: make.with_massless_rows(make.laplacian(20, 18), every=3),
            "-nev 4 -which largest_real -inner minres",
            "minres double cholesky 4", 1700, ("mass matrix", "forecast to be faster"),
            completeness="proved"),
    Problem("semidefinite_near_target",
            lambda: make.with_massless_rows(make.laplacian(20, 18), every=3),
            "-nev 20 -target 1",
            "davidson double cholesky 16", 200, ("near a target",)),
    Problem("general_pencil", lambda: make.as_general_pencil(make.random_sparse(300, seed=2)),
            "-nev 6 -which largest_magnitude",
            "davidson double none 7", 6500, ("Arnoldi steps",)),
    Problem("general_pencil_with_singular_mass",
            lambda: make.with_massless_rows(make.channel(20, 18, drift=1), every=3),
            "-nev 4 -which smallest_real",
            "gmres double lu 4", 50, ("near a target", "B is singular")),
    Problem("complex_hermitian", lambda: make.magnetic_cylinder(30, 12),
            "-nev 3 -verify",
            "chebyshev single none 8", 1100, ("Chebyshev corrections",), completeness="proved",
            needs=(COMPLEX,)),
    Problem("complex_semidefinite",
            lambda: make.with_massless_rows(make.magnetic_cylinder(20, 12), every=3),
            "-nev 3",
            "davidson double cholesky 8", 65, ("iteration 0: factorization",), needs=(COMPLEX,)),
    Problem("complex_target", lambda: make.channel(30, 10, drift=1),
            "-nev 3 -target 1+0.5i",
            "davidson double lu 4", 120, ("near a target",), needs=(COMPLEX,)),
    Problem("penalty_rows", lambda: make.with_penalties(make.laplacian(20, 20), every=7),
            "-nev 4",
            "chebyshev single none 8", 1200, ("Chebyshev corrections",)),
    Problem("deflation", lambda: make.with_lowest_deflated(make.laplacian(20, 15), 3),
            "-nev 4",
            "chebyshev single none 8", 1200, ("Chebyshev corrections",)),
    Problem("start_vectors", lambda: make.with_close_start(make.finite_elements(30, 15), 8),
            "-nev 4 -pc_type none",
            "minres double none 8", 580),
    Problem("chebyshev_on_two_ranks", lambda: make.laplacian(12, 11, 10),
            "-nev 4",
            "chebyshev single none 8", 1200, ("Chebyshev corrections",), ranks=2),
    Problem("cholesky_on_two_ranks", lambda: make.finite_elements(20, 15),
            "-nev 3 -target 0.3 -verify",
            "davidson double cholesky 8", 88, ("near a target",), completeness="proved", ranks=2),
    # Reactions
    Problem("preconditioner_dropped", lambda: make.laplacian(30, 20),
            "-nev 3 -target 1 -max_memory 0.0005",
            "minres double none 2", 39000, ("preconditioner bjacobi", "dropped")),
    Problem("cholesky_at_the_high_end", lambda: make.finite_elements(200, 10),
            "-nev 3 -which largest_real",
            "davidson double cholesky 8", 1100,
            ("mass matrix", "forecast to be faster")),
    # The first shift, a hair below this target, is exactly the eigenvalue 0.
    Problem("shift_leaves_an_eigenvalue",
            lambda: make.side_by_side(make.shifted(make.laplacian(20, 15), -1),
                                      make.shifted(make.line(1), -2)),
            "-nev 3 -target 7.000000700000069e-11",
            "davidson double cholesky 8", 120, ("factorization at -7e-09",)),
    Problem("empty_row_set_aside",
            lambda: make.with_loose_unknown(make.finite_elements(15, 12)),
            "-nev 3",
            "davidson double cholesky 8", 100, ("iteration 0: factorization",)),
    Problem("chebyshev_given_up", lambda: make.channel(100, 6, drift=0.1),
            "-nev 3 -which largest_real -pc_type none",
            "davidson double none 4", 1400, ("Chebyshev corrections", "no Chebyshev corrections")),
    Problem("forced_chebyshev_falls_to_degree_one", lambda: make.random_sparse(400, seed=1),
            "-nev 4 -which largest_real -inner chebyshev",
            "chebyshev double none 5", 4200, ("degree 1",)),
    Problem("minres_to_gmres", lambda: make.rotated(np.geomspace(1e-3, 1, 400), seed=1),
            "-nev 3 -pc_type ilu",
            "gmres double ilu 8", 2200, ("preconditioner is indefinite",)),
    Problem("values_near_the_shift_first",
            lambda: make.rotated(make.scattered(100, seed=4), seed=1, shear=30),
            "-nev 4 -which largest_real -inner gmres",
            "gmres double lu 4", 4600, ("near the shift first",)),
    Problem("larger_basis", lambda: make.with_massless_rows(make.laplacian(20, 18), every=3),
            "-nev 20 -target 1 -block_size 1 -method jd",
            "davidson double cholesky 1", 950, ("near a target", "larger basis"),
            completeness="proved"),
    Problem("gmres_after_arnoldi", lambda: make.channel(130, 3, drift=0.5),
            "-nev 1 -which smallest_real -pc_type none -ncv 5",
            "gmres single none 8", 3500, ("Arnoldi steps", "Arnoldi steps stalled")),
    Problem("double_precision", lambda: make.laplacian(3000),
            "-nev 3 -pc_type none",
            "chebyshev double none 8", 42000, ("Chebyshev corrections", "double precision")),
    Problem("stagnation", lambda: make.laplacian(20, 15),
            "-nev 3 -target 3 -pc_type none -inner davidson -block_size 1 -ncv 3",
            "davidson double none 1", 250, completeness="unchecked", reason="stagnation"),
    Problem("tolerance_below_rounding", lambda: make.laplacian(20, 15),
            "-nev 3 -conv abs -tol 1e-18",
            "chebyshev single none 8", 1500, ("Chebyshev corrections",), reason="rounding"),
    Problem("block_halved_for_memory", lambda: make.laplacian(60, 50),
            "-nev 20 -max_memory 0.002 -pc_type none",
            "chebyshev single none 4", 15000, ("Chebyshev corrections",)),
]  # fmt: skip


def write_files(pencil, folder):
    """Returns the arguments that name them."""
    (folder / "a.petsc").write_bytes(petsc_sparse(pencil.a))
    arguments = ["a.petsc"]
    if pencil.mass is not None:
        (folder / "mass.petsc").write_bytes(petsc_sparse(pencil.mass))
        arguments += ["-mass", "mass.petsc"]
    for name, vectors in ("initial", pencil.initial), ("deflate", pencil.deflate):
        if vectors is not None:
            np.save(folder / f"{name}.npy", vectors)
            arguments += [f"-{name}", f"{name}.npy"]
    return arguments


def solve(bjd, problem, pencil, *further_options):
    """Fixes all else that the choices depend on: the device, the threads and the memory."""
    options = f"-device cpu -max_memory 1 -view {problem.options}"
    result = bjd.run(
        *write_files(pencil, bjd.folder),
        *re.sub(r"(?<!\S)-(?=[a-z])", "-bjd_", options).split(),
        *further_options,
        *("-report", "report.json"),
        ranks=problem.ranks,
        env={"OMP_NUM_THREADS": "1"},
    )
    if result.status in (0, 2, 3):
        result.report = json.loads((bjd.folder / "report.json").read_text(encoding="utf-8"))
    return result


def method_of(result):
    return "{inner} {inner_precision} {pc} {block_size}".format(**result.report["method"])


def choices_of(result):
    return re.findall(r"chosen: (.*)", result.stdout)


def describe(result):
    """The lines of a record."""
    report = result.report
    if not report:
        return [f"status {result.status}", *result.stderr.splitlines()]
    return [
        f"status {result.status}, {report['reason']}, completeness {report['completeness']}",
        *re.findall(r"extraction: .*", result.stdout),
        f"method: {method_of(result)}",
        *(f"chosen: {choice}" for choice in choices_of(result)),
        *(f"warning: {warning}" for warning in report["warnings"]),
        f"{report['outer_iterations']} iterations, {report['matvecs']} products",
    ]


def print_record(build, *words):
    names = list(itertools.takewhile(lambda word: not word.startswith("-"), words))
    by_name = {problem.name: problem for problem in PROBLEMS}
    os.environ["BJD_BUILD"] = str(Path(build).resolve())
    for name in names or by_name:
        problem = by_name[name]
        with tempfile.TemporaryDirectory() as folder:
            bjd = Program("bjd", Path(folder))
            result = solve(bjd, problem, problem.pencil(), *words[len(names) :])
        print("\n".join(f"{name}: {line}" for line in describe(result)), flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print_record(*sys.argv[1:])
