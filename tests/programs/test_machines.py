"""Job scripts' settings, limits of the machine, and nodes that see different files."""

import os
import re
import resource
import shlex
import subprocess

import numpy as np
import pytest
import scipy.sparse as sp
from conftest import TIME_LIMIT


@pytest.mark.parametrize("component", ["ucx", "pt2pt"])
@pytest.mark.parametrize("model", ["laplace3d:32", "spin:16"])
def test_any_one_sided_component(bjd, component, model):
    arguments = ["-model", model, "-bjd_nev", 1]
    result = bjd.solve(*arguments, ranks=2, env={"OMPI_MCA_osc": component})
    assert result.values == pytest.approx(bjd.solve(*arguments).values)


@pytest.mark.parametrize(
    "variable", ["TMPDIR", "OMPI_MCA_orte_tmpdir_base", "OMPI_MCA_orte_top_session_dir"]
)
def test_runs_without_a_launcher_share_no_folder(bjd, tmp_path, monkeypatch, variable):
    """Files in the place of Open MPI's common folders stand for another run that removes them."""
    monkeypatch.delenv("OMPI_MCA_orte_top_session_dir", raising=False)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    host = os.uname().nodename.partition(".")[0]
    common = {scratch / f"ompi.{host}.{os.geteuid()}", scratch / "jf.0"}
    for path in common:
        path.touch()
    bjd.solve("-model", "laplace3d:4", env={variable: str(scratch)})
    assert set(scratch.iterdir()) == common


def test_little_address_space_gives_an_answer_or_a_sentence(bjd):
    def run(megabytes, *arguments):
        limits = (megabytes * 10**6,) * 2
        return bjd.run(
            *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limits)
        )

    # How much the libraries take depends on the build.
    least = next(size for size in range(100, 9000, 50) if run(size, "-version").status == 0)
    results = [run(least + more, "-model", "laplace3d:40") for more in (-50, 0, 50, 100, 900)]
    for result in results:
        assert result.status == 0 or re.search(r"ut of memory (while|for) .*[:;] ", result.stderr)
    assert (results[0].status, results[-1].status) == (1, 0)


@pytest.mark.parametrize("stack", ["8M", "1G"])
def test_no_thread_starts_without_room(bjd, stack):
    """OpenBLAS would hang, and OpenMP end the process."""
    env = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "4", "OMP_STACKSIZE": stack}

    def run(megabytes, *arguments):
        limits = (megabytes * 10**6,) * 2
        return bjd.run(
            *arguments, env=env, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limits)
        )

    least = next(size for size in range(100, 9000, 50) if run(size, "-version").status == 0)
    request = "-model", "laplace3d:14", "-bjd_target", 3.01, "-bjd_nev", 1
    results = [run(least + more, *request) for more in (50, 150, 250, 400)]
    assert all(result.status == 0 or "memory" in result.stderr for result in results)
    assert results[-1].status == 0


def test_floating_point_traps_spare_the_solver(bjd):
    request = "-model", "laplace3d:12", "-bjd_nev", 1
    assert bjd.solve(*request, "-fp_trap").values == pytest.approx(bjd.solve(*request).values)


def run_apart(bjd, *arguments):
    """Rank 0 works in the folder `first`, and rank 1 in `second`."""
    command = shlex.split(os.environ.get("MPIEXEC", "mpiexec"))
    for name in ("first", "second"):
        (bjd.folder / name).mkdir(exist_ok=True)
        command += ["-n", "1", "-wdir", str(bjd.folder / name), str(bjd.path), *arguments, ":"]
    return subprocess.run(command[:-1], capture_output=True, text=True, timeout=TIME_LIMIT)


def test_checkpoint_folder_that_is_not_shared(bjd):
    ended = run_apart(bjd, "-model", "laplace3d:8", "-bjd_checkpoint", "saved")
    assert ended.returncode == 1
    assert "rank 1" in ended.stderr and os.uname().nodename in ended.stderr
    assert "all nodes must share its folder" in ended.stderr


@pytest.mark.parametrize("unit", [1, 1j])
def test_file_that_only_the_first_rank_sees(bjd, write_matrix, needs_complex, unit):
    (bjd.folder / "first").mkdir()
    write_matrix(sp.diags(unit * np.arange(1.0, 31)), "first/a.mtx")
    ended = run_apart(bjd, "a.mtx", "-bjd_nev", "1", "-bjd_which", "largest_magnitude")
    assert ended.returncode == 0, ended.stderr
    assert "3.000000000000" in ended.stdout or "2.99999999999" in ended.stdout


def test_saves_leave_no_other_file(bjd):
    saves = ["-bjd_checkpoint", "saved", "-bjd_checkpoint_seconds", 1e-9]
    bjd.solve("-model", "laplace3d:10", *saves, ranks=2)
    assert sorted(path.name for path in bjd.folder.glob("*saved*")) == ["saved"]


def test_parts_of_a_grid(bjd):
    """Eight boxes of a cube meet in three planes, and slabs in seven."""
    bench = type(bjd)("bjd-bench", bjd.folder)
    result = bench.run("-model", "laplace3d:16", "-parts", 8)
    rows = {line.split()[1]: int(line.split()[2]) for line in result.stdout.splitlines()[-3:]}
    assert (rows["boxes"], rows["contiguous"]) == (2 * 3 * 16**2, 2 * 7 * 16**2)
    assert rows["boxes"] <= rows["metis"] < rows["contiguous"]


def test_gpu_without_code_is_passed_by(bjd):
    request = "-model", "laplace3d:48", "-bjd_nev", 1
    on_gpu = bjd.solve(*request)
    if ", cuda" not in on_gpu.stdout:
        pytest.skip("there is no GPU")
    # The driver then ignores the binaries and may not compile, as on a GPU older than the build.
    old = {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1", "CUDA_CACHE_DISABLE": "1"}
    result = bjd.solve(*request, env=old)
    assert "The CPU was used instead of the GPU: " in result.stderr
    assert result.values == pytest.approx(on_gpu.values, rel=1e-8)
    assert "-bjd_device cpu" in bjd.refusal(*request, "-bjd_device", "cuda", env=old)
