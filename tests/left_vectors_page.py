"""Runs the Python of docs/left-vectors.md, and compares its derivatives with differences."""

import re
from pathlib import Path

import numpy as np
import scipy.linalg
from numpy.testing import assert_allclose

page = (Path(__file__).parents[1] / "docs/left-vectors.md").read_text()
names = {}
for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
    exec(code, names)
R, G, K, M, dK, dM = (names[name].toarray() for name in ("R", "G", "K", "M", "dK", "dM"))


def slopes(dK, dM, step=1e-5):
    ends = [scipy.linalg.eigvalsh(K + t * dK, M + t * dM)[:3] for t in (step, -step)]
    return (ends[0] - ends[1]) / (2 * step)


assert_allclose((R - R.mean(axis=0)) @ names["vh"].T, names["u"] * names["s"], atol=1e-10)
left = names["y"].conj().T
assert_allclose(left @ G, names["result"].values[:, None] * left, atol=1e-4)
assert_allclose(left @ names["x"], np.identity(2), atol=1e-10)
assert_allclose(names["slopes"], slopes(dK, dM), rtol=1e-4)
pattern = names["K"].tocoo()
change = names["entries"].grad.numpy() @ dK[pattern.row, pattern.col]
assert_allclose(change, slopes(dK, 0).sum(), rtol=1e-4)
