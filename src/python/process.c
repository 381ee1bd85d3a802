#include "python/process.h"
#include "petsc_compat.h"

#include <omp.h>
#include <stdbool.h>
#include <unistd.h>

const int callIndexBytes = sizeof(PetscInt);

static char message[2048];
static pid_t mpiOwner, petscOwner; /* the process that started it, if this module did */
static _Atomic int running;

const char *CallMessage(void)
{
  return message;
}

static PetscErrorCode KeepMessage(MPI_Comm comm, int line, const char *function, const char *file,
                                  PetscErrorCode error, PetscErrorType type, const char *text,
                                  void *context)
{
  (void)comm, (void)line, (void)file, (void)context;
  if (type == PETSC_ERROR_REPEAT) return error;
  const bool allocator =
      function && (!strcmp(function, "PetscMallocAlign") || !strcmp(function, "PetscReallocAlign"));
  (void)snprintf(message, sizeof message, "%s", allocator ? "Out of memory" : text ? text : "");
  return allocator ? PETSC_ERR_MEM : error;
}

CallStatus CallQuietly(int (*function)(void *), void *context)
{
  if (PetscPushErrorHandler(KeepMessage, NULL)) return CALL_NO_MEMORY;
  running++;
  const int error = function(context);
  running--;
  if (PetscPopErrorHandler()) return CALL_FAILED;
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

static CallStatus Fail(const char *text)
{
  (void)snprintf(message, sizeof message, "%s", text);
  return CALL_FAILED;
}

/* Without these settings Open MPI starts a daemon and takes the signals of a crash. */
static bool StartMpi(void)
{
  int level;

  return !setenv("OMPI_MCA_ess_singleton_isolated", "1", 0) &&
         !setenv("OMPI_MCA_opal_signal", "", 0) &&
         !MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
}

static PetscErrorCode StartPetsc(void)
{
  PetscCall(PetscOptionsSetValue(NULL, "-no_signal_handler", NULL));
  PetscCall(PetscOptionsSetValue(NULL, "-use_gpu_aware_mpi", "0"));
  return PetscInitializeNoArguments();
}

CallStatus CallStart(void)
{
  int started, ended;

  if (MPI_Initialized(&started) || MPI_Finalized(&ended) || ended || PetscFinalizeCalled)
    return Fail("MPI or PETSc has been finalized in this process");
  if (!started && !StartMpi()) return Fail("MPI cannot be started");
  if (!started) mpiOwner = getpid();
  if (!PetscInitializeCalled) {
    if (StartPetsc()) return Fail("PETSc cannot be started");
    petscOwner = getpid();
  }
  if (!BJDPetscHasOurScalars())
    return Fail(
        "A PETSc of the other scalar type was loaded with RTLD_GLOBAL: call bjd before that");
  return CALL_DONE;
}

/* A daemon thread may still be solving. Nobody is left to hear of a failure. */
void CallStop(void)
{
  int ended;

  if (running || MPI_Finalized(&ended) || ended) return;
  if (petscOwner == getpid() && !PetscFinalizeCalled) (void)PetscFinalize();
  if (mpiOwner == getpid()) (void)MPI_Finalize();
}

/* It fails only inside a parallel region, which no Python code runs in. */
void CallEndThreads(void)
{
  (void)omp_pause_resource_all(omp_pause_hard);
}
