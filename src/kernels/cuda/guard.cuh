/* Turns the exceptions of this folder into the contract's codes. */
#ifndef BJD_CUDA_GUARD_CUH
#define BJD_CUDA_GUARD_CUH

#include "kernels/cuda/backend.cuh"

#include <cstdio>

namespace bjd
{

template <class Work> int Attempt(Backend &backend, Work work)
{
  try {
    work();
    return 0;
  } catch (const std::bad_alloc &) {
    snprintf(backend.error, sizeof backend.error, "out of memory");
  } catch (const std::exception &failure) {
    snprintf(backend.error, sizeof backend.error, "%s", failure.what());
  }
  return 1;
}

/* The table entry for an operation. Its arguments are deduced from the entry's type. */
template <auto operation, class... Arguments> int Guarded(BJDBackend *state, Arguments... arguments)
{
  Backend &backend = *static_cast<Backend *>(state);
  return Attempt(backend, [&] {
    Check(cudaSetDevice(backend.device), "selecting the GPU");
    operation(backend, arguments...);
  });
}

} // namespace bjd

#endif
