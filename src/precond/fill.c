#include "precond/fill.h"
#include "base/metis_calls.h"

/* Row i of the factor is the union of the paths from its entries up the elimination tree to i.
   Counting stops once the flops exceed the most, or no machine could hold the result. */
static PetscErrorCode CountFill(idx_t n, const idx_t offsets[], const idx_t neighbours[],
                                const idx_t order[], const idx_t place[], double most,
                                double *entries, double *flops)
{
  idx_t *parent, *visited, *heights;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(n, &parent, n, &visited, n, &heights));
  *entries = *flops = n;
  for (idx_t i = 0; i < n && *entries < INT32_MAX && *flops <= most; i++) {
    visited[i] = i;
    for (idx_t k = offsets[order[i]]; k < offsets[order[i] + 1]; k++)
      for (idx_t j = place[neighbours[k]]; j < i && visited[j] != i; j = parent[j]) {
        visited[j] = i;
        if (!parent[j]) parent[j] = i;
        *entries += 1;
        *flops += 2.0 * heights[j]++ + 1;
      }
  }
  if (*entries >= INT32_MAX || *flops > most) *entries = *flops = INFINITY;
  PetscCall(PetscFree3(parent, visited, heights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In a fraction of the time that METIS takes, and about as good where the fill is small. */
static PetscErrorCode OrderQuickly(Mat matrix, idx_t n, idx_t order[], idx_t place[])
{
  const PetscInt *indices;
  IS rows, columns;

  PetscFunctionBegin;
  PetscCall(MatGetOrdering(matrix, PetscDefined(HAVE_SUITESPARSE) ? MATORDERINGAMD : MATORDERINGND,
                           &rows, &columns));
  PetscCall(ISGetIndices(rows, &indices));
  for (idx_t i = 0; i < n; i++) place[order[i] = (idx_t)indices[i]] = i;
  PetscCall(ISRestoreIndices(rows, &indices));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOrderForFactor(Mat matrix, double mostFlops, IS *ordering, double *entries,
                                 double *flops)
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
  if (isfinite(mostFlops)) PetscCall(OrderQuickly(matrix, n, order, place));
  else
    PetscCheck(BJDMetisOrder(graph, order, place) == METIS_OK, PETSC_COMM_SELF, PETSC_ERR_LIB,
               "METIS could not order the matrix");
  PetscCall(CountFill(n, offsets, neighbours, order, place, mostFlops, entries, flops));
  PetscCall(PetscMalloc1(n, &indices));
  for (idx_t i = 0; i < n; i++) indices[i] = order[i];
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, n, indices, PETSC_OWN_POINTER, ordering));
  PetscCall(ISSetPermutation(*ordering));
  PetscCall(PetscFree4(offsets, neighbours, order, place));
  PetscFunctionReturn(PETSC_SUCCESS);
}
