/* Any PC of PETSc's as a preconditioner on blocks. */
#include "base/process_state.h"
#include "precond/montecarlo/montecarlo.h"
#include "precond/preconditioner.h"

/* nominal: rough, strong */
static const double pcLatency = 2e-5, pcSecondsPerNonzero[] = {2e-9, 8e-9};

typedef struct {
  PC pc;
  BJDOperator *inverse; /* the matrix of an mcinverse PC, which the kernels apply in its place */
  BJDBridge bridge;
  double columnSeconds;
  const double *weights[2];
} Wrapper;

static PetscErrorCode ApplyPC(void *data, BJDBlock x, BJDBlock y)
{
  Wrapper *own = data;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(own->pc, NULL, &matrix));
  PetscCall(BJDBridgeApply(&own->bridge, matrix, own->pc, 1, x, y));
  x.space->context->account.work += own->columnSeconds * (double)x.width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A product needs two separate blocks of one precision. */
static PetscErrorCode ApplyInverse(void *data, BJDBlock x, BJDBlock y)
{
  BJDOperator *inverse = ((Wrapper *)data)->inverse;
  BJDBlock copy;

  PetscFunctionBegin;
  if (x.panels != y.panels && x.single == y.single)
    PetscFunctionReturn(BJDOperatorApply(inverse, x, y));
  PetscCall(BJDBlockCreateLike(y, &copy));
  PetscCall(BJDBlockCopy(x, copy));
  PetscCall(BJDOperatorApply(inverse, copy, y));
  PetscCall(BJDBlockDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(void *data, BJDBlock x, BJDBlock y)
{
  const Wrapper *own = data;
  const double *const *weights = own->weights;

  PetscFunctionBegin;
  if (weights[0]) PetscCall(BJDBlockWeigh(x, weights[0], y));
  PetscCall((own->inverse ? ApplyInverse : ApplyPC)(data, weights[0] ? y : x, y));
  if (weights[1]) PetscCall(BJDBlockWeigh(y, weights[1], y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(void *data)
{
  Wrapper *own = data;

  PetscFunctionBegin;
  PetscCall(PCDestroy(&own->pc));
  PetscCall(BJDOperatorDestroy(&own->inverse));
  PetscCall(BJDBridgeReset(&own->bridge));
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shell is the caller's own code, and draws the caller's random numbers. */
static PetscErrorCode SetUpByPetsc(PC pc, PetscBool shell)
{
  BJDProcessState state;

  if (!shell) BJDProcessStateSave(&state);
  PetscErrorCode error = PCSetUp(pc);
  if (!error) error = PCSetUpOnBlocks(pc);
  if (!shell) BJDProcessStateRestore(&state);
  return error;
}

static PetscErrorCode SetUp(BJDPreconditioner *K, BJDSpace *space, Mat matrix)
{
  Wrapper *own = K->data;
  Mat inverse;

  PetscFunctionBegin;
  PetscCall(PCSetOperators(own->pc, matrix, matrix));
  PetscCall(PCGetType(own->pc, &K->traits.name));
  if (!strcmp(K->traits.name, BJD_PCMCINVERSE)) {
    PetscCall(BJDMcInverseBuild(own->pc, space, matrix, &inverse));
    PetscCall(BJDOperatorCreate(space, inverse, &own->inverse));
    PetscCall(MatDestroy(&inverse));
  } else PetscCall(SetUpByPetsc(own->pc, !strcmp(K->traits.name, PCSHELL)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerSetPC(BJDPreconditioner *K, const BJDOperator *A, PC pc, Mat matrix,
                                      double *const weights[2], PetscBool definite,
                                      const char **failure)
{
  BJDContext *context = A->space->context;
  PCFailedReason reason;
  PetscReal norm = 0;
  PetscBool strong, shell;
  BJDBlock trial;
  Wrapper *own;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_PRECONDITIONER));
  PetscCall(PetscObjectReference((PetscObject)pc));
  PetscCall(BJDPreconditionerReset(K));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &strong, PCLU, PCCHOLESKY, PCGAMG, PCHYPRE,
                                      PCML, PCMG, ""));
  PetscCall(PetscNew(&own));
  own->pc = pc;
  for (int k = 0; k < 2 && weights; k++) own->weights[k] = weights[k];
  /* PETSc's own types on plain entries need no trial of their block form. */
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCSHELL, &shell));
  if (A->aij && !shell) own->bridge.way = BJD_BRIDGE_BLOCKS;
  own->columnSeconds = pcLatency + pcSecondsPerNonzero[strong] * A->nonzeros / context->ranks;
  *K = (BJDPreconditioner){.apply = Apply, .destroy = Destroy, .data = own, .pc = pc};
  K->traits = (BJDPreconditionerTraits){.quality = strong ? BJD_PC_STRONG : BJD_PC_ROUGH,
                                        .definite = definite,
                                        .columnSeconds = own->columnSeconds};
  PetscCall(SetUp(K, A->space, matrix));
  PetscCall(PCGetFailedReason(pc, &reason));
  PetscBool failed = reason != PC_NOERROR;
  PetscCall(BJDAny(context, &failed));
  if (!failed) {
    PetscCall(BJDBlockCreate(A->space, 1, PETSC_FALSE, &trial));
    PetscCall(BJDBlockRandom(trial));
    PetscCall(BJDPreconditionerApply(K, trial, trial));
    PetscCall(BJDBlockNorms(trial, NULL, &norm));
    PetscCall(BJDBlockDestroy(&trial));
  }
  *failure = failed            ? "could not be set up, as after a zero pivot"
             : !isfinite(norm) ? "returned NaN or infinity"
                               : NULL;
  if (*failure) PetscCall(BJDPreconditionerReset(K));
  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}
