/* A sparse matrix on the CPU. */
#ifndef BJD_CPU_MATRIX_H
#define BJD_CPU_MATRIX_H

#include "backend.h"

enum { BJD_MAX_OWNED = 10 };

/* The matrix in one precision. Rows far longer than the rest would pad a whole chunk and hold up
   one thread, so the body leaves them empty, and they are cut into pieces that all threads share.
 */
typedef struct {
  BJDLayout body, pieces;
  const int32_t *rowOfPiece;
  double factor; /* what the values lack of s; 0 until prepared */
  void *owned[BJD_MAX_OWNED];
  int ownedCount;
} BJDCpuForm;

typedef struct {
  BJDCsr csr;
  BJDCpuForm forms[2]; /* in double and single precision */
} BJDCpuMatrix;

/* A share of the chunks with an equal part of the work. */
BJDRange BJDCpuShareChunks(const BJDLayout *a, BJDPart part);

#endif
