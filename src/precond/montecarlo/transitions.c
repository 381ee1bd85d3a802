/* From the rows of a matrix to the moves of a random walk. */
#include "precond/montecarlo/montecarlo.h"

PetscErrorCode BJDMatFetchRows(Mat aij, IS rows, Mat *fetched)
{
  PetscMPIInt ranks;
  PetscInt size, count;
  Mat *parts;
  IS all;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)aij), &ranks));
  PetscCall(MatGetSize(aij, NULL, &size));
  PetscCall(ISGetLocalSize(rows, &count));
  if (ranks == 1 && count == size) {
    PetscCall(PetscObjectReference((PetscObject)aij));
    *fetched = aij;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(ISCreateStride(PETSC_COMM_SELF, size, 0, 1, &all));
  PetscCall(MatCreateSubMatrices(aij, 1, &rows, &all, MAT_INITIAL_MATRIX, &parts));
  PetscCall(MatDuplicate(parts[0], MAT_COPY_VALUES, fetched));
  PetscCall(MatDestroySubMatrices(1, &parts));
  PetscCall(ISDestroy(&all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The alias method. shares[k] is count times the probability of move k. Each cell below 1 is topped
   up from one above, which may thereby fall below 1 itself. `order` lists the cells below 1 from
   its front and the others from its back. */
static void BuildAliases(int32_t first, int32_t count, double shares[], int32_t order[],
                         BJDTransition moves[])
{
  int32_t small = 0, large = count;

  for (int32_t k = 0; k < count; k++) {
    order[shares[k] < 1 ? small++ : --large] = k;
    moves[k].threshold = UINT32_MAX;
    moves[k].alias = first + k;
  }
  for (int32_t next = 0; next < large && large < count; next++) {
    const int32_t poor = order[next], rich = order[large];
    moves[poor].threshold = (uint32_t)(0x1p32 * PetscMax(shares[poor], 0));
    moves[poor].alias = first + rich;
    shares[rich] -= 1 - shares[poor];
    if (shares[rich] < 1) large++;
  }
}

static PetscScalar Phase(PetscScalar z)
{
  return z == 0 ? 1 : z / PetscAbsScalar(z);
}

/* Sets the diagonal of a state, and returns the sum of the moduli in its row of A. */
static double Shift(BJDTransitions *t, PetscInt state, PetscScalar own, double others,
                    double maxNorm)
{
  const PetscInt number = t->numbers ? t->numbers[state] : state;
  const double modulus = PetscAbsScalar(own), ratio = modulus > 0 ? others / modulus : INFINITY;

  t->unshiftedNorm = PetscMax(t->unshiftedNorm, ratio);
  t->diagonal[state] = own;
  if (!isfinite(modulus + others / maxNorm)) {
    t->nonFiniteRow = number;
    return 0;
  }
  if (ratio <= maxNorm) return ratio;
  if (others == 0) t->emptyRow = number;
  t->diagonal[state] = others > 0 ? Phase(own) * (others / maxNorm) : 1;
  t->shift[state] = t->diagonal[state] - own;
  t->shiftedRows++;
  return others > 0 ? maxNorm : 0;
}

static PetscErrorCode AddState(BJDTransitions *t, Mat rows, PetscInt state, double maxNorm,
                               double shares[], int32_t order[])
{
  const PetscInt number = t->numbers ? t->numbers[state] : state, *columns;
  const int32_t first = t->offsets[state];
  const PetscScalar *values;
  PetscScalar own = 0;
  PetscInt length;
  double others = 0;
  int32_t count = 0;

  PetscFunctionBegin;
  PetscCall(MatGetRow(rows, state, &length, &columns, &values));
  for (PetscInt k = 0; k < length; k++) {
    if (columns[k] == number) own = values[k];
    else others += PetscAbsScalar(values[k]);
  }
  const double sum = Shift(t, state, own, others, maxNorm);
  const PetscScalar factor = -sum * PetscConj(Phase(t->diagonal[state]));
  t->norm = PetscMax(t->norm, sum);
  for (PetscInt k = 0; k < length && sum > 0; k++) {
    PetscInt target = columns[k];
    if (target == number || values[k] == 0) continue;
    if (t->numbers) PetscCall(PetscFindInt(columns[k], t->states, t->numbers, &target));
    if (target < 0) {
      count = 0;
      break;
    }
    t->moves[first + count].target = (int32_t)target;
    t->factors[first + count] = factor * Phase(values[k]);
    shares[count++] = PetscAbsScalar(values[k]) / others;
  }
  PetscCall(MatRestoreRow(rows, state, &length, &columns, &values));
  for (int32_t k = 0; k < count; k++) shares[k] *= count;
  BuildAliases(first, count, shares, order, t->moves + first);
  t->offsets[state + 1] = first + count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDTransitionsCreate(Mat rows, const PetscInt numbers[], double maxNorm,
                                    BJDTransitions *t)
{
  MatInfo info;
  double *shares;
  int32_t *order;

  PetscFunctionBegin;
  *t = (BJDTransitions){.numbers = numbers, .emptyRow = -1, .nonFiniteRow = -1};
  PetscCall(MatGetSize(rows, &t->states, NULL));
  PetscCall(MatGetInfo(rows, MAT_LOCAL, &info));
  PetscCheck(info.nz_used < INT32_MAX && t->states < INT32_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The random walks of one rank cannot cover more than 2^31 rows or nonzeros");
  const size_t nonzeros = (size_t)info.nz_used;
  PetscCall(
      PetscCalloc3(t->states + 1, &t->offsets, t->states, &t->diagonal, t->states, &t->shift));
  PetscCall(PetscMalloc2(nonzeros + 1, &t->moves, nonzeros + 1, &t->factors));
  PetscCall(PetscMalloc2(t->states, &shares, t->states, &order));
  for (PetscInt state = 0; state < t->states; state++)
    PetscCall(AddState(t, rows, state, maxNorm, shares, order));
  PetscCall(PetscFree2(shares, order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDTransitionsDestroy(BJDTransitions *t)
{
  PetscFunctionBegin;
  PetscCall(PetscFree3(t->offsets, t->diagonal, t->shift));
  PetscCall(PetscFree2(t->moves, t->factors));
  PetscFunctionReturn(PETSC_SUCCESS);
}
