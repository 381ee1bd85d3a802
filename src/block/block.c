/* Storage of blocks, and the operations that treat each column by itself. */
#include "block/block.h"

PetscInt BJDStride(PetscInt width)
{
  PetscInt stride = 1;

  while (stride < PetscMin(width, BJD_PANEL_WIDTH / BJD_PARTS)) stride *= 2;
  return stride;
}

PetscErrorCode BJDBlockCreate(BJDSpace *space, PetscInt width, PetscBool single, BJDBlock *block)
{
  PetscFunctionBegin;
  *block = (BJDBlock){.space = space, .stride = BJDStride(width), .single = single};
  PetscCall(BJDBlockProvide(block, 0, width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockCreateLike(BJDBlock model, BJDBlock *block)
{
  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(model.space, model.width, model.single, block));
  block->pairs = model.pairs;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockCreateShared(BJDBlock model, BJDBlock *block)
{
  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(model.space, 0, model.single, block));
  block->stride = BJDStride(model.width);
  block->pairs = model.pairs;
  block->panels->shared = PETSC_TRUE;
  PetscCall(BJDBlockProvide(block, 0, model.width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t RowBytes(BJDBlock block, PetscInt columns)
{
  return (size_t)columns * BJD_PARTS * BJDRealBytes(block.single);
}

PetscErrorCode BJDBlockProvide(BJDBlock *block, PetscInt begin, PetscInt end)
{
  const PetscInt needed = (end + block->stride - 1) / block->stride;

  PetscFunctionBegin;
  if (!block->panels)
    PetscCall(BJDPanelListCreate(&block->space->context->panelLists, &block->panels));
  BJDPanelList *list = block->panels;
  if (needed > list->count) {
    PetscCall(PetscRealloc((size_t)needed * sizeof(void *), &list->arrays));
    while (list->count < needed) list->arrays[list->count++] = NULL;
  }
  for (PetscInt p = 0; p < needed; p++)
    if (p < begin / block->stride) BJDSpaceReturn(block->space, &list->arrays[p]);
    else if (!list->arrays[p])
      PetscCall((list->shared ? BJDSpaceTakeShared : BJDSpaceTake)(
          block->space, RowBytes(*block, block->stride), &list->arrays[p]));
  block->width = end;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDBlockShrink(BJDBlock *block, PetscInt end)
{
  for (PetscInt p = (end + block->stride - 1) / block->stride; p < block->panels->count; p++)
    BJDSpaceReturn(block->space, &block->panels->arrays[p]);
  block->width = PetscMin(block->width, end);
}

PetscErrorCode BJDBlockDestroy(BJDBlock *block)
{
  PetscFunctionBegin;
  for (PetscInt p = 0; block->panels && p < block->panels->count; p++)
    BJDSpaceReturn(block->space, &block->panels->arrays[p]);
  PetscCall(BJDPanelListDestroy(block->panels));
  *block = (BJDBlock){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt BJDBlockRunEnd(BJDBlock block, PetscInt begin, PetscInt end)
{
  return PetscMin(end, begin + block.stride - (block.first + begin) % block.stride);
}

BJDPanel BJDBlockPanel(BJDBlock block, PetscInt begin, PetscInt end)
{
  const PetscInt column = block.first + begin;
  char *panel = block.panels->arrays[column / block.stride];
  return (BJDPanel){.data = panel + RowBytes(block, column % block.stride),
                    .stride = (int)block.stride * BJD_PARTS,
                    .width = (int)(end - begin) * BJD_PARTS,
                    .single = block.single};
}

/* Whether real column `lane` of the block is half of a complex vector. */
static PetscBool IsComplexLane(BJDBlock block, PetscInt lane)
{
  return (PetscBool)(BJD_PARTS == 2 || lane < 2 * block.pairs);
}

void BJDBlockRealFactors(BJDBlock block, const BJDComplex factors[], PetscInt begin, PetscInt end,
                         BJDRealFactors *real)
{
  real->hasPartner = PETSC_FALSE;
  for (PetscInt lane = begin * BJD_PARTS, k = 0; lane < end * BJD_PARTS; lane++, k++) {
    const BJDComplex factor = factors ? factors[lane / BJD_PARTS] : 1;
    const double imaginary = IsComplexLane(block, lane) ? cimag(factor) : 0;
    real->own[k] = creal(factor);
    real->partner[k] = lane % 2 ? imaginary : -imaginary;
    if (imaginary != 0) real->hasPartner = PETSC_TRUE;
  }
}

/* Columns [begin, end) of a mix. Longer sums than one kernel call takes are chained through y. */
static PetscErrorCode MixRun(PetscInt count, const BJDBlockTerm terms[], const double *weights,
                             BJDBlock y, PetscInt begin, PetscInt end, double *squares)
{
  BJDRealFactors factors[BJD_MAX_TERMS];
  BJDTerm chunk[BJD_MAX_TERMS];
  const BJDPanel out = y.panels ? BJDBlockPanel(y, begin, end)
                                : (BJDPanel){.width = (int)(end - begin) * BJD_PARTS,
                                             .stride = (int)y.stride * BJD_PARTS,
                                             .single = y.single};
  PetscInt done = 0;

  PetscFunctionBegin;
  do {
    int used = 0;
    for (; used < BJD_MAX_TERMS && done < count; used++) {
      const BJDBlockTerm term = done && !used ? (BJDBlockTerm){y, NULL} : terms[done++];
      BJDBlockRealFactors(y, term.factors, begin, end, &factors[used]);
      chunk[used] = (BJDTerm){BJDBlockPanel(term.x, begin, end), factors[used].own,
                              factors[used].hasPartner ? factors[used].partner : NULL};
    }
    PetscCall(BJDKernel(y.space->context, mix, (int32_t)y.space->rows, used, chunk,
                        done == count ? weights : NULL, out, done == count ? squares : NULL));
  } while (done < count);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockMix(PetscInt count, const BJDBlockTerm terms[], const double *weights,
                           BJDBlock y, PetscReal norms[])
{
  BJDSpace *space = y.space;
  BJDContext *context = space->context;
  const BJDArena mark = context->arena;
  double *squares = NULL;
  size_t rowBytes = y.panels ? RowBytes(y, y.width) : 0;

  PetscFunctionBegin;
  if (!y.width) PetscFunctionReturn(PETSC_SUCCESS);
  if (norms) PetscCall(BJDArenaArray(&context->arena, y.width * BJD_PARTS, &squares));
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_VECTORS));
  for (PetscInt begin = 0, end; begin < y.width; begin = end) {
    end = BJDBlockRunEnd(y, begin, y.width);
    for (PetscInt t = 0; t < count; t++) end = BJDBlockRunEnd(terms[t].x, begin, end);
    PetscCall(MixRun(count, terms, weights, y, begin, end,
                     norms ? squares + (size_t)begin * BJD_PARTS : NULL));
  }
  PetscCall(BJDPhaseEnd(context));
  for (PetscInt t = 0; t < count; t++) rowBytes += RowBytes(terms[t].x, y.width);
  context->account.work += BJDPassSeconds(space, (double)rowBytes);
  if (norms) {
    PetscCall(BJDReduce(context, squares, y.width * BJD_PARTS, MPI_SUM));
    for (PetscInt j = 0, lane = 0; j < y.width; j++, lane += BJD_PARTS)
      norms[j] = sqrt(squares[lane] + (IsComplexLane(y, lane) ? squares[lane ^ 1] : 0));
  }
  PetscCall(BJDArenaRewind(&context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockScale(BJDBlock x, const BJDComplex factors[], BJDBlock y)
{
  return BJDBlockMix(1, &(BJDBlockTerm){x, factors}, NULL, y, NULL);
}

PetscErrorCode BJDBlockCopy(BJDBlock x, BJDBlock y)
{
  return BJDBlockScale(x, NULL, y);
}

PetscErrorCode BJDBlockWeigh(BJDBlock x, const double *weights, BJDBlock y)
{
  return BJDBlockMix(1, &(BJDBlockTerm){x, NULL}, weights, y, NULL);
}

PetscErrorCode BJDBlockNorms(BJDBlock x, const double *weights, PetscReal norms[])
{
  BJDBlock nowhere = x;

  nowhere.panels = NULL;
  return BJDBlockMix(1, &(BJDBlockTerm){x, NULL}, weights, nowhere, norms);
}

/* Adds this rank's share of columns [begin, end) to the dots of up to BJD_MAX_TERMS blocks. */
static PetscErrorCode DotRun(PetscInt count, const BJDBlock x[], BJDBlock y, PetscInt begin,
                             PetscInt end, BJDComplex dots[])
{
  double own[BJD_MAX_TERMS * BJD_PANEL_WIDTH], partner[BJD_MAX_TERMS * BJD_PANEL_WIDTH] = {0};
  BJDPanel panels[BJD_MAX_TERMS] = {0};
  const PetscInt lanes = (end - begin) * BJD_PARTS;

  PetscFunctionBegin;
  for (PetscInt t = 0; t < count; t++) panels[t] = BJDBlockPanel(x[t], begin, end);
  PetscCall(BJDKernel(y.space->context, dots, (int32_t)y.space->rows, (int)count, panels,
                      BJDBlockPanel(y, begin, end), own,
                      IsComplexLane(y, begin * BJD_PARTS) ? partner : NULL));
  for (PetscInt t = 0; t < count; t++)
    for (PetscInt j = begin; j < end; j++) {
      const PetscInt k = t * lanes + (j - begin) * BJD_PARTS, re = k & ~1, im = k | 1;
      dots[t * y.width + j] = IsComplexLane(y, j * BJD_PARTS)
                                  ? CMPLX(own[re] + own[im], partner[im] - partner[re])
                                  : own[k];
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockDots(PetscInt count, const BJDBlock x[], BJDBlock y, BJDComplex dots[])
{
  BJDSpace *space = y.space;
  BJDContext *context = space->context;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_VECTORS));
  for (PetscInt begin = 0, end; begin < y.width; begin = end) {
    end = BJDBlockRunEnd(y, begin, y.width);
    for (PetscInt t = 0; t < count; t++) end = BJDBlockRunEnd(x[t], begin, end);
    for (PetscInt t = 0; t < count; t += BJD_MAX_TERMS)
      PetscCall(DotRun(PetscMin(count - t, BJD_MAX_TERMS), x + t, y, begin, end,
                       dots + (size_t)t * (size_t)y.width));
  }
  PetscCall(BJDPhaseEnd(context));
  context->account.work += BJDPassSeconds(space, (double)RowBytes(y, (count + 1) * y.width));
  PetscCall(BJDReduce(context, (double *)dots, 2 * count * y.width, MPI_SUM));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockRandom(BJDBlock y)
{
  BJDSpace *space = y.space;
  BJDContext *context = space->context;
  BJDRandomKey key = {.seed = context->seed,
                      .stream = context->stream++,
                      .firstRow = space->firstRow,
                      .rowNumbers = space->randomRows};

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_VECTORS));
  for (PetscInt begin = 0, end; begin < y.width; begin = end) {
    end = BJDBlockRunEnd(y, begin, y.width);
    key.firstColumn = (uint32_t)begin * BJD_PARTS;
    PetscCall(BJDKernel(context, random, (int32_t)space->rows, &key, BJDBlockPanel(y, begin, end)));
  }
  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockCreateSamples(BJDSpace *space, PetscInt width, BJDBlock *samples)
{
  BJDContext *context = space->context;
  const uint32_t seed = context->seed, stream = context->stream;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(space, width, PETSC_FALSE, samples));
  context->seed = 0;
  context->stream = UINT32_MAX;
  const PetscErrorCode error = BJDBlockRandom(*samples);
  context->seed = seed;
  context->stream = stream;
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockCreateUnitSamples(BJDSpace *space, PetscInt width, BJDBlock *samples,
                                         PetscReal *deviation)
{
  const PetscReal factor = ldexp(1, -ilogb(sqrt((double)space->globalRows)));
  BJDComplex factors[BJD_MAX_WIDTH];

  PetscFunctionBegin;
  for (PetscInt j = 0; j < width; j++) factors[j] = factor;
  PetscCall(BJDBlockCreateSamples(space, width, samples));
  PetscCall(BJDBlockScale(*samples, factors, *samples));
  *deviation = factor * sqrt(BJD_PARTS / 3.0);
  PetscFunctionReturn(PETSC_SUCCESS);
}
