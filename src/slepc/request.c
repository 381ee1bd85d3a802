/* Refuses the settings that bjd cannot honour, and passes on the others. */
#include "slepc/request.h"

#define COMM(eps) PetscObjectComm((PetscObject)(eps))
#define REFUSAL "The solver 'bjd' does not support "

PetscErrorCode PluginRefuseOptions(EPS eps)
{
  static const char *const pairs[][2] = {{"-bjd_nev", "-eps_nev"},
                                         {"-bjd_ncv", "-eps_ncv"},
                                         {"-bjd_which", "-eps_smallest_real or the like"},
                                         {"-bjd_target", "-eps_target"},
                                         {"-bjd_interval", "-eps_interval"},
                                         {"-bjd_problem", "-eps_hermitian or the like"},
                                         {"-bjd_tol", "-eps_tol"},
                                         {"-bjd_conv", "-eps_conv_abs or the like"},
                                         {"-bjd_max_it", "-eps_max_it"}};
  const PetscObject object = (PetscObject)eps;
  PetscBool given;

  PetscFunctionBegin;
  for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
    PetscCall(PetscOptionsHasName(object->options, object->prefix, pairs[i][0], &given));
    PetscCheck(!given, COMM(eps), PETSC_ERR_ARG_INCOMP, "In a SLEPc program, give %s instead of %s",
               pairs[i][1], pairs[i][0]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shift or a shift-and-invert says how to reach the eigenvalues, and not which ones. bjd works on
   the problem itself, so the ST becomes a mere holder of the preconditioner and factors nothing. */
static PetscErrorCode TakeOverST(EPS eps)
{
  PetscBool inverts, shifts, holds, direct, automatic;
  PetscInt splitTerms;
  KSP ksp;
  PC pc;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)eps->st, &inverts, STSINVERT, STCAYLEY, ""));
  PetscCall(PetscObjectTypeCompare((PetscObject)eps->st, STSHIFT, &shifts));
  PetscCall(PetscObjectTypeCompare((PetscObject)eps->st, STPRECOND, &holds));
  PetscCheck(inverts || shifts || holds, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "the spectral transformation '%s'", ((PetscObject)eps->st)->type_name);
  PetscCall(STGetKSP(eps->st, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPPREONLY, &direct));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, AUTOMATIC_PC, &automatic));
  PetscCheck(direct, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "the linear solver '%s': give -st_ksp_type preonly, and see -bjd_inner",
             ((PetscObject)ksp)->type_name);
  PetscCheck(automatic || !shifts, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "a preconditioner for B: give -st_type precond to use it for A - sigma B");
  PetscCall(STGetSplitPreconditionerInfo(eps->st, &splitTerms, NULL));
  PetscCheck(!splitTerms, COMM(eps), PETSC_ERR_SUP, REFUSAL "a split preconditioner");
  if (!eps->which) eps->which = inverts ? EPS_TARGET_MAGNITUDE : EPS_LARGEST_MAGNITUDE;
  PetscCall(STSetType(eps->st, STPRECOND));
  PetscCall(STSetMatMode(eps->st, ST_MATMODE_COPY));
  PetscCall(STSetTransform(eps->st, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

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
               COMM(eps), PETSC_ERR_SUP, REFUSAL "structured problems");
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
  /* On a real spectrum these two are the same. */
  const EPSWhich which =
      eps->which == EPS_TARGET_REAL && PluginIsDefinite(eps) ? EPS_TARGET_MAGNITUDE : eps->which;
  size_t i = 0;

  PetscFunctionBegin;
  if (which == EPS_ALL) PetscFunctionReturn(PassInterval(eps, bjd));
  while (i < count && table[i].theirs != which) i++;
  PetscCheck(i < count, COMM(eps), PETSC_ERR_SUP, REFUSAL "%s",
             which == EPS_WHICH_USER ? "a user-defined order of eigenvalues"
             : which == EPS_TARGET_REAL
                 ? "the distance along the real axis in a non-Hermitian problem"
                 : "an order by imaginary parts");
  PetscCheck(eps->extraction == EPS_RITZ ||
                 (eps->extraction == EPS_HARMONIC && which == EPS_TARGET_MAGNITUDE),
             COMM(eps), PETSC_ERR_SUP, REFUSAL "this kind of extraction");
  PetscCall(BJDSetWhichEigenpairs(bjd, table[i].ours));
  eps->sc->comparison = table[i].compare;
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

  PetscFunctionBegin;
  EPSCheckUnsupported(eps, EPS_FEATURE_BALANCE | EPS_FEATURE_ARBITRARY | EPS_FEATURE_REGION |
                               EPS_FEATURE_TWOSIDED);
  PetscCall(TakeOverST(eps));
  PetscCall(PassProblem(eps, plugin->bjd));
  PetscCall(PassWhich(eps, plugin->bjd));
  PetscCall(PassDimensions(eps, plugin));
  PetscCall(PassSpaces(eps, plugin->bjd));
  if (eps->max_it <= 0) eps->max_it = PETSC_MAX_INT;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PassTests(EPS eps, BJD bjd)
{
  BJDConv conv = eps->conv == EPS_CONV_REL ? BJD_CONV_REL : BJD_CONV_ABS;
  PetscReal tol = eps->tol;

  PetscFunctionBegin;
  PetscCheck(eps->conv != EPS_CONV_USER, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "a user-defined convergence test");
  PetscCheck(eps->stop == EPS_STOP_BASIC || eps->stop == EPS_STOP_USER, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "a threshold in place of a number of pairs");
  /* Without B, SLEPc's test leaves |lambda| out of |A| + |lambda| |B|. */
  if (eps->conv == EPS_CONV_NORM && !eps->isgeneralized && eps->nrma > 0) tol *= eps->nrma;
  else if (eps->conv == EPS_CONV_NORM) conv = BJD_CONV_NORM;
  PetscCall(BJDSetConvergenceTest(bjd, conv));
  PetscCall(BJDSetTolerances(bjd, tol, eps->max_it));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginPassSettings(EPS eps)
{
  const Plugin *plugin = eps->data;
  Mat B, product, P;

  PetscFunctionBegin;
  PetscCall(EPSGetOperators(eps, NULL, &B));
  PetscCall(BVGetMatrix(eps->V, &product, NULL));
  PetscCheck(!product || (product == B && PluginIsDefinite(eps)), COMM(eps), PETSC_ERR_SUP,
             REFUSAL "an inner product from BVSetMatrix()");
  PetscCall(PassTests(eps, plugin->bjd));
  if (eps->which != EPS_ALL) PetscCall(BJDSetTarget(plugin->bjd, eps->target));
  /* SLEPc's matrix stands for A - target B, and bjd's for A. */
  PetscCall(STGetPreconditionerMat(eps->st, &P));
  PetscCheck(!P || eps->target == 0, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "a preconditioner matrix beside a target other than 0");
  PetscCall(BJDSetPreconditionerMat(plugin->bjd, P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginLendPC(EPS eps, PetscBool *lent)
{
  const Plugin *plugin = eps->data;
  PetscBool automatic;
  PC theirs, ours;
  PCType type;
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(STGetKSP(eps->st, &ksp));
  PetscCall(KSPGetPC(ksp, &theirs));
  PetscCall(PetscObjectTypeCompare((PetscObject)theirs, AUTOMATIC_PC, &automatic));
  PetscCall(BJDGetPC(plugin->bjd, &ours));
  PetscCall(PCGetType(ours, &type));
  *lent = (PetscBool)(!automatic && !type);
  if (*lent) PetscCall(BJDSetPC(plugin->bjd, theirs));
  PetscFunctionReturn(PETSC_SUCCESS);
}
