/* One shape and precision: the solver's kernels, checked and timed against the libraries. */
#include "app/bench/bench.h"

#include <float.h>

const char *const kernelNames[KERNEL_COUNT] = {"spmm", "vty", "update", "projection"};

typedef struct {
  BJDOperator *op;
  BJDBlock V, X, Y, oneX, oneY;
  BJDDense C;
  BJDComplex minusShift[BJD_MAX_BLOCK];
  Library library;
  PetscScalar *result; /* on the host, with room for Y or C */
} Workload;

static PetscErrorCode RunKernel(void *context, int kernel)
{
  Workload *w = context;
  BJDSpace *space = w->op->space;
  const BJDArena mark = space->context->arena;
  BJDDense gram;

  PetscFunctionBegin;
  if (kernel == KERNEL_SPMM || kernel == KERNEL_PROJECTION)
    PetscCall(BJDOperatorStep(w->op, &(BJDStep){.x = w->X, .y = w->Y, .ofX = w->minusShift}));
  if (kernel == KERNEL_PROJECTION) PetscCall(BJDBlockProjectOut(w->V, w->V, w->Y));
  if (kernel == KERNEL_UPDATE) PetscCall(BJDBlockSubtract(w->V, w->C, w->Y));
  if (kernel == KERNEL_VTY) {
    PetscCall(BJDBlockGram(w->V, w->Y, &gram));
    BJDDenseCopy(gram, w->C);
    PetscCall(BJDArenaRewind(&space->context->arena, mark));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunOneColumn(void *context, int unused)
{
  Workload *w = context;
  (void)unused;
  return BJDOperatorStep(w->op, &(BJDStep){.x = w->oneX, .y = w->oneY, .ofX = w->minusShift});
}

/* Its columns are orthonormal on average, so that Y and V C are of one size. */
static PetscErrorCode CreateBasis(BJDSpace *space, Case *c, BJDBlock *V)
{
  BJDComplex *factors;

  PetscFunctionBegin;
  /* The widest panels that m fills, since the roofline counts no unused column. */
  for (c->panel = BJD_PANEL_WIDTH / BJD_PARTS; c->m % c->panel;) c->panel /= 2;
  if (c->panel * BJD_PARTS < 4) c->panel = PetscMin(c->m, 4);
  PetscCall(BJDBlockCreate(space, c->panel, c->single, V));
  PetscCall(BJDBlockProvide(V, 0, c->m));
  c->panel = V->stride;
  PetscCall(BJDArenaArray(&space->context->arena, c->m, &factors));
  for (PetscInt j = 0; j < c->m; j++)
    factors[j] = sqrt(3.0 / BJD_PARTS / (double)space->globalRows);
  PetscCall(BJDBlockRandom(*V));
  PetscCall(BJDBlockScale(*V, factors, *V));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateWorkload(BJDOperator *op, Case *c, Workload *w)
{
  BJDSpace *space = op->space;

  PetscFunctionBegin;
  *w = (Workload){.op = op};
  for (PetscInt j = 0; j < c->k; j++) w->minusShift[j] = -op->profile.norm / 4;
  PetscCall(CreateBasis(space, c, &w->V));
  PetscCall(BJDOperatorCreateOperand(op, BJDShape(space, c->k, c->single), &w->X));
  PetscCall(BJDBlockCreateLike(w->X, &w->Y));
  PetscCall(BJDOperatorCreateOperand(op, BJDShape(space, 1, c->single), &w->oneX));
  PetscCall(BJDBlockCreateLike(w->oneX, &w->oneY));
  PetscCall(BJDBlockRandom(w->X));
  PetscCall(BJDBlockRandom(w->oneX));
  PetscCall(BJDDenseCreate(&space->context->arena, c->m, c->k, &w->C));
  PetscCall(BJDArenaArray(&space->context->arena, (size_t)PetscMax(space->rows, c->m) * c->k,
                          &w->result));
  PetscCall(LibraryCreate(op, w->V, w->X, &w->library));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyWorkload(Workload *w)
{
  BJDBlock *blocks[] = {&w->V, &w->X, &w->Y, &w->oneX, &w->oneY};

  PetscFunctionBegin;
  PetscCall(LibraryDestroy(&w->library));
  for (size_t b = 0; b < sizeof blocks / sizeof *blocks; b++) PetscCall(BJDBlockDestroy(blocks[b]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The library's host array that a kernel writes. */
static PetscScalar *Written(const Library *l, Kernel kernel, size_t *count)
{
  *count = (size_t)(kernel == KERNEL_VTY ? l->m : l->op->space->rows) * l->k;
  return kernel == KERNEL_VTY ? l->c : l->y;
}

/* The largest difference of w->result from the library's, over the largest entry of that or of Y,
   since an entry of V^H Y may be small by chance. */
static PetscErrorCode Compare(Workload *w, Kernel kernel, const char *name, PetscBool single,
                              double *error)
{
  const Library *l = &w->library;
  BJDSpace *space = w->op->space;
  const double allowed = single ? 1e-4 : 1e-10;
  double largest[2] = {0, DBL_MIN}; /* difference and entry */
  size_t count;
  const PetscScalar *expected = Written(l, kernel, &count);

  PetscFunctionBegin;
  for (size_t i = 0; i < count; i++) {
    const double difference = PetscAbsScalar(w->result[i] - expected[i]);
    largest[0] = isnan(difference) ? INFINITY : fmax(largest[0], difference);
    largest[1] = fmax(largest[1], PetscAbsScalar(expected[i]));
  }
  for (size_t i = 0; kernel == KERNEL_VTY && i < (size_t)space->rows; i++)
    largest[1] = fmax(largest[1], PetscAbsScalar(l->y[i]));
  PetscCall(BJDReduce(space->context, largest, 2, MPI_MAX));
  *error = largest[0] / largest[1];
  PetscCheck(*error <= allowed, space->context->comm, PETSC_ERR_PLIB,
             "%s by %s differs from the product by PETSc and BLAS by %.1e", kernelNames[kernel],
             name, *error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The library goes on from its own results. */
static PetscErrorCode Expect(Workload *w, Kernel kernel)
{
  Library *l = &w->library;

  PetscFunctionBegin;
  /* The projection ends where the three kernels before it have. */
  if (kernel != KERNEL_PROJECTION) PetscCall(LibraryRunOnHost(l, kernel));
  for (size_t i = 0; kernel == KERNEL_SPMM && i < (size_t)w->op->space->rows * l->k; i++)
    l->y[i] = w->op->scale * l->y[i] + creal(w->minusShift[0]) * l->x[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckKernels(Workload *w, Case *c)
{
  PetscFunctionBegin;
  for (Kernel kernel = 0; kernel < KERNEL_COUNT; kernel++) {
    PetscCall(RunKernel(w, kernel));
    if (kernel == KERNEL_VTY) PetscCall(PetscArraycpy(w->result, w->C.data, c->m * c->k));
    else PetscCall(BJDBlockToHost(w->Y, w->result));
    PetscCall(Expect(w, kernel));
    PetscCall(Compare(w, kernel, "the kernels", c->single, &c->kernels[kernel].error));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckVendor(Workload *w)
{
  Library *l = &w->library;
  size_t count;
  double error;

  PetscFunctionBegin;
  /* Backwards, so that Y is still scaled when the dense products read it. */
  for (int kernel = KERNEL_UPDATE; kernel >= KERNEL_SPMM; kernel--) {
    const PetscScalar *written = Written(l, (Kernel)kernel, &count);
    PetscCall(LibraryCopy(l, BJD_COPY_TO_BACKEND));
    PetscCall(LibraryRun(l, kernel));
    PetscCall(LibraryRunOnHost(l, (Kernel)kernel));
    PetscCall(PetscArraycpy(w->result, written, count));
    PetscCall(LibraryCopy(l, BJD_COPY_TO_HOST));
    PetscCall(Compare(w, (Kernel)kernel, LibraryName(w->op->space), PETSC_FALSE, &error));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CaseRun(BJDOperator *op, int rounds, const Timing machine[MACHINE_TIMINGS], Case *c)
{
  BJDSpace *space = op->space;
  const BJDArena mark = space->context->arena;
  Timing own[KERNEL_COUNT + 1 + MACHINE_TIMINGS], library[KERNEL_COUNT];
  int count = 0;
  Workload w;

  PetscFunctionBegin;
  PetscCall(CreateWorkload(op, c, &w));
  for (int kernel = 0; kernel < KERNEL_COUNT; kernel++) {
    own[count++] = (Timing){RunKernel, &w, kernel, &c->kernels[kernel].seconds};
    library[kernel] = (Timing){LibraryRun, &w.library, kernel, &c->kernels[kernel].librarySeconds};
  }
  own[count++] = (Timing){RunOneColumn, &w, 0, &c->oneColumnSeconds};
  for (int t = 0; machine && t < MACHINE_TIMINGS; t++) own[count++] = machine[t];

  /* BLAS's idle threads spin, so it has them only for its own rounds. */
  const int formerThreads = BJDQuietBlasThreads(space->context);
  PetscCall(CheckKernels(&w, c));
  if (w.library.onDevice) PetscCall(CheckVendor(&w));
  PetscCall(TimeInTurns(space, rounds, count, own));
  BJDSetBlasThreads(space->context->threads);
  PetscCall(TimeInTurns(space, rounds, KERNEL_COUNT, library));
  BJDSetBlasThreads(formerThreads);
  PetscCall(DestroyWorkload(&w));
  PetscCall(BJDArenaRewind(&space->context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}
