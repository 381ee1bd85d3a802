#include "direct/team.h"
#include "base/tuning.h"

#include <omp.h>

/* Fewer take about as long as waking a thread. */
enum { FLOPS_OF_A_HELPER = 2000000 };

BJDTeam BJDTeamCreate(int threads, BJDStop stop)
{
  return (BJDTeam){.threads = threads, .stop = stop, .due = omp_get_wtime() + stop.grace};
}

bool BJDTeamFail(BJDTeam *team, BJDDirectStatus status)
{
  BJDDirectStatus expected = BJD_DIRECT_DONE;
  return atomic_compare_exchange_strong(&team->status, &expected, status);
}

bool BJDTeamGoesOn(BJDTeam *team)
{
  if (team->stop.ask && !omp_get_thread_num() && team->status == BJD_DIRECT_DONE &&
      omp_get_wtime() >= team->due) {
    PetscBool stopped;
    team->error = BJDIsStopped(team->stop, &stopped);
    team->due = omp_get_wtime() + secondsBetweenStops;
    if (team->error || stopped) BJDTeamFail(team, BJD_DIRECT_STOPPED);
  }
  return team->status == BJD_DIRECT_DONE;
}

typedef struct {
  BJDTeam *team;
  void (*run)(void *job, int32_t piece);
  void *job;
  int32_t count;
  _Atomic int32_t next;
} Loop;

static void Help(Loop *loop)
{
  for (int32_t piece; (piece = loop->next++) < loop->count && BJDTeamGoesOn(loop->team);)
    loop->run(loop->job, piece);
}

void BJDTeamShare(BJDTeam *team, double flops, int32_t count, void (*run)(void *job, int32_t piece),
                  void *job)
{
  if (flops < FLOPS_OF_A_HELPER) {
    for (int32_t piece = 0; piece < count; piece++) run(job, piece);
    return;
  }
  const int helpers = (int)fmin(PetscMin(team->threads, count) - 1, flops / FLOPS_OF_A_HELPER);
  Loop loop = {team, run, job, count, 0};
  /* The group waits for these tasks alone. One that starts late finds nothing left. */
#pragma omp taskgroup
  {
    for (int helper = 0; helper < helpers; helper++) {
#pragma omp task shared(loop)
      Help(&loop);
    }
    Help(&loop);
  }
}
