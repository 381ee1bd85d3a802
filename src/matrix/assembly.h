/* Entries that arise on any rank, in any order, sent to the owners of their rows. */
#ifndef BJD_MATRIX_ASSEMBLY_H
#define BJD_MATRIX_ASSEMBLY_H

#include "matrix/csr.h"
#include "matrix/market.h"

/* Starts as {.csr = a matrix from LocalCsrCreate()}. All calls but the last are collective. */
typedef struct {
  LocalCsr *csr;
  MatrixEntry *owned, *outgoing;
  size_t ownedCount, ownedCapacity, outgoingCapacity;
} Assembly;

/* Entries keep their order: by call, then by rank. */
PetscErrorCode AssemblyAdd(Assembly *assembly, const MatrixEntry *entries, size_t count,
                           Mirror mirror);
/* Fills and sorts the matrix. Errors begin with the name. */
PetscErrorCode AssemblyFinish(Assembly *assembly, const char *name);
PetscErrorCode AssemblyDestroy(Assembly *assembly);

/* Collective. Maps each entry of a matrix that has its new shape already, and assembles the results
   and their mirror images. `to` may be `from`, whose memory is then freed early. */
PetscErrorCode AssemblyRebuild(LocalCsr *from, MatrixEntry (*map)(MatrixEntry), Mirror mirror,
                               const char *name, LocalCsr *to);

#endif
