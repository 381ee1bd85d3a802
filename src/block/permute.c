#include "block/permute.h"
#include "base/new_rows.h"

enum { SHORT_ROW = 48, LANES = 8 };

/* Rows in transit, grouped by rank. Each has a head of its new number and its length. */
typedef struct {
  PetscInt rows, entries;
  PetscInt *heads, *columns;
  PetscScalar *values;
  int *headCounts, *headStarts, *entryCounts, *entryStarts; /* by rank */
} Parcel;

static PetscErrorCode CreateCounts(PetscMPIInt ranks, BJDArena *arena, Parcel *parcel)
{
  PetscFunctionBegin;
  *parcel = (Parcel){0};
  PetscCall(BJDArenaArray(arena, ranks, &parcel->headCounts));
  PetscCall(BJDArenaArray(arena, ranks, &parcel->headStarts));
  PetscCall(BJDArenaArray(arena, ranks, &parcel->entryCounts));
  PetscCall(BJDArenaArray(arena, ranks, &parcel->entryStarts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes room for what the counts announce. */
static PetscErrorCode Reserve(PetscMPIInt ranks, BJDArena *arena, Parcel *parcel)
{
  int64_t heads = 0, entries = 0;

  PetscFunctionBegin;
  for (PetscMPIInt r = 0; r < ranks; r++) {
    parcel->headStarts[r] = (int)heads;
    parcel->entryStarts[r] = (int)entries;
    heads += parcel->headCounts[r];
    entries += parcel->entryCounts[r];
  }
  PetscCheck(PetscMax(heads, entries) <= INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "One rank would hold more than 2^31 nonzeros: use more ranks, or other -bjd_weights");
  parcel->rows = (PetscInt)(heads / 2);
  parcel->entries = (PetscInt)entries;
  PetscCall(BJDArenaArray(arena, heads, &parcel->heads));
  PetscCall(BJDArenaArray(arena, entries, &parcel->columns));
  PetscCall(BJDArenaArray(arena, entries, &parcel->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The columns are distinct, so each one's place is the count of smaller ones. That takes no
   branches, which would all be mispredicted. */
static void SortShortRow(PetscInt length, PetscInt *columns, PetscScalar *values)
{
  PetscInt given[SHORT_ROW], places[SHORT_ROW];
  PetscScalar givenValues[SHORT_ROW];

  for (PetscInt k = 0; k < length; k++) given[k] = columns[k], givenValues[k] = values[k];
  for (PetscInt k = length; k % LANES; k++) given[k] = 0;
  for (PetscInt first = 0; first < length; first += LANES) {
    PetscInt smaller[LANES] = {0};
    for (PetscInt k = 0; k < length; k++)
#pragma omp simd
      for (int lane = 0; lane < LANES; lane++) smaller[lane] += given[k] < given[first + lane];
    memcpy(places + first, smaller, sizeof smaller);
  }
  for (PetscInt k = 0; k < length; k++)
    columns[places[k]] = given[k], values[places[k]] = givenValues[k];
}

static PetscErrorCode Pack(const BJDOperator *op, const PetscInt numbers[], PetscLayout layout,
                           BJDArena *arena, Parcel *out)
{
  const BJDSpace *space = op->space;
  BJDContext *context = space->context;
  BJDHostRows host;
  const BJDHostPart *parts = host.parts;
  PetscMPIInt *owners;
  PetscInt *ghostNumbers;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(op->aij, &host));
  PetscCall(BJDArenaArray(arena, op->remote.csr.columns, &ghostNumbers));
  if (op->halo) PetscCall(BJDHaloFetchNumbers(op->halo, numbers, ghostNumbers));
  PetscCall(BJDArenaArray(arena, space->rows, &owners));
  PetscCall(CreateCounts(context->ranks, arena, out));
  for (PetscInt i = 0; i < space->rows; i++) {
    PetscCall(PetscLayoutFindOwner(layout, numbers[i], &owners[i]));
    out->headCounts[owners[i]] += 2;
    out->entryCounts[owners[i]] += (int)(BJDRowLength(parts, i) + BJDRowLength(parts + 1, i));
  }
  PetscCall(Reserve(context->ranks, arena, out));
  PetscCall(PetscArrayzero(out->headCounts, context->ranks));
  PetscCall(PetscArrayzero(out->entryCounts, context->ranks));
  for (PetscInt i = 0; i < space->rows; i++) {
    const PetscMPIInt r = owners[i];
    PetscInt *head = out->heads + out->headStarts[r] + out->headCounts[r], length = 0;
    PetscInt *columns = out->columns + out->entryStarts[r] + out->entryCounts[r];
    PetscScalar *values = out->values + (columns - out->columns);
    for (int p = 0; p < 2 && parts[p].offsets; p++)
      for (PetscInt k = parts[p].offsets[i]; k < parts[p].offsets[i + 1]; k++) {
        columns[length] = (p ? ghostNumbers : numbers)[parts[p].columns[k]];
        values[length++] = parts[p].values[k];
      }
    if (length <= SHORT_ROW) SortShortRow(length, columns, values);
    else PetscCall(PetscSortIntWithScalarArray(length, columns, values));
    head[0] = numbers[i];
    head[1] = length;
    out->headCounts[r] += 2;
    out->entryCounts[r] += (int)length;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Exchange(const BJDSpace *space, const Parcel *out, BJDArena *arena,
                               Parcel *in)
{
  BJDContext *context = space->context;
  const MPI_Comm comm = context->comm;

  PetscFunctionBegin;
  PetscCall(CreateCounts(context->ranks, arena, in));
  PetscCallMPI(MPI_Alltoall(out->headCounts, 1, MPI_INT, in->headCounts, 1, MPI_INT, comm));
  PetscCallMPI(MPI_Alltoall(out->entryCounts, 1, MPI_INT, in->entryCounts, 1, MPI_INT, comm));
  PetscCall(Reserve(context->ranks, arena, in));
  PetscCallMPI(MPI_Alltoallv(out->heads, out->headCounts, out->headStarts, MPIU_INT, in->heads,
                             in->headCounts, in->headStarts, MPIU_INT, comm));
  PetscCallMPI(MPI_Alltoallv(out->columns, out->entryCounts, out->entryStarts, MPIU_INT,
                             in->columns, in->entryCounts, in->entryStarts, MPIU_INT, comm));
  PetscCallMPI(MPI_Alltoallv(out->values, out->entryCounts, out->entryStarts, MPIU_SCALAR,
                             in->values, in->entryCounts, in->entryStarts, MPIU_SCALAR, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Index 0 is the diagonal block and 1 the rest, which keeps its global column numbers. */
static PetscErrorCode Unpack(const Parcel *in, PetscLayout layout, Mat *mat)
{
  const PetscInt rows = layout->n, first = layout->rstart, end = layout->rend;
  size_t room[2] = {0};
  BJDNewRows *made;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < in->entries; k++)
    room[in->columns[k] < first || in->columns[k] >= end]++;
  PetscCall(BJDNewRowsCreate(rows, room, &made));
  PetscInt *const *offsets = made->offsets, *const *columns = made->columns;
  PetscScalar *const *values = made->values;
  for (PetscInt i = 0, k = 0; i < rows; i++) {
    const PetscInt row = in->heads[2 * i] - first, length = in->heads[2 * i + 1];
    PetscInt outside = 0;
    for (const PetscInt stop = k + length; k < stop; k++)
      outside += (in->columns[k] < first) | (in->columns[k] >= end);
    offsets[0][row + 1] = length - outside;
    offsets[1][row + 1] = outside;
  }
  for (int p = 0; p < 2; p++)
    for (PetscInt i = 0; i < rows; i++) offsets[p][i + 1] += offsets[p][i];
  for (PetscInt i = 0, k = 0; i < rows; i++) {
    const PetscInt row = in->heads[2 * i] - first;
    PetscInt inside = offsets[0][row], outside = offsets[1][row];
    for (const PetscInt stop = k + in->heads[2 * i + 1]; k < stop; k++) {
      const PetscInt column = in->columns[k];
      if (column >= first && column < end)
        columns[0][inside] = column - first, values[0][inside++] = in->values[k];
      else columns[1][outside] = column, values[1][outside++] = in->values[k];
    }
  }
  PetscCall(BJDNewRowsFinish(layout->comm, rows, rows, &made, mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorPermute(const BJDOperator *op, const PetscInt numbers[],
                                  PetscLayout layout, Mat *permuted)
{
  BJDArena sent = NULL, received = NULL;
  Parcel out, in;

  PetscFunctionBegin;
  PetscCall(Pack(op, numbers, layout, &sent, &out));
  in = out;
  if (op->space->context->ranks > 1) {
    PetscCall(Exchange(op->space, &out, &received, &in));
    PetscCall(BJDArenaRewind(&sent, NULL));
  }
  PetscCall(Unpack(&in, layout, permuted));
  PetscCall(BJDArenaRewind(&sent, NULL));
  PetscCall(BJDArenaRewind(&received, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
