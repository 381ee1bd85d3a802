#include "solver/problem.h"
#include "block/memory.h"

enum { DEFAULT_NEV = 6 };

/* Sets the ratios, and the weights that give B a unit diagonal. *plausible says whether
   the diagonal is that of a semidefinite matrix. */
static PetscErrorCode CompareDiagonals(BJDProblem *problem, PetscBool *plausible)
{
  BJDSpace *space = problem->space;
  const PetscReal toScaled = problem->A->scale / problem->B->scale;
  double *sumsA, *sumsB, largest[4] = {-INFINITY, -INFINITY, 0, 0};
  PetscScalar *a, *b;

  PetscFunctionBegin;
  PetscCall(
      PetscCalloc4(space->rows, &a, space->rows, &b, space->rows, &sumsA, space->rows, &sumsB));
  if (problem->entries) PetscCall(BJDMatGetRowData(problem->entries, a, sumsA));
  PetscCall(BJDMatGetRowData(problem->B->aij, b, sumsB));
  for (PetscInt i = 0; i < space->rows; i++) {
    const PetscReal mass = PetscRealPart(b[i]);
    if (sumsB[i] > 0) largest[2] = PetscMax(largest[2], toScaled * sumsA[i] / sumsB[i]);
    if (mass > 0) {
      /* A zero on the diagonal beside other entries shows eigenvalues of both signs. */
      const PetscReal spread = a[i] == 0 ? sumsA[i] : 0;
      largest[0] = PetscMax(largest[0], toScaled * (spread - PetscRealPart(a[i])) / mass);
      largest[1] = PetscMax(largest[1], toScaled * (spread + PetscRealPart(a[i])) / mass);
    } else if (sumsB[i] > 0) {
      largest[3] = 1;
    }
    sumsA[i] = sumsB[i] > 0;
    sumsB[i] = mass > 0 ? 1 / sqrt(mass * problem->B->scale) : 0;
  }
  PetscCall(BJDReduce(space->context, largest, 4, MPI_MAX));
  PetscCall(BJDSpaceTakeWeights(space, sumsB, &problem->massWeights));
  if (problem->B->profile.hasEmptyRows)
    PetscCall(BJDSpaceTakeWeights(space, sumsA, &problem->massMask));
  PetscCall(PetscFree4(a, b, sumsA, sumsB));
  if (isfinite(largest[0])) problem->ratios[0] = -largest[0], problem->ratios[1] = largest[1];
  if (largest[2] > 0) problem->largestRatio = largest[2];
  *plausible = (PetscBool)(largest[3] == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Decides by the inertia of B, lifted by a rounding error. Without an answer the pencil counts as
   general, which is slower but never wrong. */
static PetscErrorCode IsSemidefinite(const BJDOperator *B, PetscBool *semidefinite,
                                     PetscBool *singular)
{
  PetscReal amplification;
  PetscInt negatives;
  BJDBudget budget;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(BJDBudgetMeasure(B->space->context, 0, &budget));
  PetscCall(BJDPencilAssemble((BJDPencil){NULL, B->aij, 1e-13 * B->profile.smallestSum, B->scale},
                              &matrix));
  PetscCall(BJDCountNegative(B->space, matrix, 0.5 * budget.host, &negatives, &amplification));
  *semidefinite = (PetscBool)(negatives == 0);
  if (amplification * B->profile.smallestSum > 1e10) *singular = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A mass matrix with a unit diagonal is well conditioned as a rule, and then a short Lanczos run
   reaches its smallest eigenvalue. */
static PetscErrorCode ClassifyMass(BJDProblem *problem, PetscBool *semidefinite)
{
  BJDOperator *B = problem->B;
  BJDSpectrum spectrum;

  PetscFunctionBegin;
  PetscCheck(B->profile.norm > 0, problem->space->context->comm, PETSC_ERR_ARG_WRONG,
             "The mass matrix is zero, so no eigenvalue is finite");
  problem->ratios[1] = problem->A->profile.norm / B->profile.norm;
  problem->ratios[0] = -problem->ratios[1];
  problem->largestRatio = PetscMax(problem->A->profile.norm, 1) / B->profile.smallestSum;
  problem->singularB = B->profile.hasEmptyRows;
  *semidefinite = PETSC_TRUE;
  if (B->aij) PetscCall(CompareDiagonals(problem, semidefinite));
  problem->infinite = 1e7 * problem->largestRatio;
  if (!*semidefinite || !B->profile.hermitian) {
    *semidefinite = PETSC_FALSE;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDEstimateSpectrum(B, problem->massWeights, PETSC_FALSE, 100, -1, &spectrum));
  const PetscReal noise = 1e-12 * fabs(spectrum.ritz[1]);
  *semidefinite = (PetscBool)(spectrum.ritz[0] > -noise);
  if (fabs(spectrum.ritz[0]) < 100 * noise) problem->singularB = PETSC_TRUE;
  problem->massFloor = PetscMax(spectrum.ritz[0] - spectrum.residual[0], 0);
  if (*semidefinite && B->aij && B->profile.lower < 0 &&
      spectrum.ritz[0] - 10 * spectrum.residual[0] < -noise)
    PetscCall(IsSemidefinite(B, semidefinite, &problem->singularB));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StartAtLargerEnd(BJDProblem *problem)
{
  BJDSpectrum spectrum = {.ritz = {problem->ratios[0], problem->ratios[1]}};

  PetscFunctionBegin;
  if (!problem->B || !problem->entries || !problem->B->aij)
    PetscCall(BJDEstimateSpectrum(problem->A, NULL, PETSC_FALSE, 10, -1, &spectrum));
  problem->bothEnds = PETSC_TRUE;
  problem->which = -spectrum.ritz[0] > spectrum.ritz[1] ? BJD_SMALLEST_REAL : BJD_LARGEST_REAL;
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
  problem->target = which == BJD_TARGET_MAGNITUDE ? settings->target / problem->unit : 0;
  if (which == BJD_SMALLEST_MAGNITUDE) which = BJD_TARGET_MAGNITUDE;
  if (problem->hermitian) {
    /* On a real spectrum only the real part of a target matters, and one outside means an end. */
    const PetscReal point = PetscRealPart(problem->target);
    const PetscBool usable = (PetscBool)(!problem->B || point == 0);
    const PetscReal fuzz = 4 * PETSC_MACHINE_EPSILON * profile->smallestSum;
    const PetscBool below = (PetscBool)(usable && point <= profile->lower + fuzz);
    const PetscBool above = (PetscBool)(usable && point >= profile->upper - fuzz);
    problem->target = point;
    if (which == BJD_TARGET_MAGNITUDE && (below || above))
      which = below ? BJD_SMALLEST_REAL : BJD_LARGEST_REAL;
    else if (which == BJD_LARGEST_MAGNITUDE && (below || above))
      which = below ? BJD_LARGEST_REAL : BJD_SMALLEST_REAL;
  }
  problem->which = which;
  if (problem->hermitian && which == BJD_LARGEST_MAGNITUDE) PetscCall(StartAtLargerEnd(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt BJDProblemCount(const BJDProblem *problem, PetscInt nev, PetscInt deflated)
{
  return nev ? nev : PetscMax(PetscMin(DEFAULT_NEV, problem->space->globalRows - deflated), 1);
}

PetscErrorCode BJDProblemSetCount(BJDProblem *problem, PetscInt nev, PetscInt deflated)
{
  const PetscInt available = problem->space->globalRows - deflated;

  PetscFunctionBegin;
  problem->nev = BJDProblemCount(problem, nev, deflated);
  PetscCheck(problem->nev <= available, problem->space->context->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-bjd_nev is %" PetscInt_FMT ", but the problem has only %" PetscInt_FMT
             " eigenvalues%s",
             problem->nev, available, deflated ? " after deflation" : "");
  problem->requested = problem->nev;
  problem->nev = PetscMax(problem->nev - problem->penalties.returned, 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProblemClassify(BJDProblem *problem, const BJDSettings *settings)
{
  const MPI_Comm comm = problem->space->context->comm;
  PetscBool semidefinite = PETSC_TRUE;

  PetscFunctionBegin;
  problem->tol = settings->tol;
  problem->conv = settings->conv;
  problem->single = (PetscBool)(settings->precision == BJD_PRECISION_SINGLE &&
                                settings->inner != BJD_INNER_DAVIDSON);

  PetscCall(BJDOperatorSurvey(problem->A));
  if (problem->B) PetscCall(BJDOperatorSurvey(problem->B));
  problem->unit = (problem->B ? problem->B->scale : 1) / problem->A->scale;
  if (settings->preconditionerMat) {
    PetscCall(BJDMatGetAij(settings->preconditionerMat, &problem->entries));
  } else {
    problem->entries = problem->A->aij;
    PetscCall(PetscObjectReference((PetscObject)problem->entries));
  }
  if (problem->B) PetscCall(ClassifyMass(problem, &semidefinite));

  const PetscBool symmetric = problem->A->profile.hermitian;
  if (settings->problem == BJD_PROBLEM_HERMITIAN) {
    /* The user's word stands in for the flag of a matrix-free operator. */
    PetscCheck(symmetric || !problem->A->aij, comm, PETSC_ERR_ARG_INCOMP,
               "The matrix is not Hermitian: drop -bjd_problem hermitian");
    PetscCheck(
        semidefinite || !problem->B->aij, comm, PETSC_ERR_ARG_INCOMP,
        "The mass matrix is not Hermitian positive semidefinite: drop -bjd_problem hermitian");
  }
  problem->hermitian = (PetscBool)(settings->problem == BJD_PROBLEM_AUTO
                                       ? symmetric && semidefinite
                                       : settings->problem == BJD_PROBLEM_HERMITIAN);
  if (problem->hermitian && !problem->A->aij) {
    PetscBool plausible;
    PetscCall(BJDOperatorLooksHermitian(problem->A, &plausible));
    PetscCheck(plausible, comm, PETSC_ERR_ARG_INCOMP,
               "The operator is declared Hermitian, but its products show that it is not: use "
               "-bjd_problem general");
  }
  PetscCall(ChooseWhich(problem, settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProblemReset(BJDProblem *problem)
{
  PetscFunctionBegin;
  double **const weights[] = {&problem->massWeights, &problem->massMask, &problem->penalties.mask,
                              &problem->penalties.response};
  for (size_t i = 0; i < sizeof weights / sizeof *weights; i++)
    if (*weights[i]) BJDSpaceReturn(problem->space, weights[i]);
  PetscCall(MatDestroy(&problem->entries));
  if (problem->whole) {
    PetscCall(BJDOperatorDestroy(&problem->A));
    PetscCall(BJDOperatorDestroy(&problem->B));
    PetscCall(BJDProblemReset(problem->whole));
    PetscCall(PetscFree(problem->whole));
    PetscCall(PetscFree(problem->penalties.pairs));
  }
  *problem = (BJDProblem){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscReal BJDProblemRank(const void *context, BJDComplex value)
{
  const BJDProblem *problem = context;

  if (!isfinite(cabs(value)) || (problem->singularB && cabs(value) > problem->infinite))
    return INFINITY;
  switch (problem->nearPole ? BJD_TARGET_MAGNITUDE : problem->which) {
  case BJD_SMALLEST_REAL:
    return creal(value);
  case BJD_LARGEST_REAL:
    return -creal(value);
  case BJD_LARGEST_MAGNITUDE:
    return -cabs(value);
  default:
    return cabs(value - problem->target);
  }
}

PetscReal BJDProblemFinalRank(const BJDProblem *problem, BJDComplex value)
{
  return problem->bothEnds ? -cabs(value) : BJDProblemRank(problem, value);
}

BJDComplex BJDProblemOutward(const BJDProblem *problem, BJDComplex value)
{
  if (problem->which == BJD_LARGEST_MAGNITUDE && value != 0) return value / cabs(value);
  return problem->which == BJD_SMALLEST_REAL ? -1 : 1;
}

PetscReal BJDProblemSide(const BJDProblem *problem, PetscScalar pole)
{
  if (!problem->hermitian || problem->which == BJD_TARGET_MAGNITUDE) return 1;
  return -creal(BJDProblemOutward(problem, pole));
}

BJDPencil BJDProblemPencil(const BJDProblem *problem, PetscScalar pole, PetscReal side)
{
  const BJDOperator *B = problem->B;
  return (BJDPencil){problem->entries, B ? B->aij : NULL, side * problem->A->scale,
                     -side * pole * (B ? B->scale : 1)};
}

PetscErrorCode BJDProblemAssemble(const BJDProblem *problem, PetscScalar pole, PetscReal side,
                                  Mat *matrix)
{
  BJDPencil pencil = BJDProblemPencil(problem, pole, side);

  pencil.A = problem->A->aij;
  return BJDPencilAssemble(pencil, matrix);
}

PetscBool BJDProblemHasEntries(const BJDProblem *problem)
{
  return (PetscBool)(problem->entries && (!problem->B || problem->B->aij));
}

PetscReal BJDProblemScale(const BJDProblem *problem)
{
  const BJDProfile *A = &problem->A->profile;
  /* Rows far above the smallest, such as penalties, have no say in the small eigenvalues. */
  const PetscReal typical = A->norm > 0 ? PetscMin(A->norm, 1e3 * A->smallestSum) : 1;
  return typical / (problem->B ? problem->B->profile.norm : 1);
}

PetscReal BJDProblemHair(const BJDProblem *problem, BJDComplex value)
{
  const PetscReal scale = BJDProblemScale(problem);
  return problem->single ? 1e-4 * cabs(value) + 1e-7 * scale : 1e-7 * cabs(value) + 1e-11 * scale;
}
