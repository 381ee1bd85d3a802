/* PETSc's matrices on Python's arrays and functions. */
#ifndef BJD_PYTHON_OPERATORS_H
#define BJD_PYTHON_OPERATORS_H

#include "petsc_compat.h"
#include "python/operand.h"

#include <petscmat.h>

/* *matrix <- NULL for an absent operator. It refers to `op` and to its arrays. */
PetscErrorCode CallCreateMatrix(const CallOperator *op, Mat *matrix);

#endif
