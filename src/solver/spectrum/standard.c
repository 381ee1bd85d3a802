/* B^-1 is Chebyshev's iteration of a fixed degree, and so is linear and Hermitian (Wathen, IMA J.
   Numer. Anal. 7, 1987). */
#include "solver/spectrum/standard.h"
#include "base/tuning.h"
#include "block/lanczos.h"
#include "precond/combination.h"

static const double rangeMargin = 1e-12; /* derived: of the spectrum's size; some rounding levels */
enum { RANGE_LANCZOS_STEPS = 120 };      /* derived: see below */

static BJDInterval Between(PetscReal low, PetscReal high)
{
  return (BJDInterval){(low + high) / 2, (high - low) / 2, 1};
}

/* y <- ofProduct op x + ofX x + ofY y + ofZ z */
static PetscErrorCode Step(BJDOperator *op, const PetscReal factors[4], BJDBlock x, BJDBlock y,
                           BJDBlock z)
{
  BJDComplex columns[4][BJD_PANEL_WIDTH];

  for (int k = 0; k < 4; k++) BJDFill(x.width, factors[k], columns[k]);
  return BJDOperatorStep(op, &(BJDStep){x, y, z, columns[0], columns[1],
                                        factors[2] != 0 ? columns[2] : NULL,
                                        factors[3] != 0 ? columns[3] : NULL});
}

PetscErrorCode BJDStandardFormStep(const BJDStandardForm *form, PetscReal factor, BJDBlock x,
                                   PetscReal ofY, BJDBlock y, PetscReal ofZ, BJDBlock z)
{
  const PetscReal ofProduct = factor / form->range.radius;

  PetscFunctionBegin;
  PetscCall(
      Step(form->S, (PetscReal[]){ofProduct, -ofProduct * form->range.centre, ofY, ofZ}, x, y, z));
  if (form->S != form->A && form->S->aij) form->A->products += x.width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With C the scaled B and b = x / centre, y_(k+1) = w (y_k - C y_k / centre + b) + (1 - w) y_(k-1).
 */
PetscErrorCode BJDStandardFormSolve(const BJDStandardForm *form, BJDBlock x, BJDBlock y)
{
  BJDComplex reciprocal[BJD_PANEL_WIDTH];
  BJDBlock b, iterates[2];

  PetscFunctionBegin;
  if (!form->B) PetscFunctionReturn(BJDBlockCopy(x, y));
  const PetscReal centre = form->ofB.centre, square = PetscSqr(form->ofB.radius / centre);
  BJDFill(x.width, 1 / centre, reciprocal);
  if (form->degree == 1)
    PetscFunctionReturn(BJDBlockMix(1, &(BJDBlockTerm){x, reciprocal}, form->squares, y, NULL));
  PetscCall(BJDBlockCreateLike(x, &b));
  PetscCall(BJDBlockCreateLike(x, &iterates[1 - form->degree % 2]));
  iterates[form->degree % 2] = y;
  PetscCall(BJDBlockMix(1, &(BJDBlockTerm){x, reciprocal}, form->squares, b, NULL));
  PetscCall(BJDBlockCopy(b, iterates[1]));
  PetscReal w = 2;
  for (PetscInt k = 1; k < form->degree; k++) {
    w = 1 / (1 - square * w / 4);
    PetscCall(Step(form->scaledB ? form->scaledB : form->B,
                   (PetscReal[]){-w / centre, w, k > 1 ? 1 - w : 0, w}, iterates[k % 2],
                   iterates[1 - k % 2], b));
  }
  PetscCall(BJDBlockDestroy(&iterates[1 - form->degree % 2]));
  PetscCall(BJDBlockDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyAndSolve(void *data, BJDBlock x, BJDBlock y)
{
  const BJDStandardForm *form = data;
  BJDBlock image;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(x, &image));
  PetscCall(BJDOperatorApply(form->A, x, image));
  PetscCall(BJDStandardFormSolve(form, image, y));
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* diag(factors) op, whose step stays one pass. */
static PetscErrorCode ScaleRows(const BJDOperator *op, const double factors[], BJDOperator **scaled)
{
  PetscScalar *entries;
  Mat copy;
  Vec left;

  PetscFunctionBegin;
  PetscCall(BJDCombinationAssemble(op->space->context,
                                   (BJDCombination){.A = op->aij, .ofA = op->scale}, &copy));
  PetscCall(MatCreateVecs(copy, NULL, &left));
  PetscCall(VecGetArrayWrite(left, &entries));
  for (PetscInt i = 0; i < op->space->rows; i++) entries[i] = factors[i];
  PetscCall(VecRestoreArrayWrite(left, &entries));
  PetscCall(MatDiagonalScale(copy, left, NULL));
  PetscCall(BJDOperatorCreate(op->space, copy, scaled));
  (*scaled)->wanted = op->wanted;
  PetscCall(VecDestroy(&left));
  PetscCall(MatDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseDiagonal(BJDStandardForm *form)
{
  BJDSpace *space = form->A->space;
  PetscScalar *diagonal;
  double *factors;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(space->rows, &diagonal, space->rows, &factors));
  PetscCall(BJDMatGetRowData(form->B->aij, diagonal, factors));
  for (PetscInt i = 0; i < space->rows; i++)
    factors[i] = 1 / (form->B->scale * PetscRealPart(diagonal[i]));
  PetscCall(BJDSpaceTakeWeights(space, factors, &form->squares));
  if (form->degree > 1) PetscCall(ScaleRows(form->B, factors, &form->scaledB));
  else if (form->A->aij) PetscCall(ScaleRows(form->A, factors, &form->S));
  PetscCall(PetscFree2(diagonal, factors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InvertMass(BJDStandardForm *form, PetscReal floor, PetscReal accuracy)
{
  BJDSpectrum spectrum;

  PetscFunctionBegin;
  PetscCall(
      BJDEstimateScaledSpectrum(form->B, form->weights, NULL, RANGE_LANCZOS_STEPS, &spectrum));
  form->ofB = Between(PetscMax(floor, spectrum.bound[0]), spectrum.bound[1]);
  form->degree = form->ofB.radius <= accuracy * form->ofB.centre
                     ? 1
                     : (PetscInt)ceil(acosh(1 / accuracy) / BJDGrowthRate(form->ofB, 0));
  if (form->weights) PetscCall(UseDiagonal(form));
  if (!form->S)
    PetscCall(
        BJDOperatorCreateCallback(form->A->space, ApplyAndSolve, form, PETSC_FALSE, &form->S));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After 120 Lanczos steps a margin of 1% fails with a chance below 1e-10 sqrt(rows) (Kuczynski and
   Wozniakowski, SIAM J. Matrix Anal. Appl. 13, 1992). */
PetscErrorCode BJDStandardFormCreate(BJDOperator *A, BJDOperator *B, const double *weights,
                                     PetscReal floor, PetscReal accuracy, BJDStandardForm *form)
{
  BJDSpectrum spectrum;

  PetscFunctionBegin;
  *form = (BJDStandardForm){.A = A, .B = B, .S = B ? NULL : A, .weights = weights};
  if (B) PetscCall(InvertMass(form, floor, accuracy));
  PetscCall(B ? BJDEstimateSpectrumIn(form->S, B, weights, RANGE_LANCZOS_STEPS, &spectrum)
              : BJDEstimateSpectrum(A, PETSC_FALSE, RANGE_LANCZOS_STEPS, -1, &spectrum));
  if (A->profile.lower >= 0) spectrum.bound[0] = PetscMax(spectrum.bound[0], 0);
  form->range = Between(spectrum.bound[0], spectrum.bound[1]);
  /* A polynomial of a high degree soars just outside. */
  const PetscReal size = fabs(form->range.centre) + form->range.radius;
  form->range.radius += size > 0 ? rangeMargin * size : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDStandardFormDestroy(BJDStandardForm *form)
{
  PetscFunctionBegin;
  if (form->B) {
    BJDSpaceReturn(form->B->space, &form->squares);
    PetscCall(BJDOperatorDestroy(&form->S));
    PetscCall(BJDOperatorDestroy(&form->scaledB));
  }
  *form = (BJDStandardForm){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
