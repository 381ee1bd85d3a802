/* The probe of a non-Hermitian problem near a target, by a power R of radius / (value - shift) for
   a circle that holds all wanted values. A missed value with the unit left eigenvector w has
   |w^H Z| <= |R Z|, so random vectors Z that R shrinks enough rule it out. Unlike Ritz values, that
   holds for any departure from normality. What does not shrink is rich in the missed vectors. */
#include "solver/certify/certify.h"

static const double narrowSolveSeconds = 5e-7; /* nominal: per row, of a solve of any width */
enum { FILTER_SEED_STEPS = 12 };               /* trial */
enum { FILTER_STEPS = 600 };                   /* limit */

/* Makes a Krylov space of the filtered vectors the active one. */
static PetscErrorCode Seed(BJDSearch *search, const BJDTransform *T, BJDBlock z)
{
  BJDBasis *basis = &search->basis;
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDSamplesSeed(search, z));
  for (PetscInt step = 0, begin = basis->fixed; step < FILTER_SEED_STEPS && begin < basis->size;
       step++) {
    const PetscInt end = basis->size;
    PetscCall(BJDBasisReserve(basis, end - begin, &room));
    PetscCall(BJDTransformApply(T, BJDColumns(basis->V, begin, end), room));
    PetscCall(BJDBasisAppend(basis, room.width));
    begin = end;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  const BJDPlan *plan = &search->plan;
  const BJDPreconditioner *K = search->expander.K;
  /* A solve with so few columns mostly pays for the walk through the elimination tree. */
  const double stepSeconds = BJD_SAMPLE_COLUMNS * K->traits.columnSeconds +
                             narrowSolveSeconds * (double)search->problem->space->globalRows;
  const double steps = fmin(BJDSamplesBudget(probe, search) / 2 / stepSeconds, FILTER_STEPS);
  BJDTransform T = {.problem = search->problem, .found = &search->basis.found, .goal = &plan->goal};
  BJDProjector projector = {0};
  PetscReal logBound = 0; /* of |R Z|, while z has the norm 1 */
  BJDBlock z, image;
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDLastWanted(search, &last));
  const PetscReal radius = last.key + PetscAbsScalar(plan->shift - plan->goal.target);
  PetscCall(BJDSamplesCreate(search, &z));
  PetscCall(BJDBlockCreateLike(z, &image));
  BJDTransformSetInverse(&T, plan->shift, K, &projector);
  PetscCall(BJDFoundProjector(T.found, K, 0, PETSC_FALSE, &projector));
  for (PetscInt step = 1; step <= (PetscInt)steps && logBound > log(BJD_SAMPLE_BOUND); step++) {
    PetscCall(BJDTransformApply(&T, z, image));
    PetscCall(BJDBlockScale(image, (BJDComplex[]){radius, radius}, z));
    PetscCall(BJDSamplesNormalize(z, z, &logBound));
  }
  *outcome = logBound <= log(BJD_SAMPLE_BOUND) ? BJD_BOUND_HOLDS : BJD_BOUND_SEEDED;
  if (*outcome == BJD_BOUND_SEEDED) PetscCall(Seed(search, &T, z));
  PetscCall(BJDProjectorReset(&projector));
  PetscCall(BJDBlockDestroy(&z));
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  const BJDProblem *problem = search->problem;

  return search->plan.goal.order == BJD_TARGET_MAGNITUDE && problem->A->aij &&
         problem->entries == problem->A->aij && BJDProblemHasEntries(problem) &&
         search->expander.K->traits.quality == BJD_PC_EXACT && BJDSamplesBudget(probe, search) > 0;
}

const BJDBound BJDRationalBound = {"rational", Applies, Run};
