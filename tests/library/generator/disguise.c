/* A problem as a user would bring it: with parts in other units, exported with fewer digits, or
   behind an operator that may be inexact. Any of these may meet any question. */
#include "generator.h"

static PetscInt Family(const Problem *problem)
{
  return (PetscInt)(problem->seed / FAMILY_SEEDS);
}

/* Powers of two: for a few rows, for a part, for each of some fields, or for each row. */
static void DrawScales(Problem *problem, PetscInt pattern, PetscInt orders, double scales[])
{
  const PetscInt n = problem->n, first = Integer(problem, 0, n - 1);
  const PetscInt count = pattern ? Integer(problem, 1, n) : Integer(problem, 1, 3);
  const PetscInt fields = Integer(problem, 2, 4), sign = Chance(problem, 0.5) ? 1 : -1;

  for (PetscInt i = 0; i < n; i++) {
    const PetscInt exponent = pattern <= 1   ? orders * (i >= first && i < first + count)
                              : pattern == 2 ? orders * (i % fields) / (fields - 1)
                                             : Integer(problem, -orders, orders);
    scales[i] = ldexp(1, (int)(sign * exponent));
  }
}

static PetscErrorCode DrawUnits(Problem *problem)
{
  static const char *const patterns[] = {"a few rows", "a part", "fields", "all rows"};
  const PetscInt pattern = Integer(problem, 0, 3), orders = Integer(problem, 3, 40);
  const PetscBool congruence = IsHermitian(problem) || Chance(problem, 0.5);

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(problem->n, &problem->units[0], problem->n, &problem->units[1]));
  DrawScales(problem, pattern, orders, problem->units[0]);
  if (congruence) PetscCall(PetscArraycpy(problem->units[1], problem->units[0], problem->n));
  else DrawScales(problem, pattern, orders * Chance(problem, 0.5), problem->units[1]);
  if (problem->inner == BJD_INNER_CHEBYSHEV) problem->inner = BJD_INNER_AUTO;
  Describe(problem, ", %s in units of 2^%d%s", patterns[pattern], (int)orders,
           congruence ? "" : " on either side");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void DrawOperator(Problem *problem)
{
  problem->hidden = (Hidden)Integer(problem, HIDDEN_A,
                                    problem->hasMass || problem->units[0] ? HIDDEN_BOTH : HIDDEN_A);
  problem->verify = PETSC_FALSE;
  if (problem->penalty > 0) problem->precision = BJD_PRECISION_AUTO; /* single would overflow */
  Describe(problem, problem->hidden == HIDDEN_A ? ", A a shell" : ", both shells");
  if (problem->condition > 100 || problem->conv != BJD_CONV_REL || Chance(problem, 0.6)) return;
  problem->productError = LogUniform(problem, 1e-14, 1e-7);
  problem->inexactness = 30 * problem->productError;
  Describe(problem, " that errs by %.0e", problem->productError);
}

PetscErrorCode DrawDisguise(Problem *problem)
{
  PetscInt ties, tiny, damped, circle;
  const PetscBool plain = Family(problem) <= 1 && problem->kind != SEMIDEFINITE &&
                          problem->n <= 4000 && (IsHermitian(problem) || problem->n <= 1000);

  PetscFunctionBegin;
  PetscCall(FindFamily("ties", &ties));
  PetscCall(FindFamily("tiny-masses", &tiny));
  PetscCall(FindFamily("damped", &damped));
  PetscCall(FindFamily("circle", &circle));
  /* The other tests are in the user's units. Vectors that may be parallel are in odd units as it
     is. A ring as a pencil takes minutes. */
  if (problem->conv == BJD_CONV_REL && !problem->mayBeParallel && problem->scaleA == 1 &&
      Family(problem) != circle && Chance(problem, 0.6))
    PetscCall(DrawUnits(problem));
  if (plain && problem->kind != GENERAL_PENCIL && Chance(problem, 0.25)) {
    DrawOperator(problem);
  } else if (Family(problem) != ties && Family(problem) != tiny && Family(problem) != damped &&
             problem->penalty == 0 && Chance(problem, 0.25)) {
    problem->digits = Chance(problem, 0.5) ? 14 : Integer(problem, 11, 15);
    problem->inexactness = 20 * pow(10, -(double)problem->digits);
    Describe(problem, ", with %d digits", (int)problem->digits);
  }
  if (plain && !problem->hidden && problem->kind <= DEFINITE && Chance(problem, 0.1)) {
    problem->neverFactors = PETSC_TRUE;
    problem->verify = PETSC_FALSE;
    Describe(problem, ", pc none");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatchUnitsToShell(Problem *problem)
{
  if (!problem->units[0] || !IsShell(problem)) return PETSC_SUCCESS;
  return PetscArraycpy(problem->units[1], problem->units[0], problem->n);
}

static double Printed(const Problem *problem, double value, double scale)
{
  char text[32];

  (void)snprintf(text, sizeof text, "%.*e", (int)problem->digits - 1, scale * value);
  return strtod(text, NULL) / scale;
}

static double Unit(const Problem *problem, const Entry *e)
{
  return problem->units[0] ? problem->units[0][e->row] * problem->units[1][e->column] : 1;
}

void RoundEntries(Problem *problem)
{
  for (Entry *e = problem->entries; problem->digits && e < problem->entries + problem->entryCount;
       e++)
    for (PetscScalar *value = &e->a; value;
         value = value == &e->a && IsPosedWithMass(problem) ? &e->b : NULL) {
      const double scale = Unit(problem, e) * (value == &e->a ? problem->scaleA : problem->scaleB);
      *value = (PetscScalar)CMPLX(Printed(problem, PetscRealPart(*value), scale),
                                  Printed(problem, PetscImaginaryPart(*value), scale));
    }
}

PetscErrorCode CopyInUnits(const Problem *problem, Problem *posed)
{
  PetscFunctionBegin;
  *posed = *problem;
  PetscCall(PetscMalloc1(problem->entryCount + 1, &posed->entries));
  for (PetscInt k = 0; k < problem->entryCount; k++) {
    const Entry e = problem->entries[k];
    posed->entries[k] = (Entry){e.row, e.column, Unit(problem, &e) * e.a, Unit(problem, &e) * e.b};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the user's units the residual must be as reported, and pass the test or be at the rounding
   level of the norms. */
static PetscErrorCode CheckPosedResidual(const Problem *problem, const Answer *answer, PetscInt j,
                                         char fault[FAULT_SIZE])
{
  const Complex *x = answer->vectors + j * problem->n, value = answer->values[j];
  double residual = 0, mass = 0, length = 0, norm = 0, *sums;
  Complex *r, *Bx;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(problem->n, &r, problem->n, &Bx, problem->n, &sums));
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++) {
    r[e->row] += Unit(problem, e) * (e->a - value * e->b) * x[e->column];
    Bx[e->row] += Unit(problem, e) * e->b * x[e->column];
    sums[e->column] += Unit(problem, e) * (PetscAbsScalar(e->a) + cabs(value * e->b));
  }
  for (PetscInt i = 0; i < problem->n; i++) {
    residual = hypot(residual, cabs(r[i]));
    mass = hypot(mass, cabs(Bx[i]));
    length = hypot(length, cabs(x[i]));
    norm = fmax(norm, sums[i]);
  }
  PetscCall(PetscFree3(r, Bx, sums));
  const double rounding = 2 * Rounding(problem) * norm;
  Require(residual / length <= Tolerated(problem, value, mass / length) + rounding, fault,
          "residual %d is %.3g in the given units", (int)j, residual / length);
  Require(fabs(residual / length - answer->residuals[j]) <=
              1e-3 * residual / length + 0.1 * rounding,
          fault, "residual %d is %.3g, but reported as %.3g", (int)j, residual / length,
          answer->residuals[j]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RestoreUnits(const Problem *problem, Answer *answer, char fault[FAULT_SIZE])
{
  const PetscInt n = problem->n;

  PetscFunctionBegin;
  for (PetscInt j = 0; problem->units[0] && j < answer->count; j++) {
    Complex *x = answer->vectors + j * n, largest = 0;
    double length = 0;
    PetscCall(CheckPosedResidual(problem, answer, j, fault));
    for (PetscInt i = 0; i < n; i++) {
      length = hypot(length, cabs(x[i] *= problem->units[1][i]));
      if (cabs(x[i]) > cabs(largest)) largest = x[i];
    }
    for (PetscInt i = 0; i < n; i++)
      x[i] *= conj(largest) / cabs(largest) / (answer->hermitian ? 1 : length);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
