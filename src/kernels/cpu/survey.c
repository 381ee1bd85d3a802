/* One pass over a matrix for its bounds and its symmetry. */
#include "kernels/entries.h"
#include "matrix.h"

#include <math.h>

typedef struct {
  const BJDCsr *csr;
  bool hasOutside;
  double *rowSums;
  BJDSurvey *surveys; /* of each part */
} Survey;

static const BJDSurvey ofNothing = {INFINITY,  -INFINITY, INFINITY, -INFINITY, INFINITY,
                                    -INFINITY, 0,         0,        0};

/* Like fmin() and fmax() these pass over a NaN in b, but without a call. */
static inline double Lesser(double a, double b)
{
  return b < a ? b : a;
}

static inline double Greater(double a, double b)
{
  return b > a ? b : a;
}

static inline void Merge(BJDSurvey *all, BJDSurvey some)
{
  all->lower = Lesser(all->lower, some.lower);
  all->upper = Greater(all->upper, some.upper);
  all->smallestDiagonal = Lesser(all->smallestDiagonal, some.smallestDiagonal);
  all->largestDiagonal = Greater(all->largestDiagonal, some.largestDiagonal);
  all->smallestRowSum = Lesser(all->smallestRowSum, some.smallestRowSum);
  all->largestRowSum = Greater(all->largestRowSum, some.largestRowSum);
  all->emptyRows += some.emptyRows;
  all->nonFiniteRows += some.nonFiniteRows;
  all->asymmetry += some.asymmetry;
}

/* hypot() is slow, and needed only where the squares leave the range of doubles. */
static inline double Modulus(double re, double im)
{
  const double square = re * re + im * im;
  return square > 0x1p-900 && square < 0x1p900 ? sqrt(square) : hypot(re, im);
}

static inline BJDSurvey SurveyRow(const Survey *job, bool isComplex, ptrdiff_t i)
{
  const BJDCsr *a = job->csr;
  double sum = job->hasOutside ? job->rowSums[i] : 0, diagonal = 0;
  uint64_t asymmetry = 0;

  for (ptrdiff_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
    const double re = a->values[isComplex ? 2 * k : k], im = isComplex ? a->values[2 * k + 1] : 0;
    sum += isComplex ? Modulus(re, im) : fabs(re);
    if (a->indices[k] == i) diagonal += re;
    asymmetry += BJDEntryAsymmetry(i, a->indices[k], re, im);
  }
  job->rowSums[i] = sum;
  const double radius = sum - fabs(diagonal);
  return (BJDSurvey){.lower = diagonal - radius,
                     .upper = diagonal + radius,
                     .smallestDiagonal = diagonal,
                     .largestDiagonal = diagonal,
                     .smallestRowSum = sum == 0 ? INFINITY : sum,
                     .largestRowSum = sum,
                     .emptyRows = sum == 0,
                     .nonFiniteRows = !isfinite(sum),
                     .asymmetry = asymmetry};
}

__attribute__((flatten)) static void SurveyPart(void *context, BJDPart part)
{
  const Survey *job = context;
  const BJDRange rows = BJDCpuShare(job->csr->rows, part);
  BJDSurvey survey = ofNothing;

  for (ptrdiff_t i = rows.begin; i < rows.end; i++)
    Merge(&survey, job->csr->isComplex ? SurveyRow(job, true, i) : SurveyRow(job, false, i));
  job->surveys[part.index] = survey;
}

int BJDCpuSurvey(BJDBackend *backend, const BJDSparse *matrix, bool hasOutside, double *rowSums,
                 BJDSurvey *survey)
{
  const BJDCsr *csr = &((const BJDCpuMatrix *)matrix)->csr;
  const int parts = BJDCpuParts(backend, 64.0 * (double)csr->nonzeros);
  Survey job = {csr, hasOutside, rowSums, BJDCpuScratch(backend, parts * sizeof *survey)};

  if (!job.surveys) return 1;
  BJDCpuRun(parts, SurveyPart, &job);
  *survey = ofNothing;
  for (int part = 0; part < parts; part++) Merge(survey, job.surveys[part]);
  return 0;
}
