/* Which found values belong to an interval. */
#include "solver/query/query.h"

PetscBool BJDIsAtIntervalEnd(const BJDQuery *query, const BJDPair *pair)
{
  const PetscReal *ends = query->resources.problem->interval;
  /* Entries with few digits move a rigid-body mode to either side of 0. */
  const PetscBool zero = cabs(pair->value) * pair->normBx * roundingFactor <=
                         query->resources.problem->entryErrors[0] * pair->rounding;

  return pair->residual <= fmax(pair->tolerance, pair->rounding) &&
         (BJDCountMarginAt(1, pair, ends[0]) > 0 || BJDCountMarginAt(1, pair, ends[1]) > 0 ||
          (zero && (ends[0] == 0 || ends[1] == 0)));
}

PetscBool BJDIntervalIncludes(const BJDQuery *query, const BJDPair *pair)
{
  return BJDPairIsIn(pair, query->resources.problem->interval) || BJDIsAtIntervalEnd(query, pair);
}

/* A value at an end does not count, since the final test may drop it. */
double BJDIntervalLacks(const BJDQuery *query)
{
  const BJDEigenset *set = &query->slicing.pairs;
  double lacks = query->resources.settings->nev ? (double)query->resources.settings->nev : INFINITY;

  for (const BJDPair *pair = set->pairs; pair < set->pairs + set->vectors.width; pair++)
    lacks -= creal(pair->value) < query->slicing.front &&
             BJDPairIsIn(pair, query->resources.problem->interval) &&
             !BJDIsAtIntervalEnd(query, pair);
  return lacks;
}
