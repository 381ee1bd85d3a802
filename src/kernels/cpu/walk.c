/* The random walks on a CPU: each thread takes whole rows. */
#include "kernels/walk.h"

#include <omp.h>

void BJDWalkOnCpu(const BJDWalk *shared, int threads)
{
#pragma omp parallel num_threads(threads)
  {
    /* The compiler can tell that no store to a table changes these copies. */
    const BJDWalk walk = *shared;
    const size_t table = (size_t)omp_get_thread_num() * walk.slots, parts = (size_t)walk.parts;

    memset(walk.sums + table * parts, 0, walk.slots * parts * sizeof *walk.sums);
    if (walk.hashBits) memset(walk.keys + table, 0, walk.slots * sizeof *walk.keys);
#pragma omp for schedule(dynamic, 1 + walk.rowCount / (256 * threads))
    for (int32_t i = 0; i < walk.rowCount; i++) {
      BJDWalkRow row = walk.rows[i];
      BJDWalkChains(&walk, &row, table, 0, 1);
      BJDWalkHarvest(&walk, &row, table, walk.entries + (size_t)i * (size_t)walk.keep);
      walk.rows[i] = row;
    }
  }
}
