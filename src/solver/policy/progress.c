#include "solver/policy/progress.h"

static const double headwayDigits = 0.3, leastGain = 0.02; /* trial */
enum { STALL_AT_LIMIT = 12, STALL = 60 };                  /* trial: iterations without headway */

void BJDProgressRestart(BJDProgress *progress, const BJDStatus *status)
{
  *progress = (BJDProgress){.startWork = status->work,
                            .markedDigits = INFINITY,
                            .markedKey = INFINITY,
                            .markedResidual = INFINITY,
                            .markedFound = status->found,
                            .markedStage = status->stage};
}

static PetscReal Digits(PetscReal residual, PetscReal threshold)
{
  return residual > threshold ? PetscMin(log10(residual / PetscMax(threshold, 1e-300)), 40) : 0;
}

static PetscReal DigitsToGo(const BJDStatus *status)
{
  const BJDRitz *ritz = status->ritz;
  PetscReal digits = 0;

  if (!ritz->pending)
    return ritz->measured ? Digits(ritz->pairs->residual, status->probeThreshold) : unseenDigits;
  for (PetscInt j = 0; j < ritz->pending; j++)
    digits += j < ritz->measured ? Digits(ritz->pairs[j].residual, ritz->pairs[j].threshold)
                                 : unseenDigits;
  return digits;
}

void BJDProgressRecord(BJDProgress *progress, const BJDStatus *status, PetscBool minimizing)
{
  const BJDPair *first = status->ritz->measured ? status->ritz->pairs : NULL;
  const PetscReal digits = DigitsToGo(status);

  if (status->stage != progress->markedStage) BJDProgressRestart(progress, status);
  const PetscInt now = progress->count++, back = PetscMin((now + 1) / 2, PROGRESS_MEMORY - 1);
  const PetscInt then = (now - back) % PROGRESS_MEMORY;
  progress->work[now % PROGRESS_MEMORY] = status->work;
  progress->digits[now % PROGRESS_MEMORY] = digits;
  /* Residuals rise at times on the way down, so no headway means slow, not endless. */
  const double gained = PetscMax(progress->digits[then] - digits, leastGain * digits);
  progress->remaining = gained > 0 ? (status->work - progress->work[then]) * digits / gained : 0;

  /* A Rayleigh quotient may fall for long before its residual does. */
  const PetscBool descending =
      first && minimizing &&
      first->key < progress->markedKey - 0.01 * fabs(first->key) - first->rounding / first->normBx;
  const PetscBool locked = status->found > progress->markedFound;
  /* A probe that nears a copy of the last value sees its threshold fall with its residual. */
  const PetscBool closing = first && !status->ritz->pending &&
                            Digits(progress->markedResidual, first->residual) > headwayDigits;
  if (closing) progress->markedResidual = first->residual;
  if (digits < progress->markedDigits - headwayDigits || locked || descending || closing) {
    progress->markedAt = now;
    progress->markedDigits = locked ? digits : PetscMin(digits, progress->markedDigits);
    progress->markedFound = status->found;
    progress->markedKey = first ? first->key : INFINITY;
  }
  progress->stalled = now - progress->markedAt;
  const PetscBool atTheLimit =
      !first || status->room <= 0 || first->residual < 100 * first->rounding;
  progress->stagnated =
      progress->stalled >= (atTheLimit ? STALL_AT_LIMIT : STALL + progress->markedAt / 2);
}
