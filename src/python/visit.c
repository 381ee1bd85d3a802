/* Plain mutexes and the floating-point environment fail only if misused. */
#include "python/visit.h"

#include <fenv.h>
#include <omp.h>
#include <pthread.h>

struct CallVisit {
  PetscOptions options;
  fenv_t callersFloats;
};

static PetscOptions noOptions;
/* Whoever waits for `running` holds `next`, so that a short pause of the solver lets it in. */
static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER, next = PTHREAD_MUTEX_INITIALIZER;
static CallVisit *present;
static _Atomic int unfinished;

static PetscErrorCode KeepMessage(MPI_Comm comm, int line, const char *function, const char *file,
                                  PetscErrorCode error, PetscErrorType type, const char *text,
                                  void *context)
{
  (void)comm, (void)line, (void)file, (void)context;
  if (type == PETSC_ERROR_REPEAT) return error;
  const bool allocator =
      function && (!strcmp(function, "PetscMallocAlign") || !strcmp(function, "PetscReallocAlign"));
  (void)CallFail(CALL_FAILED, allocator ? "Out of memory" : text ? text : "");
  return allocator ? PETSC_ERR_MEM : error;
}

static void Lock(void)
{
  (void)pthread_mutex_lock(&next);
  (void)pthread_mutex_lock(&running);
  (void)pthread_mutex_unlock(&next);
}

static void Unlock(void)
{
  (void)pthread_mutex_unlock(&running);
}

/* OpenBLAS ends its threads before a fork, and hangs if they are at work. Its handler is older, so
   it runs after this one. A child would wait for ever for this thread's team of OpenMP, so that
   ends too, unless the fork is inside a parallel region. */
static void BeforeFork(void)
{
  Lock();
  (void)omp_pause_resource_all(omp_pause_hard);
}

/* The thread that held `next` does not exist here. */
static void InChild(void)
{
  (void)pthread_mutex_init(&next, NULL);
  Unlock();
}

PetscErrorCode CallPrepareVisits(void)
{
  if (noOptions) return PETSC_SUCCESS;
  PetscCall(PetscOptionsCreate(&noOptions));
  return pthread_atfork(BeforeFork, Unlock, InChild) ? PETSC_ERR_MEM : PETSC_SUCCESS;
}

PetscErrorCode CallResume(CallVisit *paused)
{
  Lock();
  present = paused;
  (void)feholdexcept(&present->callersFloats);
  (void)fesetround(FE_TONEAREST);
  return PetscOptionsPush(present->options);
}

PetscErrorCode CallPause(CallVisit **paused)
{
  const PetscErrorCode error = PetscOptionsPop();

  *paused = present;
  (void)fesetenv(&present->callersFloats);
  Unlock();
  return error;
}

static CallStatus StatusOf(int error)
{
  switch (error) {
  case PETSC_SUCCESS:
    return CALL_DONE;
  case PETSC_ERR_MEM:
    return CALL_NO_MEMORY;
  case PETSC_ERR_ARG_INCOMP:
  case PETSC_ERR_ARG_OUTOFRANGE:
  case PETSC_ERR_ARG_UNKNOWN_TYPE:
  case PETSC_ERR_ARG_WRONG:
  case PETSC_ERR_FP:
  case PETSC_ERR_SUP:
  case PETSC_ERR_USER_INPUT:
    return CALL_BAD_INPUT;
  default:
    return CALL_FAILED;
  }
}

CallStatus CallQuietly(int (*function)(void *), void *context, PetscOptions options)
{
  CallVisit visit = {.options = options ? options : noOptions}, *ended;

  if (PetscPushErrorHandler(KeepMessage, NULL)) return CallFail(CALL_NO_MEMORY, "Out of memory");
  unfinished++;
  int error = CallResume(&visit);
  if (!error) error = function(context);
  const bool restored = !PetscPopErrorHandler();
  unfinished--;
  return !CallPause(&ended) && restored ? StatusOf(error) : CALL_FAILED;
}

/* OpenBLAS unmaps its buffers at the exit. A daemon thread that pauses never gets the GIL again. */
bool CallEndVisits(void)
{
  Lock();
  Unlock();
  return !unfinished;
}
