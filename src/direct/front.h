/* A dense front, in which some of the first rows and columns are eliminated: F = L D U + the rest.

   Side 0 is its lower triangle, and comes to hold L. Side 1 is the transpose of its upper triangle,
   and comes to hold U^T; only a general front has one. So all is done on columns of lower
   triangles. Those are padded with zeros, and start at a multiple of BJD_GROUP rows. */
#ifndef BJD_DIRECT_FRONT_H
#define BJD_DIRECT_FRONT_H

#include "direct/pool.h"
#include "direct/sparse.h"
#include "direct/team.h"
#include "direct/tree.h"
#include "kernels/fronts.h"

enum { BJD_GROUP = BJD_FRONT_STEP / BJD_PARTS };

typedef enum {
  BJD_DIRECT_DEFINITE,  /* L L^H, without pivots */
  BJD_DIRECT_HERMITIAN, /* L D L^H */
  BJD_DIRECT_SYMMETRIC, /* L D L^T, without conjugates */
  BJD_DIRECT_GENERAL    /* L D U */
} BJDDirectKind;

static inline int BJDSides(BJDDirectKind kind)
{
  return kind == BJD_DIRECT_GENERAL ? 2 : 1;
}

/* With one side: the entry across the diagonal. */
static inline PetscScalar BJDMirror(BJDDirectKind kind, PetscScalar entry)
{
  return kind <= BJD_DIRECT_HERMITIAN ? PetscConj(entry) : entry;
}

/* A column of D or of its inverse. `below` is 0 but in the first column of a 2 by 2 block. */
typedef struct {
  PetscScalar diagonal, below;
} BJDPivot;

typedef struct {
  const BJDKernels *kernels; /* with fronts; NULL for none */
  BJDBackend *backend;
  double leastFlops; /* of a front that it helps with */
  int leastDepth;    /* and its candidates, in reals */
} BJDDirectDevice;

/* What all fronts of a factorization share. */
typedef struct {
  const BJDDirectTree *tree;
  BJDDirectKind kind;
  double threshold; /* the least share of its column that a pivot may have */
  bool regularizes;
  BJDDirectMatrix lines[2]; /* the matrix, and its transpose if there are two sides */
  double *scales[2];        /* of its rows and columns */
  const BJDFrontKernels *kernels;
  BJDDirectDevice device;
  const char *deviceError; /* while the lanes last */
  BJDTeam team;
  double *packed; /* scratch for the kernels, for each thread in turn */
  size_t packedLength;
} BJDFrontJob;

/* Its rows are those that the children have delayed, its node's own, and those below. The first two
   are the candidates. */
typedef struct {
  int32_t size, candidates, pivots, negatives;
  BJDPiece sides[2];  /* until the parent has added the rest */
  int32_t *labels[2]; /* the row and the column of the matrix that each candidate is */
  BJDPivot *inverse;  /* of D */
} BJDFront;

static inline int32_t BJDGroupStart(int32_t row)
{
  return row / BJD_GROUP * BJD_GROUP;
}

static inline int32_t BJDPadded(int32_t size)
{
  return BJDGroupStart(size + BJD_GROUP - 1);
}

/* The entries of a side before column j. */
static inline size_t BJDEntriesBefore(int32_t size, int32_t j)
{
  return BJDTriangleEntries(BJDPadded(size), BJD_GROUP, j);
}

/* Where row 0 of column j would be. */
static inline PetscScalar *BJDFrontColumn(const BJDFront *front, int side, int32_t j)
{
  return (PetscScalar *)front->sides[side].data +
         (BJDEntriesBefore(front->size, j) - BJDGroupStart(j));
}

/* A front while it is worked on. */
typedef struct {
  BJDFrontJob *job;
  BJDFront *front;
  void **columns[2]; /* BJDFrontColumn() of each */
  BJDPivot *D;
  PetscScalar *spare[2]; /* two whole columns */
  PetscScalar *right;    /* as many as there are candidates, up to BJD_UPDATE_DEPTH */
  BJDBackend *lane;      /* of the device, if that sums the updates beyond the window */
} BJDActiveFront;

/* assemble.c: sets the labels and the entries of node s, from the matrix and the rest of its
   children. `map` has room for the matrix's rows, and `places` for those of all the rests. */
void BJDFrontAssemble(const BJDActiveFront *active, const BJDFront fronts[], int32_t s,
                      int32_t map[], int32_t places[]);

/* pivots.c: eliminates as many candidates as give stable pivots, and moves them first. */
void BJDFrontEliminate(const BJDActiveFront *active);

/* update.c: factors <- the multiples of the side's columns, for the pivots from `first` on, that
   its column j must lose. */
void BJDFrontFactors(const BJDActiveFront *active, int side, int32_t first, int32_t j,
                     PetscScalar factors[]);
/* Brings the columns from `begin` to `end` up to date with the pivots from `first` on. */
void BJDFrontApplyPivots(const BJDActiveFront *active, int32_t first, int32_t begin, int32_t end);
/* The same for all columns from `begin` on, in the sums of the lane. */
void BJDFrontSendPivots(const BJDActiveFront *active, int32_t first, int32_t begin);

/* offload.c: gives the front the thread's lane, which starts as NULL, if that pays and the device
   has room. */
void BJDFrontOffload(BJDActiveFront *active, BJDBackend **lane);
/* Of so many pivots, whose factors for the columns from `begin` on are packed in active->right. */
void BJDFrontSendUpdate(const BJDActiveFront *active, int side, int32_t first, int32_t depth,
                        int32_t begin);
/* Adds the lane's sums to these columns, once. */
void BJDFrontFetchUpdates(const BJDActiveFront *active, int32_t begin, int32_t end);

/* A pass over an entry in memory takes about as long as so many flops of an update. */
enum { BJD_FLOPS_OF_A_PASS = 50 * BJD_PARTS };

#endif
