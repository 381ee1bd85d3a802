/* Which Mats hold an array, and the way from it to sparse rows. */
#include "block/array.h"
#include "base/new_rows.h"
#include "block/host_rows.h"

enum { FULLNESS_SAMPLES = 1024 }; /* trial */

static PetscErrorCode FreeArray(Mat mat)
{
  BJDArray *array;

  PetscCall(MatShellGetContext(mat, &array));
  return PetscFree(array);
}

PetscErrorCode BJDMatCreateArray(MPI_Comm comm, BJDArray array, PetscInt ownColumns, Mat *mat)
{
  BJDArray *copy;

  PetscFunctionBegin;
  PetscCall(PetscNew(&copy));
  *copy = array;
  PetscCall(
      MatCreateShell(comm, array.rows, ownColumns, PETSC_DETERMINE, array.columns, copy, mat));
  PetscCall(MatShellSetOperation(*mat, MATOP_DESTROY, (void (*)(void))FreeArray));
  PetscCall(PetscObjectComposeFunction((PetscObject)*mat, "BJDArray_C", FreeArray));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMatGetArray(Mat mat, BJDArray *array)
{
  static const PetscScalar nothing = 0; /* for a rank without rows */
  PetscErrorCode (*own)(Mat) = NULL;
  const PetscScalar *values;
  PetscBool dense, aij;
  PetscInt lead;
  BJDHostRows a;

  PetscFunctionBegin;
  *array = (BJDArray){.isComplex = BJD_PARTS == 2};
  PetscCall(MatGetLocalSize(mat, &array->rows, NULL));
  PetscCall(MatGetSize(mat, NULL, &array->columns));
  PetscCall(PetscObjectQueryFunction((PetscObject)mat, "BJDArray_C", &own));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)mat, &dense, MATSEQDENSE, MATMPIDENSE, ""));
  PetscCall(PetscObjectTypeCompare((PetscObject)mat, MATSEQAIJ, &aij));
  if (own) {
    const BJDArray *kept;
    PetscCall(MatShellGetContext(mat, (void *)&kept));
    *array = *kept;
  } else if (dense) {
    PetscCall(MatDenseGetLDA(mat, &lead));
    PetscCall(MatDenseGetArrayRead(mat, &values));
    array->values = values ? values : &nothing;
    array->lead = (size_t)PetscMax(lead, 1);
    PetscCall(MatDenseRestoreArrayRead(mat, &values));
  } else if (aij) {
    PetscCall(BJDMatGetHostRows(mat, &a));
    if (a.parts->offsets[a.rows] == (double)array->rows * (double)array->columns)
      array->values = a.parts->values;
    array->lead = (size_t)array->columns;
    array->byRows = PETSC_TRUE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDArrayIsMostlyFull(MPI_Comm comm, BJDArray array, PetscBool *full)
{
  double excess = 0; /* of nonzeros over zeros */

  PetscFunctionBegin;
  for (PetscInt k = 0; k < FULLNESS_SAMPLES && array.rows; k++) {
    const PetscInt row = (PetscInt)((double)k / FULLNESS_SAMPLES * (double)array.rows);
    excess += BJDArrayEntry(array, row, BJDSamplePlace(k, array.columns)) != 0 ? 1 : -1;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &excess, 1, MPI_DOUBLE, MPI_SUM, comm));
  *full = excess > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts the nonzeros of each row into the offsets; or, with room for them, stores them there and
   moves the offsets on by a row. Entries are read in the order of the memory. */
static void Sweep(BJDArray array, PetscInt first, PetscInt end, PetscBool stores, BJDNewRows *made)
{
  for (PetscInt line = 0; line < BJDArrayLines(array); line++)
    for (PetscInt k = 0; k < BJDArrayLength(array); k++) {
      const PetscInt i = array.byRows ? line : k, j = array.byRows ? k : line;
      const PetscScalar value = BJDArrayEntry(array, i, j);
      const int p = j < first || j >= end;
      if (value == 0) continue;
      const PetscInt place = made->offsets[p][i + 1]++;
      if (stores) made->columns[p][place] = p ? j : j - first;
      if (stores && made->values[p]) made->values[p][place] = value;
    }
}

PetscErrorCode BJDArrayToAij(Mat mat, Mat *aij)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)mat);
  size_t room[2] = {0, 0};
  BJDNewRows *made;
  PetscInt first, end;
  BJDArray array;

  PetscFunctionBegin;
  PetscCall(BJDMatGetArray(mat, &array));
  PetscCall(MatGetOwnershipRangeColumn(mat, &first, &end));
  PetscCall(BJDNewRowsCreate(array.rows, room, &made));
  Sweep(array, first, end, PETSC_FALSE, made);
  for (int p = 0; p < 2; p++)
    for (PetscInt i = 0; i < array.rows; i++) {
      const PetscInt length = made->offsets[p][i + 1];
      made->offsets[p][i + 1] = (PetscInt)room[p];
      room[p] += (size_t)length;
    }
  PetscCheck(room[0] < PETSC_MAX_INT && room[1] < PETSC_MAX_INT, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "This question needs a dense matrix as a sparse one, and it has too many entries");
  const PetscBool borrows =
      array.byRows && BJDArrayIsNative(array) && room[0] == (size_t)array.rows * array.lead;
  for (int p = 0; p < 2; p++) {
    PetscCall(PetscFree(made->columns[p]));
    PetscCall(PetscFree(made->values[p]));
    PetscCall(PetscMalloc1(room[p] + 1, &made->columns[p]));
    if (p || !borrows) PetscCall(PetscMalloc1(room[p] + 1, &made->values[p]));
  }
  Sweep(array, first, end, PETSC_TRUE, made);
  BJDNewRows *const owned = made;
  if (borrows) owned->values[0] = (PetscScalar *)array.values;
  PetscCall(BJDNewRowsFinish(comm, array.rows, end - first, &made, aij));
  if (borrows) owned->values[0] = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
