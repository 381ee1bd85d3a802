"""What configure accepts, and the licences that the wheel declares."""

import email
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BJD_BUILD"])


def output(*command, **how):
    return subprocess.run(command, capture_output=True, text=True, check=True, **how).stdout


def made_with(variable):
    return re.search(rf"^{variable} = *(.*)", (BUILD / "Makefile").read_text(), re.MULTILINE)[1]


@pytest.mark.parametrize(("version", "cause"), [("5.2.1", "older than 5.3"), ("9.9.9", "not the")])
def test_unfit_mumps_is_refused(tmp_path, version, cause):
    if not made_with("MUMPS_LIBS") or (TOP / "config.status").exists():
        pytest.skip("that takes MUMPS, and a build outside the sources")
    flags = shlex.split(made_with("PETSC_REAL_CFLAGS") or made_with("PETSC_COMPLEX_CFLAGS"))
    macros = output("cpp", "-dM", *flags, input="#include <petscpkg_version.h>")
    if cause == "not the" and "MUMPS" not in macros:
        pytest.skip("PETSc has no MUMPS")
    options = shlex.split(output(BUILD / "config.status", "--config"))
    options += ["--without-cuda", "--without-slepc"]
    options += [f'CPPFLAGS=-include {tmp_path}/version.h {made_with("CPPFLAGS")}', "--with-mumps"]
    (tmp_path / "version.h").write_text(f'#define MUMPS_VERSION "{version}"\n')
    with pytest.raises(subprocess.CalledProcessError) as failure:
        output(TOP / "configure", *options, cwd=tmp_path)
    assert f"MUMPS {version} is {cause}" in failure.value.stderr


def test_blackwell_is_built_where_nvcc_knows_it():
    if not made_with("NVCC_CFLAGS") or "cuda-arch" in output(BUILD / "config.status", "--config"):
        pytest.skip("the build does not have the default GPU code")
    known = output(*shlex.split(made_with("NVCC")), "--list-gpu-code").split()
    targets = set(re.findall(r"code=(\w+)", made_with("NVCC_CFLAGS")))
    assert targets == {"sm_80", "sm_90", "compute_90"} | {"sm_100", "sm_120"}.intersection(known)


def test_metadata_names_the_licences_of_the_notice(tmp_path):
    (tmp_path / "licenses/petsc").mkdir(parents=True)
    (tmp_path / "licenses/petsc/khash.txt").touch()
    shutil.copy(TOP / "docs/wheel-notice.txt", tmp_path / "licenses/NOTICE.txt")
    body = "Text\n\nLicense-File: in the description\n"
    fields = "Name: bjd\nLicense-Expression: BSD-2-Clause\nLicense-File: LICENSE\n\n"
    (tmp_path / "METADATA").write_text(fields + body)
    output(TOP / "scripts/declare-licences", tmp_path)
    metadata = email.message_from_string((tmp_path / "METADATA").read_text())
    (expression,) = metadata.get_all("License-Expression")
    names = expression.split(" AND ")
    assert {"BSD-2-Clause", "MIT", "LGPL-2.1-or-later", "Apache-2.0"} < set(names)
    assert all(re.fullmatch(r"[\w.-]+( WITH [\w.-]+)?", name) for name in names)
    assert metadata.get_all("License-File") == ["NOTICE.txt", "petsc/khash.txt"]
    assert (metadata["Name"], metadata.get_payload()) == ("bjd", body)
