/* The inside of the public object. */
#ifndef BJD_IMPL_H
#define BJD_IMPL_H

#include "base/file.h"
#include "solver/api/words.h"
#include "solver/query/query.h"

#include <petsc/private/petscimpl.h>
#include <signal.h>

enum { BJD_MAX_MONITORS = 8 };
#define BJD_DEFAULT_TOL 1e-8

typedef struct {
  BJDMonitorFn *function;
  void *context;
  PetscErrorCode (*destroy)(void **context);
} BJDMonitor;

/* What outlives solves and set-ups. */
typedef struct BJDKept {
  BJDShifted shifted;
  /* The eigenvectors for former matrices. A conjugate pair has its two parts, of sign 1 and -1. */
  BJDVectorList vectors;
  PetscInt *signs;
  BJDSettings question; /* that they answer; its pointers may be stale */
  PetscBool unused;     /* like the user's, they start one solve only */
} BJDKept;

struct BJDOperations {
  PetscErrorCode (*unused)(void);
};

struct _p_BJD {
  PETSCHEADER(struct BJDOperations);
  BJDSettings settings;
  Mat A, B, C;
  BJDVectorList initial, deflation;
  BJDMonitor monitors[BJD_MAX_MONITORS];
  PetscInt monitorCount;
  void (*pulse)(void *context);
  void *pulseContext;
  volatile sig_atomic_t interrupted;

  /* From BJDSetUp(), valid while the matrices keep these states. */
  PetscBool isSetUp;
  Mat turnedA; /* what operatorA stands for under an order by imaginary parts; else NULL */
  BJDContext *context;
  BJDSpace *space, *rowSpace; /* the second only for an SVD */
  PetscBool mayKeepArray;
  BJDOperator *operatorA, *operatorB;
  PetscObjectState stateOfA, stateOfB;

  /* From the first BJDSolve() after that; the words are NULL before. */
  BJDArrangement arrangement;
  PetscBool wasMovable;

  /* From BJDSolve(). */
  BJDKept kept;
  BJDSettings asked;
  BJDQuery query;
  BJDQuadratic *quadratic;     /* or NULL */
  BJDRectangular *rectangular; /* or NULL */
  BJDOperator *inverse;        /* or NULL */
  double workLimit;            /* nominal, of a try on an array; or 0 */
  double startTime, lastHeard; /* the second by monitors or the pulse */
  BJDSummary summary;
  const char *warningLines[BJD_NOTES];
  char pcName[64];
  char viewerFailure[BJD_FAILURE_LENGTH]; /* the first, on rank 0 */
};

extern PetscClassId BJD_CLASSID;
extern PetscLogEvent BJD_Solve;

/* object.c: forgets the last solve; and that as well as the set-up. */
PetscErrorCode BJDForgetSolve(BJD bjd);
PetscErrorCode BJDForgetSetUp(BJD bjd);

/* shapes.c: that the matrix is square, and of the size and distribution of the model. */
PetscErrorCode BJDCheckShape(BJD bjd, const char *name, Mat matrix, Mat model);
/* Each matrix may be NULL, but A beside B. */
PetscErrorCode BJDCheckShapes(BJD bjd, Mat A, Mat B, Mat C);

/* arrays.c: whether A is dense, and the settings let it stay so. */
PetscErrorCode BJDMayKeepArray(BJD bjd, PetscBool *may);
PetscErrorCode BJDSolveArray(BJD bjd, const BJDTask *task);

/* kept.c: keeps the vectors of a solve that has converged, before its matrices give way. */
PetscErrorCode BJDKeepVectors(BJD bjd);
/* *initial <- the user's start vectors, or else those if they suit. */
PetscErrorCode BJDChooseInitial(BJD bjd, BJDVectorList *initial);
PetscErrorCode BJDKeptReset(BJDKept *kept);
PetscErrorCode BJDVectorListSet(BJDVectorList *list, PetscInt count, Vec vectors[]);

/* distribute.c */
/* Partitions and reorders the rows, once per set-up. */
PetscErrorCode BJDDistribute(BJD bjd);
PetscErrorCode BJDWarnOfUnmovedRows(BJD bjd);

/* preconditioners.c: sets what the settings say of the PC's type. */
PetscErrorCode BJDInterpretPC(BJD bjd);

/* imaginary.c */
PetscBool BJDWantsImaginary(BJD bjd);
/* -iA */
PetscErrorCode BJDCreateTurned(Mat A, Mat *turned);
PetscErrorCode BJDSolveTurned(BJD bjd, const BJDTask *task);

/* interval.c: refuses what contradicts an interval or a density. */
PetscErrorCode BJDCheckInterval(BJD bjd);

/* view.c */
PetscErrorCode BJDUpdateSummary(BJD bjd);
PetscErrorCode BJDViewIfAsked(BJD bjd);
/* Right after printing: keeps a failure for the end of the solve, whose result it should not cost.
 */
PetscErrorCode BJDWatchViewer(BJD bjd, PetscViewer viewer);

/* monitor.c */
PetscErrorCode BJDCallMonitors(void *bjd);
/* Breaks a long silence of the pulse and of -bjd_monitor. Not collective. */
void BJDBeat(BJD bjd);
/* The context is a viewer. */
BJDMonitorFn BJDMonitorLine;

#endif
