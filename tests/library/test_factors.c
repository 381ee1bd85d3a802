/* The counts that the owner of factors makes, and the methods that take a matrix of all ranks. */
#include "drafts.h"
#include "precond/shifted.h"

#include <sched.h>

typedef struct {
  BJDContext *context;
  BJDSpace *space;
  BJDShifted shifted;
} Owner;

static PetscErrorCode BeginOwner(Mat A, Owner *owner)
{
  PetscLayout layout;

  *owner = (Owner){0};
  PetscCall(MatGetLayouts(A, &layout, NULL));
  PetscCall(BJDContextCreate(A, BJD_DEVICE_CPU, &owner->context));
  PetscCall(BJDSpaceCreate(owner->context, layout, &owner->space));
  return BJDShiftedBegin(&owner->shifted, owner->space, 0);
}

static PetscErrorCode EndOwner(Owner *owner)
{
  PetscCall(BJDShiftedReset(&owner->shifted));
  PetscCall(BJDSpaceDestroy(&owner->space));
  return BJDContextDestroy(&owner->context);
}

/* A count is right in any units, and near an eigenvalue. */
static PetscErrorCode TryCounts(const DraftFamily *family, uint32_t seed)
{
  Draft whole = {.stream = {.seed = seed}, .kind = BJD_DIRECT_HERMITIAN}, d = whole;
  PetscInt count;
  double *values, *units;
  Owner owner;

  PetscFunctionBegin;
  PetscCall(family->draw(PETSC_COMM_SELF, &whole));
  PetscCall(DraftFinish(&whole));
  PetscCall(FindEigenvalues(whole.A, &values));
  PetscCall(family->draw(PETSC_COMM_WORLD, &d));
  PetscCall(DraftFinish(&d));
  PetscCall(BeginOwner(d.A, &owner));
  for (int side = -1; side < 2; side += 2) {
    const double point = values[3 * d.n / 4] + side * 1e-10;
    PetscCall(BJDShiftedCountNegative(
        &owner.shifted, (BJDCombination){.A = d.A, .ofA = 1, .ofB = -point}, &count, NULL));
    Expect(count == CountBelow(d.n, values, point), "%s: a count of %d beside a value",
           family->name, (int)count);
  }
  PetscCall(ChangeUnits(&d, 1e6, &units));
  PetscCall(
      BJDShiftedCountNegative(&owner.shifted, (BJDCombination){.A = d.A, .ofA = 1}, &count, NULL));
  Expect(count == CountBelow(d.n, values, 0), "%s: a count of %d in other units", family->name,
         (int)count);
  PetscCall(EndOwner(&owner));
  PetscCall(PetscFree(values));
  PetscCall(PetscFree(units));
  PetscCall(MatDestroy(&whole.A));
  PetscCall(MatDestroy(&d.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last matrix has a null space of 36 dimensions, in which rounding errors pick the signs. Its
   backward error is small all the same. */
static PetscErrorCode Counts(void)
{
  Draft d = {.kind = BJD_DIRECT_HERMITIAN};
  BJDFactor *factor;
  Owner owner;

  PetscFunctionBegin;
  for (const DraftFamily *f = draftFamilies; f < draftFamilies + DRAFT_FAMILIES; f++)
    if (f->first <= BJD_DIRECT_HERMITIAN) PetscCall(TryCounts(f, 1));
  PetscCall(DraftBegin(PETSC_COMM_WORLD, 40, 40, &d));
  for (int rank = 0; rank < 4; rank++) {
    PetscScalar u[40];
    for (int i = 0; i < 40; i++) u[i] = DraftEntry(&d);
    for (int k = 0; k < 40 * 40; k++)
      PetscCall(
          DraftAdd(&d, k / 40, k % 40, (rank % 2 ? 1 : -1) * u[k / 40] * PetscConj(u[k % 40])));
  }
  PetscCall(DraftFinish(&d));
  const BJDCombination sum = {.A = d.A, .ofA = 1};
  PetscCall(BeginOwner(d.A, &owner));
  PetscCall(BJDShiftedAnalyze(&owner.shifted, sum, PETSC_TRUE, &factor));
  PetscCall(BJDShiftedFactor(&owner.shifted, factor, sum));
  Expect(factor->sound && factor->negatives == -1,
         "a singular matrix is sound (%d) with a count of %d", (int)factor->sound,
         (int)factor->negatives);
  PetscCall(EndOwner(&owner));
  PetscCall(MatDestroy(&d.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Factors and tests a matrix of all ranks. With no bytes to spare on rank 0, they leave it to
 * MUMPS. */
static PetscErrorCode ExpectSound(const Draft *d, BJDFactorKind kind, double bytes,
                                  PetscBool mayRelax, PetscInt count)
{
  cpu_set_t before, after;
  BJDFactor *factor;
  Owner owner;

  PetscFunctionBegin;
  Expect(!sched_getaffinity(0, sizeof before, &before), "no cores");
  PetscCall(BeginOwner(d->A, &owner));
  PetscCall(PetscObjectReference((PetscObject)d->A));
  PetscCall(BJDFactorAnalyze(owner.space, d->A, kind, bytes, NULL, &factor));
  Expect((factor->method == &BJDFactorDirect) == (PetscGlobalSize == 1 || bytes > 0) ||
             PetscGlobalSize > MOST_GATHERING_RANKS,
         "another method has taken %g bytes", bytes);
  factor->allowedBytes = INFINITY;
  factor->mayRelax = mayRelax;
  PetscCall(BJDFactorCompute(factor));
  Expect(factor->sound && factor->relaxed == mayRelax && factor->negatives == count,
         "kind %d in %g bytes: sound %d, relaxed %d, count %d", (int)kind, bytes,
         (int)factor->sound, (int)factor->relaxed, (int)factor->negatives);
  Expect(!sched_getaffinity(0, sizeof after, &after) && CPU_EQUAL(&before, &after),
         "the rank has kept other cores");
  PetscCall(BJDFactorDestroy(&factor));
  PetscCall(EndOwner(&owner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Methods(void)
{
  Draft d = {.kind = BJD_DIRECT_HERMITIAN};

  PetscFunctionBegin;
  PetscCall(ShiftedCube(PETSC_COMM_WORLD, &d));
  PetscCall(DraftFinish(&d));
  for (int roomy = 0; roomy < 2; roomy++) {
    PetscCall(
        ExpectSound(&d, BJD_FACTOR_SYMMETRIC, roomy ? INFINITY : 0, PETSC_FALSE, CountInCube()));
    PetscCall(ExpectSound(&d, BJD_FACTOR_GENERAL, roomy ? INFINITY : 0, PETSC_FALSE, -1));
  }
  PetscCall(MatDestroy(&d.A));
  PetscCall(AddFlatBand(PETSC_COMM_WORLD, 48, 1e-5, &d));
  PetscCall(DraftFinish(&d));
  PetscCall(ExpectSound(&d, BJD_FACTOR_SYMMETRIC, INFINITY, PETSC_TRUE, -1));
  PetscCall(MatDestroy(&d.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A count that is stopped, in its analysis or after that, is unknown. It spoils no later one. */
static PetscErrorCode Stops(void)
{
  Draft d = {.kind = BJD_DIRECT_HERMITIAN};
  BJDDefiniteness definite;
  PetscReal amplification;
  PetscInt count;
  Owner owner;

  PetscFunctionBegin;
  PetscCall(ShiftedCube(PETSC_COMM_WORLD, &d));
  PetscCall(DraftFinish(&d));
  PetscCall(BeginOwner(d.A, &owner));
  const BJDCombination sum = {.A = d.A, .ofA = 1};
  for (int round = 0; round < 4; round++) {
    owner.context->stop.ask = round % 2 ? NULL : SayStop;
    PetscCall(BJDShiftedCountNegative(&owner.shifted, sum, &count, &amplification));
    PetscCall(BJDShiftedTestDefinite(&owner.shifted, sum, &definite));
    Expect(count == (round % 2 ? CountInCube() : -1) && (amplification > 0) == round % 2 &&
               definite == (round % 2 ? BJD_DEFINITE_NO : BJD_DEFINITE_UNKNOWN),
           "round %d: a count of %d, definiteness %d", round, (int)count, (int)definite);
  }
  PetscCall(EndOwner(&owner));
  PetscCall(MatDestroy(&d.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Test tests[] = {{"counts", Counts}, {"methods", Methods}, {"stops", Stops}, {NULL, NULL}};
  return RunTests(argc, argv, tests);
}
