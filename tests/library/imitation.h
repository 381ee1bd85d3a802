/* The reference kernels as a device that helps with fronts, for machines that have none. */
#ifndef BJD_TESTS_IMITATION_H
#define BJD_TESTS_IMITATION_H

#include "kernels/fronts.h"

const BJDKernels *ImitatedDevice(void);
/* One call on its fronts fails, after so many more. */
void ImitateFailure(int calls);

#endif
