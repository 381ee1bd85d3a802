#include "app/common/options_files.h"
#include "app/common/failure.h"
#include "base/file.h"
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

#define YAML_MARK ":yaml"

/* The path in a word that follows an option for a file of options; empty in any other word. */
static void PathAfter(const char *option, const char *word, char path[PATH_MAX])
{
  const bool isFile =
      !strcasecmp(option, "-options_file") || !strcasecmp(option, "-options_file_yaml");
  const char *colon = strrchr(word, ':');
  const size_t length = colon && !strcmp(colon, YAML_MARK) ? (size_t)(colon - word) : strlen(word);

  (void)snprintf(path, PATH_MAX, "%.*s", isFile ? (int)length : 0, word);
}

static bool IsPipe(const char *path)
{
  struct stat status;
  return !stat(path, &status) && S_ISFIFO(status.st_mode);
}

static bool IsYamlByName(const char *word)
{
  const char *suffix = strrchr(word, '.');
  return strstr(word, YAML_MARK) ||
         (suffix &&
          (!strcmp(suffix, ".yaml") || !strcmp(suffix, ".yml") || !strcmp(suffix, ".json")));
}

/* A file without a name, which lasts as long as the program. NULL sets errno. */
static FILE *CopyPipe(const char *path)
{
  FILE *source = fopen(path, "r"), *copy = source ? BJDTemporaryFile() : NULL;

  for (int byte; copy && (byte = getc(source)) != EOF;) (void)putc(byte, copy);
  const bool copied = copy && !ferror(source) && !fflush(copy) && !ferror(copy);
  if (source) (void)fclose(source);
  if (copy && !copied) (void)fclose(copy);
  return copied ? copy : NULL;
}

PetscErrorCode CopyOptionsPipes(CommandLine *line)
{
  char path[PATH_MAX], name[64];

  for (int i = 2; i < line->argc; i++) {
    PathAfter(line->argv[i - 1], line->argv[i], path);
    if (!IsPipe(path)) continue;
    FILE *copy = CopyPipe(path);
    if (!copy)
      return FailureRaise(PETSC_ERR_FILE_READ, "%s: cannot read the options: %s", path,
                          strerror(errno));
    const bool marked =
        IsYamlByName(line->argv[i]) && !strcasecmp(line->argv[i - 1], "-options_file");
    (void)snprintf(name, sizeof name, "/proc/self/fd/%d%s", fileno(copy), marked ? YAML_MARK : "");
    if (!CommandLineReplace(line, i, name)) return FailureRaise(PETSC_ERR_MEM, "out of memory");
  }
  for (size_t i = 1; i < line->wordCount; i++) {
    PathAfter(line->words[i - 1], line->words[i], path);
    if (IsPipe(path))
      return FailureRaise(PETSC_ERR_USER_INPUT,
                          "%s: options can come from a pipe only if the command line names it",
                          path);
  }
  return PETSC_SUCCESS;
}

PetscErrorCode ListOptionsFiles(const CommandLine *line, FileList *list)
{
  char name[PATH_MAX], path[PATH_MAX];

  PetscFunctionBegin;
  for (size_t i = 1; i < line->wordCount; i++) {
    PathAfter(line->words[i - 1], line->words[i], name);
    if (!*name) continue;
    PetscCall(PathForPetsc(name, path));
    PetscCall(FileListAdd(list, path, USE_INPUT));
  }
  PetscCall(PetscGetHomeDirectory(path, sizeof path));
  PetscCall(PetscStrlcat(path, "/.petscrc", sizeof path));
  PetscCall(FileListAdd(list, path, USE_INPUT));
  PetscCall(FileListAdd(list, ".petscrc", USE_INPUT));
  PetscCall(FileListAdd(list, "petscrc", USE_INPUT));
  PetscFunctionReturn(PETSC_SUCCESS);
}
