/* Finite-element codes fix an unknown by a row that holds nothing but 1 on the diagonals of A and
   B. Its eigenvalue 1 means nothing, so the search keeps out of such rows. A lone vertex or
   an absorbing state has such a row too, and a true eigenvalue. */
#include "block/host_rows.h"
#include "solver/problem/problem.h"

/* Stored zeros count for nothing. */
static PetscErrorCode ReadRows(const BJDOperator *op, PetscScalar diagonal[], PetscBool coupled[])
{
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(op->aij, &a));
  for (int p = 0; p < 2 && a.parts[p].offsets; p++)
    for (PetscInt i = 0; i < a.rows; i++)
      for (PetscInt k = a.parts[p].offsets[i]; k < a.parts[p].offsets[i + 1]; k++)
        if (!p && a.parts[p].columns[k] == i) diagonal[i] = a.parts[p].values[k];
        else if (a.parts[p].values[k] != 0) coupled[i] = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool MayHoldOne(const BJDOperator *op)
{
  return op && op->aij && op->profile.smallestDiagonal <= op->scale &&
         op->scale <= op->profile.largestDiagonal;
}

/* The rows get about the diagonal entries of the coupled row with the least ratio of the two, which
   is no penalty and lies within the spectrum. */
PetscErrorCode BJDProblemSetFixedAside(BJDProblem **problem, const BJDSettings *settings)
{
  static const BJDMap map = {.boundsHold = PETSC_TRUE};
  const BJDOperator *A = (*problem)->A, *B = (*problem)->B;
  BJDContext *context = (*problem)->context;
  const PetscInt n = (*problem)->space->rows;
  struct {
    double ratio;
    int rank;
  } least = {INFINITY, context->rank};
  enum { FIXED, COUPLED, COUPLED_BY_B, COUNTS };
  double counts[COUNTS] = {0}, model[2] = {0, 1}, *mask; /* the model's value and mass */
  PetscBool *coupled;
  PetscScalar *a, *b;

  PetscFunctionBegin;
  if (settings->fixed == BJD_FIXED_KEEP || !MayHoldOne(A) || !MayHoldOne(B))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc4(n, &a, n, &b, n, &coupled, n, &mask));
  PetscCall(ReadRows(B, b, coupled));
  for (PetscInt i = 0; i < n; i++) counts[COUPLED_BY_B] += coupled[i];
  PetscCall(ReadRows(A, a, coupled));
  for (PetscInt i = 0; i < n; i++) {
    const double mass = B->scale * PetscRealPart(b[i]),
                 value = A->scale * PetscRealPart(a[i]) / mass;
    mask[i] = coupled[i] || a[i] != 1 || b[i] != 1;
    counts[FIXED] += 1 - mask[i];
    counts[COUPLED] += coupled[i];
    if (coupled[i] && mass > 0 && value != 0 && fabs(value) < least.ratio)
      least.ratio = fabs(value), model[0] = (1 + offCentre) * value, model[1] = mass;
  }
  PetscCall(BJDReduce(context, counts, COUNTS, MPI_SUM));
  const PetscBool exported = settings->fixed == BJD_FIXED_ASIDE || settings->byFrequency ||
                             settings->buckling || counts[COUPLED_BY_B] > 0;
  if (exported && counts[FIXED] > 0 && counts[COUPLED] > 0) {
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &least, 1, MPI_DOUBLE_INT, MPI_MINLOC, context->comm));
    PetscCallMPI(MPI_Bcast(model, 2, MPI_DOUBLE, least.rank, context->comm));
    PetscCall(BJDProblemExtend(problem, &map, NULL));
    (*problem)->eliminated.fixed = (PetscInt)counts[FIXED];
    PetscCall(BJDLinkEliminateRows(*problem, settings, mask, (PetscInt)counts[FIXED], model[0],
                                   model[1]));
  }
  PetscCall(PetscFree4(a, b, coupled, mask));
  PetscFunctionReturn(PETSC_SUCCESS);
}
