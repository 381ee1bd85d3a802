#include "precond/substructure.h"
#include "block/host_rows.h"

/* Of two coupled rows on different ranks, that of the higher rank joins the interface. */
static PetscErrorCode Number(BJDContext *context, Mat matrix, const BJDHostRows *a, PetscBool whole,
                             BJDSubstructure *parts)
{
  const BJDHostPart *remote = &a->parts[1];
  int32_t own = 0, before = 0, *numbers = parts->numbers;
  PetscInt first;
  PetscSF graph;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(matrix, &first, NULL));
  for (PetscInt i = 0; i < a->rows; i++) {
    const bool shared = whole || (BJDRowLength(remote, i) &&
                                  a->ghosts[remote->columns[remote->offsets[i]]] < first);
    numbers[i] = shared ? own++ : -1;
  }
  PetscCallMPI(MPI_Exscan(&own, &before, 1, MPI_INT32_T, MPI_SUM, context->comm));
  PetscCallMPI(MPI_Allreduce(&own, &parts->interface, 1, MPI_INT32_T, MPI_SUM, context->comm));
  for (PetscInt i = 0; context->rank && i < a->rows; i++) numbers[i] += numbers[i] < 0 ? 0 : before;
  PetscCall(BJDMatCreateGhostGraph(matrix, &graph));
  PetscCall(PetscSFBcastBegin(graph, MPI_INT, numbers, numbers + a->rows, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(graph, MPI_INT, numbers, numbers + a->rows, MPI_REPLACE));
  PetscCall(PetscSFDestroy(&graph));
  parts->inner = (int32_t)a->rows - own;
  for (int32_t i = 0, next = 0; i < a->rows + a->ghostCount; i++)
    numbers[i] = numbers[i] >= 0 ? parts->inner + numbers[i] : i < a->rows ? next++ : -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSubstructureCreate(BJDContext *context, Mat matrix, PetscBool whole,
                                     BJDSubstructure *parts)
{
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDArenaRewind(&parts->arena, NULL));
  *parts = (BJDSubstructure){0};
  PetscCall(BJDMatGetHostRows(matrix, &a));
  PetscCall(BJDArenaArray(&parts->arena, a.rows + a.ghostCount + 1, &parts->numbers));
  PetscCall(Number(context, matrix, &a, whole, parts));
  PetscCall(BJDArenaArray(&parts->arena, parts->interface, &parts->borderRows));
  PetscCall(BJDArenaArray(&parts->arena, parts->interface, &parts->borderOf));
  for (int p = 0; p < 2 && parts->interface; p++)
    for (PetscInt i = 0; i < a.rows; i++)
      for (PetscInt k = 0; parts->numbers[i] < parts->inner && k < BJDRowLength(&a.parts[p], i);
           k++) {
        const int32_t j =
            parts->numbers[p * a.rows + a.parts[p].columns[a.parts[p].offsets[i] + k]];
        if (j >= parts->inner) parts->borderOf[j - parts->inner] = 1;
      }
  for (int32_t j = 0; j < parts->interface; j++) {
    if (parts->borderOf[j]) parts->borderRows[parts->border] = j;
    parts->borderOf[j] = parts->borderOf[j] ? parts->border++ : -1;
  }
  parts->complementEntries = 0.5 * parts->border * (parts->border + 1.0);
  PetscCall(BJDReduce(context, &parts->complementEntries, 1, MPI_SUM));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends the entries of all ranks' `own` lists. */
static PetscErrorCode Share(BJDContext *context, BJDEntryList own, BJDEntryList *all)
{
  PetscMPIInt count, *counts, *starts;
  MPI_Datatype type;
  size_t total = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(context->ranks, &counts, context->ranks, &starts));
  count = (PetscMPIInt)own.count;
  PetscCallMPI(MPI_Allgather(&count, 1, MPI_INT, counts, 1, MPI_INT, context->comm));
  for (PetscMPIInt r = 0; r < context->ranks; total += counts[r++]) starts[r] = (PetscMPIInt)total;
  PetscCall(PetscRealloc((all->count + total + 1) * sizeof(BJDEntry), &all->entries));
  PetscCallMPI(MPI_Type_contiguous(sizeof(BJDEntry), MPI_BYTE, &type));
  PetscCallMPI(MPI_Type_commit(&type));
  PetscCallMPI(MPI_Allgatherv(own.entries, count, type, all->entries + all->count, counts, starts,
                              type, context->comm));
  PetscCallMPI(MPI_Type_free(&type));
  all->count += total;
  PetscCall(PetscFree2(counts, starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The upper triangle of the inner rows, or of this rank's rows within the interface. */
static PetscErrorCode ListRows(const BJDSubstructure *parts, const BJDHostRows *a, bool inner,
                               size_t spare, BJDEntryList *list)
{
  const int32_t *numbers = parts->numbers, n = parts->inner;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < a->rows; i++)
    if ((numbers[i] < n) == inner)
      spare += BJDRowLength(a->parts, i) + BJDRowLength(a->parts + 1, i);
  PetscCall(PetscMalloc1(spare + 1, &list->entries));
  for (PetscInt i = 0; i < a->rows; i++)
    for (int p = 0; p < 2 && a->parts[p].offsets && (numbers[i] < n) == inner; p++)
      for (PetscInt k = a->parts[p].offsets[i]; k < a->parts[p].offsets[i + 1]; k++) {
        const int32_t row = numbers[i], column = numbers[p * a->rows + a->parts[p].columns[k]];
        const double value = PetscRealPart(a->parts[p].values[k]);
        if (column < row) continue;
        list->entries[list->count++] =
            inner ? (BJDEntry){row, column < n ? column : n + parts->borderOf[column - n], value}
                  : (BJDEntry){row - n, column - n, value};
      }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool OnBorder(const BJDSubstructure *parts, const BJDEntry *entry)
{
  return parts->borderOf[entry->row] >= 0 && parts->borderOf[entry->column] >= 0;
}

/* The local matrix is a principal one of the whole, and so is definite if that is. */
PetscErrorCode BJDSubstructureSplit(BJDContext *context, const BJDSubstructure *parts, Mat matrix,
                                    BJDEntryList *interface, BJDEntryList *local)
{
  const int32_t n = parts->inner, *borderOf = parts->borderOf;
  BJDEntryList own = {0};
  BJDHostRows a;

  PetscFunctionBegin;
  *interface = (BJDEntryList){.rows = parts->interface};
  *local = (BJDEntryList){.rows = n + parts->border};
  PetscCall(BJDMatGetHostRows(matrix, &a));
  PetscCall(ListRows(parts, &a, false, 0, &own));
  PetscCall(Share(context, own, interface));
  PetscCall(PetscFree(own.entries));
  PetscCall(ListRows(parts, &a, true, interface->count, local));
  for (const BJDEntry *e = interface->entries; e < interface->entries + interface->count; e++)
    if (OnBorder(parts, e))
      local->entries[local->count++] =
          (BJDEntry){n + borderOf[e->row], n + borderOf[e->column], e->value};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank adds its border's Schur complement, less the entries that this already holds. */
PetscErrorCode BJDSubstructureCondense(BJDContext *context, const BJDSubstructure *parts,
                                       const BJDSupernodal *local, BJDEntryList *interface)
{
  BJDEntryList own = {0};

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)parts->border * (parts->border + 1) + 1, &own.entries));
  for (const BJDEntry *e = interface->entries; e < interface->entries + interface->count; e++)
    if (OnBorder(parts, e)) own.entries[own.count++] = (BJDEntry){e->row, e->column, -e->value};
  BJDSupernodalSchur(local, parts->borderRows, &own);
  PetscCall(Share(context, own, interface));
  PetscCall(PetscFree(own.entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}
