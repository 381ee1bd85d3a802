#include "python/ctrl_c.h"

#include <signal.h>

static _Atomic(BJD) listener;
static struct sigaction pythons;

static void Hear(int number)
{
  const BJD bjd = listener;

  if (bjd) BJDInterrupt(bjd);
  pythons.sa_handler(number);
}

/* A solve inside a callback leaves the signal to the outer one, and a callback may set another
   handler, which then stays. sigaction() fails only for a wrong signal or address. */
PetscErrorCode CallSolveUntilCtrlC(BJD bjd)
{
  struct sigaction own;

  (void)sigaction(SIGINT, NULL, &own);
  if (listener || own.sa_flags & SA_SIGINFO || own.sa_handler == SIG_DFL ||
      own.sa_handler == SIG_IGN)
    return BJDSolve(bjd);
  pythons = own;
  own.sa_handler = Hear;
  listener = bjd;
  (void)sigaction(SIGINT, &own, NULL);
  const PetscErrorCode error = BJDSolve(bjd);
  listener = NULL;
  (void)sigaction(SIGINT, NULL, &own);
  if (own.sa_handler == Hear) (void)sigaction(SIGINT, &pythons, NULL);
  return error;
}
