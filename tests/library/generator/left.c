/* Judges left vectors on the matrices as the solver got them. */
#include "generator.h"

/* The real and the imaginary part; with complex scalars the second is 0. */
typedef struct {
  Vec parts[2];
} Vector;

static PetscErrorCode Dot(Vector left, Vector right, Complex *dot)
{
  PetscScalar part;

  *dot = 0;
  for (int k = 0; k < 4; k++) {
    PetscCall(VecDot(right.parts[k % 2], left.parts[k / 2], &part));
    *dot += (k == 1 ? I : k == 2 ? -I : 1) * part;
  }
  return PETSC_SUCCESS;
}

static PetscErrorCode TimesAdjoint(Mat matrix, Vector y, Vector image)
{
  for (int k = 0; k < 2; k++)
    PetscCall(matrix ? MatMultHermitianTranspose(matrix, y.parts[k], image.parts[k])
                     : VecCopy(y.parts[k], image.parts[k]));
  return PETSC_SUCCESS;
}

/* r <- r - factor x */
static PetscErrorCode Subtract(Complex factor, Vector x, Vector r)
{
  const double imaginary = PetscDefined(USE_COMPLEX) ? 0 : cimag(factor);

  for (int k = 0; k < 2; k++)
    PetscCall(VecMAXPY(r.parts[k], 2,
                       (PetscScalar[]){-(PetscScalar)factor, k ? -imaginary : imaginary},
                       (Vec[]){x.parts[k], x.parts[1 - k]}));
  return PETSC_SUCCESS;
}

PetscErrorCode JudgeLeftVectors(const Problem *problem, BJD bjd, char fault[FAULT_SIZE])
{
  enum { X, Y, MASS, RESIDUAL, VECTORS };
  PetscReal normA, normB = 1, worst = 1, condition;
  PetscScalar real, imaginary;
  Complex dot, squares[VECTORS];
  Vector v[VECTORS];
  PetscInt count;
  Mat A, B;

  PetscFunctionBegin;
  PetscCall(BJDGetOperators(bjd, &A, &B));
  PetscCall(BJDGetPairCount(bjd, &count));
  PetscCall(MatNorm(A, NORM_INFINITY, &normA));
  if (B) PetscCall(MatNorm(B, NORM_INFINITY, &normB));
  for (int k = 0; k < 2 * VECTORS; k++) PetscCall(MatCreateVecs(A, &v[k / 2].parts[k % 2], NULL));
  for (PetscInt i = 0; i < count; i++) {
    PetscCall(BJDGetCondition(bjd, i, &condition));
    worst = fmax(worst, condition * normB);
  }
  for (PetscInt i = 0; i < count; i++) {
    PetscCall(BJDGetLeftVector(bjd, i, v[Y].parts[0], v[Y].parts[1]));
    PetscCall(TimesAdjoint(B, v[Y], v[MASS]));
    PetscCall(TimesAdjoint(A, v[Y], v[RESIDUAL]));
    for (PetscInt k = 1; k <= count; k++) { /* it ends with pair i */
      const PetscInt j = (i + k) % count;
      PetscCall(BJDGetEigenpair(bjd, j, &real, &imaginary, v[X].parts[0], v[X].parts[1]));
      PetscCall(Dot(v[MASS], v[X], &dot));
      Require(cabs(dot - (i == j)) <= 1e-8 + ROUNDING * worst, fault,
              "left vector %d and right vector %d have the product %.3g", (int)i, (int)j,
              cabs(dot));
    }
    const Complex value = real + I * imaginary;
    PetscCall(Subtract(conj(value), v[MASS], v[RESIDUAL]));
    for (int k = 0; k < VECTORS; k++) PetscCall(Dot(v[k], v[k], &squares[k]));
    const double length = sqrt(creal(squares[Y])), norm = normA + cabs(value) * normB;
    const double tolerated = problem->conv == BJD_CONV_REL
                                 ? cabs(value) * sqrt(creal(squares[MASS])) / length
                             : problem->conv == BJD_CONV_ABS ? problem->scaleA
                                                             : norm;
    const double allowed =
        1.01 * problem->tol * tolerated + 2 * fmin(worst, 1e8) * Rounding(problem) * norm;
    Require(sqrt(creal(squares[RESIDUAL])) <= allowed * length, fault,
            "left residual %d is %.3g, above %.3g", (int)i, sqrt(creal(squares[RESIDUAL])) / length,
            allowed);
    PetscCall(BJDGetCondition(bjd, i, &condition));
    Require(fabs(condition - length * sqrt(creal(squares[X]))) <= 1e-6 * condition, fault,
            "condition %d is given as %.6g", (int)i, condition);
  }
  for (int k = 0; k < 2 * VECTORS; k++) PetscCall(VecDestroy(&v[k / 2].parts[k % 2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
