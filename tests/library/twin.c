#include "twin.h"

PetscErrorCode StageBegin(Kind kind, PetscInt size, PetscBool emptyRank, Stage *stage)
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

PetscErrorCode StageEnd(Stage *stage)
{
  PetscFunctionBegin;
  PetscCall(BJDOperatorDestroy(&stage->A));
  PetscCall(BJDOperatorDestroy(&stage->B));
  PetscCall(BJDSpaceDestroy(&stage->space));
  PetscCall(BJDContextDestroy(&stage->context));
  PetscCall(TrialEnd(&stage->trial));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Download(BJDBlock block, Vec **columns)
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

PetscErrorCode TwinCreate(BJDSpace *space, PetscInt width, PetscBool single, Twin *twin)
{
  const PetscInt offset = width % 3;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(space, offset + width, single, &twin->owner));
  PetscCall(BJDBlockRandom(twin->owner));
  twin->block = BJDColumns(twin->owner, offset, offset + width);
  PetscCall(Download(twin->block, &twin->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TwinEnd(const char *operation, Twin *twin)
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

PetscErrorCode CheckStep(BJDOperator *op, Mat matrix, int terms, PetscInt width, PetscBool single)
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
