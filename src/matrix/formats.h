/* Tells a file's format by its content. No MPI. */
#ifndef BJD_MATRIX_FORMATS_H
#define BJD_MATRIX_FORMATS_H

#include "matrix/header.h"
#include "matrix/source.h"

/* A text source is left at the line after the sizes. Unless bareRows is 0, text without a banner
   may be a column of so many numbers. */
bool ParseFileHeader(Source *source, int64_t bareRows, FileHeader *header, Fault *fault);

#endif
