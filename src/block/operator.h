/* A linear operator on blocks. An assembled matrix runs on the kernels, an array on the BLAS, any
   other Mat is applied by PETSc, and a callback works on the blocks where they are. */
#ifndef BJD_OPERATOR_H
#define BJD_OPERATOR_H

#include "block/array.h"
#include "block/bridge.h"
#include "block/neighbours.h"
#include "block/profile.h"

/* One of the two sequential parts of a distributed AIJ matrix. */
typedef struct {
  Mat mat;
  BJDCsr csr;
  BJDArena copies; /* of index arrays that the kernels cannot use as they are */
  BJDSparse *sparse;
} BJDOperatorPart;

/* y <- A x, collectively, unscaled and in the blocks' precision. They do not overlap, and x must
   not change. The nominal work is what the call adds to the account, as block operations do. */
typedef PetscErrorCode BJDApplyFn(void *data, BJDBlock x, BJDBlock y);

typedef struct {
  BJDApplyFn *apply;
  void *data;
  PetscErrorCode (*destroy)(void *data); /* NULL if that is borrowed */
  PetscBool hermitian;
  PetscBool inSingle;      /* it is faster on blocks in single precision */
  double columnSeconds[2]; /* nominal, of the last step in double and in single precision */
} BJDCallback;

typedef struct {
  BJDSpace *space, *from; /* of the result and of the argument; mostly the same */
  BJDCallback callback;
  Mat mat;            /* NULL for a callback */
  Mat aij;            /* the same matrix in AIJ form, or NULL if it has no entries to offer */
  BJDArray array;     /* of a dense Mat, whose products it takes while there is no `aij` */
  PetscBool onPanels; /* the cost of a product is known, and little more for a panel */
  PetscBool surveyed; /* an array has been, for this solve */

  double nonzeros;
  BJDOperatorPart local, remote;
  const PetscInt *ghosts;
  BJDHalo *halo;
  BJDNeighbours *neighbours; /* unless NULL, products go through it instead */
  BJDBridge bridge;

  /* Products are with scale * mat. The scale is a power of two that centres the entries on 1, so
     that no square overflows or underflows, in single precision either. */
  PetscReal scale;
  BJDStorage wanted, storage[2]; /* by precision: double, single */
  PetscBool prepared[2];
  PetscBool narrow[2];         /* prepared for single columns, by diagonals on all ranks */
  PetscInt stepsInPlace;       /* in double, before an automatic format may take a copy */
  PetscBool declaredHermitian; /* which spares a survey the test of a shell */
  /* Of a shell, relative to its rows: the error of a product beyond rounding, and the asymmetry
     that a survey passes. */
  PetscReal productError, allowedSkew;
  BJDProfile profile;
  BJDBox box; /* its height is negative until it is computed */
  /* Of a shell: a random column and its image, unscaled, which the survey has left. */
  BJDBlock sample;
  /* sum_i |a_ij|, unscaled, in the back end's memory. A shell has estimates if its rows differ
     widely in size, and else NULL. */
  double *columnSums;
  PetscInt64 products; /* columns multiplied so far */
} BJDOperator;

/* y_j <- ofProduct[j] (A x)_j + ofX[j] x_j + ofY[j] y_j + ofZ[j] z_j, in one pass.
   NULL drops a term, but means 1 for ofProduct, which must be real, as must ofY and ofZ.
   y overlaps neither x nor z. Between two spaces there is no ofX. */
typedef struct {
  BJDBlock x, y, z;
  const BJDComplex *ofProduct, *ofX, *ofY, *ofZ;
} BJDStep;

static inline PetscBool BJDOperatorIsArray(const BJDOperator *op)
{
  return op->array.values && !op->aij;
}

static inline void BJDOperatorSetScale(BJDOperator *op, PetscReal scale)
{
  op->scale = scale;
  op->prepared[0] = op->prepared[1] = op->narrow[0] = op->narrow[1] = PETSC_FALSE;
}

/* Places the matrix on the device. The scale is 1 until a survey sets it. */
PetscErrorCode BJDOperatorCreate(BJDSpace *space, Mat mat, BJDOperator **op);
/* The columns of the matrix are laid out like `from` and its rows like `to`, on one context. */
PetscErrorCode BJDOperatorCreateBetween(BJDSpace *from, BJDSpace *to, Mat mat, BJDOperator **op);
/* The same for a Mat that has an array, on CPUs. */
PetscErrorCode BJDOperatorCreateForArray(BJDSpace *from, BJDSpace *to, Mat mat, BJDOperator **op);
/* Gives such an operator its entries, as if it had been created in the plain way. */
PetscErrorCode BJDOperatorAssemble(BJDOperator *op);
/* data is borrowed. */
PetscErrorCode BJDOperatorCreateCallback(BJDSpace *space, BJDApplyFn *apply, void *data,
                                         PetscBool hermitian, BJDOperator **op);
/* For a solve, which may be too short to pay for a copy of the matrix. op may be NULL. */
void BJDOperatorWant(BJDOperator *op, BJDStorage storage);
/* Prepares the products in one precision for single columns, if the matrix has a format in which
   those cost only their share of a panel. op->narrow tells. */
PetscErrorCode BJDOperatorTryNarrow(BJDOperator *op, PetscBool single);
/* Goes back to the format for panels. */
void BJDOperatorWiden(BJDOperator *op);
PetscErrorCode BJDOperatorDestroy(BJDOperator **op);
/* Turns a failure of this rank's kernels, mostly a lack of memory, into an error on all ranks. */
PetscErrorCode BJDCheckStorage(BJDSpace *space, int status);
PetscErrorCode BJDOperatorStep(BJDOperator *op, const BJDStep *step);
/* Like the model, where a step reads it fastest as x. For the vectors of a recurrence. */
PetscErrorCode BJDOperatorCreateOperand(const BJDOperator *op, BJDBlock model, BJDBlock *x);
/* y <- A x. A NULL operator is the identity. */
PetscErrorCode BJDOperatorApply(BJDOperator *op, BJDBlock x, BJDBlock y);
/* Fails for an operator between two spaces, saying that it has no such `property`. */
PetscErrorCode BJDOperatorCheckOneSpace(const BJDOperator *op, const char *property);
/* Nominal seconds of one fused step on so many columns. A callback's go by its last step. */
double BJDOperatorSeconds(const BJDOperator *op, PetscInt width, PetscBool single);
/* The diagonal of an AIJ matrix, and the sums of moduli in its rows, for this rank's rows. */
PetscErrorCode BJDMatGetRowData(Mat aij, PetscScalar diagonal[], double sums[]);
/* The real part of the diagonal, scaled, for this rank's rows. *known is false if a shell has none
   to give. */
PetscErrorCode BJDOperatorGetDiagonal(const BJDOperator *op, double diagonal[], PetscBool *known);
/* The matrix in AIJ form, or NULL if it is matrix-free. The caller destroys it. */
PetscErrorCode BJDMatGetAij(Mat mat, Mat *aij);

/* survey.c: fills in the scale, the profile and the column sums. */
PetscErrorCode BJDOperatorSurvey(BJDOperator *op);
/* A box around the field of values of a surveyed matrix with entries; scaled. */
PetscErrorCode BJDOperatorEnclose(BJDOperator *op, BJDBox *box);

/* The estimated error in the Gram matrix of a basis, and how large it may get for a saved pass. */
typedef struct {
  PetscReal loss, allowed;
  PetscReal drift; /* the logarithm of what saved passes may have made of it */
} BJDOrthogonality;

/* orthonormalize.c: makes columns [fixed, width) of the block orthonormal to all before them, in
   the inner product of B (NULL for the identity), to rounding if orthogonality is NULL. The first
   `fixed` must be so already. Dependent columns are dropped, and the others close up in order. */
PetscErrorCode BJDBlockOrthonormalize(BJDBlock block, PetscInt fixed, BJDOperator *B,
                                      BJDOrthogonality *orthogonality, PetscInt *newWidth);
/* Saves products with B. `image` has room for B times those columns, and *known says whether it
   holds that, before and after. */
PetscErrorCode BJDBlockOrthonormalizeWithImage(BJDBlock block, PetscInt fixed, BJDOperator *B,
                                               BJDBlock image, PetscBool *known,
                                               BJDOrthogonality *orthogonality, PetscInt *newWidth);

#endif
