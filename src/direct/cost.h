/* Nominal seconds of a multifrontal factor that has so many reals in a triangle. */
#ifndef BJD_DIRECT_COST_H
#define BJD_DIRECT_COST_H

#include "base/tuning.h"

#include <math.h>
#include <stdbool.h>

/* What works on a factor. */
typedef struct {
  double threads;
  bool hasDevice;
} BJDDirectMachine;

/* The first separator takes one thread, the next two take two, and so on. */
static inline double BJDDissectionSeconds(double vertices, double edges, double threads)
{
  return (dissectionSeconds[0] * vertices + dissectionSeconds[1] * edges) *
         (serialDissection + (1 - serialDissection) / threads);
}

static inline double BJDFrontalWork(double flops, double reals, double rows)
{
  return flops / frontalFlops + frontalSeconds[1] * reals + frontalSeconds[2] * rows;
}

/* With a device, the host's flops are those of the small fronts and the windows, and so are bounded
   for each real. */
static inline double BJDFrontalSeconds(double flops, double reals, double rows,
                                       BJDDirectMachine machine)
{
  const double ofHost = machine.hasDevice ? fmin(flops, hostFlopsPerReal * reals) : flops;
  return frontalSeconds[0] + (machine.hasDevice ? flops / deviceFlops : 0) +
         BJDFrontalWork(ofHost, reals, rows) / pow(machine.threads, factorScaling);
}

/* Of a solve on the kernels, for one real column of a full panel. */
static inline double BJDSweepSeconds(double reals, double rows, BJDDirectMachine machine)
{
  return (sweepSeconds[0] * reals + sweepSeconds[1] * rows) /
         (machine.hasDevice ? deviceSweepGain : pow(machine.threads, factorScaling));
}

#endif
