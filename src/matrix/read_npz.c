/* The body of a SciPy sparse matrix. In rounds the ranks take consecutive runs of its stored
   values, and send the entries to their owners. */
#include "matrix/assembly.h"
#include "matrix/input.h"
#include "matrix/npy.h"

enum { ROUND_VALUES = 1 << 18 };

/* Some consecutive numbers of an array. */
typedef struct {
  const NpyArray *array;
  int64_t first;
  unsigned char *bytes;
} Run;

typedef struct {
  Input *input;
  Run pointers; /* all of them */
  Run values, indices[2];
  int64_t major; /* the row or column that the last value lay in */
  MatrixEntry *entries;
  size_t count;
  Assembly assembly;
} Reader;

/* Collective. */
static PetscErrorCode Fetch(Input *input, int which, int64_t first, int64_t end, Run *run)
{
  const NpyArray *array = &input->header.npz[which];
  const int64_t size = (int64_t)NpyParts(array) * array->type.bytes;

  PetscFunctionBegin;
  run->array = array, run->first = first;
  PetscCall(PetscRealloc((size_t)((end - first) * size) + 1, &run->bytes));
  PetscCall(InputReadRange(input, array->offset + first * size, (size_t)((end - first) * size),
                           run->bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline double Number(const Run *run, int64_t k, int part)
{
  return DecodeNumber(run->array->type,
                      run->bytes + ((k - run->first) * NpyParts(run->array) + part) *
                                       run->array->type.bytes);
}

static bool CheckPointers(const Reader *reader)
{
  const Run *pointers = &reader->pointers;
  const int64_t last = pointers->array->count - 1;
  bool sound = Number(pointers, 0, 0) == 0 &&
               Number(pointers, last, 0) <= (double)reader->input->header.npz[NPZ_DATA].shape[0];

  for (int64_t k = 0; k < last && sound; k++)
    sound = Number(pointers, k, 0) <= Number(pointers, k + 1, 0);
  return sound ||
         FaultSet(&reader->input->fault, 0,
                  "the file is damaged: its index pointers do not ascend from 0 to its entries");
}

/* The row and column of value k, which belongs to that index. False if it is only padding. */
static inline bool Locate(Reader *reader, int64_t k, int64_t index, double place[2])
{
  const FileHeader *header = &reader->input->header;
  const int64_t *shape = reader->values.array->shape;
  const double given = Number(&reader->indices[0], index, 0);

  if (header->npzFormat == NPZ_COO) {
    place[0] = given, place[1] = Number(&reader->indices[1], index, 0);
    return true;
  }
  if (header->npzFormat == NPZ_DIA) {
    place[1] = (double)(k - index * shape[1]), place[0] = place[1] - given;
    return place[0] >= 0 && place[0] < (double)header->rows && place[1] < (double)header->columns;
  }
  const int64_t majors = reader->pointers.array->count - 1;
  while (reader->major < majors && Number(&reader->pointers, reader->major + 1, 0) <= (double)index)
    reader->major++;
  place[header->npzFormat == NPZ_CSC] = (double)reader->major;
  place[header->npzFormat != NPZ_CSC] = given;
  if (header->npzFormat == NPZ_BSR) {
    const int64_t line = k / shape[2] % shape[1];
    place[0] = place[0] * (double)shape[1] + (double)line;
    place[1] = place[1] * (double)shape[2] + (double)(k % shape[2]);
  }
  return reader->major < majors;
}

static inline bool Take(Reader *reader, int64_t k, int64_t index)
{
  Input *input = reader->input;
  const FileHeader *header = &input->header;
  const double real = Number(&reader->values, k, 0),
               imaginary = header->parts == 2 ? Number(&reader->values, k, 1) : 0;
  double place[2];

  if (!Locate(reader, k, index, place) ||
      (header->npzFormat == NPZ_DIA && real == 0 && imaginary == 0))
    return true;
  const char *cause = place[0] < 0 || place[0] >= (double)header->rows || place[1] < 0 ||
                              place[1] >= (double)header->columns
                          ? "an index is out of range"
                      : !isfinite(real) || !isfinite(imaginary)
                          ? "a value is NaN or infinite; all must be finite"
                      : imaginary != 0 && !PetscDefined(USE_COMPLEX) ? COMPLEX_IN_REAL_BUILD
                                                                     : NULL;
  if (cause)
    return FaultSet(&input->fault, 0, "row %.0f, column %.0f (counted from 0): %s", place[0],
                    place[1], cause);
  reader->entries[reader->count++] =
      (MatrixEntry){(PetscInt)place[0], (PetscInt)place[1], (PetscScalar)CMPLX(real, imaginary)};
  return true;
}

static PetscErrorCode ReadRound(Reader *reader, int64_t begin, int64_t end)
{
  Input *input = reader->input;
  const NpzFormat format = input->header.npzFormat;
  const int64_t *shape = input->header.npz[NPZ_DATA].shape, each = shape[1] * shape[2];
  const int64_t first = begin / each, last = (end + each - 1) / each;

  PetscFunctionBegin;
  PetscCall(Fetch(input, NPZ_DATA, begin, end, &reader->values));
  PetscCall(Fetch(input,
                  format == NPZ_COO   ? NPZ_ROW
                  : format == NPZ_DIA ? NPZ_OFFSETS
                                      : NPZ_INDICES,
                  first, last, &reader->indices[0]));
  if (format == NPZ_COO) PetscCall(Fetch(input, NPZ_COL, first, last, &reader->indices[1]));
  reader->count = 0;
  for (int64_t k = begin; k < end && Take(reader, k, each == 1 ? k : k / each);) k++;
  PetscCall(InputRaiseFault(input));
  PetscCall(AssemblyAdd(&reader->assembly, reader->entries, reader->count, MIRROR_NONE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadRounds(Reader *reader)
{
  Input *input = reader->input;
  const FileHeader *header = &input->header;
  const int64_t total = header->entries;

  PetscFunctionBegin;
  if (input->split) FaultSet(&input->fault, 0, "complex vectors need .npy, or -scalar complex");
  if (header->npzFormat <= NPZ_BSR) {
    PetscCall(Fetch(input, NPZ_INDPTR, 0, header->npz[NPZ_INDPTR].count, &reader->pointers));
    (void)CheckPointers(reader);
  }
  PetscCall(InputRaiseFault(input));
  PetscCall(PetscMalloc1(PetscMin(total, ROUND_VALUES), &reader->entries));
  for (int64_t done = 0; done < total; done += (int64_t)ROUND_VALUES * input->size) {
    const int64_t begin = PetscMin(done + (int64_t)ROUND_VALUES * input->rank, total);
    PetscCall(ReadRound(reader, begin, PetscMin(begin + ROUND_VALUES, total)));
    if (input->progress && !input->rank) input->progress((double)done / (double)total);
  }
  PetscCall(AssemblyFinish(&reader->assembly, input->path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadNpzBody(Input *input, LocalCsr *csr)
{
  Reader reader = {.input = input, .assembly.csr = csr};
  Run *const runs[] = {&reader.pointers, &reader.values, &reader.indices[0], &reader.indices[1]};

  PetscFunctionBegin;
  const PetscErrorCode status = ReadRounds(&reader);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(runs); k++) PetscCall(PetscFree(runs[k]->bytes));
  PetscCall(PetscFree(reader.entries));
  PetscCall(AssemblyDestroy(&reader.assembly));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
