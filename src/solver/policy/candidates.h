/* The price of each preconditioner, in nominal seconds. */
#ifndef BJD_CANDIDATES_H
#define BJD_CANDIDATES_H

#include "solver/policy/policy.h"

typedef struct {
  double setUp, perPair;
  double sparePairs; /* that the guards and the check cost as much as */
} BJDCandidate;

static inline double BJDCandidateSeconds(BJDCandidate candidate, double pairs)
{
  return candidate.setUp + (pairs + candidate.sparePairs) * candidate.perPair;
}

/* With Lanczos steps for a Hermitian problem, and else with corrections. */
BJDCandidate BJDFactorCandidate(const BJDFacts *facts, BJDFactorCost cost);
BJDCandidate BJDIncompleteCandidate(const BJDFacts *facts);

/* For the low end of a stiffness matrix. These count the passes over the basis too. */
BJDCandidate BJDCholeskyCandidate(const BJDFacts *facts, BJDFactorCost cost);
BJDCandidate BJDMultigridCandidate(const BJDFacts *facts);
BJDCandidate BJDDiagonalCandidate(const BJDPolicy *policy, const BJDForecast *forecast);

#endif
