/* The constants that steer the solver. Each says where it comes from:
     derived  from rounding errors or a probability;
     nominal  describes the nominal machine, a present-day server core; only ratios matter;
     trial    has no derivation. It holds on the generated problems and the benchmarks;
     limit    only bounds the time or the memory of a hopeless case.
   Constants of a formula stay with the comment that derives it. */
#ifndef BJD_TUNING_H
#define BJD_TUNING_H

#include <float.h>

/* Costs, in seconds or per second; all nominal. */
static const double analysisLatency = 5e-3, analysisSecondsPerNonzero = 3e-7;
static const double supernodalFlops = 2e10; /* of the BLAS, as in MUMPS */
static const double factorScaling = 0.7;    /* the power of the threads that it gains */
static const double blasScaling = 0.25;     /* the same where only the BLAS has threads */
static const double factorSeconds[] = {2e-3, 2e-8, 1e-6}; /* fixed, per entry, per row */
static const double solveSeconds[] = {5e-5, 1e-9, 1e-7};  /* the same, for one column */
static const double frontalFlops = 5e10; /* of src/direct, and the rest of its time: */
static const double frontalSeconds[] = {2e-4, 8e-9, 3e-7}; /* fixed, per real, per row */
static const double narrowSolveSeconds = 5e-7;             /* per row, whatever the width */
static const double pcLatency = 2e-5, pcSecondsPerNonzero[] = {2e-9, 8e-9}; /* rough, strong */
static const double incompleteSeconds[] = {6e-7, 2.4e-7}; /* per nonzero: set-up, and a pair */
static const double denseFlops = 4e9;                     /* of LAPACK, on small matrices */
static const double ritzFlops = 4; /* per cube of the order, of a large Hermitian eigenproblem */
static const double schurFlops[] = {25, 70}; /* per cube of the order: QR, QZ */

static const double sweepSeconds[] = {2.5e-10,
                                      3e-9};   /* per entry and row, for a column of a panel */
static const double deviceSweepGain = 100;     /* over one core */
static const double deviceChainSeconds = 2e-7; /* of a solve, per column on a path to the root */
enum { CHAIN_COLUMNS = 32 };            /* that take as long as a step from a node to its parent */
static const double busSeconds = 1e-10; /* per byte */
static const double deviceFlops = 5e12, hostFlopsPerReal = 1000; /* of fronts, with a device */
static const double dissectionSeconds[] = {1.3e-6, 2.2e-7}; /* per vertex and edge, on one thread */
static const double serialDissection = 0.25;       /* of that, which threads do not shorten */
static const double levelSeconds[] = {1e-6, 4e-8}; /* by levels: per vertex, per edge */
static const double coarseningSeconds = 1e-7, multigridLatency = 2e-2; /* the first per nonzero */

/* Forecasts for a stiffness matrix; all trial. The work of a pair: */
static const double multigridWork[] = {270, 20000}; /* single products, and bytes per row */
static const double lanczosWork[] = {6, 4000};      /* solves, and bytes per row */
/* Steps per level of the graph, their bytes per row, the factor if graded, and further levels. */
static const double diagonalWork[] = {40, 200, 10, 10};
static const double dissectionFlops = 12, dissectionEntries = 9; /* by a separator's cube, square */
static const double dissectionSaving = 0.6; /* of the time of a factor by minimum degree */
static const double factorPreference = 1.3; /* by which it may be dearer than multigrid */
static const double earlyShare = 0.05;      /* of its cost, to be spent before a stronger method */

enum { STEPS_IN_PLACE = 128 }; /* nominal: products that pay for a copy in fresh memory */

/* Products on several ranks */
static const double sharedHalo =
    0.2;                           /* trial: of the rows; it then costs more than a copy of all */
enum { LEAST_SHARED_HALO = 2000 }; /* trial: rows, that are worth setting up shared memory */

/* The multifrontal factorization */
static const double orderedColumns =
    64; /* trial: that a factor solves for, in choosing its order */
static const double leastSaving =
    0.05; /* trial: of the time by a cheap order, that is always worth a better one */
static const double hopelessEntries = 5; /* trial: of the memory; no order saves that much */
static const double hubDegree = 20;      /* trial: of the mean */
static const double goodPivots = 0.1;    /* trial: of its column; no better one is looked for */
static const double usualPivots = 0.01;  /* trial: of its column; a smaller one is delayed */
static const double delayedFlops = 5;    /* trial: of the forecast, beyond which pivots may relax */
/* trial: zeros that cost as much as a front, as each row of its rest, and as their square */
static const double mergedZeros[] = {16, 2, 0.01};
static const double spareFactorShare = 0.03; /* trial: of its memory, for delays and alignment */
static const double leastThreadedSeconds = 1e-3; /* trial: of a factorization */
static const double leastOffloadedFlops = 3e9;   /* trial: of a front that a device helps with */
enum { LEAST_OFFLOADED_DEPTH = 128 };            /* nominal: pivots that pay for the bus */
static const double deviceFactorShare = 0.5; /* trial: of its free memory; vectors need the rest */
static const double secondsBetweenStops = 0.1, secondsBeforeStops = 0.4; /* limit */
static const double largestSide = 0.67, leastSide = 0.02; /* trial: of a graph that is cut */
/* trial: vertices of a part that is cut, and of the graph on which a separator starts */
enum { DISSECTED_VERTICES = 200, COARSEST_VERTICES = 50 };
enum { GROWN_SEPARATORS = 3, CONTRACTED_SEPARATORS = 4, BRANCHING_SHRINKAGE = 30 }; /* trial */
enum { SEPARATOR_PASSES = 12, LEAST_VAIN_MOVES = 10, MOST_VAIN_MOVES = 200 };       /* trial */
enum { LEAF_ROWS = 8, TASKS_PER_THREAD = 8 }; /* trial: of a dissection; of a tree */
enum { PIVOT_TILE = 24, PIVOT_WINDOW = 144 }; /* trial: columns, see direct/pivots.c */
enum { SCALING_SWEEPS = 16 };                 /* derived: each halves exponents of 11 bits */
static const double countRarity = 1e-5;       /* derived: see precond/factor.c */
enum { COUNT_STEPS = 24 };                    /* limit: of that test */

/* Factors on several ranks */
static const double mostDissectedNonzeros = 3e8; /* limit: of a graph that rank 0 orders */
static const double leastSharedNonzeros = 3e4;   /* trial: below them messages outweigh the work */
static const double mostLightNonzeros = 2e6;     /* limit: of a matrix that is gathered on trial */
enum { MOST_LENDING_RANKS = 16 };    /* limit: beyond them rank 0's serial steps would prevail */
static const double napShare = 0.02; /* trial: of a wait, that it may end too late */
enum { MOST_GATHERING_RANKS = 4 };   /* nominal: on which MUMPS is slower than src/direct on one */
enum { LEAST_SHARED_EDGES = 10000 }; /* trial: of a graph that two ranks order */
enum { SMALLEST_FRONT = 12 }; /* trial: pivots, below which MUMPS merges a node with its parent */
static const double interfaceShare = 4; /* trial: of the nonzeros, for dense Schur complements */
static const double mostReplicatedNonzeros = 2e7; /* limit: of all ranks' copies together */
static const double workBytesPerRow = 400;        /* derived: a panel, its spare rows, and orders */

/* Multigrid; all trial. */
static const double balancedRow = 1e-2, balancedShare = 0.4; /* of a row's moduli; of the rows */
static const double strongCoupling = 0.1;                    /* of a node's strongest */
static const double leastCoarsening = 1.5;                   /* of the rows */
static const double densestLevel = 4;                        /* of the finest one's nonzeros */
static const double secondVisitShare = 0.2;                  /* of the next finer one's */
static const double coarsestLift = 1e-5; /* of the diagonal; single precision would drown in less */
enum { NUMBERING_SAMPLES = 256, COARSEST_ROWS = 600, RADIUS_LANCZOS_STEPS = 12, ADAPTED_MODES = 6 };

/* Lanczos steps with a factorization */
static const double valueRange = 1e5; /* derived: of values; eps times it is below 1e-10 */
static const double lanczosOrthogonality = 1e-13; /* derived: allows a condition of 20 in a pass */
static const double nearlyLocked[] = {30, 1e3}; /* trial: of the threshold, of the rounding level */
enum { LANCZOS_RESTARTS = 3, LANCZOS_BLOCKS = 16, MOST_LANCZOS_PAIRS = 200 }; /* trial */

/* The Krylov-Schur method on a power or an inverse */
static const double stepsOverSchur = 3; /* trial: the time of the steps between two Schur forms */
static const double arnoldiEffort = 2;  /* trial: of the solve's time, for its probe */
static const double probeKept =
    0.1; /* trial: of a vector, by one pass of Gram-Schmidt in the probe */
static const double boxMargin = 0.05; /* trial: of the height of the eigenvalues' box */
static const double widestBox = 100;  /* trial: of the distance from the shift to the last value */
enum { HIGHEST_POWER = 7, MOST_ARNOLDI_PAIRS = 64, STALLED_RESTARTS = 4 }; /* trial */
enum { MOST_PROBING_STEPS = 1500 }; /* limit: the test of their polynomial costs their square */

/* Matrix-free operators, whose products may be dear; all trial. */
static const double settledNorm = 1.5;    /* its growth in a power step */
static const double dominantSpread = 1.5; /* of a diagonal, over the rest of a row */
static const double leastPivot = 0.3;     /* of that rest, in a definite preconditioner */
static const double olsenPivot = 0.1;     /* of the residual, in Davidson's */
static const double frugalEffort = 4;     /* of the solve's time, for its probe */
enum { FRUGAL_SPARE = 12, FRUGAL_STEPS = 28, LEAST_FRUGAL_BASIS = 8 }; /* columns */
enum { STALL_FOR_NO_THRIFT = 40, FRUGAL_RESTARTS = 40, FRUGAL_REFRESHES = 10, FRUGAL_LOOKS = 16 };

/* Polynomial filters and densities */
static const double rangeMargin = 1e-12; /* derived: of the spectrum's size; some rounding levels */
static const double leastMassFloor =
    1e-3;                                /* limit: of a unit diagonal; B^-1 then takes 600 steps */
static const double massAccuracy = 1e-3; /* trial: of the tolerance, for B^-1 */
static const double leastFilteredRows = 1000; /* derived: the shortest sequence must fit twice */
static const double windowBlocks = 4;      /* trial: values in a window, beside the wanted ones */
static const double steepestFilter = 0.25; /* limit: of the rows, its degree */
static const double filterColumns = 6;     /* trial: filtered for each value in the window */
static const double filterResidual = 3;    /* derived: see transform/polynomial.c */
static const double faintestFilter = 0.2;  /* derived: four times the side lobes */
static const double filterWidening = 2.5;  /* trial: of a window that has shown too few values */
static const double guardOverlap = 1e-3;   /* trial: of a missed vector, squared */
static const double provenSeconds = 1;     /* trial: that any solve can spare for a factor */
static const double surveyShare = 0.1;     /* trial: of a method's time, to weigh the other */
static const double sparsestShare = 0.03;  /* trial: of an even density, that a target may have */
static const double forecastError = 3;     /* trial: of a factor's cost, without an analysis */
static const double pivotingCost = 1.5;    /* nominal: over Cholesky's method */
static const double binResolution = 4;     /* trial: of a bin, over what a density resolves */
enum { RANGE_LANCZOS_STEPS = 120 };        /* derived: see spectrum/standard.c */
enum { SURVEY_DEGREE = 64, POLISH_DEGREE = 32, USUAL_MASS_DEGREE = 50 }; /* trial */
enum { WIDEST_COMB = 32, COMB_DAMPING = 10 }; /* trial; derived: twice the main lobe's 5.2 */
enum { FILTER_BLOCKS = 24, FILTER_SPARE_BLOCKS = 3, BLIND_BLOCKS = 12 };  /* trial */
enum { STEPS_BETWEEN_STOPS = 64, FILTER_RESTARTS = 12, MAX_FILTERS = 6 }; /* limit */
enum { USUAL_DENSITY_DEGREE = 20000, MOST_BINS = 10000 };                 /* limit */

/* Slices of an interval */
static const double sliceFlops = 20;        /* trial: per row and square of the values */
static const double sliceColumns = 12;      /* derived: long vectors for each value */
static const double offCentre = 0.01371;    /* trial: of a cut or a shift; no simple fraction */
static const double sliceSeparation = 1e-4; /* trial: of the mean spacing, a value's uncertainty */
static const double lockedRangeGap = 100;   /* trial: of the doubts of the values beside it */
static const double lockAllSeconds = 0.3;   /* trial: that any slice can spare */
static const double lowBand = 0.7; /* trial: of its top; below it a solid has as many modes again */
enum { LEAST_SLICE_VALUES = 32, UNKNOWN_SLICE_VALUES = 20, LEAST_NEIGHBOURS = 16 }; /* trial */
static const double denseRowsPerValue = 6; /* trial: up to which a dense solve is faster */
static const double mostDenseSeconds = 22; /* limit: in one call, which no signal can stop */
static const double denseCopies = 16;      /* derived: square arrays of a dense solve, on rank 0 */
enum { MOST_DENSE_ROWS = 1500 };           /* trial */
enum { MAX_VAIN_SLICES = 16 };             /* limit */

/* What is worth its time, in nominal seconds or as ratios; all trial. */
static const double negligibleSeconds = 0.03, cheapSeconds = 3, massSeconds = 60, dearSeconds = 600;
static const double leastFilterSeconds = 0.5; /* that any solve can spare for its probe */
static const double forecastMargin = 2;       /* by which a forecast must win */
static const double spentShare = 0.25;        /* of a step's cost, to be spent before it */
static const double solvesPerPair = 12;       /* with a factorization */
static const double directPreference = 5;     /* by which it may be dearer than an inexact one */
static const double factorShare = 0.8;        /* of the memory, for all factors together */
static const double shortestCheckpointSeconds = 1, secondsPerSavingSecond = 20;

/* Kinds of problem */
static const double gradedRatio = 100;   /* trial: of the largest rows to the wanted ones */
static const double diagonalRatio = 30;  /* trial: from which the diagonal is worth a try */
static const double stiffRatio = 1e12;   /* derived: eps times it leaves four digits */
static const double penaltyGap = 1e14;   /* derived: what is cut is below the rounding level */
static const double stiffGap = 1e6;      /* derived: the rounding level times it is near 1e-8 */
static const double tieRatio = 1e4;      /* trial: of a tie's entries to what their sum leaves */
static const double outlierShare = 0.02; /* trial: of the rows, too few to set a scale */
static const double slightSkew = 0.03;   /* trial: of the norm, for an interval to hold */
static const double deepMargin = 0.05;   /* trial: of the spectrum's width, from its ends */
static const double clusterShare = 0.15; /* trial: of that width, which one shift serves */
static const double infiniteRatio = 1e7; /* derived: a double infinite value splits to eps^-1/2 */
static const double distantShiftShare = 1e-2; /* trial: of those, between them and the finite */
static const double leastFloor = 1e-5;  /* derived: of a unit diagonal; above single precision */
static const double singleRange = 1e20; /* derived: of row sums, whose entries then fit a float */

static const double zeroMass = 1e-13; /* derived: of its row; a few times the rounding level */
static const double zeroStiffness =
    16 * DBL_EPSILON;                    /* derived: of its diagonal; assembly's errors */
static const double faintestNull = 1e-6; /* derived: the chance that a random vector has less */
static const double impureGrowth = 1e5;  /* trial: of a vector's 2-norm beside its B-norm */

/* Units. A spread is the ratio of the largest sum of a row or column to the smallest. */
static const double evenSpread = 10;     /* trial: up to which nothing is done */
static const double unevenUnits = 1e4;   /* trial: from which the search runs on a scaled copy */
static const double widestUnits = 1e60;  /* derived: a product of four does not overflow */
static const double lowShare = 0.1;      /* trial: of the rows, whose A over B is a low value */
static const double weakCoupling = 1e-3; /* derived: Jacobi's steps then reach the rounding level */
static const double largestPolish =
    1e-5; /* derived: of a weak row's entry; its square is an overlap */
static const double unevenShell = 1e5; /* trial: of the entries of one product */
enum { ROW_SAMPLES = 8 };              /* derived: one row in 1e6 seems six times too small */
enum { EQUILIBRATING_SWEEPS = 30 };    /* limit */

/* Inexact input */
static const double usualEntryError = 1e-13; /* derived: 14 digits, and a sum of such entries */
static const double coarsestEntries = 1e-9;  /* derived: such errors give no finite value */
static const double inexactLevel = 30;       /* trial: the rounding level over a product's error */
enum { DIGIT_SAMPLES = 64, FEWEST_PRINTED_DIGITS = 6 }; /* trial */

/* Symmetry, as shares of a row's sum of moduli. */
static const double assemblyAsymmetry = 16 * DBL_EPSILON; /* trial: of sums in another order */
static const double printedAsymmetry = 3e-5; /* derived: of two entries that err by about 1e-5 */
static const double cancelledRow = 1e-10;    /* derived: of a mean row; eps over it is below that */
enum { SYMMETRY_SAMPLES = 4 }; /* derived: six pairs understate tenfold once in 2e5 times */

/* Accuracy. Arrays of two are for double and single precision. */
static const double roundingFactor = 100 * DBL_EPSILON; /* trial: of the rounding level */
static const double sameProduct = 1e-10;    /* trial: two ways to one product, beside its row */
static const double nearbyShare = 1e-7;     /* trial: a shift above errors, below gaps */
static const double dependentShare = 1e-10; /* trial: of a vector, too little to be a constraint */
static const double widestWeights = 1e130;  /* derived: sums of their squares do not overflow */
static const double stableSolve = 1e-9;     /* trial: the backward error of a solve */
static const double headroom[] = {1e12, 1e6}; /* derived: growth that leaves digits */
static const double blurredValue = 1e-4, blurredZero = 1e-2; /* trial: of it, and of the next */
static const double negligibleOverlap = 1e-11; /* trial: of the vectors of two solves */
static const double firstDigit = 0.1; /* derived: an error of this share of a value leaves one */
static const double noiseMargin = 2;  /* trial: over the largest of the samples below */
enum { NOISE_SAMPLES = 4 };
static const double relaxedPivots = 1e-12; /* trial: threshold, below the shift's offset */
static const double relaxedSolve = 1e-3;   /* trial: backward error that serves to precondition */
static const double chebyshevGain[] = {1e7, 1e4}; /* trial: of one correction */
static const double startValues = 2; /* trial: for each column, that the first filter lets pass */
static const double shiftOffsets[][2] = {{1e-7, 1e-11}, {1e-4, 1e-7}}; /* derived: about eps^1/2 */
/* trial: Hermitian, nearly so, other. An eigenvalue errs by its residual times a condition. */
static const double strictness[] = {0.8, 0.2, 0.01}, repairTightening = 5;
static const double innerReduction[] = {2e-2, 1e-2}; /* trial: inexact and exact preconditioner */
static const double settledFraction = 0.05;  /* trial: of the distance, for a value to be a shift */
static const double harmonicDistance = 0.02; /* trial: of the mean spacing, from the target */
static const double nearerShift = 0.3;   /* trial: of the distance, to be worth a factorization */
static const double refiningLevel = 1e7; /* derived: eps^-1/2 times the rounding level */
static const double probeRarity = 1e-5, probeFraction = 0.02; /* derived: see certify/probe.c */

/* Non-Hermitian problems */
static const double noDigits = 1e-3; /* trial: an error of this share of a value */
/* trial: a residual must stay so far below the fatal one, of the projected and the whole problem */
static const double fatalMargins[] = {1e4, 10};
static const double suspectCondition = 1e5; /* trial: from which a dear factorization is worth it */
static const double strictPivots =
    0.5; /* trial: of a column, for errors as with partial pivoting */
static const double spoiltShortfall = 1e5; /* trial: of a residual, for a vector to be mere noise */
static const double zeroShare =
    1e-12; /* derived: of the norm, the rounding level times a condition */
static const double sensitiveCondition = 100; /* derived: what the least strictness allows for */
static const double sensitiveSlack =
    10; /* trial: of the tolerance, for a sensitive value's error */
static const double similarityRange =
    1e3; /* derived: of S, which bounds the condition that it removes */
static const double similarityError =
    1e-11; /* derived: rounding errors along the cycles of a graph */
static const double balancingGain = 10,
                    balancedLog = 0.05; /* trial: of the entries' sum; last step */
static const double ownerShare =
    1e-3; /* trial: of an eigenvector, above the noise in a component */
static const int harmlessDepth[] = {2, 8}; /* trial: components on a path; for a target, an end */
static const double gatheredCopies =
    8; /* derived: scalars per nonzero while rank 0 works on a matrix */
static const double repairableShortfall =
    1e3; /* trial: of a residual, that a tighter search can make up */
static const double invariantResidual =
    1e-4; /* trial: deflated vectors beyond it are constraints */
static const double roundShare = 0.96,
                    roundAngle = 0.35;    /* trial: modulus and sine, of a round spectrum */
static const double parallelAngle = 1e-2; /* trial: below which two eigenvectors count as one */
static const double powerGrowth = 100;    /* trial: of the found vectors between deflations */
static const double filterOverrun = 10, repeatedEffort = 20; /* limit: of a filter's budget */
enum { NEIGHBOURS = 4, DENSE_BLOCK_ROWS = 100, UNDEFLATED_STEPS = 32 };           /* trial */
enum { BALANCING_SWEEPS = 100, BLOCK_GMRES_STEPS = 300, INVERSE_ITERATIONS = 8 }; /* limit */

/* Progress, in digits of residual; all trial. */
static const double headwayDigits = 0.3, unseenDigits = 12, leastGain = 0.02;

/* Sizes; all trial. Blocks: {size, up to so many pairs, size, up to so many, size} for the fused
   kernels, for a factorization, and for all else. */
static const int blockSizes[][5] = {{8, 4, 16, 12, 32}, {4, 6, 8, 48, 16}, {8, 6, 8, 48, 16}};
static const int storedSteps[][2] = {{15, 100}, {6, 30}}; /* first and most; inexact and exact */
static const int purifyingAges[] = {2, 4, 8}; /* after a breakdown, a stall, or without a minimum */
enum {
  WHOLE_SPACE_ROWS = 100,
  WIDEST_BLOCK = 64,
  GUARDS = 2,            /* where each column costs */
  MOST_KEPT_WANTED = 32, /* a restart keeps so many wanted vectors, and the spare ones */
  MINIMIZING_SPARE = 4,
  GENERAL_SPARE = 12,
  ARNOLDI_SPARE = 16,
  GENERAL_STEPS = 24, /* columns between restarts */
  ARNOLDI_STEPS = 32,
  FIRST_INNER_STEPS = 30,
  FIRST_CYCLES = 10,
  SINGLE_STEPS = 500, /* beyond which single precision has lost its digits */
  SECOND_BLOCK_DEGREE = 50,
  START_FILTER_DEGREE = 60,
  END_LANCZOS_STEPS = 10,
  BOUND_LANCZOS_STEPS = 20,
  MASS_LANCZOS_STEPS = 100,
  FLOOR_STEPS = 300,
  FIRST_LOOK_LENGTH = 30,
  LOOK_AROUND_LENGTH = 48,
  LOOK_AROUND_KEEP = 20,
  LOOK_AROUND_CYCLES = 4,
  PENALTY_STEPS = 4,
  TIE_SAMPLES = 256,
  INFLOW_STEPS = 3,
  FILTER_SEED_STEPS = 12,
  DEFLATED_GUARDS = 16,
  LEAST_DEFINITE_STEPS = 50,
  PROBE_AND_GUARD_COLUMNS = 8
};

/* Outer iterations; all trial. Those without headway are a stall. */
enum {
  PROGRESS_MEMORY = 32,
  ROTATIONS_BETWEEN_REFRESHES = 40,
  SHIFT_ITERATIONS = 4,
  TRIAL_ITERATIONS = 8,
  LONG_SEARCH = 40,
  MULTIGRID_ITERATIONS = 3,
  STALL_FOR_NO_LANCZOS = 3,
  STALL_FOR_DOUBLE = 4,
  STALL_FOR_NO_POLYNOMIAL = 6,
  STALL_FOR_DETOUR = 8,
  STALL_AT_LIMIT = 12,
  STALL_FOR_WIDENING = 25,
  STALL = 60
};

/* All limit. */
enum { MAX_INNER_STEPS = 2000, MAX_KRYLOV_STEPS = 50, FILTER_STAGES = 7, FILTER_STEPS = 600 };
enum {
  MAX_MULTIGRIDS = 2,
  MAX_WIDENINGS = 2,
  MAX_DETOURS = 4,
  MAX_REPAIRS = 4,
  MAX_FRUITLESS_PROBES = 5
};
enum { LARGEST_CLUSTER = 400, MOST_LARGE_ROWS = 1000000, NULL_STEPS = 20 };
enum { STRICT_REFINEMENTS = 2, SCHUR_TRIES = 6 };
enum { WORKSPACE_TRIES = 5, FIRST_ROOM = 50 }; /* the latter in percent, for delayed pivots */
enum { CHOLESKY_RETRIES = 2, UNSTABLE_SHIFTS = 4, OUTWARD_MOVES = 30, SHIFT_MOVES = 10 };

enum { MAX_WINDOW_VALUES = 100 }; /* sought beyond the wanted ones, near a complex frequency */

#endif
