#include "app/common/scalar.h"
#include "app/common/notice.h"
#include "app/common/options.h"
#include "matrix/matrix.h"
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#if defined(BJD_HAVE_COMPLEX) && !defined(PETSC_USE_COMPLEX)
static const bool hasComplexTwin = true;
#else
static const bool hasComplexTwin = false;
#endif

static bool NeedsComplex(const CommandLine *line)
{
  const char *scalar = CommandLineValue(line, "-scalar");
  const char *target = CommandLineValue(line, "-bjd_target");
  const char *which = CommandLineValue(line, "-bjd_which");
  static const char *const matrices[] = {"-mass", "-buckling", "-damping"};
  const char *near = CommandLineValue(line, "-near");

  if (scalar && strcasecmp(scalar, "auto") != 0) return !strcasecmp(scalar, "complex");
  for (size_t k = 0; k < sizeof matrices / sizeof *matrices; k++) {
    const char *path = CommandLineValue(line, matrices[k]);
    if (path && FileIsComplex(path)) return true;
  }
  return (target && *target && strchr("ij", target[strlen(target) - 1])) ||
         (which && strcasestr(which, "_imaginary")) ||
         (near && strtod(near, NULL) != 0 && CommandLineValue(line, "-damping")) ||
         (line->matrix && FileIsComplex(line->matrix));
}

int HandOverIfComplex(const char *name, const CommandLine *line, char **argv)
{
  char self[PATH_MAX], twin[PATH_MAX];

  if (!hasComplexTwin || !NeedsComplex(line)) return 0;
  if (!realpath("/proc/self/exe", self)) return errno;
  const int folder = (int)(strrchr(self, '/') - self);
  if (snprintf(twin, sizeof twin, "%.*s/%s-complex", folder, self, name) >= PATH_MAX)
    return ENAMETOOLONG;
  execv(twin, argv);
  return errno;
}

/* A process cannot change its build once MPI has started, and cannot ask rank 0 before. */
int ChooseWorkers(MPI_Comm *workers)
{
  int firstIsComplex = PetscDefined(USE_COMPLEX);

  return MPI_Bcast(&firstIsComplex, 1, MPI_INT, 0, MPI_COMM_WORLD) ||
         MPI_Comm_split(MPI_COMM_WORLD,
                        firstIsComplex && !PetscDefined(USE_COMPLEX) ? MPI_UNDEFINED : 0, 0,
                        workers);
}

PetscErrorCode RequireScalarType(const char *name, int handOverError)
{
  static const char *const scalars[] = {"auto", "real", "complex", NULL};
  int wanted = 0, complexRanks = PetscDefined(USE_COMPLEX), ranks, all;

  PetscFunctionBegin;
  PetscCheck(!handOverError, PETSC_COMM_SELF, PETSC_ERR_SYS,
             "the problem is complex, and %s-complex, which belongs beside %s, cannot be run: %s",
             name, name, strerror(handOverError));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &complexRanks, 1, MPI_INT, MPI_SUM, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCallMPI(MPI_Comm_size(MPI_COMM_WORLD, &all));
  if (ranks < all)
    PrintNotice("warning: only %d of %d ranks can see that the problem is complex, and the others "
                "stay idle; add -scalar complex to use all",
                ranks, all);
  PetscCheck(!complexRanks || complexRanks == ranks, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "only some ranks can see that the problem is complex; add -scalar complex");
  PetscCall(GetChoiceOption("-scalar", scalars, &wanted));
  if (!wanted || !strcmp(scalars[wanted], SCALAR_NAME)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!hasComplexTwin, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "-scalar complex must be on the command line");
  SETERRQ(PETSC_COMM_WORLD, PETSC_ERR_SUP,
          "-scalar %s needs a build of %s on a %s PETSc, and this one is " SCALAR_NAME,
          scalars[wanted], name, scalars[wanted]);
}
