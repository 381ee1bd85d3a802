/* Strong components (Tarjan, SIAM J. Comput. 1, 1972) and balancing (Osborne, J. ACM 7, 1960). */
#include "solver/problem/structure.h"

/* derived: rounding errors along the cycles of a graph */
static const double similarityError = 1e-11;
enum { BALANCING_SWEEPS = 100 }; /* limit */

static PetscReal Weight(const BJDSerial *pencil, PetscInt k)
{
  return PetscAbsScalar(pencil->values[0][k]) +
         (pencil->values[1] ? PetscAbsScalar(pencil->values[1][k]) : 0);
}

static PetscErrorCode MeasureComponents(const BJDSerial *pencil, BJDArena *scratch, BJDStructure *s)
{
  PetscInt *depths;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(scratch, s->count, &depths));
  for (PetscInt c = 0; c < s->count; c++) {
    for (PetscInt p = s->starts[c]; p < s->starts[c + 1] && c; p++)
      for (PetscInt k = pencil->offsets[s->rows[p]]; k < pencil->offsets[s->rows[p] + 1]; k++) {
        const PetscInt other = s->component[pencil->columns[k]];
        if (other != c && Weight(pencil, k) > 0) depths[c] = PetscMax(depths[c], depths[other] + 1);
      }
    s->depth = PetscMax(s->depth, depths[c] + 1);
    s->largest = PetscMax(s->largest, s->starts[c + 1] - s->starts[c]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDFindComponents(const BJDSerial *pencil, BJDStructure *s)
{
  const PetscInt n = pencil->rows;
  /* low is 0 before a row is reached, and beyond all numbers once its component is complete. */
  PetscInt *low, *number, *next, *path, *open, reached = 0, opened = 0, done = 0;
  PetscInt **const kept[] = {&s->starts, &s->rows, &s->place, &s->component};
  PetscInt **const passing[] = {&low, &number, &next, &path, &open};
  BJDArena scratch = NULL;

  PetscFunctionBegin;
  for (size_t i = 0; i < 4; i++) PetscCall(BJDArenaArray(&s->arena, n + 1, kept[i]));
  for (size_t i = 0; i < 5; i++) PetscCall(BJDArenaArray(&scratch, n + 1, passing[i]));
  for (PetscInt root = 0; root < n; root++) {
    PetscInt top = low[root] ? -1 : 0;
    for (path[0] = root; top >= 0;) {
      const PetscInt i = path[top];
      if (!low[i]) low[i] = number[i] = ++reached, next[i] = pencil->offsets[i], open[opened++] = i;
      for (; next[i] < pencil->offsets[i + 1]; next[i]++) {
        const PetscInt j = pencil->columns[next[i]];
        if (Weight(pencil, next[i]) == 0) continue;
        if (!low[j]) break;
        low[i] = PetscMin(low[i], low[j]);
      }
      if (next[i] < pencil->offsets[i + 1]) {
        path[++top] = pencil->columns[next[i]];
        continue;
      }
      top--;
      if (low[i] < number[i]) continue;
      for (PetscInt j = -1; j != i; done++) {
        j = s->rows[done] = open[--opened];
        low[j] = n + 1, s->component[j] = s->count, s->place[j] = done;
      }
      s->starts[++s->count] = done;
    }
  }
  s->depth = 1, s->largest = n;
  if (s->count > 1) s->largest = 0;
  if (s->count > 1) PetscCall(MeasureComponents(pencil, &scratch, s));
  PetscCall(BJDArenaRewind(&scratch, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The place of entry (j, i), or a negative number. */
static PetscInt Mirror(const BJDSerial *pencil, PetscInt i, PetscInt j)
{
  PetscInt low = pencil->offsets[j], high = pencil->offsets[j + 1];

  while (low < high) {
    const PetscInt middle = low + (high - low) / 2;
    if (pencil->columns[middle] == i) return middle;
    if (pencil->columns[middle] < i) low = middle + 1;
    else high = middle;
  }
  return -1;
}

/* The sum of all scaled weights within components; and those of each row and column, unless NULL.
   The scaling that makes |a_ij| = |a_ji|, if there is one, gives the least. */
static double Sum(const BJDSerial *pencil, const BJDStructure *s, const long double logs[],
                  double rows[], double columns[])
{
  double total = 0;

  for (PetscInt i = 0; i < pencil->rows; i++)
    for (PetscInt k = pencil->offsets[i]; k < pencil->offsets[i + 1]; k++) {
      const PetscInt j = pencil->columns[k];
      if (s->component[j] != s->component[i] || Weight(pencil, k) == 0) continue;
      const double weight =
          Weight(pencil, k) * (logs[j] == logs[i] ? 1 : exp((double)(logs[j] - logs[i])));
      if (i != j) total += weight;
      if (rows) rows[i] += weight, columns[j] += weight;
    }
  return total;
}

/* Evens out the sums of each row and its column. All rows move at once, so each goes half the way.
   With the diagonal in the sums it stops where that dominates (James, Langou and Lowery, 2014). */
static PetscErrorCode Balance(const BJDSerial *pencil, BJDStructure *s, PetscBool *worthwhile)
{
  const PetscInt n = pencil->rows;
  double *rows, *columns, first = 0, last = 0, change = INFINITY;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(n, &rows, n, &columns));
  for (PetscInt sweep = 0; sweep < BALANCING_SWEEPS && change > balancedLog; sweep++) {
    PetscCall(PetscArrayzero(rows, n));
    PetscCall(PetscArrayzero(columns, n));
    last = Sum(pencil, s, s->logs, rows, columns);
    if (!sweep) first = last;
    if (sweep == 2 && last > 0.5 * first) break;
    change = 0;
    for (PetscInt i = 0; i < n; i++) {
      const double step = rows[i] > 0 && columns[i] > 0 ? (log(rows[i]) - log(columns[i])) / 4 : 0;
      s->logs[i] += step;
      change = PetscMax(change, fabs(step));
    }
  }
  PetscCall(PetscFree2(rows, columns));
  *worthwhile = balancingGain * last < first;
  if (!*worthwhile) PetscCall(PetscArrayzero(s->logs, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes |a_ij| = |a_ji| along breadth-first trees of the entries that have a mirror. In a
   reversible chain or an upwind scheme, that holds for all others too. Balancing would take n^2
   sweeps. */
static PetscErrorCode FollowTrees(const BJDSerial *pencil, const long double start[],
                                  long double logs[])
{
  PetscInt *queue, end = 0;
  PetscBool *reached;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(pencil->rows, &queue, pencil->rows, &reached));
  for (PetscInt root = 0, head = 0; root < pencil->rows; root++) {
    if (!reached[root]) reached[root] = PETSC_TRUE, queue[end++] = root, logs[root] = start[root];
    for (; head < end; head++)
      for (PetscInt i = queue[head], k = pencil->offsets[i]; k < pencil->offsets[i + 1]; k++) {
        const PetscInt j = pencil->columns[k], mirror = reached[j] ? -1 : Mirror(pencil, i, j);
        if (mirror < 0 || Weight(pencil, k) == 0 || Weight(pencil, mirror) == 0) continue;
        logs[j] = logs[i] + logl((long double)Weight(pencil, mirror) / Weight(pencil, k)) / 2;
        reached[j] = PETSC_TRUE, queue[end++] = j;
      }
  }
  PetscCall(PetscFree2(queue, reached));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a fair share of a sample of the entries off the diagonal have mirrors. */
static PetscBool HasMirrors(const BJDSerial *pencil)
{
  PetscInt sampled = 0, mirrored = 0;

  for (PetscInt i = 0; i < pencil->rows; i += 1 + pencil->rows / 1000)
    for (PetscInt k = pencil->offsets[i]; k < pencil->offsets[i + 1]; k++)
      if (pencil->columns[k] != i)
        sampled++, mirrored += Mirror(pencil, i, pencil->columns[k]) >= 0;
  return 4 * mirrored > sampled;
}

/* Moves the largest of each component to 0, and returns the widest range. */
static long double Normalize(const BJDStructure *s, long double logs[])
{
  long double range = 0;

  for (PetscInt c = 0; c < s->count; c++) {
    long double top = -INFINITY;
    for (PetscInt p = s->starts[c]; p < s->starts[c + 1]; p++)
      top = PetscMax(top, logs[s->rows[p]]);
    for (PetscInt p = s->starts[c]; p < s->starts[c + 1]; p++)
      range = fmaxl(range, -(logs[s->rows[p]] -= top));
  }
  return range;
}

PetscErrorCode BJDFindScaling(const BJDSerial *pencil, PetscBool uneven, double range,
                              BJDStructure *s, PetscBool *worthwhile)
{
  long double *logs;

  PetscFunctionBegin;
  *worthwhile = PETSC_FALSE;
  PetscCall(BJDArenaArray(&s->arena, pencil->rows, &s->logs));
  if (uneven) PetscCall(Balance(pencil, s, worthwhile));
  if (*worthwhile) Normalize(s, s->logs);
  if (!HasMirrors(pencil)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(pencil->rows, &logs));
  PetscCall(FollowTrees(pencil, s->logs, logs));
  if ((Normalize(s, logs) > log(range) || *worthwhile) &&
      Sum(pencil, s, logs, NULL, NULL) <= (1 + 1e-12) * Sum(pencil, s, s->logs, NULL, NULL)) {
    PetscCall(PetscArraycpy(s->logs, logs, pencil->rows));
    *worthwhile = PETSC_TRUE;
  }
  PetscCall(PetscFree(logs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDScaleBlocks(const BJDSerial *pencil, const BJDStructure *s, const PetscScalar values[],
                    PetscScalar scaled[])
{
  for (PetscInt i = 0; i < pencil->rows; i++)
    for (PetscInt k = pencil->offsets[i]; k < pencil->offsets[i + 1]; k++) {
      const PetscInt j = pencil->columns[k];
      scaled[k] = s->component[j] != s->component[i] || values[k] == 0
                      ? 0
                      : values[k] * exp((double)(s->logs[j] - s->logs[i]));
    }
  for (PetscInt pass = 0; pass < 2; pass++)
    for (PetscInt i = 0; i < pencil->rows; i++)
      for (PetscInt k = pencil->offsets[i]; k < pencil->offsets[i + 1]; k++) {
        const PetscInt mirror = scaled[k] == 0 ? k : Mirror(pencil, i, pencil->columns[k]);
        const PetscScalar other = mirror < 0 ? 0 : PetscConj(scaled[mirror]);
        if (!pass && PetscAbsScalar(scaled[k] - other) > similarityError * PetscAbsScalar(other))
          return;
        if (pass) scaled[mirror] = PetscConj(scaled[k] = (scaled[k] + other) / 2);
      }
}
