/* The sparse factorization by itself: on the host, and with a GPU or else an imitation of one. */
#include "block/host_rows.h"
#include "direct/elimination.h"
#include "direct/methods.h"
#include "direct/multifrontal.h"
#include "direct/solver.h"
#include "drafts.h"
#include "imitation.h"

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
  bench->tree =
      BJDDirectAnalyze(bench->a, bench->a.rows, (BJDDirectMachine){.threads = 3}, (BJDStop){0});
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
  const BJDKernels *kernels =
      bench->settings.device.kernels ? bench->settings.device.kernels : bench->settings.kernels;
  const size_t bytes = (size_t)d->n * sizeof *x;
  BJDDirectSolver solver;
  BJDBackend *backend;
  void *placed;
  double *ones;

  PetscFunctionBegin;
  Expect(bench->status == BJD_DIRECT_DONE, "%s: the status is %d", name, (int)bench->status);
  if (bench->status != BJD_DIRECT_DONE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(
      !kernels->create(&(BJDBackendSettings){.threads = bench->settings.threads}, &backend) &&
          !kernels->allocate(backend, bytes, false, &placed) &&
          BJDDirectSolverCreate(&bench->factors, kernels, backend, &solver),
      PETSC_COMM_SELF, PETSC_ERR_MEM, "No solver");
  PetscCall(PetscMalloc3(d->n + 1, &b, d->n + 1, &x, d->n, &ones));
  for (PetscInt i = 0; i < d->n; i++) ones[i] = 1;
  units = units ? units : ones;
  for (int adjoint = 0; adjoint < 2; adjoint++) {
    const BJDPanel panel = {(PetscScalar *)placed + first, BJD_PANEL_WIDTH, width * BJD_PARTS,
                            false};
    for (PetscInt i = 0; i < d->n; i++)
      for (int c = 0; c < COLUMNS; c++)
        x[i][c] = b[i][c] = c < first ? 7 : units[i] * DraftEntry(d);
    Expect(!kernels->copy(backend, BJD_COPY_TO_BACKEND, bytes, x, placed) &&
               !BJDDirectSolve(&solver, adjoint, panel, panel) &&
               !kernels->copy(backend, BJD_COPY_TO_HOST, bytes, placed, x),
           "%s: the kernels have failed", name);
    const double error =
        BackwardError(bench->a, units, adjoint, width, (void *)&b[0][first], (void *)&x[0][first]);
    Expect(error < 1e-13, "%s: %d columns, adjoint %d: the backward error is %g", name, width,
           adjoint, error);
    for (PetscInt i = 0; i < d->n * first; i++)
      if (x[i / first][i % first] != 7) Expect(0, "%s: another column has changed", name);
  }
  PetscCall(PetscFree3(b, x, ones));
  Expect(!BJDDirectSolverDestroy(&solver) && !kernels->release(backend, false, placed),
         "%s: the solver stays", name);
  kernels->destroy(backend);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The seeds go through the instruction sets, the widths, and units. Any units leave a definite
   factor as good; for the others a common one must do no harm. */
static PetscErrorCode TryFamily(const DraftFamily *family, BJDDirectKind kind, uint32_t seed,
                                BJDDirectDevice device)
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
  PetscCall(DraftFinish(&d));
  if (kind == BJD_DIRECT_HERMITIAN) PetscCall(FindEigenvalues(d.A, &values));
  PetscCall(ChangeUnits(&d, kind == BJD_DIRECT_DEFINITE ? 1e40 : 1, &units));
  const double common = (double[]){1, 1e100, 1e-100, 1}[seed % 4];
  PetscCall(MatScale(d.A, common * common));
  for (PetscInt i = 0; i < d.n; i++) units[i] *= common;
  PetscCall(Analyze(&d, &bench));
  if (kernels) bench.settings.kernels = kernels;
  bench.settings.device = device;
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
static PetscErrorCode TryFamilies(PetscInt seeds, BJDDirectDevice device)
{
  PetscFunctionBegin;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &seeds, NULL));
  for (const DraftFamily *f = draftFamilies; f < draftFamilies + DRAFT_FAMILIES; f++)
    for (int kind = f->first; kind <= BJD_DIRECT_GENERAL; kind++)
      for (PetscInt seed = PetscGlobalRank; seed < seeds; seed += PetscGlobalSize)
        PetscCall(TryFamily(f, (BJDDirectKind)kind, (uint32_t)seed, device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Families(void)
{
  return TryFamilies(6, (BJDDirectDevice){0});
}

static PetscErrorCode TryThreads(BJDDirectDevice device)
{
  const PetscInt count = CountInCube();

  PetscFunctionBegin;
  for (int general = 0; general < 2 && !PetscGlobalRank; general++) {
    Draft d = {.kind = general ? BJD_DIRECT_GENERAL : BJD_DIRECT_HERMITIAN};
    Bench bench;
    PetscCall(ShiftedCube(PETSC_COMM_SELF, &d));
    PetscCall(DraftFinish(&d));
    PetscCall(Analyze(&d, &bench));
    Expect(bench.tree->flops < 5 * pow(SIDE, 6), "the order has %g flops", bench.tree->flops);
    bench.settings.device = device;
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

static PetscErrorCode Threads(void)
{
  return TryThreads((BJDDirectDevice){0});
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
    PetscCall(DraftBegin(PETSC_COMM_SELF, 62, 7, &d));
    PetscCall(DraftLattice(&d, (PetscInt[]){5, 4, 3}, 1, 0, 7));
    for (int i = 0; i < 2; i++) PetscCall(DraftAdd(&d, 60 + i, 60 + i, blocks[k].diagonal[i]));
    PetscCall(DraftCouple(&d, 61, 60, blocks[k].coupling));
    PetscCall(DraftFinish(&d));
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

/* Each ending must leave nothing behind, and the forecast must do where no pivot is delayed. */
static PetscErrorCode Limits(void)
{
  Draft d = {.kind = BJD_DIRECT_HERMITIAN};
  Bench bench;

  PetscFunctionBegin;
  PetscCall(AddFlatBand(PETSC_COMM_SELF, 36, 1e-7, &d));
  PetscCall(DraftFinish(&d));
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

/* Each of so many random points of a cube is coupled to those near it. */
static PetscErrorCode AddCloud(int count, double reach, Draft *d)
{
  double(*points)[3];

  PetscFunctionBegin;
  PetscCall(DraftBegin(PETSC_COMM_SELF, count, PetscMin(count, 300), d));
  PetscCall(PetscMalloc1(count, &points));
  for (int i = 0; i < count; i++) {
    for (int k = 0; k < 3; k++) points[i][k] = Uniform(&d->stream, 0, 1);
    PetscCall(DraftAdd(d, i, i, 1));
    for (int j = 0; j < i; j++)
      if (PetscSqr(points[i][0] - points[j][0]) + PetscSqr(points[i][1] - points[j][1]) +
                  PetscSqr(points[i][2] - points[j][2]) <
              reach * reach &&
          Chance(&d->stream, 0.97))
        PetscCall(DraftCouple(d, i, j, 1));
  }
  PetscCall(PetscFree(points));
  PetscCall(DraftFinish(d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The flops of an order that is one, with its border last, and the same on three threads. */
static double FlopsOf(BJDOrderFn *method, const BJDDirectGraph *graph, BJDScratch *scratch)
{
  const int32_t n = graph->vertices;
  int32_t *orders = BJDScratchArray(scratch, 3 * (size_t)n, int32_t), *seen = orders + 2 * n;
  BJDTeam teams[] = {BJDTeamCreate(1, (BJDStop){0}), BJDTeamCreate(3, (BJDStop){0})};
  BJDElimination elimination;
  bool sound = orders && method(graph, &teams[0], orders) && method(graph, &teams[1], orders + n);

  for (int32_t i = 0; i < n && sound; i++)
    sound = orders[i] == orders[n + i] && (i < graph->inner) == (orders[i] < graph->inner) &&
            !seen[orders[i]]++;
  sound = sound && BJDEliminate(graph, orders, scratch, &elimination);
  Expect(sound, "no order of %d vertices", (int)n);
  return sound ? elimination.flops : NAN;
}

/* A mesh, dust, and nearly a clique. Only the first has separators that minimum degree misses. */
static PetscErrorCode Orders(void)
{
  const struct {
    int points, border;
    double reach, share;
  } clouds[] = {{9000, 0, 0.075, 0.6}, {3000, 100, 0.06, 3}, {300, 10, 2, 1.1}};

  PetscFunctionBegin;
  for (size_t k = PetscGlobalRank; k < PETSC_STATIC_ARRAY_LENGTH(clouds); k += PetscGlobalSize) {
    Draft d = {.stream = {.seed = 2}};
    BJDScratch scratch = {0};
    BJDDirectGraph graph;
    Bench bench;
    PetscCall(AddCloud(clouds[k].points, clouds[k].reach, &d));
    PetscCall(Analyze(&d, &bench));
    PetscCheck(BJDDirectGraphCreate(bench.a, bench.a.rows - clouds[k].border, &scratch, &graph),
               PETSC_COMM_SELF, PETSC_ERR_MEM, "No graph");
    const double share = FlopsOf(BJDOrderBySeparators, &graph, &scratch) /
                         FlopsOf(BJDOrderByDegree, &graph, &scratch);
    Expect(share < clouds[k].share, "cloud %d has %g of the flops by degree", (int)k, share);
    Expect(!BJDDirectAnalyze(bench.a, bench.a.rows, (BJDDirectMachine){.threads = 2},
                             (BJDStop){.ask = SayStop}),
           "an analysis has not stopped");
    BJDScratchFree(&scratch);
    PetscCall(End(&d, &bench));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The imitation fails at each of its first calls in turn. Only before a front is open can the host
   take over. */
static PetscErrorCode TryFailures(BJDDirectDevice device)
{
  Draft d = {.kind = BJD_DIRECT_HERMITIAN};
  Bench bench;

  PetscFunctionBegin;
  PetscCall(AddFlatBand(PETSC_COMM_SELF, 6, 0.3, &d));
  PetscCall(DraftFinish(&d));
  PetscCall(Analyze(&d, &bench));
  for (int call = 0; call < 4; call++) {
    ImitateFailure(call);
    bench.settings.device = device;
    PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
    const PetscErrorCode error = Factor(&bench);
    PetscCall(PetscPopErrorHandler());
    Expect(error == (call < 2 ? PETSC_SUCCESS : PETSC_ERR_LIB), "call %d: error %d", call,
           (int)error);
    if (!error) PetscCall(ExpectSolves(&d, &bench, NULL, 1, "a full device"));
  }
  PetscCall(End(&d, &bench));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It helps with every front, however small. */
static PetscErrorCode Device(void)
{
  const bool real = BJDKernelsCudaDeviceCount() > 0;
  BJDDirectDevice device = {.kernels = real ? BJDKernelsCuda() : ImitatedDevice()};

  PetscFunctionBegin;
  PetscCheck(!device.kernels->create(&(BJDBackendSettings){0}, &device.backend), PETSC_COMM_SELF,
             PETSC_ERR_LIB, "No device");
  PetscCall(TryFamilies(2, device));
  if (!real) PetscCall(TryFailures(device));
  device.leastFlops = 1e6;
  PetscCall(TryThreads(device));
  device.kernels->destroy(device.backend);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Test tests[] = {{"families", Families},
                        {"threads", Threads},
                        {"singular", Singular},
                        {"limits", Limits},
                        {"orders", Orders},
                        {"device", Device},
                        {NULL, NULL}};
  return RunTests(argc, argv, tests);
}
