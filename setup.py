"""Has the autotools build make the extension modules, so that there is one list of sources.

$BJD_CONFIGURE holds further options for configure, and $BJD_BUILD names a build to use.
"""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

TOP = Path(__file__).resolve().parent


class BuildByMake(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        build = Path(os.environ.get("BJD_BUILD") or self.build_temp).resolve()
        if not (TOP / "configure").exists():
            subprocess.run(["autoreconf", "-i"], cwd=TOP, check=True)
        if not (build / "Makefile").exists():
            build.mkdir(parents=True, exist_ok=True)
            options = shlex.split(os.environ.get("BJD_CONFIGURE", ""))
            subprocess.run([TOP / "configure", "CFLAGS=-O3", *options], cwd=build, check=True)
        make = ["make", f"-j{len(os.sched_getaffinity(0))}", "python-modules"]
        make += [f"CYTHON={shlex.quote(sys.executable)} -m cython"]
        make += [f"PYTHON_INCLUDE={shlex.quote(sysconfig.get_path('include'))}"]
        subprocess.run(make, cwd=build, check=True)
        package = Path(self.get_ext_fullpath("bjd._real")).parent
        package.mkdir(parents=True, exist_ok=True)
        for module in (build / "src" / "python" / ".libs").glob("_*.so"):
            self.copy_file(str(module), str(package / f"{module.stem}.abi3.so"))


setup(
    version=re.findall(r"AC_INIT\(\[bjd\], \[(.*?)\]", (TOP / "configure.ac").read_text())[0],
    ext_modules=[Extension("bjd._real", [], py_limited_api=True)],
    cmdclass={"build_ext": BuildByMake},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
