/* What kind of problem it is, and what is wanted of it. */
#include "block/lanczos.h"
#include "block/sizes.h"
#include "block/symmetry.h"
#include "solver/problem/problem.h"

enum { END_LANCZOS_STEPS = 10 }; /* trial */

static PetscErrorCode StartAtLargerEnd(BJDProblem *problem)
{
  BJDSpectrum spectrum = {.ritz = {problem->mass.ratios[0], problem->mass.ratios[1]}};

  PetscFunctionBegin;
  if (!problem->B || !problem->entries || !problem->B->aij)
    PetscCall(BJDEstimateSpectrum(problem->A, PETSC_FALSE, END_LANCZOS_STEPS, -1, &spectrum));
  problem->goal.eitherEnd = PETSC_TRUE;
  problem->goal.order = -spectrum.ritz[0] > spectrum.ritz[1] ? BJD_SMALLEST_REAL : BJD_LARGEST_REAL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a B that is only nearly Hermitian, whose Ritz values stray by some times its asymmetry. */
static PetscErrorCode JudgeRoundedMass(BJDProblem *problem)
{
  BJDSpectrum spectrum;

  PetscFunctionBegin;
  PetscCall(BJDEstimateScaledSpectrum(problem->B, problem->mass.weights, problem->mass.mask,
                                      MASS_LANCZOS_STEPS, &spectrum));
  const PetscReal noise = 10 * printedAsymmetry * fabs(spectrum.ritz[1]);
  problem->mass.indefinite = spectrum.ritz[0] < -noise;
  problem->presumed =
      problem->B->profile.lower < 0 && spectrum.ritz[0] - spectrum.residual[0] < noise;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The low end of a problem that is meant to be Hermitian, though it may not be solved as one. */
static PetscErrorCode ChooseDefaultEnd(BJDProblem *problem, const BJDSettings *settings,
                                       PetscBool semidefinite, BJDWhich *which)
{
  PetscBool nearly;

  PetscFunctionBegin;
  *which = problem->hermitian ? BJD_SMALLEST_REAL : BJD_LARGEST_MAGNITUDE;
  if (problem->hermitian || settings->problem == BJD_PROBLEM_GENERAL)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDOperatorIsNearlyHermitian(problem->A, &nearly));
  if (nearly && problem->B) PetscCall(BJDOperatorIsNearlyHermitian(problem->B, &nearly));
  if (!nearly) PetscFunctionReturn(PETSC_SUCCESS);
  if (problem->B && !problem->B->profile.hermitian && !problem->mass.indefinite)
    PetscCall(JudgeRoundedMass(problem));
  else problem->presumed = problem->B && !semidefinite;
  PetscCheck(!problem->mass.indefinite, problem->context->comm, PETSC_ERR_ARG_INCOMP,
             "The mass matrix is indefinite, so no end of the spectrum is the default: give "
             "-bjd_which or -bjd_target. For buckling, -buckling G gives the lowest positive load "
             "factors of (K + lambda G) x = 0; with -G as the mass matrix, -bjd_which "
             "smallest_magnitude gives those of either sign%s",
             settings->checkpoint
                 ? ". A checkpoint of the former default resumes with -bjd_which largest_magnitude"
                 : "");
  *which = BJD_SMALLEST_REAL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseWhich(BJDProblem *problem, const BJDSettings *settings,
                                  PetscBool semidefinite)
{
  const BJDProfile *profile = &problem->A->profile;
  BJDWhich which = settings->which;

  PetscFunctionBegin;
  if (settings->buckling) which = BJD_LARGEST_REAL;
  if (which == BJD_WHICH_AUTO && settings->hasTarget) which = BJD_TARGET_MAGNITUDE;
  if (which == BJD_WHICH_AUTO) PetscCall(ChooseDefaultEnd(problem, settings, semidefinite, &which));
  problem->asked = which;
  problem->goal.target = which == BJD_TARGET_MAGNITUDE ? settings->target / problem->unit : 0;
  if (which == BJD_SMALLEST_MAGNITUDE) which = BJD_TARGET_MAGNITUDE;
  if (problem->hermitian) {
    /* On a real spectrum only the real part of a target matters, and one outside means an end. */
    const PetscReal point = PetscRealPart(problem->goal.target);
    const PetscBool usable = (!problem->B || point == 0) && !settings->inverse;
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

/* Its slices have goals of their own. */
static void ChooseInterval(BJDProblem *problem, const BJDSettings *settings)
{
  problem->asked = problem->goal.order = BJD_TARGET_MAGNITUDE;
  for (int k = 0; k < 2; k++)
    problem->interval[k] =
        settings->hasInterval ? settings->interval[k] / problem->unit : (k ? INFINITY : -INFINITY);
}

PetscInt BJDProblemCount(const BJDProblem *problem, const BJDSettings *settings, PetscInt deflated)
{
  if (!isnan(problem->interval[0])) return 1;
  if (settings->nev) return settings->nev;
  return PetscMax(
      PetscMin(BJD_DEFAULT_NEV, problem->space->globalRows - problem->eliminated.fixed - deflated),
      1);
}

/* The user's word holds for a matrix-free operator unless its products clearly contradict it, since
   they may hide an inexact solve. */
static PetscErrorCode RequireHermitian(BJDProblem *problem, BJDOperator *op, const char *name,
                                       PetscBool optional)
{
  const char *letter = op == problem->A ? "A" : "B";
  const MPI_Comm comm = op->space->context->comm;
  BJDAsymmetry largest;
  PetscBool plausible;

  PetscFunctionBegin;
  if (op->profile.hermitian && (!op->profile.marked || op->profile.plausible))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (!op->aij) {
    PetscCall(BJDOperatorLooksHermitian(
        op, fmax(printedAsymmetry, fmax(op->allowedSkew, inexactLevel * op->productError)),
        PETSC_FALSE, &plausible));
    if (!plausible) problem->refusal.matrix = letter;
    PetscCheck(plausible, comm, PETSC_ERR_ARG_INCOMP,
               "The %s is declared Hermitian, but its products show that it is not%s", name,
               optional ? ": use -bjd_problem general" : "");
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDOperatorLargestAsymmetry(op, &largest));
  PetscCall(BJDOperatorIsNearlyHermitian(op, &plausible));
  problem->refusal = (BJDAsymmetryRefusal){letter, plausible};
  SETERRQ(comm, PETSC_ERR_ARG_INCOMP,
          "The %s is not Hermitian%s: its entry in row %" PetscInt_FMT ", column %" PetscInt_FMT
          " differs by %.2g from %s mirror image. %s the "
          "matrix, as bjd -symmetrize mean does",
          name, plausible ? " to all digits" : "", largest.row + 1, largest.column + 1,
          largest.size, BJD_PARTS == 2 ? "the conjugate of its" : "its",
          optional ? "Drop -bjd_problem hermitian, or symmetrize" : "Symmetrize");
}

static PetscErrorCode ClassifyBuckling(BJDProblem *problem, const BJDSettings *settings)
{
  const MPI_Comm comm = problem->context->comm;

  PetscFunctionBegin;
  PetscCheck(problem->B, comm, PETSC_ERR_ARG_INCOMP, "Buckling needs the stiffness matrix as B");
  PetscCheck(settings->problem != BJD_PROBLEM_GENERAL, comm, PETSC_ERR_ARG_INCOMP,
             "Buckling is a Hermitian problem: drop -bjd_problem general");
  PetscCheck(settings->which == BJD_LARGEST_REAL ||
                 (settings->which == BJD_WHICH_AUTO && !settings->hasTarget),
             comm, PETSC_ERR_ARG_INCOMP,
             "Buckling asks for the lowest positive load factors: drop -bjd_which and -bjd_target");
  PetscCall(RequireHermitian(problem, problem->B, "stiffness matrix", PETSC_FALSE));
  PetscCall(RequireHermitian(problem, problem->A, "geometric stiffness matrix", PETSC_FALSE));
  PetscCall(BJDMassClassifyStiffness(problem));
  problem->hermitian = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *semidefinite says that B is known to be so, or absent. */
static PetscErrorCode ClassifyPencil(BJDProblem *problem, const BJDSettings *settings,
                                     PetscBool *semidefinite)
{
  PetscFunctionBegin;
  if (problem->B) PetscCall(BJDMassClassify(problem, semidefinite));
  problem->hermitian = settings->problem == BJD_PROBLEM_AUTO
                           ? problem->A->profile.hermitian && *semidefinite
                           : settings->problem == BJD_PROBLEM_HERMITIAN;
  if (problem->hermitian) PetscCall(RequireHermitian(problem, problem->A, "matrix", PETSC_TRUE));
  if (problem->hermitian && problem->B) {
    PetscCall(RequireHermitian(problem, problem->B, "mass matrix", PETSC_TRUE));
    PetscCheck(*semidefinite || !(problem->B->aij || problem->mass.indefinite),
               problem->context->comm, PETSC_ERR_ARG_INCOMP,
               "The mass matrix %s positive semidefinite: drop -bjd_problem hermitian",
               problem->mass.indefinite ? "is not" : "could not be shown to be");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shell counts as Hermitian if the tolerance cannot tell it from that. */
static PetscErrorCode Survey(BJDProblem *problem, const BJDSettings *settings)
{
  BJDOperator *const ops[] = {problem->A, problem->B};
  const PetscBool tolerates =
      settings->conv != BJD_CONV_ABS && settings->problem != BJD_PROBLEM_GENERAL;

  PetscFunctionBegin;
  for (int k = 0; k < 2 && ops[k]; k++) {
    ops[k]->productError = ops[k]->aij ? 0 : settings->productError;
    ops[k]->allowedSkew = tolerates ? fmin(settings->tol, slightSkew) : 0;
    PetscCall(BJDOperatorSurvey(ops[k]));
    if (!problem->parent) PetscCall(BJDOperatorEntryError(ops[k], &problem->entryErrors[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeEntries(BJDProblem *problem, Mat hasPcMatrix)
{
  Mat given;

  PetscFunctionBegin;
  if (!hasPcMatrix) {
    problem->entries = problem->A->aij;
    PetscFunctionReturn(PetscObjectReference((PetscObject)problem->entries));
  }
  PetscCall(BJDMatGetAij(hasPcMatrix, &problem->entries));
  if (!(given = problem->entries) || !problem->units) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDCombinationAssemble(problem->context, (BJDCombination){.A = given, .ofA = 1},
                                   &problem->entries));
  PetscCall(MatDestroy(&given));
  PetscCall(BJDMatChangeUnits(problem->entries, problem->units, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProblemClassify(BJDProblem *problem, const BJDSettings *settings)
{
  PetscBool semidefinite = PETSC_TRUE;

  PetscFunctionBegin;
  problem->tol = settings->tol;
  problem->conv = settings->conv;
  problem->A->declaredHermitian = settings->problem == BJD_PROBLEM_HERMITIAN;
  PetscCall(Survey(problem, settings));
  problem->unit = (problem->B ? problem->B->scale : 1) / problem->A->scale;
  PetscCall(TakeEntries(problem, settings->preconditionerMat));
  PetscCall(settings->buckling ? ClassifyBuckling(problem, settings)
                               : ClassifyPencil(problem, settings, &semidefinite));
  problem->metric = problem->hermitian ? problem->B : NULL;
  problem->goal.radius = problem->mass.singular ? problem->mass.infinite : INFINITY;
  problem->goal.reach = INFINITY;
  problem->interval[0] = problem->interval[1] = NAN;
  if (settings->hasInterval || settings->densityBins) ChooseInterval(problem, settings);
  else PetscCall(ChooseWhich(problem, settings, semidefinite));
  if (problem->hermitian && !problem->A->aij && BJDGoalIsEnd(&problem->goal) &&
      !problem->mass.singular)
    PetscCall(BJDDominantCreate(problem->A, problem->B, problem->entries,
                                settings->pcType && !strcmp(settings->pcType, PCJACOBI),
                                &problem->dominant));
  PetscFunctionReturn(PETSC_SUCCESS);
}
