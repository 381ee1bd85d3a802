/* The kernels solve with a triangle and with its transpose, and take no conjugates. Those come from
   M^-H x = conj(M^-T conj(x)), in the passes before and after. */
#include "direct/solver.h"

enum { ROWS_AHEAD = 12, LEAST_SHARED_REALS = 50000 };

bool BJDDirectSolverCreate(const BJDDirectFactors *factors, const BJDKernels *kernels, int threads,
                           BJDDirectSolver *solver)
{
  int32_t spareRows = 0;

  *solver = (BJDDirectSolver){.factors = factors, .kernels = kernels, .threads = threads};
  if (kernels->create(&(BJDBackendSettings){.threads = threads}, &solver->backend)) return false;
  for (int side = 0; side < BJDSides(factors->kind); side++) {
    int32_t spare;
    if (kernels->createTriangle(solver->backend, &factors->triangles[side], &spare,
                                &solver->triangles[side]))
      return false;
    spareRows = PetscMax(spareRows, spare);
  }
  return !kernels->allocate(solver->backend,
                            ((size_t)factors->rows + spareRows) * BJD_PANEL_WIDTH * sizeof(double),
                            false, &solver->work);
}

static PetscScalar *Row(BJDPanel x, ptrdiff_t row)
{
  return (PetscScalar *)((double *)x.data + row * x.stride);
}

static int CountThreads(const BJDDirectSolver *solver, BJDPanel work)
{
  return (double)solver->factors->rows * work.width < LEAST_SHARED_REALS ? 1 : solver->threads;
}

/* Row i of y <- row list[i] of x, scaled as the line of the matrix that one of them is. Further
   columns of y are zeroed. */
static void Permute(const BJDDirectSolver *solver, int side, bool toSteps, bool conjugate,
                    BJDPanel x, BJDPanel y)
{
  const BJDDirectFactors *f = solver->factors;
  const int32_t *list = toSteps ? f->order[side] : f->steps[side];
  const int width = PetscMin(x.width, y.width);

#pragma omp parallel for schedule(static) num_threads(CountThreads(solver, toSteps ? y : x))
  for (int32_t i = 0; i < f->rows; i++) {
    const double scale = f->scales[side][toSteps ? list[i] : i];
    const double *restrict from = (const double *)Row(x, list[i]);
    double *restrict to = (double *)Row(y, i);
    const double *ahead = (const double *)Row(x, list[PetscMin(i + ROWS_AHEAD, f->rows - 1)]);
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + width - 1);
    const double second = BJD_PARTS == 2 && conjugate ? -scale : scale;
    int j = 0;
    for (; j + 1 < width; j += 2) to[j] = scale * from[j], to[j + 1] = second * from[j + 1];
    for (; j < y.width; j += 2) {
      to[j] = j < width ? scale * from[j] : 0;
      if (j + 1 < y.width) to[j + 1] = 0;
    }
  }
}

/* x <- D^-1 x, conjugated if D is Hermitian. */
static void Divide(const BJDDirectSolver *solver, BJDPanel x)
{
  const BJDDirectFactors *f = solver->factors;
  const BJDDirectKind kind = f->kind;
  const int width = x.width / BJD_PARTS;

#pragma omp parallel for schedule(static) num_threads(CountThreads(solver, x))
  for (int32_t i = 0; i < f->rows; i++) {
    const BJDPivot own = f->inverse[i];
    PetscScalar *u = Row(x, i), *v = u + width;
    if (own.below != 0) {
      const PetscScalar above = BJDMirror(kind, own.below), next = f->inverse[i + 1].diagonal;
      for (int j = 0; j < width; j++) {
        const PetscScalar first = BJDTimes(own.diagonal, u[j]) + BJDTimes(above, v[j]);
        v[j] = BJDMirror(kind, BJDTimes(own.below, u[j]) + BJDTimes(next, v[j]));
        u[j] = BJDMirror(kind, first);
      }
    } else if (!i || f->inverse[i - 1].below == 0) {
      for (int j = 0; j < width; j++) u[j] = BJDMirror(kind, BJDTimes(own.diagonal, u[j]));
    }
  }
}

int BJDDirectSolve(const BJDDirectSolver *solver, bool adjoint, BJDPanel x, BJDPanel y)
{
  const BJDDirectKind kind = solver->factors->kind;
  const bool hermitian = kind <= BJD_DIRECT_HERMITIAN, transposed = adjoint && !hermitian;
  const int last = BJDSides(kind) - 1, first = transposed ? last : 0, second = last - first;
  const int stride = x.width <= 2 ? 2 : x.width <= 8 ? 8 : BJD_PANEL_WIDTH;
  const BJDPanel work = {solver->work, stride, stride, false};

  Permute(solver, first, true, transposed, x, work);
  if (solver->kernels->solveTriangle(solver->backend, solver->triangles[first], false, work))
    return 1;
  if (kind != BJD_DIRECT_DEFINITE || BJD_PARTS == 2) Divide(solver, work);
  if (solver->kernels->solveTriangle(solver->backend, solver->triangles[second], true, work))
    return 1;
  Permute(solver, second, false, hermitian || transposed, work, y);
  return 0;
}

int BJDDirectSolverDestroy(BJDDirectSolver *solver)
{
  int status = 0;

  if (solver->backend) {
    for (int side = 0; side < 2; side++)
      if (solver->triangles[side])
        status |= solver->kernels->destroyTriangle(solver->backend, solver->triangles[side]);
    status |= solver->kernels->release(solver->backend, false, solver->work);
    solver->kernels->destroy(solver->backend);
  }
  *solver = (BJDDirectSolver){0};
  return status;
}
