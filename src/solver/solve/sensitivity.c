/* A non-Hermitian value that its residual could move by its pseudospectral radius has not
 * converged. */
#include "precond/forecast.h"
#include "precond/serial.h"
#include "solver/solve/state.h"

static const double suspectCondition = 1e5; /* trial: from which a dear factorization is worth it */

static PetscReal Noise(const BJDPair *pair)
{
  return PetscMax(pair->residual, 0.01 * pair->rounding);
}

/* For a point that is a scalar, on all ranks and with the analysis that the search has paid for. */
static PetscErrorCode MeasureInPlace(const BJDProblem *problem, PetscScalar point, double seconds,
                                     PetscReal *sigmaMin, PetscBool *clear)
{
  const BJDCombination sum = BJDProblemShift(problem, problem->A->aij, point, 1);
  BJDFactor *factor;

  PetscFunctionBegin;
  PetscCall(BJDShiftedAnalyze(problem->shifted, sum, PETSC_FALSE, &factor));
  if (factor->cost.seconds <= seconds && BJDShiftedFits(problem->shifted, factor)) {
    PetscCall(BJDShiftedFactor(problem->shifted, factor, sum));
    *sigmaMin = BJDFactorDistance(factor, problem->space->globalRows, clear);
  } else {
    *clear = problem->context->ranks == 1;
  }
  PetscCall(BJDShiftedReturn(problem->shifted, &factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *sigmaMin <- that of A - z B, for the point z at the pair's pseudospectral radius on the side of
   the unwanted values; or -1 if that takes longer to find out. */
static PetscErrorCode MeasureOnWhole(const BJDSolver *solver, const BJDPair *pair, double seconds,
                                     PetscReal *sigmaMin)
{
  const BJDProblem *problem = solver->problem;
  const BJDGoal *goal = &solver->policy.goal;
  const BJDComplex away = pair->value - goal->target;
  const BJDComplex inward = BJDGoalIsEnd(goal) ? -BJDGoalOutward(goal, pair->value)
                            : away != 0        ? away / cabs(away)
                                               : 1;
  /* The factor keeps the point off the eigenvalues of a spectrum in round numbers. */
  const BJDComplex point = pair->value + M_LOG2E * pair->pseudoRadius * inward;
  BJDForecast forecast = {0};
  PetscBool clear = PETSC_FALSE;
  BJDSerial pencil;

  PetscFunctionBegin;
  *sigmaMin = -1;
  if (!BJDSerialFits(problem->shifted, problem->A, problem->B) ||
      BJDOperatorAnalysisSeconds(problem->A) > seconds)
    PetscFunctionReturn(PETSC_SUCCESS);
  /* The analysis of a graph without small separators would be in vain, and take long. */
  if (BJDCondition(pair) <= sensitiveCondition) PetscCall(BJDForecastFactor(problem->A, &forecast));
  if (forecast.pivoted.seconds > forecastError * seconds) PetscFunctionReturn(PETSC_SUCCESS);
  /* Either answer ends this solve, so the new factor may take the memory of the old. */
  PetscCall(BJDShiftedRelease(problem->shifted, solver->pc.factor));
  if (point == BJDScalarFromComplex(point))
    PetscCall(MeasureInPlace(problem, BJDScalarFromComplex(point), seconds, sigmaMin, &clear));
  if (clear) PetscFunctionReturn(PETSC_SUCCESS);
  *sigmaMin = -1;
  PetscCall(BJDSerialGather(problem->shifted, problem->A, problem->B, &pencil));
  if (pencil.rows) PetscCall(BJDSerialDistance(&pencil, point, seconds, sigmaMin));
  PetscCall(BJDSerialDestroy(&pencil));
  PetscCall(BJDReduce(problem->context, sigmaMin, 1, MPI_MAX));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The projected problem may understate the sensitivity by far, so one pair is tried on the whole:
 * for longer, the more suspect it is.
 */
PetscErrorCode BJDSolverJudgeSensitivity(BJDSolver *solver)
{
  BJDResult *result = &solver->outcome->result;
  const double work = solver->problem->context->account.work;
  PetscReal risk = 0, sigmaMin = -1;

  PetscFunctionBegin;
  if (!result->schurCount || !result->converged) PetscFunctionReturn(PETSC_SUCCESS);
  /* Left vectors give the true conditions. */
  if (solver->settings->leftVectors && !solver->problem->parent) PetscFunctionReturn(PETSC_SUCCESS);
  const BJDPair *worst = &result->schurPairs[result->schurCount - 1];
  for (const BJDPair *pair = result->schurPairs; pair < result->schurPairs + result->schurCount;
       pair++)
    if (BJDCondition(pair) > sensitiveCondition && Noise(pair) / pair->sigmaMin > risk)
      worst = pair, risk = Noise(pair) / pair->sigmaMin;
  const PetscReal condition = BJDCondition(worst);
  const double seconds = condition > suspectCondition ? PetscMax(work, massSeconds)
                         : condition > sensitiveCondition || solver->probe.sawSensitive
                             ? PetscMax(work, leastProbeSeconds)
                             : 0.1 * PetscMax(work, leastProbeSeconds);
  PetscCall(MeasureOnWhole(solver, worst, seconds, &sigmaMin));

  /* Where the residual itself is that large, the tolerance has asked for no more. */
  const PetscBool confirmed = sigmaMin * sensitiveCondition < worst->pseudoRadius * worst->normBx &&
                              Noise(worst) * sigmaMinMargins[1] > sigmaMin;
  if (sigmaMin < 0 ? risk * sigmaMinMargins[0] > 1 : risk > 1 || confirmed)
    result->rejection =
        "The matrix is so far from normal that errors as small as these residuals move "
        "the eigenvalues far. Scale or reformulate the problem.";
  PetscFunctionReturn(PETSC_SUCCESS);
}
