/* Arnoldi steps on a power of A, on (A - shift B)^-1 B, or on a Hermitian A itself. What they leave
   undone goes to plain steps. */
#include "solver/expand/table.h"
#include "solver/krylov/krylov_schur.h"

enum { ONE_COLUMN_RESTARTS = 40 }; /* trial */

static PetscErrorCode Run(BJDExpander *expander)
{
  const BJDPlan *plan = expander->plan;
  const BJDRitz *ritz = expander->ritz;
  const PetscInt wanted = PetscMin(ritz->pending, BJDArnoldiBatch(plan));
  const BJDKrylovLimits limits = {.restarts = PETSC_MAX_INT,
                                  .stalledRestarts =
                                      plan->oneColumn ? ONE_COLUMN_RESTARTS : STALLED_RESTARTS};
  BJDBasis *basis = expander->basis;
  BJDKrylovSchur k;

  PetscFunctionBegin;
  expander->feedback.brokeDown = !wanted || basis->found.count < expander->promised;
  if (expander->feedback.brokeDown)
    PetscFunctionReturn((plan->expansion->arnoldi ? BJDArnoldi : BJDDavidson).expand(expander));
  PetscCall(BJDKrylovSchurCreate(expander, &BJDArnoldiRecurrence, BJDKrylovColumn(expander),
                                 PetscMin(wanted, basis->size - basis->fixed),
                                 ritz->measured ? cabs(ritz->pairs->value) : 0, &k));
  BJDBasisTruncate(basis, basis->fixed);
  k.wanted = wanted;
  PetscErrorCode error = BJDKrylovSchurConverge(&k, NULL, limits);
  expander->promised = basis->found.count + k.wanted;
  /* Plain Arnoldi steps need a space that one vector has made. */
  const PetscBool anew = plan->expansion->arnoldi && k.converged < k.wanted && !k.stopped;
  if (!error) error = anew ? BJDArnoldiHandOverSum(&k) : k.recurrence->handOver(&k);
  PetscCall(BJDKrylovSchurDestroy(&k));
  PetscCall(error);
  if (!anew) PetscFunctionReturn(PETSC_SUCCESS);
  expander->feedback.brokeDown = PETSC_TRUE;
  PetscCall(BJDArnoldiContinue(expander, plan->restart.limit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Panels go first if the plan has them, and then corrections for as long as those gain. */
static PetscErrorCode ExpandByPower(BJDExpander *expander)
{
  const BJDRitz *ritz = expander->ritz;
  BJDGuards *guards = &expander->guards;
  PetscBool served = PETSC_FALSE;

  PetscFunctionBegin;
  if (expander->plan->krylovWidth > 1 && !expander->ranOnPanels && !expander->basis->fixed) {
    expander->ranOnPanels = PETSC_TRUE;
    PetscCall(BJDArnoldiRunOnPanels(expander));
    served = guards->vectors.width > 0;
  } else if (guards->vectors.width) {
    if (ritz->pending && ritz->measured) PetscCall(BJDSylvesterCorrect(expander, &served));
    if (!served) expander->promised = 0;
    if (!served) PetscCall(BJDBlockDestroy(&guards->vectors));
  }
  if (!served) PetscCall(Run(expander));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDExpansion BJDPowerArnoldi = {.name = "davidson",
                                      .method = "arnoldi",
                                      .expand = ExpandByPower,
                                      .arnoldi = PETSC_TRUE,
                                      .krylovSchur = PETSC_TRUE};
const BJDExpansion BJDPlainLanczos = {
    .name = "davidson", .method = "lanczos", .expand = Run, .krylovSchur = PETSC_TRUE};
const BJDExpansion BJDInverseArnoldi = {
    .name = "davidson", .method = "arnoldi", .expand = Run, .krylovSchur = PETSC_TRUE};
