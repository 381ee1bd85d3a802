/* Functions of single entries, which every back end must evaluate alike. */
#ifndef BJD_ENTRIES_H
#define BJD_ENTRIES_H

#include "kernels/kernels.h"
#include "kernels/layouts.h"

#include <Random123/philox.h>
#include <stdint.h>
#include <string.h>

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

typedef struct {
  double re, im;
} BJDBlockEntry;

BJD_ENTRY_FUNCTION BJDBlockEntry BJDBlockEntryAt(BJDBlockDiagonal d, ptrdiff_t k)
{
  const BJDBlockEntry entry = {d.entries[k << d.isComplex], d.isComplex ? d.entries[2 * k + 1] : 0};
  return entry;
}

/* applyBlocks() on an even number of reals of the rows i and i + 1, if a block begins in row i. */
BJD_ENTRY_FUNCTION void BJDApplyBlock(BJDBlockDiagonal d, ptrdiff_t i, double *u, double *v,
                                      int width)
{
  const BJDBlockEntry a = BJDBlockEntryAt(d, 2 * i), b = BJDBlockEntryAt(d, 2 * i + 1);
  const double sign = d.isComplex && d.hermitian ? -1 : 1;

  if (b.re != 0 || b.im != 0) {
    const BJDBlockEntry c = BJDBlockEntryAt(d, 2 * i + 2);
    for (int j = 0; j < width; j += 2) {
      const double u0 = u[j], u1 = u[j + 1], v0 = v[j], v1 = v[j + 1], above = sign * b.im;
      u[j] = a.re * u0 - a.im * u1 + b.re * v0 - above * v1;
      u[j + 1] = sign * (a.re * u1 + a.im * u0 + b.re * v1 + above * v0);
      v[j] = b.re * u0 - b.im * u1 + c.re * v0 - c.im * v1;
      v[j + 1] = sign * (b.re * u1 + b.im * u0 + c.re * v1 + c.im * v0);
    }
    return;
  }
  const BJDBlockEntry before = i ? BJDBlockEntryAt(d, 2 * i - 1) : b;
  if (before.re != 0 || before.im != 0) return;
  for (int j = 0; j < width && !d.isComplex; j++) u[j] *= a.re;
  for (int j = 0; j < width && d.isComplex; j += 2) {
    const double u0 = u[j], u1 = u[j + 1];
    u[j] = a.re * u0 - a.im * u1;
    u[j + 1] = sign * (a.re * u1 + a.im * u0);
  }
}

#endif
