/* SIGTERM reaches the program's handler during a call of METIS and after it, and spoils nothing.
   The program's random numbers go on where they were. */
#include "base/metis_calls.h"
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIDE = 250, VERTICES = SIDE * SIDE, PARTS = 64 };

static idx_t offsets[VERTICES + 1], neighbours[4 * VERTICES], result[VERTICES], inverse[VERTICES];
static atomic_int handled;
static atomic_bool finished;

static void Count(int number)
{
  (void)number;
  handled++;
}

/* Like a thread of MPI or OpenMP, it leaves the signal unblocked. It sends often enough to meet
   any moment in which a handler is not the program's. */
static void *Send(void *unused)
{
  while (!usleep(50) && !finished) (void)kill(getpid(), SIGTERM);
  return unused;
}

static BJDMetisGraph Grid(void)
{
  idx_t count = 0;

  for (idx_t i = 0; i < VERTICES; offsets[++i] = count) {
    if (i % SIDE) neighbours[count++] = i - 1;
    if ((i + 1) % SIDE) neighbours[count++] = i + 1;
    if (i >= SIDE) neighbours[count++] = i - SIDE;
    if (i + SIDE < VERTICES) neighbours[count++] = i + SIDE;
  }
  return (BJDMetisGraph){.vertices = VERTICES, .offsets = offsets, .neighbours = neighbours};
}

int main(void)
{
  const struct sigaction action = {.sa_handler = Count, .sa_flags = SA_RESTART};
  const BJDMetisGraph grid = Grid();
  pthread_t sender;

  if (sigaction(SIGTERM, &action, NULL) || pthread_create(&sender, NULL, Send, NULL)) return 1;
  srandom(5);
  const long expected = random();
  srandom(5);
  const int ordered = BJDMetisOrder(grid, result, inverse);
  const int parted = BJDMetisPartition(grid, PARTS, NULL, result);
  finished = true;
  if (pthread_join(sender, NULL)) return 1;
  if (random() != expected) return 1;
  const int during = handled;
  for (int i = 0; i < 2; i++)
    if (raise(SIGTERM)) return 1;
  printf("statuses %d and %d; %d signals during, %d after\n", ordered, parted, during,
         handled - during);
  return !(ordered == METIS_OK && parted == METIS_OK && during > 0 && handled == during + 2);
}
