/* The entries of the CUDA table, which kernels.h describes, by the file that defines them. */
#ifndef BJD_CUDA_OPERATIONS_CUH
#define BJD_CUDA_OPERATIONS_CUH

#include "kernels/cuda/backend.cuh"
#include "kernels/fronts.h"

namespace bjd
{

/* resources.cu; Synchronize() is in backend.cuh */
void Start(Backend &backend, const BJDBackendSettings *settings);
void Allocate(Backend &backend, size_t bytes, bool staging, void **memory);
void Release(Backend &backend, bool staging, void *memory);
void Copy(Backend &backend, BJDCopyDirection direction, size_t bytes, const void *from, void *to);
void DeviceMemory(Backend &backend, BJDDeviceMemory *memory);

/* matrix.cu */
void CreateMatrix(Backend &backend, const BJDCsr *csr, BJDSparse **matrix);
void PrepareMatrix(Backend &backend, BJDSparse *matrix, bool single, double s, BJDStorage *storage);
void DestroyMatrix(Backend &backend, BJDSparse *matrix);

/* survey.cu */
void Survey(Backend &backend, const BJDSparse *matrix, bool hasOutside, double *rowSums,
            BJDSurvey *survey);

/* product.cu */
void Product(Backend &backend, const BJDSparse *matrix, const BJDProduct *product);

/* triangle.cu */
void CreateTriangle(Backend &backend, const BJDSupernodes *l, int32_t *spareRows,
                    BJDTriangle **triangle);
void SolveTriangle(Backend &backend, const BJDTriangle *triangle, bool transposed, BJDPanel x);
void DestroyTriangle(Backend &backend, BJDTriangle *triangle);

/* pivots.cu */
void Permute(Backend &backend, int32_t rows, const BJDPermutation *p, BJDPanel x, BJDPanel y);
void ApplyBlocks(Backend &backend, int32_t rows, const BJDBlockDiagonal *d, BJDPanel x);

/* fronts.cu; the back end is a Lane */
struct Lane : Backend {
  Workspace sums;
  std::unique_ptr<double, FreeOnHost> fetched;
  size_t sideReals = 0;
  int32_t rows = 0;
  bool isComplex = false;

  ~Lane();
};
void StartLane(Lane &lane, int device);
void OpenFront(Backend &backend, int sides, int32_t rows, bool isComplex);
void UpdateFront(Backend &backend, int side, const BJDDeviceUpdate *update);
void FetchFront(Backend &backend, int side, size_t first, size_t count, const double **sums);

/* gram.cu */
void Gram(Backend &backend, int32_t rows, int leftCount, const BJDPanel *left, int rightCount,
          const BJDPanel *right, double *result);

/* combine.cu */
void Combine(Backend &backend, int32_t rows, int inCount, const BJDPanel *in,
             const double *coefficients, bool accumulate, int outCount, const BJDPanel *out);

/* columnwise.cu */
void Mix(Backend &backend, int32_t rows, int count, const BJDTerm *terms, const double *weights,
         BJDPanel y, double *squares);
void Dots(Backend &backend, int32_t rows, int count, const BJDPanel *x, BJDPanel y, double *own,
          double *partner);

/* fill.cu */
void Random(Backend &backend, int32_t rows, const BJDRandomKey *key, BJDPanel y);
void Gather(Backend &backend, int32_t rows, const int32_t *list, BJDPanel x, BJDPanel y);
void ToColumns(Backend &backend, int32_t rows, int parts, BJDPanel x, double *columns);
void FromColumns(Backend &backend, int32_t rows, int parts, const double *columns, BJDPanel y);

/* roofline.cu */
void Stream(Backend &backend, BJDStreamKind kind, size_t count, double *a, const double *b,
            const double *c, double *sum);
void Peak(Backend &backend, bool single, double *flops);

} // namespace bjd

#endif
