#include "solver/checkpoint/header.h"

#include <bjd.h>
#include <endian.h>

enum { LAST_VERSION = 3, WORD = sizeof(uint64_t), WORDS = BJD_CHECKPOINT_HEADER_BYTES / WORD };
static const uint64_t magic = 0x54504b4843444a42; /* "BJDCHKPT" */

_Static_assert(sizeof(BJDCheckpointHeader) == BJD_CHECKPOINT_HEADER_BYTES, "a header is its words");

void BJDCheckpointSwap(void *words, size_t count)
{
  for (char *at = words; count--; at += WORD) {
    uint64_t word;
    memcpy(&word, at, WORD);
    word = htole64(word);
    memcpy(at, &word, WORD);
  }
}

uint64_t BJDCheckpointSum(const void *words, size_t count, uint64_t position)
{
  uint64_t sum = 0, word;

  for (size_t i = 0; i < count; i++) {
    memcpy(&word, (const char *)words + i * WORD, WORD);
    sum += BJDHash(position + i, word);
  }
  return sum;
}

void BJDCheckpointEncode(BJDCheckpointHeader header,
                         unsigned char bytes[BJD_CHECKPOINT_HEADER_BYTES])
{
  header.magic = magic;
  header.version = header.which == BJD_CHECKPOINT_INTERVAL ? 3 : 1;
  header.headerSum = BJDCheckpointSum(&header, WORDS - 1, 0);
  memcpy(bytes, &header, sizeof header);
  BJDCheckpointSwap(bytes, WORDS);
}

const char *BJDCheckpointDecode(const unsigned char *bytes, uint64_t fileBytes,
                                BJDCheckpointHeader *header)
{
  uint64_t size;

  *header = (BJDCheckpointHeader){0};
  memcpy(header, bytes, PetscMin(fileBytes, sizeof *header));
  BJDCheckpointSwap(header, WORDS);
  if (header->magic != magic) return "is damaged, or is no checkpoint of bjd";
  if (fileBytes < sizeof *header) return "is damaged: it ends within its header";
  if (header->version < 1 || header->version > LAST_VERSION)
    return "is damaged, or comes from a later version of bjd";
  if (header->headerSum != BJDCheckpointSum(header, WORDS - 1, 0))
    return "is damaged: the checksum of its header is wrong";
  if (header->parts < 1 || header->parts > 2 || !header->rows || header->columns > header->rows ||
      header->probed > header->columns || header->iteration > INT32_MAX / 2 ||
      header->stream > UINT32_MAX ||
      (header->version >= 2 ? header->which != BJD_CHECKPOINT_INTERVAL
                            : header->which > BJD_TARGET_MAGNITUDE) ||
      __builtin_mul_overflow(header->rows, header->columns, &size) ||
      __builtin_mul_overflow(size, header->parts * WORD, &size))
    return "is damaged: its header makes no sense";
  if (size != fileBytes - sizeof *header) return "is damaged: its length does not match its header";
  return NULL;
}
