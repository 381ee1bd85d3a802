#include "direct/graph.h"

static BJDDirectMatrix AddTranspose(BJDDirectMatrix a, BJDScratch *scratch)
{
  const BJDDirectMatrix t = BJDDirectTranspose(a, scratch);
  PetscInt *offsets = BJDScratchArray(scratch, (size_t)a.rows + 1, PetscInt), count = 0;
  PetscInt *columns = BJDScratchArray(scratch, 2 * (size_t)a.offsets[a.rows], PetscInt);

  for (int32_t i = 0; i < a.rows && !scratch->failed; offsets[++i] = count)
    for (PetscInt k = a.offsets[i], l = t.offsets[i]; k < a.offsets[i + 1] || l < t.offsets[i + 1];
         count++) {
      const PetscInt own = k < a.offsets[i + 1] ? a.columns[k] : a.rows;
      const PetscInt mirrored = l < t.offsets[i + 1] ? t.columns[l] : a.rows;
      columns[count] = PetscMin(own, mirrored);
      k += own <= mirrored;
      l += mirrored <= own;
    }
  return (BJDDirectMatrix){a.rows, offsets, columns, NULL};
}

/* The first row that is coupled to row i and has its pattern; `least` is the first that may. */
static int32_t FindLeader(BJDDirectMatrix a, const uint32_t sums[], int32_t least, int32_t i)
{
  const PetscInt *own = a.columns + a.offsets[i], length = a.offsets[i + 1] - a.offsets[i];

  for (const PetscInt *j = own; j < own + length && *j < i; j++)
    if (sums[*j] == sums[i] && *j >= least && a.offsets[*j + 1] - a.offsets[*j] == length &&
        !memcmp(a.columns + a.offsets[*j], own, (size_t)length * sizeof *own))
      return (int32_t)*j;
  return i;
}

static void Compress(BJDDirectMatrix a, int32_t inner, BJDScratch *temporary, BJDScratch *scratch,
                     BJDDirectGraph *graph)
{
  uint32_t *sums = BJDScratchArray(temporary, a.rows, uint32_t);
  bool *leads = BJDScratchArray(temporary, a.rows, bool);
  size_t room = 0;

  *graph = (BJDDirectGraph){.weights = BJDScratchArray(scratch, a.rows, int32_t),
                            .vertexOf = BJDScratchArray(scratch, a.rows, int32_t)};
  if (temporary->failed || scratch->failed) return;
  for (int32_t i = 0; i < a.rows; i++) {
    uint32_t sum = 0;
    for (PetscInt k = a.offsets[i]; k < a.offsets[i + 1]; k++) sum += (uint32_t)a.columns[k];
    sums[i] = sum;
    const int32_t leader = FindLeader(a, sums, i < inner ? 0 : inner, i);
    leads[i] = leader == i;
    graph->vertexOf[i] = leads[i] ? graph->vertices++ : graph->vertexOf[leader];
    graph->weights[graph->vertexOf[i]]++;
    if (leads[i]) room += (size_t)(a.offsets[i + 1] - a.offsets[i]);
    if (i < inner) graph->inner = graph->vertices;
  }
  graph->offsets = BJDScratchArray(scratch, (size_t)graph->vertices + 1, int32_t);
  graph->neighbours = BJDScratchArray(scratch, room, int32_t);
  for (int32_t i = 0, count = 0; i < a.rows && !scratch->failed; i++) {
    if (!leads[i]) continue;
    for (const PetscInt *j = a.columns + a.offsets[i]; j < a.columns + a.offsets[i + 1]; j++)
      if (leads[*j] && *j != i) graph->neighbours[count++] = graph->vertexOf[*j];
    graph->offsets[graph->vertexOf[i] + 1] = count;
  }
}

bool BJDDirectGraphCreate(BJDDirectMatrix a, int32_t inner, BJDScratch *scratch,
                          BJDDirectGraph *graph)
{
  BJDScratch temporary = {0};

  a.values = NULL;
  const bool symmetric = BJDDirectIsSymmetric(a);
  if ((symmetric ? 1 : 2) * (double)a.offsets[a.rows] >= INT32_MAX) return false;
  if (!symmetric) a = AddTranspose(a, &temporary);
  Compress(a, inner, &temporary, scratch, graph);
  return BJDScratchFree(&temporary) && !scratch->failed;
}
