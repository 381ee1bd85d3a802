/* The Matrix Market grammar. No MPI. */
#ifndef BJD_MATRIX_MARKET_H
#define BJD_MATRIX_MARKET_H

#include "matrix/header.h"
#include "matrix/source.h"

typedef struct MatrixEntry {
  PetscInt row, column;
  PetscScalar value;
} MatrixEntry;

/* The content of some whole lines. Line numbers count from 1 within the piece. */
typedef struct {
  MatrixEntry *entries; /* the caller provides room for length / 2 + 1 */
  size_t count;
  int64_t lines, dataLines;
  int64_t firstBelow, firstAbove; /* the first line with a nonzero on that side, else 0 */
} MarketPiece;

bool MarketParseHeader(Source *source, BareText bare, FileHeader *header, Fault *fault);

/* A line feed and TEXT_PADDING must follow the text. More than `allowed` data lines are a fault.
   With `split`, the real and imaginary parts of column j become the columns 2j and 2j + 1. */
bool MarketParsePiece(const FileHeader *header, bool split, const char *text, size_t length,
                      int64_t allowed, MarketPiece *piece, Fault *fault);

/* An array's entries get their rows and columns once the values before the piece are counted. */
void MarketPlaceArray(const FileHeader *header, bool split, int64_t before, MarketPiece *piece);

#define COMPLEX_IN_REAL_BUILD                                                                      \
  "a value is complex, and this is the real build; use the complex one (bjd -scalar complex)"

#endif
