#include "app/common/failure.h"
#include "app/common/progress.h"
#include "app/common/signals.h"
#include "app/common/status.h"
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 3, FAILED_TAG = 1 };

static char lastMessage[2048];
static const char *activity = "starting";

void FailureSetActivity(const char *words)
{
  activity = words;
}

/* The latest error counts: the library may have recovered from earlier ones. */
static PetscErrorCode KeepMessage(MPI_Comm comm, int line, const char *function, const char *file,
                                  PetscErrorCode error, PetscErrorType type, const char *message,
                                  void *context)
{
  (void)comm, (void)line, (void)file, (void)context;
  if (type == PETSC_ERROR_REPEAT) return error;
  if (!message) message = "";
  /* PETSc's own message gives only a number of bytes, and its allocators of 3.18 garble even that
     and the code. */
  if ((error == PETSC_ERR_MEM && !strstr(message, " memory")) ||
      (function &&
       (!strcmp(function, "PetscMallocAlign") || !strcmp(function, "PetscReallocAlign"))))
    (void)snprintf(
        lastMessage, sizeof lastMessage,
        "out of memory while %s; raise the limit of the job or of ulimit -v, or use more nodes",
        activity);
  else (void)snprintf(lastMessage, sizeof lastMessage, "%s", message);
  return error;
}

PetscErrorCode FailureCatchErrors(void)
{
  return PetscPushErrorHandler(KeepMessage, NULL);
}

PetscErrorCode FailureRaise(PetscErrorCode error, const char *format, ...)
{
  va_list arguments;

  va_start(arguments, format);
  (void)vsnprintf(lastMessage, sizeof lastMessage, format, arguments);
  va_end(arguments);
  return error;
}

static void PrintMessage(const char *program, PetscErrorCode error)
{
  const char *text = NULL;
  size_t length = strlen(lastMessage);

  while (length && (lastMessage[length - 1] == '\n' || lastMessage[length - 1] == ' '))
    lastMessage[--length] = '\0';
  if (length) text = lastMessage;
  else (void)PetscErrorMessage(error, &text, NULL);
  ProgressClear();
  if (text) (void)fprintf(stderr, "%s: %s\n", program, text);
  else (void)fprintf(stderr, "%s: PETSc failed with error %d\n", program, (int)error);
}

static bool CompletesSoon(MPI_Request *request)
{
  const struct timespec pause = {.tv_nsec = 1000000};
  int done = 0;

  for (const double end = MPI_Wtime() + PATIENCE_SECONDS; MPI_Wtime() < end;) {
    if (MPI_Test(request, &done, MPI_STATUS_IGNORE) || done) break;
    (void)nanosleep(&pause, NULL);
  }
  return done;
}

/* Some ranks never came. Of those that failed, the lowest speaks; when it exits, mpirun ends the
   rest. MPI_Abort() would add a banner. A failure of MPI changes nothing at this point. */
static void ExitWithoutTheOthers(MPI_Comm comm, int rank, int size, const char *program,
                                 PetscErrorCode error)
{
  MPI_Request request;

  for (int higher = rank + 1; higher < size; higher++)
    if (!MPI_Isend(NULL, 0, MPI_BYTE, higher, FAILED_TAG, comm, &request))
      (void)MPI_Request_free(&request);
  if (!MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, FAILED_TAG, comm, &request) &&
      CompletesSoon(&request))
    (void)sleep(4 * PATIENCE_SECONDS);
  else PrintMessage(program, error);
  _exit(STATUS_ERROR);
}

void FailureExitIfAny(MPI_Comm comm, const char *program, PetscErrorCode error)
{
  MPI_Request request;
  int rank = 0, size = 1, first;

  (void)fflush(stdout);
  /* The communicator keeps MPI's default of ending the job on an error of MPI itself. */
  (void)MPI_Comm_rank(comm, &rank);
  (void)MPI_Comm_size(comm, &size);
  first = error ? rank : size;
  (void)MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm, &request);
  /* In a PETSc without MPI, no test of a request ever succeeds. */
  if (!error || size == 1) (void)MPI_Wait(&request, MPI_STATUS_IGNORE);
  else if (!CompletesSoon(&request)) ExitWithoutTheOthers(comm, rank, size, program, error);
  if (first == size) return;
  /* mpirun signals the other ranks as soon as one has ended, which is no news to report. */
  SignalsDefer(NULL, NULL);
  if (first == rank) PrintMessage(program, error);
  /* PETSc's objects may be half built, so nothing of PETSc is finalized. */
  (void)MPI_Finalize();
  _exit(STATUS_ERROR);
}
