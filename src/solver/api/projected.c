/* The operator of the correction equation, as a MatShell over the solver's kernels. */
#include "block/operator.h"

typedef struct {
  BJDContext *context;
  BJDSpace *space;
  BJDOperator *A;
  BJDBlock V, x, y;
  BJDComplex minusShift;
} Projected;

static PetscErrorCode Multiply(Mat shell, Vec x, Vec y)
{
  Projected *p;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(shell, &p));
  PetscCall(BJDBlockFromVec(x, p->x));
  PetscCall(BJDBlockProjectOut(p->V, p->V, p->x));
  PetscCall(BJDOperatorStep(p->A, &(BJDStep){.x = p->x, .y = p->y, .ofX = &p->minusShift}));
  PetscCall(BJDBlockProjectOut(p->V, p->V, p->y));
  PetscCall(BJDBlockToVec(p->y, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(Mat shell)
{
  Projected *p;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(shell, &p));
  PetscCall(BJDBlockDestroy(&p->V));
  PetscCall(BJDBlockDestroy(&p->x));
  PetscCall(BJDBlockDestroy(&p->y));
  PetscCall(BJDOperatorDestroy(&p->A));
  PetscCall(BJDSpaceDestroy(&p->space));
  PetscCall(BJDContextDestroy(&p->context));
  PetscCall(PetscFree(p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMatCreateProjected(Mat A, PetscScalar shift, PetscInt count, Vec vectors[],
                                     Mat *projected)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  PetscInt rows, columns, localRows;
  PetscBool copyable;
  PetscLayout layout;
  VecType type;
  Projected *p;
  Mat own = A;

  PetscFunctionBegin;
  PetscCall(MatGetSize(A, &rows, &columns));
  PetscCheck(rows == columns, comm, PETSC_ERR_ARG_SIZ, "The matrix must be square");
  PetscCheck(count >= 0, comm, PETSC_ERR_ARG_OUTOFRANGE, "The count of vectors is negative");
  PetscCall(MatGetLocalSize(A, &localRows, NULL));
  PetscCall(MatGetVecType(A, &type));
  PetscCall(PetscNew(&p));
  p->minusShift = -shift;
  PetscCall(MatCreateShell(comm, localRows, localRows, rows, rows, p, projected));
  PetscCall(MatShellSetOperation(*projected, MATOP_MULT, (void (*)(void))Multiply));
  PetscCall(MatShellSetOperation(*projected, MATOP_DESTROY, (void (*)(void))Destroy));
  PetscCall(MatShellSetVecType(*projected, type));
  /* The kernels borrow an AIJ matrix's arrays, which a later assembly might move. */
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)A, &copyable, MATSEQAIJ, MATMPIAIJ, ""));
  PetscCall(copyable ? MatDuplicate(A, MAT_COPY_VALUES, &own)
                     : PetscObjectReference((PetscObject)A));
  PetscCall(
      BJDContextCreate(own, strstr(type, "cuda") ? BJD_DEVICE_AUTO : BJD_DEVICE_CPU, &p->context));
  PetscCall(MatGetLayouts(own, &layout, NULL));
  PetscCall(BJDSpaceCreate(p->context, layout, &p->space));
  PetscCall(BJDOperatorCreate(p->space, own, &p->A));
  PetscCall(MatDestroy(&own));
  PetscCall(BJDBlockCreate(p->space, count, PETSC_FALSE, &p->V));
  PetscCall(BJDBlockCreate(p->space, 1, PETSC_FALSE, &p->x));
  PetscCall(BJDBlockCreate(p->space, 1, PETSC_FALSE, &p->y));
  for (PetscInt j = 0; j < count; j++)
    PetscCall(BJDBlockFromVec(vectors[j], BJDColumns(p->V, j, j + 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
