/* The header of a checkpoint file, which docs/checkpoints.md describes. No MPI and no files. */
#ifndef BJD_CHECKPOINT_HEADER_H
#define BJD_CHECKPOINT_HEADER_H

#include "block/fingerprint.h"

/* Versions 2 and 3 are those of an interval, whose ends stand in `target`, and have this for
   `which`. */
enum { BJD_CHECKPOINT_INTERVAL = 6 };

/* The words of all versions, in the file's order. */
typedef struct {
  uint64_t magic, version;
  uint64_t parts, rows, columns; /* 1 for real or 2 for complex entries; the vectors' shape */
  uint64_t iteration, stream;
  uint64_t probed; /* the columns before those of a running probe, or 0; the settled ones of an
                      interval */
  uint64_t which;
  double target[2];
  BJDFingerprint A, B, deflation;
  uint64_t vectorSum, headerSum;
} BJDCheckpointHeader;

enum { BJD_CHECKPOINT_HEADER_BYTES = 224 };

/* Sets the magic word, the version and the header's checksum. */
void BJDCheckpointEncode(BJDCheckpointHeader header,
                         unsigned char bytes[BJD_CHECKPOINT_HEADER_BYTES]);
/* bytes are the start of a file of fileBytes, up to a header's length. Returns NULL if the header
   is sound and fits the file, else words that follow the file's name in a message. */
const char *BJDCheckpointDecode(const unsigned char *bytes, uint64_t fileBytes,
                                BJDCheckpointHeader *header);

/* Between the host's byte order and the file's, in place. */
void BJDCheckpointSwap(void *words, size_t count);
/* The checksum of words in the host's order, of which the first has this position. */
uint64_t BJDCheckpointSum(const void *words, size_t count, uint64_t position);

#endif
