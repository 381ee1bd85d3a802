#include "block/halo.h"
#include "block/mailbox.h"

#include <petscsf.h>
#if defined(OPEN_MPI)
#include <mpi-ext.h>
#endif

enum { WIDEST_ROW = BJD_PANEL_WIDTH * sizeof(double), ROWS_WORTH_A_MAILBOX = 1000 };

typedef struct {
  PetscMPIInt rank;
  PetscInt offset, count; /* rows of the send or receive buffer */
  PetscInt run;           /* to send: the first row if they are consecutive, else -1 */
  char *mailbox;          /* the other rank's, if it is on this node; the message is then empty */
  PetscInt place[2]; /* to send: the offset in that rank's ghosts, and the count of all of them */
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
  /* Serves as two ghost buffers in turn. A neighbour that writes into one has had this rank's last
   * message, which was sent after that one was read. */
  BJDMailbox *mailbox;
  PetscInt turn;
  BJDPanel ghosts;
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
  return (size_t)(rows + 1) * WIDEST_ROW;
}

static PetscBool HearsFromAllReaders(const BJDHalo *halo)
{
  PetscInt heard = 0;

  for (const Message *send = halo->sends; send < halo->sends + halo->sendCount; send++)
    for (PetscInt i = 0; i < halo->receiveCount; i++) heard += halo->receives[i].rank == send->rank;
  return (PetscBool)(heard == halo->sendCount);
}

static PetscErrorCode OpenMailbox(BJDHalo *halo)
{
  BJDContext *context = halo->context;
  PetscBool large = (PetscBool)(halo->ghostRows >= ROWS_WORTH_A_MAILBOX);
  MPI_Request *request = halo->requests;

  PetscFunctionBegin;
  PetscCall(BJDAny(context, &large));
  if (!large) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDMailboxCreate(context,
                             (PetscBool)(!context->kernels->onDevice && HearsFromAllReaders(halo)),
                             2 * BufferBytes(halo->ghostRows), &halo->mailbox));
  if (!halo->mailbox) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDMailboxFind(halo->mailbox, context->rank, &halo->ghostBuffer));
  for (Message *m = halo->sends; m < halo->sends + halo->sendCount; m++) {
    PetscCall(BJDMailboxFind(halo->mailbox, m->rank, &m->mailbox));
    if (m->mailbox)
      PetscCallMPI(MPI_Irecv(m->place, 2, MPIU_INT, m->rank, 0, context->comm, request++));
  }
  for (Message *m = halo->receives; m < halo->receives + halo->receiveCount; m++) {
    PetscCall(BJDMailboxFind(halo->mailbox, m->rank, &m->mailbox));
    m->place[0] = m->offset, m->place[1] = halo->ghostRows;
    if (m->mailbox)
      PetscCallMPI(MPI_Isend(m->place, 2, MPIU_INT, m->rank, 0, context->comm, request++));
  }
  PetscCallMPI(MPI_Waitall((int)(request - halo->requests), halo->requests, MPI_STATUSES_IGNORE));
  PetscFunctionReturn(PETSC_SUCCESS);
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
  PetscCall(MatGetLayouts(A, NULL, &columns));
  PetscCall(PetscSFCreate(PetscObjectComm((PetscObject)A), &halo->graph));
  PetscCall(PetscSFSetType(halo->graph, PETSCSFBASIC));
  PetscCall(PetscSFSetGraphLayout(halo->graph, columns, count, NULL, PETSC_COPY_VALUES, ghosts));
  PetscCall(PetscSFSetUp(halo->graph));
  PetscCall(ListMessages(halo));
  PetscCall(OpenMailbox(halo));

  const size_t sendBytes = BufferBytes(halo->sentRows), ghostBytes = BufferBytes(count);
  PetscCall(BJDKernel(context, allocate, sendBytes, false, (void **)&halo->sendBuffer));
  if (!halo->mailbox)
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
  if (!halo->mailbox) PetscCall(BJDKernel(halo->context, release, false, halo->ghostBuffer));
  PetscCall(BJDMailboxDestroy(&halo->mailbox));
  PetscCall(BJDKernel(halo->context, release, true, halo->sendStaging));
  PetscCall(BJDKernel(halo->context, release, true, halo->ghostStaging));
  PetscCall(PetscFree3(halo->receives, halo->sends, halo->requests));
  PetscCall(PetscSFDestroy(&halo->graph));
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t PanelRowBytes(BJDPanel panel)
{
  return (size_t)panel.stride * BJDRealBytes((PetscBool)panel.single);
}

/* packed has the shape of the message. */
static PetscErrorCode Send(BJDHalo *halo, const Message *m, BJDPanel x, BJDPanel packed,
                           MPI_Request *request)
{
  BJDContext *context = halo->context;
  const size_t rowBytes = PanelRowBytes(packed), offset = (size_t)m->offset * rowBytes;
  const PetscBool inPlace = (PetscBool)(!m->mailbox && m->run >= 0 && x.stride == packed.stride);

  PetscFunctionBegin;
  if (m->mailbox)
    packed.data =
        m->mailbox + (size_t)halo->turn * BufferBytes(m->place[1]) + (size_t)m->place[0] * rowBytes;
  else if (inPlace) packed.data = (char *)x.data + (size_t)m->run * rowBytes;
  else packed.data = halo->sendBuffer + offset;
  if (!inPlace)
    PetscCall(BJDKernel(context, gather, (int32_t)m->count, halo->sendList + m->offset, x, packed));
  void *outbox = halo->sendStaging ? halo->sendStaging + offset : packed.data;
  if (halo->sendStaging)
    PetscCall(BJDKernel(context, copy, BJD_COPY_TO_HOST, (size_t)m->count * rowBytes, packed.data,
                        outbox));
  else if (m->mailbox) PetscCall(BJDMailboxSynchronize(halo->mailbox));
  else PetscCall(BJDCheckKernel(context, context->kernels->synchronize(context->backend)));
  PetscCallMPI(MPI_Isend(outbox, m->mailbox ? 0 : (int)m->count * packed.stride,
                         x.single ? MPI_FLOAT : MPI_DOUBLE, m->rank, 0, context->comm, request));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDHaloBegin(BJDHalo *halo, BJDPanel x)
{
  BJDContext *context = halo->context;
  BJDPanel packed = {.stride = 1, .width = x.width, .single = x.single};
  MPI_Request *request = halo->requests;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_COMMUNICATION));
  while (packed.stride < x.width) packed.stride *= 2;
  if (halo->mailbox) halo->turn = 1 - halo->turn;
  halo->ghosts = packed;
  halo->ghosts.data = halo->ghostBuffer + (size_t)halo->turn * BufferBytes(halo->ghostRows);
  char *inbox = halo->ghostStaging ? halo->ghostStaging : halo->ghosts.data;
  for (const Message *m = halo->receives; m < halo->receives + halo->receiveCount; m++)
    PetscCallMPI(MPI_Irecv(inbox + (size_t)m->offset * PanelRowBytes(packed),
                           m->mailbox ? 0 : (int)m->count * packed.stride,
                           x.single ? MPI_FLOAT : MPI_DOUBLE, m->rank, 0, context->comm,
                           request++));
  for (const Message *m = halo->sends; m < halo->sends + halo->sendCount; m++)
    PetscCall(Send(halo, m, x, packed, request++));
  context->account.haloExchanges++;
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
  if (halo->mailbox) PetscCall(BJDMailboxSynchronize(halo->mailbox));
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
