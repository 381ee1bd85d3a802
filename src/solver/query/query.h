/* The user's question. Each kind is a short loop over BJDSolveGoal(). */
#ifndef BJD_QUERY_H
#define BJD_QUERY_H

#include "solver/problem/quadratic.h"
#include "solver/problem/rectangular.h"
#include "solver/query/slicing.h"

static const double secondsBeforeStops = 0.4; /* limit: of a factorization */

/* What the caller hands over. All is borrowed. */
typedef struct {
  const BJDSettings *settings;
  BJDOperator *A, *B;
  Mat userA;
  BJDShifted *shifted;
  BJDVectorList initial, deflation;
  BJDCallbacks callbacks;
  Mat C;                        /* the damping, or NULL */
  BJDQuadratic **quadratic;     /* made for it; the caller destroys that after the query's reset */
  BJDRectangular **rectangular; /* the same for an SVD */
} BJDTask;

/* In the user's units. */
typedef struct {
  PetscInt bins;
  PetscReal *edges, *counts, *errors;
} BJDHistogram;

typedef struct {
  BJDSettings settings; /* of the present chain */
  BJDResources resources;
  BJDSolver *solver;
  PetscInt requested; /* pairs to return */
  BJDOutcome outcome;
  PetscBool cutsCluster; /* the next value is as good as the last */
  BJDSlicing slicing;
  BJDHistogram histogram;
  /* Of former chains of problems. */
  PetscInt iterations;
  PetscInt64 products;
} BJDQuery;

static inline const BJDSearch *BJDQuerySearch(const BJDQuery *query)
{
  return BJDSolverSearch(query->solver);
}

/* Sets the reason if a limit is reached. */
static inline PetscErrorCode BJDQueryAskLimits(BJDQuery *query)
{
  return BJDAskLimits(&query->resources, &query->outcome.reason);
}

/* With the present chain, from the start of a resumed solve. */
static inline PetscInt BJDQueryOwnIterations(const BJDQuery *query)
{
  const PetscInt done = query->solver ? BJDQuerySearch(query)->ritz.iteration : 0;
  return PetscMax(done - query->resources.checkpoint.resumedAt, 0);
}

static inline PetscInt BJDQueryIterations(const BJDQuery *query)
{
  return query->iterations + query->resources.checkpoint.resumedAt + BJDQueryOwnIterations(query);
}

static inline PetscInt64 BJDQueryProducts(const BJDQuery *query)
{
  const BJDProblem *problem = query->resources.problem;

  if (!problem) return query->products;
  return query->products + problem->A->products +
         (problem->parent ? BJDProblemRoot(problem)->A->products : 0);
}

/* By a limit or a signal, so that more time may help. */
static inline PetscBool BJDStoppedEarly(BJDConvergedReason reason)
{
  return reason <= BJD_DIVERGED_ITS && reason >= BJD_DIVERGED_INTERRUPTED;
}

/* A row without mass has an infinite eigenvalue, and a constraint has two. */
static inline PetscInt BJDQueryMostValues(const BJDQuery *query)
{
  const BJDProblem *problem = query->resources.problem;

  return problem->space->globalRows - problem->eliminated.valueless - problem->mass.emptyRows -
         problem->mass.multipliers - BJDQuerySearch(query)->basis.found.deflated;
}

/* Replaces a list that the caller owns by copies of the columns, laid out like the columns of
   userA or like its rows. */
PetscErrorCode BJDStartsFromBlock(Mat userA, PetscBool ofRows, BJDBlock x, BJDVectorList *starts);

/* What the columns of the result's pairs refer to. */
static inline BJDBlock BJDQueryVectors(const BJDQuery *query)
{
  const BJDBlock own = query->outcome.result.vectors;
  return own.panels ? own : BJDQuerySearch(query)->basis.V;
}

/* questions.c. The query must be all zero, and keeps the result until it is reset. */
PetscErrorCode BJDQueryAnswer(BJDQuery *query, const BJDTask *task);

/* answer.c: the same for a question that one chain of problems serves. It takes the place of a
   former answer, whose work it adds to its own. */
PetscErrorCode BJDQueryAnswerOnChain(BJDQuery *query, const BJDTask *task);
PetscErrorCode BJDQueryReset(BJDQuery *query);
/* The same, but for the counts of its work. */
PetscErrorCode BJDQueryRetire(BJDQuery *query);
/* The present estimates for a monitor, converged ones first, in the context's arena. */
PetscErrorCode BJDQueryListPairs(const BJDQuery *query, PetscInt *converged, PetscInt *count,
                                 BJDPair **pairs);

/* chain.c: builds the chain of problems, and a solver for its last link. */
PetscErrorCode BJDQueryPrepare(BJDQuery *query, const BJDTask *task);

/* best.c, frequency.c and buckling.c: for a number of pairs. */
PetscErrorCode BJDQueryBest(BJDQuery *query, BJDRequest request);
PetscErrorCode BJDQueryFrequency(BJDQuery *query, BJDRequest request);
PetscErrorCode BJDQueryBuckling(BJDQuery *query, BJDRequest request);
/* best.c: sets cutsCluster, for a result that is made of the best found pairs. */
PetscErrorCode BJDQueryFindCluster(BJDQuery *query);
/* Drops the pairs of a sorted result that were not asked for, and judges the cut by them. */
void BJDQueryKeepRequested(BJDQuery *query, const BJDSettings *settings);

/* damped.c */
PetscErrorCode BJDQueryDamped(BJDQuery *query, const BJDTask *task);

/* singular_values.c */
PetscErrorCode BJDQuerySingularValues(BJDQuery *query, const BJDTask *task);

/* left_vectors.c: adds them to an answer. */
PetscErrorCode BJDQueryLeftVectors(BJDQuery *query, const BJDTask *task);

/* both_ends.c and one_side.c, for `count` pairs. The task's settings are theirs to change. */
PetscErrorCode BJDQueryBothEnds(BJDQuery *query, BJDTask task, BJDSettings *settings,
                                PetscInt count);
PetscErrorCode BJDQueryOneSide(BJDQuery *query, BJDTask task, BJDSettings *settings,
                               PetscInt count);

/* histogram.c */
PetscErrorCode BJDQueryFillHistogram(BJDQuery *query);

/* interval.c */
PetscErrorCode BJDQueryInterval(BJDQuery *query, BJDVectorList initial);
PetscErrorCode BJDSlicingReset(BJDSlicing *slicing);

/* interval_members.c */
PetscBool BJDIsAtIntervalEnd(const BJDQuery *query, const BJDPair *pair);
PetscBool BJDIntervalIncludes(const BJDQuery *query, const BJDPair *pair);
/* The values that a capped interval lacks below its front; without a cap, infinitely many. */
double BJDIntervalLacks(const BJDQuery *query);

/* interval_vectors.c: takes those of the checkpoint, or else the initial ones. */
PetscErrorCode BJDIntervalLoad(BJDQuery *query, BJDVectorList initial);
/* Saves if it is time to, or `last`. */
PetscErrorCode BJDIntervalSave(BJDQuery *query, PetscBool last);

/* counted_slices.c: counts the whole interval, if it can. */
PetscErrorCode BJDCountsBegin(BJDQuery *query);
/* Sets the goal of the lowest slice that lacks values, or else a reason to end. */
PetscErrorCode BJDCountsNextSlice(BJDQuery *query, BJDGoal *goal);
/* Keeps the count of the slice's factors. *cutAgain says that all its values lie on one side. */
PetscErrorCode BJDCountsNoteShift(BJDQuery *query, PetscBool *cutAgain);

/* warnings.c */
PetscErrorCode BJDQueryWarn(BJDQuery *query);

#endif
