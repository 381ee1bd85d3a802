/* The bjd-bench program: how close the solver's kernels come to the machine's limits. */
#include "app/bench/bench.h"
#include "app/common/collisions.h"
#include "app/common/options.h"
#include "app/common/program.h"

static const char usage[] =
    "Usage: [mpirun -n P] bjd-bench MATRIX [options]\n"
    "       [mpirun -n P] bjd-bench -model NAME:SIZE [options]\n"
    "Times the solver's kernels against the roofline and against the libraries' products.\n"
    "\n"
    "Examples:\n"
    "  bjd-bench -model spin:24\n"
    "  mpirun -n 2 bjd-bench matrix.mtx -m 16,32 -k 1,4,16 -precision both -report bench.json\n";

static const char options[] =
    "Options:\n" MATRIX_OPTIONS_HELP
    "  -m LIST                    columns of the basis V (20); a list such as 16,32 makes a sweep\n"
    "  -k LIST                    columns of the block (4)\n"
    "  -precision P               double, single or both\n"
    "  -rounds N                  timings of which the median counts (7)\n"
    "  -stream_size MIB           of each of STREAM's three arrays, per node (512)\n"
    "  -parts LIST                time nothing; count the halos of partitions into so many parts\n"
    "  -report FILE               write the result as JSON\n"
    "  -bjd_device D              auto, cpu, cuda or hybrid\n"
    "  -bjd_format F              auto, csr, sell or diagonals\n"
    "  -bjd_sell_c C              rows in a SELL chunk (chosen)\n"
    "  -bjd_sell_sigma S          rows that SELL sorts by length (chosen)\n";

enum { MAX_LIST = 32, MAX_BASIS = 1024, PRECISION_BOTH = 2 };

typedef struct {
  int count;
  double values[MAX_LIST];
} List;

typedef struct {
  List m, k, parts;
  double rounds, streamSize, chunk, window;
  int precision, device, format;
  const char *reportPath;
} Settings;

/* An absent option leaves the list alone. */
static PetscErrorCode GetCountsOption(const char *option, int most, List *list)
{
  const char *text;

  PetscFunctionBegin;
  PetscCall(GetTextOption(option, &text));
  if (text)
    PetscCall(BJDParseNumbers(PETSC_COMM_WORLD, option, text, BJD_WHOLE(1, most), MAX_LIST,
                              &list->count, list->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOptions(const CommandLine *line, MatrixChoice *matrix, Settings *s)
{
  static const char *const precisions[] = {"double", "single", "both", NULL};

  PetscFunctionBegin;
  *s = (Settings){.m = {1, {20}}, .k = {1, {4}}, .rounds = 7, .streamSize = 512};
  PetscCall(MatrixChoiceFromOptions(line, matrix));
  PetscCall(GetCountsOption("-m", MAX_BASIS, &s->m));
  PetscCall(GetCountsOption("-k", BJD_MAX_BLOCK, &s->k));
  PetscCall(GetCountsOption("-parts", 1000000, &s->parts));
  PetscCall(GetNumberOption("-rounds", BJD_WHOLE(1, MAX_ROUNDS), &s->rounds));
  PetscCall(GetNumberOption("-stream_size", BJD_WHOLE(1, 1 << 16), &s->streamSize));
  PetscCall(GetNumberOption("-bjd_sell_c", BJD_WHOLE(1, 1024), &s->chunk));
  PetscCall(GetNumberOption("-bjd_sell_sigma", BJD_WHOLE(1, INT32_MAX), &s->window));
  PetscCall(GetChoiceOption("-precision", precisions, &s->precision));
  PetscCall(GetChoiceOption("-bjd_device", BJDDevices, &s->device));
  PetscCall(GetChoiceOption("-bjd_format", BJDFormats, &s->format));
  PetscCall(GetTextOption("-report", &s->reportPath));
  PetscCall(RequireKnownOptions("bjd-bench", line));
  PetscCall(CheckFiles(line, 1, &(ProgramFile){s->reportPath, USE_OUTPUT}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureRows(Bench *bench)
{
  BJDSpace *space = bench->op->space;
  double most[3] = {-INFINITY, 0, 0}; /* of minus the length, the length, and |i - j| */

  PetscFunctionBegin;
  for (PetscInt i = space->firstRow; i < space->firstRow + space->rows; i++) {
    const PetscInt *columns;
    PetscInt length;
    PetscCall(MatGetRow(bench->op->aij, i, &length, &columns, NULL));
    most[0] = fmax(most[0], -(double)length);
    most[1] = fmax(most[1], (double)length);
    if (length) most[2] = fmax(most[2], (double)PetscMax(i - columns[0], columns[length - 1] - i));
    PetscCall(MatRestoreRow(bench->op->aij, i, &length, &columns, NULL));
  }
  PetscCall(BJDReduce(space->context, most, 3, MPI_MAX));
  bench->shortestRow = fabs(most[0]);
  bench->longestRow = most[1];
  bench->bandwidth = most[2];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListCases(const Settings *s, Bench *bench)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(2 * s->m.count * s->k.count, &bench->cases));
  for (int single = 0; single < 2; single++) {
    if (s->precision != single && s->precision != PRECISION_BOTH) continue;
    for (int i = 0; i < s->m.count; i++)
      for (int j = 0; j < s->k.count; j++)
        bench->cases[bench->caseCount++] =
            (Case){.m = (int)s->m.values[i], .k = (int)s->k.values[j], .single = (PetscBool)single};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The machine is measured in turns with the first case. */
static PetscErrorCode Measure(const Settings *s, Bench *bench)
{
  Timing machine[MACHINE_TIMINGS];

  PetscFunctionBegin;
  PetscCall(MachineStart(bench->op->space, (int)s->streamSize, &bench->machine, machine));
  for (int i = 0; i < bench->caseCount; i++) {
    PetscCall(CaseRun(bench->op, (int)s->rounds, i ? NULL : machine, &bench->cases[i]));
    if (i == 0) {
      PetscCall(MachineFinish(&bench->machine));
      PrintMatrixAndMachine(bench);
    }
    PrintCase(bench, &bench->cases[i]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(const CommandLine *line, ExitStatus *status)
{
  Bench bench = {0};
  Settings s;
  BJDContext *context;
  BJDSpace *space;
  PetscLayout layout;
  Mat A;

  PetscFunctionBegin;
  PetscCall(ReadOptions(line, &bench.matrix, &s));
  PetscCall(MatrixChoiceLoad(&bench.matrix, &A));
  PetscCall(BJDContextCreate(A, (BJDDevice)s.device, &context));
  PetscCall(MatGetLayouts(A, &layout, NULL));
  PetscCall(BJDSpaceCreate(context, layout, &space));
  PetscCall(BJDOperatorCreate(space, A, &bench.op));
  PetscCheck(bench.op->aij, PETSC_COMM_WORLD, PETSC_ERR_SUP,
             "the kernels cannot read a matrix of this -mat_type");
  bench.op->wanted = (BJDStorage){
      .format = (BJDStorageFormat)s.format, .chunk = (int)s.chunk, .window = (int)s.window};
  PetscCall(BJDOperatorSurvey(bench.op));
  PetscCall(MeasureRows(&bench));
  PetscCall(ListCases(&s, &bench));
  if (s.parts.count) PetscCall(CountHalos(&bench, s.parts.count, s.parts.values, s.reportPath));
  else PetscCall(Measure(&s, &bench));
  if (s.reportPath && !s.parts.count) PetscCall(WriteBenchReport(&bench, s.reportPath));
  *status = STATUS_DONE;

  PetscCall(PetscFree(bench.cases));
  PetscCall(BJDOperatorDestroy(&bench.op));
  PetscCall(BJDSpaceDestroy(&space));
  PetscCall(BJDContextDestroy(&context));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const Program program = {"bjd-bench", {usage, {options}, false}, Run};
  return ProgramMain(&program, argc, argv);
}
