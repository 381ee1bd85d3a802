/* Seeded eigenproblems with known spectra, and a judge of their solutions that shares no code with
   the solver. Every rank builds the whole problem. */
#ifndef GENERATOR_H
#define GENERATOR_H

#include "bjd.h"
#include "petsc_compat.h"
#include <complex.h>
#include <float.h>

typedef double complex Complex;

/* The rounding level of a residual, relative to the entries that it is made of. */
#define ROUNDING (100 * DBL_EPSILON)

/* Family f has the seeds from f FAMILY_SEEDS on. Family 0 is built as dense arrays. */
enum { FAMILY_SEEDS = 1000000 };

typedef enum { HERMITIAN, DEFINITE, SEMIDEFINITE, GENERAL, GENERAL_PENCIL } Kind;

typedef enum {
  PLAIN,
  SHELL,
  SHELL_WITH_DIAGONAL,
  FIXED_UNKNOWNS,
  BOTH_ENDS,
  IMAGINARY_PARTS,
  ONE_SIDE,
  INTERVAL
} Phrasing;

typedef enum { HIDDEN_NONE, HIDDEN_A, HIDDEN_BOTH } Hidden;

typedef struct {
  PetscInt row, column;
  PetscScalar a, b;
} Entry;

/* Of one eigenvalue with the right and left vectors x and y, in the problem's best units. */
typedef struct {
  double condition; /* |x| |y| / |y^H B x| */
  double size;      /* |A| + |value| |B| where x lies */
  double stiffness; /* more of that from exact entries, whose rounding only the solver suffers */
} Sensitivity;

typedef struct {
  uint32_t seed, draws;
  char description[600];

  /* The pencil. The solver gets scaleA A and scaleB B, with powers of two as scales. */
  Kind kind;
  PetscBool hasMass;
  PetscInt n, capacity, entryCount, entryRoom;
  PetscScalar *A, *B; /* of the dense family: by columns, `capacity` apart */
  Entry *entries;     /* the nonzeros of both, by columns; B is I in a standard problem */
  double scaleA, scaleB;
  double normA, normB;     /* 1-norms, without the penalties */
  double penalty;          /* on the diagonal of some rows, or 0 */
  double *logScales;       /* of a sparse family: log D, where D^-1 A D is in the best units */
  PetscBool mayBeParallel; /* the eigenvectors, in the given units */

  /* Its finite eigenvalues. A sparse family knows the sensitivity of each. The dense one knows
     that a unit vector with the residual r has its value within condition |r| of one of them. */
  PetscInt finite;
  Complex *values;
  Sensitivity *sensitivities;
  double condition;

  /* The request. The target and an absolute tolerance refer to A and B without their scales. */
  unsigned questions; /* of a sparse family: a bit for each `which` that may be drawn */
  PetscInt nev, blockSize;
  BJDProblemType type;
  BJDWhich which;
  PetscScalar target;
  BJDConv conv;
  double tol;
  BJDInner inner;
  BJDPrecision precision;
  PetscBool verify, emptyRank;
  /* If so, the same values are asked for as those of an interval. */
  PetscBool hasInterval;
  double interval[2];
  PetscBool neverFactors;
  Phrasing phrasing;

  /* The disguise. The solver gets L A R and L B R with these diagonals, unless they are NULL. */
  double *units[2];
  PetscInt digits;     /* to which the entries that it gets are rounded, or 0 */
  Hidden hidden;       /* behind shells */
  double productError; /* of those */
  double inexactness;  /* to which either raises the rounding level */
} Problem;

static inline double Rounding(const Problem *problem)
{
  return fmax(ROUNDING, problem->inexactness);
}

static inline PetscBool IsPosedWithMass(const Problem *problem)
{
  return problem->hasMass || problem->units[0];
}

static inline PetscBool IsShell(const Problem *problem)
{
  return problem->hidden || problem->phrasing == SHELL || problem->phrasing == SHELL_WITH_DIAGONAL;
}

static inline PetscBool IsCountable(const Problem *problem)
{
  return !problem->neverFactors && !IsShell(problem);
}

#define AT(problem, matrix, i, j) ((problem)->matrix[(i) + (size_t)(j) * (problem)->capacity])

/* What the solver returned, without the scales. */
typedef struct {
  PetscInt count;
  PetscBool hermitian;
  PetscBool keepsSigns; /* of an earlier solve */
  Complex *values, *vectors;
  double *residuals, *bounds;
} Answer;

/* A `fault` is left empty, or says what is wrong. */
enum { FAULT_SIZE = 256 };

/* random.c */
double Uniform(Problem *problem, double low, double high);
double LogUniform(Problem *problem, double low, double high);
PetscInt Integer(Problem *problem, PetscInt low, PetscInt high); /* both included */
PetscBool Chance(Problem *problem, double probability);
PetscScalar Phase(Problem *problem); /* of modulus 1 */
void Shuffle(Problem *problem, PetscInt count, PetscInt order[]);
void Describe(Problem *problem, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* families.c: a standard problem of about n rows, Hermitian if the kind is. */
PetscErrorCode DrawFamily(Problem *problem, PetscInt n);
PetscErrorCode Cube(Problem *problem, PetscInt size);

/* transforms.c */
PetscErrorCode Rotate(Problem *problem, PetscInt layers);
PetscErrorCode TransformToKind(Problem *problem);
void AppendPenalties(Problem *problem);

/* reference.c: the eigenvalues by dense LAPACK; infinite ones are huge or not finite. */
PetscErrorCode DenseEigenvalues(const Problem *problem, PetscBool pencil, Complex values[]);
PetscErrorCode CompareWithLapack(const Problem *problem, char fault[FAULT_SIZE]);
/* Of the eigenvalues within `radius` of this one, together. */
PetscErrorCode MeasureCondition(const Problem *problem, Complex value, double radius,
                                double *condition);

/* catalog.c */
PetscInt FamilyCount(void);
PetscErrorCode FindFamily(const char *name, PetscInt *family);

/* problem.c */
PetscErrorCode ProblemCreate(uint32_t seed, Problem *problem);
/* Of size^3 rows: the Laplacian, whose eigenvalues come in groups of 1, 3, 3, 3, 1, 6, ..., or
   convection and diffusion. It asks for the 4 leftmost. */
PetscErrorCode ProblemCreateCube(Kind kind, PetscInt size, Problem *problem);
/* Also sorts the values, best first. */
PetscErrorCode ProblemAsk(Problem *problem, PetscInt nev, BJDWhich which, PetscScalar target);
PetscErrorCode ProblemDestroy(Problem *problem);
PetscBool IsHermitian(const Problem *problem);
PetscBool IsPenalty(const Problem *problem, PetscScalar entry);
double PencilNorm(const Problem *problem, Complex value);
double Lead(const Problem *problem, Complex a, Complex b); /* by how much a is better than b */
/* The residual that the tolerance allows a unit vector x with |Bx| = mass. */
double Tolerated(const Problem *problem, Complex value, double mass);

/* interval.c: asks a Hermitian problem for a region instead, and perhaps forbids factorizations. */
void DrawInterval(Problem *problem);
/* Checks what only an interval promises, and sorts the answer as the judge expects it. */
PetscErrorCode JudgeInterval(const Problem *problem, PetscInt firstIndex, Answer *answer,
                             char fault[FAULT_SIZE]);

PetscErrorCode SortAnswer(const Problem *problem, Answer *answer);

/* phrasing.c. About half of the problems that it draws for stay plain. */
void DrawPhrasing(Problem *problem);
PetscInt PhrasedRows(const Problem *problem);
PetscErrorCode AssemblePhrased(const Problem *problem, PetscBool mass, Mat *matrix);
PetscErrorCode AskPhrased(const Problem *problem, BJD bjd);
PetscErrorCode TranslateAnswer(const Problem *problem, Answer *answer, char fault[FAULT_SIZE]);

/* disguise.c. It is drawn before the phrasing, and some problems get none. */
PetscErrorCode DrawDisguise(Problem *problem);
/* A shell does not show its columns, so they get the units of its rows. */
PetscErrorCode MatchUnitsToShell(Problem *problem);
void RoundEntries(Problem *problem);
/* The copy has entries of its own. */
PetscErrorCode CopyInUnits(const Problem *problem, Problem *posed);
/* Checks the residuals in the units that the solver got, and takes the vectors back. */
PetscErrorCode RestoreUnits(const Problem *problem, Answer *answer, char fault[FAULT_SIZE]);

/* match.c: gives each chosen i < count (all, for NULL) a j < partners of its own that fits it.
 *lone is the first i that gets none, or -1. */
typedef PetscBool (*Fits)(const void *context, PetscInt i, PetscInt j);
PetscErrorCode Match(PetscInt count, const PetscBool chosen[], PetscInt partners, Fits fits,
                     const void *context, PetscInt *lone);

/* judge.c */
void Require(int holds, char *fault, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* The part of it that concerns the lengths and angles of the vectors. */
PetscErrorCode JudgeNormalization(const Problem *problem, const Answer *answer,
                                  char fault[FAULT_SIZE]);
PetscErrorCode Judge(const Problem *problem, const Answer *answer, char fault[FAULT_SIZE]);

/* left.c: for a problem that is no shell. */
PetscErrorCode JudgeLeftVectors(const Problem *problem, BJD bjd, char fault[FAULT_SIZE]);

/* values.c: the part of Judge() that needs only |Bx| / |x| of each vector. */
PetscErrorCode JudgeValues(const Problem *problem, const Answer *answer, const double masses[],
                           char fault[FAULT_SIZE]);

/* posing.c */
PetscErrorCode Assemble(const Problem *problem, PetscBool mass, Mat *matrix);
PetscErrorCode Pose(const Problem *problem, BJD bjd);
PetscErrorCode ReadAnswer(const Problem *problem, BJD bjd, Answer *answer);
PetscErrorCode AnswerDestroy(Answer *answer);
/* An error handler that writes the message to `kept`, a char[FAULT_SIZE]. */
PetscErrorCode KeepMessage(MPI_Comm comm, int line, const char *function, const char *file,
                           PetscErrorCode code, PetscErrorType type, const char *message,
                           void *kept);

#endif
