/* -directions: the participation factors and effective masses, their table and their part of the
   report. */
#include "app/common/report.h"
#include "app/solve/solve.h"

PetscErrorCode FetchParticipation(SolveRun *run)
{
  Directions *directions = &run->directions;

  PetscFunctionBegin;
  if (!directions->count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1((size_t)run->pairCount * directions->count + 1, &directions->factors));
  PetscCall(PetscCalloc1(directions->count, &directions->masses));
  PetscCall(BJDGetParticipation(run->bjd, directions->count, directions->vectors,
                                directions->factors, directions->masses));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DirectionsReset(Directions *directions)
{
  PetscFunctionBegin;
  for (PetscInt d = 0; d < directions->count; d++) PetscCall(VecDestroy(&directions->vectors[d]));
  PetscCall(PetscFree(directions->vectors));
  PetscCall(PetscFree(directions->factors));
  PetscCall(PetscFree(directions->masses));
  *directions = (Directions){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscScalar Factor(const SolveRun *run, PetscInt mode, PetscInt d)
{
  return run->directions.factors[(size_t)mode * run->directions.count + d];
}

static double EffectiveMass(const SolveRun *run, PetscInt mode, PetscInt d)
{
  return PetscSqr(PetscAbsScalar(Factor(run, mode, d)));
}

static double Sum(const SolveRun *run, PetscInt d)
{
  double sum = 0;

  for (PetscInt i = 0; i < run->pairCount; i++) sum += EffectiveMass(run, i, d);
  return sum;
}

/* NaN for a direction without mass. */
static double Share(const SolveRun *run, PetscInt d)
{
  return run->directions.masses[d] > 0 ? Sum(run, d) / run->directions.masses[d] : NAN;
}

static void PrintHeading(const SolveRun *run, const char *title)
{
  printf("\n%s\n%5s", title, "#");
  for (PetscInt d = 0; d < run->directions.count; d++)
    printf("  %9s %-3" PetscInt_FMT, "direction", d + 1);
}

void PrintParticipation(const SolveRun *run)
{
  const PetscInt count = run->directions.count;

  PrintHeading(run, PetscDefined(USE_COMPLEX) ? "Modulus of the participation factor"
                                              : "Participation factor");
  for (PetscInt i = 0; i < run->pairCount; i++) {
    printf("\n%5" PetscInt_FMT, i + 1);
    for (PetscInt d = 0; d < count; d++)
      printf("  %13.6e", PetscDefined(USE_COMPLEX) ? PetscAbsScalar(Factor(run, i, d))
                                                   : PetscRealPart(Factor(run, i, d)));
  }
  printf("\n");
  PrintHeading(run, "Effective mass");
  for (PetscInt i = 0; i < run->pairCount; i++) {
    printf("\n%5" PetscInt_FMT, i + 1);
    for (PetscInt d = 0; d < count; d++) printf("  %13.6e", EffectiveMass(run, i, d));
  }
  printf("\n%5s", "sum");
  for (PetscInt d = 0; d < count; d++) printf("  %13.6e", Sum(run, d));
  printf("\n%5s", "whole");
  for (PetscInt d = 0; d < count; d++) printf("  %13.6e", (double)run->directions.masses[d]);
  printf("\n%5s", "share");
  for (PetscInt d = 0; d < count; d++)
    if (isnan(Share(run, d))) printf("  %13s", "-");
    else printf("  %12.2f%%", 100 * Share(run, d));
  printf("\n");
}

static json_t *FactorJson(PetscScalar factor)
{
  json_t *real = JsonNumber(PetscRealPart(factor));

  return PetscDefined(USE_COMPLEX) ? json_pack("[oo]", real, JsonNumber(PetscImaginaryPart(factor)))
                                   : real;
}

json_t *ParticipationJson(const SolveRun *run)
{
  json_t *factors = json_array(), *masses = json_array();
  json_t *wholes = json_array(), *shares = json_array();

  for (PetscInt i = 0; i < run->pairCount; i++) {
    json_t *ownFactors = json_array(), *ownMasses = json_array();
    for (PetscInt d = 0; d < run->directions.count; d++) {
      ownFactors = JsonAppend(ownFactors, FactorJson(Factor(run, i, d)));
      ownMasses = JsonAppend(ownMasses, JsonNumber(EffectiveMass(run, i, d)));
    }
    factors = JsonAppend(factors, ownFactors);
    masses = JsonAppend(masses, ownMasses);
  }
  for (PetscInt d = 0; d < run->directions.count; d++) {
    wholes = JsonAppend(wholes, JsonNumber(run->directions.masses[d]));
    shares = JsonAppend(shares, JsonNumber(Share(run, d)));
  }
  return json_pack("{so so so so}", "participation", factors, "effective_mass", masses,
                   "total_mass", wholes, "effective_mass_share", shares);
}
