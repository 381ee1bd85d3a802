/* The kernels solve with a triangle and with its transpose, and take no conjugates. Those come from
   M^-H x = conj(M^-T conj(x)), in the passes before and after. */
#include "direct/solver.h"

static int Place(const BJDDirectSolver *solver, void *host, size_t entryBytes, void **placed)
{
  const BJDKernels *kernels = solver->kernels;
  const size_t bytes = (size_t)solver->rows * entryBytes;

  if (!kernels->onDevice) *placed = host;
  return kernels->onDevice &&
         (kernels->allocate(solver->backend, bytes, false, placed) ||
          kernels->copy(solver->backend, BJD_COPY_TO_BACKEND, bytes, host, *placed));
}

bool BJDDirectSolverCreate(const BJDDirectFactors *f, const BJDKernels *kernels,
                           BJDBackend *backend, BJDDirectSolver *solver)
{
  int32_t spareRows = 0;

  *solver =
      (BJDDirectSolver){.kernels = kernels, .backend = backend, .kind = f->kind, .rows = f->rows};
  for (int side = 0; side < BJDSides(f->kind); side++) {
    int32_t spare;
    if (kernels->createTriangle(backend, &f->triangles[side], &spare, &solver->triangles[side]) ||
        Place(solver, f->order[side], sizeof(int32_t), &solver->order[side]) ||
        Place(solver, f->steps[side], sizeof(int32_t), &solver->steps[side]) ||
        Place(solver, f->scales[side], sizeof(double), &solver->scales[side]))
      return false;
    spareRows = PetscMax(spareRows, spare);
  }
  return !Place(solver, f->inverse, sizeof(BJDPivot), &solver->inverse) &&
         !kernels->allocate(backend,
                            ((size_t)f->rows + spareRows) * BJD_PANEL_WIDTH * sizeof(double), false,
                            &solver->work);
}

int BJDDirectSolve(const BJDDirectSolver *s, bool adjoint, BJDPanel x, BJDPanel y)
{
  const BJDKernels *kernels = s->kernels;
  const bool isComplex = BJD_PARTS == 2, hermitian = s->kind <= BJD_DIRECT_HERMITIAN;
  const bool transposed = adjoint && !hermitian;
  const int last = BJDSides(s->kind) - 1, first = transposed ? last : 0, second = last - first;
  const int stride = x.width <= 2 && !kernels->onDevice ? 2 : x.width <= 8 ? 8 : BJD_PANEL_WIDTH;
  const BJDPanel work = {s->work, stride, stride, false};
  const BJDPermutation in = {s->order[first], s->scales[first], true, isComplex && transposed};
  const BJDPermutation out = {s->steps[second], s->scales[second], false,
                              isComplex && (hermitian || transposed)};
  const BJDBlockDiagonal inverse = {s->inverse, isComplex, hermitian};

  return kernels->permute(s->backend, s->rows, &in, x, work) ||
         kernels->solveTriangle(s->backend, s->triangles[first], false, work) ||
         ((s->kind != BJD_DIRECT_DEFINITE || isComplex) &&
          kernels->applyBlocks(s->backend, s->rows, &inverse, work)) ||
         kernels->solveTriangle(s->backend, s->triangles[second], true, work) ||
         kernels->permute(s->backend, s->rows, &out, work, y);
}

int BJDDirectSolverDestroy(BJDDirectSolver *s)
{
  void *const placed[] = {s->order[0],  s->order[1],  s->steps[0], s->steps[1],
                          s->scales[0], s->scales[1], s->inverse};
  int status = 0;

  if (!s->kernels) return 0;
  for (int side = 0; side < 2; side++)
    if (s->triangles[side]) status |= s->kernels->destroyTriangle(s->backend, s->triangles[side]);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(placed) && s->kernels->onDevice; k++)
    status |= s->kernels->release(s->backend, false, placed[k]);
  status |= s->kernels->release(s->backend, false, s->work);
  *s = (BJDDirectSolver){0};
  return status;
}
