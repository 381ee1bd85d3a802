/* Orderings and partitions of a matrix pattern that one rank holds. Nothing here is collective. */
#ifndef BJD_GRAPH_H
#define BJD_GRAPH_H

#include "block/dense.h"

/* The work of a row is its nonzeros, plus this for its entries in the long vectors. */
enum { BJD_ROW_WORK = 8 };

/* The pattern need not be symmetric, and may have a diagonal. */
typedef struct {
  int32_t rows;
  int32_t *offsets, *columns;
} BJDGraph;

/* order[k] <- the k-th row that a breadth-first search reaches. order has room for rows + 1. */
PetscErrorCode BJDGraphBreadthFirst(BJDGraph graph, BJDArena *scratch, int32_t order[]);

/* Of the levels of that search. */
typedef struct {
  double depth;    /* their number in the deepest component */
  double width;    /* a quarter of the rows lie in narrower ones */
  double approach; /* the number of those that are less than half as wide */
} BJDLevels;

PetscErrorCode BJDGraphLevels(BJDGraph graph, BJDArena *scratch, BJDLevels *levels);

/* Of a sample of the entries from the diagonal, in this order or, for NULL, the given one. */
PetscErrorCode BJDGraphMeanDistance(BJDGraph graph, const int32_t order[], BJDArena *scratch,
                                    double *distance);

/* METIS may leave parts empty, and print so, with fewer. */
enum { BJD_ROWS_PER_PART = 16 };

/* The largest clusters that leave enough of them to balance the parts. */
static inline int32_t BJDGraphClusterRows(int64_t rows, int partCount)
{
  return (int32_t)PetscMin(rows / partCount / 100 + 1, 64);
}

/* parts[i] <- the part of row i, by METIS, with work in proportion to the shares. It partitions
   connected clusters of up to `cluster` rows, grown from seeds in the given order, which divides
   its time by about as much. */
PetscErrorCode BJDGraphPartition(BJDGraph graph, const int32_t order[], int32_t cluster,
                                 int partCount, const double shares[], BJDArena *scratch,
                                 int32_t parts[]);

#endif
