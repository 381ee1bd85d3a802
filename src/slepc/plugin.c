/* bjd as a solver type of SLEPc: -dll_append libbjd_slepc.so -eps_type bjd. This file registers the
   type and carries results back; request.c carries the program's settings over. */
#include "slepc/pluginimpl.h"

static PetscErrorCode SetDefaultST(EPS eps)
{
  PetscObject st = (PetscObject)eps->st;
  Plugin *plugin = eps->data;
  KSP ksp;
  PC pc;

  PetscFunctionBegin;
  if (!st->type_name) {
    PetscCall(STSetType(eps->st, STPRECOND));
    PetscCall(PetscStrncpy(plugin->stType, STSHIFT, sizeof plugin->stType));
  }
  PetscCall(STGetKSP(eps->st, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  if (!((PetscObject)ksp)->type_name) PetscCall(KSPSetType(ksp, KSPPREONLY));
  if (!((PetscObject)pc)->type_name) PetscCall(PCSetType(pc, AUTOMATIC_PC));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetFromOptions(EPS eps, BJDOptionItems items)
{
  const Plugin *plugin = eps->data;

  PetscFunctionBegin;
  (void)items;
  PetscCall(PluginRefuseOptions(eps));
  PetscCall(PetscObjectSetOptions((PetscObject)plugin->bjd, ((PetscObject)eps)->options));
  PetscCall(BJDSetOptionsPrefix(plugin->bjd, ((PetscObject)eps)->prefix));
  PetscCall(BJDSetFromOptions(plugin->bjd));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Runs the program's monitors and its stopping test. */
static PetscErrorCode Monitor(BJD bjd, PetscInt iteration, PetscInt converged, PetscScalar *real,
                              PetscScalar *imaginary, PetscReal *residuals, PetscInt count,
                              void *context)
{
  const EPS eps = context;
  Plugin *plugin = eps->data;
  PetscReal *errors;

  PetscFunctionBegin;
  eps->its = iteration;
  PetscCall(PetscMalloc1(count, &errors));
  for (PetscInt i = 0; i < count; i++)
    PetscCall(
        eps->converged(eps, real[i], imaginary[i], residuals[i], &errors[i], eps->convergedctx));
  PetscCall(EPSMonitor(eps, iteration, converged, real, imaginary, errors, count));
  PetscCall(PetscFree(errors));
  if (eps->stop != EPS_STOP_USER) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(eps->stopping(eps, iteration, plugin->iterationLimit, converged, eps->nev,
                          &plugin->verdict, eps->stoppingctx));
  /* With enough pairs, bjd still looks for missed ones. */
  const PetscBool usual =
      (PetscBool)(plugin->verdict == EPS_CONVERGED_TOL && converged >= eps->nev);
  if (plugin->verdict && !usual) BJDInterrupt(bjd);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadReason(EPS eps)
{
  const Plugin *plugin = eps->data;
  BJDConvergedReason reason;

  PetscFunctionBegin;
  PetscCall(BJDGetConvergedReason(plugin->bjd, &reason));
  PetscCheck(reason < 0 || eps->stop != EPS_STOP_USER || plugin->verdict,
             PetscObjectComm((PetscObject)eps), PETSC_ERR_SUP,
             "The solver 'bjd' does not support a stopping test that asks for more than nev pairs: "
             "raise nev, or use -eps_interval");
  if (reason == BJD_CONVERGED_TOL) eps->reason = EPS_CONVERGED_TOL;
  else if (reason == BJD_DIVERGED_INTERRUPTED) eps->reason = plugin->verdict;
  else if (reason == BJD_DIVERGED_ITS || reason == BJD_DIVERGED_TIME)
    eps->reason = EPS_DIVERGED_ITS;
  else eps->reason = EPS_DIVERGED_BREAKDOWN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As after SLEPc's own slicing, nev becomes the number of values in the interval. */
static PetscErrorCode MakeRoomForInterval(EPS eps)
{
  Plugin *plugin = eps->data;
  const PetscInt given = eps->ncv == plugin->filledNcv ? 0 : eps->ncv;

  PetscFunctionBegin;
  PetscCall(BJDGetPairCount(plugin->bjd, &eps->nev));
  eps->ncv = PetscMax(PetscMax(eps->nev, given), 1);
  if (eps->ncv != given) plugin->filledNcv = eps->ncv;
  PetscCall(EPSAllocateSolution(eps, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadValues(EPS eps)
{
  const Plugin *plugin = eps->data;
  PetscReal residual;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(BJDGetIterationNumber(plugin->bjd, &eps->its));
  PetscCall(BJDGetConverged(plugin->bjd, &eps->nconv));
  PetscCall(BJDGetPairCount(plugin->bjd, &count));
  for (PetscInt i = 0; i < count; i++) {
    PetscCall(BJDGetEigenvalue(plugin->bjd, i, &eps->eigr[i], &eps->eigi[i]));
    PetscCall(BJDGetResidual(plugin->bjd, i, &residual, NULL, NULL));
    PetscCall(eps->converged(eps, eps->eigr[i], eps->eigi[i], residual, &eps->errest[i],
                             eps->convergedctx));
    eps->perm[i] = i;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* SLEPc keeps a conjugate pair as the real and the imaginary part of its first vector. */
static PetscErrorCode ReadVectors(EPS eps)
{
  const Plugin *plugin = eps->data;
  Vec real, imaginary;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < eps->nconv; i++) {
    const PetscBool pair = (PetscBool)(eps->eigi[i] != 0);
    imaginary = NULL;
    PetscCall(BVGetColumn(eps->V, i, &real));
    if (pair) PetscCall(BVGetColumn(eps->V, i + 1, &imaginary));
    PetscCall(BJDGetEigenpair(plugin->bjd, i, NULL, NULL, real, imaginary));
    PetscCall(BVRestoreColumn(eps->V, i, &real));
    if (pair) PetscCall(BVRestoreColumn(eps->V, ++i, &imaginary));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A program that solves in a loop sees the same warnings once. */
static PetscErrorCode Warn(EPS eps)
{
  Plugin *plugin = eps->data;
  char text[WARNINGS_LENGTH];

  PetscFunctionBegin;
  PetscCall(PluginListWarnings(eps, "bjd: warning: ", text));
  if (!*text || (plugin->warned && !strcmp(text, plugin->warned)))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFPrintf(COMM(eps), PETSC_STDERR, "%s", text));
  PetscCall(PetscFree(plugin->warned));
  PetscCall(PetscStrallocpy(text, &plugin->warned));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(EPS eps)
{
  Plugin *plugin = eps->data;
  PetscBool lent;

  PetscFunctionBegin;
  plugin->verdict = EPS_CONVERGED_ITERATING;
  PetscCall(PluginPassSettings(eps));
  PetscCall(PluginLendPC(eps, &lent));
  const PetscErrorCode error = BJDSolve(plugin->bjd);
  if (lent) PetscCall(BJDSetPC(plugin->bjd, NULL));
  PetscCall(error);
  PetscCall(ReadReason(eps));
  PetscCall(Warn(eps));
  if (eps->which == EPS_ALL) PetscCall(MakeRoomForInterval(eps));
  PetscCall(ReadValues(eps));
  PetscCall(ReadVectors(eps));
  /* Until the program asks for an eigenvector, V is the basis of EPSGetInvariantSubspace(). */
  eps->ops->computevectors = PluginIsDefinite(eps) ? NULL : ReadVectors;
  for (PetscInt i = 0; i < eps->nconv && !PluginIsDefinite(eps); i++)
    PetscCall(BVOrthonormalizeColumn(eps->V, i, PETSC_FALSE, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode View(EPS eps, PetscViewer viewer)
{
  const Plugin *plugin = eps->data;
  char text[WARNINGS_LENGTH];
  BJDConvergedReason reason;
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(BJDView(plugin->bjd, viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(BJDGetConvergedReason(plugin->bjd, &reason));
  if (!ascii || reason == BJD_CONVERGED_ITERATING) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginListWarnings(eps, "  warning: ", text));
  PetscCall(PetscViewerASCIIPrintf(viewer, "%s", text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Another solver may follow on the same EPS. */
static PetscErrorCode Destroy(EPS eps)
{
  Plugin *plugin = eps->data;

  PetscFunctionBegin;
  if (plugin->filledNcv && eps->ncv == plugin->filledNcv) eps->ncv = PETSC_DEFAULT;
  if (plugin->openIterations && eps->max_it == PETSC_MAX_INT) eps->max_it = PETSC_DEFAULT;
  eps->categ = EPS_CATEGORY_KRYLOV; /* which Krylov-Schur takes for granted */
  PetscCall(PluginRestoreST(eps));
  PetscCall(PetscFree(plugin->warned));
  PetscCall(BJDDestroy(&plugin->bjd));
  PetscCall(PetscFree(eps->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(EPS eps)
{
  Plugin *plugin;

  PetscFunctionBegin;
  PetscCall(PetscNew(&plugin));
  eps->data = plugin;
  eps->useds = PETSC_FALSE;
  eps->categ = EPS_CATEGORY_PRECOND;
  eps->ops->setdefaultst = SetDefaultST;
  eps->ops->setfromoptions = SetFromOptions;
  eps->ops->setup = PluginSetUp;
  eps->ops->solve = Solve;
  eps->ops->view = View;
  eps->ops->destroy = Destroy;
  PetscCall(BJDCreate(PetscObjectComm((PetscObject)eps), &plugin->bjd));
  PetscCall(BJDMonitorSet(plugin->bjd, Monitor, eps, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateAutomaticPC(PC pc)
{
  (void)pc;
  return PETSC_SUCCESS;
}

static PetscErrorCode CheckPetsc(void)
{
  PetscInt major, minor;

  PetscFunctionBegin;
  PetscCall(PetscGetVersionNumber(&major, &minor, NULL, NULL));
  PetscCheck(major == PETSC_VERSION_MAJOR && minor == PETSC_VERSION_MINOR, PETSC_COMM_WORLD,
             PETSC_ERR_ARG_INCOMP,
             "The plug-in was built for PETSc %d.%d, and the program for %d.%d",
             PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, (int)major, (int)minor);
  const PetscBool isComplex = !PetscDefined(USE_COMPLEX);
  PetscCheck(BJDPetscHasOurScalars(), PETSC_COMM_WORLD, PETSC_ERR_ARG_INCOMP,
             "The program has %s scalars: load libbjd_slepc%s.so", isComplex ? "complex" : "real",
             isComplex ? "_complex" : "");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -dll_append calls the function that is named after the library's file. */
#if PetscDefined(USE_COMPLEX)
#define REGISTER PetscDLLibraryRegister_bjd_slepc_complex
#else
#define REGISTER PetscDLLibraryRegister_bjd_slepc
#endif
BJD_EXTERN PetscErrorCode REGISTER(void);

PetscErrorCode REGISTER(void)
{
  PetscFunctionBegin;
  PetscCall(CheckPetsc());
  PetscCall(PCRegister(AUTOMATIC_PC, CreateAutomaticPC));
  PetscCall(EPSRegister("bjd", Create));
  PetscFunctionReturn(PETSC_SUCCESS);
}
