/* The host finds the pivots of a large front in its window, while a device sums their updates of
   all columns beyond. Exchanges stay within the window, so those sums need no care until it gets
   there.
 */
#include "direct/elimination.h"
#include "direct/front.h"

enum { ADDED_REALS = 1 << 14 }; /* in one piece of work */

static void Check(const BJDActiveFront *active, int failed)
{
  BJDFrontJob *job = active->job;

  if (failed && BJDTeamFail(&job->team, BJD_DIRECT_DEVICE_FAILED))
    job->deviceError = job->device.kernels->error(active->lane);
}

void BJDFrontOffload(BJDActiveFront *active, BJDBackend **lane)
{
  const BJDDirectDevice *device = &active->job->device;
  const BJDFront *front = active->front;
  const int sides = BJDSides(active->job->kind);
  const double flops = BJDColumnFlops(front->candidates, front->size - front->candidates);

  /* Each entry crosses the bus once, which takes as long as some flops of the host. */
  if (!device->kernels || sides * BJD_PARTS * BJD_PARTS * flops < device->leastFlops ||
      BJD_PARTS * front->candidates < device->leastDepth)
    return;
  const BJDDeviceFronts *fronts = device->kernels->fronts;
  if (!*lane && fronts->createLane(device->backend, lane)) {
    fronts->destroyLane(*lane);
    *lane = NULL;
  }
  if (*lane && !fronts->open(*lane, sides, BJDPadded(front->size), BJD_PARTS == 2))
    active->lane = *lane;
}

void BJDFrontSendUpdate(const BJDActiveFront *active, int side, int32_t first, int32_t depth,
                        int32_t begin)
{
  const BJDFront *front = active->front;
  const PetscScalar *left =
      (const PetscScalar *)front->sides[side].data + BJDEntriesBefore(front->size, first);

  Check(active, active->job->device.kernels->fronts->update(
                    active->lane, side,
                    &(BJDDeviceUpdate){(const double *)left, (const double *)active->right, first,
                                       depth, begin}));
}

typedef struct {
  const double *sums;
  double *entries;
  size_t count;
} Addition;

static void Add(void *context, int32_t piece)
{
  const Addition *a = context;
  const size_t end = PetscMin(((size_t)piece + 1) * ADDED_REALS, a->count);

#pragma omp simd
  for (size_t k = (size_t)piece * ADDED_REALS; k < end; k++) a->entries[k] += a->sums[k];
}

void BJDFrontFetchUpdates(const BJDActiveFront *active, int32_t begin, int32_t end)
{
  BJDFrontJob *job = active->job;
  const BJDFront *front = active->front;
  const size_t last = BJD_PARTS * BJDEntriesBefore(front->size, end);

  for (int side = 0; side < BJDSides(job->kind) && front->pivots; side++)
    for (size_t k = BJD_PARTS * BJDEntriesBefore(front->size, begin); k < last;) {
      Addition a = {.entries = (double *)front->sides[side].data + k,
                    .count = PetscMin(last - k, BJD_FETCHED_REALS)};
      Check(active, job->device.kernels->fronts->fetch(active->lane, side, k, a.count, &a.sums));
      if (!BJDTeamGoesOn(&job->team)) return;
      BJDTeamShare(&job->team, BJD_FLOPS_OF_A_PASS * (double)a.count,
                   (int32_t)((a.count + ADDED_REALS - 1) / ADDED_REALS), Add, &a);
      k += a.count;
    }
}
