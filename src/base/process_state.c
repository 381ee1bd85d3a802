/* These calls fail only for a signal that does not exist, or a state of rand() that is none. */
#include "base/process_state.h"

#include <stdlib.h>

static const int takenSignals[2] = {SIGABRT, SIGTERM};

/* In glibc, rand() is random(). */
void BJDProcessStateSave(BJDProcessState *state)
{
  state->callersRandom = initstate(1, (char *)state->ownRandom, sizeof state->ownRandom);
  for (int k = 0; k < 2; k++) (void)sigaction(takenSignals[k], NULL, &state->handlers[k]);
}

/* A different handler is one that another thread has set meanwhile, and stays. */
void BJDProcessStateRestore(const BJDProcessState *state)
{
  struct sigaction present;

  (void)setstate(state->callersRandom);
  for (int k = 0; k < 2; k++)
    if (!sigaction(takenSignals[k], NULL, &present) &&
        present.sa_handler == state->handlers[k].sa_handler)
      (void)sigaction(takenSignals[k], &state->handlers[k], NULL);
}
