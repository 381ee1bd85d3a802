/* Matrix Market text in rounds: the ranks take consecutive pieces, parse them, and send the entries
   to their owners. Memory beyond a rank's own rows is that of one piece, and the order of repeated
   entries and the line of a fault do not depend on the number of ranks. */
#include "base/host_memory.h"
#include "matrix/assembly.h"
#include "matrix/ending.h"
#include "matrix/input.h"
#include "matrix/table.h"

enum {
  USUAL_LINE = 4096,
  MOST_PARTS = 32,                 /* of a piece, for threads */
  TEXT_BYTES = 2 * PIECE_BYTES + 2 /* a piece, the byte before, the rest of a line, a line feed */
};

enum { LINES, DATA_LINES, UNFINISHED, TOTALS };

typedef struct {
  Input *input;
  char *buffer, *text;
  size_t length;
  bool unfinished; /* the file goes on after this round */
  int64_t offset;  /* where the next round starts in a shared file */
  MarketPiece piece;
  int64_t lines, dataLines; /* of all earlier rounds */
  int64_t firstInTriangle[2];
  Ending ending;     /* on rank 0 */
  Assembly assembly; /* without a matrix, for triplets */
  Triplets *triplets;
  int threads;
} Reader;

/* Takes the lines that start in bytes [begin, end) of the file. */
static bool ReadOwnLines(Reader *reader, int64_t begin, int64_t end)
{
  const Source *source = &reader->input->source;
  Fault *fault = &reader->input->fault;
  char *const text = reader->buffer + 1;
  const int64_t left = source->size - begin, span = end - begin;
  int64_t have = PetscMin(left, span + USUAL_LINE), first = 0, last = span;

  if (!ReadFileRange(source->fd, begin - 1, (size_t)have + 1, reader->buffer, fault)) return false;
  while (first < span && !StartsLine(text + first)) first++;
  if (first == span) return true;
  for (; last < left; last++) {
    if (last == have) {
      have = PetscMin(left, span + PIECE_BYTES);
      if (last == have) return FaultLongLine(fault, 0);
      if (!ReadFileRange(source->fd, begin + last, (size_t)(have - last), text + last, fault))
        return false;
    }
    if (StartsLine(text + last)) break;
  }
  reader->text = text + first;
  reader->length = (size_t)(last - first);
  return true;
}

static void FetchSharedPiece(Reader *reader)
{
  const Input *input = reader->input;
  const int64_t size = input->source.size;
  const int64_t span = PetscMin(PIECE_BYTES, (size - reader->offset) / input->size + 1);
  const int64_t begin = reader->offset + input->rank * span;

  if (begin < size) (void)ReadOwnLines(reader, begin, PetscMin(begin + span, size));
  reader->offset += input->size * span;
  reader->unfinished = reader->offset < size;
}

static PetscErrorCode FetchStreamedPiece(Reader *reader)
{
  Input *input = reader->input;

  PetscFunctionBegin;
  if (input->rank) {
    MPI_Status status;
    int count;
    PetscCallMPI(
        MPI_Recv(reader->text, PIECE_BYTES, MPI_BYTE, 0, input->tag, input->comm, &status));
    PetscCallMPI(MPI_Get_count(&status, MPI_BYTE, &count));
    reader->length = (size_t)count;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (PetscMPIInt rank = 0; rank < input->size; rank++) {
    const char *text = "";
    size_t length = 0;
    if (!input->fault.found) (void)SourceNextPiece(&input->source, &text, &length, &input->fault);
    EndingAppend(&reader->ending, text, length);
    if (rank) PetscCallMPI(MPI_Send(text, (int)length, MPI_BYTE, rank, input->tag, input->comm));
    else memcpy(reader->text, text, reader->length = length);
  }
  reader->unfinished = !input->source.ended;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool Parse(Reader *reader, int64_t allowed, Fault *fault)
{
  return MarketParsePiece(&reader->input->header, reader->input->split, reader->text,
                          reader->length, allowed, &reader->piece, fault);
}

/* Appends what followed the piece's lines. */
static void Join(const FileHeader *header, MarketPiece part, MarketPiece *piece)
{
  for (size_t k = 0; k < part.count && header->form == FORM_ARRAY; k++)
    part.entries[k].row += (PetscInt)piece->dataLines;
  memmove(piece->entries + piece->count, part.entries, part.count * sizeof *part.entries);
  if (!piece->firstBelow && part.firstBelow) piece->firstBelow = piece->lines + part.firstBelow;
  if (!piece->firstAbove && part.firstAbove) piece->firstAbove = piece->lines + part.firstAbove;
  piece->count += part.count;
  piece->lines += part.lines;
  piece->dataLines += part.dataLines;
}

/* Returns false if that does not pay, or finds a fault, whose line only Parse() can tell. */
static bool ParseOnThreads(Reader *reader, int64_t allowed)
{
  const Input *input = reader->input;
  const size_t length = reader->length;
  const int count =
      PetscMin(LocalCsrParts(&(LocalCsr){.threads = reader->threads}, length), MOST_PARTS);
  size_t cuts[MOST_PARTS + 1] = {0};
  MarketPiece parts[MOST_PARTS];
  bool sound = true;

  if (count == 1) return false;
  for (int p = 1; p <= count; p++) {
    cuts[p] = PetscMax(cuts[p - 1], length * (size_t)p / (size_t)count);
    while (cuts[p] < length && !StartsLine(reader->text + cuts[p])) cuts[p]++;
  }
#pragma omp parallel for num_threads(count) reduction(&& : sound)
  for (int p = 0; p < count; p++) {
    MarketPiece part = {.entries = reader->piece.entries + cuts[p] / 2 + p};
    sound = MarketParsePiece(&input->header, input->split, reader->text + cuts[p],
                             cuts[p + 1] - cuts[p], allowed, &part, &(Fault){0}) &&
            sound;
    parts[p] = part;
  }
  reader->piece = parts[0];
  for (int p = 1; p < count && sound; p++) Join(&input->header, parts[p], &reader->piece);
  return sound && reader->piece.dataLines <= allowed;
}

/* Mirroring a file that has both triangles would silently double their entries. */
static PetscErrorCode CheckOneTriangle(Reader *reader, int64_t linesBefore)
{
  Input *input = reader->input;
  const int64_t own[2] = {reader->piece.firstBelow, reader->piece.firstAbove};
  int64_t *first = reader->firstInTriangle;

  PetscFunctionBegin;
  for (int side = 0; side < 2; side++)
    if (own[side]) first[side] = PetscMin(first[side], linesBefore + own[side]);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, first, 2, MPI_INT64_T, MPI_MIN, input->comm));
  const int later = first[1] > first[0];
  if (first[later] == INT64_MAX) PetscFunctionReturn(PETSC_SUCCESS);
  FaultSet(&input->fault, first[later],
           "entries in both triangles (line %" PRId64 " is %s the diagonal), but a symmetric, "
           "skew-symmetric or Hermitian file stores one; if it holds the whole matrix, write "
           "general in the banner",
           first[!later], later ? "below" : "above");
  PetscCall(InputRaiseFault(input));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hold(const MarketPiece *piece, Triplets *held)
{
  PetscFunctionBegin;
  PetscCall(PetscRealloc((held->count + piece->count + 1) * sizeof *held->entries, &held->entries));
  PetscCall(PetscRealloc((held->rounds + 1) * sizeof *held->roundEnds, &held->roundEnds));
  BJDAskForHugePages(held->entries, (held->count + piece->count + 1) * sizeof *held->entries);
  PetscCall(PetscArraycpy(held->entries + held->count, piece->entries, piece->count));
  held->roundEnds[held->rounds++] = held->count += piece->count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadRound(Reader *reader)
{
  Input *input = reader->input;
  const FileHeader *header = &input->header;
  MarketPiece *piece = &reader->piece;
  int64_t through[TOTALS], all[TOTALS];

  PetscFunctionBegin;
  reader->text = reader->buffer;
  reader->length = 0;
  reader->unfinished = false;
  if (input->shared) FetchSharedPiece(reader);
  else PetscCall(FetchStreamedPiece(reader));
  reader->text[reader->length] = '\n';
  if (header->table.fields) TableRespell(&header->table, reader->text, reader->length);
  const int64_t allowed = header->entries - reader->dataLines;
  if (!ParseOnThreads(reader, allowed)) (void)Parse(reader, allowed, &input->fault);

  /* A rank that stopped at a fault spoils the counts of later ranks only, and its fault wins. */
  const int64_t own[TOTALS] = {piece->lines, piece->dataLines, reader->unfinished};
  PetscCallMPI(MPI_Scan(own, through, TOTALS, MPI_INT64_T, MPI_SUM, input->comm));
  PetscCallMPI(MPI_Allreduce(own, all, TOTALS, MPI_INT64_T, MPI_SUM, input->comm));
  const int64_t linesBefore = reader->lines + through[LINES] - own[LINES];
  const int64_t dataBefore = reader->dataLines + through[DATA_LINES] - own[DATA_LINES];
  if (dataBefore + piece->dataLines > header->entries) {
    input->fault = (Fault){0};
    (void)Parse(reader, header->entries - dataBefore, &input->fault); /* finds the line */
  }
  if (input->fault.line) input->fault.line += linesBefore;
  PetscCall(InputRaiseFault(input));
  if (header->mirror) PetscCall(CheckOneTriangle(reader, linesBefore));

  if (header->form == FORM_ARRAY) MarketPlaceArray(header, input->split, dataBefore, piece);
  PetscCall(header->triplets
                ? Hold(piece, reader->triplets)
                : AssemblyAdd(&reader->assembly, piece->entries, piece->count, header->mirror));
  reader->lines += all[LINES];
  reader->dataLines += all[DATA_LINES];
  reader->unfinished = all[UNFINISHED] > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool CheckEnding(Reader *reader)
{
  Input *input = reader->input;
  Ending *ending = &reader->ending;
  const int64_t size = input->source.size;

  if (input->shared) {
    const int64_t length = PetscMin(size - input->header.dataOffset, ENDING_BYTES);
    ending->length = (size_t)length;
    if (!ReadFileRange(input->source.fd, size - length, ending->length, ending->text,
                       &input->fault))
      return false;
  }
  return EndingCheck(ending, reader->lines, &input->fault);
}

static PetscErrorCode ReadRounds(Reader *reader)
{
  Input *input = reader->input;
  const FileHeader *header = &input->header;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(TEXT_BYTES + TEXT_PADDING, &reader->buffer));
  PetscCall(PetscMalloc1(TEXT_BYTES / 2 + MOST_PARTS, &reader->piece.entries));
  do {
    PetscCall(ReadRound(reader));
    if (input->progress && !input->rank && header->entries &&
        (!header->triplets || input->source.plain))
      input->progress(header->triplets ? (double)input->source.offset / (double)input->source.size
                                       : (double)reader->dataLines / (double)header->entries);
  } while (reader->unfinished);
  if (reader->dataLines < header->entries && header->bare)
    FaultSet(&input->fault, reader->lines,
             "too few values: the file ends after %" PRId64 ", and the matrix has %" PRId64
             " rows; the first value is in line %" PRId64,
             reader->dataLines, header->rows, header->sizeLine + 1);
  else if (reader->dataLines < header->entries && !header->triplets)
    FaultSet(&input->fault, reader->lines,
             "too few entries: the file ends after %" PRId64 ", and line %" PRId64
             " declares %" PRId64,
             reader->dataLines, header->sizeLine, header->entries);
  if (!input->rank && header->parts) (void)CheckEnding(reader);
  PetscCall(InputRaiseFault(input));
  if (!header->triplets) PetscCall(AssemblyFinish(&reader->assembly, input->path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Read(Input *input, int threads, LocalCsr *csr, Triplets *triplets)
{
  Reader reader = {.input = input,
                   .offset = input->header.dataOffset,
                   .lines = input->header.sizeLine,
                   .firstInTriangle = {INT64_MAX, INT64_MAX},
                   .assembly.csr = csr,
                   .triplets = triplets,
                   .threads = threads};

  PetscFunctionBegin;
  const PetscErrorCode status = ReadRounds(&reader);
  PetscCall(PetscFree(reader.buffer));
  PetscCall(PetscFree(reader.piece.entries));
  PetscCall(AssemblyDestroy(&reader.assembly));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadMarketBody(Input *input, LocalCsr *csr)
{
  return Read(input, csr->threads, csr, NULL);
}

PetscErrorCode ReadTripletsBody(Input *input, Triplets *triplets)
{
  int threads;

  PetscCall(LocalCsrCountThreads(input->comm, &threads));
  return Read(input, threads, NULL, triplets);
}
