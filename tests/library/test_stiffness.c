/* Cholesky factors and multigrid on the kernels, and the solves that rest on them. */
#include "precond/multigrid/cycle.h"
#include "precond/shifted.h"
#include "trial.h"

/* Cubes of bars, with a diagonal in each face and body, held by springs at x = 0. */
typedef struct {
  PetscInt length, side, bodies;
  PetscInt stride; /* node p has the number p stride modulo their count */
  PetscReal spring;
} Truss;

static PetscErrorCode AddBar(Mat A, const PetscInt ends[2], const PetscInt direction[3])
{
  PetscScalar k[6][6];

  for (int a = 0; a < 6; a++)
    for (int b = 0; b < 6; b++)
      k[a][b] = (a / 3 == b / 3 ? 1.0 : -1.0) * (double)(direction[a % 3] * direction[b % 3]);
  return MatSetValuesBlocked(A, 2, ends, 2, ends, k[0], ADD_VALUES);
}

/* With its rigid-body modes attached. */
static PetscErrorCode CreateTruss(Truss t, Mat *A)
{
  const PetscInt n = t.side, nodes = t.bodies * t.length * n * n;
  PetscInt first, end;
  MatNullSpace modes;
  Vec places;

  PetscFunctionBegin;
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, 3 * nodes, 3 * nodes));
  PetscCall(MatSetBlockSize(*A, 3));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocation(*A, 45, NULL));
  PetscCall(MatMPIAIJSetPreallocation(*A, 45, NULL, 45, NULL));
  PetscCall(MatCreateVecs(*A, &places, NULL));
  PetscCall(VecGetOwnershipRange(places, &first, &end));
  for (PetscInt p = first / 3; p < end / 3; p++) {
    const PetscInt x[3] = {p / n / n % t.length, p / n % n, p % n}, number = p * t.stride % nodes;
    for (PetscInt a = 0, row = 3 * number; a < 3; a++, row++) {
      PetscCall(VecSetValue(places, row, (double)x[a], INSERT_VALUES));
      if (!x[0]) PetscCall(MatSetValue(*A, row, row, t.spring, ADD_VALUES));
    }
    for (int e = 1; e < 8; e++) {
      const PetscInt d[3] = {e >> 2, e >> 1 & 1, e & 1};
      if (x[0] + d[0] < t.length && x[1] + d[1] < n && x[2] + d[2] < n)
        PetscCall(AddBar(
            *A, (PetscInt[]){number, (p + (d[0] * n + d[1]) * n + d[2]) * t.stride % nodes}, d));
    }
  }
  PetscCall(VecAssemblyBegin(places));
  PetscCall(VecAssemblyEnd(places));
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatNullSpaceCreateRigidBody(places, &modes));
  PetscCall(MatSetNearNullSpace(*A, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscCall(VecDestroy(&places));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  BJDContext *context;
  BJDSpace *space;
  BJDOperator *A;
  BJDPreconditioner K;
} Bench;

static PetscErrorCode Begin(Truss truss, Bench *bench)
{
  PetscEnum device = (PetscEnum)BJD_DEVICE_CPU;
  PetscLayout layout;
  Mat A;

  PetscFunctionBegin;
  *bench = (Bench){0};
  PetscCall(CreateTruss(truss, &A));
  PetscCall(PetscOptionsGetEnum(NULL, NULL, "-bjd_device",
                                (const char *[]){"auto", "cpu", "cuda", "hybrid", "", "", NULL},
                                &device, NULL));
  PetscCall(MatGetLayouts(A, &layout, NULL));
  PetscCall(BJDContextCreate(A, (BJDDevice)device, &bench->context));
  PetscCall(BJDSpaceCreate(bench->context, layout, &bench->space));
  PetscCall(BJDOperatorCreate(bench->space, A, &bench->A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode End(Bench *bench)
{
  PetscCall(BJDPreconditionerReset(&bench->K));
  PetscCall(BJDOperatorDestroy(&bench->A));
  PetscCall(BJDSpaceDestroy(&bench->space));
  return BJDContextDestroy(&bench->context);
}

/* *left <- the largest share of a random error that so many steps e <- e - K^-1 A e leave. The
   columns straddle two panels. */
static PetscErrorCode Contract(const Bench *bench, PetscInt width, int steps, PetscReal *left)
{
  PetscReal before[BJD_MAX_WIDTH], after[BJD_MAX_WIDTH] = {0};
  BJDComplex minusOne[BJD_MAX_WIDTH];
  BJDBlock e, wider;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < width; j++) minusOne[j] = -1;
  PetscCall(BJDBlockCreate(bench->space, width, PETSC_FALSE, &e));
  PetscCall(BJDBlockCreate(bench->space, width + 11, PETSC_FALSE, &wider));
  const BJDBlock z = BJDColumns(wider, 11, 11 + width);
  PetscCall(BJDBlockRandom(e));
  PetscCall(BJDBlockNorms(e, NULL, before));
  for (int step = 0; step < steps; step++) {
    PetscCall(BJDOperatorApply(bench->A, e, z));
    PetscCall(BJDPreconditionerApply(&bench->K, z, z));
    PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{e, NULL}, {z, minusOne}}, NULL, e, after));
  }
  *left = 0;
  for (PetscInt j = 0; j < width; j++)
    if (!(after[j] <= *left * before[j])) *left = after[j] / before[j];
  PetscCall(BJDBlockDestroy(&e));
  PetscCall(BJDBlockDestroy(&wider));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With one interface, with bodies that ranks share or hold alone, with no locality, and with ranks
   that have no rows. */
static PetscErrorCode Cholesky(void)
{
  const Truss trusses[] = {{12, 7, 1, 1, 1}, {3, 3, 5, 1, 1}, {6, 6, 1, 67, 1}, {1, 1, 1, 1, 1}};

  PetscFunctionBegin;
  for (const Truss *t = trusses; t < trusses + PETSC_STATIC_ARRAY_LENGTH(trusses); t++) {
    BJDShifted shifted = {0};
    BJDFactor *factor;
    Bench bench;
    PetscCall(Begin(*t, &bench));
    const BJDCombination sum = {.A = bench.A->aij, .ofA = 1},
                         indefinite = {.A = sum.A, .ofA = 1, .ofB = -1.5};
    PetscCall(BJDShiftedBegin(&shifted, bench.space, 0));
    PetscCall(BJDShiftedAnalyzeDefinite(&shifted, sum, &factor));
    PetscCall(BJDShiftedFactor(&shifted, factor, indefinite));
    Expect(!factor->sound || factor->negatives > 0, "an indefinite matrix passes for definite");
    PetscCall(BJDShiftedFactor(&shifted, factor, sum));
    Expect(factor->sound && !factor->negatives, "a definite matrix does not");
    PetscCall(BJDPreconditionerSetFactor(&bench.K, factor, PETSC_TRUE));
    for (PetscInt width = 1; width < 24; width += 7) {
      PetscReal left = NAN;
      PetscCall(Contract(&bench, width, 1, &left));
      Expect(left < 1e-11, "truss %d: a solve of %d columns errs by %g", (int)(t - trusses),
             (int)width, left);
    }
    PetscCall(BJDShiftedReset(&shifted));
    PetscCall(End(&bench));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Cycle(void)
{
  BJDNumbering numbering;
  const char *failure;
  BJDModes modes;
  BJDBlock rotations, x, y;
  MatNullSpace attached;
  const Vec *vectors;
  BJDDense gram;
  PetscReal left = NAN;
  Bench bench;

  PetscFunctionBegin;
  PetscCall(Begin((Truss){16, 16, 1, 1, 1}, &bench));
  PetscCall(BJDFindNumbering(bench.A, 1, &numbering));
  Expect(numbering.components == 3 && !numbering.byComponent && numbering.balanced, "%d components",
         (int)numbering.components);
  PetscCall(MatGetNearNullSpace(bench.A->mat, &attached));
  PetscCall(MatNullSpaceGetVecs(attached, NULL, NULL, &vectors));
  PetscCall(BJDBlockCreate(bench.space, 3, PETSC_FALSE, &rotations));
  for (int j = 0; j < 3; j++)
    PetscCall(BJDBlockFromVec(vectors[3 + j], BJDColumns(rotations, j, j + 1)));
  PetscCall(BJDModesCreate(bench.A, NULL, numbering, PETSC_TRUE, NULL, rotations, &modes));
  PetscCall(BJDBlockDestroy(&rotations));
  PetscCall(BJDPreconditionerSetMultigrid(&bench.K, bench.space,
                                          (BJDCombination){.A = bench.A->aij, .ofA = 1}, &modes,
                                          INFINITY, &failure));
  Expect(!failure, "no multigrid: %s", failure ? failure : "");
  PetscCall(Contract(&bench, 19, 20, &left));
  Expect(left < 5e-3, "20 cycles leave %g", left); /* 0.05 without the rotations */
  PetscCall(BJDBlockCreate(bench.space, 2, PETSC_FALSE, &x));
  PetscCall(BJDBlockCreateLike(x, &y));
  PetscCall(BJDBlockRandom(x));
  PetscCall(BJDPreconditionerApply(&bench.K, x, y));
  PetscCall(BJDBlockGram(x, y, &gram));
  Expect(PetscAbsScalar(BJD_AT(gram, 0, 1) - PetscConj(BJD_AT(gram, 1, 0))) <
             1e-5 * PetscRealPart(BJD_AT(gram, 0, 0)),
         "the cycle is not symmetric");
  PetscCall(BJDBlockDestroy(&x));
  PetscCall(BJDBlockDestroy(&y));
  PetscCall(End(&bench));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJD bjd, Mat A, Mat B, PetscReal *lowest, const BJDSummary **summary)
{
  PetscScalar value;

  PetscFunctionBegin;
  PetscCall(BJDSetOperators(bjd, A, B));
  PetscCall(BJDSetDimensions(bjd, 1, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(BJDSetFromOptions(bjd));
  PetscCall(BJDSolve(bjd));
  PetscCall(BJDGetSummary(bjd, summary));
  PetscCall(BJDGetEigenvalue(bjd, 0, &value, NULL));
  Expect(!strcmp((*summary)->reason, "converged"), "it ends with %s", (*summary)->reason);
  *lowest = PetscRealPart(value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A slender body bends, which only the rotations show to the coarse levels. */
static PetscErrorCode ModesFollowTheRows(void)
{
  const BJDSummary *summary;
  PetscReal lowest[2];
  Mat A, B;

  PetscFunctionBegin;
  PetscCall(CreateTruss((Truss){150, 4, 1, 1201, 1}, &A));
  PetscCall(CreateDiagonal(A, 1, 1, &B));
  for (int cramped = 0; cramped < 2; cramped++) {
    BJD bjd;
    PetscCall(BJDCreate(PETSC_COMM_WORLD, &bjd));
    PetscCall(BJDSetPartition(bjd, BJD_PARTITION_AUTO, BJD_REORDER_BFS));
    if (cramped) PetscCall(BJDSetMaxMemory(bjd, 0.002));
    PetscCall(Solve(bjd, A, B, &lowest[cramped], &summary));
    Expect(!strcmp(summary->pc, cramped ? "multigrid" : "cholesky"), "it takes %s", summary->pc);
    Expect(summary->matvecs < 300, "it takes %d products", (int)summary->matvecs);
    PetscCall(BJDDestroy(&bjd));
  }
  Expect(fabs(lowest[1] / lowest[0] - 1) < 1e-6, "%g by multigrid, %g by a factor", lowest[1],
         lowest[0]);
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const Test tests[] = {{"cholesky", Cholesky},
                               {"cycle", Cycle},
                               {"modes_follow_the_rows", ModesFollowTheRows},
                               {NULL, NULL}};
  return RunTests(argc, argv, tests);
}
