#include "app/common/command_line.h"
#include <strings.h>
#include <sys/stat.h>

#define SPACE " \t\r\n"

enum { MAX_FILE_DEPTH = 8 };

static bool IsOption(const char *word)
{
  PetscBool valid;
  return !PetscOptionsValidKey(word, &valid) && valid;
}

static bool AddWord(CommandLine *line, const char *word, size_t length, int depth);

/* Words are split as PETSc splits them: at spaces outside double quotes, up to a comment. */
static bool AddWords(CommandLine *line, const char *text, int depth)
{
  for (text += strspn(text, SPACE); *text && *text != '#'; text += strspn(text, SPACE)) {
    const bool quoted = *text == '"';
    const size_t length = strcspn(text += quoted, quoted ? "\"" : SPACE);
    if (!AddWord(line, text, length, depth)) return false;
    text += length + (text[length] == '"');
  }
  return true;
}

/* A pipe is left for rank 0 to read, and PETSc reports a file that cannot be read. */
static bool AddFile(CommandLine *line, const char *path, int depth)
{
  struct stat status;
  FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
  char *text = NULL;
  size_t capacity = 0;
  bool added = true;

  if (!file) return true;
  while (added && getline(&text, &capacity, file) >= 0) added = AddWords(line, text, depth);
  free(text);
  (void)fclose(file);
  return added;
}

static bool AddWord(CommandLine *line, const char *word, size_t length, int depth)
{
  const size_t index = line->wordCount;
  char **words = realloc(line->words, (index + 1) * sizeof *words);
  if (!words) return false;
  line->words = words;
  words[index] = strndup(word, length);
  if (!words[index]) return false;
  line->wordCount++;
  if (!index || depth == MAX_FILE_DEPTH || strcasecmp(words[index - 1], "-options_file") != 0)
    return true;
  return AddFile(line, words[index], depth + 1);
}

static bool IsFlag(const char *word, const char *name)
{
  return word[0] == '-' && !strcasecmp(word + 1 + (word[1] == '-'), name);
}

/* As in "bjd -triplets K.txt", where PETSc would take the file for the switch's value. */
static bool IsFileAfterSwitch(const char *before, const char *word)
{
  struct stat status;

  return (IsFlag(before, "triplets") || IsFlag(before, "frequencies") || IsFlag(before, "svd") ||
          IsFlag(before, "center") || IsFlag(before, "bjd_verify")) &&
         !stat(word, &status);
}

bool CommandLineRead(int argc, char **argv, CommandLine *line)
{
  const char *environment = getenv("PETSC_OPTIONS");

  *line = (CommandLine){.bare = argc < 2, .argv = calloc((size_t)argc + 1, sizeof *argv)};
  if (!line->argv || (environment && !AddWords(line, environment, 0))) return false;
  line->firstOwn = line->wordCount;
  line->argv[line->argc++] = argv[0];
  for (int i = 1; i < argc; i++) {
    if (IsFlag(argv[i], "help") || IsFlag(argv[i], "h")) {
      line->help = true;
    } else if (IsFlag(argv[i], "version")) {
      line->version = true;
    } else if (IsOption(argv[i]) ||
               (i > 1 && IsOption(argv[i - 1]) && !IsFileAfterSwitch(argv[i - 1], argv[i]))) {
      line->argv[line->argc++] = argv[i];
      if (!AddWord(line, argv[i], strlen(argv[i]), 0)) return false;
    } else if (!line->matrix) {
      line->matrix = strcmp(argv[i], "-") != 0 ? argv[i] : "/dev/stdin";
    } else if (!line->surplus) {
      line->surplus = argv[i];
    }
  }
  return true;
}

bool CommandLineAdd(CommandLine *line, const char *option)
{
  return AddWord(line, option, strlen(option), MAX_FILE_DEPTH);
}

bool CommandLineReplace(CommandLine *line, int index, const char *path)
{
  size_t i = line->firstOwn;

  while (strcmp(line->words[i], line->argv[index]) != 0) i++;
  char *copy = strdup(path);
  if (!copy) return false;
  free(line->words[i]);
  line->words[i] = line->argv[index] = copy;
  return AddFile(line, path, 1);
}

void CommandLineFree(CommandLine *line)
{
  for (size_t i = 0; i < line->wordCount; i++) free(line->words[i]);
  free(line->words);
  free(line->argv);
}

const char *CommandLineValue(const CommandLine *line, const char *option)
{
  for (size_t i = line->wordCount; i-- > 1;)
    if (!strcasecmp(line->words[i - 1], option) && !IsOption(line->words[i])) return line->words[i];
  return NULL;
}

bool CommandLineHas(const CommandLine *line, const char *name)
{
  for (size_t i = line->firstOwn; i < line->wordCount; i++)
    if (line->words[i][0] == '-' && !strcasecmp(line->words[i] + 1, name)) return true;
  return false;
}
