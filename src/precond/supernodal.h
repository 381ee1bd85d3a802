/* The supernodal Cholesky factor of a real matrix that one rank holds, by CHOLMOD (Chen, Davis,
   Hager and Rajamanickam, ACM Trans. Math. Softw. 35, 2008). Nothing here is collective. */
#ifndef BJD_SUPERNODAL_H
#define BJD_SUPERNODAL_H

#include "kernels/kernels.h"
#include "petsc_compat.h"

/* Of either triangle of a symmetric matrix. Entries in one place, or in mirrored ones, add up. */
typedef struct {
  int32_t row, column;
  double value;
} BJDEntry;

typedef struct {
  int32_t rows;
  size_t count;
  BJDEntry *entries;
} BJDEntryList;

typedef struct {
  int32_t rows, inner; /* the rows from `inner` on, the border, are eliminated last */
  int32_t *order;      /* the row that each step eliminates */
  double entries, flops, bytes;
  BJDSupernodes columns; /* from BJDSupernodalExport() */
  struct BJDCholmod *cholmod;
} BJDSupernodal;

/* Lack of memory is no error: the bytes are then infinite. */
PetscErrorCode BJDSupernodalAnalyze(BJDEntryList matrix, int32_t inner, int threads,
                                    BJDSupernodal *factor);
/* For entries in the places that were analysed. It fails if they are not positive definite, or for
   lack of memory. */
PetscErrorCode BJDSupernodalCompute(BJDSupernodal *factor, BJDEntryList matrix, int threads,
                                    PetscBool *failed);
/* Appends the entries of the border's Schur complement, on numbers[row - inner]. */
PetscErrorCode BJDSupernodalSchur(const BJDSupernodal *factor, const int32_t numbers[],
                                  BJDEntryList *list);
/* Sets `columns` to the inner ones, in a matrix of so many rows, where the border's row has the
   number inner + places[row - inner]. */
PetscErrorCode BJDSupernodalExport(BJDSupernodal *factor, int32_t rows, const int32_t places[]);
/* Frees the values, and keeps the analysis. */
PetscErrorCode BJDSupernodalRelease(BJDSupernodal *factor);
PetscErrorCode BJDSupernodalDestroy(BJDSupernodal *factor);

#endif
