/* A non-Hermitian value that its residual could move by its leeway has not converged. */
#include "precond/forecast.h"
#include "precond/serial.h"
#include "solver/solve/state.h"

static PetscReal Noise(const BJDPair *pair)
{
  return PetscMax(pair->residual, 0.01 * pair->rounding);
}

/* *fatal <- the residual that makes an eigenvalue of the point at the pair's leeway, on the side of
   the unwanted values; or -1 if that takes longer to find out. */
static PetscErrorCode MeasureOnWhole(const BJDSolver *solver, const BJDPair *pair, double seconds,
                                     PetscReal *fatal)
{
  const BJDProblem *problem = solver->problem;
  const BJDGoal *goal = &solver->policy.goal;
  const BJDComplex away = pair->value - goal->target;
  const BJDComplex inward = BJDGoalIsEnd(goal) ? -BJDGoalOutward(goal, pair->value)
                            : away != 0        ? away / cabs(away)
                                               : 1;
  BJDForecast forecast = {0};
  BJDSerial pencil;

  PetscFunctionBegin;
  *fatal = -1;
  if (!BJDSerialFits(problem->shifted, problem->A, problem->B) ||
      BJDAnalysisSeconds(problem->A->nonzeros) > seconds)
    PetscFunctionReturn(PETSC_SUCCESS);
  /* The analysis of a graph without small separators would be in vain, and take long. */
  if (BJDCondition(pair) <= sensitiveCondition) PetscCall(BJDForecastFactor(problem->A, &forecast));
  if (forecast.pivoted.seconds > forecastError * seconds) PetscFunctionReturn(PETSC_SUCCESS);
  /* Either answer ends the search, so the new factor may take the memory of the old. */
  PetscCall(BJDShiftedRelease(problem->shifted, solver->pc.factor));
  PetscCall(BJDSerialGather(problem->shifted, problem->A, problem->B, &pencil));
  /* The factor keeps the point off the eigenvalues of a spectrum in round numbers. */
  if (pencil.rows)
    PetscCall(
        BJDSerialDistance(&pencil, pair->value + M_LOG2E * pair->leeway * inward, seconds, fatal));
  PetscCall(BJDSerialDestroy(&pencil));
  PetscCall(BJDReduce(problem->context, fatal, 1, MPI_MAX));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The projected problem may understate the sensitivity by far, so one pair is tried on the whole:
 * for longer, the more suspect it is.
 */
PetscErrorCode BJDSolverJudgeSensitivity(BJDSolver *solver)
{
  BJDResult *result = &solver->outcome->result;
  const double work = solver->problem->context->account.work;
  PetscReal risk = 0, fatal = -1;

  PetscFunctionBegin;
  if (!result->schurCount || !result->converged) PetscFunctionReturn(PETSC_SUCCESS);
  const BJDPair *worst = &result->schurPairs[result->schurCount - 1];
  for (const BJDPair *pair = result->schurPairs; pair < result->schurPairs + result->schurCount;
       pair++)
    if (BJDCondition(pair) > sensitiveCondition && Noise(pair) / pair->fatalResidual > risk)
      worst = pair, risk = Noise(pair) / pair->fatalResidual;
  const PetscReal condition = BJDCondition(worst);
  const double seconds = condition > suspectCondition ? PetscMax(work, massSeconds)
                         : condition > sensitiveCondition
                             ? PetscMax(work, leastFilterSeconds)
                             : 0.1 * PetscMax(work, leastFilterSeconds);
  PetscCall(MeasureOnWhole(solver, worst, seconds, &fatal));

  /* Where the residual itself is that large, the tolerance has asked for no more. */
  const PetscBool confirmed = fatal * sensitiveCondition < worst->leeway * worst->mass &&
                              Noise(worst) * fatalMargins[1] > fatal;
  if (fatal < 0 ? risk * fatalMargins[0] > 1 : risk > 1 || confirmed)
    result->doubt = "The matrix is so far from normal that errors as small as these residuals move "
                    "the eigenvalues far. Scale or reformulate the problem.";
  PetscFunctionReturn(PETSC_SUCCESS);
}
