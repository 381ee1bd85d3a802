/* Functions of single entries, which every back end must evaluate alike. */
#ifndef BJD_ENTRIES_H
#define BJD_ENTRIES_H

#include <Random123/philox.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define BJD_ENTRY_FUNCTION static inline __host__ __device__
#else
#define BJD_ENTRY_FUNCTION static inline
#endif

/* The random words of columns 4 group to 4 group + 3 of a row. */
BJD_ENTRY_FUNCTION philox4x32_ctr_t BJDRandomWords(uint32_t seed, uint32_t stream, int64_t row,
                                                   uint32_t group)
{
  const philox4x32_ctr_t counter = {{(uint32_t)row, (uint32_t)((uint64_t)row >> 32), group, 0}};
  const philox4x32_key_t key = {{seed, stream}};
  return philox4x32_R(7, counter, key);
}

/* Uniform on (-1, 1), and exact as a float. */
BJD_ENTRY_FUNCTION float BJDRandomFromWord(uint32_t word)
{
  return (float)((int32_t)(word >> 8 | 1) - (1 << 23)) * (1.0f / (1 << 23));
}

BJD_ENTRY_FUNCTION float BJDRandomEntry(uint32_t seed, uint32_t stream, int64_t row,
                                        uint32_t column)
{
  return BJDRandomFromWord(BJDRandomWords(seed, stream, row, column / 4).v[column % 4]);
}

/* A hash that changes sign, modulo 2^64, between a_ij and a_ji = conj(a_ij). Summed over all
   entries it tests for a Hermitian matrix in one pass, with no transpose and no halo. */
BJD_ENTRY_FUNCTION uint64_t BJDEntryAsymmetry(int64_t row, int64_t column, double re, double im)
{
  const uint64_t odd = 0x9e3779b97f4a7c15u; /* 2^64 over the golden ratio */
  const int upper = row <= column;
  /* Adding 0 turns -0 into +0. */
  const double parts[2] = {re + 0.0, (upper ? im : -im) + 0.0};
  uint64_t bits[2];

  if (im == 0 && (re == 0 || row == column)) return 0;
  memcpy(bits, parts, sizeof bits);
  uint64_t hash = (uint64_t)(upper ? row : column) * odd + (uint64_t)(upper ? column : row);
  hash = (hash * odd ^ bits[0] ^ bits[0] >> 32) * odd;
  hash = (hash ^ hash >> 29 ^ bits[1] ^ bits[1] >> 32) * odd;
  hash ^= hash >> 32;
  return upper ? hash : 0 - hash;
}

#endif
