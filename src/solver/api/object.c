/* The life cycle of the public object. */
#include "solver/api/bjdimpl.h"

PetscClassId BJD_CLASSID;
PetscLogEvent BJD_Solve;

static PetscErrorCode ForgetClass(void)
{
  BJD_CLASSID = 0;
  return PETSC_SUCCESS;
}

static PetscErrorCode RegisterClass(void)
{
  PetscFunctionBegin;
  if (BJD_CLASSID) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscClassIdRegister("Block Jacobi-Davidson", &BJD_CLASSID));
  PetscCall(PetscLogEventRegister("BJDSolve", BJD_CLASSID, &BJD_Solve));
  PetscCall(PetscLogEventRegister("BJDFactor", BJD_CLASSID, &BJD_Factor));
  PetscCall(BJDRegisterPCs());
  PetscCall(PetscRegisterFinalize(ForgetClass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCreate(MPI_Comm comm, BJD *created)
{
  BJD bjd;

  PetscFunctionBegin;
  PetscCheck(created, comm, PETSC_ERR_ARG_NULL, "BJDCreate() needs a place for the object");
  PetscCall(RegisterClass());
  PetscCall(PetscHeaderCreate(bjd, BJD_CLASSID, "BJD", "Block Jacobi-Davidson eigensolver", "BJD",
                              comm, BJDDestroy, BJDView));
  bjd->settings.tol = BJD_DEFAULT_TOL;
  bjd->settings.fixed = BJD_FIXED_AUTO;
  *created = bjd;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDForgetSolve(BJD bjd)
{
  PetscFunctionBegin;
  PetscCall(BJDQueryReset(&bjd->query));
  PetscCall(BJDQuadraticDestroy(&bjd->quadratic));
  PetscCall(BJDRectangularDestroy(&bjd->rectangular));
  PetscCall(BJDOperatorDestroy(&bjd->inverse));
  bjd->settings.inverse = NULL;
  bjd->summary = (BJDSummary){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDForgetSetUp(BJD bjd)
{
  PetscFunctionBegin;
  PetscCall(BJDForgetSolve(bjd));
  PetscCall(BJDOperatorDestroy(&bjd->operatorA));
  PetscCall(BJDOperatorDestroy(&bjd->operatorB));
  PetscCall(MatDestroy(&bjd->turnedA));
  PetscCall(BJDSpaceDestroy(&bjd->space));
  PetscCall(BJDSpaceDestroy(&bjd->rowSpace));
  PetscCall(BJDContextDestroy(&bjd->context));
  bjd->arrangement = (BJDArrangement){0};
  bjd->isSetUp = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The BLAS of a CPU multiplies an array faster than a GPU takes it in. */
static PetscErrorCode CreateOperators(BJD bjd)
{
  PetscBool dense = bjd->mayKeepArray;
  PetscLayout layouts[2];
  BJDArray array;

  PetscFunctionBegin;
  PetscCall(BJDMatGetArray(bjd->A, &array));
  if (dense) PetscCall(BJDArrayIsMostlyFull(PetscObjectComm((PetscObject)bjd->A), array, &dense));
  PetscCall(BJDContextCreate(bjd->A, dense ? BJD_DEVICE_CPU : bjd->settings.device, &bjd->context));
  PetscCall(MatGetLayouts(bjd->A, &layouts[0], &layouts[1]));
  PetscCall(BJDSpaceCreate(bjd->context, layouts[bjd->settings.svd], &bjd->space));
  if (bjd->settings.svd) PetscCall(BJDSpaceCreate(bjd->context, layouts[0], &bjd->rowSpace));
  if (BJDWantsImaginary(bjd)) PetscCall(BJDCreateTurned(bjd->A, &bjd->turnedA));
  PetscCall((dense ? BJDOperatorCreateForArray : BJDOperatorCreateBetween)(
      bjd->space, bjd->rowSpace ? bjd->rowSpace : bjd->space, bjd->turnedA ? bjd->turnedA : bjd->A,
      &bjd->operatorA));
  if (bjd->B) PetscCall(BJDOperatorCreate(bjd->space, bjd->B, &bjd->operatorB));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetUp(BJD bjd)
{
  PetscObjectState stateOfA, stateOfB = 0;
  PetscBool mayKeepArray;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCheck(bjd->A, PetscObjectComm((PetscObject)bjd), PETSC_ERR_ARG_WRONGSTATE,
             "Call BJDSetOperators() first");
  PetscCall(PetscObjectStateGet((PetscObject)bjd->A, &stateOfA));
  if (bjd->B) PetscCall(PetscObjectStateGet((PetscObject)bjd->B, &stateOfB));
  PetscCall(BJDMayKeepArray(bjd, &mayKeepArray));
  /* A change to the entries may have been made on some ranks only. */
  PetscBool stale = !bjd->isSetUp || stateOfA != bjd->stateOfA || stateOfB != bjd->stateOfB ||
                    BJDWantsImaginary(bjd) != (bjd->turnedA != NULL) ||
                    mayKeepArray != bjd->mayKeepArray;
  if (bjd->isSetUp) PetscCall(BJDAny(bjd->context, &stale));
  if (!stale) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDKeepVectors(bjd));
  PetscCall(BJDForgetSetUp(bjd));
  bjd->mayKeepArray = mayKeepArray;
  PetscCall(BJDCheckShapes(bjd, bjd->A, NULL, bjd->C));
  PetscCall(CreateOperators(bjd));
  PetscCall(PetscObjectStateGet((PetscObject)bjd->A, &bjd->stateOfA));
  bjd->stateOfB = 0;
  if (bjd->B) PetscCall(PetscObjectStateGet((PetscObject)bjd->B, &bjd->stateOfB));
  bjd->isSetUp = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDestroy(BJD *destroyed)
{
  BJD bjd = *destroyed;

  PetscFunctionBegin;
  if (!bjd) PetscFunctionReturn(PETSC_SUCCESS);
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  *destroyed = NULL;
  if (--((PetscObject)bjd)->refct > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDForgetSetUp(bjd));
  PetscCall(BJDKeptReset(&bjd->kept));
  PetscCall(BJDMonitorCancel(bjd));
  PetscCall(BJDVectorListSet(&bjd->initial, 0, NULL));
  PetscCall(BJDVectorListSet(&bjd->deflation, 0, NULL));
  PetscCall(PCDestroy(&bjd->settings.pc));
  PetscCall(PetscFree(bjd->settings.arrange.weights));
  PetscCall(PetscFree(bjd->settings.checkpoint));
  PetscCall(MatDestroy(&bjd->settings.preconditionerMat));
  PetscCall(MatDestroy(&bjd->settings.userInverse));
  PetscCall(MatDestroy(&bjd->A));
  PetscCall(MatDestroy(&bjd->B));
  PetscCall(MatDestroy(&bjd->C));
  PetscCall(PetscHeaderDestroy(&bjd));
  PetscFunctionReturn(PETSC_SUCCESS);
}
