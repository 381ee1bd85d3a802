/* A factor on rank 0 alone, by a method for one rank. A solve takes two messages for each other
   rank, where a shared one takes some for each node of its tree. */
#include "block/memory.h"
#include "precond/factor_method.h"

/* All but `matrices` is on rank 0 only. */
typedef struct {
  Mat *matrices;
  BJDContext *context;
  BJDSpace *space;
  BJDFactor serial;
} Gathered;

static PetscErrorCode Gather(BJDFactor *factor)
{
  Gathered *own = factor->data;
  const BJDSpace *space = factor->space;
  Mat *fresh;
  IS all;

  PetscFunctionBegin;
  PetscCall(
      ISCreateStride(PETSC_COMM_SELF, space->context->rank ? 0 : space->globalRows, 0, 1, &all));
  PetscCall(MatCreateSubMatrices(factor->matrix, 1, &all, &all, MAT_INITIAL_MATRIX, &fresh));
  PetscCall(ISDestroy(&all));
  if (!own->matrices) {
    own->matrices = fresh;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatCopy(*fresh, *own->matrices, SAME_NONZERO_PATTERN));
  PetscCall(MatDestroySubMatrices(1, &fresh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(BJDFactor *factor)
{
  Gathered *own = factor->data;

  PetscFunctionBegin;
  if (own->serial.data) PetscCall(own->serial.method->destroy(&own->serial));
  PetscCall(BJDSpaceDestroy(&own->space));
  PetscCall(BJDContextDestroy(&own->context));
  if (own->matrices) PetscCall(MatDestroySubMatrices(1, &own->matrices));
  PetscCall(PetscFree(factor->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives all ranks what rank 0 has learnt. */
static PetscErrorCode Share(BJDFactor *factor, PetscBool *answer)
{
  const BJDFactor *serial = &((Gathered *)factor->data)->serial;
  struct {
    BJDFactorCost cost;
    PetscInt negatives;
    PetscBool tentative, relaxed, lacksMemory, answer;
  } news = {serial->cost,    serial->negatives,   serial->tentative,
            serial->relaxed, serial->lacksMemory, *answer};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Bcast(&news, sizeof news, MPI_BYTE, 0, factor->space->context->comm));
  factor->cost = news.cost, factor->negatives = news.negatives;
  factor->tentative = news.tentative, factor->relaxed = news.relaxed;
  factor->lacksMemory = news.lacksMemory, *answer = news.answer;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Analyze(BJDFactor *factor, const BJDFactorMethod *const methods[],
                              PetscBool *accepted)
{
  PetscLayout layout;
  Gathered *own;

  PetscFunctionBegin;
  PetscCall(PetscNew(&own));
  factor->data = own;
  PetscCall(Gather(factor));
  if (!factor->space->context->rank) {
    PetscCall(MatGetLayouts(*own->matrices, &layout, NULL));
    PetscCall(BJDContextCreate(*own->matrices, BJD_DEVICE_CPU, &own->context));
    PetscCall(BJDSpaceCreate(own->context, layout, &own->space));
    own->serial = *factor;
    own->serial.space = own->space, own->serial.matrix = *own->matrices, own->serial.data = NULL;
    PetscCall(BJDFactorChoose(&own->serial, methods, accepted));
  }
  PetscCall(Share(factor, accepted));
  if (!*accepted) PetscCall(Destroy(factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyzeSmall(BJDFactor *factor, PetscBool *accepted)
{
  static const BJDFactorMethod *const light[] = {&BJDFactorLight, NULL};
  static const BJDFactorMethod *const any[] = {
    &BJDFactorLight,
#if defined(BJD_HAVE_MUMPS)
    &BJDFactorMumps,
#endif
#if defined(PETSC_HAVE_MUMPS)
    &BJDFactorPetscMumps,
#endif
    NULL
  };
  const PetscBool tiny =
      factor->space->context->ranks > 1 && factor->nonzeros < leastSharedNonzeros;

  *accepted = PETSC_FALSE;
  if (!tiny && (factor->symmetric || factor->strict || factor->needsPivots ||
                factor->nonzeros > mostLightNonzeros))
    return PETSC_SUCCESS;
  return Analyze(factor, tiny ? any : light, accepted);
}

/* The last resort accepts even a matrix that rank 0 cannot hold, at an infinite cost. */
static PetscErrorCode AnalyzeAny(BJDFactor *factor, PetscBool *accepted)
{
  static const BJDFactorMethod *const methods[] = {&BJDFactorUnpivoted, NULL};
  BJDContext *context = factor->space->context;
  BJDBudget budget;

  PetscFunctionBegin;
  PetscCall(BJDBudgetMeasure(context, 0, &budget));
  if (factor->nonzeros < PETSC_MAX_INT / 4 &&
      gatheredCopies * sizeof(PetscScalar) * factor->nonzeros <= budget.host)
    PetscFunctionReturn(Analyze(factor, methods, accepted));
  factor->cost = (BJDFactorCost){INFINITY, INFINITY, INFINITY, 0};
  *accepted = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(BJDFactor *factor, PetscBool *failed)
{
  Gathered *own = factor->data;

  PetscFunctionBegin;
  *failed = factor->lacksMemory = !own;
  if (!own) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Gather(factor));
  if (own->space) {
    own->serial.mayRelax = factor->mayRelax, own->serial.allowedBytes = factor->allowedBytes;
    own->serial.negatives = -1, own->serial.lacksMemory = PETSC_FALSE;
    PetscCall(own->serial.method->compute(&own->serial, failed));
  }
  PetscCall(Share(factor, failed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Between all columns of each rank in turn, and whole columns. */
static void Regroup(const PetscInt ranges[], PetscMPIInt ranks, PetscInt width, PetscBool toWhole,
                    PetscScalar pieces[], PetscScalar whole[])
{
  for (PetscMPIInt r = 0; r < ranks; r++)
    for (size_t j = 0, rows = (size_t)(ranges[r + 1] - ranges[r]); j < (size_t)width;
         j++, pieces += rows) {
      PetscScalar *part = whole + j * (size_t)ranges[ranks] + ranges[r];
      memcpy(toWhole ? part : pieces, toWhole ? pieces : part, rows * sizeof *part);
    }
}

static PetscErrorCode SolvePanel(BJDFactor *factor, BJDBlock x, BJDBlock y)
{
  Gathered *own = factor->data;
  BJDContext *context = factor->space->context;
  const size_t width = (size_t)x.width, all = own->space ? (size_t)own->space->rows * width : 0;
  PetscScalar *local, *pieces, *whole;
  PetscMPIInt *counts, *starts;
  const PetscInt *ranges;
  MPI_Datatype row;
  BJDBlock block;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRanges(factor->matrix, &ranges));
  PetscCall(PetscMalloc5((size_t)x.space->rows * width, &local, all, &pieces, all, &whole,
                         context->ranks, &counts, context->ranks, &starts));
  for (PetscMPIInt r = 0; r < context->ranks; r++)
    starts[r] = (PetscMPIInt)ranges[r], counts[r] = (PetscMPIInt)(ranges[r + 1] - ranges[r]);
  PetscCallMPI(MPI_Type_contiguous((int)width, MPIU_SCALAR, &row)); /* so that no count overflows */
  PetscCallMPI(MPI_Type_commit(&row));
  PetscCall(BJDBlockToHost(x, local));
  PetscCallMPI(MPI_Gatherv(local, counts[context->rank], row, pieces, counts, starts, row, 0,
                           context->comm));
  if (own->space) {
    Regroup(ranges, context->ranks, x.width, PETSC_TRUE, pieces, whole);
    PetscCall(BJDBlockCreate(own->space, x.width, PETSC_FALSE, &block));
    PetscCall(BJDBlockFromHost(whole, block));
    PetscCall(own->serial.method->solve(&own->serial, block, block));
    PetscCall(BJDBlockToHost(block, whole));
    PetscCall(BJDBlockDestroy(&block));
    Regroup(ranges, context->ranks, x.width, PETSC_FALSE, pieces, whole);
  }
  PetscCallMPI(MPI_Scatterv(pieces, counts, starts, row, local, counts[context->rank], row, 0,
                            context->comm));
  PetscCall(BJDBlockFromHost(local, y));
  PetscCallMPI(MPI_Type_free(&row));
  PetscCall(PetscFree5(local, pieces, whole, counts, starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJDFactor *factor, BJDBlock x, BJDBlock y)
{
  PetscFunctionBegin;
  for (PetscInt j = 0; j < x.width; j += BJD_PANEL_WIDTH) {
    const PetscInt end = PetscMin(j + BJD_PANEL_WIDTH, x.width);
    PetscCall(SolvePanel(factor, BJDColumns(x, j, end), BJDColumns(y, j, end)));
  }
  factor->space->context->account.work += factor->cost.columnSeconds * (double)x.width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDFactorMethod BJDFactorSmall = {
    .analyze = AnalyzeSmall, .compute = Compute, .solve = Solve, .destroy = Destroy};
const BJDFactorMethod BJDFactorGathered = {
    .analyze = AnalyzeAny, .compute = Compute, .solve = Solve, .destroy = Destroy};
