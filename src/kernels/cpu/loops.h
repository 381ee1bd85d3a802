/* The inner loops of the CPU back end. They are compiled once per instruction set and precision,
   work on one thread's share and cannot fail; their callers split the work and own the scratch. */
#ifndef BJD_CPU_LOOPS_H
#define BJD_CPU_LOOPS_H

#include "kernels/arrays.h"
#include "kernels/fronts.h"

enum {
  BJD_CACHE_LINE = 64,
  BJD_SELL_GROUP = 4,      /* rows of a chunk that advance together; C is a multiple */
  BJD_SELL_INDEX_UNIT = 8, /* SELL stores columns times this, so addressing modes do the rest */
  BJD_LOOK_AHEAD = 512,    /* entries past the end of a layout's own indices that may be read */
  BJD_COMBINE_ROWS = 8     /* most rows that combine() holds back */
};

typedef struct {
  ptrdiff_t begin, end;
} BJDRange;

/* Entry e of slot r of chunk c is at offsets[c] + e chunk + r. A wider chunk of SELL-C-sigma is
   stored as several of these, with one length. */
typedef struct {
  int chunk; /* 1 for CSR, else BJD_SELL_GROUP */
  int32_t chunks;
  const int32_t *offsets, *indices;
  const void *values;
  const int32_t *rows; /* the row of y for each slot, -1 if none; NULL if that is the slot */
  int32_t longest;     /* CSR rows with more entries count as empty */
  int32_t readable;    /* indices that may be read */
  int32_t rowsBefore;  /* as in BJDCsr */
  bool isComplex;
  bool large; /* too large for the caches, so that prefetching pays */
} BJDLayout;

/* A piece of a diagonal has as many rows as a cache line has reals. Row r has patterns[pattern +
 * r], or such a pair if complex, in this column plus r. */
typedef struct {
  int32_t column;
  uint32_t pattern;
} BJDDiagonal;

/* The rows from `row` on have the pieces up to those of the next chunk. */
typedef struct {
  int32_t row, begin;
} BJDDiagonalChunk;

/* One thread's share of a matrix by diagonals. A further chunk ends the last one. */
typedef struct {
  int32_t count;
  const BJDDiagonalChunk *chunks;
  const BJDDiagonal *diagonals;
  const void *patterns;
  size_t patternReals;
  int32_t rowsBefore; /* as in BJDCsr */
  bool isComplex;
} BJDDiagonals;

/* Adjacent columns of a supernode, by rows: from their diagonal down, whose entries are inverted,
   or else some rows further below. Those only subtract: from their rows of x or, transposed, from
   the columns' own. */
typedef struct {
  const double *values;
  const int32_t *indices;
  int32_t rows, columns;
  int32_t own; /* the row of x for the first column; the others follow */
  bool hasDiagonal;
} BJDSlice;

/* Adjacent columns of a panel that are handled as one, such as those that fill a vector. */
typedef struct {
  void *data;
  ptrdiff_t stride;
  int width;
  int first; /* the number of its first column in the whole list */
} BJDStrip;

/* sums[(column of scalars * vectorCount + strip of vectors) * lanes + lane] gains their product. */
typedef struct {
  int vectorCount, scalarCount;
  const BJDStrip *vectors, *scalars;
} BJDGramJob;

/* Output strips go in pairs. Each pair has, for each input column, two vectors of coefficients; a
   last strip without a partner has one. */
typedef struct {
  int inCount, inColumns, outCount;
  const BJDStrip *in, *out;
  const void *coefficients;
  bool accumulate;
  /* NULL, unless all panels have one stride s, the outputs fill theirs, and a vector holds
     several such rows. Then for each output in turn, each input has s vectors here: lane l of
     vector d is the coefficient from its column l to output column l + d, both modulo s. */
  const void *folded;
} BJDCombineJob;

/* Of mix() and dots(). Sums are own[BJD_PANEL_WIDTH] and then partner[BJD_PANEL_WIDTH] for each
   panel of dots(); the squares of mix() are the first of these. */
typedef struct {
  int count;
  BJDPanel x[BJD_MAX_TERMS], y;
  bool hasPartner[BJD_MAX_TERMS];
  const double *weights;
  bool summed;
  bool bypass; /* y is only written, in whole aligned rows, and too large to stay in cache */
  const BJDTerm *terms; /* their coefficients repeat with this period */
  int period;
} BJDColumnJob;

typedef struct {
  int lanes;       /* of one vector */
  int gramScalars; /* the widest strip of scalars that gram() takes */
  void (*product)(const BJDLayout *a, const BJDProduct *product, BJDRange chunks);
  void (*diagonalProduct)(const BJDDiagonals *a, const BJDProduct *product);
  void (*triangle)(const BJDSlice *slices, BJDRange range, bool isComplex, bool transposed,
                   BJDPanel x);
  void (*gram)(const BJDGramJob *job, BJDRange rows, double *sums);
  /* For whole panels of one stride, 1 or 2: sums gains the result as gram() has it. */
  void (*foldedGram)(const BJDGramJob *job, BJDRange rows, double *sums);
  /* held has room for BJD_COMBINE_ROWS vectors per output strip. */
  void (*combine)(const BJDCombineJob *job, BJDRange rows, void *held);
  void (*mix)(const BJDColumnJob *job, BJDRange rows, double *sums);
  void (*dots)(const BJDColumnJob *job, BJDRange rows, double *sums);
  void (*random)(const BJDRandomKey *key, BJDPanel y, BJDRange rows);
  void (*gather)(const int32_t *list, BJDPanel x, BJDPanel y, BJDRange rows);
  void (*transpose)(BJDPanel x, double *columns, int32_t length, int parts, bool toColumns,
                    BJDRange rows);
  double (*stream)(BJDStreamKind kind, void *a, const void *b, const void *c, BJDRange entries);
  double (*peak)(void);
} BJDLoops;

extern const BJDLoops BJDLoops_portable_double, BJDLoops_portable_float;
extern const BJDLoops BJDLoops_avx2_double, BJDLoops_avx2_float;
extern const BJDLoops BJDLoops_avx512_double, BJDLoops_avx512_float;
extern const BJDArrayKernels BJDArrays_portable, BJDArrays_avx2, BJDArrays_avx512;
extern const BJDFrontKernels BJDFronts_portable, BJDFronts_avx2, BJDFronts_avx512;

#endif
