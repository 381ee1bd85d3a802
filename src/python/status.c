#include "python/status.h"

#include <stdio.h>

static char message[2048];

CallStatus CallFail(CallStatus status, const char *text)
{
  (void)snprintf(message, sizeof message, "%s", text);
  return status;
}

const char *CallMessage(void)
{
  return message;
}
