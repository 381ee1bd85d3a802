#include "precond/multigrid/modes.h"
#include "base/tuning.h"
#include "block/host_rows.h"
#include "block/rows.h"
#include "precond/multigrid/components.h"

/* trial: of a row's moduli; of the rows */
static const double balancedRow = 1e-2, balancedShare = 0.4;
enum { NUMBERING_SAMPLES = 256 }; /* trial */

enum { MOST_COMPONENTS = 6 };

static PetscInt ComponentOf(BJDNumbering numbering, PetscInt size, PetscInt row)
{
  return numbering.byComponent ? row / (size / numbering.components) : row % numbering.components;
}

static PetscInt NodeOf(BJDNumbering numbering, PetscInt size, PetscInt row)
{
  return numbering.byComponent ? row % (size / numbering.components) : row / numbering.components;
}

/* Away from the supports, a translation takes no force: the entries of each component cancel. A row
   that sees only one component says nothing for a numbering with several. */
static bool IsBalanced(const BJDHostRows *a, PetscInt *const numbers[2], PetscInt size,
                       BJDNumbering numbering, PetscInt row)
{
  PetscScalar sums[MOST_COMPONENTS] = {0};
  double diagonal = 0, foreign = 0, excess = 0;
  const PetscInt own = ComponentOf(numbering, size, numbers[0][row]);

  for (int p = 0; p < 2 && a->parts[p].offsets; p++)
    for (PetscInt k = a->parts[p].offsets[row]; k < a->parts[p].offsets[row + 1]; k++) {
      const PetscInt component = ComponentOf(numbering, size, numbers[p][a->parts[p].columns[k]]);
      const PetscScalar value = a->parts[p].values[k];
      sums[component] += value;
      if (!p && a->parts[p].columns[k] == row) diagonal = PetscRealPart(value);
      if (component != own) foreign += PetscAbsScalar(value);
    }
  for (PetscInt c = 0; c < numbering.components; c++) excess += PetscAbsScalar(sums[c]);
  return excess < balancedRow * diagonal &&
         (numbering.components == 1 || foreign > balancedRow * diagonal);
}

PetscErrorCode BJDFindNumbering(const BJDOperator *A, PetscInt blockSize, BJDNumbering *numbering)
{
  /* Of those that fit, the last is taken. */
  static const BJDNumbering usual[] = {{1, PETSC_FALSE, PETSC_TRUE},
                                       {2, PETSC_TRUE, PETSC_TRUE},
                                       {2, PETSC_FALSE, PETSC_TRUE},
                                       {3, PETSC_TRUE, PETSC_TRUE},
                                       {3, PETSC_FALSE, PETSC_TRUE}};
  enum { COUNT = PETSC_STATIC_ARRAY_LENGTH(usual) };
  const BJDSpace *space = A->space;
  const PetscInt size = space->globalRows, samples = PetscMin(space->rows, NUMBERING_SAMPLES);
  double votes[COUNT + 1] = {[COUNT] = (double)samples};
  BJDArena scratch = NULL;
  PetscInt *numbers[2];
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(A->aij, &a));
  PetscCall(BJDUserNumbers(A, &scratch, &numbers[0], &numbers[1]));
  for (PetscInt k = 0; k < samples; k++) {
    const PetscInt row = BJDSamplePlace(k, space->rows);
    for (int h = 0; h < COUNT; h++)
      votes[h] += size % usual[h].components == 0 && IsBalanced(&a, numbers, size, usual[h], row);
  }
  PetscCall(BJDArenaRewind(&scratch, NULL));
  PetscCall(BJDReduce(space->context, votes, COUNT + 1, MPI_SUM));
  *numbering = (BJDNumbering){.components = blockSize <= BJD_MAX_MODES ? blockSize : 1};
  for (int h = 0; h < COUNT; h++)
    if (votes[h] > balancedShare * votes[COUNT]) *numbering = usual[h];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDModesCreate(const BJDOperator *A, const BJDOperator *B, BJDNumbering numbering,
                              PetscBool constants, const double units[], BJDBlock given,
                              BJDModes *modes)
{
  const BJDSpace *space = A->space;
  const PetscInt rows = space->rows;
  PetscInt *keys, *sorted, *labels, labelled = 0;
  PetscScalar *columns;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(rows, &labels));
  if (constants && numbering.components == 1 && B)
    PetscCall(BJDFindDirections(A, B, MOST_COMPONENTS, &labelled, labels));
  const PetscInt first = !constants ? 0 : labelled ? labelled : numbering.components;
  given.width = PetscMin(given.width, BJD_MAX_MODES - first);
  *modes = (BJDModes){.count = first + given.width};
  PetscCall(PetscMalloc1(rows, &modes->nodes));
  PetscCall(PetscCalloc1((size_t)rows * modes->count, &modes->vectors));
  PetscCall(PetscMalloc3(rows, &keys, rows, &sorted, (size_t)rows * given.width, &columns));
  if (given.width) PetscCall(BJDBlockToHost(given, columns));
  for (PetscInt i = 0; i < rows; i++) {
    const PetscInt number = space->userNumbers ? space->userNumbers[i] : space->firstRow + i;
    PetscScalar *row = modes->vectors + (size_t)i * modes->count;
    if (!labelled) labels[i] = ComponentOf(numbering, space->globalRows, number);
    if (constants && labels[i] >= 0) row[labels[i]] = units ? 1 / units[i] : 1;
    for (PetscInt j = 0; j < given.width; j++) row[first + j] = columns[(size_t)j * rows + i];
    keys[i] = NodeOf(numbering, space->globalRows, number);
    sorted[i] = i;
  }
  /* Nodes are numbered as their first rows come, which keeps neighbours close in memory. */
  PetscCall(PetscIntSortSemiOrderedWithArray(rows, keys, sorted));
  for (PetscInt begin = 0, end; begin < rows; begin = end) {
    PetscInt leader = rows;
    for (end = begin; end < rows && keys[end] == keys[begin]; end++)
      leader = PetscMin(leader, sorted[end]);
    for (PetscInt k = begin; k < end; k++) modes->nodes[sorted[k]] = leader;
  }
  for (PetscInt i = 0; i < rows; i++)
    modes->nodes[i] = modes->nodes[i] == i ? modes->nodeCount++ : modes->nodes[modes->nodes[i]];
  PetscCall(PetscFree(labels));
  PetscCall(PetscFree3(keys, sorted, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDModesDestroy(BJDModes *modes)
{
  PetscCall(PetscFree(modes->nodes));
  return PetscFree(modes->vectors);
}
