#include "app/common/signals.h"
#include "app/common/status.h"
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* One request often arrives twice, for the process and for its group. */
enum { REPEAT_MILLISECONDS = 1000 };

static char farewell[128];
static void (*_Atomic stopFunction)(void *);
static void *_Atomic stopContext;
static atomic_bool deferred, seen;
static atomic_llong firstMilliseconds;

static void OnSignal(int number)
{
  struct timespec now = {0};
  (void)clock_gettime(CLOCK_MONOTONIC, &now);
  const long long milliseconds = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
  if (!seen) firstMilliseconds = milliseconds;
  seen = true;
  if (!deferred || (number == SIGINT && milliseconds - firstMilliseconds > REPEAT_MILLISECONDS)) {
    const ssize_t written = write(STDERR_FILENO, farewell, strlen(farewell));
    (void)written;
    _exit(STATUS_STOPPED);
  }
  void (*stop)(void *) = stopFunction;
  if (stop) stop(stopContext);
}

void SignalsInstall(const char *program, bool speaks)
{
  static const int requests[] = {SIGTERM, SIGINT, SIGUSR1};
  const struct sigaction action = {.sa_handler = OnSignal, .sa_flags = SA_RESTART};

  if (speaks)
    (void)snprintf(farewell, sizeof farewell, "%s: stopped by a signal, without a result\n",
                   program);
  /* These calls fail only for a signal that does not exist. */
  for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
    (void)sigaction(requests[i], &action, NULL);
  (void)signal(SIGPIPE, SIG_IGN);
  (void)signal(SIGXFSZ, SIG_IGN);
}

void SignalsDefer(void (*stop)(void *context), void *context)
{
  if (stop) stopContext = context;
  stopFunction = stop;
  deferred = true;
}

bool SignalsSeen(void)
{
  return seen;
}
