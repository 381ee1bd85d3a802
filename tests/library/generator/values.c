/* Whether the values of an answer are the wanted eigenvalues, each as closely as its own condition
   demands. The order of the known values plays no part. */
#include "generator.h"

typedef struct {
  const Problem *problem;
  const Answer *answer;
  const double *masses; /* |Bx| / |x| of the answer's vectors */
  double *conditions;   /* of the known values */
  double smallest;      /* the least known modulus that can be told from 0 */
} Hearing;

static double Size(const Problem *problem, PetscInt j)
{
  return problem->sensitivities ? problem->sensitivities[j].size
                                : PencilNorm(problem, problem->values[j]);
}

/* How far rounding in the construction, or in LAPACK, may have moved known value j. */
static double Uncertainty(const Hearing *hearing, PetscInt j)
{
  return Rounding(hearing->problem) / 2 * hearing->conditions[j] * Size(hearing->problem, j);
}

static void FindSmallest(Hearing *hearing)
{
  hearing->smallest = INFINITY;
  for (PetscInt j = 0; j < hearing->problem->finite; j++) {
    const double modulus = cabs(hearing->problem->values[j]);
    if (modulus > Uncertainty(hearing, j)) hearing->smallest = fmin(hearing->smallest, modulus);
  }
}

/* How far returned value i may lie from known value j. */
static double Margin(const Hearing *hearing, PetscInt i, PetscInt j)
{
  const Problem *problem = hearing->problem;
  const Complex value = problem->values[j];
  const double mass = fmin(hearing->masses[i], problem->normB);
  const double stiffness = problem->sensitivities ? problem->sensitivities[j].stiffness : 0;
  /* Residuals of a cluster add up in squares, and values as close as that are ties. */
  const double spread = 2 * sqrt((double)hearing->answer->count);
  double residual = Tolerated(problem, value, mass);
  /* No condition excuses the first digit, which for 0 is that of the next value. Only a tolerance
     that is not relative can ask for less. */
  double digit = 0.1 * fmax(cabs(value), hearing->smallest);

  if (problem->conv != BJD_CONV_REL) digit = fmax(digit, spread * residual / mass);
  else residual = fmax(residual, Rounding(problem) * (Size(problem, j) + stiffness));
  return fmin(spread * hearing->conditions[j] * residual, digit) + Uncertainty(hearing, j);
}

static PetscBool IsNear(const void *context, PetscInt i, PetscInt j)
{
  const Hearing *hearing = context;
  return (PetscBool)(cabs(hearing->answer->values[i] - hearing->problem->values[j]) <=
                     Margin(hearing, i, j));
}

static PetscBool IsNearReturned(const void *context, PetscInt j, PetscInt i)
{
  return IsNear(context, i, j);
}

static PetscInt Nearest(const Problem *problem, Complex value)
{
  PetscInt nearest = 0;

  for (PetscInt j = 1; j < problem->finite; j++)
    if (cabs(value - problem->values[j]) < cabs(value - problem->values[nearest])) nearest = j;
  return nearest;
}

/* By how much a is better than b, less the rounding error of that. */
static double ClearLead(const Problem *problem, Complex a, Complex b)
{
  return Lead(problem, a, b) -
         8 * DBL_EPSILON * (cabs(a) + cabs(b) + PetscAbsScalar(problem->target));
}

/* Each returned value needs a known one of its own, and each known value that clearly beats a
   returned one needs a returned one of its own. If both can be had, then so at once (Mendelsohn
   and Dulmage). */
static PetscErrorCode Hear(Hearing *hearing, char *fault)
{
  const Problem *problem = hearing->problem;
  const Answer *answer = hearing->answer;
  PetscBool *due;
  PetscInt lone;

  PetscFunctionBegin;
  FindSmallest(hearing);
  PetscCall(Match(answer->count, NULL, problem->finite, IsNear, hearing, &lone));
  if (lone >= 0) {
    const Complex value = answer->values[lone];
    const PetscInt j = Nearest(problem, value);
    Require(0, fault, "value %d, %.12g%+.6gi, is %s %.12g%+.6gi (%.2g times the margin)", (int)lone,
            creal(value), cimag(value), IsNear(hearing, lone, j) ? "a copy too many of" : "not",
            creal(problem->values[j]), cimag(problem->values[j]),
            cabs(value - problem->values[j]) / Margin(hearing, lone, j));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscCalloc1(problem->finite, &due));
  for (PetscInt i = 0; i < answer->count; i++) {
    const Complex value = answer->values[i];
    const PetscInt own = Nearest(problem, value);
    const double distance = cabs(value - problem->values[own]), margin = Margin(hearing, i, own);
    Require(answer->bounds[i] < 0 || distance <= answer->bounds[i] + Uncertainty(hearing, own),
            fault, "value %d is off by %.3g, beyond its bound %.3g", (int)i, distance,
            answer->bounds[i]);
    Require(!i || ClearLead(problem, value, answer->values[i - 1]) <= Uncertainty(hearing, own),
            fault, "value %d is better than the one before it", (int)i);
    for (PetscInt j = 0; j < problem->finite; j++)
      if (ClearLead(problem, problem->values[j], value) > fmax(margin, Margin(hearing, i, j)))
        due[j] = PETSC_TRUE;
  }
  PetscCall(Match(problem->finite, due, answer->count, IsNearReturned, hearing, &lone));
  if (lone >= 0)
    Require(0, fault, "%.12g%+.6gi, or a copy of it, is missing; the last value is %.12g%+.6gi",
            creal(problem->values[lone]), cimag(problem->values[lone]),
            creal(answer->values[answer->count - 1]), cimag(answer->values[answer->count - 1]));
  PetscCall(PetscFree(due));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the problem's bound by the value's own condition wherever that can sway the verdict.
   Values within one margin share theirs, as no residual tells them apart. */
static PetscErrorCode MeasureConditions(Hearing *hearing)
{
  const Problem *problem = hearing->problem;
  PetscBool *measured;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(problem->finite, &measured));
  for (PetscInt j = 0; j < problem->finite; j++) hearing->conditions[j] = problem->condition;
  FindSmallest(hearing);
  for (PetscInt j = 0; j < problem->finite; j++)
    for (PetscInt i = 0; i < hearing->answer->count && !measured[j]; i++) {
      const double margin = Margin(hearing, i, j);
      double condition;
      if (!(fabs(Lead(problem, problem->values[j], hearing->answer->values[i])) <= margin))
        continue;
      PetscCall(MeasureCondition(problem, problem->values[j], margin, &condition));
      for (PetscInt k = j; k < problem->finite; k++) {
        if (measured[k] || cabs(problem->values[k] - problem->values[j]) > margin) continue;
        hearing->conditions[k] = fmin(condition, problem->condition);
        measured[k] = PETSC_TRUE;
      }
    }
  PetscCall(PetscFree(measured));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JudgeValues(const Problem *problem, const Answer *answer, const double masses[],
                           char fault[FAULT_SIZE])
{
  Hearing hearing = {problem, answer, masses, NULL, 0};
  /* Measuring takes dense factorizations. Most answers pass at the least possible condition. */
  const double least = fmin(1 / problem->normB, problem->condition);

  PetscFunctionBegin;
  if (*fault) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(problem->finite, &hearing.conditions));
  for (PetscInt j = 0; j < problem->finite; j++)
    hearing.conditions[j] = problem->sensitivities ? problem->sensitivities[j].condition : least;
  PetscCall(Hear(&hearing, fault));
  if (*fault && !problem->sensitivities && least < problem->condition) {
    *fault = 0;
    PetscCall(MeasureConditions(&hearing));
    PetscCall(Hear(&hearing, fault));
  }
  PetscCall(PetscFree(hearing.conditions));
  PetscFunctionReturn(PETSC_SUCCESS);
}
