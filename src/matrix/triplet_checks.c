/* Triplets carry neither their size nor their first index. These are the ways in which a file may
   mean another matrix than its lines spell, and which show only once all of it is read. */
#include "matrix/input.h"
#include "matrix/market.h"

enum { ROTATIONS = 3 }; /* of a node, which may end a mass matrix with empty rows */

/* The first line as it is written, and the others. */
typedef struct {
  double row, column, value;
  double lastRow, lastColumn, least, lines, onDiagonal;
  bool repeated; /* its place */
} Opening;

/* Of all entries, or of all but the first. Indices are as written. */
enum { LAST_ROW, LAST_COLUMN, MINUS_LEAST, LAST_ON_DIAGONAL, EXTREMES };
enum { LINES, ON_DIAGONAL, REPEATS, SUMS };

static inline void Tally(MatrixEntry entry, MatrixEntry first, PetscInt extremes[], int64_t sums[])
{
  extremes[LAST_ROW] = PetscMax(extremes[LAST_ROW], entry.row + 1);
  extremes[LAST_COLUMN] = PetscMax(extremes[LAST_COLUMN], entry.column + 1);
  extremes[MINUS_LEAST] = PetscMax(extremes[MINUS_LEAST], -1 - PetscMin(entry.row, entry.column));
  if (entry.row == entry.column && entry.value != 0)
    extremes[LAST_ON_DIAGONAL] = PetscMax(extremes[LAST_ON_DIAGONAL], entry.row + 1);
  sums[LINES]++;
  sums[ON_DIAGONAL] += entry.row == entry.column;
  sums[REPEATS] += entry.row == first.row && entry.column == first.column;
}

/* A line of sizes may count one triangle where the file has both, or the other way round. */
static bool CountsEntries(const Opening *first, double number)
{
  const double lines = first->lines, diagonal = first->onDiagonal;
  return number == lines || (number >= first->row - 1 &&
                             (number == 2 * lines - diagonal || 2 * number == lines + diagonal));
}

static bool LooksLikeSizes(const Opening *first, bool hasValue)
{
  const double a = first->row, b = first->column, c = first->value;
  const double last = fmax(first->lastRow, first->lastColumn);

  /* Vertices and edges in either order, or rows and columns. */
  if (!hasValue)
    return (a >= last && (b >= a || CountsEntries(first, b))) || (a > last + 1 && b >= last);
  if (c < 0 || c != floor(c)) return false;
  /* Rows, columns and entries; or vertices, edges and a flag. */
  if (a >= first->lastRow && b >= first->lastColumn && CountsEntries(first, c)) return true;
  if (a >= last && b != a && b >= a - 1 && b == first->lines) return true;
  if (a != b || a < last) return false;
  /* A 0 in the last place is MATLAB's way to give the size, which is one too many counted from 0.
   */
  if (c == 0) return a > last && first->least == 0;
  return c >= a && (first->repeated || first->onDiagonal == 0 ||
                    (a > last && first->onDiagonal < first->lines));
}

/* pandas calls the columns 0, 1 and 2 if they have no names. Many a list of edges begins so too. */
static bool LooksLikeNumberedHeader(const Opening *first, bool hasValue)
{
  if (first->row != 0 || first->column != 1) return false;
  return hasValue ? first->value == 2 : first->repeated || first->least > 0;
}

static void CheckOpening(const Opening *first, const FileHeader *header, Fault *fault)
{
  if (LooksLikeSizes(first, header->parts))
    FaultSet(fault, header->sizeLine + 1,
             "this looks like a line of sizes, which -triplets would take for an entry; remove it, "
             "or move it down if it is one");
  else if (header->table.mayLackHeader && LooksLikeNumberedHeader(first, header->parts))
    FaultSet(fault, header->sizeLine + 1,
             "this may be a header that numbers the columns, as pandas writes it; remove it, or "
             "put the header 'row,col%s' above it if it is an entry",
             header->parts ? ",value" : "");
}

PetscErrorCode SurveyTriplets(Input *input, Triplets *triplets)
{
  const bool holdsFirst = !input->rank && triplets->count;
  PetscInt extremes[EXTREMES] = {-1, -1, -PETSC_MAX_INT, -1};
  int64_t sums[SUMS] = {0};
  MatrixEntry first = holdsFirst ? triplets->entries[0] : (MatrixEntry){0};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, input->comm));
  for (size_t k = holdsFirst; k < triplets->count; k++)
    Tally(triplets->entries[k], first, extremes, sums);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, extremes, EXTREMES, MPIU_INT, MPI_MAX, input->comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, SUMS, MPI_INT64_T, MPI_SUM, input->comm));
  const Opening opening = {.row = (double)first.row + 1,
                           .column = (double)first.column + 1,
                           .value = PetscRealPart(first.value),
                           .lastRow = (double)extremes[LAST_ROW],
                           .lastColumn = (double)extremes[LAST_COLUMN],
                           .least = (double)-extremes[MINUS_LEAST],
                           .lines = (double)sums[LINES],
                           .onDiagonal = (double)sums[ON_DIAGONAL],
                           .repeated = sums[REPEATS] > 0};
  if (sums[LINES]) CheckOpening(&opening, &input->header, &input->fault);
  PetscCall(InputRaiseFault(input));

  Tally(first, first, extremes, sums);
  triplets->leastIndex = -extremes[MINUS_LEAST];
  triplets->firstIndex = PetscMin(triplets->leastIndex, 1);
  triplets->lastIndex = PetscMax(extremes[LAST_ROW], extremes[LAST_COLUMN]);
  triplets->lastRow = extremes[LAST_ROW];
  triplets->lastColumn = extremes[LAST_COLUMN];
  triplets->lastOnDiagonal = extremes[LAST_ON_DIAGONAL];
  triplets->total = sums[LINES];
  triplets->onDiagonal = sums[ON_DIAGONAL];
  triplets->hasValues = input->header.parts;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* B may leave out rows without mass: those of rotations, of multipliers, or of both fixed ends. */
static const char *FindMismatch(const Triplets *a, const Triplets *b)
{
  const bool gapless = b->onDiagonal > b->lastIndex - b->leastIndex;
  const PetscInt rowsLeft = a->lastIndex - b->lastIndex;

  if (a->firstIndex != b->firstIndex &&
      (!b->firstIndex || (b->leastIndex == 1 && !(gapless && rowsLeft == 1))))
    return "one may count from 0 and the other from 1";
  if (rowsLeft < 0 || (rowsLeft > ROTATIONS && gapless && b->leastIndex == a->leastIndex &&
                       a->lastOnDiagonal > b->lastIndex))
    return "their sizes differ";
  return NULL;
}

PetscErrorCode MatchTriplets(MPI_Comm comm, const char *firstName, const Triplets *first,
                             const char *name, Triplets *second)
{
  const char *mismatch = FindMismatch(first, second);

  PetscFunctionBegin;
  PetscCheck(second->hasValues || !first->hasValues || second->onDiagonal == second->total, comm,
             PETSC_ERR_FILE_UNEXPECTED,
             "%s: its lines hold two numbers, and those of %s three; if they are an index and a "
             "value, put the header 'index,value' above them, and else add the values",
             name, firstName);
  PetscCheck(!mismatch, comm, PETSC_ERR_FILE_UNEXPECTED,
             "%s: its indices run from %" PetscInt_FMT " to %" PetscInt_FMT
             ", and those of %s from %" PetscInt_FMT " to %" PetscInt_FMT
             ", so %s; if rows are just empty, add entries of 0 until the two ranges agree",
             name, second->leastIndex, second->lastIndex, firstName, first->leastIndex,
             first->lastIndex, mismatch);
  second->firstIndex = first->firstIndex;
  second->lastIndex = first->lastIndex;
  PetscFunctionReturn(PETSC_SUCCESS);
}
