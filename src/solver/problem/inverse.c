/* A given (A - target B)^-1, as an exact preconditioner of the last link. */
#include "solver/problem/problem.h"

/* derived: its square is the tolerance that a Lanczos bound can still stand on */
static const double worstInverse = 1e-4;

typedef struct {
  const BJDProblem *problem;
  BJDOperator *inverse;
} Inverse;

/* The link has s L (A - target B) R, whose inverse is R^-1 (A - target B)^-1 L^-1 / s. */
static PetscErrorCode Apply(void *data, BJDBlock x, BJDBlock y)
{
  const Inverse *own = data;
  const BJDUnits *units = own->problem->units;
  BJDBlock given;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(y, &given));
  PetscCall(BJDBlockWeigh(x, units ? units->inverses[0] : NULL, given));
  PetscErrorCode error = BJDOperatorApply(own->inverse, given, y);
  PetscCall(BJDBlockDestroy(&given));
  PetscCall(error);
  if (units) PetscCall(BJDBlockWeigh(y, units->inverses[1], y));
  if (own->problem->eliminated.rows) PetscCall(BJDBlockWeigh(y, own->problem->eliminated.mask, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(void *data)
{
  return PetscFree(data);
}

/* *error <- |S K b - b| / |b| for S = A - target B. With b = S x, a target on an eigenvalue does no
   harm. */
static PetscErrorCode MeasureError(const BJDProblem *problem, const BJDPreconditioner *K,
                                   PetscReal *error)
{
  const BJDComplex shift = -problem->goal.target;
  PetscReal size, deviation;
  BJDBlock x, b, Bx;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateUnitSamples(problem->space, 1, &x, &deviation));
  PetscCall(BJDBlockWeigh(x, problem->eliminated.mask, x));
  PetscCall(BJDBlockCreateLike(x, &b));
  PetscCall(BJDBlockCreateLike(x, &Bx));
  for (int pass = 0; pass < 2; pass++) {
    if (pass) PetscCall(BJDPreconditionerApply(K, b, x));
    PetscCall(BJDOperatorApply(problem->B, x, Bx));
    PetscCall(BJDBlockScale(Bx, &shift, Bx));
    PetscCall(BJDOperatorStep(problem->A, &(BJDStep){.x = x,
                                                     .y = b,
                                                     .z = Bx,
                                                     .ofY = pass ? &(BJDComplex){-1} : NULL,
                                                     .ofZ = &(BJDComplex){1}}));
    PetscCall(BJDBlockNorms(b, NULL, pass ? error : &size));
  }
  *error /= size;
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&b));
  PetscCall(BJDBlockDestroy(&Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProblemTakeInverse(BJDProblem *problem, BJDOperator *inverse,
                                     BJDPreconditioner *K)
{
  const MPI_Comm comm = problem->context->comm;
  Inverse *own;

  PetscFunctionBegin;
  PetscCheck(problem->goal.order == BJD_TARGET_MAGNITUDE, comm, PETSC_ERR_ARG_INCOMP,
             "An inverse serves the values nearest to its target: set that, and no other order");
  PetscCall(BJDPreconditionerReset(K));
  PetscCall(PetscNew(&own));
  *own = (Inverse){problem, inverse};
  *K = (BJDPreconditioner){
      .apply = Apply, .destroy = Destroy, .data = own, .mask = problem->eliminated.mask};
  BJDOperatorSetScale(inverse, 1 / problem->A->scale);
  K->traits =
      (BJDPreconditionerTraits){.name = "inverse",
                                .quality = BJD_PC_EXACT,
                                .onKernels = inverse->onPanels,
                                .columnSeconds = BJDOperatorSeconds(own->inverse, 1, PETSC_FALSE)};
  PetscCall(MeasureError(problem, K, &K->traits.error));
  problem->refusal.matrix = K->traits.error <= worstInverse ? NULL : "inverse";
  PetscCheck(!problem->refusal.matrix, comm, PETSC_ERR_ARG_INCOMP,
             "The inverse is not that of A - target B: it leaves %.1g of a right-hand side. Give "
             "one that rough as a preconditioner",
             K->traits.error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
