/* Distributed blocks against PETSc's Vec and Mat operations. */
#include "twin.h"

static PetscErrorCode CheckColumnwise(const Stage *stage, PetscInt width, PetscBool single)
{
  const double noise = 50 * (single ? FLT_EPSILON : DBL_EPSILON) * stage->space->globalRows;
  BJDComplex factors[BJD_MAX_WIDTH], dots[BJD_MAX_WIDTH];
  PetscReal norms[BJD_MAX_WIDTH], norm;
  PetscScalar dot;
  Twin x, y, exact;

  PetscFunctionBegin;
  PetscCall(TwinCreate(stage->space, width, single, &x));
  PetscCall(TwinCreate(stage->space, width, single, &y));
  PetscCall(TwinCreate(stage->space, width, PETSC_FALSE, &exact));
  for (PetscInt j = 0; j < width; j++) factors[j] = (PetscScalar)cexp(I * j);
  PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{x.block, factors}, {exact.block, NULL}}, NULL, y.block,
                        norms));
  PetscCall(BJDBlockDots(1, &x.block, y.block, dots));
  for (PetscInt j = 0; j < width; j++) {
    PetscCall(VecWAXPY(y.columns[j], factors[j], x.columns[j], exact.columns[j]));
    PetscCall(VecNorm(y.columns[j], NORM_2, &norm));
    PetscCall(VecDot(y.columns[j], x.columns[j], &dot));
    Expect(fabs(norm - norms[j]) <= noise && cabs(dot - dots[j]) <= noise,
           "norm or dot product %d of %d", (int)j, (int)width);
  }
  PetscCall(TwinEnd("mix, x", &x));
  PetscCall(TwinEnd("mix, y", &y));
  PetscCall(TwinEnd("mix, double", &exact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTallProducts(const Stage *stage, PetscInt width, PetscBool single)
{
  const double rows = stage->space->globalRows,
               noise = 50 * (single ? FLT_EPSILON : DBL_EPSILON) * rows;
  PetscScalar dots[2 * BJD_MAX_WIDTH];
  BJDDense gram;
  Twin v, y, z;

  PetscFunctionBegin;
  PetscCall(TwinCreate(stage->space, 2 * width + 3, single, &v));
  PetscCall(TwinCreate(stage->space, width, single, &y));
  PetscCall(TwinCreate(stage->space, width, single, &z));
  PetscCall(BJDBlockGram(v.block, y.block, &gram));
  for (PetscInt j = 0; j < width; j++) {
    PetscCall(VecMDot(y.columns[j], gram.rows, v.columns, dots));
    for (PetscInt i = 0; i < gram.rows; i++) {
      Expect(PetscAbsScalar(dots[i] - BJD_AT(gram, i, j)) <= noise, "Gram entry %d, %d", (int)i,
             (int)j);
      BJD_AT(gram, i, j) /= rows;
    }
    PetscCall(VecSet(z.columns[j], 0));
    PetscCall(VecMAXPY(z.columns[j], gram.rows, &BJD_AT(gram, 0, j), v.columns));
    PetscCall(VecAXPY(y.columns[j], -1, z.columns[j]));
  }
  PetscCall(BJDBlockCombine(v.block, gram, z.block));
  PetscCall(BJDBlockSubtract(v.block, gram, y.block));
  PetscCall(BJDBlockCombine(v.block, gram, BJDColumns(v.block, 0, width)));
  for (PetscInt j = 0; j < width; j++) PetscCall(VecCopy(z.columns[j], v.columns[j]));
  PetscCall(TwinEnd("subtract", &y));
  PetscCall(TwinEnd("combine", &z));
  PetscCall(TwinEnd("combine in place", &v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Expects a B-orthonormal basis that spans the given vectors, which it overwrites. */
static PetscErrorCode ExpectBasis(Mat B, BJDBlock basis, PetscInt count, Vec given[])
{
  PetscScalar dots[BJD_MAX_WIDTH];
  PetscReal before, after;
  Vec *q, image;

  PetscFunctionBegin;
  PetscCall(Download(basis, &q));
  PetscCall(VecDuplicate(q[0], &image));
  for (PetscInt j = 0; j < basis.width; j++) {
    PetscCall(B ? MatMult(B, q[j], image) : VecCopy(q[j], image));
    PetscCall(VecMDot(image, basis.width, q, dots));
    for (PetscInt i = 0; i < basis.width; i++)
      Expect(PetscAbsScalar(dots[i] - (i == j)) <= 1e-13, "columns %d and %d: %g", (int)i, (int)j,
             PetscAbsScalar(dots[i]));
  }
  for (PetscInt j = 0; j < count; j++) {
    PetscCall(VecNorm(given[j], NORM_2, &before));
    PetscCall(B ? MatMult(B, given[j], image) : VecCopy(given[j], image));
    PetscCall(VecMDot(image, basis.width, q, dots));
    PetscCall(VecScale(given[j], -1));
    PetscCall(VecMAXPY(given[j], basis.width, dots, q));
    PetscCall(VecNorm(given[j], NORM_2, &after));
    Expect(after <= 1e-12 * before, "%g of column %d is lost", after / before, (int)j);
  }
  PetscCall(VecDestroy(&image));
  PetscCall(VecDestroyVecs(basis.width, &q));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A zero column, a copy, a sum, a nearly dependent one, a huge and a tiny one. */
static PetscErrorCode CheckOrthonormalization(const Stage *stage, PetscBool withMass)
{
  enum { WIDTH = 20 };
  const PetscInt n = stage->space->globalRows;
  BJDOperator *B = withMass ? stage->B : NULL;
  PetscInt fixed, width;
  Twin x;

  PetscFunctionBegin;
  PetscCall(TwinCreate(stage->space, WIDTH, PETSC_FALSE, &x));
  Vec *c = x.columns;
  PetscCall(VecSet(c[4], 0));
  PetscCall(VecCopy(c[5], c[6]));
  PetscCall(VecWAXPY(c[8], 2, c[1], c[7]));
  PetscCall(VecAYPX(c[10], 1e-9, c[9]));
  PetscCall(VecScale(c[11], 1e60));
  PetscCall(VecScale(c[12], 1e-60));
  for (PetscInt j = 0; j < WIDTH; j++)
    PetscCall(BJDBlockFromVec(c[j], BJDColumns(x.block, j, j + 1)));
  PetscCall(BJDBlockOrthonormalize(BJDColumns(x.block, 0, PetscMin(n, 3)), 0, B, 0, &fixed));
  PetscCall(BJDBlockOrthonormalize(x.block, fixed, B, 0, &width));
  /* The rounding errors of a dependent column may stay as a direction. */
  Expect(width >= PetscMin(n, WIDTH - 3) && width <= PetscMin(n, WIDTH - 1), "%d columns are left",
         (int)width);
  PetscCall(ExpectBasis(B ? stage->trial.B : NULL, BJDColumns(x.block, 0, width), WIDTH, c));
  PetscCall(VecDestroyVecs(WIDTH, &x.columns));
  PetscCall(BJDBlockDestroy(&x.owner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAll(Kind kind, PetscInt size, PetscBool emptyRank)
{
  Stage stage;

  PetscFunctionBegin;
  PetscCall(StageBegin(kind, size, emptyRank, &stage));
  for (size_t i = 0; i < 2 * PETSC_STATIC_ARRAY_LENGTH(widths); i++) {
    PetscCall(CheckStep(stage.A, stage.trial.A, ALL_TERMS, widths[i / 2], (PetscBool)(i % 2)));
    PetscCall(CheckColumnwise(&stage, widths[i / 2], (PetscBool)(i % 2)));
    PetscCall(CheckTallProducts(&stage, widths[i / 2], (PetscBool)(i % 2)));
  }
  PetscCall(CheckOrthonormalization(&stage, (PetscBool)(stage.B != NULL)));
  PetscCall(StageEnd(&stage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EvenRows(void)
{
  PetscFunctionBegin;
  PetscCall(CheckAll(GENERAL, 7, PETSC_FALSE));
  PetscCall(CheckAll(DEFINITE, 2, PETSC_FALSE)); /* more columns than rows */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmptyRank(void)
{
  return CheckAll(DEFINITE, 5, PETSC_TRUE);
}

int main(int argc, char **argv)
{
  return RunTests(argc, argv, (Test[]){{"even", EvenRows}, {"empty-rank", EmptyRank}, {0}});
}
