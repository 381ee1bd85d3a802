/* The inside of a solver. Only this folder sees it. */
#ifndef BJD_SOLVER_STATE_H
#define BJD_SOLVER_STATE_H

#include "precond/multigrid/modes.h"
#include "solver/solve/solve.h"

/* The preconditioner for the present goal, and the factorization that it may rest on. */
typedef struct {
  BJDPreconditioner K;
  PetscBool hasShift, hasForecast, noFactor, noMultigrid;
  BJDForecast forecast;
  BJDNumbering numbering; /* with the forecast */
  PetscScalar shift;
  BJDFactor *factor;
  BJDFilter filter;        /* in place of a preconditioner */
  PetscInt masslessPivots; /* the negative ones that no shift turns; -1 until counted */
} BJDPreconditioning;

typedef struct {
  PetscInt firstIteration, gainedAt; /* the latter last brought a value inside */
  PetscInt inside, outside;          /* found pairs, at the last look */
  PetscInt given;                    /* found pairs that it began with */
  PetscInt freshStarts;              /* since the last gain */
} BJDSliceProgress;

struct BJDSolver {
  BJDResources *resources;
  const BJDSettings *settings;
  const BJDProblem *problem;
  PetscBool deflates;
  PetscBool constrained; /* Hermitian, and the deflated vectors span no invariant subspace */
  BJDPolicy policy;
  BJDPreconditioning pc;
  BJDSearch search;
  BJDProbe probe;
  PetscBool started; /* the search has had its first vectors */

  /* Of the present call. */
  const BJDRequest *request;
  BJDOutcome *outcome;
  BJDSliceProgress slice;
  PetscBool inheritsPairs;  /* from the search for another goal */
  PetscBool turnedToLowEnd; /* from a target */
  PetscBool endsEarly;      /* see BJDSearchRun() */

  /* What one try to end remembers for the next. */
  PetscBool counted;        /* the inertia has been asked, and shows nothing missing */
  PetscReal *certifiedKeys; /* of the wanted pairs, before a repair */
  PetscInt certifiedCount;
  PetscInt repairs, fruitlessProbes, foundAtCount;
  double lastBoundSeconds; /* nominal, which earn that bound no more time */
};

/* Forgets what the checks for missed values have shown. */
static inline void BJDSolverCheckAgain(BJDSolver *solver)
{
  solver->probe.stage = BJD_PROBE_WAITING;
  solver->counted = PETSC_FALSE;
  solver->outcome->certificate = (BJDCertificate){0};
}

/* start.c: fills the first basis, from the checkpoint or the initial vectors. */
PetscErrorCode BJDSolverLoadBasis(BJDSolver *solver);
/* Adds what the plan needs to the active vectors that were given. */
PetscErrorCode BJDSolverFillBasis(BJDSolver *solver);

/* planning.c: chooses and sets up the first method for a goal. */
PetscErrorCode BJDSolverAim(BJDSolver *solver, BJDGoal goal);
/* The same beside the found pairs of a Hermitian problem, so that the probe becomes the search.
 *restarted says that the active space is all the rest, and needs only an extraction. */
PetscErrorCode BJDSolverRedirect(BJDSolver *solver, BJDGoal goal, PetscBool *restarted);
/* Goes on with another number of wanted pairs. */
PetscErrorCode BJDSolverSetCount(BJDSolver *solver, PetscInt count);
/* Completes the basis beside the found vectors, so that the next extraction is a dense solve. */
PetscErrorCode BJDSolverTakeWholeSpace(BJDSolver *solver);
/* *stagnated says that the search is stuck and nothing is left to try. */
PetscErrorCode BJDSolverReview(BJDSolver *solver, PetscBool *stagnated);
/* Goes back to the goal's order, if the values near the shift went first. */
PetscErrorCode BJDSolverEndNearShift(BJDSolver *solver);
/* Unlocks the columns from `first` on, and holds them to a tighter test. */
PetscErrorCode BJDSolverRepair(BJDSolver *solver, PetscInt first);

/* preconditioning.c: carries out an analysis, or a change of the preconditioner. */
PetscErrorCode BJDSolverPrecondition(BJDSolver *solver, BJDDecision decision,
                                     const BJDStatus *status);

/* multigrid.c: looks at the graph and at the numbering of the unknowns. */
PetscErrorCode BJDSolverForecast(BJDSolver *solver);
/* Builds multigrid for the combination; so many of the best Ritz vectors join its modes. */
PetscErrorCode BJDSolverUseMultigrid(BJDSolver *solver, BJDCombination sum, PetscInt ritzVectors,
                                     const char **failure);

/* filter.c */
BJDFilterForecast BJDSolverForecastFilter(const BJDSolver *solver);
/* For the goal; wider than the present one, if there is any. */
PetscErrorCode BJDSolverUseFilter(BJDSolver *solver);

/* slice.c: fills the first basis, once a method is chosen. */
PetscErrorCode BJDSliceBegin(BJDSolver *solver);
/* After each iteration. *ready says that the search should try to end, perhaps to be cut anew;
 *restarted, that the active space was replaced. */
PetscErrorCode BJDSliceWatch(BJDSolver *solver, PetscBool *ready, PetscBool *restarted);
/* Hands the found pairs over, and empties the search. */
PetscErrorCode BJDSliceEnd(BJDSolver *solver);

/* checking.c, once nothing is pending: advances the check for missed values. It is over when the
   probe has passed, and the outcome has its certificate. */
PetscErrorCode BJDSolverCertify(BJDSolver *solver, PetscBool *restarted);

/* sensitivity.c: may reject a result that has just been computed. */
PetscErrorCode BJDSolverJudgeSensitivity(BJDSolver *solver);

#endif
