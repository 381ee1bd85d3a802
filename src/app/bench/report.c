/* The roofline model, and the table and the report of bjd-bench. */
#include "app/common/report.h"
#include "app/bench/bench.h"
#include "solver/api/words.h"

static const char *const streamNames[STREAM_COUNT] = {"copy", "scale", "add", "triad", "load"};
static const char *const precisionNames[] = {"double", "single"};

typedef struct {
  double bytes, flops, seconds;
} Roofline;

/* The least traffic: the matrix as CSR, and every vector, once. */
static Roofline RooflineOf(const Bench *bench, const Case *c, Kernel kernel)
{
  const Machine *machine = &bench->machine;
  const double n = (double)bench->matrix.rows, nonzeros = bench->op->nonzeros;
  const double m = (double)c->m, k = (double)c->k;
  const double scalar = (double)(BJD_PARTS * BJDRealBytes(c->single));
  const double multiplyAdd = 2 * BJD_PARTS * BJD_PARTS;
  Roofline r = {0, 0, 0};

  if (kernel == KERNEL_PROJECTION) {
    for (Kernel step = 0; step < KERNEL_PROJECTION; step++) {
      const Roofline part = RooflineOf(bench, c, step);
      r = (Roofline){r.bytes + part.bytes, r.flops + part.flops, r.seconds + part.seconds};
    }
    return r;
  }
  if (kernel == KERNEL_SPMM) {
    r.bytes = (scalar + 4) * nonzeros + 4 * n + (2 + machine->writeAllocate) * scalar * n * k;
    r.flops = multiplyAdd * (nonzeros + n) * k;
  } else {
    r.bytes = scalar * n * (m + (kernel == KERNEL_VTY ? k : 2 * k));
    r.flops = multiplyAdd * n * m * k;
  }
  const BJDStreamKind kind = kernel == KERNEL_VTY ? BJD_STREAM_LOAD : BJD_STREAM_COPY;
  r.seconds =
      fmax(r.bytes / machine->bytesPerSecond[kind], r.flops / machine->flopsPerSecond[c->single]);
  return r;
}

/* What the product could have moved in its time, over the least: a bound on its true traffic. */
static double Omega(const Bench *bench, const Case *c)
{
  return c->kernels[KERNEL_SPMM].seconds * bench->machine.bytesPerSecond[BJD_STREAM_COPY] /
         RooflineOf(bench, c, KERNEL_SPMM).bytes;
}

static double BlockGain(const Case *c)
{
  return (double)c->k * c->oneColumnSeconds / c->kernels[KERNEL_SPMM].seconds;
}

static double MeanRow(const Bench *bench)
{
  return bench->op->nonzeros / (double)bench->matrix.rows;
}

void PrintMatrixAndMachine(const Bench *bench)
{
  const Machine *machine = &bench->machine;
  const BJDSpace *space = bench->op->space;

  if (space->context->rank) return;
  printf("Matrix   %s: %" PetscInt_FMT " rows, %.0f nonzeros, bandwidth %.0f\n", bench->matrix.name,
         bench->matrix.rows, bench->op->nonzeros, bench->bandwidth);
  printf("Rows     shortest %.0f, mean %.1f, longest %.0f\n", bench->shortestRow, MeanRow(bench),
         bench->longestRow);
  printf("Machine  device %s, %s kernels, ranks %d, threads %d\n",
         BJDDevices[space->context->device], space->context->kernels->name, space->context->ranks,
         space->context->threads);
  printf("STREAM  ");
  for (int kind = 0; kind < STREAM_COUNT; kind++)
    printf("%s %s %.1f", kind ? "," : "", streamNames[kind], machine->bytesPerSecond[kind] / 1e9);
  printf(" GB/s\nPeak     double %.1f, single %.1f Gflop/s\n", machine->flopsPerSecond[0] / 1e9,
         machine->flopsPerSecond[1] / 1e9);
  printf("Library  %s, in double precision\n", LibraryName(space));
}

void PrintCase(const Bench *bench, const Case *c)
{
  const BJDStorage *storage = &bench->op->storage[c->single];

  if (bench->op->space->context->rank) return;
  printf("\nm = %" PetscInt_FMT ", k = %" PetscInt_FMT ", %s precision, ", c->m, c->k,
         precisionNames[c->single]);
  if (storage->format == BJD_STORAGE_CSR) printf("CSR\n");
  else if (storage->format == BJD_STORAGE_DIAGONALS)
    printf("diagonals with %.1f%% padding\n", 100 * storage->padding);
  else
    printf("SELL-%d-%d with %.1f%% padding\n", storage->chunk, storage->window,
           100 * storage->padding);
  printf("%-10s %10s %9s %9s %11s %9s %8s\n", "kernel", "ms", "Gflop/s", "roofline", "library ms",
         "speed-up", "error");
  for (Kernel kernel = 0; kernel < KERNEL_COUNT; kernel++) {
    const Measured *t = &c->kernels[kernel];
    const Roofline r = RooflineOf(bench, c, kernel);
    printf("%-10s %10.4f %9.1f %8.0f%% %11.4f %9.2f %8.1e\n", kernelNames[kernel], 1e3 * t->seconds,
           r.flops / t->seconds / 1e9, 100 * r.seconds / t->seconds, 1e3 * t->librarySeconds,
           t->librarySeconds / t->seconds, t->error);
  }
  printf("spmm: Omega at most %.2f, from the time; %.2f times as fast as column by column\n",
         Omega(bench, c), BlockGain(c));
  fflush(stdout);
}

static json_t *KernelJson(const Bench *bench, const Case *c, Kernel kernel)
{
  const Measured *t = &c->kernels[kernel];
  const Roofline r = RooflineOf(bench, c, kernel);
  return json_pack("{so so so so so so}", "seconds", JsonNumber(t->seconds), "gflops",
                   JsonNumber(r.flops / t->seconds / 1e9), "roofline_fraction",
                   JsonNumber(r.seconds / t->seconds), "library_seconds",
                   JsonNumber(t->librarySeconds), "bytes", JsonNumber(r.bytes), "error",
                   JsonNumber(t->error));
}

/* Takes over both. Returns the object, or NULL if either is. */
static json_t *Put(json_t *object, const char *key, json_t *value)
{
  if (!json_object_set_new(object, key, value)) return object;
  json_decref(object);
  return NULL;
}

static json_t *CaseJson(const Bench *bench, const Case *c)
{
  const BJDStorage *s = &bench->op->storage[c->single];
  json_t *kernels = json_object();

  for (Kernel kernel = 0; kernel < KERNEL_COUNT; kernel++)
    kernels = Put(kernels, kernelNames[kernel], KernelJson(bench, c, kernel));
  return json_pack("{si si ss si s{ss si si so} so so ss so}", "m", (int)c->m, "k", (int)c->k,
                   "precision", precisionNames[c->single], "panel", (int)c->panel, "storage",
                   "format", BJDFormats[s->format], "chunk", s->chunk, "window", s->window,
                   "padding", JsonNumber(s->padding), "kernels", kernels, "omega",
                   JsonNumber(Omega(bench, c)), "omega_source", "time", "block_gain",
                   JsonNumber(BlockGain(c)));
}

PetscErrorCode WriteBenchReport(const Bench *bench, const char *path)
{
  const Machine *machine = &bench->machine;
  const BJDSpace *space = bench->op->space;
  json_t *report = CaseJson(bench, bench->cases), *matrix = MatrixChoiceJson(&bench->matrix);
  json_t *stream = json_object(), *peak = json_object(), *sweep = json_array();

  PetscFunctionBegin;
  matrix = Put(matrix, "shortest_row", json_integer((json_int_t)bench->shortestRow));
  matrix = Put(matrix, "mean_row", JsonNumber(MeanRow(bench)));
  matrix = Put(matrix, "longest_row", json_integer((json_int_t)bench->longestRow));
  matrix = Put(matrix, "bandwidth", json_integer((json_int_t)bench->bandwidth));
  for (int kind = 0; kind < STREAM_COUNT; kind++)
    stream = Put(stream, streamNames[kind], JsonNumber(machine->bytesPerSecond[kind] / 1e9));
  for (int single = 0; single < 2; single++)
    peak = Put(peak, precisionNames[single], JsonNumber(machine->flopsPerSecond[single] / 1e9));
  for (int i = 0; i < bench->caseCount; i++)
    sweep = JsonAppend(sweep, CaseJson(bench, &bench->cases[i]));
  report = Put(report, "matrix", matrix);
  report = Put(report, "machine",
               json_pack("{ss ss si si sb ss}", "device", BJDDevices[space->context->device],
                         "kernels", space->context->kernels->name, "ranks", space->context->ranks,
                         "threads", space->context->threads, "write_allocate",
                         machine->writeAllocate, "library", LibraryName(space)));
  report = Put(Put(Put(report, "stream", stream), "peak_gflops", peak), "sweep", sweep);
  PetscCall(ReportWrite(path, "bench", report));
  PetscFunctionReturn(PETSC_SUCCESS);
}
