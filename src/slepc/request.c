/* Refuses the settings that bjd cannot honour, and passes on the others. */
#include "slepc/pluginimpl.h"

static PetscErrorCode PassProblem(EPS eps, BJD bjd)
{
  BJDProblemType type = BJD_PROBLEM_GENERAL;
  Mat A, B;

  PetscFunctionBegin;
  if (PluginIsDefinite(eps)) type = BJD_PROBLEM_HERMITIAN;
  /* EPS_NHEP is SLEPc's default, and a Hermitian matrix has the same answer either way. */
  else if (eps->problem_type == EPS_NHEP) type = BJD_PROBLEM_AUTO;
  else
    PetscCheck(eps->problem_type == EPS_GNHEP || eps->problem_type == EPS_PGNHEP ||
                   eps->problem_type == EPS_GHIEP,
               COMM(eps), PETSC_ERR_SUP, REFUSAL "structured problems: use EPS_NHEP");
  PetscCall(EPSGetOperators(eps, &A, &B));
  PetscCall(BJDSetOperators(bjd, A, B));
  PetscCall(BJDSetProblemType(bjd, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PassInterval(EPS eps, BJD bjd)
{
  PetscFunctionBegin;
  PetscCheck(eps->inta < eps->intb, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "all eigenvalues in a region: give an interval with EPSSetInterval()");
  PetscCheck(PluginIsDefinite(eps), COMM(eps), PETSC_ERR_SUP,
             "An interval needs a Hermitian problem, EPS_HEP or EPS_GHEP: use -eps_target instead");
  PetscCall(BJDSetInterval(bjd, eps->inta, eps->intb));
  eps->sc->comparison = SlepcCompareSmallestReal;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PassWhich(EPS eps, BJD bjd)
{
  const struct {
    EPSWhich theirs;
    BJDWhich ours;
    PetscErrorCode (*compare)(PetscScalar, PetscScalar, PetscScalar, PetscScalar, PetscInt *,
                              void *);
  } table[] = {{EPS_SMALLEST_REAL, BJD_SMALLEST_REAL, SlepcCompareSmallestReal},
               {EPS_LARGEST_REAL, BJD_LARGEST_REAL, SlepcCompareLargestReal},
               {EPS_SMALLEST_MAGNITUDE, BJD_SMALLEST_MAGNITUDE, SlepcCompareSmallestMagnitude},
               {EPS_LARGEST_MAGNITUDE, BJD_LARGEST_MAGNITUDE, SlepcCompareLargestMagnitude},
               {EPS_TARGET_MAGNITUDE, BJD_TARGET_MAGNITUDE, SlepcCompareTargetMagnitude}};
  const size_t count = sizeof table / sizeof *table;
  /* On a real spectrum these two are the same, and an inverse finds only what is near. */
  const EPSWhich which =
      (eps->which == EPS_TARGET_REAL && PluginIsDefinite(eps)) || PluginSortsAlongAnAxis(eps)
          ? EPS_TARGET_MAGNITUDE
          : eps->which;
  size_t i = 0;

  PetscFunctionBegin;
  if (which == EPS_ALL) PetscFunctionReturn(PassInterval(eps, bjd));
  while (i < count && table[i].theirs != which) i++;
  PetscCheck(i < count, COMM(eps), PETSC_ERR_SUP, REFUSAL "%s",
             which == EPS_WHICH_USER ? "a user-defined order of eigenvalues: use a target or an end"
             : which == EPS_TARGET_REAL ? "the distance along the real axis without an inverse: "
                                          "give -st_type sinvert, or -eps_target_magnitude"
                                        : "an order by imaginary parts: use a complex -eps_target");
  PetscCheck(eps->extraction == EPS_RITZ ||
                 (eps->extraction == EPS_HARMONIC && which == EPS_TARGET_MAGNITUDE),
             COMM(eps), PETSC_ERR_SUP, REFUSAL "this kind of extraction: use -eps_ritz");
  PetscCall(BJDSetWhichEigenpairs(bjd, table[i].ours));
  if (!PluginSortsAlongAnAxis(eps)) eps->sc->comparison = table[i].compare;
  else if (eps->which == EPS_TARGET_REAL) eps->sc->comparison = SlepcCompareTargetReal;
#if defined(PETSC_USE_COMPLEX)
  else eps->sc->comparison = SlepcCompareTargetImaginary;
#endif
  eps->sc->comparisonctx = &eps->target;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* SLEPc sizes the arrays of the result by ncv, so it cannot stay open. */
static PetscErrorCode PassDimensions(EPS eps, Plugin *plugin)
{
  const PetscBool open = (PetscBool)(eps->ncv <= 0 || eps->ncv == plugin->filledNcv);

  PetscFunctionBegin;
  if (eps->nev <= 0) eps->nev = 1;
  const PetscBool all = (PetscBool)(eps->which == EPS_ALL);
  PetscCheck(all || open || eps->ncv >= eps->nev, COMM(eps), PETSC_ERR_USER_INPUT,
             "The value of ncv must be at least nev");
  PetscCall(BJDSetDimensions(plugin->bjd, all ? PETSC_DEFAULT : eps->nev,
                             open ? PETSC_DEFAULT : eps->ncv,
                             eps->mpd > 0 ? eps->mpd : PETSC_DEFAULT));
  if (open) eps->ncv = eps->nev;
  plugin->filledNcv = open ? eps->ncv : 0;
  PetscCall(EPSAllocateSolution(eps, 1)); /* one more completes a conjugate pair */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A negative count marks vectors that SLEPc has not used yet. They are taken away from it. */
static PetscErrorCode PassSpaces(EPS eps, BJD bjd)
{
  PetscFunctionBegin;
  if (eps->nini < 0) PetscCall(BJDSetInitialSpace(bjd, -eps->nini, eps->IS));
  if (eps->nds < 0) PetscCall(BJDSetDeflationSpace(bjd, -eps->nds, eps->defl));
  PetscCall(EPSSetInitialSpace(eps, 0, NULL));
  PetscCall(EPSSetDeflationSpace(eps, 0, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginSetUp(EPS eps)
{
  Plugin *plugin = eps->data;
  PetscBool anywhere;

  PetscFunctionBegin;
  PetscCheck(!eps->twosided, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "left eigenvectors: solve the transposed problem for them");
  PetscCheck(!eps->balance, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "balancing on request: leave it out, since bjd balances where that pays");
  PetscCheck(!eps->arbitrary, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "an arbitrary selection: use a target or an end");
  PetscCall(RGIsTrivial(eps->rg, &anywhere));
  PetscCheck(anywhere, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "a region: use -eps_interval or -eps_target");
  PetscCall(PluginTakeOverST(eps));
  PetscCall(PassProblem(eps, plugin->bjd));
  PetscCall(PassWhich(eps, plugin->bjd));
  PetscCall(PassDimensions(eps, plugin));
  PetscCall(PassSpaces(eps, plugin->bjd));
  if (eps->max_it <= 0) eps->max_it = PETSC_MAX_INT, plugin->openIterations = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* max_it counts the restarts of Krylov-Schur, each after up to ncv steps, and an iteration of bjd's
   may be a single step. This is that solver's default for ncv. */
static PetscInt IterationLimit(EPS eps)
{
  const double steps = (double)PetscMax(eps->ncv, PetscMax(2 * eps->nev, eps->nev + 15));
  return (double)eps->max_it * steps < (double)PETSC_MAX_INT ? eps->max_it * (PetscInt)steps
                                                             : PETSC_MAX_INT;
}

static PetscErrorCode PassTests(EPS eps, Plugin *plugin)
{
  const BJD bjd = plugin->bjd;
  BJDConv conv = eps->conv == EPS_CONV_REL ? BJD_CONV_REL : BJD_CONV_ABS;
  PetscReal tol = eps->tol;

  PetscFunctionBegin;
  PetscCheck(eps->conv != EPS_CONV_USER, COMM(eps), PETSC_ERR_SUP,
             REFUSAL
             "a user-defined convergence test: use -eps_conv_rel, -eps_conv_abs or -eps_conv_norm");
  PetscCheck(eps->stop == EPS_STOP_BASIC || eps->stop == EPS_STOP_USER, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "a threshold in place of a number of pairs: use -eps_interval");
  /* Without B, SLEPc's test leaves |lambda| out of |A| + |lambda| |B|. */
  if (eps->conv == EPS_CONV_NORM && !eps->isgeneralized && eps->nrma > 0) tol *= eps->nrma;
  else if (eps->conv == EPS_CONV_NORM) conv = BJD_CONV_NORM;
  PetscCall(BJDSetConvergenceTest(bjd, conv));
  plugin->iterationLimit = IterationLimit(eps);
  PetscCall(BJDSetTolerances(bjd, tol, plugin->iterationLimit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* SLEPc's matrix stands for A - sigma B, and bjd's for A. */
static PetscErrorCode PassPreconditionerMat(EPS eps, BJD bjd, Mat B)
{
  PetscBool assembled = PETSC_TRUE;
  PetscScalar shift;
  Mat given, sum;

  PetscFunctionBegin;
  PetscCall(STGetPreconditionerMat(eps->st, &given));
  PetscCall(STGetShift(eps->st, &shift));
  if (!given || shift == 0) PetscFunctionReturn(BJDSetPreconditionerMat(bjd, given));
  if (B) PetscCall(MatHasOperation(B, MATOP_GET_ROW, &assembled));
  PetscCheck(assembled, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "a preconditioner matrix beside a shift and a matrix-free B: give a PC of the "
                     "type shell instead");
  PetscCall(MatConvert(given, MATAIJ, MAT_INITIAL_MATRIX, &sum));
  PetscCall(MatSetOption(sum, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(B ? MatAXPY(sum, shift, B, DIFFERENT_NONZERO_PATTERN) : MatShift(sum, shift));
  PetscCall(BJDSetPreconditionerMat(bjd, sum));
  PetscCall(MatDestroy(&sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginPassSettings(EPS eps)
{
  Plugin *plugin = eps->data;
  Mat B, product;

  PetscFunctionBegin;
  PetscCall(EPSGetOperators(eps, NULL, &B));
  PetscCall(BVGetMatrix(eps->V, &product, NULL));
  PetscCheck(!product || (product == B && PluginIsDefinite(eps)), COMM(eps), PETSC_ERR_SUP,
             REFUSAL "an inner product from BVSetMatrix(): give that matrix as B");
  PetscCall(PassTests(eps, plugin));
  if (eps->which != EPS_ALL) PetscCall(BJDSetTarget(plugin->bjd, eps->target));
  PetscCall(PassPreconditionerMat(eps, plugin->bjd, B));
  PetscFunctionReturn(PETSC_SUCCESS);
}
