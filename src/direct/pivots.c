/* Threshold pivoting in a front. With one side the pivots are 1 by 1 or 2 by 2 (Duff and Reid, ACM
   Trans. Math. Softw. 9, 1983), and with two sides rows are exchanged. Either way no entry of L
   exceeds the inverse of the threshold. A candidate without such a pivot is left to the parent.

   Pivots are sought in a window of candidates. A column is brought up to date when its turn comes,
   the window after each tile of pivots, and the other candidates when the window moves on. */
#include "base/tuning.h"
#include "direct/front.h"

static const double goodPivots = 0.1; /* trial: of its column; no better pivot is looked for */
enum { PIVOT_TILE = 24, PIVOT_WINDOW = 144 }; /* trial: columns */

/* A smaller pivot has no inverse that could be multiplied by anything. */
static const double leastPivotSize = DBL_MIN / DBL_EPSILON;

typedef struct {
  const BJDActiveFront *active;
  BJDFront *front;
  BJDDirectKind kind;
  int32_t pending; /* the first pivot that the window has not seen */
  int32_t window;  /* its end */
} Search;

/* On or below the diagonal of a side. */
static PetscScalar *Entry(const Search *s, int side, int32_t i, int32_t j)
{
  return (PetscScalar *)s->active->columns[side][j] + i;
}

static void Swap(PetscScalar *a, PetscScalar *b)
{
  const PetscScalar first = *a;
  *a = *b, *b = first;
}

static void SwapLabels(const Search *s, int side, int32_t a, int32_t b)
{
  int32_t *labels = s->front->labels[side], first = labels[a];
  labels[a] = labels[b], labels[b] = first;
}

/* Of a general front. Side 0 holds the diagonal. */
static PetscScalar *Anywhere(const Search *s, int side, int32_t i, int32_t j)
{
  return i > j || (i == j && !side) ? Entry(s, side, i, j) : Entry(s, !side, j, i);
}

/* Two rows of a general front or, for side 1, two columns. */
static void SwapLines(const Search *s, int side, int32_t a, int32_t b)
{
  for (int32_t j = 0; j < s->front->size; j++)
    Swap(Anywhere(s, side, a, j), Anywhere(s, side, b, j));
  SwapLabels(s, side, a, b);
}

/* Both the rows and the columns, for a <= b. */
static void SwapCandidates(const Search *s, int32_t a, int32_t b)
{
  if (a == b) return;
  if (s->kind == BJD_DIRECT_GENERAL) {
    for (int side = 0; side < 2; side++) SwapLines(s, side, a, b);
    return;
  }
  PetscScalar *first = Entry(s, 0, 0, a), *second = Entry(s, 0, 0, b);
  for (int32_t j = 0; j < a; j++) Swap(Entry(s, 0, a, j), Entry(s, 0, b, j));
  for (int32_t i = a + 1; i < b; i++) {
    const PetscScalar entry = BJDMirror(s->kind, first[i]);
    first[i] = BJDMirror(s->kind, *Entry(s, 0, b, i));
    *Entry(s, 0, b, i) = entry;
  }
  Swap(&first[a], &second[b]);
  first[b] = BJDMirror(s->kind, first[b]);
  for (int32_t i = b + 1; i < s->front->size; i++) Swap(&first[i], &second[i]);
  SwapLabels(s, 0, a, b);
}

/* to <- from - a sum of columns, from the group of that row on. */
static void Subtract(const Search *s, int32_t row, int count, void *const *columns,
                     const PetscScalar factors[], const PetscScalar from[], PetscScalar to[])
{
  s->active->job->kernels->subtract(
      BJD_PARTS == 2, count, columns, (const double *)factors, BJD_PARTS * BJDGroupStart(row),
      BJD_PARTS * BJDPadded(s->front->size), (const double *)from, (double *)to);
}

static double Largest(const Search *s, const PetscScalar column[])
{
  return s->active->job->kernels->largest((const double *)column,
                                          BJD_PARTS * BJDGroupStart(s->front->pivots),
                                          BJD_PARTS * BJDPadded(s->front->size));
}

/* column <- the present column j of a side, with zeros on the diagonal and in the pivots' rows.
   Returns that diagonal entry. With two sides, j is the next pivot. */
static PetscScalar Fetch(const Search *s, int side, int32_t j, PetscScalar column[])
{
  const int32_t next = s->front->pivots, top = BJDGroupStart(next);
  const PetscScalar *from = Entry(s, side, 0, j);
  PetscScalar factors[PIVOT_TILE];

  if (j > next) {
    for (int32_t i = top; i < j; i++) column[i] = BJDMirror(s->kind, *Entry(s, 0, j, i));
    memcpy(column + j, from + j, (size_t)(BJDPadded(s->front->size) - j) * sizeof *column);
    from = column;
  }
  BJDFrontFactors(s->active, side, s->pending, j, factors);
  Subtract(s, next, next - s->pending, s->active->columns[side] + s->pending, factors, from,
           column);
  const PetscScalar diagonal = column[j];
  for (int32_t i = top; i < next; i++) column[i] = 0;
  column[j] = 0;
  return s->kind <= BJD_DIRECT_HERMITIAN ? PetscRealPart(diagonal) : diagonal;
}

/* A complex quotient takes far longer. */
static PetscScalar Invert(PetscScalar z)
{
  if (PetscImaginaryPart(z) == 0) return 1 / PetscRealPart(z);
  return 1 / z;
}

/* The columns are those of each side, from Fetch(). */
static void TakeSingle(const Search *s, PetscScalar pivot, void *const columns[])
{
  const int32_t j = s->front->pivots++;
  const PetscScalar inverse = Invert(pivot);

  for (int side = 0; side < BJDSides(s->kind); side++)
    Subtract(s, j, 1, columns + side, &(PetscScalar){-inverse}, NULL, Entry(s, side, 0, j));
  s->active->D[j] = (BJDPivot){pivot, 0};
  s->front->inverse[j] = (BJDPivot){inverse, 0};
  s->front->negatives += PetscRealPart(pivot) < 0;
}

/* The block has a and c on its diagonal, and b below. */
static void TakePair(const Search *s, PetscScalar a, PetscScalar b, PetscScalar c,
                     PetscScalar determinant, void *const columns[2])
{
  const int32_t j = s->front->pivots;
  const PetscScalar scale = Invert(determinant);
  const PetscScalar factors[2][2] = {{-c * scale, b * scale},
                                     {BJDMirror(s->kind, b) * scale, -a * scale}};

  for (int k = 0; k < 2; k++)
    Subtract(s, j + k, 2, columns, factors[k], NULL, Entry(s, 0, 0, j + k));
  s->active->D[j] = (BJDPivot){a, b};
  s->active->D[j + 1] = (BJDPivot){c, 0};
  s->front->inverse[j] = (BJDPivot){c * scale, -b * scale};
  s->front->inverse[j + 1] = (BJDPivot){a * scale, 0};
  s->front->negatives += PetscRealPart(determinant) < 0 ? 1 : PetscRealPart(a) < 0 ? 2 : 0;
  s->front->pivots += 2;
}

/* The largest entry that a pivot would leave in L. */
static double Growth(PetscScalar pivot, double largest)
{
  return BJDMagnitude(pivot) >= leastPivotSize ? largest / BJDMagnitude(pivot) : INFINITY;
}

/* The row of the window with the largest entry. */
static int32_t FindPartner(const Search *s, const PetscScalar column[])
{
  int32_t partner = s->front->pivots;
  double largest = 0;

  for (int32_t i = partner + 1; i < s->window; i++)
    if (BJDMagnitude(column[i]) > largest) largest = BJDMagnitude(column[partner = i]);
  return partner;
}

/* The best of the next candidate, its partner, and both together. a and u are from Fetch(). */
static bool TryPartner(const Search *s, PetscScalar a, double growth, PetscScalar u[],
                       PetscScalar v[])
{
  const int32_t next = s->front->pivots, partner = FindPartner(s, u);
  const PetscScalar b = u[partner];
  PetscScalar c = 0, determinant = 0;
  double alone = INFINITY, together = INFINITY;

  if (partner > next) {
    c = Fetch(s, 0, partner, v);
    u[partner] = v[next] = 0;
    const double ofU = Largest(s, u), ofV = Largest(s, v), coupling = BJDMagnitude(b);
    alone = Growth(c, fmax(ofV, coupling));
    determinant = a * c - b * BJDMirror(s->kind, b);
    /* Where it cancels, a diagonal entry is about as large as b and serves as well. */
    if (2 * BJDMagnitude(determinant) >= coupling * coupling)
      together = Growth(determinant, fmax(BJDMagnitude(c) * ofU + coupling * ofV,
                                          coupling * ofU + BJDMagnitude(a) * ofV));
  }
  if (!(fmin(growth, fmin(alone, together)) * s->active->job->threshold <= 1)) return false;
  if (growth <= fmin(alone, together)) {
    u[partner] = b;
    TakeSingle(s, a, (void *[]){u});
  } else if (alone <= together) {
    SwapCandidates(s, next, partner);
    v[partner] = BJDMirror(s->kind, b);
    TakeSingle(s, c, (void *[]){v});
  } else {
    SwapCandidates(s, next + 1, partner);
    Swap(&u[next + 1], &u[partner]);
    Swap(&v[next + 1], &v[partner]);
    TakePair(s, a, b, c, determinant, (void *[]){u, v});
  }
  return true;
}

/* Puts the largest entry of the window on the diagonal. Returns whether it will do. */
static bool TryRow(const Search *s, PetscScalar *pivot, double largest, PetscScalar column[])
{
  const int32_t next = s->front->pivots, partner = FindPartner(s, column);

  if (BJDMagnitude(column[partner]) > BJDMagnitude(*pivot)) {
    if (!(Growth(column[partner], largest) * s->active->job->threshold <= 1)) return false;
    SwapLines(s, 0, next, partner);
    Swap(pivot, &column[partner]);
  }
  return Growth(*pivot, largest) * s->active->job->threshold <= 1;
}

/* Returns whether the next candidate has led to a pivot. */
static bool TryCandidate(const Search *s)
{
  BJDFrontJob *job = s->active->job;
  PetscScalar *const *spare = s->active->spare;
  const int32_t next = s->front->pivots;
  const bool definite = s->kind == BJD_DIRECT_DEFINITE;
  PetscScalar pivot = Fetch(s, 0, next, spare[0]);
  const double largest = definite ? 0 : Largest(s, spare[0]);

  if (job->regularizes && !definite && largest + BJDMagnitude(pivot) < DBL_EPSILON * DBL_EPSILON)
    pivot = DBL_EPSILON;
  const double growth = Growth(pivot, largest);
  /* A NaN anywhere reaches the diagonal. */
  if (!isfinite(PetscRealPart(pivot) + PetscImaginaryPart(pivot) + largest) ||
      (definite ? PetscRealPart(pivot) < DBL_MIN
                : fmax(largest, BJDMagnitude(pivot)) < leastPivotSize)) {
    BJDTeamFail(&job->team, BJD_DIRECT_SINGULAR);
    return false;
  }
  if (!definite && growth * fmax(goodPivots, job->threshold) > 1) {
    if (s->kind != BJD_DIRECT_GENERAL) return TryPartner(s, pivot, growth, spare[0], spare[1]);
    if (!TryRow(s, &pivot, largest, spare[0])) return false;
  }
  if (s->kind == BJD_DIRECT_GENERAL) (void)Fetch(s, 1, next, spare[1]);
  TakeSingle(s, pivot, (void *[]){spare[0], spare[1]});
  return true;
}

/* Gives each candidate of the window a turn. Those that fail gather at its end. */
static void SweepWindow(Search *s)
{
  BJDFront *front = s->front;
  const BJDTeam *team = &s->active->job->team;

  for (int32_t untried = s->window; front->pivots < untried;) {
    s->pending = front->pivots;
    while (front->pivots < PetscMin(untried, s->pending + PIVOT_TILE / BJD_PARTS)) {
      if (team->status != BJD_DIRECT_DONE) return;
      if (!TryCandidate(s)) SwapCandidates(s, front->pivots, --untried);
    }
    BJDFrontApplyPivots(s->active, s->pending, front->pivots, s->window);
  }
}

void BJDFrontEliminate(const BJDActiveFront *active)
{
  BJDFront *front = active->front;
  Search s = {.active = active, .front = front, .kind = active->job->kind};

  while (front->pivots < front->candidates && BJDTeamGoesOn(&active->job->team)) {
    const int32_t first = front->pivots, failed = s.window - first;
    /* A window at least doubles what has failed, so that few turns are repeated. */
    s.window += PetscMin(PetscMax(PIVOT_WINDOW / BJD_PARTS, failed), front->candidates - s.window);
    if (active->lane) BJDFrontFetchUpdates(active, first + failed, s.window);
    SweepWindow(&s);
    if (active->lane) BJDFrontSendPivots(active, first, s.window);
    else BJDFrontApplyPivots(active, first, s.window, front->candidates);
    if (s.window == front->candidates && front->pivots == first) break;
  }
  if (active->lane) BJDFrontFetchUpdates(active, front->candidates, front->size);
  else BJDFrontApplyPivots(active, 0, front->candidates, front->size);
}
