/* The threads that share a kernel's work. Where other threads or processes want the same cores, as
   the BLAS of an operator's callback does, each job waits for a time slice. So the team is timed,
   and the caller does all parts alone for a while once that would have been faster. */
#include "backend.h"

#include <math.h>
#include <omp.h>

/* Less work than this takes about as long as waking the threads. */
enum { SERIAL_BYTES = 400000 };

/* trial: seconds that the team may lose, and that its gains may make up for in advance */
static const double mostLoss = 2e-3, mostCredit = 2e-2;
/* trial: in seconds. A pause grows if the team fails again before as long has passed. */
static const double shortestPause = 4e-3, longestPause = 1, pauseGrowth = 8;

/* Each calling thread has a team of its own, which outlives a solve. */
static _Thread_local struct {
  double gain, pause, resumesAt;
} team;

static void Book(double now, double gain)
{
  team.gain = fmin(team.gain + gain, mostCredit);
  if (team.gain > -mostLoss) return;
  const bool again = now + team.gain < team.resumesAt + fmax(team.pause, mostCredit);
  team.pause = again ? fmin(pauseGrowth * team.pause, longestPause) : shortestPause;
  team.resumesAt = now + team.pause;
  team.gain = 0;
}

int BJDCpuParts(const BJDCpu *cpu, double bytes)
{
  /* All threads or one: OpenMP ends and restarts threads when a team changes size. */
  return bytes < SERIAL_BYTES ? 1 : cpu->threads;
}

void BJDCpuRun(int parts, void (*task)(void *job, BJDPart part), void *job)
{
  const double start = parts > 1 ? omp_get_wtime() : 0;
  double alone = 0;

  if (parts == 1 || start < team.resumesAt) {
    for (int index = 0; index < parts; index++) task(job, (BJDPart){index, parts});
    return;
  }
#pragma omp parallel for schedule(static) num_threads(parts) reduction(+ : alone)
  for (int index = 0; index < parts; index++) {
    const double begin = omp_get_wtime();
    task(job, (BJDPart){index, parts});
    alone += omp_get_wtime() - begin;
  }
  const double now = omp_get_wtime();
  Book(now, alone - (now - start));
}

BJDRange BJDCpuShare(ptrdiff_t count, BJDPart part)
{
  const ptrdiff_t units = count / 16, next = part.index + 1;
  return (BJDRange){units * part.index / part.count * 16,
                    next == part.count ? count : units * next / part.count * 16};
}
