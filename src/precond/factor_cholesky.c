/* A Cholesky factor that the kernels solve with, a panel at a time and on their device. Each rank
   eliminates its inner rows, and all of them factor the interface that is left. */
#include "precond/panels.h"
#include "precond/substructure.h"

static const double mostReplicatedNonzeros = 2e7; /* limit: of all ranks' copies together */

enum { LOCAL, INTERFACE, STAGES };

typedef struct {
  BJDSubstructure parts;
  BJDSupernodal factors[STAGES];

  /* In the back end, while the factor is computed. `work` has the inner rows and then the
     interface, in their order of elimination. */
  BJDTriangle *triangles[STAGES];
  double *work, *ownership;  /* the latter is 1 on this rank's rows of the interface, and else 0 */
  int32_t *sources, *places; /* of each row of work among this rank's, and the other way */
  double *staging;           /* on the host, for the interface */
} Cholesky;

static PetscErrorCode Release(BJDFactor *factor)
{
  Cholesky *own = factor->data;
  void *const arrays[] = {own->work, own->ownership, own->sources, own->places};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++)
    if (arrays[k]) PetscCall(BJDKernel(factor->space->context, release, false, arrays[k]));
  for (int k = 0; k < STAGES; k++) {
    if (own->triangles[k])
      PetscCall(BJDKernel(factor->space->context, destroyTriangle, own->triangles[k]));
    BJDSupernodalRelease(&own->factors[k]);
  }
  PetscCall(PetscFree(own->staging));
  *own = (Cholesky){.parts = own->parts, .factors = {own->factors[0], own->factors[1]}};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(BJDFactor *factor)
{
  Cholesky *own = factor->data;

  PetscFunctionBegin;
  PetscCall(Release(factor));
  for (int k = 0; k < STAGES; k++) BJDSupernodalDestroy(&own->factors[k]);
  PetscCall(BJDArenaRewind(&own->parts.arena, NULL));
  PetscCall(PetscFree(factor->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetCost(BJDFactor *factor)
{
  const Cholesky *own = factor->data;
  const BJDSupernodal *f = own->factors;
  BJDContext *context = factor->space->context;
  const double entries = f[LOCAL].entries + f[INTERFACE].entries;
  const double rows = (double)own->parts.inner + own->parts.interface;
  const bool onDevice = context->kernels->onDevice;
  const double both = f[LOCAL].bytes + f[INTERFACE].bytes;
  const double passing[] = {f[LOCAL].passingBytes, f[INTERFACE].passingBytes};
  const double kept = both - passing[0] - passing[1];
  const BJDDirectMachine machine = {context->threads, onDevice};
  double cost[] = {BJDFrontalSeconds(f[LOCAL].flops + f[INTERFACE].flops, entries, rows, machine),
                   BJDSweepSeconds(entries, rows, machine), kept + fmax(passing[0], passing[1]),
                   onDevice ? kept : 0};

  PetscFunctionBegin;
  PetscCall(BJDReduce(context, cost, PETSC_STATIC_ARRAY_LENGTH(cost), MPI_MAX));
  factor->cost = (BJDFactorCost){cost[0], cost[1], cost[2], cost[3]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A large interface means many ranks, which a distributed factor serves better, or a poor order.
   Then a few ranks may each hold all. */
static PetscErrorCode Analyze(BJDFactor *factor, PetscBool *accepted)
{
  BJDContext *context = factor->space->context;
  BJDEntryList lists[STAGES];
  Cholesky *own;

  PetscFunctionBegin;
  *accepted = BJD_PARTS == 1 && factor->definite && context->ranks > 1;
  if (!*accepted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&own));
  factor->data = own;
  PetscCall(BJDSubstructureCreate(context, factor->matrix, PETSC_FALSE, &own->parts));
  if (own->parts.complementEntries > fmin(interfaceShare * factor->nonzeros, INT32_MAX / 2.0)) {
    *accepted = factor->nonzeros * context->ranks <= mostReplicatedNonzeros;
    if (!*accepted) PetscFunctionReturn(Destroy(factor));
    PetscCall(BJDSubstructureCreate(context, factor->matrix, PETSC_TRUE, &own->parts));
  }
  PetscCall(
      BJDSubstructureSplit(context, &own->parts, factor->matrix, &lists[INTERFACE], &lists[LOCAL]));
  BJDSupernodalAnalyze(lists[LOCAL], own->parts.inner,
                       (BJDDirectMachine){context->threads, context->kernels->onDevice},
                       context->stop, &own->factors[LOCAL]);
  PetscBool failed = isinf(own->factors[LOCAL].bytes) != 0;
  PetscCall(BJDAny(context, &failed));
  if (!failed) {
    /* All ranks must find one order, whatever their threads. */
    PetscCall(
        BJDSubstructureCondense(context, &own->parts, &own->factors[LOCAL], &lists[INTERFACE]));
    BJDSupernodalAnalyze(lists[INTERFACE], own->parts.interface,
                         (BJDDirectMachine){.threads = context->totalThreads / context->ranks},
                         context->stop, &own->factors[INTERFACE]);
  }
  for (int k = 0; k < STAGES; k++) PetscCall(PetscFree(lists[k].entries));
  factor->onKernels = factor->cholesky = PETSC_TRUE;
  PetscCall(SetCost(factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int Upload(const BJDContext *context, size_t bytes, const void *host, void *pointer)
{
  void **memory = pointer;
  return context->kernels->allocate(context->backend, bytes, false, memory) ||
         (bytes &&
          context->kernels->copy(context->backend, BJD_COPY_TO_BACKEND, bytes, host, *memory));
}

/* Hands the factors to the kernels, which fails if they lack the memory. */
static PetscErrorCode Place(BJDFactor *factor, PetscBool *failed)
{
  Cholesky *own = factor->data;
  const BJDSubstructure *parts = &own->parts;
  const BJDContext *context = factor->space->context;
  const int32_t inner = parts->inner, rows = inner + parts->interface;
  int32_t *steps, *sources, *places, *borderSteps, spareRows = 0;
  double *ownership;

  PetscFunctionBegin;
  PetscCall(PetscCalloc5(rows, &steps, rows, &sources, factor->space->rows, &places, parts->border,
                         &borderSteps, parts->interface, &ownership));
  for (int32_t k = 0; k < inner; k++) steps[own->factors[LOCAL].tree->order[k]] = k;
  for (int32_t k = inner; k < rows; k++)
    steps[inner + own->factors[INTERFACE].tree->order[k - inner]] = k;
  for (int32_t k = 0; k < parts->border; k++)
    borderSteps[k] = steps[inner + parts->borderRows[k]] - inner;
  for (int32_t i = 0; i < factor->space->rows; i++) {
    sources[places[i] = steps[parts->numbers[i]]] = i;
    if (places[i] >= inner) ownership[places[i] - inner] = 1;
  }
  for (int k = 0; k < STAGES && !*failed; k++) {
    if (!own->factors[k].inner) continue;
    const BJDSupernodes *l =
        BJDSupernodalExport(&own->factors[k], k == LOCAL ? rows : parts->interface, borderSteps);
    int32_t spare = 0;
    *failed = context->kernels->createTriangle(context->backend, l, &spare, &own->triangles[k]);
    spareRows = PetscMax(spareRows, spare);
  }
  const size_t rowBytes = BJD_PANEL_WIDTH * sizeof(double);
  *failed = *failed || Upload(context, rows * sizeof *sources, sources, &own->sources) ||
            Upload(context, factor->space->rows * sizeof *places, places, &own->places) ||
            Upload(context, parts->interface * sizeof *ownership, ownership, &own->ownership) ||
            context->kernels->allocate(context->backend, ((size_t)rows + spareRows) * rowBytes,
                                       false, (void **)&own->work);
  PetscCall(PetscMalloc(parts->interface * rowBytes, &own->staging));
  PetscCall(PetscFree5(steps, sources, places, borderSteps, ownership));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(BJDFactor *factor, PetscBool *failed)
{
  Cholesky *own = factor->data;
  BJDContext *context = factor->space->context;
  BJDDirectStatus status = BJD_DIRECT_DONE;
  BJDEntryList lists[STAGES];

  PetscFunctionBegin;
  PetscCall(Release(factor));
  PetscCall(
      BJDSubstructureSplit(context, &own->parts, factor->matrix, &lists[INTERFACE], &lists[LOCAL]));
  for (int k = 0; k < STAGES; k++) {
    if (k == INTERFACE && !*failed)
      PetscCall(BJDSubstructureCondense(context, &own->parts, &own->factors[LOCAL], &lists[k]));
    if (!*failed) PetscCall(BJDSupernodalCompute(&own->factors[k], lists[k], context, &status));
    *failed = *failed || status != BJD_DIRECT_DONE;
    PetscCall(BJDAny(context, failed));
    PetscCall(PetscFree(lists[k].entries));
  }
  factor->stopped = status == BJD_DIRECT_STOPPED;
  PetscCall(BJDAny(context, &factor->stopped));
  factor->lacksMemory = status == BJD_DIRECT_TOO_LARGE;
  if (!*failed) PetscCall(Place(factor, &factor->lacksMemory));
  PetscCall(BJDAny(context, &factor->lacksMemory));
  *failed = *failed || factor->lacksMemory;
  if (!*failed) factor->negatives = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `rows` holds this rank's share of the right-hand side, and gets the solution. */
static PetscErrorCode SolveInterface(BJDContext *context, const Cholesky *own, BJDPanel rows)
{
  const PetscInt count = (PetscInt)own->parts.interface * rows.stride;
  const size_t bytes = (size_t)count * sizeof(double);

  PetscFunctionBegin;
  PetscCall(BJDKernel(context, copy, BJD_COPY_TO_HOST, bytes, rows.data, own->staging));
  PetscCall(BJDReduce(context, own->staging, count, MPI_SUM));
  PetscCall(BJDKernel(context, copy, BJD_COPY_TO_BACKEND, bytes, own->staging, rows.data));
  PetscCall(BJDKernel(context, solveTriangle, own->triangles[INTERFACE], false, rows));
  PetscCall(BJDKernel(context, solveTriangle, own->triangles[INTERFACE], true, rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolvePanel(BJDFactor *factor, BJDPanel x, BJDPanel y)
{
  const Cholesky *own = factor->data;
  BJDContext *context = factor->space->context;
  const int32_t inner = own->parts.inner, interface = own->parts.interface;
  const int stride = x.width > BJD_PANEL_WIDTH / 2 ? BJD_PANEL_WIDTH : BJD_PANEL_WIDTH / 2;
  const BJDPanel work = {own->work, stride, stride, false},
                 given = {own->work, stride, x.width, false};
  const BJDPanel shared = {own->work + (size_t)inner * stride, stride, stride, false};
  double ones[BJD_PANEL_WIDTH];

  PetscFunctionBegin;
  for (int j = 0; j < stride; j++) ones[j] = 1;
  if (x.width < stride || !factor->space->rows)
    PetscCall(BJDKernel(context, mix, inner + interface, 0, NULL, NULL, work, NULL));
  if (factor->space->rows)
    PetscCall(BJDKernel(context, gather, inner + interface, own->sources, x, given));
  if (interface)
    PetscCall(BJDKernel(context, mix, interface, 1, &(BJDTerm){shared, ones, NULL}, own->ownership,
                        shared, NULL));
  if (inner) PetscCall(BJDKernel(context, solveTriangle, own->triangles[LOCAL], false, work));
  if (interface) PetscCall(SolveInterface(context, own, shared));
  if (inner) PetscCall(BJDKernel(context, solveTriangle, own->triangles[LOCAL], true, work));
  PetscCall(BJDKernel(context, gather, (int32_t)factor->space->rows, own->places, given, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJDFactor *factor, BJDBlock x, BJDBlock y)
{
  return BJDSolveByPanels(factor, SolvePanel, PETSC_FALSE, x, y);
}

const BJDFactorMethod BJDFactorCholesky = {
    .analyze = Analyze, .compute = Compute, .solve = Solve, .release = Release, .destroy = Destroy};
