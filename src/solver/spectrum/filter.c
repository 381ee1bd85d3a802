#include "solver/spectrum/filter.h"

enum { POLISH_DEGREE = 32 };                  /* trial */
enum { WIDEST_COMB = 32, COMB_DAMPING = 10 }; /* trial; derived: twice the main lobe's 5.2 */

enum { SAMPLES = BJD_FILTER_SAMPLES };

/* The main lobe ends at 3.3 half-widths, or somewhat further on one side. */
static const PetscReal sampledWidths = 4;

double BJDFilterDegree(BJDInterval range, PetscReal target, PetscReal halfWidth)
{
  return fmax(
      round(M_PI / (BJDAngle(range, target - halfWidth) - BJDAngle(range, target + halfWidth))), 2);
}

/* By Clenshaw's recurrence, as for the vectors. */
static PetscReal Evaluate(BJDSeries series, PetscReal x)
{
  const double *coefficients = series.coefficients;
  PetscReal next = 0, present = 0;

  for (PetscInt k = series.degree; k > 0; k--) {
    const PetscReal sum = coefficients[k] + 2 * x * present - next;
    next = present;
    present = sum;
  }
  return coefficients[0] + x * present - next;
}

/* With every stride-th term, and the value 1 at the angle. The coefficients must be 0. */
static void Design(BJDSeries series, PetscInt stride, PetscReal angle)
{
  series.coefficients[0] = 0.5;
  for (PetscInt k = stride; k <= series.degree; k += stride) {
    const double share = M_PI * (double)k / (double)(series.degree + 1);
    series.coefficients[k] = cos((double)k * angle) * sin(share) / share;
  }
  const PetscReal peak = Evaluate(series, cos(angle));
  for (PetscInt k = 0; k <= series.degree; k++) series.coefficients[k] /= peak;
}

/* The stride that moves the fewest blocks, and the degree that removes its nearest other tooth. */
static PetscInt ChooseComb(PetscInt degree, PetscReal angle, PetscInt *damping)
{
  double fewest = 4 * (double)degree;
  PetscInt best = 1;

  *damping = 0;
  for (PetscInt m = 2; m <= WIDEST_COMB; m++) {
    const double needed = ceil(COMB_DAMPING / fabs(remainder(2 * angle, 2 * M_PI / (double)m)));
    const double blocks = (3 + 1 / (double)m) * (double)degree + 8 * needed;
    if (blocks < fewest) fewest = blocks, best = m, *damping = (PetscInt)needed;
  }
  return best;
}

/* y <- the series of S times x, for at most a panel; they do not overlap. */
static PetscErrorCode Sum(const BJDFilter *filter, BJDSeries series, BJDBlock x, BJDBlock y)
{
  const PetscInt degree = series.degree;
  const double *coefficients = series.coefficients;
  BJDComplex leading[BJD_PANEL_WIDTH];
  PetscBool stopped = PETSC_FALSE;
  BJDBlock b[2];

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(BJDOperatorCreateOperand(filter->form->S, x, &b[k]));
  BJDFill(x.width, coefficients[degree], leading);
  PetscCall(BJDBlockScale(x, leading, b[degree % 2]));
  PetscCall(BJDPhaseBegin(x.space->context, BJD_PHASE_PRODUCTS));
  for (PetscInt k = degree - 1; k >= 0 && !stopped; k--) {
    PetscCall(BJDStandardFormStep(filter->form, k ? 2 : 1, b[1 - k % 2], k + 1 < degree ? -1 : 0,
                                  b[k % 2], coefficients[k], x));
    if (BJDStandardFormPauses(filter->form, degree - k))
      PetscCall(BJDIsStopped(filter->stop, &stopped));
  }
  PetscCall(BJDPhaseEnd(x.space->context));
  PetscCall(BJDBlockCopy(b[0], y));
  for (int k = 0; k < 2; k++) PetscCall(BJDBlockDestroy(&b[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y <- that series times x, or times B^-1 x if it `solves`; y may be x. */
static PetscErrorCode SumByPanels(const BJDFilter *filter, BJDSeries series, PetscBool solves,
                                  BJDBlock x, BJDBlock y)
{
  PetscFunctionBegin;
  for (PetscInt begin = 0, end; begin < y.width; begin = end) {
    BJDBlock given;
    end = BJDBlockRunEnd(y, begin, y.width);
    const BJDBlock run = BJDColumns(x, begin, end);
    PetscCall(BJDBlockCreateLike(run, &given));
    PetscCall(solves ? BJDStandardFormSolve(filter->form, run, given) : BJDBlockCopy(run, given));
    PetscCall(Sum(filter, series, given, BJDColumns(y, begin, end)));
    PetscCall(BJDBlockDestroy(&given));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(void *data, BJDBlock x, BJDBlock y)
{
  const BJDFilter *filter = data;

  PetscFunctionBegin;
  PetscCall(SumByPanels(filter, filter->factors[0], PETSC_TRUE, x, y));
  if (filter->factors[1].degree)
    PetscCall(SumByPanels(filter, filter->factors[1], PETSC_FALSE, y, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFilterPolish(const BJDFilter *filter, PetscReal target, BJDBlock y)
{
  const BJDSeries series = {POLISH_DEGREE, (double[POLISH_DEGREE + 1]){0}};

  if (filter->degree < 4 * POLISH_DEGREE) return PETSC_SUCCESS;
  Design(series, 1, BJDAngle(filter->form->range, target));
  return SumByPanels(filter, series, PETSC_FALSE, y, y);
}

static void Sample(BJDFilter *filter, PetscReal target)
{
  const BJDInterval range = filter->form->range;

  filter->spacing = sampledWidths * filter->halfWidth / SAMPLES;
  for (int i = 0; i < SAMPLES; i++) {
    filter->least[i] = i ? filter->least[i - 1] : INFINITY;
    filter->largest[i] = -INFINITY;
    for (int side = -1; side <= 1; side += 2) {
      const PetscReal x = (target + side * i * filter->spacing - range.centre) / range.radius;
      const PetscReal inside = PetscClipInterval(x, -1, 1);
      const PetscReal p =
          Evaluate(filter->factors[0], inside) * Evaluate(filter->factors[1], inside);
      filter->least[i] = fmin(filter->least[i], p);
      if (fabs(x) <= 1 + filter->spacing / range.radius)
        filter->largest[i] = fmax(filter->largest[i], p);
    }
  }
  for (int i = SAMPLES - 1; i--;)
    filter->largest[i] = fmax(filter->largest[i], filter->largest[i + 1]);
}

PetscErrorCode BJDFilterCreate(const BJDStandardForm *form, PetscReal target, PetscReal halfWidth,
                               BJDStop stop, BJDFilter *filter)
{
  const BJDInterval range = form->range;

  PetscFunctionBegin;
  *filter = (BJDFilter){.form = form,
                        .stop = stop,
                        .halfWidth = halfWidth,
                        .degree = (PetscInt)BJDFilterDegree(range, target, halfWidth),
                        .inverse = {.apply = Apply, .data = filter}};
  BJDSeries *factors = filter->factors;
  const PetscReal angle =
      (BJDAngle(range, target - halfWidth) + BJDAngle(range, target + halfWidth)) / 2;
  const PetscInt stride = ChooseComb(filter->degree, angle, &factors[1].degree);
  factors[0].degree = filter->degree;
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscCalloc1(factors[k].degree + 1, &factors[k].coefficients));
    Design(factors[k], k ? 1 : stride, angle);
  }
  Sample(filter, target);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFilterDestroy(BJDFilter *filter)
{
  filter->degree = 0;
  PetscCall(PetscFree(filter->factors[0].coefficients));
  return PetscFree(filter->factors[1].coefficients);
}

PetscReal BJDFilterLeast(const BJDFilter *filter, PetscReal distance)
{
  const PetscReal place = ceil(distance / filter->spacing);
  return place < SAMPLES ? filter->least[(int)fmax(place, 0)] : 0;
}

void BJDFilterDistances(const BJDFilter *filter, PetscReal theta, PetscReal distances[2])
{
  int near = 0, far = 0;

  while (near + 1 < SAMPLES && filter->least[near + 1] > theta) near++;
  while (far < SAMPLES && filter->largest[far] >= theta) far++;
  distances[0] = near * filter->spacing;
  distances[1] = PetscMax(far, near) * filter->spacing;
}
