#include "block/lanczos.h"
#include "block/lapack.h"

static PetscErrorCode ReadTridiagonal(const BJDOperator *op, PetscBool weighted, BJDDense T,
                                      PetscReal beta, BJDSpectrum *spectrum)
{
  const PetscInt last = T.rows - 1;
  PetscReal *values;
  BJDDense vectors;

  PetscFunctionBegin;
  PetscCall(BJDDenseEigenHermitian(op->space->context, T, PETSC_FALSE, &values, &vectors));
  spectrum->known = PETSC_TRUE;
  for (PetscInt end = 0; end < 2; end++) {
    const PetscInt outermost = end ? last : 0;
    spectrum->ritz[end] = values[outermost];
    /* The squares of the first components are the weights of a Gauss rule for the density. */
    PetscReal count = 0;
    for (PetscInt k = 0, j = outermost; k < BJD_SPECTRUM_CUTS; k++) {
      const PetscInt inner = PetscClipInterval(j + (end ? -1 : 1), 0, last);
      count += (double)op->space->globalRows * PetscSqr(PetscAbsScalar(BJD_AT(vectors, 0, j)));
      spectrum->cuts[end][k] = (values[j] + values[inner]) / 2;
      spectrum->counts[end][k] = count;
      j = inner;
    }
    spectrum->residual[end] = beta * PetscAbsScalar(BJD_AT(vectors, last, outermost));
    /* After k steps the outermost value lags by about width (log n / k)^2 / 16 at worst. */
    const PetscReal depth = log((double)op->space->globalRows + 1) / (double)T.rows;
    const PetscReal lag = (values[last] - values[0]) * PetscMax(depth * depth / 16, 0.01);
    spectrum->bound[end] =
        values[outermost] + (end ? 1 : -1) * PetscMax(spectrum->residual[end], lag);
  }
  if (!weighted) {
    spectrum->bound[0] = PetscMax(spectrum->bound[0], op->profile.lower);
    spectrum->bound[1] = PetscMin(spectrum->bound[1], op->profile.upper);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* previous <- ofProduct D A D present + ofPrevious previous, with D = diag(weights). */
static PetscErrorCode Advance(BJDOperator *op, const double *weights, BJDBlock present,
                              BJDComplex ofProduct, const BJDComplex *ofPrevious, BJDBlock previous)
{
  BJDBlock scaled, image;

  PetscFunctionBegin;
  if (!weights) {
    PetscCall(BJDOperatorStep(
        op, &(BJDStep){.x = present, .y = previous, .ofProduct = &ofProduct, .ofY = ofPrevious}));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDBlockCreateLike(present, &scaled));
  PetscCall(BJDBlockCreateLike(present, &image));
  PetscCall(BJDBlockMix(1, &(BJDBlockTerm){present, &ofProduct}, weights, scaled, NULL));
  PetscCall(BJDOperatorApply(op, scaled, image));
  PetscCall(BJDBlockWeigh(image, weights, image));
  PetscCall(BJDBlockMix(ofPrevious ? 2 : 1, (BJDBlockTerm[]){{image, NULL}, {previous, ofPrevious}},
                        NULL, previous, NULL));
  PetscCall(BJDBlockDestroy(&scaled));
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* image <- metric x, and *length <- that of x in the metric. */
static PetscErrorCode Measure(BJDOperator *metric, BJDBlock x, BJDBlock image, PetscReal *length)
{
  BJDComplex square;

  PetscFunctionBegin;
  PetscCall(BJDOperatorApply(metric, x, image));
  PetscCall(BJDBlockDots(1, &x, image, &square));
  *length = sqrt(fabs(creal(square)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Estimate(BJDOperator *op, BJDOperator *metric, const double *weights,
                               const double *mask, PetscBool single, PetscInt steps, PetscInt far,
                               BJDSpectrum *spectrum)
{
  BJDSpace *space = op->space;
  const PetscReal noise = single ? 1e-5 : 1e-13;
  PetscReal beta, formerBeta = 1, size = 0;
  BJDBlock v[2], image = {0}; /* not normalized: the present one has length beta */
  BJDDense T;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&space->context->arena, steps + 1, steps + 1, &T));
  PetscCall(BJDBlockCreate(space, 1, single, &v[0]));
  PetscCall(BJDBlockCreate(space, 1, single, &v[1]));
  PetscCall(BJDBlockRandom(v[0]));
  if (mask) PetscCall(BJDBlockWeigh(v[0], mask, v[0]));
  if (metric) PetscCall(BJDBlockCreateLike(v[0], &image));
  PetscCall(metric ? Measure(metric, v[0], image, &beta) : BJDBlockNorms(v[0], NULL, &beta));
  for (PetscInt k = 0; k < steps; k++) {
    const BJDBlock present = v[k % 2], next = v[1 - k % 2];
    BJDComplex ofPrevious = -beta / formerBeta, dot;
    PetscCall(Advance(op, weights, present, 1 / beta, k ? &ofPrevious : NULL, next));
    PetscCall(BJDBlockDots(1, metric ? &image : &present, next, &dot));
    const PetscReal alpha = creal(dot) / beta;
    const BJDComplex ofPresent = -alpha / beta;
    formerBeta = beta;
    PetscCall(
        BJDBlockMix(2, (BJDBlockTerm[]){{next, NULL}, {present, &ofPresent}}, NULL, next, &beta));
    if (metric) PetscCall(Measure(metric, next, image, &beta));
    PetscCheck(isfinite(beta), space->context->comm, PETSC_ERR_FP,
               "The operator returned NaN or infinity");
    BJD_AT(T, k, k) = alpha;
    BJD_AT(T, k, k + 1) = BJD_AT(T, k + 1, k) = beta;
    size = PetscMax(size, fabs(alpha) + beta);
    const PetscBool ended = beta <= noise * size || k + 1 == steps;
    if (!ended && (far < 0 || k < 7)) continue;
    PetscCall(ReadTridiagonal(op, weights || metric, BJDDensePart(T, 0, 0, k + 1, k + 1), beta,
                              spectrum));
    const PetscReal slack =
        far ? op->profile.upper - spectrum->ritz[1] : spectrum->ritz[0] - op->profile.lower;
    if (ended || slack < 0.15 * (spectrum->ritz[1] - spectrum->ritz[0])) break;
  }
  PetscCall(BJDBlockDestroy(&image));
  PetscCall(BJDBlockDestroy(&v[0]));
  PetscCall(BJDBlockDestroy(&v[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDEstimateSpectrum(BJDOperator *op, PetscBool single, PetscInt steps, PetscInt far,
                                   BJDSpectrum *spectrum)
{
  return Estimate(op, NULL, NULL, NULL, single, steps, far, spectrum);
}

PetscErrorCode BJDEstimateScaledSpectrum(BJDOperator *op, const double *weights, const double *mask,
                                         PetscInt steps, BJDSpectrum *spectrum)
{
  return Estimate(op, NULL, weights, mask, PETSC_FALSE, steps, -1, spectrum);
}

PetscErrorCode BJDEstimateSpectrumIn(BJDOperator *op, BJDOperator *metric, const double *weights,
                                     PetscInt steps, BJDSpectrum *spectrum)
{
  return Estimate(op, metric, NULL, weights, PETSC_FALSE, steps, -1, spectrum);
}
