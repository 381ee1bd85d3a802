/* Mends eigenvectors of a non-Hermitian problem that a map has brought back. */
#include "block/lapack.h"
#include "precond/serial.h"
#include "solver/problem/problem.h"

PetscErrorCode BJDRecomputeVectors(const BJDProblem *root, BJDPairList list)
{
  BJDSerial pencil;
  BJDComplex *z;

  PetscFunctionBegin;
  if (!BJDSerialFits(root->shifted, root->A, root->B)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDSerialGather(root->shifted, root->A, root->B, &pencil));
  PetscCall(BJDArenaArray(&root->context->arena, pencil.rows, &z));
  for (PetscInt j = 0, end; j < list.vectors.width; j = end) {
    const BJDPair *pair = &list.pairs[j];
    end = j + 1 + (pair->part == 1);
    if (pair->residual <= pair->tolerance) continue;
    PetscCall(BJDSerialFetch(BJDColumns(list.vectors, j, end), z));
    if (pencil.rows)
      PetscCall(BJDSerialEigenvector(&pencil, pair->value,
                                     pair->residual > spoiltShortfall * pair->tolerance, z));
    PetscCall(BJDSerialStore(z, BJDColumns(list.vectors, j, end)));
  }
  PetscCall(BJDSerialDestroy(&pencil));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The two vectors of a defective value are nearly parallel. Where the test on the user's problem
   cannot tell their values apart, these become their mean, and the second vector leans towards the
   rest of the invariant subspace as far as that test allows. */
PetscErrorCode BJDSpreadCopies(const BJDProblem *root, BJDPair pairs[2], BJDBlock x,
                               PetscBool *changed)
{
  const BJDComplex mean = BJDScalarFromComplex((pairs[0].value + pairs[1].value) / 2);
  const PetscReal tolerance = PetscMin(pairs[0].tolerance, pairs[1].tolerance);
  PetscReal lengths[2], residuals[2];
  BJDDense gram, rotation, mixing;
  BJDBlock axes, Bx, r;
  PetscReal *squares;

  PetscFunctionBegin;
  if (pairs[0].part == 2 || pairs[1].part == 1 ||
      cabs(pairs[0].value - pairs[1].value) * pairs[0].mass > 0.2 * tolerance)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockGram(x, x, &gram));
  PetscCall(BJDDenseEigenHermitian(root->context, gram, PETSC_FALSE, &squares, &rotation));
  const PetscReal angle = sqrt(PetscMax(squares[0], 0) / squares[1]);
  if (angle > parallelAngle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreateLike(x, &axes));
  PetscCall(BJDBlockCreateLike(x, &Bx));
  PetscCall(BJDBlockCreateLike(x, &r));
  PetscCall(BJDBlockCombine(x, rotation, axes));
  PetscCall(BJDBlockNorms(axes, NULL, lengths));
  PetscCall(BJDOperatorApply(root->B, axes, Bx));
  PetscCall(BJDTrueResiduals(root, axes, Bx, (BJDPair[]){{.value = mean}, {.value = mean}}, r));
  PetscCall(BJDBlockNorms(r, NULL, residuals));
  const PetscReal lean = PetscMin(0.3 * tolerance * lengths[0] / residuals[0], 1);
  if (lengths[0] > 0 && lean > 4 * angle && residuals[1] < 0.5 * tolerance * lengths[1]) {
    PetscCall(BJDDenseCreate(&root->context->arena, 2, 2, &mixing));
    BJD_AT(mixing, 1, 0) = BJD_AT(mixing, 1, 1) = 1 / lengths[1];
    BJD_AT(mixing, 0, 1) = lean / lengths[0];
    PetscCall(BJDBlockCombine(axes, mixing, x));
    for (PetscInt j = 0; j < 2; j++) pairs[j].value = mean, pairs[j].part = 0;
    *changed = PETSC_TRUE;
  }
  PetscCall(BJDBlockDestroy(&axes));
  PetscCall(BJDBlockDestroy(&Bx));
  PetscCall(BJDBlockDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}
