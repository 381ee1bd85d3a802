"""A plain slepc4py script, which succeeds only if the environment has made bjd its solver."""

import numpy as np
from petsc4py import PETSc
from slepc4py import SLEPc

ROWS, COUNT = 500, 3

line = PETSc.Mat().createAIJ((ROWS, ROWS), nnz=3)
for i in range(ROWS):
    for j in range(max(i - 1, 0), min(i + 2, ROWS)):
        line[i, j] = 2 if i == j else -1
line.assemble()

eps = SLEPc.EPS().create()
eps.setOperators(line)
eps.setProblemType(SLEPc.EPS.ProblemType.HEP)
eps.setWhichEigenpairs(SLEPc.EPS.Which.SMALLEST_REAL)
eps.setDimensions(COUNT)
eps.setFromOptions()
eps.solve()

assert eps.getType() == "bjd"
exact = 4 * np.sin(np.arange(1, COUNT + 1) * np.pi / (2 * ROWS + 2)) ** 2
np.testing.assert_allclose([eps.getEigenvalue(i) for i in range(COUNT)], exact, rtol=1e-8)
