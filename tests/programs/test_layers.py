"""scripts/check-layers, on small source trees."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/check-layers"


def include(name):
    return f'#include "{name}"\n'


def function(name, callee):
    return f"void {callee}(void); void {name}(void) {{ {callee}(); }}\n"


STATE = "solver/solve/state.h"
SOUND = {
    "base/a.h": "",
    "base/a.c": include("base/a.h") + function("A", "Outside"),
    "block/dense.h": include("base/a.h"),
    "block/space.h": "",
    "matrix/m.c": include("base/a.h") + function("M", "A"),
    "solver/shared.h": "",
    "solver/policy/p.h": include("block/dense.h") + include("solver/shared.h"),
    "solver/solve/d.h": include("solver/policy/p.h") + include("block/space.h"),
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, ""),
        ({"base/a.c": include("b.h"), "base/b.h": include("base/a.h")}, "a circle"),
        ({"base/b.c": function("Outside", "A")}, "src/base/b.c uses A of src/base/a.c"),
        ({"base/b.h": include("block/space.h")}, "against the layers: src/base/b.h"),
        ({"matrix/m.h": include("block/space.h")}, "against the layers: src/matrix/m.h"),
        ({"block/b.c": function("B", "M")}, "against the layers: src/block/b.c uses M"),
        ({"solver/basis/b.h": include("solver/policy/p.h")}, "against the layers"),
        ({"solver/shared.h": include("block/space.h")}, "hidden from the policy"),
        ({STATE: "", "solver/api/a.h": include(STATE)}, "private"),
        ({"solver/attic/x.h": ""}, "in no layer"),
    ],
)
def test_findings(tmp_path, change, message):
    for name, text in (SOUND | change).items():
        for top in ("src", "build/src"):
            (tmp_path / top / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / name).write_text(text)
    for source in tmp_path.glob("src/**/*.c"):
        compiled = tmp_path / "build" / source.parent.relative_to(tmp_path) / f"x-{source.stem}.o"
        subprocess.run(["cc", "-Isrc", "-c", source, "-o", compiled], cwd=tmp_path, check=True)
    command = [sys.executable, SCRIPT, "build"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == bool(message), result.stderr
    assert message in result.stderr
