/* Subtracts L (D U) from the columns of a front. The kernels see only plain products: the pivots
   and the conjugates enter where the right factor is packed. */
#include "direct/front.h"

#include <omp.h>

enum { PACKED_GROUPS = 16 }; /* in one piece of work */

static inline void FindFactors(const BJDActiveFront *active, int side, int32_t c, int32_t j,
                               int count, PetscScalar *restrict factors)
{
  const BJDDirectKind kind = active->job->kind;
  void *const *other = active->columns[BJDSides(kind) - 1 - side];
  const BJDPivot pivot = active->D[c];
  const PetscScalar *own = (const PetscScalar *)other[c] + j;

  for (int i = 0; i < count; i++) factors[i] = BJDTimes(pivot.diagonal, BJDMirror(kind, own[i]));
  if (pivot.below == 0 && (!c || active->D[c - 1].below == 0)) return;
  const bool first = pivot.below != 0;
  const PetscScalar coupling = first ? BJDMirror(kind, pivot.below) : active->D[c - 1].below;
  const PetscScalar *partner = (const PetscScalar *)other[first ? c + 1 : c - 1] + j;
  for (int i = 0; i < count; i++) factors[i] += BJDTimes(coupling, BJDMirror(kind, partner[i]));
}

void BJDFrontFactors(const BJDActiveFront *active, int side, int32_t first, int32_t j,
                     PetscScalar factors[])
{
  for (int32_t c = first; c < active->front->pivots; c++)
    FindFactors(active, side, c, j, 1, factors++);
}

typedef struct {
  const BJDActiveFront *active;
  int side;
  int32_t first, groups;       /* the first pivot; the groups of columns that change */
  int32_t top, bottom, height; /* in reals: the rows that change, and those of a piece */
  BJDFrontUpdate update;
} Product;

static void Pack(void *context, int32_t piece)
{
  const Product *p = context;
  const int32_t end = PetscMin((piece + 1) * PACKED_GROUPS, p->groups), depth = p->update.depth;

  for (int32_t c = 0; c < depth; c++)
    for (int32_t g = piece * PACKED_GROUPS; g < end; g++)
      FindFactors(p->active, p->side, p->first + c, p->top / BJD_PARTS + g * BJD_GROUP, BJD_GROUP,
                  p->active->right + ((size_t)g * depth + c) * BJD_GROUP);
}

/* From the bottom, where the rows are longest. */
static void Multiply(void *context, int32_t piece)
{
  const Product *p = context;
  const BJDFrontJob *job = p->active->job;
  const int32_t last = p->bottom - piece * p->height;

  job->kernels->update(&p->update, PetscMax(last - p->height, p->top), last,
                       job->packed + job->packedLength * (size_t)omp_get_thread_num());
}

static void Update(const BJDActiveFront *active, int32_t first, int32_t begin, int32_t end,
                   bool onDevice)
{
  BJDTeam *team = &active->job->team;
  const int32_t pivots = active->front->pivots;
  Product p = {.active = active,
               .groups = (BJDPadded(end) - BJDGroupStart(begin)) / BJD_GROUP,
               .top = BJD_PARTS * BJDGroupStart(begin),
               .bottom = BJD_PARTS * BJDPadded(active->front->size),
               .update = {.right = (const double *)active->right,
                          .begin = begin,
                          .end = end,
                          .isComplex = BJD_PARTS == 2}};
  const int32_t rows = p.bottom - p.top;

  if (begin == end) return;
  /* Each thread should get some pieces. */
  const bool few = team->threads > 1 && rows < 4 * team->threads * BJD_UPDATE_ROWS;
  const int32_t height = BJD_UPDATE_ROWS / (few ? 2 : 1);
  for (p.first = first; p.first < pivots; p.first += p.update.depth) {
    const int32_t left = pivots - p.first;
    p.update.depth = left / ((left + BJD_UPDATE_DEPTH - 1) / BJD_UPDATE_DEPTH);
    const int32_t room = (int32_t)active->job->packedLength / (p.update.depth * BJD_UPDATE_TILE);
    p.height = PetscMin(height, room * BJD_UPDATE_TILE);
    const double entries = (double)p.update.depth * (end - begin);
    for (p.side = 0; p.side < BJDSides(active->job->kind); p.side++) {
      p.update.out = active->columns[p.side];
      p.update.left = active->columns[p.side] + p.first;
      BJDTeamShare(team, BJD_FLOPS_OF_A_PASS * entries,
                   (p.groups + PACKED_GROUPS - 1) / PACKED_GROUPS, Pack, &p);
      if (onDevice) BJDFrontSendUpdate(active, p.side, p.first, p.update.depth, begin);
      else
        BJDTeamShare(team, BJD_PARTS * entries * (2.0 * rows - BJD_PARTS * (end - begin)),
                     (rows + p.height - 1) / p.height, Multiply, &p);
    }
  }
}

void BJDFrontApplyPivots(const BJDActiveFront *active, int32_t first, int32_t begin, int32_t end)
{
  Update(active, first, begin, end, false);
}

void BJDFrontSendPivots(const BJDActiveFront *active, int32_t first, int32_t begin)
{
  Update(active, first, begin, active->front->size, true);
}
