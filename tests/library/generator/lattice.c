/* Diffusion and drift on a lattice, with eigenvalues in closed form. */
#include "sparse.h"

static PetscInt Rows(const Lattice *lattice)
{
  return lattice->points[0] * lattice->points[1] * lattice->points[2];
}

PetscErrorCode DrawLattice(Problem *problem, PetscInt n, Lattice *lattice)
{
  /* Long chains have gaps too small, and large cubes factors too full, for a quick solve. */
  const PetscInt axes = Integer(problem, n > 1000 ? 2 : 1, n > 5000 ? 2 : 3);
  const PetscInt side = (PetscInt)(pow((double)n, 1 / (double)axes) + 1e-9);

  PetscFunctionBegin;
  *lattice = (Lattice){axes, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}, PETSC_FALSE};
  for (PetscInt axis = 0; axis < axes; axis++) lattice->points[axis] = side;
  if (Chance(problem, 0.5)) lattice->points[0] = n / (Rows(lattice) / side);
  Describe(problem, "lattice %d x %d x %d", (int)lattice->points[0], (int)lattice->points[1],
           (int)lattice->points[2]);
  PetscCall(Reserve(problem, 2 * n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

double LatticeNorm(const Lattice *lattice)
{
  double norm = 0;

  for (PetscInt axis = 0; axis < lattice->axes; axis++)
    norm += 2 * (lattice->back[axis] + lattice->forth[axis]);
  return norm;
}

/* With D = diag((back / forth)^(k / 2)), D^-1 A D is symmetric: every condition is 1. */
PetscErrorCode AddLattice(Problem *problem, const Lattice *lattice)
{
  PetscFunctionBegin;
  problem->n = Rows(lattice);
  for (PetscInt i = 0; i < problem->n; i++) {
    double value = 0;
    for (PetscInt axis = 0, stride = 1; axis < lattice->axes; stride *= lattice->points[axis++]) {
      const PetscInt points = lattice->points[axis], k = i / stride % points;
      const double back = lattice->back[axis], forth = lattice->forth[axis];
      const double angle = lattice->reflecting ? M_PI * (double)k / (double)points
                                               : M_PI * (double)(k + 1) / (double)(points + 1);
      if (k > 0) PetscCall(AddEntry(problem, i, i - stride, -back, 0));
      if (k > 0 || !lattice->reflecting) PetscCall(AddEntry(problem, i, i, back, 0));
      if (k < points - 1) PetscCall(AddEntry(problem, i, i + stride, -forth, 0));
      if (k < points - 1 || !lattice->reflecting) PetscCall(AddEntry(problem, i, i, forth, 0));
      if (angle > 0) value += back + forth - 2 * sqrt(back * forth) * cos(angle);
      problem->logScales[i] += (double)k * log(back / forth) / 2;
    }
    AddValue(problem, value, 1, LatticeNorm(lattice));
  }
  MergeEntries(problem);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddLatticePencil(Problem *problem, const Lattice *lattice, double scale)
{
  const double norm = LatticeNorm(lattice), weight = 1 / (1.5 * norm);

  PetscFunctionBegin;
  PetscCall(AddLattice(problem, lattice));
  problem->kind = DEFINITE;
  problem->hasMass = PETSC_TRUE;
  for (Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++) {
    e->b = (e->row == e->column) - weight * e->a;
    e->a *= scale;
  }
  for (PetscInt j = 0; j < problem->finite; j++) {
    const double mass = 1 - weight * creal(problem->values[j]);
    problem->values[j] *= scale / mass;
    problem->sensitivities[j] = (Sensitivity){1 / mass, scale * norm + cabs(problem->values[j]), 0};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
