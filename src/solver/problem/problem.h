/* The problem A x = value B x, in the units of the scaled operators. The user's problem is the root
   of a chain, each link of which a reversible map has made from its parent. Searches work on the
   last link and change none. */
#ifndef BJD_PROBLEM_H
#define BJD_PROBLEM_H

#include "block/sizes.h"
#include "precond/dominant.h"
#include "precond/shifted.h"
#include "solver/plan.h"
#include "solver/settings.h"

typedef struct BJDProblem BJDProblem;

/* Pair j belongs to column j. The pairs are in the context's arena. */
typedef struct {
  BJDPair *pairs;
  BJDBlock vectors;
} BJDPairList;

/* Each function gets the link that the map has made, and may be NULL. */
typedef struct {
  /* In place, from the parent's coordinates and back to them. */
  PetscErrorCode (*enter)(const BJDProblem *link, BJDBlock x);
  PetscErrorCode (*leave)(const BJDProblem *link, BJDBlock x);
  /* Completes eigenpairs that have left and are in the parent's units, and adds its own. */
  PetscErrorCode (*complete)(const BJDProblem *link, BJDPairList *list);
  PetscErrorCode (*destroy)(BJDProblem *link);
  PetscBool boundsHold; /* the link's error bounds hold for the parent, whose own are poor */
  /* It keeps the eigenvalues but not the inner product, so its link may be Hermitian though the
       parent is not. `complete` then does what `leave` would, in a wider range of numbers. */
  PetscBool similar;
} BJDMap;

/* Rows that a map has eliminated, and that the search keeps out of. */
typedef struct {
  PetscInt rows;
  double *mask;       /* 0 there and else 1 */
  PetscInt valueless; /* so many of them have no eigenvalue in the user's problem */
  PetscInt fixed;     /* so many of those are its fixed unknowns */
  PetscInt finite;    /* so many of them have the eigenvalue `value`, which an inertia counts */
  PetscReal value;
  PetscInt returned; /* wanted pairs that the map adds on the way back */
  PetscBool suffice; /* they fill the request, and the one pair that is searched for is dropped */
  PetscBool cutsCluster; /* the map's next pair is as good as its last */
} BJDEliminated;

typedef struct {
  PetscBool indefinite; /* shown to be so, unlike a B that is merely not known to be semidefinite */
  PetscBool tiny;       /* some masses are far smaller than their rows, but not 0 */
  PetscBool regular;    /* the inertia shows no zero among those */
  PetscBool singular;
  PetscInt emptyRows;
  PetscBool onlyEmptyRows; /* make it so */
  PetscInt multipliers; /* their number if A has no entry among them, as for constraints; else 0 */
  PetscReal masslessSign; /* 1 or -1 if A is known to be definite on them, with that sign */
  PetscReal infinite;     /* if it is singular, larger values are taken for infinite */
  PetscReal largestRatio; /* of a row sum of A to that of B, or to a tiny negative mass */
  PetscReal ratios[2];    /* the smallest and largest a_ii / b_ii */
  double *weights;        /* diag(B)^-1/2 */
  PetscReal floor;        /* the smallest eigenvalue of B scaled by those on both sides, or 0 */
  double *mask;           /* 0 on the empty rows of B and else 1, if it has any */
  BJDFactor *factor;      /* of B or of a regular matrix near it, or NULL */
  BJDPreconditioner inverse;
} BJDMass;

/* An equilibrated pencil is (L A R, L B R), with these diagonals. */
typedef struct {
  const BJDOperator *A; /* as it was before */
  double *scales[2];    /* L and R, on the host */
  double *inverses[2];  /* their reciprocals, in the back end's memory */
} BJDUnits;

/* Of a pencil whose rows differ too little in size to be worth a scaled copy. */
typedef struct {
  double *weights;  /* R, which makes a random vector fair to all rows; or NULL */
  PetscReal spread; /* of the rows' sizes, or 0 */
} BJDBalance;

/* Why a problem has been refused: a matrix is not Hermitian as declared, or no inverse. */
typedef struct {
  const char *matrix; /* "A", "B" or "inverse"; NULL if it has not been */
  PetscBool nearly;   /* it is Hermitian but for its last digits */
} BJDAsymmetryRefusal;

struct BJDProblem {
  /* All that a search needs. A is any surveyed operator, also (A - shift B)^-1 B or p(A). */
  BJDContext *context;
  BJDSpace *space;
  BJDOperator *A, *B;  /* B may be NULL */
  PetscBool hermitian; /* B is semidefinite and A Hermitian or, without B, self-adjoint in: */
  BJDOperator *metric; /* the inner product: B if that is so and there is one; NULL is x^H y */
  PetscReal tol;
  BJDConv conv;
  BJDEliminated eliminated;

  BJDWhich asked;        /* never BJD_WHICH_AUTO */
  PetscBool presumed;    /* it is the default for a semidefinite B, which B is not known to be */
  BJDGoal goal;          /* the same in its simplest terms, without a count */
  PetscReal interval[2]; /* that is wanted or binned; NAN if there is none */
  PetscReal unit;        /* the user's eigenvalue over the scaled one */
  BJDMass mass;
  PetscReal entryErrors[2]; /* relative, in the user's A and B, if they show few digits; else 0 */
  PetscBool assembled;      /* the entries come from a shell's products, and have their errors */
  const BJDUnits *units;    /* NULL unless this link or one before it has equilibrated */
  BJDBalance balance;
  Mat entries;           /* of A or the user's matrix for preconditioners; NULL if there are none */
  BJDDominant *dominant; /* or NULL */
  BJDShifted *shifted;
  BJDAsymmetryRefusal refusal;

  BJDProblem *parent; /* NULL in the root, which borrows its operators */
  const BJDMap *map;
  void *mapData;
};

static inline const BJDProblem *BJDProblemRoot(const BJDProblem *problem)
{
  while (problem->parent) problem = problem->parent;
  return problem;
}

/* Whether A - shift B, or the same with the user's matrix for A, can be assembled. */
static inline PetscBool BJDProblemHasEntries(const BJDProblem *problem)
{
  return problem->entries && (!problem->B || problem->B->aij);
}

/* Whether B may be tiny in directions that no scaling of its rows shows. A random vector then holds
   little of an eigenvector that lies there. */
static inline PetscBool BJDMassHidesLightParts(const BJDProblem *problem)
{
  return problem->hermitian && problem->B && !problem->mass.onlyEmptyRows &&
         problem->mass.floor < leastMassFloor;
}

/* The share of its rows below which a mass is none, or both A and B vanish. */
static inline PetscReal BJDNullLevel(const BJDProblem *problem)
{
  PetscReal level = zeroMass;

  for (int k = 0; k < 2; k++)
    if (2 * problem->entryErrors[k] <= coarsestEntries)
      level = fmax(level, 2 * problem->entryErrors[k]);
  return level;
}

/* side (entries - shift B), for the entries of A or of the user's matrix for preconditioners. */
static inline BJDCombination BJDProblemShift(const BJDProblem *problem, Mat entries,
                                             PetscScalar shift, PetscReal side)
{
  const BJDOperator *B = problem->B;
  return (BJDCombination){.A = entries,
                          .B = B ? B->aij : NULL,
                          .ofA = side * problem->A->scale,
                          .ofB = -side * shift * (B ? B->scale : 1)};
}

/* Whether the rest of a row, with this sum of moduli, is negligible beside its diagonal entry. */
static inline PetscBool BJDDominates(PetscScalar diagonal, double sum)
{
  return PetscAbsScalar(diagonal) > stiffGap * (sum - PetscAbsScalar(diagonal));
}

/* classify.c: surveys the operators, and rejects a request that makes no sense. */
PetscErrorCode BJDProblemClassify(BJDProblem *problem, const BJDSettings *settings);
/* The number of pairs to return. */
PetscInt BJDProblemCount(const BJDProblem *problem, const BJDSettings *settings, PetscInt deflated);

/* chain.c. Puts a new link with no operators yet at the end, to which *problem then points.
   The rows that are aside stay so. */
PetscErrorCode BJDProblemExtend(BJDProblem **problem, const BJDMap *map, void *data);
PetscErrorCode BJDProblemDestroy(BJDProblem **problem);
/* Destroys the last link only. */
PetscErrorCode BJDProblemRetract(BJDProblem **problem);
/* In place, from the root's coordinates and back to them. */
PetscErrorCode BJDProblemEnter(const BJDProblem *problem, BJDBlock x);
PetscErrorCode BJDProblemLeave(const BJDProblem *problem, BJDBlock x);
/* Turns eigenpairs, best first, into those of a problem nearer the root. */
PetscErrorCode BJDProblemRestore(const BJDProblem *problem, const BJDProblem *ancestor,
                                 BJDPairList *list);

/* link.c. Takes the matrices over, of which *B may be NULL, and classifies the link. */
PetscErrorCode BJDLinkTakeMatrices(BJDProblem *link, const BJDSettings *settings, Mat *A, Mat *B);
/* Sets link->eliminated.mask, given the one of the link's own rows on the host. */
PetscErrorCode BJDLinkMaskRows(BJDProblem *link, const double mask[]);
/* Makes the link from its parent, with so many more rows aside, where the mask is 0. They get this
   mass and, unless rows that are aside have one, this eigenvalue; both scaled. */
PetscErrorCode BJDLinkEliminateRows(BJDProblem *link, const BJDSettings *settings,
                                    const double mask[], PetscInt count, PetscReal value,
                                    PetscReal mass);
/* D M D for D = diag(weights). A row of weight 0 gets the given diagonal entry, in scaled units. */
PetscErrorCode BJDScaledCopy(const BJDOperator *op, const double weights[],
                             const PetscScalar diagonal[], Mat *copy);
/* matrix <- L^power matrix R^power, for the power 1 or -1. */
static inline PetscErrorCode BJDMatChangeUnits(Mat matrix, const BJDUnits *units, int power)
{
  return BJDMatScaleSides(matrix, (const double *[]){units->scales[0], units->scales[1]}, power);
}
/* L M R, which is a shell if M is. */
PetscErrorCode BJDCopyInUnits(const BJDOperator *op, const BJDUnits *units, Mat *copy);
/* Whether both matrices have entries, and no preconditioner is bound to the user's coordinates. */
PetscBool BJDProblemMayChangeBasis(const BJDProblem *problem, const BJDSettings *settings);

/* similarity.c: extends the chain if a permutation or a diagonal similarity brings a non-Hermitian
   problem nearer to a normal one. */
PetscErrorCode BJDProblemSimplify(BJDProblem **problem, const BJDSettings *settings);

/* refine_vectors.c, for tested pairs of the root: inverse iteration for those that have failed, if
   a factorization fits. With `copies` only for multiple values, whose vectors then stay apart. */
PetscErrorCode BJDRecomputeVectors(const BJDProblem *root, PetscBool copies, BJDPairList list);
/* Cheaper, and enough for the rough errors that a map has magnified: a few products each. */
PetscErrorCode BJDSmoothVectors(const BJDProblem *root, BJDPairList list);
/* Takes the value that minimizes the residual of the one column x, if it lies within the margin. */
PetscErrorCode BJDFitValue(const BJDProblem *problem, BJDBlock x, PetscReal margin, BJDPair *pair);
/* Inverse iteration and a new value for each simple pair that owes its pass to an inherited level
   far above its own. */
PetscErrorCode BJDPolishPairs(const BJDProblem *problem, BJDPairList list, PetscBool *changed);
/* Makes nearly parallel vectors of one value orthonormal, if it has so many. */
PetscErrorCode BJDSeparateCopies(const BJDProblem *root, BJDPairList list, PetscBool *changed);
/* Sets *changed if it has made the two vectors of a defective value less parallel. */
PetscErrorCode BJDSpreadCopies(const BJDProblem *root, BJDPair pairs[2], BJDBlock x,
                               PetscBool *changed);

/* assemble.c: extends the chain by the entries of a small shell, if a search would take more
   products than that. */
PetscErrorCode BJDProblemAssemble(BJDProblem **problem, const BJDSettings *settings);

/* inverse.c: makes K the given inverse at the target, which it borrows, and refuses one that is
 * not. */
PetscErrorCode BJDProblemTakeInverse(BJDProblem *problem, BJDOperator *inverse,
                                     BJDPreconditioner *K);

/* fixed.c: extends the chain if rows hold nothing but 1 on both diagonals. */
PetscErrorCode BJDProblemSetFixedAside(BJDProblem **problem, const BJDSettings *settings);

/* ties.c: extends the chain if large entries tie unknowns together. */
PetscErrorCode BJDProblemUntie(BJDProblem **problem, const BJDSettings *settings);

/* common_null.c: extends the chain if A and B have null vectors in common. */
PetscErrorCode BJDProblemSetCommonNullAside(BJDProblem **problem, const BJDSettings *settings);

/* massless.c: *held says that no such vector exists, as a cheap test has shown. That may also set
   mass.masslessSign. */
PetscErrorCode BJDProblemHoldsMasslessRows(BJDProblem *problem, PetscBool *held);
/* The negative pivots that the infinite values give to side (A - shift B), or -1 if it takes a
   factorization to know. */
PetscInt BJDMasslessPivots(const BJDProblem *problem, PetscReal side);

/* equilibrate.c: extends the chain if the rows or columns of a pencil differ widely in size, and
   else may set its balance. */
PetscErrorCode BJDProblemEquilibrate(BJDProblem **problem, const BJDSettings *settings);

/* penalties.c: extends the chain if there are penalty rows. */
PetscErrorCode BJDProblemSetPenaltiesAside(BJDProblem **problem, const BJDSettings *settings,
                                           PetscInt deflated);

/* mass.c: fills in problem->normBx but for its inverse. */
PetscErrorCode BJDMassClassify(BJDProblem *problem, PetscBool *semidefinite);
/* The same for the stiffness matrix of a buckling problem, and refuses one that is not definite. */
PetscErrorCode BJDMassClassifyStiffness(BJDProblem *problem);
/* Factors B, or a regular matrix near it, if that is cheap. It may prove B singular. */
PetscErrorCode BJDMassInvert(BJDProblem *problem);

/* buckling.c: the eigenvalues that give load factors. Those up to `least` count as 0. */
typedef struct {
  PetscInt count; /* -1 if it is plainly more than are wanted, or if no inertia tells it */
  PetscReal least;
} BJDPositiveValues;
PetscErrorCode BJDBucklingCount(const BJDProblem *problem, PetscInt wanted,
                                BJDPositiveValues *positive);

/* convergence.c: sets a pair's tolerance and rounding level, given its mass and
   |rho x| + |value| |rho_B x|, where rho are the column sums. */
void BJDSetTolerance(const BJDProblem *problem, PetscReal weighted, BJDPair *pair);
/* Raises them to a rounding level that the pair has inherited, as far as the problem's norms allow.
 */
void BJDInheritRounding(const BJDProblem *problem, PetscReal rounding, BJDPair *pair);
/* The residual divided by what the test multiplies tol by: under rel |value| |Bx|, or the rounding
   level over tol if only that lets the pair pass. */
PetscReal BJDTestedResidual(const BJDProblem *problem, const BJDPair *pair,
                            PetscBool *atRoundingLevel);
/* Sets tolerance, rounding level, mass and length, for columns x whose values are known. */
PetscErrorCode BJDMeasureColumns(const BJDProblem *problem, BJDBlock x, BJDBlock Bx, PetscBool unit,
                                 BJDPair pairs[], PetscReal lengths[]);
/* The Rayleigh quotients of any columns of a Hermitian problem, with their residuals and levels. */
PetscErrorCode BJDMeasureVectors(const BJDProblem *problem, BJDBlock x, BJDPair pairs[]);
/* Sets the pseudospectral radius of values of the Schur form (S, T) unless they have one, and
 * lowers their sigmaMin to what that form shows. `size` is that of the values around them. */
PetscErrorCode BJDMeasureSensitivity(const BJDProblem *problem, BJDDense S, BJDDense T,
                                     PetscReal size, PetscInt count, BJDPair pairs[]);
/* The size of the small rows, but for a few outliers; scaled. */
PetscErrorCode BJDOrdinaryRowSum(const BJDOperator *op, PetscReal *sum);
/* If nearly all rows are tied, their sums hide the ordinary entries. *size <- that of such entries
   in so many rows of each rank, scaled, or 0. `faint` admits those that may be rounding errors. */
PetscErrorCode BJDHiddenEntries(const BJDOperator *op, PetscInt samples, PetscBool faint,
                                PetscReal *size);
/* *cause <- why rounding errors blur one of these values, or NULL. `next` is the modulus
   of a further eigenvalue, or 0. */
PetscErrorCode BJDFindBlurredValue(const BJDProblem *problem, PetscInt count, const BJDPair pairs[],
                                   PetscReal next, const char **cause);
/* Column norms; the two columns of a conjugate pair both get their joint norm. */
PetscErrorCode BJDJointNorms(BJDBlock x, const BJDPair pairs[], PetscReal norms[]);
/* r <- A x - B x Lambda, where a conjugate pair a +- ib is the block [[a, b], [-b, a]]. */
PetscErrorCode BJDTrueResiduals(const BJDProblem *problem, BJDBlock x, BJDBlock Bx,
                                const BJDPair pairs[], BJDBlock r);

#endif
