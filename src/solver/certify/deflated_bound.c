/* The probe for the largest moduli by the power method, with rough guards G deflated too. A missed
   value of at least the modulus r has a unit left eigenvector w that is orthogonal to the found
   vectors Q. If A G = Q C + G S + R and S v = theta v, then |w^H G v| <= |R v| / (r - |theta|). So
   a product with A / r cannot shrink w^H Z, and taking G c out of Z changes that by a known amount
   at most. This holds for any guards, and for A as rounded to single precision. */
#include "block/lapack.h"
#include "solver/certify/certify.h"

/* derived: as in block/definite.h, for eight columns and a complex w */
enum { COLUMNS = 8 };
static const double allowed = 0.149;
static const double leakShare = 0.7; /* trial: of what is left of that, for one deflation */
static const double effort = 2; /* trial: of the solve's time, as the Arnoldi bound would take */
static const double residualError = 4 * FLT_EPSILON; /* trial: of the norm, in computing R */

/* |w^H G v_j| <= leaks[j] for the eigenvectors of S. Both columns of a conjugate pair have the leak
   of their complex vector. */
typedef struct {
  BJDDense vectors, inverse;
  PetscReal *leaks;
} Leaks;

static PetscErrorCode MeasureLeaks(const BJDSearch *search, PetscReal radius, Leaks *leaks)
{
  BJDOperator *A = search->problem->A;
  BJDContext *context = search->problem->context;
  BJDDense S, squares, identity, lengths;
  BJDComplex *values;

  PetscFunctionBegin;
  PetscCall(BJDGuardsProject(&search->expander.guards, A, &S, &squares));
  PetscCall(BJDDenseCreate(&context->arena, S.rows, S.rows, &identity));
  for (PetscInt j = 0; j < S.rows; j++) BJD_AT(identity, j, j) = 1;
  PetscCall(BJDDenseEigenGeneral(context, S, identity, &values, &leaks->vectors));
  const BJDDense vectors = leaks->vectors;
  PetscCall(BJDDenseInvert(context, vectors, &leaks->inverse));
  PetscCall(BJDDenseProject(&context->arena, vectors, squares, vectors, &squares));
  PetscCall(BJDDenseMultiply(&context->arena, vectors, PETSC_TRUE, vectors, &lengths));
  PetscCall(BJDArenaArray(&context->arena, S.rows, &leaks->leaks));
  for (PetscInt j = 0; j < S.rows; j++) {
    const PetscInt partner = BJD_PARTS == 2 || cimag(values[j]) == 0 ? j
                             : cimag(values[j]) > 0                  ? j + 1
                                                                     : j - 1;
    const PetscReal gap = radius - cabs(values[j]);
    PetscReal square = 0, length = 0;
    for (PetscInt i = PetscMin(j, partner); i <= PetscMax(j, partner); i++)
      square += PetscAbsScalar(BJD_AT(squares, i, i)),
          length += PetscAbsScalar(BJD_AT(lengths, i, i));

    leaks->leaks[j] =
        gap > 0 ? (sqrt(square) + residualError * A->profile.norm * sqrt(length)) / gap : INFINITY;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the found vectors out of z, and the guards too unless that leaks too much: their shares
   then stay until the steps have made them smaller. *excess <- the factor by which the leak, or
   else what is left of z, exceeds what is allowed for it. */
static PetscErrorCode Deflate(const BJDGuards *guards, const Leaks *leaks, BJDBlock z,
                              PetscReal *leaked, PetscReal *excess, PetscBool *waits)
{
  const PetscInt count = BJDGuardColumns(guards).width;
  PetscReal norms[COLUMNS], norm = 0, leak = 0;
  BJDDense shares, c;

  PetscFunctionBegin;
  PetscCall(BJDBlockGram(guards->vectors, z, &shares));
  PetscCall(BJDDenseMultiply(&z.space->context->arena, leaks->inverse, PETSC_FALSE,
                             BJDDensePart(shares, guards->wanted, 0, count, COLUMNS), &c));
  for (PetscInt j = 0; j < count; j++) {
    PetscReal length = 0;
    for (PetscInt k = 0; k < COLUMNS; k++) length = hypot(length, PetscAbsScalar(BJD_AT(c, j, k)));
    leak += leaks->leaks[j] * length;
  }
  *excess = leak / (leakShare * (allowed - *leaked));
  *waits = !(*excess <= 1);
  const PetscInt taken = *waits ? guards->wanted : guards->vectors.width;
  PetscCall(BJDBlockSubtract(BJDColumns(guards->vectors, 0, taken),
                             BJDDensePart(shares, 0, 0, taken, COLUMNS), z));
  if (*waits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockNorms(z, NULL, norms));
  for (PetscInt k = 0; k < COLUMNS; k++) norm = hypot(norm, norms[k]);
  *leaked += leak;
  *excess = norm / (allowed - *leaked);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For as long as the recent rate promises an end in time. */
static PetscErrorCode Iterate(const BJDSearch *search, const BJDTransform *T, const Leaks *leaks,
                              BJDBlock z[2], PetscBool *holds)
{
  const double *work = &search->problem->context->account.work, deadline = (1 + effort) * *work;
  PetscReal former[] = {INFINITY, INFINITY}, excess = INFINITY, leaked = 0;
  PetscBool goesOn = PETSC_TRUE, waits = PETSC_TRUE, stopped;

  PetscFunctionBegin;
  PetscCall(BJDBlockRandom(z[0]));
  for (PetscInt step = 0; goesOn; step++) {
    const double before = *work;
    PetscCall(BJDTransformApply(T, z[step % 2], z[1 - step % 2]));
    PetscCall(Deflate(&search->expander.guards, leaks, z[1 - step % 2], &leaked, &excess, &waits));
    PetscCall(BJDIsStopped(search->expander.stop, &stopped));
    *holds = !waits && excess <= 1;
    goesOn = !*holds && !stopped && excess < former[waits] &&
             log(excess) * (*work - before) < log(former[waits] / excess) * (deadline - *work);
    former[waits] = excess;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  const BJDProblem *problem = search->problem;
  const BJDFound *found = &search->basis.found;
  BJDGuards *guards = &search->expander.guards;
  const BJDBlock shape = BJDShape(problem->space, COLUMNS, PETSC_TRUE);
  BJDTransform T = {.problem = problem, .found = found};
  PetscBool holds = PETSC_FALSE;
  BJDBlock z[2];
  BJDPair last;
  Leaks leaks;

  PetscFunctionBegin;
  (void)probe;
  PetscCall(BJDLastWanted(search, &last));
  const PetscReal radius = cabs(last.value);
  PetscCall(BJDBlockCopy(found->Q, BJDColumns(guards->vectors, 0, guards->wanted)));
  PetscCall(MeasureLeaks(search, radius, &leaks));
  for (int k = 0; k < 2; k++) PetscCall(BJDOperatorCreateOperand(problem->A, shape, &z[k]));
  PetscCall(BJDTransformSetPower(
      &T, PetscMin(search->plan.power, BJDFoundUndeflatedSteps(found, radius)), radius, shape));
  PetscCall(Iterate(search, &T, &leaks, z, &holds));
  if (holds) *outcome = BJD_BOUND_HOLDS;
  for (int k = 0; k < 2; k++) PetscCall(BJDBlockDestroy(&z[k]));
  PetscCall(BJDTransformReset(&T));
  PetscCall(BJDBlockDestroy(&guards->vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  const BJDGuards *guards = &search->expander.guards;

  (void)probe;
  return search->plan.goal.order == BJD_LARGEST_MAGNITUDE &&
         guards->vectors.width > guards->wanted && guards->wanted == search->basis.fixed;
}

const BJDBound BJDDeflatedBound = {"deflated power", Applies, Run};
