"""Stopping, killing and resuming a solve, and checkpoints that must be refused."""

import contextlib
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

SAVE = ("-bjd_checkpoint", "saved")
GRID = ("-model", "laplace3d:10")


def grid_values(side, count):
    line = 2 - 2 * np.cos(np.pi * np.arange(1, side + 1) / (side + 1))
    return np.sort(np.add.outer(np.add.outer(line, line), line), axis=None)[:count]


def test_resume_elsewhere_for_more_pairs_and_digits(bjd):
    first = bjd.solve(*GRID, *SAVE, "-bjd_nev", 2, "-bjd_tol", 1e-5, "-bjd_reorder", "bfs")
    assert first.report["resumed_at"] == 0
    more = (*GRID, *SAVE, "-bjd_nev", 20, "-bjd_tol", 1e-11)
    second = bjd.solve(*more, "-bjd_partition", "metis", ranks=3)
    assert second.report["resumed_at"] == first.report["outer_iterations"]
    np.testing.assert_allclose(second.values, grid_values(10, 20), rtol=1e-12)
    # The vectors came back in the right rows, so nothing is left to do.
    third = bjd.solve(*more, ranks=2)
    assert third.report["history"][0]["converged"] >= 20
    assert sorted(path.name for path in bjd.folder.glob("saved*")) == ["saved"]


@pytest.mark.parametrize(
    "problem",
    ["laplace3d:10 -bjd_inner minres", "convdiff3d:8", "anderson:7 -bjd_target 0.1"],
)
def test_short_runs_add_up(bjd, problem):
    arguments = ("-model", *problem.split(), "-bjd_nev", 4)
    whole = bjd.solve(*arguments)
    limit = whole.report["outer_iterations"] // 6 + 1
    for _ in range(30):
        status = bjd.run(*arguments, *SAVE, "-bjd_max_it", limit).status
        if status != 3:
            break
    assert status == 0
    np.testing.assert_allclose(bjd.solve(*arguments, *SAVE).values, whole.values, rtol=1e-7)


def saved_vectors(bjd, rows):
    return np.fromfile(bjd.folder / "saved", offset=224).reshape(-1, rows).T


@pytest.mark.parametrize(
    ("problem", "first_status"),
    [
        ("laplace3d:10", 0),
        ("laplace3d:10 -bjd_inner minres -bjd_block_size 4 -bjd_max_it 25", 3),
        ("laplace3d:4", 0),  # in the whole space
        ("anderson:7 -bjd_which largest_magnitude", 0),
        ("anderson:7 -bjd_target 0.1", 0),
        ("convdiff3d:8", 0),
    ],
)
def test_fewer_pairs_lose_none(bjd, problem, first_status):
    arguments = ("-model", *problem.split(), *SAVE)
    first = bjd.solve(*arguments, "-bjd_nev", 50, status=first_status)
    paid = first.vectors[:, first.report["pair_converged"]]
    assert paid.shape[1] > 10
    counts = []
    for options in 2 * ["-bjd_nev 2 -bjd_tol 1e-12 -bjd_max_it 2", "", "-bjd_nev 2 -bjd_max_it 1"]:
        assert bjd.run(*arguments, *options.split()).status in (0, 3)
        basis = saved_vectors(bjd, len(paid))
        lost = paid - basis @ np.linalg.lstsq(basis, paid, rcond=None)[0]
        assert np.linalg.norm(lost, axis=0).max() < 1e-5, options
        counts.append(basis.shape[1])
    # The file does not grow, but for the pairs of a second end, which are found anew.
    assert counts[4] == counts[1] or "largest_magnitude" in problem


def kill_session(leader):
    """mpirun gives each rank its own process group, but they stay in its session."""
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(int(entry.name)) == leader:
                os.kill(int(entry.name), signal.SIGKILL)


def test_sigkill_at_random_moments(bjd):
    # A basis of a few vectors and no inner steps make many iterations, each of which is saved.
    problem = ("-model", "laplace3d:24", "-bjd_nev", 4)
    slow = ("-bjd_inner", "davidson", "-bjd_pc_type", "none", "-bjd_checkpoint_seconds", 1e-9)
    saved, moments = bjd.folder / "saved", random.Random(1)

    def version():
        return saved.stat().st_mtime_ns if saved.exists() else None

    for ranks in (1, 3, 2, 1):
        before, deadline = version(), time.monotonic() + 60
        process = bjd.start(*problem, *SAVE, *slow, ranks=ranks, start_new_session=True)
        while version() == before and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.002)
        time.sleep(moments.uniform(0, 0.03))
        kill_session(process.pid)
        assert bjd.finish(process).status != 1
        assert version() != before
    resumed = bjd.solve(*problem, *SAVE, ranks=2)
    assert resumed.report["resumed_at"] >= 4
    np.testing.assert_allclose(resumed.values, bjd.solve(*problem).values, rtol=1e-11)
    np.testing.assert_allclose(resumed.values, grid_values(24, 4), rtol=1e-11)


def test_other_problems_are_refused(bjd, write_matrix):
    matrix = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(300, 300)).tolil()
    same = write_matrix(matrix)
    bjd.solve(same, *SAVE, "-bjd_target", 1)
    contents = (bjd.folder / "saved").read_bytes()
    rounded = write_matrix(matrix * (1 + 2**-51), "rounded.mtx")
    matrix[5, 5] += 1e-9
    np.save(bjd.folder / "ones.npy", np.ones((300, 1)))
    for arguments, cause in [
        ((write_matrix(matrix, "other.mtx"), "-bjd_target", 1), "the matrix"),
        ((same, "-bjd_target", 1, "-mass", same), "mass matrix"),
        ((same, "-bjd_target", 1, "-deflate", "ones.npy"), "deflated"),
        ((same, "-bjd_target", 1.5), "-bjd_target 1 resumes it"),
        ((same,), "-bjd_which target_magnitude"),
    ]:
        assert cause in bjd.refusal(*arguments, *SAVE)
        assert (bjd.folder / "saved").read_bytes() == contents
    assert bjd.solve(rounded, *SAVE, "-bjd_target", 1).report["resumed_at"] > 0


def test_damage_is_refused(bjd):
    bjd.solve(*GRID, *SAVE)
    saved = bjd.folder / "saved"
    good = saved.read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in (8, 40, len(good) - 8)]
    for damaged in [b"", good[:100], good[:-8], *flipped]:
        saved.write_bytes(damaged)
        assert "damaged" in bjd.refusal(*GRID, *SAVE)
        assert saved.read_bytes() == damaged


def test_unusable_names(bjd):
    assert "Cannot write" in bjd.refusal(*GRID, "-bjd_checkpoint", "missing/saved")
    assert "needs the name" in bjd.refusal(*GRID, "-bjd_checkpoint")
    assert "saved" in bjd.refusal(*GRID, *SAVE, "-report", "saved")


def test_the_former_default_end_is_named(bjd, write_matrix):
    rounded = write_matrix(sp.diags([-1, np.arange(300), -1 - 1e-7], [-1, 0, 1], (300, 300)))
    bjd.solve(rounded, *SAVE, "-bjd_which", "largest_magnitude")
    assert "-bjd_which largest_magnitude resumes it" in bjd.refusal(rounded, *SAVE)


FULL_DISK = {
    # MPI's own files would exceed the limit too.
    "env": {"OMPI_MCA_ess_singleton_isolated": "1", "PMIX_MCA_gds": "hash", "OMPI_MCA_btl": "self"},
    "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)),
}


def test_a_full_disk_keeps_the_last_checkpoint(bjd):
    bjd.solve(*GRID, *SAVE, "-bjd_max_it", 1, status=3)
    contents = (bjd.folder / "saved").read_bytes()
    result = bjd.run(*GRID, *SAVE, **FULL_DISK)
    assert result.status == 0
    assert "could not be written" in result.stderr
    assert (bjd.folder / "saved").read_bytes() == contents
    assert not (bjd.folder / "saved.partial").exists()


def test_an_unsaved_stop_is_a_failure_and_told_at_once(bjd):
    slow = ("-bjd_inner", "davidson", "-bjd_block_size", 1, "-bjd_max_it", 3, "-bjd_monitor")
    arguments = ("-model", "laplace3d:14", "-bjd_nev", 2, *SAVE, *slow, "-report", "r")
    result = bjd.run(*arguments, stderr=subprocess.STDOUT, **FULL_DISK)
    assert result.status == 1
    assert result.stdout.index("iteration 1 could not be written") < result.stdout.index("3 BJD")
    assert result.stdout.count("iteration 1 could not be written") == 1
    assert "checkpoint saved could not be written" in result.stdout.splitlines()[-1]
    report = json.loads((bjd.folder / "r").read_text())
    assert (report["reason"], len(report["eigenvalues"])) == ("output", 2)


def test_a_file_of_version_1(bjd):
    """Written by: bjd -model laplace3d:7 -bjd_nev 1 -bjd_block_size 1 -bjd_ncv 4 -bjd_max_it 2"""
    shutil.copyfile(Path(__file__).with_name("version1.checkpoint"), bjd.folder / "saved")
    result = bjd.solve("-model", "laplace3d:7", "-bjd_nev", 4, *SAVE)
    assert result.report["resumed_at"] == 2
    np.testing.assert_allclose(result.values, grid_values(7, 4), rtol=1e-11)


def test_a_file_of_version_2_is_checked_anew(bjd):
    """Written by: bjd -model laplace3d:6 -bjd_interval 1,1.9 -bjd_pc_type none"""
    shutil.copyfile(Path(__file__).with_name("version2.checkpoint"), bjd.folder / "saved")
    question = ("-model", "laplace3d:6", "-bjd_interval", "1,1.9", "-bjd_pc_type", "none")
    result = bjd.solve(*question, *SAVE)
    assert (result.report["resumed_at"], result.report["certificate"]) == (15, "bound")
    np.testing.assert_allclose(result.values, grid_values(6, 7)[1:], rtol=1e-11)
