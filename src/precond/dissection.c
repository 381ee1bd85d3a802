/* The first of a range of ranks cuts its graph in two, and hands one side to the upper half of the
   range. A rank that is left alone orders its piece. */
#include "precond/dissection.h"
#include "base/metis_calls.h"
#include "base/tuning.h"
#include "block/host_rows.h"

enum { LEAST_SHARED_EDGES = 10000 }; /* trial: of a graph that two ranks order */

typedef struct {
  int vertices, ends;
  int32_t *edges; /* the two ends of each in turn */
} Graph;

typedef struct {
  MPI_Comm comm;
  PetscMPIInt tag;
  PetscBool failed; /* on this rank; the places are then of no use */
} Team;

enum { SEPARATOR = 2 };

/* On rank 0, the entries above the diagonal. */
static PetscErrorCode GatherEdges(const BJDSpace *space, Mat matrix, Graph *graph)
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
    for (PetscInt i = 0; a.parts[p].offsets && i < a.rows; i++)
      for (PetscInt k = 0; k < BJDRowLength(&a.parts[p], i); k++) {
        const PetscInt column = a.parts[p].columns[a.parts[p].offsets[i] + k];
        own[count] = (int32_t)(space->firstRow + i);
        own[count + 1] = (int32_t)(p ? a.ghosts[column] : space->firstRow + column);
        if (own[count] < own[count + 1]) count += 2;
      }
  PetscCallMPI(MPI_Gather(&count, 1, MPI_INT, counts, 1, MPI_INT, 0, context->comm));
  graph->ends = 0;
  for (int r = 0; r < context->ranks; graph->ends += counts[r++]) starts[r] = graph->ends;
  PetscCall(PetscMalloc1(graph->ends + 1, &graph->edges));
  PetscCallMPI(MPI_Gatherv(own, count, MPI_INT32_T, graph->edges, counts, starts, MPI_INT32_T, 0,
                           context->comm));
  PetscCall(PetscFree3(own, counts, starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* answer <- the side of each vertex if it `cuts`, or else its place. */
static PetscErrorCode AskMetis(Team *team, Graph graph, PetscBool cuts, int32_t answer[])
{
  const idx_t n = graph.vertices;
  idx_t *offsets, *neighbours, *order, *result;

  PetscFunctionBegin;
  PetscCall(PetscCalloc4(n + 2, &offsets, graph.ends + 1, &neighbours, n, &order, n, &result));
  for (int k = 0; k < graph.ends; k++) offsets[graph.edges[k] + 2]++;
  for (idx_t i = 0; i < n; i++) offsets[i + 2] += offsets[i + 1];
  for (int k = 0; k < graph.ends; k++)
    neighbours[offsets[graph.edges[k] + 1]++] = graph.edges[k ^ 1];
  const BJDMetisGraph lists = {.vertices = n, .offsets = offsets, .neighbours = neighbours};
  if ((cuts ? BJDMetisSeparate(lists, result) : BJDMetisOrder(lists, order, result)) != METIS_OK)
    team->failed = PETSC_TRUE;
  for (idx_t i = 0; i < n; i++) answer[i] = (int32_t)result[i];
  PetscCall(PetscFree4(offsets, neighbours, order, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* numbers <- that of each vertex within its side. */
static PetscErrorCode Split(Graph graph, const int32_t sides[], int32_t numbers[], Graph parts[3])
{
  PetscFunctionBegin;
  for (int i = 0; i < graph.vertices; i++) numbers[i] = parts[sides[i]].vertices++;
  for (int side = 0; side < SEPARATOR; side++) {
    Graph *part = &parts[side];
    PetscCall(PetscMalloc1(graph.ends + 1, &part->edges));
    for (int k = 0; k < graph.ends; k++)
      if (sides[graph.edges[k]] == side && sides[graph.edges[k ^ 1]] == side)
        part->edges[part->ends++] = numbers[graph.edges[k]];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Dissect(Team *team, int first, int end, Graph graph, int32_t places[])
{
  const int helper = (first + end + 1) / 2, n = graph.vertices;
  Graph parts[3] = {0};
  int32_t *sides, *within;

  PetscFunctionBegin;
  if (helper == end) {
    for (int i = 0; i < n; i++) places[i] = i;
    PetscFunctionReturn(graph.ends ? AskMetis(team, graph, PETSC_FALSE, places) : PETSC_SUCCESS);
  }
  PetscCall(PetscCalloc2(n + 1, &sides, n + 1, &within));
  if (graph.ends >= 2 * LEAST_SHARED_EDGES) PetscCall(AskMetis(team, graph, PETSC_TRUE, sides));
  PetscCall(Split(graph, sides, places, parts));
  const int starts[] = {0, parts[0].vertices, parts[0].vertices + parts[1].vertices};
  const int sizes[] = {parts[1].vertices, parts[1].ends};
  PetscCallMPI(MPI_Send(sizes, 2, MPI_INT, helper, team->tag, team->comm));
  PetscCallMPI(MPI_Send(parts[1].edges, sizes[1], MPI_INT32_T, helper, team->tag, team->comm));
  PetscCall(PetscFree(parts[1].edges));
  PetscCall(Dissect(team, first, helper, parts[0], within));
  PetscCallMPI(MPI_Recv(within + starts[1], sizes[0], MPI_INT32_T, helper, team->tag, team->comm,
                        MPI_STATUS_IGNORE));
  for (int i = 0; i < n; i++)
    places[i] = starts[sides[i]] +
                (sides[i] == SEPARATOR ? places[i] : within[starts[sides[i]] + places[i]]);
  PetscCall(PetscFree(parts[0].edges));
  PetscCall(PetscFree2(sides, within));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For any rank but 0. */
static PetscErrorCode Help(Team *team, int rank, int ranks)
{
  int first = 0, end = ranks, sender = 0, sizes[2] = {0, 0};
  int32_t *edges, *places;

  PetscFunctionBegin;
  while (first != rank) {
    const int helper = (first + end + 1) / 2;
    sender = first;
    *(rank < helper ? &end : &first) = helper;
  }
  PetscCallMPI(MPI_Recv(sizes, 2, MPI_INT, sender, team->tag, team->comm, MPI_STATUS_IGNORE));
  PetscCall(PetscMalloc2(sizes[0] + 1, &places, sizes[1] + 1, &edges));
  PetscCallMPI(
      MPI_Recv(edges, sizes[1], MPI_INT32_T, sender, team->tag, team->comm, MPI_STATUS_IGNORE));
  PetscCall(Dissect(team, rank, end, (Graph){sizes[0], sizes[1], edges}, places));
  PetscCallMPI(MPI_Send(places, sizes[0], MPI_INT32_T, sender, team->tag, team->comm));
  PetscCall(PetscFree2(places, edges));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDissectMatrix(const BJDSpace *space, Mat matrix, int32_t **places,
                                PetscBool *ordered)
{
  BJDContext *context = space->context;
  Graph graph = {.vertices = (int)space->globalRows};
  Team team = {.comm = PetscObjectComm((PetscObject)matrix)};

  PetscFunctionBegin;
  *places = NULL;
  PetscCall(PetscCommGetNewTag(team.comm, &team.tag));
  PetscCall(GatherEdges(space, matrix, &graph));
  if (!context->rank) PetscCall(PetscMalloc1(graph.vertices, places));
  PetscCall(context->rank ? Help(&team, context->rank, context->ranks)
                          : Dissect(&team, 0, context->ranks, graph, *places));
  PetscCall(PetscFree(graph.edges));
  PetscCall(BJDAny(context, &team.failed));
  *ordered = !team.failed;
  if (team.failed) PetscCall(PetscFree(*places));
  PetscFunctionReturn(PETSC_SUCCESS);
}
