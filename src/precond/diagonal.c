/* Jacobi's preconditioner, on the moduli of the diagonal. */
#include "block/sizes.h"
#include "precond/preconditioner.h"

typedef struct {
  BJDSpace *space;
  double *weights;
} Diagonal;

static PetscErrorCode Apply(void *data, BJDBlock x, BJDBlock y)
{
  return BJDBlockWeigh(x, ((Diagonal *)data)->weights, y);
}

static PetscErrorCode Destroy(void *data)
{
  BJDSpaceReturn(((Diagonal *)data)->space, &((Diagonal *)data)->weights);
  return PetscFree(data);
}

/* diagonal += factor a_ii, and rest += |factor| (the other moduli of row i) */
static PetscErrorCode AddRowData(BJDSpace *space, Mat term, PetscScalar factor,
                                 PetscScalar diagonal[], double rest[])
{
  PetscScalar *own;
  double *sums;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(space->rows, &own, space->rows, &sums));
  if (term) PetscCall(BJDMatGetRowData(term, own, sums));
  for (PetscInt i = 0; i < space->rows; i++) {
    const double modulus = term ? PetscAbsScalar(own[i]) : 1, others = term ? sums[i] - modulus : 0;
    diagonal[i] += term ? factor * own[i] : factor;
    rest[i] += PetscAbsScalar(factor) * (others + 1e-3 * modulus);
  }
  PetscCall(PetscFree2(own, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerSetWeights(BJDPreconditioner *K, BJDSpace *space,
                                           const double weights[])
{
  Diagonal *own;

  PetscFunctionBegin;
  PetscCall(BJDPreconditionerReset(K));
  PetscCall(PetscNew(&own));
  own->space = space;
  *K = (BJDPreconditioner){.traits = {.name = PCJACOBI,
                                      .quality = BJD_PC_ROUGH,
                                      .definite = PETSC_TRUE,
                                      .proven = PETSC_TRUE},
                           .apply = Apply,
                           .destroy = Destroy,
                           .data = own};
  PetscCall(BJDSpaceTakeWeights(space, weights, &own->weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerSetRowSizes(BJDPreconditioner *K, BJDOperator *A)
{
  /* The estimates scatter, so the ordinary rows count as equal. */
  const double ordinary = evenSpread * A->profile.smallestSum;
  double *sizes;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&A->space->context->arena, A->space->rows, &sizes));
  PetscCall(BJDOperatorSampleRows(A, NULL, sizes, NULL, NULL));
  for (PetscInt i = 0; i < A->space->rows; i++) sizes[i] = ordinary / fmax(sizes[i], ordinary);
  PetscCall(BJDPreconditionerSetWeights(K, A->space, sizes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPreconditionerSetDiagonal(BJDPreconditioner *K, BJDSpace *space,
                                            BJDCombination sum)
{
  double *pivots, smallest = INFINITY;
  PetscScalar *diagonal;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(space->context, BJD_PHASE_PRECONDITIONER));
  PetscCall(PetscCalloc2(space->rows, &diagonal, space->rows, &pivots));
  PetscCall(AddRowData(space, sum.A, sum.ofA, diagonal, pivots));
  PetscCall(AddRowData(space, sum.B, sum.ofB, diagonal, pivots));
  /* A pivot far below the rest of its row would only magnify that row. Empty rows take the
     smallest pivot of the others. */
  for (PetscInt i = 0; i < space->rows; i++) {
    pivots[i] = PetscMax(PetscAbsScalar(diagonal[i]), 0.1 * pivots[i]);
    if (pivots[i] > 0) smallest = PetscMin(smallest, pivots[i]);
  }
  PetscCall(BJDReduce(space->context, &smallest, 1, MPI_MIN));
  for (PetscInt i = 0; i < space->rows; i++) pivots[i] = pivots[i] > 0 ? smallest / pivots[i] : 1;
  PetscCall(BJDPreconditionerSetWeights(K, space, pivots));
  PetscCall(PetscFree2(diagonal, pivots));
  PetscCall(BJDPhaseEnd(space->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}
