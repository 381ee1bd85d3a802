#include "precond/supernodal.h"

/* Each entry in the row that is eliminated first, and so as a definite factor reads it. Without
   steps, the pattern of the upper triangle. Columns come in any order, and may repeat. */
static BJDDirectMatrix SortIntoRows(BJDEntryList list, const int32_t steps[], BJDScratch *scratch)
{
  scratch->failed = list.count >= INT32_MAX;
  PetscInt *starts = BJDScratchArray(scratch, (size_t)list.rows + 2, PetscInt);
  PetscInt *columns = BJDScratchArray(scratch, list.count, PetscInt);
  PetscScalar *values = steps ? BJDScratchArray(scratch, list.count, PetscScalar) : NULL;

  for (int pass = 0; pass < 2 && !scratch->failed; pass++) {
    for (const BJDEntry *e = list.entries; e < list.entries + list.count; e++) {
      const bool mirrored = steps ? steps[e->column] < steps[e->row] : e->column < e->row;
      const PetscInt place = starts[(mirrored ? e->column : e->row) + 2 - pass]++;
      if (pass) columns[place] = mirrored ? e->row : e->column;
      if (pass && values) values[place] = e->value;
    }
    for (int32_t i = 0; !pass && i < list.rows; i++) starts[i + 2] += starts[i + 1];
  }
  return (BJDDirectMatrix){list.rows, starts, columns, values};
}

/* Of the lower triangle. A transpose has sorted rows, in which repeats lie together. */
static BJDDirectMatrix FindPattern(BJDEntryList list, BJDScratch *scratch)
{
  BJDScratch temporary = {0};
  BJDDirectMatrix a = SortIntoRows(list, NULL, &temporary);

  scratch->failed = temporary.failed;
  a = scratch->failed ? (BJDDirectMatrix){0} : BJDDirectTranspose(a, scratch);
  BJDScratchFree(&temporary);
  PetscInt *starts = (PetscInt *)a.offsets, *columns = (PetscInt *)a.columns, kept = 0;
  for (PetscInt i = 0, k = 0; i < a.rows; starts[++i] = kept)
    for (; k < starts[i + 1]; k++)
      if (kept == starts[i] || columns[kept - 1] != columns[k]) columns[kept++] = columns[k];
  return a;
}

void BJDSupernodalAnalyze(BJDEntryList matrix, int32_t inner, BJDDirectMachine machine,
                          BJDStop stop, BJDSupernodal *factor)
{
  BJDScratch scratch = {0};

  *factor = (BJDSupernodal){.rows = matrix.rows, .inner = inner};
  if (!inner) return;
  const BJDDirectMatrix a = FindPattern(matrix, &scratch);
  const BJDDirectTree *tree = factor->tree =
      scratch.failed ? NULL : BJDDirectAnalyze(a, inner, machine, stop);
  BJDScratchFree(&scratch);
  factor->bytes = INFINITY;
  if (!tree) return;
  const double border = matrix.rows - inner, count = (double)matrix.count;
  factor->entries = tree->entries;
  factor->flops = tree->flops;
  /* The entries are held as a list, and by rows, while the factor is computed. */
  const double entries = count * (sizeof(BJDEntry) + sizeof(PetscInt) + sizeof(PetscScalar));
  factor->passingBytes = entries + sizeof(PetscScalar) * tree->frontEntries;
  factor->bytes = BJDDirectBytes(tree, BJD_DIRECT_DEFINITE, 2 * count, (int)machine.threads) +
                  sizeof(PetscScalar) * border * border + entries;
}

PetscErrorCode BJDSupernodalCompute(BJDSupernodal *factor, BJDEntryList matrix,
                                    const BJDContext *context, BJDDirectStatus *status)
{
  const BJDDirectSettings settings = {.kind = BJD_DIRECT_DEFINITE,
                                      .addedFlops = INFINITY,
                                      .bytes = INFINITY,
                                      .kernels = BJDKernelsCpu(NULL),
                                      .threads = context->threads,
                                      .device =
                                          BJDDirectDeviceOf(context->kernels, context->backend),
                                      .stop = context->stop};
  BJDScratch scratch = {0};

  PetscFunctionBegin;
  *status = factor->inner ? BJD_DIRECT_TOO_LARGE : BJD_DIRECT_DONE;
  if (!factor->tree) PetscFunctionReturn(PETSC_SUCCESS);
  const BJDDirectMatrix a = SortIntoRows(matrix, factor->tree->steps, &scratch);
  const PetscErrorCode error =
      scratch.failed ? PETSC_SUCCESS
                     : BJDDirectFactor(factor->tree, a, settings, &factor->factors, status);
  BJDScratchFree(&scratch);
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDSupernodalSchur(const BJDSupernodal *factor, const int32_t numbers[], BJDEntryList *list)
{
  const int32_t border = factor->rows - factor->inner;
  const PetscScalar *complement = factor->factors.complement;

  for (int32_t j = 0; j < border; j++)
    for (int32_t i = j; i < border; i++)
      list->entries[list->count++] =
          (BJDEntry){numbers[i], numbers[j],
                     complement ? PetscRealPart(complement[(size_t)j * border + i]) : 0};
}

const BJDSupernodes *BJDSupernodalExport(BJDSupernodal *factor, int32_t rows,
                                         const int32_t places[])
{
  BJDSupernodes *l = factor->factors.triangles;
  int32_t *indices = (int32_t *)l->indices;

  for (int64_t k = 0; factor->inner < factor->rows && k < l->indexStarts[l->count]; k++)
    if (indices[k] >= factor->inner)
      indices[k] = factor->inner + places[indices[k] - factor->inner];
  l->rows = rows;
  return l;
}

void BJDSupernodalRelease(BJDSupernodal *factor)
{
  BJDDirectFactorsDestroy(&factor->factors);
}

void BJDSupernodalDestroy(BJDSupernodal *factor)
{
  BJDSupernodalRelease(factor);
  BJDDirectTreeRelease(&factor->tree);
}
