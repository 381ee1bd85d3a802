/* bjd: a few eigenpairs of a large sparse matrix or pencil, by block Jacobi-Davidson.

   Functions are collective and called as SLEPc's EPS functions are. PETSC_DEFAULT in place of a
   number leaves the choice to the solver. docs/api.md has the details. */
#ifndef BJD_H
#define BJD_H

#include <petscpc.h>

#ifdef __cplusplus
#define BJD_EXTERN extern "C" __attribute__((visibility("default")))
#else
#define BJD_EXTERN extern __attribute__((visibility("default")))
#endif

typedef struct _p_BJD *BJD;

typedef enum { BJD_PROBLEM_AUTO, BJD_PROBLEM_HERMITIAN, BJD_PROBLEM_GENERAL } BJDProblemType;

typedef enum {
  /* Smallest real if Hermitian to about five digits, but an error if B is then indefinite; else
     largest magnitude. */
  BJD_WHICH_AUTO,
  BJD_SMALLEST_REAL,
  BJD_LARGEST_REAL,
  BJD_SMALLEST_MAGNITUDE,
  BJD_LARGEST_MAGNITUDE,
  BJD_TARGET_MAGNITUDE,
  /* For Hermitian problems: half from each end, and the nearest on one side of the target. */
  BJD_BOTH_ENDS,
  BJD_ABOVE_TARGET,
  BJD_BELOW_TARGET,
  /* For complex scalars. */
  BJD_SMALLEST_IMAGINARY,
  BJD_LARGEST_IMAGINARY
} BJDWhich;

typedef enum { BJD_CONV_REL, BJD_CONV_ABS, BJD_CONV_NORM } BJDConv;

/* For missed eigenvalues. */
typedef enum { BJD_CHECK_PROBE, BJD_CHECK_NONE } BJDCheck;

/* For rows that hold nothing but 1 on the diagonals of A and B, beside rows that are coupled. */
typedef enum { BJD_FIXED_ASIDE, BJD_FIXED_KEEP, BJD_FIXED_AUTO } BJDFixed;

/* JD is block Jacobi-Davidson alone; KRYLOV is Krylov-Schur, on an inverse or a polynomial. */
typedef enum { BJD_METHOD_AUTO, BJD_METHOD_JD, BJD_METHOD_KRYLOV } BJDMethod;

typedef enum {
  BJD_INNER_AUTO,
  BJD_INNER_MINRES,
  BJD_INNER_GMRES,
  BJD_INNER_CHEBYSHEV,
  BJD_INNER_DAVIDSON
} BJDInner;

typedef enum { BJD_PRECISION_AUTO, BJD_PRECISION_SINGLE, BJD_PRECISION_DOUBLE } BJDPrecision;

typedef enum { BJD_DEVICE_AUTO, BJD_DEVICE_CPU, BJD_DEVICE_CUDA, BJD_DEVICE_HYBRID } BJDDevice;

typedef enum {
  BJD_PARTITION_AUTO,
  BJD_PARTITION_NONE,       /* rows stay on their ranks */
  BJD_PARTITION_CONTIGUOUS, /* balanced runs of rows, in their order after any reordering */
  BJD_PARTITION_METIS
} BJDPartition;

typedef enum { BJD_REORDER_AUTO, BJD_REORDER_NONE, BJD_REORDER_BFS } BJDReorder;

typedef enum { BJD_FORMAT_AUTO, BJD_FORMAT_CSR, BJD_FORMAT_SELL, BJD_FORMAT_DIAGONALS } BJDFormat;

typedef enum {
  BJD_CONVERGED_ITERATING = 0,
  BJD_CONVERGED_TOL = 1,
  /* Worth resuming: */
  BJD_DIVERGED_ITS = -1,
  BJD_DIVERGED_TIME = -2,
  BJD_DIVERGED_INTERRUPTED = -3,
  /* More time will not help: */
  BJD_DIVERGED_STAGNATION = -4,
  BJD_DIVERGED_ROUNDING = -5,
  BJD_DIVERGED_ACCURACY = -6,  /* small residuals do not pin the values down */
  BJD_DIVERGED_UNCHECKED = -7, /* the check for missed values could not be completed */
  BJD_DIVERGED_TOO_FEW = -8    /* too few load factors, or values on that side of the target */
} BJDConvergedReason;

/* What the last solve did. The solver owns it; fields are only ever appended. */
typedef struct {
  /* The question as it was understood, in the words of the options; the problem may be "svd". */
  const char *problem, *which, *conv;
  /* "converged", "iterations", "time", "interrupted", "stagnation", "rounding", "accuracy",
     "unchecked" or "too_few". */
  const char *reason;
  const char *completeness; /* "proved", "probed" or "unchecked" */
  PetscInt warningCount;
  const char *const *warnings;
  PetscInt outerIterations, resumedAt;
  PetscInt64 matvecs;
  /* The method that found the last pair. */
  const char *inner, *innerPrecision, *pc, *device, *kernels, *format;
  PetscInt blockSize, ranks, threads;
  PetscReal padding; /* stored entries of the matrix over its nonzeros, less 1 */
  /* Seconds on rank 0 by phase; they add up to the time of BJDSolve(). */
  PetscInt phaseCount;
  const char *const *phaseNames;
  const double *phaseSeconds;
  /* Of the whole solve. */
  PetscInt64 haloExchanges, reductions;
  /* How the rows were spread; the largest ratio of a rank's work to its share, less 1; and the rows
     that all ranks together receive for one product with A. */
  const char *partition, *reorder;
  PetscReal imbalance;
  PetscInt64 haloRows;
  /* The place of an interval's first value in the whole spectrum, from 1; 0 if it is not known. */
  PetscInt firstIndex;
  PetscInt fixed;          /* unknowns that were set aside */
  const char *method;      /* what `inner` came to: also "dense", "lanczos" or "arnoldi" */
  const char *certificate; /* that no value is missing: "count", "bound", "heuristic" or "none" */
  /* Inside a monitor its residuals on the scale of the tolerance, and else NULL. */
  const PetscReal *testedResiduals;
} BJDSummary;

/* Called after each outer iteration with the present estimates, converged ones first. */
typedef PetscErrorCode BJDMonitorFn(BJD bjd, PetscInt iteration, PetscInt converged,
                                    PetscScalar *real, PetscScalar *imaginary, PetscReal *residuals,
                                    PetscInt count, void *context);

/* Life cycle */
BJD_EXTERN PetscErrorCode BJDCreate(MPI_Comm comm, BJD *bjd);
BJD_EXTERN PetscErrorCode BJDSetOptionsPrefix(BJD bjd, const char prefix[]);
BJD_EXTERN PetscErrorCode BJDSetFromOptions(BJD bjd);
/* Optional: starts the device and places the matrices on it, which BJDSolve() otherwise does. */
BJD_EXTERN PetscErrorCode BJDSetUp(BJD bjd);
/* PETSC_ERR_FILE_WRITE leaves the result readable if there is a reason: -bjd_monitor or -bjd_view
   could not be written, or the checkpoint of a solve that is worth resuming. */
BJD_EXTERN PetscErrorCode BJDSolve(BJD bjd);
BJD_EXTERN PetscErrorCode BJDView(BJD bjd, PetscViewer viewer);
BJD_EXTERN PetscErrorCode BJDDestroy(BJD *bjd);

/* The problem A x = lambda B x. B may be NULL. */
BJD_EXTERN PetscErrorCode BJDSetOperators(BJD bjd, Mat A, Mat B);
BJD_EXTERN PetscErrorCode BJDGetOperators(BJD bjd, Mat *A, Mat *B);
/* With C the problem is (A + lambda C + lambda^2 B) x = 0, and the values nearest to the target are
   wanted; a target frequency f stands for 2 pi i f. NULL goes back to the pencil. */
BJD_EXTERN PetscErrorCode BJDSetDamping(BJD bjd, Mat C);
BJD_EXTERN PetscErrorCode BJDSetProblemType(BJD bjd, BJDProblemType type);
BJD_EXTERN PetscErrorCode BJDSetDimensions(BJD bjd, PetscInt nev, PetscInt ncv, PetscInt mpd);
BJD_EXTERN PetscErrorCode BJDGetDimensions(BJD bjd, PetscInt *nev, PetscInt *ncv, PetscInt *mpd);
BJD_EXTERN PetscErrorCode BJDSetWhichEigenpairs(BJD bjd, BJDWhich which);
BJD_EXTERN PetscErrorCode BJDSetTarget(BJD bjd, PetscScalar target);
BJD_EXTERN PetscErrorCode BJDGetTarget(BJD bjd, PetscScalar *target);
/* Sets the target (2 pi frequency)^2, and measures nearness between frequencies until the next
   BJDSetTarget(). */
BJD_EXTERN PetscErrorCode BJDSetTargetFrequency(BJD bjd, PetscReal frequency);
/* All eigenvalues of a Hermitian problem from low to high, ascending; an end may be infinite. It
   replaces the count, the order and the target, and holds until one of the last two is set. A count
   that is set after it keeps at most so many, the lowest. During the solve BJDGetDimensions() gives
   the expected count, or 0. Without one the ends read as NaN. */
BJD_EXTERN PetscErrorCode BJDSetInterval(BJD bjd, PetscReal low, PetscReal high);
BJD_EXTERN PetscErrorCode BJDGetInterval(BJD bjd, PetscReal *low, PetscReal *high);
/* Unless bins is 0, BJDSolve() finds no pairs, but estimates how many eigenvalues lie in each of so
   many equal bins of the interval, or else of the spectrum. */
BJD_EXTERN PetscErrorCode BJDSetDensity(BJD bjd, PetscInt bins);
/* A is -G and B is K of (K + lambda G) x = 0. Wanted are the largest positive eigenvalues, which
   are the reciprocals of the lowest load factors. K must be positive definite. */
BJD_EXTERN PetscErrorCode BJDSetBuckling(BJD bjd, PetscBool buckling);
/* Before BJDSetOperators(): A may be rectangular, and its singular values take the place of the
   eigenvalues, with their right vectors. They are the largest, or by BJD_SMALLEST_MAGNITUDE the
   smallest. `center` takes each column's mean off. Start vectors lie on the shorter side. */
BJD_EXTERN PetscErrorCode BJDSetSVD(BJD bjd, PetscBool svd, PetscBool center);
/* An SVD always has them. For either, a shell needs MATOP_MULT_TRANSPOSE unless the problem is
 * Hermitian. */
BJD_EXTERN PetscErrorCode BJDSetLeftVectors(BJD bjd, PetscBool wanted);
BJD_EXTERN PetscErrorCode BJDSetFixed(BJD bjd, BJDFixed fixed);
/* Both hold for the next solve only, as in SLEPc. */
BJD_EXTERN PetscErrorCode BJDSetInitialSpace(BJD bjd, PetscInt count, Vec vectors[]);
BJD_EXTERN PetscErrorCode BJDSetDeflationSpace(BJD bjd, PetscInt count, Vec vectors[]);

/* When to stop */
BJD_EXTERN PetscErrorCode BJDSetTolerances(BJD bjd, PetscReal tol, PetscInt maxIterations);
BJD_EXTERN PetscErrorCode BJDGetTolerances(BJD bjd, PetscReal *tol, PetscInt *maxIterations);
BJD_EXTERN PetscErrorCode BJDSetConvergenceTest(BJD bjd, BJDConv conv);
/* How far a shell's products err, relative to its rows, as in single precision or after an inner
   iteration. It raises the rounding level; PETSC_DEFAULT is for exact products. */
BJD_EXTERN PetscErrorCode BJDSetProductError(BJD bjd, PetscReal error);
BJD_EXTERN PetscErrorCode BJDSetMaxSeconds(BJD bjd, PetscReal seconds);
/* With BJD_CHECK_NONE a solve converges with the completeness "unchecked", unless it is verified.
 */
BJD_EXTERN PetscErrorCode BJDSetCheck(BJD bjd, BJDCheck check);
BJD_EXTERN PetscErrorCode BJDSetVerify(BJD bjd, PetscBool verify);
/* Saves the search there every so many seconds and at the end, and resumes from the file if it
   exists. A NULL path turns that off. */
BJD_EXTERN PetscErrorCode BJDSetCheckpoint(BJD bjd, const char path[], PetscReal seconds);
/* Ends the solve after this outer iteration. Not collective, and safe in a signal handler. */
BJD_EXTERN void BJDInterrupt(BJD bjd);

/* The method; all of it is chosen automatically unless set. */
BJD_EXTERN PetscErrorCode BJDSetBlockSize(BJD bjd, PetscInt blockSize);
BJD_EXTERN PetscErrorCode BJDSetMethod(BJD bjd, BJDMethod method);
BJD_EXTERN PetscErrorCode BJDSetInner(BJD bjd, BJDInner inner);
BJD_EXTERN PetscErrorCode BJDSetInnerPrecision(BJD bjd, BJDPrecision precision);
BJD_EXTERN PetscErrorCode BJDSetDevice(BJD bjd, BJDDevice device);
BJD_EXTERN PetscErrorCode BJDSetFormat(BJD bjd, BJDFormat format, PetscInt chunk, PetscInt window);
/* The solver may work on a copy with its rows moved; vectors keep the caller's order. */
BJD_EXTERN PetscErrorCode BJDSetPartition(BJD bjd, BJDPartition partition, BJDReorder reorder);
/* Rank r gets work in proportion to weights[r % count]; count divides the ranks, or is 0. */
BJD_EXTERN PetscErrorCode BJDSetRankWeights(BJD bjd, PetscInt count, const PetscReal weights[]);
BJD_EXTERN PetscErrorCode BJDSetMaxMemory(BJD bjd, PetscReal gigabytes);
BJD_EXTERN PetscErrorCode BJDSetSeed(BJD bjd, PetscInt seed);
/* Giving this PC a type overrides the automatic choice. The solver sets its operators. */
BJD_EXTERN PetscErrorCode BJDGetPC(BJD bjd, PC *pc);
/* Puts another PC in its place; NULL goes back to the automatic choice. */
BJD_EXTERN PetscErrorCode BJDSetPC(BJD bjd, PC pc);
/* An assembled approximation of A, from which preconditioners are built. */
BJD_EXTERN PetscErrorCode BJDSetPreconditionerMat(BJD bjd, Mat P);
/* Your own (A - target B)^-1, mostly a shell, in place of a factorization and of any PC. It serves
   the values nearest to that target, and must be right to four digits. NULL takes it back. */
BJD_EXTERN PetscErrorCode BJDSetInverse(BJD bjd, Mat inverse);

BJD_EXTERN PetscErrorCode BJDMonitorSet(BJD bjd, BJDMonitorFn *monitor, void *context,
                                        PetscErrorCode (*destroy)(void **context));
BJD_EXTERN PetscErrorCode BJDMonitorCancel(BJD bjd);

/* Results, best first. Pairs 0 to BJDGetPairCount() - 1 can be read, converged or not;
   BJDGetConverged() counts the leading ones that converged. With real scalars a conjugate pair
   has real and imaginary parts; with complex scalars the imaginary outputs are 0. Any output may
   be NULL. */
BJD_EXTERN PetscErrorCode BJDGetConvergedReason(BJD bjd, BJDConvergedReason *reason);
BJD_EXTERN PetscErrorCode BJDGetConverged(BJD bjd, PetscInt *count);
BJD_EXTERN PetscErrorCode BJDGetPairCount(BJD bjd, PetscInt *count);
BJD_EXTERN PetscErrorCode BJDGetIterationNumber(BJD bjd, PetscInt *iterations);
BJD_EXTERN PetscErrorCode BJDGetEigenvalue(BJD bjd, PetscInt i, PetscScalar *real,
                                           PetscScalar *imaginary);
BJD_EXTERN PetscErrorCode BJDGetEigenpair(BJD bjd, PetscInt i, PetscScalar *real,
                                          PetscScalar *imaginary, Vec realPart, Vec imaginaryPart);
/* y with y^H A = lambda y^H B and y^H B x = 1, or the u of A v = sigma u. */
BJD_EXTERN PetscErrorCode BJDGetLeftVector(BJD bjd, PetscInt i, Vec realPart, Vec imaginaryPart);
/* |x| |y| / |y^H B x|, or -1 if there are no left vectors. Not collective. */
BJD_EXTERN PetscErrorCode BJDGetCondition(BJD bjd, PetscInt i, PetscReal *condition);
/* |Ax - lambda Bx| for |x| = 1, whether it passed the test, and a bound on the distance to an
   eigenvalue, which is negative where none is known. Not collective. */
BJD_EXTERN PetscErrorCode BJDGetResidual(BJD bjd, PetscInt i, PetscReal *residual,
                                         PetscBool *converged, PetscReal *errorBound);
/* The residual as the test has scaled it, so that it passes up to the tolerance; and whether only
   the rounding level let it pass, which it is then scaled by. Not collective. */
BJD_EXTERN PetscErrorCode BJDGetTestedResidual(BJD bjd, PetscInt i, PetscReal *tested,
                                               PetscBool *atRoundingLevel);
/* The real part of sqrt(lambda) / 2 pi. It is 0 for a rigid-body mode, whose converged lambda
   cannot be told from 0, and -1 for a negative lambda. With damping it is |Im lambda| / 2 pi. Not
   collective. */
BJD_EXTERN PetscErrorCode BJDGetFrequency(BJD bjd, PetscInt i, PetscReal *frequency,
                                          PetscBool *rigid);
/* For so many rigid motions r: factors[i * count + d] <- x_i^H B r_d with x_i^H B x_i = 1, whose
   squared modulus is the effective mass of pair i, and masses[d] <- r_d^H B r_d. */
BJD_EXTERN PetscErrorCode BJDGetParticipation(BJD bjd, PetscInt count, Vec directions[],
                                              PetscScalar factors[], PetscReal masses[]);
/* bins + 1 edges, and the counts with their standard errors. The solver owns the arrays. Not
   collective. */
BJD_EXTERN PetscErrorCode BJDGetDensity(BJD bjd, PetscInt *bins, const PetscReal *edges[],
                                        const PetscReal *counts[], const PetscReal *errors[]);
/* The counters and warnings are also current inside a monitor. Not collective. */
BJD_EXTERN PetscErrorCode BJDGetSummary(BJD bjd, const BJDSummary **summary);

/* (I - V V^H)(A - shift I)(I - V V^H) as a MatShell, for orthonormal vectors V, which are copied.
 */
BJD_EXTERN PetscErrorCode BJDMatCreateProjected(Mat A, PetscScalar shift, PetscInt count,
                                                Vec vectors[], Mat *projected);

/* Makes these known to PCSetType() and -pc_type; BJDCreate() calls it too. The Monte Carlo inverse
   serves any KSP, and bjd's multigrid only bjd. */
#define BJD_PCMCINVERSE "mcinverse"
#define BJD_PCMULTIGRID "multigrid"
BJD_EXTERN PetscErrorCode BJDRegisterPCs(void);

/* A matrix from a Matrix Market or PETSc binary file, or a model such as "laplace3d:30". */
BJD_EXTERN PetscErrorCode BJDMatLoad(MPI_Comm comm, const char path[], Mat *A);
BJD_EXTERN PetscErrorCode BJDMatLoadRectangular(MPI_Comm comm, const char path[], Mat *A);
BJD_EXTERN PetscErrorCode BJDMatCreateModel(MPI_Comm comm, const char model[], Mat *A);

#endif
