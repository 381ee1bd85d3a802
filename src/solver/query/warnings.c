/* What the user should know about a result. */
#include "solver/query/query.h"

static PetscErrorCode ExplainFailure(BJDQuery *query)
{
  const BJDSettings *settings = query->resources.settings;
  const BJDOutcome *outcome = &query->outcome;
  const BJDCertificate *certificate = &outcome->certificate;
  BJDNotes *warnings = &query->resources.warnings;

  PetscFunctionBegin;
  if (outcome->reason == BJD_DIVERGED_UNCHECKED && certificate->probeFailure)
    PetscCall(BJDNote(warnings, "%s", certificate->probeFailure));
  if (outcome->reason == BJD_DIVERGED_UNCHECKED && certificate->obstacle && settings->verify)
    PetscCall(
        BJDNote(warnings, "-bjd_verify cannot count the eigenvalues: %s.", certificate->obstacle));
  if (outcome->reason == BJD_DIVERGED_ROUNDING)
    PetscCall(BJDNote(warnings, "The tolerance is below the rounding level of this matrix: raise "
                                "-bjd_tol, or use -bjd_conv rel or norm."));
  if (outcome->reason != BJD_DIVERGED_STAGNATION) PetscFunctionReturn(PETSC_SUCCESS);
  if (!settings->hasInterval && outcome->result.count < query->requested &&
      BJDProblemRoot(query->resources.problem)->mass.singular)
    PetscCall(BJDNote(
        warnings,
        "Only %" PetscInt_FMT
        " finite eigenvalues were found, since the mass matrix is singular: lower -bjd_nev.",
        outcome->result.count));
  else
    PetscCall(BJDNote(warnings,
                      "The iteration stalled. Try -bjd_target near the wanted values, a larger "
                      "-bjd_ncv or -bjd_tol, another -bjd_pc_type, or more memory."));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WarnOfUnusedChoices(BJDQuery *query)
{
  const BJDSettings *settings = query->resources.settings;
  const BJDSearch *search = BJDQuerySearch(query);
  const BJDExpansion *expansion = search->plan.expansion;
  const BJDPreconditionerTraits *K = &search->expander.K->traits;
  const char *pc = K->name ? K->name : PCNONE;
  BJDNotes *warnings = &query->resources.warnings;

  PetscFunctionBegin;
  if (!expansion || search->plan.dense) PetscFunctionReturn(PETSC_SUCCESS);
  if (settings->method == BJD_METHOD_KRYLOV && !expansion->arnoldi && !expansion->lanczos &&
      !expansion->krylovSchur)
    PetscCall(BJDNote(
        warnings,
        "The Krylov-Schur method does not suit this problem, so %s steps have taken its place.",
        expansion->name));
  if ((settings->wantsFactor && K->quality != BJD_PC_EXACT) ||
      (settings->wantsMultigrid && strcmp(pc, BJD_PCMULTIGRID) != 0))
    PetscCall(BJDNote(warnings,
                      "The search has ended with the preconditioner %s, and not with the one that "
                      "was asked for; -bjd_view tells how.",
                      pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryWarn(BJDQuery *query)
{
  const PetscBool presumed = BJDProblemRoot(query->resources.problem)->presumed;
  BJDNotes *warnings = &query->resources.warnings;

  PetscFunctionBegin;
  if (presumed && query->resources.settings->buckling)
    PetscCall(BJDNote(warnings, "The stiffness matrix is taken to be positive definite, since no "
                                "stable factorization that would show it fits into memory."));
  else if (presumed)
    PetscCall(BJDNote(warnings, "Whether the mass matrix is semidefinite could not be decided. The "
                                "end is smallest_real, as if it were; -bjd_which names another."));
  if (query->outcome.result.constrained)
    PetscCall(BJDNote(
        warnings, "The deflated vectors are not orthogonal to the eigenvectors of the problem: "
                  "pairs and residuals are those of the problem restricted to their complement."));
  PetscCall(WarnOfUnusedChoices(query));
  PetscCall(ExplainFailure(query));
  PetscFunctionReturn(PETSC_SUCCESS);
}
