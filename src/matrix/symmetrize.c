/* A Hermitian matrix from one triangle, or from two that differ. */
#include "matrix/assembly.h"
#include "matrix/matrix.h"

/* Triangles that differ by less than this share of the largest entry differ by rounding. */
static const double roundingShare = 1e-5;
/* No export of four digits or more is off by this share of a row's largest entry. */
static const double plainShare = 2e-3;

PetscErrorCode FindTriangles(const LocalCsr *csr, bool *below, bool *above)
{
  bool found[2] = {false, false};

  PetscFunctionBegin;
  for (PetscInt i = 0; i < csr->rows && !(found[0] && found[1]); i++)
    for (PetscInt k = csr->start[i], row = csr->firstRow + i; k < csr->start[i + 1]; k++)
      if (csr->column[k] != row && csr->value[k] != 0) found[csr->column[k] > row] = true;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, found, 2, MPI_C_BOOL, MPI_LOR, csr->comm));
  *below = found[0];
  *above = found[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares each entry with its mirror, on the scale of its own row, whose units may be any. */
static PetscErrorCode CompareRow(Mat A, Mat transpose, PetscInt row, bool found[3])
{
  const PetscInt *columns, *mirrorColumns;
  const PetscScalar *values, *mirrors;
  PetscInt count, mirrorCount;
  double largest = 0, difference = 0;

  PetscFunctionBegin;
  PetscCall(MatGetRow(A, row, &count, &columns, &values));
  PetscCall(MatGetRow(transpose, row, &mirrorCount, &mirrorColumns, &mirrors));
  for (PetscInt k = 0, m = 0; k < count; k++) {
    while (m < mirrorCount && mirrorColumns[m] < columns[k]) m++;
    const double size = PetscAbsScalar(values[k]);
    const bool mirrored = m < mirrorCount && mirrorColumns[m] == columns[k];
    if (columns[k] != row && size > 0) found[columns[k] > row] = true;
    largest = fmax(largest, size);
    difference = fmax(difference, fabs(size - (mirrored ? PetscAbsScalar(mirrors[m]) : 0)));
  }
  found[2] |= difference > plainShare * largest && largest > 0;
  PetscCall(MatRestoreRow(transpose, row, &mirrorCount, &mirrorColumns, &mirrors));
  PetscCall(MatRestoreRow(A, row, &count, &columns, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IsPlainlyUnsymmetric(Mat A, bool *unsymmetric)
{
  bool found[3] = {false, false, false}; /* below, above, a difference */
  PetscInt begin, end;
  Mat transpose;

  PetscFunctionBegin;
  PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &transpose));
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  for (PetscInt row = begin; row < end; row++) PetscCall(CompareRow(A, transpose, row, found));
  PetscCall(MatDestroy(&transpose));
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, found, 3, MPI_C_BOOL, MPI_LOR, PetscObjectComm((PetscObject)A)));
  *unsymmetric = found[0] && found[1] && found[2];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static MatrixEntry Unchanged(MatrixEntry entry)
{
  return entry;
}

/* Each entry of the mean is one commutative sum of two halves, so it is exactly Hermitian. */
static MatrixEntry ShareOfMean(MatrixEntry entry)
{
  entry.value = entry.row == entry.column ? PetscRealPart(entry.value) : entry.value / 2;
  return entry;
}

static PetscErrorCode RoundingLevel(const LocalCsr *csr, double *level)
{
  PetscFunctionBegin;
  *level = 0;
  for (PetscInt k = 0; k < csr->start[csr->rows]; k++)
    *level = fmax(*level, roundingShare * PetscAbsScalar(csr->value[k]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, level, 1, MPI_DOUBLE, MPI_MAX, csr->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MirrorTriangle(const char *name, LocalCsr *csr)
{
  Fault fault = {0};
  double level = 0;

  PetscFunctionBegin;
  PetscCall(RoundingLevel(csr, &level));
  for (PetscInt i = 0; i < csr->rows; i++)
    for (PetscInt k = csr->start[i], row = csr->firstRow + i; k < csr->start[i + 1]; k++)
      if (csr->column[k] == row && fabs(PetscImaginaryPart(csr->value[k])) > level)
        FaultSet(&fault, 0,
                 "-symmetrize mirror makes a Hermitian matrix, but the diagonal is complex in row "
                 "%" PetscInt_FMT "; for a complex symmetric one, write symmetric in the banner",
                 row + 1);
  PetscCall(FaultRaise(csr->comm, PETSC_ERR_ARG_WRONG, name, &fault));
  PetscCall(AssemblyRebuild(csr, Unchanged, MIRROR_HERMITIAN, name, csr));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a pencil, only one matrix may be in need of the mirror. The other must be Hermitian as it is.
 */
static PetscErrorCode RequireMirrored(const char *name, LocalCsr *csr)
{
  Fault fault = {0};
  LocalCsr mean;
  double level = 0;

  PetscFunctionBegin;
  PetscCall(RoundingLevel(csr, &level));
  PetscCall(AssemblyRebuild(csr, ShareOfMean, MIRROR_HERMITIAN, name, &mean));
  for (PetscInt i = 0; i < csr->rows; i++)
    for (PetscInt k = csr->start[i], m = mean.start[i]; k < csr->start[i + 1]; k++) {
      while (mean.column[m] < csr->column[k]) m++;
      if (2 * PetscAbsScalar(csr->value[k] - mean.value[m]) > level)
        FaultSet(&fault, 0,
                 "-symmetrize mirror needs one triangle, but the file holds two, which differ in "
                 "row %" PetscInt_FMT ", column %" PetscInt_FMT "; -symmetrize mean averages them",
                 csr->firstRow + i + 1, csr->column[k] + 1);
    }
  PetscCall(LocalCsrDestroy(&mean));
  PetscCall(FaultRaise(csr->comm, PETSC_ERR_ARG_WRONG, name, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Symmetrize(Symmetrization how, const char *name, LocalCsr *csr)
{
  bool below = false, above = false;

  PetscFunctionBegin;
  if (how == SYMMETRIZE_MEAN)
    PetscCall(AssemblyRebuild(csr, ShareOfMean, MIRROR_HERMITIAN, name, csr));
  if (how != SYMMETRIZE_MIRROR) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FindTriangles(csr, &below, &above));
  PetscCall(below && above ? RequireMirrored(name, csr) : MirrorTriangle(name, csr));
  PetscFunctionReturn(PETSC_SUCCESS);
}
