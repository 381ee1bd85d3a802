#include "block/symmetry.h"
#include "base/tuning.h"
#include "block/rows.h"

/* derived: of a mean row; eps over it is below printedAsymmetry */
static const double cancelledRow = 1e-10;
enum { SYMMETRY_SAMPLES = 4 }; /* derived: six pairs understate tenfold once in 2e5 times */

/* A^H - A, and for this rank's rows the sums of moduli in it and in A^H. */
typedef struct {
  Mat matrix;
  double *sums, *columnSums;
} SkewPart;

static PetscErrorCode SkewPartCreate(const BJDSpace *space, Mat matrix, SkewPart *skew)
{
  const PetscInt rows = space->rows;
  PetscScalar *diagonal;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(rows, &skew->sums, rows, &skew->columnSums));
  PetscCall(PetscMalloc1(rows, &diagonal));
  PetscCall(MatHermitianTranspose(matrix, MAT_INITIAL_MATRIX, &skew->matrix));
  PetscCall(BJDMatGetRowData(skew->matrix, diagonal, skew->columnSums));
  PetscCall(MatAXPY(skew->matrix, -1, matrix, UNKNOWN_NONZERO_PATTERN));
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
  PetscCall(SkewPartCreate(op->space, op->aij, &skew));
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
  const double usual = exp(logs[0] / PetscMax(logs[1], 1));
  for (PetscInt i = 0; i < space->rows; i++)
    sizes[i] = 1 / sqrt(PetscMax(sizes[i] / usual, cancelledRow));
  PetscCall(BJDSpaceTakeWeights(space, sizes, weights));
  PetscCall(PetscFree2(sizes, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For random x and y whose entries have the variance v, the mean of |x^H S y|^2 is v^2 |S|^2, and
   that of |A x|^2 is v |A|^2. */
static PetscErrorCode CompareProducts(BJDBlock x, BJDBlock products, PetscReal deviation,
                                      PetscReal share, PetscBool *hermitian)
{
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
  *hermitian = skew <= share * deviation * whole;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorLooksHermitian(BJDOperator *op, PetscReal share, PetscBool evenly,
                                         PetscBool *hermitian)
{
  BJDBlock x, weighted, products;
  PetscReal deviation;
  double *weights;

  PetscFunctionBegin;
  PetscCall(BJDOperatorCheckOneSpace(op, "symmetry"));
  PetscCall(BJDBlockCreateUnitSamples(op->space, SYMMETRY_SAMPLES, &x, &deviation));
  PetscCall(BJDBlockCreateLike(x, &products));
  PetscCall(BJDOperatorApply(op, x, products));
  PetscCall(CompareProducts(x, products, deviation, share, hermitian));
  if (*hermitian && evenly) { /* once more with D A D, in which large rows hide no small ones */
    PetscCall(Equilibrate(products, &weights));
    PetscCall(BJDBlockCreateLike(x, &weighted));
    PetscCall(BJDBlockWeigh(x, weights, weighted));
    PetscCall(BJDOperatorApply(op, weighted, products));
    PetscCall(BJDBlockWeigh(products, weights, products));
    PetscCall(CompareProducts(x, products, deviation, fmax(share, printedAsymmetry), hermitian));
    PetscCall(BJDBlockDestroy(&weighted));
    BJDSpaceReturn(op->space, &weights);
  }
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&products));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets *differs if a column of the skew part is not small beside that of the matrix. */
static PetscErrorCode CompareColumns(const BJDSpace *space, Mat matrix, PetscBool *differs)
{
  SkewPart skew;

  PetscFunctionBegin;
  PetscCall(SkewPartCreate(space, matrix, &skew));
  for (PetscInt i = 0; i < space->rows; i++)
    if (skew.sums[i] > printedAsymmetry * skew.columnSums[i]) *differs = PETSC_TRUE;
  PetscCall(SkewPartDestroy(&skew));
  PetscCall(BJDAny(space->context, differs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a unit diagonal, where it has one, so that the units of the unknowns hide nothing. */
static PetscErrorCode CreateUnitless(const BJDOperator *op, Mat *matrix)
{
  PetscScalar *weights;
  double *sums;
  Vec diagonal;

  PetscFunctionBegin;
  PetscCall(MatDuplicate(op->aij, MAT_COPY_VALUES, matrix));
  PetscCall(MatCreateVecs(*matrix, &diagonal, NULL));
  PetscCall(PetscMalloc1(op->space->rows, &sums));
  PetscCall(VecGetArrayWrite(diagonal, &weights));
  PetscCall(BJDMatGetRowData(op->aij, weights, sums));
  for (PetscInt i = 0; i < op->space->rows; i++) {
    const double size = PetscAbsScalar(weights[i]);
    weights[i] = 1 / sqrt(size > roundingFactor * sums[i] ? size : sums[i] > 0 ? sums[i] : 1);
  }
  PetscCall(VecRestoreArrayWrite(diagonal, &weights));
  PetscCall(MatDiagonalScale(*matrix, diagonal, diagonal));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(PetscFree(sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorIsNearlyHermitian(BJDOperator *op, PetscBool *nearly)
{
  PetscBool differs = PETSC_FALSE;
  Mat unitless;

  PetscFunctionBegin;
  *nearly = op->profile.hermitian;
  if (*nearly || op->profile.marked) PetscFunctionReturn(PETSC_SUCCESS);
  if (!op->aij)
    PetscFunctionReturn(BJDOperatorLooksHermitian(op, printedAsymmetry, PETSC_TRUE, nearly));
  /* No matrix that passes the test below gives such a sample, so most need no transpose. */
  if (op->profile.skew > printedAsymmetry * op->profile.norm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CompareColumns(op->space, op->aij, &differs));
  if (differs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CreateUnitless(op, &unitless));
  PetscCall(CompareColumns(op->space, unitless, &differs));
  PetscCall(MatDestroy(&unitless));
  *nearly = !differs;
  PetscFunctionReturn(PETSC_SUCCESS);
}
