/* For a program's own progress line. */
#ifndef BJD_PULSE_H
#define BJD_PULSE_H

#include <bjd.h>

/* Rank 0 calls it every second or so of a step that outlasts that, on the caller's thread. It must
   not communicate. */
void BJDSetPulse(BJD bjd, void (*pulse)(void *context), void *context);

#endif
