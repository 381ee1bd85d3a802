#include "solver/result/damped_modes.h"

static const double oneDigit = 10; /* derived: a value over its error */
enum { POLISHING_STEPS = 20 };     /* limit */

/* Of the complex vectors, whose two parts both get it. */
static PetscErrorCode Norms(BJDBlock x, const double *weights, const BJDEigenpair pairs[],
                            PetscReal norms[])
{
  PetscCall(BJDBlockNorms(x, weights, norms));
  for (PetscInt j = 0; j < x.width; j++)
    if (pairs[j].sign > 0) norms[j] = norms[j + 1] = hypot(norms[j], norms[j + 1]);
  return PETSC_SUCCESS;
}

/* The values as a matrix, in which a conjugate pair a +- ib is the block [[a, b], [-b, a]]. */
static PetscErrorCode ListValues(BJDArena *arena, PetscInt count, const BJDEigenpair pairs[],
                                 BJDDense *values)
{
  PetscCall(BJDDenseCreate(arena, count, count, values));
  for (PetscInt j = 0; j < count; j++) {
    BJD_AT(*values, j, j) = BJDScalarFromComplex(pairs[j].value);
    if (pairs[j].sign) BJD_AT(*values, j, j + pairs[j].sign) = cimag(pairs[j].value);
  }
  return PETSC_SUCCESS;
}

/* Of each column, for the term with the matrix P and the column sums rho of |P|. */
typedef struct {
  PetscReal force[BJD_MAX_WIDTH], size[BJD_MAX_WIDTH]; /* |P x| and |rho x| */
} Term;

/* By Horner's rule. */
static PetscErrorCode MeasureResiduals(BJDQuadratic *q, BJDBlock x, const BJDEigenpair pairs[],
                                       Term terms[], BJDBlock r, PetscReal residuals[])
{
  BJDComplex unscale[BJD_MAX_WIDTH];
  BJDBlock force;
  BJDDense values;

  PetscFunctionBegin;
  PetscCall(ListValues(&q->space->context->arena, x.width, pairs, &values));
  PetscCall(BJDBlockCreateLike(x, &force));
  for (int k = BJD_MASS; k >= 0; k--) {
    for (PetscInt j = 0; j < x.width; j++) unscale[j] = 1 / q->terms[k]->scale;
    PetscCall(BJDOperatorStep(q->terms[k], &(BJDStep){.x = x, .y = force, .ofProduct = unscale}));
    PetscCall(Norms(force, NULL, pairs, terms[k].force));
    PetscCall(Norms(x, q->terms[k]->columnSums, pairs, terms[k].size));
    if (k < BJD_MASS) PetscCall(BJDBlockCombine(r, values, r));
    PetscCall(
        BJDBlockMix(1 + (k < BJD_MASS), (BJDBlockTerm[]){{force, NULL}, {r, NULL}}, NULL, r, NULL));
  }
  PetscCall(Norms(r, NULL, pairs, residuals));
  PetscCall(BJDBlockDestroy(&force));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The tests of a pencil, with the forces of damping and inertia in the place of |value| |B x|.
   Returns the residual over what the test allows. */
static PetscReal Judge(const BJDQuadratic *q, const BJDSettings *settings, const Term terms[],
                       PetscInt j, BJDEigenpair *pair)
{
  const PetscReal modulus = cabs(pair->value);
  PetscReal forces = 0, size = 0, norm = 0, errors[BJD_TERMS];

  for (int k = 0; k < BJD_TERMS; k++) {
    const PetscReal power = pow(modulus, k);
    if (k != BJD_STIFFNESS) forces += power * terms[k].force[j] * pair->factor;
    size += power * terms[k].size[j] * pair->factor;
    norm += power * q->terms[k]->profile.norm / q->terms[k]->scale;
    errors[k] = q->entryErrors[k] * power * terms[k].size[j] * pair->factor;
  }
  const PetscReal asked = settings->tol * (settings->conv == BJD_CONV_REL    ? forces
                                           : settings->conv == BJD_CONV_NORM ? norm
                                                                             : 1);
  pair->rounding = roundingFactor * size;
  const PetscReal allowed = fmax(asked, settings->conv == BJD_CONV_REL ? pair->rounding : 0);
  const PetscReal error = pair->residual + errors[0] + errors[1] + errors[2];
  const PetscReal shortfall = pair->residual == 0 ? 0 : pair->residual / allowed;
  pair->converged = shortfall <= 1;
  pair->atRoundingLevel = pair->converged && pair->residual > asked;
  pair->tested =
      settings->tol * (pair->atRoundingLevel || asked == 0 ? shortfall : pair->residual / asked);
  pair->zero = forces <= oneDigit * error;
  pair->normBx = modulus > 0 ? forces / modulus : terms[BJD_DAMPING].force[j] * pair->factor;
  pair->uncertainty = pair->zero ? modulus : error / pair->normBx;
  return shortfall;
}

static PetscErrorCode Test(BJDQuadratic *q, const BJDSettings *settings, BJDBlock x, BJDBlock r,
                           BJDEigenpair pairs[], PetscReal shortfalls[])
{
  PetscReal lengths[BJD_MAX_WIDTH], residuals[BJD_MAX_WIDTH];
  Term terms[BJD_TERMS];

  PetscFunctionBegin;
  PetscCall(Norms(x, NULL, pairs, lengths));
  PetscCall(MeasureResiduals(q, x, pairs, terms, r, residuals));
  for (PetscInt j = 0; j < x.width; j++) {
    pairs[j].factor = 1 / lengths[j];
    pairs[j].residual = residuals[j] / lengths[j];
    const PetscReal own = Judge(q, settings, terms, j, &pairs[j]);
    shortfalls[j] = isnan(own) ? INFINITY : own;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where C is as stiff as K, a product with T does not damp the rough errors. The residual inverse
   iteration x <- x - Q(shift)^-1 Q(value) x does (Neumaier, SIAM J. Numer. Anal. 22, 1985). It
   amplifies those along modes nearer to the shift, so a pair keeps its best vector. */
static PetscErrorCode TestAndPolish(BJDQuadratic *q, const BJDSettings *settings, BJDBlock x,
                                    BJDEigenpair pairs[])
{
  PetscReal best[BJD_MAX_WIDTH], present[BJD_MAX_WIDTH];
  BJDEigenpair trials[BJD_MAX_WIDTH];
  BJDComplex negated[BJD_MAX_WIDTH];
  PetscBool gains = PETSC_FALSE;
  BJDBlock y, r;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(x, &y));
  PetscCall(BJDBlockCreateLike(x, &r));
  PetscCall(BJDBlockCopy(x, y));
  PetscCall(Test(q, settings, x, r, pairs, best));
  for (PetscInt j = 0; j < x.width; j++) {
    negated[j] = -1;
    gains = gains || best[j] > 1;
  }
  for (int step = 0; step < POLISHING_STEPS && gains && q->factor->sound; step++) {
    PetscCall(BJDPreconditionerApply(&q->inverse, r, r));
    PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{y, NULL}, {r, negated}}, NULL, y, NULL));
    PetscCall(PetscArraycpy(trials, pairs, x.width));
    PetscCall(Test(q, settings, y, r, trials, present));
    gains = PETSC_FALSE;
    for (PetscInt j = 0; j < x.width; j++) {
      if (best[j] <= 1 || present[j] >= best[j]) continue;
      PetscCall(BJDBlockCopy(BJDColumns(y, j, j + 1), BJDColumns(x, j, j + 1)));
      pairs[j] = trials[j];
      best[j] = present[j];
      gains = gains || best[j] > 1;
    }
  }
  PetscCall(BJDBlockDestroy(&y));
  PetscCall(BJDBlockDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One more product damps the rough errors, which K would amplify, and fills in the rows that T
   ignores. 1 / theta turns a conjugate pair round, so its two parts change places. */
static PetscErrorCode Convert(BJDQuadratic *q, BJDBlock columns, BJDEigenpair pairs[], BJDBlock x)
{
  BJDBlock z;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(q->doubled, x.width, PETSC_FALSE, &z));
  for (PetscInt j = 0; j < x.width; j++) {
    const BJDEigenpair given = pairs[j];
    const PetscInt column = given.column + (given.sign < 0);
    const BJDComplex value = BJDQuadraticValue(q, given.value);
    PetscCall(BJDBlockScale(BJDColumns(columns, column, column + 1),
                            &(BJDComplex){(given.sign < 0 ? -1 : 1) * q->speed},
                            BJDColumns(z, j, j + 1)));
    pairs[j] = (BJDEigenpair){.value = given.sign ? conj(value) : value,
                              .errorBound = -1,
                              .column = x.first + j - (given.sign < 0),
                              .sign = given.sign};
  }
  PetscCall(BJDQuadraticDisplacements(q, z, x));
  PetscCall(BJDBlockDestroy(&z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDResultOfDampedModes(BJDQuadratic *quadratic, const BJDSettings *settings,
                                      BJDBlock columns, BJDResult *result)
{
  BJDEigenpair *pairs = result->pairs;
  BJDBlock modes;

  PetscFunctionBegin;
  if (!result->count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreate(quadratic->space, result->count, PETSC_FALSE, &modes));
  for (PetscInt begin = 0, end; begin < result->count; begin = end) {
    end = BJDBlockRunEnd(modes, begin, result->count);
    end += pairs[end - 1].sign > 0;
    const BJDBlock x = BJDColumns(modes, begin, end);
    PetscCall(Convert(quadratic, columns, pairs + begin, x));
    PetscCall(TestAndPolish(quadratic, settings, x, pairs + begin));
  }
  PetscCall(BJDBlockDestroy(&result->vectors));
  result->vectors = modes;
  PetscFunctionReturn(PETSC_SUCCESS);
}
