/* The inside of the public object. */
#ifndef BJD_OBJECT_H
#define BJD_OBJECT_H

#include "solver/checkpoint.h"
#include "solver/option_values.h"
#include "solver/policy.h"
#include "solver/result.h"

#include <petsc/private/petscimpl.h>
#include <signal.h>

enum { BJD_MAX_MONITORS = 8 };
#define BJD_DEFAULT_TOL 1e-8

typedef struct {
  BJDMonitorFn *function;
  void *context;
  PetscErrorCode (*destroy)(void **context);
} BJDMonitor;

typedef struct {
  PetscInt count;
  Vec *vectors;
} BJDVectorList;

struct BJDOperations {
  PetscErrorCode (*unused)(void);
};

struct _p_BJD {
  PETSCHEADER(struct BJDOperations);
  BJDSettings settings;
  Mat A, B;
  PC pc;
  BJDCheckpoint checkpoint;
  BJDVectorList initial, deflation;
  BJDMonitor monitors[BJD_MAX_MONITORS];
  PetscInt monitorCount;
  volatile sig_atomic_t interrupted;

  /* From BJDSetUp(), valid while the matrices keep these states. */
  PetscBool isSetUp;
  BJDContext *context;
  BJDSpace *space;
  BJDOperator *operatorA, *operatorB;
  PetscObjectState stateOfA, stateOfB;

  /* From the first BJDSolve() after that; the words are NULL before. */
  BJDArrangement arrangement;
  PetscBool wasMovable;

  /* From BJDSolve(). */
  BJDSearch search;
  BJDPolicy policy;
  BJDResult result;
  BJDConvergedReason reason;
  const char *completeness;
  double startTime;
  BJDSummary summary;
  const char *warningLines[BJD_NOTES];
  char pcName[64];
};

extern PetscClassId BJD_CLASSID;
extern PetscLogEvent BJD_Solve;

PetscErrorCode BJDRegisterClass(void);
/* Forgets the last solve; and that as well as the set-up. */
PetscErrorCode BJDForgetSolve(BJD bjd);
PetscErrorCode BJDForgetSetUp(BJD bjd);
PetscErrorCode BJDVectorListSet(BJDVectorList *list, PetscInt count, Vec vectors[]);

/* start.c: classifies the problem, chooses a method and fills the first basis. */
PetscErrorCode BJDStartSearch(BJD bjd);

/* distribute.c */
/* Partitions and reorders the rows, once per set-up. */
PetscErrorCode BJDDistribute(BJD bjd);
PetscErrorCode BJDWarnOfFixedRows(BJD bjd);
PetscErrorCode BJDReadWeights(BJD bjd);

/* report.c */
PetscErrorCode BJDUpdateSummary(BJD bjd);
PetscErrorCode BJDCallMonitors(BJD bjd);
/* The context is a viewer. */
BJDMonitorFn BJDMonitorLine;

/* warnings.c */
PetscErrorCode BJDWarn(BJD bjd);

#endif
