/* Nominal seconds of a multifrontal factor that has so many reals in a triangle. */
#ifndef BJD_DIRECT_COST_H
#define BJD_DIRECT_COST_H

#include "base/tuning.h"

#include <math.h>
#include <stdbool.h>

static inline double BJDFrontalWork(double flops, double reals, double rows)
{
  return flops / frontalFlops + frontalSeconds[1] * reals + frontalSeconds[2] * rows;
}

static inline double BJDFrontalSeconds(double flops, double reals, double rows, double threads)
{
  return frontalSeconds[0] + BJDFrontalWork(flops, reals, rows) / pow(threads, factorScaling);
}

/* Of a solve on the kernels, for one real column of a full panel. */
static inline double BJDSweepSeconds(bool onDevice, double reals, double rows, double threads)
{
  return (sweepSeconds[0] * reals + sweepSeconds[1] * rows) /
         (onDevice ? deviceSweepGain : pow(threads, factorScaling));
}

#endif
