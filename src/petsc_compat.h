/* The differences between PETSc 3.18 and current releases. */
#ifndef BJD_PETSC_COMPAT_H
#define BJD_PETSC_COMPAT_H

#include <petscsys.h>

/* glibc hides this macro of C11 from clang, which has the built-in since version 12. */
#if defined(__clang__) && !defined(CMPLX)
#define CMPLX(x, y) __builtin_complex((double)(x), (double)(y))
#endif

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

#if defined(PETSC_HAVE_MPIUNI) && !defined(MPI_UINT64_T)
#define MPI_UINT64_T MPI_UNSIGNED_LONG_LONG
#endif

#if PETSC_VERSION_LT(3, 22, 0)
#define PetscOptionsCreateViewer PetscOptionsGetViewer
#endif

/* The manual page of PetscOptionsGetViewer() in 3.21, where standard output's is not counted. */
#if PETSC_VERSION_GE(3, 21, 0) && PETSC_VERSION_LT(3, 22, 0)
#define BJDOptionsViewerDestroy PetscOptionsRestoreViewer
#else
#define BJDOptionsViewerDestroy PetscViewerDestroy
#endif

/* PetscDeviceContextGetStreamHandle() came with 3.20. Before, PETSc's objects on a GPU are read
   through their copies on the host. */
#if defined(PETSC_HAVE_CUDA) && PETSC_VERSION_GE(3, 20, 0)
#define BJD_SHARES_PETSC_DEVICE
#endif

#if PETSC_VERSION_LT(3, 22, 0)
typedef PetscInt BJDSFRankCount;
#else
typedef PetscMPIInt BJDSFRankCount;
#endif

#if PETSC_VERSION_LT(3, 23, 0)
typedef PetscOptionItems *BJDOptionItems;
#define PetscContainerSetCtxDestroy PetscContainerSetUserDestroy
#define PetscCtxDestroyDefault PetscContainerUserDestroyDefault
#define BJDContainerPointer(argument) (argument)
#else
typedef PetscOptionItems BJDOptionItems;
#define BJDContainerPointer(argument) (*(void **)(argument))
#endif

#if PETSC_VERSION_LT(3, 23, 0) || PETSC_VERSION_GE(3, 25, 0)
typedef void *BJDContainerArgument;
#else
typedef void **BJDContainerArgument;
#endif

/* The loader may bind a library to a PETSc whose objects are laid out otherwise. A complex one
   shows itself by filling both halves of a parsed scalar. */
static inline PetscBool BJDPetscHasOurScalars(void)
{
  _Alignas(16) double parsed[4] = {1, 1, 1, 1};

  return !PetscOptionsStringToScalar("0", (PetscScalar *)parsed) &&
         (parsed[1] == 0) == PetscDefined(USE_COMPLEX);
}

#endif
