#include "block/fingerprint.h"
#include "block/permute.h"

#include <Random123/philox.h>

static philox2x64_ctr_t Philox(uint64_t first, uint64_t second)
{
  return philox2x64_R(7, (philox2x64_ctr_t){{first, second}}, (philox2x64_key_t){{0}});
}

uint64_t BJDHash(uint64_t position, uint64_t word)
{
  return Philox(position, word).v[0];
}

PetscErrorCode BJDVecChecksum(Vec vector, uint64_t *checksum)
{
  const PetscScalar *entries;
  PetscInt begin, end;
  uint64_t sum = 0, bits;

  PetscFunctionBegin;
  PetscCall(VecGetOwnershipRange(vector, &begin, &end));
  PetscCall(VecGetArrayRead(vector, &entries));
  for (size_t k = 0; k < (size_t)(end - begin) * BJD_PARTS; k++) {
    memcpy(&bits, (const double *)entries + k, sizeof bits);
    sum += bits * (2 * (k + (uint64_t)begin * BJD_PARTS) + 1);
  }
  PetscCall(VecRestoreArrayRead(vector, &entries));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM,
                             PetscObjectComm((PetscObject)vector)));
  *checksum = BJDHash(*checksum, sum);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Positions and signs count exactly. The bits of a modulus grow by 1 per unit in the last place, so
   sums of them with small random weights barely move if entries are rounded differently, as those
   of a matrix assembled on other ranks are. */
static void AddEntry(BJDFingerprint *print, uint64_t row, uint64_t column, int part, double value)
{
  const double modulus = fabs(value);
  uint64_t bits;

  if (value == 0) return;
  memcpy(&bits, &modulus, sizeof bits);
  const philox2x64_ctr_t words = Philox(row, 4 * column + 2 * (uint64_t)part + (value < 0));
  print->exact += words.v[0];
  for (int s = 0; s < BJD_PRINT_SUMS; s++)
    print->sums[s] += bits * (((words.v[1] >> 16 * s & 0xffff) | 1) - 0x8000);
}

static PetscErrorCode PrintEntries(BJDOperator *op, BJDFingerprint *print)
{
  BJDSpace *space = op->space;
  BJDContext *context = space->context;
  const BJDArena mark = context->arena;
  PetscInt *numbers[2];
  BJDHostRows host;
  const BJDHostPart *parts = host.parts;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(op->aij, &host));
  PetscCall(BJDUserNumbers(op, &context->arena, &numbers[0], &numbers[1]));
  for (int p = 0; p < 2 && parts[p].offsets; p++)
    for (PetscInt i = 0; i < space->rows; i++)
      for (PetscInt k = parts[p].offsets[i]; k < parts[p].offsets[i + 1]; k++) {
        const uint64_t row = (uint64_t)numbers[0][i];
        const uint64_t column = (uint64_t)numbers[p][parts[p].columns[k]];
        AddEntry(print, row, column, 0, PetscRealPart(parts[p].values[k]));
        AddEntry(print, row, column, 1, PetscImaginaryPart(parts[p].values[k]));
      }
  PetscCall(BJDArenaRewind(&context->arena, mark));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, print, sizeof *print / sizeof(uint64_t), MPI_UINT64_T,
                             MPI_SUM, context->comm));
  print->kind = BJD_PRINT_ENTRIES;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same vectors in every run, which leave the solve's random stream alone. */
static PetscErrorCode PrintProducts(BJDOperator *op, BJDFingerprint *print)
{
  PetscReal norms[BJD_PRINT_SUMS];
  BJDBlock samples, products;

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateSamples(op->space, BJD_PRINT_SUMS, &samples));
  PetscCall(BJDBlockCreateLike(samples, &products));
  PetscCall(BJDOperatorApply(op, samples, products));
  /* A norm alone would not tell A from -A. */
  BJDComplex dots[BJD_PRINT_SUMS];
  PetscCall(BJDBlockDots(1, &samples, products, dots));
  PetscCall(BJDBlockNorms(products, NULL, norms));
  for (int s = 0; s < BJD_PRINT_SUMS; s++)
    norms[s] =
        (norms[s] + (creal(dots[s]) + cimag(dots[s])) / (4 * sqrt((double)op->space->globalRows))) /
        op->scale;
  print->kind = BJD_PRINT_SAMPLES;
  memcpy(print->sums, norms, sizeof norms);
  PetscCall(BJDBlockDestroy(&products));
  PetscCall(BJDBlockDestroy(&samples));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDOperatorFingerprint(BJDOperator *op, BJDFingerprint *print)
{
  PetscFunctionBegin;
  *print = (BJDFingerprint){0};
  if (!op) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDOperatorCheckOneSpace(op, "fingerprint"));
  PetscCall(op->aij ? PrintEntries(op, print) : PrintProducts(op, print));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDBlockFingerprint(BJDBlock x, BJDFingerprint *print)
{
  PetscReal norms[BJD_PRINT_SUMS] = {0};
  BJDBlock samples;
  BJDDense gram;

  PetscFunctionBegin;
  *print = (BJDFingerprint){0};
  if (!x.width) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreateSamples(x.space, BJD_PRINT_SUMS, &samples));
  PetscCall(BJDBlockGram(x, samples, &gram));
  PetscCall(BJDBlockDestroy(&samples));
  for (int s = 0; s < BJD_PRINT_SUMS; s++)
    for (PetscInt j = 0; j < x.width; j++)
      norms[s] = hypot(norms[s], PetscAbsScalar(BJD_AT(gram, j, s)));
  print->kind = BJD_PRINT_SAMPLES;
  print->exact = (uint64_t)x.width;
  memcpy(print->sums, norms, sizeof norms);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool BJDFingerprintsMatch(const BJDFingerprint *a, const BJDFingerprint *b, double entries)
{
  /* Differences of some units in the last place, times random weights of up to 2^15. */
  const uint64_t drift = (uint64_t)(0x8000 * 32 * sqrt(entries + 1));
  double x[BJD_PRINT_SUMS], y[BJD_PRINT_SUMS], size = 0;

  if (a->kind != b->kind || a->exact != b->exact) return PETSC_FALSE;
  memcpy(x, a->sums, sizeof x);
  memcpy(y, b->sums, sizeof y);
  for (int s = 0; s < BJD_PRINT_SUMS; s++) size = fmax(size, fabs(x[s]));
  for (int s = 0; s < BJD_PRINT_SUMS; s++)
    if (a->kind == BJD_PRINT_SAMPLES ? !(fabs(x[s] - y[s]) <= 1e-9 * size)
                                     : a->sums[s] - b->sums[s] + drift > 2 * drift)
      return PETSC_FALSE;
  return PETSC_TRUE;
}
