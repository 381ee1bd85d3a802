/* The halos that the solver's partitions would have on more ranks than are at hand. */
#include "app/bench/bench.h"
#include "app/common/report.h"
#include "block/communities.h"
#include "block/moves.h"

typedef struct {
  const BJDOperator *A;
  BJDGraph graph;
  BJDArena *arena;
  int count;
  double *shares, *before;
  int32_t *parts; /* of each row */
} Partition;

static PetscErrorCode CutIntoRuns(Partition *p)
{
  const double total = p->graph.offsets[p->graph.rows] + BJD_ROW_WORK * (double)p->graph.rows;

  for (int32_t i = 0; i < p->graph.rows; i++)
    p->parts[i] = (int32_t)((p->graph.offsets[i] + BJD_ROW_WORK * (i + 0.5)) / total * p->count);
  return PETSC_SUCCESS;
}

static PetscErrorCode CutIntoBoxes(Partition *p)
{
  BJDGrid grid;

  PetscFunctionBegin;
  PetscCall(BJDGuessGrid(p->A, &grid));
  for (int32_t i = 0; i < p->graph.rows; i++) p->parts[i] = BJDBoxOf(grid, p->count, p->before, i);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CutByMetis(Partition *p)
{
  int32_t *order;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(p->arena, p->graph.rows + 1, &order));
  PetscCall(BJDGraphOrder(p->graph, p->arena, order));
  PetscCall(BJDGraphPartition(p->graph, order, BJDGraphClusterRows(p->graph.rows, p->count),
                              p->count, p->shares, p->arena, p->parts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows that all parts receive for a product, and the most that one does. */
static PetscErrorCode CountHalo(const Partition *p, double *total, double *largest)
{
  const BJDGraph g = p->graph;
  int32_t *first, *next, *seenBy; /* lists of each part's rows; all hold numbers plus 1 */

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(p->arena, p->count, &first));
  PetscCall(BJDArenaArray(p->arena, g.rows, &next));
  PetscCall(BJDArenaArray(p->arena, g.rows, &seenBy));
  for (int32_t i = 0; i < g.rows; i++) next[i] = first[p->parts[i]], first[p->parts[i]] = i + 1;
  *total = *largest = 0;
  for (int part = 0; part < p->count; part++) {
    double halo = 0;
    for (int32_t i = first[part] - 1; i >= 0; i = next[i] - 1)
      for (int32_t k = g.offsets[i]; k < g.offsets[i + 1]; k++) {
        const int32_t j = g.columns[k];
        halo += p->parts[j] != part && seenBy[j] != part + 1;
        seenBy[j] = part + 1;
      }
    *total += halo;
    *largest = fmax(*largest, halo);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountEach(Partition *p, json_t **list)
{
  static const struct {
    const char *name;
    PetscErrorCode (*cut)(Partition *);
  } ways[] = {{"contiguous", CutIntoRuns}, {"boxes", CutIntoBoxes}, {"metis", CutByMetis}};
  double total = 0, largest = 0;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(p->arena, p->graph.rows, &p->parts));
  PetscCall(BJDArenaArray(p->arena, p->count, &p->shares));
  PetscCall(BJDArenaArray(p->arena, p->count + 1, &p->before));
  for (int r = 0; r < p->count; r++)
    p->shares[r] = 1.0 / p->count, p->before[r + 1] = (r + 1.0) / p->count;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(ways); i++) {
    PetscCall(ways[i].cut(p));
    PetscCall(CountHalo(p, &total, &largest));
    printf("%7d  %-10s %12.0f %9.2f %12.0f\n", p->count, ways[i].name, total, total / p->graph.rows,
           largest);
    *list = JsonAppend(*list, json_pack("{si ss sI sI}", "parts", p->count, "partition",
                                        ways[i].name, "halo_rows", (json_int_t)total,
                                        "largest_halo", (json_int_t)largest));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CountHalos(const Bench *bench, int count, const double parts[], const char *path)
{
  BJDContext *context = bench->op->space->context;
  const BJDArena mark = context->arena;
  Partition p = {.A = bench->op, .arena = &context->arena};

  PetscFunctionBegin;
  PetscCheck(context->ranks == 1, context->comm, PETSC_ERR_USER_INPUT,
             "-parts needs the whole matrix on one rank: run it without mpirun");
  for (int i = 0; i < count; i++)
    PetscCheck(parts[i] * BJD_ROWS_PER_PART <= (double)bench->matrix.rows, context->comm,
               PETSC_ERR_USER_INPUT, "-parts %.0f leaves fewer than %d rows for a part", parts[i],
               BJD_ROWS_PER_PART);
  PetscCall(BJDGetPattern(bench->op, PETSC_TRUE, &p.graph));
  json_t *list = json_array();
  printf("%7s  %-10s %12s %9s %12s\n", "parts", "partition", "halo rows", "per row", "largest");
  for (int i = 0; i < count; i++) {
    const BJDArena start = context->arena;
    p.count = (int)parts[i];
    PetscCall(CountEach(&p, &list));
    PetscCall(BJDArenaRewind(&context->arena, start));
  }
  PetscCall(BJDArenaRewind(&context->arena, mark));
  if (path)
    PetscCall(ReportWrite(
        path, "partitions",
        json_pack("{so so}", "matrix", MatrixChoiceJson(&bench->matrix), "partitions", list)));
  else json_decref(list);
  PetscFunctionReturn(PETSC_SUCCESS);
}
