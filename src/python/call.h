/* One solve for the Python package, in plain types. Arrays are borrowed, and hold this build's
   scalars and indices. Nothing here may run in two threads at once. */
#ifndef BJD_PYTHON_CALL_H
#define BJD_PYTHON_CALL_H

#include <stdbool.h>
#include <stdint.h>

/* Both return false to end the solve. Columns are contiguous. */
typedef bool CallProductFn(void *context, const void *x, void *y, int64_t columns);
typedef bool CallMonitorFn(void *context, int64_t iteration, int64_t converged, int64_t wanted,
                           int64_t count, const void *real, const void *imaginary,
                           const double *residuals);

/* Sorted CSR arrays, or else a product with a diagonal that may be NULL. */
typedef struct {
  const void *offsets, *columns, *values, *diagonal;
  CallProductFn *product;
  CallProductFn *deviceProduct; /* the same on a GPU's memory, or NULL */
  void *context;
} CallOperator;

typedef struct {
  int64_t rows, initialCount;
  CallOperator A, B; /* an absent B is all zero */
  const void *initial;
  int argumentCount;
  char **arguments; /* names of options and their values, in turn */
  CallMonitorFn *monitor;
  void *context;
} CallQuestion;

typedef enum { CALL_DONE, CALL_BAD_INPUT, CALL_NO_MEMORY, CALL_FAILED } CallStatus;

typedef struct Call Call;

/* process.c */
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

/* operators.c: whether the arrays are a square matrix with ascending columns in each row. */
bool CallIsSortedCsr(int64_t rows, int64_t entries, const void *offsets, const void *columns);

/* call.c. *call needs CallEnd() whatever the status, and owns the texts. */
CallStatus CallSolve(const CallQuestion *question, Call **call);
const char *CallReport(const Call *call);
/* Separated by blanks. */
const char *CallUnusedOptions(const Call *call);
/* Whether the vectors lie on a GPU, in the caller's order of the rows. */
bool CallHasDeviceVectors(const Call *call);
/* The imaginary part may be NULL. Into a GPU's memory the vector comes with any phase. */
CallStatus CallVector(Call *call, int64_t i, bool onDevice, void *real, void *imaginary);
CallStatus CallEnd(Call *call);

#endif
