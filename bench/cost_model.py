"""The time of a solve on P ranks, fitted to runs on one node. docs/clusters.md explains it.

T = core W / P + node W / nodes + halo H / P, and between nodes + network H / nodes + latency
W is the products times the work of the matrix, and H the products times the rows of all halos.
"""

from typing import Any

import numpy as np
from questions import Array
from scipy.optimize import nnls

Record = dict[str, Any]

ROW_WORK = 8  # as in the solver's balance
PROJECTED_RANKS = (64, 256, 1000)
# Assumed, since one node cannot measure them.
NETWORK_BYTES_PER_SECOND = 1e10
MESSAGE_SECONDS = 3e-6
HALO_BYTES = 8  # per row and product; single precision halves it


def terms(run: Record, nodes: float) -> Array:
    work = run["matvecs"] * (run["nonzeros"] + ROW_WORK * run["rows"])
    halo = run["matvecs"] * run["halo_rows"]
    return np.array([work / run["ranks"], work / nodes, halo / run["ranks"]])


def coefficients(runs: list[Record]) -> Array:
    """Not negative, and with the least relative errors."""
    system = np.array([terms(run, 1) / run["seconds"] for run in runs])
    scales = np.maximum(system.max(axis=0), 1)
    return np.asarray(nnls(system / scales, np.ones(len(runs)))[0] / scales)


def extrapolate(runs: list[Record], ranks: int) -> Record:
    """Each count goes on as the power of P that it followed over the last three runs."""
    first, last = runs[-3], runs[-1]
    power = np.log(ranks / last["ranks"]) / np.log(last["ranks"] / first["ranks"])
    run: Record = {"ranks": ranks}
    for name in ("rows", "nonzeros", "matvecs", "halo_rows", "halo_exchanges", "reductions"):
        run[name] = round(last[name] * max(last[name] / max(first[name], 1), 1) ** power)
    run["halo_rows"] = min(run["halo_rows"], run["nonzeros"])
    return run


def project(runs: list[Record], fitted: Array, ranks: int, halos: dict[int, int]) -> Record:
    """On nodes like the measured one, with the whole halo crossing the network."""
    run, nodes = extrapolate(runs, ranks), ranks / runs[-1]["ranks"]
    run["halo_rows"] = halos.get(ranks, run["halo_rows"])
    parts = terms(run, nodes) * fitted
    network = run["matvecs"] * run["halo_rows"] * HALO_BYTES / nodes / NETWORK_BYTES_PER_SECOND
    latency = MESSAGE_SECONDS * (run["halo_exchanges"] + 2 * np.log2(ranks) * run["reductions"])
    seconds = float(parts.sum() + network + latency)
    share = float(parts[2] + network + latency) / seconds
    return {"ranks": ranks, "rows": run["rows"], "seconds": seconds, "communication": share}


def usable(runs: list[Record]) -> list[Record]:
    return [
        run for run in runs if run["solver"] == "bjd" and run["threads"] == 1 and run["seconds"]
    ]


def can_fit(runs: list[Record]) -> bool:
    return len(usable(runs)) >= 4


def fit(all_runs: list[Record], halos: dict[int, int]) -> Record:
    """From bjd's runs on one thread per rank. `halos` has the counted rows, by ranks."""
    runs = usable(all_runs)
    fitted = coefficients(runs)
    return {
        "coefficients": dict(zip(("core", "node", "halo"), fitted.tolist(), strict=True)),
        "check": [
            {
                "ranks": run["ranks"],
                "measured": run["seconds"],
                "fitted": float(terms(run, 1) @ fitted),
                "held_out": float(terms(run, 1) @ coefficients(runs[:i] + runs[i + 1 :])),
            }
            for i, run in enumerate(runs)
        ],
        "projection": [
            project(runs, fitted, ranks, halos)
            for ranks in PROJECTED_RANKS
            if ranks > runs[-1]["ranks"]
        ],
    }


def show(model: Record) -> None:
    print(f"\nCost model\n{'ranks':>6}{'measured':>10}{'fitted':>10}{'held out':>10}")
    for row in model["check"]:
        print(
            f"{row['ranks']:6}{row['measured']:10.3f}{row['fitted']:10.3f}{row['held_out']:10.3f}"
        )
    print(
        f"\nPROJECTION, not measured\n{'ranks':>6}{'rows':>15}{'seconds':>10}{'communication':>15}"
    )
    for row in model["projection"]:
        print(
            f"{row['ranks']:6}{row['rows']:15,}{row['seconds']:10.3f}{row['communication']:15.0%}"
        )
