/* The product with a matrix that is stored by pieces of diagonals. A piece meets consecutive rows
   of x, so a vector holds several rows of a narrow panel, and no index is read for an entry. */
#include "product.h"

enum { PIECE_ROWS = BJD_CACHE_LINE / sizeof(Real), DIAGONAL_SUMS = 8, DIAGONALS_AHEAD = 24 };

/* What is constant in one instance of the loop. */
typedef struct {
  int columns; /* the width, rounded up to a power of two */
  int fold;    /* rows in a vector; if several, all strides are `columns` */
  bool isComplex;
} Folding;

INLINE int VectorsOfRow(Folding f)
{
  return (f.columns + LANES - 1) / LANES;
}

/* The rows, or folds of rows, whose sums the registers hold. */
INLINE int Units(Folding f)
{
  const int fit = DIAGONAL_SUMS / (VectorsOfRow(f) * (1 + f.isComplex));
  return (int)Min(fit ? fit : 1, PIECE_ROWS / f.fold);
}

INLINE Real *PlaceOf(Folding f, BJDPanel x, ptrdiff_t row, int v)
{
  return (Real *)x.data + row * (f.fold > 1 ? f.columns : x.stride) + v * LANES;
}

INLINE Vector LoadUnit(Folding f, BJDPanel x, ptrdiff_t row, int v)
{
  return LoadFirst(PlaceOf(f, x, row, v), f.fold * f.columns);
}

/* The real or imaginary parts of a unit's entries, each in all lanes of its row. */
INLINE Vector Entries(Folding f, const Real *values, int part)
{
  enum { WORDS = sizeof(Real) / 4 };
  const int reals = 1 + f.isComplex;
  Words from;

  if (f.fold == 1) return values[part] - (Vector){0};
  if (f.columns == 1) return Load(values);
  UNROLL
  for (int w = 0; w < LANES * WORDS; w++)
    from[w] = (w / WORDS / f.columns * reals + part) * WORDS + w % WORDS;
  return Shuffle(LoadFirst(values, f.fold * reals), from);
}

/* Loads are what limits the loop, so this is one. */
INLINE BJDDiagonal LoadPiece(const BJDDiagonal *from)
{
  union {
    BJDDiagonal piece;
    uint64_t word;
  } both = {*from};

  __asm__("" : "+r"(both.word));
  return both.piece;
}

INLINE void FinishUnit(Folding f, const Step *step, ptrdiff_t row, int v, Vector sum)
{
  const BJDProduct *p = &step->given;

  sum *= step->ofProduct[v];
  if (LIKELY(p->ofX)) sum += step->ofX[v] * LoadUnit(f, p->x, row, v);
  if (UNLIKELY(p->ofPartner)) sum += step->ofPartner[v] * Partners(LoadUnit(f, p->x, row, v));
  if (LIKELY(p->ofY)) sum += step->ofY[v] * LoadUnit(f, p->y, row, v);
  if (p->ofZ) sum += step->ofZ[v] * LoadUnit(f, p->z, row, v);
  Store(PlaceOf(f, p->y, row, v), sum, f.fold > 1 ? LANES : p->y.width - v * LANES);
}

typedef Vector UnitSums[2][DIAGONAL_SUMS][MAX_PARTS]; /* by the parts of the entries */

INLINE void AddPiece(Folding f, const BJDDiagonals *a, BJDPanel x, const BJDDiagonal *d, int first,
                     UnitSums sums)
{
  const int reals = 1 + f.isComplex;
  const size_t prefetched =
      f.columns > 2 ? (size_t)Units(f) * f.fold * f.columns * sizeof(Real) : 0;
  const BJDDiagonal piece = LoadPiece(d);
  const Real *values = (const Real *)a->patterns + piece.pattern + first * reals;

  UNROLL
  for (size_t at = 0; at < prefetched; at += BJD_CACHE_LINE)
    Prefetch(PlaceOf(f, x, d[DIAGONALS_AHEAD].column + first, 0), at);
  UNROLL
  for (int u = 0; u < Units(f); u++) {
    UNROLL
    for (int v = 0; v < VectorsOfRow(f); v++) {
      const Vector entries = LoadUnit(f, x, (ptrdiff_t)piece.column + first + u * f.fold, v);
      UNROLL
      for (int part = 0; part < reals; part++)
        sums[part][u][v] += Entries(f, values + u * f.fold * reals, part) * entries;
    }
  }
}

/* The units of a chunk from its row `first` on. A single real column has too few sums to hide their
   latency, so its pieces take turns in two sets. */
INLINE void MultiplyUnits(Folding f, const BJDDiagonals *a, const Step *step,
                          const BJDDiagonalChunk *chunk, int first)
{
  const bool turns = f.columns == 1 && Units(f) <= 2;
  const BJDDiagonal *d = a->diagonals + chunk->begin, *end = a->diagonals + chunk[1].begin;
  UnitSums sums, others;

  UNROLL
  for (int u = 0; u < Units(f); u++) {
    UNROLL
    for (int v = 0; v < VectorsOfRow(f); v++)
      sums[0][u][v] = sums[1][u][v] = others[0][u][v] = (Vector){0};
  }
  for (; turns && d + 1 < end; d += 2) {
    AddPiece(f, a, step->operand, d, first, sums);
    AddPiece(f, a, step->operand, d + 1, first, others);
  }
  for (; d < end; d++) AddPiece(f, a, step->operand, d, first, sums);
  UNROLL
  for (int u = 0; u < Units(f); u++) {
    UNROLL
    for (int v = 0; v < VectorsOfRow(f); v++) {
      if (turns) sums[0][u][v] += others[0][u][v];
      if (f.isComplex) sums[0][u][v] += step->signs * Partners(sums[1][u][v]);
      FinishUnit(f, step, chunk->row + first + u * f.fold, v, sums[0][u][v]);
    }
  }
}

INLINE void MultiplyFolded(Folding f, const BJDDiagonals *a, const Step *step)
{
  for (const BJDDiagonalChunk *chunk = a->chunks; chunk < a->chunks + a->count; chunk++)
    for (int first = 0; first < PIECE_ROWS; first += Units(f) * f.fold)
      MultiplyUnits(f, a, step, chunk, first);
}

INLINE void MultiplyAnyFolding(int columns, bool folds, const BJDDiagonals *a, const Step *step)
{
  const int fold = columns < LANES ? LANES / columns : 1;

  if (columns > 1 && a->isComplex) {
    if (fold > 1 && folds) MultiplyFolded((Folding){columns, fold, true}, a, step);
    else MultiplyFolded((Folding){columns, 1, true}, a, step);
  } else if (fold > 1 && folds) MultiplyFolded((Folding){columns, fold, false}, a, step);
  else MultiplyFolded((Folding){columns, 1, false}, a, step);
}

static void DiagonalProduct(const BJDDiagonals *diagonals, const BJDProduct *product)
{
  const unsigned mode = FlushSubnormals();
  const BJDDiagonals a = *diagonals;
  const int width = product->y.width;
  const bool folds = LANES % width == 0 && product->x.stride == width &&
                     product->y.stride == width && (!product->ofZ || product->z.stride == width);
  Step step;

  SetStep(product, a.rowsBefore, folds ? LANES : width, &step);
  if (width > 8) MultiplyAnyFolding(16, folds, &a, &step);
  else if (width > 4) MultiplyAnyFolding(8, folds, &a, &step);
  else if (width > 2) MultiplyAnyFolding(4, folds, &a, &step);
  else if (width > 1) MultiplyAnyFolding(2, folds, &a, &step);
  else MultiplyAnyFolding(1, folds, &a, &step);
  RestoreSubnormals(mode);
}
