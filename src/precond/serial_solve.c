/* Solves with a diagonal block of a gathered A - value B, for a value at or near an eigenvalue. */
#include "precond/serial.h"

#include <lapacke.h>
#include <petscksp.h>

enum { BLOCK_GMRES_STEPS = 300, INVERSE_ITERATIONS = 8 }; /* limit */

/* Calls add(context, i, j, entry) for the entries of the block, of which some may share a place. */
typedef PetscErrorCode AddFn(void *context, PetscInt i, PetscInt j, BJDComplex entry);

/* The diagonal moves by a rounding error of each row, so that no pivot is exactly 0. */
static PetscErrorCode VisitEntries(BJDSerialBlock block, AddFn *add, void *context)
{
  const BJDSerial *serial = block.serial;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < block.count; i++) {
    const PetscInt row = block.rows ? block.rows[block.first + i] : i;
    PetscReal size = serial->values[1] ? 0 : cabs(block.value), outside = 0;
    for (PetscInt k = serial->offsets[row]; k < serial->offsets[row + 1]; k++) {
      const PetscInt j =
          block.rows ? block.place[serial->columns[k]] - block.first : serial->columns[k];
      if (j >= 0 && j < block.count)
        PetscCall(add(context, i, j, BJDSerialEntry(serial, k, block.value)));
      *(i == j ? &size : &outside) += PetscAbsScalar(serial->values[0][k]);
    }
    size = size > 0 ? size : outside > 0 ? PETSC_MACHINE_EPSILON * outside : PETSC_MACHINE_EPSILON;
    PetscCall(add(context, i, i,
                  2 * PETSC_MACHINE_EPSILON * size - (serial->values[1] ? 0 : block.value)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  PetscInt order;
  BJDComplex *entries;
} Dense;

static PetscErrorCode AddToDense(void *context, PetscInt i, PetscInt j, BJDComplex entry)
{
  ((Dense *)context)->entries[i + j * ((Dense *)context)->order] += entry;
  return PETSC_SUCCESS;
}

static PetscErrorCode SolveDense(BJDSerialBlock block, BJDComplex z[])
{
  const lapack_int n = (lapack_int)block.count;
  lapack_int pivots[DENSE_BLOCK_ROWS];
  Dense dense = {n, NULL};

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(n * n, &dense.entries));
  PetscCall(VisitEntries(block, AddToDense, &dense));
  const PetscReal norm = LAPACKE_zlange_work(LAPACK_COL_MAJOR, 'M', n, n, dense.entries, n, NULL);
  lapack_int info = LAPACKE_zgetrf_work(LAPACK_COL_MAJOR, n, n, dense.entries, n, pivots);
  for (lapack_int i = 0; i < n; i++)
    if (dense.entries[i + i * n] == 0)
      dense.entries[i + i * n] = PETSC_MACHINE_EPSILON * PetscMax(norm, PETSC_MACHINE_EPSILON);
  if (info >= 0)
    info = LAPACKE_zgetrs_work(LAPACK_COL_MAJOR, 'N', n, 1, dense.entries, n, pivots, z, n);
  PetscCall(PetscFree(dense.entries));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's LU failed with status %d", (int)info);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With real scalars and a complex value, each entry a + ib becomes [[a, -b], [b, a]]. */
typedef struct {
  PetscInt parts, *lengths;
  Mat matrix;
  Vec b, x;
} Sparse;

static PetscErrorCode AddToSparse(void *context, PetscInt i, PetscInt j, BJDComplex entry)
{
  const Sparse *sparse = context;
  const PetscInt p = sparse->parts;
  const PetscScalar a = BJDScalarFromComplex(entry), b = cimag(entry);

  for (PetscInt part = 0; part < p; part++) sparse->lengths[p * i + part] += p;
  if (!sparse->matrix) return PETSC_SUCCESS;
  return MatSetValues(sparse->matrix, p, (PetscInt[]){p * i, p * i + 1}, p,
                      (PetscInt[]){p * j, p * j + 1}, (PetscScalar[]){a, -b, b, a}, ADD_VALUES);
}

static PetscErrorCode CreateSparse(BJDSerialBlock block, const BJDComplex z[], Sparse *sparse)
{
  *sparse = (Sparse){.parts = BJD_PARTS == 1 && cimag(block.value) != 0 ? 2 : 1};
  const PetscInt p = sparse->parts, n = p * block.count;
  PetscScalar *b;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(n, &sparse->lengths));
  PetscCall(VisitEntries(block, AddToSparse, sparse));
  for (PetscInt i = 0; i < n; i++) sparse->lengths[i] = PetscMin(sparse->lengths[i], n);
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, 0, sparse->lengths, &sparse->matrix));
  PetscCall(VisitEntries(block, AddToSparse, sparse));
  PetscCall(PetscFree(sparse->lengths));
  PetscCall(MatAssemblyBegin(sparse->matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(sparse->matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(sparse->matrix, &sparse->x, &sparse->b));
  PetscCall(VecGetArrayWrite(sparse->b, &b));
  for (PetscInt i = 0; z && i < n; i++)
    b[i] = i % p ? cimag(z[i / p]) : BJDScalarFromComplex(z[i / p]);
  PetscCall(VecRestoreArrayWrite(sparse->b, &b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* z may be NULL. */
static PetscErrorCode FinishSparse(Sparse *sparse, PetscInt count, BJDComplex z[])
{
  const PetscScalar *x;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(sparse->x, &x));
  for (PetscInt i = 0; z && i < count; i++)
    z[i] = sparse->parts == 1 ? x[i] : CMPLX(PetscRealPart(x[2 * i]), PetscRealPart(x[2 * i + 1]));
  PetscCall(VecRestoreArrayRead(sparse->x, &x));
  PetscCall(VecDestroy(&sparse->x));
  PetscCall(VecDestroy(&sparse->b));
  PetscCall(MatDestroy(&sparse->matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A value outside the block's spectrum, as a dominant one is, needs no factorization. */
static PetscErrorCode Iterate(Sparse *sparse, PetscBool *solved)
{
  KSPConvergedReason reason;
  KSP ksp;
  PC pc;

  PetscFunctionBegin;
  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  PetscCall(KSPSetOperators(ksp, sparse->matrix, sparse->matrix));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCNONE));
  PetscCall(KSPSetTolerances(ksp, roundingFactor, 0, PETSC_DEFAULT, BLOCK_GMRES_STEPS));
  PetscCall(KSPSolve(ksp, sparse->b, sparse->x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPDestroy(&ksp));
  *solved = reason > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double Scattered(PetscInt i)
{
  return sin(M_SQRT2 * (double)i * (double)i + 1);
}

static PetscErrorCode Scatter(PetscInt number, Vec b)
{
  PetscScalar *entries;
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(b, &rows));
  PetscCall(VecGetArrayWrite(b, &entries));
  for (PetscInt i = 0; i < rows; i++) entries[i] = Scattered(i + number);
  PetscCall(VecRestoreArrayWrite(b, &entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* b <- K^-1 b, by way of the column x, with its largest entries before and after. */
static PetscErrorCode Invert(const BJDPreconditioner *K, BJDBlock x, Vec b, PetscReal *before,
                             PetscReal *after)
{
  PetscFunctionBegin;
  PetscCall(VecNorm(b, NORM_INFINITY, before));
  PetscCall(BJDBlockFromVec(b, x));
  PetscCall(BJDPreconditionerApply(K, x, x));
  PetscCall(BJDBlockToVec(x, b));
  PetscCall(VecNorm(b, NORM_INFINITY, after));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x <- M^-1 b; or, with a mass matrix or more steps, the limit of x <- M^-1 mass x from b, for as
   long as the residual stays small. */
static PetscErrorCode Factor(BJDShifted *shifted, Sparse *sparse, Mat mass, PetscInt steps,
                             PetscInt noise, PetscBool *solved)
{
  BJDPreconditioner K = {0};
  BJDShiftedApart apart;
  PetscReal length, least = INFINITY, norm;
  BJDBlock x;

  PetscFunctionBegin;
  *solved = PETSC_FALSE;
  PetscCall(PetscObjectReference((PetscObject)sparse->matrix));
  PetscCall(BJDShiftedFactorApart(shifted, sparse->matrix, BJD_FACTOR_STRICT, dearSeconds, &apart));
  PetscCall(BJDPreconditionerSetFactor(&K, apart.factor, PETSC_FALSE));
  PetscCall(BJDBlockCreate(apart.space, 1, PETSC_FALSE, &x));
  for (PetscInt step = 0; step < steps && apart.factor->amplification != 0; step++) {
    if (step) PetscCall(mass ? MatMult(mass, sparse->x, sparse->b) : VecCopy(sparse->x, sparse->b));
    PetscCall(Invert(&K, x, sparse->b, &norm, &length));
    /* A vector grows by its share of the left eigenvector, which for a very sensitive value the
       right one lacks (Peters and Wilkinson, SIAM Rev. 21, 1979). */
    if (!step && steps > 1 && length < faintestNull * apart.factor->amplification * norm) {
      PetscCall(Scatter(noise, sparse->b));
      PetscCall(Invert(&K, x, sparse->b, &norm, &length));
    }
    /* The residual of the new vector is norm / length. */
    if (!isfinite(length) || !(norm / length < 10 * least)) break;
    least = PetscMin(least, norm / length);
    PetscCall(VecAXPBY(sparse->x, steps > 1 ? 1 / length : 1, 0, sparse->b));
    *solved = PETSC_TRUE;
  }
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDShiftedApartDestroy(&apart));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSerialSolve(BJDSerialBlock block, BJDComplex z[], PetscBool *solved)
{
  Sparse sparse;

  PetscFunctionBegin;
  *solved = PETSC_TRUE;
  if (block.count <= DENSE_BLOCK_ROWS) PetscFunctionReturn(SolveDense(block, z));
  PetscCall(CreateSparse(block, z, &sparse));
  PetscCall(Iterate(&sparse, solved));
  if (!*solved) PetscCall(Factor(block.serial->shifted, &sparse, NULL, 1, 0, solved));
  PetscCall(FinishSparse(&sparse, block.count, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Strict factors follow if the errors of the first matter. */
PetscErrorCode BJDSerialDistance(const BJDSerial *serial, BJDComplex point, double seconds,
                                 PetscReal *distance)
{
  PetscBool clear = PETSC_FALSE;
  Sparse sparse;

  PetscFunctionBegin;
  PetscCall(CreateSparse((BJDSerialBlock){.serial = serial, .value = point, .count = serial->rows},
                         NULL, &sparse));
  for (int strict = 0; strict < 2 && !clear; strict++) {
    BJDShiftedApart apart;
    PetscCall(PetscObjectReference((PetscObject)sparse.matrix));
    PetscCall(BJDShiftedFactorApart(serial->shifted, sparse.matrix,
                                    strict ? BJD_FACTOR_STRICT : BJD_FACTOR_GENERAL, seconds,
                                    &apart));
    *distance = BJDFactorDistance(apart.factor, serial->rows, &clear);
    PetscCall(BJDShiftedApartDestroy(&apart));
  }
  PetscCall(FinishSparse(&sparse, 0, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSerialEigenvector(const BJDSerial *serial, BJDComplex value, PetscInt noise,
                                    BJDComplex z[])
{
  PetscBool solved;
  Sparse sparse;
  Mat mass = NULL;

  PetscFunctionBegin;
  PetscReal size = DBL_MIN;
  for (PetscInt i = 0; i < serial->rows; i++) size = fmax(size, cabs(z[i]));
  for (PetscInt i = 0; i < serial->rows; i++)
    z[i] = z[i] / size + (noise ? Scattered(i + noise - 1) : 0);
  PetscCall(CreateSparse((BJDSerialBlock){.serial = serial, .value = value, .count = serial->rows},
                         z, &sparse));
  if (serial->values[1]) PetscCall(MatCreateMAIJ(serial->matrices[1], sparse.parts, &mass));
  PetscCall(Factor(serial->shifted, &sparse, mass, INVERSE_ITERATIONS, noise, &solved));
  PetscCall(MatDestroy(&mass));
  PetscCall(FinishSparse(&sparse, serial->rows, solved ? z : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
