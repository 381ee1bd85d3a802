/* The probe of a non-Hermitian problem by a rational filter R, of modulus 1 or more wherever an
   eigenvalue would be wanted, and less elsewhere. For a missed value with the unit left eigenvector
   w, |w^H Z| <= |R Z|, so random vectors Z that R shrinks enough rule it out. Unlike Ritz values,
   that holds for any departure from normality. What does not shrink is rich in the missed vectors.
 */
#include "solver/search.h"

enum { COLUMNS = 2, MAX_STAGES = 7, MAX_STEPS = 600, SEED_STEPS = 12 };

/* w^H z has a density of at most 1 / sqrt 2, so with two columns |w^H Z| <= rho has a probability
   of at most (pi / 2) rho^2: one in a million. */
static const PetscReal rho = 8e-4;
/* Nominal seconds that any solve can spare. */
static const double leastBudget = 0.5;

typedef struct {
  BJDSearch *search;
  BJDProjector *projector; /* applies (A - pole B)^-1 with the locked vectors deflated */
  BJDBlock z, image;
  PetscReal logBound; /* of |R Z|, while z has the norm 1 */
} Filter;

static PetscBool IsClean(const Filter *filter)
{
  return (PetscBool)(filter->logBound <= log(rho));
}

/* y <- (A - pole B)^-1 B x */
static PetscErrorCode ShiftInvert(Filter *filter, BJDBlock x, BJDBlock y)
{
  PetscFunctionBegin;
  PetscCall(BJDOperatorApply(filter->search->problem.B, x, y));
  PetscCall(BJDProjectorApply(filter->projector, y, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Multiplies by (constant + residue / (value - pole))^steps, or less if that is enough. */
static PetscErrorCode Apply(Filter *filter, PetscReal constant, PetscReal residue, PetscInt steps)
{
  const BJDComplex ofZ[COLUMNS] = {constant, constant}, ofImage[COLUMNS] = {residue, residue};
  const BJDBlockTerm terms[] = {{filter->z, ofZ}, {filter->image, ofImage}};
  PetscReal norms[COLUMNS];

  PetscFunctionBegin;
  for (PetscInt step = 0; step < steps && !IsClean(filter); step++) {
    PetscCall(ShiftInvert(filter, filter->z, filter->image));
    PetscCall(BJDBlockMix(2, terms, NULL, filter->z, norms));
    const PetscReal norm = PetscMax(hypot(norms[0], norms[1]), DBL_MIN);
    PetscCall(BJDBlockScale(filter->z, (BJDComplex[]){1 / norm, 1 / norm}, filter->z));
    filter->logBound += log(norm);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Deflate(Filter *filter, BJDPreconditioner *K)
{
  const BJDSearch *search = filter->search;

  return BJDProjectorUpdate(filter->projector, K,
                            BJDColumns(BJDSearchMass(search), 0, search->locked),
                            BJDColumns(search->V, 0, search->locked), (PetscBool)!search->problem.B,
                            search->locked, PETSC_FALSE);
}

/* Makes a Krylov space of the filtered vectors the active one. Arnoldi steps go on from one vector.
 */
static PetscErrorCode Seed(Filter *filter)
{
  BJDSearch *search = filter->search;
  const PetscBool krylov = search->method.krylov;
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDSearchDropActive(search));
  PetscCall(BJDSearchAppendCopy(search, BJDColumns(filter->z, 0, krylov ? 1 : COLUMNS)));
  for (PetscInt step = 0, begin = search->locked;
       !krylov && step < SEED_STEPS && begin < search->size; step++) {
    const PetscInt end = search->size;
    PetscCall(BJDSearchReserve(search, end - begin, &room));
    PetscCall(ShiftInvert(filter, BJDColumns(search->V, begin, end), room));
    PetscCall(BJDSearchAppend(search, room.width));
    begin = end;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double Budget(const BJDSearch *search)
{
  return PetscMax(search->space->context->account.work, leastBudget);
}

/* A solve with so few columns mostly pays for the walk through the elimination tree. */
static double StepSeconds(const BJDFactor *factor)
{
  return COLUMNS * factor->columnSeconds + 5e-7 * (double)factor->space->globalRows;
}

/* R is a power of radius / (value - pole), for a circle that holds all wanted values. */
static PetscErrorCode FilterNearTarget(Filter *filter, const BJDPair *last,
                                       BJDFilterOutcome *outcome)
{
  BJDSearch *search = filter->search;
  BJDMethod *method = &search->method;
  const PetscReal radius = last->rank + PetscAbsScalar(method->pole - search->problem.target);

  PetscFunctionBegin;
  PetscCall(Deflate(filter, &method->K));
  PetscCall(
      Apply(filter, 0, radius,
            (PetscInt)PetscMin(Budget(search) / 2 / StepSeconds(method->K.factor), MAX_STEPS)));
  *outcome = IsClean(filter) ? BJD_FILTER_CLEAN : BJD_FILTER_SEEDED;
  if (!IsClean(filter)) PetscCall(Seed(filter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Distances of the poles from the last wanted value: widest, widest / ratio, ... */
typedef struct {
  PetscInt stages, few; /* so many steps at each damp a real spectrum enough */
  PetscReal widest, ratio;
  PetscReal
      height; /* no eigenvalue is further from the last wanted one in the imaginary direction */
} Ladder;

static Ladder ChooseLadder(const BJDSearch *search, const BJDPair *last)
{
  const BJDProblem *problem = &search->problem;
  const BJDProfile *profile = &problem->A->profile;
  const PetscReal widest = 2 * (problem->B ? problem->largestRatio : profile->norm);
  PetscReal gap = widest;

  for (PetscInt j = search->deflated; j < search->locked + search->ritz; j++) {
    const PetscReal distance = cabs(search->pairs[j].value - last->value);
    if (distance > 1e3 * last->tolerance / last->mass) gap = PetscMin(gap, distance);
  }
  const PetscReal range = PetscMax(widest / (3 * gap), 10);
  const PetscInt stages = (PetscInt)PetscMin(1 + ceil(log10(range)), MAX_STAGES);
  const PetscReal ratio = pow(range, 1 / (double)(stages - 1));
  return (Ladder){stages, (PetscInt)(4 * sqrt(PetscMin(ratio, 1e3))), widest, ratio,
                  problem->B ? INFINITY : profile->skew + fabs(cimag(last->value))};
}

/* R is a product of Cayley transforms 1 + 2 w / (value - last - w), which have the modulus 1 on the
   vertical line through the last wanted value. Each damps best at the distance |w| from that value.
 */
static PetscErrorCode ClimbDown(Filter *filter, const BJDPair *last, Ladder ladder,
                                BJDPreconditioner *K, PetscInt steps)
{
  const BJDProblem *problem = &filter->search->problem;
  Mat matrix;

  PetscFunctionBegin;
  for (PetscInt stage = 0; stage < ladder.stages && !IsClean(filter); stage++) {
    const PetscReal distance = ladder.widest / pow(ladder.ratio, (double)stage);
    const PetscReal w = distance * creal(BJDProblemOutward(problem, last->value));
    PetscCall(BJDProblemAssemble(problem, BJDScalarFromComplex(last->value) + w, 1, &matrix));
    PetscCall(BJDFactorCompute(K->factor, matrix));
    PetscCall(MatDestroy(&matrix));
    if (!K->factor->sound) continue;
    PetscCall(BJDProjectorReset(filter->projector));
    PetscCall(Deflate(filter, K));
    /* The transforms would keep the infinite eigenvalues. */
    if (problem->singularB && !stage) PetscCall(Apply(filter, 0, 3 * w, 2));
    PetscCall(Apply(filter, 1, 2 * w, distance > 3 * ladder.height ? ladder.few : steps));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A nearly real spectrum takes few steps, and a lightly damped oscillation very many. */
static PetscErrorCode ClimbRepeatedly(Filter *filter, const BJDPair *last, Ladder ladder,
                                      BJDFactor *factor, double budget, BJDFilterOutcome *outcome)
{
  const double factorSteps = factor->seconds / StepSeconds(factor);
  double left = PetscMin(budget / (double)ladder.stages / StepSeconds(factor), MAX_STEPS);
  double steps = PetscMax((double)ladder.few, PetscMin(factorSteps, left));
  BJDPreconditioner K = {0};

  PetscFunctionBegin;
  PetscCall(BJDPreconditionerSetFactor(&K, factor));
  do {
    PetscCall(ClimbDown(filter, last, ladder, &K, (PetscInt)steps));
    left -= steps + factorSteps;
    steps = PetscMin(3 * steps, left);
  } while (!IsClean(filter) && steps >= PetscMax((double)ladder.few, factorSteps));
  if (IsClean(filter)) *outcome = BJD_FILTER_CLEAN;
  else if (factor->sound) *outcome = BJD_FILTER_SEEDED;
  if (*outcome == BJD_FILTER_SEEDED) PetscCall(Seed(filter));
  PetscCall(BJDPreconditionerReset(&K));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FilterAtEnd(Filter *filter, const BJDPair *last, BJDFilterOutcome *outcome)
{
  BJDSearch *search = filter->search;
  const Ladder ladder = ChooseLadder(search, last);
  const double budget = Budget(search);
  /* Arnoldi steps are a fair probe by themselves; corrections near a pole are not. */
  const double affordable = (search->method.krylov ? 1 : 8) * budget;
  BJDFactor *factor;
  Mat matrix;

  PetscFunctionBegin;
  if (4 * BJDFactorAnalysisSeconds(search->problem.A->nonzeros) > affordable)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDProblemAssemble(&search->problem, ladder.widest, 1, &matrix));
  PetscCall(BJDFactorAnalyze(search->space, matrix, PETSC_FALSE, &factor));
  if (factor->bytes <= search->method.spareBytes &&
      (double)ladder.stages * factor->seconds <= affordable)
    PetscCall(ClimbRepeatedly(filter, last, ladder, factor, budget, outcome));
  PetscCall(BJDFactorDestroy(&factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDRationalProbe(BJDSearch *search, BJDFilterOutcome *outcome)
{
  const BJDProblem *problem = &search->problem;
  const BJDBlock Q = BJDColumns(search->V, 0, search->locked);
  const PetscBool target = (PetscBool)(problem->which == BJD_TARGET_MAGNITUDE);
  BJDProjector projector = {0};
  Filter filter = {.search = search, .projector = &projector};
  BJDPair last;

  PetscFunctionBegin;
  *outcome = BJD_FILTER_UNFIT;
  if (problem->hermitian || problem->which == BJD_LARGEST_MAGNITUDE || !problem->A->aij ||
      !BJDProblemHasEntries(problem) ||
      (target && (!search->method.K.factor || problem->entries != problem->A->aij)))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSearchLastWanted(search, &last));
  PetscCall(BJDBlockCreate(search->space, COLUMNS, PETSC_FALSE, &filter.z));
  PetscCall(BJDBlockCreateLike(filter.z, &filter.image));
  PetscCall(BJDBlockRandom(filter.z));
  if (problem->penalties.count)
    PetscCall(
        BJDBlockMix(1, &(BJDBlockTerm){filter.z, NULL}, problem->penalties.mask, filter.z, NULL));
  PetscCall(BJDBlockProjectOut(Q, Q, filter.z));
  PetscCall(target ? FilterNearTarget(&filter, &last, outcome)
                   : FilterAtEnd(&filter, &last, outcome));
  PetscCall(BJDProjectorReset(&projector));
  PetscCall(BJDBlockDestroy(&filter.z));
  PetscCall(BJDBlockDestroy(&filter.image));
  PetscFunctionReturn(PETSC_SUCCESS);
}
