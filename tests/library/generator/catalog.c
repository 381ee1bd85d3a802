/* The families, and the sizes of the sparse ones. A new one goes last, so that seeds keep their
   meaning. */
#include "sparse.h"

static const struct {
  const char *name;
  PetscErrorCode (*draw)(Problem *, PetscInt);
  double largeShare; /* of problems with more than 1,000 rows */
} families[] = {{"dense", NULL, 0},
                {"large", DrawLarge, 1},
                {"scaled", DrawScaled, 0.04},
                {"damped", DrawDamped, 0.04},
                {"similar", DrawSimilar, 0.04},
                {"reducible", DrawReducible, 0.04},
                {"circle", DrawCircle, 0},
                {"ties", DrawTies, 0.04},
                {"penalties", DrawPenalties, 0.04},
                {"tiny-masses", DrawTinyMasses, 0.04},
                {"common-null", DrawCommonNull, 0.04},
                {"empty-rows", DrawEmptyRows, 0.04},
                {"flat-band", DrawFlatBand, 0.04},
                {"solids", DrawSolids, 0.4}};

PetscInt FamilyCount(void)
{
  return PETSC_STATIC_ARRAY_LENGTH(families);
}

PetscErrorCode FindFamily(const char *name, PetscInt *family)
{
  PetscFunctionBegin;
  for (*family = 0; *family < FamilyCount(); ++*family)
    if (!strcmp(name, families[*family].name)) PetscFunctionReturn(PETSC_SUCCESS);
  SETERRQ(PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG, "There is no family '%s'", name);
}

PetscErrorCode DrawSparse(Problem *problem)
{
  const PetscInt family = (PetscInt)(problem->seed / FAMILY_SEEDS);

  PetscFunctionBegin;
  PetscCheck(family < FamilyCount(), PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "Seed %u belongs to no family", problem->seed);
  const double n = Chance(problem, families[family].largeShare)
                       ? fmin(LogUniform(problem, 1001, 24000), 20000)
                       : LogUniform(problem, 40, 1000);
  Describe(problem, "%s: ", families[family].name);
  problem->condition = 1;
  PetscCall(families[family].draw(problem, (PetscInt)n));
  if (problem->hasMass) Describe(problem, ", with B");
  MergeEntries(problem);
  if (IsHermitian(problem)) PetscCall(MirrorLowerTriangle(problem));
  for (PetscInt i = 0; i < problem->n && !problem->hasMass; i++)
    PetscCall(AddEntry(problem, i, i, 0, 1));
  PetscCall(Renumber(problem));
  MergeEntries(problem);
  PetscFunctionReturn(PETSC_SUCCESS);
}
