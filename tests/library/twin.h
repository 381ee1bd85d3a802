/* What the tests of blocks and of operators on blocks share: PETSc's Vecs as the reference. */
#ifndef TWIN_H
#define TWIN_H

#include "block/operator.h"
#include "trial.h"

typedef struct {
  Trial trial;
  BJDContext *context;
  BJDSpace *space;
  BJDOperator *A, *B;
} Stage;

static const PetscInt widths[] = {1, 2, 4, 7, 16, 35};

/* A block, which starts inside a panel, and the same columns as vectors. */
typedef struct {
  BJDBlock owner, block;
  Vec *columns;
} Twin;

enum { OF_PRODUCT = 1, OF_X = 2, OF_Y = 4, OF_Z = 8, ALL_TERMS = 15 };

PetscErrorCode StageBegin(Kind kind, PetscInt size, PetscBool emptyRank, Stage *stage);
PetscErrorCode StageEnd(Stage *stage);

PetscErrorCode Download(BJDBlock block, Vec **columns);
PetscErrorCode TwinCreate(BJDSpace *space, PetscInt width, PetscBool single, Twin *twin);
/* Expects that both halves are still the same, and destroys them. */
PetscErrorCode TwinEnd(const char *operation, Twin *twin);
/* Expects op to act like op->scale times the matrix. */
PetscErrorCode CheckStep(BJDOperator *op, Mat matrix, int terms, PetscInt width, PetscBool single);

#endif
