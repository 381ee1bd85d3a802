/* From the user's problem to the one that is searched. */
#include "solver/query/query.h"

static PetscErrorCode RequireRealSpectrum(const BJDProblem *problem, const BJDSettings *settings)
{
  PetscFunctionBegin;
  PetscCheck(problem->hermitian || !(settings->hasInterval || settings->densityBins),
             problem->context->comm, PETSC_ERR_ARG_INCOMP,
             "%s needs a Hermitian problem%s, and this one is %s. Use -bjd_target for the "
             "eigenvalues near a point, or bjd -symmetrize mean if it is meant to be Hermitian",
             settings->densityBins ? "A density" : "An interval",
             problem->B ? " with a semidefinite mass matrix" : "",
             settings->problem == BJD_PROBLEM_GENERAL ? "declared general" : "not");
  PetscCheck(
      BJDProblemRoot(problem)->hermitian || !settings->partOf, problem->context->comm,
      PETSC_ERR_ARG_INCOMP,
      "Both ends, and one side of a target, need a Hermitian problem: use -bjd_target, or one end");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildChain(const BJDTask *task, PetscBool equilibrates, BJDProblem **problem)
{
  const BJDSettings *settings = task->settings;
  BJDSpace *space = task->A->space;

  PetscFunctionBegin;
  PetscCall(PetscNew(problem));
  **problem = (BJDProblem){.context = space->context,
                           .space = space,
                           .A = task->A,
                           .B = task->B,
                           .shifted = task->shifted};
  PetscCall(BJDPhaseBegin(space->context, BJD_PHASE_SETUP));
  PetscCall(BJDProblemClassify(*problem, settings));
  PetscCall(BJDProblemSetFixedAside(problem, settings));
  PetscCall(BJDProblemAssemble(problem, settings));
  /* An SVD's tests are in the units that it has posed. */
  if (!settings->svd) {
    PetscCall(BJDProblemUntie(problem, settings));
    if (equilibrates) PetscCall(BJDProblemEquilibrate(problem, settings));
    PetscCall(BJDProblemSetPenaltiesAside(problem, settings, task->deflation.count));
    PetscCall(BJDProblemSetCommonNullAside(problem, settings));
  }
  /* Deflated vectors would lose their meaning or their accuracy. */
  if (!task->deflation.count) PetscCall(BJDProblemSimplify(problem, settings));
  PetscCall(RequireRealSpectrum(*problem, settings));
  PetscCall(BJDPhaseEnd(space->context));
  const BJDFacts facts = BJDProblemFacts(*problem, settings);
  const char *refusal = BJDPolicyRefusal(&facts, &(*problem)->goal);
  PetscCheck(!refusal, space->context->comm, PETSC_ERR_ARG_INCOMP, "%s", refusal);
  if (task->B && task->B->aij && BJDPolicyWantsMassInverse(&facts, &(*problem)->goal))
    PetscCall(BJDMassInvert(*problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDQueryPrepare(BJDQuery *query, const BJDTask *task)
{
  BJDResources *resources = &query->resources;
  PetscBool invariant;

  PetscFunctionBegin;
  query->settings = *task->settings;
  *resources = (BJDResources){
      .settings = &query->settings, .callbacks = task->callbacks, .userA = task->userA};
  PetscCall(BuildChain(task, PETSC_TRUE, &resources->problem));
  PetscCall(BJDSolverCreate(resources, task->deflation, &invariant, &query->solver));
  if (invariant || resources->problem->hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  /* Such constraints hold only in the user's units. */
  PetscCall(BJDSolverDestroy(&query->solver));
  PetscCall(BJDProblemDestroy(&resources->problem));
  PetscCall(BuildChain(task, PETSC_FALSE, &resources->problem));
  PetscCall(BJDSolverCreate(resources, task->deflation, &invariant, &query->solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}
