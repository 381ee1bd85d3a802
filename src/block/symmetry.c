#include "block/symmetry.h"
#include "base/tuning.h"
#include "block/rows.h"

/* A^H - A, and for this rank's rows the sums of moduli in it and in A^H. */
typedef struct {
  Mat matrix;
  double *sums, *columnSums;
} SkewPart;

static PetscErrorCode SkewPartCreate(const BJDOperator *op, SkewPart *skew)
{
  const PetscInt rows = op->space->rows;
  PetscScalar *diagonal;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(rows, &skew->sums, rows, &skew->columnSums));
  PetscCall(PetscMalloc1(rows, &diagonal));
  PetscCall(MatHermitianTranspose(op->aij, MAT_INITIAL_MATRIX, &skew->matrix));
  PetscCall(BJDMatGetRowData(skew->matrix, diagonal, skew->columnSums));
  PetscCall(MatAXPY(skew->matrix, -1, op->aij, UNKNOWN_NONZERO_PATTERN));
  PetscCall(BJDMatGetRowData(skew->matrix, diagonal, skew->sums));
  PetscCall(PetscFree(diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SkewPartDestroy(SkewPart *skew)
{
  PetscCall(MatDestroy(&skew->matrix));
  return PetscFree2(skew->sums, skew->columnSums);
}

/* What ranks an entry, the weightiest first. The last is only carried along. */
enum { BEYOND_ROUNDING, SIZE, MINUS_USER_ROW, ROW, KEYS };

static PetscBool Precedes(const double a[KEYS], const double b[KEYS])
{
  int k = 0;

  while (k < ROW && a[k] == b[k]) k++;
  return a[k] > b[k];
}

/* The largest entry in a column, or in all if that is negative. */
static PetscErrorCode FindLargest(const BJDSpace *space, const SkewPart *skew, PetscInt column,
                                  double best[KEYS])
{
  double own[KEYS] = {-1};

  PetscFunctionBegin;
  for (PetscInt i = 0; i < space->rows; i++) {
    const PetscInt row = space->firstRow + i, *columns;
    const PetscScalar *values;
    PetscInt count;
    double key[KEYS] = {0, 0, -(double)(space->userNumbers ? space->userNumbers[i] : row),
                        (double)row};
    PetscCall(MatGetRow(skew->matrix, row, &count, &columns, &values));
    for (PetscInt k = 0; k < count; k++)
      if (column < 0 || columns[k] == column)
        key[SIZE] = PetscMax(key[SIZE], PetscAbsScalar(values[k]));
    PetscCall(MatRestoreRow(skew->matrix, row, &count, &columns, &values));
    key[BEYOND_ROUNDING] = column < 0 && key[SIZE] > assemblyAsymmetry * skew->columnSums[i];
    if (Precedes(key, own)) PetscCall(PetscArraycpy(own, key, KEYS));
  }
  PetscBool leads = PETSC_TRUE;
  for (int k = 0; k < KEYS; k++) {
    best[k] = leads ? own[k] : -INFINITY;
    PetscCall(BJDReduce(space->context, &best[k], 1, MPI_MAX));
    leads = leads && best[k] == own[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorLargestAsymmetry(BJDOperator *op, BJDAsymmetry *largest)
{
  double entry[KEYS], mirror[KEYS];
  SkewPart skew;

  PetscFunctionBegin;
  PetscCall(SkewPartCreate(op, &skew));
  PetscCall(FindLargest(op->space, &skew, -1, entry));
  /* The rank with the mirror image knows the user's number of the column. */
  PetscCall(FindLargest(op->space, &skew, (PetscInt)entry[ROW], mirror));
  PetscCall(SkewPartDestroy(&skew));
  const PetscInt i = (PetscInt)-entry[MINUS_USER_ROW], j = (PetscInt)-mirror[MINUS_USER_ROW];
  *largest = (BJDAsymmetry){entry[SIZE], PetscMin(i, j), PetscMax(i, j)};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* weights <- (size of each row)^-1/2, from the products with random columns. A row that cancels to
   rounding errors must not be blown up to the size of the others. */
static PetscErrorCode Equilibrate(BJDBlock products, double **weights)
{
  BJDSpace *space = products.space;
  double *sizes, logs[2] = {0, 0}; /* their sum and number */
  PetscScalar *columns;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(space->rows, &sizes, (size_t)space->rows * products.width, &columns));
  PetscCall(BJDBlockToHost(products, columns));
  for (PetscInt i = 0; i < space->rows; i++) {
    for (PetscInt j = 0; j < products.width; j++)
      sizes[i] += PetscAbsScalar(columns[(size_t)j * space->rows + i]);
    if (sizes[i] > 0) logs[0] += log(sizes[i]), logs[1]++;
  }
  PetscCall(BJDReduce(space->context, logs, 2, MPI_SUM));
  const double least = cancelledRow * exp(logs[0] / PetscMax(logs[1], 1));
  for (PetscInt i = 0; i < space->rows; i++) sizes[i] = 1 / sqrt(PetscMax(sizes[i], least));
  PetscCall(BJDSpaceTakeWeights(space, sizes, weights));
  PetscCall(PetscFree2(sizes, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For random x and y whose entries have the variance v, the mean of |x^H S y|^2 is v^2 |S|^2, and
   that of |A x|^2 is v |A|^2. */
static PetscErrorCode CompareProducts(BJDBlock x, BJDBlock products, PetscReal share,
                                      PetscBool *hermitian)
{
  const PetscReal variance = BJD_PARTS / 3.0;
  PetscReal norms[SYMMETRY_SAMPLES], skew = 0, whole = 0;
  BJDDense H;

  PetscFunctionBegin;
  PetscCall(BJDBlockGram(x, products, &H));
  PetscCall(BJDBlockNorms(products, NULL, norms));
  for (PetscInt j = 0; j < x.width; j++)
    for (PetscInt i = 0; i < j; i++) {
      skew = hypot(skew, PetscAbsScalar(BJD_AT(H, i, j) - PetscConj(BJD_AT(H, j, i))));
      whole = hypot(whole, norms[j]);
    }
  PetscCheck(isfinite(skew), x.space->context->comm, PETSC_ERR_FP,
             "The operator returned NaN or infinity");
  *hermitian = skew <= share * sqrt(variance) * whole;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorLooksHermitian(BJDOperator *op, PetscReal share, PetscBool evenly,
                                         PetscBool *hermitian)
{
  BJDBlock x, weighted, products;
  double *weights;

  PetscFunctionBegin;
  PetscCall(BJDOperatorCheckOneSpace(op, "symmetry"));
  PetscCall(BJDBlockCreateSamples(op->space, SYMMETRY_SAMPLES, &x));
  PetscCall(BJDBlockCreateLike(x, &products));
  PetscCall(BJDOperatorApply(op, x, products));
  PetscCall(CompareProducts(x, products, share, hermitian));
  if (*hermitian && evenly) { /* once more with D A D, in which large rows hide no small ones */
    PetscCall(Equilibrate(products, &weights));
    PetscCall(BJDBlockCreateLike(x, &weighted));
    PetscCall(BJDBlockWeigh(x, weights, weighted));
    PetscCall(BJDOperatorApply(op, weighted, products));
    PetscCall(BJDBlockWeigh(products, weights, products));
    PetscCall(CompareProducts(x, products, printedAsymmetry, hermitian));
    PetscCall(BJDBlockDestroy(&weighted));
    BJDSpaceReturn(op->space, &weights);
  }
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&products));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorIsNearlyHermitian(BJDOperator *op, PetscBool *nearly)
{
  PetscBool differs = PETSC_FALSE;
  SkewPart skew;

  PetscFunctionBegin;
  *nearly = op->profile.hermitian;
  if (*nearly || op->profile.marked) PetscFunctionReturn(PETSC_SUCCESS);
  if (!op->aij)
    PetscFunctionReturn(BJDOperatorLooksHermitian(op, printedAsymmetry, PETSC_TRUE, nearly));
  /* No matrix that passes the test below gives such a sample, so most need no transpose. */
  if (op->profile.skew > printedAsymmetry * op->profile.norm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SkewPartCreate(op, &skew));
  for (PetscInt i = 0; i < op->space->rows; i++)
    if (skew.sums[i] > printedAsymmetry * skew.columnSums[i]) differs = PETSC_TRUE;
  PetscCall(SkewPartDestroy(&skew));
  PetscCall(BJDAny(op->space->context, &differs));
  *nearly = !differs;
  PetscFunctionReturn(PETSC_SUCCESS);
}
