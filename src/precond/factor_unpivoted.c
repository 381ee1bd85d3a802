/* PETSc's own factorizations, on one rank. They do not pivot, and work entry by entry, but their
   solves have none of the overhead that MUMPS has for each row. */
#include "precond/factor_method.h"
#include "precond/fill.h"

typedef struct {
  Mat factors;
  IS ordering;
  Vec b, x;
} Unpivoted;

static PetscErrorCode Destroy(BJDFactor *factor)
{
  Unpivoted *own = factor->data;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&own->factors));
  PetscCall(ISDestroy(&own->ordering));
  PetscCall(VecDestroy(&own->b));
  PetscCall(VecDestroy(&own->x));
  PetscCall(PetscFree(factor->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Analyze(BJDFactor *factor, PetscBool light, PetscBool *accepted)
{
  const double rows = (double)factor->space->rows, triangles = factor->symmetric ? 1 : 2;
  double entries, flops;
  Unpivoted *own;

  PetscFunctionBegin;
  PetscCall(PetscNew(&own));
  factor->data = own;
  PetscCall(BJDOrderForFactor(factor->matrix,
                              light ? lightFlops * rows / (BJD_PARTS * BJD_PARTS) : INFINITY,
                              &own->ordering, &entries, &flops));
  *accepted = !light || isfinite(flops);
  if (!*accepted) PetscFunctionReturn(Destroy(factor));
  PetscCall(MatCreateVecs(factor->matrix, &own->x, &own->b));
  factor->tentative = light;
  factor->cost = BJDPivotedCost(BJD_PARTS * BJD_PARTS * triangles * flops / scalarFlops,
                                BJD_PARTS * triangles * entries, rows, 1, 1);
  factor->cost.bytes = 2 * triangles * entries * (double)(sizeof(PetscScalar) + sizeof(PetscInt));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyzeAny(BJDFactor *factor, PetscBool *accepted)
{
  return Analyze(factor, PETSC_FALSE, accepted);
}

static PetscErrorCode AnalyzeLight(BJDFactor *factor, PetscBool *accepted)
{
  *accepted = PETSC_FALSE;
  return factor->symmetric || factor->strict || factor->needsPivots
             ? PETSC_SUCCESS
             : Analyze(factor, PETSC_TRUE, accepted);
}

/* Row by row, so that large rows hide no error in small ones; and for a solution of a modest size,
   since a huge one would hide all. */
static PetscErrorCode IsAccurate(const BJDFactor *factor, PetscBool *accurate)
{
  const Unpivoted *own = factor->data;
  const PetscInt rows = factor->space->rows;
  PetscScalar *diagonal;
  const PetscScalar *residual;
  PetscReal size;
  BJDBlock sample;
  double *sums;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateSamples(factor->space, 1, &sample));
  PetscCall(BJDBlockToVec(sample, own->x));
  PetscCall(BJDBlockDestroy(&sample));
  PetscCall(MatMult(factor->matrix, own->x, own->b));
  PetscCall(MatSolve(own->factors, own->b, own->x));
  PetscCall(VecNorm(own->x, NORM_INFINITY, &size));
  PetscCall(VecScale(own->b, -1));
  PetscCall(MatMultAdd(factor->matrix, own->x, own->b, own->b));
  PetscCall(PetscMalloc2(rows, &diagonal, rows, &sums));
  PetscCall(BJDMatGetRowData(factor->matrix, diagonal, sums));
  PetscCall(VecGetArrayRead(own->b, &residual));
  *accurate = isfinite(size);
  for (PetscInt i = 0; i < rows; i++)
    if (!(PetscAbsScalar(residual[i]) <= unpivotedSolve * sums[i] * size)) *accurate = PETSC_FALSE;
  PetscCall(VecRestoreArrayRead(own->b, &residual));
  PetscCall(PetscFree2(diagonal, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(BJDFactor *factor, PetscBool *failed)
{
  Unpivoted *own = factor->data;
  const Mat matrix = factor->matrix;
  PetscBool accurate = PETSC_TRUE;
  MatFactorError error;
  MatFactorInfo info;

  PetscFunctionBegin;
  PetscCall(MatFactorInfoInitialize(&info));
  info.fill = 5;
  PetscCall(MatDestroy(&own->factors));
  if (factor->symmetric) {
    PetscCall(MatSetOption(matrix, MAT_SYMMETRIC, PETSC_TRUE));
    PetscCall(MatGetFactor(matrix, MATSOLVERPETSC, MAT_FACTOR_CHOLESKY, &own->factors));
    PetscCall(MatCholeskyFactorSymbolic(own->factors, matrix, own->ordering, &info));
    PetscCall(MatCholeskyFactorNumeric(own->factors, matrix, &info));
  } else {
    PetscCall(MatGetFactor(matrix, MATSOLVERPETSC, MAT_FACTOR_LU, &own->factors));
    PetscCall(MatLUFactorSymbolic(own->factors, matrix, own->ordering, own->ordering, &info));
    PetscCall(MatLUFactorNumeric(own->factors, matrix, &info));
  }
  PetscCall(MatFactorGetError(own->factors, &error));
  if (error == MAT_FACTOR_NOERROR && factor->symmetric)
    PetscCall(MatGetInertia(own->factors, &factor->negatives, NULL, NULL));
  if (error == MAT_FACTOR_NOERROR && factor->tentative) PetscCall(IsAccurate(factor, &accurate));
  *failed = error != MAT_FACTOR_NOERROR || !accurate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJDFactor *factor, BJDBlock x, BJDBlock y)
{
  const Unpivoted *own = factor->data;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < x.width; j++) {
    PetscCall(BJDBlockToVec(BJDColumns(x, j, j + 1), own->b));
    PetscCall(MatSolve(own->factors, own->b, own->x));
    PetscCall(BJDBlockFromVec(own->x, BJDColumns(y, j, j + 1)));
  }
  factor->space->context->account.work += factor->cost.columnSeconds * (double)x.width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDFactorMethod BJDFactorLight = {
    .analyze = AnalyzeLight, .compute = Compute, .solve = Solve, .destroy = Destroy};
const BJDFactorMethod BJDFactorUnpivoted = {
    .analyze = AnalyzeAny, .compute = Compute, .solve = Solve, .destroy = Destroy};
