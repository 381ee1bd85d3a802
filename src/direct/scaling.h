#ifndef BJD_DIRECT_SCALING_H
#define BJD_DIRECT_SCALING_H

#include "direct/sparse.h"

/* Finds powers of two that bring the largest entry of each row and column near 1. lines[0] is the
   matrix and lines[1] its transpose; scales[0] and scales[1], of its rows and columns, come in as
   ones. With one side, both pairs are the same. `changes` has room for a number for each row and
   side. False if a line is zero or not finite. */
bool BJDEquilibrate(int sides, const BJDDirectMatrix lines[2], int threads, int changes[],
                    double *const scales[2]);

#endif
