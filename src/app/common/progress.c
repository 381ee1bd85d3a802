#include "app/common/progress.h"
#include "petsc_compat.h"
#include <stdbool.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
#define FIRST_DELAY 0.5
#define PERIOD 0.1

static bool shown;

/* mpirun passes a rank's streams on, so it is mpirun's own that count. */
static bool IsTerminalOfMpirun(int fd)
{
  char link[64], target[64] = "";

  if (!getenv("OMPI_COMM_WORLD_SIZE")) return false;
  (void)snprintf(link, sizeof link, "/proc/%ld/fd/%d", (long)getppid(), fd);
  return readlink(link, target, sizeof target - 1) > 0 &&
         (!strncmp(target, "/dev/pts/", 9) || !strncmp(target, "/dev/tty", 8));
}

static bool ReachesTerminal(void)
{
  const char *terminal = getenv("TERM");

  if (terminal && !strcmp(terminal, "dumb")) return false;
  return isatty(STDERR_FILENO) || IsTerminalOfMpirun(STDERR_FILENO);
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
  due = MPI_Wtime() + PERIOD;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  /* Open MPI 5 holds text back until its line ends; going up first keeps the cursor on the line. */
  (void)fprintf(stderr, ERASE_LINE "%s%s", text, isatty(STDERR_FILENO) ? "" : "\033[A\n");
  shown = true;
}

void ProgressClear(void)
{
  if (!shown) return;
  (void)fputs(ERASE_LINE, stderr);
  /* mpirun keeps no order between the streams, so the next output could overtake that. */
  if (IsTerminalOfMpirun(STDOUT_FILENO)) {
    (void)fputs(ERASE_LINE, stdout);
    (void)fflush(stdout);
  }
  shown = false;
}
