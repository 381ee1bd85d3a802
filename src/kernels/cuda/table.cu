/* The CUDA table: the boundary between the C contract and the C++ behind it. */
#include "kernels/cuda/operations.cuh"

#include <cstdio>

namespace bjd
{
namespace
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

int Create(const BJDBackendSettings *settings, BJDBackend **state)
{
  Backend *backend = new (std::nothrow) Backend;
  *state = backend;
  return !backend || Attempt(*backend, [&] { Start(*backend, settings); });
}

void Destroy(BJDBackend *state)
{
  delete static_cast<Backend *>(state);
}

const char *Error(const BJDBackend *state)
{
  return state ? static_cast<const Backend *>(state)->error : "out of memory";
}

BJDKernels Table()
{
  BJDKernels table = {};
  table.name = "cuda";
  table.onDevice = true;
  table.create = Create;
  table.destroy = Destroy;
  table.error = Error;
  table.synchronize = Guarded<Synchronize>;
  table.allocate = Guarded<Allocate>;
  table.release = Guarded<Release>;
  table.copy = Guarded<Copy>;
  table.deviceMemory = Guarded<DeviceMemory>;
  table.createMatrix = Guarded<CreateMatrix>;
  table.prepareMatrix = Guarded<PrepareMatrix>;
  table.destroyMatrix = Guarded<DestroyMatrix>;
  table.survey = Guarded<Survey>;
  table.product = Guarded<Product>;
  table.createTriangle = Guarded<CreateTriangle>;
  table.solveTriangle = Guarded<SolveTriangle>;
  table.destroyTriangle = Guarded<DestroyTriangle>;
  table.gram = Guarded<Gram>;
  table.combine = Guarded<Combine>;
  table.mix = Guarded<Mix>;
  table.dots = Guarded<Dots>;
  table.random = Guarded<Random>;
  table.gather = Guarded<Gather>;
  table.toColumns = Guarded<ToColumns>;
  table.fromColumns = Guarded<FromColumns>;
  table.stream = Guarded<Stream>;
  table.peak = Guarded<Peak>;
#ifdef BJD_HAVE_CUBLAS
  table.libraryProduct = Guarded<LibraryProduct>;
  table.libraryGram = Guarded<LibraryGram>;
  table.libraryUpdate = Guarded<LibraryUpdate>;
#endif
  return table;
}

} // namespace
} // namespace bjd

const BJDKernels *BJDKernelsCuda(void)
{
  static const BJDKernels table = bjd::Table();
  return &table;
}

int BJDKernelsCudaDeviceCount(void)
{
  int count;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}
