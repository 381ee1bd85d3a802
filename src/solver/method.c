/* The correction solver, the precision and the sizes that go with a preconditioner. */
#include "solver/policy.h"

PetscErrorCode BJDPolicyCheckSettings(const BJDPolicy *policy)
{
  const BJDProblem *problem = &policy->search->problem;
  const BJDInner inner = policy->settings->inner;
  const MPI_Comm comm = problem->space->context->comm;

  PetscFunctionBegin;
  PetscCheck(inner != BJD_INNER_MINRES || problem->hermitian, comm, PETSC_ERR_ARG_INCOMP,
             "MINRES needs a Hermitian problem: use -bjd_inner gmres, or drop -bjd_inner");
  if (inner != BJD_INNER_CHEBYSHEV) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!problem->B && problem->which != BJD_TARGET_MAGNITUDE, comm, PETSC_ERR_ARG_INCOMP,
             "Chebyshev corrections serve only the ends of the spectrum, without a mass matrix: "
             "use -bjd_inner minres or gmres, or drop -bjd_inner");
  PetscCheck(!policy->userPC, comm, PETSC_ERR_ARG_INCOMP,
             "Chebyshev corrections take no preconditioner: drop -bjd_pc_type or -bjd_inner");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ChooseInner(BJDPolicy *policy)
{
  const BJDProblem *problem = &policy->search->problem;
  BJDMethod *method = &policy->search->method;
  const PetscBool exterior = (PetscBool)(problem->which != BJD_TARGET_MAGNITUDE);
  const PetscBool plain =
      (PetscBool)(BJDPreconditionerIsIdentity(&method->K) && !policy->userPCPending);
  const PetscBool polynomial = (PetscBool)(plain && exterior && !problem->B &&
                                           policy->nearlyHermitian && !policy->noChebyshev);
  const PetscBool arnoldi =
      (PetscBool)(BJDPreconditionerIsIdentity(&method->K) && exterior && !problem->hermitian &&
                  !policy->noArnoldi && (!problem->B || method->inverseB.factor));
  const PetscBool strong = (PetscBool)(method->K.factor || (method->K.pc && policy->strongPC));
  BJDInner inner = policy->settings->inner;

  if (inner == BJD_INNER_AUTO) {
    if (polynomial) inner = BJD_INNER_CHEBYSHEV;
    else if (arnoldi || policy->wholeSpace) inner = BJD_INNER_DAVIDSON;
    else if (strong && (problem->hermitian || !exterior || problem->nearPole))
      inner = BJD_INNER_DAVIDSON;
    else if (problem->hermitian && (plain || method->definite) && !policy->noMinres)
      inner = BJD_INNER_MINRES;
    else inner = BJD_INNER_GMRES;
  }
  method->inner = inner;
  method->krylov = (PetscBool)(arnoldi && (inner == BJD_INNER_DAVIDSON ||
                                           (inner == BJD_INNER_CHEBYSHEV && policy->noChebyshev)));
  method->filtersStart =
      (PetscBool)(exterior && problem->hermitian && policy->search->spectrum.known &&
                  !policy->noChebyshev && !method->K.factor);
}

/* The corrections are rough and start from the residual, so single precision costs nothing unless
   the matrix is ill-conditioned. PETSc's operators and preconditioners work in double anyway. */
static PetscBool ChooseSingle(const BJDPolicy *policy)
{
  const BJDProblem *problem = &policy->search->problem;
  const BJDMethod *method = &policy->search->method;
  const BJDProfile *profile = &problem->A->profile;

  if (method->inner == BJD_INNER_DAVIDSON || method->krylov) return PETSC_FALSE;
  if (policy->settings->precision != BJD_PRECISION_AUTO)
    return (PetscBool)(policy->settings->precision == BJD_PRECISION_SINGLE);
  return (PetscBool)(!policy->noSingle && problem->A->aij && !problem->B &&
                     BJDPreconditionerIsIdentity(&method->K) && !policy->search->graded &&
                     profile->norm < 1e12 * profile->smallestSum &&
                     problem->which != BJD_TARGET_MAGNITUDE);
}

static void ChooseSizes(BJDPolicy *policy, PetscInt widest)
{
  const BJDSearch *search = policy->search;
  BJDMethod *method = &policy->search->method;
  const PetscInt nev = search->problem.nev, some = PetscMin(nev, 32);
  const PetscBool fused = (PetscBool)(!method->K.pc && !method->K.factor);
  const PetscBool minimizing = (PetscBool)(search->problem.hermitian && !search->petrov);
  const PetscBool wide = (PetscBool)(BJDUsesInterval(method) || (fused && minimizing));

  /* The fused kernels take a full panel at little more than the price of one column, and columns
     beyond the wanted ones widen the gap. PETSc's preconditioners charge for every column. */
  PetscInt block = wide        ? (nev <= 4    ? 8
                                  : nev <= 12 ? 16
                                              : 32)
                   : nev <= 6  ? (method->K.factor ? 4 : 8)
                   : nev <= 48 ? 8
                               : 16;
  if (method->krylov) block = PetscMin(nev + 1, 16);
  block = policy->settings->blockSize ? policy->settings->blockSize : PetscMin(block, widest);
  method->blockSize = block;
  method->guards =
      wide ? block - PetscMin(nev, PetscMax(3 * block / 4, 1)) : PetscMin(block - 1, 2);
  method->previous = 0;
  if (method->krylov) {
    method->keep = PetscMin(some + 16, 2 * widest) << policy->widening;
    method->maxActive = method->keep + (PetscMin(32, 2 * widest) << policy->widening);
  } else if (wide && block >= 8 && method->inner != BJD_INNER_DAVIDSON) {
    /* Long corrections leave little for a large basis to add. */
    method->keep = nev + method->guards > block ? block + block / 2 : block;
    method->maxActive = 0;
    method->previous = method->inner == BJD_INNER_CHEBYSHEV ? 0 : block;
  } else if (minimizing && !method->K.factor) {
    method->keep = PetscMax(PetscMax(block, 8), wide ? 0 : some + 4) + 1;
    method->previous = block;
    method->maxActive = method->keep + 3 * block;
  } else {
    method->keep = PetscMax(some + 12, 2 * block) << policy->widening;
    method->maxActive =
        method->keep + (PetscMax(4 * block, PetscMin(24, widest)) << policy->widening);
  }
  const PetscInt given = policy->settings->mpd ? policy->settings->mpd : policy->settings->ncv;
  if (given) {
    method->maxActive = PetscMax(given, 2 * block + 1);
    method->keep = PetscMax(block + 1, method->maxActive / 2);
    method->previous =
        PetscMax(0, PetscMin(method->previous, method->maxActive - method->keep - block));
  }
}

PetscErrorCode BJDPolicySetMethod(BJDPolicy *policy)
{
  BJDSearch *search = policy->search;
  BJDMethod *method = &search->method;
  const BJDSpace *space = search->space;
  const double column =
      (double)sizeof(PetscScalar) * (double)space->globalRows / space->context->ranks;
  const double arrays = 2 + (search->problem.B != NULL) + search->petrov;
  const double spare = policy->memory / column - (arrays - 1) * (double)search->problem.nev;

  PetscFunctionBegin;
  ChooseInner(policy);
  method->single = ChooseSingle(policy);
  PetscInt widest = BJD_MAX_BLOCK;
  for (; widest > 2; widest /= 2) {
    ChooseSizes(policy, widest);
    const PetscInt active =
        PetscMax(method->maxActive, method->keep + method->previous + method->blockSize);
    if (arrays * (double)active + 4 * (double)method->blockSize <= spare) break;
  }
  ChooseSizes(policy, widest);
  method->roomy = (PetscBool)(!method->maxActive && spare >= 12 * (double)method->blockSize);
  method->innerSteps = method->inner == BJD_INNER_GMRES ? (method->K.factor ? 6 : 15) : 30;
  method->maxInnerSteps = 2000;
  if (method->inner == BJD_INNER_GMRES) { /* it stores a block per step */
    const double room = PetscMax(0.5 * spare / (double)method->blockSize, 3);
    method->maxInnerSteps = (PetscInt)PetscMin(room, method->K.factor ? 30 : 100);
    method->innerSteps = PetscMin(method->innerSteps, method->maxInnerSteps);
  }
  method->brokeDown = PETSC_FALSE;
  if (!method->K.factor) method->purifies = PETSC_FALSE;
  method->spareBytes = 0.8 * policy->memory - (method->K.factor ? method->K.factor->bytes : 0);
  /* In a long search of a small problem, the QZ iteration would take most of the time. */
  method->krylovSteps = 0;
  if (method->K.factor && search->petrov && policy->widening)
    method->krylovSteps =
        (PetscInt)PetscMin(2e-8 * pow((double)method->maxActive, 3) /
                               ((double)method->blockSize * method->K.factor->columnSeconds),
                           50);
  PetscCall(BJDProjectorReset(&method->projector));

  /* Harmonic values are blind to an eigenvalue at their pole until its vector is accurate, so
     without a factorization, which makes it so at once, the pole stands well off the target. */
  if (search->problem.nearPole) search->problem.target = method->pole;
  if (!search->problem.hermitian) BJDSearchRankAnew(search);
  if (search->petrov &&
      (search->problem.which == BJD_TARGET_MAGNITUDE || search->problem.nearPole)) {
    const PetscReal hair = BJDProblemHair(&search->problem, search->problem.target);
    const PetscReal spacing = BJDProblemScale(&search->problem) / (double)space->globalRows;
    search->testOfA = 1;
    search->testOfB = method->K.factor ? -method->pole
                                       : -(search->problem.target - PetscMax(hair, 0.02 * spacing));
    search->projected = 0;
  }
  BJDProgressRestart(&policy->progress, search);
  PetscFunctionReturn(PETSC_SUCCESS);
}
