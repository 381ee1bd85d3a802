#include "precond/multigrid/hierarchy.h"
#include "block/lanczos.h"
#include "precond/multigrid/aggregate.h"

static const double leastCoarsening = 1.5; /* trial: of the rows */
static const double densestLevel = 4;      /* trial: of the finest level's nonzeros */
/* trial: of the diagonal; single precision would drown in less */
static const double coarsestLift = 1e-5;
enum { COARSEST_ROWS = 600, RADIUS_LANCZOS_STEPS = 12 }; /* trial */

/* matrix <- D matrix D with a unit diagonal, and modes <- D^-1 modes. D is 0 on an empty row. */
static PetscErrorCode Equilibrate(Mat matrix, BJDModes *modes, Vec *D)
{
  PetscScalar *entries;
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(matrix, D, NULL));
  PetscCall(MatGetDiagonal(matrix, *D));
  PetscCall(VecGetLocalSize(*D, &rows));
  PetscCall(VecGetArray(*D, &entries));
  for (PetscInt i = 0; i < rows; i++) {
    const double root = sqrt(PetscAbsScalar(entries[i]));
    entries[i] = root > 0 ? 1 / root : 0;
    for (PetscInt j = 0; j < modes->count; j++)
      modes->vectors[(size_t)i * modes->count + j] *= root;
  }
  PetscCall(VecRestoreArray(*D, &entries));
  PetscCall(MatDiagonalScale(matrix, *D, *D));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lift makes the matrix of a free body regular. */
static PetscErrorCode FactorCoarsest(BJDLevel *level, Mat matrix, double bytes,
                                     const char **failure)
{
  Mat lifted;

  PetscFunctionBegin;
  PetscCall(BJDCombinationAssemble(level->space->context,
                                   (BJDCombination){.A = matrix, .ofA = 1, .lift = coarsestLift},
                                   &lifted));
  PetscCall(
      BJDFactorAnalyze(level->space, lifted, BJD_FACTOR_DEFINITE, bytes, NULL, &level->factor));
  if (level->factor->cost.bytes > bytes || level->factor->cost.seconds > cheapSeconds) {
    *failure = "the matrix does not coarsen";
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BJDFactorCompute(level->factor));
  if (!level->factor->sound || level->factor->negatives > 0)
    *failure = "the matrix is not definite";
  PetscCall(BJDPreconditionerSetFactor(&level->inverse, level->factor, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlaceMatrix(BJDLevel *level, Mat matrix)
{
  BJDSpectrum spectrum;

  PetscFunctionBegin;
  PetscCall(BJDOperatorCreate(level->space, matrix, &level->A));
  level->A->profile = (BJDProfile){.lower = -INFINITY, .upper = INFINITY};
  PetscCall(BJDEstimateSpectrum(level->A, PETSC_TRUE, RADIUS_LANCZOS_STEPS, -1, &spectrum));
  level->radius = spectrum.bound[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* P = (I - 4 / (3 radius) A) tentative, and the coarse matrix is P^H A P. */
static PetscErrorCode Coarsen(BJDLevel *level, BJDGrouped *tentative, BJDModes *modes, Mat *coarse)
{
  BJDContext *context = level->space->context;
  const Mat A = level->A->mat;
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  BJDGrouped smoothed, image, projected;
  PetscLayout layout;
  Mat P, R;
  Vec D;

  PetscFunctionBegin;
  PetscCall(BJDGroupedMultiply(context, A, tentative, -4 / (3 * level->radius), 1, &smoothed));
  PetscCall(BJDGroupedMultiply(context, A, &smoothed, 1, 0, &image));
  PetscCall(BJDGroupedToMat(comm, &smoothed, &P));
  PetscCall(BJDGroupedDestroy(&smoothed));
  PetscCall(MatHermitianTranspose(P, MAT_INITIAL_MATRIX, &R));
  PetscCall(BJDGroupedMultiply(context, R, &image, 1, 0, &projected));
  PetscCall(BJDGroupedDestroy(&image));
  PetscCall(BJDGroupedToMat(comm, &projected, coarse));
  PetscCall(BJDGroupedDestroy(&projected));
  PetscCall(Equilibrate(*coarse, modes, &D));
  PetscCall(MatDiagonalScale(P, NULL, D));
  PetscCall(MatDiagonalScale(R, D, NULL));
  PetscCall(VecDestroy(&D));

  PetscCall(PetscNew(&level->coarser));
  PetscCall(MatGetLayouts(*coarse, &layout, NULL));
  PetscCall(BJDSpaceCreate(context, layout, &level->coarser->space));
  PetscCall(BJDOperatorCreateBetween(level->coarser->space, level->space, P, &level->P));
  PetscCall(BJDOperatorCreateBetween(level->space, level->coarser->space, R, &level->R));
  PetscCall(MatDestroy(&P));
  PetscCall(MatDestroy(&R));
  context->account.work +=
      coarseningSeconds * PetscSqr(BJD_PARTS) * level->A->nonzeros / context->totalThreads;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the matrix and the modes by those of a coarser level, if it adds one. */
static PetscErrorCode Descend(BJDLevel *level, Mat *matrix, BJDModes *modes)
{
  BJDContext *context = level->space->context;
  BJDGrouped tentative;
  BJDModes coarse;

  PetscFunctionBegin;
  PetscCall(BJDAggregate(context, *matrix, modes, &tentative, &coarse));
  PetscCall(BJDModesDestroy(modes));
  *modes = coarse;
  double rows = (double)(coarse.nodeCount * coarse.count);
  PetscCall(BJDReduce(context, &rows, 1, MPI_SUM));
  if (rows > 0 && leastCoarsening * rows <= (double)level->space->globalRows) {
    PetscCall(PlaceMatrix(level, *matrix));
    PetscCall(MatDestroy(matrix));
    PetscCall(Coarsen(level, &tentative, modes, matrix));
  }
  PetscCall(BJDGroupedDestroy(&tentative));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeWeights(BJDSpace *space, Vec D, double **weights)
{
  const PetscScalar *entries;
  double *real;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(space->rows, &real));
  PetscCall(VecGetArrayRead(D, &entries));
  for (PetscInt i = 0; i < space->rows; i++) real[i] = PetscRealPart(entries[i]);
  PetscCall(VecRestoreArrayRead(D, &entries));
  PetscCall(BJDSpaceTakeWeights(space, real, weights));
  PetscCall(PetscFree(real));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDHierarchyBuild(BJDSpace *space, Mat *matrix, BJDModes *modes, double bytes,
                                 BJDHierarchy *hierarchy, const char **failure)
{
  BJDLevel *level = &hierarchy->finest;
  Vec D;

  PetscFunctionBegin;
  *hierarchy = (BJDHierarchy){.finest.space = space};
  *failure = NULL;
  PetscCall(Equilibrate(*matrix, modes, &D));
  PetscCall(TakeWeights(space, D, &hierarchy->weights));
  PetscCall(VecDestroy(&D));
  for (; !*failure; level = level->coarser) {
    if (level->space == space || level->space->globalRows > COARSEST_ROWS)
      PetscCall(Descend(level, matrix, modes));
    if (!level->coarser) break;
    if (level->A->nonzeros > densestLevel * hierarchy->finest.A->nonzeros)
      *failure = "its coarse levels fill in";
  }
  if (!*failure) PetscCall(FactorCoarsest(level, *matrix, bytes, failure));
  PetscCall(MatDestroy(matrix));
  PetscCall(BJDModesDestroy(modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDHierarchyDestroy(BJDHierarchy *hierarchy)
{
  PetscFunctionBegin;
  BJDSpaceReturn(hierarchy->finest.space, &hierarchy->weights);
  for (BJDLevel *level = &hierarchy->finest, *coarser; level; level = coarser) {
    coarser = level->coarser;
    PetscCall(BJDFactorDestroy(&level->factor));
    PetscCall(BJDOperatorDestroy(&level->A));
    PetscCall(BJDOperatorDestroy(&level->P));
    PetscCall(BJDOperatorDestroy(&level->R));
    if (level == &hierarchy->finest) continue;
    PetscCall(BJDSpaceDestroy(&level->space));
    PetscCall(PetscFree(level));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
