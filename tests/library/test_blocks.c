/* Distributed blocks against PETSc's Vec and Mat operations. */
#include "block/fingerprint.h"
#include "block/symmetry.h"
#include "trial.h"

typedef struct {
  Trial trial;
  BJDContext *context;
  BJDSpace *space;
  BJDOperator *A, *B;
} Stage;

static const PetscInt widths[] = {1, 2, 4, 7, 16, 35};

/* A block, which starts inside a panel, and the same columns as vectors. */
typedef struct {
  BJDBlock owner, block;
  Vec *columns;
} Twin;

static PetscErrorCode Download(BJDBlock block, Vec **columns)
{
  const BJDSpace *space = block.space;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(block.width, columns));
  for (PetscInt j = 0; j < block.width; j++) {
    PetscCall(VecCreate(PETSC_COMM_WORLD, &(*columns)[j]));
    PetscCall(VecSetSizes((*columns)[j], space->rows, space->globalRows));
    PetscCall(VecSetType((*columns)[j], space->context->sharesPetscDevice ? VECCUDA : VECSTANDARD));
    PetscCall(BJDBlockToVec(BJDColumns(block, j, j + 1), (*columns)[j]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TwinCreate(BJDSpace *space, PetscInt width, PetscBool single, Twin *twin)
{
  const PetscInt offset = width % 3;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(space, offset + width, single, &twin->owner));
  PetscCall(BJDBlockRandom(twin->owner));
  twin->block = BJDColumns(twin->owner, offset, offset + width);
  PetscCall(Download(twin->block, &twin->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Expects that both halves are still the same, and destroys them. */
static PetscErrorCode TwinEnd(const char *operation, Twin *twin)
{
  const PetscInt width = twin->block.width;
  PetscReal error, size;
  Vec *found;

  PetscFunctionBegin;
  PetscCall(Download(twin->block, &found));
  for (PetscInt j = 0; j < width; j++) {
    PetscCall(VecAXPY(found[j], -1, twin->columns[j]));
    PetscCall(VecNorm(found[j], NORM_2, &error));
    PetscCall(VecNorm(twin->columns[j], NORM_2, &size));
    Expect(size > 0 && error <= 50 * (twin->block.single ? FLT_EPSILON : DBL_EPSILON) * (size + 10),
           "%s: column %d of %d is off by %g", operation, (int)j, (int)width, error);
  }
  PetscCall(VecDestroyVecs(width, &found));
  PetscCall(VecDestroyVecs(width, &twin->columns));
  PetscCall(BJDBlockDestroy(&twin->owner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { OF_PRODUCT = 1, OF_X = 2, OF_Y = 4, OF_Z = 8, ALL_TERMS = 15 };

/* Expects op to act like op->scale times the matrix. */
static PetscErrorCode CheckStep(BJDOperator *op, Mat matrix, int terms, PetscInt width,
                                PetscBool single)
{
  BJDComplex ofProduct[BJD_MAX_WIDTH], ofX[BJD_MAX_WIDTH], ofY[BJD_MAX_WIDTH], ofZ[BJD_MAX_WIDTH];
  Twin x, y, z;
  Vec product;

  PetscFunctionBegin;
  PetscCall(TwinCreate(op->from, width, single, &x));
  PetscCall(TwinCreate(op->space, width, single, &y));
  PetscCall(TwinCreate(op->space, width, single, &z));
  PetscCall(VecDuplicate(y.columns[0], &product));
  for (PetscInt j = 0; j < width; j++) {
    ofProduct[j] = terms & OF_PRODUCT ? 1 + sin(j + 1) / 2 : 1;
    ofX[j] = (PetscScalar)cexp(2 * I * j);
    ofY[j] = terms & OF_Y ? cos(j) : 0;
    ofZ[j] = terms & OF_Z ? sin(3 * j + 1) : 0;
    PetscCall(MatMult(matrix, x.columns[j], product));
    PetscCall(
        VecAXPBYPCZ(y.columns[j], op->scale * ofProduct[j], ofZ[j], ofY[j], product, z.columns[j]));
    if (terms & OF_X) PetscCall(VecAXPY(y.columns[j], ofX[j], x.columns[j]));
  }
  PetscCall(VecDestroy(&product));
  PetscCall(BJDOperatorStep(op, &(BJDStep){.x = x.block,
                                           .y = y.block,
                                           .z = z.block,
                                           .ofProduct = terms & OF_PRODUCT ? ofProduct : NULL,
                                           .ofX = terms & OF_X ? ofX : NULL,
                                           .ofY = terms & OF_Y ? ofY : NULL,
                                           .ofZ = terms & OF_Z ? ofZ : NULL}));
  PetscCall(TwinEnd("step, x", &x));
  PetscCall(TwinEnd("step, y", &y));
  PetscCall(TwinEnd("step, z", &z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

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

static PetscErrorCode StageBegin(Kind kind, PetscInt size, PetscBool emptyRank, Stage *stage)
{
  static const char *const devices[] = {"auto", "cpu", "cuda", "hybrid"};
  PetscInt device = BJD_DEVICE_AUTO;
  Trial *t = &stage->trial;
  PetscLayout layout;

  PetscFunctionBegin;
  *stage = (Stage){0};
  PetscCall(TrialBegin(kind, size, "", t));
  t->problem.emptyRank = emptyRank;
  PetscCall(Pose(&t->problem, t->bjd));
  PetscCall(BJDGetOperators(t->bjd, &t->A, &t->B));
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-bjd_device", devices, 4, &device, NULL));
  PetscCall(BJDContextCreate(t->A, (BJDDevice)device, &stage->context));
  PetscCall(MatGetLayouts(t->A, &layout, NULL));
  PetscCall(BJDSpaceCreate(stage->context, layout, &stage->space));
  PetscCall(BJDOperatorCreate(stage->space, t->A, &stage->A));
  if (t->B) PetscCall(BJDOperatorCreate(stage->space, t->B, &stage->B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StageEnd(Stage *stage)
{
  PetscFunctionBegin;
  PetscCall(BJDOperatorDestroy(&stage->A));
  PetscCall(BJDOperatorDestroy(&stage->B));
  PetscCall(BJDSpaceDestroy(&stage->space));
  PetscCall(BJDContextDestroy(&stage->context));
  PetscCall(TrialEnd(&stage->trial));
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

/* Each row has three entries, which are far apart and so on several ranks. */
static PetscErrorCode CreateRectangle(const BJDSpace *from, const BJDSpace *to, Mat *matrix)
{
  PetscFunctionBegin;
  PetscCall(MatCreate(PETSC_COMM_WORLD, matrix));
  PetscCall(MatSetSizes(*matrix, to->rows, from->rows, to->globalRows, from->globalRows));
  PetscCall(MatSetType(*matrix, to->context->sharesPetscDevice ? MATAIJCUSPARSE : MATAIJ));
  PetscCall(MatSeqAIJSetPreallocation(*matrix, 3, NULL));
  PetscCall(MatMPIAIJSetPreallocation(*matrix, 3, NULL, 3, NULL));
  for (PetscInt i = to->firstRow; i < to->firstRow + to->rows; i++)
    for (PetscInt k = 0; k < 3; k++)
      PetscCall(MatSetValue(*matrix, i, (7 * i + k * from->globalRows / 3) % from->globalRows,
                            (PetscScalar)cexp(I * (i + k)), ADD_VALUES));
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBetween(BJDSpace *from, BJDSpace *to)
{
  Wrapper wrapper = {0};
  BJDOperator *assembled, *matrixFree;
  Mat shell;

  PetscFunctionBegin;
  PetscCall(CreateRectangle(from, to, &wrapper.matrix));
  PetscCall(WrapAsShell(&wrapper, PETSC_FALSE, &shell));
  PetscCall(BJDOperatorCreateBetween(from, to, wrapper.matrix, &assembled));
  PetscCall(BJDOperatorCreateBetween(from, to, shell, &matrixFree));
  Expect(assembled->aij && !matrixFree->aij, "the wrong one has entries");
  for (size_t i = 0; i < 2 * PETSC_STATIC_ARRAY_LENGTH(widths); i++) {
    const int terms = i % 3 ? ALL_TERMS & ~OF_X : 0;
    PetscCall(CheckStep(assembled, wrapper.matrix, terms, widths[i / 2], (PetscBool)(i % 2)));
    PetscCall(CheckStep(matrixFree, wrapper.matrix, terms, widths[i / 2], (PetscBool)(i % 2)));
  }
  PetscCall(BJDOperatorDestroy(&assembled));
  PetscCall(BJDOperatorDestroy(&matrixFree));
  PetscCall(MatDestroy(&shell));
  PetscCall(MatDestroy(&wrapper.matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSpace(BJDContext *context, PetscInt localRows, BJDSpace **space)
{
  PetscLayout layout;

  PetscFunctionBegin;
  PetscCall(PetscLayoutCreateFromSizes(PETSC_COMM_WORLD, localRows, PETSC_DECIDE, 1, &layout));
  PetscCall(BJDSpaceCreate(context, layout, space));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BetweenSpaces(void)
{
  /* Spread out; all on rank 0, which has no fine rows; a halo that is worth reading in place. */
  const PetscInt fineRows[] = {50 + PetscGlobalRank,
                               PetscGlobalRank || PetscGlobalSize == 1 ? 60 : 0, 3100};
  const PetscInt coarseRows[] = {9 - PetscGlobalRank % 3, PetscGlobalRank ? 0 : 5, 1500};
  BJDSpace *fine, *coarse;
  Stage stage;

  PetscFunctionBegin;
  PetscCall(StageBegin(GENERAL, 3, PETSC_FALSE, &stage));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(fineRows); i++) {
    PetscCall(CreateSpace(stage.context, fineRows[i], &fine));
    PetscCall(CreateSpace(stage.context, coarseRows[i], &coarse));
    PetscCall(CheckBetween(fine, coarse));
    PetscCall(CheckBetween(coarse, fine));
    PetscCall(BJDSpaceDestroy(&fine));
    PetscCall(BJDSpaceDestroy(&coarse));
  }
  PetscCall(StageEnd(&stage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Most entries belong to other ranks, whose rows the CPUs of a node then read in place. */
static PetscErrorCode LargeHalo(void)
{
  BJDOperator *op;
  BJDSpace *space;
  Stage stage;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(StageBegin(GENERAL, 3, PETSC_FALSE, &stage));
  PetscCall(CreateSpace(stage.context, 4001 + 500 * PetscGlobalRank, &space));
  PetscCall(CreateRectangle(space, space, &matrix));
  PetscCall(BJDOperatorCreate(space, matrix, &op));
  Expect(op->neighbours || stage.context->ranksOnNode == 1 ||
             stage.context->device != BJD_DEVICE_CPU,
         "the halo is copied");
  for (size_t i = 0; i < 2 * PETSC_STATIC_ARRAY_LENGTH(widths); i++)
    PetscCall(CheckStep(op, matrix, i % 3 ? ALL_TERMS : 0, widths[i / 2], (PetscBool)(i % 2)));
  PetscCall(BJDOperatorDestroy(&op));
  PetscCall(MatDestroy(&matrix));
  PetscCall(BJDSpaceDestroy(&space));
  PetscCall(StageEnd(&stage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MisuseBetweenSpaces(void)
{
  const BJDComplex one = 1;
  BJDOperator *op, *refused;
  BJDSpace *coarse, *other;
  BJDFingerprint print;
  PetscBool hermitian;
  BJDBlock x, y;
  Stage stage;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(StageBegin(GENERAL, 3, PETSC_FALSE, &stage));
  PetscCall(CreateSpace(stage.context, 2, &coarse));
  PetscCall(CreateSpace(stage.context, PetscGlobalRank ? 2 : 3, &other));
  PetscCall(CreateRectangle(stage.space, coarse, &matrix));
  PetscCall(BJDOperatorCreateBetween(stage.space, coarse, matrix, &op));
  PetscCall(BJDBlockCreate(stage.space, 1, PETSC_FALSE, &x));
  PetscCall(BJDBlockCreate(coarse, 1, PETSC_FALSE, &y));
  PetscCall(ExpectError(Catch() || BJDOperatorCreateBetween(stage.space, other, matrix, &refused),
                        "not laid out"));
  PetscCall(ExpectError(Catch() || BJDOperatorStep(op, &(BJDStep){.x = x, .y = y, .ofX = &one}),
                        "no shift"));
  PetscCall(ExpectError(Catch() || BJDOperatorApply(op, y, x), "not of the space"));
  PetscCall(ExpectError(Catch() || BJDOperatorSurvey(op), "no spectrum"));
  PetscCall(ExpectError(Catch() || BJDOperatorLooksHermitian(op, 0, PETSC_FALSE, &hermitian),
                        "no symmetry"));
  PetscCall(ExpectError(Catch() || BJDOperatorFingerprint(op, &print), "no fingerprint"));
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&y));
  PetscCall(BJDOperatorDestroy(&op));
  PetscCall(MatDestroy(&matrix));
  PetscCall(BJDSpaceDestroy(&coarse));
  PetscCall(BJDSpaceDestroy(&other));
  PetscCall(StageEnd(&stage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  BJDOperator *op;
  BJDComplex factor;
} Multiple;

static PetscErrorCode ApplyMultiple(void *data, BJDBlock x, BJDBlock y)
{
  const Multiple *multiple = data;
  BJDComplex factors[BJD_MAX_WIDTH];

  for (PetscInt j = 0; j < y.width; j++) factors[j] = multiple->factor;
  return BJDOperatorStep(multiple->op, &(BJDStep){.x = x, .y = y, .ofProduct = factors});
}

static PetscErrorCode CallbackSteps(void)
{
  BJDOperator *op;
  BJDBlock x, y;
  Stage stage;

  PetscFunctionBegin;
  PetscCall(StageBegin(GENERAL, 5, PETSC_TRUE, &stage));
  Multiple same = {stage.A, 1};
  PetscCall(BJDOperatorCreateCallback(stage.space, ApplyMultiple, &same, PETSC_FALSE, &op));
  for (int i = 0; i < 4 * (ALL_TERMS + 1); i++) {
    op->scale = i % 2 ? 0.25 : 1;
    PetscCall(CheckStep(op, stage.trial.A, i / 4, widths[i % 5 + 1], (PetscBool)(i / 2 % 2)));
  }

  /* A plain product costs what the callback does, and no more. */
  const double inner = BJDOperatorSeconds(stage.A, 4, PETSC_TRUE);
  op->scale = 1;
  PetscCall(BJDBlockCreate(stage.space, 4, PETSC_TRUE, &x));
  PetscCall(BJDBlockCreateLike(x, &y));
  PetscCall(BJDBlockRandom(x));
  PetscCall(BJDAccountReset(stage.context));
  PetscCall(BJDOperatorApply(op, x, y));
  Expect(stage.context->account.work == inner, "the work is %g, not %g",
         stage.context->account.work, inner);
  Expect(BJDOperatorSeconds(op, 4, PETSC_TRUE) == inner,
         "the forecast is not the last step's work");

  same.op = op;
  PetscCall(ExpectError(Catch() || BJDOperatorApply(op, x, y), "nested too deeply"));
  while (stage.context->account.depth) PetscCall(BJDPhaseEnd(stage.context));
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&y));
  PetscCall(BJDOperatorDestroy(&op));
  PetscCall(StageEnd(&stage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A callback looks like a shell of the same matrix, at any magnitude. */
static PetscErrorCode CallbackSurvey(void)
{
  static const double factors[] = {1, 1e250, 1e-250, 0};
  BJDFingerprint expected, found;
  BJDOperator *op, *model;
  Stage stage;
  Mat shell;

  PetscFunctionBegin;
  PetscCall(StageBegin(DEFINITE, 4, PETSC_FALSE, &stage));
  Wrapper wrapper = {.matrix = stage.trial.A};
  Multiple multiple = {stage.A, 1};
  PetscCall(WrapAsShell(&wrapper, PETSC_FALSE, &shell));
  PetscCall(BJDOperatorCreate(stage.space, shell, &model));
  PetscCall(BJDOperatorCreateCallback(stage.space, ApplyMultiple, &multiple, PETSC_TRUE, &op));
  PetscCall(BJDOperatorSurvey(model));
  PetscCall(BJDOperatorFingerprint(model, &expected));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(factors); i++) {
    const double norm = factors[i] * model->profile.norm / model->scale;
    multiple.factor = factors[i];
    stage.context->stream = 0;
    PetscCall(BJDOperatorSurvey(op));
    Expect(fabs(op->profile.norm / op->scale - norm) <= 1e-12 * norm, "the norm is %g, not %g",
           op->profile.norm / op->scale, norm);
    Expect(norm == 0 || ilogb(op->profile.norm) == 0, "the scaled norm is %g", op->profile.norm);
    Expect(op->profile.hermitian && op->profile.skew == 0, "the symmetry is lost");
    PetscCall(BJDOperatorFingerprint(op, &found));
    Expect(BJDFingerprintsMatch(&expected, &found, 0) == (factors[i] == 1),
           "the fingerprint of %g A", factors[i]);
  }
  multiple.factor = NAN;
  PetscCall(ExpectError(Catch() || BJDOperatorSurvey(op), "NaN or infinity"));
  PetscCall(BJDOperatorDestroy(&op));
  PetscCall(BJDOperatorDestroy(&model));
  PetscCall(MatDestroy(&shell));
  PetscCall(StageEnd(&stage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return RunTests(argc, argv,
                  (Test[]){{"even", EvenRows},
                           {"empty-rank", EmptyRank},
                           {"between", BetweenSpaces},
                           {"large-halo", LargeHalo},
                           {"misuse", MisuseBetweenSpaces},
                           {"callback-steps", CallbackSteps},
                           {"callback-survey", CallbackSurvey},
                           {0}});
}
