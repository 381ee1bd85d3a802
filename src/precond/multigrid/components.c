#include "precond/multigrid/components.h"
#include "base/union_find.h"
#include "block/host_rows.h"

/* Joins this rank's rows and ghosts. A row that has a neighbour gets its global number as its
   name, and all else PETSC_MAX_INT. */
static void Join(const BJDHostRows *b, PetscInt first, PetscInt parents[], PetscInt names[])
{
  for (PetscInt i = 0; i < b->rows + b->ghostCount; i++) parents[i] = i, names[i] = PETSC_MAX_INT;
  for (int p = 0; p < 2 && b->parts[p].offsets; p++)
    for (PetscInt i = 0; i < b->rows; i++)
      for (PetscInt k = b->parts[p].offsets[i]; k < b->parts[p].offsets[i + 1]; k++) {
        const PetscInt j = p * b->rows + b->parts[p].columns[k];
        if (j == i || b->parts[p].values[k] == 0) continue;
        BJDJoinSets(parents, i, j);
        names[i] = first + i;
      }
}

/* Spreads the least name over each connected part. */
static PetscErrorCode Spread(const BJDOperator *B, const BJDHostRows *b, PetscInt parents[],
                             PetscInt names[])
{
  PetscSF graph;

  PetscFunctionBegin;
  PetscCall(BJDMatCreateGhostGraph(B->aij, &graph));
  for (PetscBool changed = PETSC_TRUE; changed;) {
    changed = PETSC_FALSE;
    PetscCall(PetscSFBcastBegin(graph, MPIU_INT, names, names + b->rows, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(graph, MPIU_INT, names, names + b->rows, MPI_REPLACE));
    for (PetscInt i = 0; i < b->rows + b->ghostCount; i++) {
      PetscInt *least = &names[BJDSetRoot(parents, i)];
      if (names[i] < *least) *least = names[i], changed = PETSC_TRUE;
    }
    for (PetscInt i = 0; i < b->rows; i++)
      if (names[i] != names[BJDSetRoot(parents, i)])
        names[i] = names[BJDSetRoot(parents, i)], changed = PETSC_TRUE;
    PetscCall(BJDAny(B->space->context, &changed));
  }
  PetscCall(PetscSFDestroy(&graph));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Couples(const BJDHostRows *a, const PetscInt labels[])
{
  for (PetscInt i = 0; i < a->rows; i++)
    for (PetscInt k = a->parts->offsets[i]; labels[i] >= 0 && k < a->parts->offsets[i + 1]; k++) {
      const PetscInt other = labels[a->parts->columns[k]];
      if (other >= 0 && other != labels[i] && a->parts->values[k] != 0) return PETSC_TRUE;
    }
  return PETSC_FALSE;
}

PetscErrorCode BJDFindDirections(const BJDOperator *A, const BJDOperator *B, PetscInt most,
                                 PetscInt *count, PetscInt labels[])
{
  BJDContext *context = B->space->context;
  PetscInt *parents, *names;
  BJDHostRows a, b;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(A->aij, &a));
  PetscCall(BJDMatGetHostRows(B->aij, &b));
  PetscCall(PetscMalloc2(b.rows + b.ghostCount + 1, &parents, b.rows + b.ghostCount + 1, &names));
  Join(&b, B->space->firstRow, parents, names);
  PetscCall(Spread(B, &b, parents, names));
  for (PetscInt i = 0; i < b.rows; i++) labels[i] = -1;
  for (*count = 0; *count <= most; ++*count) {
    PetscInt least = PETSC_MAX_INT;
    for (PetscInt i = 0; i < b.rows; i++)
      if (labels[i] < 0) least = PetscMin(least, names[i]);
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &least, 1, MPIU_INT, MPI_MIN, context->comm));
    if (least == PETSC_MAX_INT) break;
    for (PetscInt i = 0; i < b.rows; i++)
      if (names[i] == least) labels[i] = *count;
  }
  PetscCall(PetscFree2(parents, names));
  PetscBool coupled = *count > 1 && *count <= most && Couples(&a, labels);
  PetscCall(BJDAny(context, &coupled));
  if (!coupled) *count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
