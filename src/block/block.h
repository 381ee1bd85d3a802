/* Distributed blocks of long vectors. All functions are collective. */
#ifndef BJD_BLOCK_H
#define BJD_BLOCK_H

#include "block/space.h"

/* Most columns in one correction solve, which bounds the arrays of per-column coefficients. */
enum { BJD_MAX_BLOCK = 64, BJD_MAX_WIDTH = BJD_MAX_BLOCK + 2 };

/* A range of columns of a list of row-major panels. Copies of the struct are views, and stay valid
   while the list grows. */
typedef struct {
  BJDSpace *space;
  BJDPanelList *panels;
  PetscInt stride; /* scalar columns in a panel */
  PetscInt first, width;
  PetscBool single;
  /* With real scalars: the leading columns 2i and 2i + 1, for i < pairs, are the real and imaginary
     parts of one complex vector. Both take its coefficient, and return its norm and dot product.
     first and width are then even. */
  PetscInt pairs;
} BJDBlock;

/* Column j is factors[j] x_j; NULL factors are 1. */
typedef struct {
  BJDBlock x;
  const BJDComplex *factors;
} BJDBlockTerm;

/* The columns in a panel of a block that is so wide. */
PetscInt BJDStride(PetscInt width);
PetscErrorCode BJDBlockCreate(BJDSpace *space, PetscInt width, PetscBool single, BJDBlock *block);
/* Of the same width, precision and pairs; the entries are not copied. */
PetscErrorCode BJDBlockCreateLike(BJDBlock model, BJDBlock *block);
/* The same, in memory that the node's ranks share. */
PetscErrorCode BJDBlockCreateShared(BJDBlock model, BJDBlock *block);
/* Gives an owning block memory for columns [begin, end), and takes it from those before. Entries
 stay. */
PetscErrorCode BJDBlockProvide(BJDBlock *block, PetscInt begin, PetscInt end);
/* Takes it from the columns from `end` on. */
void BJDBlockShrink(BJDBlock *block, PetscInt end);
PetscErrorCode BJDBlockDestroy(BJDBlock *block);

/* A model without entries. */
static inline BJDBlock BJDShape(BJDSpace *space, PetscInt width, PetscBool single)
{
  return (BJDBlock){.space = space, .width = width, .single = single};
}

static inline BJDBlock BJDColumns(BJDBlock block, PetscInt begin, PetscInt end)
{
  block.first += begin;
  block.width = end - begin;
  return block;
}

/* y <- diag(weights) (sum of terms), in any mix of precisions. weights and norms may be NULL. */
PetscErrorCode BJDBlockMix(PetscInt count, const BJDBlockTerm terms[], const double *weights,
                           BJDBlock y, PetscReal norms[]);
/* y_j <- factors[j] x_j */
PetscErrorCode BJDBlockScale(BJDBlock x, const BJDComplex factors[], BJDBlock y);
PetscErrorCode BJDBlockCopy(BJDBlock x, BJDBlock y);
/* y <- diag(weights) x */
PetscErrorCode BJDBlockWeigh(BJDBlock x, const double *weights, BJDBlock y);
/* norms[j] <- |diag(weights) x_j| */
PetscErrorCode BJDBlockNorms(BJDBlock x, const double *weights, PetscReal norms[]);
/* dots[t * width + j] <- x[t]_j^H y_j, in one reduction. */
PetscErrorCode BJDBlockDots(PetscInt count, const BJDBlock x[], BJDBlock y, BJDComplex dots[]);
/* Uniform on (-1, 1), different at each call, the same for any number of ranks. */
PetscErrorCode BJDBlockRandom(BJDBlock y);
/* Such columns, but the same at each call and for any seed. */
PetscErrorCode BJDBlockCreateSamples(BJDSpace *space, PetscInt width, BJDBlock *samples);
/* The same with about the length 1, as an operator that takes differences expects them. *deviation
   is the root mean square of their entries. */
PetscErrorCode BJDBlockCreateUnitSamples(BJDSpace *space, PetscInt width, BJDBlock *samples,
                                         PetscReal *deviation);

/* gram <- x^H y, in the context's arena. */
PetscErrorCode BJDBlockGram(BJDBlock x, BJDBlock y, BJDDense *gram);
/* y <- x C. y may be columns of x. */
PetscErrorCode BJDBlockCombine(BJDBlock x, BJDDense C, BJDBlock y);
/* y <- y - x C */
PetscErrorCode BJDBlockSubtract(BJDBlock x, BJDDense C, BJDBlock y);
/* y <- y - x (dual^H y) */
PetscErrorCode BJDBlockProjectOut(BJDBlock x, BJDBlock dual, BJDBlock y);

/* For the rest of this layer: how blocks map to the kernels' real panels. */

static inline size_t BJDRealBytes(PetscBool single)
{
  return single ? sizeof(float) : sizeof(double);
}
/* The end of the longest run of columns from begin, up to end, that lies in one panel. */
PetscInt BJDBlockRunEnd(BJDBlock block, PetscInt begin, PetscInt end);
BJDPanel BJDBlockPanel(BJDBlock block, PetscInt begin, PetscInt end);

typedef struct {
  double own[BJD_PANEL_WIDTH], partner[BJD_PANEL_WIDTH];
  PetscBool hasPartner;
} BJDRealFactors;

void BJDBlockRealFactors(BJDBlock block, const BJDComplex factors[], PetscInt begin, PetscInt end,
                         BJDRealFactors *real);

#endif
