#include "solver/expand/correction.h"

static const double innerReduction[] = {2e-2, 1e-2}; /* trial: inexact and exact preconditioner */
static const double settledFraction = 0.05; /* trial: of the distance, for a value to be a shift */

PetscErrorCode BJDCorrectionApply(const BJDCorrection *equation, BJDBlock x,
                                  const BJDComplex ofProduct[], const BJDComplex ofY[], BJDBlock y)
{
  BJDComplex ofX[BJD_MAX_WIDTH];
  BJDBlock Bx;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < x.width; j++) ofX[j] = -equation->shifts[j] * ofProduct[j];
  PetscCall(BJDOperatorStep(
      equation->A,
      &(BJDStep){
          .x = x, .y = y, .ofProduct = ofProduct, .ofX = equation->B ? NULL : ofX, .ofY = ofY}));
  if (!equation->B) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreateLike(x, &Bx));
  PetscCall(BJDOperatorApply(equation->B, x, Bx));
  PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{y, NULL}, {Bx, ofX}}, NULL, y, NULL));
  PetscCall(BJDBlockDestroy(&Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An early Ritz value as the shift would pull the search towards whatever lies near it. So the
   shift stays on the wanted side by the value's uncertainty, and goes no further than the plan's.
 */
static BJDComplex ChooseShift(const BJDExpander *expander, const BJDPair *pair)
{
  const BJDPlan *plan = expander->plan;
  const BJDGoal *goal = &plan->goal;
  const BJDRitz *ritz = expander->ritz;
  const BJDFound *found = &expander->basis->found;
  const BJDPair *best = ritz->pairs;
  const BJDComplex outward = BJDGoalOutward(&(BJDGoal){.order = plan->heading}, pair->value);
  PetscReal step = BJDUncertainty(pair);

  if (plan->heading == BJD_TARGET_MAGNITUDE) {
    const PetscBool settled =
        ritz->pending && step < settledFraction * cabs(pair->value - goal->target);
    return settled ? pair->value : goal->target;
  }
  /* The probe must favour whatever lies further out than its own best value. */
  if (!ritz->pending) {
    PetscReal front = pair->key;
    for (PetscInt j = 0; j < found->count; j++) front = PetscMin(front, found->pairs[j].key);
    if (expander->K->traits.quality == BJD_PC_EXACT)
      front = PetscMin(pair->key, BJDGoalKey(goal, plan->shift));
    else if (expander->problem->hermitian && plan->hasShift)
      front = PetscMin(front, BJDGoalKey(goal, plan->shift));
    return pair->value + outward * (pair->key - front);
  }
  if (plan->hasShift) {
    const PetscReal lead = creal(conj(outward) * (plan->shift - best->value));
    if (lead > 0) step = PetscMin(step, lead + pair->key - best->key);
  }
  return pair->value + outward * step;
}

/* The equation is only as good as its shift, so an exact solution would be wasted. */
static PetscReal ChooseReduction(const BJDExpander *expander, PetscInt j)
{
  const BJDPair *pair = &expander->ritz->pairs[j];
  const PetscReal needed = 0.2 * pair->threshold / pair->residual;

  if (j >= PetscMax(expander->ritz->pending, 1) + (pair->part == 2) || needed >= 0.2) return 1;
  return PetscMax(needed, innerReduction[expander->K->traits.quality == BJD_PC_EXACT]);
}

/* Orders the residuals for the inner solver: first the conjugate pairs, each as the real and
   imaginary part of its eigenvector's residual, then the real columns, padded to an even count. */
static PetscErrorCode ArrangeResiduals(BJDExpander *expander, BJDCorrection *equation, BJDBlock *r)
{
  const BJDRitz *ritz = expander->ritz;
  const BJDPair *pairs = ritz->pairs;
  PetscInt couples = 0;
  BJDBlock arranged;
  BJDDense order;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < ritz->measured; j++) couples += pairs[j].part == 1;
  const PetscInt width = ritz->measured + (couples ? ritz->measured % 2 : 0);
  PetscCall(BJDDenseCreate(&expander->problem->context->arena, ritz->measured, width, &order));
  equation->reductions[width - 1] = 1;
  for (PetscInt j = 0, nextCouple = 0, nextReal = 2 * couples; j < ritz->measured; j++) {
    const PetscInt part = pairs[j].part, to = part ? nextCouple++ : nextReal++;
    const BJDPair *pair = part == 2 ? &pairs[j - 1] : &pairs[j];
    equation->shifts[to] = ChooseShift(expander, pair);
    equation->reductions[to] = ChooseReduction(expander, j);
    BJD_AT(order, j, to) = 1;
    if (part == 2 && cimag(pair->slope) != 0) {
      BJD_AT(order, j, to - 1) = creal(pair->slope);
      BJD_AT(order, j, to) = cimag(pair->slope);
    }
  }
  if (couples) {
    PetscCall(BJDBlockCreate(expander->problem->space, width, PETSC_FALSE, &arranged));
    PetscCall(BJDBlockCombine(*expander->R, order, arranged));
    PetscCall(BJDBlockDestroy(expander->R));
    *expander->R = arranged;
  }
  PetscCall(BJDExpanderTakeResiduals(expander, r));
  r->pairs = couples;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCorrect(BJDExpander *expander, BJDCorrectionSolverFn *solver)
{
  const PetscInt width = expander->ritz->measured;
  BJDFeedback *feedback = &expander->feedback;
  BJDCorrection equation = {.A = expander->problem->A,
                            .B = expander->problem->B,
                            .projector = &expander->projector,
                            .maxSteps = feedback->steps};
  BJDBlock r, t, room;

  PetscFunctionBegin;
  PetscCall(BJDExpanderDeflate(expander, expander->K, width, expander->plan->single));
  PetscCall(ArrangeResiduals(expander, &equation, &r));
  PetscCall(BJDBasisReserve(expander->basis, r.width, &room));
  t = room;
  if (r.pairs) PetscCall(BJDBlockCreateLike(r, &t));
  PetscCall(solver(&equation, r, t));
  if (r.pairs) {
    PetscCall(BJDBlockCopy(BJDColumns(t, 0, width), BJDColumns(room, 0, width)));
    PetscCall(BJDBlockDestroy(&t));
  }
  PetscCall(BJDBlockDestroy(&r));
  feedback->brokeDown = equation.indefinite;
  if (!equation.reached)
    feedback->steps = PetscMin(feedback->steps + feedback->steps / 2, expander->plan->maxSteps);
  PetscCall(BJDExpanderKeepFinite(expander, BJDColumns(room, 0, width)));
  PetscCall(BJDBasisAppend(expander->basis, width));
  PetscFunctionReturn(PETSC_SUCCESS);
}
