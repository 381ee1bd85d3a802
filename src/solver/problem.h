/* The question that a solve answers, in the units of the scaled operators. */
#ifndef BJD_PROBLEM_H
#define BJD_PROBLEM_H

#include "block/arrange.h"
#include "precond/preconditioner.h"

/* What the user asked for. 0 stands for an automatic choice. */
typedef struct {
  BJDProblemType problem;
  BJDWhich which;
  PetscScalar target;
  PetscBool hasTarget;
  PetscInt nev, ncv, mpd;
  PetscReal tol;
  BJDConv conv;
  PetscInt maxIterations;
  PetscReal maxSeconds, maxGigabytes;
  PetscBool verify;
  PetscInt seed, blockSize;
  BJDInner inner;
  BJDPrecision precision;
  BJDDevice device;
  BJDStorage storage;
  BJDArrangeSettings arrange;
  PC pc; /* counts only if it has a type */
  Mat preconditionerMat;
} BJDSettings;

/* What a few Lanczos steps show of a Hermitian spectrum. Index 0 is its low end, 1 its high end. */
typedef struct {
  PetscBool known;
  PetscReal ritz[2], next[2]; /* the outermost Ritz value and its neighbour */
  PetscReal residual[2];      /* of the outermost */
  PetscReal bound[2];         /* no eigenvalue is expected beyond */
} BJDSpectrum;

/* The eigenpair of a penalty row, in the units of the whole problem. */
typedef struct {
  BJDComplex value;
  PetscInt row;    /* on this rank, or -1 */
  PetscReal entry; /* the only one of its eigenvector */
} BJDPenaltyPair;

/* Rows that a huge diagonal entry fixes. */
typedef struct {
  PetscInt count, finite;     /* of the rows, and of those with mass */
  PetscInt returned, leading; /* of their pairs that are wanted, and that precede all others */
  PetscBool suffice; /* they fill the request, and the one pair that is searched for is dropped */
  PetscBool cutCluster;    /* the next one is as good as the last returned */
  BJDPenaltyPair *pairs;   /* the returned ones, best first */
  PetscReal standIn;       /* the eigenvalue that they have in the search's copy */
  double *mask, *response; /* weights: 0 there and else 1; -1 / a_ii there and else 0 */
} BJDPenalties;

typedef struct BJDProblem {
  BJDSpace *space;
  BJDOperator *A, *B; /* B may be NULL */
  Mat entries;        /* of A or its stand-in, for preconditioners; NULL if there are none */

  PetscBool hermitian; /* and B is positive semidefinite */
  PetscBool singularB;
  PetscReal infinite;     /* with a singular B, larger values are taken for infinite */
  PetscReal largestRatio; /* with B: of a row sum of A to that of B */
  PetscReal ratios[2];    /* with B: the smallest and largest a_ii / b_ii */
  /* With a definite B: diag(B)^-1/2, and the smallest eigenvalue of B scaled by it on both sides.
   */
  double *massWeights;
  PetscReal massFloor;
  double *massMask; /* 0 on the empty rows of B and else 1, if it has any */

  /* If there are penalties, this problem is a copy without them, and `whole` is the user's. */
  BJDPenalties penalties;
  struct BJDProblem *whole;

  BJDWhich asked; /* never BJD_WHICH_AUTO */
  BJDWhich which; /* the same set in its simplest terms; never BJD_SMALLEST_MAGNITUDE */
  /* The largest magnitudes of a real spectrum lie at its two ends, which are searched in turn:
     `which` names the present one. */
  PetscBool bothEnds, atSecondEnd;
  /* For a while, a search at an end ranks the values by their distance from `target`, its pole. */
  PetscBool nearPole;
  PetscScalar target;
  PetscInt requested, nev; /* pairs to return, and to search for, without the penalties' */
  PetscReal tol;
  BJDConv conv;
  PetscBool single; /* the user insists on corrections in single precision */
  PetscReal unit;   /* the user's eigenvalue over the scaled one */
} BJDProblem;

/* Surveys the operators, and rejects a request that makes no sense. */
PetscErrorCode BJDProblemClassify(BJDProblem *problem, const BJDSettings *settings);
/* The number of wanted pairs; nev = 0 asks for the default. */
PetscInt BJDProblemCount(const BJDProblem *problem, PetscInt nev, PetscInt deflated);
/* Checks that number, and sets problem->nev. */
PetscErrorCode BJDProblemSetCount(BJDProblem *problem, PetscInt nev, PetscInt deflated);
PetscErrorCode BJDProblemReset(BJDProblem *problem);

/* Smaller is better; differences are distances between eigenvalues. */
PetscReal BJDProblemRank(const void *problem, BJDComplex value);
/* The same for a locked value, which may come from either end. */
PetscReal BJDProblemFinalRank(const BJDProblem *problem, BJDComplex value);
/* The unit step from a value towards better ones, at an end of the spectrum. */
BJDComplex BJDProblemOutward(const BJDProblem *problem, BJDComplex value);
/* The sign that makes A - pole B positive definite at an end of a Hermitian spectrum. */
PetscReal BJDProblemSide(const BJDProblem *problem, PetscScalar pole);
/* side (A - pole B), from the entries. */
BJDPencil BJDProblemPencil(const BJDProblem *problem, PetscScalar pole, PetscReal side);
/* The same from A itself, where a stand-in would not do. */
PetscErrorCode BJDProblemAssemble(const BJDProblem *problem, PetscScalar pole, PetscReal side,
                                  Mat *matrix);
/* Whether a factorization of that pencil is possible and exact. */
PetscBool BJDProblemHasEntries(const BJDProblem *problem);
/* The size of the ordinary eigenvalues. */
PetscReal BJDProblemScale(const BJDProblem *problem);
/* A distance from an eigenvalue at which A - pole B is still regular in the precision of the
 * corrections. */
PetscReal BJDProblemHair(const BJDProblem *problem, BJDComplex value);

/* penalties.c: replaces a classified problem by a copy without its penalty rows, if it has any. */
PetscErrorCode BJDProblemSetPenaltiesAside(BJDProblem *problem, const BJDSettings *settings,
                                           PetscInt deflated);

/* lanczos.c: of diag(weights) A diag(weights). It stops before `steps` once the Ritz values show
   that Gershgorin's bound at the end `far` (0 or 1; else -1) is sharp. */
PetscErrorCode BJDEstimateSpectrum(BJDOperator *op, const double *weights, PetscBool single,
                                   PetscInt steps, PetscInt far, BJDSpectrum *spectrum);

#endif
