/* Shows that a well-conditioned matrix is positive definite, without a factorization. */
#ifndef BJD_DEFINITE_H
#define BJD_DEFINITE_H

#include "base/tuning.h"
#include "block/operator.h"

/* For Z uniform on (-1, 1) and a unit u, u^H z has a density of at most 1 / sqrt 2. So with four
   columns |u^H Z| <= rho has a probability of at most (pi^2 / 8) rho^4: one in a million here. */
enum { BJD_PROBE_COLUMNS = 4 };
#define BJD_PROBE_BOUND 0.03

/* The Lanczos recurrences of such columns, whose first beta is the length of the start vector. */
typedef struct {
  PetscInt columns, steps;
  PetscReal alpha[FLOOR_STEPS][BJD_PROBE_COLUMNS], beta[FLOOR_STEPS + 1][BJD_PROBE_COLUMNS];
} BJDRecurrences;

/* On |u^H Z| for an eigenvector whose value is at most s (side 1) or at least s (side -1).
   Infinite if a Ritz value lies there. */
PetscReal BJDRecurrenceBound(const BJDRecurrences *r, PetscReal s, PetscReal side);

/* *floor <- a positive bound below the eigenvalues of diag(weights) A diag(weights), which has a
   unit diagonal but for its empty rows where the mask is 0; or 0 if a few hundred products show
   none. The mask may be NULL. */
PetscErrorCode BJDFindFloor(BJDOperator *op, const double *weights, const double *mask,
                            PetscReal *floor);

#endif
