/* What all spaces of a solve share: the ranks, this rank's kernels, the random streams, and the
   account of where the time goes. */
#ifndef BJD_CONTEXT_H
#define BJD_CONTEXT_H

#include "block/dense.h"
#include "kernels/kernels.h"

#include <bjd.h>

typedef enum {
  BJD_PHASE_OTHER,
  BJD_PHASE_SETUP,
  BJD_PHASE_PRODUCTS,
  BJD_PHASE_ORTHOGONALIZATION,
  BJD_PHASE_VECTORS,
  BJD_PHASE_SMALL_PROBLEM,
  BJD_PHASE_PRECONDITIONER,
  BJD_PHASE_COMMUNICATION,
  BJD_PHASE_COUNT
} BJDPhase;

extern const char *const BJDPhaseNames[BJD_PHASE_COUNT];

typedef struct {
  BJDPhase stack[16];
  int depth;
  double since, seconds[BJD_PHASE_COUNT];
  PetscInt64 haloExchanges, reductions;
  /* Seconds on a nominal machine. Automatic choices go by this clock, not the real one, so that
     they are the same on every rank and in every run. */
  double work;
} BJDAccount;

typedef struct {
  MPI_Comm comm;
  PetscMPIInt rank, ranks, ranksOnNode;

  BJDDevice device; /* of the whole solve; never BJD_DEVICE_AUTO */
  int threads;
  const BJDKernels *kernels;
  BJDBackend *backend;
  PetscBool sharesPetscDevice; /* the arrays of PETSc's CUDA objects can be used in place */
  double bandwidth;            /* nominal bytes per second of all ranks together */

  uint32_t seed, stream; /* of random vectors; each draw takes a new stream */
  BJDArena arena;
  BJDAccount account;
} BJDContext;

static inline PetscErrorCode BJDCheckKernel(const BJDContext *context, int status)
{
  PetscFunctionBegin;
  PetscCheck(!status, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s kernels: %s", context->kernels->name,
             context->kernels->error(context->backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Calls an entry of this rank's kernel table. */
#define BJDKernel(context, entry, ...)                                                             \
  BJDCheckKernel(context, (context)->kernels->entry((context)->backend, __VA_ARGS__))

/* On the ranks of A, whose size and type settle an automatic device. */
PetscErrorCode BJDContextCreate(Mat A, BJDDevice device, BJDContext **context);
/* Its spaces must be destroyed first. */
PetscErrorCode BJDContextDestroy(BJDContext **context);

/* In place, over all ranks. */
PetscErrorCode BJDReduce(BJDContext *context, double *values, PetscInt count, MPI_Op operation);
/* Sets *flag on all ranks if it is set on any. */
PetscErrorCode BJDAny(BJDContext *context, PetscBool *flag);

/* account.c. Time inside set-up or the preconditioner stays there, whatever phases nest in it. */
PetscErrorCode BJDAccountReset(BJDContext *context);
PetscErrorCode BJDPhaseBegin(BJDContext *context, BJDPhase phase);
PetscErrorCode BJDPhaseEnd(BJDContext *context);
/* Books the time up to now. */
PetscErrorCode BJDAccountSettle(BJDContext *context);

/* hardware.c */
PetscErrorCode BJDStartBackend(BJDContext *context, Mat A, BJDDevice device);
/* Bytes per second that this rank streams while all others do so too. */
PetscErrorCode BJDMeasureSpeed(BJDContext *context, double *speed);
/* Both return the former count. The second stops those that would spin beside the kernels' threads;
   OpenMP's are shared with the kernels and the user's operators, and stay. */
int BJDSetBlasThreads(int threads);
int BJDQuietBlasThreads(const BJDContext *context);

#endif
