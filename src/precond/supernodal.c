#include "precond/supernodal.h"
#include "base/host_memory.h"
#include "base/metis_calls.h"
#include "base/tuning.h"
#include "block/dense.h"
#include "block/hardware.h"

#ifdef BJD_HAVE_CHOLMOD
#include <cblas.h>
#include <cholmod.h>
#include <omp.h>

typedef SuiteSparse_long Index;

struct BJDCholmod {
  cholmod_common common;
  cholmod_factor *L;
  BJDArena exported;
};

static PetscErrorCode CheckStatus(const cholmod_common *common)
{
  PetscFunctionBegin;
  PetscCheck(common->status >= CHOLMOD_OK || common->status == CHOLMOD_OUT_OF_MEMORY ||
                 common->status == CHOLMOD_TOO_LARGE,
             PETSC_COMM_SELF, PETSC_ERR_LIB, "CHOLMOD failed with status %d", common->status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lower triangle, with row i renumbered to places[i] unless that is NULL. *lower is NULL for
   lack of memory. */
static PetscErrorCode Compress(BJDEntryList list, const int32_t places[], cholmod_common *common,
                               cholmod_sparse **lower)
{
  Index *next;

  PetscFunctionBegin;
  *lower = cholmod_l_allocate_sparse(list.rows, list.rows, list.count, false, true, -1,
                                     CHOLMOD_REAL, common);
  if (!*lower) PetscFunctionReturn(CheckStatus(common));
  Index *starts = (*lower)->p, *rows = (*lower)->i, kept = 0;
  double *values = (*lower)->x;
  PetscCall(PetscCalloc1(list.rows + 2, &next));
  for (int pass = 0; pass < 2; pass++) {
    for (const BJDEntry *e = list.entries; e < list.entries + list.count; e++) {
      const int32_t i = places ? places[e->row] : e->row,
                    j = places ? places[e->column] : e->column;
      const Index at = next[PetscMin(i, j) + 2 - pass]++;
      if (pass) rows[at] = PetscMax(i, j), values[at] = e->value;
    }
    for (int32_t j = 0; !pass && j < list.rows; j++) next[j + 2] += next[j + 1];
  }
  PetscCall(PetscArraycpy(starts, next, list.rows + 1));
  for (int32_t i = 0; i < list.rows; i++) next[i] = -1;
  for (Index j = 0, k = 0; j < list.rows; starts[++j] = kept)
    for (; k < starts[j + 1]; k++) {
      Index *seen = &next[rows[k]];
      if (*seen >= starts[j]) values[*seen] += values[k];
      else rows[kept] = rows[k], values[kept] = values[k], *seen = kept++;
    }
  PetscCall(PetscFree(next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the order of the inner rows, unless METIS runs out of memory. */
static PetscErrorCode Dissect(const cholmod_sparse *lower, int32_t inner, Index order[])
{
  const Index *starts = lower->p, *rows = lower->i;
  idx_t *offsets, *neighbours, *found, *place;

  PetscFunctionBegin;
  if (2 * starts[inner] > IDX_MAX) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc4(inner + 2, &offsets, 2 * starts[inner], &neighbours, inner, &found, inner,
                         &place));
  for (int pass = 0; pass < 2; pass++) {
    for (idx_t j = 0; j < inner; j++)
      for (const Index *i = rows + starts[j]; i < rows + starts[j + 1]; i++) {
        if (*i == j || *i >= inner) continue;
        const idx_t ofRow = offsets[*i + 2 - pass]++, ofColumn = offsets[j + 2 - pass]++;
        if (pass) neighbours[ofRow] = j, neighbours[ofColumn] = (idx_t)*i;
      }
    for (int32_t j = 0; !pass && j < inner; j++) offsets[j + 2] += offsets[j + 1];
  }
  const BJDMetisGraph graph = {.vertices = inner, .offsets = offsets, .neighbours = neighbours};
  if (BJDMetisOrder(graph, found, place) == METIS_OK)
    for (int32_t k = 0; k < inner; k++) order[k] = found[k];
  PetscCall(PetscFree4(offsets, neighbours, found, place));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Minimum degree is quick. Nested dissection follows where the work that it saves pays for it. */
static PetscErrorCode Order(cholmod_sparse *lower, int32_t inner, int threads,
                            cholmod_common *common, Index order[], PetscBool *ordered)
{
  const Index rows = (Index)lower->nrow;
  Index *classes;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(rows, &classes));
  for (Index i = 0; i < rows; i++) classes[i] = i >= inner;
  *ordered = inner < rows ? cholmod_l_camd(lower, NULL, 0, classes, order, common)
                          : cholmod_l_amd(lower, NULL, 0, order, common);
  PetscCall(PetscFree(classes));
  PetscCall(CheckStatus(common));
  const double seconds = common->fl / supernodalFlops / pow(threads, factorScaling);
  const double dissection =
      dissectionSeconds[0] * (double)inner + dissectionSeconds[1] * (double)lower->nzmax;
  if (*ordered && dissectionSaving * seconds > dissection) PetscCall(Dissect(lower, inner, order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A postorder may put inner rows of a separate part among those of the border. */
static PetscBool MoveBorderLast(const cholmod_factor *L, int32_t inner, Index order[])
{
  const Index *given = L->Perm;
  Index next[2] = {0, inner};

  for (size_t k = 0; k < L->n; k++) order[next[given[k] >= inner]++] = given[k];
  return memcmp(order, given, L->n * sizeof *order) != 0;
}

static PetscErrorCode FindStructure(cholmod_sparse *lower, int threads, BJDSupernodal *factor)
{
  struct BJDCholmod *own = factor->cholmod;
  PetscBool ordered = PETSC_FALSE;
  Index *order;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(factor->rows, &order));
  PetscCall(Order(lower, factor->inner, threads, &own->common, order, &ordered));
  if (ordered) own->L = cholmod_l_analyze_p(lower, order, NULL, 0, &own->common);
  if (own->L && MoveBorderLast(own->L, factor->inner, order)) {
    own->common.postorder = false;
    (void)cholmod_l_free_factor(&own->L, &own->common);
    own->L = cholmod_l_analyze_p(lower, order, NULL, 0, &own->common);
  }
  PetscCall(CheckStatus(&own->common));
  for (int32_t k = 0; own->L && k < factor->rows; k++) factor->order[k] = (int32_t)order[k];
  PetscCall(PetscFree(order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSupernodalAnalyze(BJDEntryList matrix, int32_t inner, int threads,
                                    BJDSupernodal *factor)
{
  cholmod_sparse *lower;

  PetscFunctionBegin;
  *factor = (BJDSupernodal){.rows = matrix.rows, .inner = inner};
  if (!inner) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(matrix.rows, &factor->order));
  PetscCall(PetscNew(&factor->cholmod));
  cholmod_common *common = &factor->cholmod->common;
  (void)cholmod_l_start(common); /* fails only for NULL */
  common->print = 0;
  common->useGPU = false;
  common->supernodal = CHOLMOD_SUPERNODAL;
  common->quick_return_if_not_posdef = true;
  common->nmethods = 1;
  common->method[0].ordering = CHOLMOD_GIVEN;
  PetscCall(Compress(matrix, NULL, common, &lower));
  if (lower) PetscCall(FindStructure(lower, threads, factor));
  (void)cholmod_l_free_sparse(&lower, common);
  const cholmod_factor *L = factor->cholmod->L;
  factor->entries = common->lnz;
  factor->flops = common->fl;
  /* The entries are held as a list, and compressed, while the factor is computed. */
  factor->bytes =
      L ? 8 * (double)(L->xsize + L->maxcsize + 2 * L->ssize + 4 * matrix.count) : INFINITY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSupernodalCompute(BJDSupernodal *factor, BJDEntryList matrix, int threads,
                                    PetscBool *failed)
{
  struct BJDCholmod *own = factor->cholmod;
  cholmod_sparse *lower;
  int32_t *places;

  PetscFunctionBegin;
  *failed = isinf(factor->bytes) != 0;
  if (!own || *failed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(factor->rows, &places));
  for (int32_t k = 0; k < factor->rows; k++) places[factor->order[k]] = k;
  PetscCall(Compress(matrix, places, &own->common, &lower));
  PetscCall(PetscFree(places));
  *failed = !lower ||
            !cholmod_l_change_factor(CHOLMOD_REAL, true, true, true, true, own->L, &own->common);
  if (!*failed) {
    /* CHOLMOD starts teams of four threads, however many cores there are. */
    const int levels = omp_get_max_active_levels();
    if (threads == 1 || !BJDBlasUsesOpenMP()) omp_set_max_active_levels(0);
    BJDAskForHugePages(own->L->x, own->L->xsize * sizeof(double));
    *failed = !cholmod_l_super_numeric(lower, NULL, (double[2]){0}, own->L, &own->common) ||
              own->L->minor < own->L->n;
    omp_set_max_active_levels(levels);
  }
  PetscCall(CheckStatus(&own->common));
  (void)cholmod_l_free_sparse(&lower, &own->common);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSupernodalSchur(const BJDSupernodal *factor, const int32_t numbers[],
                                  BJDEntryList *list)
{
  const int32_t inner = factor->inner, n = factor->rows - inner;
  double *T, *S;

  PetscFunctionBegin;
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  const cholmod_factor *L = factor->cholmod->L;
  const Index *first = L->super, *starts = L->pi, *valueStarts = L->px, *rows = L->s;
  PetscCall(PetscCalloc2((size_t)n * n, &T, (size_t)n * n, &S));
  for (size_t s = 0; L->x && s < L->nsuper; s++)
    for (Index j = PetscMax(first[s], inner); j < first[s + 1]; j++) {
      const Index length = starts[s + 1] - starts[s], own = j - first[s];
      const double *column = (double *)L->x + valueStarts[s] + own * length;
      for (Index i = own; i < length; i++)
        T[(j - inner) * n + rows[starts[s] + i] - inner] = column[i];
    }
  if (L->x) cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, n, n, 1, T, n, 0, S, n);
  for (int32_t j = 0; j < n; j++)
    for (int32_t i = j; i < n; i++)
      list->entries[list->count++] =
          (BJDEntry){numbers[factor->order[inner + i] - inner],
                     numbers[factor->order[inner + j] - inner], S[(size_t)j * n + i]};
  PetscCall(PetscFree2(T, S));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSupernodalExport(BJDSupernodal *factor, int32_t rows, const int32_t places[])
{
  const int32_t inner = factor->inner;
  int32_t count = 0, *parents, *firstColumns, *indices, *supernodeOf;
  int64_t *indexStarts, *valueStarts;

  PetscFunctionBegin;
  if (!inner) PetscFunctionReturn(PETSC_SUCCESS);
  const cholmod_factor *L = factor->cholmod->L;
  const Index *first = L->super, *starts = L->pi, *given = L->s;
  BJDArena *arena = &factor->cholmod->exported;
  while (first[count] < inner) count++;
  PetscCall(BJDArenaArray(arena, count, &parents));
  PetscCall(BJDArenaArray(arena, count + 1, &firstColumns));
  PetscCall(BJDArenaArray(arena, count + 1, &indexStarts));
  PetscCall(BJDArenaArray(arena, count + 1, &valueStarts));
  PetscCall(BJDArenaArray(arena, starts[count], &indices));
  PetscCall(BJDArenaArray(arena, inner, &supernodeOf));
  for (int32_t s = 0; s <= count; s++) {
    firstColumns[s] = (int32_t)PetscMin(first[s], inner);
    indexStarts[s] = starts[s];
    valueStarts[s] = ((const Index *)L->px)[s];
  }
  for (Index k = 0; k < starts[count]; k++)
    indices[k] =
        given[k] < inner ? (int32_t)given[k] : inner + places[factor->order[given[k]] - inner];
  for (int32_t s = count - 1; s >= 0; s--) {
    const Index below = starts[s] + firstColumns[s + 1] - firstColumns[s];
    for (int32_t j = firstColumns[s]; j < firstColumns[s + 1]; j++) supernodeOf[j] = s;
    parents[s] = below < starts[s + 1] && given[below] < inner ? supernodeOf[given[below]] : -1;
  }
  factor->columns =
      (BJDSupernodes){rows, count, parents, firstColumns, indexStarts, valueStarts, indices, L->x};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSupernodalRelease(BJDSupernodal *factor)
{
  struct BJDCholmod *own = factor->cholmod;

  PetscFunctionBegin;
  if (!own || !own->L || !own->L->x) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaRewind(&own->exported, NULL));
  (void)cholmod_l_change_factor(CHOLMOD_PATTERN, true, true, true, true, own->L, &own->common);
  PetscCall(CheckStatus(&own->common));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSupernodalDestroy(BJDSupernodal *factor)
{
  PetscFunctionBegin;
  if (!factor->cholmod) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaRewind(&factor->cholmod->exported, NULL));
  (void)cholmod_l_free_factor(&factor->cholmod->L, &factor->cholmod->common);
  (void)cholmod_l_finish(&factor->cholmod->common);
  PetscCall(PetscFree(factor->cholmod));
  PetscCall(PetscFree(factor->order));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif
