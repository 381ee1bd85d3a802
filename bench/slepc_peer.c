/* Times one SLEPc solve for bench/compare. The -eps_ and -st_ options choose the method.

     bjd-slepc-peer -matrix FILE [-mass FILE] -report FILE -vectors FILE [-warm_up]

   The report has bjd's fields solve_seconds and eigenvalues. The vectors are PETSc binary Vecs: for
   each pair the real part, then the imaginary part if the eigenvalue has one. */
#include <slepceps.h>

static PetscErrorCode GetPath(const char *option, char path[PETSC_MAX_PATH_LEN])
{
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, option, path, PETSC_MAX_PATH_LEN, &given));
  PetscCheck(given, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "%s FILE is missing", option);
  PetscFunctionReturn(0);
}

static PetscErrorCode LoadMatrix(const char *option, Mat *A)
{
  char path[PETSC_MAX_PATH_LEN];
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(GetPath(option, path));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_READ, &viewer));
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetFromOptions(*A));
  PetscCall(MatLoad(*A, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateSolver(Mat A, Mat B, EPS *eps)
{
  PetscBool hermitian;

  PetscFunctionBeginUser;
  PetscCall(EPSCreate(PETSC_COMM_WORLD, eps));
  PetscCall(EPSSetOperators(*eps, A, B));
  PetscCall(EPSSetFromOptions(*eps));
  PetscCall(EPSIsHermitian(*eps, &hermitian));
  PetscCall(MatSetOption(A, MAT_SYMMETRIC, hermitian));
  if (B) PetscCall(MatSetOption(B, MAT_SYMMETRIC, hermitian));
  PetscFunctionReturn(0);
}

/* Starts CUDA's libraries and moves the matrix to the device, which bjd's time leaves out too. */
static PetscErrorCode WarmUp(Mat A, Mat B)
{
  EPS eps;

  PetscFunctionBeginUser;
  PetscCall(CreateSolver(A, B, &eps));
  PetscCall(EPSSetTolerances(eps, 1e-8, 3));
  PetscCall(EPSSolve(eps));
  PetscCall(EPSDestroy(&eps));
  PetscFunctionReturn(0);
}

static PetscErrorCode WriteResult(EPS eps, Mat A, double seconds)
{
  char path[PETSC_MAX_PATH_LEN];
  PetscViewer report, vectors;
  PetscInt count;
  Vec realPart, imaginaryPart;

  PetscFunctionBeginUser;
  PetscCall(GetPath("-report", path));
  PetscCall(PetscViewerASCIIOpen(PETSC_COMM_WORLD, path, &report));
  PetscCall(GetPath("-vectors", path));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_WRITE, &vectors));
  PetscCall(MatCreateVecs(A, &realPart, &imaginaryPart));
  PetscCall(EPSGetConverged(eps, &count));
  PetscCall(PetscViewerASCIIPrintf(report, "{\"solve_seconds\": %e, \"eigenvalues\": [", seconds));
  for (PetscInt i = 0; i < count; i++) {
    PetscScalar real, imaginary;

    PetscCall(EPSGetEigenpair(eps, i, &real, &imaginary, realPart, imaginaryPart));
    PetscCall(PetscViewerASCIIPrintf(report, "%s[%.17e, %.17e]", i ? ", " : "", real, imaginary));
    PetscCall(VecView(realPart, vectors));
    if (imaginary != 0) PetscCall(VecView(imaginaryPart, vectors));
  }
  PetscCall(PetscViewerASCIIPrintf(report, "]}\n"));
  PetscCall(VecDestroy(&realPart));
  PetscCall(VecDestroy(&imaginaryPart));
  PetscCall(PetscViewerDestroy(&vectors));
  PetscCall(PetscViewerDestroy(&report));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Mat A, B = NULL;
  EPS eps;
  PetscBool hasMass, warmUp;

  PetscCall(SlepcInitialize(&argc, &argv, NULL, NULL));
  PetscCall(LoadMatrix("-matrix", &A));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-mass", &hasMass));
  if (hasMass) PetscCall(LoadMatrix("-mass", &B));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-warm_up", &warmUp));
  if (warmUp) PetscCall(WarmUp(A, B));
  PetscCall(CreateSolver(A, B, &eps));

  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  const double start = MPI_Wtime();
  PetscCall(EPSSolve(eps));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscCall(WriteResult(eps, A, MPI_Wtime() - start));

  PetscCall(EPSDestroy(&eps));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(SlepcFinalize());
  return 0;
}
