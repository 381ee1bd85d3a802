/* The space that long vectors live in: their rows, this rank's kernels, their memory, and the
   account of where the time goes. */
#ifndef BJD_SPACE_H
#define BJD_SPACE_H

#include "block/dense.h"
#include "kernels/kernels.h"

#include <bjd.h>
#include <petscsf.h>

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
  void *memory;
  size_t rowBytes;
  PetscBool inUse;
} BJDPoolEntry;

typedef struct {
  MPI_Comm comm;
  PetscMPIInt rank, ranks, ranksOnNode;
  PetscInt rows, firstRow, globalRows;
  PetscLayout userLayout;
  /* NULL until rows are moved (rows.h): the user's number of each, on the host and for the back
     end's random vectors, and the graph from them to the user's layout. */
  PetscInt *userNumbers;
  int64_t *randomRows;
  PetscSF toUser;

  BJDDevice device; /* of the whole solve; never BJD_DEVICE_AUTO */
  int threads;
  const BJDKernels *kernels;
  BJDBackend *backend;
  PetscBool sharesPetscDevice; /* the arrays of PETSc's CUDA objects can be used in place */
  double bandwidth;            /* nominal bytes per second of all ranks together */

  uint32_t seed, stream; /* of random vectors; each draw takes a new stream */
  BJDPoolEntry *pool;
  PetscInt poolSize;
  BJDArena arena;
  BJDAccount account;
} BJDSpace;

/* Calls an entry of this rank's kernel table. */
#define BJDKernel(space, entry, ...)                                                               \
  BJDSpaceCheckKernel(space, (space)->kernels->entry((space)->backend, __VA_ARGS__))
PetscErrorCode BJDSpaceCheckKernel(const BJDSpace *space, int status);

/* The space of the columns of A. */
PetscErrorCode BJDSpaceCreate(Mat A, BJDDevice device, BJDSpace **space);
PetscErrorCode BJDSpaceDestroy(BJDSpace **space);
/* Frees all that depends on which rows this rank has. */
PetscErrorCode BJDSpaceReleaseRows(BJDSpace *space);

/* An array of rowBytes per row in the back end's memory. Collective: if one rank lacks the
   memory, all fail. Returned arrays are kept for reuse, since fresh pages are slow. */
PetscErrorCode BJDSpaceTake(BJDSpace *space, size_t rowBytes, void *pointer);
void BJDSpaceReturn(BJDSpace *space, void *pointer);
/* Takes an array of one double per row, filled from the host. */
PetscErrorCode BJDSpaceTakeWeights(BJDSpace *space, const double *host, double **weights);

/* In place, over all ranks. */
PetscErrorCode BJDSpaceReduce(BJDSpace *space, double *values, PetscInt count, MPI_Op operation);
/* Sets *flag on all ranks if it is set on any. */
PetscErrorCode BJDSpaceAny(BJDSpace *space, PetscBool *flag);

/* account.c. Time inside set-up or the preconditioner stays there, whatever phases nest in it. */
PetscErrorCode BJDAccountReset(BJDSpace *space);
PetscErrorCode BJDPhaseBegin(BJDSpace *space, BJDPhase phase);
PetscErrorCode BJDPhaseEnd(BJDSpace *space);
/* Books the time up to now. */
PetscErrorCode BJDAccountSettle(BJDSpace *space);
/* Nominal seconds of one pass that moves so many bytes per row. */
double BJDPassSeconds(const BJDSpace *space, double rowBytes);

/* hardware.c */
PetscErrorCode BJDSpaceStartBackend(BJDSpace *space, Mat A, BJDDevice device);
/* This rank's share of the node's memory, within the limits of its container and process. */
PetscErrorCode BJDMemoryLimit(MPI_Comm comm, double *bytes);
/* What is free of that, on the rank that has least. */
PetscErrorCode BJDSpaceFreeMemory(BJDSpace *space, double *bytes);
/* Bytes per second that this rank streams while all others do so too. */
PetscErrorCode BJDSpaceMeasureSpeed(BJDSpace *space, double *speed);
/* Both return the former count. The second stops those that would spin beside the kernels' threads;
   OpenMP's are shared with the kernels and the user's operators, and stay. */
int BJDSetBlasThreads(int threads);
int BJDQuietBlasThreads(const BJDSpace *space);

#endif
