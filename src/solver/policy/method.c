/* The expansion, the precision and the sizes that go with a preconditioner. */
#include "kernels/kernels.h"
#include "solver/expand/table.h"
#include "solver/policy/policy.h"

enum { LANCZOS_BLOCKS = 16, HIGHEST_POWER = 7, FILTER_BLOCKS = 24 }; /* trial */
enum { FILTER_SPARE_BLOCKS = 3 };                                    /* trial */
static const double mostDenseSeconds = 22; /* limit: in one call, which no signal can stop */
static const double denseCopies = 16;      /* derived: square arrays of a dense solve, on rank 0 */
static const double harmonicDistance = 0.02; /* trial: of the mean spacing, from the target */
/* trial: first and most; inexact and exact */
static const int storedSteps[][2] = {{15, 100}, {6, 30}};
enum { WIDEST_BLOCK = 64 }; /* trial */
enum { GUARDS = 2 };        /* trial: where each column costs */
/* trial: a restart keeps so many wanted vectors, and the spare ones */
enum { MOST_KEPT_WANTED = 32 };
enum { MINIMIZING_SPARE = 4, GENERAL_SPARE = 12, ARNOLDI_SPARE = 16 }; /* trial */
enum { GENERAL_STEPS = 24 };                        /* trial: columns between restarts */
enum { FIRST_INNER_STEPS = 30, FIRST_CYCLES = 10 }; /* trial */
enum { MOST_UNRESTARTED_STEPS = 1000 };             /* limit: a Schur form costs their cube */
enum { MAX_KRYLOV_STEPS = 50 };                     /* limit */

PetscBool BJDPolicyMayPrecondition(const BJDPolicy *policy)
{
  const BJDFacts *facts = &policy->facts;
  /* At an end of a general pencil an inverse would bring corrections. */
  if (facts->method == BJD_METHOD_KRYLOV && facts->invertsMass && !facts->hermitian)
    return PETSC_FALSE;
  return !facts->fixedPC && !facts->dominant && facts->factorable && !policy->wholeSpace &&
         !(facts->expansion && facts->expansion->polynomial);
}

static PetscBool IsCycle(const BJDPreconditionerTraits *K)
{
  return K->quality == BJD_PC_STRONG && K->onKernels && K->single;
}

/* Only a minimum principle keeps the null space of a singular B in check, unless that is its empty
 * rows. */
static PetscBool SuitsLanczos(const BJDPolicy *policy, const BJDPreconditionerTraits *K)
{
  const BJDFacts *facts = &policy->facts;

  return facts->hermitian && K->quality == BJD_PC_EXACT && !K->relaxed && !facts->hasPcMatrix &&
         !policy->ruledOut[BJD_MEANS_LANCZOS] &&
         (!facts->tinyMass || policy->goal.order == BJD_SMALLEST_REAL) && !facts->basisSize &&
         !facts->constrained &&
         (BJDGoalIsEnd(&policy->goal)
              ? (K->definite && (K->proven || (K->counted && !facts->singularMass))) ||
                    (K->outside && facts->onlyEmptyRows)
              : !facts->singularMass || facts->onlyEmptyRows);
}

static PetscInt ArnoldiLength(PetscInt count, PetscInt widest)
{
  return 2 * PetscMin(count, PetscMax(MOST_ARNOLDI_PAIRS * widest / WIDEST_BLOCK, 2)) +
         ARNOLDI_STEPS;
}

/* As many products as take the time of the passes over the basis. An odd power keeps a value apart
   from its negative. The products of a shell may be dear. */
static PetscInt ChoosePower(const BJDPolicy *policy)
{
  const double length = (double)ArnoldiLength(policy->goal.count, WIDEST_BLOCK);
  const double products = 2 * length / (1.5 * policy->facts.nonzeros / policy->facts.rows + 4);

  return products < 3 || !policy->facts.assembled
             ? 1
             : ((PetscInt)fmin(products, HIGHEST_POWER) - 1) | 1;
}

/* For a non-Hermitian problem. Only a matrix bounds the eigenvalues, as an end needs with an
 * inverse. */
static BJDTransformKind ChooseTransform(const BJDPolicy *policy, const BJDPreconditionerTraits *K)
{
  const BJDFacts *facts = &policy->facts;
  const BJDWhich order = policy->goal.order;

  if (facts->hermitian || facts->hasPcMatrix || facts->expansion || facts->basisSize ||
      facts->A.norm == 0 ||
      facts->rows < 3 * (double)ArnoldiLength(policy->goal.count, WIDEST_BLOCK))
    return BJD_NO_TRANSFORM;
  if (K->quality == BJD_PC_EXACT && !K->relaxed && (facts->assembled || facts->userInverse) &&
      (order == BJD_TARGET_MAGNITUDE || (order != BJD_LARGEST_MAGNITUDE && !facts->hasMass)))
    return BJD_SHIFT_INVERT;
  return K->quality == BJD_PC_IDENTITY && order == BJD_LARGEST_MAGNITUDE && !facts->hasMass
             ? BJD_POWER
             : BJD_NO_TRANSFORM;
}

static const BJDExpansion *ChooseExpansion(const BJDPolicy *policy,
                                           const BJDPreconditionerTraits *K)
{
  const BJDFacts *facts = &policy->facts;
  const BJDExpansion *given = facts->expansion;
  const PetscBool plainEnd = K->quality == BJD_PC_IDENTITY && BJDGoalIsEnd(&policy->goal);
  const PetscBool arnoldi = plainEnd && !facts->hermitian && !policy->ruledOut[BJD_MEANS_ARNOLDI] &&
                            (!facts->hasMass || facts->invertsMass);

  if (given)
    return arnoldi && (given == &BJDDavidson ||
                       (given->polynomial && policy->ruledOut[BJD_MEANS_CHEBYSHEV]))
               ? &BJDArnoldi
               : given;
  if (plainEnd && !policy->pcPending && !facts->hasMass && policy->nearlyHermitian &&
      !policy->ruledOut[BJD_MEANS_CHEBYSHEV])
    return policy->narrow && facts->hermitian && !policy->ruledOut[BJD_MEANS_KRYLOV_SCHUR]
               ? &BJDChebyshevLanczos
               : &BJDChebyshev;
  const BJDTransformKind transform =
      policy->ruledOut[BJD_MEANS_KRYLOV_SCHUR] ? BJD_NO_TRANSFORM : ChooseTransform(policy, K);
  if (arnoldi) return transform ? &BJDPowerArnoldi : &BJDArnoldi;
  if (transform == BJD_SHIFT_INVERT) return &BJDInverseArnoldi;
  if (SuitsLanczos(policy, K)) return &BJDLanczos;
  /* A cycle costs less than the dense work of an outer iteration, so a correction takes several. */
  if (IsCycle(K) && !policy->ruledOut[BJD_MEANS_MINRES]) return &BJDMinres;
  if (policy->wholeSpace ||
      (K->quality >= BJD_PC_STRONG &&
       (facts->hermitian || !BJDGoalIsEnd(&policy->goal) || policy->nearShiftCount)))
    return &BJDDavidson;
  return facts->hermitian && K->definite && !policy->ruledOut[BJD_MEANS_MINRES] ? &BJDMinres
                                                                                : &BJDGmres;
}

/* The corrections are rough and start from the residual, so single precision costs nothing unless
   the matrix is ill-conditioned. PETSc's operators work in double anyway. */
static PetscBool ChooseSingle(const BJDPolicy *policy, const BJDPreconditionerTraits *K)
{
  const BJDFacts *facts = &policy->facts;

  if (!policy->plan.expansion->iterates) return PETSC_FALSE;
  if (facts->precision != BJD_PRECISION_AUTO) return facts->precision == BJD_PRECISION_SINGLE;
  if (IsCycle(K))
    return !policy->ruledOut[BJD_MEANS_SINGLE] && facts->A.norm < stiffRatio * facts->A.smallestSum;
  return !policy->ruledOut[BJD_MEANS_SINGLE] && facts->inSingle && !facts->hasMass && K->single &&
         !policy->graded && facts->A.norm < stiffRatio * facts->A.smallestSum &&
         BJDGoalIsEnd(&policy->goal);
}

/* A solve costs the same for up to half a panel, but a wider sequence needs more columns. */
static void ChooseLanczosSizes(BJDPolicy *policy, const BJDPreconditionerTraits *K, PetscInt widest)
{
  BJDPlan *plan = &policy->plan;
  const BJDGoal *goal = &policy->goal;
  const PetscBool filters = plan->expansion->filters;
  const PetscInt nev = goal->count, most = (BJDGoalIsRegion(goal) ? 2 : 1) * MOST_LANCZOS_PAIRS;
  const PetscInt width =
      policy->facts.blockSize ? plan->blockSize
      : filters               ? PetscMin(plan->blockSize, 16 / BJD_PARTS)
      : !K->onKernels && nev <= 8
          ? PetscMin(plan->blockSize, 4)
          : PetscMin(plan->blockSize, (nev <= 64 ? 8 : 16) / (K->onKernels ? BJD_PARTS : 1));
  /* An estimated count may fall short, and a filter leaves some doubt of which are nearest. */
  const PetscInt expected =
      filters || (BJDGoalIsRegion(goal) && !goal->exact) ? nev + nev / 4 + width : nev;
  PetscInt batch = PetscMin(expected, most * widest / WIDEST_BLOCK);

  if (filters) batch = (PetscInt)fmin((double)batch, policy->facts.rows / 8);
  plan->krylovWidth = width;
  plan->krylovSpare = filters ? FILTER_SPARE_BLOCKS * width : width;
  plan->restart.keep = batch + plan->krylovSpare;
  plan->restart.limit = plan->restart.keep + 3 * plan->blockSize;
  plan->krylovLength =
      (filters ? 3 : 2) * batch +
      PetscMax((filters ? FILTER_BLOCKS : LANCZOS_BLOCKS) * widest / WIDEST_BLOCK, 6) * width;
  if (filters)
    plan->krylovLength = (PetscInt)fmax(fmin((double)plan->krylovLength, policy->facts.rows / 3),
                                        (double)(plan->restart.keep + 3 * width));
}

/* By trial. */
static PetscInt BlockSize(PetscInt count, PetscBool wide, PetscBool exact)
{
  if (wide) return count <= 4 ? 8 : count <= 12 ? 16 : 32;
  if (count > 48) return 16;
  return exact && count <= 6 ? 4 : 8;
}

static void ChooseSizes(BJDPolicy *policy, const BJDPreconditionerTraits *K, PetscInt widest)
{
  BJDPlan *plan = &policy->plan;
  BJDRestart *restart = &plan->restart;
  const BJDExpansion *expansion = plan->expansion;
  const PetscInt nev = policy->goal.count, some = PetscMin(nev, MOST_KEPT_WANTED);
  const PetscBool exact = K->quality == BJD_PC_EXACT;
  const PetscBool minimizing = policy->facts.hermitian && !plan->extraction.petrov;
  /* The fused kernels take a full panel at little more than the price of one column, and columns
     beyond the wanted ones widen the gap. PETSc's preconditioners charge for every column. */
  const PetscBool wide =
      expansion->polynomial || IsCycle(K) || (K->columnSeconds == 0 && minimizing);
  PetscInt block = BlockSize(nev, wide, exact);

  if (expansion->arnoldi) block = PetscMin(nev + 1, ARNOLDI_SPARE);
  if (expansion->lanczos) block = nev <= (K->onKernels ? 8 : 64) && !expansion->filters ? 8 : 16;
  if (expansion == &BJDLanczos && K->onKernels)
    block = PetscMin(block, BJD_PANEL_WIDTH / BJD_PARTS);
  if (IsCycle(K)) block = nev <= 4 ? 8 : 16;
  block = policy->facts.blockSize ? policy->facts.blockSize : PetscMin(block, widest);
  plan->blockSize = block;
  plan->guards =
      wide ? block - PetscMin(nev, PetscMax(3 * block / 4, 1)) : PetscMin(block - 1, GUARDS);
  *restart = (BJDRestart){0};
  plan->krylovLength = plan->transform ? ArnoldiLength(nev, widest) : 0;

  if (expansion->lanczos) {
    ChooseLanczosSizes(policy, K, widest);
  } else if (expansion->arnoldi) {
    restart->keep = PetscMin(some + ARNOLDI_SPARE, 2 * widest) << policy->widenings;
    restart->limit = restart->keep + (PetscMin(ARNOLDI_STEPS, 2 * widest) << policy->widenings);
  } else if (wide && block >= 8 && expansion->iterates) {
    /* Long corrections leave little for a large basis to add. */
    restart->keep = nev + plan->guards > block ? block + block / 2 : block;
    restart->previous = expansion->polynomial ? 0 : block;
  } else if (minimizing && !exact) {
    restart->keep = PetscMax(PetscMax(block, 8), wide ? 0 : some + MINIMIZING_SPARE) + 1;
    restart->previous = block;
    restart->limit = restart->keep + 3 * block;
  } else {
    restart->keep = PetscMax(some + GENERAL_SPARE, 2 * block) << policy->widenings;
    restart->limit =
        restart->keep + (PetscMax(4 * block, PetscMin(GENERAL_STEPS, widest)) << policy->widenings);
  }
  if (!policy->facts.basisSize) return;
  restart->limit = PetscMax(policy->facts.basisSize, 2 * block + 1);
  restart->keep = PetscMax(block + 1, restart->limit / 2);
  restart->previous =
      PetscMax(0, PetscMin(restart->previous, restart->limit - restart->keep - block));
}

/* Halves the block until the basis fits, and gives what is left to the inner solver. */
static void FitMemory(BJDPolicy *policy, const BJDStatus *status)
{
  BJDPlan *plan = &policy->plan;
  const BJDRestart *restart = &plan->restart;
  const PetscBool exact = status->K.quality == BJD_PC_EXACT;
  const double column = (double)sizeof(PetscScalar) * policy->facts.rows / policy->facts.ranks;
  const double arrays = 2 + policy->facts.hasMass + plan->extraction.petrov;
  const double spare =
      (status->memory - status->K.bytes) / column - (arrays - 1) * (double)policy->goal.count;

  for (PetscInt widest = WIDEST_BLOCK; widest >= 2; widest /= 2) {
    ChooseSizes(policy, &status->K, widest);
    const PetscInt active =
        PetscMax(restart->limit, restart->keep + restart->previous + plan->blockSize);
    if (arrays * (double)active + (double)plan->krylovLength + 4 * (double)plan->blockSize <= spare)
      break;
  }
  plan->roomy = !restart->limit && spare >= 12 * (double)plan->blockSize;
  plan->unrestartedLength =
      (PetscInt)fmin(fmax(spare / 2, (double)ArnoldiLength(policy->goal.count, 2)),
                     fmin(policy->facts.rows, MOST_UNRESTARTED_STEPS));
  plan->firstSteps = IsCycle(&status->K) ? FIRST_CYCLES : FIRST_INNER_STEPS;
  plan->maxSteps = MAX_INNER_STEPS;
  if (!plan->expansion->storesSteps) return;
  plan->maxSteps =
      (PetscInt)PetscMin(PetscMax(0.5 * spare / (double)plan->blockSize, 3), storedSteps[exact][1]);
  plan->firstSteps = PetscMin(storedSteps[exact][0], plan->maxSteps);
}

/* Where no minimum principle holds, a search or its probe may never end. The errors of a dense
   solve are relative to the largest rows. */
static double DenseSeconds(const BJDPolicy *policy, double memory)
{
  const BJDFacts *facts = &policy->facts;

  if (facts->hermitian || facts->rows > MOST_DENSE_ROWS || policy->graded || policy->wholeSpace ||
      facts->singularMass || facts->method || facts->expansion || facts->basisSize ||
      facts->fixedPC || facts->wantsFactor ||
      denseCopies * sizeof(PetscScalar) * facts->rows * facts->rows > memory)
    return INFINITY;
  const double seconds = BJDSchurSeconds(facts->rows, policy->plan.extraction.petrov);
  return seconds <= mostDenseSeconds ? seconds + negligibleSeconds : INFINITY;
}

void BJDPolicyPlan(BJDPolicy *policy, const BJDStatus *status)
{
  BJDPlan *plan = &policy->plan;
  const BJDPreconditionerTraits *K = &status->K;
  const PetscBool exact = K->quality == BJD_PC_EXACT;

  plan->dense = policy->wholeSpace;
  plan->hasShift = status->hasShift;
  plan->shift = status->shift;
  plan->expansion = status->hasFilter ? &BJDFiltered : ChooseExpansion(policy, K);
  plan->single = ChooseSingle(policy, K);
  plan->transform = plan->expansion->filters      ? BJD_POLYNOMIAL
                    : plan->expansion->lanczos    ? BJD_SHIFT_INVERT
                    : plan->expansion->polynomial ? BJD_NO_TRANSFORM
                                                  : ChooseTransform(policy, K);
  plan->power = ChoosePower(policy);
  plan->panel = plan->krylovWidth = 0;
  FitMemory(policy, status);
  /* Lanczos steps on an inverse leave no vector that mixes values from both sides of the shift, so
     a large slice can do without the dear harmonic extraction. */
  if (policy->goal.exact && !BJDGoalIsEnd(&policy->goal) && !policy->wholeSpace)
    plan->extraction.petrov =
        plan->expansion != &BJDLanczos || policy->facts.rows < 3 * (double)plan->krylovLength;
  plan->filtersStart = plan->expansion->polynomial ||
                       (BJDPolicyAtHermitianEnd(policy) && policy->spectrum.known &&
                        !policy->ruledOut[BJD_MEANS_CHEBYSHEV] && K->quality < BJD_PC_STRONG);
  /* Where B vanishes, A must be definite too, as only a strong preconditioner of it has shown. */
  plan->cgBound =
      BJDPolicyAtHermitianEnd(policy) && K->definite && (K->proven || !plan->expansion->lanczos) &&
      (policy->facts.singularMass ? K->quality >= BJD_PC_STRONG && K->proven
                                  : K->quality != BJD_PC_IDENTITY || policy->facts.hasMass);
  plan->smoothsStart = exact || K->onKernels || (policy->graded && K->quality != BJD_PC_IDENTITY);
  plan->scansSpectrum = !policy->facts.hermitian && BJDGoalIsEnd(&policy->goal) && !policy->stiff &&
                        !plan->expansion->polynomial &&
                        (!policy->facts.hasMass || policy->facts.invertsMass);
  plan->startsNearZero = BJDPolicyStartsNearZero(&policy->facts, &policy->goal);
  plan->purifies = plan->purifies && exact;
  plan->denseSeconds = DenseSeconds(policy, status->memory);
  if (plan->expansion == &BJDChebyshevLanczos) BJDPolicyPlanFewPairs(policy);
  if (plan->expansion == &BJDPowerArnoldi) BJDPolicyPlanPanels(policy, status->memory);
  plan->oneColumn = BJDPolicyTakesOneColumn(policy, K->quality != BJD_PC_IDENTITY);
  if (plan->oneColumn) BJDPolicyPlanOneColumn(policy, status);

  /* In a long search of a small problem, the QZ iteration would take most of the time. */
  plan->krylovSteps = 0;
  if (exact && plan->extraction.petrov && policy->widenings)
    plan->krylovSteps =
        (PetscInt)PetscMin(BJDSchurSeconds((double)plan->restart.limit, PETSC_TRUE) /
                               ((double)plan->blockSize * K->columnSeconds),
                           MAX_KRYLOV_STEPS);

  plan->goal = policy->goal;
  plan->heading = policy->goal.order;
  if (policy->nearShiftCount) {
    plan->goal.order = BJD_TARGET_MAGNITUDE;
    plan->goal.target = plan->shift;
    plan->goal.count = policy->nearShiftCount;
  }
  /* Harmonic values are blind to an eigenvalue at their shift until its vector is accurate, so
     without a factorization, which makes it so at once, the shift stands well off the target. */
  const PetscScalar target = plan->goal.target;
  const PetscReal distance =
      PetscMax(BJDPlanOffset(plan, target),
               harmonicDistance * (BJDPolicyScale(policy) / policy->facts.rows));
  const PetscBool harmonic = plan->extraction.petrov && !BJDGoalIsEnd(&plan->goal);
  plan->extraction.ofA = harmonic;
  plan->extraction.ofB = !harmonic ? 1 : exact ? -plan->shift : -(target - distance);
}
