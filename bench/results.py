"""The folder in which a race keeps its answers, one JSON file for each workload."""

import json
import os
import platform
import re
import subprocess
from dataclasses import asdict, dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np
from answers import Answer
from contest import Contest
from processes import BENCH
from questions import Array, Question
from solvers import BJD, Setting

Record = dict[str, Any]


@dataclass(frozen=True)
class Conditions:
    """Kept times count only under the conditions in which they were taken."""

    of_all: Record
    of_bjd: Record
    began: str

    @staticmethod
    def now(setting: Setting, changes: Record) -> "Conditions":
        """`changes` are those of each workload's question."""
        of_all = {
            "cpu": cpu_name(),
            "cores": setting.cores,
            "device": setting.device,
            "slepc": setting.slepc_options,
            "openblas": os.environ.get("OPENBLAS_CORETYPE"),
            "question": repr(changes),
        }
        of_bjd = {"commit": commit(), "ranks": setting.ranks, "options": setting.bjd_options}
        return Conditions(of_all, of_bjd, datetime.now(timezone.utc).isoformat())


def cpu_name() -> str:
    """A virtual machine may name only the brand, so the family and the model are added."""
    facts = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if not {"model name", "cpu family", "model"} <= facts.keys():
        return platform.machine()
    return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"


def commit() -> str:
    if not (BENCH.parent / ".git").exists():
        return "unknown"
    command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    return subprocess.run(command, cwd=BENCH, capture_output=True, text=True).stdout.strip()


def plain(value: Array | complex) -> Any:
    """For JSON, which has neither arrays nor complex numbers."""
    return [value.real, value.imag] if isinstance(value, complex) else value.tolist()


def complex_array(items: list[Any]) -> Array:
    return np.array([complex(*np.ravel(item)) for item in items], complex)


def write_json(record: Record, path: Path) -> None:
    """An interruption leaves the former file."""
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(record, default=plain) + "\n")
    partial.replace(path)


class Results:
    def __init__(self, folder: Path, conditions: Conditions, again: bool) -> None:
        """Goes on with the folder's race, unless bjd has changed or is to be timed again."""
        self.folder, self.conditions = folder, conditions
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / "conditions.json"
        if path.exists():
            kept = Conditions(**json.loads(path.read_text()))
            for name, value in conditions.of_all.items():
                if kept.of_all[name] != value:
                    raise ValueError(f"{folder} holds times for {name} = {kept.of_all[name]}")
            if kept.of_bjd == conditions.of_bjd and not again:
                self.conditions = kept
        write_json(asdict(self.conditions), path)

    def still_counts(self, solver: str, answer: Answer) -> bool:
        """A run that failed is tried again, since its cause may be mended."""
        return not answer.failed and (solver not in BJD or answer.began == self.conditions.began)

    def load(self, key: str) -> Contest | None:
        path = self.folder / f"{key}.json"
        if not path.exists():
            return None
        record = json.loads(path.read_text())
        asked = record["question"]
        if isinstance(asked["target"], list):
            asked["target"] = complex(*asked["target"])
        asked["interval"] = asked["interval"] and tuple(asked["interval"])
        exact = None if record["exact"] is None else complex_array(record["exact"])
        contest = Contest(Question(**asked), record["rows"], record["norms"], exact)
        for solver, runs in record["answers"].items():
            for run in runs:
                answer = Answer(**run | {"values": complex_array(run["values"])})
                if self.still_counts(solver, answer):
                    contest.add(solver, answer)
        return contest

    def save(self, key: str, contest: Contest) -> None:
        write_json(asdict(contest), self.folder / f"{key}.json")
