#include "app/common/output.h"
#include "base/path.h"
#include "base/writer.h"
#include "matrix/fault.h"

static PetscErrorCode RaiseFailure(const char *path, const BJDFile *file)
{
  PetscFunctionBegin;
  PetscCheck(!file->error, PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, "%s: cannot write the file: %s",
             path, file->cause);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool Overwrites(const char *path, const char *other)
{
  char partial[PATH_MAX];
  return !BJDIsWrittenDirectly(path) &&
         (BJDPathsMeet(path, other) ||
          (BJDPartialName(path, partial) && BJDPathsMeet(partial, other)));
}

PetscErrorCode OutputCheck(const char *path, size_t otherCount, const char *const others[])
{
  Fault fault = {0};
  BJDFile trial;

  PetscFunctionBegin;
  if (!path) PetscFunctionReturn(PETSC_SUCCESS);
  for (size_t i = 0; i < otherCount && !PetscGlobalRank; i++)
    if (others[i] && Overwrites(path, others[i]))
      FaultSet(&fault, 0, "this output would overwrite '%s', which the run also uses", others[i]);
  PetscCall(FaultRaise(PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, path, &fault));
  PetscCall(BJDWriterTry(PETSC_COMM_WORLD, path, BJD_WRITE_STREAM, &trial));
  PetscCall(RaiseFailure(path, &trial));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OutputWrite(const char *path, OutputFn *write, const void *content)
{
  BJDWriter writer;

  PetscFunctionBegin;
  PetscCall(BJDWriterBegin(PETSC_COMM_WORLD, path, BJD_WRITE_STREAM, &writer));
  PetscCall(RaiseFailure(path, &writer.file));
  const PetscErrorCode status = write(content, writer.stream);
  if (status) BJDWriterDiscard(&writer);
  PetscCall(status);
  PetscCall(BJDWriterCommit(&writer));
  PetscCall(RaiseFailure(path, &writer.file));
  PetscFunctionReturn(PETSC_SUCCESS);
}
