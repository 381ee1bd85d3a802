#include "app/common/viewers.h"
#include "app/common/options.h"
#include "base/file.h"
#include <petscviewer.h>
#include <strings.h>

static PetscErrorCode (*printUnwatched)(FILE *, const char *, va_list);
static char failure[BJD_FAILURE_LENGTH];

static PetscErrorCode RequireWord(const char *option, const char *value, const char *word,
                                  const char *const *known, const char *what)
{
  PetscBool found = PETSC_TRUE;

  PetscFunctionBegin;
  if (word && *word) PetscCall(PetscEnumFind(known, word, &(PetscEnum){0}, &found));
  PetscCheck(found, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "-%s %s: '%s' is no %s of a viewer, and a file's name cannot hold a colon here",
             option, value, word, what);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes NAME.gz as the wish to compress NAME, and puts NAME.info beside a binary file. */
static PetscErrorCode AddWithCompanions(const char *name, bool binary, FileUse use, FileList *list)
{
  char path[PATH_MAX];

  PetscFunctionBegin;
  PetscCall(PathForPetsc(name, path));
  if (!strcmp(path, "stdout") || !strcmp(path, "stderr")) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FileListAdd(list, path, use));
  char *suffix = strrchr(path, '.');
  if (suffix && !strcmp(suffix, ".gz")) {
    *suffix = '\0';
    PetscCall(FileListAdd(list, path, USE_SHARED));
  }
  PetscCall(PetscStrlcat(path, ".info", sizeof path));
  if (binary) PetscCall(FileListAdd(list, path, USE_SHARED));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The value is [TYPE][:FILE[:FORMAT[:MODE]]]. */
static PetscErrorCode AddViewer(const char *option, const char *value, FileList *list)
{
  char copy[2 * PATH_MAX], *rest = copy;

  PetscFunctionBegin;
  if (!value) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscStrncpy(copy, value, sizeof copy));
  const char *type = strsep(&rest, ":"), *name = strsep(&rest, ":");
  const char *format = strsep(&rest, ":"), *mode = rest;
  const bool binary = !strcmp(type, PETSCVIEWERBINARY);
  const bool ours = !strcasecmp(option, "bjd_monitor") || !strcasecmp(option, "bjd_view");
  PetscCheck(name || !ours || !*type || !strcmp(type, PETSCVIEWERASCII), PETSC_COMM_WORLD,
             PETSC_ERR_USER_INPUT, "-%s takes a file's name after a colon, as in -%s :%s", option,
             option, value);
  if (!name && binary) PetscCall(AddWithCompanions("binaryoutput", true, USE_SHARED, list));
  if (!name || !strcmp(type, PETSCVIEWERDRAW) || !strcmp(type, PETSCVIEWERSOCKET))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RequireWord(option, value, format, PetscViewerFormats, "format"));
  PetscCall(RequireWord(option, value, mode, PetscFileModes, "mode"));
  const bool appends = mode && !strcasecmp(mode, "append");
  if (*name) PetscCall(AddWithCompanions(name, binary, appends ? USE_SHARED : USE_VIEWER, list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool TakesViewer(const char *option)
{
  return (!strncasecmp(option, "bjd_", 4) || IsReadLater(option)) &&
         (strcasestr(option, "_view") || strcasestr(option, "_monitor") ||
          strcasestr(option, "_converged_"));
}

PetscErrorCode ListViewerFiles(FileList *list)
{
  char **names, **values;
  const char *value;
  PetscBool given;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(PetscOptionsFindPair(NULL, NULL, "-log_view", &value, &given));
  if (given) PetscCall(AddViewer("log_view", value, list));
  PetscCall(PetscOptionsFindPair(NULL, NULL, "-citations", &value, &given));
  if (given && value) PetscCall(AddWithCompanions(value, false, USE_VIEWER, list));
  /* Nothing has read the others yet, and this look leaves them unread. */
  PetscCall(PetscOptionsLeftGet(NULL, &count, &names, &values));
  for (PetscInt i = 0; i < count; i++) {
    if (TakesViewer(names[i])) PetscCall(AddViewer(names[i], values[i], list));
    if (values[i] && !strcasecmp(names[i], "viewer_binary_filename"))
      PetscCall(AddWithCompanions(values[i], true, USE_SHARED, list));
  }
  PetscCall(PetscOptionsLeftRestore(NULL, &count, &names, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Raises no error for the file, since a lost line of a log should not cost the result. */
static PetscErrorCode PrintAndWatch(FILE *file, const char *format, va_list arguments)
{
  const PetscErrorCode status = printUnwatched(file, format, arguments);

  BJDStreamCheck(file, failure);
  return ferror(file) ? PETSC_SUCCESS : status;
}

void WatchViewerWrites(void)
{
  printUnwatched = PetscVFPrintf;
  PetscVFPrintf = PrintAndWatch;
}

const char *FailedViewerWrite(void)
{
  return *failure ? failure : NULL;
}
