"""The bjd program: options, reports, output files, statuses, signals and the terminal."""

import json
import os
import pty
import resource
import signal
import stat
import subprocess

import numpy as np
import pytest

SMALL = ["-model", "laplace3d:3"]
# Unpreconditioned Davidson with one vector needs thousands of iterations for these.
SLOW = ["-model", "laplace3d:50", "-bjd_nev", 40, "-bjd_inner", "davidson", "-bjd_block_size", 1]
SLOW += ["-bjd_pc_type", "none"]


def test_alone_it_prints_a_short_usage(bjd):
    result = bjd.run()
    assert result.status == 1
    assert "Examples" in result.stdout
    assert result.stdout.count("\n") < 15


def test_help_has_our_options_and_not_petscs(bjd):
    result = bjd.run("-help", ranks=2)
    assert result.status == 0
    assert result.stdout.count("-mass FILE") == 1
    assert "-bjd_nev" in result.stdout
    assert result.stdout.count("-bjd_monitor") == 1
    assert "-malloc_debug" not in result.stdout
    assert result.stdout.count("\n") < 80


def test_version(bjd):
    result = bjd.run("--version")
    assert result.status == 0
    assert all(word in result.stdout for word in ("bjd 0.", "PETSc 3.", "scalars", "CUDA"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.mtx"], "absent.mtx: cannot open the file: No such file"),
        ([*SMALL, "-bjd_nevv", 3], "unknown option -bjd_nevv"),
        ([*SMALL, "-bjd_pc_typ", "sor"], "did you mean -bjd_pc_type"),
        ([*SMALL, "-bjd_nev", 28], "nev"),
        ([*SMALL, "-operator", "inverse"], "transpose, laplacian or normalized_laplacian"),
        ([*SMALL, "-report"], "-report needs a value"),
        ([*SMALL, "-vectors", "x.txt"], ".mtx, .npy or .petsc"),
        ([*SMALL, "-options_file", "absent.txt"], "absent.txt"),
        ([*SMALL, "a.mtx"], "choose one"),
        (["a.mtx", "b.mtx"], "unexpected argument 'b.mtx'"),
        (["absent.mtx", "-report", "absent/r.json"], "absent/r.json: cannot write the file"),
        (["absent.mtx", "-bjd_view", ":absent/view"], "absent/view: cannot write the file"),
        (["absent.mtx", "-bjd_view", ":view:nonsense"], "nonsense"),
        (["absent.mtx", "-bjd_view", ":log", "-bjd_monitor", ":log"], "would overwrite 'log'"),
        (["absent.mtx", "-bjd_monitor", "log"], "as in -bjd_monitor :log"),
        (["-model", "laplace3d:100000"], "laplace3d:100000: "),
    ],
)
def test_bad_request(bjd, arguments, cause):
    assert cause in bjd.refusal(*arguments, ranks=2)


@pytest.mark.parametrize(
    "arguments",
    [
        ["a.mtx", "-vectors", "./a.mtx"],
        ["-bjd_monitor", "a.mtx"],
        ["a.mtx", "-bjd_monitor", ":a.mtx"],
        ["a.mtx", "-bjd_view", "ascii:./a.mtx:ascii_info"],
    ],
    ids=str,
)
def test_the_matrix_is_never_overwritten(bjd, write_matrix, arguments):
    path = write_matrix(np.eye(3))
    before = path.read_bytes()
    bjd.refusal(*arguments)
    assert path.read_bytes() == before


def test_monitor_and_view_go_to_files(bjd, tmp_path):
    result = bjd.solve(*SMALL, "-bjd_monitor", ":monitor", "-bjd_view", ":view", ranks=2)
    assert "residual" in (tmp_path / "monitor").read_text()
    assert (tmp_path / "view").read_text().count("BJD Object") == 1
    assert "BJD" not in result.stdout


def test_the_monitor_shows_the_tested_residual(bjd):
    result = bjd.solve(*SMALL, "-bjd_monitor")
    first = result.report["history"][0]
    shown = first["tested_residuals"][first["converged"]]
    assert f"residual {shown:.2e}" in result.stdout.splitlines()[0]
    ends = result.report["history"][-1]["tested_residuals"][: len(result.values)]
    assert 0 < max(ends) <= 1e-8


def test_the_monitor_speaks_during_a_long_step(bjd):
    question = "-model anderson:70 -bjd_target 0 -bjd_pc_type none -bjd_device cpu"
    result = bjd.solve(*question.split(), "-bjd_max_seconds", 3, "-bjd_monitor", status=3)
    assert "still at work" in result.stdout


def test_options_that_petsc_reads_late_are_accepted(bjd):
    late = ["-log_view", "-mat_type", "dense", "-bjd_mg_levels_ksp_max_it", 1]
    result = bjd.solve(*SMALL, *late, env={"PETSC_OPTIONS": "-ksp_type cg"})
    assert "MatAssemblyEnd" in result.stdout
    assert "-bjd_mg_levels_ksp_max_it was not used" in result.stderr
    assert "-ksp_type" not in result.stderr


def test_report_and_table(bjd):
    result = bjd.solve("-model", "laplace3d:12", "-bjd_nev", 4, ranks=2)
    report, line = result.report, 2 - 2 * np.cos(np.pi * np.array([1, 2]) / 13)
    assert np.allclose(result.values, [3 * line[0], *3 * [2 * line[0] + line[1]]], rtol=1e-9)
    expected = {
        "format_version": 1,
        "kind": "solve",
        "matrix": {"name": "laplace3d:12", "operator": "matrix", "rows": 1728, "nonzeros": 11232},
        "converged": True,
        "which": "smallest_real",
        "problem": "hermitian",
        "pair_converged": 4 * [True],
        "resumed_at": 0,
    }
    assert {key: report[key] for key in expected} == expected
    assert report["method"]["ranks"] == 2
    assert len(report["history"]) == report["outer_iterations"] > 0
    for count in ("halo_exchanges", "reductions"):
        assert 0 < sum(step[count] for step in report["history"]) <= report[count]
    assert 0 < report["history"][-1]["seconds"] <= report["solve_seconds"]
    assert report["peak_memory_bytes"] > 1e6
    assert "smallest_real" in result.stdout
    assert all(f"{value:.15e}" in result.stdout for value in result.values)
    assert result.stderr == ""


def test_file_names_stay_text(bjd, write_matrix):
    name = 'é "行"\\\t\n%s '
    path = write_matrix(np.eye(2))
    path = path.rename(path.with_name(name + os.fsdecode(b"\xff")))
    assert bjd.solve(path.name).report["matrix"]["name"] == name + "\\xff"


def test_hand_over_for_a_complex_target_or_mass(bjd, write_matrix, tmp_path, needs_complex):
    a = write_matrix(np.diag([1.0, 2, 3]))
    (tmp_path / "options").write_text("# nearest\n-bjd_nev 1\n-bjd_target 2.1+1i\n")
    result = bjd.solve(a, "-options_file", "options", ranks=2)
    assert (result.report["scalar"], result.report["target"]) == ("complex", [2.1, 1])
    assert np.allclose(result.values, [2])
    result = bjd.solve(a, "-mass", write_matrix(2j * np.eye(3), "b.mtx"))
    assert np.allclose(result.values, [-1.5j, -1j, -0.5j])


def test_iteration_limit_gives_status_3_and_marked_pairs(bjd):
    result = bjd.solve(*SLOW, "-bjd_nev", 2, "-bjd_max_it", 2, status=3)
    assert (result.report["converged"], result.report["reason"]) == (False, "iterations")
    assert result.stdout.count("  not converged") == result.vectors.shape[1] > 0


def test_tolerance_out_of_reach_gives_status_2(bjd):
    tolerance = ["-bjd_conv", "abs", "-bjd_tol", 1e-30]
    result = bjd.solve("-model", "laplace3d:8", "-bjd_nev", 1, *tolerance, status=2)
    assert not result.report["converged"]
    assert "not converged" in result.stderr


def test_output_keeps_a_link_and_its_permissions(bjd, tmp_path):
    (tmp_path / "kept.json").touch(0o600)
    (tmp_path / "report.json").symlink_to("kept.json")
    bjd.solve(*SMALL)
    assert (tmp_path / "report.json").is_symlink()
    assert stat.S_IMODE((tmp_path / "kept.json").stat().st_mode) == 0o600
    assert sorted(os.listdir(tmp_path)) == ["kept.json", "report.json", "vectors.npy"]


def test_failed_write_keeps_the_old_file_and_the_result(bjd, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    (tmp_path / "x.mtx").write_text("old")
    files = ["-vectors", "x.mtx", "-report", "r.json"]
    # Open MPI 5's shared memory is a file, too.
    how = {"preexec_fn": limit_file_size, "env": {"OMPI_MCA_btl": "self"}}
    result = bjd.run("-model", "laplace3d:12", "-bjd_nev", 4, *files, **how)
    assert (result.status, result.stderr) == (
        1,
        "bjd: x.mtx: cannot write the file: File too large\n",
    )
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["converged"], report["reason"]) == (False, "output")
    assert f"{report['eigenvalues'][3][0]:.15e}" in result.stdout
    assert (tmp_path / "x.mtx").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["r.json", "x.mtx"]


@pytest.mark.parametrize(
    ("number", "ranks"), [(signal.SIGTERM, 1), (signal.SIGINT, 1), (signal.SIGUSR1, 2)]
)
def test_progress_on_a_terminal_then_a_signal(bjd, tmp_path, number, ranks):
    screen, terminal = pty.openpty()
    process = bjd.start(
        *SLOW, "-report", "r.json", ranks=ranks, stderr=terminal, env={"TERM": "xterm"}
    )
    os.close(terminal)
    shown = b""
    while b"pairs converged, residual" not in shown:
        shown += os.read(screen, 1000)  # raises once the program has ended
    process.send_signal(number)
    result = bjd.finish(process)
    os.close(screen)
    assert result.status == 3
    assert json.loads((tmp_path / "r.json").read_text())["reason"] == "interrupted"


def test_a_signal_after_an_error_changes_nothing(bjd):
    """mpirun sends one to the ranks that are still in MPI_Finalize() when the first has ended."""
    source = "#include <signal.h>\nint MPI_Finalize(void) { return raise(SIGTERM); }\n"
    library = bjd.folder / "late_signal.so"
    compiler = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(compiler, input=source, text=True, check=True)
    assert "cannot open" in bjd.refusal("absent.mtx", env={"LD_PRELOAD": str(library)})


def test_table_does_not_follow_the_progress_on_its_line(bjd):
    screen, terminal = pty.openpty()
    how = {"stdout": terminal, "stderr": terminal, "env": {"TERM": "xterm"}}
    process = bjd.start(*SLOW, ranks=2, **how)
    os.close(terminal)
    shown = b""
    while b"pairs converged, residual" not in shown:
        shown += os.read(screen, 1000)
    process.send_signal(signal.SIGUSR1)
    while b"Loaded in" not in shown:
        shown += os.read(screen, 1000)
    bjd.finish(process)
    os.close(screen)
    assert b"\r\033[KMatrix" in shown


def test_no_progress_in_a_log(bjd):
    result = bjd.run(*SLOW, "-bjd_max_seconds", 1, ranks=2)
    assert result.status == 3
    assert "time limit" in result.stderr
    assert "Solving" not in result.stderr + result.stdout
    assert "\033" not in result.stderr + result.stdout
