/* An ordinary SLEPc program, which knows nothing of bjd. It solves the problem in the PETSc binary
   files -A and -B, prints "name values" lines, and writes the eigenvectors to vectors.petsc. */
#include <slepceps.h>

static PetscErrorCode OpenGiven(const char *option, PetscViewer *file)
{
  char path[PETSC_MAX_PATH_LEN];
  PetscBool given;

  PetscFunctionBeginUser;
  *file = NULL;
  PetscCall(PetscOptionsGetString(NULL, NULL, option, path, sizeof path, &given));
  if (given) PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_READ, file));
  PetscFunctionReturn(0);
}

static PetscErrorCode LoadMatrix(const char *option, Mat *matrix)
{
  PetscViewer file;

  PetscFunctionBeginUser;
  *matrix = NULL;
  PetscCall(OpenGiven(option, &file));
  if (file) PetscCall(MatCreate(PETSC_COMM_WORLD, matrix));
  if (file) PetscCall(MatLoad(*matrix, file));
  PetscCall(PetscViewerDestroy(&file));
  PetscFunctionReturn(0);
}

static int shellProducts;

static PetscErrorCode Multiply(Mat shell, Vec x, Vec y)
{
  Mat hidden;

  PetscFunctionBeginUser;
  shellProducts++;
  PetscCall(MatShellGetContext(shell, &hidden));
  PetscCall(MatMult(hidden, x, y));
  PetscFunctionReturn(0);
}

static PetscErrorCode GetDiagonal(Mat shell, Vec diagonal)
{
  Mat hidden;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(shell, &hidden));
  PetscCall(MatGetDiagonal(hidden, diagonal));
  PetscFunctionReturn(0);
}

/* Puts a shell in the matrix's place, which tells its diagonal under -shell_diagonal. */
static PetscErrorCode Hide(Mat *matrix)
{
  Mat hidden = *matrix;
  PetscBool tells;
  PetscInt rows;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(hidden, &rows, NULL));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, hidden,
                           matrix));
  PetscCall(MatShellSetOperation(*matrix, MATOP_MULT, (void (*)(void))Multiply));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-shell_diagonal", &tells));
  if (tells)
    PetscCall(MatShellSetOperation(*matrix, MATOP_GET_DIAGONAL, (void (*)(void))GetDiagonal));
  PetscCall(PetscObjectCompose((PetscObject)*matrix, "hidden", (PetscObject)hidden));
  PetscCall(MatDestroy(&hidden));
  PetscFunctionReturn(0);
}

/* Gives the one vector of the option's file to the setter. */
static PetscErrorCode LoadSpace(EPS eps, Mat A, const char *option,
                                PetscErrorCode (*set)(EPS, PetscInt, Vec[]))
{
  PetscViewer file;
  Vec vector;

  PetscFunctionBeginUser;
  PetscCall(OpenGiven(option, &file));
  if (!file) PetscFunctionReturn(0);
  PetscCall(MatCreateVecs(A, &vector, NULL));
  PetscCall(VecLoad(vector, file));
  PetscCall(set(eps, 1, &vector));
  PetscCall(VecDestroy(&vector));
  PetscCall(PetscViewerDestroy(&file));
  PetscFunctionReturn(0);
}

/* Stops at iteration *context, and never earlier. */
static PetscErrorCode StopAt(EPS eps, PetscInt iteration, PetscInt limit, PetscInt converged,
                             PetscInt wanted, EPSConvergedReason *reason, void *context)
{
  (void)eps, (void)limit, (void)converged, (void)wanted;
  *reason = iteration >= *(PetscInt *)context ? EPS_CONVERGED_USER : EPS_CONVERGED_ITERATING;
  return 0;
}

static PetscErrorCode Halve(EPS eps, PetscScalar real, PetscScalar imaginary, PetscReal residual,
                            PetscReal *error, void *context)
{
  (void)eps, (void)real, (void)imaginary, (void)context;
  *error = residual / 2;
  return 0;
}

static PetscErrorCode WriteBasis(EPS eps, Vec model, PetscInt count)
{
  PetscViewer file;
  Vec *basis;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "basis.petsc", FILE_MODE_WRITE, &file));
  PetscCall(VecDuplicateVecs(model, count + 1, &basis));
  PetscCall(EPSGetInvariantSubspace(eps, basis));
  for (PetscInt i = 0; i < count; i++) PetscCall(VecView(basis[i], file));
  PetscCall(VecDestroyVecs(count + 1, &basis));
  PetscCall(PetscViewerDestroy(&file));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveAndReport(EPS eps, Mat A)
{
  EPSConvergedReason reason;
  PetscInt count, iterations;
  PetscViewer file;
  EPSType type;
  Vec u, v;

  PetscFunctionBeginUser;
  PetscCall(EPSSolve(eps));
  PetscCall(EPSGetType(eps, &type));
  PetscCall(EPSGetConvergedReason(eps, &reason));
  PetscCall(EPSGetIterationNumber(eps, &iterations));
  PetscCall(EPSGetConverged(eps, &count));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "solver %s\nreason %s\niterations %d\n", type,
                        EPSConvergedReasons[reason], (int)iterations));
  PetscCall(MatCreateVecs(A, &u, &v));
  PetscCall(WriteBasis(eps, u, count));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "vectors.petsc", FILE_MODE_WRITE, &file));
  for (PetscInt i = 0; i < count; i++) {
    PetscScalar real, imaginary;
    PetscReal estimate;
    PetscCall(EPSGetEigenpair(eps, i, &real, &imaginary, u, v));
    PetscCall(EPSGetErrorEstimate(eps, i, &estimate));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "pair %.17e %.17e %.17e\n", PetscRealPart(real),
                          PetscImaginaryPart(real) + PetscRealPart(imaginary), estimate));
    PetscCall(VecView(u, file));
    PetscCall(VecView(v, file));
  }
  PetscCall(PetscViewerDestroy(&file));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&v));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  PetscInt stop, again;
  PetscBool given;
  char other[64];
  Mat A, B, P;
  EPS eps;
  BV basis;
  ST st;

  PetscCall(SlepcInitialize(&argc, &argv, NULL, NULL));
  PetscCall(LoadMatrix("-A", &A));
  PetscCall(LoadMatrix("-B", &B));
  PetscCall(EPSCreate(PETSC_COMM_WORLD, &eps));
  PetscCall(LoadMatrix("-P", &P));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-shell", &given));
  if (given) PetscCall(Hide(&A));
  PetscCall(EPSSetOperators(eps, A, B));
  PetscCall(EPSGetST(eps, &st));
  if (P) PetscCall(STSetPreconditionerMat(st, P));
  PetscCall(LoadSpace(eps, A, "-initial", EPSSetInitialSpace));
  PetscCall(LoadSpace(eps, A, "-deflate", EPSSetDeflationSpace));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-stop_at", &stop, &given));
  if (given) PetscCall(EPSSetStoppingTestFunction(eps, StopAt, &stop, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-own_test", &given));
  if (given) PetscCall(EPSSetConvergenceTestFunction(eps, Halve, NULL, NULL));
  PetscCall(EPSSetFromOptions(eps));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-own_product", &given));
  if (given) PetscCall(EPSSetUp(eps));
  if (given) PetscCall(EPSGetBV(eps, &basis));
  if (given) PetscCall(BVSetMatrix(basis, A, PETSC_FALSE));

  PetscCall(PetscOptionsGetInt(NULL, NULL, "-again_with_nev", &again, &given));
  if (given) PetscCall(EPSSolve(eps));
  if (given) PetscCall(EPSSetDimensions(eps, again, PETSC_DECIDE, PETSC_DECIDE));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-again_with_type", other, sizeof other, &given));
  if (given) PetscCall(EPSSolve(eps));
  if (given) PetscCall(EPSSetType(eps, other));
  PetscCall(SolveAndReport(eps, A));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "products %d\n", shellProducts));

  PetscCall(EPSDestroy(&eps));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&P));
  PetscCall(SlepcFinalize());
  return 0;
}
