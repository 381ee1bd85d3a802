#include "app/common/collisions.h"
#include "app/common/failure.h"
#include "app/common/options_files.h"
#include "app/common/output.h"
#include "app/common/viewers.h"
#include "base/path.h"
#include "base/writer.h"
#include "matrix/fault.h"

#define COLLISION "this output would overwrite '%s', which the run also uses"

static bool Harms(const UsedFile *file, const UsedFile *other)
{
  const bool viewers = file->use >= USE_VIEWER && other->use >= USE_VIEWER;
  char partial[PATH_MAX];

  if (file->use == USE_INPUT || BJDIsWrittenDirectly(file->path)) return false;
  if (viewers && (file->use == USE_SHARED || other->use == USE_SHARED)) return false;
  return BJDPathsMeet(file->path, other->path) ||
         (BJDPartialName(file->path, partial) && BJDPathsMeet(partial, other->path));
}

/* Rank 0 writes the outputs, so its list and its view of the files count. */
static PetscErrorCode RefuseCollisions(const FileList *list)
{
  Fault fault = {0};
  char culprit[PATH_MAX] = "";

  PetscFunctionBegin;
  for (size_t i = list->count; i-- > 0 && !PetscGlobalRank && !fault.found;)
    for (size_t j = 0; j < list->count; j++) {
      if (i == j || !Harms(&list->files[i], &list->files[j])) continue;
      FaultSet(&fault, 0, COLLISION, list->files[j].path);
      PetscCall(PetscStrncpy(culprit, list->files[i].path, sizeof culprit));
    }
  PetscCallMPI(MPI_Bcast(culprit, sizeof culprit, MPI_CHAR, 0, PETSC_COMM_WORLD));
  PetscCall(FaultRaise(PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, culprit, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckFiles(const CommandLine *line, size_t count, const ProgramFile files[])
{
  FileList list = {0};

  PetscFunctionBegin;
  PetscCall(FileListAdd(&list, line->matrix, USE_INPUT));
  if (!PetscGlobalRank) PetscCall(ListOptionsFiles(line, &list));
  for (size_t i = 0; i < count; i++) PetscCall(FileListAdd(&list, files[i].path, files[i].use));
  PetscCall(ListViewerFiles(&list));
  PetscCall(RefuseCollisions(&list));
  for (size_t i = 0; i < list.count; i++)
    if (list.files[i].use == USE_OUTPUT || list.files[i].use == USE_VIEWER)
      PetscCall(OutputTry(list.files[i].path));
  PetscCall(PetscFree(list.files));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckHistoryFile(const CommandLine *line)
{
  const char *history = CommandLineValue(line, "-history");

  for (size_t i = 0; history && i <= line->wordCount; i++) {
    const char *word = i < line->wordCount ? line->words[i] : line->matrix;
    if (word && word != history && BJDPathsMeet(history, word))
      return FailureRaise(PETSC_ERR_FILE_WRITE, "%s: " COLLISION, history, word);
  }
  return PETSC_SUCCESS;
}
