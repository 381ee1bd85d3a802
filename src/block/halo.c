#include "block/halo.h"
#include <petscsf.h>
#if defined(OPEN_MPI)
#include <mpi-ext.h>
#endif

enum { WIDEST_ROW = BJD_PANEL_WIDTH * sizeof(double), ROW_SIZES = 6 };

typedef struct {
  PetscMPIInt rank;
  PetscInt offset, count; /* rows of the send or receive buffer */
  PetscInt run;           /* to send: the first row if they are consecutive, else -1 */
} Message;

struct BJDHalo {
  BJDContext *context;
  PetscSF graph;
  PetscInt sendCount, receiveCount, sentRows, ghostRows;
  Message *sends, *receives;
  MPI_Request *requests;
  int32_t *sendList;
  char *sendBuffer, *ghostBuffer;   /* in the back end's memory */
  char *sendStaging, *ghostStaging; /* on the host, if MPI cannot read that */

  BJDPanel ghosts;
  MPI_Datatype
      rowTypes[ROW_SIZES]; /* of 4, 8, ... bytes: messages count rows, and so never overflow */
};

static PetscBool MpiReadsDeviceMemory(void)
{
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return (PetscBool)MPIX_Query_cuda_support();
#else
  return PETSC_FALSE;
#endif
}

static PetscErrorCode ListMessages(BJDHalo *halo)
{
  BJDContext *context = halo->context;
  const PetscMPIInt *owners, *readers;
  const PetscInt *ownerOffsets, *readerOffsets, *rows;
  BJDSFRankCount ownerCount, readerCount;
  int32_t *list;

  PetscFunctionBegin;
  PetscCall(PetscSFGetRootRanks(halo->graph, &ownerCount, &owners, &ownerOffsets, NULL, NULL));
  PetscCall(PetscSFGetLeafRanks(halo->graph, &readerCount, &readers, &readerOffsets, &rows));
  halo->receiveCount = ownerCount;
  halo->sendCount = readerCount;
  halo->sentRows = readerCount ? readerOffsets[readerCount] : 0;
  PetscCall(PetscMalloc3(ownerCount, &halo->receives, readerCount, &halo->sends,
                         ownerCount + readerCount, &halo->requests));
  /* Ghosts ascend, so those of one owner follow those of all lower ranks. */
  for (PetscInt i = 0; i < ownerCount; i++) {
    halo->receives[i] =
        (Message){.rank = owners[i], .count = ownerOffsets[i + 1] - ownerOffsets[i]};
    for (PetscInt k = 0; k < ownerCount; k++)
      if (owners[k] < owners[i]) halo->receives[i].offset += ownerOffsets[k + 1] - ownerOffsets[k];
  }
  for (PetscInt i = 0; i < readerCount; i++) {
    const PetscInt offset = readerOffsets[i], count = readerOffsets[i + 1] - offset;
    const PetscBool consecutive = (PetscBool)(rows[offset + count - 1] - rows[offset] == count - 1);
    halo->sends[i] = (Message){.rank = readers[i],
                               .offset = offset,
                               .count = count,
                               .run = consecutive ? rows[offset] : -1};
  }
  const size_t bytes = (size_t)halo->sentRows * sizeof *list;
  PetscCall(PetscMalloc1(halo->sentRows, &list));
  for (PetscInt i = 0; i < halo->sentRows; i++) list[i] = (int32_t)rows[i];
  PetscCall(BJDKernel(context, allocate, bytes + 1, false, (void **)&halo->sendList));
  if (bytes) PetscCall(BJDKernel(context, copy, BJD_COPY_TO_BACKEND, bytes, list, halo->sendList));
  PetscCall(PetscFree(list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t BufferBytes(PetscInt rows)
{
  return ((size_t)rows + 1) * WIDEST_ROW;
}

PetscErrorCode BJDHaloCreate(BJDContext *context, Mat A, PetscInt count, const PetscInt ghosts[],
                             BJDHalo **created)
{
  PetscLayout columns;
  BJDHalo *halo;

  PetscFunctionBegin;
  PetscCall(PetscNew(&halo));
  *created = halo;
  halo->context = context;
  halo->ghostRows = count;
  for (int k = 0; k < ROW_SIZES; k++) {
    PetscCallMPI(MPI_Type_contiguous(4 << k, MPI_BYTE, &halo->rowTypes[k]));
    PetscCallMPI(MPI_Type_commit(&halo->rowTypes[k]));
  }
  PetscCall(MatGetLayouts(A, NULL, &columns));
  PetscCall(PetscSFCreate(PetscObjectComm((PetscObject)A), &halo->graph));
  PetscCall(PetscSFSetType(halo->graph, PETSCSFBASIC));
  PetscCall(PetscSFSetGraphLayout(halo->graph, columns, count, NULL, PETSC_COPY_VALUES, ghosts));
  PetscCall(PetscSFSetUp(halo->graph));
  PetscCall(ListMessages(halo));

  const size_t sendBytes = BufferBytes(halo->sentRows), ghostBytes = BufferBytes(count);
  PetscCall(BJDKernel(context, allocate, sendBytes, false, (void **)&halo->sendBuffer));
  PetscCall(BJDKernel(context, allocate, ghostBytes, false, (void **)&halo->ghostBuffer));
  if (context->kernels->onDevice && !MpiReadsDeviceMemory()) {
    PetscCall(BJDKernel(context, allocate, sendBytes, true, (void **)&halo->sendStaging));
    PetscCall(BJDKernel(context, allocate, ghostBytes, true, (void **)&halo->ghostStaging));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDHaloDestroy(BJDHalo **destroyed)
{
  BJDHalo *halo = *destroyed;

  PetscFunctionBegin;
  if (!halo) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDKernel(halo->context, release, false, halo->sendList));
  PetscCall(BJDKernel(halo->context, release, false, halo->sendBuffer));
  PetscCall(BJDKernel(halo->context, release, false, halo->ghostBuffer));
  PetscCall(BJDKernel(halo->context, release, true, halo->sendStaging));
  PetscCall(BJDKernel(halo->context, release, true, halo->ghostStaging));
  PetscCall(PetscFree3(halo->receives, halo->sends, halo->requests));
  PetscCall(PetscSFDestroy(&halo->graph));
  for (int k = 0; k < ROW_SIZES; k++) PetscCallMPI(MPI_Type_free(&halo->rowTypes[k]));
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t PanelRowBytes(BJDPanel panel)
{
  return (size_t)panel.stride * BJDRealBytes((PetscBool)panel.single);
}

static MPI_Datatype RowType(const BJDHalo *halo, BJDPanel packed)
{
  return halo->rowTypes[__builtin_ctzl(PanelRowBytes(packed) / 4)];
}

/* packed has the shape of the message. */
static PetscErrorCode Send(BJDHalo *halo, const Message *m, BJDPanel x, BJDPanel packed,
                           MPI_Request *request)
{
  BJDContext *context = halo->context;
  const size_t rowBytes = PanelRowBytes(packed), offset = (size_t)m->offset * rowBytes;
  const PetscBool inPlace = m->run >= 0 && x.stride == packed.stride;

  PetscFunctionBegin;
  if (inPlace) packed.data = (char *)x.data + (size_t)m->run * rowBytes;
  else packed.data = halo->sendBuffer + offset;
  if (!inPlace)
    PetscCall(BJDKernel(context, gather, (int32_t)m->count, halo->sendList + m->offset, x, packed));
  void *outbox = halo->sendStaging ? halo->sendStaging + offset : packed.data;
  if (halo->sendStaging)
    PetscCall(BJDKernel(context, copy, BJD_COPY_TO_HOST, (size_t)m->count * rowBytes, packed.data,
                        outbox));
  else PetscCall(BJDCheckKernel(context, context->kernels->synchronize(context->backend)));
  PetscCallMPI(
      MPI_Isend(outbox, (int)m->count, RowType(halo, packed), m->rank, 0, context->comm, request));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDHaloBegin(BJDHalo *halo, BJDPanel x)
{
  BJDContext *context = halo->context;
  BJDPanel packed = {.stride = 1, .width = x.width, .single = x.single};
  MPI_Request *request = halo->requests;

  PetscFunctionBegin;
  while (packed.stride < x.width) packed.stride *= 2;
  halo->ghosts = packed;
  halo->ghosts.data = halo->ghostBuffer;
  /* A change of phase would wait for the device. */
  if (!halo->receiveCount && !halo->sendCount) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_COMMUNICATION));
  char *inbox = halo->ghostStaging ? halo->ghostStaging : halo->ghosts.data;
  for (const Message *m = halo->receives; m < halo->receives + halo->receiveCount; m++)
    PetscCallMPI(MPI_Irecv(inbox + (size_t)m->offset * PanelRowBytes(packed), (int)m->count,
                           RowType(halo, packed), m->rank, 0, context->comm, request++));
  for (const Message *m = halo->sends; m < halo->sends + halo->sendCount; m++)
    PetscCall(Send(halo, m, x, packed, request++));

  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDHaloEnd(BJDHalo *halo, BJDPanel *ghosts)
{
  BJDContext *context = halo->context;
  const PetscBool onDevice = (PetscBool)context->kernels->onDevice;

  PetscFunctionBegin;
  /* A change of phase would wait for the device, which is meant to work meanwhile. */
  if (!onDevice) PetscCall(BJDPhaseBegin(context, BJD_PHASE_COMMUNICATION));
  PetscCallMPI(MPI_Waitall((int)(halo->receiveCount + halo->sendCount), halo->requests,
                           MPI_STATUSES_IGNORE));
  if (!onDevice) PetscCall(BJDPhaseEnd(context));
  if (halo->ghostStaging && halo->ghostRows)
    PetscCall(BJDKernel(context, copy, BJD_COPY_TO_BACKEND,
                        (size_t)halo->ghostRows * PanelRowBytes(halo->ghosts), halo->ghostStaging,
                        halo->ghostBuffer));
  *ghosts = halo->ghosts;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDHaloAddToOwners(BJDHalo *halo, const double *ghostValues, double *rowValues)
{
  PetscFunctionBegin;
  PetscCall(PetscSFReduceBegin(halo->graph, MPIU_REAL, ghostValues, rowValues, MPIU_SUM));
  PetscCall(PetscSFReduceEnd(halo->graph, MPIU_REAL, ghostValues, rowValues, MPIU_SUM));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDHaloFetchNumbers(BJDHalo *halo, const PetscInt *ofRows, PetscInt *ofGhosts)
{
  PetscFunctionBegin;
  PetscCall(PetscSFBcastBegin(halo->graph, MPIU_INT, ofRows, ofGhosts, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(halo->graph, MPIU_INT, ofRows, ofGhosts, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
