/* Builds the preconditioners that the policy asks for. */
#include "solver/problem/singular.h"
#include "solver/solve/state.h"

enum { ADAPTED_MODES = 6 };                        /* trial */
enum { CHOLESKY_RETRIES = 2, OUTWARD_MOVES = 30 }; /* limit */

static PetscReal Side(const BJDSolver *solver)
{
  return BJDGoalSide(&solver->policy.goal, solver->problem->hermitian);
}

static BJDCombination ShiftBy(const BJDSolver *solver, PetscScalar shift)
{
  return BJDProblemShift(solver->problem, solver->problem->entries, shift, Side(solver));
}

static PetscErrorCode UseDiagonal(BJDSolver *solver)
{
  BJDPreconditioning *own = &solver->pc;
  if (solver->problem->dominant)
    return BJDPreconditionerSetDominant(&own->K, solver->problem->dominant, Side(solver), INFINITY);
  if (!solver->problem->entries) return BJDPreconditionerSetRowSizes(&own->K, solver->problem->A);
  return BJDPreconditionerSetDiagonal(&own->K, solver->problem->space, ShiftBy(solver, own->shift));
}

/* In the user's units, which its code or its near-null space may take for granted. */
static PetscErrorCode UsePC(BJDSolver *solver, PC pc, const char **failure)
{
  const BJDProblem *problem = solver->problem;
  Mat matrix = solver->settings->preconditionerMat;
  const BJDUnits *units = problem->units;
  PetscBool shell;
  VecType type;

  PetscFunctionBegin;
  if (BJDProblemHasEntries(problem)) {
    PetscCall(BJDCombinationAssemble(problem->context, ShiftBy(solver, solver->pc.shift), &matrix));
    if (units) PetscCall(BJDMatChangeUnits(matrix, units, -1));
    if (problem->hermitian) PetscCall(MatSetOption(matrix, MAT_HERMITIAN, PETSC_TRUE));
    /* The user's code expects the user's kind of Vec. */
    PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCSHELL, &shell));
    PetscCall(MatGetVecType(BJDProblemRoot(problem)->A->mat, &type));
    if (shell) PetscCall(MatSetVecType(matrix, type));
  } else {
    matrix = matrix ? matrix : BJDProblemRoot(problem)->A->mat;
    PetscCall(PetscObjectReference((PetscObject)matrix));
  }
  PetscCall(BJDPreconditionerSetPC(&solver->pc.K, problem->A, pc, matrix,
                                   units ? units->inverses : NULL,
                                   BJDPolicyAtHermitianEnd(&solver->policy), failure));
  PetscCall(MatDestroy(&matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseUserPC(BJDSolver *solver)
{
  const BJDContext *context = solver->problem->context;
  const PC pc = solver->settings->pc;
  const PCType type = solver->settings->pcType;
  MatSolverType package;
  const char *failure;

  PetscFunctionBegin;
  if (!strcmp(type, PCJACOBI) &&
      (BJDProblemHasEntries(solver->problem) || solver->problem->dominant))
    PetscFunctionReturn(UseDiagonal(solver));
  if (context->ranks > 1 && (!strcmp(type, PCILU) || !strcmp(type, PCICC))) {
    PetscCall(PCFactorGetMatSolverType(pc, &package));
    PetscCheck(package && strcmp(package, MATSOLVERPETSC) != 0, context->comm, PETSC_ERR_SUP,
               "PETSc's %s runs on one rank only: use -bjd_pc_type bjacobi -bjd_sub_pc_type %s",
               type, type);
  }
  PetscCall(UsePC(solver, pc, &failure));
  PetscCheck(!failure, context->comm, PETSC_ERR_MAT_LU_ZRPVT,
             "The preconditioner %s %s: choose another -bjd_pc_type, or none", type, failure);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ILU(0) on each rank. */
static PetscErrorCode UseIncomplete(BJDSolver *solver)
{
  const char *failure;
  PC pc;

  PetscFunctionBegin;
  PetscCall(PCCreate(PetscObjectComm((PetscObject)solver->problem->A->mat), &pc));
  PetscCall(PCSetOptionsPrefix(pc, "bjd_auto_"));
  PetscCall(PCSetType(pc, PCBJACOBI));
  PetscCall(UsePC(solver, pc, &failure));
  PetscCall(PCDestroy(&pc));
  if (failure && solver->policy.graded) PetscCall(UseDiagonal(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseMultigrid(BJDSolver *solver, PetscBool adapted)
{
  BJDPreconditioning *own = &solver->pc;
  BJDCombination sum = ShiftBy(solver, own->shift);
  const char *failure;

  PetscFunctionBegin;
  if (PetscAbsScalar(own->shift) <= 2 * BJDPlanOffset(&solver->policy.plan, 0))
    sum.B = NULL, sum.ofB = 0;
  /* Small aggregates cannot carry many modes, and the former hierarchy is better than none. */
  for (PetscInt added = adapted ? ADAPTED_MODES : 0;; added /= 3) {
    PetscCall(BJDSolverUseMultigrid(solver, sum, added, &failure));
    if (!failure) PetscFunctionReturn(PETSC_SUCCESS);
    if (!added) break;
  }
  own->noMultigrid = PETSC_TRUE;
  PetscCall(BJDNote(&solver->resources->choices, "no multigrid: %s", failure));
  if (solver->search.ritz.measured && (solver->policy.graded || solver->problem->B))
    PetscCall(UseDiagonal(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RuleOutFactor(BJDSolver *solver)
{
  solver->pc.noFactor = PETSC_TRUE;
  return BJDShiftedReturn(solver->problem->shifted, &solver->pc.factor);
}

/* The solve is about to end, so nothing dear may take the place of a factor that was stopped. */
static PetscErrorCode GiveWay(BJDSolver *solver)
{
  solver->pc.noMultigrid = PETSC_TRUE;
  PetscCall(UseDiagonal(solver));
  return RuleOutFactor(solver);
}

static PetscErrorCode Analyze(BJDSolver *solver, PetscScalar shift, PetscBool definite)
{
  BJDShifted *shifted = solver->problem->shifted;
  BJDFactor **factor = &solver->pc.factor;
  const BJDCombination sum = ShiftBy(solver, shift);

  PetscFunctionBegin;
  PetscCall(BJDShiftedReturn(shifted, factor));
  PetscCall(definite ? BJDShiftedAnalyzeDefinite(shifted, sum, factor)
                     : BJDShiftedAnalyze(shifted, sum, solver->problem->hermitian, factor));
  if (BJDShiftedFits(shifted, *factor)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDAny(solver->problem->context, &solver->resources->cutShort));
  if (solver->resources->cutShort) PetscFunctionReturn(GiveWay(solver));
  PetscCall(BJDNote(
      &solver->resources->choices, "no factorization: it would need %.3g GB per rank, of %.3g GB",
      1e-9 * (*factor)->cost.bytes, 1e-9 * (shifted->budget.host - shifted->budget.held)));
  PetscCall(RuleOutFactor(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Beyond an end, unless deflated values lie further out, or B is singular and A is no stiffness
   matrix. */
static PetscBool ExpectsDefinite(const BJDSolver *solver)
{
  const BJDPolicy *policy = &solver->policy;

  if (BJDPolicyAimsBelow(policy) && !solver->inheritsPairs) return PETSC_TRUE;
  return BJDPolicyAtHermitianEnd(policy) &&
         (BJDPolicyLooksStiff(policy, &solver->search.ritz) || policy->facts.stiffMass ||
          !(solver->problem->mass.singular || solver->deflates));
}

/* `allowed` is how many negative pivots would do no harm. */
static PetscErrorCode Factor(BJDSolver *solver, BJDCombination sum, PetscInt allowed)
{
  BJDFactor *factor = solver->pc.factor;
  BJDDefiniteness definite;
  PetscReal amplification;

  PetscFunctionBegin;
  factor->mayRelax = !BJDGoalIsEnd(&solver->policy.goal) && !solver->problem->mass.singular;
  PetscCall(BJDShiftedFactor(solver->problem->shifted, factor, sum));
  if (!factor->sound || factor->negatives >= 0 || !BJDPolicyAtHermitianEnd(&solver->policy))
    PetscFunctionReturn(PETSC_SUCCESS);
  /* The count cannot be trusted. Another is dear, and worth it only while no Ritz value shows where
     the spectrum ends. */
  PetscCall(BJDShiftedTestDefinite(solver->problem->shifted, sum, &definite));
  if (definite == BJD_DEFINITE_YES) {
    factor->negatives = 0;
  } else if (definite == BJD_DEFINITE_NO && !allowed && !solver->problem->mass.singular) {
    factor->negatives = 1; /* or more */
  } else if (!solver->search.ritz.measured) {
    PetscCall(
        BJDShiftedCountNegative(solver->problem->shifted, sum, &factor->negatives, &amplification));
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
static PetscErrorCode UseFactor(BJDSolver *solver, PetscScalar first)
{
  BJDPreconditioning *own = &solver->pc;
  const BJDProblem *problem = solver->problem;
  const BJDGoal *goal = &solver->policy.goal;
  const BJDRitz *ritz = &solver->search.ritz;
  const PetscReal *ratios = problem->mass.ratios;
  const PetscScalar outward = BJDGoalIsEnd(goal) ? BJDScalarFromComplex(BJDGoalOutward(goal, first))
                                                 : -copysign(1, goal->side);
  PetscBool definite = BJDPolicyAtHermitianEnd(&solver->policy);
  PetscReal nudge = BJDPlanOffset(&solver->policy.plan, first),
            stride = PetscAbsScalar(first) + nudge;
  PetscScalar shift = first;

  PetscFunctionBegin;
  if (ritz->measured) stride = cabs(first - ritz->pairs->value);
  else stride = PetscMax(stride, 1e-3 * PetscMin(fabs(ratios[0]), fabs(ratios[1])));
  PetscCall(BJDPreconditionerReset(&own->K));
  if (own->masslessPivots < 0 && problem->entries == problem->A->aij)
    own->masslessPivots = BJDMasslessPivots(problem, Side(solver));
  for (PetscInt failures = 0, moves = 0, retries = 0; failures < UNSTABLE_SHIFTS;) {
    const PetscInt allowed = CountFoundBeyond(&solver->search.basis.found, goal, shift) +
                             PetscMax(own->masslessPivots, 0);
    PetscCall(Factor(solver, ShiftBy(solver, shift), allowed));
    if (own->factor->stopped) {
      PetscFunctionReturn(GiveWay(solver));
    } else if (own->factor->lacksMemory) {
      break;
    } else if (!own->factor->sound && own->factor->cholesky) {
      /* Cholesky's method tells only that it has failed. Rounding errors may be the cause, or a
         shift just inside the spectrum; anything else takes pivots and their count. */
      const PetscBool again = !allowed && retries++ < CHOLESKY_RETRIES;
      shift = !again ? first : shift + outward * (ritz->measured ? (stride *= 3) : (nudge *= 100));
      if (!again) PetscCall(Analyze(solver, shift, PETSC_FALSE));
      if (!own->factor) PetscFunctionReturn(PETSC_SUCCESS);
    } else if (!own->factor->sound) {
      shift += outward * (nudge *= 100);
      failures++;
    } else if (!definite || own->factor->negatives <= allowed) {
      break;
    } else if (problem->mass.singular && own->masslessPivots < 0) {
      PetscCall(Factor(solver, BJDSingularBeyond(problem, problem->entries, Side(solver)),
                       PETSC_MAX_INT));
      own->masslessPivots = own->factor->sound ? PetscMax(own->factor->negatives, 0) : 0;
    } else if (++moves > OUTWARD_MOVES) {
      definite = PETSC_FALSE;
      shift = first;
    } else {
      /* A stiffness matrix ends at 0, so the move stops just beyond that once. */
      const PetscReal toZero = Side(solver) * PetscRealPart(shift),
                      offset = BJDPlanOffset(&solver->policy.plan, 0);
      stride *= 3;
      shift += outward * (toZero > 0 ? PetscMin(stride, toZero + offset) : stride);
    }
  }
  if (!own->factor->sound) {
    PetscCall(
        BJDNote(&solver->resources->choices, "no factorization: it %s",
                own->factor->lacksMemory ? "ran out of memory" : "was unstable at four shifts"));
    PetscCall(RuleOutFactor(solver));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  own->shift = shift;
  own->hasShift = PETSC_TRUE;
  PetscCall(BJDPreconditionerSetFactor(&own->K, own->factor, definite));
  if (BJDGoalIsEnd(goal))
    BJDSingularGuardFactor(problem, Side(solver), own->masslessPivots, own->factor, &own->K);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For A - shift B it is no exact inverse, but its quality does not depend on the mesh. */
static PetscErrorCode UseMassFactor(BJDSolver *solver)
{
  BJDPreconditioning *own = &solver->pc;
  BJDCombination sum = ShiftBy(solver, 1);

  PetscFunctionBegin;
  sum.ofA = 0;
  sum.ofB = solver->problem->B->scale;
  PetscCall(BJDShiftedFactor(solver->problem->shifted, own->factor, sum));
  if (!own->factor->sound) PetscFunctionReturn(RuleOutFactor(solver));
  PetscCall(BJDPreconditionerSetFactor(&own->K, own->factor, PETSC_TRUE));
  own->K.traits.quality = BJD_PC_STRONG;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Note(BJDSolver *solver, BJDDecision decision)
{
  const BJDPreconditionerTraits *K = &solver->pc.K.traits;
  const BJDComplex shift = solver->pc.shift * solver->problem->unit;
  const PetscInt iteration = solver->search.ritz.iteration;

  const PetscBool strong = decision.action == BJD_USE_FACTOR ||
                           decision.action == BJD_USE_MULTIGRID ||
                           decision.action == BJD_ADAPT_MULTIGRID;

  if (decision.action == BJD_USE_FILTER)
    return BJDNote(
        &solver->resources->choices,
        "iteration %" PetscInt_FMT ": a filter of degree %" PetscInt_FMT " at %g, since %s",
        iteration, solver->pc.filter.degree,
        PetscRealPart(solver->policy.goal.target) * solver->problem->unit, decision.reason);
  if (K->quality < (strong ? BJD_PC_STRONG : BJD_PC_ROUGH))
    return PETSC_SUCCESS; /* it has failed */
  char imaginary[32] = "";
  if (cimag(shift) != 0) (void)snprintf(imaginary, sizeof imaginary, "%+gi", cimag(shift));
  if (K->quality == BJD_PC_EXACT)
    return BJDNote(&solver->resources->choices,
                   "iteration %" PetscInt_FMT ": factorization at %g%s, since %s", iteration,
                   creal(shift), imaginary, decision.reason);
  if (!solver->search.ritz.measured && decision.action == BJD_USE_DIAGONAL)
    return BJDNote(&solver->resources->choices, "diagonal preconditioner, since %s",
                   decision.reason);
  return BJDNote(&solver->resources->choices,
                 "iteration %" PetscInt_FMT ": preconditioner %s, since %s", iteration, K->name,
                 decision.reason);
}

static PetscErrorCode CarryOut(BJDSolver *solver, BJDAction action, const BJDRitz *ritz)
{
  switch (action) {
  case BJD_FORECAST:
    return BJDSolverForecast(solver);
  case BJD_MEASURE_DENSITY:
    return BJDResourcesMeasureDensity(solver->resources, FIRST_DENSITY_DEGREE);
  case BJD_ANALYZE:
    return Analyze(solver, BJDPolicyShift(&solver->policy, ritz), ExpectsDefinite(solver));
  case BJD_USE_FILTER:
    return BJDSolverUseFilter(solver);
  case BJD_USE_FACTOR:
    return UseFactor(solver, BJDPolicyShift(&solver->policy, ritz));
  case BJD_USE_MASS_FACTOR:
    return UseMassFactor(solver);
  case BJD_USE_NONE:
    return BJDPreconditionerReset(&solver->pc.K);
  case BJD_USE_DIAGONAL:
    return UseDiagonal(solver);
  case BJD_ABANDON_FACTOR:
    PetscCall(UseDiagonal(solver));
    return RuleOutFactor(solver);
  case BJD_USE_MULTIGRID:
  case BJD_ADAPT_MULTIGRID:
    return UseMultigrid(solver, action == BJD_ADAPT_MULTIGRID);
  case BJD_USE_INCOMPLETE:
    return UseIncomplete(solver);
  case BJD_USE_USER_PC:
    if (!solver->settings->inverse) return UseUserPC(solver);
    solver->pc.shift = solver->problem->goal.target;
    return BJDProblemTakeInverse(solver->resources->problem, solver->settings->inverse,
                                 &solver->pc.K);
  default:
    return PETSC_SUCCESS;
  }
}

PetscErrorCode BJDSolverPrecondition(BJDSolver *solver, BJDDecision decision,
                                     const BJDStatus *status)
{
  const BJDPolicy *policy = &solver->policy;
  const BJDAction action = decision.action;

  PetscFunctionBegin;
  PetscCheck(action != BJD_ABANDON_FACTOR || !policy->facts.userPC, solver->problem->context->comm,
             PETSC_ERR_ARG_INCOMP,
             "MINRES needs a positive definite preconditioner: use -bjd_inner gmres, or another "
             "-bjd_pc_type");
  if (action >= BJD_USE_DIAGONAL) {
    solver->pc.shift = BJDPolicyCautiousShift(policy, status);
    solver->pc.hasShift = PETSC_TRUE;
  }
  if (action > BJD_USE_FILTER) PetscCall(BJDFilterDestroy(&solver->pc.filter));
  PetscCall(CarryOut(solver, action, status->ritz));
  if (decision.reason) PetscCall(Note(solver, decision));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolverReleasePreconditioner(BJDSolver *solver)
{
  BJDPreconditioning *own = &solver->pc;

  PetscFunctionBegin;
  PetscCall(BJDPreconditionerReset(&own->K));
  PetscCall(BJDFilterDestroy(&own->filter));
  if (own->factor) PetscCall(BJDShiftedReturn(solver->problem->shifted, &own->factor));
  *own = (BJDPreconditioning){.K = own->K, .masslessPivots = -1};
  PetscFunctionReturn(PETSC_SUCCESS);
}
