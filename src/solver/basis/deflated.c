/* A vector that is orthogonal to deflated eigenvectors of a non-Hermitian problem is only a Schur
   vector. The eigenvector is x + Q c, where (S - value T) c = -Z^H (A - value B) x for A Q = Z S
   and B Q = Z T. */
#include "block/lapack.h"
#include "solver/basis/found.h"

/* trial: deflated vectors beyond it are constraints */
static const double invariantResidual = 1e-4;

/* S and T, and whether A Q lies in the span of B Q. */
static PetscErrorCode Project(const BJDFound *found, const BJDProblem *problem, PetscInt count,
                              BJDDense *S, BJDDense *T, PetscBool *invariant)
{
  const BJDBlock Z = BJDColumns(found->dual, 0, count);
  PetscReal *before, *after;
  BJDBlock image;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&problem->context->arena, Z.width, &before));
  PetscCall(BJDArenaArray(&problem->context->arena, Z.width, &after));
  PetscCall(BJDBlockCreateLike(Z, &image));
  PetscCall(BJDOperatorApply(problem->A, BJDColumns(found->Q, 0, Z.width), image));
  PetscCall(BJDBlockNorms(image, NULL, before));
  PetscCall(BJDBlockGram(Z, image, S));
  PetscCall(BJDBlockGram(Z, BJDColumns(found->BQ, 0, Z.width), T));
  PetscCall(BJDBlockSubtract(BJDColumns(found->range, 0, count), *S, image));
  PetscCall(BJDBlockNorms(image, NULL, after));
  PetscCall(BJDBlockDestroy(&image));
  *invariant = PETSC_TRUE;
  for (PetscInt j = 0; j < Z.width; j++)
    if (after[j] > invariantResidual * (before[j] + invariantResidual * problem->A->profile.norm))
      *invariant = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFoundIsInvariant(const BJDFound *found, const BJDProblem *problem, PetscInt count,
                                   PetscBool *invariant)
{
  BJDDense S, T;

  return Project(found, problem, count, &S, &T, invariant);
}

/* Where the value is also a deflated one, the least solution is taken. */
static PetscErrorCode Solve(BJDContext *context, BJDDense S, BJDDense T, const BJDPair *pair,
                            PetscReal noise, BJDDense *c)
{
  const PetscInt n = S.rows * c->columns;
  BJDDense M, right, left, weights;
  PetscReal *singular;

  PetscFunctionBegin;
  PetscCall(BJDDenseShift(&context->arena, S, T, pair->value, c->columns, &M));
  PetscCall(BJDDenseSingular(context, M, &singular, &right));
  PetscCall(BJDDenseMultiply(&context->arena, M, PETSC_FALSE, right, &left));
  PetscCall(
      BJDDenseMultiply(&context->arena, left, PETSC_TRUE, (BJDDense){c->data, n, 1, n}, &weights));
  for (PetscInt i = 0; i < n; i++)
    weights.data[i] *= singular[i] > noise ? 1 / (singular[i] * singular[i]) : 0;
  PetscCall(BJDDenseMultiply(&context->arena, right, PETSC_FALSE, weights, &weights));
  c->data = weights.data;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFoundUndeflate(const BJDFound *found, const BJDProblem *problem,
                                 BJDPairList *list, PetscBool *invariant)
{
  BJDDense S, T, c;
  BJDBlock r, Bx;

  PetscFunctionBegin;
  PetscCall(Project(found, problem, found->deflated, &S, &T, invariant));
  for (PetscInt j = 0, end; *invariant && j < list->vectors.width; j = end) {
    const BJDPair *pair = &list->pairs[j];
    end = j + 1 + (pair->part == 1);
    const BJDBlock x = BJDColumns(list->vectors, j, end);
    PetscCall(BJDBlockCreateLike(x, &r));
    PetscCall(BJDBlockCreateLike(x, &Bx));
    PetscCall(BJDOperatorApply(problem->B, x, Bx));
    PetscCall(BJDTrueResiduals(problem, x, Bx, pair, r));
    PetscCall(BJDBlockGram(BJDColumns(found->dual, 0, found->deflated), r, &c));
    PetscCall(
        Solve(problem->context, S, T, pair, 10 * PetscMax(pair->tolerance, pair->rounding), &c));
    PetscCall(BJDBlockSubtract(BJDColumns(found->Q, 0, found->deflated), c, x));
    PetscCall(BJDBlockDestroy(&r));
    PetscCall(BJDBlockDestroy(&Bx));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
