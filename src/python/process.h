/* MPI and PETSc as guests in a process that may have them already, or want them later. */
#ifndef BJD_PYTHON_PROCESS_H
#define BJD_PYTHON_PROCESS_H

typedef enum { CALL_DONE, CALL_BAD_INPUT, CALL_NO_MEMORY, CALL_FAILED } CallStatus;

extern const int callIndexBytes;
/* Starts MPI and PETSc, unless somebody has. */
CallStatus CallStart(void);
/* At the exit of the process. */
void CallStop(void);
/* A child of fork() would wait for ever for OpenMP's threads, so they end before. */
void CallEndThreads(void);
/* Of the last failure. */
const char *CallMessage(void);
/* Runs a function of PETSc's kind, and keeps its error from being printed. */
CallStatus CallQuietly(int (*function)(void *), void *context);

#endif
