/* A sparse matrix on the CPU. */
#ifndef BJD_CPU_MATRIX_H
#define BJD_CPU_MATRIX_H

#include "backend.h"

enum { BJD_MAX_OWNED = 10 };

/* The matrix in one precision. Rows far longer than the rest would pad a whole chunk and hold up
   one thread, so the body leaves them empty, and they are cut into pieces that all threads share.
 */
typedef struct {
  /* If some rows are stored by diagonals, the body and the pieces are those of the rest. */
  BJDDiagonals *segments;
  int segmentCount;
  BJDCsr rest;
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

static inline int BJDCpuPieceRows(bool single)
{
  return BJD_CACHE_LINE / (int)BJDCpuRealSize(single);
}

/* diagonals.c: sets the segments and the rest, if the matrix suits them or they are forced. */
int BJDCpuTakeDiagonals(BJDCpu *cpu, const BJDCsr *csr, bool single, double s, BJDStorage asked,
                        BJDCpuForm *form);
void BJDCpuFreeDiagonals(BJDCpuForm *form);

#endif
