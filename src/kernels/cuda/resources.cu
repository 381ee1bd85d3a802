/* Start-up and memory. */
#include "kernels/cuda/operations.cuh"
#include "kernels/cuda/reduction.cuh"

namespace bjd
{

void Start(Backend &backend, const BJDBackendSettings *settings)
{
  backend.device = settings->device;
  backend.stream = static_cast<cudaStream_t>(settings->stream);
  if (backend.device < 0) Check(cudaGetDevice(&backend.device), "selecting the GPU");
  Check(cudaSetDevice(backend.device), "selecting the GPU");
  Check(cudaDeviceGetAttribute(&backend.multiprocessors, cudaDevAttrMultiProcessorCount,
                               backend.device),
        "querying the GPU");
  for (const KernelListing *listing = KernelListing::first; listing; listing = listing->next) {
    cudaFuncAttributes attributes;
    Check(cudaFuncGetAttributes(&attributes, listing->kernel),
          "loading the kernels (does configure's --with-cuda-arch name this GPU?)");
  }
  backend.results.reset(static_cast<double *>(AllocateBytes(MAX_RESULTS * sizeof(double), true)));
  backend.scratch.Reserve<char>(8 << 20);

  /* The first copy and the first launch set up the driver's queues. */
  const double zero = 0;
  double *uploads = backend.uploads.Reserve<double>(MAX_RESULTS);
  Copy(backend, BJD_COPY_TO_BACKEND, sizeof zero, &zero, uploads);
  SumPartials(backend, 1, 1, uploads);
}

void Allocate(Backend &, size_t bytes, bool staging, void **memory)
{
  *memory = nullptr;
  *memory = AllocateBytes(bytes, staging);
}

void Release(Backend &backend, bool staging, void *memory)
{
  if (!memory) return;
  Synchronize(backend);
  Check(staging ? cudaFreeHost(memory) : cudaFree(memory), "releasing memory");
}

void Copy(Backend &backend, BJDCopyDirection direction, size_t bytes, const void *from, void *to)
{
  if (!bytes) return;
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, backend.stream), "copying");
  if (direction != BJD_COPY_WITHIN) Synchronize(backend);
}

/* Device numbers depend on which GPUs a process is shown; the place on the PCI bus does not. */
void DeviceMemory(Backend &backend, BJDDeviceMemory *memory)
{
  const auto query = [&](cudaDeviceAttr attribute) {
    int value;
    Check(cudaDeviceGetAttribute(&value, attribute, backend.device), "querying the GPU");
    return value;
  };
  size_t total;

  Check(cudaMemGetInfo(&memory->freeBytes, &total), "querying the GPU");
  /* PCI has 8 bits for the bus and 5 for the device. */
  memory->address = (query(cudaDevAttrPciDomainId) & 0x3ffff) << 13 |
                    query(cudaDevAttrPciBusId) << 5 | query(cudaDevAttrPciDeviceId);
}

} // namespace bjd
