"""Options count the same from any kind of file, and so do slips in them."""

import os
import subprocess
import threading

import pytest

SMALL = ["-model", "laplace3d:3"]
# The arguments that name the file, its name, and its text for an option and a value.
KINDS = {
    "plain": ("-options_file o", "o", "-{} {}\n"),
    "yaml": ("-options_file o.yaml", "o.yaml", "{}: {}\n"),
    "yaml by option": ("-options_file_yaml o", "o", "{}: {}\n"),
    "json": ("-options_file o.json", "o.json", '{{"{}": {}}}\n'),
    "pipe": ("-options_file pipe", "pipe", "-{} {}\n"),
    "yaml pipe": ("-options_file pipe.yaml", "pipe.yaml", "{}: {}\n"),
    "marked pipe": ("-options_file pipe:yaml", "pipe", "{}: {}\n"),
}


def offer(bjd, kind, option, value):
    arguments, name, text = KINDS[kind]
    path = bjd.folder / name
    path.unlink(missing_ok=True)
    if "pipe" in name:
        os.mkfifo(path)
    feeder = threading.Thread(target=path.write_text, args=[text.format(option, value)])
    feeder.daemon = True
    feeder.start()
    if "pipe" not in name:
        feeder.join()
    return arguments.split()


@pytest.mark.parametrize("kind", KINDS)
def test_options_are_read_and_slips_refused(bjd, kind):
    assert bjd.solve(*SMALL, *offer(bjd, kind, "bjd_nev", 4), ranks=2).report["nev"] == 4
    assert "unknown option -mas;" in bjd.refusal(*SMALL, *offer(bjd, kind, "mas", 4), ranks=2)


def test_options_from_standard_input(bjd):
    process = bjd.start(*SMALL, "-options_file", "/dev/stdin", stdin=subprocess.PIPE)
    assert "Wanted  4 pairs" in process.communicate("-bjd_nev 4\n")[0]


def test_a_pipe_that_petsc_would_lose_is_refused(bjd):
    os.mkfifo(bjd.folder / "pipe")
    assert "only if the command line" in bjd.refusal(
        *SMALL, env={"PETSC_OPTIONS": "-options_file pipe"}, ranks=2
    )


def test_ambient_options_may_be_meant_for_other_programs(bjd):
    (bjd.folder / ".petscrc").write_text("-snes_monitor :absent/log\n")
    result = bjd.solve(*SMALL, "-bjd_nev", 1, env={"PETSC_OPTIONS_YAML": "ksp: {type: cg}"})
    assert result.stderr == ""
