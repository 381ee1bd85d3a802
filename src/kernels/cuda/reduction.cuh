/* The last stage of every reduction. */
#ifndef BJD_CUDA_REDUCTION_CUH
#define BJD_CUDA_REDUCTION_CUH

#include "kernels/cuda/backend.cuh"

namespace bjd
{

/* Waits for the sums of partials[r * parts + p] over p, each taken in a fixed order. They stay
   valid until the next reduction. */
const double *SumPartials(Backend &backend, int results, size_t parts, const double *partials);

} // namespace bjd

#endif
