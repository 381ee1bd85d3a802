/* The functions that state the problem and the method. */
#include "solver/api/bjdimpl.h"

#define COMM(bjd) PetscObjectComm((PetscObject)(bjd))

static PetscBool IsDefault(PetscReal value)
{
  return value == (PetscReal)PETSC_DEFAULT || value == (PetscReal)PETSC_DECIDE;
}

/* Stores a positive number, or 0 for PETSC_DEFAULT and PETSC_DECIDE. */
static PetscErrorCode SetPositive(BJD bjd, const char *name, PetscReal value, PetscReal *setting)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCheck(IsDefault(value) || (value > 0 && isfinite(value)), COMM(bjd),
             PETSC_ERR_ARG_OUTOFRANGE, "%s must be positive, not %g", name, (double)value);
  *setting = IsDefault(value) ? 0 : value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetCount(BJD bjd, const char *name, PetscInt value, PetscInt *setting)
{
  PetscReal checked;

  PetscFunctionBegin;
  PetscCall(SetPositive(bjd, name, (PetscReal)value, &checked));
  *setting = checked > 0 ? value : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckChoice(BJD bjd, const char *type, const char *const names[], int value)
{
  int count = 0;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  while (names[count]) count++;
  PetscCheck(value >= 0 && value < count, COMM(bjd), PETSC_ERR_ARG_OUTOFRANGE, "%d is no %s", value,
             type);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetChoice(BJD bjd, const char *type, const char *const names[], int value,
                                void *setting)
{
  PetscCall(CheckChoice(bjd, type, names, value));
  return PetscMemcpy(setting, &value, sizeof value);
}

static PetscErrorCode Replace(Mat *slot, Mat matrix)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)matrix));
  PetscCall(MatDestroy(slot));
  *slot = matrix;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetOperators(BJD bjd, Mat A, Mat B)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCheck(A, COMM(bjd), PETSC_ERR_ARG_NULL, "BJDSetOperators() needs a matrix");
  PetscCall(BJDCheckShapes(bjd, A, B, NULL));
  PetscCall(BJDKeepVectors(bjd));
  PetscCall(BJDForgetSetUp(bjd));
  PetscCall(Replace(&bjd->A, A));
  PetscCall(Replace(&bjd->B, B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetDamping(BJD bjd, Mat C)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCall(BJDCheckShapes(bjd, bjd->A, NULL, C));
  PetscCall(BJDKeepVectors(bjd));
  PetscCall(BJDForgetSolve(bjd));
  PetscCall(Replace(&bjd->C, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetOperators(BJD bjd, Mat *A, Mat *B)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  if (A) *A = bjd->A;
  if (B) *B = bjd->B;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetPreconditionerMat(BJD bjd, Mat P)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  if (P) PetscCall(BJDCheckShape(bjd, "preconditioner matrix", P, bjd->A ? bjd->A : P));
  PetscCall(Replace(&bjd->settings.preconditionerMat, P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetInverse(BJD bjd, Mat inverse)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  if (inverse) PetscCall(BJDCheckShape(bjd, "inverse", inverse, bjd->A ? bjd->A : inverse));
  PetscCall(Replace(&bjd->settings.userInverse, inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetProblemType(BJD bjd, BJDProblemType type)
{
  return SetChoice(bjd, "BJDProblemType", BJDProblemTypes, (int)type, &bjd->settings.problem);
}

PetscErrorCode BJDSetDimensions(BJD bjd, PetscInt nev, PetscInt ncv, PetscInt mpd)
{
  PetscFunctionBegin;
  PetscCall(SetCount(bjd, "-bjd_nev", nev, &nev));
  PetscCall(SetCount(bjd, "-bjd_ncv", ncv, &ncv));
  PetscCall(SetCount(bjd, "mpd", mpd, &bjd->settings.mpd));
  bjd->settings.nev = nev;
  bjd->settings.ncv = ncv;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void GetCount(PetscInt setting, PetscInt *value)
{
  if (value) *value = setting ? setting : PETSC_DEFAULT;
}

PetscErrorCode BJDGetDimensions(BJD bjd, PetscInt *nev, PetscInt *ncv, PetscInt *mpd)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  GetCount(bjd->settings.nev ? bjd->settings.nev : bjd->query.requested, nev);
  if (nev && bjd->settings.hasInterval) *nev = bjd->query.requested;
  GetCount(bjd->settings.ncv, ncv);
  GetCount(bjd->settings.mpd, mpd);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetWhichEigenpairs(BJD bjd, BJDWhich which)
{
  PetscCall(SetChoice(bjd, "BJDWhich", BJDWhichs, (int)which, &bjd->settings.which));
  bjd->settings.hasInterval = PETSC_FALSE;
  return PETSC_SUCCESS;
}

PetscErrorCode BJDSetTarget(BJD bjd, PetscScalar target)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCheck(!PetscIsInfOrNanScalar(target), COMM(bjd), PETSC_ERR_ARG_OUTOFRANGE,
             "-bjd_target must be finite");
  bjd->settings.target = target;
  bjd->settings.hasTarget = PETSC_TRUE;
  bjd->settings.byFrequency = bjd->settings.hasInterval = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetTargetFrequency(BJD bjd, PetscReal frequency)
{
  const PetscReal target = PetscSqr(2 * PETSC_PI * frequency);

  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCheck(frequency >= 0 && isfinite(target), COMM(bjd), PETSC_ERR_ARG_OUTOFRANGE,
             "The frequency must be at least 0 and have a finite square, but it is %g",
             (double)frequency);
  PetscCall(BJDSetTarget(bjd, target));
  bjd->settings.byFrequency = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetBuckling(BJD bjd, PetscBool buckling)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  bjd->settings.buckling = buckling;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetSVD(BJD bjd, PetscBool svd, PetscBool center)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCheck(svd || !center, COMM(bjd), PETSC_ERR_ARG_INCOMP, "Only an SVD centres the columns");
  if (svd != bjd->settings.svd) PetscCall(BJDForgetSetUp(bjd));
  bjd->settings.svd = svd;
  bjd->settings.centers = center;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetLeftVectors(BJD bjd, PetscBool wanted)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  bjd->settings.leftVectors = wanted;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetTarget(BJD bjd, PetscScalar *target)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  *target = bjd->settings.target;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetSpace(BJD bjd, PetscInt count, Vec vectors[], BJDVectorList *list)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCheck(count >= 0 && (!count || vectors), COMM(bjd), PETSC_ERR_ARG_OUTOFRANGE,
             "A space needs a count of at least 0, and as many vectors");
  PetscCall(BJDVectorListSet(list, count, vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetInitialSpace(BJD bjd, PetscInt count, Vec vectors[])
{
  return SetSpace(bjd, count, vectors, &bjd->initial);
}

PetscErrorCode BJDSetDeflationSpace(BJD bjd, PetscInt count, Vec vectors[])
{
  return SetSpace(bjd, count, vectors, &bjd->deflation);
}

PetscErrorCode BJDSetTolerances(BJD bjd, PetscReal tol, PetscInt maxIterations)
{
  PetscFunctionBegin;
  PetscCall(SetCount(bjd, "-bjd_max_it", maxIterations, &maxIterations));
  PetscCall(
      SetPositive(bjd, "-bjd_tol", IsDefault(tol) ? BJD_DEFAULT_TOL : tol, &bjd->settings.tol));
  bjd->settings.maxIterations = maxIterations;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetTolerances(BJD bjd, PetscReal *tol, PetscInt *maxIterations)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  if (tol) *tol = bjd->settings.tol;
  GetCount(bjd->settings.maxIterations, maxIterations);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetConvergenceTest(BJD bjd, BJDConv conv)
{
  return SetChoice(bjd, "BJDConv", BJDConvs, (int)conv, &bjd->settings.conv);
}

PetscErrorCode BJDSetProductError(BJD bjd, PetscReal error)
{
  return SetPositive(bjd, "-bjd_product_error", error, &bjd->settings.productError);
}

PetscErrorCode BJDSetMaxSeconds(BJD bjd, PetscReal seconds)
{
  return SetPositive(bjd, "-bjd_max_seconds", seconds, &bjd->settings.maxSeconds);
}

PetscErrorCode BJDSetMaxMemory(BJD bjd, PetscReal gigabytes)
{
  return SetPositive(bjd, "-bjd_max_memory", gigabytes, &bjd->settings.maxGigabytes);
}

PetscErrorCode BJDSetCheck(BJD bjd, BJDCheck check)
{
  return SetChoice(bjd, "BJDCheck", BJDChecks, (int)check, &bjd->settings.check);
}

PetscErrorCode BJDSetFixed(BJD bjd, BJDFixed fixed)
{
  return SetChoice(bjd, "BJDFixed", BJDFixeds, (int)fixed, &bjd->settings.fixed);
}

PetscErrorCode BJDSetVerify(BJD bjd, PetscBool verify)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  bjd->settings.verify = verify;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDInterrupt(BJD bjd)
{
  bjd->interrupted = 1;
}

PetscErrorCode BJDSetBlockSize(BJD bjd, PetscInt blockSize)
{
  PetscFunctionBegin;
  PetscCheck(blockSize <= BJD_MAX_BLOCK, COMM(bjd), PETSC_ERR_ARG_OUTOFRANGE,
             "-bjd_block_size can be at most %d; -bjd_nev may be larger", BJD_MAX_BLOCK);
  PetscCall(SetCount(bjd, "-bjd_block_size", blockSize, &bjd->settings.blockSize));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetMethod(BJD bjd, BJDMethod method)
{
  return SetChoice(bjd, "BJDMethod", BJDMethods, (int)method, &bjd->settings.method);
}

PetscErrorCode BJDSetInner(BJD bjd, BJDInner inner)
{
  return SetChoice(bjd, "BJDInner", BJDInners, (int)inner, &bjd->settings.inner);
}

PetscErrorCode BJDSetInnerPrecision(BJD bjd, BJDPrecision precision)
{
  return SetChoice(bjd, "BJDPrecision", BJDPrecisions, (int)precision, &bjd->settings.precision);
}

PetscErrorCode BJDSetDevice(BJD bjd, BJDDevice device)
{
  PetscFunctionBegin;
  PetscCall(CheckChoice(bjd, "BJDDevice", BJDDevices, (int)device));
  if (device != bjd->settings.device) PetscCall(BJDForgetSetUp(bjd));
  bjd->settings.device = device;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetPartition(BJD bjd, BJDPartition partition, BJDReorder reorder)
{
  PetscFunctionBegin;
  PetscCall(CheckChoice(bjd, "BJDPartition", BJDPartitions, (int)partition));
  PetscCall(CheckChoice(bjd, "BJDReorder", BJDReorders, (int)reorder));
  BJDArrangeSettings *arrange = &bjd->settings.arrange;
  if (partition != arrange->partition || reorder != arrange->reorder)
    PetscCall(BJDForgetSetUp(bjd));
  arrange->partition = partition;
  arrange->reorder = reorder;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetRankWeights(BJD bjd, PetscInt count, const PetscReal weights[])
{
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCallMPI(MPI_Comm_size(COMM(bjd), &ranks));
  PetscCheck(!count || (count > 0 && weights && ranks % count == 0), COMM(bjd), PETSC_ERR_ARG_SIZ,
             "-bjd_weights needs one weight for each of the %d ranks, or a list that repeats "
             "evenly over them",
             ranks);
  for (PetscInt i = 0; i < count; i++)
    PetscCheck(weights[i] >= 1e-9 && weights[i] <= 1e15, COMM(bjd), PETSC_ERR_ARG_OUTOFRANGE,
               "-bjd_weights must lie between 1e-9 and 1e15, not %g", weights[i]);
  BJDArrangeSettings *arrange = &bjd->settings.arrange;
  PetscCall(BJDForgetSetUp(bjd));
  PetscCall(PetscFree(arrange->weights));
  PetscCall(PetscMalloc1(count, &arrange->weights));
  PetscCall(PetscArraycpy(arrange->weights, weights, count));
  arrange->weightCount = count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetCheckpoint(BJD bjd, const char path[], PetscReal seconds)
{
  char *copy;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCall(SetPositive(bjd, "-bjd_checkpoint_seconds", seconds, &bjd->settings.checkpointSeconds));
  PetscCheck(!path || *path, COMM(bjd), PETSC_ERR_ARG_WRONG,
             "-bjd_checkpoint needs the name of a file");
  PetscCall(PetscStrallocpy(path, &copy));
  PetscCall(PetscFree(bjd->settings.checkpoint));
  bjd->settings.checkpoint = copy;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetFormat(BJD bjd, BJDFormat format, PetscInt chunk, PetscInt window)
{
  PetscFunctionBegin;
  PetscCall(CheckChoice(bjd, "BJDFormat", BJDFormats, (int)format));
  PetscCall(SetCount(bjd, "-bjd_sell_c", chunk, &chunk));
  PetscCall(SetCount(bjd, "-bjd_sell_sigma", window, &window));
  bjd->settings.storage =
      (BJDStorage){.format = (BJDStorageFormat)format, .chunk = (int)chunk, .window = (int)window};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetSeed(BJD bjd, PetscInt seed)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  bjd->settings.seed = seed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrefixPC(BJD bjd)
{
  PetscFunctionBegin;
  PetscCall(PCSetOptionsPrefix(bjd->settings.pc, ((PetscObject)bjd)->prefix));
  PetscCall(PCAppendOptionsPrefix(bjd->settings.pc, "bjd_"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetPC(BJD bjd, PC *pc)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  if (!bjd->settings.pc) {
    PetscCall(PCCreate(COMM(bjd), &bjd->settings.pc));
    PetscCall(PetscObjectSetOptions((PetscObject)bjd->settings.pc, ((PetscObject)bjd)->options));
    PetscCall(PrefixPC(bjd));
  }
  *pc = bjd->settings.pc;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetPC(BJD bjd, PC pc)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCall(PetscObjectReference((PetscObject)pc));
  PetscCall(PCDestroy(&bjd->settings.pc));
  bjd->settings.pc = pc;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetOptionsPrefix(BJD bjd, const char prefix[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCall(PetscObjectSetOptionsPrefix((PetscObject)bjd, prefix));
  if (bjd->settings.pc) PetscCall(PrefixPC(bjd));
  PetscFunctionReturn(PETSC_SUCCESS);
}
