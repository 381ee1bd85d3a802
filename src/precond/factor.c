#include "precond/factor.h"
#include "direct/tree.h"

static const double countRarity = 1e-5;  /* derived: see the test of a count below */
enum { COUNT_STEPS = 24 };               /* limit: of that test */
static const double stableSolve = 1e-9;  /* trial: the backward error of a solve */
static const double relaxedSolve = 1e-3; /* trial: backward error that serves to precondition */
enum { STRICT_REFINEMENTS = 2 };         /* limit */

PetscLogEvent BJD_Factor;

/* The first that accepts a matrix factors it. The last accepts any. */
static const BJDFactorMethod *const methods[] = {&BJDFactorCholesky, &BJDFactorDirect,
#if defined(BJD_HAVE_MUMPS)
                                                 &BJDFactorMumps,
#endif
                                                 &BJDFactorGathered};

PetscErrorCode BJDFactorAnalyze(BJDSpace *space, Mat matrix, BJDFactorKind kind, double bytes,
                                const BJDFactor *like, BJDFactor **created)
{
  BJDFactor *factor;
  PetscBool accepted = PETSC_FALSE;
  MatInfo info;

  PetscFunctionBegin;
  PetscCall(PetscNew(&factor));
  *created = factor;
  PetscCall(MatGetInfo(matrix, MAT_GLOBAL_SUM, &info));
  *factor = (BJDFactor){.space = space,
                        .matrix = matrix,
                        .strict = kind == BJD_FACTOR_STRICT,
                        .symmetric = kind >= BJD_FACTOR_SYMMETRIC,
                        .definite = kind == BJD_FACTOR_DEFINITE,
                        .nonzeros = info.nz_used,
                        .tree = like ? BJDDirectTreeShare(like->tree) : NULL,
                        .allowedBytes = bytes};
  for (const BJDFactorMethod *const *method = methods; !accepted; method++) {
    factor->method = *method;
    factor->onKernels = factor->cholesky = PETSC_FALSE;
    PetscCall(factor->method->analyze(factor, &accepted));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFactorRenew(BJDFactor *factor, BJDSpace *space, Mat *values)
{
  factor->space = space;
  factor->sound = PETSC_FALSE;
  PetscCall(MatCopy(*values, factor->matrix, SAME_NONZERO_PATTERN));
  return MatDestroy(values);
}

/* Iterative refinement of each column. */
static PetscErrorCode SolveStrictly(BJDFactor *factor, BJDBlock x, BJDBlock y)
{
  Vec negated, sum, step;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(factor->matrix, &sum, &negated));
  PetscCall(VecDuplicate(sum, &step));
  for (PetscInt j = 0; j < x.width; j++) {
    const BJDBlock column = BJDColumns(y, j, j + 1);
    PetscCall(BJDBlockToVec(BJDColumns(x, j, j + 1), negated));
    PetscCall(VecScale(negated, -1));
    PetscCall(VecZeroEntries(sum));
    for (int pass = 0; pass <= STRICT_REFINEMENTS; pass++) {
      PetscCall(MatMultAdd(factor->matrix, sum, negated, step));
      PetscCall(BJDBlockFromVec(step, column));
      PetscCall(factor->method->solve(factor, column, column));
      PetscCall(BJDBlockToVec(column, step));
      PetscCall(VecAXPY(sum, -1, step));
    }
    PetscCall(BJDBlockFromVec(sum, column));
  }
  PetscCall(VecDestroy(&negated));
  PetscCall(VecDestroy(&sum));
  PetscCall(VecDestroy(&step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(void *data, BJDBlock x, BJDBlock y)
{
  BJDFactor *factor = data;
  return factor->strict ? SolveStrictly(factor, x, y) : factor->method->solve(factor, x, y);
}

/* One column, for the tests of a factor. */
typedef struct {
  BJDBlock block;
  Vec x, b, product;
} Sample;

/* x <- F^-1 b for the factors F, and then b <- b - A x, whose norm that is. */
static PetscErrorCode Advance(BJDFactor *factor, const Sample *s, PetscReal *residual)
{
  PetscFunctionBegin;
  PetscCall(BJDBlockFromVec(s->b, s->block));
  PetscCall(Solve(factor, s->block, s->block));
  PetscCall(BJDBlockToVec(s->block, s->x));
  PetscCall(MatMult(factor->matrix, s->x, s->product));
  PetscCall(VecAXPY(s->b, -1, s->product));
  PetscCall(VecNorm(s->b, NORM_2, residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A small backward error does not certify a count, since it may be large beside the small rows. But
   if E = I - A F^-1 has a spectral radius below 1, no matrix between A and F is singular, and their
   inertias agree. Otherwise E has a left eigenvector u of length 1 with |E^k b| >= |u^H b|, and for
   a random b the chance that this is below some small number is about that number. The test solve
   has given E b, which mostly settles it. */
static PetscErrorCode TestCount(BJDFactor *factor, const Sample *s, PetscReal residual)
{
  PetscReal former[] = {INFINITY, INFINITY};

  PetscFunctionBegin;
  for (int step = 0; step < COUNT_STEPS && residual > countRarity && residual < former[0] / 4;
       step++) {
    former[0] = former[1], former[1] = residual;
    PetscCall(Advance(factor, s, &residual));
  }
  if (!(residual <= countRarity)) factor->negatives = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for a random right-hand side, and measures the backward error. Near an eigenvalue that
   solution is huge and hides what small pivots have done, so relaxed factors get a random solution.
 */
static PetscErrorCode TestSolve(BJDFactor *factor)
{
  PetscReal norm, given, solution, residual;
  Sample s;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(factor->matrix, &s.x, &s.b));
  PetscCall(VecDuplicate(s.b, &s.product));
  PetscCall(BJDBlockCreate(factor->space, 1, PETSC_FALSE, &s.block));
  PetscCall(BJDBlockRandom(s.block));
  PetscCall(BJDBlockToVec(s.block, factor->relaxed ? s.x : s.b));
  if (factor->relaxed) PetscCall(MatMult(factor->matrix, s.x, s.b));
  PetscCall(VecNorm(s.b, NORM_2, &given));
  PetscCall(Advance(factor, &s, &residual));
  PetscCall(MatNorm(factor->matrix, NORM_INFINITY, &norm));
  PetscCall(VecNorm(s.x, NORM_2, &solution));
  factor->amplification = solution / given;
  factor->backwardError = residual / solution;
  factor->sound =
      solution < 1e140 && residual <= (factor->relaxed ? relaxedSolve * given
                                                       : stableSolve * (norm * solution + given));
  /* Positive pivots alone make Cholesky's factor, which is stable however the rows are scaled. */
  if (!factor->sound || factor->relaxed) factor->negatives = -1;
  else if (factor->negatives > 0) PetscCall(TestCount(factor, &s, residual));
  PetscCall(BJDBlockDestroy(&s.block));
  PetscCall(VecDestroy(&s.product));
  PetscCall(VecDestroy(&s.x));
  PetscCall(VecDestroy(&s.b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFactorCompute(BJDFactor *factor)
{
  BJDSpace *space = factor->space;
  PetscBool failed = PETSC_FALSE;

  PetscFunctionBegin;
  factor->computed = PETSC_TRUE;
  factor->sound = factor->lacksMemory = factor->stopped = PETSC_FALSE;
  factor->negatives = -1;
  const int threads = BJDSetBlasThreads(space->context->threads);
  PetscCall(PetscLogEventBegin(BJD_Factor, 0, 0, 0, 0));
  PetscCall(factor->method->compute(factor, &failed));
  PetscCall(PetscLogEventEnd(BJD_Factor, 0, 0, 0, 0));
  BJDSetBlasThreads(threads);
  PetscCall(BJDAny(space->context, &failed));
  if (!failed) PetscCall(TestSolve(factor));
  space->context->account.work += factor->cost.seconds;
  if (factor->relaxed && !factor->sound && !factor->stopped) {
    factor->mayRelax = PETSC_FALSE;
    PetscCall(BJDFactorCompute(factor));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The random vector of the test solve has a share of about rows^-1/2 in the worst direction. */
PetscReal BJDFactorDistance(const BJDFactor *factor, PetscInt rows, PetscBool *clear)
{
  const PetscReal growth = factor->amplification * sqrt((double)rows);
  const PetscReal distance = growth > 0 ? fmax(1 / growth - factor->backwardError, 0) : 0;
  const PetscBool unknown = !factor->computed || factor->stopped || factor->lacksMemory;

  *clear = unknown || (factor->sound && distance > 100 * factor->backwardError);
  return unknown ? -1 : distance;
}

PetscErrorCode BJDPreconditionerSetFactor(BJDPreconditioner *K, BJDFactor *factor,
                                          PetscBool definite)
{
  PetscFunctionBegin;
  PetscCall(BJDPreconditionerReset(K));
  *K = (BJDPreconditioner){.apply = Solve, .data = factor};
  K->traits = (BJDPreconditionerTraits){.name = factor->symmetric ? PCCHOLESKY : PCLU,
                                        .quality = BJD_PC_EXACT,
                                        .definite = definite,
                                        .proven = definite && !factor->negatives,
                                        .counted = factor->negatives >= 0,
                                        .relaxed = factor->relaxed,
                                        .onKernels = factor->onKernels,
                                        .cholesky = factor->cholesky,
                                        .columnSeconds = factor->cost.columnSeconds};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFactorRelease(BJDFactor *factor)
{
  if (!factor->method->release) return PETSC_SUCCESS;
  factor->computed = factor->sound = PETSC_FALSE;
  return factor->method->release(factor);
}

PetscErrorCode BJDFactorDestroy(BJDFactor **destroyed)
{
  BJDFactor *factor = *destroyed;

  PetscFunctionBegin;
  if (!factor) PetscFunctionReturn(PETSC_SUCCESS);
  if (factor->data) PetscCall(factor->method->destroy(factor));
  BJDDirectTreeRelease(&factor->tree);
  PetscCall(MatDestroy(&factor->matrix));
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(PETSC_SUCCESS);
}
