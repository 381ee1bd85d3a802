#include "app/common/output.h"
#include "base/writer.h"

static PetscErrorCode RaiseFailure(const char *path, const BJDFile *file)
{
  PetscFunctionBegin;
  PetscCheck(!file->error, PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, "%s: cannot write the file: %s",
             path, file->cause);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OutputTry(const char *path)
{
  BJDFile trial;

  PetscFunctionBegin;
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
