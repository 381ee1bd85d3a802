/* A checkpoint is refused, or leads to the right answer. */
#include "harness.h"
#include "solver/checkpoint/header.h"
#include <unistd.h>

/* The solver replaces its checkpoint, so it gets a copy. Half of the inputs get valid checksums,
   without which no mutation would pass the first test. */
static void CopyAndSeal(const char *from, const char *to)
{
  static unsigned char bytes[1 << 20];
  BJDCheckpointHeader header;
  FILE *in = fopen(from, "rb"), *out = fopen(to, "wb");

  if (!in || !out) abort();
  const size_t size = fread(bytes, 1, sizeof bytes, in);
  if (size >= sizeof header && bytes[sizeof header - 1] % 2) {
    const size_t words = (size - sizeof header) / sizeof(uint64_t);
    BJDCheckpointSwap(bytes, size / sizeof(uint64_t));
    memcpy(&header, bytes, sizeof header);
    header.vectorSum = BJDCheckpointSum(bytes + sizeof header, words, 0);
    BJDCheckpointSwap(bytes + sizeof header, words);
    BJDCheckpointEncode(header, bytes);
  }
  if (fwrite(bytes, 1, size, out) != size || fclose(out) || fclose(in)) abort();
}

PetscErrorCode ReadInput(const char *path, Mat model)
{
  BJDConvergedReason reason;
  PetscScalar lowest;
  char copy[32];
  BJD bjd;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(copy, sizeof copy, "checkpoint-%d", (int)getpid()));
  CopyAndSeal(path, copy);
  PetscCall(BJDCreate(PETSC_COMM_WORLD, &bjd));
  PetscCall(BJDSetOperators(bjd, model, NULL));
  PetscCall(BJDSetDevice(bjd, BJD_DEVICE_CPU));
  PetscCall(BJDSetCheckpoint(bjd, copy, PETSC_DEFAULT));
  const PetscErrorCode error = BJDSolve(bjd);
  if (!error) {
    PetscCall(BJDGetConvergedReason(bjd, &reason));
    PetscCall(BJDGetEigenvalue(bjd, 0, &lowest, NULL));
    if (reason == BJD_CONVERGED_TOL && PetscAbsScalar(lowest - (6 - 3 * sqrt(2))) > 1e-7) abort();
  }
  PetscCall(BJDDestroy(&bjd));
  if (unlink(copy)) abort();
  /* NaN under a valid checksum is refused as in any start vector. */
  PetscFunctionReturn(error == PETSC_ERR_FP ? PETSC_SUCCESS : error);
}
