/* Products of blocks with each other and with small matrices. */
#include "block/block.h"

static PetscErrorCode ListPanels(BJDBlock block, int *count, BJDPanel **panels)
{
  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&block.space->context->arena, block.width / block.stride + 2, panels));
  *count = 0;
  for (PetscInt begin = 0, end; begin < block.width; begin = end) {
    end = BJDBlockRunEnd(block, begin, block.width);
    (*panels)[(*count)++] = BJDBlockPanel(block, begin, end);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Charge(BJDBlock x, BJDBlock y)
{
  const double flopsPerByte = 3; /* the balance of the nominal machine, in double precision */
  const double m = (double)x.width * BJD_PARTS, k = (double)y.width * BJD_PARTS;

  PetscFunctionBegin;
  x.space->context->account.work += BJDPassSeconds(
      x.space, (double)BJDRealBytes(x.single) * PetscMax(m + k, 2 * m * k / (8 * flopsPerByte)));
  PetscCall(PetscLogFlops(2 * m * k * (double)x.space->rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For one column, and others that each have a panel of their own. */
static PetscErrorCode GramByDots(BJDBlock x, BJDBlock y, BJDDense gram)
{
  BJDContext *context = y.space->context;
  const BJDArena mark = context->arena;
  BJDBlock *columns;
  BJDComplex *dots;

  PetscFunctionBegin;
  x.pairs = y.pairs = 0;
  PetscCall(BJDArenaArray(&context->arena, x.width, &columns));
  PetscCall(BJDArenaArray(&context->arena, x.width, &dots));
  for (PetscInt i = 0; i < x.width; i++) columns[i] = BJDColumns(x, i, i + 1);
  PetscCall(BJDBlockDots(x.width, columns, y, dots));
  for (PetscInt i = 0; i < x.width; i++) BJD_AT(gram, i, 0) = BJDScalarFromComplex(dots[i]);
  PetscCall(BJDArenaRewind(&context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockGram(BJDBlock x, BJDBlock y, BJDDense *gram)
{
  BJDSpace *space = y.space;
  BJDContext *context = space->context;
  BJDPanel *left, *right;
  int leftCount, rightCount;

  PetscFunctionBegin;
  PetscCall(BJDDenseCreate(&context->arena, x.width, y.width, gram));
  if (!x.width || !y.width) PetscFunctionReturn(PETSC_SUCCESS);
  if (x.stride == 1 && y.stride == 1 && y.width == 1) PetscFunctionReturn(GramByDots(x, y, *gram));
  const BJDArena mark = context->arena;
  double *real = (double *)gram->data;
  if (BJD_PARTS == 2) PetscCall(BJDArenaArray(&context->arena, 4 * x.width * y.width, &real));
  PetscCall(ListPanels(x, &leftCount, &left));
  PetscCall(ListPanels(y, &rightCount, &right));
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_ORTHOGONALIZATION));
  PetscCall(
      BJDKernel(context, gram, (int32_t)space->rows, leftCount, left, rightCount, right, real));
  PetscCall(Charge(x, y));
  PetscCall(BJDPhaseEnd(context));
#if defined(PETSC_USE_COMPLEX)
  for (PetscInt j = 0; j < y.width; j++) {
    const double *withRe = real + (size_t)4 * j * x.width, *withIm = withRe + (size_t)2 * x.width;
    for (PetscInt i = 0, re = 0; i < x.width; i++, re += 2)
      BJD_AT(*gram, i, j) = CMPLX(withRe[re] + withIm[re + 1], withIm[re] - withRe[re + 1]);
  }
#endif
  PetscCall(BJDReduce(context, (double *)gram->data, x.width * y.width * BJD_PARTS, MPI_SUM));
  PetscCall(BJDArenaRewind(&context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Combine(BJDBlock x, BJDDense C, PetscBool subtract, BJDBlock y)
{
  BJDSpace *space = y.space;
  BJDContext *context = space->context;
  const BJDArena mark = context->arena;
  const size_t lead = (size_t)x.width * BJD_PARTS;
  BJDPanel *in, *out;
  int inCount, outCount;
  double *real;

  PetscFunctionBegin;
  if (!x.width || !y.width) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaArray(&context->arena, lead * (size_t)y.width * BJD_PARTS, &real));
  for (PetscInt j = 0; j < y.width; j++)
    for (PetscInt i = 0; i < x.width; i++) {
      const PetscScalar c = subtract ? -BJD_AT(C, i, j) : BJD_AT(C, i, j);
      double *entry = real + ((size_t)j * lead + (size_t)i) * BJD_PARTS;
      entry[0] = PetscRealPart(c);
      if (BJD_PARTS == 2) {
        entry[1] = -PetscImaginaryPart(c);
        entry[lead] = PetscImaginaryPart(c);
        entry[lead + 1] = PetscRealPart(c);
      }
    }
  PetscCall(ListPanels(x, &inCount, &in));
  PetscCall(ListPanels(y, &outCount, &out));
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_ORTHOGONALIZATION));
  PetscCall(BJDKernel(context, combine, (int32_t)space->rows, inCount, in, real, subtract, outCount,
                      out));
  PetscCall(Charge(x, y));
  PetscCall(BJDPhaseEnd(context));
  PetscCall(BJDArenaRewind(&context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockCombine(BJDBlock x, BJDDense C, BJDBlock y)
{
  return Combine(x, C, PETSC_FALSE, y);
}

PetscErrorCode BJDBlockSubtract(BJDBlock x, BJDDense C, BJDBlock y)
{
  return Combine(x, C, PETSC_TRUE, y);
}

PetscErrorCode BJDBlockProjectOut(BJDBlock x, BJDBlock dual, BJDBlock y)
{
  const BJDArena mark = y.space->context->arena;
  BJDDense overlap;

  PetscFunctionBegin;
  PetscCall(BJDBlockGram(dual, y, &overlap));
  PetscCall(BJDBlockSubtract(x, overlap, y));
  PetscCall(BJDArenaRewind(&y.space->context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}
