/* Tells a file's format by its content. No MPI. */
#ifndef BJD_MATRIX_FORMATS_H
#define BJD_MATRIX_FORMATS_H

#include "matrix/header.h"
#include "matrix/source.h"

/* A text source is left at the line after the sizes. */
bool ParseFileHeader(Source *source, FileHeader *header, Fault *fault);

#endif
