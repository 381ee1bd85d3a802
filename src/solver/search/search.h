/* The outer loop: it looks for the plan's goal among the eigenvalues of one problem. */
#ifndef BJD_SEARCH_H
#define BJD_SEARCH_H

#include "solver/expand/expander.h"

/* Only the files of this folder write it, and it stays where it was created. */
typedef struct {
  const BJDProblem *problem;
  BJDPlan plan;
  BJDBasis basis;
  BJDRitz ritz;
  BJDBlock R;
  BJDExpander expander;
  PetscReal lastResidual; /* of the first active column, one iteration ago */
  PetscBool keepAll;      /* the next extraction must not restart */
} BJDSearch;

/* state.c. K, the spectrum and the filter are borrowed, and change only with the plan. */
PetscErrorCode BJDSearchCreate(const BJDProblem *problem, const BJDPreconditioner *K,
                               const BJDSpectrum *spectrum, const BJDFilter *filter, BJDStop stop,
                               BJDSearch *search);
PetscErrorCode BJDSearchDestroy(BJDSearch *search);
/* `afresh` says that the method has changed, not only its strictness, refining or purifying. */
PetscErrorCode BJDSearchAdopt(BJDSearch *search, const BJDPlan *plan, PetscBool afresh);
/* For a goal with another order: the found pairs compete in it, and the Ritz pairs are void. */
void BJDSearchReorder(BJDSearch *search);
/* Makes the next extraction keep all the vectors that were given, which took so many iterations. */
void BJDSearchResume(BJDSearch *search, PetscInt iteration);
void BJDSearchDropActive(BJDSearch *search);
/* Drops the found pairs too, for another goal. */
void BJDSearchForget(BJDSearch *search);
/* Keeps the columns from `first` to `end` as active ones, and computes their images anew. */
PetscErrorCode BJDSearchRefresh(BJDSearch *search, PetscInt first, PetscInt end);

/* From a point to the nearest found or Ritz value that is further than `ignored`. */
PetscReal BJDSearchDistance(const BJDSearch *search, BJDComplex point, PetscReal ignored);

/* loop.c. The supervisor is called after each extraction and locking, and says what follows; AGAIN
   is for one that has replaced the active space. */
typedef enum { BJD_NEXT_EXPAND, BJD_NEXT_AGAIN, BJD_NEXT_STOP } BJDNext;
typedef PetscErrorCode BJDSupervisorFn(void *context, BJDNext *next);
/* *endsEarly, read at each locking, says that no expansion follows once nothing is pending. */
PetscErrorCode BJDSearchRun(BJDSearch *search, const PetscBool *endsEarly,
                            BJDSupervisorFn *supervisor, void *context);
PetscErrorCode BJDSearchExpand(BJDSearch *search);

/* extract.c: turns the active columns into Ritz vectors, best first, and restarts if it is time:
   by the plan or, for an Arnoldi sequence that has just been made, by these sizes. */
PetscErrorCode BJDSearchExtract(BJDSearch *search, const BJDRestart *sequence);

/* refine.c: replaces the first `count` columns of a unitary basis of the active space by those with
   the least residuals for the value. */
PetscErrorCode BJDSearchRefine(const BJDBasis *basis, PetscScalar value, PetscInt count,
                               BJDDense coordinates);

/* residuals.c: chooses the pairs to measure, and sets their residuals and thresholds. */
PetscErrorCode BJDSearchMeasure(BJDSearch *search);
/* Of the leading Hermitian Ritz pairs: their residuals, not deflated, over their thresholds. */
PetscErrorCode BJDSearchShortfalls(const BJDSearch *search, PetscInt count, PetscReal shortfalls[]);

/* locking.c: locks the converged pairs that are wanted, and measures the next. */
PetscErrorCode BJDSearchLock(BJDSearch *search, PetscBool endsEarly);
/* Locks so many Ritz pairs, wanted or not. */
PetscErrorCode BJDSearchLockLeading(BJDSearch *search, PetscInt count);
/* Locks the best Ritz pairs in place of the pending ones, converged or not. */
PetscErrorCode BJDSearchLockBest(BJDSearch *search);

/* The columns to correct at once while so many pairs are pending. */
static inline PetscInt BJDSearchWidth(const BJDSearch *search, PetscInt pending)
{
  return PetscMin(search->plan.blockSize, pending + search->plan.guards);
}

#endif
