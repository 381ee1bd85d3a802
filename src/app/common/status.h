/* What a program's exit status means. */
#ifndef BJD_APP_COMMON_STATUS_H
#define BJD_APP_COMMON_STATUS_H

typedef enum {
  STATUS_DONE = 0,
  STATUS_ERROR = 1,
  STATUS_HOPELESS = 2, /* more time will not help */
  STATUS_STOPPED = 3   /* by a limit or a signal; worth resuming */
} ExitStatus;

#endif
