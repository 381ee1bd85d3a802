/* The Cholesky factor of a list of real entries that one rank holds, by src/direct. Nothing here is
   collective. */
#ifndef BJD_SUPERNODAL_H
#define BJD_SUPERNODAL_H

#include "block/context.h"
#include "direct/multifrontal.h"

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
  int32_t rows, inner; /* the rows from `inner` on, the border, are not eliminated */
  double entries, flops;
  double bytes,
      passingBytes;    /* the most that it holds, and what of those only its computation needs */
  BJDDirectTree *tree; /* NULL without inner rows */
  BJDDirectFactors factors;
} BJDSupernodal;

/* For lack of memory the bytes are infinite. */
void BJDSupernodalAnalyze(BJDEntryList matrix, int32_t inner, BJDDirectMachine machine,
                          BJDStop stop, BJDSupernodal *factor);
/* For entries in the places that were analysed. */
PetscErrorCode BJDSupernodalCompute(BJDSupernodal *factor, BJDEntryList matrix,
                                    const BJDContext *context, BJDDirectStatus *status);
/* Appends the entries of the border's Schur complement, on numbers[row - inner]. */
void BJDSupernodalSchur(const BJDSupernodal *factor, const int32_t numbers[], BJDEntryList *list);
/* Once for each factor that has inner rows: its columns for the kernels, in a matrix of so many
   rows, where the border's row has the number inner + places[row - inner]. */
const BJDSupernodes *BJDSupernodalExport(BJDSupernodal *factor, int32_t rows,
                                         const int32_t places[]);
/* Frees the values, and keeps the analysis. */
void BJDSupernodalRelease(BJDSupernodal *factor);
void BJDSupernodalDestroy(BJDSupernodal *factor);

#endif
