/* The model problems. Each rank generates its own rows. */
#include "base/option.h"
#include "bjd.h"
#include "matrix/matrix.h"
#include <Random123/philox.h>

enum { MAX_SITES = 62, STENCIL_POINTS = 7 };

#define ANDERSON_DISORDER 16.5

typedef enum { MODEL_SPIN, MODEL_LAPLACE, MODEL_CONVDIFF, MODEL_ANDERSON, MODEL_COUNT } ModelKind;

static const char *const modelNames[MODEL_COUNT] = {"spin", "laplace3d", "convdiff3d", "anderson"};

typedef struct {
  int64_t of[MAX_SITES + 1][MAX_SITES + 1];
} Binomials;

static void FillBinomials(Binomials *binomial)
{
  *binomial = (Binomials){{{1}}};
  for (int n = 1; n <= MAX_SITES; n++)
    for (int k = 0; k <= n; k++)
      binomial->of[n][k] = binomial->of[n - 1][k] + (k ? binomial->of[n - 1][k - 1] : 0);
}

/* In ascending order, the state with up spins at p1 < p2 < ... has the row C(p1,1) + C(p2,2) + ...
 */
static uint64_t SpinState(const Binomials *binomial, int sites, int64_t row)
{
  uint64_t state = 0;
  for (int site = sites - 1, ups = sites / 2; ups > 0; site--) {
    if (binomial->of[site][ups] > row) continue;
    row -= binomial->of[site][ups--];
    state |= UINT64_C(1) << site;
  }
  return state;
}

/* The next larger number with as many bits set. */
static uint64_t NextSpinState(uint64_t state)
{
  const uint64_t carried = state + (state & -state);
  return carried | (state ^ carried) >> (2 + __builtin_ctzll(state));
}

/* Swapping the spins of a bond moves the row by C(bond, up spins below the bond). */
static inline PetscInt SpinStep(const Binomials *binomial, uint64_t state, int bond)
{
  return (PetscInt)binomial->of[bond][__builtin_popcountll(state & ((UINT64_C(1) << bond) - 1))];
}

static inline void Append(LocalCsr *csr, int64_t *stored, PetscInt column, PetscScalar value)
{
  csr->column[*stored] = column;
  csr->value[(*stored)++] = value;
}

/* The open Heisenberg chain with J = 1 and sites / 2 up spins. Rows come out sorted. */
static int64_t GenerateSpin(int sites, LocalCsr *csr)
{
  const uint64_t bonds = ((UINT64_C(1) << sites) - 1) >> 1;
  Binomials binomial;
  uint64_t state = 0;
  int64_t stored = 0;

  FillBinomials(&binomial);
  for (PetscInt i = 0; i < csr->rows; i++) {
    const PetscInt row = csr->firstRow + i;
    state = i ? NextSpinState(state) : SpinState(&binomial, sites, row);
    const uint64_t opposed = (state ^ state >> 1) & bonds;
    for (uint64_t falling = opposed & ~state; falling;) {
      const int bond = 63 - __builtin_clzll(falling);
      Append(csr, &stored, row - SpinStep(&binomial, state, bond), 0.5);
      falling ^= UINT64_C(1) << bond;
    }
    Append(csr, &stored, row, 0.25 * (sites - 1) - 0.5 * __builtin_popcountll(opposed));
    for (uint64_t rising = opposed & state; rising; rising &= rising - 1)
      Append(csr, &stored, row + SpinStep(&binomial, state, __builtin_ctzll(rising)), 0.5);
    csr->start[i + 1] = (PetscInt)stored;
  }
  return stored;
}

/* Uniform in [0, 1), and the same on any number of ranks. */
static double UniformOfRow(PetscInt row)
{
  const philox4x32_ctr_t counter = {{(uint32_t)row, (uint32_t)((uint64_t)row >> 32), 0, 0}};
  const philox4x32_key_t key = {{1, 0}};
  const philox4x32_ctr_t bits = philox4x32(counter, key);
  return (double)(((uint64_t)bits.v[0] << 32 | bits.v[1]) >> 11) * 0x1p-53;
}

/* Seven-point stencils on a cube; the first axis runs fastest. */
static int64_t GenerateCube(ModelKind kind, PetscInt side, LocalCsr *csr)
{
  const bool periodic = kind == MODEL_ANDERSON;
  const double hopping = periodic ? 1 : -1;
  const PetscInt strides[3] = {1, side, side * side};
  double wind[3] = {0};
  int64_t stored = 0;

  for (int axis = 0; axis < 3 && kind == MODEL_CONVDIFF; axis++)
    wind[axis] = (axis + 1.0) / ((double)side + 1);
  for (PetscInt i = 0; i < csr->rows; i++) {
    const PetscInt row = csr->firstRow + i;
    const PetscInt at[3] = {row % side, row / side % side, row / strides[2]};
    for (int axis = 2; axis >= 0; axis--)
      if (at[axis] > 0 || periodic)
        Append(csr, &stored, row + (at[axis] > 0 ? -1 : side - 1) * strides[axis],
               hopping - wind[axis]);
    Append(csr, &stored, row, periodic ? ANDERSON_DISORDER * (UniformOfRow(row) - 0.5) : 6);
    for (int axis = 0; axis < 3; axis++)
      if (at[axis] < side - 1 || periodic)
        Append(csr, &stored, row + (at[axis] < side - 1 ? 1 : 1 - side) * strides[axis],
               hopping + wind[axis]);
    csr->start[i + 1] = (PetscInt)stored;
  }
  return stored;
}

static bool ParseModel(const char *model, ModelKind *kind, long *size, Fault *fault)
{
  const size_t length = strcspn(model, ":");
  double number = 0;

  for (*kind = 0; *kind < MODEL_COUNT; ++*kind)
    if (strlen(modelNames[*kind]) == length && !strncmp(model, modelNames[*kind], length)) break;
  if (*kind == MODEL_COUNT)
    return FaultSet(fault, 0, "unknown model; use spin:L, laplace3d:N, convdiff3d:N or anderson:N");
  const char *end =
      model[length] ? BJDScanNumber(model + length + 1, BJD_WHOLE(1, INFINITY), &number) : NULL;
  *size = (long)fmin(number, 0x1p62);
  if (!end || *end)
    return FaultSet(fault, 0, "the model's size must be a positive whole number, as in %s:20",
                    modelNames[*kind]);
  if (*kind == MODEL_SPIN && *size > MAX_SITES)
    return FaultSet(fault, 0, "the model is too large: the limit is %d sites", MAX_SITES);
  return true;
}

static PetscErrorCode Generate(MPI_Comm comm, const char *model, LocalCsr *csr)
{
  ModelKind kind;
  long size = 1;
  Fault fault = {0};

  PetscFunctionBegin;
  (void)ParseModel(model, &kind, &size, &fault);
  PetscCall(FaultRaise(comm, PETSC_ERR_ARG_WRONG, model, &fault));
  const bool spin = kind == MODEL_SPIN;
  const long meanRow = spin ? size / 2 + 1 : STENCIL_POINTS;
  double rows = (double)size * (double)size * (double)size;
  if (spin) {
    Binomials binomial;
    FillBinomials(&binomial);
    const int64_t states = binomial.of[size][size / 2];
    rows = (double)states;
  }
  PetscCall(LocalCsrCheckSize(comm, rows, rows, rows * (double)meanRow, 0, &fault));
  PetscCall(FaultRaise(comm, PETSC_ERR_ARG_OUTOFRANGE, model, &fault));

  PetscCall(LocalCsrCreate(comm, (PetscInt)rows, (PetscInt)rows, csr));
  /* Room for the longest rows; pages that stay untouched cost no memory. */
  PetscCall(LocalCsrReserve(csr, (int64_t)csr->rows * (spin ? size : STENCIL_POINTS)));
  const int64_t stored =
      spin ? GenerateSpin((int)size, csr) : GenerateCube(kind, (PetscInt)size, csr);
  if (stored > PETSC_MAX_INT) FaultManyEntries(&fault, stored);
  else if (kind == MODEL_ANDERSON) PetscCall(LocalCsrSort(csr, &fault));
  PetscCall(FaultRaise(comm, PETSC_ERR_ARG_OUTOFRANGE, model, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GenerateModel(MPI_Comm comm, const char *model, LocalCsr *csr)
{
  PetscFunctionBegin;
  *csr = (LocalCsr){0};
  const PetscErrorCode status = Generate(comm, model, csr);
  if (status) PetscCall(LocalCsrDestroy(csr));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMatCreateModel(MPI_Comm comm, const char model[], Mat *A)
{
  LocalCsr csr;

  PetscFunctionBegin;
  PetscCheck(model && A, comm, PETSC_ERR_ARG_NULL, "The model and the result must not be NULL");
  *A = NULL;
  PetscCall(GenerateModel(comm, model, &csr));
  PetscCall(LocalCsrToMat(&csr, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
