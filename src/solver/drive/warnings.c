/* What the user should know about a result. */
#include "solver/drive/driver.h"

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

PetscErrorCode BJDDriverWarnOfCluster(BJDDriver *driver)
{
  return BJDNote(&driver->warnings,
                 "-bjd_nev %" PetscInt_FMT
                 " cuts through a cluster: the next eigenvalue is as good as the last, so the "
                 "choice among them is arbitrary.",
                 driver->requested);
}

PetscErrorCode BJDDriverWarn(BJDDriver *driver)
{
  const BJDResult *result = &driver->result;
  BJDNotes *warnings = &driver->warnings;
  const BJDAside *aside = &driver->problem->aside;
  const PetscInt nev = driver->requested;
  const PetscBool sweeps = driver->task.settings->hasInterval;
  PetscBool cut = aside->cutsCluster || driver->window.cutsCluster;

  PetscFunctionBegin;
  if (driver->reason == BJD_CONVERGED_TOL && !sweeps && !cut && !aside->suffice &&
      !driver->window.trimmed)
    PetscCall(CutsCluster(driver, result->count - aside->returned, &cut));
  if (cut && !driver->task.settings->partOf) PetscCall(BJDDriverWarnOfCluster(driver));
  driver->cutsCluster = cut;
  if (BJDProblemRoot(driver->problem)->presumed && driver->task.settings->buckling)
    PetscCall(BJDNote(warnings, "The stiffness matrix is taken to be positive definite, since no "
                                "stable factorization that would show it fits into memory."));
  else if (BJDProblemRoot(driver->problem)->presumed)
    PetscCall(BJDNote(warnings, "Whether the mass matrix is semidefinite could not be decided. The "
                                "end is smallest_real, as if it were; -bjd_which names another."));
  if (result->constrained)
    PetscCall(BJDNote(
        warnings, "The deflated vectors are not orthogonal to the eigenvectors of the problem: "
                  "pairs and residuals are those of the problem restricted to their complement."));
  if (driver->reason == BJD_DIVERGED_UNCHECKED && driver->window.uncovered)
    PetscCall(BJDNote(warnings,
                      "So many eigenvalues lie below the target that nearer frequencies "
                      "above it were not ruled out. Ask for a frequency among those found."));
  if (driver->reason == BJD_DIVERGED_UNCHECKED && driver->probe.stalled)
    PetscCall(
        BJDNote(warnings, "The probe for missed eigenvalues found none, but did not converge."));
  else if (driver->reason == BJD_DIVERGED_UNCHECKED && driver->probe.local)
    PetscCall(BJDNote(
        warnings,
        "The probe for missed eigenvalues saw only the surroundings of those found. Better ones "
        "may lie far away in the complex plane: try -bjd_target there, or more memory."));
  if (driver->reason == BJD_DIVERGED_UNCHECKED && driver->gaveUp && driver->task.settings->verify)
    PetscCall(BJDNote(warnings, "-bjd_verify cannot count the eigenvalues: %s.", driver->gaveUp));
  if (driver->reason == BJD_DIVERGED_ROUNDING)
    PetscCall(BJDNote(warnings, "The tolerance is below the rounding level of this matrix: raise "
                                "-bjd_tol, or use -bjd_conv rel or norm."));
  if (driver->reason != BJD_DIVERGED_STAGNATION) PetscFunctionReturn(PETSC_SUCCESS);
  if (!sweeps && result->count < nev && BJDProblemRoot(driver->problem)->mass.singular)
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
