# BJD_MPI: sets MPI_CFLAGS, MPI_LIBS and MPIEXEC.
# The flags come from mpicc, or else from pkg-config. CC itself stays a plain compiler, so that
# the kernels cannot use MPI.
AC_DEFUN([BJD_MPI], [
  AC_ARG_VAR([MPICC], [the compiler wrapper of the MPI that PETSc was built with])
  AC_ARG_VAR([MPIEXEC], [the MPI launcher, for the tests])
  AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [for a PETSc that was built without MPI])])
  AC_PATH_PROGS([MPIEXEC], [mpirun mpiexec], [mpirun])
  AS_IF([test "$with_mpi" = no], [bjd_mpi=no], [BJD_MPI_FLAGS])
])

AC_DEFUN([BJD_MPI_FLAGS], [
  AC_PATH_PROG([MPICC], [mpicc])
  AS_IF([test -n "$MPICC" && bjd_mpi_flags=`$MPICC -show 2>&AS_MESSAGE_LOG_FD`],
      [bjd_mpi=$MPICC],
    [bjd_mpi_flags=`$PKG_CONFIG --cflags --libs mpi-c 2>&AS_MESSAGE_LOG_FD`],
      [bjd_mpi="mpi-c of pkg-config"],
    [bjd_mpi="that of $CC"])
  BJD_SYSTEM_INCLUDES([MPI_CFLAGS], [$bjd_mpi_flags])
  MPI_LIBS=
  for bjd_flag in $bjd_mpi_flags; do
    AS_CASE([$bjd_flag], [-L* | -l* | -Wl,* | -pthread], [MPI_LIBS="$MPI_LIBS $bjd_flag"])
  done
  BJD_REQUIRE([MPI], [libopenmpi-dev openmpi-bin], [$MPI_CFLAGS], [$MPI_LIBS],
    [#include <mpi.h>], [return MPI_Init(0, 0);])
  AC_SUBST([MPI_CFLAGS])
  AC_SUBST([MPI_LIBS])
  # PETSc's own pkg-config file leaves MPI to the compiler wrapper; bjd.pc does not.
  AC_SUBST([MPI_PC_CFLAGS], [`echo "$MPI_CFLAGS" | sed 's/-isystem /-I/g'`])
])
