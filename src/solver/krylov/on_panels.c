/* The largest moduli of a matrix whose products gather from all over x. A panel of floats then
   costs little more than one column, and catches the outliers of a graph's spectrum together. The
   run leaves guards, with which corrections polish its vectors and the probe is short. */
#include "solver/krylov/krylov_schur.h"

static const BJDKrylovLimits limits = {
    .restarts = 12, .stalledRestarts = 1, .forecasts = PETSC_TRUE}; /* trial */
static const double faintGuard = 2e-3; /* trial: of the last value of T; a step then does as much */
static const double guardShare = 0.02; /* trial: of its gap, the residual of a guard */

static PetscInt CountUseful(const BJDKrylovSchur *k, PetscInt wanted, PetscInt sorted)
{
  const BJDComplex *values = k->form.values;
  PetscInt count = wanted;

  for (PetscInt end; count < sorted; count = end) {
    end = count + 1 + k->form.coupled[count];
    const PetscReal last = cabs(values[wanted - 1]), own = cabs(values[count]);
    if (own < faintGuard * last || !(BJDKrylovTail(k, count) < guardShare * (last - own))) break;
  }
  return count;
}

/* The images of the Schur vectors, which stay behind as the guards. */
static PetscErrorCode HandOver(BJDKrylovSchur *k)
{
  BJDExpander *expander = k->expander;
  const PetscInt wanted = BJDKrylovSchurLeading(k, k->wanted).columns;

  PetscFunctionBegin;
  PetscCall(k->recurrence->extract(k, k->size));
  PetscCall(BJDKrylovSchurSetTails(k));
  const PetscInt useful = CountUseful(k, wanted, k->size);
  const PetscInt given = BJDKrylovSchurLeading(k, wanted + NEIGHBOURS).columns;
  PetscCall(BJDArnoldiFormImages(k, PetscMax(useful, given)));
  PetscCall(BJDBasisAppendCopy(expander->basis, BJDColumns(k->V, 0, given)));
  BJDBlockShrink(&k->V, useful);
  expander->guards = (BJDGuards){k->V, wanted};
  expander->promised = wanted;
  k->V = (BJDBlock){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Single precision cannot serve a sensitive value. */
PetscErrorCode BJDArnoldiRunOnPanels(BJDExpander *expander)
{
  const BJDPlan *plan = expander->plan;
  const PetscInt count = plan->goal.count;
  BJDBasis *basis = expander->basis;
  PetscBool sensitive = PETSC_FALSE;
  BJDKrylovSchur k;

  PetscFunctionBegin;
  PetscCall(BJDKrylovSchurCreate(
      expander, &BJDArnoldiRecurrence, BJDShape(basis->V.space, plan->krylovWidth, PETSC_TRUE),
      basis->size, expander->ritz->measured ? cabs(expander->ritz->pairs->value) : 0, &k));
  BJDBasisTruncate(basis, 0);
  k.wanted = count;
  PetscErrorCode error = BJDKrylovSchurConverge(&k, NULL, limits);
  if (!error && k.converged >= count) error = BJDArnoldiIsSensitive(&k, count, &sensitive);
  if (!error)
    error = (k.converged >= count && !sensitive && !k.brokeDown) || k.stopped
                ? HandOver(&k)
                : BJDArnoldiHandOverSum(&k);
  PetscCall(BJDKrylovSchurDestroy(&k));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
