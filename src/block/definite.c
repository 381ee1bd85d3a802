/* The Lanczos vectors of z are p_k(A) z, of length 1. Below its roots |p_k| only grows, so an
   eigenvector u with a value up to s has |u^H z| <= 1 / |p_k(s)|. Single precision moves the
   eigenvalues by far less than the least s that counts. */
#include "block/definite.h"

static const double singleRange = 1e20; /* derived: of row sums, whose entries then fit a float */

PetscReal BJDRecurrenceBound(const BJDRecurrences *r, PetscReal s, PetscReal side)
{
  PetscReal all = 0;

  for (int j = 0; j < r->columns; j++) {
    PetscReal bound = r->beta[0][j], pivot = INFINITY;
    for (PetscInt k = 0; k < r->steps; k++) {
      pivot = side * (r->alpha[k][j] - s) - r->beta[k][j] * r->beta[k][j] / pivot;
      if (!(pivot > 0)) return INFINITY;
      bound *= r->beta[k + 1][j] / pivot;
    }
    all = hypot(all, bound);
  }
  return all;
}

/* The vectors are not normalized: the present ones have the lengths beta. */
static PetscErrorCode Step(BJDOperator *op, const double *weights, const BJDBlock v[4],
                           BJDRecurrences *r)
{
  const PetscInt k = r->steps++;
  const BJDBlock present = v[k % 2], former = v[1 - k % 2], scaled = v[2], image = v[3];
  BJDComplex ofPresent[BJD_PROBE_COLUMNS], ofFormer[BJD_PROBE_COLUMNS], dots[BJD_PROBE_COLUMNS];

  PetscFunctionBegin;
  for (int j = 0; j < BJD_PROBE_COLUMNS; j++) ofPresent[j] = 1 / fmax(r->beta[k][j], FLT_MIN);
  PetscCall(BJDBlockMix(1, &(BJDBlockTerm){present, ofPresent}, weights, scaled, NULL));
  PetscCall(BJDOperatorApply(op, scaled, image));
  PetscCall(BJDBlockDots(1, &scaled, image, dots));
  PetscCall(BJDBlockWeigh(image, weights, image));
  for (int j = 0; j < BJD_PROBE_COLUMNS; j++) {
    ofPresent[j] *= -(r->alpha[k][j] = creal(dots[j]));
    ofFormer[j] = k ? -r->beta[k][j] / fmax(r->beta[k - 1][j], FLT_MIN) : 0;
  }
  PetscCall(BJDBlockMix(k ? 3 : 2,
                        (BJDBlockTerm[]){{image, NULL}, {present, ofPresent}, {former, ofFormer}},
                        NULL, former, r->beta[k + 1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFindFloor(BJDOperator *op, const double *weights, const double *mask,
                            PetscReal *floor)
{
  PetscReal bound = DBL_MAX, ceiling = 1;
  BJDRecurrences r = {.columns = BJD_PROBE_COLUMNS};
  BJDBlock v[4];

  PetscFunctionBegin;
  *floor = 0;
  if (op->profile.norm > singleRange * op->profile.smallestSum) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < 4; k++)
    PetscCall(BJDBlockCreate(op->space, BJD_PROBE_COLUMNS, PETSC_TRUE, &v[k]));
  PetscCall(BJDBlockRandom(v[0]));
  PetscCall(BJDBlockMix(1, &(BJDBlockTerm){v[0], NULL}, mask, v[0], r.beta[0]));
  /* Some steps more lift the floor from the least one to a good share of the true value. */
  while (r.steps < FLOOR_STEPS && isfinite(bound) && bound > BJD_PROBE_BOUND / 10) {
    PetscCall(Step(op, weights, v, &r));
    bound = BJDRecurrenceBound(&r, leastFloor, 1);
  }
  for (int k = 0; k < 4; k++) PetscCall(BJDBlockDestroy(&v[k]));
  if (bound <= BJD_PROBE_BOUND) *floor = leastFloor;
  while (*floor > 0 && ceiling > 1.01 * *floor) {
    const PetscReal middle = sqrt(*floor * ceiling);
    *(BJDRecurrenceBound(&r, middle + leastFloor, 1) <= BJD_PROBE_BOUND ? floor : &ceiling) =
        middle;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
