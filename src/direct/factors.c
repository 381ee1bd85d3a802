#include "direct/factors.h"

/* The nodes that have pivots: all but the border's. */
static int32_t CountInnerNodes(const BJDDirectTree *tree)
{
  return tree->count - (tree->inner < tree->rows);
}

static void CollectSide(const BJDDirectTree *tree, const BJDFront fronts[], int side,
                        BJDDirectFactors *f)
{
  const BJDSupernodes *l = &f->triangles[side];
  int32_t *order = f->order[side] = BJDScratchArray(&f->memory, tree->rows, int32_t);
  int32_t *steps = f->steps[side] = BJDScratchArray(&f->memory, tree->rows, int32_t);
  int32_t *index = BJDScratchArray(&f->memory, l->indexStarts[l->count], int32_t);

  if (f->memory.failed) return;
  f->triangles[side].indices = index;
  for (int32_t s = 0; s < l->count; s++)
    memcpy(order + l->firstColumns[s], fronts[s].labels[side], fronts[s].pivots * sizeof *order);
  for (int32_t i = tree->inner; i < tree->rows; i++) order[i] = i;
  for (int32_t i = 0; i < tree->rows; i++) steps[order[i]] = i;
  for (int32_t s = 0; s < l->count; s++) {
    for (int32_t j = 0; j < fronts[s].candidates; j++) *index++ = steps[fronts[s].labels[side][j]];
    for (int32_t i = 0; i < tree->nodes[s].height; i++) *index++ = steps[tree->nodes[s].below[i]];
  }
}

static void CollectComplement(const BJDDirectTree *tree, const BJDFront *border,
                              BJDDirectFactors *f)
{
  const size_t size = (size_t)border->size;

  f->complement = BJDScratchArray(&f->memory, size * size, PetscScalar);
  for (int32_t j = 0; j < border->size && f->complement; j++) {
    const PetscScalar *entries = BJDFrontColumn(border, 0, j);
    const size_t column = (size_t)(border->labels[0][j] - tree->inner);
    for (int32_t i = j; i < border->size; i++) {
      const size_t row = (size_t)(border->labels[0][i] - tree->inner);
      f->complement[column * size + row] = entries[i];
      f->complement[row * size + column] = PetscConj(entries[i]);
    }
  }
}

bool BJDDirectFactorsCollect(const BJDDirectTree *tree, const BJDFront fronts[],
                             double *const slices[], BJDDirectFactors *f)
{
  const int32_t count = CountInnerNodes(tree);
  int32_t *parents = BJDScratchArray(&f->memory, count, int32_t);
  int32_t *firstColumns = BJDScratchArray(&f->memory, (size_t)count + 1, int32_t);
  int64_t *indexStarts = BJDScratchArray(&f->memory, (size_t)count + 1, int64_t);

  f->inverse = BJDScratchArray(&f->memory, tree->rows, BJDPivot);
  if (f->memory.failed) return false;
  for (int32_t s = 0; s < count; s++) {
    parents[s] = tree->nodes[s].parent < count ? tree->nodes[s].parent : -1;
    firstColumns[s + 1] = firstColumns[s] + fronts[s].pivots;
    indexStarts[s + 1] = indexStarts[s] + fronts[s].size;
    memcpy(f->inverse + firstColumns[s], fronts[s].inverse, fronts[s].pivots * sizeof *f->inverse);
    f->negatives += fronts[s].negatives;
  }
  for (int side = 0; side < BJDSides(f->kind); side++) {
    f->triangles[side] = (BJDSupernodes){.rows = tree->rows,
                                         .count = count,
                                         .parents = parents,
                                         .firstColumns = firstColumns,
                                         .indexStarts = indexStarts,
                                         .slices = slices + (size_t)side * tree->count,
                                         .isComplex = BJD_PARTS == 2};
    CollectSide(tree, fronts, side, f);
  }
  if (BJDSides(f->kind) == 1)
    f->triangles[1] = f->triangles[0], f->order[1] = f->order[0], f->steps[1] = f->steps[0];
  if (count < tree->count) CollectComplement(tree, &fronts[count], f);
  return !f->memory.failed;
}

void BJDDirectFactorsDestroy(BJDDirectFactors *factors)
{
  BJDPoolDestroy(&factors->pool);
  BJDScratchFree(&factors->memory);
  *factors = (BJDDirectFactors){0};
}
