/* Where to shift a preconditioner, and building it there. */
#include "solver/policy.h"

#include <petscksp.h>

/* Before any Ritz value is known. end is 0 for the low end and 1 for the high one. */
static PetscReal PoleFromEstimates(const BJDSearch *search, PetscInt end)
{
  const BJDProblem *problem = &search->problem;
  const BJDProfile *profile = &problem->A->profile;
  const BJDSpectrum *spectrum = &search->spectrum;
  /* In these terms the wanted end is the low one. */
  const PetscReal sign = end ? -1 : 1, hair = BJDProblemHair(problem, 0);
  const PetscReal diagonal =
      problem->B ? sign * problem->ratios[end]
                 : sign * (end ? profile->largestDiagonal : profile->smallestDiagonal);
  PetscReal pole = problem->B ? 2 * diagonal : sign * (end ? profile->upper : profile->lower);

  if (spectrum->known) pole = PetscMax(pole, sign * spectrum->ritz[end] - spectrum->residual[end]);
  if (!isfinite(pole)) pole = -profile->norm;
  /* With no sign of a negative eigenvalue, the matrix is likely a stiffness matrix or a Laplacian.
   */
  if (diagonal >= 0 && (!spectrum->known || sign * spectrum->ritz[end] > -hair))
    pole = problem->B ? 0 : PetscMax(0, sign * (end ? profile->upper : profile->lower));
  return sign * (pole - BJDProblemHair(problem, pole));
}

static PetscScalar PoleFromRitzValues(const BJDSearch *search)
{
  const BJDProblem *problem = &search->problem;
  const BJDPair *pairs = search->pairs + search->locked;
  const BJDComplex value = BJDScalarFromComplex(pairs->value);
  const BJDComplex outward = BJDProblemOutward(problem, value);
  const PetscReal along = creal(conj(outward) * value);
  PetscReal spread = 0;

  for (PetscInt j = 0; j < PetscMin(search->window, search->pending + 1); j++)
    spread = PetscMax(spread, cabs(pairs[j].value - value));
  PetscReal step = PetscMin(2 * BJDUncertainty(pairs) + 0.05 * spread, spread + cabs(value));
  /* A rough Ritz value of a stiff matrix says little more than on which side of 0 it lies. */
  if (along < 0) step = PetscMin(step, -along);
  if (problem->hermitian && !problem->B) {
    const PetscReal bound =
        creal(outward) > 0 ? problem->A->profile.upper : -problem->A->profile.lower;
    step = PetscMin(step, PetscMax(bound - along, 0));
  }
  const BJDComplex pole = value + outward * step;
  return BJDScalarFromComplex(pole + outward * BJDProblemHair(problem, pole));
}

PetscScalar BJDChoosePole(const BJDSearch *search)
{
  const BJDProblem *problem = &search->problem;

  if (problem->which == BJD_TARGET_MAGNITUDE)
    return problem->target - BJDProblemHair(problem, problem->target);
  if (search->window) return PoleFromRitzValues(search);
  if (problem->which != BJD_LARGEST_MAGNITUDE)
    return PoleFromEstimates(search, problem->which == BJD_LARGEST_REAL);
  const PetscReal low = PoleFromEstimates(search, 0), high = PoleFromEstimates(search, 1);
  return -low > high ? low : high;
}

static PetscBool AtHermitianEnd(const BJDProblem *problem)
{
  return (PetscBool)(problem->hermitian && problem->which != BJD_TARGET_MAGNITUDE);
}

static PetscErrorCode Assemble(const BJDProblem *problem, PetscScalar pole, Mat *matrix)
{
  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(problem->space->context, BJD_PHASE_PRECONDITIONER));
  PetscCall(
      BJDPencilAssemble(BJDProblemPencil(problem, pole, BJDProblemSide(problem, pole)), matrix));
  if (problem->hermitian) PetscCall(MatSetOption(*matrix, MAT_HERMITIAN, PETSC_TRUE));
  PetscCall(BJDPhaseEnd(problem->space->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A pole that is only estimated may lie inside the spectrum, where inexact preconditioners break
   down. For those, the first estimate stands as long as it is beyond all Ritz values. */
static PetscScalar CautiousPole(const BJDSearch *search)
{
  const BJDMethod *method = &search->method;
  const BJDPair *best = search->pairs + search->locked;

  if (AtHermitianEnd(&search->problem) && method->hasPole &&
      (!search->window ||
       creal(BJDProblemOutward(&search->problem, best->value) * (method->pole - best->value)) > 0))
    return method->pole;
  return BJDChoosePole(search);
}

static void Adopt(BJDMethod *method, PetscScalar pole, PetscBool definite)
{
  method->pole = pole;
  method->hasPole = PETSC_TRUE;
  method->definite = definite;
}

PetscErrorCode BJDUseDiagonal(BJDPolicy *policy)
{
  BJDSearch *search = policy->search;
  const PetscScalar pole = CautiousPole(search);

  PetscFunctionBegin;
  policy->triedDiagonal = PETSC_TRUE;
  PetscCall(BJDPreconditionerSetDiagonal(&search->method.K, search->space,
                                         BJDProblemPencil(&search->problem, pole, 1)));
  Adopt(&search->method, pole, PETSC_TRUE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UsePC(BJDPolicy *policy, PC pc, const char **failure)
{
  BJDSearch *search = policy->search;
  const BJDProblem *problem = &search->problem;
  const PetscScalar pole = CautiousPole(search);
  PetscBool shell;
  Mat matrix =
      policy->settings->preconditionerMat ? policy->settings->preconditionerMat : problem->A->mat;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &policy->strongPC, PCLU, PCCHOLESKY, PCGAMG,
                                      PCHYPRE, PCML, PCMG, ""));
  if (BJDProblemHasEntries(problem)) PetscCall(Assemble(problem, pole, &matrix));
  else PetscCall(PetscObjectReference((PetscObject)matrix));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCSHELL, &shell));
  if (shell && BJDProblemHasEntries(problem)) { /* the user's code expects the user's kind of Vec */
    VecType type;
    PetscCall(MatGetVecType(problem->whole ? problem->whole->A->mat : problem->A->mat, &type));
    PetscCall(MatSetVecType(matrix, type));
  }
  const double seconds =
      (policy->strongPC ? 8e-9 : 2e-9) * problem->A->nonzeros / search->space->context->ranks;
  PetscCall(BJDPreconditionerSetPC(&search->method.K, search->space, pc, matrix, 2e-5 + seconds,
                                   failure));
  PetscCall(MatDestroy(&matrix));
  Adopt(&search->method, pole, (PetscBool)(!*failure && AtHermitianEnd(problem)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDUseUserPC(BJDPolicy *policy)
{
  const PC pc = policy->settings->pc;
  const char *failure;
  PetscBool diagonal;
  PCType type;

  PetscFunctionBegin;
  policy->userPCPending = PETSC_FALSE;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCJACOBI, &diagonal));
  if (diagonal && BJDProblemHasEntries(&policy->search->problem)) {
    PetscCall(BJDUseDiagonal(policy));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PCGetType(pc, &type));
  if (policy->search->space->context->ranks > 1 && (!strcmp(type, PCILU) || !strcmp(type, PCICC))) {
    MatSolverType package;
    PetscCall(PCFactorGetMatSolverType(pc, &package));
    PetscCheck(package && strcmp(package, MATSOLVERPETSC) != 0,
               policy->search->space->context->comm, PETSC_ERR_SUP,
               "PETSc's %s runs on one rank only: use -bjd_pc_type bjacobi -bjd_sub_pc_type %s",
               type, type);
  }
  PetscCall(UsePC(policy, pc, &failure));
  PetscCheck(!failure, policy->search->space->context->comm, PETSC_ERR_MAT_LU_ZRPVT,
             "The preconditioner %s %s: choose another -bjd_pc_type, or none", type, failure);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDUseIncomplete(BJDPolicy *policy, PetscBool *usable)
{
  const BJDProblem *problem = &policy->search->problem;
  const char *failure;
  PC pc;

  PetscFunctionBegin;
  policy->triedIncomplete = PETSC_TRUE;
  PetscCall(PCCreate(PetscObjectComm((PetscObject)problem->A->mat), &pc));
  PetscCall(PCSetOptionsPrefix(pc, "bjd_auto_"));
  /* Multigrid is made for the low end of a stiffness matrix; block Jacobi defaults to ILU(0). */
  const PetscBool elliptic =
      (PetscBool)(problem->hermitian && problem->which == BJD_SMALLEST_REAL && BJD_PARTS == 1 &&
                  problem->A->profile.smallestDiagonal > 0 &&
                  policy->search->extremes[0] > -BJDProblemHair(problem, 0));
  PetscCall(PCSetType(pc, elliptic ? PCGAMG : PCBJACOBI));
  PetscCall(UsePC(policy, pc, &failure));
  PetscCall(PCDestroy(&pc));
  *usable = (PetscBool)!failure;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDAnalyzeFactor(BJDPolicy *policy)
{
  BJDSearch *search = policy->search;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(Assemble(&search->problem, BJDChoosePole(search), &matrix));
  PetscCall(BJDFactorAnalyze(search->space, matrix, search->problem.hermitian, &policy->factor));
  if (policy->factor->bytes <= 0.8 * policy->memory) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDNote(&search->choices,
                    "no factorization: it would need %.3g GB per rank, of %.3g GB",
                    1e-9 * policy->factor->bytes, 1e-9 * policy->memory));
  policy->noFactor = PETSC_TRUE;
  PetscCall(BJDFactorDestroy(&policy->factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FactorAt(BJDPolicy *policy, PetscScalar pole)
{
  BJDSearch *search = policy->search;
  BJDFactor *factor = policy->factor;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(Assemble(&search->problem, pole, &matrix));
  PetscCall(BJDFactorCompute(factor, matrix));
  /* Complex factors show no inertia. It is worth a second factorization while no Ritz value shows
   * where the spectrum ends. */
  if (factor->sound && factor->negatives < 0 && AtHermitianEnd(&search->problem) &&
      !search->window) {
    PetscReal amplification;
    PetscCall(BJDCountNegative(search->space, matrix, 0.8 * policy->memory - factor->bytes,
                               &factor->negatives, &amplification));
    if (isinf(amplification)) factor->sound = PETSC_FALSE;
  } else {
    PetscCall(MatDestroy(&matrix));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt LockedBeyond(const BJDSearch *search, PetscScalar pole)
{
  PetscInt count = search->deflated;

  for (PetscInt j = search->deflated; j < search->locked; j++)
    count += BJDProblemRank(&search->problem, search->pairs[j].value) <
             BJDProblemRank(&search->problem, pole);
  return count;
}

/* Moves the pole outward until the factorization is stable and, at an end of a Hermitian spectrum,
   its inertia shows nothing beyond the pole but locked values. */
PetscErrorCode BJDUseFactor(BJDPolicy *policy, PetscBool *usable)
{
  BJDSearch *search = policy->search;
  const BJDProblem *problem = &search->problem;
  const BJDFactor *factor = policy->factor;
  const PetscScalar first = BJDChoosePole(search);
  const PetscScalar outward = problem->which == BJD_TARGET_MAGNITUDE
                                  ? -1
                                  : BJDScalarFromComplex(BJDProblemOutward(problem, first));
  PetscBool definite = AtHermitianEnd(problem);
  PetscReal nudge = BJDProblemHair(problem, first), stride = PetscAbsScalar(first) + nudge;
  PetscScalar pole = first;

  PetscFunctionBegin;
  if (search->window) stride = cabs(first - search->pairs[search->locked].value);
  else if (problem->B)
    stride = PetscMax(stride, 1e-3 * PetscMin(fabs(problem->ratios[0]), fabs(problem->ratios[1])));
  PetscCall(BJDPreconditionerReset(&search->method.K));
  for (PetscInt failures = 0, moves = 0; failures < 4;) {
    PetscCall(FactorAt(policy, pole));
    if (!factor->sound) {
      pole += outward * (nudge *= 100);
      failures++;
    } else if (!definite || factor->negatives <=
                                LockedBeyond(search, pole) + PetscMax(policy->masslessPivots, 0)) {
      break;
    } else if (problem->singularB && policy->masslessPivots < 0) {
      PetscCall(FactorAt(policy, outward * problem->infinite));
      policy->masslessPivots = factor->sound ? PetscMax(factor->negatives, 0) : 0;
    } else if (++moves > 30) {
      definite = PETSC_FALSE;
      pole = first;
    } else {
      pole += outward * (stride *= 3);
    }
  }
  /* Without an inertia, go by the rule that A is positive where B vanishes. */
  if (policy->masslessPivots > 0 ||
      (problem->singularB && factor->negatives < 0 && BJDProblemSide(problem, pole) < 0))
    definite = PETSC_FALSE;
  *usable = factor->sound;
  if (*usable) {
    PetscCall(BJDPreconditionerSetFactor(&search->method.K, policy->factor));
    Adopt(&search->method, pole, definite);
    /* Rayleigh-Ritz would feed on the part of a vector that B does not see, unless a minimum
       principle checks it. K^-1 r has no such part if r vanishes on the empty rows of B. */
    if (!definite && problem->which != BJD_TARGET_MAGNITUDE)
      search->method.K.mask = problem->massMask;
  } else {
    PetscCall(BJDNote(&search->choices, "no factorization: it was unstable at four shifts"));
    policy->noFactor = PETSC_TRUE;
    PetscCall(BJDFactorDestroy(&policy->factor));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves no factor if it is too dear or unstable, or if B proves to be singular. */
static PetscErrorCode TryToFactorMass(BJDPolicy *policy)
{
  BJDSearch *search = policy->search;
  BJDProblem *problem = &search->problem;
  const BJDOperator *B = problem->B;
  const double affordableSeconds = 60;
  BJDPencil pencil = {.B = B->aij, .ofB = B->scale};
  Mat matrix;

  PetscFunctionBegin;
  if (problem->singularB) {
    if (!problem->A->aij) PetscFunctionReturn(PETSC_SUCCESS);
    pencil.A = problem->A->aij;
    pencil.ofA = -problem->A->scale / (1e5 * problem->largestRatio);
  }
  PetscCall(BJDPencilAssemble(pencil, &matrix));
  PetscCall(BJDFactorAnalyze(search->space, matrix, (PetscBool)(B->profile.hermitian && !pencil.A),
                             &policy->massFactor));
  BJDFactor *factor = policy->massFactor;
  if (factor->bytes <= 0.4 * policy->memory && factor->seconds <= affordableSeconds) {
    PetscCall(BJDFactorCompute(factor, matrix));
    if (factor->sound && (pencil.A || factor->amplification * B->profile.smallestSum <= 1e12)) {
      policy->memory -= factor->bytes;
      PetscCall(BJDPreconditionerSetFactor(&search->method.inverseB, factor));
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    problem->singularB = PETSC_TRUE;
  }
  PetscCall(BJDFactorDestroy(&policy->massFactor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFactorMass(BJDPolicy *policy)
{
  const BJDProblem *problem = &policy->search->problem;
  const PetscBool knownSingular = problem->singularB;

  PetscFunctionBegin;
  PetscCall(TryToFactorMass(policy));
  if (problem->singularB != knownSingular) PetscCall(TryToFactorMass(policy));
  PetscFunctionReturn(PETSC_SUCCESS);
}
