/* The PETSc preconditioner mcinverse: a product with a sparse Monte Carlo inverse. */
#include "base/option.h"
#include "block/operator.h"
#include "precond/montecarlo/montecarlo.h"

#include <petsc/private/pcimpl.h>

typedef struct {
  PetscInt chains, overlap, seed;
  PetscReal cutoff, fill, maxNorm;
  Mat inverse; /* after PCSetUp() */
  /* Of the last matrix that was built. */
  double nonzeros;
  PetscBool symmetrized;
} McInverse;

static PetscErrorCode IsHermitian(Mat aij, PetscBool *hermitian)
{
  PetscReal norm, skew;
  PetscBool known;
  Mat difference;

  PetscFunctionBegin;
  PetscCall(MatIsHermitianKnown(aij, &known, hermitian));
  if (known) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatHermitianTranspose(aij, MAT_INITIAL_MATRIX, &difference));
  PetscCall(MatAXPY(difference, -1, aij, UNKNOWN_NONZERO_PATTERN));
  PetscCall(MatNorm(difference, NORM_INFINITY, &skew));
  PetscCall(MatNorm(aij, NORM_INFINITY, &norm));
  PetscCall(MatDestroy(&difference));
  *hermitian = skew <= 100 * PETSC_MACHINE_EPSILON * norm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* matrix <- (matrix + matrix^H) / 2 */
static PetscErrorCode Symmetrize(Mat matrix)
{
  Mat adjoint;

  PetscFunctionBegin;
  PetscCall(MatScale(matrix, 0.5));
  PetscCall(MatHermitianTranspose(matrix, MAT_INITIAL_MATRIX, &adjoint));
  PetscCall(MatAXPY(matrix, 1, adjoint, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatDestroy(&adjoint));
  PetscCall(MatSetOption(matrix, MAT_HERMITIAN, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Assemble(Mat like, const BJDRowList *list, Mat *matrix)
{
  const PetscInt rows = (PetscInt)list->count;
  PetscInt *offsets;

  PetscFunctionBegin;
  PetscCheck(list->entries <= (size_t)PETSC_MAX_INT, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "mcinverse has too many entries for one rank: lower its fill, or use more ranks");
  PetscCall(PetscCalloc1(rows + 1, &offsets));
  for (PetscInt i = 0; i < rows; i++) offsets[i + 1] = offsets[i] + list->lengths[i];
  PetscCall(MatCreate(PetscObjectComm((PetscObject)like), matrix));
  PetscCall(MatSetSizes(*matrix, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(*matrix, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocationCSR(*matrix, offsets, list->columns, list->values));
  PetscCall(MatMPIAIJSetPreallocationCSR(*matrix, offsets, list->columns, list->values));
  PetscCall(PetscFree(offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows of this rank, which are among the states. */
static PetscErrorCode WalkOwnRows(const McInverse *mc, BJDSpace *space, Mat aij,
                                  const BJDTransitions *transitions, BJDRowList *list)
{
  PetscInt first, end, firstState = 0, *states;
  BJDWalker walker;
  MatInfo info;

  PetscFunctionBegin;
  PetscCall(MatGetInfo(aij, MAT_GLOBAL_SUM, &info));
  const double size = (double)PetscMax(space->globalRows, 1);
  const double keep = PetscMax(1, PetscMin(floor(mc->fill * info.nz_used / size), size));
  const BJDWalkPlan plan = {.chains = mc->chains,
                            .cutoff = mc->cutoff,
                            .keep = (PetscInt)keep,
                            .seed = (uint32_t)mc->seed};
  PetscCall(MatGetOwnershipRange(aij, &first, &end));
  if (transitions->numbers)
    PetscCall(PetscFindInt(first, transitions->states, transitions->numbers, &firstState));
  PetscCall(PetscMalloc1(end - first, &states));
  for (PetscInt i = 0; i < end - first; i++) states[i] = firstState + i;
  PetscCall(BJDRowListReserve(list, 0, 0));
  PetscCall(BJDWalkerCreate(space, transitions, plan, end - first, &walker));
  PetscCall(BJDWalkerRun(&walker, end - first, states, list));
  PetscCall(BJDWalkerDestroy(&walker));
  PetscCall(PetscFree(states));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Estimate(const McInverse *mc, BJDSpace *space, Mat aij, BJDRowList *list)
{
  const PetscInt *numbers = NULL;
  BJDTransitions transitions;
  PetscInt first, end;
  IS region;
  Mat rows;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(aij, &first, &end));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, end - first, first, 1, &region));
  if (space->context->ranks > 1) {
    PetscCall(MatIncreaseOverlap(aij, 1, &region, mc->overlap));
    PetscCall(ISSort(region));
    PetscCall(ISGetIndices(region, &numbers));
  }
  PetscCall(BJDMatFetchRows(aij, region, &rows));
  PetscCall(BJDTransitionsCreate(rows, numbers, mc->maxNorm, &transitions));
  PetscCall(MatDestroy(&rows));
  /* The norm sets the fixed point, which must not depend on the ranks. */
  double worst[2] = {transitions.norm, (double)transitions.nonFiniteRow};
  PetscCall(BJDReduce(space->context, worst, 2, MPI_MAX));
  transitions.norm = worst[0];
  if (worst[1] < 0) PetscCall(WalkOwnRows(mc, space, aij, &transitions, list));
  PetscCall(BJDTransitionsDestroy(&transitions));
  if (space->context->ranks > 1) PetscCall(ISRestoreIndices(region, &numbers));
  PetscCall(ISDestroy(&region));
  PetscCheck(worst[1] < 0, space->context->comm, PETSC_ERR_FP,
             "mcinverse found NaN or infinity in row %.0f of the matrix", worst[1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMcInverseBuild(PC pc, BJDSpace *space, Mat matrix, Mat *inverse)
{
  McInverse *mc = pc->data;
  BJDRowList list = {0};
  MatInfo info;
  Mat aij;

  PetscFunctionBegin;
  PetscCall(BJDMatGetAij(matrix, &aij));
  PetscCheck(aij, space->context->comm, PETSC_ERR_SUP, "mcinverse needs the entries of the matrix");
  PetscCall(Estimate(mc, space, aij, &list));
  PetscCall(Assemble(aij, &list, inverse));
  PetscCall(BJDRowListDestroy(&list));
  PetscCall(IsHermitian(aij, &mc->symmetrized));
  if (mc->symmetrized) PetscCall(Symmetrize(*inverse));
  PetscCall(MatGetInfo(*inverse, MAT_GLOBAL_SUM, &info));
  mc->nonzeros = info.nz_used;
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reset(PC pc)
{
  return MatDestroy(&((McInverse *)pc->data)->inverse);
}

/* The walks and the product run where the matrix lives. */
static PetscErrorCode SetUp(PC pc)
{
  McInverse *mc = pc->data;
  BJDContext *context;
  BJDSpace *space;
  PetscLayout layout;
  VecType vectors;

  PetscFunctionBegin;
  PetscCall(Reset(pc));
  PetscCall(MatGetVecType(pc->pmat, &vectors));
  const bool onGpu = vectors && strstr(vectors, "cuda");
  PetscCall(BJDContextCreate(pc->pmat, onGpu ? BJD_DEVICE_AUTO : BJD_DEVICE_CPU, &context));
  PetscCall(MatGetLayouts(pc->pmat, &layout, NULL));
  PetscCall(BJDSpaceCreate(context, layout, &space));
  const PetscErrorCode status = BJDMcInverseBuild(pc, space, pc->pmat, &mc->inverse);
  PetscCall(BJDSpaceDestroy(&space));
  PetscCall(BJDContextDestroy(&context));
  PetscCall(status);
  if (onGpu) PetscCall(MatConvert(mc->inverse, MATAIJCUSPARSE, MAT_INPLACE_MATRIX, &mc->inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(PC pc, Vec x, Vec y)
{
  return MatMult(((McInverse *)pc->data)->inverse, x, y);
}

static PetscErrorCode ApplyTranspose(PC pc, Vec x, Vec y)
{
  return MatMultTranspose(((McInverse *)pc->data)->inverse, x, y);
}

static PetscErrorCode SetFromOptions(PC pc, BJDOptionItems PetscOptionsObject)
{
  McInverse *mc = pc->data;
  const BJDRange counts = BJD_WHOLE(1, BJD_LARGEST_INTEGER);
  const struct {
    const char *name, *help;
    BJDRange range;
    PetscInt *whole;
    PetscReal *real;
  } options[] = {{"-pc_mcinverse_chains", "Chains for each row", counts, &mc->chains, NULL},
                 {"-pc_mcinverse_cutoff",
                  "The weight below which a chain ends",
                  {.least = 1e-16, .most = 1, .belowMost = true},
                  NULL,
                  &mc->cutoff},
                 {"-pc_mcinverse_fill", "Entries kept in a row, over the matrix's mean",
                  BJD_ABOVE(0, INFINITY), NULL, &mc->fill},
                 {"-pc_mcinverse_max_norm", "Shift the diagonal until |A| is this small",
                  BJD_ABOVE(0, BJD_LARGEST_WALK_NORM), NULL, &mc->maxNorm},
                 {"-pc_mcinverse_overlap", "Layers of other ranks' rows that chains see", counts,
                  &mc->overlap, NULL},
                 {"-pc_mcinverse_seed", "Seed of the random numbers",
                  BJD_WHOLE(-BJD_LARGEST_INTEGER, BJD_LARGEST_INTEGER), &mc->seed, NULL}};

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Monte Carlo inverse options");
  for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
    const char *name = options[i].name, *text;
    double value;
    PetscCall(PetscOptionsName(name, options[i].help, NULL, &(PetscBool){0}));
    PetscCall(BJDGetOptionText((PetscObject)pc, name, &text));
    if (!text) continue;
    PetscCall(
        BJDParseNumber(PetscObjectComm((PetscObject)pc), name, text, options[i].range, &value));
    if (options[i].whole) *options[i].whole = (PetscInt)value;
    if (options[i].real) *options[i].real = value;
  }
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode View(PC pc, PetscViewer viewer)
{
  const McInverse *mc = pc->data;
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(
      viewer,
      "  %" PetscInt_FMT " chains, cutoff %g, fill %g, max_norm %g, overlap %" PetscInt_FMT "\n",
      mc->chains, (double)mc->cutoff, (double)mc->fill, (double)mc->maxNorm, mc->overlap));
  if (mc->nonzeros > 0)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  %.0f nonzeros%s\n", mc->nonzeros,
                                     mc->symmetrized ? ", made Hermitian" : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(PC pc)
{
  PetscFunctionBegin;
  PetscCall(Reset(pc));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPCCreateMonteCarlo(PC pc)
{
  McInverse *mc;

  PetscFunctionBegin;
  PetscCall(PetscNew(&mc));
  *mc = (McInverse){.chains = 100, .overlap = 3, .cutoff = 0.5, .fill = 2, .maxNorm = 0.9};
  pc->data = mc;
  pc->ops->setup = SetUp;
  pc->ops->apply = Apply;
  pc->ops->applytranspose = ApplyTranspose;
  pc->ops->setfromoptions = SetFromOptions;
  pc->ops->view = View;
  pc->ops->reset = Reset;
  pc->ops->destroy = Destroy;
  PetscFunctionReturn(PETSC_SUCCESS);
}
