/* What the user should know about a result. */
#include "solver/object.h"

static PetscReal DistanceFromValues(const BJDSearch *search, BJDComplex point, PetscReal ignored)
{
  PetscReal least = INFINITY;

  for (PetscInt j = search->deflated; j < search->locked + search->ritz; j++) {
    const PetscReal distance = cabs(search->pairs[j].value - point);
    if (distance > ignored) least = PetscMin(least, distance);
  }
  return least;
}

/* A lower estimate of the eigenvalues' condition if a factorization is cheap, else 1. For a normal
   matrix, (A - z)^-1 magnifies a vector by at most the inverse of z's distance from the spectrum.
 */
static PetscErrorCode EstimateCondition(BJDSearch *search, PetscReal *condition)
{
  const BJDProblem *problem = &search->problem;
  const double affordable = PetscMax(0.1 * search->space->context->account.work, 0.05);
  BJDFactor *factor;
  BJDPair last;
  Mat matrix;

  PetscFunctionBegin;
  *condition = 1;
  if (problem->hermitian || !problem->A->aij || !BJDProblemHasEntries(problem) ||
      BJDFactorAnalysisSeconds(problem->A->nonzeros) > affordable)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSearchLastWanted(search, &last));
  const PetscReal gap = DistanceFromValues(search, last.value, 1e3 * last.tolerance / last.mass);
  if (!isfinite(gap)) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscScalar z = BJDScalarFromComplex(
      last.value - 0.1 * M_SQRT2 * gap * BJDProblemOutward(problem, last.value));
  PetscCall(BJDProblemAssemble(problem, z, 1, &matrix));
  PetscCall(BJDFactorAnalyze(search->space, matrix, PETSC_FALSE, &factor));
  if (factor->bytes <= search->method.spareBytes && factor->seconds <= affordable)
    PetscCall(BJDFactorCompute(factor, matrix));
  if (factor->sound)
    *condition = PetscMax(factor->amplification * last.mass * DistanceFromValues(search, z, -1), 1);
  PetscCall(BJDFactorDestroy(&factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Small residuals that do not pin the eigenvalues down. */
static PetscErrorCode WarnOfSensitivity(BJDSearch *search)
{
  const BJDProblem *problem = &search->problem;
  const PetscReal doubtful = PetscMax(100 * problem->tol, 1e-6);
  PetscReal condition, largest = 0, error = 0, rounding = 0;

  PetscFunctionBegin;
  for (const BJDPair *pair = search->pairs + search->deflated;
       pair < search->pairs + search->locked; pair++) {
    largest = PetscMax(largest, cabs(pair->value));
    error = PetscMax(error, PetscMax(pair->residual, pair->rounding) / pair->mass);
    if (pair->residual > 1e3 * problem->tol * cabs(pair->value) * pair->mass)
      rounding = PetscMax(rounding, pair->residual);
  }
  PetscCall(EstimateCondition(search, &condition));
  if (condition > 1e6 && condition * error > doubtful * largest)
    PetscCall(
        BJDNote(&search->warnings,
                "The matrix is far from normal: a condition number of about %.0e or more lets "
                "rounding errors move these eigenvalues far. Scale or reformulate the problem.",
                condition));
  if (problem->conv == BJD_CONV_REL && rounding > 1e-4 * problem->A->profile.smallestSum &&
      rounding > 1e-6 * largest)
    PetscCall(BJDNote(&search->warnings,
                      "Some entries are so large that rounding errors leave residuals of %.0e, "
                      "which may cost the eigenvalues most of their digits.",
                      rounding / problem->A->scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDWarn(BJD bjd)
{
  BJDSearch *search = &bjd->search;
  const BJDResult *result = &bjd->result;
  BJDNotes *warnings = &search->warnings;
  const BJDPenalties *penalties = &search->problem.penalties;
  const PetscInt nev = search->problem.requested;
  PetscBool cut = penalties->cutCluster;

  PetscFunctionBegin;
  if (bjd->reason == BJD_CONVERGED_TOL && !cut && !penalties->suffice)
    PetscCall(BJDSearchCutsCluster(search, result->count - penalties->returned, &cut));
  if (cut)
    PetscCall(BJDNote(warnings,
                      "-bjd_nev %" PetscInt_FMT
                      " cuts through a cluster: the next eigenvalue is as good as the last, so the "
                      "choice among them is arbitrary.",
                      nev));
  if (search->probeStalled && !bjd->completeness)
    PetscCall(
        BJDNote(warnings, "The probe for missed eigenvalues found none, but did not converge."));
  else if (search->probeIsLocal && !bjd->completeness && bjd->reason == BJD_CONVERGED_TOL)
    PetscCall(BJDNote(
        warnings,
        "The probe for missed eigenvalues saw only the surroundings of those found. Better ones "
        "may lie far away in the complex plane: try -bjd_target there, or more memory."));
  if (bjd->reason == BJD_CONVERGED_TOL) PetscCall(WarnOfSensitivity(search));
  if (result->constrained)
    PetscCall(BJDNote(
        warnings, "The deflated vectors are not orthogonal to the eigenvectors of the problem: "
                  "pairs and residuals are those of the problem restricted to their complement."));
  if (bjd->reason == BJD_DIVERGED_ROUNDING)
    PetscCall(BJDNote(warnings, "The tolerance is below the rounding level of this matrix: raise "
                                "-bjd_tol, or use -bjd_conv rel or norm."));
  if (bjd->reason != BJD_DIVERGED_STAGNATION) PetscFunctionReturn(PETSC_SUCCESS);
  if (result->count < nev && search->problem.singularB)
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
