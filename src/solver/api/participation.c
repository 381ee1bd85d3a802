/* How much of a rigid motion each mode carries. */
#include "block/rows.h"
#include "solver/api/bjdimpl.h"

/* The unit masses of fixed unknowns are no part of the structure. */
static PetscErrorCode DropFixed(BJD bjd, Vec direction)
{
  const BJDProblem *link = bjd->query.resources.problem;
  BJDBlock column;

  PetscFunctionBegin;
  if (!link->eliminated.fixed) PetscFunctionReturn(PETSC_SUCCESS);
  while (link->parent->parent) link = link->parent;
  PetscCall(BJDBlockCreate(bjd->space, 1, PETSC_FALSE, &column));
  PetscCall(BJDBlockFromUserVec(direction, column));
  PetscCall(BJDBlockWeigh(column, link->eliminated.mask, column));
  PetscCall(BJDBlockToUserVec(column, direction));
  PetscCall(BJDBlockDestroy(&column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* force <- M x, and *mass <- x^H M x. */
static PetscErrorCode Weigh(BJD bjd, Vec x, Vec force, PetscReal *mass)
{
  PetscFunctionBegin;
  PetscCall(bjd->B ? MatMult(bjd->B, x, force) : VecCopy(x, force));
  PetscCall(VecDotRealPart(force, x, mass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckModes(BJD bjd, PetscInt count, Vec directions[])
{
  const BJDResult *result = &bjd->query.outcome.result;

  PetscFunctionBegin;
  PetscCheck(!bjd->C && !bjd->settings.buckling, bjd->context->comm, PETSC_ERR_ARG_INCOMP,
             "Effective masses belong to undamped vibration");
  for (PetscInt i = 0; i < result->count; i++)
    PetscCheck(!result->pairs[i].sign, bjd->context->comm, PETSC_ERR_ARG_INCOMP,
               "Effective masses need real eigenvalues, or complex scalars");
  for (PetscInt d = 0; d < count; d++)
    PetscCall(BJDVecCheckRows(bjd->space, bjd->space->userLayout->n, directions[d]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetParticipation(BJD bjd, PetscInt count, Vec directions[], PetscScalar factors[],
                                   PetscReal masses[])
{
  PetscInt modes;
  Vec x, force, *forces;

  PetscFunctionBegin;
  PetscCall(BJDGetPairCount(bjd, &modes));
  if (count <= 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckModes(bjd, count, directions));
  PetscCall(MatCreateVecs(bjd->A, &x, &force));
  PetscCall(VecDuplicateVecs(x, count, &forces));
  for (PetscInt d = 0; d < count; d++) {
    PetscCall(VecCopy(directions[d], x));
    PetscCall(DropFixed(bjd, x));
    PetscCall(Weigh(bjd, x, forces[d], &masses[d]));
  }
  for (PetscInt i = 0; i < modes; i++) {
    PetscScalar *row = factors + (size_t)i * count;
    PetscReal mass = 1;
    PetscCall(BJDGetEigenpair(bjd, i, NULL, NULL, x, NULL));
    if (!BJDProblemRoot(bjd->query.resources.problem)->hermitian)
      PetscCall(Weigh(bjd, x, force, &mass));
    PetscCall(VecMDot(x, count, forces, row));
    for (PetscInt d = 0; d < count; d++) row[d] = PetscConj(row[d]) / sqrt(mass);
  }
  PetscCall(VecDestroyVecs(count, &forces));
  PetscCall(VecDestroy(&force));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
