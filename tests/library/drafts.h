/* Seeded matrices that need the pivots of a factorization. */
#ifndef BJD_TESTS_DRAFTS_H
#define BJD_TESTS_DRAFTS_H

#include "direct/front.h"
#include "trial.h"

/* Every rank draws all entries, and the matrix keeps its own. */
typedef struct {
  Problem stream;
  BJDDirectKind kind;
  PetscInt n, *numbers; /* the row of each unknown */
  Mat A;
} Draft;

typedef struct {
  const char *name;
  PetscErrorCode (*draw)(MPI_Comm comm, Draft *draft);
  BJDDirectKind first; /* of the kinds that it has */
} DraftFamily;

enum { DRAFT_FAMILIES = 7 };
extern const DraftFamily draftFamilies[DRAFT_FAMILIES];

/* Large enough for a dissection, and for threads that share fronts. Its count has a closed form. */
enum { SIDE = 22, CUBE = SIDE * SIDE * SIDE };

PetscErrorCode DraftBegin(MPI_Comm comm, PetscInt n, PetscInt rowLength, Draft *d);
PetscErrorCode DraftFinish(Draft *d);
PetscScalar DraftEntry(Draft *d);
PetscErrorCode DraftAdd(Draft *d, PetscInt i, PetscInt j, PetscScalar value);
/* An entry and its mirror, which in a general matrix is unrelated. */
PetscErrorCode DraftCouple(Draft *d, PetscInt i, PetscInt j, PetscScalar value);
/* A box of nodes with so many unknowns each, whose entries are `size` times random ones, or -1 for
   a size of 0. */
PetscErrorCode DraftLattice(Draft *d, const PetscInt sides[3], PetscInt unknowns, double size,
                            double diagonal);
/* Lieb's lattice, a third of whose eigenvalues are the diagonal entry. */
PetscErrorCode AddFlatBand(MPI_Comm comm, PetscInt side, double diagonal, Draft *d);
/* Of a Hermitian matrix on one rank, ascending, for PetscFree(). */
PetscErrorCode FindEigenvalues(Mat A, double **values);
PetscInt CountBelow(PetscInt n, const double values[], double point);
/* A <- U A U, with units from 1 / range to range, for PetscFree(). */
PetscErrorCode ChangeUnits(Draft *d, double range, double **units);
PetscErrorCode ShiftedCube(MPI_Comm comm, Draft *d);
PetscInt CountInCube(void);
/* For a BJDStop. */
PetscErrorCode SayStop(void *caller, PetscBool *stopped);

#endif
