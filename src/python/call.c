/* A solve as the bjd program runs it, with the report for its answer. */
#include "python/call.h"
#include "app/common/report.h"
#include "app/solve/solve.h"
#include "python/ctrl_c.h"
#include "python/operators.h"
#include "python/visit.h"
#include "solver/api/bjdimpl.h"

#include <petsc/private/pcimpl.h>

struct Call {
  const CallQuestion *question;
  PetscOptions options;
  SolveRun run;
  char *report, unused[512];
  bool misspelt; /* one of the unused options will never be read */
  bool holdsKept;
  /* For CallVector(). */
  PetscInt pair;
  bool left;
  PetscScalar *parts[2];
};

/* The parts of one of PETSc's preconditioners read their options only when it is set up. */
static bool MayYetBeRead(PC pc, const char *name)
{
  const char *type = pc ? ((PetscObject)pc)->type_name : NULL;

  return type && !pc->setupcalled && strcmp(type, BJD_PCMCINVERSE) != 0 &&
         (strstr(name, "pc_") || strstr(name, "ksp_") || strstr(name, "mat_"));
}

static PetscErrorCode ListUnused(Call *call)
{
  char **names, **values;
  PetscInt count;

  PetscFunctionBegin;
  *call->unused = '\0';
  PetscCall(PetscOptionsLeftGet(call->options, &count, &names, &values));
  for (PetscInt i = 0; i < count; i++) {
    const bool misspelt = !MayYetBeRead(call->run.bjd->settings.pc, names[i]);
    if (misspelt && !call->misspelt) *call->unused = '\0';
    call->misspelt |= misspelt;
    if (misspelt != call->misspelt) continue;
    PetscCall(PetscStrlcat(call->unused, " -", sizeof call->unused));
    PetscCall(PetscStrlcat(call->unused, names[i], sizeof call->unused));
  }
  PetscCall(PetscOptionsLeftRestore(call->options, &count, &names, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Monitor(BJD bjd, PetscInt iteration, PetscInt converged, PetscScalar *real,
                              PetscScalar *imaginary, PetscReal *residuals, PetscInt count,
                              void *context)
{
  Call *call = context;
  CallVisit *visit;
  PetscInt wanted;

  PetscFunctionBegin;
  PetscCall(RecordIteration(&call->run, iteration, converged, residuals, count));
  PetscCall(BJDGetDimensions(bjd, &wanted, NULL, NULL));
  if (*call->unused) PetscCall(ListUnused(call));
  PetscCall(CallPause(&visit));
  const bool goesOn =
      call->question->monitor(call->question->context, iteration, converged, wanted, count, real,
                              imaginary, residuals, bjd->summary.testedResiduals);
  PetscCall(CallResume(visit));
  if (!goesOn || call->misspelt) BJDInterrupt(bjd);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Wrap(int64_t rows, const PetscScalar *entries, Vec *vector)
{
  return VecCreateSeqWithArray(PETSC_COMM_SELF, 1, (PetscInt)rows, entries, vector);
}

static PetscErrorCode WrapColumns(CallColumns columns, Vec **vectors)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc1(columns.count, vectors));
  for (int64_t j = 0; j < columns.count; j++)
    PetscCall(
        Wrap(columns.rows, (const PetscScalar *)columns.entries + j * columns.rows, *vectors + j));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PassSpace(Call *call, CallColumns columns,
                                PetscErrorCode (*set)(BJD, PetscInt, Vec[]))
{
  Vec *vectors;

  PetscFunctionBegin;
  PetscCall(WrapColumns(columns, &vectors));
  PetscCall(set(call->run.bjd, (PetscInt)columns.count, vectors));
  for (int64_t j = 0; j < columns.count; j++) PetscCall(VecDestroy(&vectors[j]));
  PetscCall(PetscFree(vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Between the sweep and the object, which lives for one solve. */
static PetscErrorCode ExchangeKept(Call *call)
{
  CallKept **kept = call->question->kept;

  PetscFunctionBegin;
  if (!*kept) PetscCall(PetscNew(kept));
  const BJDKept own = call->run.bjd->kept;
  call->run.bjd->kept = **kept;
  **kept = own;
  call->holdsKept = !call->holdsKept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static MatrixChoice Describe(const char *name, const CallOperator *op)
{
  return (MatrixChoice){.name = op->rows ? name : NULL,
                        .rows = (PetscInt)op->rows,
                        .columns = (PetscInt)op->width,
                        .nonzeros = op->offsets        ? ((const PetscInt *)op->offsets)[op->rows]
                                    : op->array.values ? op->rows * op->width
                                                       : 0};
}

static int ReadOptions(void *context)
{
  Call *call = context;
  const CallQuestion *q = call->question;

  PetscFunctionBegin;
  PetscCall(PetscOptionsCreate(&call->options));
  for (int i = 0; i < q->argumentCount; i += 2)
    PetscCall(PetscOptionsSetValue(call->options, q->arguments[i], q->arguments[i + 1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Pose(Call *call)
{
  const CallQuestion *q = call->question;
  SolveRun *run = &call->run;
  Mat inverse;

  PetscFunctionBegin;
  *run = (SolveRun){.matrix = Describe("A", q->buckling ? &q->B : &q->A),
                    .damping = Describe("damping", &q->C),
                    .directionsPath = q->directions.count ? "directions" : NULL,
                    .leftVectors.path = q->left ? "left" : NULL,
                    .history = json_array()};
  if (q->buckling) run->geometric = Describe("buckling", &q->A);
  else run->mass = Describe("M", &q->B);
  PetscCall(BJDCreate(PETSC_COMM_SELF, &run->bjd));
  if (q->kept) PetscCall(ExchangeKept(call));
  PetscCall(BJDSetFromOptions(run->bjd));
  PetscCall(ReadStructuralOptions(run));
  PetscCall(ReadDensityOption(run));
  PetscCall(ReadSingularOptions(run));
  PetscCall(BJDMonitorSet(run->bjd, Monitor, call, NULL));
  PetscCall(CallCreateMatrix(&q->A, &run->A));
  PetscCall(CallCreateMatrix(&q->B, &run->B));
  PetscCall(BJDSetOperators(run->bjd, run->A, run->B));
  PetscCall(CallCreateMatrix(&q->C, &run->C));
  PetscCall(BJDSetDamping(run->bjd, run->C));
  PetscCall(CallCreateMatrix(&q->inverse, &inverse));
  PetscCall(BJDSetInverse(run->bjd, inverse));
  PetscCall(MatDestroy(&inverse));
  PetscCall(PassSpace(call, q->initial, BJDSetInitialSpace));
  PetscCall(PassSpace(call, q->deflation, BJDSetDeflationSpace));
  PetscCall(WrapColumns(q->directions, &run->directions.vectors));
  run->directions.count = (PetscInt)q->directions.count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefuseMisspelt(Call *call)
{
  PetscFunctionBegin;
  PetscCall(ListUnused(call));
  PetscCheck(!call->misspelt, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "options: nothing in this solve takes%s", call->unused);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int Solve(void *context)
{
  Call *call = context;
  SolveRun *run = &call->run;
  const double start = MPI_Wtime();

  PetscFunctionBegin;
  PetscCall(Pose(call));
  PetscCall(RefuseMisspelt(call));
  PetscCall(BJDSetUp(run->bjd));
  run->solveStart = MPI_Wtime();
  run->loadSeconds = run->solveStart - start;
  PetscCall((call->question->raisesAtCtrlC ? CallSolveUntilCtrlC : BJDSolve)(run->bjd));
  run->solveSeconds = MPI_Wtime() - run->solveStart;
  PetscCall(RefuseMisspelt(call));
  PetscCall(BJDGetConvergedReason(run->bjd, &run->reason));
  PetscCall(FetchResult(run));
  PetscCall(ReportText(PETSC_COMM_SELF, "solve", SolveReportFields(run, false), &call->report));
  PetscCheck(call->report, PETSC_COMM_SELF, PETSC_ERR_MEM, "Out of memory for the report");
  PetscFunctionReturn(PETSC_SUCCESS);
}

CallStatus CallSolve(const CallQuestion *question, Call **call)
{
  *call = calloc(1, sizeof **call);
  if (!*call) return CallFail(CALL_NO_MEMORY, "Out of memory");
  (*call)->question = question;
  const CallStatus status = CallQuietly(ReadOptions, *call, NULL);
  return status == CALL_DONE ? CallQuietly(Solve, *call, (*call)->options) : status;
}

const char *CallReport(const Call *call)
{
  return call->report;
}

const char *CallUnusedOptions(const Call *call)
{
  return call->unused;
}

const char *CallRefusedMatrix(const Call *call, bool *nearly)
{
  const BJDProblem *problem = call && call->run.bjd ? call->run.bjd->query.resources.problem : NULL;

  *nearly = problem && problem->refusal.nearly;
  return problem ? problem->refusal.matrix : NULL;
}

static int GetVector(void *context)
{
  const Call *call = context;
  Vec parts[2] = {NULL, NULL};

  PetscFunctionBegin;
  for (int k = 0; k < 2 && call->parts[k]; k++)
    PetscCall(Wrap(call->left ? call->run.matrix.rows : call->run.matrix.columns, call->parts[k],
                   &parts[k]));
  PetscCall(call->left
                ? BJDGetLeftVector(call->run.bjd, call->pair, parts[0], parts[1])
                : BJDGetEigenpair(call->run.bjd, call->pair, NULL, NULL, parts[0], parts[1]));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&parts[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool CallHasDeviceVectors(const Call *call)
{
  const BJDSpace *space = call->run.bjd->space;
  return space->context->kernels->onDevice && !space->userNumbers && !call->holdsKept &&
         !call->run.bjd->query.outcome.result.left.width;
}

static int GetDeviceVector(void *context)
{
  const Call *call = context;
  BJDQuery *query = &call->run.bjd->query;
  const BJDEigenpair *pair = &query->outcome.result.pairs[call->pair];
  BJDBlock scaled;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(call->run.bjd->space, 1, PETSC_FALSE, &scaled));
  for (PetscInt k = 0; k < 2 && call->parts[k]; k++) {
    const PetscInt column = pair->column + (k && pair->sign);
    const BJDComplex factor = pair->factor * (PetscReal)(k ? pair->sign : 1);
    PetscCall(
        BJDBlockScale(BJDColumns(BJDQueryVectors(query), column, column + 1), &factor, scaled));
    PetscCall(BJDBlockToDevice(scaled, call->parts[k]));
  }
  PetscCall(BJDBlockDestroy(&scaled));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CallStatus CallVector(Call *call, int64_t i, bool left, bool onDevice, void *real, void *imaginary)
{
  call->left = left;
  call->pair = (PetscInt)i;
  call->parts[0] = real, call->parts[1] = imaginary;
  return CallQuietly(onDevice ? GetDeviceVector : GetVector, call, NULL);
}

static int Destroy(void *context)
{
  Call *call = context;

  PetscFunctionBegin;
  if (call->holdsKept) {
    PetscCall(BJDKeepVectors(call->run.bjd));
    PetscCall(BJDForgetSetUp(call->run.bjd));
    PetscCall(ExchangeKept(call));
  }
  PetscCall(SolveRunReset(&call->run));
  PetscCall(PetscOptionsDestroy(&call->options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CallStatus CallEnd(Call *call)
{
  if (!call) return CALL_DONE;
  const CallStatus status = CallQuietly(Destroy, call, NULL);
  free(call->report);
  free(call);
  return status;
}

static int Forget(void *context)
{
  CallKept **kept = context;

  PetscFunctionBegin;
  PetscCall(BJDKeptReset(*kept));
  PetscCall(PetscFree(*kept));
  PetscFunctionReturn(PETSC_SUCCESS);
}

CallStatus CallForget(CallKept **kept)
{
  return *kept ? CallQuietly(Forget, kept, NULL) : CALL_DONE;
}
