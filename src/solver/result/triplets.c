#include "solver/result/triplets.h"
#include "block/lapack.h"

enum { COMPLETIONS = 4 }; /* limit */

/* Random columns take the place of dependent ones, at the end. */
static PetscErrorCode Orthonormalize(BJDBlock x)
{
  PetscInt done = 0;

  PetscFunctionBegin;
  for (PetscInt next = 0, end; next < x.width; next = end) {
    end = PetscMin(next + BJD_MAX_BLOCK, x.width);
    const PetscInt width = done + end - next;
    for (PetscInt j = next; j < end && done < next; j++)
      PetscCall(BJDBlockCopy(BJDColumns(x, j, j + 1),
                             BJDColumns(x, done + j - next, done + j - next + 1)));
    PetscCall(BJDBlockOrthonormalize(BJDColumns(x, 0, width), done, NULL, NULL, &done));
  }
  for (int attempt = 0; done < x.width && attempt < COMPLETIONS; attempt++) {
    PetscCall(BJDBlockRandom(BJDColumns(x, done, x.width)));
    PetscCall(BJDBlockOrthonormalize(x, done, NULL, NULL, &done));
  }
  PetscCheck(done == x.width, x.space->context->comm, PETSC_ERR_PLIB, "No basis was completed");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(const BJDRectangular *r, int from, BJDBlock x, BJDBlock y)
{
  for (PetscInt j = 0, end; j < x.width; j = end) {
    end = BJDBlockRunEnd(x, j, x.width);
    PetscCall(BJDRectangularApply(r, from, BJDColumns(x, j, end), BJDColumns(y, j, end)));
  }
  return PETSC_SUCCESS;
}

/* Of one side, whose vectors should be these images over the values. It uses them up. */
static PetscErrorCode Measure(BJDTriplets *t, int side, PetscInt first, BJDBlock images)
{
  BJDComplex factors[BJD_PANEL_WIDTH];
  PetscReal norms[BJD_PANEL_WIDTH];

  PetscFunctionBegin;
  for (PetscInt j = 0; j < images.width; j++) factors[j] = -t->values[first + j];
  const BJDBlockTerm terms[] = {
      {images, NULL}, {BJDColumns(t->vectors[side], first, first + images.width), factors}};
  PetscCall(BJDBlockMix(2, terms, NULL, images, norms));
  for (PetscInt j = 0; j < images.width; j++) t->residuals[first + j][side] = norms[j];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `images` is room for T^H U. */
static PetscErrorCode Extract(const BJDRectangular *r, PetscInt given, PetscInt count,
                              BJDBlock images, BJDBlock *work, BJDTriplets *t)
{
  const BJDBlock V = t->vectors[BJD_SHORT], U = t->vectors[BJD_LONG];
  BJDDense H, rotations[2];
  PetscReal *values;

  PetscFunctionBegin;
  PetscCall(Orthonormalize(V));
  PetscCall(Apply(r, BJD_SHORT, BJDColumns(V, given, V.width), BJDColumns(U, given, V.width)));
  PetscCall(Orthonormalize(U));
  PetscCall(Apply(r, BJD_LONG, U, images));
  PetscCall(BJDBlockGram(images, V, &H));
  PetscCall(
      BJDDenseDecompose(V.space->context, H, &values, &rotations[BJD_LONG], &rotations[BJD_SHORT]));
  t->norm = fmax(t->norm, hypot(values[0], r->meanNorm));
  t->largest = fmax(t->largest, values[0]);
  if (!count) PetscFunctionReturn(BJDBlockCombine(V, rotations[BJD_SHORT], V));
  const PetscInt first = t->smallest ? V.width - count : 0;
  PetscCall(PetscArraycpy(t->values, values + first, count));
  for (int k = 0; k < 3; k++) {
    const BJDBlock x = k < 2 ? t->vectors[k] : images;
    PetscCall(BJDBlockCombine(x, BJDDensePart(rotations[k > 0], 0, first, x.width, count),
                              BJDColumns(x, 0, count)));
  }
  for (PetscInt j = 0, end; j < count; j = end) {
    end = BJDBlockRunEnd(V, j, count);
    PetscCall(Measure(t, BJD_SHORT, j, BJDColumns(images, j, end)));
    if (!j) PetscCall(BJDBlockCreate(U.space, end, PETSC_FALSE, work));
    PetscCall(
        BJDRectangularApply(r, BJD_SHORT, BJDColumns(V, j, end), BJDColumns(*work, 0, end - j)));
    PetscCall(Measure(t, BJD_LONG, j, BJDColumns(*work, 0, end - j)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDTripletsExtract(const BJDRectangular *r, PetscInt given, PetscInt count,
                                  BJDTriplets *triplets)
{
  BJDBlock images, work = {0};

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(triplets->vectors[BJD_SHORT], &images));
  const PetscErrorCode error = Extract(r, given, count, images, &work, triplets);
  PetscCall(BJDBlockDestroy(&images));
  PetscCall(BJDBlockDestroy(&work));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The errors of a long sum add up like a random walk. */
PetscReal BJDTripletsRounding(const BJDRectangular *r, const BJDTriplets *triplets)
{
  const double terms = (double)r->spaces[BJD_LONG]->globalRows;
  return triplets->norm *
         (roundingFactor + DBL_EPSILON * sqrt(terms) + inexactLevel * triplets->productError);
}

/* A singular value lies within the residual of [0, T; T^H, 0] with the vector [u; v] / sqrt 2. */
BJDEigenpair BJDTripletsJudge(const BJDRectangular *r, const BJDTriplets *t,
                              const BJDSettings *settings, PetscInt j)
{
  const PetscReal scale = r->ops[0]->scale, value = t->values[j] / scale;
  const PetscReal rounding = BJDTripletsRounding(r, t) / scale;
  const PetscReal residual = fmax(t->residuals[j][0], t->residuals[j][1]) / scale;
  const PetscReal size = settings->conv == BJD_CONV_ABS    ? 1
                         : settings->conv == BJD_CONV_NORM ? t->norm / scale
                                                           : value;
  const PetscBool passes = residual <= settings->tol * size;
  const PetscBool atLevel = !passes && settings->conv == BJD_CONV_REL && residual <= rounding;

  return (BJDEigenpair){.value = value,
                        .residual = residual,
                        .rounding = rounding,
                        .normBx = 1,
                        .errorBound = residual + 0.1 * rounding,
                        .uncertainty = residual + 0.1 * rounding,
                        .tested = residual == 0          ? 0
                                  : atLevel || size == 0 ? settings->tol * residual / rounding
                                                         : residual / size,
                        .converged = passes || atLevel,
                        .atRoundingLevel = atLevel,
                        .zero = value <= rounding,
                        .column = j,
                        .factor = 1,
                        .condition = 1};
}
