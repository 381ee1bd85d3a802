#include "python/process.h"
#include "base/address_space.h"
#include "base/mpi_start.h"
#include "python/visit.h"

#include <errno.h>
#include <unistd.h>

const int callIndexBytes = sizeof(PetscInt);

static pid_t mpiOwner, petscOwner; /* the process that started it, if this module did */

/* Without this setting Open MPI takes the signals of a crash. */
static bool StartMpi(void)
{
  return !setenv("OMPI_MCA_opal_signal", "", 0) && BJDStartMpi(MPI_THREAD_MULTIPLE);
}

/* PETSc can be told to pass by its files of options, but not its variables. */
static bool StartPetscWithoutUsersOptions(void)
{
  enum { VARIABLES = 2 };
  static const char *const names[VARIABLES] = {"PETSC_OPTIONS", "PETSC_OPTIONS_YAML"};
  /* PETSc keeps these until its end. */
  static char *words[] = {NULL, "-skip_petscrc", "-no_signal_handler", "-use_gpu_aware_mpi", "0",
                          NULL};
  static char **arguments = words;
  static int count = PETSC_STATIC_ARRAY_LENGTH(words) - 1;
  char *hidden[VARIABLES] = {NULL, NULL};
  bool sound = true;

  words[0] = program_invocation_name;
  for (int k = 0; k < VARIABLES && sound; k++) {
    const char *value = getenv(names[k]);
    if (value) sound = (hidden[k] = strdup(value)) && !unsetenv(names[k]);
  }
  sound = sound && !PetscInitialize(&count, &arguments, NULL, NULL);
  for (int k = 0; k < VARIABLES; k++) {
    if (hidden[k] && setenv(names[k], hidden[k], 1)) sound = false;
    free(hidden[k]);
  }
  return sound;
}

/* A petsc4py that comes later finds PETSc started, and reads no options itself. No solve sees
   these, so a fault in them is none of this package's. */
static PetscErrorCode ReadOptionsForOthers(void)
{
  PetscCall(PetscOptionsClear(NULL));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  (void)PetscOptionsInsert(NULL, NULL, NULL, NULL);
  return PetscPopErrorHandler();
}

CallStatus CallStart(void)
{
  int started, ended;

  if (MPI_Initialized(&started) || MPI_Finalized(&ended) || ended || PetscFinalizeCalled)
    return CallFail(CALL_FAILED, "MPI or PETSc has been finalized in this process");
  if (!started && !BJDHasRoomFor(BJD_LEAST_ROOM))
    return CallFail(CALL_NO_MEMORY, "Out of memory while starting: raise ulimit -v");
  if (!started && !StartMpi()) return CallFail(CALL_FAILED, "MPI cannot be started");
  if (!started) mpiOwner = getpid();
  if (!PetscInitializeCalled) {
    if (!StartPetscWithoutUsersOptions() || ReadOptionsForOthers())
      return CallFail(CALL_FAILED, "PETSc cannot be started");
    petscOwner = getpid();
  }
  if (!BJDPetscHasOurScalars())
    return CallFail(
        CALL_FAILED,
        "A PETSc of the other scalar type was loaded with RTLD_GLOBAL: call bjd before that");
  return CallPrepareVisits() ? CallFail(CALL_NO_MEMORY, "Out of memory") : CALL_DONE;
}

/* A daemon thread may still be solving. Options such as -log_view would act at PETSc's end. Nobody
   is left to hear of a failure. */
void CallStop(void)
{
  int ended;

  if (!CallEndVisits() || MPI_Finalized(&ended) || ended) return;
  if (petscOwner == getpid() && !PetscFinalizeCalled && !PetscOptionsClear(NULL))
    (void)PetscFinalize();
  if (mpiOwner == getpid()) (void)MPI_Finalize();
}
