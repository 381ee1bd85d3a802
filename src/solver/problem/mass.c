/* What kind of matrix B is, and its inverse. */
#include "solver/problem/problem.h"
#include "solver/spectrum/lanczos.h"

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
  PetscCall(BJDSpaceTakeWeights(space, sumsB, &problem->mass.weights));
  if (problem->B->profile.hasEmptyRows)
    PetscCall(BJDSpaceTakeWeights(space, sumsA, &problem->mass.mask));
  PetscCall(PetscFree4(a, b, sumsA, sumsB));
  if (isfinite(largest[0]))
    problem->mass.ratios[0] = -largest[0], problem->mass.ratios[1] = largest[1];
  if (largest[2] > 0) problem->mass.largestRatio = largest[2];
  *plausible = largest[3] == 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Decides by the inertia of B, lifted by a rounding error. Without an answer the pencil counts as
   general, which is slower but never wrong. */
static PetscErrorCode IsSemidefinite(BJDProblem *problem, PetscBool *semidefinite)
{
  const BJDOperator *B = problem->B;
  const BJDCombination lifted = {NULL, B->aij, 1e-13 * B->profile.smallestSum, B->scale};
  PetscReal amplification;
  PetscInt negatives;

  PetscFunctionBegin;
  PetscCall(BJDShiftedCountNegative(problem->shifted, lifted, &negatives, &amplification));
  *semidefinite = negatives == 0;
  problem->mass.indefinite = negatives > 0;
  if (amplification * B->profile.smallestSum > singularMassCondition[0])
    problem->mass.singular = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A mass matrix with a unit diagonal is well conditioned as a rule, and then a short Lanczos run
   reaches its smallest eigenvalue. */
PetscErrorCode BJDMassClassify(BJDProblem *problem, PetscBool *semidefinite)
{
  BJDOperator *B = problem->B;
  BJDSpectrum spectrum;

  PetscFunctionBegin;
  PetscCheck(B->profile.norm > 0, problem->context->comm, PETSC_ERR_ARG_WRONG,
             "The mass matrix is zero, so no eigenvalue is finite");
  problem->mass.ratios[1] = problem->A->profile.norm / B->profile.norm;
  problem->mass.ratios[0] = -problem->mass.ratios[1];
  problem->mass.largestRatio = PetscMax(problem->A->profile.norm, 1) / B->profile.smallestSum;
  problem->mass.singular = B->profile.hasEmptyRows;
  *semidefinite = PETSC_TRUE;
  if (B->aij) PetscCall(CompareDiagonals(problem, semidefinite));
  problem->mass.infinite = infiniteRatio * problem->mass.largestRatio;
  problem->mass.indefinite = !*semidefinite;
  if (!*semidefinite || !B->profile.hermitian) {
    *semidefinite = PETSC_FALSE;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDEstimateSpectrum(B, problem->mass.weights, PETSC_FALSE, MASS_LANCZOS_STEPS, -1,
                                &spectrum));
  const PetscReal noise = 1e-12 * fabs(spectrum.ritz[1]);
  *semidefinite = spectrum.ritz[0] > -noise;
  problem->mass.indefinite = !*semidefinite;
  if (fabs(spectrum.ritz[0]) < 100 * noise) problem->mass.singular = PETSC_TRUE;
  problem->mass.floor = PetscMax(spectrum.ritz[0] - spectrum.residual[0], 0);
  if (*semidefinite && B->aij && B->profile.lower < 0 &&
      spectrum.ritz[0] - 10 * spectrum.residual[0] < -noise)
    PetscCall(IsSemidefinite(problem, semidefinite));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves no factor if it is too dear or unstable, or if B proves to be singular. */
static PetscErrorCode TryToInvert(BJDProblem *problem)
{
  const BJDOperator *B = problem->B;
  BJDMass *mass = &problem->mass;
  BJDCombination sum = {.B = B->aij, .ofB = B->scale};

  PetscFunctionBegin;
  if (mass->singular) {
    if (!problem->A->aij) PetscFunctionReturn(PETSC_SUCCESS);
    sum.A = problem->A->aij;
    sum.ofA = -problem->A->scale / (distantShiftRatio * mass->largestRatio);
  }
  PetscCall(
      BJDShiftedAnalyze(problem->shifted, sum, B->profile.hermitian && !sum.A, &mass->factor));
  if (BJDShiftedFits(problem->shifted, mass->factor) && mass->factor->cost.seconds <= massSeconds) {
    PetscCall(BJDShiftedFactor(problem->shifted, mass->factor, sum));
    const PetscReal condition = mass->factor->amplification * B->profile.smallestSum;
    if (mass->factor->sound && (sum.A || condition <= singularMassCondition[1]))
      PetscFunctionReturn(BJDPreconditionerSetFactor(&mass->inverse, mass->factor, PETSC_FALSE));
    mass->singular = PETSC_TRUE;
    problem->goal.radius = mass->infinite;
  }
  BJDShiftedReturn(problem->shifted, &mass->factor);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMassInvert(BJDProblem *problem)
{
  const PetscBool knownSingular = problem->mass.singular;

  PetscFunctionBegin;
  PetscCall(TryToInvert(problem));
  if (problem->mass.singular != knownSingular) PetscCall(TryToInvert(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}
