/* Takes the place of the CUDA back end in a build without it. */
#include "kernels/kernels.h"

const BJDKernels *BJDKernelsCuda(void)
{
  return NULL;
}

int BJDKernelsCudaDeviceCount(void)
{
  return 0;
}
