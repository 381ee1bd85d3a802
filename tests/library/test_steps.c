/* Operators on blocks: between two spaces, with a large halo, and as callbacks. */
#include "block/fingerprint.h"
#include "block/symmetry.h"
#include "twin.h"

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
                  (Test[]){{"between", BetweenSpaces},
                           {"large-halo", LargeHalo},
                           {"misuse", MisuseBetweenSpaces},
                           {"callback-steps", CallbackSteps},
                           {"callback-survey", CallbackSurvey},
                           {0}});
}
