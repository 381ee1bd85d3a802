#include "solver/spectrum/density.h"
#include "base/tuning.h"

enum { COLUMNS = BJD_DENSITY_COLUMNS };

/* The trace of p(S) is the mean of z^H D^-1 p(S) D z for any D. With the weights as D that matrix
   is nearly Hermitian, so the variance is small. */
static PetscErrorCode DrawVectors(const BJDStandardForm *form, BJDBlock left, BJDBlock right)
{
  const BJDSpace *space = left.space;
  PetscScalar *diagonal;
  double *roots, *weights;

  PetscFunctionBegin;
  PetscCall(BJDBlockRandom(left));
  PetscCall(BJDBlockWeigh(left, form->weights, right));
  if (!form->weights) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(space->rows, &diagonal, space->rows, &roots));
  PetscCall(BJDMatGetRowData(form->B->aij, diagonal, roots));
  for (PetscInt i = 0; i < space->rows; i++)
    roots[i] = sqrt(form->B->scale * PetscRealPart(diagonal[i]));
  PetscCall(BJDSpaceTakeWeights(left.space, roots, &weights));
  PetscCall(BJDBlockWeigh(left, weights, left));
  BJDSpaceReturn(left.space, &weights);
  PetscCall(PetscFree2(diagonal, roots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDensityMeasure(const BJDStandardForm *form, PetscInt degree, BJDStop stop,
                                 BJDDensity *density)
{
  BJDSpace *space = form->A->space;
  BJDComplex dots[COLUMNS], lengths[COLUMNS];
  PetscBool stopped = PETSC_FALSE;
  BJDBlock left, v[2];

  PetscFunctionBegin;
  PetscCall(BJDDensityDestroy(density));
  density->range = form->range;
  PetscCall(PetscMalloc1(degree + 1, &density->moments));
  PetscCall(BJDBlockCreate(space, COLUMNS, PETSC_FALSE, &left));
  for (int k = 0; k < 2; k++) PetscCall(BJDBlockCreateLike(left, &v[k]));
  PetscCall(DrawVectors(form, left, v[0]));
  PetscCall(BJDBlockDots(1, &left, v[0], lengths));
  for (PetscInt k = 0; k <= degree && !stopped; k++) {
    if (k)
      PetscCall(BJDStandardFormStep(form, k > 1 ? 2 : 1, v[1 - k % 2], k > 1 ? -1 : 0, v[k % 2], 0,
                                    left));
    PetscCall(BJDBlockDots(1, &left, v[k % 2], dots));
    for (int j = 0; j < COLUMNS; j++)
      density->moments[k][j] = (double)space->globalRows * creal(dots[j]) / creal(lengths[j]);
    density->degree = k;
    if (k && BJDStandardFormPauses(form, k)) PetscCall(BJDIsStopped(stop, &stopped));
  }
  for (int k = 0; k < 2; k++) PetscCall(BJDBlockDestroy(&v[k]));
  PetscCall(BJDBlockDestroy(&left));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDensityDestroy(BJDDensity *density)
{
  density->degree = 0;
  return PetscFree(density->moments);
}

/* The series of the indicator of two angles, with Jackson's damping, which keeps it positive.
   Returns the mean of the columns' counts. */
static double Count(const BJDDensity *density, PetscInt degree, PetscReal from, PetscReal to,
                    double counts[COLUMNS])
{
  const double step = M_PI / (double)(degree + 2);
  double mean = 0;

  for (int j = 0; j < COLUMNS; j++) counts[j] = density->moments[0][j] * (to - from) / M_PI;
  for (PetscInt order = 1; order <= degree; order++) {
    const double k = (double)order;
    const double damping =
        (1 - k * step / M_PI) * cos(k * step) + sin(k * step) / tan(step) * step / M_PI;
    const double factor = damping * 2 * (sin(k * to) - sin(k * from)) / (k * M_PI);
    for (int j = 0; j < COLUMNS; j++) counts[j] += factor * density->moments[order][j];
  }
  for (int j = 0; j < COLUMNS; j++) mean += counts[j] / COLUMNS;
  return mean;
}

double BJDDensityCount(const BJDDensity *density, PetscReal low, PetscReal high)
{
  double counts[COLUMNS];
  return fmax(Count(density, density->degree, BJDAngle(density->range, high),
                    BJDAngle(density->range, low), counts),
              0);
}

/* What halving the degree changes. */
static double Blur(const BJDDensity *density, PetscReal from, PetscReal to)
{
  double counts[COLUMNS];
  return fabs(Count(density, density->degree, from, to, counts) -
              Count(density, density->degree / 2, from, to, counts));
}

double BJDDensityError(const BJDDensity *density, PetscReal low, PetscReal high)
{
  const PetscReal ends[] = {BJDAngle(density->range, high), BJDAngle(density->range, low)};
  const double rows = density->moments[0][0], resolution = M_PI / (double)density->degree;
  double counts[COLUMNS], variance = 0, blur = Blur(density, ends[0], ends[1]);
  const double mean = Count(density, density->degree, ends[0], ends[1], counts);

  for (int j = 0; j < COLUMNS; j++) variance += PetscSqr(counts[j] - mean) / (COLUMNS - 1);
  /* So few samples may understate it. Normal entries would have this variance. */
  variance = fmax(variance, 2.0 / BJD_PARTS * mean * (1 - mean / rows));
  /* Any degree puts half of a value on an end to either side. Within the resolution it shows with
     shares of 0.68 and 0.38. */
  for (int k = 0; k < 2; k++)
    if (ends[k] > 0 && ends[k] < M_PI)
      blur = hypot(blur, 0.5 / 0.3 * Blur(density, ends[k] - resolution, ends[k] + resolution));
  return hypot(sqrt(variance / COLUMNS), blur);
}

PetscReal BJDDensityReach(const BJDDensity *density, PetscReal point, PetscReal left, double count)
{
  PetscReal enough = fabs(point - density->range.centre) + density->range.radius;
  PetscReal less = DBL_EPSILON * enough;

  while (enough > 1.01 * less) {
    const PetscReal d = sqrt(less) * sqrt(enough);
    *(BJDDensityCount(density, point - left * d, point + d) >= count ? &enough : &less) = d;
  }
  return enough;
}
