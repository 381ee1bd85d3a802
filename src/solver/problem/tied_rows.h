/* Which large rows of A are tied together, and how each follows its leaders. */
#ifndef BJD_TIED_ROWS_H
#define BJD_TIED_ROWS_H

#include "solver/problem/problem.h"

/* A tied row of T = I + N without its own 1, unless it leads: sum of weight x_leader. */
typedef struct {
  PetscInt count, *leaders;
  PetscScalar *weights;
  PetscBool leads;
} BJDTie;

/* The large rows of A, in full on every rank. */
typedef struct {
  PetscInt count, followers;
  PetscInt *numbers; /* ascending */
  Mat among;         /* their entries in each other's columns */
  PetscBool all;     /* no small rows are left to show what is ordinary */
  PetscBool hermitian;
  BJDTie *ties;
  BJDArena arena;
} BJDLargeRows;

/* The caller rewinds large->arena. Without followers there are no ties. */
PetscErrorCode BJDFindTiedRows(const BJDProblem *problem, BJDLargeRows *large);

#endif
