/* A solve is a function: a fixed goal goes in, and pairs come out with their certificate. */
#ifndef BJD_SOLVE_H
#define BJD_SOLVE_H

#include "solver/basis/eigenset.h"
#include "solver/policy/policy.h"
#include "solver/result/result.h"
#include "solver/solve/resources.h"

/* What one solve leaves for the next: the preconditioner, and the pairs that it has found. Those
   stay locked, and compete under the next goal. */
typedef struct BJDSolver BJDSolver;

typedef enum {
  BJD_UNTIL_TESTED,    /* on the user's problem, after all that follows here */
  BJD_UNTIL_CERTIFIED, /* none is missing */
  BJD_UNTIL_FOUND,     /* so many as are wanted */
  BJD_UNTIL_FACTORED   /* or else preconditioned, without an iteration */
} BJDStage;

/* The part of an interval that a goal with a region stands for. */
typedef struct {
  PetscReal edges[2];
  BJDEigenset *pairs;  /* those nearby are deflated, and the found ones join them */
  BJDEigenset *starts; /* gives up those nearby */
  PetscInt failures;   /* slices in a row that have brought no value */
  /* After each iteration, in place of the checkpoint of a search. */
  PetscErrorCode (*save)(void *context);
  void *context;
} BJDSlice;

typedef struct {
  BJDGoal goal;
  BJDStage until;
  PetscBool continues;   /* the last solve, whose goal differed at most in its count */
  BJDVectorList initial; /* for the first solve, unless it finds a checkpoint */
  /* An inertia has shown that just goal.count values have keys below this one. */
  PetscBool counted;
  PetscReal countedKey;
  BJDSlice slice;
} BJDRequest;

typedef struct {
  BJDConvergedReason reason;
  BJDResult result; /* the best so far, if it has tested them or failed; none for a slice */
  BJDCertificate certificate;
  PetscReal next;      /* the key of the best value that is not wanted, or infinity */
  PetscBool atEnd;     /* it has searched an end, as it does for a target beyond one */
  PetscBool lostPairs; /* a repair has lost some that were certified, perhaps by a former solve */
  /* Of the factors of A - shift B: their negative pivots, or -1 if those are not known. */
  PetscReal shift;
  PetscInt negatives;
} BJDOutcome;

/* *invariant says whether the deflated vectors span an invariant subspace, where that matters. */
PetscErrorCode BJDSolverCreate(BJDResources *resources, BJDVectorList deflation,
                               PetscBool *invariant, BJDSolver **solver);
PetscErrorCode BJDSolverDestroy(BJDSolver **solver);

/* *outcome is zero, or a former one. */
PetscErrorCode BJDSolveGoal(BJDSolver *solver, const BJDRequest *request, BJDOutcome *outcome);

/* To look at: the found pairs, the plan and the preconditioner. */
const BJDSearch *BJDSolverSearch(const BJDSolver *solver);
/* *inverse <- (A - shift B)^-H of the root, by the factor that has served a target; or NULL. */
PetscErrorCode BJDSolverLendAdjointInverse(BJDSolver *solver, PetscScalar *shift,
                                           BJDOperator **inverse);
/* Frees the memory of its factors for others. */
PetscErrorCode BJDSolverReleasePreconditioner(BJDSolver *solver);

typedef struct {
  BJDPolicy policy;  /* as it stands for the whole interval */
  PetscBool factors; /* rather than filters; the analysis is then done */
  BJDFactorCost cost;
} BJDIntervalForecast;

PetscErrorCode BJDSolverWeighInterval(BJDSolver *solver, const PetscReal interval[2],
                                      BJDIntervalForecast *forecast);

BJDFacts BJDProblemFacts(const BJDProblem *problem, const BJDSettings *settings);
/* From a vector of the user's to a column of the link. */
PetscErrorCode BJDEnterVector(const BJDProblem *problem, Vec vector, BJDBlock x);

#endif
