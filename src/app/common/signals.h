/* SIGTERM, SIGINT and SIGUSR1 ask the program to stop. */
#ifndef BJD_APP_COMMON_SIGNALS_H
#define BJD_APP_COMMON_SIGNALS_H

#include <stdbool.h>

/* Until SignalsDefer(), there is nothing to save and a signal ends the program with status 3. A
   closed pipe or a limit on file size becomes a failed write. */
void SignalsInstall(const char *program, bool speaks);

/* From now on a signal calls stop(context), if that is not NULL, inside the handler. Only a second
   Ctrl-C ends the program at once. */
void SignalsDefer(void (*stop)(void *context), void *context);
bool SignalsSeen(void);

#endif
