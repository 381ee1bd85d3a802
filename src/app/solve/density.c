/* -density: its option, its table and its part of the report. */
#include "app/common/options.h"
#include "app/common/report.h"
#include "app/solve/solve.h"
#include "base/tuning.h"

enum { BAR_WIDTH = 30 };

PetscErrorCode ReadDensityOption(SolveRun *run)
{
  static const char *const rivals[] = {"-bjd_nev",     "-bjd_which",      "-bjd_target", "-near",
                                       "-buckling",    "-initial",        "-deflate",    "-vectors",
                                       "-bjd_verify",  "-bjd_checkpoint", "-directions", "-svd",
                                       "-left_vectors"};
  double bins = 0;
  PetscBool given;

  PetscFunctionBegin;
  PetscCall(GetNumberOption("-density", BJD_WHOLE(1, MOST_BINS), &bins));
  run->density.asked = bins > 0;
  for (size_t k = 0; run->density.asked && k < PETSC_STATIC_ARRAY_LENGTH(rivals); k++) {
    PetscCall(PetscOptionsHasName(NULL, NULL, rivals[k], &given));
    PetscCheck(!given, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
               "-density solves nothing: drop it or %s", rivals[k]);
  }
  PetscCall(BJDSetDensity(run->bjd, (PetscInt)bins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double Frequency(double value)
{
  return sqrt(fmax(value, 0)) / (2 * M_PI);
}

void PrintDensity(const SolveRun *run)
{
  const Density *density = &run->density;
  double largest = DBL_MIN, total = 0;

  for (PetscInt i = 0; i < density->bins; i++) largest = fmax(largest, density->counts[i]);
  printf("\n%14s %14s", "from", "to");
  if (run->frequencies) printf(" %14s", "to frequency");
  printf(" %12s %9s\n", "eigenvalues", "error");
  for (PetscInt i = 0; i < density->bins; i++) {
    const long length = lround(BAR_WIDTH * density->counts[i] / largest);
    printf("%14.7g %14.7g", density->edges[i], density->edges[i + 1]);
    if (run->frequencies) printf(" %14.7g", Frequency(density->edges[i + 1]));
    printf(" %12.1f %9.1f%s", density->counts[i], density->errors[i], length ? "  " : "");
    for (long k = 0; k < length; k++) (void)putchar('#');
    (void)putchar('\n');
    total += density->counts[i];
  }
  printf("\nThe bins hold %.0f in all, from %" PetscInt64_FMT " products.\n", total,
         run->summary->matvecs);
}

static json_t *ListJson(PetscInt count, const PetscReal numbers[])
{
  json_t *list = json_array();

  for (PetscInt i = 0; i < count; i++) list = JsonAppend(list, JsonNumber(numbers[i]));
  return list;
}

json_t *DensityJson(const Density *density)
{
  if (!density->bins) return json_null();
  return json_pack("{so so so}", "edges", ListJson(density->bins + 1, density->edges), "counts",
                   ListJson(density->bins, density->counts), "errors",
                   ListJson(density->bins, density->errors));
}
