/* The state of one solve, and the steps of the outer loop. */
#ifndef BJD_SEARCH_H
#define BJD_SEARCH_H

#include "solver/problem.h"

/* A column of the basis, as an approximate eigenvector or Schur vector x of length 1. */
typedef struct {
  BJDComplex value;
  PetscReal rank;
  /* With real scalars a conjugate pair takes two columns, parts 1 and 2; others are part 0. Its
     eigenvector is the first column plus slope times the second. */
  PetscInt part;
  BJDComplex slope;
  PetscReal residual;  /* with the locked vectors deflated */
  PetscReal threshold; /* the residual at which it is locked */
  PetscReal tolerance; /* the residual that the user's test allows */
  PetscReal rounding;  /* the residual that rounding errors may leave */
  PetscReal mass;      /* |Bx| */
} BJDPair;

/* How far the value may be from an eigenvalue, if the problem is well conditioned. */
static inline PetscReal BJDUncertainty(const BJDPair *pair)
{
  return pair->residual / pair->mass;
}

/* How the search proceeds. The policy owns this. */
typedef struct {
  BJDInner inner;   /* never BJD_INNER_AUTO */
  PetscBool krylov; /* Davidson steps that continue one Arnoldi sequence */
  PetscBool single;
  PetscBool filtersStart; /* random vectors get a Chebyshev filter, whatever the correction */
  PetscInt blockSize;
  PetscInt guards; /* columns corrected beyond those still wanted */
  /* A restart keeps `keep` Ritz vectors and `previous` of the former ones. It comes when the next
     block would not fit into maxActive. */
  PetscInt keep, previous, maxActive;
  PetscBool roomy;     /* memory allows a block more */
  PetscInt innerSteps; /* the last Chebyshev degree, or the limit on MINRES or GMRES steps */
  PetscInt maxInnerSteps;
  PetscBool brokeDown; /* the last correction showed that this method does not suit */
  PetscBool refines;   /* the extraction orders equal values by their residuals */
  PetscInt
      krylovSteps;    /* solves with the factors that follow a Davidson step, between extractions */
  double spareBytes;  /* for a factorization of the probe's own */
  PetscBool impure;   /* the last vectors lie mostly in the null space of B */
  PetscBool purifies; /* the next step is an inverse iteration on the Ritz vectors instead */

  BJDPreconditioner K;
  PetscBool definite; /* K is Hermitian positive definite */
  PetscScalar pole;   /* the shift in K, or a point just beyond the wanted end */
  PetscBool hasPole;
  BJDPreconditioner inverseB; /* for Arnoldi on a pencil */
  BJDProjector projector;
} BJDMethod;

/* A Chebyshev correction of degree 1 is an Arnoldi step, and needs no interval. */
static inline PetscBool BJDUsesInterval(const BJDMethod *method)
{
  return (PetscBool)(method->inner == BJD_INNER_CHEBYSHEV && !method->krylov);
}

/* A second block of Ritz vectors widens the gap of a Chebyshev correction, but makes the outer
   iteration dearer by some ten steps. */
static inline PetscBool BJDKeepsSecondBlock(const BJDMethod *method)
{
  return (PetscBool)(method->roomy && BJDUsesInterval(method) && method->innerSteps >= 50);
}

typedef enum { BJD_PROBE_WAITING, BJD_PROBE_RUNNING, BJD_PROBE_PASSED } BJDProbeState;

enum { BJD_NOTES = 24, BJD_NOTE_LENGTH = 256 };

typedef struct {
  PetscInt count;
  char lines[BJD_NOTES][BJD_NOTE_LENGTH];
} BJDNotes;

/* Adds a sentence; a full list keeps its first ones and the latest. */
PetscErrorCode BJDNote(BJDNotes *notes, const char *format, ...) PETSC_ATTRIBUTE_FORMAT(2, 3);

typedef struct {
  BJDProblem problem;
  BJDSpace *space;
  BJDMethod method;
  BJDSpectrum spectrum;
  PetscBool graded; /* the wanted values belong to rows that are far smaller than others */
  /* Some rows are so large that one vector with a share of them would drown the wanted values in
 rounding errors. Every vector must then pass through the preconditioner. */
  PetscBool stiff;

  /* The basis: columns [0, deflated) are the user's, [deflated, locked) have converged, and
     [locked, size) are active. It is B-orthonormal if the problem is Hermitian, else orthonormal.
     AV has only the active columns. BV is unused without B. */
  BJDBlock V, AV, BV;
  PetscInt deflated, locked, size;
  BJDOrthogonality orthogonality;
  /* The test basis, if it differs from V: orthonormal, spanning B V in the columns before `locked`
     and then (testOfA A + testOfB B) V. */
  PetscBool petrov;
  PetscScalar testOfA, testOfB;
  BJDBlock W;
  /* A and B between the active test and search columns, of which `projected` are entered. */
  BJDDense HA, HB;
  PetscInt projected;
  BJDPair *pairs; /* by column */
  PetscInt capacity;

  PetscInt ritz;    /* leading active columns that are Ritz vectors, best first */
  PetscInt pending; /* wanted pairs that are not locked yet */
  PetscInt window;  /* leading active columns whose residuals are in R */
  BJDBlock R;
  PetscReal beyond;       /* the rank of the best Ritz value that the last restart dropped */
  PetscReal extremes[2];  /* the lowest and highest real part of any Ritz value so far */
  PetscReal lastResidual; /* of the first active column, one iteration ago */
  PetscReal strictness;   /* a pair is locked at this fraction of its tolerance */
  PetscBool keepAll;      /* the next extraction must not restart */
  PetscInt sinceRefresh;

  BJDProbeState probe;
  PetscInt lockedAtProbe;
  PetscBool probeStalled;
  PetscBool probeIsLocal; /* it has seen only the surroundings of the values found */
  PetscInt
      surplus; /* pairs to lock beyond the wanted ones, while the nearest to the pole go first */
  PetscInt missing;   /* eigenvalues that the inertia has shown to be missed */
  PetscReal runnerUp; /* the rank of the best unwanted value, if it is known well */

  PetscInt iteration;
  BJDNotes choices, warnings;
} BJDSearch;

static inline BJDBlock BJDSearchMass(const BJDSearch *search)
{
  return search->problem.B ? search->BV : search->V;
}

/* How many more columns the basis could take. */
static inline PetscInt BJDSearchRoom(const BJDSearch *search)
{
  return search->space->globalRows - search->problem.penalties.count - search->size;
}

static inline PetscBool BJDSearchSpansAll(const BJDSearch *search)
{
  return (PetscBool)(BJDSearchRoom(search) <= 0);
}

/* basis.c */
PetscErrorCode BJDSearchCreateBasis(BJDSearch *search);
PetscErrorCode BJDSearchDestroyBasis(BJDSearch *search);
/* Room for so many new vectors, to be filled and then appended. */
PetscErrorCode BJDSearchReserve(BJDSearch *search, PetscInt width, BJDBlock *room);
/* Takes the first `width` reserved columns into the basis; dependent ones are dropped. */
PetscErrorCode BJDSearchAppend(BJDSearch *search, PetscInt width);
PetscErrorCode BJDSearchAppendCopy(BJDSearch *search, BJDBlock vectors);
/* Brings W, HA and HB up to date with the basis. */
PetscErrorCode BJDSearchProject(BJDSearch *search);
/* Makes the first `count` active columns locked ones. */
PetscErrorCode BJDSearchLockColumns(BJDSearch *search, PetscInt count);
/* Makes the columns from `first` on active, and computes all that belongs to them anew. */
PetscErrorCode BJDSearchRefresh(BJDSearch *search, PetscInt first);
PetscErrorCode BJDSearchDropActive(BJDSearch *search);
/* Orthonormalizes like BJDBlockOrthonormalize(), and replaces what is dropped by random columns. */
PetscErrorCode BJDCompleteOrthonormal(BJDBlock block, PetscInt fixed);

/* extract.c: turns the active columns into Ritz vectors, best first, and restarts if it is time. */
PetscErrorCode BJDSearchExtract(BJDSearch *search);

/* refine.c: replaces the first `count` columns of a unitary basis of the active space by those with
 * the least residuals for the value. */
PetscErrorCode BJDSearchRefine(BJDSearch *search, PetscScalar value, PetscInt count,
                               BJDDense coordinates);

/* residuals.c */
#define BJD_ROUNDING_FACTOR (100 * PETSC_MACHINE_EPSILON)
/* Sets the window, and the residuals and thresholds of its pairs. */
PetscErrorCode BJDSearchMeasure(BJDSearch *search);
/* Sets a pair's tolerance and rounding level, given its mass and |rho x| + |value| |rho_B x|, where
   rho are the column sums. */
void BJDSetTolerance(const BJDProblem *problem, PetscReal weighted, BJDPair *pair);
/* That weighted norm, and mass and length, for columns x whose values are known. */
PetscErrorCode BJDMeasureColumns(const BJDProblem *problem, BJDBlock x, BJDBlock Bx, PetscBool unit,
                                 BJDPair pairs[], PetscReal lengths[]);

/* locking.c */
/* Locks the converged pairs that are wanted, and leaves the window measured. */
PetscErrorCode BJDSearchLock(BJDSearch *search);
/* Sets search->pending. */
PetscErrorCode BJDSearchCountPending(BJDSearch *search);
/* The locked columns, best first, in the space's arena. */
PetscErrorCode BJDSearchOrderLocked(BJDSearch *search, PetscInt **order);
/* After the ranking has changed. */
void BJDSearchRankAnew(BJDSearch *search);
/* The worst of the wanted pairs, once all are locked. */
PetscErrorCode BJDSearchLastWanted(BJDSearch *search, BJDPair *pair);

/* Whether the value after the best `count` cannot be told from the last of them. */
PetscErrorCode BJDSearchCutsCluster(BJDSearch *search, PetscInt count, PetscBool *cut);

/* correction.c */
/* Extends the basis by corrections for the window. */
PetscErrorCode BJDSearchExpand(BJDSearch *search);
/* Extends the basis by random vectors, smoothed as the method allows. */
PetscErrorCode BJDSearchExpandRandom(BJDSearch *search, PetscInt width);
/* Extends the basis by one random vector that Arnoldi steps can start from. */
PetscErrorCode BJDSearchSeedArnoldi(BJDSearch *search);
/* Extends the basis by an Arnoldi sequence from its last column, up to maxActive. */
PetscErrorCode BJDSearchExpandArnoldi(BJDSearch *search, PetscInt maxActive);

/* chebyshev.c */
PetscErrorCode BJDChebyshevCorrect(BJDSearch *search);
PetscErrorCode BJDChebyshevStart(BJDSearch *search, PetscInt width);
/* Whether filtered random vectors show that no wanted eigenvalue is missing. */
PetscErrorCode BJDChebyshevProbe(BJDSearch *search, PetscBool *clean);

/* rational.c: filters random vectors, if the problem is not Hermitian and can be factored. Unless
   they show that nothing is missing, they replace the active space. */
typedef enum { BJD_FILTER_UNFIT, BJD_FILTER_SEEDED, BJD_FILTER_CLEAN } BJDFilterOutcome;
PetscErrorCode BJDRationalProbe(BJDSearch *search, BJDFilterOutcome *outcome);

/* probe.c: to be called when nothing is pending. Advances search->probe; *restarted says that the
   active space was replaced. */
PetscErrorCode BJDSearchProbe(BJDSearch *search, PetscBool *restarted);
/* Whether the wanted values may lie far apart, where only Arnoldi steps would find them all. */
PetscBool BJDSearchIsScattered(const BJDSearch *search);
/* The residual at which the probe's leading pair is known to be unwanted. */
PetscErrorCode BJDProbeThreshold(BJDSearch *search, PetscReal *threshold);

/* verify.c: *missing is how many wanted eigenvalues the inertia shows beyond the locked ones, or -1
   if it cannot tell. */
PetscErrorCode BJDSearchVerify(BJDSearch *search, double memory, PetscInt *missing);

#endif
