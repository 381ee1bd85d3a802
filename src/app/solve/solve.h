/* One run of the bjd program. */
#ifndef BJD_APP_SOLVE_H
#define BJD_APP_SOLVE_H

#include "app/common/matrix_options.h"
#include "app/common/program.h"
#include "bjd.h"

typedef struct {
  double real, imaginary;
  PetscReal residual, errorBound; /* the bound is negative where none is known */
  PetscReal tested;               /* the residual on the scale of the tolerance */
  PetscReal frequency;            /* negative where there is none */
  PetscReal condition;            /* negative without a left vector */
  PetscBool converged, atRoundingLevel, rigid;
} SolvedPair;

/* The arrays are the solver's. */
typedef struct {
  bool asked;
  PetscInt bins;
  const PetscReal *edges, *counts, *errors;
} Density;

/* Rigid motions, and what BJDGetParticipation() has of them. */
typedef struct {
  PetscInt count;
  Vec *vectors;
  PetscScalar *factors;
  PetscReal *masses;
} Directions;

typedef struct {
  const char *path; /* or NULL */
  VectorFormat format;
} VectorFile;

typedef struct {
  MatrixChoice matrix, mass, geometric, damping; /* the name of an absent one is NULL */
  PetscBool frequencies, svd, centers;
  double near, band[2];  /* negative without -near and -band */
  PetscReal interval[2]; /* NaN without one */
  PetscInt cap;          /* on its values, or 0 */
  Density density;
  Directions directions;
  const char *initialPath, *deflatePath, *directionsPath, *reportPath;
  VectorFile vectors, leftVectors;
  PetscBool monitored; /* by -bjd_monitor, whose lines would mix with the progress */
  PetscViewer view;    /* of -bjd_view, or NULL */

  BJD bjd;
  Mat A, B, C;
  double loadSeconds, solveStart, solveSeconds;
  json_t *history;
  char progress[96]; /* as of the last iteration */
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

/* structural.c. Reads -frequencies, -near and -band, refuses what contradicts them, buckling or the
   directions, and passes them on to run->bjd, which has read its own. The matrices must have been
   chosen. */
PetscErrorCode ReadStructuralOptions(SolveRun *run);
/* Loads G, and turns the stiffness in run->A into the pencil (-G, K). */
PetscErrorCode LoadBucklingPencil(SolveRun *run);
/* From a pair of that pencil to one of (K + lambda G) x = 0. */
void TurnIntoLoadFactor(SolvedPair *pair);
/* -Re(lambda) / |lambda|, and NaN for a zero. */
double DampingRatio(const SolvedPair *pair);
/* What the frequencies call for, or NULL. */
const char *FrequencyWarning(const SolveRun *run);

/* singular.c. Reads -svd and -center, and passes them and the wish for left vectors on. */
PetscErrorCode ReadSingularOptions(SolveRun *run);

/* density.c */
PetscErrorCode ReadDensityOption(SolveRun *run);
void PrintDensity(const SolveRun *run);
json_t *DensityJson(const Density *density);

/* directions.c */
PetscErrorCode FetchParticipation(SolveRun *run);
PetscErrorCode DirectionsReset(Directions *directions);
void PrintParticipation(const SolveRun *run);
json_t *ParticipationJson(const SolveRun *run);

static inline bool HasInterval(const SolveRun *run)
{
  return !isnan(run->interval[0]);
}

/* What -bjd_which would call the wanted values. */
static inline const char *WhichWord(const SolveRun *run)
{
  return run->geometric.name ? "smallest_positive" : run->summary->which;
}

/* fetch.c: fills in all from `wanted` on, but for the reason. */
PetscErrorCode FetchResult(SolveRun *run);
/* Frees all that the run owns. */
PetscErrorCode SolveRunReset(SolveRun *run);

/* Those that are new, on standard error. */
void PrintWarnings(SolveRun *run);
/* The table on standard output; warnings and the reason for stopping on standard error. */
void PrintSolveResult(SolveRun *run);

/* Adds an outer iteration to the history. */
PetscErrorCode RecordIteration(SolveRun *run, PetscInt iteration, PetscInt converged,
                               const PetscReal *residuals, PetscInt count);
/* NULL if memory ran out. */
json_t *SolveReportFields(const SolveRun *run, bool outputFailed);

#endif
