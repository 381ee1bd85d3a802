/* The libraries' products, which the kernels are checked and timed against. */
#include "app/bench/bench.h"
#include "kernels/vendor.h"

#include <petscblaslapack.h>

/* cuSPARSE knows nothing of halos, so several ranks compare with the host. */
static const BJDVendorKernels *Vendor(const BJDSpace *space)
{
#ifdef BJD_HAVE_CUBLAS
  if (space->context->ranks == 1 && space->context->kernels->onDevice) return BJDKernelsVendor();
#endif
  (void)space;
  return NULL;
}

const char *LibraryName(const BJDSpace *space)
{
  return Vendor(space) ? "cuSPARSE and cuBLAS" : "PETSc and BLAS";
}

static size_t Bytes(PetscInt rows, PetscInt columns)
{
  return (size_t)rows * (size_t)columns * sizeof(PetscScalar);
}

static PetscErrorCode PlaceOnDevice(Library *l)
{
  BJDSpace *space = l->op->space;
  void *c;

  PetscFunctionBegin;
  PetscCall(BJDSpaceTake(space, Bytes(1, l->m), &l->deviceV));
  PetscCall(BJDSpaceTake(space, Bytes(1, l->k), &l->deviceX));
  PetscCall(BJDSpaceTake(space, Bytes(1, l->k), &l->deviceY));
  PetscCall(BJDKernel(space->context, allocate, Bytes(l->m, l->k), false, &c));
  l->deviceC = c;
  PetscCall(BJDKernel(space->context, copy, BJD_COPY_TO_BACKEND, Bytes(space->rows, l->m), l->v,
                      l->deviceV));
  PetscCall(BJDKernel(space->context, copy, BJD_COPY_TO_BACKEND, Bytes(space->rows, l->k), l->x,
                      l->deviceX));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LibraryCreate(BJDOperator *op, BJDBlock V, BJDBlock X, Library *l)
{
  BJDSpace *space = op->space;
  const size_t rows = PetscMax(space->rows, 1);

  PetscFunctionBegin;
  *l = (Library){.op = op, .m = V.width, .k = X.width, .onDevice = Vendor(space) != NULL};
  PetscCall(PetscCalloc4(rows * l->m, &l->v, rows * l->k, &l->x, rows * l->k, &l->y,
                         (size_t)l->m * l->k, &l->c));
  PetscCall(BJDBlockToHost(V, l->v));
  PetscCall(BJDBlockToHost(X, l->x));
  PetscCall(MatCreateDense(PetscObjectComm((PetscObject)op->mat), space->rows, PETSC_DECIDE,
                           space->globalRows, l->k, l->x, &l->denseX));
  PetscCall(MatCreateDense(PetscObjectComm((PetscObject)op->mat), space->rows, PETSC_DECIDE,
                           space->globalRows, l->k, l->y, &l->denseY));
  PetscCall(MatProductCreateWithMat(op->aij, l->denseX, NULL, l->denseY));
  PetscCall(MatProductSetType(l->denseY, MATPRODUCT_AB));
  PetscCall(MatProductSetFromOptions(l->denseY));
  PetscCall(MatProductSymbolic(l->denseY));
  if (l->onDevice) PetscCall(PlaceOnDevice(l));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LibraryDestroy(Library *l)
{
  BJDSpace *space = l->op->space;

  PetscFunctionBegin;
  BJDSpaceReturn(space, &l->deviceV);
  BJDSpaceReturn(space, &l->deviceX);
  BJDSpaceReturn(space, &l->deviceY);
  PetscCall(BJDKernel(space->context, release, false, l->deviceC));
  PetscCall(MatDestroy(&l->denseY));
  PetscCall(MatDestroy(&l->denseX));
  PetscCall(PetscFree4(l->v, l->x, l->y, l->c));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LibraryCopy(Library *l, BJDCopyDirection direction)
{
  BJDSpace *space = l->op->space;
  void *y[2] = {l->y, l->deviceY}, *c[2] = {l->c, l->deviceC};
  const int from = direction == BJD_COPY_TO_HOST;

  PetscFunctionBegin;
  PetscCall(
      BJDKernel(space->context, copy, direction, Bytes(space->rows, l->k), y[from], y[!from]));
  PetscCall(BJDKernel(space->context, copy, direction, Bytes(l->m, l->k), c[from], c[!from]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LibraryRunOnHost(Library *l, Kernel kernel)
{
  const PetscScalar zero = 0, one = 1, minusOne = -1;
  const PetscBLASInt m = (PetscBLASInt)l->m, k = (PetscBLASInt)l->k;
  const PetscBLASInt n = (PetscBLASInt)l->op->space->rows, lead = PetscMax(n, 1);

  PetscFunctionBegin;
  if (kernel == KERNEL_SPMM) {
    /* A matrix of a GPU type leaves its result there until the array is asked for. */
    const PetscScalar *y;
    PetscCall(MatProductNumeric(l->denseY));
    PetscCall(MatDenseGetArrayRead(l->denseY, &y));
    PetscCall(MatDenseRestoreArrayRead(l->denseY, &y));
  } else if (kernel == KERNEL_VTY) {
    BLASgemm_("C", "N", &m, &k, &n, &one, l->v, &lead, l->y, &lead, &zero, l->c, &m);
    PetscCall(BJDReduce(l->op->space->context, (double *)l->c, m * k * BJD_PARTS, MPI_SUM));
  } else {
    BLASgemm_("N", "N", &n, &k, &m, &minusOne, l->v, &lead, l->c, &m, &one, l->y, &lead);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunOnDevice(Library *l, Kernel kernel)
{
  BJDSpace *space = l->op->space;
  const int m = (int)l->m, k = (int)l->k, n = (int)space->rows;
  const BJDVendorKernels *vendor = Vendor(space);
  BJDBackend *backend = space->context->backend;

  return BJDCheckKernel(
      space->context,
      kernel == KERNEL_SPMM
          ? vendor->product(backend, l->op->local.sparse, k, l->deviceX, l->deviceY)
      : kernel == KERNEL_VTY
          ? vendor->gram(backend, BJD_PARTS == 2, n, m, k, l->deviceV, l->deviceY, l->deviceC)
          : vendor->update(backend, BJD_PARTS == 2, n, m, k, l->deviceV, l->deviceC, l->deviceY));
}

PetscErrorCode LibraryRun(void *library, int kernel)
{
  Library *l = library;

  PetscFunctionBegin;
  for (int step = 0; step < KERNEL_PROJECTION; step++)
    if (kernel == step || kernel == KERNEL_PROJECTION)
      PetscCall(l->onDevice ? RunOnDevice(l, (Kernel)step) : LibraryRunOnHost(l, (Kernel)step));
  PetscFunctionReturn(PETSC_SUCCESS);
}
