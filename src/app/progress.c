#include "app/progress.h"
#include "petsc_compat.h"
#include <stdbool.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
#define FIRST_DELAY 0.5
#define INTERVAL 0.1

static bool shown;

/* mpirun passes standard error on through a pipe, so it is mpirun's own that counts. */
static bool ReachesTerminal(void)
{
  const char *terminal = getenv("TERM");
  char link[64], target[64] = "";

  if (terminal && !strcmp(terminal, "dumb")) return false;
  if (isatty(STDERR_FILENO)) return true;
  if (!getenv("OMPI_COMM_WORLD_SIZE")) return false;
  (void)snprintf(link, sizeof link, "/proc/%ld/fd/2", (long)getppid());
  return readlink(link, target, sizeof target - 1) > 0 &&
         (!strncmp(target, "/dev/pts/", 9) || !strncmp(target, "/dev/tty", 8));
}

void ProgressShow(const char *format, ...)
{
  static bool started, wanted;
  static double due;
  char text[80]; /* a line that wraps cannot be erased */
  va_list arguments;

  if (!started) {
    started = true;
    wanted = !PetscGlobalRank && ReachesTerminal();
    due = MPI_Wtime() + FIRST_DELAY;
  }
  if (!wanted || MPI_Wtime() < due) return;
  due = MPI_Wtime() + INTERVAL;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  (void)fprintf(stderr, ERASE_LINE "%s", text);
  shown = true;
}

void ProgressClear(void)
{
  if (shown) (void)fputs(ERASE_LINE, stderr);
  shown = false;
}
