/* The threads of a factorization. Its nodes are OpenMP tasks, and a thread that has none helps with
   the loops of a large one. */
#ifndef BJD_DIRECT_TEAM_H
#define BJD_DIRECT_TEAM_H

#include "base/stop.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef enum {
  BJD_DIRECT_DONE,
  BJD_DIRECT_SINGULAR, /* or not finite, or not definite as promised */
  BJD_DIRECT_OUTGROWN, /* delayed pivots have added more flops than they may */
  BJD_DIRECT_TOO_LARGE,
  BJD_DIRECT_STOPPED,
  BJD_DIRECT_DEVICE_FAILED
} BJDDirectStatus;

typedef struct {
  int threads;
  _Atomic BJDDirectStatus status;
  BJDStop stop;         /* only the calling thread asks it */
  double due;           /* when it next does */
  PetscErrorCode error; /* of that, which stops the work too */
} BJDTeam;

BJDTeam BJDTeamCreate(int threads, BJDStop stop);
/* Returns whether this is the first failure, which is the one that counts. */
bool BJDTeamFail(BJDTeam *team, BJDDirectStatus status);
/* Whether nothing has failed or stopped the work. */
bool BJDTeamGoesOn(BJDTeam *team);
/* Runs the pieces from 0 to count, which take about as long as so many flops, or some of them if
   the work does not go on. */
void BJDTeamShare(BJDTeam *team, double flops, int32_t count, void (*run)(void *job, int32_t piece),
                  void *job);

#endif
