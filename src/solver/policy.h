/* All automatic choices: of the correction solver, its precision, the sizes and the preconditioner.
   They rest on measured properties of the problem. What the user sets always wins. */
#ifndef BJD_POLICY_H
#define BJD_POLICY_H

#include "solver/progress.h"

/* Up to this many rows the first basis is the whole space. */
enum { BJD_WHOLE_SPACE_ROWS = 100 };

typedef struct {
  const BJDSettings *settings;
  BJDSearch *search;
  BJDProgress progress;
  double memory; /* bytes per rank that the choices may use */

  PetscBool wholeSpace, nearlyHermitian;
  PetscBool userPC, userPCPending, strongPC;
  BJDFactor *factor, *massFactor;
  PetscBool noFactor, noChebyshev, noArnoldi, noMinres, noSingle;
  PetscBool triedDiagonal, triedIncomplete;
  PetscInt widening; /* doublings of the basis */
  PetscInt poleMoves, approaches;
  PetscInt purifiedAt;     /* the last iteration that did so */
  PetscInt masslessPivots; /* the negative ones that no pole turns; -1 until counted */
  double formerRemaining;  /* the forecast that an unproven preconditioner has to beat, or 0 */
} BJDPolicy;

PetscErrorCode BJDPolicyStart(BJDPolicy *policy, BJDSearch *search, const BJDSettings *settings);
/* After each outer iteration. *stagnated says that the search is stuck and nothing is left to try.
 */
PetscErrorCode BJDPolicyReview(BJDPolicy *policy, PetscBool *stagnated);
/* Goes back to the ranking that the user asked for, if the values near the pole went first. */
PetscErrorCode BJDPolicyLeavePole(BJDPolicy *policy);
PetscErrorCode BJDPolicyReset(BJDPolicy *policy);

/* method.c: derives search->method from its preconditioner and what has been ruled out. */
PetscErrorCode BJDPolicySetMethod(BJDPolicy *policy);
/* Rejects a correction solver that does not fit the problem. */
PetscErrorCode BJDPolicyCheckSettings(const BJDPolicy *policy);

/* poles.c: builds the preconditioners that the policy asks for. */
/* The shift for a preconditioner: the target, or a point just beyond the wanted end. */
PetscScalar BJDChoosePole(const BJDSearch *search);
PetscErrorCode BJDUseDiagonal(BJDPolicy *policy);
PetscErrorCode BJDUseUserPC(BJDPolicy *policy);
/* Multigrid or an incomplete factorization. */
PetscErrorCode BJDUseIncomplete(BJDPolicy *policy, PetscBool *usable);
PetscErrorCode BJDAnalyzeFactor(BJDPolicy *policy);
PetscErrorCode BJDUseFactor(BJDPolicy *policy, PetscBool *usable);
/* Factors B for Arnoldi steps, or a regular matrix near a singular B, if that is cheap. */
PetscErrorCode BJDFactorMass(BJDPolicy *policy);

#endif
