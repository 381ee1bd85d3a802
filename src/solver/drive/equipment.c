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
  return BJDPreconditionerSetDiagonal(&own->K, driver->problem->space, ShiftBy(driver, own->shift));
}

static PetscErrorCode UsePC(BJDDriver *driver, PC pc, const char **failure)
{
  const BJDProblem *problem = driver->problem;
  Mat matrix = driver->task.settings->preconditionerMat;
  PetscBool shell;
  VecType type;

  PetscFunctionBegin;
  if (BJDProblemHasEntries(problem)) {
    PetscCall(BJDCombinationAssemble(ShiftBy(driver, driver->equipment.shift), &matrix));
    if (problem->hermitian) PetscCall(MatSetOption(matrix, MAT_HERMITIAN, PETSC_TRUE));
    /* The user's code expects the user's kind of Vec. */
    PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCSHELL, &shell));
    PetscCall(MatGetVecType(driver->task.A->mat, &type));
    if (shell) PetscCall(MatSetVecType(matrix, type));
  } else {
    matrix = matrix ? matrix : problem->A->mat;
    PetscCall(PetscObjectReference((PetscObject)matrix));
  }
  PetscCall(BJDPreconditionerSetPC(&driver->equipment.K, problem->A, pc, matrix,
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
  if (!strcmp(type, PCJACOBI) && BJDProblemHasEntries(driver->problem))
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

static PetscErrorCode UseOwnPC(BJDDriver *driver, PCType type)
{
  const char *failure;
  PC pc;

  PetscFunctionBegin;
  PetscCall(PCCreate(PetscObjectComm((PetscObject)driver->problem->A->mat), &pc));
  PetscCall(PCSetOptionsPrefix(pc, "bjd_auto_"));
  PetscCall(PCSetType(pc, type));
  PetscCall(UsePC(driver, pc, &failure));
  PetscCall(PCDestroy(&pc));
  if (failure && driver->policy.graded) PetscCall(UseDiagonal(driver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void RuleOutFactor(BJDDriver *driver)
{
  driver->equipment.noFactor = PETSC_TRUE;
  BJDShiftedReturn(driver->task.shifted, &driver->equipment.factor);
}

static PetscErrorCode Analyze(BJDDriver *driver, PetscScalar shift)
{
  BJDShifted *shifted = driver->task.shifted;
  BJDFactor **factor = &driver->equipment.factor;

  PetscFunctionBegin;
  PetscCall(BJDShiftedAnalyze(shifted, ShiftBy(driver, shift), driver->problem->hermitian, factor));
  if (BJDShiftedFits(shifted, *factor)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(
      BJDNote(&driver->choices, "no factorization: it would need %.3g GB per rank, of %.3g GB",
              1e-9 * (*factor)->cost.bytes, 1e-9 * (shifted->budget.host - shifted->budget.held)));
  RuleOutFactor(driver);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Factor(BJDDriver *driver, BJDCombination sum)
{
  BJDFactor *factor = driver->equipment.factor;
  PetscReal amplification;

  PetscFunctionBegin;
  factor->mayRelax = !BJDGoalIsEnd(&driver->policy.goal) && !driver->problem->mass.singular;
  PetscCall(BJDShiftedFactor(driver->task.shifted, factor, sum));
  /* Complex factors show no inertia. It is worth a second factorization while no Ritz value shows
     where the spectrum ends. */
  if (factor->sound && factor->negatives < 0 && BJDPolicyAtHermitianEnd(&driver->policy) &&
      !driver->search.ritz.measured) {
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
  for (PetscInt failures = 0, moves = 0; failures < UNSTABLE_SHIFTS;) {
    PetscCall(Factor(driver, ShiftBy(driver, shift)));
    const PetscInt allowed = CountFoundBeyond(&driver->search.basis.found, goal, shift) +
                             PetscMax(own->masslessPivots, 0);
    if (!own->factor->sound) {
      shift += outward * (nudge *= 100);
      failures++;
    } else if (!definite || own->factor->negatives <= allowed) {
      break;
    } else if (problem->mass.singular && own->masslessPivots < 0) {
      PetscCall(Factor(driver, BJDSingularBeyond(problem, problem->entries, Side(driver))));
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
    PetscCall(BJDNote(&driver->choices, "no factorization: it was unstable at four shifts"));
    RuleOutFactor(driver);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  own->shift = shift;
  own->hasShift = PETSC_TRUE;
  PetscCall(BJDPreconditionerSetFactor(&own->K, own->factor, definite));
  if (BJDGoalIsEnd(goal))
    BJDSingularGuardFactor(problem, Side(driver), own->masslessPivots, own->factor, &own->K);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Note(BJDDriver *driver, BJDDecision decision)
{
  const BJDPreconditionerTraits *K = &driver->equipment.K.traits;
  const BJDComplex shift = driver->equipment.shift * driver->problem->unit;
  const PetscInt iteration = driver->search.ritz.iteration;

  if (K->quality == BJD_PC_EXACT)
    return BJDNote(&driver->choices,
                   "iteration %" PetscInt_FMT ": factorization at %g%+gi, since %s", iteration,
                   creal(shift), cimag(shift), decision.reason);
  if (decision.action == BJD_USE_FACTOR) return PETSC_SUCCESS;
  if (!driver->search.ritz.measured)
    return BJDNote(&driver->choices, "diagonal preconditioner, since %s", decision.reason);
  return BJDNote(&driver->choices, "iteration %" PetscInt_FMT ": preconditioner %s, since %s",
                 iteration, K->name, decision.reason);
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
  if (action == BJD_ANALYZE) PetscCall(Analyze(driver, BJDPolicyShift(policy, status->ritz)));
  if (action == BJD_USE_FACTOR) PetscCall(UseFactor(driver, BJDPolicyShift(policy, status->ritz)));
  if (action == BJD_USE_NONE) PetscCall(BJDPreconditionerReset(&driver->equipment.K));
  if (action == BJD_USE_DIAGONAL || action == BJD_ABANDON_FACTOR) PetscCall(UseDiagonal(driver));
  if (action == BJD_ABANDON_FACTOR) RuleOutFactor(driver);
  if (action == BJD_USE_MULTIGRID) PetscCall(UseOwnPC(driver, PCGAMG));
  if (action == BJD_USE_INCOMPLETE) PetscCall(UseOwnPC(driver, PCBJACOBI)); /* with ILU(0) */
  if (action == BJD_USE_USER_PC) PetscCall(UseUserPC(driver));
  if (decision.reason) PetscCall(Note(driver, decision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverUnequip(BJDDriver *driver)
{
  BJDEquipment *own = &driver->equipment;

  PetscFunctionBegin;
  PetscCall(BJDPreconditionerReset(&own->K));
  if (own->factor) BJDShiftedReturn(driver->task.shifted, &own->factor);
  *own = (BJDEquipment){.K = own->K, .masslessPivots = -1};
  PetscFunctionReturn(PETSC_SUCCESS);
}
