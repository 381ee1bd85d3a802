/* One solve: its chain of problems, its ends, its checkpoints and its final test. */
#ifndef BJD_DRIVER_H
#define BJD_DRIVER_H

#include "solver/complete/complete.h"
#include "solver/drive/checkpoint.h"
#include "solver/drive/result.h"
#include "solver/policy/policy.h"

typedef struct {
  PetscInt count;
  Vec *vectors;
} BJDVectorList;

/* What the caller hands over. All is borrowed. */
typedef struct {
  const BJDSettings *settings;
  BJDOperator *A, *B;
  BJDShifted *shifted;
  BJDVectorList initial, deflation;
  /* After each outer iteration: the first before, and the second after a try to end. That one may
     set a reason to stop. */
  PetscErrorCode (*monitor)(void *caller);
  PetscErrorCode (*checkLimits)(void *caller, BJDConvergedReason *reason);
  void *caller;
} BJDTask;

/* The preconditioner of the present end, and the factorization that it may rest on. */
typedef struct {
  BJDPreconditioner K;
  PetscBool hasShift, noFactor;
  PetscScalar shift;
  BJDFactor *factor;
  PetscInt masslessPivots; /* the negative ones that no shift turns; -1 until counted */
} BJDEquipment;

typedef struct {
  BJDTask task;
  BJDProblem *problem; /* the last link */
  PetscInt requested;  /* pairs to return */
  BJDPolicy policy;
  BJDEquipment equipment;
  BJDSearch search;
  BJDProbe probe;
  BJDCheckpoint checkpoint;
  BJDNotes choices, warnings;

  /* What the end of a solve remembers from one try to the next. */
  PetscBool atSecondEnd, verified, endsEarly;
  const char *gaveUp;      /* why the inertia could not count, when it had to */
  PetscReal otherRunnerUp; /* that of the first end */
  PetscReal checkedKey;    /* of the last wanted pair, before a repair */
  PetscInt repairs, fruitlessProbes, foundAtVerify;

  BJDResult result;
  BJDConvergedReason reason;
  const char *completeness; /* NULL while unchecked */
} BJDDriver;

/* solve.c. The driver must be all zero, and keeps the result until it is reset. */
PetscErrorCode BJDDriverSolve(BJDDriver *driver, const BJDTask *task);
PetscErrorCode BJDDriverReset(BJDDriver *driver);

/* start.c: builds the chain, has a method chosen and fills the first basis. */
PetscErrorCode BJDDriverStart(BJDDriver *driver);

/* steering.c: between the policy and the search. */
BJDFacts BJDDriverFacts(const BJDDriver *driver);
/* Chooses and equips the first method for a goal. */
PetscErrorCode BJDDriverAim(BJDDriver *driver, BJDGoal goal);
/* *stagnated says that the search is stuck and nothing is left to try. */
PetscErrorCode BJDDriverReview(BJDDriver *driver, PetscBool *stagnated);
/* Goes back to the order that the user asked for, if the values near the shift went first. */
PetscErrorCode BJDDriverEndDetour(BJDDriver *driver);
/* Unlocks the columns from `first` on, and holds them to a tighter test. */
PetscErrorCode BJDDriverRepair(BJDDriver *driver, PetscInt first);

/* equipment.c: carries out an analysis, or a change of the preconditioner. */
PetscErrorCode BJDDriverEquip(BJDDriver *driver, BJDDecision decision, const BJDStatus *status);
PetscErrorCode BJDDriverUnequip(BJDDriver *driver);

/* sensitivity.c: sets the doubt of a result that has just been computed. */
PetscErrorCode BJDDriverJudgeSensitivity(BJDDriver *driver);

/* warnings.c */
PetscErrorCode BJDDriverWarn(BJDDriver *driver);

#endif
