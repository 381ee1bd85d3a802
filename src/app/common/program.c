#include "app/common/program.h"
#include "app/common/collisions.h"
#include "app/common/failure.h"
#include "app/common/notice.h"
#include "app/common/options.h"
#include "app/common/options_files.h"
#include "app/common/scalar.h"
#include "app/common/signals.h"
#include "app/common/viewers.h"
#include "base/address_space.h"
#include "base/mpi_start.h"
#include "block/hardware.h"
#include <unistd.h>
#if defined(OPEN_MPI)
#include <mpi-ext.h>
#endif
#if defined(BJD_HAVE_CUDA)
#include <cuda_runtime_api.h>
#endif

static PetscErrorCode PrintVersion(const Program *program)
{
  char cuda[32] = "no CUDA";

  PetscFunctionBegin;
#if defined(BJD_HAVE_CUDA)
  (void)snprintf(cuda, sizeof cuda, "CUDA %d.%d", CUDART_VERSION / 1000, CUDART_VERSION / 10 % 100);
#endif
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "%s %s\nPETSc %d.%d.%d%s, " SCALAR_NAME " scalars, %d-bit indices, %s\n",
                        program->name, PACKAGE_VERSION, PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR,
                        PETSC_VERSION_SUBMINOR, PetscDefined(HAVE_CUDA) ? " with CUDA" : "",
                        (int)(8 * sizeof(PetscInt)), cuda));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The user's options are read later, and override these. */
static PetscErrorCode SetStartupDefaults(void)
{
  PetscFunctionBegin;
  PetscCall(PetscOptionsSetValue(NULL, "-no_signal_handler", NULL));
#if defined(PETSC_HAVE_CUDA)
  /* PETSc aborts unless told that MPI cannot read device memory. */
  bool gpuAware = false;
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  gpuAware = MPIX_Query_cuda_support();
#endif
  if (!gpuAware) PetscCall(PetscOptionsSetValue(NULL, "-use_gpu_aware_mpi", "0"));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareForPetsc(CommandLine *line, int rank)
{
  PetscFunctionBegin;
  PetscCall(FailureCatchErrors());
  PetscCall(SetStartupDefaults());
  if (!rank) PetscCall(CopyOptionsPipes(line));
  if (!rank) PetscCall(CheckHistoryFile(line));
  WatchViewerWrites();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(const Program *program, CommandLine *line, int handOverError,
                          ExitStatus *status)
{
  PetscFunctionBegin;
  PetscCall(PetscInitialize(&line->argc, &line->argv, NULL, NULL));
  PetscCall(NoteGivenOptions(line));
  PetscCall(RequireScalarType(program->name, handOverError));
  /* Even exit() waits for OpenBLAS's threads. */
  PetscCall(BJDRequireBlasMemory(PETSC_COMM_WORLD));
  if (line->version) PetscCall(PrintVersion(program));
  if (line->help) PetscCall(HelpPrint());
  if (line->version || line->help) PetscFunctionReturn(PETSC_SUCCESS);
  if (line->bare) {
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s", program->help.usage));
    SETERRQ(PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "no matrix given; %s -help lists the options",
            program->name);
  }
  PetscCheck(!line->surplus, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "unexpected argument '%s' beside the matrix '%s'; options begin with a dash",
             line->surplus, line->matrix);
  PetscCall(program->run(line, status));
  PetscCall(WarnOfUnusedOptions(line));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RequireAllWritten(void)
{
  const char *failure =
      fflush(stdout) || ferror(stdout) ? "cannot write to standard output" : FailedViewerWrite();
  return failure ? FailureRaise(PETSC_ERR_FILE_WRITE, "%s", failure) : PETSC_SUCCESS;
}

int ProgramMain(const Program *program, int argc, char **argv)
{
  static CommandLine line; /* PETSc keeps pointers into it until the end */
  ExitStatus status = STATUS_DONE;
  MPI_Comm workers, survivors = MPI_COMM_NULL;
  int rank;

  NoticeSetProgram(program->name);
  if (!CommandLineRead(argc, argv, &line)) {
    perror(program->name);
    return STATUS_ERROR;
  }
  const int handOverError = HandOverIfComplex(program->name, &line, argv);
  /* MPI would crash as it starts, and exit() would wait for OpenBLAS's threads. */
  if (!BJDHasRoomFor(BJD_LEAST_ROOM)) {
    (void)fprintf(stderr, "%s: " BJD_NO_ROOM_FOR_BLAS "\n", program->name);
    _exit(STATUS_ERROR);
  }
  if (!BJDStartMpi(MPI_THREAD_FUNNELED) || ChooseWorkers(&workers) ||
      MPI_Comm_rank(MPI_COMM_WORLD, &rank) ||
      (workers != MPI_COMM_NULL && MPI_Comm_dup(workers, &survivors))) {
    (void)fprintf(stderr, "%s: cannot start MPI\n", program->name);
    return STATUS_ERROR;
  }
  SignalsInstall(program->name, rank == 0);
  if (workers == MPI_COMM_NULL) {
    SignalsDefer(NULL, NULL);
    CommandLineFree(&line);
    return MPI_Finalize() ? STATUS_ERROR : STATUS_DONE;
  }
  PETSC_COMM_WORLD = workers;
  HelpInstall(&program->help);

  FailureExitIfAny(survivors, program->name, PrepareForPetsc(&line, rank));
  FailureExitIfAny(survivors, program->name, Run(program, &line, handOverError, &status));
  FailureExitIfAny(survivors, program->name, PetscFinalize());
  FailureExitIfAny(survivors, program->name, RequireAllWritten());
  CommandLineFree(&line);
  if (MPI_Comm_free(&survivors) || MPI_Comm_free(&workers) || MPI_Finalize()) return STATUS_ERROR;
  return (int)status;
}
