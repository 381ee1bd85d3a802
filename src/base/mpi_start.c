#include "base/mpi_start.h"
#include "petsc_compat.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

/* All of a user's processes share one folder of Open MPI's, which the last to end removes. One that
   starts at that moment fails, as happens in a sweep of short runs. So each gets its own. */
static bool NameOwnFolder(void)
{
  const char *base = getenv("TMPDIR");
  unsigned long long tag;
  char *folder;

  if (getenv("PMIX_RANK") || getenv("PMI_RANK") || getenv("OMPI_MCA_orte_tmpdir_base")) return true;
  if (getrandom(&tag, sizeof tag, 0) != sizeof tag ||
      asprintf(&folder, "%s/ompi.%016llx", base && *base ? base : "/tmp", tag) < 0)
    return false;
  const bool named = !setenv("OMPI_MCA_orte_top_session_dir", folder, 0);
  free(folder);
  return named;
}

bool BJDStartMpi(int threadLevel)
{
  int granted;

  /* Without mpirun, Open MPI would start a daemon, which is slow and dies of our signals. */
  return !setenv("OMPI_MCA_ess_singleton_isolated", "1", 0) && NameOwnFolder() &&
         !MPI_Init_thread(NULL, NULL, threadLevel, &granted);
}
