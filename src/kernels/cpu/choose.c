/* Picks the table for this processor. */
#include "kernels/kernels.h"

#include <string.h>

const BJDKernels *BJDKernelsCpu(const char *name)
{
  return !name || !strcmp(name, "reference") ? BJDKernelsReference() : NULL;
}
