#include "precond/serial.h"

PetscBool BJDSerialFits(const BJDShifted *shifted, const BJDOperator *A, const BJDOperator *B)
{
  const double nonzeros = A->nonzeros + (B ? B->nonzeros : 0);

  return A->aij && (!B || B->aij) && nonzeros < (double)PETSC_MAX_INT / 4 &&
         gatheredCopies * sizeof(PetscScalar) * nonzeros <= shifted->budget.host;
}

/* On the pattern of both matrices. */
static PetscErrorCode Gather(const BJDContext *context, BJDCombination sum, PetscInt rows,
                             Mat *matrix)
{
  Mat *gathered;
  IS all;

  PetscFunctionBegin;
  PetscCall(BJDCombinationAssemble(context, sum, matrix));
  if (context->ranks == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ISCreateStride(PETSC_COMM_SELF, rows, 0, 1, &all));
  PetscCall(MatCreateSubMatrices(*matrix, 1, &all, &all, MAT_INITIAL_MATRIX, &gathered));
  PetscCall(ISDestroy(&all));
  PetscCall(MatDestroy(matrix));
  PetscCall(MatConvert(*gathered, MATSEQAIJ, MAT_INITIAL_MATRIX, matrix));
  PetscCall(MatDestroySubMatrices(1, &gathered));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSerialGather(BJDShifted *shifted, const BJDOperator *A, const BJDOperator *B,
                               BJDSerial *serial)
{
  PetscBool done;

  PetscFunctionBegin;
  *serial =
      (BJDSerial){.shifted = shifted, .rows = A->space->context->rank ? 0 : A->space->globalRows};
  for (PetscInt k = 0; k < (B ? 2 : 1); k++) {
    const BJDCombination sum = {A->aij, B ? B->aij : NULL, k ? 0 : A->scale, k ? B->scale : 0, 0};
    PetscCall(Gather(A->space->context, sum, serial->rows, &serial->matrices[k]));
    PetscCall(MatSeqAIJGetArray(serial->matrices[k], &serial->values[k]));
  }
  PetscCall(MatGetRowIJ(serial->matrices[0], 0, PETSC_FALSE, PETSC_FALSE, &serial->rows,
                        &serial->offsets, &serial->columns, &done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSerialDestroy(BJDSerial *serial)
{
  PetscBool done;

  PetscFunctionBegin;
  if (serial->offsets)
    PetscCall(MatRestoreRowIJ(serial->matrices[0], 0, PETSC_FALSE, PETSC_FALSE, &serial->rows,
                              &serial->offsets, &serial->columns, &done));
  for (PetscInt k = 0; k < 2; k++) {
    if (serial->values[k])
      PetscCall(MatSeqAIJRestoreArray(serial->matrices[k], &serial->values[k]));
    PetscCall(MatDestroy(&serial->matrices[k]));
  }
  *serial = (BJDSerial){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSerialScatter(const BJDSerial *serial, const PetscScalar values[], Mat *matrix)
{
  const BJDSpace *space = serial->shifted->space;
  const MPI_Comm comm = space->userLayout->comm;
  const PetscInt n = serial->rows, most = serial->offsets[n];
  PetscInt *offsets, *columns;
  PetscScalar *kept;
  Mat whole;
  IS own;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(n + 1, &offsets, most + 1, &columns, most + 1, &kept));
  for (PetscInt i = 0, count = 0; i < n; offsets[++i] = count)
    for (PetscInt k = serial->offsets[i]; k < serial->offsets[i + 1]; k++)
      if (values[k] != 0) columns[count] = serial->columns[k], kept[count++] = values[k];
  PetscCall(MatCreate(comm, &whole));
  PetscCall(MatSetSizes(whole, n, n, space->globalRows, space->globalRows));
  PetscCall(MatSetType(whole, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocationCSR(whole, offsets, columns, kept));
  PetscCall(MatMPIAIJSetPreallocationCSR(whole, offsets, columns, kept));
  PetscCall(PetscFree3(offsets, columns, kept));
  PetscCall(ISCreateStride(comm, space->rows, space->firstRow, 1, &own));
  PetscCall(MatCreateSubMatrix(whole, own, own, MAT_INITIAL_MATRIX, matrix));
  PetscCall(MatSetOption(*matrix, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(ISDestroy(&own));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Transfer(BJDBlock x, PetscBool fetching, BJDComplex z[])
{
  const BJDSpace *space = x.space;
  BJDContext *context = space->context;
  const BJDArena mark = context->arena;
  const PetscMPIInt rows = (PetscMPIInt)space->rows;
  PetscMPIInt *counts, *starts;
  PetscScalar *columns;
  BJDComplex *own;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&context->arena, context->ranks, &counts));
  PetscCall(BJDArenaArray(&context->arena, context->ranks + 1, &starts));
  PetscCall(BJDArenaArray(&context->arena, 2 * (size_t)rows, &columns));
  PetscCall(BJDArenaArray(&context->arena, rows, &own));
  PetscCallMPI(MPI_Gather(&rows, 1, MPI_INT, counts, 1, MPI_INT, 0, context->comm));
  for (PetscMPIInt r = 0; r < context->ranks; r++) starts[r + 1] = starts[r] + counts[r];
  if (fetching) {
    PetscCall(BJDBlockToHost(x, columns));
    for (PetscInt i = 0; i < rows; i++)
      own[i] = columns[i] + CMPLX(0, PetscRealPart(columns[rows + i]));
    PetscCallMPI(MPI_Gatherv(own, rows, MPI_C_DOUBLE_COMPLEX, z, counts, starts,
                             MPI_C_DOUBLE_COMPLEX, 0, context->comm));
  } else {
    PetscCallMPI(MPI_Scatterv(z, counts, starts, MPI_C_DOUBLE_COMPLEX, own, rows,
                              MPI_C_DOUBLE_COMPLEX, 0, context->comm));
    for (PetscInt i = 0; i < rows; i++)
      columns[i] = BJDScalarFromComplex(own[i]), columns[rows + i] = cimag(own[i]);
    PetscCall(BJDBlockFromHost(columns, x));
  }
  PetscCall(BJDArenaRewind(&context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSerialFetch(BJDBlock x, BJDComplex z[])
{
  return Transfer(x, PETSC_TRUE, z);
}

PetscErrorCode BJDSerialStore(const BJDComplex z[], BJDBlock x)
{
  return Transfer(x, PETSC_FALSE, (BJDComplex *)z);
}
