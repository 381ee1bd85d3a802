/* The PC mcinverse, as any KSP sees it. */
#include "petsc_compat.h"

#include <bjd.h>
#include <petscksp.h>

#define Expect(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__)

enum { SIDE = 14, ROWS = SIDE * SIDE };

/* A five-point stencil with an uneven diagonal, Hermitian unless there is a drift. */
static PetscErrorCode CreateGrid(MPI_Comm comm, PetscReal drift, Mat *A)
{
#if defined(PETSC_USE_COMPLEX)
  const PetscScalar hop = -PetscExpScalar(0.3 * PETSC_i);
#else
  const PetscScalar hop = -1;
#endif
  PetscInt first, end;

  PetscFunctionBegin;
  PetscCall(MatCreateAIJ(comm, PETSC_DECIDE, PETSC_DECIDE, ROWS, ROWS, 5, NULL, 5, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    const PetscInt columns[] = {i - SIDE, i % SIDE ? i - 1 : -1, i, (i + 1) % SIDE ? i + 1 : -1,
                                i + SIDE < ROWS ? i + SIDE : -1};
    const PetscScalar values[] = {-1, hop - drift, 4 + 0.01 * (double)(i % 7),
                                  PetscConj(hop) + drift, -1};
    PetscCall(MatSetValues(*A, 1, &i, 5, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolver(MPI_Comm comm, PetscReal drift, const char *options, KSP *ksp)
{
  Mat A;

  PetscFunctionBegin;
  PetscCall(CreateGrid(comm, drift, &A));
  PetscCall(PetscOptionsClear(NULL));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(KSPCreate(comm, ksp));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscCall(KSPSetUp(*ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountIterations(PetscReal drift, const char *options, PetscInt *iterations)
{
  PetscReal error;
  Vec x, b;
  KSP ksp;
  Mat A;

  PetscFunctionBegin;
  PetscCall(CreateSolver(PETSC_COMM_WORLD, drift, options, &ksp));
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(KSPSetTolerances(ksp, 1e-10, 0, PETSC_DEFAULT, 500));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscCall(VecShift(x, -1));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  Expect(error < 1e-7, "%s left an error of %g", options, (double)error);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBeatsJacobi(PetscReal drift, const char *jacobi, const char *monteCarlo)
{
  PetscInt slow, fast;

  PetscFunctionBegin;
  PetscCall(CountIterations(drift, jacobi, &slow));
  PetscCall(CountIterations(drift, monteCarlo, &fast));
  Expect(fast < 0.75 * slow, "%s took %d iterations, and Jacobi %d", monteCarlo, (int)fast,
         (int)slow);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The preconditioner as a dense matrix, whole on every rank. */
static PetscErrorCode Tabulate(MPI_Comm comm, PetscReal drift, const char *options,
                               PetscScalar table[ROWS][ROWS])
{
  const PetscScalar *values;
  PetscInt first, end;
  Vec x, y;
  KSP ksp;
  Mat A;
  PC pc;

  PetscFunctionBegin;
  PetscCall(CreateSolver(comm, drift, options, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecGetOwnershipRange(x, &first, &end));
  PetscCall(PetscArrayzero(table, ROWS));
  for (PetscInt j = 0; j < ROWS; j++) {
    PetscScalar *unit;
    PetscCall(VecGetArrayWrite(x, &unit));
    for (PetscInt i = first; i < end; i++) unit[i - first] = i == j;
    PetscCall(VecRestoreArrayWrite(x, &unit));
    PetscCall(PCApply(pc, x, y));
    PetscCall(VecGetArrayRead(y, &values));
    for (PetscInt i = first; i < end; i++) table[i][j] = values[i - first];
    PetscCall(VecRestoreArrayRead(y, &values));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, table, ROWS * ROWS, MPIU_SCALAR, MPIU_SUM, comm));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscScalar first[ROWS][ROWS], second[ROWS][ROWS];

/* Chains of two steps stay within an overlap of two. */
static PetscErrorCode CheckHermitianOnAnyRanks(void)
{
  const char options[] = "-pc_type mcinverse -pc_mcinverse_max_norm 0.5 -pc_mcinverse_cutoff 0.3 "
                         "-pc_mcinverse_overlap 2";

  PetscFunctionBegin;
  PetscCall(Tabulate(PETSC_COMM_SELF, 0, options, first));
  PetscCall(Tabulate(PETSC_COMM_WORLD, 0, options, second));
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < ROWS; j++) {
      Expect(first[i][j] == second[i][j], "Entry (%d, %d) depends on the ranks", i, j);
      Expect(first[i][j] == PetscConj(first[j][i]), "Entry (%d, %d) is not Hermitian", i, j);
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a fill of 1 a row keeps 4 entries. The shift to |A| = 1/2 makes the inner rows' diagonals
   alike, so that the order of C's entries is that of the series'. */
static PetscErrorCode CheckKeepsTheLargest(void)
{
  PetscFunctionBegin;
  PetscCall(Tabulate(PETSC_COMM_WORLD, 0.5,
                     "-pc_type mcinverse -pc_mcinverse_max_norm 0.5 "
                     "-pc_mcinverse_cutoff 0.1 -pc_mcinverse_fill 100",
                     first));
  PetscCall(Tabulate(PETSC_COMM_WORLD, 0.5,
                     "-pc_type mcinverse -pc_mcinverse_max_norm 0.5 "
                     "-pc_mcinverse_cutoff 0.1 -pc_mcinverse_fill 1",
                     second));
  for (int i = 0; i < ROWS; i++) {
    const PetscBool inner =
        (PetscBool)(i % SIDE >= 5 && i % SIDE < SIDE - 5 && i / SIDE >= 5 && i / SIDE < SIDE - 5);
    double smallestKept = INFINITY, largestDropped = 0;
    int kept = 0;
    for (int j = 0; j < ROWS; j++) {
      const double size = PetscAbsScalar(first[i][j]);
      Expect(second[i][j] == 0 || second[i][j] == first[i][j], "Entry (%d, %d) changed", i, j);
      kept += second[i][j] != 0;
      if (second[i][j] != 0) smallestKept = PetscMin(smallestKept, size);
      else largestDropped = PetscMax(largestDropped, size);
    }
    Expect(kept == 4, "Row %d kept %d entries", i, kept);
    Expect(!inner || smallestKept >= (1 - 1e-12) * largestDropped, "Row %d dropped a large entry",
           i);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(BJDRegisterPCs());
  PetscCall(CheckBeatsJacobi(0, "-ksp_type cg -pc_type jacobi", "-ksp_type cg -pc_type mcinverse"));
  PetscCall(CheckBeatsJacobi(0.3, "-ksp_type gmres -pc_type jacobi",
                             "-ksp_type gmres -pc_type mcinverse"));
  PetscCall(CheckHermitianOnAnyRanks());
  PetscCall(CheckKeepsTheLargest());
  PetscCall(PetscFinalize());
  return 0;
}
