/* Times short calls on all ranks. */
#include "app/bench/bench.h"

/* A sample repeats its call for this long, so that neither the clock nor a device's launch counts.
 */
static const double sampleSeconds = 5e-3;

static PetscErrorCode Sample(BJDSpace *space, const Timing *timing, int calls, double *seconds)
{
  PetscFunctionBegin;
  PetscCall(BJDCheckKernel(space->context,
                           space->context->kernels->synchronize(space->context->backend)));
  PetscCallMPI(MPI_Barrier(space->context->comm));
  const double start = MPI_Wtime();
  for (int call = 0; call < calls; call++) PetscCall(timing->run(timing->context, timing->which));
  PetscCall(BJDCheckKernel(space->context,
                           space->context->kernels->synchronize(space->context->backend)));
  *seconds = (MPI_Wtime() - start) / calls;
  PetscCall(BJDReduce(space->context, seconds, 1, MPI_MAX));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TimeInTurns(BJDSpace *space, int rounds, int count, const Timing timings[])
{
  double(*samples)[MAX_ROUNDS];
  int *calls;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(count, &samples, count, &calls));
  for (int t = 0; t < count; t++) {
    double seconds = 0;
    /* The first call pays for fresh pages and conversions. */
    for (int call = 0; call < 2; call++) PetscCall(Sample(space, &timings[t], 1, &seconds));
    calls[t] = (int)ceil(sampleSeconds / fmax(seconds, 1e-6));
  }
  for (int round = 0; round < rounds; round++)
    for (int t = 0; t < count; t++)
      PetscCall(Sample(space, &timings[t], calls[t], &samples[t][round]));
  for (int t = 0; t < count; t++) {
    PetscCall(PetscSortReal(rounds, samples[t]));
    *timings[t].seconds = (samples[t][(rounds - 1) / 2] + samples[t][rounds / 2]) / 2;
  }
  PetscCall(PetscFree2(samples, calls));
  PetscFunctionReturn(PETSC_SUCCESS);
}
