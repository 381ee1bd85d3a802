/* Arnoldi steps on a power of A, which keeps the order of the moduli and needs fewer passes over
   the basis for each product; on (A - shift B)^-1 B; or on a Hermitian A itself. What they leave
   undone goes to plain steps.
 */
#include "solver/expand/krylov_schur.h"
#include "solver/expand/table.h"

/* Until the wanted pairs have converged, or some restarts in a row have gained no digit. */
static PetscErrorCode Converge(BJDKrylovSchur *k, PetscInt wanted, BJDKrylovProgress *progress)
{
  PetscReal markedDigits = INFINITY;
  PetscInt markedAt = 0;

  PetscFunctionBegin;
  do {
    PetscCall(BJDKrylovSchurAdvance(k, wanted));
    *progress = BJDKrylovSchurJudge(k, wanted);
    if (progress->digits < markedDigits - 1)
      markedDigits = progress->digits, markedAt = k->restarts;
  } while (progress->converged < progress->wanted && !k->exhausted && !k->stopped &&
           k->restarts - markedAt <=
               (k->expander->plan->frugal ? FRUGAL_RESTARTS : STALLED_RESTARTS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Expand(BJDExpander *expander)
{
  const BJDPlan *plan = expander->plan;
  const BJDRitz *ritz = expander->ritz;
  const PetscInt wanted = PetscMin(ritz->pending, BJDKrylovSchurBatch(plan));
  BJDBasis *basis = expander->basis;
  BJDKrylovProgress progress = {0};
  BJDKrylovSchur k;

  PetscFunctionBegin;
  expander->feedback.brokeDown = !wanted || basis->found.count < expander->promised;
  if (expander->feedback.brokeDown)
    PetscFunctionReturn((plan->expansion->sequence ? BJDArnoldi : BJDDavidson).expand(expander));
  PetscCall(BJDKrylovSchurCreate(expander, PetscMin(wanted, basis->size - basis->fixed),
                                 ritz->measured ? cabs(ritz->pairs->value) : 0, &k));
  BJDBasisTruncate(basis, basis->fixed);
  PetscErrorCode error = Converge(&k, wanted, &progress);
  expander->promised = basis->found.count + progress.wanted;
  /* Plain Arnoldi steps need a space that one vector has made. */
  const PetscBool anew =
      plan->expansion->sequence && progress.converged < progress.wanted && !k.stopped;
  if (!error)
    error = (anew ? BJDKrylovSchurHandOverSum : BJDKrylovSchurHandOver)(&k, progress.wanted);
  PetscCall(BJDKrylovSchurDestroy(&k));
  PetscCall(error);
  if (!anew) PetscFunctionReturn(PETSC_SUCCESS);
  expander->feedback.brokeDown = PETSC_TRUE;
  PetscCall(BJDArnoldiContinue(expander, plan->restart.limit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDExpansion BJDPowerArnoldi = {.name = "davidson",
                                      .method = "arnoldi",
                                      .expand = Expand,
                                      .sequence = PETSC_TRUE,
                                      .restarts = PETSC_TRUE};
const BJDExpansion BJDPlainLanczos = {
    .name = "davidson", .method = "lanczos", .expand = Expand, .restarts = PETSC_TRUE};
const BJDExpansion BJDInverseArnoldi = {
    .name = "davidson", .method = "arnoldi", .expand = Expand, .restarts = PETSC_TRUE};
