#include "base/address_space.h"

#include <sys/mman.h>
#include <sys/resource.h>

static bool IsCapped(int resource)
{
  struct rlimit limit;

  return !getrlimit(resource, &limit) && limit.rlim_cur != RLIM_INFINITY;
}

bool BJDAddressesAreCapped(void)
{
  return IsCapped(RLIMIT_AS) || IsCapped(RLIMIT_DATA);
}

bool BJDHasRoomFor(size_t bytes)
{
  void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  return trial != MAP_FAILED && !munmap(trial, bytes);
}
