#include "precond/factor.h"

/* The first that accepts a matrix factors it. The last accepts any. */
static const BJDFactorMethod *const methods[] = {
#if defined(BJD_HAVE_CHOLMOD)
    &BJDFactorCholesky,
#endif
    &BJDFactorSmall,
#if defined(BJD_HAVE_MUMPS)
    &BJDFactorMumps,
#endif
#if defined(PETSC_HAVE_MUMPS)
    &BJDFactorPetscMumps,
#endif
    &BJDFactorGathered,   NULL};

PetscErrorCode BJDFactorAnalyze(BJDSpace *space, Mat matrix, BJDFactorKind kind,
                                BJDFactor **created)
{
  BJDFactor *factor;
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
                        .allowedBytes = INFINITY};
  PetscCall(BJDFactorChoose(factor, methods, &(PetscBool){0}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFactorRenew(BJDFactor *factor, BJDSpace *space, Mat *values)
{
  factor->space = space;
  factor->sound = PETSC_FALSE;
  PetscCall(MatCopy(*values, factor->matrix, SAME_NONZERO_PATTERN));
  return MatDestroy(values);
}

static PetscErrorCode Solve(void *data, BJDBlock x, BJDBlock y)
{
  BJDFactor *factor = data;
  return factor->method->solve(factor, x, y);
}

/* Solves for a random right-hand side, and measures the backward error. Near an eigenvalue that
   solution is huge and hides what small pivots have done, so relaxed factors get a random solution.
 */
static PetscErrorCode TestSolve(BJDFactor *factor)
{
  PetscReal norm, given, solution, residual;
  BJDBlock block;
  Vec x, b, product;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(factor->matrix, &x, &b));
  PetscCall(VecDuplicate(b, &product));
  PetscCall(BJDBlockCreate(factor->space, 1, PETSC_FALSE, &block));
  PetscCall(BJDBlockRandom(block));
  PetscCall(BJDBlockToVec(block, factor->relaxed ? x : b));
  if (factor->relaxed) PetscCall(MatMult(factor->matrix, x, b));
  if (factor->relaxed) PetscCall(BJDBlockFromVec(b, block));
  PetscCall(Solve(factor, block, block));
  PetscCall(BJDBlockToVec(block, x));
  PetscCall(MatMult(factor->matrix, x, product));
  PetscCall(VecAXPY(product, -1, b));
  PetscCall(MatNorm(factor->matrix, NORM_INFINITY, &norm));
  PetscCall(VecNorm(b, NORM_2, &given));
  PetscCall(VecNorm(x, NORM_2, &solution));
  PetscCall(VecNorm(product, NORM_2, &residual));
  factor->amplification = solution / given;
  factor->backwardError = residual / solution;
  factor->sound =
      solution < 1e140 && residual <= (factor->relaxed ? relaxedSolve * given
                                                       : stableSolve * (norm * solution + given));
  PetscCall(BJDBlockDestroy(&block));
  PetscCall(VecDestroy(&product));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFactorCompute(BJDFactor *factor)
{
  BJDSpace *space = factor->space;
  PetscBool failed = PETSC_FALSE;

  PetscFunctionBegin;
  factor->computed = PETSC_TRUE;
  factor->sound = factor->lacksMemory = PETSC_FALSE;
  factor->negatives = -1;
  const int threads = BJDSetBlasThreads(space->context->threads);
  PetscCall(factor->method->compute(factor, &failed));
  BJDSetBlasThreads(threads);
  PetscCall(BJDAny(space->context, &failed));
  if (!failed) PetscCall(TestSolve(factor));
  space->context->account.work += factor->cost.seconds;
  if (factor->tentative && !factor->sound) {
    PetscCall(factor->method->destroy(factor));
    factor->tentative = PETSC_FALSE;
    factor->needsPivots = PETSC_TRUE;
    PetscCall(BJDFactorChoose(factor, methods, &(PetscBool){0}));
    PetscCall(BJDFactorCompute(factor));
  } else if (factor->relaxed && !factor->sound) {
    factor->mayRelax = PETSC_FALSE;
    PetscCall(BJDFactorCompute(factor));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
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
                                        .relaxed = factor->relaxed,
                                        .onKernels = factor->onKernels,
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
  PetscCall(MatDestroy(&factor->matrix));
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(PETSC_SUCCESS);
}
