/* The products of cuSPARSE and cuBLAS, which the benchmark compares the kernels with. */
#include "kernels/cuda/formats.cuh"
#include "kernels/cuda/guard.cuh"
#include "kernels/vendor.h"

#include <cublas_v2.h>
#include <cusparse.h>

namespace bjd
{

struct Libraries {
  cublasHandle_t blas = nullptr;
  cusparseHandle_t sparse = nullptr;
  Workspace buffer;

  ~Libraries()
  {
    if (blas) cublasDestroy(blas);
    if (sparse) cusparseDestroy(sparse);
  }
};

namespace
{

/* Real routines read the first half. */
constexpr cuDoubleComplex ONE = {1, 0}, MINUS_ONE = {-1, 0}, ZERO = {0, 0};

void CheckBlas(cublasStatus_t status)
{
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
}

void CheckSparse(cusparseStatus_t status)
{
  if (status != CUSPARSE_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuSPARSE failed: ") + cusparseGetErrorString(status));
}

Libraries &Started(Backend &backend)
{
  if (!backend.libraries) {
    const auto libraries = std::make_shared<Libraries>();
    CheckBlas(cublasCreate(&libraries->blas));
    CheckBlas(cublasSetStream(libraries->blas, backend.stream));
    CheckSparse(cusparseCreate(&libraries->sparse));
    CheckSparse(cusparseSetStream(libraries->sparse, backend.stream));
    backend.libraries = libraries;
  }
  return *backend.libraries;
}

cudaDataType ScalarType(bool isComplex)
{
  return isComplex ? CUDA_C_64F : CUDA_R_64F;
}

struct Descriptors {
  cusparseSpMatDescr_t a = nullptr;
  cusparseDnMatDescr_t x = nullptr, y = nullptr;

  ~Descriptors()
  {
    if (a) cusparseDestroySpMat(a);
    if (x) cusparseDestroyDnMat(x);
    if (y) cusparseDestroyDnMat(y);
  }
};

void LibraryProduct(Backend &backend, BJDSparse *matrix, int k, const double *x, double *y)
{
  const BJDCsr &a = static_cast<Matrix *>(matrix)->csr;
  const cudaDataType type = ScalarType(a.isComplex);
  const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  Libraries &libraries = Started(backend);
  Descriptors of;
  size_t bytes;

  if (!a.rows) return;
  CheckSparse(cusparseCreateCsr(&of.a, a.rows, a.columns, a.nonzeros,
                                const_cast<int32_t *>(a.offsets), const_cast<int32_t *>(a.indices),
                                const_cast<double *>(a.values), CUSPARSE_INDEX_32I,
                                CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type));
  CheckSparse(cusparseCreateDnMat(&of.x, a.columns, k, std::max(a.columns, 1),
                                  const_cast<double *>(x), type, CUSPARSE_ORDER_COL));
  CheckSparse(cusparseCreateDnMat(&of.y, a.rows, k, a.rows, y, type, CUSPARSE_ORDER_COL));
  CheckSparse(cusparseSpMM_bufferSize(libraries.sparse, plain, plain, &ONE, of.a, of.x, &ZERO, of.y,
                                      type, CUSPARSE_SPMM_ALG_DEFAULT, &bytes));
  CheckSparse(cusparseSpMM(libraries.sparse, plain, plain, &ONE, of.a, of.x, &ZERO, of.y, type,
                           CUSPARSE_SPMM_ALG_DEFAULT, libraries.buffer.Reserve<char>(bytes)));
}

void LibraryGram(Backend &backend, bool isComplex, int32_t rows, int m, int k, const double *v,
                 const double *y, double *c)
{
  const cudaDataType type = ScalarType(isComplex);
  const int lead = std::max(rows, 1);
  CheckBlas(cublasGemmEx(Started(backend).blas, CUBLAS_OP_C, CUBLAS_OP_N, m, k, rows, &ONE, v, type,
                         lead, y, type, lead, &ZERO, c, type, m, CUBLAS_COMPUTE_64F,
                         CUBLAS_GEMM_DEFAULT));
}

void LibraryUpdate(Backend &backend, bool isComplex, int32_t rows, int m, int k, const double *v,
                   const double *c, double *y)
{
  const cudaDataType type = ScalarType(isComplex);
  const int lead = std::max(rows, 1);
  CheckBlas(cublasGemmEx(Started(backend).blas, CUBLAS_OP_N, CUBLAS_OP_N, rows, k, m, &MINUS_ONE, v,
                         type, lead, c, type, m, &ONE, y, type, lead, CUBLAS_COMPUTE_64F,
                         CUBLAS_GEMM_DEFAULT));
}

} // namespace
} // namespace bjd

const BJDVendorKernels *BJDKernelsVendor(void)
{
  using namespace bjd;
  static const BJDVendorKernels table = {Guarded<LibraryProduct>, Guarded<LibraryGram>,
                                         Guarded<LibraryUpdate>};
  return &table;
}
