/* The CUDA table: the boundary between the C contract and the C++ behind it. */
#include "kernels/cuda/guard.cuh"
#include "kernels/cuda/operations.cuh"

namespace bjd
{
namespace
{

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

int CreateLane(const BJDBackend *state, BJDBackend **created)
{
  Lane *lane = new (std::nothrow) Lane;
  *created = static_cast<Backend *>(lane);
  return !lane ||
         Attempt(*lane, [&] { StartLane(*lane, static_cast<const Backend *>(state)->device); });
}

void DestroyLane(BJDBackend *lane)
{
  delete static_cast<Lane *>(static_cast<Backend *>(lane));
}

const BJDDeviceFronts fronts = {CreateLane, DestroyLane, Guarded<OpenFront>, Guarded<UpdateFront>,
                                Guarded<FetchFront>};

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
  table.permute = Guarded<Permute>;
  table.applyBlocks = Guarded<ApplyBlocks>;
  table.fronts = &fronts;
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
