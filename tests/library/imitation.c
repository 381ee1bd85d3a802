#include "imitation.h"
#include "direct/front.h"

typedef struct {
  int32_t rows;
  PetscScalar *sums[2];
} Lane;

static _Atomic int callsLeft = -1;

void ImitateFailure(int calls)
{
  callsLeft = calls;
}

static int Fails(void)
{
  return callsLeft-- == 0;
}

static int CreateLane(const BJDBackend *backend, BJDBackend **lane)
{
  (void)backend;
  *lane = calloc(1, sizeof(Lane));
  return !*lane || Fails();
}

static void DestroyLane(BJDBackend *lane)
{
  for (int side = 0; lane && side < 2; side++) free(((Lane *)lane)->sums[side]);
  free(lane);
}

static int Open(BJDBackend *state, int sides, int32_t rows, bool isComplex)
{
  Lane *lane = state;

  lane->rows = rows;
  for (int side = 0; side < sides; side++) {
    free(lane->sums[side]);
    lane->sums[side] = calloc(BJDEntriesBefore(rows, rows), (1 + isComplex) * sizeof(double));
    if (!lane->sums[side]) return 1;
  }
  return Fails();
}

static int Update(BJDBackend *state, int side, const BJDDeviceUpdate *u)
{
  const int32_t rows = ((Lane *)state)->rows;
  const PetscScalar *left = (const PetscScalar *)u->left, *right = (const PetscScalar *)u->right;

  for (int32_t c = 0; c < u->depth; c++) {
    const int32_t top = BJDGroupStart(u->first + c);
    for (int32_t j = u->begin; j < rows; j++) {
      const int32_t start = BJDGroupStart(j), group = (start - BJDGroupStart(u->begin)) / BJD_GROUP;
      const PetscScalar factor = right[((size_t)group * u->depth + c) * BJD_GROUP + j - start];
      PetscScalar *sums = ((Lane *)state)->sums[side] + BJDEntriesBefore(rows, j);
      for (int32_t i = start; i < rows; i++) sums[i - start] -= BJDTimes(left[i - top], factor);
    }
    left += rows - top;
  }
  return Fails();
}

static int Fetch(BJDBackend *lane, int side, size_t first, size_t count, const double **sums)
{
  (void)count;
  *sums = (const double *)((Lane *)lane)->sums[side] + first;
  return Fails();
}

static const char *Error(const BJDBackend *backend)
{
  (void)backend;
  return "an imitated failure";
}

const BJDKernels *ImitatedDevice(void)
{
  static const BJDDeviceFronts fronts = {CreateLane, DestroyLane, Open, Update, Fetch};
  static BJDKernels table;

  table = *BJDKernelsReference();
  table.onDevice = true;
  table.error = Error;
  table.fronts = &fronts;
  return &table;
}
