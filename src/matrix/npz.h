/* The archive that scipy.sparse.save_npz() writes: its arrays, and whether they fit. No MPI. */
#ifndef BJD_MATRIX_NPZ_H
#define BJD_MATRIX_NPZ_H

#include "matrix/header.h"
#include "matrix/source.h"

/* Leaves all the arrays in the source's fd, one after another. */
bool ParseNpz(Source *source, FileHeader *header, Fault *fault);
/* Unpacks only the start of each array. */
bool NpzIsComplex(Source *source);

#endif
