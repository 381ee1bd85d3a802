/* How a call from Python has ended. */
#ifndef BJD_PYTHON_STATUS_H
#define BJD_PYTHON_STATUS_H

typedef enum { CALL_DONE, CALL_BAD_INPUT, CALL_NO_MEMORY, CALL_FAILED } CallStatus;

/* Keeps the text for CallMessage(), and returns the status. */
CallStatus CallFail(CallStatus status, const char *text);
/* Of the last failure. */
const char *CallMessage(void);

#endif
