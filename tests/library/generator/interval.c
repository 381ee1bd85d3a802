/* The best values of a Hermitian problem, asked for as those of an interval that ends in a gap. */
#include "generator.h"

static double Key(const Problem *problem, PetscInt j)
{
  const double value = creal(problem->values[j]);

  if (problem->which == BJD_SMALLEST_REAL) return value;
  return problem->which == BJD_LARGEST_REAL ? -value : fabs(value - creal(problem->target));
}

/* Between the values j - 1 and j, beside their tolerances and the rounding errors of a count. */
static PetscBool IsClearGap(const Problem *problem, PetscInt j)
{
  const double size = fmax(cabs(problem->values[j]), cabs(problem->values[j - 1]));
  const double condition =
      problem->sensitivities ? problem->sensitivities[j].condition : problem->condition;
  const double rounding = Rounding(problem) * PencilNorm(problem, size);

  return Key(problem, j) - Key(problem, j - 1) >
         1e-5 * (size + PetscAbsScalar(problem->target)) +
             100 * condition * fmax(Tolerated(problem, size, problem->normB), rounding);
}

void DrawInterval(Problem *problem)
{
  if (!IsHermitian(problem) || problem->type || problem->which == BJD_LARGEST_MAGNITUDE ||
      problem->inner == BJD_INNER_CHEBYSHEV)
    return;
  /* Only a well-conditioned problem can do without. */
  const PetscBool without = problem->n >= 1000 && problem->n <= 4000 && problem->kind <= DEFINITE &&
                            problem->seed / FAMILY_SEEDS == 1 && Chance(problem, 0.6);
  if (without) Describe(problem, ", pc none");
  if (without) problem->neverFactors = PETSC_TRUE, problem->verify = PETSC_FALSE;
  if (without && Chance(problem, 0.3)) return;
  PetscInt count = (PetscInt)LogUniform(problem, 1, fmin((double)problem->finite, 200) + 1);
  while (count < problem->finite && count < 400 && !IsClearGap(problem, count)) count++;
  if (count >= problem->finite || !IsClearGap(problem, count)) return;
  const double inside = Key(problem, count - 1), centre = creal(problem->target);
  const double reach = inside + fmin(Key(problem, count) - inside, 1 + fabs(inside)) / 2 +
                       (Key(problem, count) - inside) / 1e4;
  problem->hasInterval = PETSC_TRUE;
  problem->nev = count;
  problem->interval[0] = problem->which == BJD_SMALLEST_REAL  ? -INFINITY
                         : problem->which == BJD_LARGEST_REAL ? -reach
                                                              : centre - reach;
  problem->interval[1] = problem->which == BJD_LARGEST_REAL    ? INFINITY
                         : problem->which == BJD_SMALLEST_REAL ? reach
                                                               : centre + reach;
  Describe(problem, ", as the %d in [%.9g, %.9g]", (int)count, problem->interval[0],
           problem->interval[1]);
}

static PetscErrorCode Exchange(const Problem *problem, Answer *answer, PetscInt i, PetscInt j)
{
  const struct {
    void *array;
    size_t bytes;
  } fields[] = {{answer->values, sizeof(Complex)},
                {answer->vectors, problem->n * sizeof(Complex)},
                {answer->residuals, sizeof(double)},
                {answer->bounds, sizeof(double)}};
  char *spare;

  PetscFunctionBegin;
  PetscCall(PetscMalloc(fields[1].bytes, &spare));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(fields); k++) {
    const size_t bytes = fields[k].bytes;
    char *a = (char *)fields[k].array + i * bytes, *b = (char *)fields[k].array + j * bytes;
    PetscCall(PetscMemcpy(spare, a, bytes));
    PetscCall(PetscMemcpy(a, b, bytes));
    PetscCall(PetscMemcpy(b, spare, bytes));
  }
  PetscCall(PetscFree(spare));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JudgeInterval(const Problem *problem, PetscInt firstIndex, Answer *answer,
                             char fault[FAULT_SIZE])
{
  PetscInt below = 0;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < problem->finite; j++)
    below += creal(problem->values[j]) < problem->interval[0];
  Require(firstIndex == below + 1 || (!firstIndex && !IsCountable(problem)), fault,
          "the first index is %d, not %d", (int)firstIndex, (int)below + 1);
  for (PetscInt i = 1; i < answer->count; i++)
    Require(creal(answer->values[i - 1]) <= creal(answer->values[i]), fault,
            "value %d is below the one before it", (int)i);
  PetscFunctionReturn(SortAnswer(problem, answer));
}

PetscErrorCode SortAnswer(const Problem *problem, Answer *answer)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < answer->count; i++) {
    PetscInt best = i;
    for (PetscInt j = i; j < answer->count; j++)
      if (Lead(problem, answer->values[j], answer->values[best]) > 0) best = j;
    if (best != i) PetscCall(Exchange(problem, answer, i, best));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
