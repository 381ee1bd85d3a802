/* Files of row, column and value without a banner, whose size shows only once they are read. */
#include "matrix/assembly.h"
#include "matrix/input.h"

static PetscErrorCode FreeEntries(Triplets *triplets)
{
  PetscCall(PetscFree(triplets->entries));
  return PetscFree(triplets->roundEnds);
}

PetscErrorCode ReadTriplets(MPI_Comm comm, const char *path, bool mayBeColumn,
                            ReadProgressFn *progress, Triplets *triplets)
{
  Input input;

  PetscFunctionBegin;
  *triplets = (Triplets){0};
  PetscErrorCode status = InputOpen(comm, path, (BareText){mayBeColumn, true}, &input);
  input.progress = progress;
  triplets->present = !status && input.header.triplets;
  if (triplets->present) status = ReadTripletsBody(&input, triplets);
  if (triplets->present && !status) status = SurveyTriplets(&input, triplets);
  PetscCall(InputClose(&input));
  if (status) PetscCall(FreeEntries(triplets));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* By rounds, so that repeated entries are summed in the order of the file on any number of ranks.
 */
static PetscErrorCode Assemble(MPI_Comm comm, const char *name, Triplets *triplets,
                               Assembly *assembly)
{
  const PetscInt shift = 1 - triplets->firstIndex, rows = triplets->lastRow + shift,
                 columns = triplets->lastColumn + shift;
  double entries = (double)triplets->count;
  Fault fault = {0};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPI_DOUBLE, MPI_SUM, comm));
  PetscCall(LocalCsrCheckSize(comm, (double)rows, (double)columns, entries, 0, &fault));
  PetscCall(FaultRaise(comm, PETSC_ERR_FILE_UNEXPECTED, name, &fault));
  PetscCall(LocalCsrCreate(comm, rows, columns, assembly->csr));
  for (size_t k = 0; k < triplets->count && shift; k++)
    triplets->entries[k].row++, triplets->entries[k].column++;
  for (size_t round = 0, begin = 0; round < triplets->rounds; begin = triplets->roundEnds[round++])
    PetscCall(AssemblyAdd(assembly, triplets->entries + begin, triplets->roundEnds[round] - begin,
                          MIRROR_NONE));
  PetscCall(FreeEntries(triplets));
  PetscCall(AssemblyFinish(assembly, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssembleTriplets(MPI_Comm comm, const char *name, bool square, Triplets *triplets,
                                LocalCsr *csr)
{
  Assembly assembly = {.csr = csr};

  PetscFunctionBegin;
  *csr = (LocalCsr){0};
  if (square) triplets->lastRow = triplets->lastColumn = triplets->lastIndex;
  const PetscErrorCode status = Assemble(comm, name, triplets, &assembly);
  PetscCall(FreeEntries(triplets));
  PetscCall(AssemblyDestroy(&assembly));
  if (status) PetscCall(LocalCsrDestroy(csr));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
