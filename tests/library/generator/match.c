/* Bipartite matching by augmenting paths. */
#include "generator.h"

typedef struct {
  PetscInt partners;
  Fits fits;
  const void *context;
  PetscInt *owner;
  PetscBool *visited;
} Matching;

static PetscBool Assign(const Matching *matching, PetscInt i)
{
  for (int displace = 0; displace < 2; displace++)
    for (PetscInt j = 0; j < matching->partners; j++) {
      if (matching->visited[j] || (matching->owner[j] >= 0 && !displace)) continue;
      if (!matching->fits(matching->context, i, j)) continue;
      matching->visited[j] = PETSC_TRUE;
      if (matching->owner[j] >= 0 && !Assign(matching, matching->owner[j])) continue;
      matching->owner[j] = i;
      return PETSC_TRUE;
    }
  return PETSC_FALSE;
}

PetscErrorCode Match(PetscInt count, const PetscBool chosen[], PetscInt partners, Fits fits,
                     const void *context, PetscInt *lone)
{
  Matching matching = {partners, fits, context, NULL, NULL};

  PetscFunctionBegin;
  *lone = -1;
  PetscCall(PetscMalloc2(partners, &matching.owner, partners, &matching.visited));
  for (PetscInt j = 0; j < partners; j++) matching.owner[j] = -1;
  for (PetscInt i = 0; i < count && *lone < 0; i++) {
    if (chosen && !chosen[i]) continue;
    PetscCall(PetscArrayzero(matching.visited, partners));
    if (!Assign(&matching, i)) *lone = i;
  }
  PetscCall(PetscFree2(matching.owner, matching.visited));
  PetscFunctionReturn(PETSC_SUCCESS);
}
