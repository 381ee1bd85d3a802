#include "app/common/file_list.h"

PetscErrorCode FileListAdd(FileList *list, const char *path, FileUse use)
{
  PetscFunctionBegin;
  if (!path || !*path) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscRealloc((list->count + 1) * sizeof *list->files, &list->files));
  UsedFile *file = &list->files[list->count++];
  PetscCall(PetscStrncpy(file->path, path, sizeof file->path));
  file->use = use;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PathForPetsc(const char *name, char path[PATH_MAX])
{
  char replaced[PATH_MAX];

  PetscFunctionBegin;
  PetscCall(PetscStrreplace(PETSC_COMM_SELF, name, replaced, sizeof replaced));
  PetscCall(PetscFixFilename(replaced, path));
  PetscFunctionReturn(PETSC_SUCCESS);
}
