#include "precond/combination.h"
#include "base/new_rows.h"
#include "block/host_rows.h"
#include "block/operator.h"

enum { LEAST_SHARED_ENTRIES = 100000 }; /* trial: fewer take about as long as waking the threads */

typedef struct {
  BJDHostRows matrix; /* without parts for the identity, which the shift holds */
  PetscScalar factor;
} Term;

/* The entries of one row of a term that are not merged yet. */
typedef struct {
  const PetscInt *column, *end, *ghosts;
  const PetscScalar *value;
} Cursor;

static Cursor Open(const Term *term, int p, PetscInt row)
{
  const BJDHostPart *part = &term->matrix.parts[p];

  if (!BJDRowLength(part, row)) return (Cursor){0};
  return (Cursor){part->columns + part->offsets[row], part->columns + part->offsets[row + 1],
                  p ? term->matrix.ghosts : NULL, part->values + part->offsets[row]};
}

static PetscInt Column(const Cursor *cursor)
{
  if (cursor->column == cursor->end) return PETSC_MAX_INT;
  return cursor->ghosts ? cursor->ghosts[*cursor->column] : *cursor->column;
}

/* Most rows of a sum have the pattern of the first term, with its diagonal. Returns the place of
   that in such a row, and else -1. */
static PetscInt FindDiagonal(Cursor a, Cursor b, PetscInt i)
{
  const PetscInt length = (PetscInt)(a.end - a.column);

  if (b.column &&
      (b.end - b.column != length || memcmp(a.column, b.column, length * sizeof *a.column)))
    return -1;
  for (PetscInt k = 0; k < length; k++)
    if (a.column[k] == i) return k;
  return -1;
}

/* Returns the length of row i in part p, and fills it in unless `columns` is NULL. */
static PetscInt MergeRow(const Term terms[2], PetscScalar shift, int p, PetscInt i,
                         PetscInt columns[], PetscScalar *restrict values)
{
  Cursor a = Open(&terms[0], p, i), b = Open(&terms[1], p, i);
  const PetscScalar ofA = terms[0].factor, ofB = terms[1].factor;
  const PetscInt place = p ? -1 : FindDiagonal(a, b, i);
  PetscInt count = place < 0 ? 0 : (PetscInt)(a.end - a.column);

  if (count && columns) {
    memcpy(columns, a.column, count * sizeof *columns);
    for (PetscInt k = 0; k < count; k++) values[k] = ofA * a.value[k];
    values[place] += shift;
    for (PetscInt k = 0; b.column && k < count; k++) values[k] += ofB * b.value[k];
  }
  for (PetscInt diagonal = p ? PETSC_MAX_INT : i; place < 0; count++) {
    const PetscInt inA = Column(&a), inB = Column(&b),
                   column = PetscMin(PetscMin(inA, inB), diagonal);
    PetscScalar value = 0;
    if (column == PETSC_MAX_INT) break;
    if (column == diagonal) value = shift, diagonal = PETSC_MAX_INT;
    if (column == inA) value += ofA * *a.value++, a.column++;
    if (column == inB) value += ofB * *b.value++, b.column++;
    if (columns) columns[count] = column, values[count] = value;
  }
  return count;
}

/* The lengths come first, so that threads can fill the rows: fresh pages cost most of the time. */
static void Merge(const Term terms[2], PetscScalar shift, int p, int threads, BJDNewRows *sum)
{
  const PetscInt rows = terms->matrix.rows;
  PetscInt *offsets = sum->offsets[p];

#pragma omp parallel for num_threads(threads)
  for (PetscInt i = 0; i < rows; i++) offsets[i + 1] = MergeRow(terms, shift, p, i, NULL, NULL);
  for (PetscInt i = 0; i < rows; i++) offsets[i + 1] += offsets[i];
#pragma omp parallel for num_threads(threads)
  for (PetscInt i = 0; i < rows; i++)
    MergeRow(terms, shift, p, i, sum->columns[p] + offsets[i], sum->values[p] + offsets[i]);
}

static PetscErrorCode Lift(Mat matrix, PetscReal lift)
{
  PetscScalar *entries;
  PetscInt rows;
  double *sums;
  Vec diagonal;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(matrix, &rows, NULL));
  PetscCall(PetscMalloc1(rows, &sums));
  PetscCall(MatCreateVecs(matrix, &diagonal, NULL));
  PetscCall(VecGetArray(diagonal, &entries));
  PetscCall(BJDMatGetRowData(matrix, entries, sums));
  for (PetscInt i = 0; i < rows; i++)
    entries[i] +=
        sums[i] == 0 ? 1 : lift * (entries[i] != 0 ? PetscAbsScalar(entries[i]) : sums[i]);
  PetscCall(VecRestoreArray(diagonal, &entries));
  PetscCall(MatDiagonalSet(matrix, diagonal, INSERT_VALUES));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(PetscFree(sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCombinationAssemble(const BJDContext *context, BJDCombination sum, Mat *matrix)
{
  const Mat model = sum.A ? sum.A : sum.B;
  const PetscScalar shift = (sum.A ? 0 : sum.ofA) + (sum.B ? 0 : sum.ofB);
  Term terms[2] = {{.factor = sum.A ? sum.ofA : sum.ofB}, {.factor = sum.ofB}};
  PetscInt blockSize;
  MatNullSpace modes;
  BJDNewRows *merged;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(model, &terms[0].matrix));
  if (sum.A && sum.B) PetscCall(BJDMatGetHostRows(sum.B, &terms[1].matrix));
  const PetscInt rows = terms[0].matrix.rows;
  size_t room[2] = {rows, 0};
  for (int k = 0; k < 4; k++) {
    const BJDHostPart *part = &terms[k / 2].matrix.parts[k % 2];
    if (part->offsets) room[k % 2] += part->offsets[rows];
  }
  PetscCheck(PetscMax(room[0], room[1]) < (size_t)PETSC_MAX_INT, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "One rank would hold more than 2^31 nonzeros of A - shift B: use more ranks");
  PetscCall(BJDNewRowsCreate(rows, room, &merged));
  for (int p = 0; p < 2; p++)
    Merge(terms, shift, p, room[p] < LEAST_SHARED_ENTRIES ? 1 : context->threads, merged);
  PetscCall(BJDNewRowsFinish(PetscObjectComm((PetscObject)model), rows, rows, &merged, matrix));
  PetscCall(MatGetBlockSize(model, &blockSize));
  PetscCall(MatSetBlockSize(*matrix, blockSize));
  if (sum.lift != 0) PetscCall(Lift(*matrix, sum.lift));
  PetscCall(MatGetNearNullSpace(model, &modes)); /* for multigrid */
  PetscCall(MatSetNearNullSpace(*matrix, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
