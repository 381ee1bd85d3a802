#include "direct/sparse.h"

/* The mirrors of the entries above the diagonal come in the order in which their rows hold them. */
bool BJDDirectIsSymmetric(BJDDirectMatrix a)
{
  BJDScratch scratch = {0};
  PetscInt *matched = BJDScratchArray(&scratch, a.rows, PetscInt);
  bool symmetric = matched; /* no is always a safe answer */

  for (int32_t i = 0; i < a.rows && symmetric; i++)
    for (PetscInt k = a.offsets[i] + matched[i]; k < a.offsets[i + 1] && symmetric; k++) {
      const PetscInt j = a.columns[k], mirror = a.offsets[j] + matched[j]++;
      symmetric = j == i || (j > i && mirror < a.offsets[j + 1] && a.columns[mirror] == i &&
                             (!a.values || a.values[mirror] == a.values[k]));
    }
  BJDScratchFree(&scratch);
  return symmetric;
}

BJDDirectMatrix BJDDirectTranspose(BJDDirectMatrix a, BJDScratch *scratch)
{
  const PetscInt count = a.offsets[a.rows];
  PetscInt *offsets = BJDScratchArray(scratch, (size_t)a.rows + 2, PetscInt);
  PetscInt *columns = BJDScratchArray(scratch, count, PetscInt);
  PetscScalar *values = a.values ? BJDScratchArray(scratch, count, PetscScalar) : NULL;

  if (scratch->failed) return (BJDDirectMatrix){0};
  for (PetscInt k = 0; k < count; k++) offsets[a.columns[k] + 2]++;
  for (int32_t j = 0; j < a.rows; j++) offsets[j + 2] += offsets[j + 1];
  for (int32_t i = 0; i < a.rows; i++)
    for (PetscInt k = a.offsets[i]; k < a.offsets[i + 1]; k++) {
      const PetscInt place = offsets[a.columns[k] + 1]++;
      columns[place] = i;
      if (values) values[place] = a.values[k];
    }
  return (BJDDirectMatrix){a.rows, offsets, columns, values};
}
