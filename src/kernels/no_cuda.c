/* Takes the place of the CUDA back end in a build without it. */
#include "kernels/walk.h"

const BJDKernels *BJDKernelsCuda(void)
{
  return NULL;
}

int BJDKernelsCudaDeviceCount(void)
{
  return 0;
}

int BJDWalkOnCuda(BJDBackend *backend, const BJDWalk *walk)
{
  (void)backend, (void)walk;
  return 1;
}
