/* The pencil (L A R, L B R) has the eigenvalues of (A, B) for any regular diagonal L and R, which
   are the units of its equations and of its unknowns. Norms, random vectors and pivots all depend
   on them. So the search runs in the units that give each row and column of |B| + |A| / s about the
   same sum (Knight, Ruiz and Ucar, SIAM J. Matrix Anal. Appl. 35, 2014), where s is the size of the
   wanted values. Then an eigenvector's length is about its mass, and a random vector holds a fair
   share of each. The diagonal of A counts only where there is no mass, so that a penalty remains
   one. */
#include "base/union_find.h"
#include "block/host_rows.h"
#include "block/sizes.h"
#include "solver/problem/problem.h"
#include "solver/problem/weak_rows.h"

static const double widestUnits = 1e60;  /* derived: a product of four does not overflow */
static const double settledSpread = 1.3; /* derived: a row that holds two columns has sqrt(2) */
static const double schurLevel = 1e-13;  /* trial: the relative residual of an even pencil */
enum { EQUILIBRATING_SWEEPS = 30, SETTLING_SWEEPS = 70 }; /* limit */

enum { ROWS, COLUMNS };

/* Of the moduli in this rank's rows or columns of a scaled operator: all, and those off the
   diagonal or, while there are parts, between different ones. */
typedef struct {
  double *all, *off;
} Sums;

typedef struct {
  const BJDProblem *problem;
  int sides;         /* 1 if R is L */
  double *scales[2]; /* L and R */
  Sums ofA[2], ofB[2];
  double *sizes[2];
  PetscInt *parts; /* the first row of each row's part on this rank, or NULL */
  BJDArena arena;
} Scaling;

static PetscErrorCode SumEntries(const BJDOperator *op, const Scaling *s, const Sums sums[2])
{
  double *ghostScales, *ghostSums;
  PetscSF graph = NULL;
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(op->aij, &a));
  PetscCall(PetscCalloc2(a.ghostCount, &ghostScales, a.ghostCount, &ghostSums));
  if (op->space->context->ranks > 1) {
    PetscCall(BJDMatCreateGhostGraph(op->aij, &graph));
    PetscCall(PetscSFBcastBegin(graph, MPI_DOUBLE, s->scales[COLUMNS], ghostScales, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(graph, MPI_DOUBLE, s->scales[COLUMNS], ghostScales, MPI_REPLACE));
  }
  for (int side = 0; side < s->sides; side++) PetscCall(PetscArrayzero(sums[side].off, a.rows));
  for (PetscInt i = 0; i < a.rows; i++) {
    const double left = op->scale * s->scales[ROWS][i];
    double off = 0, diagonal = 0;
    for (int p = 0; p < 2 && a.parts[p].offsets; p++) {
      const double *right = p ? ghostScales : s->scales[COLUMNS];
      double *columnSums = p ? ghostSums : sums[COLUMNS].off;
      for (PetscInt k = a.parts[p].offsets[i]; k < a.parts[p].offsets[i + 1]; k++) {
        const PetscInt j = a.parts[p].columns[k];
        const double entry = left * PetscAbsScalar(a.parts[p].values[k]) * right[j];
        const PetscBool inside = !p && (s->parts ? s->parts[j] == s->parts[i] : j == i);
        *(inside ? &diagonal : &off) += entry;
        if (s->sides == 2 && !inside) columnSums[j] += entry;
      }
    }
    sums[ROWS].off[i] = off;
    for (int side = 0; side < s->sides; side++) sums[side].all[i] = diagonal;
  }
  if (graph && s->sides == 2) {
    PetscCall(PetscSFReduceBegin(graph, MPI_DOUBLE, ghostSums, sums[COLUMNS].off, MPI_SUM));
    PetscCall(PetscSFReduceEnd(graph, MPI_DOUBLE, ghostSums, sums[COLUMNS].off, MPI_SUM));
  }
  for (int side = 0; side < s->sides; side++)
    for (PetscInt i = 0; i < a.rows; i++) sums[side].all[i] += sums[side].off[i];
  PetscCall(PetscSFDestroy(&graph));
  PetscCall(PetscFree2(ghostScales, ghostSums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shell does not show its columns. */
static PetscErrorCode SumProducts(BJDOperator *op, const Scaling *s, Sums sums)
{
  double *weights;

  PetscFunctionBegin;
  PetscCall(BJDSpaceTakeWeights(op->space, s->scales[COLUMNS], &weights));
  PetscCall(BJDOperatorSampleRows(op, weights, sums.all, NULL, sums.off));
  BJDSpaceReturn(op->space, &weights);
  for (PetscInt i = 0; i < op->space->rows; i++) {
    sums.all[i] *= s->scales[ROWS][i];
    sums.off[i] *= s->scales[ROWS][i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sum(BJDOperator *op, const Scaling *s, const Sums sums[2])
{
  return op->aij ? SumEntries(op, s, sums) : SumProducts(op, s, sums[ROWS]);
}

/* The modulus that the wanted values may reach, as far as it exceeds the lowest ones. */
static PetscReal WantedSize(const BJDProblem *problem)
{
  const BJDProfile *A = &problem->A->profile;

  if (!isnan(problem->interval[0]))
    return fmax(isinf(problem->interval[0]) && A->smallestDiagonal >= 0 ? 0 : -problem->interval[0],
                problem->interval[1]);
  if (problem->asked == BJD_TARGET_MAGNITUDE || problem->asked == BJD_SMALLEST_MAGNITUDE)
    return PetscAbsScalar(problem->goal.target);
  const PetscBool towardsZero =
      problem->asked == BJD_SMALLEST_REAL
          ? A->smallestDiagonal >= 0 && (problem->A->aij || problem->hermitian)
          : problem->asked == BJD_LARGEST_REAL && problem->A->aij && A->largestDiagonal <= 0;
  return towardsZero ? 0 : INFINITY;
}

/* From the ratios of A to B in each row, which it uses up: what A is divided by on rows with mass,
   and on the others. */
static PetscErrorCode FindDivisors(const BJDProblem *problem, double ratios[], double *withMass,
                                   double *without)
{
  double low, high;

  PetscFunctionBegin;
  PetscCall(BJDQuantile(problem->context, problem->space->rows, ratios, lowShare, &low));
  PetscCall(BJDQuantile(problem->context, problem->space->rows, ratios, 1 - lowShare, &high));
  if (low == 0) low = high = 1;
  const PetscReal wanted = WantedSize(problem);
  /* Schur forms lose the other values beside huge rows of A, so a general pencil keeps its tiny
     masses. */
  *withMass = isinf(wanted) && !problem->hermitian ? high : fmax(low, wanted);
  /* Many penalties must not make the rows without mass as large as theirs. */
  if (high > PetscSqr(stiffGap) * low) {
    for (PetscInt i = 0; i < problem->space->rows; i++)
      if (ratios[i] > PetscSqr(stiffGap) * low) ratios[i] = 0;
    PetscCall(BJDQuantile(problem->context, problem->space->rows, ratios, 1 - lowShare, &high));
  }
  *without = fmin(*withMass, high);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of A to B in a row and its column. A similarity, as between the positions and the velocities of a
   first-order form, raises the one as it lowers the other, and leaves their geometric mean. */
static double Ratio(const Scaling *s, PetscInt i)
{
  double ratios[2] = {0, 0};

  for (int side = 0; side < s->sides; side++)
    if (s->ofB[side].all[i] > 0) ratios[side] = s->ofA[side].all[i] / s->ofB[side].all[i];
  return ratios[COLUMNS] > 0 ? sqrt(ratios[ROWS]) * sqrt(ratios[COLUMNS]) : ratios[ROWS];
}

/* Moves the scales half the way to even sizes. *spread <- the most that a size differed from the
   usual one, as a factor. */
static PetscErrorCode Sweep(Scaling *s, PetscBool withA, double *spread)
{
  const BJDProblem *problem = s->problem;
  const PetscInt n = problem->space->rows;
  double wanted, massless, usual;

  PetscFunctionBegin;
  PetscCall(Sum(problem->B, s, s->ofB));
  if (withA) PetscCall(Sum(problem->A, s, s->ofA));
  for (PetscInt i = 0; i < n; i++) s->sizes[ROWS][i] = Ratio(s, i);
  PetscCall(FindDivisors(problem, s->sizes[ROWS], &wanted, &massless));
  *spread = 1;
  for (int side = 0; side < s->sides; side++)
    for (PetscInt i = 0; i < n; i++)
      s->sizes[side][i] = s->ofB[side].all[i] > 0
                              ? s->ofB[side].all[i] + s->ofA[side].off[i] / wanted
                              : s->ofA[side].all[i] / massless;
  for (int side = 0; side < s->sides; side++) {
    PetscCall(BJDQuantile(problem->context, n, s->sizes[side], 0.5, &usual));
    for (PetscInt i = 0; i < n; i++) {
      const double size = s->sizes[side][i] / usual;
      if (!(size > 0)) continue;
      *spread = fmax(*spread, fmax(size, 1 / size));
      s->scales[side][i] =
          PetscClipInterval(s->scales[side][i] / sqrt(size), 1 / widestUnits, widestUnits);
    }
  }
  PetscCall(BJDReduce(problem->context, spread, 1, MPI_MAX));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sums leave the scales of two coupled rows free to part by a factor each way. The diagonals of
   Hermitian matrices give a start that does not depend on the units. */
static PetscErrorCode StartFromDiagonals(Scaling *s, PetscBool withA)
{
  const BJDProblem *problem = s->problem;
  const PetscInt n = problem->space->rows;
  double *sizes = s->sizes[ROWS], wanted, massless, usual;
  PetscScalar *a, *b;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(n, &a, n, &b));
  PetscCall(BJDMatGetRowData(problem->A->aij, a, sizes));
  PetscCall(BJDMatGetRowData(problem->B->aij, b, sizes));
  for (PetscInt i = 0; i < n; i++) {
    a[i] = withA ? problem->A->scale * PetscAbsScalar(a[i]) : 0;
    b[i] = problem->B->scale * PetscAbsScalar(b[i]);
    sizes[i] = b[i] != 0 ? PetscRealPart(a[i] / b[i]) : 0;
  }
  PetscCall(FindDivisors(problem, sizes, &wanted, &massless));
  for (PetscInt i = 0; i < n; i++)
    sizes[i] = PetscRealPart(b[i] + a[i] / (b[i] != 0 ? wanted : massless));
  PetscCall(PetscFree2(a, b));
  PetscCall(BJDQuantile(problem->context, n, sizes, 0.5, &usual));
  for (PetscInt i = 0; i < n; i++)
    if (sizes[i] > 0)
      s->scales[ROWS][i] = s->scales[COLUMNS][i] =
          PetscClipInterval(sqrt(usual / sizes[i]), 1 / widestUnits, widestUnits);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Joins the rows i and j of this rank if the scaled entries (i, j) and (j, i) are alike in size. */
static PetscErrorCode JoinMirroredRows(const BJDOperator *op, Scaling *s)
{
  const double *left = s->scales[ROWS], *right = s->scales[COLUMNS];
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(op->aij, &a));
  const BJDHostPart *own = a.parts;
  for (PetscInt i = 0; i < a.rows; i++)
    for (PetscInt k = own->offsets[i], place; k < own->offsets[i + 1] && own->columns[k] < i; k++) {
      const PetscInt j = own->columns[k];
      if (BJDSetRoot(s->parts, i) == BJDSetRoot(s->parts, j)) continue;
      PetscCall(PetscFindInt(i, BJDRowLength(own, j), own->columns + own->offsets[j], &place));
      if (place < 0) continue;
      const double lower = left[i] * PetscAbsScalar(own->values[k]) * right[j],
                   upper =
                       left[j] * PetscAbsScalar(own->values[own->offsets[j] + place]) * right[i];
      if (fmax(lower, upper) < evenSpread * fmin(lower, upper)) BJDJoinSets(s->parts, i, j);
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One of Osborne's sweeps, with parts for rows: *imbalance <- the largest ratio between what a part
   has in the columns of others and they in its own. A row's usual size is added to both, so that
   a coupling in one direction only is not driven to 0. */
static PetscErrorCode SweepParts(Scaling *s, PetscBool withA, double divisor, double usual,
                                 double least, double *imbalance)
{
  const BJDProblem *problem = s->problem;
  const PetscInt n = problem->space->rows;
  double *const *flows = s->sizes;

  PetscFunctionBegin;
  PetscCall(Sum(problem->B, s, s->ofB));
  if (withA) PetscCall(Sum(problem->A, s, s->ofA));
  for (int side = 0; side < 2; side++) {
    for (PetscInt i = 0; i < n; i++) flows[side][i] = usual;
    for (PetscInt i = 0; i < n; i++)
      flows[side][s->parts[i]] += s->ofB[side].off[i] + s->ofA[side].off[i] / divisor;
  }
  *imbalance = 1;
  for (PetscInt i = 0; i < n; i++)
    *imbalance = fmax(*imbalance, fmax(flows[0][i] / flows[1][i], flows[1][i] / flows[0][i]));
  PetscCall(BJDReduce(problem->context, imbalance, 1, MPI_MAX));
  for (PetscInt i = 0; i<n && * imbalance> least; i++) {
    const double step = sqrt(sqrt(flows[ROWS][s->parts[i]] / flows[COLUMNS][s->parts[i]]));
    s->scales[ROWS][i] = PetscClipInterval(s->scales[ROWS][i] / step, 1 / widestUnits, widestUnits);
    s->scales[COLUMNS][i] =
        PetscClipInterval(s->scales[COLUMNS][i] * step, 1 / widestUnits, widestUnits);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the equations of a part have other units than its unknowns, only the entries at its border
   show it. Sweeps over rows would spread that jump over a few layers, and leave the inside as it
   is. So the parts move first, each as a whole, unless most rows stand alone. */
static PetscErrorCode BalanceParts(Scaling *s, PetscBool withA)
{
  const BJDProblem *problem = s->problem;
  const PetscInt n = problem->space->rows;
  double divisor, massless, usual, imbalance = INFINITY, joined = 0;

  PetscFunctionBegin;
  PetscCall(Sum(problem->B, s, s->ofB));
  if (withA) PetscCall(Sum(problem->A, s, s->ofA));
  for (PetscInt i = 0; i < n; i++) s->sizes[ROWS][i] = Ratio(s, i);
  PetscCall(FindDivisors(problem, s->sizes[ROWS], &divisor, &massless));
  PetscCall(BJDQuantile(problem->context, n, s->ofB[ROWS].all, 0.5, &usual));
  PetscCall(BJDArenaArray(&s->arena, n + 1, &s->parts));
  for (PetscInt i = 0; i < n; i++) s->parts[i] = i;
  PetscCall(JoinMirroredRows(problem->B, s));
  if (withA) PetscCall(JoinMirroredRows(problem->A, s));
  for (PetscInt i = 0; i < n; i++) joined += (s->parts[i] = BJDSetRoot(s->parts, i)) != i;
  PetscCall(BJDReduce(problem->context, &joined, 1, MPI_SUM));
  const PetscBool hasParts = usual > 0 && 2 * joined > (double)problem->space->globalRows;
  for (int sweep = 0; sweep < EQUILIBRATING_SWEEPS && hasParts; sweep++) {
    const double least = sweep ? settledSpread : evenSpread;
    PetscCall(SweepParts(s, withA, divisor, usual, least, &imbalance));
    if (imbalance <= least) break;
  }
  s->parts = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *spread <- the largest L_i R_j over the smallest. */
static PetscErrorCode Iterate(Scaling *s, PetscBool withA, double *spread)
{
  double extremes[2][2] = {{0}}, change = INFINITY, widest = 1;

  PetscFunctionBegin;
  /* Two sides go on from an even B. As given, a first-order form with small masses would pass for
     a pencil with huge eigenvalues. */
  for (int side = 0; side < s->sides && !(withA && s->sides == 2); side++)
    for (PetscInt i = 0; i < s->problem->space->rows; i++) s->scales[side][i] = 1;
  if (s->sides == 2 ? !withA : withA && s->problem->A->aij && s->problem->B->aij)
    PetscCall(StartFromDiagonals(s, withA));
  if (s->sides == 2) PetscCall(BalanceParts(s, withA));
  for (int sweep = 0; sweep < EQUILIBRATING_SWEEPS && change > evenSpread; sweep++) {
    PetscCall(Sweep(s, withA, &change));
    widest = fmax(widest, change);
  }
  /* A heavy row has shrunk the columns that it meets, and now holds up several of them. That shows
     only as a small excess of its sum, and takes many sweeps to undo. */
  const PetscBool settles = withA && s->sides == 2 && widest > unevenUnits;
  for (int sweep = 0; settles && sweep < SETTLING_SWEEPS && change > settledSpread; sweep++)
    PetscCall(Sweep(s, withA, &change));
  for (int side = 0; side < 2; side++)
    for (PetscInt i = 0; i < s->problem->space->rows; i++) {
      extremes[side][0] = fmax(extremes[side][0], s->scales[side][i]);
      extremes[side][1] = fmax(extremes[side][1], 1 / s->scales[side][i]);
    }
  PetscCall(BJDReduce(s->problem->context, (double *)extremes, 4, MPI_MAX));
  *spread = extremes[0][0] * extremes[0][1] * extremes[1][0] * extremes[1][1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The spread from which a scaled copy is worth it. The rounding errors of a generalized Schur form
   grow with the spread, so a tight tolerance bears less. */
static double BearableSpread(const Scaling *s)
{
  if (s->sides == 1 || s->problem->conv != BJD_CONV_REL) return unevenUnits;
  return PetscClipInterval(s->problem->tol / schurLevel, evenSpread, unevenUnits);
}

static PetscErrorCode FindScales(Scaling *s, double *spread)
{
  const BJDOperator *A = s->problem->A, *B = s->problem->B;
  const PetscInt n = s->problem->space->rows;
  PetscBool massless = PETSC_FALSE;

  PetscFunctionBegin;
  s->sides = A->aij && B->aij && !(A->profile.hermitian && B->profile.hermitian) ? 2 : 1;
  for (int side = 0; side < s->sides; side++) {
    double **const arrays[] = {&s->scales[side],  &s->sizes[side],   &s->ofA[side].all,
                               &s->ofA[side].off, &s->ofB[side].all, &s->ofB[side].off};
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrays); k++)
      PetscCall(BJDArenaArray(&s->arena, n + 1, arrays[k]));
  }
  s->scales[COLUMNS] = s->scales[s->sides - 1];
  /* Odd units show in B, except on rows without mass. */
  PetscCall(Iterate(s, PETSC_FALSE, spread));
  for (int side = 0; side < s->sides; side++)
    for (PetscInt i = 0; i < n; i++) massless = massless || s->ofB[side].all[i] == 0;
  PetscCall(BJDAny(s->problem->context, &massless));
  if (massless || *spread > BearableSpread(s)) PetscCall(Iterate(s, PETSC_TRUE, spread));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  BJDUnits units;
  double *right;      /* R, in the back end's memory */
  PetscReal heaviest; /* the largest 1 / L_i of the rows that are not weak */
  BJDWeakRows *weak;  /* or NULL */
} Equilibration;

static PetscErrorCode Enter(const BJDProblem *link, BJDBlock x)
{
  return BJDBlockWeigh(x, link->units->inverses[COLUMNS], x);
}

static PetscErrorCode Leave(const BJDProblem *link, BJDBlock x)
{
  return BJDBlockWeigh(x, ((Equilibration *)link->mapData)->right, x);
}

/* The link's residual is L r, so its rounding errors may be 1 / L_i times as large in r. */
static PetscErrorCode Complete(const BJDProblem *link, BJDPairList *list)
{
  const Equilibration *own = link->mapData;

  PetscFunctionBegin;
  if (own->weak) PetscCall(BJDWeakRowsSolve(own->weak, link->hermitian, list));
  for (PetscInt j = 0, end; j < list->vectors.width; j = end) {
    PetscReal here[2] = {0, 0}, there[2] = {0, 0};
    end = j + 1 + (list->pairs[j].part == 1);
    PetscCall(BJDBlockNorms(BJDColumns(list->vectors, j, end), NULL, here));
    PetscCall(
        BJDBlockNorms(BJDColumns(list->vectors, j, end), own->units.inverses[COLUMNS], there));
    const PetscReal growth = own->heaviest * hypot(there[0], there[1]) / hypot(here[0], here[1]);
    for (PetscInt k = j; k < end; k++) list->pairs[k].rounding *= growth;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(BJDProblem *link)
{
  Equilibration *own = link->mapData;

  PetscFunctionBegin;
  for (int side = 0; side < 2; side++) BJDSpaceReturn(link->space, &own->units.inverses[side]);
  BJDSpaceReturn(link->space, &own->right);
  PetscCall(BJDWeakRowsDestroy(&own->weak));
  PetscCall(PetscFree2(own->units.scales[ROWS], own->units.scales[COLUMNS]));
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Powers of two, so that the scaling is exact, of which the usual one is 1. */
static PetscErrorCode SetUnits(const Scaling *s, Equilibration *own)
{
  BJDSpace *space = s->problem->space;
  BJDUnits *units = &own->units;

  PetscFunctionBegin;
  units->A = s->problem->A;
  PetscCall(PetscMalloc2(space->rows, &units->scales[ROWS], space->rows, &units->scales[COLUMNS]));
  for (int side = 0; side < 2; side++) {
    double usual, *inverse = s->sizes[ROWS];
    PetscCall(BJDQuantile(space->context, space->rows, s->scales[side], 0.5, &usual));
    for (PetscInt i = 0; i < space->rows; i++) {
      units->scales[side][i] = ldexp(1, ilogb(s->scales[side][i])) / usual;
      inverse[i] = 1 / units->scales[side][i];
    }
    PetscCall(BJDSpaceTakeWeights(space, inverse, &units->inverses[side]));
  }
  PetscCall(BJDSpaceTakeWeights(space, units->scales[COLUMNS], &own->right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Extend(BJDProblem **problem, const BJDSettings *settings, const Scaling *s)
{
  static const BJDMap map = {.enter = Enter,
                             .leave = Leave,
                             .complete = Complete,
                             .destroy = Destroy,
                             .boundsHold = PETSC_TRUE};
  const BJDProblem *parent = *problem;
  Equilibration *own;
  Mat A, B;

  PetscFunctionBegin;
  PetscCall(PetscNew(&own));
  PetscCall(BJDProblemExtend(problem, &map, own));
  PetscCall(SetUnits(s, own));
  (*problem)->units = &own->units;
  PetscCall(BJDCopyInUnits(parent->A, &own->units, &A));
  PetscCall(BJDCopyInUnits(parent->B, &own->units, &B));
  PetscCall(BJDLinkTakeMatrices(*problem, settings, &A, &B));
  PetscCall(BJDWeakRowsCreate(*problem, &own->weak));
  for (PetscInt i = 0; i < parent->space->rows; i++)
    if (!BJDIsWeakRow(own->weak, i))
      own->heaviest = fmax(own->heaviest, 1 / own->units.scales[ROWS][i]);
  PetscCall(BJDReduce(parent->context, &own->heaviest, 1, MPI_MAX));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsEven(const BJDOperator *op)
{
  return op->profile.hermitian && op->profile.norm <= evenSpread * op->profile.smallestSum;
}

PetscErrorCode BJDProblemEquilibrate(BJDProblem **problem, const BJDSettings *settings)
{
  BJDProblem *given = *problem;
  Scaling s = {.problem = given};
  double spread;

  PetscFunctionBegin;
  if (!given->B || (given->B->aij && IsEven(given->B) && !given->mass.singular))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscErrorCode error = FindScales(&s, &spread);
  if (!error && spread > BearableSpread(&s)) {
    error = Extend(problem, settings, &s);
  } else if (!error && spread > evenSpread) {
    given->balance.spread = spread;
    error = BJDSpaceTakeWeights(given->space, s.scales[COLUMNS], &given->balance.weights);
  }
  PetscCall(BJDArenaRewind(&s.arena, NULL));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
