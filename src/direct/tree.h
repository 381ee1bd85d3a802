/* The analysis of a pattern: an order, and the tree of fronts that it gives. It serves all values
   and all kinds of factorization. Nothing in src/direct is collective. */
#ifndef BJD_DIRECT_TREE_H
#define BJD_DIRECT_TREE_H

#include "base/stop.h"
#include "direct/cost.h"
#include "direct/sparse.h"

/* As it is if no pivot is delayed. */
typedef struct {
  int32_t parent, child, sibling; /* -1 for none */
  int32_t first, columns;         /* its own steps */
  int32_t height;                 /* rows below those */
  const int32_t *below;           /* as the matrix numbers them, by ascending steps */
  double work;                    /* nominal seconds of its subtree */
} BJDTreeNode;

typedef struct BJDDirectTree {
  int32_t rows, inner;    /* those from `inner` on are the border, and make the last node */
  int32_t *order, *steps; /* the row of each step, and the other way */
  bool hopeless; /* its factor exceeds the host, so the rows below the nodes are not listed */
  int32_t count;
  BJDTreeNode *nodes; /* in postorder */

  /* For one real triangle: its flops, entries and row indices, and the most entries that fronts
     have at one time. */
  double flops, entries, indices, frontEntries;
  double work;  /* of all nodes */
  double chain; /* the most columns on a path to a root, with a few more for each node */
  int references;
  BJDScratch memory;
} BJDDirectTree;

/* Only the first `inner` rows are to be eliminated. The machine weighs in the choice of the order.
   NULL if the memory or 32-bit indices do not suffice, or after a stop. */
BJDDirectTree *BJDDirectAnalyze(BJDDirectMatrix a, int32_t inner, BJDDirectMachine machine,
                                BJDStop stop);
/* These pass over NULL. The last holder's release frees the tree. */
BJDDirectTree *BJDDirectTreeShare(BJDDirectTree *tree);
void BJDDirectTreeRelease(BJDDirectTree **tree);

#endif
