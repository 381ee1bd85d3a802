/* Where the time of a solve goes: by phase, for the summary and -log_view, and on a nominal clock.
 */
#ifndef BJD_ACCOUNT_H
#define BJD_ACCOUNT_H

#include "petsc_compat.h"

typedef enum {
  BJD_PHASE_OTHER,
  BJD_PHASE_SETUP,
  BJD_PHASE_PRODUCTS,
  BJD_PHASE_ORTHOGONALIZATION,
  BJD_PHASE_VECTORS,
  BJD_PHASE_SMALL_PROBLEM,
  BJD_PHASE_PRECONDITIONER,
  BJD_PHASE_COMMUNICATION,
  BJD_PHASE_COUNT
} BJDPhase;

enum { BJD_PHASE_DEPTH = 64 }; /* phases nest, as callbacks apply other operators */

extern const char *const BJDPhaseNames[BJD_PHASE_COUNT];

typedef struct {
  BJDPhase stack[BJD_PHASE_DEPTH];
  int depth;
  double since, seconds[BJD_PHASE_COUNT];
  PetscInt64 haloExchanges, reductions;
  /* Seconds on a nominal machine. Automatic choices go by this clock, not the real one, so that
     they are the same on every rank and in every run. */
  double work;
} BJDAccount;

/* Empties the account, and starts its clock. */
PetscErrorCode BJDAccountOpen(BJDAccount *account);
/* Books the time up to now to the present phase. */
void BJDAccountBook(BJDAccount *account);
/* Ends the -log_view event of one phase, and begins that of another. */
PetscErrorCode BJDLogPhaseChange(BJDPhase from, BJDPhase to);

#endif
