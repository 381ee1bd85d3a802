/* What the user should know about a result. */
#include "solver/drive/driver.h"

/* A lower estimate of the eigenvalues' condition if a factorization is cheap, else 1. For a normal
   matrix, (A - z)^-1 magnifies a vector by at most the inverse of z's distance from the spectrum.
 */
static PetscErrorCode EstimateCondition(const BJDSearch *search, PetscReal *condition)
{
  const BJDProblem *problem = search->problem;
  const double affordable = PetscMax(0.1 * problem->context->account.work, 0.05);
  BJDFactor *factor;
  BJDPair last;

  PetscFunctionBegin;
  *condition = 1;
  if (problem->hermitian || !problem->A->aij || !BJDProblemHasEntries(problem) ||
      BJDAnalysisSeconds(problem->A->nonzeros) > affordable)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDLastWanted(search, &last));
  const PetscReal gap = BJDSearchDistance(search, last.value, 1e3 * last.tolerance / last.mass);
  if (!isfinite(gap)) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscScalar z = BJDScalarFromComplex(
      last.value - 0.1 * M_SQRT2 * gap * BJDGoalOutward(&search->plan.goal, last.value));
  const BJDCombination sum = BJDProblemShift(problem, problem->A->aij, z, 1);
  PetscCall(BJDShiftedAnalyze(problem->shifted, sum, PETSC_FALSE, &factor));
  if (BJDShiftedFits(problem->shifted, factor) && factor->cost.seconds <= affordable)
    PetscCall(BJDShiftedFactor(problem->shifted, factor, sum));
  if (factor->sound)
    *condition = PetscMax(factor->amplification * last.mass * BJDSearchDistance(search, z, -1), 1);
  BJDShiftedReturn(problem->shifted, &factor);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Small residuals that do not pin the eigenvalues down. */
static PetscErrorCode WarnOfSensitivity(const BJDSearch *search, BJDNotes *warnings)
{
  const BJDProblem *problem = search->problem;
  const BJDFound *found = &search->basis.found;
  const PetscReal doubtful = PetscMax(100 * problem->tol, 1e-6);
  PetscReal condition, largest = 0, error = 0;

  PetscFunctionBegin;
  for (const BJDPair *pair = found->pairs; pair < found->pairs + found->count; pair++) {
    largest = PetscMax(largest, cabs(pair->value));
    error = PetscMax(error, PetscMax(pair->residual, pair->rounding) / pair->mass);
  }
  PetscCall(EstimateCondition(search, &condition));
  if (condition > 1e6 && condition * error > doubtful * largest)
    PetscCall(
        BJDNote(warnings,
                "The matrix is far from normal: a condition number of about %.0e or more lets "
                "rounding errors move these eigenvalues far. Scale or reformulate the problem.",
                condition));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the value after the best `count` cannot be told from the last of them. */
static PetscErrorCode CutsCluster(const BJDDriver *driver, PetscInt count, PetscBool *cut)
{
  const BJDFound *found = &driver->search.basis.found;
  PetscReal next = PetscMin(driver->probe.runnerUp, driver->otherRunnerUp);
  PetscInt *order;

  PetscFunctionBegin;
  PetscCall(BJDFoundSort(found, &order));
  const BJDPair *last = &found->pairs[order[count - 1]];
  if (found->count > count) next = PetscMin(next, found->pairs[order[count]].key);
  *cut = next - last->key <= 10 * BJDResolution(last);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDriverWarn(BJDDriver *driver)
{
  const BJDSearch *search = &driver->search;
  const BJDResult *result = &driver->result;
  BJDNotes *warnings = &driver->warnings;
  const BJDAside *aside = &driver->problem->aside;
  const PetscInt nev = driver->requested;
  PetscBool cut = aside->cutsCluster;

  PetscFunctionBegin;
  if (driver->reason == BJD_CONVERGED_TOL && !cut && !aside->suffice)
    PetscCall(CutsCluster(driver, result->count - aside->returned, &cut));
  if (cut)
    PetscCall(BJDNote(warnings,
                      "-bjd_nev %" PetscInt_FMT
                      " cuts through a cluster: the next eigenvalue is as good as the last, so the "
                      "choice among them is arbitrary.",
                      nev));
  if (driver->probe.stalled && !driver->completeness)
    PetscCall(
        BJDNote(warnings, "The probe for missed eigenvalues found none, but did not converge."));
  else if (driver->probe.local && !driver->completeness && driver->reason == BJD_CONVERGED_TOL)
    PetscCall(BJDNote(
        warnings,
        "The probe for missed eigenvalues saw only the surroundings of those found. Better ones "
        "may lie far away in the complex plane: try -bjd_target there, or more memory."));
  if (driver->reason == BJD_CONVERGED_TOL) PetscCall(WarnOfSensitivity(search, warnings));
  if (BJDProblemRoot(driver->problem)->presumed)
    PetscCall(BJDNote(warnings, "Whether the mass matrix is semidefinite could not be decided. The "
                                "end is smallest_real, as if it were; -bjd_which names another."));
  if (result->constrained)
    PetscCall(BJDNote(
        warnings, "The deflated vectors are not orthogonal to the eigenvectors of the problem: "
                  "pairs and residuals are those of the problem restricted to their complement."));
  if (driver->reason == BJD_DIVERGED_ROUNDING)
    PetscCall(BJDNote(warnings, "The tolerance is below the rounding level of this matrix: raise "
                                "-bjd_tol, or use -bjd_conv rel or norm."));
  if (driver->reason != BJD_DIVERGED_STAGNATION) PetscFunctionReturn(PETSC_SUCCESS);
  if (result->count < nev && BJDProblemRoot(driver->problem)->mass.singular)
    PetscCall(BJDNote(
        warnings,
        "Only %" PetscInt_FMT
        " finite eigenvalues were found, since the mass matrix is singular: lower -bjd_nev.",
        result->count));
  else
    PetscCall(BJDNote(warnings,
                      "The iteration stalled. Try -bjd_target near the wanted values, a larger "
                      "-bjd_ncv or -bjd_tol, another -bjd_pc_type, or more memory."));
  PetscFunctionReturn(PETSC_SUCCESS);
}
