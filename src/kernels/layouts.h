/* Where the entries of fronts and supernodes lie, for the host and a device alike. */
#ifndef BJD_KERNELS_LAYOUTS_H
#define BJD_KERNELS_LAYOUTS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define BJD_ENTRY_FUNCTION static inline __host__ __device__
#else
#define BJD_ENTRY_FUNCTION static inline
#endif

/* The entries before column j of a lower triangle whose columns come in groups, each from the first
   row of its group down. */
BJD_ENTRY_FUNCTION size_t BJDTriangleEntries(int32_t rows, int group, int32_t j)
{
  const size_t all = (size_t)rows, start = (size_t)(j - j % group);
  return start * (2 * all + (size_t)group - start) / 2 + ((size_t)j - start) * (all - start);
}

/* The place of entry (i, j) in a supernode, whose slices have so many entries in a row. */
BJD_ENTRY_FUNCTION size_t BJDSlicePlace(int32_t rows, int32_t columns, int group, int32_t i,
                                        int32_t j)
{
  const int32_t start = j / group * group;
  const int32_t width = columns - start < group ? columns - start : group;
  return BJDTriangleEntries(rows, group, start) + (size_t)(i - start) * (size_t)width +
         (size_t)(j - start);
}

#endif
