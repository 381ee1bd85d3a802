/* The probe of a non-Hermitian problem by a rational filter R (on Cayley transforms: Meerbergen and
   Roose, IMA J. Numer. Anal. 16, 1996), of modulus 1 or more wherever an eigenvalue would be
   wanted, and less elsewhere. For a missed value with the unit left eigenvector w, |w^H Z| <= |R
   Z|, so random vectors Z that R shrinks enough rule it out. Unlike Ritz values, that holds for any
   departure from normality. What does not shrink is rich in the missed vectors.
 */
#include "solver/certify/certify.h"

static const double narrowSolveSeconds = 5e-7;  /* nominal: per row, of a solve of any width */
enum { FILTER_SEED_STEPS = 12 };                /* trial */
enum { FILTER_STAGES = 7, FILTER_STEPS = 600 }; /* limit */

typedef struct {
  BJDSearch *search;
  BJDTransform T; /* (A - shift B)^-1 B */
  BJDProjector projector;
  BJDBlock z, image;
  PetscReal logBound; /* of |R Z|, while z has the norm 1 */
  double budget;      /* nominal seconds */
} Filter;

static PetscBool IsClean(const Filter *filter)
{
  return filter->logBound <= log(BJD_SAMPLE_BOUND);
}

/* Multiplies by (constant + residue / (value - shift))^steps, or less if that is enough. */
static PetscErrorCode Apply(Filter *filter, PetscReal constant, PetscReal residue, PetscInt steps)
{
  const BJDComplex ofZ[BJD_SAMPLE_COLUMNS] = {constant, constant},
                   ofImage[BJD_SAMPLE_COLUMNS] = {residue, residue};
  const BJDBlockTerm terms[] = {{filter->z, ofZ}, {filter->image, ofImage}};

  PetscFunctionBegin;
  for (PetscInt step = 0; step < steps && !IsClean(filter); step++) {
    PetscCall(BJDTransformApply(&filter->T, filter->z, filter->image));
    PetscCall(BJDBlockMix(2, terms, NULL, filter->z, NULL));
    PetscCall(BJDSamplesNormalize(filter->z, filter->z, &filter->logBound));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetInverse(Filter *filter, PetscScalar shift, const BJDPreconditioner *K)
{
  BJDTransformSetInverse(&filter->T, shift, K, &filter->projector);
  PetscCall(BJDProjectorReset(&filter->projector));
  return BJDFoundProjector(&filter->search->basis.found, K, 0, PETSC_FALSE, &filter->projector);
}

/* Makes a Krylov space of the filtered vectors the active one. */
static PetscErrorCode Seed(Filter *filter)
{
  BJDBasis *basis = &filter->search->basis;
  const PetscBool krylov = filter->search->plan.expansion->arnoldi;
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDSamplesSeed(filter->search, filter->z));
  for (PetscInt step = 0, begin = basis->fixed;
       !krylov && step < FILTER_SEED_STEPS && begin < basis->size; step++) {
    const PetscInt end = basis->size;
    PetscCall(BJDBasisReserve(basis, end - begin, &room));
    PetscCall(BJDTransformApply(&filter->T, BJDColumns(basis->V, begin, end), room));
    PetscCall(BJDBasisAppend(basis, room.width));
    begin = end;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solve with so few columns mostly pays for the walk through the elimination tree. */
static double StepSeconds(const Filter *filter, const BJDPreconditioner *K)
{
  return BJD_SAMPLE_COLUMNS * K->traits.columnSeconds +
         narrowSolveSeconds * (double)filter->z.space->globalRows;
}

/* R is a power of radius / (value - shift), for a circle that holds all wanted values. */
static PetscErrorCode FilterNearTarget(Filter *filter, const BJDPair *last,
                                       BJDBoundOutcome *outcome)
{
  BJDSearch *search = filter->search;
  const BJDPreconditioner *K = search->expander.K;
  const PetscReal radius =
      last->key + PetscAbsScalar(search->plan.shift - search->plan.goal.target);

  PetscFunctionBegin;
  PetscCall(SetInverse(filter, search->plan.shift, K));
  PetscCall(Apply(filter, 0, radius,
                  (PetscInt)PetscMin(filter->budget / 2 / StepSeconds(filter, K), FILTER_STEPS)));
  *outcome = IsClean(filter) ? BJD_BOUND_HOLDS : BJD_BOUND_SEEDED;
  if (!IsClean(filter)) PetscCall(Seed(filter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Distances of the shifts from the last wanted value: widest, widest / ratio, ... */
typedef struct {
  PetscInt stages, few; /* so many steps at each damp a real spectrum enough */
  PetscReal widest, ratio;
  PetscReal
      height; /* no eigenvalue is further from the last wanted one in the imaginary direction */
} Ladder;

static Ladder ChooseLadder(const BJDSearch *search, const BJDPair *last)
{
  const BJDProblem *problem = search->problem;
  const BJDProfile *profile = &problem->A->profile;
  const PetscReal widest = 2 * (problem->B ? problem->mass.largestRatio : profile->norm);
  const PetscReal gap = PetscMin(
      widest, BJDSearchDistance(search, last->value, 1e3 * last->tolerance / last->normBx));
  const PetscReal range = PetscMax(widest / (3 * gap), 10);
  const PetscInt stages = (PetscInt)PetscMin(1 + ceil(log10(range)), FILTER_STAGES);
  const PetscReal ratio = pow(range, 1 / (double)(stages - 1));
  return (Ladder){stages, (PetscInt)(4 * sqrt(PetscMin(ratio, 1e3))), widest, ratio,
                  problem->B ? INFINITY : profile->skew + fabs(cimag(last->value))};
}

/* R is a product of Cayley transforms 1 + 2 w / (value - last - w), which have the modulus 1 on the
   vertical line through the last wanted value. Each damps best at the distance |w| from that value.
 */
static PetscErrorCode ClimbDown(Filter *filter, const BJDPair *last, Ladder ladder,
                                BJDFactor *factor, const BJDPreconditioner *K, PetscInt steps)
{
  const BJDProblem *problem = filter->search->problem;

  PetscFunctionBegin;
  for (PetscInt stage = 0; stage < ladder.stages && !IsClean(filter); stage++) {
    const PetscReal distance = ladder.widest / pow(ladder.ratio, (double)stage);
    const PetscReal w = distance * creal(BJDGoalOutward(&filter->search->plan.goal, last->value));
    const PetscScalar shift = BJDScalarFromComplex(last->value) + w;
    PetscCall(BJDShiftedFactor(problem->shifted, factor,
                               BJDProblemShift(problem, problem->A->aij, shift, 1)));
    if (!factor->sound) continue;
    PetscCall(SetInverse(filter, shift, K));
    /* The transforms would keep the infinite eigenvalues. */
    if (problem->mass.singular && !stage) PetscCall(Apply(filter, 0, 3 * w, 2));
    PetscCall(Apply(filter, 1, 2 * w, distance > 3 * ladder.height ? ladder.few : steps));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A nearly real spectrum takes few steps, and a lightly damped oscillation very many. */
static PetscErrorCode ClimbRepeatedly(Filter *filter, const BJDPair *last, Ladder ladder,
                                      BJDFactor *factor, double budget, BJDBoundOutcome *outcome)
{
  BJDPreconditioner K = {0};

  PetscFunctionBegin;
  PetscCall(BJDPreconditionerSetFactor(&K, factor, PETSC_FALSE));
  const double factorSteps = factor->cost.seconds / StepSeconds(filter, &K);
  double left = PetscMin(budget / (double)ladder.stages / StepSeconds(filter, &K), FILTER_STEPS);
  double steps = PetscMax((double)ladder.few, PetscMin(factorSteps, left));
  do {
    PetscCall(ClimbDown(filter, last, ladder, factor, &K, (PetscInt)steps));
    left -= steps + factorSteps;
    steps = PetscMin(3 * steps, left);
  } while (!IsClean(filter) && steps >= PetscMax((double)ladder.few, factorSteps));
  if (IsClean(filter)) *outcome = BJD_BOUND_HOLDS;
  else if (factor->sound) *outcome = BJD_BOUND_SEEDED;
  if (*outcome == BJD_BOUND_SEEDED) PetscCall(Seed(filter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FilterAtEnd(Filter *filter, const BJDPair *last, BJDBoundOutcome *outcome)
{
  BJDSearch *search = filter->search;
  const Ladder ladder = ChooseLadder(search, last);
  const double budget = filter->budget;
  /* Arnoldi steps are a fair probe by themselves; corrections near a shift are not. */
  const double affordable = (search->plan.expansion->arnoldi ? 1 : 8) * budget;
  const BJDProblem *problem = search->problem;
  BJDFactor *factor;

  PetscFunctionBegin;
  if (4 * BJDOperatorAnalysisSeconds(search->problem->A) > affordable)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDShiftedAnalyze(problem->shifted,
                              BJDProblemShift(problem, problem->A->aij, ladder.widest, 1),
                              PETSC_FALSE, &factor));
  if (BJDShiftedFits(problem->shifted, factor) &&
      (double)ladder.stages * factor->cost.seconds <= affordable)
    PetscCall(ClimbRepeatedly(filter, last, ladder, factor, budget, outcome));
  PetscCall(BJDShiftedReturn(problem->shifted, &factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  const BJDProblem *problem = search->problem;
  const PetscBool target = search->plan.goal.order == BJD_TARGET_MAGNITUDE;
  Filter filter = {
      .search = search,
      .T = {.problem = problem, .found = &search->basis.found, .goal = &search->plan.goal},
      .budget = BJDSamplesBudget(probe, search)};
  BJDPair last;

  PetscFunctionBegin;
  if (!problem->A->aij || !BJDProblemHasEntries(problem) ||
      (target &&
       (search->expander.K->traits.quality != BJD_PC_EXACT || problem->entries != problem->A->aij)))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDLastWanted(search, &last));
  PetscCall(BJDSamplesCreate(search, &filter.z));
  PetscCall(BJDBlockCreateLike(filter.z, &filter.image));
  PetscCall(target ? FilterNearTarget(&filter, &last, outcome)
                   : FilterAtEnd(&filter, &last, outcome));
  PetscCall(BJDProjectorReset(&filter.projector));
  PetscCall(BJDBlockDestroy(&filter.z));
  PetscCall(BJDBlockDestroy(&filter.image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  return search->plan.goal.order != BJD_LARGEST_MAGNITUDE && BJDSamplesBudget(probe, search) > 0;
}

const BJDBound BJDRationalBound = {"rational", Applies, Run};
