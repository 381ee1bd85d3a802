#include "solver/progress.h"

void BJDProgressRestart(BJDProgress *progress, const BJDSearch *search)
{
  *progress = (BJDProgress){.startWork = search->space->context->account.work,
                            .markedDigits = INFINITY,
                            .markedRank = INFINITY,
                            .markedLocked = search->locked,
                            .markedProbe = search->probe,
                            .patience = 60};
}

static PetscReal Digits(PetscReal residual, PetscReal threshold)
{
  return residual > threshold ? PetscMin(log10(residual / PetscMax(threshold, 1e-300)), 40) : 0;
}

static PetscErrorCode DigitsToGo(BJDSearch *search, PetscReal *digits)
{
  const BJDPair *pairs = search->pairs + search->locked;
  const PetscReal unseen = 12; /* for a pair that has no residual yet */
  PetscReal threshold;

  PetscFunctionBegin;
  *digits = 0;
  for (PetscInt j = 0; j < search->pending; j++)
    *digits += j < search->window ? Digits(pairs[j].residual, pairs[j].threshold) : unseen;
  if (search->pending) PetscFunctionReturn(PETSC_SUCCESS);
  *digits = unseen;
  if (!search->window) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDProbeThreshold(search, &threshold));
  *digits = Digits(pairs->residual, threshold);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDProgressRecord(BJDProgress *progress, BJDSearch *search)
{
  const BJDPair *first = search->window ? &search->pairs[search->locked] : NULL;
  const double work = search->space->context->account.work;
  PetscReal digits;

  PetscFunctionBegin;
  if (search->probe != progress->markedProbe) BJDProgressRestart(progress, search);
  PetscCall(DigitsToGo(search, &digits));
  const PetscInt now = progress->count++, back = PetscMin((now + 1) / 2, BJD_PROGRESS_MEMORY - 1);
  const PetscInt then = (now - back) % BJD_PROGRESS_MEMORY;
  progress->work[now % BJD_PROGRESS_MEMORY] = work;
  progress->digits[now % BJD_PROGRESS_MEMORY] = digits;
  /* Residuals rise at times on the way down, so no headway means slow, not endless. */
  const double gained = PetscMax(progress->digits[then] - digits, 0.02 * digits);
  progress->remaining = gained > 0 ? (work - progress->work[then]) * digits / gained : 0;

  /* A Rayleigh quotient may fall for long before its residual does. */
  const PetscBool descending =
      (PetscBool)(first && search->problem.hermitian && !search->petrov &&
                  first->rank < progress->markedRank - 0.01 * fabs(first->rank) -
                                    first->rounding / first->mass);
  if (digits < progress->markedDigits - 0.3 || search->locked > progress->markedLocked ||
      descending) {
    progress->markedAt = now;
    progress->markedDigits =
        search->locked > progress->markedLocked ? digits : PetscMin(digits, progress->markedDigits);
    progress->markedLocked = search->locked;
    progress->markedRank = first ? first->rank : INFINITY;
  }
  progress->stalled = now - progress->markedAt;
  const PetscBool atTheLimit =
      (PetscBool)(!first || BJDSearchSpansAll(search) || first->residual < 100 * first->rounding);
  progress->patience = atTheLimit ? 12 : 60 + progress->markedAt / 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}
