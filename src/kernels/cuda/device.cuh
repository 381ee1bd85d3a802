/* What the kernels share: packs of adjacent columns, sums over a warp, and the tensor-core tile. */
#ifndef BJD_CUDA_DEVICE_CUH
#define BJD_CUDA_DEVICE_CUH

#include "kernels/cuda/backend.cuh"

#include <cstring>

namespace bjd
{

constexpr unsigned ALL_LANES = 0xffffffffu;

/* V adjacent entries of a row, which one instruction loads or stores. */
template <class T, int V> struct alignas(V * sizeof(T)) Pack {
  T at[V];
};

/* The entries of the widest pack. */
template <class T> constexpr int FULL_PACK = VECTOR_BYTES / sizeof(T);

/* The built-in type of a pack's size, for the load and store intrinsics. */
template <class P>
using Bits =
    std::conditional_t<sizeof(P) == 16, int4, std::conditional_t<sizeof(P) == 8, int2, int>>;

/* REUSED is for data that this kernel does not write. STREAMED data leaves the caches first. */
enum class Access { PLAIN, REUSED, STREAMED };

template <int V, Access access = Access::PLAIN, class T> __device__ Pack<T, V> Load(const T *from)
{
  Pack<T, V> pack;
  const auto *address = reinterpret_cast<const Bits<Pack<T, V>> *>(from);
  const auto bits = access == Access::REUSED     ? __ldg(address)
                    : access == Access::STREAMED ? __ldcs(address)
                                                 : *address;
  memcpy(&pack, &bits, sizeof pack);
  return pack;
}

/* Stores the first `count` entries, or all if there are fewer. */
template <Access access = Access::PLAIN, class T, int V>
__device__ void Store(T *to, Pack<T, V> pack, int count = V)
{
  if (count >= V) {
    Bits<Pack<T, V>> bits;
    memcpy(&bits, &pack, sizeof pack);
    if (access == Access::STREAMED) __stcs(reinterpret_cast<decltype(bits) *>(to), bits);
    else *reinterpret_cast<decltype(bits) *>(to) = bits;
    return;
  }
#pragma unroll
  for (int v = 0; v < V - 1; v++)
    if (v < count) to[v] = pack.at[v];
}

template <class To, class From, int V> __device__ Pack<To, V> Convert(Pack<From, V> from)
{
  Pack<To, V> to;
#pragma unroll
  for (int v = 0; v < V; v++) to.at[v] = To(from.at[v]);
  return to;
}

/* sum += a b, entry by entry */
template <class T, int V> __device__ void AddProduct(Pack<T, V> &sum, Pack<T, V> a, Pack<T, V> b)
{
#pragma unroll
  for (int v = 0; v < V; v++) sum.at[v] += a.at[v] * b.at[v];
}

/* The partner of each column. That of a lone column is in the next lane, so whole warps call. */
template <class T, int V> __device__ Pack<T, V> Partners(Pack<T, V> own)
{
  Pack<T, V> partners;
  if constexpr (V == 1) {
    partners.at[0] = __shfl_xor_sync(ALL_LANES, own.at[0], 1);
  } else {
#pragma unroll
    for (int v = 0; v < V; v++) partners.at[v] = own.at[v ^ 1];
  }
  return partners;
}

/* The sum over the lanes that are `apart` apart within groups of `group`; both powers of two. */
template <class T, int V> __device__ Pack<T, V> SumLanes(Pack<T, V> pack, int apart, int group)
{
  for (int distance = apart; distance < group; distance *= 2) {
#pragma unroll
    for (int v = 0; v < V; v++) pack.at[v] += __shfl_xor_sync(ALL_LANES, pack.at[v], distance);
  }
  return pack;
}

__device__ inline double SumWarp(double value)
{
  return SumLanes(Pack<double, 1>{value}, 1, WARP).at[0];
}

__device__ inline size_t ThreadNumber()
{
  return size_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

template <class T> __device__ T *Entry(const BJDPanel &x, uint32_t row, int column)
{
  return static_cast<T *>(x.data) + size_t(row) * uint32_t(x.stride) + column;
}

/* D += A B by one warp, for A of 16 x 4 and B of 4 x 8. Lane 4 g + t holds
   a = A(g, t), A(g + 8, t);  b = B(t, g);  d = D(g, 2 t), D(g, 2 t + 1), and the same of row g + 8.
 */
__device__ inline void MultiplyTile(double (&d)[2][2], const double (&a)[2], double b)
{
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
               "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(d[0][0]), "+d"(d[0][1]), "+d"(d[1][0]), "+d"(d[1][1])
               : "d"(a[0]), "d"(a[1]), "d"(b));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int half = 0; half < 2; half++)
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(d[half][0]), "+d"(d[half][1])
                 : "d"(a[half]), "d"(b));
#else
  const int t = threadIdx.x % 4;
#pragma unroll 1
  for (int k = 0; k < 4; k++)
    for (int half = 0; half < 2; half++)
      for (int j = 0; j < 2; j++)
        d[half][j] +=
            __shfl_sync(ALL_LANES, a[half], k, 4) * __shfl_sync(ALL_LANES, b, 4 * (2 * t + j) + k);
#endif
}

} // namespace bjd

#endif
