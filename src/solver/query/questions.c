/* Which questions take more than one chain of problems, since the maps depend on what is wanted. */
#include "solver/query/query.h"

/* An asymmetry that is small beside the norm may still keep small values from their tolerance. */
static PetscBool SuffersFromAsymmetry(const BJDQuery *query, const BJDTask *task)
{
  const BJDSettings *settings = task->settings;
  const BJDConvergedReason reason = query->outcome.reason;

  return (reason == BJD_DIVERGED_STAGNATION || reason == BJD_DIVERGED_ROUNDING) &&
         (task->A->profile.tolerated || (task->B && task->B->profile.tolerated)) &&
         query->resources.problem->hermitian && !settings->problem && !settings->hasInterval &&
         !settings->buckling && !settings->checkpoint && settings->inner != BJD_INNER_MINRES;
}

static PetscErrorCode AnswerPlainly(BJDQuery *query, BJDTask task, BJDSettings *settings)
{
  PetscFunctionBegin;
  PetscCall(BJDQueryAnswerOnChain(query, &task));
  if (!SuffersFromAsymmetry(query, &task)) PetscFunctionReturn(PETSC_SUCCESS);
  settings->problem = BJD_PROBLEM_GENERAL;
  settings->which = query->resources.problem->asked;
  PetscCall(BJDQueryAnswerOnChain(query, &task));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnswerInSteps(BJDQuery *query, BJDTask task, BJDSettings *settings)
{
  const PetscInt rows = task.A->space->globalRows - task.deflation.count;
  const PetscInt count =
      settings->nev ? settings->nev : PetscClipInterval(rows, 1, BJD_DEFAULT_NEV);

  PetscFunctionBegin;
  PetscCheck(!settings->checkpoint && !settings->byFrequency, task.A->space->context->comm,
             PETSC_ERR_SUP,
             "Both ends, and one side of a target, take neither a checkpoint nor a frequency: use "
             "an interval");
  settings->partOf = settings->which;
  PetscCall((settings->which == BJD_BOTH_ENDS ? BJDQueryBothEnds
                                              : BJDQueryOneSide)(query, task, settings, count));
  query->requested = count;
  query->cutsCluster = query->cutsCluster && query->outcome.reason == BJD_CONVERGED_TOL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryAnswer(BJDQuery *query, const BJDTask *given)
{
  BJDSettings settings = *given->settings;
  BJDTask task = *given;
  const PetscBool inSteps = settings.which >= BJD_BOTH_ENDS && settings.which <= BJD_BELOW_TARGET &&
                            !settings.densityBins && !settings.buckling;

  PetscFunctionBegin;
  task.settings = &settings;
  if (settings.svd) PetscCall(BJDQuerySingularValues(query, &task));
  else if (task.C) PetscCall(BJDQueryDamped(query, &task));
  else PetscCall((inSteps ? AnswerInSteps : AnswerPlainly)(query, task, &settings));
  if (settings.leftVectors && !settings.svd) PetscCall(BJDQueryLeftVectors(query, &task));
  if (query->cutsCluster)
    PetscCall(BJDNote(&query->resources.warnings,
                      "-bjd_nev %" PetscInt_FMT
                      " cuts through a cluster: the next %s is as good as the last, so the "
                      "choice among them is arbitrary.",
                      query->requested, settings.svd ? "singular value" : "eigenvalue"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
