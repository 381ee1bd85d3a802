/* One run of the bjd-inverse program. Every rank holds all of B; rank 0 collects the inverse C. */
#ifndef BJD_APP_INVERSE_H
#define BJD_APP_INVERSE_H

#include "app/common/matrix_options.h"
#include "app/common/options.h"
#include "app/common/program.h"
#include "precond/montecarlo/montecarlo.h"

/* Taking the shift out and refining work on dense matrices. */
enum { DENSE_ROW_LIMIT = 10000 };

typedef struct {
  MatrixChoice matrix;
  const char *outputPath, *reportPath, *rowText;
  double error, chains, drop, maxNorm, maxSeconds, seed; /* chains and maxNorm are 0 until chosen */
  PetscBool refine, refineGiven;
  BJDDevice device;

  Mat distributed, B;
  PetscInt rowCount, *rows; /* those wanted, ascending */
  BJDTransitions transitions;
  BJDContext *context;
  BJDSpace *space;
  bool dense;

  BJDRowList C;
  double steps, walkSeconds, denseSeconds;
  int gpus, refinements;
  double residual;     /* |I - CB| over the wanted rows; NaN if there is no C */
  const char *failure; /* "singular", "inaccurate" or NULL */
} InverseRun;

/* walks.c. Collective. Estimates the wanted rows of (B + Delta)^-1, or all if the run is dense. */
PetscErrorCode RunWalks(InverseRun *run);

/* dense.c. On rank 0. Takes Delta out, refines, and keeps the wanted rows and entries. */
PetscErrorCode FinishDensely(InverseRun *run);

/* result.c. On rank 0: sets the residual, and the failure if it is not safely below 1. */
PetscErrorCode JudgeInverse(InverseRun *run);
void PrintInverseResult(const InverseRun *run);
/* Collective. */
PetscErrorCode WriteInverse(const InverseRun *run);
PetscErrorCode WriteInverseReport(const InverseRun *run);

#endif
