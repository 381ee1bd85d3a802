/* What kind of problem it is, and what is wanted of it. */
#include "solver/problem/problem.h"
#include "solver/spectrum/lanczos.h"

enum { DEFAULT_NEV = 6 };

static PetscErrorCode StartAtLargerEnd(BJDProblem *problem)
{
  BJDSpectrum spectrum = {.ritz = {problem->mass.ratios[0], problem->mass.ratios[1]}};

  PetscFunctionBegin;
  if (!problem->B || !problem->entries || !problem->B->aij)
    PetscCall(BJDEstimateSpectrum(problem->A, NULL, PETSC_FALSE, END_LANCZOS_STEPS, -1, &spectrum));
  problem->goal.eitherEnd = PETSC_TRUE;
  problem->goal.order = -spectrum.ritz[0] > spectrum.ritz[1] ? BJD_SMALLEST_REAL : BJD_LARGEST_REAL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseWhich(BJDProblem *problem, const BJDSettings *settings)
{
  const BJDProfile *profile = &problem->A->profile;
  BJDWhich which = settings->which;

  PetscFunctionBegin;
  if (which == BJD_WHICH_AUTO && settings->hasTarget) which = BJD_TARGET_MAGNITUDE;
  if (which == BJD_WHICH_AUTO)
    which = problem->hermitian ? BJD_SMALLEST_REAL : BJD_LARGEST_MAGNITUDE;
  problem->asked = which;
  problem->goal.target = which == BJD_TARGET_MAGNITUDE ? settings->target / problem->unit : 0;
  if (which == BJD_SMALLEST_MAGNITUDE) which = BJD_TARGET_MAGNITUDE;
  if (problem->hermitian) {
    /* On a real spectrum only the real part of a target matters, and one outside means an end. */
    const PetscReal point = PetscRealPart(problem->goal.target);
    const PetscBool usable = !problem->B || point == 0;
    const PetscReal fuzz = 4 * PETSC_MACHINE_EPSILON * profile->smallestSum;
    const PetscBool below = usable && point <= profile->lower + fuzz;
    const PetscBool above = usable && point >= profile->upper - fuzz;
    problem->goal.target = point;
    if (which == BJD_TARGET_MAGNITUDE && (below || above))
      which = below ? BJD_SMALLEST_REAL : BJD_LARGEST_REAL;
    else if (which == BJD_LARGEST_MAGNITUDE && (below || above))
      which = below ? BJD_LARGEST_REAL : BJD_SMALLEST_REAL;
  }
  problem->goal.order = which;
  if (problem->hermitian && which == BJD_LARGEST_MAGNITUDE) PetscCall(StartAtLargerEnd(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt BJDProblemCount(const BJDProblem *problem, const BJDSettings *settings, PetscInt deflated)
{
  if (settings->nev) return settings->nev;
  return PetscMax(PetscMin(DEFAULT_NEV, problem->space->globalRows - deflated), 1);
}

PetscErrorCode BJDProblemClassify(BJDProblem *problem, const BJDSettings *settings)
{
  const MPI_Comm comm = problem->context->comm;
  PetscBool semidefinite = PETSC_TRUE;

  PetscFunctionBegin;
  problem->tol = settings->tol;
  problem->conv = settings->conv;
  PetscCall(BJDOperatorSurvey(problem->A));
  if (problem->B) PetscCall(BJDOperatorSurvey(problem->B));
  problem->unit = (problem->B ? problem->B->scale : 1) / problem->A->scale;
  if (settings->preconditionerMat) {
    PetscCall(BJDMatGetAij(settings->preconditionerMat, &problem->entries));
  } else {
    problem->entries = problem->A->aij;
    PetscCall(PetscObjectReference((PetscObject)problem->entries));
  }
  if (problem->B) PetscCall(BJDMassClassify(problem, &semidefinite));

  const PetscBool symmetric = problem->A->profile.hermitian;
  if (settings->problem == BJD_PROBLEM_HERMITIAN) {
    /* The user's word stands in for the flag of a matrix-free operator. */
    PetscCheck(symmetric || !problem->A->aij, comm, PETSC_ERR_ARG_INCOMP,
               "The matrix is not Hermitian: drop -bjd_problem hermitian");
    PetscCheck(
        semidefinite || !problem->B->aij, comm, PETSC_ERR_ARG_INCOMP,
        "The mass matrix is not Hermitian positive semidefinite: drop -bjd_problem hermitian");
  }
  problem->hermitian = settings->problem == BJD_PROBLEM_AUTO
                           ? symmetric && semidefinite
                           : settings->problem == BJD_PROBLEM_HERMITIAN;
  if (problem->hermitian && !problem->A->aij) {
    PetscBool plausible;
    PetscCall(BJDOperatorLooksHermitian(problem->A, &plausible));
    PetscCheck(plausible, comm, PETSC_ERR_ARG_INCOMP,
               "The operator is declared Hermitian, but its products show that it is not: use "
               "-bjd_problem general");
  }
  problem->metric = problem->hermitian ? problem->B : NULL;
  problem->goal.radius = problem->mass.singular ? problem->mass.infinite : INFINITY;
  problem->goal.reach = INFINITY;
  PetscCall(ChooseWhich(problem, settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}
