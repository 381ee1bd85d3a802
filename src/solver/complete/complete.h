/* Is any wanted eigenvalue missing? All of this comes once the search has nothing pending. */
#ifndef BJD_COMPLETE_H
#define BJD_COMPLETE_H

#include "block/definite.h"
#include "solver/search/search.h"

typedef enum { BJD_PROBE_WAITING, BJD_PROBE_RUNNING, BJD_PROBE_PASSED } BJDProbeStage;

typedef struct {
  BJDProbeStage stage;
  PetscInt foundAtStart; /* while it runs */
  PetscBool stalled;
  PetscBool iterated; /* it has passed by a search from random vectors, and not by a bound */
  PetscBool local;    /* it has seen only the surroundings of the values found */
  PetscBool refuted;  /* the inertia has shown that a filter missed a value */
  PetscBool suspects; /* the power test has failed, so only a tie or a better value will do */
  PetscBool insists;  /* it has given up once, and now spends more on filters */
  PetscReal runnerUp; /* the key of the best unwanted value, if it is known well */
} BJDProbe;

/* Whether the active columns stem from the probe's random vectors, and nothing better came up. */
static inline PetscBool BJDProbeIsRunning(const BJDProbe *probe, const BJDSearch *search)
{
  return probe->stage == BJD_PROBE_RUNNING && search->basis.found.count == probe->foundAtStart;
}

/* The worst of the wanted pairs. */
static inline PetscErrorCode BJDLastWanted(const BJDSearch *search, BJDPair *pair)
{
  const BJDFound *found = &search->basis.found;
  const BJDGoal *goal = &search->plan.goal;

  PetscFunctionBegin;
  PetscCall(BJDFoundLast(found, BJDFoundWanted(found, goal), pair));
  /* Nothing is wanted in the gap between a region and the first value beyond it. */
  const PetscReal edge = goal->reach + 4 * BJDResolution(pair);
  if (!(edge < pair->key)) PetscFunctionReturn(PETSC_SUCCESS);
  pair->key = edge;
  pair->value = BJDGoalIsEnd(goal) ? -edge * BJDGoalOutward(goal, 0) : goal->target + edge;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* probe.c: advances the stage; *restarted says that the active space was replaced. */
PetscErrorCode BJDProbeAdvance(BJDProbe *probe, BJDSearch *search, PetscBool *restarted);
/* If a passed probe of a non-Hermitian problem has settled nothing, starts it once more. */
PetscErrorCode BJDProbeInsist(BJDProbe *probe, BJDSearch *search, PetscBool *restarted);
/* The residual at which the leading pair is known to be unwanted. */
PetscErrorCode BJDProbeThreshold(const BJDSearch *search, PetscReal *threshold);

/* chebyshev_test.c: whether filtered random vectors show that nothing is missing. */
PetscErrorCode BJDChebyshevTest(const BJDSearch *search, PetscBool *clean);
/* Whether it deflates a guard too, which has converged or cannot hold much of a missed vector. */
PetscBool BJDChebyshevTrusts(const BJDPair *guard, const BJDPair *last);

/* transformed_test.c: the same inside a spectrum, where the expansion runs Lanczos steps. */
PetscErrorCode BJDTransformedTest(const BJDSearch *search, PetscBool *clean);

/* filtered.c. w^H z has a density of at most 1 / sqrt 2 for a unit w, so with two columns
   |w^H Z| <= rho has a probability of at most (pi / 2) rho^2: one in a million at this bound. */
enum { BJD_FILTER_COLUMNS = 2 };
#define BJD_FILTER_BOUND 8e-4
/* One column is below this as rarely. */
#define BJD_SINGLE_BOUND 7e-7
/* Creates random vectors, with the found ones deflated. */
PetscErrorCode BJDFilterStart(const BJDSearch *search, BJDBlock *z);
/* Divides them by their Frobenius norm, and adds its logarithm. */
PetscErrorCode BJDFilterNormalize(BJDBlock z, PetscReal *logBound);
/* Makes them the active space; Arnoldi steps go on from one. */
PetscErrorCode BJDFilterSeed(BJDSearch *search, BJDBlock z);

/* rational_test.c and power_test.c: filter those vectors for a non-Hermitian problem, for about
   `effort` times as long as the solve has taken. Unless they show that nothing is missing, they
   replace the active space. SUSPECT says that only a tie would explain why they have not shrunk. */
typedef enum {
  BJD_FILTER_UNFIT,
  BJD_FILTER_SEEDED,
  BJD_FILTER_SUSPECT,
  BJD_FILTER_CLEAN
} BJDFilterOutcome;
PetscErrorCode BJDRationalTest(BJDSearch *search, double effort, BJDFilterOutcome *outcome);
PetscErrorCode BJDPowerTest(BJDSearch *search, double effort, BJDFilterOutcome *outcome);

/* arnoldi_test.c: the same in fewer steps, by the plan's Krylov-Schur method. It leaves the active
   space as it is unless it has converged a better value. *runnerUp is set if it is CLEAN. */
PetscErrorCode BJDArnoldiTest(BJDSearch *search, BJDFilterOutcome *outcome, PetscReal *runnerUp);

/* definite_test.c: the same for an end of a Hermitian problem, with a definite preconditioner. */
PetscErrorCode BJDDefiniteTest(BJDSearch *search, BJDFilterOutcome *outcome);

/* inertia_test.c: *missing is how many wanted eigenvalues the inertia shows beyond the found ones.
 *obstacle is NULL, or says why it cannot tell. */
PetscErrorCode BJDInertiaTest(const BJDProblem *problem, const BJDGoal *goal, const BJDFound *found,
                              PetscInt *missing, const char **obstacle);

#endif
