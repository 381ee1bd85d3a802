/* BJDMatLoad() reads what PETSc writes, into any -mat_type, and a caller can survive its errors. */
#include "bjd.h"
#include "petsc_compat.h"
#include <unistd.h>

static PetscErrorCode Save(Mat A, const char *path)
{
  PetscViewer viewer;

  PetscFunctionBegin;
  PetscCall(PetscViewerCreate(PETSC_COMM_WORLD, &viewer));
  PetscCall(PetscViewerSetType(viewer, PETSCVIEWERBINARY));
  PetscCall(PetscViewerBinarySetSkipInfo(viewer, PETSC_TRUE));
  PetscCall(PetscViewerFileSetMode(viewer, FILE_MODE_WRITE));
  PetscCall(PetscViewerFileSetName(viewer, path));
  PetscCall(MatView(A, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRoundTrip(const char *path, const char *model, const char *type)
{
  Mat A, loaded;
  MatType loadedType;
  PetscBool equal;

  PetscFunctionBegin;
  PetscCall(BJDMatCreateModel(PETSC_COMM_WORLD, model, &A));
  PetscCall(Save(A, path));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_type", type));
  PetscCall(BJDMatLoad(PETSC_COMM_WORLD, path, &loaded));
  PetscCall(PetscOptionsClearValue(NULL, "-mat_type"));
  PetscCall(MatGetType(loaded, &loadedType));
  PetscCheck(!strcmp(loadedType + strlen("seq"), type), PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "%s instead of %s", loadedType, type);
  PetscCall(MatMultEqual(A, loaded, 2, &equal));
  PetscCheck(equal, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "%s changed as %s", model, type);
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&loaded));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix is the caller's: it takes entries outside its pattern. */
static PetscErrorCode CheckNewEntries(void)
{
  Mat A;
  PetscReal norm;

  PetscFunctionBegin;
  PetscCall(BJDMatCreateModel(PETSC_COMM_WORLD, "laplace3d:3", &A));
  if (!PetscGlobalRank) {
    PetscCall(MatSetValue(A, 0, 2, 100, ADD_VALUES));
    PetscCall(MatSetValue(A, 0, 26, 1000, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatNorm(A, NORM_INFINITY, &norm));
  PetscCheck(norm == 1109, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "The norm is %g", (double)norm);
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBlockSize(void)
{
  PetscInt size;
  Mat A;

  PetscFunctionBegin;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_block_size", "3"));
  PetscCall(BJDMatCreateModel(PETSC_COMM_WORLD, "laplace3d:6", &A));
  PetscCall(PetscOptionsClearValue(NULL, "-mat_block_size"));
  PetscCall(MatGetBlockSize(A, &size));
  PetscCheck(size == 3, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "The block size is %d", (int)size);
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckErrorOnAllRanks(const char *path)
{
  Mat A;

  PetscFunctionBegin;
  if (!PetscGlobalRank) {
    FILE *file = fopen(path, "w");
    PetscCheck(
        file && fputs("%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\nx\n", file) >= 0 &&
            !fclose(file),
        PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE, "Cannot write %s", path);
  }
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode error = BJDMatLoad(PETSC_COMM_WORLD, path, &A);
  PetscCall(PetscPopErrorHandler());
  PetscCheck(error == PETSC_ERR_FILE_UNEXPECTED && !A, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "A broken file gave the code %d", (int)error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const char *const types[] = {"aij", "aijperm", "baij", "sbaij", "sell", "dense"};
  char path[] = "test_load-XXXXXX";

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCheck(PetscGlobalRank || !close(mkstemp(path)), PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN,
             "Cannot create a file");
  PetscCallMPI(MPI_Bcast(path, sizeof path, MPI_CHAR, 0, PETSC_COMM_WORLD));
  PetscCall(CheckErrorOnAllRanks(path));
  for (size_t i = 0; i < sizeof types / sizeof *types; i++)
    PetscCall(CheckRoundTrip(path, "anderson:4", types[i]));
  PetscCall(CheckRoundTrip(path, "convdiff3d:4", "aij"));
  PetscCall(CheckRoundTrip(path, "spin:2", "aij")); /* leaves a third rank without rows */
  PetscCall(CheckNewEntries());
  PetscCall(CheckBlockSize());
  if (!PetscGlobalRank) (void)unlink(path);
  PetscCall(PetscFinalize());
  return 0;
}
