/* Seeded eigenproblems with known spectra, and a judge of their solutions that shares no code with
   the solver. Every rank builds the whole problem, as dense arrays. */
#ifndef GENERATOR_H
#define GENERATOR_H

#include "bjd.h"
#include "petsc_compat.h"
#include <complex.h>
#include <float.h>

typedef double complex Complex;

typedef enum { HERMITIAN, DEFINITE, SEMIDEFINITE, GENERAL, GENERAL_PENCIL } Kind;

typedef struct {
  PetscInt row, column;
  PetscScalar a, b;
} Entry;

typedef struct {
  uint32_t seed, draws;
  char description[512];

  /* The pencil. The solver gets scaleA A and scaleB B, with powers of two as scales. */
  Kind kind;
  PetscBool hasMass;
  PetscInt n, capacity, entryCount;
  PetscScalar *A, *B; /* by columns, `capacity` apart; B is I in a standard problem */
  Entry *entries;     /* the nonzeros of both */
  double scaleA, scaleB;
  double normA, normB; /* 1-norms, without the penalties */
  double penalty;      /* on the diagonal of the last rows, or 0 */

  /* Its finite eigenvalues, best first. A unit vector with the residual r has its value within
     condition |r| of one of them. */
  PetscInt finite;
  Complex *values;
  double condition;

  /* The request. The target and an absolute tolerance refer to A and B without their scales. */
  PetscInt nev, blockSize;
  BJDProblemType type;
  BJDWhich which;
  PetscScalar target;
  BJDConv conv;
  double tol;
  BJDInner inner;
  BJDPrecision precision;
  PetscBool verify, emptyRank;
} Problem;

#define AT(problem, matrix, i, j) ((problem)->matrix[(i) + (size_t)(j) * (problem)->capacity])

/* What the solver returned, without the scales. */
typedef struct {
  PetscInt count;
  PetscBool hermitian;
  Complex *values, *vectors;
  double *residuals, *bounds;
} Answer;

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

/* problem.c */
PetscErrorCode ProblemCreate(uint32_t seed, Problem *problem);
/* Of size^3 rows: the Laplacian, whose eigenvalues come in groups of 1, 3, 3, 3, 1, 6, ..., or
   convection and diffusion. It asks for the 4 leftmost. */
PetscErrorCode ProblemCreateCube(Kind kind, PetscInt size, Problem *problem);
void ProblemAsk(Problem *problem, PetscInt nev, BJDWhich which, PetscScalar target);
PetscErrorCode ProblemDestroy(Problem *problem);
PetscBool IsHermitian(const Problem *problem);
double Rank(const Problem *problem, Complex value); /* lower is better */

/* judge.c: `fault` is left empty, or says what is wrong. */
enum { FAULT_SIZE = 256 };
PetscErrorCode Judge(const Problem *problem, const Answer *answer, char fault[FAULT_SIZE]);
PetscErrorCode CompareWithLapack(const Problem *problem, char fault[FAULT_SIZE]);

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
