"""Output files: nothing is lost by writing them, and nothing opened to others."""

import fcntl
import os
import stat
import struct
import time
from pathlib import Path

import numpy as np
import pytest

SMALL = ["-model", "laplace3d:3"]
ACL = "system.posix_acl_access"
replacing = pytest.mark.parametrize("option", ["-vectors", "-report", "-bjd_checkpoint"])


def access_list(user):
    """user::rw-, user:USER:rw-, group::---, mask::rw-, other::---, as Linux stores it."""
    entries = [(1, 6, -1), (2, 6, user), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def set_list(path, attribute, user):
    try:
        os.setxattr(path, attribute, access_list(user))
    except OSError:
        pytest.skip("the file system has no access control lists")


def write(bjd, option, name="x.npy", **how):
    result = bjd.run(*SMALL, option, name, **how)
    assert result.status == 0, result.stderr
    return bjd.folder / name


@replacing
def test_group_and_access_list_are_kept(bjd, option):
    groups = set(os.getgroups() if os.geteuid() else [4321]) - {os.getegid()}
    group = min(groups, default=os.getegid())
    path = write(bjd, option)
    os.chown(path, -1, group)
    set_list(path, ACL, 1234)
    before = path.stat()
    after = write(bjd, option, ranks=2).stat()
    assert after.st_ino != before.st_ino
    assert (after.st_gid, after.st_mode) == (group, before.st_mode)
    assert os.getxattr(path, ACL) == access_list(1234)


def test_the_folders_default_list_does_not_open_a_replaced_file(bjd):
    path = write(bjd, "-report")
    path.chmod(0o640)
    set_list(bjd.folder, "system.posix_acl_default", 1234)
    write(bjd, "-report")
    assert ACL not in os.listxattr(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert ACL in os.listxattr(write(bjd, "-report", "new.json"))


@replacing
def test_the_next_run_removes_what_a_killed_one_left(bjd, option):
    (bjd.folder / "x.npy.partial").write_text("cut off")
    write(bjd, option)
    assert os.listdir(bjd.folder) == ["x.npy"]


def test_a_living_writer_is_waited_for(bjd):
    partial = bjd.folder / "r.json.partial"
    with partial.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        process = bjd.start(*SMALL, "-report", "r.json")
        waiting = f"-> FLOCK  ADVISORY  WRITE {process.pid} "
        while process.poll() is None and waiting not in Path("/proc/locks").read_text():
            time.sleep(0.02)
        assert process.poll() is None
        partial.rename(bjd.folder / "r.json")
    assert bjd.finish(process).status == 0
    assert "eigenvalues" in (bjd.folder / "r.json").read_text()


def test_longest_name_and_link_to_a_file_yet_to_be_made(bjd):
    name = 251 * "x" + ".npy"
    (bjd.folder / "link.npy").symlink_to(name)
    assert write(bjd, "-vectors", "link.npy").is_symlink()
    assert np.load(bjd.folder / name).shape == (27, 6)


@pytest.mark.parametrize(
    ("arguments", "victim"),
    [
        ("-bjd_monitor :link", "a.mtx"),
        ("-log_view :a.mtx", "a.mtx"),
        ("-log_view :a.mtx::append", "a.mtx"),
        ("-mat_view binary:link", "a.mtx"),
        ("-options_view :link", "a.mtx"),
        ("-citations a.mtx", "a.mtx"),
        ("-history link", "a.mtx"),
        ("-bjd_view :${STEM}.mtx", "a.mtx"),
        ("-bjd_view :.\\a.mtx", "a.mtx"),
        ("-bjd_monitor :a.mtx.gz", "a.mtx"),
        ("-mass binaryoutput -mat_view binary", "binaryoutput"),
        ("-mass r.partial -report r", "r.partial"),
        ("-mass r.partial -bjd_checkpoint r", "r.partial"),
        ("-options_file o -report o", "o"),
        ("-options_file outer -bjd_monitor :o", "o"),
        ("-options_file ${STEM}.yaml -report a.yaml", "a.yaml"),
        ("-options_file_yaml a.yaml -report a.yaml", "a.yaml"),
        ("-report petscrc", "petscrc"),
    ],
)
def test_no_output_destroys_an_input(bjd, write_matrix, arguments, victim):
    os.link(write_matrix(np.eye(3)), bjd.folder / "link")
    texts = {"o": "-bjd_nev 1", "outer": "-options_file o", "a.yaml": "bjd_nev: 1", "petscrc": "#"}
    texts |= dict.fromkeys(["binaryoutput", "r.partial"], (bjd.folder / "a.mtx").read_text())
    for name, text in texts.items():
        (bjd.folder / name).write_text(text + "\n")
    before = (bjd.folder / victim).read_bytes()
    assert "would overwrite" in bjd.refusal("a.mtx", *arguments.split(), env={"STEM": "a"})
    assert (bjd.folder / victim).read_bytes() == before


def test_a_colon_in_a_viewers_name_empties_nothing(bjd):
    (bjd.folder / "a").write_text("kept")
    assert "'b.log' is no format" in bjd.refusal(*SMALL, "-bjd_monitor", ":a:b.log")
    assert (bjd.folder / "a").read_text() == "kept"


def test_a_view_may_be_appended_to_another(bjd):
    bjd.solve(*SMALL, "-bjd_monitor", ":log", "-log_view", ":log::append", ranks=2)
    assert all(word in (bjd.folder / "log").read_text() for word in ("residual", "MatAssembly"))


@pytest.mark.parametrize("option", ["-bjd_monitor", "-bjd_view", "-mat_view", "-log_view"])
def test_a_failed_view_gives_status_1_and_keeps_the_result(bjd, option):
    result = bjd.solve(*SMALL, "-bjd_nev", 1, option, ":/dev/full", status=1, ranks=2)
    assert result.stderr == "bjd: /dev/full: cannot write the file: No space left on device\n"
    assert result.report["pair_converged"] == [True]
    if option != "-log_view":  # which follows the report
        assert result.report["reason"] == "output"
