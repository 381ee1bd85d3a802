/* Vectors of BJD_REAL as wide as the instruction set allows. No other file names an intrinsic. */
#ifndef BJD_CPU_VECTOR_H
#define BJD_CPU_VECTOR_H

#include "kernels/cpu/loops.h"

#include <string.h>
#ifdef __SSE2__
#include <immintrin.h>
#endif

/* Loops over constants must unroll, or else arrays of vectors would not stay in registers. A
   sanitizer would take minutes to instrument all the copies. */
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#else
#define INLINE static inline
#define UNROLL
#endif
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* A tile of TILE by 2 accumulators leaves enough registers for its operands. */
#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, TILE = 8 };
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32, TILE = 6 };
#else
enum { VECTOR_BYTES = 16, TILE = 4 };
#endif

typedef BJD_REAL Real;
enum { LANES = VECTOR_BYTES / sizeof(Real), SINGLE = sizeof(Real) == sizeof(float) };

typedef Real Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef Real LooseVector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(Real))));
typedef int32_t Words __attribute__((vector_size(VECTOR_BYTES)));
typedef float Floats __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));
typedef double Doubles __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(double))));
typedef float HalfFloats __attribute__((vector_size(VECTOR_BYTES / 2), aligned(sizeof(float))));

INLINE ptrdiff_t Min(ptrdiff_t a, ptrdiff_t b)
{
  return a < b ? a : b;
}

/* The lanes past a panel's width hold anything. They never meet the others. */
INLINE Vector Load(const Real *from)
{
  return *(const LooseVector *)from;
}

/* Touches only `count` entries, a constant power of two, and so no second cache line. */
INLINE Vector LoadFirst(const Real *from, int count)
{
  const size_t bytes = count * sizeof(Real);
  if (bytes >= VECTOR_BYTES) return Load(from);
#ifdef __AVX2__
  const __m128i low = bytes == 4   ? _mm_loadu_si32(from)
                      : bytes == 8 ? _mm_loadu_si64(from)
                                   : _mm_loadu_si128((const void *)from);
#ifdef __AVX512F__
  if (bytes == 32) return (Vector)_mm512_castsi256_si512(_mm256_loadu_si256((const void *)from));
  return (Vector)_mm512_castsi128_si512(low);
#else
  return (Vector)_mm256_castsi128_si256(low);
#endif
#else
  return count == 1 ? (Vector){from[0]} : (Vector){from[0], from[1]};
#endif
}

/* Stores the first bytes of a vector: a multiple of 4, and fewer than all. */
INLINE void StoreBytes(void *to, Vector v, int bytes)
{
#if defined(__AVX512F__)
  /* A masked store delays later loads from all of its 64 bytes, such as those of the next row. */
  const __m128i low = _mm512_castsi512_si128((__m512i)v);
  if (bytes == 32) _mm256_storeu_si256(to, _mm512_castsi512_si256((__m512i)v));
  else if (bytes == 16) _mm_storeu_si128(to, low);
  else if (bytes == 8) _mm_storeu_si64(to, low);
  else if (bytes == 4) _mm_storeu_si32(to, low);
  else _mm512_mask_storeu_ps(to, (__mmask16)((1u << bytes / 4) - 1), (__m512)v);
#else
  /* In pieces, since AVX2's masked stores are very slow on AMD processors. */
  typedef uint64_t Halves __attribute__((vector_size(16)));
  char *at = to;
#ifdef __AVX2__
  Halves rest = (Halves)_mm256_castsi256_si128((__m256i)v);
  if (bytes & 16) {
    _mm_storeu_si128(to, (__m128i)rest);
    rest = (Halves)_mm256_extracti128_si256((__m256i)v, 1);
    at += 16;
  }
#else
  const Halves rest = (Halves)v;
#endif
  uint64_t half = rest[0];
  if (bytes & 8) {
    memcpy(at, &half, 8);
    half = rest[1];
    at += 8;
  }
  if (bytes & 4) memcpy(at, &half, 4);
#endif
}

/* Stores the first `count` lanes, which may be none or more than there are. */
INLINE void Store(Real *to, Vector v, int count)
{
  if (count >= LANES) *(LooseVector *)to = v;
  else if (count > 0) StoreBytes(to, v, count * (int)sizeof(Real));
}

/* GCC 12 would convert each half of a wide vector by itself. */
INLINE Doubles Widen(HalfFloats v)
{
#if defined(__AVX512F__)
  return _mm512_cvtps_pd(v);
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(v);
#else
  return __builtin_convertvector(v, Doubles);
#endif
}

INLINE Vector LoadFloats(const float *from)
{
  return SINGLE ? Load((const Real *)from) : (Vector)Widen(*(const HalfFloats *)from);
}

INLINE void StoreFloats(float *to, Vector v, int count)
{
  const Floats floats = __builtin_convertvector(v, Floats);
  if (count >= LANES) {
    *(Floats *)to = floats;
  } else {
    Vector padded = {0};
    memcpy(&padded, &floats, sizeof floats);
    StoreBytes(to, padded, count * (int)sizeof(float));
  }
}

/* Stores all lanes, as floats if `single`, without first reading their cache line. The address is
   aligned, and FinishBypass() follows the last such store. */
INLINE void StoreBypassing(void *to, Vector v, bool single)
{
#ifdef __AVX2__
  const bool narrowed = single && !SINGLE;
#ifdef __AVX512F__
  if (narrowed) _mm256_stream_ps(to, _mm512_cvtpd_ps((__m512d)v));
  else _mm512_stream_ps(to, (__m512)v);
#else
  if (narrowed) _mm_stream_ps(to, _mm256_cvtpd_ps((__m256d)v));
  else _mm256_stream_ps(to, (__m256)v);
#endif
#else
  if (single) StoreFloats(to, v, LANES);
  else Store(to, v, LANES);
#endif
}

INLINE void FinishBypass(void)
{
#ifdef __AVX2__
  _mm_sfence();
#endif
}

/* Adds all lanes to as many doubles. */
INLINE void AddTo(double *sums, Vector v)
{
  if (SINGLE) {
    const union {
      Vector whole;
      HalfFloats halves[2];
    } split = {v};
    *(Doubles *)sums += Widen(split.halves[0]);
    *(Doubles *)(sums + LANES / 2) += Widen(split.halves[1]);
  } else {
    *(Doubles *)sums += (Doubles)v;
  }
}

/* Lane j of the result is lane j ^ 1. */
INLINE Vector Partners(Vector v)
{
#if defined(__AVX512F__)
  return SINGLE ? (Vector)_mm512_permute_ps((__m512)v, 0xb1)
                : (Vector)_mm512_permute_pd((__m512d)v, 0x55);
#elif defined(__AVX2__)
  return SINGLE ? (Vector)_mm256_permute_ps((__m256)v, 0xb1)
                : (Vector)_mm256_permute_pd((__m256d)v, 0x5);
#else
  Vector swapped = v;
  UNROLL
  for (int j = 0; j < LANES; j++) swapped[j] = v[j ^ 1];
  return swapped;
#endif
}

/* The product with i, for lanes that are (re, im) pairs. */
INLINE Vector TimesI(Vector v)
{
  Vector signs = {0};
  UNROLL
  for (int j = 0; j < LANES; j++) signs[j] = j % 2 ? 1 : -1;
  return Partners(v) * signs;
}

/* The larger of each two lanes, or that of b if one is NaN. */
INLINE Vector Larger(Vector a, Vector b)
{
  const Words greater = (Words)(a > b);
  return (Vector)(((Words)a & greater) | ((Words)b & ~greater));
}

/* Word w of the result is word from[w]. */
INLINE Vector Shuffle(Vector v, Words from)
{
#if defined(__AVX512F__)
  return (Vector)_mm512_permutexvar_ps((__m512i)from, (__m512)v);
#elif defined(__AVX2__)
  return (Vector)_mm256_permutevar8x32_ps((__m256)v, (__m256i)from);
#else
  const Words w = (Words)v;
  return (Vector)(Words){w[from[0]], w[from[1]], w[from[2]], w[from[3]]};
#endif
}

/* Keeps the compiler from turning scalar loads into slower gathers. */
INLINE Real Opaque(Real value)
{
#ifdef __SSE2__
  __asm__("" : "+x"(value));
#endif
  return value;
}

/* The address need not be valid. */
INLINE void Prefetch(const void *base, ptrdiff_t bytes)
{
  __builtin_prefetch((const void *)((uintptr_t)base + bytes));
}

/* Subnormal floats, as in the tails of a localized vector, slow some processors a hundredfold and
   are far below any result's rounding. Returns the mode to restore. */
INLINE unsigned FlushSubnormals(void)
{
#ifdef __SSE2__
  if (SINGLE) {
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return mode;
  }
#endif
  return 0;
}

INLINE void RestoreSubnormals(unsigned mode)
{
#ifdef __SSE2__
  if (SINGLE) _mm_setcsr(mode);
#endif
  (void)mode;
}

#endif
