#include "precond/fill.h"
#include "base/metis_calls.h"
#include "block/host_rows.h"

/* Row i of the factor is the union of the paths from its entries up the elimination tree to i.
   Counting stops once no machine could hold the result. */
static PetscErrorCode CountFill(idx_t n, const idx_t offsets[], const idx_t neighbours[],
                                const idx_t order[], const idx_t place[], double *entries,
                                double *flops)
{
  idx_t *parent, *visited, *heights;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(n, &parent, n, &visited, n, &heights));
  *entries = *flops = n;
  for (idx_t i = 0; i < n && *entries < INT32_MAX; i++) {
    visited[i] = i;
    for (idx_t k = offsets[order[i]]; k < offsets[order[i] + 1]; k++)
      for (idx_t j = place[neighbours[k]]; j < i && visited[j] != i; j = parent[j]) {
        visited[j] = i;
        if (!parent[j]) parent[j] = i;
        *entries += 1;
        *flops += 2.0 * heights[j]++ + 1;
      }
  }
  if (*entries >= INT32_MAX) *entries = *flops = INFINITY;
  PetscCall(PetscFree3(parent, visited, heights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOrderForFactor(Mat matrix, IS *ordering, double *entries, double *flops)
{
  const PetscInt *starts, *columns;
  idx_t *offsets, *neighbours, *order, *place;
  PetscInt rows, *indices;
  PetscBool done;

  PetscFunctionBegin;
  PetscCall(MatGetRowIJ(matrix, 0, PETSC_TRUE, PETSC_FALSE, &rows, &starts, &columns, &done));
  idx_t n = (idx_t)rows;
  PetscCall(PetscCalloc4(n + 1, &offsets, starts[n] + 1, &neighbours, n, &order, n, &place));
  for (idx_t i = 0; i < n; i++) {
    offsets[i + 1] = offsets[i];
    for (PetscInt k = starts[i]; k < starts[i + 1]; k++)
      if (columns[k] != i) neighbours[offsets[i + 1]++] = (idx_t)columns[k];
  }
  PetscCall(MatRestoreRowIJ(matrix, 0, PETSC_TRUE, PETSC_FALSE, &rows, &starts, &columns, &done));
  const BJDMetisGraph graph = {.vertices = n, .offsets = offsets, .neighbours = neighbours};
  PetscCheck(BJDMetisOrder(graph, order, place) == METIS_OK, PETSC_COMM_SELF, PETSC_ERR_LIB,
             "METIS could not order the matrix");
  PetscCall(CountFill(n, offsets, neighbours, order, place, entries, flops));
  PetscCall(PetscMalloc1(n, &indices));
  for (idx_t i = 0; i < n; i++) indices[i] = order[i];
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, n, indices, PETSC_OWN_POINTER, ordering));
  PetscCall(ISSetPermutation(*ordering));
  PetscCall(PetscFree4(offsets, neighbours, order, place));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On rank 0, *edges <- the rows and columns of all entries above the diagonal, in turn. */
static PetscErrorCode GatherEdges(const BJDSpace *space, Mat matrix, int32_t **edges, int *total)
{
  const BJDContext *context = space->context;
  int count = 0, *counts, *starts;
  size_t room = 0;
  int32_t *own;
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(matrix, &a));
  for (int p = 0; p < 2; p++) room += a.parts[p].offsets ? a.parts[p].offsets[a.rows] : 0;
  PetscCall(PetscCalloc3(2 * room + 1, &own, context->ranks, &counts, context->ranks, &starts));
  for (int p = 0; p < 2; p++)
    for (PetscInt i = 0; i < a.rows; i++)
      for (PetscInt k = 0; k < BJDRowLength(&a.parts[p], i); k++) {
        const PetscInt column = a.parts[p].columns[a.parts[p].offsets[i] + k];
        own[count] = (int32_t)(space->firstRow + i);
        own[count + 1] = (int32_t)(p ? a.ghosts[column] : space->firstRow + column);
        if (own[count] < own[count + 1]) count += 2;
      }
  PetscCallMPI(MPI_Gather(&count, 1, MPI_INT, counts, 1, MPI_INT, 0, context->comm));
  *total = 0;
  for (int r = 0; r < context->ranks; *total += counts[r++]) starts[r] = *total;
  PetscCall(PetscMalloc1(*total + 1, edges));
  PetscCallMPI(
      MPI_Gatherv(own, count, MPI_INT32_T, *edges, counts, starts, MPI_INT32_T, 0, context->comm));
  PetscCall(PetscFree3(own, counts, starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Dissect(idx_t n, int total, const int32_t edges[], int32_t **places)
{
  idx_t *offsets, *neighbours, *order, *place;

  PetscFunctionBegin;
  PetscCall(PetscCalloc4(n + 2, &offsets, total + 1, &neighbours, n, &order, n, &place));
  for (int k = 0; k < total; k++) offsets[edges[k] + 2]++;
  for (idx_t i = 0; i < n; i++) offsets[i + 2] += offsets[i + 1];
  for (int k = 0; k < total; k++) neighbours[offsets[edges[k] + 1]++] = edges[k ^ 1];
  const BJDMetisGraph graph = {.vertices = n, .offsets = offsets, .neighbours = neighbours};
  if (BJDMetisOrder(graph, order, place) == METIS_OK) PetscCall(PetscMalloc1(n, places));
  for (idx_t i = 0; *places && i < n; i++) (*places)[i] = (int32_t)place[i];
  PetscCall(PetscFree4(offsets, neighbours, order, place));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDissectMatrix(const BJDSpace *space, Mat matrix, int32_t **places,
                                PetscBool *ordered)
{
  int32_t *edges;
  int total;

  PetscFunctionBegin;
  *places = NULL;
  PetscCall(GatherEdges(space, matrix, &edges, &total));
  if (total) PetscCall(Dissect((idx_t)space->globalRows, total, edges, places));
  PetscCall(PetscFree(edges));
  *ordered = *places != NULL;
  PetscCall(BJDAny(space->context, ordered));
  PetscFunctionReturn(PETSC_SUCCESS);
}
