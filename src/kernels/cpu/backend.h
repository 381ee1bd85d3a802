/* What the files of the CPU back end share: its state, memory and threads, and its entries. */
#ifndef BJD_CPU_BACKEND_H
#define BJD_CPU_BACKEND_H

#include "loops.h"

typedef struct {
  const BJDLoops *loops[2]; /* for double and single precision */
  int threads;
  unsigned allocations;
  void *scratch;
  size_t scratchBytes;
  const char *error;
} BJDCpu;

static inline size_t BJDCpuRealSize(bool single)
{
  return single ? sizeof(float) : sizeof(double);
}

static inline size_t BJDCpuRoundUp(size_t count, size_t unit)
{
  return (count + unit - 1) / unit * unit;
}

/* These return NULL, with the cause in cpu->error, if memory runs out. Scratch lasts until it is
   asked for again. */
void *BJDCpuAllocate(BJDCpu *cpu, size_t bytes);
void *BJDCpuScratch(BJDCpu *cpu, size_t bytes);
void BJDCpuFree(const void *memory);

/* One thread's part of a job. Parts depend on the thread count alone, and so does every sum. */
typedef struct {
  int index, count;
} BJDPart;

/* Into how many parts to cut a job that takes as long as moving so many bytes in cache. */
int BJDCpuParts(const BJDCpu *cpu, double bytes);
void BJDCpuRun(int parts, void (*task)(void *job, BJDPart part), void *job);
/* An equal share, cut at multiples of 16. Every kernel gives a thread about the same rows, so they
   stay in its cache and in the memory that it touched first. */
BJDRange BJDCpuShare(ptrdiff_t count, BJDPart part);

/* The entries of the table, as kernels.h describes them. */
int BJDCpuCreateMatrix(BJDBackend *backend, const BJDCsr *csr, BJDSparse **matrix);
int BJDCpuPrepareMatrix(BJDBackend *backend, BJDSparse *matrix, bool single, double s,
                        BJDStorage *storage);
int BJDCpuDestroyMatrix(BJDBackend *backend, BJDSparse *matrix);
int BJDCpuSurvey(BJDBackend *backend, const BJDSparse *matrix, bool hasOutside, double *rowSums,
                 BJDSurvey *survey);
int BJDCpuProduct(BJDBackend *backend, const BJDSparse *matrix, const BJDProduct *product);
int BJDCpuCreateTriangle(BJDBackend *backend, const BJDSupernodes *l, int32_t *spareRows,
                         BJDTriangle **triangle);
int BJDCpuSolveTriangle(BJDBackend *backend, const BJDTriangle *triangle, bool transposed,
                        BJDPanel x);
int BJDCpuDestroyTriangle(BJDBackend *backend, BJDTriangle *triangle);
int BJDCpuPermute(BJDBackend *backend, int32_t rows, const BJDPermutation *p, BJDPanel x,
                  BJDPanel y);
int BJDCpuApplyBlocks(BJDBackend *backend, int32_t rows, const BJDBlockDiagonal *d, BJDPanel x);
int BJDCpuGram(BJDBackend *backend, int32_t rows, int leftCount, const BJDPanel *left,
               int rightCount, const BJDPanel *right, double *result);
int BJDCpuCombine(BJDBackend *backend, int32_t rows, int inCount, const BJDPanel *in,
                  const double *coefficients, bool accumulate, int outCount, const BJDPanel *out);
int BJDCpuMix(BJDBackend *backend, int32_t rows, int count, const BJDTerm *terms,
              const double *weights, BJDPanel y, double *squares);
int BJDCpuDots(BJDBackend *backend, int32_t rows, int count, const BJDPanel *x, BJDPanel y,
               double *own, double *partner);
int BJDCpuRandom(BJDBackend *backend, int32_t rows, const BJDRandomKey *key, BJDPanel y);
int BJDCpuGather(BJDBackend *backend, int32_t rows, const int32_t *list, BJDPanel x, BJDPanel y);
int BJDCpuToColumns(BJDBackend *backend, int32_t rows, int parts, BJDPanel x, double *columns);
int BJDCpuFromColumns(BJDBackend *backend, int32_t rows, int parts, const double *columns,
                      BJDPanel y);
int BJDCpuCopy(BJDBackend *backend, BJDCopyDirection direction, size_t bytes, const void *from,
               void *to);
int BJDCpuStream(BJDBackend *backend, BJDStreamKind kind, size_t count, double *a, const double *b,
                 const double *c, double *sum);
int BJDCpuPeak(BJDBackend *backend, bool single, double *flops);

#endif
