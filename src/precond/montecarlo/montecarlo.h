/* The Monte Carlo inverse. With D the diagonal of B and A = I - D^-1 B, random walks estimate rows
   of B^-1 = (I + A + A^2 + ...) D^-1. docs/monte-carlo.md has the method. */
#ifndef BJD_MONTECARLO_H
#define BJD_MONTECARLO_H

#include "block/space.h"
#include "kernels/walk.h"

/* Closer to 1, chains are too long to be of use. */
#define BJD_LARGEST_WALK_NORM 0.9999

/* transitions.c: the Markov chain of some rows of B + Delta, on the host. Its states are those
   rows, and a chain ends at a row that has a column outside them. */
typedef struct {
  PetscInt states;
  const PetscInt *numbers; /* of the rows, ascending and borrowed; NULL if all are there */
  int32_t *offsets;
  BJDTransition *moves;
  PetscScalar *factors;
  PetscScalar *diagonal, *shift; /* of B + Delta, and Delta */
  double norm, unshiftedNorm;    /* |A| with and without Delta; the latter may be infinite */
  PetscInt shiftedRows;
  PetscInt emptyRow, nonFiniteRow; /* the number of one, or -1 */
} BJDTransitions;

/* Collective. The given rows of an AIJ matrix, with all columns, as a sequential matrix. */
PetscErrorCode BJDMatFetchRows(Mat aij, IS rows, Mat *fetched);
/* Delta is the least diagonal with the phases of B's own that brings |A| down to maxNorm. */
PetscErrorCode BJDTransitionsCreate(Mat rows, const PetscInt numbers[], double maxNorm,
                                    BJDTransitions *transitions);
PetscErrorCode BJDTransitionsDestroy(BJDTransitions *transitions);

/* walker.c. Nothing in it is collective. */
typedef struct {
  PetscInt64 chains;
  double cutoff;
  double drop;   /* entries with |c_ij d_j| below this are left out */
  PetscInt keep; /* as are all but so many of the largest in each row */
  uint32_t seed;
} BJDWalkPlan;

/* A growing list of sparse rows, with ascending columns. All zero is an empty one. */
typedef struct {
  size_t count, entries, rowRoom, entryRoom;
  PetscInt *lengths, *columns;
  PetscScalar *values;
} BJDRowList;

/* Makes room for so many more. */
PetscErrorCode BJDRowListReserve(BJDRowList *list, size_t rows, size_t entries);
PetscErrorCode BJDRowListDestroy(BJDRowList *list);

typedef struct {
  BJDSpace *space;
  const BJDTransitions *transitions;
  BJDWalk walk;
  PetscInt batch;        /* the most rows of one launch */
  BJDWalkRow *rows;      /* on the host */
  BJDWalkEntry *entries; /* on the host */
  void *owned[12];       /* the back end's memory */
  int ownedCount;
  double steps; /* so far */
} BJDWalker;

/* No chain takes more steps. */
double BJDLongestChain(double norm, double cutoff);
/* mostRows bounds the count of any BJDWalkerRun(), to save memory. */
PetscErrorCode BJDWalkerCreate(BJDSpace *space, const BJDTransitions *transitions, BJDWalkPlan plan,
                               PetscInt mostRows, BJDWalker *walker);
/* Appends the rows of (B + Delta)^-1 that belong to these states. */
PetscErrorCode BJDWalkerRun(BJDWalker *walker, PetscInt count, const PetscInt states[],
                            BJDRowList *list);
PetscErrorCode BJDWalkerDestroy(BJDWalker *walker);

/* mcinverse.c. Collective. The sparse matrix that a PC of the type mcinverse multiplies by, as a
   host AIJ matrix, from walks on the space's devices. */
PetscErrorCode BJDMcInverseBuild(PC pc, BJDSpace *space, Mat matrix, Mat *inverse);

/* mcinverse.c: for PCRegister(). */
PetscErrorCode BJDPCCreateMonteCarlo(PC pc);

#endif
