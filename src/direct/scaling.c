/* Ruiz's iteration (Knight, Ruiz and Ucar, SIAM J. Matrix Anal. Appl. 35, 2014). Without it the
   units of the unknowns would decide which pivots are small. */
#include "direct/scaling.h"
#include "base/tuning.h"

enum { SCALING_SWEEPS = 16 }; /* derived: each halves exponents of 11 bits */

enum { SETTLED_EXPONENT = 2, LEAST_SHARED_NONZEROS = 100000 };

/* exponents <- those of the largest entries. Returns the furthest from 0, or INT_MAX. */
static int Measure(BJDDirectMatrix a, const double own[], const double other[], int threads,
                   int exponents[])
{
  int worst = 0;

#pragma omp parallel for reduction(max                                                             \
                                   : worst)                                                        \
    num_threads(threads) if (a.offsets[a.rows] > LEAST_SHARED_NONZEROS)
  for (int32_t i = 0; i < a.rows; i++) {
    double largest = 0;
    bool finite = true;
    for (PetscInt k = a.offsets[i]; k < a.offsets[i + 1]; k++) {
      const double size = BJDMagnitude(a.values[k]) * own[i] * other[a.columns[k]];
      largest = size > largest ? size : largest;
      finite &= size <= DBL_MAX;
    }
    exponents[i] = finite && largest > 0 ? ilogb(largest) : INT_MAX;
    worst = PetscMax(worst, abs(exponents[i]));
  }
  return worst;
}

bool BJDEquilibrate(int sides, const BJDDirectMatrix lines[2], int threads, int changes[],
                    double *const scales[2])
{
  const size_t rows = (size_t)lines->rows;

  for (int sweep = 0; sweep < SCALING_SWEEPS; sweep++) {
    int worst = 0;
    for (int side = 0; side < sides; side++) {
      const int own =
          Measure(lines[side], scales[side], scales[!side], threads, changes + side * rows);
      worst = PetscMax(worst, own);
    }
    if (worst == INT_MAX) return false;
    if (worst <= SETTLED_EXPONENT) break;
    for (int side = 0; side < sides; side++)
      for (size_t i = 0; i < rows; i++)
        scales[side][i] = ldexp(scales[side][i], -changes[side * rows + i] / 2);
  }
  return true;
}
