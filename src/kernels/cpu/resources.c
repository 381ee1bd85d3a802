/* Memory of the CPU back end. */
#include "backend.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
  ALIGNMENT = 128,
  HUGE_PAGE = 2 << 20,
  /* Arrays that all began on a huge page would compete for the same cache sets, row by row. */
  STAGGER = 43 * ALIGNMENT,
  STAGGER_STEPS = 32
};

void *BJDCpuAllocate(BJDCpu *cpu, size_t bytes)
{
  const bool huge = bytes >= HUGE_PAGE;
  const size_t lead = ALIGNMENT + (huge ? cpu->allocations++ % STAGGER_STEPS * STAGGER : 0);
  const size_t total = lead + bytes + ALIGNMENT;
  void *base;

  if (total < bytes || posix_memalign(&base, huge ? HUGE_PAGE : ALIGNMENT, total)) {
    cpu->error = "out of memory";
    return NULL;
  }
#ifdef MADV_HUGEPAGE
  /* Only advice: where the system declines, small pages serve. */
  if (huge) (void)madvise(base, total / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
  void **memory = (void **)((char *)base + lead);
  memory[-1] = base;
  return memory;
}

void BJDCpuFree(const void *memory)
{
  if (memory) free(((void *const *)memory)[-1]);
}

void *BJDCpuScratch(BJDCpu *cpu, size_t bytes)
{
  if (!cpu->scratch || bytes > cpu->scratchBytes) {
    BJDCpuFree(cpu->scratch);
    cpu->scratchBytes = 2 * bytes;
    cpu->scratch = BJDCpuAllocate(cpu, cpu->scratchBytes);
  }
  return cpu->scratch;
}
