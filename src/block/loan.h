/* For work that rank 0 does alone on threads: the other ranks lend it their cores, and sleep. */
#ifndef BJD_LOAN_H
#define BJD_LOAN_H

#include "block/context.h"

#include <sched.h>

typedef struct {
  PetscBool granted; /* the same on all ranks, as are the threads */
  int threads;       /* of rank 0, with the loan if that is granted */
  cpu_set_t own, all;
} BJDLoan;

/* All are collective. A loan takes a few ranks of one node, with one thread each. */
PetscErrorCode BJDLoanCreate(const BJDContext *context, BJDLoan *loan);
/* Between these, rank 0 may run the loan's threads. */
PetscErrorCode BJDLoanBegin(const BJDContext *context, const BJDLoan *loan);
PetscErrorCode BJDLoanEnd(const BJDContext *context, const BJDLoan *loan);

#endif
