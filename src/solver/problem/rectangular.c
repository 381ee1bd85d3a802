#include "solver/problem/rectangular.h"
#include "block/adjoint.h"
#include "block/cross.h"
#include "block/host_rows.h"
#include "solver/problem/large_means.h"

/* trial: the columns that a search multiplies, for each triplet and in any case */
enum { COLUMNS_PER_TRIPLET = 20, LEAST_COLUMNS = 100 };
static const double mostFill = 64; /* trial: of a sparse cross product, over the matrix */
static const double leastSharedColumn =
    16; /* trial: entries for each thread, which pay for its sums */
static const double widestScale = 0x1p400; /* derived: squares of the entries do not overflow */

static PetscErrorCode Centre(const BJDRectangular *r, BJDBlock x)
{
  return r->ones.width ? BJDBlockProjectOut(r->ones, r->ones, x) : PETSC_SUCCESS;
}

PetscErrorCode BJDRectangularApply(const BJDRectangular *r, int from, BJDBlock x, BJDBlock y)
{
  const PetscBool adjoint = (from == BJD_LONG) != r->wide;
  BJDBlock copy = {0};

  PetscFunctionBegin;
  if (adjoint && r->ones.width) {
    PetscCall(BJDBlockCreateLike(x, &copy));
    PetscCall(BJDBlockCopy(x, copy));
    PetscCall(Centre(r, x = copy));
  }
  const PetscErrorCode error = BJDOperatorApply(r->ops[adjoint], x, y);
  PetscCall(BJDBlockDestroy(&copy));
  PetscCall(error);
  if (!adjoint) PetscCall(Centre(r, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Deflate(const BJDRectangular *r, int side, BJDBlock x)
{
  return r->deflated[side].width ? BJDBlockProjectOut(r->deflated[side], r->deflated[side], x)
                                 : PETSC_SUCCESS;
}

/* Each product is deflated, so that its rounding errors are not magnified by the next. */
static PetscErrorCode ApplyCross(void *data, BJDBlock x, BJDBlock y)
{
  const BJDRectangular *r = data;
  const int side = x.space == r->spaces[BJD_LONG];
  BJDBlock image;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreate(r->spaces[!side], x.width, x.single, &image));
  if (r->deflated[side].width) PetscCall(BJDBlockCopy(x, y));
  if (r->deflated[side].width) PetscCall(Deflate(r, side, x = y));
  PetscErrorCode error = BJDRectangularApply(r, side, x, image);
  if (!error) error = Deflate(r, !side, image);
  if (!error) error = BJDRectangularApply(r, !side, image, y);
  PetscCall(BJDBlockDestroy(&image));
  PetscCall(error);
  PetscCall(Deflate(r, side, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With P the centring, T^H T is A^H A - means means^H, or else P A A^H P. */
static PetscErrorCode ApplyCrossInOnePass(void *data, BJDBlock x, BJDBlock y)
{
  const BJDRectangular *r = data;
  BJDDense shares;

  PetscFunctionBegin;
  if (r->wide && r->ones.width) {
    PetscCall(BJDBlockCopy(x, y));
    PetscCall(Centre(r, x = y));
  }
  PetscCall(BJDOperatorApplyCross(r->ops[r->wide], x, y));
  if (r->wide || !r->ones.width) PetscFunctionReturn(Centre(r, y));
  PetscCall(BJDBlockGram(r->means, x, &shares));
  PetscCall(BJDBlockSubtract(r->means, shares, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateCross(const BJDRectangular *r, int side, BJDApplyFn *apply,
                                  BJDOperator **cross)
{
  const BJDOperator *A = r->ops[0];

  PetscCall(BJDOperatorCreateCallback(r->spaces[side], apply, (void *)r, PETSC_TRUE, cross));
  /* On a CPU a sparse product is not cheap enough for a panel, beside the steps that one costs. */
  (*cross)->onPanels =
      BJDOperatorIsArray(A) || (A->aij && A->space->context->device != BJD_DEVICE_CPU);
  (*cross)->callback.inSingle =
      A->aij && r->ops[1]->aij && !r->inOnePass && !r->deflated[side].width && !r->ones.width;
  if (A->onPanels) (*cross)->nonzeros = 2 * A->nonzeros;
  return PETSC_SUCCESS;
}

PetscErrorCode BJDRectangularCreateCross(const BJDRectangular *r, int side, BJDOperator **cross)
{
  return CreateCross(r, side, ApplyCross, cross);
}

static PetscErrorCode Unpose(BJDRectangular *r)
{
  PetscFunctionBegin;
  PetscCall(BJDShiftedReset(&r->shifted));
  PetscCall(BJDOperatorDestroy(&r->A));
  PetscCall(BJDOperatorDestroy(&r->B));
  PetscCall(BJDSpaceDestroy(&r->both));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FormDenseCross(const BJDRectangular *r, Mat *cross)
{
  const PetscBool outer = r->wide && BJDOperatorIsArray(r->ops[0]);

  return BJDOperatorCrossProduct(r->ops[r->wide && !outer], outer, r->means, cross);
}

/* *cross stays NULL if it would fill in. */
static PetscErrorCode FormSparseCross(const BJDRectangular *r, Mat *cross)
{
  const BJDOperator *T = r->ops[r->wide], *adjoint = r->ops[!r->wide];
  double pairs;

  PetscFunctionBegin;
  if (!T->aij || !adjoint->aij || r->ones.width || fmax(T->scale, 1 / T->scale) > widestScale)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDOperatorCountPairs(T, &pairs));
  if (pairs > mostFill * T->nonzeros) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatMatMult(adjoint->aij, T->aij, MAT_INITIAL_MATRIX, PETSC_DEFAULT, cross));
  PetscCall(MatProductClear(*cross));
  PetscCall(MatScale(*cross, T->scale * T->scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDRectangularPoseCross(BJDRectangular *r, BJDCrossForm form)
{
  BJDSpace *space = r->spaces[BJD_SHORT];
  Mat cross = NULL;

  PetscFunctionBegin;
  PetscCall(Unpose(r));
  r->side = BJD_SHORT;
  r->ofValue = 1;
  PetscCall(BJDPhaseBegin(space->context, BJD_PHASE_SETUP));
  if (form != BJD_CROSS_BY_PRODUCTS && r->formsCross) PetscCall(FormDenseCross(r, &cross));
  else if (form == BJD_CROSS_FOR_SMALLEST) PetscCall(FormSparseCross(r, &cross));
  if (cross && form == BJD_CROSS_FOR_LARGEST)
    PetscCall(BJDOperatorCreateForArray(space, space, cross, &r->A));
  else if (cross) PetscCall(BJDOperatorCreate(space, cross, &r->A));
  PetscCall(MatDestroy(&cross));
  PetscCall(BJDPhaseEnd(space->context));
  const PetscBool once = form == BJD_CROSS_FOR_LARGEST && r->inOnePass;
  if (!r->A) PetscCall(CreateCross(r, BJD_SHORT, once ? ApplyCrossInOnePass : ApplyCross, &r->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On this rank's first `rows` rows the one value, and on the others the second. */
static PetscErrorCode CreateDiagonal(MPI_Comm comm, PetscInt rows, PetscInt more,
                                     const PetscScalar values[2], Mat *diagonal)
{
  PetscInt first;

  PetscFunctionBegin;
  PetscCall(MatCreateAIJ(comm, rows + more, rows + more, PETSC_DETERMINE, PETSC_DETERMINE, 1, NULL,
                         0, NULL, diagonal));
  PetscCall(MatGetOwnershipRange(*diagonal, &first, NULL));
  for (PetscInt i = 0; i < rows + more; i++)
    if (values[i >= rows] != 0)
      PetscCall(MatSetValue(*diagonal, first + i, first + i, values[i >= rows], INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*diagonal, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*diagonal, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A nest has each rank's rows of the first block before those of the second. */
PetscErrorCode BJDRectangularPoseAugmented(BJDRectangular *r, int side, PetscReal alpha)
{
  BJDContext *context = r->spaces[side]->context;
  const PetscInt rows = r->spaces[!side]->rows;
  const PetscBool turned = (side == BJD_LONG) != r->wide;
  const PetscReal scale = r->ops[0]->scale;
  Mat blocks[4] = {NULL}, nest, K, mass;
  PetscLayout layout;

  PetscFunctionBegin;
  PetscCall(Unpose(r));
  r->side = side;
  r->ofValue = alpha;
  PetscCall(CreateDiagonal(context->comm, rows, 0, (PetscScalar[]){-alpha / scale, 0}, blocks));
  PetscCall(BJDMatGetAij(r->ops[0]->mat, &blocks[1 + turned]));
  PetscCall(BJDMatCreateAdjoint(context, blocks[1 + turned], &blocks[2 - turned]));
  PetscCall(MatCreateNest(context->comm, 2, NULL, 2, NULL, blocks, &nest));
  PetscCall(MatConvert(nest, MATAIJ, MAT_INITIAL_MATRIX, &K));
  PetscCall(MatDestroy(&nest));
  for (int k = 0; k < 3; k++) PetscCall(MatDestroy(&blocks[k]));
  PetscCall(MatScale(K, scale));
  PetscCall(
      CreateDiagonal(context->comm, rows, r->spaces[side]->rows, (PetscScalar[]){0, 1}, &mass));
  PetscCall(MatGetLayouts(K, &layout, NULL));
  PetscCall(BJDSpaceCreate(context, layout, &r->both));
  PetscCall(BJDOperatorCreate(r->both, K, &r->A));
  PetscCall(BJDOperatorCreate(r->both, mass, &r->B));
  PetscCall(MatDestroy(&K));
  PetscCall(MatDestroy(&mass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDRectangularSplit(const BJDRectangular *r, BJDBlock x, const BJDBlock parts[2])
{
  PetscScalar *column;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(r->both->rows, &column));
  PetscCall(BJDBlockToHost(x, column));
  if (parts[!r->side].width) PetscCall(BJDBlockFromHost(column, parts[!r->side]));
  PetscCall(BJDBlockFromHost(column + r->spaces[!r->side]->rows, parts[r->side]));
  PetscCall(PetscFree(column));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* By the largest entry of one product, whose squares might overflow. */
static PetscErrorCode ChooseScale(BJDOperator *A)
{
  double found[2] = {0, 0}; /* that entry, and whether any is not finite */
  PetscScalar *image;
  PetscReal deviation;
  BJDBlock x, y;

  PetscFunctionBegin;
  BJDOperatorSetScale(A, 1);
  PetscCall(BJDBlockCreateUnitSamples(A->from, 1, &x, &deviation));
  PetscCall(BJDBlockCreate(A->space, 1, PETSC_FALSE, &y));
  PetscCall(BJDOperatorApply(A, x, y));
  PetscCall(PetscMalloc1(A->space->rows, &image));
  PetscCall(BJDBlockToHost(y, image));
  for (PetscInt i = 0; i < A->space->rows; i++) {
    found[0] = fmax(found[0], PetscAbsScalar(image[i]));
    found[1] += PetscIsInfOrNanScalar(image[i]);
  }
  PetscCall(PetscFree(image));
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&y));
  PetscCall(BJDReduce(A->space->context, found, 2, MPI_MAX));
  PetscCheck(found[1] == 0, A->space->context->comm, PETSC_ERR_FP,
             "The matrix holds NaN or infinity, or the operator returned it");
  if (found[0] > 0) BJDOperatorSetScale(A, ldexp(1, PetscMin(-ilogb(found[0] / deviation), 1000)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateOnes(BJDRectangular *r)
{
  BJDSpace *space = r->ops[0]->space;
  PetscScalar *ones;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(space->rows, &ones));
  for (PetscInt i = 0; i < space->rows; i++) ones[i] = 1 / sqrt((double)space->globalRows);
  PetscCall(BJDBlockCreate(space, 1, PETSC_FALSE, &r->ones));
  PetscCall(BJDBlockFromHost(ones, r->ones));
  PetscCall(PetscFree(ones));
  PetscCall(BJDBlockCreate(r->ops[0]->from, 1, PETSC_FALSE, &r->means));
  PetscCall(BJDOperatorApply(r->ops[1], r->ones, r->means));
  PetscCall(BJDBlockNorms(r->means, NULL, &r->meanNorm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A dense cross product that is no larger than the matrix costs as much as a few products for each
   entry in a row of T. */
static PetscErrorCode WeighDenseCross(BJDRectangular *r, PetscBool centers, PetscInt count)
{
  const BJDOperator *A = r->ops[0], *T = r->ops[r->wide];
  const double n = (double)r->spaces[BJD_SHORT]->globalRows;
  double pairs = n * A->nonzeros;

  PetscFunctionBegin;
  r->formsCross = A->onPanels && A->space->context->device == BJD_DEVICE_CPU &&
                  n * n <= A->nonzeros / A->space->context->ranks &&
                  fmax(A->scale, 1 / A->scale) <= widestScale &&
                  !(r->wide && (centers || (!A->aij && A->space->context->ranks > 1)));
  if (r->formsCross && A->aij) PetscCall(BJDOperatorCountPairs(T, &pairs));
  const double columns = (double)(COLUMNS_PER_TRIPLET * count + LEAST_COLUMNS) * (A->aij ? 1 : 4);
  r->formsCross = r->formsCross && pairs <= columns * A->nonzeros;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool SuitsOnePass(const BJDRectangular *r)
{
  const BJDOperator *A = r->ops[0];
  const BJDContext *context = A->space->context;

  return A->aij && r->largest && context->device == BJD_DEVICE_CPU && context->ranks == 1 &&
         fmax(A->scale, 1 / A->scale) <= widestScale &&
         A->nonzeros >=
             leastSharedColumn * context->threads * (double)r->spaces[BJD_SHORT]->globalRows;
}

static PetscErrorCode TakeMatrix(BJDRectangular *r, BJDOperator *A, PetscBool centers,
                                 PetscInt count)
{
  PetscFunctionBegin;
  PetscCall(BJDBlockDestroy(&r->ones));
  PetscCall(BJDBlockDestroy(&r->means));
  PetscCall(BJDOperatorDestroy(&r->ops[1]));
  r->ops[0] = A;
  r->wide = A->from->globalRows > A->space->globalRows;
  r->spaces[r->wide] = A->from;
  r->spaces[!r->wide] = A->space;
  PetscCall(ChooseScale(A));
  if (r->wide) PetscCall(BJDOperatorCreateAdjoint(A, PETSC_FALSE, &r->ops[1]));
  PetscCall(WeighDenseCross(r, centers, count));
  r->inOnePass = SuitsOnePass(r);
  if (!r->wide) PetscCall(BJDOperatorCreateAdjoint(A, r->formsCross || r->inOnePass, &r->ops[1]));
  if (centers) PetscCall(CreateOnes(r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Beside a sample of the centred matrix's Frobenius norm. */
static PetscErrorCode HasLargeMeans(const BJDRectangular *r, PetscBool *large)
{
  PetscReal deviation, norm;
  BJDBlock x, y;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateUnitSamples(r->spaces[BJD_SHORT], 1, &x, &deviation));
  PetscCall(BJDBlockCreate(r->spaces[BJD_LONG], 1, PETSC_FALSE, &y));
  PetscCall(BJDRectangularApply(r, BJD_SHORT, x, y));
  PetscCall(BJDBlockNorms(y, NULL, &norm));
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&y));
  *large = r->meanNorm > largeMeans * norm / deviation;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDRectangularCreate(BJDOperator *A, PetscBool centers, PetscInt count,
                                    PetscBool largest, BJDRectangular **rectangular)
{
  PetscBool large = PETSC_FALSE;
  Mat aij, centred;

  PetscFunctionBegin;
  PetscCall(PetscNew(rectangular));
  BJDRectangular *r = *rectangular;
  r->largest = largest;
  PetscCall(TakeMatrix(r, A, centers, count));
  if (centers && A->onPanels) PetscCall(HasLargeMeans(r, &large));
  if (!large) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDMatGetAij(A->aij ? A->aij : A->mat, &aij));
  PetscCall(BJDMatCentreFullColumns(A->space->context, aij, &centred));
  PetscCall(MatDestroy(&aij));
  PetscCall(BJDOperatorCreateBetween(A->from, A->space, centred, &r->centred));
  PetscCall(MatDestroy(&centred));
  BJDOperatorWant(r->centred, A->wanted);
  PetscCall(TakeMatrix(r, r->centred, centers, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDRectangularDestroy(BJDRectangular **rectangular)
{
  BJDRectangular *r = *rectangular;

  PetscFunctionBegin;
  if (!r) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Unpose(r));
  PetscCall(BJDBlockDestroy(&r->ones));
  PetscCall(BJDBlockDestroy(&r->means));
  PetscCall(BJDOperatorDestroy(&r->ops[1]));
  PetscCall(BJDOperatorDestroy(&r->centred));
  PetscCall(PetscFree(*rectangular));
  PetscFunctionReturn(PETSC_SUCCESS);
}
