#include "solver/problem/singular.h"

static const double impureGrowth = 1e5; /* trial: of a vector's 2-norm beside its B-norm */

/* The inverse is that of B - A / s, with s far beyond the finite eigenvalues, so (B - A / s)^-1 B
   keeps their eigenvectors and wipes out the others. It comes after a projection on the basis,
   which would otherwise magnify what is left of those. */
PetscErrorCode BJDSingularKeepFinite(const BJDProblem *problem, BJDBlock basis, BJDBlock inner,
                                     BJDBlock x)
{
  BJDBlock image;

  PetscFunctionBegin;
  if (!problem->mass.singular || !problem->mass.factor) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockProjectOut(basis, inner, x));
  PetscCall(BJDBlockCreateLike(x, &image));
  PetscCall(BJDOperatorApply(problem->B, x, image));
  PetscCall(BJDPreconditionerApply(&problem->mass.inverse, image, x));
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Orthogonalization hands each vector's share of the null space on to the next, magnified. Only the
   2-norm shows it. */
PetscErrorCode BJDSingularWatch(const BJDProblem *problem, BJDBlock added, PetscReal *usualNorm,
                                PetscBool *impure)
{
  PetscReal norms[BJD_MAX_WIDTH], largest = 0;

  PetscFunctionBegin;
  if (!problem->mass.singular || !problem->hermitian) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockNorms(added, NULL, norms));
  for (PetscInt j = 0; j < added.width; j++) largest = PetscMax(largest, norms[j]);
  if (*usualNorm == 0) *usualNorm = largest;
  if (largest > impureGrowth * *usualNorm) *impure = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It is formed as x - K^-1 (A - value B) x, whose errors are relative to the residual. */
PetscErrorCode BJDSingularPurify(const BJDProblem *problem, const BJDPlan *plan,
                                 BJDProjector *projector, const BJDPair pairs[], BJDBlock x,
                                 BJDBlock Ax, BJDBlock Bx)
{
  BJDComplex ofBx[BJD_MAX_WIDTH], ofX[BJD_MAX_WIDTH], ofR[BJD_MAX_WIDTH];

  PetscFunctionBegin;
  for (PetscInt begin = 0, end; begin < x.width; begin = end) {
    end = BJDBlockRunEnd(x, begin, x.width);
    const BJDBlock run = BJDColumns(x, begin, end), r = BJDColumns(Ax, begin, end);
    for (PetscInt j = 0; j < run.width; j++) {
      const BJDPair *pair = &pairs[begin + j];
      /* At the shift that difference would cancel, and K^-1 B x itself is accurate. */
      ofX[j] = isfinite(pair->key) &&
               cabs(pair->value - plan->shift) >= 10 * BJDPlanOffset(plan, plan->shift);
      ofBx[j] = ofX[j] == 0 ? 1 : -BJDScalarFromComplex(pair->value);
      ofR[j] = -BJDGoalSide(&plan->goal, problem->hermitian);
    }
    PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{r, ofX}, {BJDColumns(Bx, begin, end), ofBx}}, NULL,
                          r, NULL));
    PetscCall(BJDProjectorApply(projector, r, r));
    PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{run, ofX}, {r, ofR}}, NULL, run, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDSingularGuardFactor(const BJDProblem *problem, PetscReal side, PetscInt massless,
                            const BJDFactor *factor, BJDPreconditioner *K)
{
  K->traits.outside = massless > 0 && factor->negatives == massless;
  /* Without an inertia, go by the rule that A is positive where B vanishes. */
  if (massless > 0 || (problem->mass.singular && factor->negatives < 0 && side < 0))
    K->traits.definite = PETSC_FALSE;
  /* Rayleigh-Ritz would feed on the part of a vector that B does not see, unless a minimum
     principle checks it. K^-1 r has no such part if r vanishes on the empty rows of B. */
  if (!K->traits.definite) K->mask = problem->mass.mask;
}

BJDCombination BJDSingularBeyond(const BJDProblem *problem, Mat entries, PetscReal side)
{
  return BJDProblemShift(problem, entries, -side * problem->mass.infinite, side);
}
