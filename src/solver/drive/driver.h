/* One solve: its chain of problems, its ends, its checkpoints and its final test. */
#ifndef BJD_DRIVER_H
#define BJD_DRIVER_H

#include "precond/multigrid/modes.h"
#include "solver/complete/complete.h"
#include "solver/drive/checkpoint.h"
#include "solver/drive/result.h"
#include "solver/drive/sweep_state.h"
#include "solver/policy/policy.h"
#include "solver/spectrum/density.h"

typedef struct {
  PetscInt count;
  Vec *vectors;
} BJDVectorList;

/* What the caller hands over. All is borrowed. */
typedef struct {
  const BJDSettings *settings;
  BJDOperator *A, *B;
  Mat userA; /* in the user's order, with its block size and near-null space */
  BJDShifted *shifted;
  BJDVectorList initial, deflation;
  /* After each outer iteration: the first before, and the second after a try to end. That one may
     set a reason to stop. */
  PetscErrorCode (*monitor)(void *caller);
  PetscErrorCode (*checkLimits)(void *caller, BJDConvergedReason *reason);
  PetscBool (*isDue)(void *caller); /* by this rank's clock and signals alone, to end */
  void *caller;
} BJDTask;

/* The preconditioner of the present end, and the factorization that it may rest on. */
typedef struct {
  BJDPreconditioner K;
  PetscBool hasShift, hasForecast, noFactor, noMultigrid;
  BJDForecast forecast;
  BJDNumbering numbering; /* with the forecast */
  PetscScalar shift;
  BJDFactor *factor;
  BJDFilter filter;        /* in place of a preconditioner */
  PetscInt masslessPivots; /* the negative ones that no shift turns; -1 until counted */
} BJDEquipment;

/* The frequencies that are nearer to the target than the last wanted one. */
typedef struct {
  PetscInt foundAtCentring;       /* when the target last moved to their middle; 0 before */
  PetscBool uncovered;            /* no check has reached all of them */
  PetscBool trimmed, cutsCluster; /* further values were computed; the next equals the last */
} BJDFrequencyWindow;

/* In the user's units. */
typedef struct {
  PetscInt bins;
  PetscReal *edges, *counts, *errors;
} BJDHistogram;

typedef struct {
  BJDTask task;
  BJDProblem *problem;        /* the last link */
  PetscInt requested;         /* pairs to return */
  PetscBool constrained;      /* Hermitian, and the deflated vectors span no invariant subspace */
  PetscBool cutShort;         /* a factorization or its analysis was stopped */
  PetscBool keepsUnits;       /* the chain must not equilibrate */
  BJDPositiveValues positive; /* of a buckling problem */
  BJDFrequencyWindow window;
  BJDSweep sweep;
  BJDHistogram histogram;
  BJDStandardForm standard;
  BJDDensity density;
  BJDPolicy policy;
  BJDEquipment equipment;
  BJDSearch search;
  BJDProbe probe;
  BJDCheckpoint checkpoint;
  BJDNotes choices, warnings;

  /* What the end of a solve remembers from one try to the next. */
  PetscBool atSecondEnd, verified, endsEarly;
  PetscBool turnedToLowEnd, retargeted; /* from a target; to one, with pairs found */
  const char *gaveUp;                   /* why the inertia could not count, when it had to */
  PetscReal otherRunnerUp;              /* that of the first end */
  PetscReal *checkedKeys;               /* of the wanted pairs, before a repair */
  PetscInt checkedCount;
  PetscInt repairs, fruitlessProbes, foundAtVerify;

  BJDResult result;
  PetscBool cutsCluster; /* the next value is as good as the last */
  BJDConvergedReason reason;
  const char *completeness; /* NULL while unchecked */
} BJDDriver;

/* Forgets what the checks for missed values have shown. */
static inline void BJDDriverCheckAgain(BJDDriver *driver)
{
  driver->probe.stage = BJD_PROBE_WAITING;
  driver->atSecondEnd = driver->verified = PETSC_FALSE;
  driver->completeness = NULL;
}

/* Sets driver->reason if a limit is reached. */
static inline PetscErrorCode BJDDriverAskLimits(BJDDriver *driver)
{
  return driver->task.checkLimits(driver->task.caller, &driver->reason);
}

static inline PetscInt64 BJDDriverProducts(const BJDDriver *driver)
{
  return driver->problem->A->products + (driver->problem->parent ? driver->task.A->products : 0);
}

/* What the columns of the result's pairs refer to. */
static inline BJDBlock BJDDriverVectors(const BJDDriver *driver)
{
  return driver->result.vectors.panels ? driver->result.vectors : driver->search.basis.V;
}

static inline PetscBool BJDDriverNeverFactors(const BJDDriver *driver)
{
  const PCType type = driver->task.settings->pcType;
  return type && !strcmp(type, PCNONE);
}

/* solve.c. The driver must be all zero, and keeps the result until it is reset. */
PetscErrorCode BJDDriverSolve(BJDDriver *driver, const BJDTask *task);
PetscErrorCode BJDDriverReset(BJDDriver *driver);
/* The present estimates for a monitor, converged ones first, in the context's arena. */
PetscErrorCode BJDDriverListPairs(const BJDDriver *driver, PetscInt *converged, PetscInt *count,
                                  BJDPair **pairs);

/* supervise.c: runs the search for the present goal until there is a reason to end. */
PetscErrorCode BJDDriverSearch(BJDDriver *driver);
/* Ends the solve with a result whose values cannot be trusted. */
PetscErrorCode BJDDriverRejectValues(BJDDriver *driver, const char *cause);
/* BJDFindBlurredValue() for the pairs of the result, with the bounds that it has sharpened. */
PetscErrorCode BJDDriverFindBlur(const BJDDriver *driver, PetscInt count, const BJDPair all[],
                                 const PetscInt order[], PetscReal next, const char **cause);

/* start.c: builds the chain and a search, whose basis gets the deflated vectors. */
PetscErrorCode BJDDriverPrepare(BJDDriver *driver);
/* For a number of pairs: has a method chosen, and fills the first basis. */
PetscErrorCode BJDDriverStart(BJDDriver *driver);
/* Adds what the plan needs to the active vectors that were given. */
PetscErrorCode BJDDriverFillBasis(BJDDriver *driver);
/* From a vector of the user's to a column of the link. */
PetscErrorCode BJDDriverEnter(const BJDProblem *problem, Vec vector, BJDBlock x);

/* steering.c: between the policy and the search. */
BJDFacts BJDDriverFacts(const BJDDriver *driver);
/* Chooses and equips the first method for a goal. */
PetscErrorCode BJDDriverAim(BJDDriver *driver, BJDGoal goal);
/* Keeps the found pairs of a Hermitian problem, and lets the probe search about another target.
 *resumed says that the active space needs no expansion. */
PetscErrorCode BJDDriverRetarget(BJDDriver *driver, PetscReal target, PetscBool *resumed);
/* *choice <- BJD_USE_FACTOR, with the analysis done, if an interval should be counted. */
PetscErrorCode BJDDriverWeighInterval(BJDDriver *driver, const PetscReal interval[2],
                                      BJDAction *choice);
/* Completes the basis beside the found vectors, so that the next extraction is a dense solve. */
PetscErrorCode BJDDriverTakeWholeSpace(BJDDriver *driver);
/* *stagnated says that the search is stuck and nothing is left to try. */
PetscErrorCode BJDDriverReview(BJDDriver *driver, PetscBool *stagnated);
/* Goes back to the order that the user asked for, if the values near the shift went first. */
PetscErrorCode BJDDriverEndDetour(BJDDriver *driver);
/* Unlocks the columns from `first` on, and holds them to a tighter test. */
PetscErrorCode BJDDriverRepair(BJDDriver *driver, PetscInt first);

/* equipment.c: carries out an analysis, or a change of the preconditioner. */
PetscErrorCode BJDDriverEquip(BJDDriver *driver, BJDDecision decision, const BJDStatus *status);
PetscErrorCode BJDDriverUnequip(BJDDriver *driver);

/* multigrid.c: looks at the graph and at the numbering of the unknowns. */
PetscErrorCode BJDDriverForecast(BJDDriver *driver);
/* Builds multigrid for the combination; so many of the best Ritz vectors join its modes. */
PetscErrorCode BJDDriverUseMultigrid(BJDDriver *driver, BJDCombination sum, PetscInt ritzVectors,
                                     const char **failure);

/* filtering.c */
PetscBool BJDDriverIsStandardizable(const BJDProblem *problem);
/* Creates driver->standard, once. */
PetscErrorCode BJDDriverStandardize(BJDDriver *driver);
/* Measures driver->density. */
PetscErrorCode BJDDriverSurvey(BJDDriver *driver, PetscInt degree);
/* Nominal seconds of a step of either, on a panel. */
double BJDDriverStepSeconds(const BJDDriver *driver);
BJDFilterForecast BJDDriverForecastFilter(const BJDDriver *driver);
/* For the goal; wider than the present one, if there is any. */
PetscErrorCode BJDDriverUseFilter(BJDDriver *driver);

/* histogram.c */
PetscErrorCode BJDDriverFillHistogram(BJDDriver *driver);

/* sweep.c: solves for an interval. */
PetscErrorCode BJDDriverSweep(BJDDriver *driver);
PetscBool BJDSweepIncludes(const BJDDriver *driver, const BJDPair *pair);
PetscErrorCode BJDSweepReset(BJDSweep *sweep);

/* sweep_vectors.c: takes those of the checkpoint, or else the initial ones. */
PetscErrorCode BJDSweepLoad(BJDDriver *driver);
/* Saves if it is time to, or `last`. */
PetscErrorCode BJDSweepSave(BJDDriver *driver, PetscBool last);

/* census.c: counts the whole interval, if it can. */
PetscErrorCode BJDCensusBegin(BJDDriver *driver);
/* Sets the goal of the lowest slice that lacks values, or else a reason to end. */
PetscErrorCode BJDCensusNextSlice(BJDDriver *driver, BJDGoal *goal);
/* Keeps the count of the slice's factorization. *lopsided says that one side should go first. */
PetscErrorCode BJDCensusNoteShift(BJDDriver *driver, PetscBool *lopsided);

/* slice.c: sets the edges of the next slice. At an end of the spectrum one of them is ignored. */
BJDGoal BJDSliceGoal(BJDDriver *driver, BJDWhich order, PetscReal low, PetscReal high);
/* Fills the first basis, once a method is chosen. */
PetscErrorCode BJDSliceBegin(BJDDriver *driver);
/* After each iteration. *ripe says that the search should try to end, perhaps to be cut anew;
 *resumed, that the active space was replaced. */
PetscErrorCode BJDSliceWatch(BJDDriver *driver, PetscBool *ripe, PetscBool *resumed);
/* Archives the found pairs, and empties the search. */
PetscErrorCode BJDSliceEnd(BJDDriver *driver);

/* frequency_window.c, once nothing is pending. *moved says that the goal had to change, so that the
   search goes on; *resumed, that the active space needs no expansion. */
PetscErrorCode BJDDriverCoverWindow(BJDDriver *driver, PetscBool *moved, PetscBool *resumed);
/* Sorts the result, and drops the values that were not asked for. */
void BJDDriverOrderByFrequency(BJDDriver *driver);

/* load_factors.c: whether the inertia has shown that the wanted pairs are all the positive ones. */
PetscBool BJDDriverHasAllLoadFactors(const BJDDriver *driver, const BJDPair *last);
/* Drops the values that give no load factor from the result, and tells if too few are left. */
PetscErrorCode BJDDriverKeepLoadFactors(BJDDriver *driver);

/* sensitivity.c: sets the doubt of a result that has just been computed. */
PetscErrorCode BJDDriverJudgeSensitivity(BJDDriver *driver);

/* orders.c: as BJDDriverSolve(), also for the orders that take several solves. */
PetscErrorCode BJDDriverSolveInSteps(BJDDriver *driver, const BJDTask *task);

/* warnings.c */
PetscErrorCode BJDDriverWarnOfCluster(BJDDriver *driver);
PetscErrorCode BJDDriverWarn(BJDDriver *driver);

#endif
