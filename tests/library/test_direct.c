/* The sparse factorization by itself, on seeded matrices that need its pivots; and the counts that
   the owner of factors makes of it. */
#include "block/host_rows.h"
#include "direct/multifrontal.h"
#include "direct/solver.h"
#include "precond/shifted.h"
#include "trial.h"

#include <lapacke.h>
#include <sched.h>

/* Every rank draws all entries, and the matrix keeps its own. */
typedef struct {
  Problem stream;
  BJDDirectKind kind;
  PetscInt n, *numbers; /* the row of each unknown */
  Mat A;
} Draft;

static PetscErrorCode Begin(MPI_Comm comm, PetscInt n, PetscInt rowLength, Draft *d)
{
  PetscFunctionBegin;
  d->n = n;
  PetscCall(PetscMalloc1(n, &d->numbers));
  for (PetscInt i = 0; i < n; i++) d->numbers[i] = i;
  if (d->stream.seed % 2) Shuffle(&d->stream, n, d->numbers);
  PetscCall(MatCreateAIJ(comm, PETSC_DECIDE, PETSC_DECIDE, n, n, rowLength, NULL, rowLength, NULL,
                         &d->A));
  PetscCall(MatSetOption(d->A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetOption(d->A, MAT_IGNORE_OFF_PROC_ENTRIES, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Finish(Draft *d)
{
  PetscCall(MatAssemblyBegin(d->A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(d->A, MAT_FINAL_ASSEMBLY));
  return PetscFree(d->numbers);
}

static PetscScalar Draw(Draft *d)
{
  return Uniform(&d->stream, 0.5, 1) * Phase(&d->stream);
}

static PetscErrorCode Add(Draft *d, PetscInt i, PetscInt j, PetscScalar value)
{
  return MatSetValue(d->A, d->numbers[i], d->numbers[j], value, ADD_VALUES);
}

/* An entry and its mirror, which in a general matrix is unrelated. */
static PetscErrorCode Couple(Draft *d, PetscInt i, PetscInt j, PetscScalar value)
{
  PetscCall(Add(d, i, j, value));
  return Add(d, j, i, d->kind == BJD_DIRECT_GENERAL ? value * Draw(d) : BJDMirror(d->kind, value));
}

/* A box of nodes with so many unknowns each, whose entries are `size` times random ones, or -1 for
   a size of 0. */
static PetscErrorCode AddLattice(Draft *d, const PetscInt sides[3], PetscInt unknowns, double size,
                                 double diagonal)
{
  const PetscInt strides[] = {1, sides[0], sides[0] * sides[1]};

  PetscFunctionBegin;
  for (PetscInt i = 0; i < strides[2] * sides[2] * unknowns; i++) {
    const PetscInt node = i / unknowns;
    if (diagonal != 0) PetscCall(Add(d, i, i, diagonal));
    for (PetscInt j = node * unknowns; j < i; j++) PetscCall(Couple(d, i, j, size * Draw(d)));
    for (int axis = 0; axis < 3; axis++)
      for (PetscInt k = 0; k < unknowns && node / strides[axis] % sides[axis]; k++)
        PetscCall(
            Couple(d, i, (node - strides[axis]) * unknowns + k, size != 0 ? size * Draw(d) : -1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Mesh(MPI_Comm comm, Draft *d)
{
  const PetscInt sides[] = {Integer(&d->stream, 1, 6), 5, 4}, unknowns = Integer(&d->stream, 1, 3);

  PetscCall(Begin(comm, sides[0] * 20 * unknowns, 21, d));
  return AddLattice(d, sides, unknowns, 1, d->kind == BJD_DIRECT_DEFINITE ? 21 : 0.3);
}

static PetscErrorCode ZeroDiagonal(MPI_Comm comm, Draft *d)
{
  PetscCall(Begin(comm, 8 * 6 * 5, 6, d));
  return AddLattice(d, (PetscInt[]){8, 6, 5}, 1, 1, 0);
}

/* Multipliers tie pairs of unknowns, and have entries of another unit. */
static PetscErrorCode SaddlePoint(MPI_Comm comm, Draft *d)
{
  enum { UNKNOWNS = 12 * 14, TIES = 60 };

  PetscFunctionBegin;
  PetscCall(Begin(comm, UNKNOWNS + TIES, 8, d));
  PetscCall(AddLattice(d, (PetscInt[]){12, 14, 1}, 1, 1, 5));
  for (PetscInt k = 0; k < TIES; k++) {
    PetscCall(Couple(d, UNKNOWNS + k, k, 1e-3 * Draw(d)));
    PetscCall(Couple(d, UNKNOWNS + k, Integer(&d->stream, TIES, UNKNOWNS - 1), 1e-3 * Draw(d)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lieb's lattice, a third of whose eigenvalues are the diagonal entry. */
static PetscErrorCode AddFlatBand(MPI_Comm comm, PetscInt side, double diagonal, Draft *d)
{
  PetscFunctionBegin;
  PetscCall(Begin(comm, 3 * side * side, 5, d));
  for (PetscInt i = 0; i < d->n; i++) PetscCall(Add(d, i, i, diagonal));
  for (PetscInt cell = 0; cell < side * side; cell++) {
    const PetscInt next[] = {cell / side * side + (cell + 1) % side, (cell + side) % (side * side)};
    for (int axis = 0; axis < 2; axis++) {
      PetscCall(Couple(d, 3 * cell + 1 + axis, 3 * cell, Draw(d)));
      PetscCall(Couple(d, 3 * cell + 1 + axis, 3 * next[axis], Draw(d)));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FlatBand(MPI_Comm comm, Draft *d)
{
  return AddFlatBand(comm, 9, -1e-7, d);
}

/* One front of several windows, in which the first candidates have only late partners. */
static PetscErrorCode DistantPartners(MPI_Comm comm, Draft *d)
{
  const PetscInt half = Integer(&d->stream, 150, 165);

  PetscFunctionBegin;
  PetscCall(Begin(comm, 2 * half, 2 * half, d));
  for (PetscInt i = 0; i < d->n; i++)
    for (PetscInt j = 0; j <= i; j++)
      PetscCall(i == j ? Add(d, i, i, d->kind == BJD_DIRECT_DEFINITE ? 2 : 0)
                       : Couple(d, i, j, (i == j + half ? 1 : 1e-4) * Draw(d)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lone rows, and a star. */
static PetscErrorCode Forest(MPI_Comm comm, Draft *d)
{
  PetscFunctionBegin;
  PetscCall(Begin(comm, d->stream.seed % 3 ? 150 : 1, 2, d));
  for (PetscInt i = 0; i < d->n; i++) {
    const double sign = d->kind != BJD_DIRECT_DEFINITE && Chance(&d->stream, 0.5) ? -1 : 1;
    PetscCall(Add(d, i, i, sign * (i ? 1 : 200)));
    if (i % 4) PetscCall(Couple(d, i, 0, Draw(d)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A long cycle with a few small entries more: no block on the diagonal is a pivot. */
static PetscErrorCode Cycle(MPI_Comm comm, Draft *d)
{
  PetscFunctionBegin;
  PetscCall(Begin(comm, 200, 3, d));
  for (PetscInt i = 0; i < d->n; i++) {
    PetscCall(Add(d, i, (i + 7) % d->n, Draw(d)));
    for (int k = 0; k < 2; k++)
      PetscCall(Add(d, i, Integer(&d->stream, 0, d->n - 1), 0.1 * Draw(d)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const struct Family {
  const char *name;
  PetscErrorCode (*draw)(MPI_Comm comm, Draft *draft);
  BJDDirectKind first; /* of the kinds that it has */
} families[] = {{"mesh", Mesh, BJD_DIRECT_DEFINITE},
                {"zero diagonal", ZeroDiagonal, BJD_DIRECT_HERMITIAN},
                {"saddle point", SaddlePoint, BJD_DIRECT_HERMITIAN},
                {"flat band", FlatBand, BJD_DIRECT_HERMITIAN},
                {"distant partners", DistantPartners, BJD_DIRECT_DEFINITE},
                {"forest", Forest, BJD_DIRECT_DEFINITE},
                {"cycle", Cycle, BJD_DIRECT_GENERAL}};

/* Of a Hermitian matrix on one rank, ascending, for PetscFree(). */
static PetscErrorCode FindEigenvalues(Mat A, double **values)
{
  BJDComplex *dense;
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(A, &a));
  PetscCall(PetscCalloc1(a.rows * a.rows, &dense));
  PetscCall(PetscMalloc1(a.rows, values));
  for (PetscInt i = 0; i < a.rows; i++)
    for (PetscInt k = a.parts->offsets[i]; k < a.parts->offsets[i + 1]; k++)
      dense[a.parts->columns[k] * a.rows + i] = a.parts->values[k];
  const lapack_int n = (lapack_int)a.rows;
  PetscCheck(!LAPACKE_zheev(LAPACK_COL_MAJOR, 'N', 'L', n, dense, n, *values), PETSC_COMM_SELF,
             PETSC_ERR_LIB, "LAPACK has failed");
  PetscCall(PetscFree(dense));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt CountBelow(PetscInt n, const double values[], double point)
{
  PetscInt count = 0;

  while (count < n && values[count] < point) count++;
  return count;
}

typedef struct {
  BJDDirectMatrix a;
  BJDDirectTree *tree;
  BJDDirectSettings settings;
  BJDDirectFactors factors;
  BJDDirectStatus status;
} Bench;

static PetscErrorCode Analyze(const Draft *d, Bench *bench)
{
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(d->A, &a));
  *bench = (Bench){.a = {(int32_t)a.rows, a.parts->offsets, a.parts->columns, a.parts->values},
                   .settings = {.kind = d->kind,
                                .threshold = usualPivots,
                                .addedFlops = INFINITY,
                                .bytes = INFINITY,
                                .kernels = BJDKernelsCpu(NULL),
                                .threads = 1}};
  bench->tree = BJDDirectAnalyze(bench->a, bench->a.rows, 3);
  PetscCheck(bench->tree, PETSC_COMM_SELF, PETSC_ERR_MEM, "No analysis");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Factor(Bench *bench)
{
  BJDDirectFactorsDestroy(&bench->factors);
  return BJDDirectFactor(bench->tree, bench->a, bench->settings, &bench->factors, &bench->status);
}

static PetscErrorCode End(Draft *d, Bench *bench)
{
  BJDDirectFactorsDestroy(&bench->factors);
  BJDDirectTreeRelease(&bench->tree);
  return MatDestroy(&d->A);
}

enum { COLUMNS = BJD_PANEL_WIDTH / BJD_PARTS };

/* Of the solutions x of A x = b or A^H x = b, with the rows and columns of A divided by `units`. */
static double BackwardError(BJDDirectMatrix a, const double *units, bool adjoint, int width,
                            PetscScalar (*b)[COLUMNS], PetscScalar (*x)[COLUMNS])
{
  double largest = 0, size = 0, error = 0;

  for (int32_t i = 0; i < a.rows; i++)
    for (PetscInt k = a.offsets[i]; k < a.offsets[i + 1]; k++) {
      const PetscInt j = a.columns[k];
      largest = fmax(largest, PetscAbsScalar(a.values[k]) / units[i] / units[j]);
      for (int c = 0; c < width; c++)
        if (adjoint) b[j][c] -= PetscConj(a.values[k]) * x[i][c];
        else b[i][c] -= a.values[k] * x[j][c];
    }
  for (int32_t i = 0; i < a.rows; i++)
    for (int c = 0; c < width; c++) {
      size = fmax(size, PetscAbsScalar(x[i][c]) * units[i]);
      error += PetscAbsScalar(b[i][c]) / units[i] / (a.rows * width);
    }
  return error / (largest * size);
}

/* Solves in place, in the last columns of a panel, whose others must stay. units may be NULL. */
static PetscErrorCode ExpectSolves(Draft *d, const Bench *bench, const double *units, int width,
                                   const char *name)
{
  PetscScalar(*b)[COLUMNS], (*x)[COLUMNS];
  const int first = COLUMNS - width;
  BJDDirectSolver solver;
  double *ones;

  PetscFunctionBegin;
  Expect(bench->status == BJD_DIRECT_DONE, "%s: the status is %d", name, (int)bench->status);
  if (bench->status != BJD_DIRECT_DONE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(BJDDirectSolverCreate(&bench->factors, bench->settings.kernels,
                                   bench->settings.threads, &solver),
             PETSC_COMM_SELF, PETSC_ERR_MEM, "No solver");
  PetscCall(PetscMalloc3(d->n + 1, &b, d->n + 1, &x, d->n, &ones));
  for (PetscInt i = 0; i < d->n; i++) ones[i] = 1;
  units = units ? units : ones;
  for (int adjoint = 0; adjoint < 2; adjoint++) {
    const BJDPanel panel = {&x[0][first], BJD_PANEL_WIDTH, width * BJD_PARTS, false};
    for (PetscInt i = 0; i < d->n; i++)
      for (int c = 0; c < COLUMNS; c++) x[i][c] = b[i][c] = c < first ? 7 : units[i] * Draw(d);
    Expect(!BJDDirectSolve(&solver, adjoint, panel, panel), "%s: the kernels have failed", name);
    const double error =
        BackwardError(bench->a, units, adjoint, width, (void *)&b[0][first], panel.data);
    Expect(error < 1e-13, "%s: %d columns, adjoint %d: the backward error is %g", name, width,
           adjoint, error);
    for (PetscInt i = 0; i < d->n * first; i++)
      if (x[i / first][i % first] != 7) Expect(0, "%s: another column has changed", name);
  }
  PetscCall(PetscFree3(b, x, ones));
  Expect(!BJDDirectSolverDestroy(&solver), "%s: the solver stays", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A <- U A U, with units from 1 / range to range, for PetscFree(). */
static PetscErrorCode ChangeUnits(Draft *d, double range, double **units)
{
  PetscInt first, end;
  Vec scales;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(d->n, units));
  PetscCall(MatCreateVecs(d->A, &scales, NULL));
  PetscCall(VecGetOwnershipRange(scales, &first, &end));
  for (PetscInt i = 0; i < d->n; i++) (*units)[i] = LogUniform(&d->stream, 1 / range, range);
  for (PetscInt i = first; i < end; i++)
    PetscCall(VecSetValue(scales, i, (*units)[i], INSERT_VALUES));
  PetscCall(VecAssemblyBegin(scales));
  PetscCall(VecAssemblyEnd(scales));
  PetscCall(MatDiagonalScale(d->A, scales, scales));
  PetscCall(VecDestroy(&scales));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The seeds go through the instruction sets, the widths, and units. Any units leave a definite
   factor as good; for the others a common one must do no harm. */
static PetscErrorCode TryFamily(const struct Family *family, BJDDirectKind kind, uint32_t seed)
{
  const BJDKernels *kernels =
      BJDKernelsCpu((const char *[]){"portable", "avx2", "avx512"}[seed % 3]);
  Draft d = {.stream = {.seed = seed}, .kind = kind};
  double *values = NULL, *units;
  char name[100];
  Bench bench;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof name, "%s of kind %d, seed %d", family->name, (int)kind,
                          (int)seed));
  PetscCall(family->draw(PETSC_COMM_SELF, &d));
  PetscCall(Finish(&d));
  if (kind == BJD_DIRECT_HERMITIAN) PetscCall(FindEigenvalues(d.A, &values));
  PetscCall(ChangeUnits(&d, kind == BJD_DIRECT_DEFINITE ? 1e40 : 1, &units));
  const double common = (double[]){1, 1e100, 1e-100, 1}[seed % 4];
  PetscCall(MatScale(d.A, common * common));
  for (PetscInt i = 0; i < d.n; i++) units[i] *= common;
  PetscCall(Analyze(&d, &bench));
  if (kernels) bench.settings.kernels = kernels;
  if (kind == BJD_DIRECT_GENERAL && seed % 2) bench.settings.threshold = strictPivots;
  PetscCall(Factor(&bench));
  for (int width = 1 + (int)seed % 3; width <= COLUMNS; width += 3)
    PetscCall(ExpectSolves(&d, &bench, units, width, name));
  if (kind <= BJD_DIRECT_HERMITIAN) {
    const PetscInt count = values ? CountBelow(d.n, values, 0) : 0;
    Expect(bench.factors.negatives == count, "%s: %d negative pivots for %d", name,
           (int)bench.factors.negatives, (int)count);
  }
  PetscCall(PetscFree(values));
  PetscCall(PetscFree(units));
  PetscCall(End(&d, &bench));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The ranks share the seeds. */
static PetscErrorCode Families(void)
{
  PetscInt seeds = 6;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &seeds, NULL));
  for (const struct Family *f = families; f < families + PETSC_STATIC_ARRAY_LENGTH(families); f++)
    for (int kind = f->first; kind <= BJD_DIRECT_GENERAL; kind++)
      for (PetscInt seed = PetscGlobalRank; seed < seeds; seed += PetscGlobalSize)
        PetscCall(TryFamily(f, (BJDDirectKind)kind, (uint32_t)seed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Large enough for a dissection, and for threads that share fronts. Its count has a closed form. */
enum { SIDE = 22, CUBE = SIDE * SIDE * SIDE };
static const double cubeDiagonal = 1.2345;

static PetscErrorCode ShiftedCube(MPI_Comm comm, Draft *d)
{
  PetscCall(Begin(comm, CUBE, 7, d));
  return AddLattice(d, (PetscInt[]){SIDE, SIDE, SIDE}, 1, 0, cubeDiagonal);
}

static PetscInt CountInCube(void)
{
  PetscInt count = 0;

  for (int i = 0; i < CUBE; i++) {
    double value = cubeDiagonal;
    for (int rest = i, axis = 0; axis < 3; axis++, rest /= SIDE)
      value -= 2 * cos(M_PI * (rest % SIDE + 1) / (SIDE + 1));
    count += value < 0;
  }
  return count;
}

static PetscErrorCode Threads(void)
{
  const PetscInt count = CountInCube();

  PetscFunctionBegin;
  for (int general = 0; general < 2 && !PetscGlobalRank; general++) {
    Draft d = {.kind = general ? BJD_DIRECT_GENERAL : BJD_DIRECT_HERMITIAN};
    Bench bench;
    PetscCall(ShiftedCube(PETSC_COMM_SELF, &d));
    PetscCall(Finish(&d));
    PetscCall(Analyze(&d, &bench));
    Expect(bench.tree->flops < 5 * pow(SIDE, 6), "the order has %g flops", bench.tree->flops);
    PetscCall(Factor(&bench));
    BJDDirectFactors alone = bench.factors;
    bench.factors = (BJDDirectFactors){0};
    bench.settings.threads = 3;
    PetscCall(Factor(&bench));
    PetscCall(ExpectSolves(&d, &bench, NULL, COLUMNS, "threads"));
    PetscInt equal = 0;
    for (PetscInt i = 0; i < CUBE; i++)
      equal += alone.inverse[i].diagonal == bench.factors.inverse[i].diagonal;
    Expect(equal == CUBE, "the pivots depend on the threads");
    Expect(general || bench.factors.negatives == count, "%d negative pivots for %d",
           (int)bench.factors.negatives, (int)count);
    BJDDirectFactorsDestroy(&alone);
    PetscCall(End(&d, &bench));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectStatus(Bench *bench, BJDDirectStatus status, const char *name)
{
  PetscCall(Factor(bench));
  Expect(bench->status == status, "%s of kind %d: the status is %d", name,
         (int)bench->settings.kind, (int)bench->status);
  return PETSC_SUCCESS;
}

/* Beside a regular lattice lies a block of 2 by 2. */
static PetscErrorCode Singular(void)
{
  const struct {
    const char *name;
    double diagonal[2], coupling;
  } blocks[] = {{"an empty row", {1, 0}, 0},
                {"equal rows", {4, 4}, 4},
                {"a NaN", {1, 1}, NAN},
                {"an infinity", {1, INFINITY}, 0.5}};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(blocks); k++) {
    Draft d = {.stream = {.seed = 1}};
    Bench bench;
    PetscCall(Begin(PETSC_COMM_SELF, 62, 7, &d));
    PetscCall(AddLattice(&d, (PetscInt[]){5, 4, 3}, 1, 0, 7));
    for (int i = 0; i < 2; i++) PetscCall(Add(&d, 60 + i, 60 + i, blocks[k].diagonal[i]));
    PetscCall(Couple(&d, 61, 60, blocks[k].coupling));
    PetscCall(Finish(&d));
    PetscCall(Analyze(&d, &bench));
    for (int kind = 0; kind <= BJD_DIRECT_GENERAL; kind++) {
      bench.settings.kind = (BJDDirectKind)kind;
      PetscCall(ExpectStatus(&bench, BJD_DIRECT_SINGULAR, blocks[k].name));
    }
    bench.settings.regularizes = true;
    if (blocks[k].coupling == blocks[k].diagonal[0]) {
      PetscCall(Factor(&bench));
      PetscCall(ExpectSolves(&d, &bench, NULL, 1, "a regularized matrix"));
    }
    PetscCall(End(&d, &bench));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SayStop(void *caller, PetscBool *stopped)
{
  (void)caller;
  *stopped = PETSC_TRUE;
  return PETSC_SUCCESS;
}

/* Each ending must leave nothing behind, and the forecast must do where no pivot is delayed. */
static PetscErrorCode Limits(void)
{
  Draft d = {.kind = BJD_DIRECT_HERMITIAN};
  Bench bench;

  PetscFunctionBegin;
  PetscCall(AddFlatBand(PETSC_COMM_SELF, 36, 1e-7, &d));
  PetscCall(Finish(&d));
  PetscCall(Analyze(&d, &bench));
  const BJDDirectSettings usual = bench.settings;
  bench.settings.kind = BJD_DIRECT_DEFINITE;
  PetscCall(ExpectStatus(&bench, BJD_DIRECT_SINGULAR, "an indefinite matrix"));
  bench.settings = usual, bench.settings.stop.ask = SayStop;
  PetscCall(ExpectStatus(&bench, BJD_DIRECT_STOPPED, "a stop"));
  bench.settings = usual, bench.settings.addedFlops = delayedFlops * bench.tree->flops;
  PetscCall(ExpectStatus(&bench, BJD_DIRECT_OUTGROWN, "a flat band"));
  bench.settings.threshold = relaxedPivots;
  for (bench.settings.threads = 1; bench.settings.threads < 4; bench.settings.threads += 2) {
    const double forecast =
        BJDDirectBytes(bench.tree, d.kind, (double)bench.a.offsets[d.n], bench.settings.threads);
    bench.settings.bytes = forecast;
    PetscCall(ExpectStatus(&bench, BJD_DIRECT_DONE, "small pivots in the forecast memory"));
    bench.settings.threshold = usualPivots, bench.settings.addedFlops = INFINITY;
    for (int quarters = 0; quarters <= 4; quarters++) {
      bench.settings.bytes = forecast * quarters / 4;
      PetscCall(ExpectStatus(&bench, BJD_DIRECT_TOO_LARGE, "delays in too little memory"));
    }
    bench.settings.threshold = relaxedPivots;
  }
  PetscCall(End(&d, &bench));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A GPU takes a definite factor by columns, as the reference kernels do. */
static PetscErrorCode Columns(void)
{
  const BJDKernels *kernels = BJDKernelsReference();
  Draft d = {.stream = {.seed = 5}, .kind = BJD_DIRECT_DEFINITE};
  PetscScalar(*b)[COLUMNS], (*x)[COLUMNS], (*work)[COLUMNS];
  BJDTriangle *triangle;
  BJDBackend *backend;
  int32_t spare;
  Bench bench;

  PetscFunctionBegin;
  if (BJD_PARTS == 2) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Mesh(PETSC_COMM_SELF, &d));
  PetscCall(Finish(&d));
  PetscCall(Analyze(&d, &bench));
  PetscCall(Factor(&bench));
  PetscCheck(BJDDirectFactorsToColumns(&bench.factors) &&
                 !kernels->create(&(BJDBackendSettings){0}, &backend) &&
                 !kernels->createTriangle(backend, bench.factors.triangles, &spare, &triangle),
             PETSC_COMM_SELF, PETSC_ERR_MEM, "No triangle");
  PetscCall(PetscMalloc3(d.n, &b, d.n, &x, d.n + spare, &work));
  for (PetscInt i = 0; i < d.n; i++)
    for (int c = 0; c < COLUMNS; c++) work[bench.tree->steps[i]][c] = b[i][c] = Draw(&d);
  for (int transposed = 0; transposed < 2; transposed++)
    Expect(!kernels->solveTriangle(backend, triangle, transposed,
                                   (BJDPanel){work, COLUMNS, COLUMNS, false}),
           "no solve");
  for (PetscInt i = 0; i < d.n; i++) memcpy(x[i], work[bench.tree->steps[i]], sizeof *x);
  const double error = BackwardError(bench.a, bench.factors.scales[0], false, COLUMNS, b, x);
  Expect(error < 1e-15, "the backward error is %g", error);
  PetscCall(PetscFree3(b, x, work));
  Expect(!kernels->destroyTriangle(backend, triangle), "the triangle stays");
  kernels->destroy(backend);
  PetscCall(End(&d, &bench));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  BJDContext *context;
  BJDSpace *space;
  BJDShifted shifted;
} Owner;

static PetscErrorCode BeginOwner(Mat A, Owner *owner)
{
  PetscLayout layout;

  *owner = (Owner){0};
  PetscCall(MatGetLayouts(A, &layout, NULL));
  PetscCall(BJDContextCreate(A, BJD_DEVICE_CPU, &owner->context));
  PetscCall(BJDSpaceCreate(owner->context, layout, &owner->space));
  return BJDShiftedBegin(&owner->shifted, owner->space, 0);
}

static PetscErrorCode EndOwner(Owner *owner)
{
  PetscCall(BJDShiftedReset(&owner->shifted));
  PetscCall(BJDSpaceDestroy(&owner->space));
  return BJDContextDestroy(&owner->context);
}

/* A count is right in any units, and near an eigenvalue. */
static PetscErrorCode TryCounts(const struct Family *family, uint32_t seed)
{
  Draft whole = {.stream = {.seed = seed}, .kind = BJD_DIRECT_HERMITIAN}, d = whole;
  PetscInt count;
  double *values, *units;
  Owner owner;

  PetscFunctionBegin;
  PetscCall(family->draw(PETSC_COMM_SELF, &whole));
  PetscCall(Finish(&whole));
  PetscCall(FindEigenvalues(whole.A, &values));
  PetscCall(family->draw(PETSC_COMM_WORLD, &d));
  PetscCall(Finish(&d));
  PetscCall(BeginOwner(d.A, &owner));
  for (int side = -1; side < 2; side += 2) {
    const double point = values[3 * d.n / 4] + side * 1e-10;
    PetscCall(BJDShiftedCountNegative(
        &owner.shifted, (BJDCombination){.A = d.A, .ofA = 1, .ofB = -point}, &count, NULL));
    Expect(count == CountBelow(d.n, values, point), "%s: a count of %d beside a value",
           family->name, (int)count);
  }
  PetscCall(ChangeUnits(&d, 1e6, &units));
  PetscCall(
      BJDShiftedCountNegative(&owner.shifted, (BJDCombination){.A = d.A, .ofA = 1}, &count, NULL));
  Expect(count == CountBelow(d.n, values, 0), "%s: a count of %d in other units", family->name,
         (int)count);
  PetscCall(EndOwner(&owner));
  PetscCall(PetscFree(values));
  PetscCall(PetscFree(units));
  PetscCall(MatDestroy(&whole.A));
  PetscCall(MatDestroy(&d.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last matrix has a null space of 36 dimensions, in which rounding errors pick the signs. Its
   backward error is small all the same. */
static PetscErrorCode Counts(void)
{
  Draft d = {.kind = BJD_DIRECT_HERMITIAN};
  BJDFactor *factor;
  Owner owner;

  PetscFunctionBegin;
  for (const struct Family *f = families; f < families + PETSC_STATIC_ARRAY_LENGTH(families); f++)
    if (f->first <= BJD_DIRECT_HERMITIAN) PetscCall(TryCounts(f, 1));
  PetscCall(Begin(PETSC_COMM_WORLD, 40, 40, &d));
  for (int rank = 0; rank < 4; rank++) {
    PetscScalar u[40];
    for (int i = 0; i < 40; i++) u[i] = Draw(&d);
    for (int k = 0; k < 40 * 40; k++)
      PetscCall(Add(&d, k / 40, k % 40, (rank % 2 ? 1 : -1) * u[k / 40] * PetscConj(u[k % 40])));
  }
  PetscCall(Finish(&d));
  const BJDCombination sum = {.A = d.A, .ofA = 1};
  PetscCall(BeginOwner(d.A, &owner));
  PetscCall(BJDShiftedAnalyze(&owner.shifted, sum, PETSC_TRUE, &factor));
  PetscCall(BJDShiftedFactor(&owner.shifted, factor, sum));
  Expect(factor->sound && factor->negatives == -1,
         "a singular matrix is sound (%d) with a count of %d", (int)factor->sound,
         (int)factor->negatives);
  PetscCall(EndOwner(&owner));
  PetscCall(MatDestroy(&d.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Factors and tests a matrix of all ranks. With no bytes to spare on rank 0, they leave it to
 * MUMPS. */
static PetscErrorCode ExpectSound(const Draft *d, BJDFactorKind kind, double bytes,
                                  PetscBool mayRelax, PetscInt count)
{
  cpu_set_t before, after;
  BJDFactor *factor;
  Owner owner;

  PetscFunctionBegin;
  Expect(!sched_getaffinity(0, sizeof before, &before), "no cores");
  PetscCall(BeginOwner(d->A, &owner));
  PetscCall(PetscObjectReference((PetscObject)d->A));
  PetscCall(BJDFactorAnalyze(owner.space, d->A, kind, bytes, NULL, &factor));
  Expect((factor->method == &BJDFactorDirect) == (PetscGlobalSize == 1 || bytes > 0) ||
             PetscGlobalSize > MOST_GATHERING_RANKS,
         "another method has taken %g bytes", bytes);
  factor->allowedBytes = INFINITY;
  factor->mayRelax = mayRelax;
  PetscCall(BJDFactorCompute(factor));
  Expect(factor->sound && factor->relaxed == mayRelax && factor->negatives == count,
         "kind %d in %g bytes: sound %d, relaxed %d, count %d", (int)kind, bytes,
         (int)factor->sound, (int)factor->relaxed, (int)factor->negatives);
  Expect(!sched_getaffinity(0, sizeof after, &after) && CPU_EQUAL(&before, &after),
         "the rank has kept other cores");
  PetscCall(BJDFactorDestroy(&factor));
  PetscCall(EndOwner(&owner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Methods(void)
{
  Draft d = {.kind = BJD_DIRECT_HERMITIAN};

  PetscFunctionBegin;
  PetscCall(ShiftedCube(PETSC_COMM_WORLD, &d));
  PetscCall(Finish(&d));
  for (int roomy = 0; roomy < 2; roomy++) {
    PetscCall(
        ExpectSound(&d, BJD_FACTOR_SYMMETRIC, roomy ? INFINITY : 0, PETSC_FALSE, CountInCube()));
    PetscCall(ExpectSound(&d, BJD_FACTOR_GENERAL, roomy ? INFINITY : 0, PETSC_FALSE, -1));
  }
  PetscCall(MatDestroy(&d.A));
  PetscCall(AddFlatBand(PETSC_COMM_WORLD, 48, 1e-5, &d));
  PetscCall(Finish(&d));
  PetscCall(ExpectSound(&d, BJD_FACTOR_SYMMETRIC, INFINITY, PETSC_TRUE, -1));
  PetscCall(MatDestroy(&d.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Test tests[] = {{"families", Families}, {"threads", Threads}, {"singular", Singular},
                        {"limits", Limits},     {"columns", Columns}, {"counts", Counts},
                        {"methods", Methods},   {NULL, NULL}};
  return RunTests(argc, argv, tests);
}
