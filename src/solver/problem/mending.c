/* Mends eigenvectors of a non-Hermitian problem that a map has brought back. */
#include "block/lapack.h"
#include "precond/serial.h"
#include "solver/problem/problem.h"

static PetscBool HasCopy(BJDPairList list, PetscInt j)
{
  for (PetscInt i = 0; i < list.vectors.width; i++)
    if (i != j && cabs(list.pairs[i].value - list.pairs[j].value) <= BJDResolution(&list.pairs[j]))
      return PETSC_TRUE;
  return PETSC_FALSE;
}

/* At a multiple value itself, the rounding errors of a factorization would turn all its vectors
   into one. A little beside it, the inverse treats them alike. */
PetscErrorCode BJDRecomputeVectors(const BJDProblem *root, PetscBool copies, BJDPairList list)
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
    if (pair->residual <= pair->tolerance || (copies && !HasCopy(list, j))) continue;
    const PetscReal offset =
        copies * nearbyShare * (cabs(pair->value) + root->A->profile.smallestSum);
    const PetscBool spoilt = pair->residual > spoiltShortfall * pair->tolerance;
    PetscCall(BJDSerialFetch(BJDColumns(list.vectors, j, end), z));
    if (pencil.rows)
      PetscCall(BJDSerialEigenvector(&pencil, pair->value + offset, spoilt ? j + 1 : 0, z));
    PetscCall(BJDSerialStore(z, BJDColumns(list.vectors, j, end)));
  }
  PetscCall(BJDSerialDestroy(&pencil));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *angle <- the least singular value of x over the largest; *axes its right singular vectors. */
static PetscErrorCode MeasureAngle(BJDBlock x, PetscReal *angle, BJDDense *axes)
{
  PetscReal *squares;
  BJDDense gram;

  PetscFunctionBegin;
  PetscCall(BJDBlockGram(x, x, &gram));
  PetscCall(BJDDenseEigenHermitian(x.space->context, gram, PETSC_FALSE, &squares, axes));
  *angle = sqrt(PetscMax(squares[0], 0) / squares[x.width - 1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Scales the vectors to the length 1, and sets their residuals. */
static PetscErrorCode TestCopies(const BJDProblem *root, BJDPairList list, PetscBool *passed)
{
  BJDBlock Bx, r;

  PetscFunctionBegin;
  *passed = PETSC_TRUE;
  PetscCall(BJDBlockCreate(root->space, 1, PETSC_FALSE, &Bx));
  PetscCall(BJDBlockCreateLike(Bx, &r));
  for (PetscInt j = 0; j < list.vectors.width; j++) {
    const BJDBlock x = BJDColumns(list.vectors, j, j + 1);
    PetscReal length;
    PetscCall(BJDBlockNorms(x, NULL, &length));
    PetscCall(BJDBlockScale(x, &(BJDComplex){1 / length}, x));
    PetscCall(BJDOperatorApply(root->B, x, Bx));
    PetscCall(BJDTrueResiduals(root, x, Bx, &list.pairs[j], r));
    PetscCall(BJDBlockNorms(r, NULL, &list.pairs[j].residual));
    list.pairs[j].residual *= 2; /* a margin for the final test */
    if (!BJDPairPasses(&list.pairs[j])) *passed = PETSC_FALSE;
  }
  PetscCall(BJDBlockDestroy(&Bx));
  PetscCall(BJDBlockDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A wide similarity makes the vectors of a multiple value nearly parallel. Orthonormal ones replace
   them if they pass the test, as they do not for a defective value. */
static PetscErrorCode Separate(const BJDProblem *root, BJDPairList copies, PetscBool *changed)
{
  const PetscInt count = copies.vectors.width;
  PetscInt independent;
  BJDPairList trial;
  PetscBool passed;
  PetscReal angle;
  BJDDense axes;

  PetscFunctionBegin;
  PetscCall(MeasureAngle(copies.vectors, &angle, &axes));
  if (angle > parallelAngle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDArenaArray(&root->context->arena, count, &trial.pairs));
  PetscCall(PetscArraycpy(trial.pairs, copies.pairs, count));
  PetscCall(BJDBlockCreateLike(copies.vectors, &trial.vectors));
  PetscCall(BJDBlockCopy(copies.vectors, trial.vectors));
  PetscCall(BJDBlockOrthonormalize(trial.vectors, 0, NULL, NULL, &independent));
  PetscCall(BJDBlockRandom(BJDColumns(trial.vectors, independent, count)));
  PetscCall(TestCopies(root, trial, &passed));
  if (!passed && root->space->globalRows <= MOST_DENSE_ROWS) {
    PetscCall(BJDRecomputeVectors(root, PETSC_TRUE, trial));
    PetscCall(BJDBlockOrthonormalize(trial.vectors, 0, NULL, NULL, &independent));
    if (independent == count) PetscCall(TestCopies(root, trial, &passed));
  }
  if (passed) PetscCall(BJDBlockCopy(trial.vectors, copies.vectors));
  if (passed) *changed = PETSC_TRUE;
  PetscCall(BJDBlockDestroy(&trial.vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSeparateCopies(const BJDProblem *root, BJDPairList list, PetscBool *changed)
{
  const BJDPair *pairs = list.pairs;

  PetscFunctionBegin;
  for (PetscInt j = 0, end; j < list.vectors.width; j = end) {
    for (end = j + 1; end < list.vectors.width && !pairs[j].part && !pairs[end].part; end++)
      if (cabs(pairs[end].value - pairs[j].value) > BJDResolution(&pairs[j])) break;
    const BJDPairList copies = {.vectors = BJDColumns(list.vectors, j, end),
                                .pairs = list.pairs + j};
    if (end > j + 1) PetscCall(Separate(root, copies, changed));
  }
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
  BJDDense rotation, mixing;
  BJDBlock axes, Bx, r;
  PetscReal angle;

  PetscFunctionBegin;
  if (pairs[0].part == 2 || pairs[1].part == 1 ||
      cabs(pairs[0].value - pairs[1].value) * pairs[0].mass > 0.2 * tolerance)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MeasureAngle(x, &angle, &rotation));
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
