#include "matrix/assembly.h"
#include "base/host_memory.h"

/* The first ranks own one row more than the others. */
typedef struct {
  PetscInt shortLength, longRanks, longRows;
  PetscMPIInt *owners;
} RowSplit;

static inline PetscInt Owner(RowSplit split, PetscInt row)
{
  const bool late = row >= split.longRows;
  return split.owners[(row - late * split.longRanks) / (split.shortLength + !late)];
}

static inline MatrixEntry Mirrored(MatrixEntry entry, Mirror mirror)
{
  if (mirror == MIRROR_SKEW) entry.value = -entry.value;
  if (mirror == MIRROR_HERMITIAN) entry.value = PetscConj(entry.value);
  return (MatrixEntry){entry.column, entry.row, entry.value};
}

static PetscErrorCode Grow(MatrixEntry **entries, size_t *capacity, size_t needed)
{
  PetscFunctionBegin;
  if (*entries && needed <= *capacity) PetscFunctionReturn(PETSC_SUCCESS);
  *capacity = PetscMax(needed + 1, *capacity + *capacity / 2);
  PetscCall(PetscRealloc(*capacity * sizeof **entries, entries));
  BJDAskForHugePages(*entries, *capacity * sizeof **entries);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Groups the entries and their mirror images by owner. */
static PetscErrorCode Pack(Assembly *assembly, const MatrixEntry *entries, size_t count,
                           Mirror mirror, PetscMPIInt size, int *counts, int *offsets)
{
  const PetscInt n = assembly->csr->globalRows;
  PetscMPIInt *owners, parts;
  const size_t most = mirror ? 2 * count : count;

  PetscFunctionBegin;
  PetscCall(LocalCsrListOwners(assembly->csr->comm, &parts, &owners));
  const RowSplit split = {n / parts, n % parts, n % parts * (n / parts + 1), owners};
  PetscCheck(most <= INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "%zu entries are too many for one rank to send; use more ranks", most);
  PetscCall(Grow(&assembly->outgoing, &assembly->outgoingCapacity, most));
  for (const MatrixEntry *entry = entries; entry < entries + count; entry++) {
    counts[Owner(split, entry->row)]++;
    if (mirror && entry->row != entry->column) counts[Owner(split, entry->column)]++;
  }
  for (int r = 1; r < size; r++) offsets[r] = offsets[r - 1] + counts[r - 1];
  for (const MatrixEntry *entry = entries; entry < entries + count; entry++) {
    assembly->outgoing[offsets[Owner(split, entry->row)]++] = *entry;
    if (mirror && entry->row != entry->column)
      assembly->outgoing[offsets[Owner(split, entry->column)]++] = Mirrored(*entry, mirror);
  }
  for (int r = 0; r < size; r++) offsets[r] -= counts[r];
  PetscCall(PetscFree(owners));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A single rank owns all. */
static PetscErrorCode Keep(Assembly *assembly, const MatrixEntry *entries, size_t count,
                           Mirror mirror)
{
  PetscFunctionBegin;
  PetscCall(Grow(&assembly->owned, &assembly->ownedCapacity,
                 assembly->ownedCount + (mirror ? 2 * count : count)));
  MatrixEntry *next = assembly->owned + assembly->ownedCount;
  for (const MatrixEntry *entry = entries; entry < entries + count; entry++) {
    *next++ = *entry;
    if (mirror && entry->row != entry->column) *next++ = Mirrored(*entry, mirror);
  }
  assembly->ownedCount = (size_t)(next - assembly->owned);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssemblyAdd(Assembly *assembly, const MatrixEntry *entries, size_t count,
                           Mirror mirror)
{
  MPI_Comm comm = assembly->csr->comm;
  MPI_Datatype entryType;
  PetscMPIInt size;
  int *sendCounts, *sendOffsets, *receiveCounts, *receiveOffsets;
  size_t received = 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  if (size == 1) PetscFunctionReturn(Keep(assembly, entries, count, mirror));
  PetscCall(PetscCalloc4(size, &sendCounts, size, &sendOffsets, size, &receiveCounts, size,
                         &receiveOffsets));
  PetscCall(Pack(assembly, entries, count, mirror, size, sendCounts, sendOffsets));
  PetscCallMPI(MPI_Alltoall(sendCounts, 1, MPI_INT, receiveCounts, 1, MPI_INT, comm));
  for (int r = 0; r < size; r++) {
    receiveOffsets[r] = (int)received;
    received += (size_t)receiveCounts[r];
  }
  PetscCheck(received <= INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "%zu entries are too many for one rank to receive; use more ranks", received);
  PetscCall(Grow(&assembly->owned, &assembly->ownedCapacity, assembly->ownedCount + received));
  PetscCallMPI(MPI_Type_contiguous(sizeof(MatrixEntry), MPI_BYTE, &entryType));
  PetscCallMPI(MPI_Type_commit(&entryType));
  PetscCallMPI(MPI_Alltoallv(assembly->outgoing, sendCounts, sendOffsets, entryType,
                             assembly->owned + assembly->ownedCount, receiveCounts, receiveOffsets,
                             entryType, comm));
  assembly->ownedCount += received;
  PetscCallMPI(MPI_Type_free(&entryType));
  PetscCall(PetscFree4(sendCounts, sendOffsets, receiveCounts, receiveOffsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssemblyFinish(Assembly *assembly, const char *name)
{
  LocalCsr *csr = assembly->csr;
  const MatrixEntry *entries = assembly->owned;
  const size_t count = assembly->ownedCount;
  Fault fault = {0};

  PetscFunctionBegin;
  if (count > PETSC_MAX_INT) FaultManyEntries(&fault, (int64_t)count);
  PetscCall(FaultRaise(csr->comm, PETSC_ERR_SUP, name, &fault));
  PetscCall(LocalCsrReserve(csr, (int64_t)count));
  /* A counting sort: each offset falls from the end of its row to the start. */
  for (size_t k = 0; k < count; k++) csr->start[entries[k].row - csr->firstRow]++;
  for (PetscInt i = 0; i < csr->rows; i++) csr->start[i + 1] += csr->start[i];
  /* Each thread reads all entries, and places those of its own rows. */
  const int parts = LocalCsrParts(csr, count);
#pragma omp parallel for num_threads(parts)
  for (int part = 0; part < parts; part++) {
    const int64_t begin = (int64_t)csr->rows * part / parts;
    const int64_t end = (int64_t)csr->rows * (part + 1) / parts;
    for (size_t k = count; k-- > 0;) {
      const PetscInt row = entries[k].row - csr->firstRow;
      if (row < begin || row >= end) continue;
      const PetscInt to = --csr->start[row];
      csr->column[to] = entries[k].column;
      csr->value[to] = entries[k].value;
    }
  }
  PetscCall(AssemblyDestroy(assembly));
  PetscCall(LocalCsrSort(csr, &fault));
  PetscCall(FaultRaise(csr->comm, PETSC_ERR_FP, name, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssemblyDestroy(Assembly *assembly)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(assembly->owned));
  PetscCall(PetscFree(assembly->outgoing));
  *assembly = (Assembly){.csr = assembly->csr};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssemblyRebuild(LocalCsr *from, MatrixEntry (*map)(MatrixEntry), Mirror mirror,
                               const char *name, LocalCsr *to)
{
  const PetscInt count = from->start[from->rows];
  Assembly assembly = {.csr = to};
  MatrixEntry *entries;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)count + 1, &entries));
  for (PetscInt i = 0; i < from->rows; i++)
    for (PetscInt k = from->start[i]; k < from->start[i + 1]; k++)
      entries[k] = map((MatrixEntry){from->firstRow + i, from->column[k], from->value[k]});
  if (to == from) PetscCall(LocalCsrDestroy(from));
  PetscCall(LocalCsrCreate(from->comm, from->globalRows, from->globalColumns, to));
  PetscCall(AssemblyAdd(&assembly, entries, (size_t)count, mirror));
  PetscCall(PetscFree(entries));
  PetscCall(AssemblyFinish(&assembly, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}
