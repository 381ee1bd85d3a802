/* Is any wanted eigenvalue missing? All of this comes once the search has nothing pending. */
#ifndef BJD_CERTIFY_H
#define BJD_CERTIFY_H

#include "block/definite.h"
#include "solver/certificate.h"
#include "solver/krylov/krylov_schur.h"
#include "solver/search/search.h"

typedef enum { BJD_PROBE_WAITING, BJD_PROBE_RUNNING, BJD_PROBE_PASSED } BJDProbeStage;

/* Rings about one centre that cover the plane; ring 0 is the innermost. */
typedef struct {
  BJDComplex centre;
  PetscReal first, ratio; /* the outer half side of ring 0, and its growth */
  PetscInt count, open;   /* from ring `open` on, no value is missing that is better than `key` */
  PetscReal key;
  PetscInt length;  /* of the basis that has just found values, whose ring comes again */
  PetscReal finite; /* the outer half side of a pencil's last ring */
} BJDRings;

typedef struct {
  BJDProbeStage stage;
  PetscInt foundAtStart;      /* while it runs */
  BJDCertificate certificate; /* once it has passed */
  PetscBool stalled;          /* its search has not converged */
  PetscBool local;            /* it has seen only the surroundings of the values found */
  PetscBool refuted;          /* the inertia has shown that a bound missed a value */
  PetscBool suspects;  /* the power bound has failed, so only a tie or a better value will do */
  PetscBool repeats;   /* it has given up once, and now spends more on bounds */
  PetscBool mayDefer;  /* to a count, where no bound suits. It then passes without a certificate. */
  PetscReal runnerUp;  /* the key of the best unwanted value, if it is known well */
  PetscBool unbounded; /* the last bound has failed too */
  double lastSeconds;  /* nominal: that it has taken in this solve, for any goal */
  PetscInt foundAtSeeding; /* by it, or 0 */
  BJDRings rings;
  PetscBool round;        /* the values of the Arnoldi bound suggest such a spectrum */
  PetscBool sawSensitive; /* values, in a larger space than the outer loop will see */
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
/* Passes it, though its search is stuck. */
void BJDProbeGiveUp(BJDProbe *probe, const BJDSearch *search);
/* NULL, or a sentence on why a passed probe has settled nothing. */
const char *BJDProbeFailure(const BJDProbe *probe);
/* Starts such a one again, if it is the first of a non-Hermitian problem. */
PetscErrorCode BJDProbeRepeat(BJDProbe *probe, BJDSearch *search, PetscBool *restarted);
/* Replaces the heuristic of a Hermitian one by the last bound. If that fails, the search goes on
   from its vectors, for as long as that brings pairs. */
PetscErrorCode BJDProbeLastBound(BJDProbe *probe, BJDSearch *search, PetscBool *restarted);
/* The residual at which the leading pair is known to be unwanted. */
PetscErrorCode BJDProbeThreshold(const BJDSearch *search, PetscReal *threshold);

typedef enum {
  BJD_BOUND_UNFIT,    /* it has shown nothing, and left the search as it was */
  BJD_BOUND_SEEDED,   /* what has not shrunk is now the active space */
  BJD_BOUND_SUSPECT,  /* the same, and only a tie would explain it */
  BJD_BOUND_GIVES_UP, /* it has shown nothing, and no search would see more */
  BJD_BOUND_HOLDS
} BJDBoundOutcome;

/* Applies a function that is large on the wanted region to deflated random vectors, and bounds
   their share of a missed eigenvector by what is left. It may lower probe->runnerUp. */
typedef struct {
  const char *name;
  PetscBool (*applies)(const BJDProbe *probe, const BJDSearch *search);
  PetscErrorCode (*run)(BJDProbe *probe, BJDSearch *search, BJDBoundOutcome *outcome);
} BJDBound;

/* Each in the file of its name. */
extern const BJDBound BJDChebyshevBound, BJDLanczosBound, BJDCGBound, BJDDeflatedBound,
    BJDArnoldiBound, BJDPowerBound, BJDRationalBound, BJDRingBound;

/* cg_bound.c: serves nearly any Hermitian problem, but may take far longer than its solve. */
extern const BJDBound BJDLastBound;
/* Whether the Chebyshev bound deflates a guard too, which has converged or cannot hold much of a
   missed vector. */
PetscBool BJDChebyshevTrusts(const BJDPair *guard, const BJDPair *last);

/* power_bound.c: whether a Ritz value is nearly as large as the last wanted one, in quite another
   direction. */
PetscBool BJDSuggestsRound(BJDComplex value, BJDComplex last);
/* arnoldi_bound.c: whether the steps so far rule out a value in their box and ring that is better
   than `key`. *better <- the Ritz values that are so; -1 if a restart has dropped one. */
PetscErrorCode BJDArnoldiRulesOut(const BJDKrylovSchur *k, PetscReal key, PetscInt *better,
                                  PetscBool *holds);
/* Whether the box and the ring have any point that is better. */
PetscBool BJDHasBetterPoints(const BJDGoal *goal, BJDBox box, BJDRing ring, PetscReal key);

/* mass_solve.c: y <- B^-1 x for at most BJD_PROBE_COLUMNS, or sets *failed, after which it only
   copies. */
PetscErrorCode BJDSolveMass(const BJDProblem *problem, BJDBlock x, BJDBlock y, PetscBool *failed);

/* samples.c. w^H z has a density of at most 1 / sqrt 2 for a unit w, so with two columns
   |w^H Z| <= rho has a probability of at most (pi / 2) rho^2: one in a million at this bound. */
enum { BJD_SAMPLE_COLUMNS = 2 };
#define BJD_SAMPLE_BOUND 8e-4
/* One column is below this as rarely. */
#define BJD_SINGLE_BOUND 7e-7
/* Creates random vectors, with the found ones deflated. */
PetscErrorCode BJDSamplesCreate(const BJDSearch *search, BJDBlock *z);
/* z <- x over its Frobenius norm, whose logarithm is added. They may be the same. */
PetscErrorCode BJDSamplesNormalize(BJDBlock x, BJDBlock z, PetscReal *logBound);
/* Makes them the active space; Arnoldi steps go on from one. */
PetscErrorCode BJDSamplesSeed(BJDSearch *search, BJDBlock z);
/* The nominal seconds to spend on them, for a non-Hermitian problem; 0 if none should be. */
double BJDSamplesBudget(const BJDProbe *probe, const BJDSearch *search);

#endif
