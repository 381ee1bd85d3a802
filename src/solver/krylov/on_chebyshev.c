/* A few pairs at an end of a Hermitian matrix, by steps on a Chebyshev polynomial. In single
   precision these reach its rounding level, and corrections from the residuals do the rest. A
   sequence finds one copy of each value, and the probe starts another one for the next. */
#include "solver/expand/table.h"
#include "solver/krylov/krylov_schur.h"

/* trial: a search that needs more is better off with blocks, or with a preconditioner */
static const BJDKrylovLimits limits = {
    .restarts = 20, .stalledRestarts = STALLED_RESTARTS, .forecasts = PETSC_TRUE};
static const double guardShare = 0.3; /* trial: of its gap, the residual of a useful guard */

/* The Ritz values that displace a found one or fill a place. The best one goes on in any case. */
static PetscInt CountWanted(const BJDKrylovSchur *k)
{
  const BJDFound *found = k->T.found;
  const PetscInt count = k->T.goal->count;

  for (PetscInt j = 1; j < PetscMin(k->size, count); j++) {
    const PetscReal key = BJDKrylovSchurKey(k, k->form.values[j]);
    PetscInt better = j;
    for (const BJDPair *pair = found->pairs; pair < found->pairs + found->count; pair++)
      better += pair->key < key + BJDResolution(pair);
    if (better >= count) return j;
  }
  return count;
}

/* The wanted vectors, and the guards that tell where the next values lie. */
static PetscInt CountUseful(const BJDKrylovSchur *k)
{
  const PetscInt most = PetscMin(k->size, k->wanted + k->expander->plan->guards);
  const BJDComplex *values = k->form.values;
  PetscInt count = PetscMin(k->wanted + 1, most);

  while (count < most && PetscAbsScalar(BJD_AT(k->tails, 0, count)) <
                             guardShare * cabs(values[k->wanted - 1] - values[count]))
    count++;
  return count;
}

static PetscErrorCode Run(BJDExpander *expander)
{
  const PetscInt wanted = PetscMax(expander->ritz->pending, 1);
  BJDBasis *basis = expander->basis;
  BJDKrylovSchur k;

  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(expander->R));
  PetscCall(BJDKrylovSchurCreate(expander, &BJDArnoldiRecurrence, BJDKrylovShape(expander),
                                 PetscMin(basis->size - basis->fixed, wanted), 0, &k));
  BJDBasisShrink(basis);
  k.wanted = wanted;
  PetscErrorCode error = BJDKrylovSchurConverge(&k, CountWanted, limits);
  expander->promised = basis->found.count + k.converged;
  expander->feedback.brokeDown = (!k.converged || k.brokeDown) && !k.stopped;
  if (!error) error = BJDArnoldiHandOverImages(&k, CountUseful(&k));
  PetscCall(BJDKrylovSchurDestroy(&k));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A run in single precision deflates nothing. */
static PetscErrorCode Expand(BJDExpander *expander)
{
  const BJDRitz *ritz = expander->ritz;
  const PetscInt found = expander->basis->found.count;

  if ((ritz->pending && found < expander->promised) || (found && expander->plan->single))
    return BJDChebyshevCorrect(expander, PetscClipInterval(ritz->pending, 1, ritz->measured));
  return Run(expander);
}

const BJDExpansion BJDChebyshevLanczos = {.name = "chebyshev",
                                          .method = "lanczos",
                                          .start = Run,
                                          .expand = Expand,
                                          .iterates = PETSC_TRUE,
                                          .polynomial = PETSC_TRUE,
                                          .krylovSchur = PETSC_TRUE};
