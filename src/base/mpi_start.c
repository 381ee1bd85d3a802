#include "base/mpi_start.h"
#include "petsc_compat.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

static const char folderVariable[] = "OMPI_MCA_orte_top_session_dir";

static const char *ParentFolder(void)
{
  static const char *const names[] = {folderVariable, "OMPI_MCA_orte_tmpdir_base", "TMPDIR"};

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(names); k++) {
    const char *folder = getenv(names[k]);
    if (folder && *folder) return folder;
  }
  return "/tmp";
}

/* Processes without a launcher all have the same path below Open MPI's folder, and remove it when
   they end. One that starts at that moment fails, as happens in a sweep of short runs. So each gets
   a folder of its own, whose name its children must not inherit. */
static bool StartInOwnFolder(int threadLevel)
{
  const char *given = getenv(folderVariable);
  char *former = given ? strdup(given) : NULL, *own;
  unsigned long long tag;
  int granted;

  bool sound = (former || !given) && getrandom(&tag, sizeof tag, 0) == sizeof tag &&
               asprintf(&own, "%s/ompi.%016llx", ParentFolder(), tag) >= 0;
  if (sound) {
    sound = !setenv(folderVariable, own, 1) && !MPI_Init_thread(NULL, NULL, threadLevel, &granted);
    if (former ? setenv(folderVariable, former, 1) : unsetenv(folderVariable)) sound = false;
    free(own);
  }
  free(former);
  return sound;
}

bool BJDStartMpi(int threadLevel)
{
  int granted;

  if (getenv("PMIX_RANK") || getenv("PMI_RANK"))
    return !MPI_Init_thread(NULL, NULL, threadLevel, &granted);
  /* Without mpirun, Open MPI would start a daemon, which is slow and dies of our signals. */
  return !setenv("OMPI_MCA_ess_singleton_isolated", "1", 0) && StartInOwnFolder(threadLevel);
}
