#include "harness.h"
#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

static Mat model;
static int file;
static char path[32];

/* The readers refuse what the machine's memory cannot hold. They are shown a small machine, since
   a valid file of a few bytes can otherwise take gigabytes. The linker redirects their calls. */
long __real_sysconf(int name);
long __wrap_sysconf(int name)
{
  return name == _SC_PHYS_PAGES ? (8 << 20) / __real_sysconf(_SC_PAGESIZE) : __real_sysconf(name);
}

void RequireSound(const LocalCsr *csr)
{
  if (csr->rows < 1 || csr->rows != csr->globalColumns || csr->start[0]) abort();
  for (PetscInt i = 0; i < csr->rows; i++)
    for (PetscInt k = csr->start[i], before = -1; k < csr->start[i + 1]; before = csr->column[k++])
      if (csr->column[k] <= before || csr->column[k] >= csr->rows ||
          !isfinite(PetscRealPart(csr->value[k])) || !isfinite(PetscImaginaryPart(csr->value[k])))
        abort();
}

int LLVMFuzzerInitialize(PETSC_UNUSED int *argc, PETSC_UNUSED char ***argv)
{
  __lsan_disable(); /* Open MPI leaks */
  if (PetscOptionsSetValue(NULL, "-no_signal_handler", NULL) || PetscInitializeNoArguments() ||
      BJDMatCreateModel(PETSC_COMM_WORLD, FUZZ_MODEL, &model) ||
      PetscPushErrorHandler(PetscReturnErrorHandler, NULL))
    abort();
  __lsan_enable();
  file = memfd_create("input", 0);
  (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  if (ftruncate(file, 0) || pwrite(file, data, size, 0) != (ssize_t)size) abort();
  const PetscErrorCode error = ReadInput(path, model);
  /* Any other code means that a fault got past the reader's own checks. */
  if (error && error != PETSC_ERR_FILE_OPEN && error != PETSC_ERR_FILE_UNEXPECTED) abort();
  return 0;
}
