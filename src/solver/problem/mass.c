/* What kind of matrix B is, and its inverse. */
#include "block/definite.h"
#include "block/lanczos.h"
#include "solver/problem/problem.h"

/* trial: of the values that count as infinite, between them and the finite ones */
static const double distantShiftShare = 1e-2;

/* Sets the ratios, and the weights that give B a unit diagonal. *plausible says whether
   the diagonal is that of a semidefinite matrix. */
static PetscErrorCode CompareDiagonals(BJDProblem *problem, PetscBool *plausible)
{
  BJDSpace *space = problem->space;
  const PetscReal toScaled = problem->A->scale / problem->B->scale;
  double *sumsA, *sumsB, largest[4] = {-INFINITY, -INFINITY, 0, 0}, empty = 0;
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
    empty += sumsB[i] == 0;
    sumsB[i] = mass > 0 ? 1 / sqrt(mass * problem->B->scale) : 0;
  }
  PetscCall(BJDReduce(space->context, largest, 4, MPI_MAX));
  PetscCall(BJDReduce(space->context, &empty, 1, MPI_SUM));
  problem->mass.emptyRows = (PetscInt)empty;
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

/* *count <- the eigenvalues below `level` of B with a unit diagonal, its empty rows aside; or -1.
 */
static PetscErrorCode CountBelow(const BJDProblem *problem, PetscReal level, PetscInt *count)
{
  const BJDCombination sum = {.B = problem->B->aij, .ofB = problem->B->scale, .lift = -level};
  BJDDefiniteness definite;

  *count = 0;
  PetscCall(BJDShiftedTestDefinite(problem->shifted, sum, &definite));
  return definite == BJD_DEFINITE_YES ? PETSC_SUCCESS
                                      : BJDShiftedCountNegative(problem->shifted, sum, count, NULL);
}

/* Tells small masses from none by the inertia, and moves the infinite values beyond those that the
   small ones bring. Without an answer the pencil counts as general, which is slower but never
   wrong. */
static PetscErrorCode CountSmallMasses(BJDProblem *problem, PetscBool *semidefinite)
{
  BJDMass *mass = &problem->mass;
  PetscInt small, negative, zero;
  const PetscReal none = BJDNullLevel(problem);
  PetscReal level = 1 / infiniteRatio;

  PetscFunctionBegin;
  PetscCall(CountBelow(problem, level, &small));
  if (!small) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CountBelow(problem, none, &zero));
  negative = 0;
  if (zero && problem->B->profile.lower < 0) PetscCall(CountBelow(problem, -none, &negative));
  *semidefinite = negative == 0;
  mass->indefinite = negative > 0;
  if (zero > negative && negative >= 0) mass->singular = PETSC_TRUE;
  mass->tiny = small > zero;
  if (negative > 0) level = none;
  while (mass->singular && small > zero && level > 10 * none)
    PetscCall(CountBelow(problem, level /= 100, &small));
  mass->infinite = mass->largestRatio / level;
  if (negative > 0) mass->largestRatio = (mass->singular ? distantShiftShare : 1) * mass->infinite;
  mass->regular = !mass->singular && negative > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsCheapToFactor(const BJDProblem *problem, PetscBool *cheap)
{
  BJDFactor *factor;

  PetscFunctionBegin;
  *cheap = BJDOperatorAnalysisSeconds(problem->B) <= cheapSeconds;
  if (!*cheap) PetscFunctionReturn(PETSC_SUCCESS);
  const BJDCombination sum = {.B = problem->B->aij, .ofB = 1};
  PetscCall(BJDShiftedAnalyzeDefinite(problem->shifted, sum, &factor));
  *cheap = factor->cost.seconds <= cheapSeconds;
  PetscCall(BJDShiftedReturn(problem->shifted, &factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A mass matrix with a unit diagonal is well conditioned as a rule, and then a short Lanczos run
   reaches its smallest eigenvalue. */
static PetscErrorCode ExamineSpectrum(BJDProblem *problem, PetscBool *semidefinite)
{
  BJDOperator *B = problem->B;
  BJDMass *mass = &problem->mass;
  BJDSpectrum spectrum;

  PetscFunctionBegin;
  /* With a unit diagonal, B is the same in any units. */
  if (B->aij && problem->units && problem->units->A == problem->parent->A &&
      problem->parent->hermitian && problem->parent->mass.floor >= leastFloor)
    mass->floor = problem->parent->mass.floor;
  /* A congruence keeps the rank, though it may spoil the condition. */
  const PetscBool inherits = problem->parent && problem->parent->hermitian &&
                             problem->parent->mass.onlyEmptyRows &&
                             problem->parent->mass.emptyRows == mass->emptyRows;
  if (B->aij && mass->floor == 0 && !inherits)
    PetscCall(BJDFindFloor(B, mass->weights, mass->mask, &mass->floor));
  if (mass->floor > 0 || inherits) {
    mass->onlyEmptyRows = mass->singular;
    if (mass->singular) mass->floor = 0;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDEstimateScaledSpectrum(B, mass->weights, mass->mask, MASS_LANCZOS_STEPS, &spectrum));
  const PetscReal lowest = spectrum.ritz[0], scale = fabs(spectrum.ritz[1]);
  PetscBool count = B->aij && lowest > -scale / infiniteRatio &&
                    lowest - 10 * spectrum.residual[0] < scale / infiniteRatio;
  /* Gershgorin's theorem may show B semidefinite, and then only a null space is in doubt. */
  if (count && B->profile.lower >= 0) PetscCall(IsCheapToFactor(problem, &count));
  *semidefinite = lowest > -fmax(BJDNullLevel(problem), inexactLevel * B->productError) * scale;
  mass->indefinite = !*semidefinite;
  if (count) PetscCall(CountSmallMasses(problem, semidefinite));
  else if (fabs(lowest) < BJDNullLevel(problem) * scale) mass->singular = PETSC_TRUE;
  if (!mass->singular) mass->floor = PetscMax(lowest - spectrum.residual[0], 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All that the rows tell. *semidefinite says that they do not contradict it. */
static PetscErrorCode ExamineRows(BJDProblem *problem, PetscBool *semidefinite)
{
  const BJDOperator *B = problem->B;

  PetscFunctionBegin;
  problem->mass.ratios[1] = problem->A->profile.norm / B->profile.norm;
  problem->mass.ratios[0] = -problem->mass.ratios[1];
  problem->mass.largestRatio = PetscMax(problem->A->profile.norm, 1) / B->profile.smallestSum;
  problem->mass.singular = B->profile.hasEmptyRows;
  *semidefinite = PETSC_TRUE;
  if (B->aij) PetscCall(CompareDiagonals(problem, semidefinite));
  problem->mass.infinite = infiniteRatio * problem->mass.largestRatio;
  problem->mass.indefinite = !*semidefinite;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x <- its part on the empty rows of B */
static PetscErrorCode KeepEmptyRows(const BJDProblem *problem, BJDBlock x, BJDBlock scratch,
                                    PetscReal *norm)
{
  PetscCall(BJDBlockWeigh(x, problem->mass.mask, scratch));
  return BJDBlockMix(2, (BJDBlockTerm[]){{x, NULL}, {scratch, &(BJDComplex){-1}}}, NULL, x, norm);
}

/* Whether A has entries in an empty row of B; with `among`, in the columns of such rows. */
static PetscErrorCode LoadsEmptyRows(const BJDProblem *problem, PetscBool among, PetscBool *loads)
{
  PetscReal norm;
  BJDBlock z, image;

  PetscFunctionBegin;
  *loads = PETSC_FALSE;
  if (!problem->mass.mask) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreateSamples(problem->space, 1, &z));
  PetscCall(BJDBlockCreateLike(z, &image));
  if (among) PetscCall(KeepEmptyRows(problem, z, image, NULL));
  PetscCall(BJDOperatorApply(problem->A, z, image));
  PetscCall(KeepEmptyRows(problem, image, z, &norm));
  PetscCall(BJDBlockDestroy(&z));
  PetscCall(BJDBlockDestroy(&image));
  *loads = norm > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMassClassify(BJDProblem *problem, PetscBool *semidefinite)
{
  PetscFunctionBegin;
  PetscCheck(problem->B->profile.norm > 0, problem->context->comm, PETSC_ERR_ARG_WRONG,
             "The mass matrix is zero, so no eigenvalue is finite");
  PetscCall(ExamineRows(problem, semidefinite));
  *semidefinite = *semidefinite && problem->B->profile.hermitian;
  if (*semidefinite) PetscCall(ExamineSpectrum(problem, semidefinite));
  if (!problem->mass.onlyEmptyRows || !problem->A->aij) PetscFunctionReturn(PETSC_SUCCESS);
  PetscBool coupled;
  PetscCall(LoadsEmptyRows(problem, PETSC_TRUE, &coupled));
  if (!coupled) problem->mass.multipliers = problem->mass.emptyRows;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a unit diagonal, the stiffness of a plate or a beam of n elements across has eigenvalues
   near n^-4. Lanczos steps do not reach them, and a mass so small would count as none. So the
   inertia decides, at the level of the rounding errors. */
static PetscErrorCode FindWeakness(BJDProblem *problem, PetscBool *singular)
{
  BJDOperator *B = problem->B;
  BJDMass *mass = &problem->mass;
  BJDSpectrum spectrum;
  PetscInt weak, negative, steps = MASS_LANCZOS_STEPS;

  PetscFunctionBegin;
  /* m steps resolve about 1 / m^2 of the spectrum. A long run is in vain if a short one is still
   * descending. */
  if (B->aij && steps * BJDOperatorSeconds(B, 1, PETSC_FALSE) > negligibleSeconds) steps /= 8;
  PetscCall(BJDEstimateScaledSpectrum(B, mass->weights, mass->mask, steps, &spectrum));
  if (steps < MASS_LANCZOS_STEPS && spectrum.ritz[0] > spectrum.residual[0])
    PetscCall(
        BJDEstimateScaledSpectrum(B, mass->weights, mass->mask, MASS_LANCZOS_STEPS, &spectrum));
  const PetscReal lowest = spectrum.ritz[0], scale = fabs(spectrum.ritz[1]);
  mass->indefinite = lowest < -zeroMass * scale;
  if (lowest - 10 * spectrum.residual[0] > scale / infiniteRatio)
    mass->floor = lowest - spectrum.residual[0];
  if (mass->indefinite || !B->aij || problem->parent) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CountBelow(problem, zeroStiffness, &weak));
  problem->presumed = weak < 0 && mass->floor == 0;
  if (weak <= 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CountBelow(problem, -zeroMass, &negative));
  mass->indefinite = negative > 0;
  *singular = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMassClassifyStiffness(BJDProblem *problem)
{
  const MPI_Comm comm = problem->context->comm;
  PetscBool plausible, singular;

  PetscFunctionBegin;
  PetscCheck(problem->B->profile.norm > 0, comm, PETSC_ERR_ARG_WRONG,
             "The stiffness matrix is zero");
  PetscCall(ExamineRows(problem, &plausible));
  /* A row that is empty in both is a fixed unknown. */
  PetscCall(LoadsEmptyRows(problem, PETSC_FALSE, &singular));
  if (plausible && !singular) PetscCall(FindWeakness(problem, &singular));
  PetscCheck(
      !problem->mass.indefinite, comm, PETSC_ERR_ARG_INCOMP,
      "The stiffness matrix is indefinite, but buckling needs a positive definite one. Check "
      "that K and G are not swapped, that the structure is supported and stable without the "
      "load, and that K holds no Lagrange multipliers");
  PetscCheck(!singular, comm, PETSC_ERR_ARG_INCOMP,
             "The stiffness matrix is singular to working precision, but buckling needs a positive "
             "definite one. Fix the structure's rigid-body motions and mechanisms; if it has none, "
             "its elements are too small or too unequal in stiffness");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two steps of inverse iteration on B with its columns scaled to a sum of 1. */
static PetscErrorCode IsRegular(const BJDProblem *problem, PetscBool *regular)
{
  const BJDOperator *B = problem->B;
  PetscReal norms[2];
  BJDBlock x;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(problem->space, 1, PETSC_FALSE, &x));
  PetscCall(BJDBlockRandom(x));
  for (PetscInt step = 0; step < 2; step++) {
    PetscCall(BJDPreconditionerApply(&problem->mass.inverse, x, x));
    PetscCall(BJDBlockMix(1, &(BJDBlockTerm){x, &(BJDComplex){B->scale}}, B->columnSums, x,
                          &norms[step]));
  }
  PetscCall(BJDBlockDestroy(&x));
  const PetscBool rounded = problem->entryErrors[1] > 0;
  *regular = (rounded ? BJDNullLevel(problem) : roundingFactor) * norms[1] < norms[0];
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
    sum.ofA = -problem->A->scale / (distantShiftShare * mass->infinite);
  }
  PetscCall(
      BJDShiftedAnalyze(problem->shifted, sum, B->profile.hermitian && !sum.A, &mass->factor));
  if (BJDShiftedFits(problem->shifted, mass->factor) && mass->factor->cost.seconds <= massSeconds) {
    PetscCall(BJDShiftedFactor(problem->shifted, mass->factor, sum));
    PetscBool regular = mass->factor->sound;
    PetscCall(BJDPreconditionerSetFactor(&mass->inverse, mass->factor, PETSC_FALSE));
    if (regular && !sum.A && !mass->regular) PetscCall(IsRegular(problem, &regular));
    if (regular) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(BJDPreconditionerReset(&mass->inverse));
    mass->singular = PETSC_TRUE;
    problem->goal.radius = mass->infinite;
  }
  PetscCall(BJDShiftedReturn(problem->shifted, &mass->factor));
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
