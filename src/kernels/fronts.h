/* The dense arithmetic of a multifrontal factorization. On the host it runs on the caller's thread,
   and cannot fail.

   Rows are counted in reals, so a complex entry has two. Each range of rows begins and ends at a
   multiple of BJD_FRONT_STEP. A column is given by the address that its row 0 would have. */
#ifndef BJD_KERNELS_FRONTS_H
#define BJD_KERNELS_FRONTS_H

#include "kernels/kernels.h"
#include "kernels/layouts.h"

enum {
  BJD_FRONT_STEP = BJD_SLICE_REALS,
  BJD_UPDATE_TILE = 24, /* rows, a multiple of those that any instruction set holds in registers */
  BJD_UPDATE_DEPTH = 256, /* most columns of `left`: a group of `right` stays in the first cache */
  BJD_UPDATE_ROWS = 192   /* most rows of one call: those of `left` stay in the second */
};

/* out <- out - left right, on the columns from `begin` to `end` of a lower triangle. A group is as
   many columns as BJD_FRONT_STEP reals make entries. Group g has the rows from g BJD_FRONT_STEP on,
   so a few entries above the diagonal change too. */
typedef struct {
  void *const *out, *const *left;
  const double *right; /* for each group from that of `begin` on, its `depth` rows in turn */
  int32_t begin, end, depth;
  bool isComplex;
} BJDFrontUpdate;

typedef struct {
  /* On the rows from `first` to `last`. scratch holds them, as whole tiles, of all of `left`. */
  void (*update)(const BJDFrontUpdate *update, int32_t first, int32_t last, double *scratch);
  /* to <- from - the sum of factors[c] columns[c]. from may be `to`, or NULL for zeros. */
  void (*subtract)(bool isComplex, int count, void *const *columns, const double *factors,
                   int32_t first, int32_t last, const double *from, double *to);
  /* The largest modulus of a real, passing over any NaN. */
  double (*largest)(const double *column, int32_t first, int32_t last);
  /* Entry places[i] of `to` gains entry i of `from`, for any count. The places ascend. */
  void (*scatter)(bool isComplex, int32_t count, const int32_t *places, const double *from,
                  double *to);
} BJDFrontKernels;

/* As a BJDFrontUpdate of all columns from `begin` on. `left` holds the columns from `first` on, as
   the front does. Both arrays are on the host, and free to reuse on return. */
typedef struct {
  const double *left, *right;
  int32_t first, depth, begin;
} BJDDeviceUpdate;

enum { BJD_FETCHED_REALS = 1 << 19 };

/* A device sums the updates of a front's far columns, which the host adds when it needs them. Each
   thread has a lane: a queue with its own memory, and a back end as far as error() goes. The
   entries return as those of BJDKernels do. */
typedef struct BJDDeviceFronts {
  /* destroyLane() also follows a failure. */
  int (*createLane)(const BJDBackend *backend, BJDBackend **lane);
  void (*destroyLane)(BJDBackend *lane);
  /* Zeroes the sums for so many triangles of the layout of BJDTriangleEntries(), with so many rows
     in whole groups. No later call lacks memory. */
  int (*open)(BJDBackend *lane, int sides, int32_t rows, bool isComplex);
  int (*update)(BJDBackend *lane, int side, const BJDDeviceUpdate *update);
  /* *sums <- up to BJD_FETCHED_REALS of them, on the host until the next call. */
  int (*fetch)(BJDBackend *lane, int side, size_t first, size_t count, const double **sums);
} BJDDeviceFronts;

/* In the instruction set of a table from BJDKernelsCpu(). */
const BJDFrontKernels *BJDKernelsForFronts(const BJDKernels *cpu);

#endif
