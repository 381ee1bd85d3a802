/* B^-1 by conjugate gradients, scaled by the diagonal of B if that is known. They run to the
   rounding level, where they are as linear as a product. */
#include "solver/certify/certify.h"

static const double solvedShare = 1e-28; /* derived: about eps^2, of r^H D^-1 r */
enum { MOST_MASS_STEPS = 5000 };         /* limit: they serve a condition of about 1e5 */
enum { R, Z, P, IMAGE, BLOCKS };

/* z <- D^-1 r, and squares <- r^H z */
static PetscErrorCode Scale(const BJDMass *mass, const BJDBlock b[BLOCKS], BJDComplex squares[])
{
  PetscCall(BJDBlockWeigh(b[R], mass->weights, b[Z]));
  if (mass->weights) PetscCall(BJDBlockWeigh(b[Z], mass->weights, b[Z]));
  return BJDBlockDots(1, &b[R], b[Z], squares);
}

static PetscErrorCode Iterate(const BJDProblem *problem, const BJDBlock b[BLOCKS], BJDBlock y,
                              PetscBool *solved)
{
  BJDComplex first[BJD_PROBE_COLUMNS], rho[BJD_PROBE_COLUMNS], next[BJD_PROBE_COLUMNS];
  BJDComplex factors[BJD_PROBE_COLUMNS];

  PetscFunctionBegin;
  PetscCall(Scale(&problem->mass, b, first));
  PetscCall(PetscArraycpy(rho, first, y.width));
  PetscCall(BJDBlockCopy(b[Z], b[P]));
  for (PetscInt step = 0; step < MOST_MASS_STEPS && !*solved; step++) {
    PetscCall(BJDOperatorApply(problem->B, b[P], b[IMAGE]));
    PetscCall(BJDBlockDots(1, &b[P], b[IMAGE], factors));
    for (PetscInt j = 0; j < y.width; j++)
      factors[j] = creal(factors[j]) > 0 ? creal(rho[j]) / creal(factors[j]) : 0;
    PetscCall(
        BJDBlockMix(step ? 2 : 1, (BJDBlockTerm[]){{b[P], factors}, {y, NULL}}, NULL, y, NULL));
    for (PetscInt j = 0; j < y.width; j++) factors[j] = -factors[j];
    PetscCall(
        BJDBlockMix(2, (BJDBlockTerm[]){{b[R], NULL}, {b[IMAGE], factors}}, NULL, b[R], NULL));
    PetscCall(Scale(&problem->mass, b, next));
    *solved = PETSC_TRUE;
    for (PetscInt j = 0; j < y.width; j++) {
      if (!(creal(next[j]) <= solvedShare * creal(first[j]))) *solved = PETSC_FALSE;
      factors[j] = creal(rho[j]) > 0 ? creal(next[j]) / creal(rho[j]) : 0;
      rho[j] = next[j];
    }
    PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{b[Z], NULL}, {b[P], factors}}, NULL, b[P], NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSolveMass(const BJDProblem *problem, BJDBlock x, BJDBlock y, PetscBool *failed)
{
  PetscBool solved = PETSC_FALSE;
  BJDBlock blocks[BLOCKS];

  PetscFunctionBegin;
  if (!problem->B || *failed) PetscFunctionReturn(BJDBlockCopy(x, y));
  for (int k = 0; k < BLOCKS; k++) PetscCall(BJDBlockCreateLike(x, &blocks[k]));
  PetscCall(BJDBlockCopy(x, blocks[R]));
  PetscCall(Iterate(problem, blocks, y, &solved));
  *failed = !solved;
  for (int k = 0; k < BLOCKS; k++) PetscCall(BJDBlockDestroy(&blocks[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
