/* Block orthonormalization by repeated Cholesky QR. One pass is one reduction and one update: the
   Gram matrix of the projected block follows from Pythagoras, T^H T - C^H C with C = V^H T. */
#include "base/tuning.h"
#include "block/operator.h"

/* A squared sine below this is lost in the cancellation. */
static const PetscReal unresolved = 1e-12;

/* trial: the most that saved passes may have magnified a loss before a second pass measures it */
static const PetscReal mostDrift = 100;

typedef enum { SOUND, DOUBTED } Standing;

/* From gram = [V T]^H B T, the coefficients that turn [V T] into the new T. A column that seems to
   depend on those before it is projected but serves as no pivot, and the next pass sees what is
   really left of it; if it fails again it is dropped. Rounding errors grow by *growth,
   and the basis's own loss of orthogonality by *inheritance. */
static PetscErrorCode Factor(BJDArena *arena, BJDDense gram, Standing standing[], BJDDense *update,
                             PetscReal *growth, PetscReal *inheritance)
{
  const PetscInt width = gram.columns, fixed = gram.rows - width;
  const BJDDense C = BJDDensePart(gram, 0, 0, fixed, width);
  const BJDDense G = BJDDensePart(gram, fixed, 0, width, width);
  BJDDense S, inverse, images, top;
  PetscBool *isPivot;
  PetscInt kept = 0;

  PetscFunctionBegin;
  PetscCall(BJDDenseMultiply(arena, C, PETSC_TRUE, C, &S));
  for (PetscInt j = 0; j < width; j++)
    for (PetscInt i = 0; i < width; i++) BJD_AT(S, i, j) = BJD_AT(G, i, j) - BJD_AT(S, i, j);
  PetscCall(BJDDenseCreate(arena, gram.rows, width, update));
  PetscCall(BJDDenseCreate(arena, width, width, &images)); /* S times the pivot columns */
  PetscCall(BJDArenaArray(arena, width, &isPivot));
  inverse = BJDDensePart(*update, fixed, 0, width, width);
  *growth = 1;
  for (PetscInt j = 0; j < width; j++) {
    const PetscReal square = PetscRealPart(BJD_AT(G, j, j));
    PetscScalar *column = &BJD_AT(inverse, 0, kept);
    PetscReal remainder = PetscRealPart(BJD_AT(S, j, j)), size = 0;
    for (PetscInt i = 0; i < width; i++) column[i] = i == j;
    for (PetscInt k = 0; k < kept; k++) {
      if (!isPivot[k]) continue;
      const PetscScalar overlap = PetscConj(BJD_AT(images, j, k));
      for (PetscInt i = 0; i < j; i++) column[i] -= overlap * BJD_AT(inverse, i, k);
      remainder -= PetscRealPart(overlap * PetscConj(overlap));
    }
    for (PetscInt i = 0; i <= j; i++)
      size += PetscRealPart(column[i] * PetscConj(column[i]) * BJD_AT(G, i, i));
    isPivot[kept] = (PetscBool)(remainder > unresolved * size);
    if (!(square > 1e-290) || (!isPivot[kept] && standing[j] == DOUBTED)) continue;
    standing[kept] = isPivot[kept] ? standing[j] : DOUBTED;
    if (!isPivot[kept]) remainder = unresolved * size;
    *growth = PetscMax(*growth, size / remainder);
    for (PetscInt i = 0; i <= j; i++) {
      column[i] /= sqrt(remainder);
      for (PetscInt k = j + 1; k < width; k++)
        BJD_AT(images, k, kept) += BJD_AT(S, k, i) * column[i];
    }
    kept++;
  }
  update->columns = inverse.columns = kept;
  PetscCall(BJDDenseMultiply(arena, C, PETSC_FALSE, inverse, &top));
  *inheritance = 0;
  for (PetscInt j = 0; j < kept; j++) {
    PetscReal length = 0;
    for (PetscInt i = 0; i < fixed; i++)
      length += PetscRealPart(BJD_AT(top, i, j) * PetscConj(BJD_AT(top, i, j)));
    *inheritance = PetscMax(*inheritance, PetscMax(length, sqrt(length)));
  }
  BJDDenseScale(top, -1);
  BJDDenseCopy(top, *update);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One pass with the coefficients c turns the error E of the basis into [I, -c]^H E [I, -c]. Over a
   long Arnoldi sequence that can compound to 1, though each c is short. A second pass ends that,
   and its own coefficients, -E c, show how far it has come. */
static void Track(BJDOrthogonality *orthogonality, PetscInt pass, PetscReal first, PetscReal own)
{
  if (!pass) orthogonality->drift += log1p(own * fmin(own, 1));
  else if (pass == 1 && own <= fmax(orthogonality->allowed, roundingFactor) * fmax(first, 0.5))
    orthogonality->drift = 0;
}

/* *known says that `image` holds B times the columns from `fixed` on. With nothing fixed, it takes
   the update of those columns, if the errors of that, eps sqrt(growth), are allowed. */
static PetscErrorCode Repeat(BJDBlock *block, PetscInt fixed, BJDOperator *B, BJDBlock image,
                             PetscBool *known, BJDOrthogonality *orthogonality)
{
  BJDContext *context = block->space->context;
  const BJDArena mark = context->arena;
  const PetscReal before = PetscMax(orthogonality->loss, 4 * PETSC_MACHINE_EPSILON);
  const PetscReal allowed = PetscMax(orthogonality->allowed, before);
  PetscReal loss = INFINITY, growth = 0, inheritance = 0, first = 0;
  Standing *standing;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&context->arena, block->width - fixed, &standing));
  for (PetscInt pass = 0; pass < 6 && loss > allowed && block->width > fixed; pass++) {
    const BJDBlock T = BJDColumns(*block, fixed, block->width);
    const BJDBlock BT = B ? BJDColumns(image, 0, T.width) : T;
    BJDDense gram, update;
    if (B && !*known) PetscCall(BJDOperatorApply(B, T, BT));
    PetscCall(BJDBlockGram(*block, BT, &gram));
    PetscCheck(BJDDenseIsFinite(gram), context->comm, PETSC_ERR_FP,
               "The operator, the preconditioner or a start vector gave NaN or infinity");
    PetscCall(Factor(&context->arena, gram, standing, &update, &growth, &inheritance));
    loss = PetscMax(PETSC_MACHINE_EPSILON * growth, before * inheritance);
    if (!pass) first = inheritance;
    Track(orthogonality, pass, first, inheritance);
    if (!pass && fixed && orthogonality->drift > log(mostDrift)) loss = INFINITY;
    PetscCall(BJDBlockCombine(*block, update, BJDColumns(T, 0, update.columns)));
    *known = B && !fixed && PETSC_MACHINE_EPSILON * sqrt(growth) <= orthogonality->allowed;
    if (*known) PetscCall(BJDBlockCombine(BT, update, BJDColumns(BT, 0, update.columns)));
    block->width = fixed + update.columns;
  }
  if (loss <= allowed) orthogonality->loss = PetscMax(before, loss);
  PetscCall(BJDArenaRewind(&context->arena, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockOrthonormalize(BJDBlock block, PetscInt fixed, BJDOperator *B,
                                      BJDOrthogonality *orthogonality, PetscInt *newWidth)
{
  BJDOrthogonality strictest = {0};
  PetscBool known = PETSC_FALSE;
  BJDBlock image = {0};

  PetscFunctionBegin;
  if (B && block.width > fixed)
    PetscCall(BJDBlockCreate(block.space, block.width - fixed, PETSC_FALSE, &image));
  PetscCall(Repeat(&block, fixed, B, image, &known, orthogonality ? orthogonality : &strictest));
  *newWidth = block.width;
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockOrthonormalizeWithImage(BJDBlock block, PetscInt fixed, BJDOperator *B,
                                               BJDBlock image, PetscBool *known,
                                               BJDOrthogonality *orthogonality, PetscInt *newWidth)
{
  PetscFunctionBegin;
  PetscCall(Repeat(&block, fixed, B, image, known, orthogonality));
  *newWidth = block.width;
  PetscFunctionReturn(PETSC_SUCCESS);
}
