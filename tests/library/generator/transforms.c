/* Sparse transformations (A, B) <- (L A R, L B R), which keep the eigenvalues and multiply the
   condition by at most |L^-1| |R^-1|. */
#include "generator.h"

/* (x, y) <- (g[0] x + g[1] y, g[2] x + g[3] y) on two rows or two columns of A, and of B
   once it differs from I. */
static void Mix(Problem *problem, PetscBool rows, PetscInt i, PetscInt j, const PetscScalar g[4])
{
  const size_t along = rows ? problem->capacity : 1, across = rows ? 1 : problem->capacity;

  for (int which = 0; which < 1 + (int)problem->hasMass; which++) {
    PetscScalar *x = (which ? problem->B : problem->A) + i * across,
                *y = x + (j - i) * (ptrdiff_t)across;
    for (size_t k = 0; k < problem->n * along; k += along) {
      const PetscScalar u = x[k], v = y[k];
      if (u == 0 && v == 0) continue;
      y[k] = g[2] * u + g[3] * v;
      x[k] = g[0] * u + g[1] * v;
    }
  }
}

static void RotatePair(Problem *problem, PetscInt i, PetscInt j)
{
  const double angle = Uniform(problem, 0.2, 1.4), c = cos(angle);
  const PetscScalar s = sin(angle) * Phase(problem);

  Mix(problem, PETSC_TRUE, i, j, (PetscScalar[]){c, s, -PetscConj(s), c});
  Mix(problem, PETSC_FALSE, i, j, (PetscScalar[]){c, PetscConj(s), -s, c});
}

/* Similarity transformations on disjoint random pairs: rotations, or shears of the given size. */
static PetscErrorCode MixPairs(Problem *problem, PetscInt layers, double shear)
{
  PetscInt *order;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(problem->n, &order));
  while (layers--) {
    Shuffle(problem, problem->n, order);
    for (PetscInt k = 0; k + 1 < problem->n; k += 2) {
      const PetscScalar t = shear * Phase(problem);
      if (shear == 0) RotatePair(problem, order[k], order[k + 1]);
      if (shear == 0) continue;
      Mix(problem, PETSC_TRUE, order[k], order[k + 1], (PetscScalar[]){1, t, 0, 1});
      Mix(problem, PETSC_FALSE, order[k], order[k + 1], (PetscScalar[]){1, 0, -t, 1});
    }
    problem->condition *= pow((shear + hypot(shear, 2)) / 2, 2);
  }
  PetscCall(PetscFree(order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Rotate(Problem *problem, PetscInt layers)
{
  if (!layers) Describe(problem, ", diagonal");
  return MixPairs(problem, layers, 0);
}

/* Adds t times row j to row i, and does the like on the columns: with the conjugate of t in a
   congruence, else with another phase. */
static void Couple(Problem *problem, PetscInt i, PetscInt j, double size, PetscBool congruence)
{
  const PetscScalar t = size * Phase(problem);
  const PetscScalar right = congruence ? PetscConj(t) : 0.7 * size * Phase(problem);

  Mix(problem, PETSC_TRUE, i, j, (PetscScalar[]){1, t, 0, 1});
  Mix(problem, PETSC_FALSE, i, j, (PetscScalar[]){1, right, 0, 1});
}

static void ScaleUnknown(Problem *problem, PetscInt i, PetscScalar factor)
{
  for (PetscInt k = 0; k < problem->n; k++) {
    AT(problem, A, i, k) *= PetscConj(factor);
    AT(problem, A, k, i) *= factor;
    if (!problem->hasMass) continue;
    AT(problem, B, i, k) *= PetscConj(factor);
    AT(problem, B, k, i) *= factor;
  }
}

/* Appends rows of mass 0, whose eigenvalues are infinite, or of mass -1. */
static void AppendRows(Problem *problem, double mass)
{
  const PetscInt count = Integer(problem, 1, 1 + problem->n / 5);

  Describe(problem, ", %d rows of mass %g", (int)count, mass);
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt i = problem->n++;
    AT(problem, A, i, i) = Uniform(problem, 0.5, 2);
    AT(problem, B, i, i) = mass;
    if (mass != 0) problem->values[problem->finite++] = AT(problem, A, i, i) / mass;
  }
}

static void MakePencil(Problem *problem)
{
  const PetscInt massive = problem->n, variant = IsHermitian(problem) ? -1 : Integer(problem, 0, 4);
  const PetscBool congruence = (PetscBool)(variant <= 0);
  const double size = Chance(problem, 0.2) ? 0 : Uniform(problem, 0.1, 0.5);
  const double range = Chance(problem, 0.25) ? 30 : 2;

  problem->hasMass = PETSC_TRUE;
  if (problem->kind == SEMIDEFINITE || variant == 1) AppendRows(problem, 0);
  if (variant == 0) AppendRows(problem, -1);
  Describe(problem, ", mass coupling %.2f and range %g", size, range * range);
  /* A bidiagonal factor makes B tridiagonal, as linear elements do. */
  for (PetscInt i = 0; i + 1 < massive; i++) Couple(problem, i, i + 1, size, congruence);
  problem->condition /= (1 - size) * (1 - size);
  /* These leave the rows without mass empty in B, unless they are rotated into the others. */
  const PetscBool rotated = (PetscBool)(problem->n > massive && Chance(problem, 0.25));
  for (PetscInt i = massive; i < problem->n; i++) {
    const PetscInt partner = (i - massive) * massive / (problem->n - massive);
    Couple(problem, partner, i, 0.5, congruence);
    if (rotated) RotatePair(problem, partner, i);
  }
  if (rotated) Describe(problem, ", rotated");
  if (problem->n > massive) problem->condition *= 2;
  for (PetscInt i = 0; i < problem->n; i++) ScaleUnknown(problem, i, LogUniform(problem, 1, range));
}

static void Symmetrize(Problem *problem)
{
  for (PetscInt j = 0; j < problem->n; j++) {
    AT(problem, A, j, j) = PetscRealPart(AT(problem, A, j, j));
    AT(problem, B, j, j) = PetscRealPart(AT(problem, B, j, j));
    for (PetscInt i = 0; i < j; i++) {
      AT(problem, A, i, j) = PetscConj(AT(problem, A, j, i));
      AT(problem, B, i, j) = PetscConj(AT(problem, B, j, i));
    }
  }
}

PetscErrorCode TransformToKind(Problem *problem)
{
  PetscFunctionBegin;
  if (PetscDefined(USE_COMPLEX))
    for (PetscInt i = 0; i < problem->n; i++) ScaleUnknown(problem, i, Phase(problem));
  if (problem->kind == GENERAL && problem->condition == 1 && Chance(problem, 0.8)) {
    const double shear = LogUniform(problem, 0.1, 5);
    PetscCall(MixPairs(problem, Integer(problem, 1, 2), shear));
    Describe(problem, ", sheared");
  }
  if (problem->kind != HERMITIAN && problem->kind != GENERAL) MakePencil(problem);
  if (IsHermitian(problem)) Symmetrize(problem);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Supports as finite-element codes write them. They move the other eigenvalues by 1 / penalty. */
void AppendPenalties(Problem *problem)
{
  const PetscInt others = problem->n, count = Integer(problem, 1, PetscMin(others, 12));

  problem->penalty = Chance(problem, 0.5) ? 1e30 : 1e20;
  Describe(problem, ", %d penalties of %g", (int)count, problem->penalty);
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt i = problem->n++, j = Integer(problem, 0, others - 1);
    problem->values[problem->finite++] = AT(problem, A, i, i) = problem->penalty;
    AT(problem, B, i, i) = 1;
    AT(problem, A, i, j) = AT(problem, A, j, i) = -0.5;
  }
}
