/* The probe of a non-Hermitian problem by Arnoldi steps from a random vector z. Their last vector
   is p(T) z and has the length 1, so a missed value with the unit left eigenvector w, and the value
   tau of T, has |w^H z| <= 1 / |p(tau)|. That holds for any departure from normality. If no zero of
   p is wanted, its least modulus among the wanted points lies on their boundary. */
#include "solver/certify/certify.h"
#include "solver/krylov/krylov_schur.h"

static const double arnoldiEffort = 2; /* trial: of the solve's time */
/* trial: of a vector, by one pass of Gram-Schmidt in the probe */
static const double probeKept = 0.1;
static const double widestBox = 100; /* trial: of the distance from the shift to the last value */
enum { MOST_PROBING_STEPS = 1500 };  /* limit: the test of their polynomial costs their square */

/* A part of that boundary: a circle, or else a straight line from centre - radius to centre +
   radius. With an inverse its points are eigenvalues, and with a power values of T. */
typedef struct {
  PetscBool round;
  BJDComplex centre, radius;
} Edge;

/* A lower bound on log |p| within a distance of tau. */
static PetscReal LogModulus(const BJDKrylovSchur *k, BJDComplex tau, PetscReal distance)
{
  PetscReal sum = k->logLead;

  for (PetscInt j = -k->droppedCount; j < k->size; j++)
    sum += log(fmax(cabs(tau - (j < 0 ? k->dropped[-1 - j] : k->form.values[j])) - distance, 0));
  return sum;
}

/* Whether p is large on the whole edge. Walks along it in steps that a bound covers. */
static PetscBool IsLargeOn(const BJDKrylovSchur *k, Edge edge)
{
  PetscReal step = 1;

  for (PetscReal from = -1; from < 1;) {
    step = fmin(step, (1 - from) / 2);
    const PetscReal middle = from + step;
    BJDComplex tau = edge.centre + edge.radius * (edge.round ? cexp(I * M_PI * middle) : middle);
    PetscReal distance = cabs(edge.radius) * step * (edge.round ? M_PI : 1);
    if (!k->T.power) {
      const PetscReal away = cabs(tau - k->T.shift);
      distance = distance < away ? distance / (away * (away - distance)) : INFINITY;
      tau = 1 / (tau - k->T.shift);
    }
    if (LogModulus(k, tau, distance) >= -log(BJD_SINGLE_BOUND)) from += 2 * step, step *= 2;
    else if (step > PETSC_MACHINE_EPSILON && LogModulus(k, tau, 0) > 1 - log(BJD_SINGLE_BOUND))
      step /= 4;
    else return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

/* Of the points whose key is below `key`. Returns their number; 0 if the test does not suit. */
static PetscInt ListEdges(const BJDKrylovSchur *k, PetscReal key, BJDComplex last, Edge edges[4])
{
  const BJDPlan *plan = k->expander->plan;
  const BJDWhich order = plan->goal.order;

  if (order == BJD_LARGEST_MAGNITUDE)
    edges[0] = (Edge){PETSC_TRUE, 0, pow(-key / k->T.unit, (double)k->T.power)};
  if (order == BJD_TARGET_MAGNITUDE) edges[0] = (Edge){PETSC_TRUE, plan->goal.target, key};
  if (order == BJD_LARGEST_MAGNITUDE || order == BJD_TARGET_MAGNITUDE)
    return creal(edges[0].radius) > 0;

  const PetscReal inner = order == BJD_SMALLEST_REAL ? key : -key, height = k->box.height;
  const PetscReal outer = order == BJD_SMALLEST_REAL ? k->box.left : k->box.right;
  edges[0] = (Edge){PETSC_FALSE, inner, I * height};
  edges[1] = (Edge){PETSC_FALSE, outer, I * height};
  edges[2] = (Edge){PETSC_FALSE, CMPLX((inner + outer) / 2, height), (outer - inner) / 2};
  edges[3] = (Edge){PETSC_FALSE, conj(edges[2].centre), edges[2].radius};
  /* The far corners come close to 0, where most values of T crowd. */
  return hypot(outer - inner, height) <= widestBox * cabs(last - plan->shift) ? 4 : 0;
}

static PetscInt CountBetter(const BJDKrylovSchur *k, PetscInt count, const BJDComplex values[],
                            PetscReal key)
{
  PetscInt better = 0;

  for (PetscInt j = 0; j < count; j++) better += BJDKrylovSchurKey(k, values[j]) <= key;
  return better;
}

static PetscErrorCode Iterate(BJDSearch *search, BJDKrylovSchur *k, const BJDPair *last,
                              BJDBoundOutcome *outcome)
{
  BJDContext *context = search->problem->context;
  const double work = context->account.work;
  const double deadline = work + fmin(arnoldiEffort * work, search->plan.denseSeconds);
  const PetscInt most = PetscMin(search->problem->space->globalRows, MOST_PROBING_STEPS);
  const PetscReal key = last->key - BJDResolution(last);
  PetscInt wanted = 1;
  Edge edges[4];
  const PetscInt edgeCount = ListEdges(k, key, last->value, edges);

  PetscFunctionBegin;
  while (edgeCount && !k->brokeDown && !k->stopped && k->droppedCount + k->size < most &&
         (k->restarts < STALLED_RESTARTS || context->account.work < deadline)) {
    k->wanted = wanted;
    PetscCall(BJDKrylovSchurAdvance(k));
    if (CountBetter(k, k->droppedCount, k->dropped, key)) break;
    const PetscInt better = CountBetter(k, k->size, k->form.values, key);
    PetscBool undecided = better > 0;
    for (PetscInt e = 0; e < edgeCount && !undecided; e++) undecided = !IsLargeOn(k, edges[e]);
    PetscCall(BJDAny(context, &undecided));
    if (!undecided) *outcome = BJD_BOUND_HOLDS;
    if (!undecided) break;
    /* Only as many as were asked for are sorted. */
    BJDKrylovSchurJudge(k, wanted);
    if (better && k->converged == k->wanted) {
      *outcome = BJD_BOUND_SUSPECT;
      BJDSearchDropActive(search);
      PetscFunctionReturn(k->recurrence->handOver(k));
    }
    if (k->size < search->plan.krylovLength)
      wanted = PetscClipInterval(better, 1, BJDArnoldiBatch(&search->plan));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome)
{
  BJDKrylovSchur k;
  BJDPair last;

  PetscFunctionBegin;
  PetscCall(BJDLastWanted(search, &last));
  PetscCall(
      BJDKrylovSchurCreate(&search->expander, &BJDArnoldiRecurrence, 0, cabs(last.value), &k));
  /* Its bound holds in any basis, and the outer loop makes what it hands over orthogonal. */
  k.leastKept = probeKept;
  const PetscErrorCode error = Iterate(search, &k, &last, outcome);
  if (!error && *outcome == BJD_BOUND_HOLDS)
    probe->runnerUp = BJDKrylovSchurKey(&k, k.form.values[0]);
  PetscCall(BJDKrylovSchurDestroy(&k));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  return search->plan.transform && !search->problem->hermitian && !probe->repeats;
}

const BJDBound BJDArnoldiBound = {"arnoldi", Applies, Run};
