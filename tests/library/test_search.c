/* The solver's layers below the driver: searches on other operators than A, and kept analyses. */
#include "solver/expand/table.h"
#include "solver/search/search.h"
#include "trial.h"

typedef struct {
  Trial trial;
  BJDContext *context;
  BJDSpace *space;
  BJDOperator *A, *B;
  BJDPreconditioner inverse;
} Bench;

static PetscErrorCode Begin(Kind kind, Bench *bench)
{
  PetscLayout layout;

  PetscFunctionBegin;
  *bench = (Bench){0};
  PetscCall(TrialBegin(kind, 7, "", &bench->trial));
  PetscCall(BJDContextCreate(bench->trial.A, BJD_DEVICE_CPU, &bench->context));
  PetscCall(MatGetLayouts(bench->trial.A, &layout, NULL));
  PetscCall(BJDSpaceCreate(bench->context, layout, &bench->space));
  PetscCall(BJDOperatorCreate(bench->space, bench->trial.A, &bench->A));
  if (bench->trial.B) PetscCall(BJDOperatorCreate(bench->space, bench->trial.B, &bench->B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode End(Bench *bench)
{
  PetscFunctionBegin;
  PetscCall(BJDOperatorDestroy(&bench->A));
  PetscCall(BJDOperatorDestroy(&bench->B));
  PetscCall(BJDSpaceDestroy(&bench->space));
  PetscCall(BJDContextDestroy(&bench->context));
  PetscCall(TrialEnd(&bench->trial));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StopWhenDone(void *context, BJDNext *next)
{
  const BJDRitz *ritz = &((BJDSearch *)context)->ritz;

  *next = ritz->pending && ritz->iteration < 200 ? BJD_NEXT_EXPAND : BJD_NEXT_STOP;
  return PETSC_SUCCESS;
}

/* Block Lanczos for the largest eigenvalues of a callback: `count` of them, or all down to `least`.
   Expects them to be the first `expected` of `values`. */
static PetscErrorCode FindLargest(Bench *bench, BJDApplyFn *apply, PetscInt count, PetscReal least,
                                  PetscInt expected, const PetscReal values[])
{
  BJDProblem problem = {.context = bench->context,
                        .space = bench->space,
                        .hermitian = PETSC_TRUE,
                        .metric = bench->B,
                        .tol = 1e-9};
  BJDPreconditioner identity = {0};
  BJDSearch search;
  PetscInt *order;

  PetscFunctionBegin;
  PetscCall(BJDOperatorCreateCallback(bench->space, apply, bench, PETSC_TRUE, &problem.A));
  PetscCall(BJDOperatorSurvey(problem.A));
  const PetscReal scale = problem.A->scale;
  const BJDPlan plan = {
      .goal = {BJD_LARGEST_REAL, .radius = INFINITY, .reach = -least * scale, .count = count},
      .strictness = 1,
      .expansion = &BJDDavidson,
      .blockSize = 8,
      .guards = 4,
      .restart = {.keep = 20, .limit = 52}};
  PetscCall(BJDPreconditionerReset(&identity));
  PetscCall(BJDSearchCreate(&problem, &identity, NULL, NULL, (BJDStop){0}, &search));
  PetscCall(BJDSearchAdopt(&search, &plan, PETSC_TRUE));
  PetscCall(BJDExpandRandom(&search.expander, plan.blockSize));
  PetscCall(BJDSearchRun(&search, &(PetscBool){PETSC_TRUE}, StopWhenDone, &search));
  const BJDFound *found = &search.basis.found;
  Expect(found->count == expected, "%d pairs instead of %d", (int)found->count, (int)expected);
  PetscCall(BJDFoundSort(found, &order));
  for (PetscInt i = 0; i < PetscMin(found->count, expected); i++) {
    const PetscReal value = creal(found->pairs[order[i]].value) / scale;
    Expect(fabs(value - values[i]) < 1e-8 * values[i], "value %d is %.12g, not %.12g", (int)i,
           value, values[i]);
  }
  PetscCall(BJDSearchDestroy(&search));
  PetscCall(BJDOperatorDestroy(&problem.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShiftInvert(void *data, BJDBlock x, BJDBlock y)
{
  Bench *bench = data;

  PetscCall(BJDOperatorApply(bench->B, x, y));
  return BJDPreconditionerApply(&bench->inverse, y, y);
}

static PetscErrorCode ShiftedInverse(void)
{
  const PetscReal shift = -0.25;
  BJDShifted shifted = {0};
  PetscReal values[7];
  BJDFactor *factor;
  Bench bench;

  PetscFunctionBegin;
  PetscCall(Begin(DEFINITE, &bench));
  const BJDCombination sum = {bench.A->aij, bench.B->aij, 1, -shift, 0};
  PetscCall(BJDShiftedBegin(&shifted, bench.space, 0));
  PetscCall(BJDShiftedAnalyze(&shifted, sum, PETSC_TRUE, &factor));
  PetscCall(BJDShiftedFactor(&shifted, factor, sum));
  PetscCall(BJDPreconditionerSetFactor(&bench.inverse, factor, PETSC_TRUE));
  for (PetscInt i = 0; i < 7; i++) values[i] = 1 / (creal(bench.trial.problem.values[i]) - shift);
  PetscCall(FindLargest(&bench, ShiftInvert, 7, -INFINITY, 7, values));
  PetscCall(BJDShiftedReset(&shifted));
  PetscCall(End(&bench));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const BJDInterval damped = {.centre = 7, .radius = 5, .kind = 1};
enum { DEGREE = 6 };

static PetscErrorCode Filter(void *data, BJDBlock x, BJDBlock y)
{
  BJDBlock copy;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(x, &copy));
  PetscCall(BJDBlockCopy(x, copy));
  PetscCall(BJDPolynomialApply(((Bench *)data)->A, damped, DEGREE, &copy));
  PetscCall(BJDBlockCopy(copy, y));
  PetscCall(BJDBlockDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A region without a count ends with the first value beyond it. */
static PetscErrorCode RegionOfPolynomial(void)
{
  PetscReal values[5];
  Bench bench;

  PetscFunctionBegin;
  PetscCall(Begin(HERMITIAN, &bench));
  for (PetscInt i = 0; i < 5; i++)
    values[i] = BJDPolynomial(damped, DEGREE, creal(bench.trial.problem.values[i]));
  PetscCall(FindLargest(&bench, Filter, 0, (values[3] + values[4]) / 2, 5, values));
  PetscCall(End(&bench));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FactorOnce(BJDShifted *shifted, BJDCombination sum, PetscObjectId *id)
{
  BJDFactor *factor;

  PetscFunctionBegin;
  PetscCall(BJDShiftedAnalyze(shifted, sum, PETSC_TRUE, &factor));
  PetscCall(BJDShiftedFactor(shifted, factor, sum));
  Expect(factor->sound, "the factors are unstable");
  PetscCall(PetscObjectGetId((PetscObject)factor->matrix, id));
  PetscCall(BJDShiftedReturn(shifted, &factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeptAnalysis(void)
{
  PetscObjectId first, again, other, later;
  BJDShifted shifted = {0};
  PetscInt below = 0;
  Mat square;
  Bench bench;

  PetscFunctionBegin;
  PetscCall(Begin(HERMITIAN, &bench));
  const Complex *values = bench.trial.problem.values;
  PetscCall(MatMatMult(bench.A->aij, bench.A->aij, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &square));
  PetscCall(BJDShiftedBegin(&shifted, bench.space, 0));
  PetscCall(FactorOnce(&shifted, (BJDCombination){bench.A->aij, NULL, 1, 1, 0}, &first));
  PetscCall(BJDShiftedBegin(&shifted, bench.space, 0));
  PetscCall(FactorOnce(&shifted, (BJDCombination){bench.A->aij, NULL, 2, 1, 0}, &again));
  PetscCall(FactorOnce(&shifted, (BJDCombination){square, NULL, 1, 1, 0}, &other));
  Expect(again == first && other != first, "an analysis does not go with its pattern");
  PetscCall(BJDShiftedCountNegative(
      &shifted, (BJDCombination){bench.A->aij, NULL, 1, -creal(values[3] + values[4]) / 2, 0},
      &below, NULL));
  Expect(below == 4, "a kept analysis counts %d values", (int)below);
  PetscCall(BJDShiftedBegin(&shifted, bench.space, 1e-9));
  Expect(shifted.budget.held == 0, "idle factors exceed the budget");
  PetscCall(FactorOnce(&shifted, (BJDCombination){bench.A->aij, NULL, 1, 1, 0}, &later));
  Expect(later != first, "a factor that did not fit was kept");
  PetscCall(BJDShiftedReset(&shifted));
  PetscCall(MatDestroy(&square));
  PetscCall(End(&bench));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Factors that outlive the set-up serve the next one. */
static PetscErrorCode SecondSolve(void)
{
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(DEFINITE, 7, "-bjd_verify", &t));
  PetscCall(TrialAsk(&t, 4, BJD_TARGET_MAGNITUDE, 3.1));
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  t.sweeps = PETSC_TRUE;
  PetscCall(MatShift(t.A, 1));
  PetscCall(BJDSolve(t.bjd));
  PetscCall(MatShift(t.A, -1));
  PetscCall(BJDSetOperators(t.bjd, t.A, t.B));
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  Expect(!strcmp(t.summary->completeness, "proved"), "it is %s", t.summary->completeness);
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const Test tests[] = {{"shifted_inverse", ShiftedInverse},
                               {"region_of_polynomial", RegionOfPolynomial},
                               {"kept_analysis", KeptAnalysis},
                               {"second_solve", SecondSolve},
                               {NULL, NULL}};
  return RunTests(argc, argv, tests);
}
