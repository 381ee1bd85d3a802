/* The constants that several files share; one that a single file uses stands there. Each says where
   it comes from: derived  from rounding errors or a probability; nominal  describes the nominal
   machine, a present-day server core; only ratios matter; trial    has no derivation. It holds on
   the generated problems and the benchmarks; limit    only bounds the time or the memory of a
   hopeless case. Constants of a formula stay with the comment that derives it. */
#ifndef BJD_TUNING_H
#define BJD_TUNING_H

#include <float.h>

/* Costs, in seconds or per second; all nominal. */
static const double analysisSeconds[] = {5e-3, 2e-8, 2e-6}; /* fixed, per nonzero, per row */
static const double supernodalFlops = 2e10;                 /* of the BLAS, as in MUMPS */
static const double factorScaling = 0.7; /* the power of the threads that it gains */
static const double blasScaling = 0.25;  /* the same where only the BLAS has threads */
static const double factorSeconds[] = {2e-3, 2e-8, 1e-6}; /* fixed, per entry, per row */
static const double solveSeconds[] = {5e-5, 1e-9, 1e-7};  /* the same, for one column */
static const double frontalFlops = 5e10; /* of src/direct, and the rest of its time: */
static const double frontalSeconds[] = {2e-4, 8e-9, 3e-7}; /* fixed, per real, per row */
static const double denseFlops = 4e9;                      /* of LAPACK, on small matrices */
static const double schurFlops[] = {25, 70};               /* per cube of the order: QR, QZ */

static const double sweepSeconds[] = {2.5e-10,
                                      3e-9}; /* per entry and row, for a column of a panel */
static const double deviceSweepGain = 100;   /* over one core */
static const double deviceFlops = 5e12, hostFlopsPerReal = 1000; /* of fronts, with a device */
static const double dissectionSeconds[] = {1.3e-6, 2.2e-7}; /* per vertex and edge, on one thread */
static const double serialDissection = 0.25;  /* of that, which threads do not shorten */
static const double coarseningSeconds = 1e-7; /* of multigrid, per nonzero */

/* Forecasts for a stiffness matrix; all trial. */
static const double dissectionFlops = 12, dissectionEntries = 9; /* by a separator's cube, square */
static const double earlyShare = 0.05; /* of a stronger method's cost, to be spent before it */

/* The multifrontal factorization */
static const double orderedColumns =
    64;                                 /* trial: that a factor solves for, in choosing its order */
static const double usualPivots = 0.01; /* trial: of its column; a smaller one is delayed */
static const double delayedFlops = 5;   /* trial: of the forecast, beyond which pivots may relax */
static const double leastThreadedSeconds = 1e-3;          /* trial: of a factorization */
static const double secondsBetweenStops = 0.1;            /* limit */
static const double largestSide = 0.67, leastSide = 0.02; /* trial: of a graph that is cut */
/* trial: vertices of a part that is cut, and of the graph on which a separator starts */
enum { DISSECTED_VERTICES = 200, COARSEST_VERTICES = 50 };
enum { LEAF_ROWS = 8, TASKS_PER_THREAD = 8 }; /* trial: of a dissection; of a tree */

/* Factors on several ranks */
enum { MOST_GATHERING_RANKS = 4 }; /* nominal: on which MUMPS is slower than src/direct on one */
static const double interfaceShare = 4; /* trial: of the nonzeros, for dense Schur complements */

/* Lanczos steps with a factorization */
static const double nearRounding =
    1e3; /* trial: times the rounding level, a residual that one correction locks */
enum { MOST_LANCZOS_PAIRS = 200 }; /* trial */

/* The Krylov-Schur method on a power or an inverse */
enum { MOST_ARNOLDI_PAIRS = 64, STALLED_RESTARTS = 4 }; /* trial */

/* Polynomial filters and densities */
static const double leastMassFloor =
    1e-3;                                 /* limit: of a unit diagonal; B^-1 then takes 600 steps */
static const double faintestFilter = 0.2; /* derived: four times the side lobes */
static const double forecastError = 3;    /* trial: of a factor's cost, without an analysis */
enum { FIRST_DENSITY_DEGREE = 64 };       /* trial */
enum { STEPS_BETWEEN_STOPS = 64 };        /* limit */
enum { MOST_BINS = 10000 };               /* limit */

/* Slices of an interval */
static const double sliceFlops = 20;     /* trial: per row and square of the values */
static const double offCentre = 0.01371; /* trial: of a cut or a shift; no simple fraction */
enum { UNKNOWN_SLICE_VALUES = 20 };      /* trial */
enum { MOST_DENSE_ROWS = 1500 };         /* trial */
enum { MAX_FAILED_SLICES = 16 };         /* limit */

/* What is worth its time, in nominal seconds or as ratios; all trial. */
static const double negligibleSeconds = 0.03, cheapSeconds = 3, massSeconds = 60, dearSeconds = 600;
static const double leastProbeSeconds = 0.5; /* that any solve can spare for its probe */
static const double forecastMargin = 2;      /* by which a forecast must win */
static const double spentShare = 0.25;       /* of a step's cost, to be spent before it */
static const double directPreference = 5;    /* by which a factor may be dearer than ILU */
static const double factorShare = 0.8;       /* of the memory, for all factors together */

/* Kinds of problem */
static const double gradedRatio = 100;   /* trial: of the largest rows to the wanted ones */
static const double stiffRatio = 1e12;   /* derived: eps times it leaves four digits */
static const double stiffGap = 1e6;      /* derived: the rounding level times it is near 1e-8 */
static const double tieRatio = 1e4;      /* trial: of a tie's entries to what their sum leaves */
static const double outlierShare = 0.02; /* trial: of the rows, too few to set a scale */
static const double slightSkew = 0.03;   /* trial: of the norm, for an interval to hold */
static const double infiniteRatio = 1e7; /* derived: a double infinite value splits to eps^-1/2 */
static const double leastFloor = 1e-5;   /* derived: of a unit diagonal; above single precision */

static const double zeroMass = 1e-13; /* derived: of its row; a few times the rounding level */
static const double zeroStiffness =
    16 * DBL_EPSILON;                    /* derived: of its diagonal; assembly's errors */
static const double faintestNull = 1e-6; /* derived: the chance that a random vector has less */

/* Units. A spread is the ratio of the largest sum of a row or column to the smallest. */
static const double evenSpread = 10;   /* trial: up to which nothing is done */
static const double unevenUnits = 1e4; /* trial: from which the search runs on a scaled copy */
static const double lowShare = 0.1;    /* trial: of the rows, whose A over B is a low value */

/* Inexact input */
static const double coarsestEntries = 1e-9; /* derived: such errors give no finite value */
static const double inexactLevel = 30;      /* trial: the rounding level over a product's error */

/* Symmetry, as shares of a row's sum of moduli. */
static const double assemblyAsymmetry = 16 * DBL_EPSILON; /* trial: of sums in another order */
static const double printedAsymmetry = 3e-5; /* derived: of two entries that err by about 1e-5 */

/* Accuracy. Arrays of two are for double and single precision. */
static const double roundingFactor = 100 * DBL_EPSILON; /* trial: of the rounding level */
static const double nearbyShare = 1e-7;     /* trial: a shift above errors, below gaps */
static const double dependentShare = 1e-10; /* trial: of a vector, too little to be a constraint */
static const double headroom[] = {1e12, 1e6}; /* derived: growth that leaves digits */
static const double blurredValue = 1e-4, blurredZero = 1e-2; /* trial: of it, and of the next */
static const double relaxedPivots = 1e-12; /* trial: threshold, below the shift's offset */

/* Non-Hermitian problems */
static const double noDigits = 1e-3; /* trial: an error of this share of a value */
/* trial: a residual must stay so far below sigma_min, of the projected and the whole problem */
static const double sigmaMinMargins[] = {1e4, 10};
static const double strictPivots =
    0.5; /* trial: of a column, for errors as with partial pivoting */
static const double sensitiveCondition = 100; /* derived: what the least strictness allows for */
static const double balancingGain = 10,
                    balancedLog = 0.05; /* trial: of the entries' sum; last step */
static const double gatheredCopies =
    8; /* derived: scalars per nonzero while rank 0 works on a matrix */
static const double repairableShortfall =
    1e3; /* trial: of a residual, that a tighter search can make up */
static const double parallelAngle = 1e-2; /* trial: below which two eigenvectors count as one */
static const double filterOverrun = 10, repeatedEffort = 20; /* limit: of a bound's budget */
enum { NEIGHBOURS = 4, DENSE_BLOCK_ROWS = 100 };             /* trial */

/* Sizes and steps; all trial. */
static const double unseenDigits = 12; /* that a pair lacks which has no residual yet */
enum { WHOLE_SPACE_ROWS = 100, ARNOLDI_STEPS = 32, SECOND_BLOCK_DEGREE = 50 };
enum { MASS_LANCZOS_STEPS = 100, FLOOR_STEPS = 300, LEAST_DEFINITE_STEPS = 50 };
enum { PROGRESS_MEMORY = 32 }; /* outer iterations */

enum { MAX_INNER_STEPS = 2000, MAX_FRUITLESS_PROBES = 5, UNSTABLE_SHIFTS = 4 }; /* limit */

/* trial: values on a non-Hermitian target may spoil those that are so many times as far, unless the
   shift stands off by this share of their distance */
static const double drowningRange = 1e3, offTarget = 0.1;

#endif
