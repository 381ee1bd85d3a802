/* Disjoint sets as trees, whose roots are their least members and their own parents. */
#ifndef BJD_UNION_FIND_H
#define BJD_UNION_FIND_H

#include <petscsys.h>

static inline PetscInt BJDSetRoot(PetscInt parents[], PetscInt i)
{
  while (parents[i] != i) i = parents[i] = parents[parents[i]];
  return i;
}

static inline void BJDJoinSets(PetscInt parents[], PetscInt i, PetscInt j)
{
  const PetscInt one = BJDSetRoot(parents, i), other = BJDSetRoot(parents, j);
  parents[PetscMax(one, other)] = PetscMin(one, other);
}

#endif
