/* Builds the preconditioners that the policy asks for. */
#include "solver/drive/driver.h"
#include "solver/problem/singular.h"

static PetscReal Side(const BJDDriver *driver)
{
  return BJDGoalSide(&driver->policy.goal, driver->problem->hermitian);
}

static BJDCombination ShiftBy(const BJDDriver *driver, PetscScalar shift)
{
  return BJDProblemShift(driver->problem, driver->problem->entries, shift, Side(driver));
}

static PetscErrorCode UseDiagonal(BJDDriver *driver)
{
  BJDEquipment *own = &driver->equipment;
  if (driver->problem->dominant)
    return BJDPreconditionerSetDominant(&own->K, driver->problem->dominant, Side(driver), INFINITY);
  if (!driver->problem->entries) return BJDPreconditionerSetRowSizes(&own->K, driver->problem->A);
  return BJDPreconditionerSetDiagonal(&own->K, driver->problem->space, ShiftBy(driver, own->shift));
}

/* In the user's units, which its code or its near-null space may take for granted. */
static PetscErrorCode UsePC(BJDDriver *driver, PC pc, const char **failure)
{
  const BJDProblem *problem = driver->problem;
  Mat matrix = driver->task.settings->preconditionerMat;
  const BJDUnits *units = problem->units;
  PetscBool shell;
  VecType type;

  PetscFunctionBegin;
  if (BJDProblemHasEntries(problem)) {
    PetscCall(BJDCombinationAssemble(ShiftBy(driver, driver->equipment.shift), &matrix));
    if (units) PetscCall(BJDMatChangeUnits(matrix, units, -1));
    if (problem->hermitian) PetscCall(MatSetOption(matrix, MAT_HERMITIAN, PETSC_TRUE));
    /* The user's code expects the user's kind of Vec. */
    PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCSHELL, &shell));
    PetscCall(MatGetVecType(driver->task.A->mat, &type));
    if (shell) PetscCall(MatSetVecType(matrix, type));
  } else {
    matrix = matrix ? matrix : driver->task.A->mat;
    PetscCall(PetscObjectReference((PetscObject)matrix));
  }
  PetscCall(BJDPreconditionerSetPC(&driver->equipment.K, problem->A, pc, matrix,
                                   units ? units->inverses : NULL,
                                   BJDPolicyAtHermitianEnd(&driver->policy), failure));
  PetscCall(MatDestroy(&matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseUserPC(BJDDriver *driver)
{
  const BJDContext *context = driver->problem->context;
  const PC pc = driver->task.settings->pc;
  const PCType type = driver->task.settings->pcType;
  MatSolverType package;
  const char *failure;

  PetscFunctionBegin;
  if (!strcmp(type, PCJACOBI) &&
      (BJDProblemHasEntries(driver->problem) || driver->problem->dominant))
    PetscFunctionReturn(UseDiagonal(driver));
  if (context->ranks > 1 && (!strcmp(type, PCILU) || !strcmp(type, PCICC))) {
    PetscCall(PCFactorGetMatSolverType(pc, &package));
    PetscCheck(package && strcmp(package, MATSOLVERPETSC) != 0, context->comm, PETSC_ERR_SUP,
               "PETSc's %s runs on one rank only: use -bjd_pc_type bjacobi -bjd_sub_pc_type %s",
               type, type);
  }
  PetscCall(UsePC(driver, pc, &failure));
  PetscCheck(!failure, context->comm, PETSC_ERR_MAT_LU_ZRPVT,
             "The preconditioner %s %s: choose another -bjd_pc_type, or none", type, failure);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ILU(0) on each rank. */
static PetscErrorCode UseIncomplete(BJDDriver *driver)
{
  const char *failure;
  PC pc;

  PetscFunctionBegin;
  PetscCall(PCCreate(PetscObjectComm((PetscObject)driver->problem->A->mat), &pc));
  PetscCall(PCSetOptionsPrefix(pc, "bjd_auto_"));
  PetscCall(PCSetType(pc, PCBJACOBI));
  PetscCall(UsePC(driver, pc, &failure));
  PetscCall(PCDestroy(&pc));
  if (failure && driver->policy.graded) PetscCall(UseDiagonal(driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseMultigrid(BJDDriver *driver, PetscBool adapted)
{
  BJDEquipment *own = &driver->equipment;
  BJDCombination sum = ShiftBy(driver, own->shift);
  const char *failure;

  PetscFunctionBegin;
  if (PetscAbsScalar(own->shift) <= 2 * BJDPlanOffset(&driver->policy.plan, 0))
    sum.B = NULL, sum.ofB = 0;
  /* Small aggregates cannot carry many modes, and the former hierarchy is better than none. */
  for (PetscInt added = adapted ? ADAPTED_MODES : 0;; added /= 3) {
    PetscCall(BJDDriverUseMultigrid(driver, sum, added, &failure));
    if (!failure) PetscFunctionReturn(PETSC_SUCCESS);
    if (!added) break;
  }
  own->noMultigrid = PETSC_TRUE;
  PetscCall(BJDNote(&driver->choices, "no multigrid: %s", failure));
  if (driver->search.ritz.measured && (driver->policy.graded || driver->problem->B))
    PetscCall(UseDiagonal(driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RuleOutFactor(BJDDriver *driver)
{
  driver->equipment.noFactor = PETSC_TRUE;
  return BJDShiftedReturn(driver->task.shifted, &driver->equipment.factor);
}

/* The solve is about to end, so nothing dear may take the place of a factor that was stopped. */
static PetscErrorCode GiveWay(BJDDriver *driver)
{
  driver->equipment.noMultigrid = PETSC_TRUE;
  PetscCall(UseDiagonal(driver));
  return RuleOutFactor(driver);
}

static PetscErrorCode Analyze(BJDDriver *driver, PetscScalar shift, PetscBool definite)
{
  BJDShifted *shifted = driver->task.shifted;
  BJDFactor **factor = &driver->equipment.factor;
  const BJDCombination sum = ShiftBy(driver, shift);

  PetscFunctionBegin;
  PetscCall(BJDShiftedReturn(shifted, factor));
  PetscCall(definite ? BJDShiftedAnalyzeDefinite(shifted, sum, factor)
                     : BJDShiftedAnalyze(shifted, sum, driver->problem->hermitian, factor));
  if (BJDShiftedFits(shifted, *factor)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDAny(driver->problem->context, &driver->cutShort));
  if (driver->cutShort) PetscFunctionReturn(GiveWay(driver));
  PetscCall(
      BJDNote(&driver->choices, "no factorization: it would need %.3g GB per rank, of %.3g GB",
              1e-9 * (*factor)->cost.bytes, 1e-9 * (shifted->budget.host - shifted->budget.held)));
  PetscCall(RuleOutFactor(driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Beyond an end, unless deflated values lie further out, or B is singular and A is no stiffness
   matrix. */
static PetscBool ExpectsDefinite(const BJDDriver *driver)
{
  const BJDPolicy *policy = &driver->policy;

  if (BJDPolicyAimsBelow(policy) && !driver->retargeted) return BJD_PARTS == 1;
  return BJD_PARTS == 1 && BJDPolicyAtHermitianEnd(policy) &&
         (BJDPolicyLooksStiff(policy, &driver->search.ritz) || policy->facts.stiffMass ||
          !(driver->problem->mass.singular || driver->task.deflation.count));
}

/* `allowed` is how many negative pivots would do no harm. */
static PetscErrorCode Factor(BJDDriver *driver, BJDCombination sum, PetscInt allowed)
{
  BJDFactor *factor = driver->equipment.factor;
  BJDDefiniteness definite;
  PetscReal amplification;

  PetscFunctionBegin;
  factor->mayRelax = !BJDGoalIsEnd(&driver->policy.goal) && !driver->problem->mass.singular;
  PetscCall(BJDShiftedFactor(driver->task.shifted, factor, sum));
  if (!factor->sound || factor->negatives >= 0 || !BJDPolicyAtHermitianEnd(&driver->policy))
    PetscFunctionReturn(PETSC_SUCCESS);
  /* The count cannot be trusted. Another is dear, and worth it only while no Ritz value shows where
     the spectrum ends. */
  PetscCall(BJDShiftedTestDefinite(driver->task.shifted, sum, &definite));
  if (definite == BJD_DEFINITE_YES) {
    factor->negatives = 0;
  } else if (definite == BJD_DEFINITE_NO && !allowed && !driver->problem->mass.singular) {
    factor->negatives = 1; /* or more */
  } else if (!driver->search.ritz.measured) {
    PetscCall(
        BJDShiftedCountNegative(driver->task.shifted, sum, &factor->negatives, &amplification));
    if (isinf(amplification)) factor->sound = PETSC_FALSE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt CountFoundBeyond(const BJDFound *found, const BJDGoal *goal, PetscScalar shift)
{
  PetscInt count = found->deflated;

  for (PetscInt j = 0; j < found->count; j++)
    count += BJDGoalKey(goal, found->pairs[j].value) < BJDGoalKey(goal, shift);
  return count;
}

/* Moves the shift outward until the factorization is stable and, at an end of a Hermitian spectrum,
   its inertia shows nothing beyond the shift but found values. */
static PetscErrorCode UseFactor(BJDDriver *driver, PetscScalar first)
{
  BJDEquipment *own = &driver->equipment;
  const BJDProblem *problem = driver->problem;
  const BJDGoal *goal = &driver->policy.goal;
  const BJDRitz *ritz = &driver->search.ritz;
  const PetscReal *ratios = problem->mass.ratios;
  const PetscScalar outward =
      BJDGoalIsEnd(goal) ? BJDScalarFromComplex(BJDGoalOutward(goal, first)) : -1;
  PetscBool definite = BJDPolicyAtHermitianEnd(&driver->policy);
  PetscReal nudge = BJDPlanOffset(&driver->policy.plan, first),
            stride = PetscAbsScalar(first) + nudge;
  PetscScalar shift = first;

  PetscFunctionBegin;
  if (ritz->measured) stride = cabs(first - ritz->pairs->value);
  else stride = PetscMax(stride, 1e-3 * PetscMin(fabs(ratios[0]), fabs(ratios[1])));
  PetscCall(BJDPreconditionerReset(&own->K));
  for (PetscInt failures = 0, moves = 0, retries = 0; failures < UNSTABLE_SHIFTS;) {
    const PetscInt allowed = CountFoundBeyond(&driver->search.basis.found, goal, shift) +
                             PetscMax(own->masslessPivots, 0);
    PetscCall(Factor(driver, ShiftBy(driver, shift), allowed));
    if (own->factor->stopped) {
      PetscFunctionReturn(GiveWay(driver));
    } else if (own->factor->lacksMemory) {
      break;
    } else if (!own->factor->sound && own->factor->cholesky) {
      /* Cholesky's method tells only that it has failed. Rounding errors may be the cause, or a
         shift just inside the spectrum; anything else takes pivots and their count. */
      const PetscBool again = !allowed && retries++ < CHOLESKY_RETRIES;
      shift = !again ? first : shift + outward * (ritz->measured ? (stride *= 3) : (nudge *= 100));
      if (!again) PetscCall(Analyze(driver, shift, PETSC_FALSE));
      if (!own->factor) PetscFunctionReturn(PETSC_SUCCESS);
    } else if (!own->factor->sound) {
      shift += outward * (nudge *= 100);
      failures++;
    } else if (!definite || own->factor->negatives <= allowed) {
      break;
    } else if (problem->mass.singular && own->masslessPivots < 0) {
      PetscCall(Factor(driver, BJDSingularBeyond(problem, problem->entries, Side(driver)),
                       PETSC_MAX_INT));
      own->masslessPivots = own->factor->sound ? PetscMax(own->factor->negatives, 0) : 0;
    } else if (++moves > OUTWARD_MOVES) {
      definite = PETSC_FALSE;
      shift = first;
    } else {
      /* A stiffness matrix ends at 0, so the move stops just beyond that once. */
      const PetscReal toZero = Side(driver) * PetscRealPart(shift),
                      offset = BJDPlanOffset(&driver->policy.plan, 0);
      stride *= 3;
      shift += outward * (toZero > 0 ? PetscMin(stride, toZero + offset) : stride);
    }
  }
  if (!own->factor->sound) {
    PetscCall(
        BJDNote(&driver->choices, "no factorization: it %s",
                own->factor->lacksMemory ? "ran out of memory" : "was unstable at four shifts"));
    PetscCall(RuleOutFactor(driver));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  own->shift = shift;
  own->hasShift = PETSC_TRUE;
  PetscCall(BJDPreconditionerSetFactor(&own->K, own->factor, definite));
  if (BJDGoalIsEnd(goal))
    BJDSingularGuardFactor(problem, Side(driver), own->masslessPivots, own->factor, &own->K);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For A - shift B it is no exact inverse, but its quality does not depend on the mesh. */
static PetscErrorCode UseMassFactor(BJDDriver *driver)
{
  BJDEquipment *own = &driver->equipment;
  BJDCombination sum = ShiftBy(driver, 1);

  PetscFunctionBegin;
  sum.ofA = 0;
  sum.ofB = driver->problem->B->scale;
  PetscCall(BJDShiftedFactor(driver->task.shifted, own->factor, sum));
  if (!own->factor->sound) PetscFunctionReturn(RuleOutFactor(driver));
  PetscCall(BJDPreconditionerSetFactor(&own->K, own->factor, PETSC_TRUE));
  own->K.traits.quality = BJD_PC_STRONG;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Note(BJDDriver *driver, BJDDecision decision)
{
  const BJDPreconditionerTraits *K = &driver->equipment.K.traits;
  const BJDComplex shift = driver->equipment.shift * driver->problem->unit;
  const PetscInt iteration = driver->search.ritz.iteration;

  const PetscBool strong = decision.action == BJD_USE_FACTOR ||
                           decision.action == BJD_USE_MULTIGRID ||
                           decision.action == BJD_ADAPT_MULTIGRID;

  if (decision.action == BJD_USE_FILTER)
    return BJDNote(
        &driver->choices,
        "iteration %" PetscInt_FMT ": a filter of degree %" PetscInt_FMT " at %g, since %s",
        iteration, driver->equipment.filter.degree,
        PetscRealPart(driver->policy.goal.target) * driver->problem->unit, decision.reason);
  if (K->quality < (strong ? BJD_PC_STRONG : BJD_PC_ROUGH))
    return PETSC_SUCCESS; /* it has failed */
  char imaginary[32] = "";
  if (cimag(shift) != 0) (void)snprintf(imaginary, sizeof imaginary, "%+gi", cimag(shift));
  if (K->quality == BJD_PC_EXACT)
    return BJDNote(&driver->choices, "iteration %" PetscInt_FMT ": factorization at %g%s, since %s",
                   iteration, creal(shift), imaginary, decision.reason);
  if (!driver->search.ritz.measured && decision.action == BJD_USE_DIAGONAL)
    return BJDNote(&driver->choices, "diagonal preconditioner, since %s", decision.reason);
  return BJDNote(&driver->choices, "iteration %" PetscInt_FMT ": preconditioner %s, since %s",
                 iteration, K->name, decision.reason);
}

static PetscErrorCode CarryOut(BJDDriver *driver, BJDAction action, const BJDRitz *ritz)
{
  switch (action) {
  case BJD_FORECAST:
    return BJDDriverForecast(driver);
  case BJD_SURVEY:
    return BJDDriverSurvey(driver, SURVEY_DEGREE);
  case BJD_ANALYZE:
    return Analyze(driver, BJDPolicyShift(&driver->policy, ritz), ExpectsDefinite(driver));
  case BJD_USE_FILTER:
    return BJDDriverUseFilter(driver);
  case BJD_USE_FACTOR:
    return UseFactor(driver, BJDPolicyShift(&driver->policy, ritz));
  case BJD_USE_MASS_FACTOR:
    return UseMassFactor(driver);
  case BJD_USE_NONE:
    return BJDPreconditionerReset(&driver->equipment.K);
  case BJD_USE_DIAGONAL:
    return UseDiagonal(driver);
  case BJD_ABANDON_FACTOR:
    PetscCall(UseDiagonal(driver));
    return RuleOutFactor(driver);
  case BJD_USE_MULTIGRID:
  case BJD_ADAPT_MULTIGRID:
    return UseMultigrid(driver, action == BJD_ADAPT_MULTIGRID);
  case BJD_USE_INCOMPLETE:
    return UseIncomplete(driver);
  case BJD_USE_USER_PC:
    return UseUserPC(driver);
  default:
    return PETSC_SUCCESS;
  }
}

PetscErrorCode BJDDriverEquip(BJDDriver *driver, BJDDecision decision, const BJDStatus *status)
{
  const BJDPolicy *policy = &driver->policy;
  const BJDAction action = decision.action;

  PetscFunctionBegin;
  PetscCheck(action != BJD_ABANDON_FACTOR || !policy->facts.userPC, driver->problem->context->comm,
             PETSC_ERR_ARG_INCOMP,
             "MINRES needs a positive definite preconditioner: use -bjd_inner gmres, or another "
             "-bjd_pc_type");
  if (action >= BJD_USE_DIAGONAL) {
    driver->equipment.shift = BJDPolicyCautiousShift(policy, status);
    driver->equipment.hasShift = PETSC_TRUE;
  }
  if (action > BJD_USE_FILTER) PetscCall(BJDFilterDestroy(&driver->equipment.filter));
  PetscCall(CarryOut(driver, action, status->ritz));
  if (decision.reason) PetscCall(Note(driver, decision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverUnequip(BJDDriver *driver)
{
  BJDEquipment *own = &driver->equipment;

  PetscFunctionBegin;
  PetscCall(BJDPreconditionerReset(&own->K));
  PetscCall(BJDFilterDestroy(&own->filter));
  if (own->factor) PetscCall(BJDShiftedReturn(driver->task.shifted, &own->factor));
  *own = (BJDEquipment){.K = own->K, .masslessPivots = -1};
  PetscFunctionReturn(PETSC_SUCCESS);
}
