/* The machine's limits: STREAM's bandwidths and the peak flop rate. */
#include "app/bench/bench.h"

static PetscErrorCode RunStream(void *context, int kind)
{
  Machine *machine = context;
  double **a = machine->arrays, sum;
  return BJDKernel(machine->space->context, stream, (BJDStreamKind)kind, machine->count, a[0], a[1],
                   a[2], &sum);
}

static PetscErrorCode RunPeak(void *context, int single)
{
  Machine *machine = context;
  return BJDKernel(machine->space->context, peak, single, &machine->peakFlops[single]);
}

PetscErrorCode MachineStart(BJDSpace *space, PetscInt megabytes, Machine *machine,
                            Timing timings[MACHINE_TIMINGS])
{
  /* The ranks of a node share its caches, and so the arrays that are to outgrow them. */
  const size_t share = ((size_t)megabytes << 20) / sizeof(double) / space->context->ranksOnNode;
  PetscBool failed = PETSC_FALSE;

  PetscFunctionBegin;
  *machine = (Machine){.space = space,
                       .count = PetscMax(share / 1024, 1) * 1024,
                       .writeAllocate = space->context->device != BJD_DEVICE_CUDA};
  for (int a = 0; a < 3 && !failed; a++) {
    void *memory = NULL;
    failed = (PetscBool)(space->context->kernels->allocate(space->context->backend,
                                                           machine->count * sizeof(double), false,
                                                           &memory) != 0);
    machine->arrays[a] = memory;
  }
  PetscCall(BJDAny(space->context, &failed));
  PetscCheck(!failed, space->context->comm, PETSC_ERR_MEM,
             "no memory for three arrays of %" PetscInt_FMT " MiB: lower -stream_size", megabytes);
  for (int a = 0; a < 3; a++) {
    const BJDPanel all = {machine->arrays[a], BJD_PANEL_WIDTH, BJD_PANEL_WIDTH, false};
    PetscCall(BJDKernel(space->context, random, (int32_t)(machine->count / BJD_PANEL_WIDTH),
                        &(BJDRandomKey){.stream = a}, all));
  }
  for (int kind = 0; kind < STREAM_COUNT; kind++)
    timings[kind] = (Timing){RunStream, machine, kind, &machine->streamSeconds[kind]};
  for (int single = 0; single < 2; single++)
    timings[STREAM_COUNT + single] =
        (Timing){RunPeak, machine, single, &machine->peakSeconds[single]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MachineFinish(Machine *machine)
{
  static const int reads[STREAM_COUNT] = {1, 1, 2, 2, 1};
  BJDSpace *space = machine->space;
  double bytes = (double)(machine->count * sizeof(double));

  PetscFunctionBegin;
  PetscCall(BJDReduce(space->context, &bytes, 1, MPI_SUM));
  PetscCall(BJDReduce(space->context, machine->peakFlops, 2, MPI_SUM));
  for (int kind = 0; kind < STREAM_COUNT; kind++) {
    const int passes = reads[kind] + (kind == BJD_STREAM_LOAD ? 0 : 1 + machine->writeAllocate);
    machine->bytesPerSecond[kind] = passes * bytes / machine->streamSeconds[kind];
  }
  for (int single = 0; single < 2; single++)
    machine->flopsPerSecond[single] = machine->peakFlops[single] / machine->peakSeconds[single];
  for (int a = 0; a < 3; a++)
    PetscCall(BJDKernel(space->context, release, false, machine->arrays[a]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
