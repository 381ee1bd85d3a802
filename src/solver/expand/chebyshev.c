/* Corrections and start vectors by Chebyshev polynomials that are small on the unwanted part of a
   (nearly) real spectrum (Zhou and Saad, SIAM J. Matrix Anal. Appl. 29, 2007). */
#include "solver/expand/expander.h"

/* trial: of one correction, in double and in single precision */
static const double chebyshevGain[] = {1e7, 1e4};
static const double startValues = 2; /* trial: for each column, that the first filter lets pass */
static const double sequenceValues = 3; /* trial: for each pair, beyond a sequence's interval */
/* derived: degree times rate, at which a product still gains 0.7 of what it does in Lanczos's
 * method */
static const double sequenceGrowth = 4;
static const double leastCutShare = 0.2; /* trial: of the estimated gap, where guards lie close */
static const double ghostShare =
    2e-3; /* trial: of the width, within which a Ritz value may be a copy */
enum { START_FILTER_DEGREE = 60 }; /* trial */

BJDInterval BJDChebyshevInterval(const BJDExpander *expander, PetscReal cut)
{
  const BJDGoal *goal = &expander->plan->goal;
  const BJDRitz *ritz = expander->ritz;
  const BJDProfile *profile = &expander->problem->A->profile;
  PetscReal low = expander->spectrum->bound[0], high = expander->spectrum->bound[1];
  const PetscReal margin = 0.05 * (high - low);

  /* A Ritz value beyond an estimated bound proves it wrong. */
  if (ritz->extremes[0] < low) low = PetscMax(ritz->extremes[0] - margin, profile->lower);
  if (ritz->extremes[1] > high) high = PetscMin(ritz->extremes[1] + margin, profile->upper);
  if (goal->order == BJD_SMALLEST_REAL) low = cut;
  else if (goal->order == BJD_LARGEST_REAL) high = -cut;
  else low = PetscMax(low, cut), high = PetscMin(high, -cut);
  const PetscReal least = 1e-3 * PetscMax(margin, 1e-3 * profile->norm) + (profile->norm == 0);
  if (high - low < least && goal->order == BJD_SMALLEST_REAL) high = low + least;
  else if (high - low < least) low = high - least;
  return (BJDInterval){(low + high) / 2, (high - low) / 2, 1};
}

static PetscReal RateOfPair(const BJDExpander *expander, BJDInterval interval, const BJDPair *pair)
{
  const BJDProfile *profile = &expander->problem->A->profile;
  BJDComplex value =
      pair->value + BJDGoalOutward(&expander->plan->goal, pair->value) * pair->residual;

  if (creal(value) < profile->lower) value = profile->lower;
  if (creal(value) > profile->upper) value = profile->upper;
  return BJDGrowthRate(interval, value);
}

static PetscReal RateOfBounds(const BJDExpander *expander, BJDInterval interval)
{
  const PetscReal *bound = expander->spectrum->bound;
  return PetscMax(BJDGrowthRate(interval, bound[0]), BJDGrowthRate(interval, bound[1]));
}

PetscReal BJDChebyshevFastestRate(const BJDExpander *expander, BJDInterval interval)
{
  const BJDFound *found = &expander->basis->found;
  PetscReal rate = 0;

  for (PetscInt j = 0; j < found->count; j++)
    rate = PetscMax(rate, RateOfPair(expander, interval, &found->pairs[j]));
  for (PetscInt j = 0; j < expander->ritz->measured; j++)
    rate = PetscMax(rate, RateOfPair(expander, interval, &expander->ritz->pairs[j]));
  /* Lanczos saw the user's deflated vectors too. */
  if (found->deflated || found->count + expander->ritz->measured == 0)
    rate = PetscMax(rate, RateOfBounds(expander, interval));
  return rate;
}

/* With z = (A - centre) / radius and xi_j the same for the Ritz value, t_j = q(z) r_j for
   q(z) = (T_d(z) - T_d(xi)) / (z - xi). Then x_j + c t_j is the filtered Ritz vector, but rounding
   errors are relative to the residual, so single precision costs no final accuracy. The recurrence
   is w_(k+1) = 2 z w_k - w_(k-1) + 2 T_k(xi) r, from w_0 = 0 and w_1 = r. */
static PetscErrorCode FilterResiduals(BJDExpander *expander, BJDInterval interval, PetscInt degree,
                                      BJDBlock r, BJDBlock t)
{
  BJDComplex ofProduct[BJD_MAX_WIDTH], ofX[BJD_MAX_WIDTH], ofR[BJD_MAX_WIDTH],
      minusOne[BJD_MAX_WIDTH];
  BJDBlock w[2];

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(BJDOperatorCreateOperand(expander->problem->A, r, &w[k]));
  PetscCall(BJDBlockCopy(r, w[1]));
  BJDFill(r.width, 2 / interval.radius, ofProduct);
  BJDFill(r.width, -1, minusOne);
  PetscCall(BJDPhaseBegin(expander->problem->context, BJD_PHASE_PRODUCTS));
  for (PetscInt k = 1; k < degree; k++) {
    for (PetscInt j = 0; j < r.width; j++) {
      const PetscReal source =
          2 * BJDPolynomial(interval, k, creal(expander->ritz->pairs[j].value));
      ofX[j] = -interval.centre * ofProduct[j];
      ofR[j] = source;
    }
    PetscCall(BJDOperatorStep(expander->problem->A, &(BJDStep){.x = w[k % 2],
                                                               .y = w[1 - k % 2],
                                                               .z = r,
                                                               .ofProduct = ofProduct,
                                                               .ofX = ofX,
                                                               .ofY = k > 1 ? minusOne : NULL,
                                                               .ofZ = ofR}));
  }
  PetscCall(BJDPhaseEnd(expander->problem->context));
  PetscCall(BJDBlockCopy(w[degree % 2], t));
  PetscCall(BJDBlockDestroy(&w[0]));
  PetscCall(BJDBlockDestroy(&w[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the damping starts. */
static PetscReal ChooseCut(const BJDExpander *expander, PetscReal wantedKey)
{
  const BJDRitz *ritz = expander->ritz;
  const PetscInt spare = ritz->count - ritz->measured;
  const BJDPair *last = &ritz->pairs[ritz->measured - 1];
  const PetscReal beyond = spare ? last[1].key : ritz->beyond;
  PetscReal gap = last->key - wantedKey;

  /* Rayleigh-Ritz takes out what a second block has caught, but its later values are rough. */
  if (BJDExpanderKeepsSecondBlock(expander))
    gap = PetscMin(last[3 * spare / 5].key - wantedKey, 2.5 * gap);
  /* If the guards are all but equal to the last wanted value, the gap that counts is the one to
     the next distinct eigenvalue, where the errors lie. */
  return wantedKey + PetscMax(gap, 0.15 * (isfinite(beyond) ? beyond - wantedKey : last->residual));
}

static PetscInt ChooseDegree(BJDExpander *expander, BJDInterval interval, PetscInt wanted)
{
  const PetscBool single = expander->plan->single;
  const BJDPair *pairs = expander->ritz->pairs;
  PetscReal slowest = INFINITY, needed = 1;

  for (PetscInt j = 0; j < wanted; j++) {
    const PetscReal rate = PetscMax(BJDGrowthRate(interval, creal(pairs[j].value)), 1e-9);
    const PetscReal goal = expander->ritz->pending
                               ? pairs[j].threshold
                               : PetscMax(pairs[j].threshold, 1e-3 * pairs[j].residual);
    slowest = PetscMin(slowest, rate);
    if (pairs[j].residual > goal)
      needed = PetscMax(needed, log(2 * pairs[j].residual / goal) / rate);
  }
  const PetscReal fastest = BJDChebyshevFastestRate(expander, interval);
  const PetscReal byRange = log(headroom[single]) / PetscMax(fastest - slowest, 0.3 * fastest);
  const PetscReal byGain = log(chebyshevGain[single]) / slowest;
  const PetscReal limit = PetscMin(PetscMin(byRange, byGain),
                                   PetscMin(3 * (double)expander->feedback.steps, MAX_INNER_STEPS));
  /* An outlier leaves no room for a polynomial that separates the rest. */
  expander->feedback.brokeDown =
      byRange * slowest < 0.5 && byRange < 10 && expander->ritz->iteration > 3;
  return (PetscInt)PetscMax(2, ceil(needed / ceil(needed / limit)));
}

PetscErrorCode BJDChebyshevCorrect(BJDExpander *expander, PetscInt width)
{
  const BJDRitz *ritz = expander->ritz;
  const PetscInt wanted =
      PetscMax(1, PetscMin(ritz->pending, ritz->measured - expander->plan->guards));
  const BJDInterval interval =
      BJDChebyshevInterval(expander, ChooseCut(expander, ritz->pairs[wanted - 1].key));
  const PetscInt degree = ChooseDegree(expander, interval, wanted);
  BJDBlock r, room;

  PetscFunctionBegin;
  PetscCall(BJDExpanderTakeResiduals(expander, &r));
  PetscCall(BJDBasisReserve(expander->basis, width, &room));
  PetscCall(FilterResiduals(expander, interval, degree, BJDColumns(r, 0, width), room));
  /* Values far off the real axis may have made the polynomial overflow. */
  PetscReal norms[BJD_MAX_WIDTH], sum = 0;
  if (!expander->problem->hermitian) PetscCall(BJDBlockNorms(room, NULL, norms));
  for (PetscInt j = 0; j < room.width && !expander->problem->hermitian; j++) sum += norms[j];
  if (!isfinite(sum)) {
    expander->feedback.brokeDown = PETSC_TRUE;
    PetscCall(BJDBlockCopy(BJDColumns(r, 0, width), room));
  }
  PetscCall(BJDBlockDestroy(&r));
  expander->feedback.steps = PetscMax(degree, expander->feedback.steps / 2);
  PetscCall(BJDBasisAppend(expander->basis, room.width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Expand(BJDExpander *expander)
{
  return BJDChebyshevCorrect(expander, expander->ritz->measured);
}

const BJDExpansion BJDChebyshev = {
    .name = "chebyshev", .expand = Expand, .iterates = PETSC_TRUE, .polynomial = PETSC_TRUE};

/* By the estimate of the spectrum: a key that at least so many values are better than. */
static PetscReal EstimateCut(const BJDExpander *expander, PetscReal values)
{
  const BJDSpectrum *spectrum = expander->spectrum;
  const BJDGoal *goal = &expander->plan->goal;
  const PetscInt end = BJDGoalKey(goal, spectrum->ritz[1]) < BJDGoalKey(goal, spectrum->ritz[0]);
  PetscInt k = 0;

  while (k + 1 < BJD_SPECTRUM_CUTS && (spectrum->counts[end][k] < values ||
                                       fabs(spectrum->cuts[end][k] - spectrum->ritz[end]) <
                                           ghostShare * (spectrum->ritz[1] - spectrum->ritz[0])))
    k++;
  return BJDGoalKey(goal, spectrum->cuts[end][k]);
}

/* Ritz values that a run has left show better than the estimate where the next eigenvalues lie. */
PetscErrorCode BJDChebyshevTransform(const BJDExpander *expander, BJDBlock shape, BJDTransform *T)
{
  const BJDPlan *plan = expander->plan;
  const BJDRitz *ritz = expander->ritz;
  const BJDFound *found = &expander->basis->found;
  const PetscBool low = plan->goal.order == BJD_SMALLEST_REAL;
  PetscReal cut = EstimateCut(expander, sequenceValues * (double)plan->goal.count);

  PetscFunctionBegin;
  if (found->count && ritz->count) {
    BJDPair last;
    PetscCall(BJDFoundLast(found, PetscMin(found->count, plan->goal.count), &last));
    const PetscReal gap = ritz->pairs[ritz->count - 1].key - last.key;
    cut = fmin(cut, last.key + fmax(2 * gap, leastCutShare * (cut - last.key)));
  }
  BJDInterval interval = BJDChebyshevInterval(expander, cut);
  PetscReal rate = BJDChebyshevFastestRate(expander, interval);
  if (!found->count || !ritz->count) rate = RateOfBounds(expander, interval);
  if (low) interval.radius *= -1;
  PetscCall(BJDTransformSetChebyshev(
      T, (PetscInt)fmax(fmin((double)plan->power, sequenceGrowth / rate), 2), interval, shape));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDChebyshevStart(BJDExpander *expander, PetscInt width)
{
  const PetscBool single = expander->plan->single;
  BJDBlock x;

  PetscFunctionBegin;
  if (!expander->spectrum->known || expander->basis->found.count)
    PetscFunctionReturn(PETSC_SUCCESS);
  /* With fewer values beyond the cut, the other columns would be left with rounding errors. */
  BJDInterval interval = BJDChebyshevInterval(
      expander, EstimateCut(expander, startValues * (double)(expander->basis->size + width)));
  interval.kind = 2;
  const PetscReal fastest =
      fmax(BJDChebyshevFastestRate(expander, interval), RateOfBounds(expander, interval));
  const PetscReal degree =
      PetscMin(1.7 * log(headroom[single]) / PetscMax(fastest, 1e-9), START_FILTER_DEGREE);
  PetscCall(BJDOperatorCreateOperand(expander->problem->A,
                                     BJDShape(expander->problem->space, width, single), &x));
  PetscCall(BJDBlockRandom(x));
  PetscCall(BJDPolynomialApply(expander->problem->A, interval, (PetscInt)degree, &x));
  PetscCall(BJDBasisAppendCopy(expander->basis, x));
  PetscCall(BJDBlockDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
