/* One run of the bjd program. */
#ifndef BJD_APP_SOLVE_H
#define BJD_APP_SOLVE_H

#include "app/common/matrix_options.h"
#include "app/common/program.h"
#include "bjd.h"

typedef struct {
  double real, imaginary;
  PetscReal residual, errorBound; /* the bound is negative where none is known */
  PetscBool converged;
} SolvedPair;

typedef struct {
  MatrixChoice matrix, mass; /* mass.name is NULL without one */
  const char *initialPath, *deflatePath, *reportPath, *vectorsPath;
  VectorFormat vectorFormat;
  PetscBool monitored; /* by -bjd_monitor, whose lines would mix with the progress */
  PetscViewer view;    /* of -bjd_view, or NULL */

  BJD bjd;
  Mat A, B;
  double loadSeconds, solveStart, solveSeconds;
  json_t *history;
  PetscInt warningsShown;
  PetscErrorCode writeError;            /* of a solve that has a result all the same */
  PetscInt64 haloExchanges, reductions; /* up to the last iteration in the history */

  PetscInt wanted, pairCount;
  SolvedPair *pairs;
  PetscReal tolerance;
  bool hasTarget;
  PetscScalar target;
  BJDConvergedReason reason;
  const BJDSummary *summary;
} SolveRun;

/* Those that are new, on standard error. */
void PrintWarnings(SolveRun *run);
/* The table on standard output; warnings and the reason for stopping on standard error. */
void PrintSolveResult(SolveRun *run);

/* Adds an outer iteration to the history. */
PetscErrorCode RecordIteration(SolveRun *run, PetscInt iteration, PetscInt converged,
                               const PetscReal *residuals, PetscInt count);
/* Collective. */
PetscErrorCode WriteSolveReport(const SolveRun *run, bool outputFailed);

#endif
