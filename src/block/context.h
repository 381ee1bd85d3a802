/* What all spaces of a solve share: the ranks, this rank's kernels, the random streams, and the
   account of where the time goes. */
#ifndef BJD_CONTEXT_H
#define BJD_CONTEXT_H

#include "base/stop.h"
#include "block/account.h"
#include "block/dense.h"
#include "block/hardware.h"
#include "block/panel_list.h"

#include <bjd.h>

typedef struct {
  /* rank, ranksOnNode, threads, the kernels and the memory differ from rank to rank. They must not
     steer a collective call or enter the nominal work. */
  MPI_Comm comm, node;
  PetscMPIInt rank, ranks, ranksOnNode;

  BJDDevice device;          /* of the whole solve; never BJD_DEVICE_AUTO */
  char gpuObstacle[256];     /* why an automatic choice has passed a GPU by, or empty */
  int threads, totalThreads; /* of this rank, and of all together */
  const BJDKernels *kernels;
  BJDBackend *backend;
  PetscBool sharesPetscDevice; /* the arrays of PETSc's CUDA objects can be used in place */
  double bandwidth;            /* nominal bytes per second of all ranks together */

  uint32_t seed, stream; /* of random vectors; each draw takes a new stream */
  size_t idleBytes;      /* in this rank's pools, for reuse */
  BJDPanelLists panelLists;
  BJDArena arena;
  BJDAccount account;
  BJDStop stop; /* for factorizations, which each rank may ask alone */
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

/* More ranks would only share the same memory. */
static inline const char *BJDMemoryAdvice(const BJDContext *context)
{
  return context->device == BJD_DEVICE_CPU ? "use more nodes or memory"
                                           : "use more GPUs or -bjd_device cpu";
}

/* On the ranks of A, whose size and type settle an automatic device. */
PetscErrorCode BJDContextCreate(Mat A, BJDDevice device, BJDContext **context);
/* Its spaces must be destroyed first. */
PetscErrorCode BJDContextDestroy(BJDContext **context);

/* In place, over all ranks. */
PetscErrorCode BJDReduce(BJDContext *context, double *values, PetscInt count, MPI_Op operation);
/* Sets *flag on all ranks if it is set on any. */
PetscErrorCode BJDAny(BJDContext *context, PetscBool *flag);

/* Time inside set-up or the preconditioner stays there, whatever phases nest in it. */
PetscErrorCode BJDPhaseBegin(BJDContext *context, BJDPhase phase);
PetscErrorCode BJDPhaseEnd(BJDContext *context);
PetscErrorCode BJDAccountReset(BJDContext *context);
/* Books the time up to now. */
PetscErrorCode BJDAccountSettle(BJDContext *context);

/* Stops the BLAS threads that would spin beside the kernels', and returns their former count.
   OpenMP's are shared with the kernels and the user's operators, and stay. */
int BJDQuietBlasThreads(const BJDContext *context);

#endif
