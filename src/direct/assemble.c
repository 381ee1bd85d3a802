/* Sums a front, a few columns at a time, so that each is written to memory once. */
#include "direct/front.h"

enum { STRIP = 32 };

typedef struct {
  const BJDActiveFront *active;
  const BJDFront *fronts;
  const BJDTreeNode *node;
  const int32_t *map;    /* the front's row for each of the matrix */
  const int32_t *places; /* and for each of the children's rests in turn, ascending in each */
} Assembly;

/* Side 0 needs a column of the matrix, and side 1 a row. */
static void AddLine(const Assembly *assembly, int side, int32_t step, PetscScalar column[])
{
  const BJDFrontJob *job = assembly->active->job;
  const BJDDirectMatrix a = job->lines[!side];
  const int32_t line = job->tree->order[step], *steps = job->tree->steps;
  const double *scales = job->scales[side], own = job->scales[!side][line];

  for (PetscInt k = a.offsets[line]; k < a.offsets[line + 1]; k++) {
    const PetscInt i = a.columns[k];
    if (steps[i] >= step)
      column[assembly->map[i]] += BJDMirror(job->kind, a.values[k]) * own * scales[i];
  }
}

static int32_t CountBelow(const int32_t ascending[], int32_t count, int32_t bound)
{
  int32_t low = 0;

  while (low < count) {
    const int32_t middle = low + (count - low) / 2;
    if (ascending[middle] < bound) low = middle + 1;
    else count = middle;
  }
  return low;
}

static void AssembleStrip(void *context, int32_t piece)
{
  const Assembly *assembly = context;
  const BJDFrontJob *job = assembly->active->job;
  const BJDFront *front = assembly->active->front;
  const BJDTreeNode *node = assembly->node;
  const int side = piece % BJDSides(job->kind);
  const int32_t begin = piece / BJDSides(job->kind) * STRIP,
                end = PetscMin(begin + STRIP, front->size);
  const int32_t delayed = front->candidates - node->columns, *places = assembly->places;
  const size_t before = BJDEntriesBefore(front->size, begin);
  void *const *columns = assembly->active->columns[side];

  memset((PetscScalar *)front->sides[side].data + before, 0,
         (BJDEntriesBefore(front->size, end) - before) * sizeof(PetscScalar));
  for (int32_t j = PetscMax(begin, delayed); j < PetscMin(end, front->candidates); j++)
    AddLine(assembly, side, node->first + j - delayed, columns[j]);
  for (int32_t c = node->child; c >= 0; c = job->tree->nodes[c].sibling) {
    const BJDFront *child = &assembly->fronts[c];
    const int32_t rest = child->size - child->pivots;
    for (int32_t j = CountBelow(places, rest, begin); j < rest && places[j] < end; j++) {
      const PetscScalar *from = BJDFrontColumn(child, side, child->pivots + j) + child->pivots + j;
      job->kernels->scatter(BJD_PARTS == 2, rest - j, places + j, (const double *)from,
                            columns[places[j]]);
    }
    places += rest;
  }
}

void BJDFrontAssemble(const BJDActiveFront *active, const BJDFront fronts[], int32_t s,
                      int32_t map[], int32_t places[])
{
  BJDFrontJob *job = active->job;
  const BJDTreeNode *nodes = job->tree->nodes, *node = &nodes[s];
  const BJDFront *front = active->front;
  const int sides = BJDSides(job->kind);
  Assembly assembly = {active, fronts, node, map, places};

  for (int32_t j = 0, row = front->candidates - node->columns; j < node->columns; j++, row++) {
    const int32_t label = job->tree->order[node->first + j];
    map[label] = row;
    for (int side = 0; side < sides; side++) front->labels[side][row] = label;
  }
  for (int32_t i = 0; i < node->height; i++) map[node->below[i]] = front->candidates + i;
  for (int32_t c = node->child, row = 0; c >= 0; c = nodes[c].sibling) {
    for (int32_t j = fronts[c].pivots; j < fronts[c].candidates; j++, row++) {
      *places++ = row;
      for (int side = 0; side < sides; side++) front->labels[side][row] = fronts[c].labels[side][j];
    }
    for (int32_t i = 0; i < nodes[c].height; i++) *places++ = map[nodes[c].below[i]];
  }
  BJDTeamShare(&job->team, (double)front->size * front->size * sides * BJD_FLOPS_OF_A_PASS,
               sides * ((front->size + STRIP - 1) / STRIP), AssembleStrip, &assembly);
}
