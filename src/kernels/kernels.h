/* The kernel contract: all arithmetic on long vectors, local to one rank, behind one table.

   Kernels are real. A complex column is two adjacent real columns (re, im), for which sums and
   products cost the same flops; only a sparse matrix knows that its values are complex. The
   "partner" of column j is column j ^ 1 of the same panel, which is how complex coefficients and
   the conjugate pairs of a real matrix are applied. A call that uses partners has an even width.

   Rules for every entry:
   - It returns 0, or else nonzero with the cause in error(). Zero rows are allowed.
   - Panels, weights, row lists and blocks are in the back end's memory. Coefficients and results of
     reductions are host doubles, free to reuse or read when the call returns. All else may be
     asynchronous, in order.
   - Columns outside a panel's width may hold anything, NaN too. They are never written and never
     affect a result.
   - The same call on the same data and thread count gives the same bits. */
#ifndef BJD_KERNELS_H
#define BJD_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  BJD_PANEL_WIDTH = 16, /* most columns of one panel: a cache line of floats */
  BJD_MAX_TERMS = 12,   /* most terms of one mix() or dots() */
  BJD_SLICE_REALS = 8   /* in a row of a slice of a supernode: a cache line */
};

/* Columns of a row-major array: entry (i, j) is data[i * stride + j]. The array comes from
   allocate(), but data may point to any of its columns. Strides 1, 2, 4, 8 and 16 are the usual. */
typedef struct {
  void *data;
  int stride;
  int width;   /* 1 to BJD_PANEL_WIDTH */
  bool single; /* float, else double */
} BJDPanel;

/* Column j of this term is own[j] x_j + partner[j] x_(j^1). partner may be NULL. */
typedef struct {
  BJDPanel x;
  const double *own, *partner;
} BJDTerm;

/* A sparse matrix as given. The arrays are borrowed and outlive the matrix made from them. */
typedef struct {
  int32_t rows, columns;
  int64_t nonzeros;
  const int32_t *offsets, *indices;
  const double *values; /* (re, im) pairs if isComplex */
  /* NULL, or the ascending row of y that each row adds to: the halo part of a distributed matrix,
     which touches few rows. */
  const int32_t *targets;
  /* On the host: column j stands for row j - rowsBefore of x, which may lie outside the panel's
     own rows. Such a matrix takes ofX and ofPartner like a square one. */
  int32_t rowsBefore;
  bool isComplex;
  bool onDevice; /* the arrays are in the back end's memory already; else on the host */
} BJDCsr;

typedef enum {
  BJD_STORAGE_AUTO,
  BJD_STORAGE_CSR,
  BJD_STORAGE_SELL,
  BJD_STORAGE_DIAGONALS
} BJDStorageFormat;

/* Asked of prepareMatrix(), where 0 leaves the choice to it, and returned as chosen. */
typedef struct {
  BJDStorageFormat format;
  int chunk, window; /* C and sigma of SELL-C-sigma */
  double padding;    /* returned: stored entries over nonzeros, less 1 */
  size_t bytes;      /* returned: what one product reads of the matrix */
  bool narrow;       /* asked: diagonals go first if they suit products with one column */
} BJDStorage;

/* The first columns of a lower triangular matrix L, whose others are those of the identity. A
   supernode is a run of columns with the same rows: its own ones, and then those below, all of
   which are rows of its parent. The supernodes of a subtree are consecutive, and end with its root.
   It may have no columns. The arrays are on the host. Only a device copies them; else they outlive
   the triangle made from them. */
typedef struct {
  int32_t rows, count;
  const int32_t *parents;      /* -1 for none */
  const int32_t *firstColumns; /* count + 1 of these, and of the starts */
  const int64_t *indexStarts;
  const int32_t *indices;
  /* Each supernode is cut into slices of BJD_SLICE_REALS, and a narrower last one. They follow each
     other, each by rows from its diagonal down, and with the inverses of the diagonal entries,
     which are real. What lies above the diagonal is not used. */
  double *const *slices;
  bool isComplex;
} BJDSupernodes;

/* Row i of y <- row list[i] of x times its scale, or the conjugate of that. */
typedef struct {
  const int32_t *list;
  const double *scales; /* of the rows of x if scalesSource, and else of those of y */
  bool scalesSource, conjugates;
} BJDPermutation;

/* A block diagonal matrix, with two entries for each column: that on the diagonal, and that below,
   which is 0 but in the first column of a 2 by 2 block. */
typedef struct {
  const double *entries;
  bool isComplex, hermitian; /* else it is symmetric */
} BJDBlockDiagonal;

/* What one pass over a square matrix shows. Without rows, minima are +inf and maxima -inf. */
typedef struct {
  double lower, upper;                      /* Gershgorin: Re a_ii -+ (row sum - |Re a_ii|) */
  double smallestDiagonal, largestDiagonal; /* of the real parts */
  double smallestRowSum, largestRowSum;     /* of sum_j |a_ij|; the smallest that is not 0 */
  int64_t emptyRows;                        /* rows whose sum is 0 */
  int64_t nonFiniteRows;                    /* rows whose sum is NaN or infinite */
  uint64_t asymmetry;                       /* sum of BJDEntryAsymmetry(): 0 if Hermitian */
} BJDSurvey;

/* y_j <- ofProduct[j] (s A x)_j + ofX[j] x_j + ofPartner[j] x_(j^1) + ofY[j] y_j + ofZ[j] z_j.
   With it a shifted product, a Lanczos step or a Chebyshev step is one pass over memory.
   A NULL coefficient array drops its term, whose panel is then not read; ofProduct is never NULL.
   The panels share one width and precision, and y overlaps neither x nor z. Only a square matrix
   takes ofX and ofPartner. A matrix with targets ignores all but ofProduct, and adds:
   y_j <- y_j + ofProduct[j] (s A x)_j. */
typedef struct {
  BJDPanel x, y, z;
  const double *ofProduct, *ofX, *ofPartner, *ofY, *ofZ;
} BJDProduct;

/* Entry (i, j) is BJDRandomEntry(seed, stream, row, firstColumn + j), for row = rowNumbers[i], or
   firstRow + i if rowNumbers is NULL: the same on every back end and any number of ranks. */
typedef struct {
  uint32_t seed, stream, firstColumn;
  int64_t firstRow;
  const int64_t *rowNumbers;
} BJDRandomKey;

typedef struct {
  int threads;  /* CPU: OpenMP threads */
  int device;   /* CUDA: device number, or -1 for the one that the thread has selected */
  void *stream; /* CUDA: the cudaStream_t to launch on; NULL is the default stream */
} BJDBackendSettings;

typedef struct {
  size_t freeBytes;
  int address; /* not negative; equal in the processes of a node that use the same device */
} BJDDeviceMemory;

typedef enum { BJD_COPY_TO_BACKEND, BJD_COPY_TO_HOST, BJD_COPY_WITHIN } BJDCopyDirection;

/* STREAM's loops, and a sum that only reads. */
typedef enum {
  BJD_STREAM_COPY,  /* a <- b */
  BJD_STREAM_SCALE, /* a <- 3 b */
  BJD_STREAM_ADD,   /* a <- b + c */
  BJD_STREAM_TRIAD, /* a <- b + 3 c */
  BJD_STREAM_LOAD   /* *sum <- the sum of b */
} BJDStreamKind;

/* Each back end has its own type behind these. */
typedef void BJDBackend;
typedef void BJDSparse;
typedef void BJDTriangle;

typedef struct {
  const char *name; /* "reference", "portable", "avx2", "avx512" or "cuda" */
  bool onDevice;    /* the host cannot address its memory */

  /* create() pays all start-up costs. If it fails, error(*backend) and destroy() still work. */
  int (*create)(const BJDBackendSettings *settings, BJDBackend **backend);
  void (*destroy)(BJDBackend *backend);
  const char *(*error)(const BJDBackend *backend);
  int (*synchronize)(BJDBackend *backend);

  /* Memory is uninitialized, aligned to 128 bytes, and readable for 128 bytes past its end.
     Staging memory is on the host, pinned where that speeds up copy(). A copy to or from the host
     is complete on return. Releasing NULL does nothing. */
  int (*allocate)(BJDBackend *backend, size_t bytes, bool staging, void **memory);
  int (*release)(BJDBackend *backend, bool staging, void *memory);
  int (*copy)(BJDBackend *backend, BJDCopyDirection direction, size_t bytes, const void *from,
              void *to);
  /* NULL unless onDevice. */
  int (*deviceMemory)(BJDBackend *backend, BJDDeviceMemory *memory);

  /* createMatrix() only places the CSR arrays. prepareMatrix() converts them for products in one
     precision with the factor s, a power of two that brings the values into float's range. Both
     precisions may be prepared side by side; preparing one again replaces it. */
  int (*createMatrix)(BJDBackend *backend, const BJDCsr *csr, BJDSparse **matrix);
  int (*prepareMatrix)(BJDBackend *backend, BJDSparse *matrix, bool single, double s,
                       BJDStorage *storage);
  int (*destroyMatrix)(BJDBackend *backend, BJDSparse *matrix);

  /* Of a square matrix without targets, unscaled. rowSums (back-end memory) comes in with each
     row's sum of moduli outside this matrix, or unset if !hasOutside, and leaves with the total. */
  int (*survey)(BJDBackend *backend, const BJDSparse *matrix, bool hasOutside, double *rowSums,
                BJDSurvey *survey);

  int (*product)(BJDBackend *backend, const BJDSparse *matrix, const BJDProduct *product);

  /* x <- L^-1 x or L^-T x, for doubles whose width and stride are both 8 or both 16, or on the host
     both 2. After the rows of L, x has *spareRows more as scratch. destroyTriangle() also follows a
     failure to create. */
  int (*createTriangle)(BJDBackend *backend, const BJDSupernodes *l, int32_t *spareRows,
                        BJDTriangle **triangle);
  int (*solveTriangle)(BJDBackend *backend, const BJDTriangle *triangle, bool transposed,
                       BJDPanel x);
  int (*destroyTriangle)(BJDBackend *backend, BJDTriangle *triangle);
  /* The passes before and after those, on doubles. Columns of y that x lacks become 0. */
  int (*permute)(BJDBackend *backend, int32_t rows, const BJDPermutation *p, BJDPanel x,
                 BJDPanel y);
  /* And between them: x <- D x, or for a Hermitian D the conjugate of that. The width is even. */
  int (*applyBlocks)(BJDBackend *backend, int32_t rows, const BJDBlockDiagonal *d, BJDPanel x);
  /* A device's share in a factorization, see kernels/fronts.h; else NULL. */
  const struct BJDDeviceFronts *fronts;

  /* result <- [left...]^T [right...], column-major and tightly packed. Any number of panels, all
     of one precision; the lists may share panels. Floats are summed as floats only in short runs.
   */
  int (*gram)(BJDBackend *backend, int32_t rows, int leftCount, const BJDPanel *left,
              int rightCount, const BJDPanel *right, double *result);

  /* [out...] <- [in...] C, plus [out...] if accumulate; C is column-major and tightly packed. Any
     number of panels, all of one precision. It works in place: outputs may be input columns. */
  int (*combine)(BJDBackend *backend, int32_t rows, int inCount, const BJDPanel *in,
                 const double *coefficients, bool accumulate, int outCount, const BJDPanel *out);

  /* y <- diag(weights) (sum of 0 to BJD_MAX_TERMS terms), and squares[j] <- |y_j|^2. The panels
     share one width, but each has its own precision; the arithmetic is double if any is. y may be
     the panel of a term. weights and squares may be NULL, and so may y.data, to store nothing. */
  int (*mix)(BJDBackend *backend, int32_t rows, int count, const BJDTerm *terms,
             const double *weights, BJDPanel y, double *squares);

  /* For each of up to BJD_MAX_TERMS panels x[t], of y's width and precision:
     own[t * width + j] <- x[t]_j . y_j and, unless NULL, partner[t * width + j] <- x[t]_(j^1) . y_j
   */
  int (*dots)(BJDBackend *backend, int32_t rows, int count, const BJDPanel *x, BJDPanel y,
              double *own, double *partner);

  int (*random)(BJDBackend *backend, int32_t rows, const BJDRandomKey *key, BJDPanel y);

  /* Row i of y <- row list[i] of x, for one width and precision: packs a halo. */
  int (*gather)(BJDBackend *backend, int32_t rows, const int32_t *list, BJDPanel x, BJDPanel y);

  /* Between a panel and PETSc's column-major doubles in back-end memory, whose entries are `parts`
     (1 or 2) reals: panel entry (i, j) is columns[((j / parts) * rows + i) * parts + j % parts]. */
  int (*toColumns)(BJDBackend *backend, int32_t rows, int parts, BJDPanel x, double *columns);
  int (*fromColumns)(BJDBackend *backend, int32_t rows, int parts, const double *columns,
                     BJDPanel y);

  /* The rest measures the machine, for the roofline benchmark. */

  /* The arrays come from allocate(), and count is a multiple of 1024. sum is on the host. What a
     kind does not name may be NULL. */
  int (*stream)(BJDBackend *backend, BJDStreamKind kind, size_t count, double *a, const double *b,
                const double *c, double *sum);

  /* Keeps every arithmetic unit busy for some milliseconds, and says how many flops it issued. */
  int (*peak)(BJDBackend *backend, bool single, double *flops);
} BJDKernels;

/* Plain loops that define the results of all others. */
const BJDKernels *BJDKernelsReference(void);

/* The table of that name, or for NULL the fastest. NULL if this processor cannot run it. */
const BJDKernels *BJDKernelsCpu(const char *name);

/* NULL and 0 in a build without CUDA. The count is 0, too, without a driver. */
const BJDKernels *BJDKernelsCuda(void);
int BJDKernelsCudaDeviceCount(void);

#ifdef __cplusplus
}
#endif

#endif
