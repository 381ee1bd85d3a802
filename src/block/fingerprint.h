/* Recognizes an operator or a subspace again, whatever the ranks, the row order and the device. */
#ifndef BJD_FINGERPRINT_H
#define BJD_FINGERPRINT_H

#include "block/rows.h"

enum { BJD_PRINT_ABSENT, BJD_PRINT_ENTRIES, BJD_PRINT_SAMPLES };
enum { BJD_PRINT_SUMS = 3 };

/* docs/checkpoints.md defines the words. Those of samples hold the bits of doubles. */
typedef struct {
  uint64_t kind, exact, sums[BJD_PRINT_SUMS];
} BJDFingerprint;

/* The first word of Philox2x64-7. Sums of it are checksums that ranks can compute in any order. */
uint64_t BJDHash(uint64_t position, uint64_t word);

/* Mixes the bits of a vector into *checksum, alike for any ranks. */
PetscErrorCode BJDVecChecksum(Vec vector, uint64_t *checksum);

/* op may be NULL. */
PetscErrorCode BJDOperatorFingerprint(BJDOperator *op, BJDFingerprint *print);
/* Of the span of orthonormal columns. */
PetscErrorCode BJDBlockFingerprint(BJDBlock x, BJDFingerprint *print);
/* Whether they agree up to the rounding errors in so many entries. */
PetscBool BJDFingerprintsMatch(const BJDFingerprint *a, const BJDFingerprint *b, double entries);

#endif
