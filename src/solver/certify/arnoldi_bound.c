/* The probe of a non-Hermitian problem by Arnoldi steps from a random vector z. Their last vector
   is p(T) z and has the length 1, so a missed value with the unit left eigenvector w, and the value
   tau of T, has |w^H z| <= 1 / |p(tau)|. That holds for any departure from normality. If no zero of
   p is wanted, its least modulus among the wanted points lies on their boundary. */
#include "solver/certify/certify.h"

static const double arnoldiEffort = 2; /* trial: of the solve's time */
/* trial: of a vector, by one pass of Gram-Schmidt in the probe */
static const double probeKept = 0.1;
static const double widestBox = 100; /* trial: of the distance from the shift to the last value */
/* trial: of a ring's inner side, from which its values of T count as 0 */
static const double farRatio = 1e9;
enum { MOST_PROBING_STEPS = 1500 }; /* limit: the test of their polynomial costs their square */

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

typedef struct {
  PetscReal left, right, bottom, top;
} Rectangle;

/* The better points of a box and a ring, at an end by the real part: those beside the ring's hole,
   and those above and below it. Returns how many rectangles they make. */
static PetscInt ListRectangles(const BJDGoal *goal, BJDBox box, BJDRing ring, PetscReal key,
                               Rectangle rectangles[4])
{
  const PetscReal x = creal(ring.centre), y = cimag(ring.centre), in = ring.inner;
  const PetscReal out = in > 0 ? fmin(ring.outer, farRatio * in) : ring.outer;
  const Rectangle whole = {x - out, x + out, y - out, y + out};
  const Rectangle parts[] = {{x - out, x - in, y - in, y + in},
                             {x + in, x + out, y - in, y + in},
                             {x - out, x + out, y + in, y + out},
                             {x - out, x + out, y - out, y - in}};
  PetscInt count = 0;

  if (goal->order == BJD_SMALLEST_REAL) box.right = fmin(box.right, key);
  else box.left = fmax(box.left, -key);
  for (PetscInt p = 0; p < (in > 0 ? 4 : 1); p++) {
    const Rectangle part = in > 0 ? parts[p] : whole;
    const Rectangle r = {fmax(part.left, box.left), fmin(part.right, box.right),
                         fmax(part.bottom, -box.height), fmin(part.top, box.height)};
    if (r.left <= r.right && r.bottom <= r.top) rectangles[count++] = r;
  }
  return count;
}

PetscBool BJDHasBetterPoints(const BJDGoal *goal, BJDBox box, BJDRing ring, PetscReal key)
{
  return ListRectangles(goal, box, ring, key, (Rectangle[4]){{0}}) > 0;
}

static PetscBool IsLargeAround(const BJDKrylovSchur *k, Rectangle r)
{
  const BJDComplex corners[] = {CMPLX(r.left, r.bottom), CMPLX(r.left, r.top),
                                CMPLX(r.right, r.top), CMPLX(r.right, r.bottom)};

  for (int c = 0; c < 4; c++) {
    const BJDComplex from = corners[c], to = corners[(c + 1) % 4];
    if (!IsLargeOn(k, (Edge){PETSC_FALSE, (from + to) / 2, (to - from) / 2})) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

/* On the boundary of the points whose key is below `key`. */
static PetscBool IsLargeOnBoundary(const BJDKrylovSchur *k, PetscReal key)
{
  const BJDGoal *goal = &k->expander->plan->goal;
  const PetscReal far = farRatio * k->ring.inner;
  Rectangle rectangles[4];

  if (goal->order == BJD_LARGEST_MAGNITUDE)
    return IsLargeOn(k, (Edge){PETSC_TRUE, 0, pow(-key / k->T.unit, (double)k->T.power)});
  if (goal->order == BJD_TARGET_MAGNITUDE)
    return IsLargeOn(k, (Edge){PETSC_TRUE, goal->target, key});
  for (PetscInt r = ListRectangles(goal, k->box, k->ring, key, rectangles) - 1; r >= 0; r--)
    if (!IsLargeAround(k, rectangles[r])) return PETSC_FALSE;
  return far == 0 || k->ring.outer <= far || LogModulus(k, 0, 2 / far) >= -log(BJD_SINGLE_BOUND);
}

static PetscBool Suits(const BJDKrylovSchur *k, PetscReal key, BJDComplex last)
{
  const BJDPlan *plan = k->expander->plan;

  if (plan->goal.order == BJD_LARGEST_MAGNITUDE)
    return pow(-key / k->T.unit, (double)k->T.power) > 0;
  if (plan->goal.order == BJD_TARGET_MAGNITUDE) return key > 0;
  const PetscReal width =
      plan->goal.order == BJD_SMALLEST_REAL ? key - k->box.left : key + k->box.right;
  /* The far corners come close to 0, where most values of T crowd. */
  return hypot(width, k->box.height) <= widestBox * cabs(last - plan->shift);
}

static PetscInt CountBetter(const BJDKrylovSchur *k, PetscInt count, const BJDComplex values[],
                            PetscReal key)
{
  PetscInt better = 0;

  for (PetscInt j = 0; j < count; j++) better += BJDKrylovSchurKey(k, values[j]) <= key;
  return better;
}

PetscErrorCode BJDArnoldiRulesOut(const BJDKrylovSchur *k, PetscReal key, PetscInt *better,
                                  PetscBool *holds)
{
  PetscFunctionBegin;
  *better = CountBetter(k, k->droppedCount, k->dropped, key)
                ? -1
                : CountBetter(k, k->size, k->form.values, key);
  PetscBool undecided = *better || !IsLargeOnBoundary(k, key);
  PetscCall(BJDAny(k->expander->problem->context, &undecided));
  *holds = !undecided;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Iterate(BJDSearch *search, BJDKrylovSchur *k, const BJDPair *last,
                              BJDBoundOutcome *outcome)
{
  BJDContext *context = search->problem->context;
  const double work = context->account.work;
  const double deadline = work + fmin(arnoldiEffort * work, search->plan.denseSeconds);
  const PetscInt most = PetscMin(search->problem->space->globalRows, MOST_PROBING_STEPS);
  const PetscReal key = last->key - BJDResolution(last);
  const PetscBool suits = Suits(k, key, last->value);
  PetscInt wanted = 1, better;
  PetscBool holds;

  PetscFunctionBegin;
  while (suits && !k->brokeDown && !k->stopped && k->droppedCount + k->size < most &&
         (k->restarts < STALLED_RESTARTS || context->account.work < deadline)) {
    k->wanted = wanted;
    PetscCall(BJDKrylovSchurAdvance(k));
    PetscCall(BJDArnoldiRulesOut(k, key, &better, &holds));
    if (holds) *outcome = BJD_BOUND_HOLDS;
    if (holds || better < 0) break;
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
  PetscCall(BJDKrylovSchurCreate(&search->expander, &BJDArnoldiRecurrence,
                                 BJDKrylovColumn(&search->expander), 0, cabs(last.value), &k));
  /* Its bound holds in any basis, and the outer loop makes what it hands over orthogonal. */
  k.leastKept = probeKept;
  const PetscErrorCode error = Iterate(search, &k, &last, outcome);
  if (!error && *outcome == BJD_BOUND_HOLDS)
    probe->runnerUp = BJDKrylovSchurKey(&k, k.form.values[0]);
  /* The outer loop has seen only the few values that a run hands over. */
  for (PetscInt j = -k.droppedCount; !error && k.T.power == 1 && j < k.size; j++)
    if (BJDSuggestsRound(k.T.unit * (j < 0 ? k.dropped[-1 - j] : k.form.values[j]), last.value))
      probe->round = PETSC_TRUE;
  PetscCall(BJDKrylovSchurDestroy(&k));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Applies(const BJDProbe *probe, const BJDSearch *search)
{
  return search->plan.transform && !search->problem->hermitian && !probe->repeats;
}

const BJDBound BJDArnoldiBound = {"arnoldi", Applies, Run};
