/* Tells a file's format by its content. No MPI. */
#ifndef BJD_MATRIX_FORMATS_H
#define BJD_MATRIX_FORMATS_H

#include "matrix/header.h"
#include "matrix/source.h"

/* A text source is left at the line after the sizes. */
bool ParseFileHeader(Source *source, BareText bare, FileHeader *header, Fault *fault);
/* False, too, for a file that cannot be read. It uses the source up. */
bool HoldsComplexValues(Source *source);

#endif
