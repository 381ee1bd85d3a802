/* A libFuzzer target for a reader of files. harness.c starts PETSc and stores each input. */
#ifndef HARNESS_H
#define HARNESS_H

#include "bjd.h"
#include "matrix/matrix.h"
#include "petsc_compat.h"

/* The vectors and checkpoints among the seeds belong to this model. */
#define FUZZ_MODEL "laplace3d:3"

/* Each target defines this. It may return an error, but aborts if it accepts nonsense. */
PetscErrorCode ReadInput(const char *path, Mat model);

/* A matrix that is accepted is square, with finite entries in sorted rows. */
void RequireSound(const LocalCsr *csr);

#endif
