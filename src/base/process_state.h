/* What the libraries that order a matrix change in the whole process. METIS seeds rand(), and PORD
   and hypre draw from it. METIS also puts the handlers of two signals back without their flags. */
#ifndef BJD_BASE_PROCESS_STATE_H
#define BJD_BASE_PROCESS_STATE_H

#include <signal.h>
#include <stdint.h>

typedef struct {
  char *callersRandom;
  int32_t ownRandom[32]; /* as large as the C library's, so that a seed gives the same numbers */
  struct sigaction handlers[2];
} BJDProcessState;

/* Between these calls rand() draws from a stream that always starts alike. The stream lies in
 *state, so no path may return without restoring. */
void BJDProcessStateSave(BJDProcessState *state);
void BJDProcessStateRestore(const BJDProcessState *state);

#endif
