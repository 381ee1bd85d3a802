#include "precond/multigrid/aggregate.h"
#include "base/tuning.h"
#include "block/host_rows.h"

static const double strongCoupling = 0.1; /* trial: of a node's strongest coupling */
/* trial: the sine of the phase from which a coupling is a seam, and the weight that it then has */
static const double seamSine = 0.1, seamWeight = 1e-3;

enum { FREE = -1, ALONE = -2 };

typedef struct {
  PetscInt *offsets, *members;
} Lists;

/* The items of each key, ascending. Those with negative keys are left out. */
static PetscErrorCode ListByKey(PetscInt items, const PetscInt keys[], PetscInt keyCount,
                                BJDArena *arena, Lists *lists)
{
  PetscFunctionBegin;
  PetscCall(BJDArenaArray(arena, keyCount + 2, &lists->offsets));
  PetscCall(BJDArenaArray(arena, items, &lists->members));
  for (PetscInt i = 0; i < items; i++)
    if (keys[i] >= 0) lists->offsets[keys[i] + 2]++;
  for (PetscInt k = 0; k < keyCount; k++) lists->offsets[k + 2] += lists->offsets[k + 1];
  for (PetscInt i = 0; i < items; i++)
    if (keys[i] >= 0) lists->members[lists->offsets[keys[i] + 1]++] = i;
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  BJDHostRows matrix;
  const PetscInt *nodes;
  Lists rows;      /* of each node */
  double *squares; /* by node; 0 between calls */
  double *twists; /* their imaginary shares; NULL unless the matrix is complex and the modes real */
  PetscInt *strong; /* the last node's strong neighbours, the strongest first */
} Coupling;

/* Returns the number of strong neighbours, by the norms of the blocks; or ALONE without any entry
   for another node. A smooth vector changes its phase across the seam of a Bloch condition, which
   real modes cannot follow within an aggregate. */
static PetscInt FindNeighbours(Coupling *c, PetscInt node)
{
  const BJDHostPart *local = c->matrix.parts;
  PetscInt count = 0, kept = 0, remote = 0;
  double largest = 0;

  for (PetscInt m = c->rows.offsets[node]; m < c->rows.offsets[node + 1]; m++) {
    const PetscInt row = c->rows.members[m];
    remote += BJDRowLength(local + 1, row);
    for (PetscInt k = local->offsets[row]; k < local->offsets[row + 1]; k++) {
      const PetscInt other = c->nodes[local->columns[k]];
      const double imaginary = PetscSqr(PetscImaginaryPart(local->values[k]));
      const double square = PetscSqr(PetscRealPart(local->values[k])) + imaginary;
      if (other == node || square == 0) continue;
      if (c->squares[other] == 0) c->strong[count++] = other;
      c->squares[other] += square;
      if (c->twists) c->twists[other] += imaginary;
    }
  }
  for (const PetscInt *other = c->strong; c->twists && other < c->strong + count; other++) {
    if (c->twists[*other] > seamSine * seamSine * c->squares[*other])
      c->squares[*other] *= seamWeight * seamWeight;
    c->twists[*other] = 0;
  }
  for (PetscInt k = 0; k < count; k++) largest = fmax(largest, c->squares[c->strong[k]]);
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt other = c->strong[k];
    if (c->squares[other] >= strongCoupling * strongCoupling * largest) c->strong[kept++] = other;
    if (c->squares[other] == largest) c->strong[kept - 1] = c->strong[0], c->strong[0] = other;
    c->squares[other] = 0;
  }
  return count || remote ? kept : ALONE;
}

/* A node whose neighbours are all free gathers them. Each of the rest joins such an aggregate. */
static PetscErrorCode GroupNodes(Coupling *c, PetscInt nodeCount, BJDArena *arena,
                                 PetscInt **aggregates, PetscInt *count)
{
  PetscInt *first;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(arena, nodeCount, &first));
  PetscCall(BJDArenaArray(arena, nodeCount, aggregates));
  *count = 0;
  for (PetscInt node = 0; node < nodeCount; node++) first[node] = FREE;
  for (PetscInt node = 0; node < nodeCount; node++) {
    if (first[node] != FREE) continue;
    const PetscInt neighbours = FindNeighbours(c, node);
    PetscInt vacant = 0;
    while (vacant < neighbours && first[c->strong[vacant]] == FREE) vacant++;
    if (neighbours == ALONE) first[node] = ALONE;
    if (vacant != neighbours) continue;
    while (vacant) first[c->strong[--vacant]] = *count;
    first[node] = (*count)++;
  }
  for (PetscInt node = 0; node < nodeCount; node++) {
    PetscInt *own = &(*aggregates)[node];
    const PetscInt neighbours = (*own = first[node]) == FREE ? FindNeighbours(c, node) : 0;
    for (PetscInt k = 0; k < neighbours && *own < 0; k++) *own = first[c->strong[k]];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Q <- Q R^-1 on the listed rows of a matrix that is stored by rows, by two passes of Gram-Schmidt.
   A dependent column becomes 0. R comes in as 0, and is stored by rows too. */
static void Orthonormalize(PetscInt count, const PetscInt places[], PetscInt width, PetscScalar *Q,
                           PetscScalar *R)
{
  for (PetscInt j = 0; j < width; j++) {
    PetscScalar dots[BJD_MAX_MODES];
    double before = 0;
    for (int pass = 0; pass < 3; pass++) {
      for (PetscInt i = 0; i <= j; i++) dots[i] = 0;
      for (PetscInt m = 0; m < count; m++)
        for (PetscInt i = 0; i <= j; i++)
          dots[i] += PetscConj(Q[places[m] * width + i]) * Q[places[m] * width + j];
      if (!pass) before = PetscRealPart(dots[j]);
      for (PetscInt i = 0; pass < 2 && i < j; i++) {
        R[i * width + j] += dots[i];
        for (PetscInt m = 0; m < count; m++)
          Q[places[m] * width + j] -= dots[i] * Q[places[m] * width + i];
      }
    }
    const double after = PetscRealPart(dots[j]);
    const double length = after > dependentShare * dependentShare * before ? sqrt(after) : 0;
    R[j * width + j] = length;
    for (PetscInt m = 0; m < count; m++) Q[places[m] * width + j] *= length > 0 ? 1 / length : 0;
  }
}

static PetscErrorCode Interpolate(const BJDModes *fine, const PetscInt aggregates[],
                                  BJDArena *arena, BJDGrouped *P, BJDModes *coarse)
{
  const PetscInt width = fine->count, count = P->ownGroups;
  Lists entries;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(P->rows + 1, &P->offsets));
  PetscCall(PetscMalloc1(P->rows + 1, &P->groups));
  PetscCall(PetscMalloc1((size_t)P->rows * width + 1, &P->values));
  for (PetscInt i = 0, k = 0; i < P->rows; P->offsets[++i] = k) {
    if (aggregates[fine->nodes[i]] < 0) continue;
    PetscCall(
        PetscArraycpy(P->values + (size_t)k * width, fine->vectors + (size_t)i * width, width));
    P->groups[k++] = aggregates[fine->nodes[i]];
  }
  PetscCall(ListByKey(P->offsets[P->rows], P->groups, count, arena, &entries));
  *coarse = (BJDModes){.nodeCount = count, .count = width};
  PetscCall(PetscMalloc1(count * width, &coarse->nodes));
  PetscCall(PetscCalloc1((size_t)count * width * width, &coarse->vectors));
  for (PetscInt i = 0; i < count * width; i++) coarse->nodes[i] = i / width;
  for (PetscInt g = 0; g < count; g++)
    Orthonormalize(entries.offsets[g + 1] - entries.offsets[g],
                   entries.members + entries.offsets[g], width, P->values,
                   coarse->vectors + (size_t)g * width * width);
  for (PetscInt k = 0; k < P->offsets[P->rows]; k++) P->groups[k] += P->firstGroup;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool AreReal(const BJDModes *modes, PetscInt rows)
{
  for (size_t k = 0; k < (size_t)rows * modes->count; k++)
    if (PetscImaginaryPart(modes->vectors[k]) != 0) return PETSC_FALSE;
  return PETSC_TRUE;
}

PetscErrorCode BJDAggregate(BJDContext *context, Mat matrix, const BJDModes *fine,
                            BJDGrouped *prolongator, BJDModes *coarse)
{
  Coupling coupling = {.nodes = fine->nodes};
  BJDArena scratch = NULL;
  PetscInt *aggregates, count = 0, end;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(matrix, &coupling.matrix));
  PetscCall(
      ListByKey(coupling.matrix.rows, fine->nodes, fine->nodeCount, &scratch, &coupling.rows));
  PetscCall(BJDArenaArray(&scratch, fine->nodeCount, &coupling.squares));
  PetscCall(BJDArenaArray(&scratch, fine->nodeCount, &coupling.strong));
  if (BJD_PARTS == 2 && AreReal(fine, coupling.matrix.rows))
    PetscCall(BJDArenaArray(&scratch, fine->nodeCount, &coupling.twists));
  PetscCall(GroupNodes(&coupling, fine->nodeCount, &scratch, &aggregates, &count));
  PetscCallMPI(MPI_Scan(&count, &end, 1, MPIU_INT, MPI_SUM, context->comm));
  *prolongator = (BJDGrouped){.rows = coupling.matrix.rows,
                              .width = fine->count,
                              .firstGroup = end - count,
                              .ownGroups = count};
  PetscCall(Interpolate(fine, aggregates, &scratch, prolongator, coarse));
  PetscCall(BJDArenaRewind(&scratch, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
