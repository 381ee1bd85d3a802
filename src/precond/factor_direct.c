/* A factor by src/direct, on rank 0 and its device, and on the other ranks' cores if they can share
   them. A solve takes two messages for each other rank, where a shared one takes some for each node
   of its tree. */
#include "block/core_sharing.h"
#include "block/host_rows.h"
#include "block/memory.h"
#include "direct/cost.h"
#include "direct/multifrontal.h"
#include "direct/solver.h"
#include "precond/panels.h"

/* nominal: of a solve, per column on a path to the root */
static const double deviceChainSeconds = 2e-7;
static const double busSeconds = 1e-10; /* nominal: per byte */
/* trial: of a device's free memory; vectors need the rest */
static const double deviceFactorShare = 0.5;
static const double leastSharedNonzeros = 3e4; /* trial: below them messages outweigh the work */
static const double mostLightNonzeros = 2e6;   /* limit: of a matrix that is gathered on trial */

typedef struct {
  BJDCoreSharing sharing;
  BJDDirectFactors factors;
  BJDDirectSolver solver;
  BJDBackend *host; /* of the solver, unless that is on the device */
  void *whole;      /* a panel of all rows on that device, for several ranks */
  void *staging;    /* a panel on the host: all rows on rank 0, and else this rank's */
} Direct;

/* On rank 0. */
typedef struct {
  BJDDirectMatrix rows;
  Mat *gathered;
} Whole;

static PetscErrorCode Gather(const BJDFactor *factor, Whole *whole)
{
  const BJDSpace *space = factor->space;
  BJDHostRows a;
  IS all;

  PetscFunctionBegin;
  *whole = (Whole){0};
  if (space->context->ranks > 1) {
    PetscCall(
        ISCreateStride(PETSC_COMM_SELF, space->context->rank ? 0 : space->globalRows, 0, 1, &all));
    PetscCall(
        MatCreateSubMatrices(factor->matrix, 1, &all, &all, MAT_INITIAL_MATRIX, &whole->gathered));
    PetscCall(ISDestroy(&all));
  }
  PetscCall(BJDMatGetHostRows(whole->gathered ? *whole->gathered : factor->matrix, &a));
  whole->rows =
      (BJDDirectMatrix){(int32_t)a.rows, a.parts->offsets, a.parts->columns, a.parts->values};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Forget(Whole *whole)
{
  return whole->gathered ? MatDestroySubMatrices(1, &whole->gathered) : PETSC_SUCCESS;
}

/* Whether a solve cannot work on the blocks where they are. */
static PetscBool IsStaged(const BJDFactor *factor)
{
  const BJDContext *context = factor->space->context;
  return context->ranks > 1 || (context->kernels->onDevice && ((Direct *)factor->data)->host);
}

static PetscErrorCode Release(BJDFactor *factor)
{
  Direct *own = factor->data;

  PetscFunctionBegin;
  PetscCheck(!BJDDirectSolverDestroy(&own->solver), PETSC_COMM_SELF, PETSC_ERR_LIB,
             "The kernels could not free a factor");
  BJDDirectFactorsDestroy(&own->factors);
  if (own->host) BJDKernelsCpu(NULL)->destroy(own->host);
  if (own->staging) PetscCall(BJDKernel(factor->space->context, release, true, own->staging));
  if (own->whole) PetscCall(BJDKernel(factor->space->context, release, false, own->whole));
  own->host = own->staging = own->whole = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(BJDFactor *factor)
{
  PetscCall(Release(factor));
  return PetscFree(factor->data);
}

/* A general matrix may prove symmetric at some shifts, and cost half. */
static BJDDirectKind PromisedKind(const BJDFactor *factor)
{
  return factor->definite    ? BJD_DIRECT_DEFINITE
         : factor->symmetric ? BJD_DIRECT_HERMITIAN
                             : BJD_DIRECT_GENERAL;
}

/* Of the matrix and a panel, while rank 0 has them whole. */
static double GatheredBytes(const BJDFactor *factor)
{
  if (factor->space->context->ranks == 1) return 0;
  return 2 * factor->nonzeros * (sizeof(PetscScalar) + sizeof(PetscInt)) +
         (double)factor->space->globalRows * BJD_PANEL_WIDTH * sizeof(double);
}

typedef struct {
  BJDFactorCost cost;
  PetscBool beatsMumps, sharingPays;
} Verdict;

static Verdict Judge(const BJDFactor *factor, int threads, double deviceBytes)
{
  const BJDContext *context = factor->space->context;
  const BJDDirectTree *tree = factor->tree;
  const int sides = BJDSides(PromisedKind(factor));

  if (!tree) return (Verdict){.cost = {INFINITY, INFINITY, INFINITY, 0}};
  const double flops = BJD_PARTS * BJD_PARTS * tree->flops, reals = BJD_PARTS * tree->entries;
  const BJDDirectMachine machine = {threads, context->kernels->onDevice};
  BJDFactorCost cost = BJDDirectCost(sides, flops, reals, tree->rows, machine);
  const double onHost =
      BJD_PARTS * BJDSweepSeconds(reals, tree->rows, (BJDDirectMachine){.threads = threads});
  /* A device is slow on a deep tree, as of a long and thin body. Half a panel is the usual. */
  const double onDevice =
      cost.columnSeconds + deviceChainSeconds * tree->chain / (BJD_PANEL_WIDTH / 2);
  const double staged = onHost + 2 * busSeconds * sizeof(PetscScalar) * tree->rows;
  const double bytes = BJDDirectBytes(tree, PromisedKind(factor), factor->nonzeros, threads);
  const PetscBool wantsDevice = machine.hasDevice && bytes <= deviceFactorShare * deviceBytes &&
                                onDevice < staged + solveSeconds[0] / (BJD_PANEL_WIDTH / 2);
  cost.columnSeconds = wantsDevice ? onDevice : machine.hasDevice ? staged : onHost;
  cost.bytes = bytes + GatheredBytes(factor);
  cost.deviceBytes = wantsDevice ? bytes : 0;
  const int copies = sides * BJD_PARTS; /* MUMPS takes the real form */
  const BJDFactorCost mumps =
      BJDPivotedCost(copies * flops / supernodalFlops, copies * reals, tree->rows, context->ranks,
                     (double)context->totalThreads / context->ranks);
  const double own = cost.seconds + orderedColumns * cost.columnSeconds;
  const PetscBool beatsMumps = own < mumps.seconds + orderedColumns * mumps.columnSeconds;
  const PetscBool sharingPays = BJD_PANEL_WIDTH / 2 * onHost > leastThreadedSeconds;
  return (Verdict){cost, beatsMumps, sharingPays};
}

/* A matrix that rank 0 cannot hold has an infinite cost. */
static PetscErrorCode Analyze(BJDFactor *factor, BJDCoreSharing sharing, Verdict *verdict)
{
  BJDContext *context = factor->space->context;
  BJDBudget budget = {.host = INFINITY};
  Direct *own;
  Whole whole;

  PetscFunctionBegin;
  PetscCall(PetscNew(&own));
  factor->data = own;
  factor->onKernels = PETSC_TRUE;
  factor->cholesky = factor->definite;
  if (context->ranks > 1 || context->device != BJD_DEVICE_CPU)
    PetscCall(BJDBudgetMeasure(context, 0, &budget));
  PetscBool known = factor->tree != NULL;
  PetscCall(BJDAny(context, &known));
  if (!known && (context->ranks == 1 ||
                 (factor->nonzeros < INT32_MAX / 4 &&
                  gatheredCopies * sizeof(PetscScalar) * factor->nonzeros <= budget.host))) {
    PetscCall(Gather(factor, &whole));
    PetscCall(BJDCoreSharingBegin(context, &sharing));
    if (!context->rank)
      factor->tree = BJDDirectAnalyze(
          whole.rows, whole.rows.rows,
          (BJDDirectMachine){sharing.threads, context->kernels->onDevice}, context->stop);
    PetscCall(BJDCoreSharingEnd(context, &sharing));
    PetscCall(Forget(&whole));
  }
  *verdict = Judge(factor, sharing.threads, budget.device);
  if (sharing.granted && !verdict->sharingPays)
    *verdict = Judge(factor, 1, budget.device), verdict->sharingPays = PETSC_FALSE;
  PetscCallMPI(MPI_Bcast(verdict, sizeof *verdict, MPI_BYTE, 0, context->comm));
  factor->cost = verdict->cost;
  own->sharing = verdict->sharingPays ? sharing : (BJDCoreSharing){.threads = context->threads};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyzeAny(BJDFactor *factor, PetscBool *accepted)
{
  BJDCoreSharing sharing;

  *accepted = PETSC_TRUE;
  PetscCall(BJDCoreSharingCreate(factor->space->context, &sharing));
  return Analyze(factor, sharing, &(Verdict){0});
}

/* On many ranks only a small matrix, or an L U with little fill, has a chance. */
static PetscErrorCode AnalyzeIfFaster(BJDFactor *factor, PetscBool *accepted)
{
  const PetscMPIInt ranks = factor->space->context->ranks;
  Verdict verdict;
  BJDCoreSharing sharing;

  PetscFunctionBegin;
  PetscCall(BJDCoreSharingCreate(factor->space->context, &sharing));
  const PetscBool sure = BJDGatheringWins(ranks, sharing.granted ? sharing.threads : 1) ||
                         factor->nonzeros < leastSharedNonzeros;
  *accepted = sure || (!factor->symmetric && factor->nonzeros <= mostLightNonzeros);
  if (!*accepted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Analyze(factor, sharing, &verdict));
  *accepted = ranks == 1 || ((sure || verdict.beatsMumps) &&
                             verdict.cost.bytes <= factorShare * factor->allowedBytes);
  /* After a stop no other method may begin. */
  if (!*accepted && isinf(verdict.cost.bytes)) {
    PetscCall(BJDIsStopped(factor->space->context->stop, accepted));
    PetscCall(BJDAny(factor->space->context, accepted));
  }
  if (!*accepted) PetscCall(Destroy(factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  BJDDirectStatus status;
  PetscBool relaxed;
  PetscInt negatives;
} Outcome;

/* On the device if that is faster and has room, and then the host keeps no copy. */
static PetscErrorCode CreateSolver(BJDFactor *factor, PetscBool *created)
{
  BJDContext *context = factor->space->context;
  const BJDKernels *cpu = BJDKernelsCpu(NULL);
  Direct *own = factor->data;
  const size_t panel = (size_t)own->factors.rows * BJD_PANEL_WIDTH * sizeof(double);

  PetscFunctionBegin;
  *created =
      factor->cost.deviceBytes > 0 &&
      BJDDirectSolverCreate(&own->factors, context->kernels, context->backend, &own->solver) &&
      (context->ranks == 1 ||
       !context->kernels->allocate(context->backend, panel, false, &own->whole));
  if (*created) BJDDirectFactorsDestroy(&own->factors);
  else
    *created = !BJDDirectSolverDestroy(&own->solver) &&
               !cpu->create(&(BJDBackendSettings){.threads = own->sharing.threads}, &own->host) &&
               BJDDirectSolverCreate(&own->factors, cpu, own->host, &own->solver);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each threshold for pivots gives way to a lower one if its delays cost too much. Exchanges of rows
   mostly find large pivots at once. Near an eigenvalue with many local vectors, a flat band, each
   of them delays a pivot to the very end, and the factors become dense. */
static PetscErrorCode FactorWhole(BJDFactor *factor, BJDDirectMatrix a, Outcome *outcome)
{
  enum { LARGE, USUAL, RELAXED };
  const double thresholds[] = {strictPivots, usualPivots, relaxedPivots};
  const int last = factor->strict ? LARGE : factor->mayRelax ? RELAXED : USUAL;
  Direct *own = factor->data;
  PetscBool created = PETSC_FALSE;
  BJDDirectSettings settings = {
      .kind = PromisedKind(factor),
      .regularizes = factor->strict,
      .bytes = fmax(factor->allowedBytes, factor->cost.bytes) - GatheredBytes(factor),
      .kernels = BJDKernelsCpu(NULL),
      .threads = own->sharing.threads,
      .device = BJDDirectDeviceOf(factor->space->context->kernels, factor->space->context->backend),
      .stop = factor->space->context->stop};

  PetscFunctionBegin;
  if (!factor->symmetric && !factor->strict && BJDDirectIsSymmetric(a))
    settings.kind = BJD_DIRECT_SYMMETRIC;
  for (int k = settings.kind == BJD_DIRECT_GENERAL ? LARGE : USUAL; k <= last; k++) {
    settings.threshold = thresholds[k];
    settings.addedFlops = k == last ? INFINITY
                                    : (k == LARGE ? 1 : delayedFlops) * factor->tree->flops +
                                          negligibleSeconds * frontalFlops;
    PetscCall(BJDDirectFactor(factor->tree, a, settings, &own->factors, &outcome->status));
    outcome->relaxed = k == RELAXED;
    if (outcome->status != BJD_DIRECT_OUTGROWN &&
        (outcome->status != BJD_DIRECT_TOO_LARGE || factor->definite))
      break;
  }
  if (outcome->status != BJD_DIRECT_DONE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogFlops(BJDSides(settings.kind) * BJD_PARTS * BJD_PARTS * own->factors.flops));
  if (factor->symmetric) outcome->negatives = own->factors.negatives;
  PetscCall(CreateSolver(factor, &created));
  if (!created) outcome->status = BJD_DIRECT_TOO_LARGE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(BJDFactor *factor, PetscBool *failed)
{
  const BJDSpace *space = factor->space;
  BJDContext *context = space->context;
  Outcome outcome = {.status = BJD_DIRECT_TOO_LARGE, .negatives = -1};
  Direct *own = factor->data;
  Whole whole;

  PetscFunctionBegin;
  PetscCall(Release(factor));
  if (isfinite(factor->cost.bytes)) {
    PetscCall(Gather(factor, &whole));
    PetscCall(BJDCoreSharingBegin(context, &own->sharing));
    if (!context->rank) PetscCall(FactorWhole(factor, whole.rows, &outcome));
    PetscCall(BJDCoreSharingEnd(context, &own->sharing));
    PetscCall(Forget(&whole));
  }
  PetscCallMPI(MPI_Bcast(&outcome, sizeof outcome, MPI_BYTE, 0, context->comm));
  const size_t rows = (size_t)(context->rank ? space->rows : space->globalRows);
  factor->lacksMemory =
      outcome.status == BJD_DIRECT_TOO_LARGE ||
      (outcome.status == BJD_DIRECT_DONE && IsStaged(factor) &&
       context->kernels->allocate(context->backend, (rows + 1) * BJD_PANEL_WIDTH * sizeof(double),
                                  true, &own->staging));
  PetscCall(BJDAny(context, &factor->lacksMemory));
  factor->stopped = outcome.status == BJD_DIRECT_STOPPED;
  factor->relaxed = outcome.relaxed;
  factor->negatives = outcome.negatives;
  *failed = factor->lacksMemory || outcome.status != BJD_DIRECT_DONE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveInPlace(BJDFactor *factor, BJDPanel x, BJDPanel y)
{
  const BJDDirectSolver *solver = &((Direct *)factor->data)->solver;

  PetscFunctionBegin;
  PetscCheck(!BJDDirectSolve(solver, factor->adjoint, x, y), PETSC_COMM_SELF, PETSC_ERR_LIB,
             "%s kernels: %s", solver->kernels->name, solver->kernels->error(solver->backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Between the ranks' rows of a panel and rank 0, whose own ones come first and stay in place. */
static PetscErrorCode MoveRows(const BJDFactor *factor, BJDPanel staged, PetscBool toRoot)
{
  const BJDContext *context = factor->space->context;
  const PetscMPIInt count = (PetscMPIInt)factor->space->rows;
  void *own = context->rank ? staged.data : MPI_IN_PLACE;
  PetscMPIInt *counts, *starts;
  const PetscInt *ranges;
  MPI_Datatype row;

  PetscFunctionBegin;
  if (context->ranks == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetOwnershipRanges(factor->matrix, &ranges));
  PetscCall(PetscMalloc2(context->ranks, &counts, context->ranks, &starts));
  for (PetscMPIInt r = 0; r < context->ranks; r++)
    starts[r] = (PetscMPIInt)ranges[r], counts[r] = (PetscMPIInt)(ranges[r + 1] - ranges[r]);
  PetscCallMPI(
      MPI_Type_contiguous(staged.stride, MPI_DOUBLE, &row)); /* so that no count overflows */
  PetscCallMPI(MPI_Type_commit(&row));
  if (toRoot)
    PetscCallMPI(MPI_Gatherv(own, count, row, staged.data, counts, starts, row, 0, context->comm));
  else
    PetscCallMPI(MPI_Scatterv(staged.data, counts, starts, row, own, count, row, 0, context->comm));
  PetscCallMPI(MPI_Type_free(&row));
  PetscCall(PetscFree2(counts, starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveGathered(BJDFactor *factor, BJDPanel staged)
{
  BJDContext *context = factor->space->context;
  const BJDPanel whole = {((Direct *)factor->data)->whole, staged.stride, staged.width, false};
  const size_t bytes = (size_t)factor->space->globalRows * (size_t)staged.stride * sizeof(double);

  PetscFunctionBegin;
  if (!whole.data) PetscFunctionReturn(SolveInPlace(factor, staged, staged));
  PetscCall(BJDKernel(context, copy, BJD_COPY_TO_BACKEND, bytes, staged.data, whole.data));
  PetscCall(SolveInPlace(factor, whole, whole));
  PetscCall(BJDKernel(context, copy, BJD_COPY_TO_HOST, bytes, whole.data, staged.data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveStaged(BJDFactor *factor, BJDPanel x, BJDPanel y)
{
  BJDContext *context = factor->space->context;
  const Direct *own = factor->data;
  const BJDPanel staged = {own->staging, x.stride, x.width, false};
  const size_t bytes = (size_t)factor->space->rows * (size_t)x.stride * sizeof(double);

  PetscFunctionBegin;
  PetscCall(BJDKernel(context, copy, BJD_COPY_TO_HOST, bytes, x.data, staged.data));
  PetscCall(MoveRows(factor, staged, PETSC_TRUE));
  PetscCall(BJDCoreSharingBegin(context, &own->sharing));
  if (!context->rank) PetscCall(SolveGathered(factor, staged));
  PetscCall(BJDCoreSharingEnd(context, &own->sharing));
  PetscCall(MoveRows(factor, staged, PETSC_FALSE));
  PetscCall(BJDKernel(context, copy, BJD_COPY_TO_BACKEND, bytes, staged.data, y.data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJDFactor *factor, BJDBlock x, BJDBlock y)
{
  const PetscBool staged = IsStaged(factor);
  return BJDSolveByPanels(factor, staged ? SolveStaged : SolveInPlace, staged, x, y);
}

const BJDFactorMethod BJDFactorDirect = {.analyze = AnalyzeIfFaster,
                                         .compute = Compute,
                                         .solve = Solve,
                                         .release = Release,
                                         .destroy = Destroy,
                                         .hasAdjoint = PETSC_TRUE};
const BJDFactorMethod BJDFactorGathered = {.analyze = AnalyzeAny,
                                           .compute = Compute,
                                           .solve = Solve,
                                           .release = Release,
                                           .destroy = Destroy,
                                           .hasAdjoint = PETSC_TRUE};
