#include "app/common/notice.h"
#include "app/common/progress.h"
#include "petsc_compat.h"

static const char *programName;

void NoticeSetProgram(const char *name)
{
  programName = name;
}

void PrintNotice(const char *format, ...)
{
  char text[2048];
  va_list arguments;

  if (PetscGlobalRank) return;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  ProgressClear();
  (void)fflush(stdout);
  (void)fprintf(stderr, "%s: %s\n", programName, text);
}
