/* Times one SLEPc solve for bench/compare. The -eps_ and -st_ options choose the method.

     bjd-slepc-peer -matrix FILE [-mass FILE] -report FILE -vectors FILE [-warm_up] [-limit S]

   The report has bjd's fields version, solve_seconds, peak_memory_bytes and eigenvalues. The
   vectors are PETSc binary Vecs. With real scalars, that of a complex eigenvalue takes two: its
   real and its imaginary part. SIGALRM ends a solve that passes the limit. */
#include <slepceps.h>
#include <sys/resource.h>
#include <sys/time.h>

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
  PetscCall(MatSetOption(A, MAT_HERMITIAN, hermitian));
  if (B) PetscCall(MatSetOption(B, MAT_HERMITIAN, hermitian));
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

/* 0 seconds cancel the alarm. */
static PetscErrorCode SetAlarm(double seconds)
{
  const time_t whole = (time_t)seconds;
  const struct itimerval timer = {.it_value = {whole, (long)(1e6 * (seconds - (double)whole))}};

  PetscFunctionBeginUser;
  PetscCheck(setitimer(ITIMER_REAL, &timer, NULL) == 0, PETSC_COMM_SELF, PETSC_ERR_SYS,
             "cannot set an alarm in %g s", seconds);
  PetscFunctionReturn(0);
}

/* The largest on any rank. */
static PetscErrorCode GetPeakMemory(double *bytes)
{
  struct rusage usage;

  PetscFunctionBeginUser;
  PetscCheck(getrusage(RUSAGE_SELF, &usage) == 0, PETSC_COMM_SELF, PETSC_ERR_SYS, "no getrusage");
  *bytes = 1024 * (double)usage.ru_maxrss;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD));
  PetscFunctionReturn(0);
}

static PetscErrorCode WriteResult(EPS eps, Mat A, double seconds)
{
  char path[PETSC_MAX_PATH_LEN];
  PetscViewer report, vectors;
  PetscInt count;
  Vec realPart, imaginaryPart;
  double bytes = 0;

  PetscFunctionBeginUser;
  PetscCall(GetPeakMemory(&bytes));
  PetscCall(GetPath("-report", path));
  PetscCall(PetscViewerASCIIOpen(PETSC_COMM_WORLD, path, &report));
  PetscCall(GetPath("-vectors", path));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_WRITE, &vectors));
  PetscCall(MatCreateVecs(A, &realPart, &imaginaryPart));
  PetscCall(EPSGetConverged(eps, &count));
  PetscCall(PetscViewerASCIIPrintf(report, "{\"version\": \"SLEPc %d.%d\", ", SLEPC_VERSION_MAJOR,
                                   SLEPC_VERSION_MINOR));
  PetscCall(PetscViewerASCIIPrintf(report, "\"solve_seconds\": %e, ", seconds));
  PetscCall(PetscViewerASCIIPrintf(report, "\"peak_memory_bytes\": %e, ", bytes));
  PetscCall(PetscViewerASCIIPrintf(report, "\"eigenvalues\": ["));
  for (PetscInt i = 0; i < count; i++) {
    PetscScalar real, imaginary;

    PetscCall(EPSGetEigenpair(eps, i, &real, &imaginary, realPart, imaginaryPart));
    PetscCall(PetscViewerASCIIPrintf(report, "%s[%.17e, %.17e]", i ? ", " : "", PetscRealPart(real),
                                     PetscImaginaryPart(real) + PetscRealPart(imaginary)));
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
  PetscReal limit = 0;

  PetscCall(SlepcInitialize(&argc, &argv, NULL, NULL));
  PetscCall(LoadMatrix("-matrix", &A));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-mass", &hasMass));
  if (hasMass) PetscCall(LoadMatrix("-mass", &B));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-warm_up", &warmUp));
  if (warmUp) PetscCall(WarmUp(A, B));
  PetscCall(CreateSolver(A, B, &eps));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-limit", &limit, NULL));

  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscCall(SetAlarm(limit));
  const double start = MPI_Wtime();
  PetscCall(EPSSolve(eps));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  const double seconds = MPI_Wtime() - start;
  PetscCall(SetAlarm(0));
  PetscCall(WriteResult(eps, A, seconds));

  PetscCall(EPSDestroy(&eps));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(SlepcFinalize());
  return 0;
}
