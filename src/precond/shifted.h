/* The one owner of factorizations of ofA A + ofB B, and of the memory budget that they share with
   the vectors. It outlives a solve. A factor that is given back keeps its analysis for the next
   matrix of its pattern, until its memory is needed or a whole solve has passed it by. All
   functions are collective. */
#ifndef BJD_SHIFTED_H
#define BJD_SHIFTED_H

#include "block/memory.h"
#include "precond/factor.h"

/* A factor of B, one to precondition, and one for a check. */
enum { BJD_MAX_FACTORS = 3 };

typedef struct {
  BJDFactor *factor;    /* NULL if the slot is free */
  uint64_t pattern;     /* a hash of it, and of its layout */
  PetscBool lent, used; /* now, and in this solve */
} BJDFactorSlot;

typedef struct {
  BJDSpace *space;
  BJDBudget budget;
  BJDFactorSlot slots[BJD_MAX_FACTORS];
} BJDShifted;

static inline double BJDOperatorAnalysisSeconds(const BJDOperator *op)
{
  return BJDAnalysisSeconds((double)op->space->globalRows, op->nonzeros);
}

/* Before each solve. gigabytes is the user's limit, or 0. */
PetscErrorCode BJDShiftedBegin(BJDShifted *shifted, BJDSpace *space, double gigabytes);
PetscErrorCode BJDShiftedReset(BJDShifted *shifted);

/* Lends an analysed factor for all matrices of this pattern. */
PetscErrorCode BJDShiftedAnalyze(BJDShifted *shifted, BJDCombination sum, PetscBool hermitian,
                                 BJDFactor **factor);
/* The same for positive definite ones. */
PetscErrorCode BJDShiftedAnalyzeDefinite(BJDShifted *shifted, BJDCombination sum,
                                         BJDFactor **factor);
/* Whether it may be computed beside the others. */
PetscBool BJDShiftedFits(const BJDShifted *shifted, const BJDFactor *factor);

/* Failure is no error: see factor->sound. */
PetscErrorCode BJDShiftedFactor(BJDShifted *shifted, BJDFactor *factor, BJDCombination sum);
/* Frees the values of a factor that stays lent. In these two it may be NULL. */
PetscErrorCode BJDShiftedRelease(BJDShifted *shifted, BJDFactor *factor);
PetscErrorCode BJDShiftedReturn(BJDShifted *shifted, BJDFactor **factor);

/* A factorization for one use, of a matrix that this rank holds alone. It is computed if it fits,
 * and takes at most so many nominal seconds. */
typedef struct {
  BJDContext *context;
  BJDSpace *space;
  BJDFactor *factor;
} BJDShiftedApart;

/* Not collective. Takes over the caller's reference to the matrix. */
PetscErrorCode BJDShiftedFactorApart(const BJDShifted *shifted, Mat matrix, BJDFactorKind kind,
                                     double seconds, BJDShiftedApart *apart);
PetscErrorCode BJDShiftedApartDestroy(BJDShiftedApart *apart);

/* inertia.c: *count <- the negative eigenvalues of a Hermitian combination, or -1 if no stable
   factorization fits. amplification may be NULL; it is 0 for lack of memory or time, and infinite
   if the factors are unstable. */
PetscErrorCode BJDShiftedCountNegative(BJDShifted *shifted, BJDCombination sum, PetscInt *count,
                                       PetscReal *amplification);

/* Whether there is none, which a Cholesky factor shows in less time. */
typedef enum { BJD_DEFINITE_UNKNOWN, BJD_DEFINITE_NO, BJD_DEFINITE_YES } BJDDefiniteness;
PetscErrorCode BJDShiftedTestDefinite(BJDShifted *shifted, BJDCombination sum,
                                      BJDDefiniteness *answer);

#endif
