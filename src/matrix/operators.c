/* The transpose of a matrix, and the Laplacians of the graph whose weights it holds. */
#include "matrix/assembly.h"
#include "matrix/matrix.h"
#include <petscsf.h>

static MatrixEntry Transposed(MatrixEntry entry)
{
  return (MatrixEntry){entry.column, entry.row, entry.value};
}

/* L = D - W, where D holds the row sums of W without its diagonal. That entry ends each row. */
static PetscErrorCode FormLaplacian(LocalCsr *csr, Fault *fault)
{
  LocalCsr weights = *csr;
  const int64_t most = (int64_t)weights.start[weights.rows] + weights.rows;
  PetscInt stored = 0;

  PetscFunctionBegin;
  if (most > PETSC_MAX_INT) {
    FaultManyEntries(fault, most);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(LocalCsrCreate(weights.comm, weights.globalRows, weights.globalColumns, csr));
  PetscCall(LocalCsrReserve(csr, most));
  for (PetscInt i = 0; i < csr->rows; i++) {
    const PetscInt row = csr->firstRow + i;
    PetscScalar degree = 0;
    for (PetscInt k = weights.start[i]; k < weights.start[i + 1]; k++) {
      if (weights.column[k] == row || weights.value[k] == 0) continue;
      if (PetscImaginaryPart(weights.value[k]) != 0)
        FaultSet(fault, 0,
                 "a Laplacian needs real weights, and row %" PetscInt_FMT " has a complex one",
                 row + 1);
      degree += weights.value[k];
      csr->column[stored] = weights.column[k];
      csr->value[stored++] = -weights.value[k];
    }
    if (PetscIsInfOrNanScalar(degree))
      FaultSet(fault, 0, "the weights of row %" PetscInt_FMT " sum to infinity", row + 1);
    csr->column[stored] = row;
    csr->value[stored++] = degree;
    csr->start[i + 1] = stored;
  }
  PetscCall(LocalCsrDestroy(&weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For each stored entry, the number that belongs to its column. */
static PetscErrorCode GatherByColumn(const LocalCsr *csr, const PetscReal *ofRow,
                                     PetscReal *ofEntry)
{
  PetscLayout layout;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(PetscLayoutCreateFromSizes(csr->comm, csr->rows, csr->globalRows, 1, &layout));
  PetscCall(PetscSFCreate(csr->comm, &sf));
  PetscCall(PetscSFSetGraphLayout(sf, layout, csr->start[csr->rows], NULL, PETSC_USE_POINTER,
                                  csr->column));
  PetscCall(PetscSFBcastBegin(sf, MPIU_REAL, ofRow, ofEntry, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, MPIU_REAL, ofRow, ofEntry, MPI_REPLACE));
  PetscCall(PetscSFDestroy(&sf));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* D^(-1/2) L D^(-1/2). A vertex without edges keeps a zero row, so that each component of the
   graph has one zero eigenvalue. */
static PetscErrorCode Normalize(LocalCsr *csr, Fault *fault)
{
  PetscReal *root, *columnRoot;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(csr->rows, &root, csr->start[csr->rows], &columnRoot));
  for (PetscInt i = 0; i < csr->rows; i++) {
    const PetscInt diagonal = csr->start[i + 1] - 1;
    const PetscReal degree = PetscRealPart(csr->value[diagonal]);
    if (degree <= 0 && diagonal > csr->start[i])
      FaultSet(fault, 0,
               "a normalized Laplacian needs positive degrees, and the weights of row "
               "%" PetscInt_FMT " sum to %g",
               csr->firstRow + i + 1, (double)degree);
    root[i] = degree > 0 ? PetscSqrtReal(degree) : 1;
    csr->value[diagonal] = degree > 0;
  }
  PetscCall(GatherByColumn(csr, root, columnRoot));
  /* One commutative product keeps a symmetric graph's matrix exactly symmetric. */
  for (PetscInt i = 0; i < csr->rows; i++)
    for (PetscInt k = csr->start[i]; k < csr->start[i + 1] - 1; k++)
      csr->value[k] /= root[i] * columnRoot[k];
  PetscCall(PetscFree2(root, columnRoot));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ApplyMatrixOperator(MatrixOperator kind, const char *name, LocalCsr *csr)
{
  Fault fault = {0};

  PetscFunctionBegin;
  if (kind == OPERATOR_TRANSPOSE) {
    const PetscInt rows = csr->globalRows;
    csr->globalRows = csr->globalColumns, csr->globalColumns = rows;
    PetscCall(AssemblyRebuild(csr, Transposed, MIRROR_NONE, name, csr));
  }
  if (kind == OPERATOR_MATRIX || kind == OPERATOR_TRANSPOSE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormLaplacian(csr, &fault));
  PetscCall(FaultRaise(csr->comm, PETSC_ERR_ARG_WRONG, name, &fault));
  if (kind == OPERATOR_NORMALIZED_LAPLACIAN) PetscCall(Normalize(csr, &fault));
  PetscCall(LocalCsrSort(csr, &fault));
  PetscCall(FaultRaise(csr->comm, PETSC_ERR_ARG_WRONG, name, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}
