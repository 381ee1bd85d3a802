#include "base/metis_calls.h"
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

typedef struct {
  BJDMetisGraph graph;
  idx_t partCount;
  real_t *shares;
  idx_t *result, *inverse;
  int status;
} Call;

static void *Partition(void *context)
{
  Call *call = context;
  BJDMetisGraph *graph = &call->graph;
  idx_t constraints = 1, cut;

  call->status = METIS_PartGraphKway(
      &graph->vertices, &constraints, graph->offsets, graph->neighbours, graph->vertexWeights, NULL,
      graph->edgeWeights, &call->partCount, call->shares, NULL, NULL, &cut, call->result);
  return NULL;
}

static void *Order(void *context)
{
  Call *call = context;
  BJDMetisGraph *graph = &call->graph;

  call->status = METIS_NodeND(&graph->vertices, graph->offsets, graph->neighbours,
                              graph->vertexWeights, NULL, call->result, call->inverse);
  return NULL;
}

/* Blocking SIGTERM would only send it to a thread of MPI or OpenMP, where METIS's handler crashes.
   So METIS gets a thread of its own, while this one takes the signal and keeps putting the
   program's handler back. The calls on signals fail only for one that does not exist. */
static int RunGuarded(void *(*run)(void *), Call *call)
{
  const struct timespec period = {.tv_nsec = 1000000};
  struct sigaction onTerm, onAbort;
  sigset_t term, formerMask;
  pthread_t thread;

  (void)sigaction(SIGTERM, NULL, &onTerm);
  (void)sigaction(SIGABRT, NULL, &onAbort); /* METIS's way out when memory is short */
  (void)sigemptyset(&term);
  (void)sigaddset(&term, SIGTERM);
  (void)pthread_sigmask(SIG_BLOCK, &term, &formerMask);
  call->status = METIS_ERROR_MEMORY; /* stays if there is no room for the thread */
  for (bool running = !pthread_create(&thread, NULL, run, call); running;) {
    const bool received = sigtimedwait(&term, NULL, &period) == SIGTERM;
    running = pthread_tryjoin_np(thread, NULL) != 0;
    (void)sigaction(SIGTERM, &onTerm, NULL);
    if (!received) continue;
    (void)raise(SIGTERM);
    (void)pthread_sigmask(SIG_SETMASK, &formerMask, NULL);
    (void)pthread_sigmask(SIG_BLOCK, &term, NULL);
  }
  (void)sigaction(SIGABRT, &onAbort, NULL);
  (void)pthread_sigmask(SIG_SETMASK, &formerMask, NULL);
  return call->status;
}

int BJDMetisPartition(BJDMetisGraph graph, idx_t partCount, real_t shares[], idx_t parts[])
{
  return RunGuarded(
      Partition,
      &(Call){.graph = graph, .partCount = partCount, .shares = shares, .result = parts});
}

int BJDMetisOrder(BJDMetisGraph graph, idx_t order[], idx_t place[])
{
  return RunGuarded(Order, &(Call){.graph = graph, .result = order, .inverse = place});
}
