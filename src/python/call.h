/* One solve for the Python package, in plain types. Arrays are borrowed, and hold this build's
   scalars and indices. Nothing here may run in two threads at once. */
#ifndef BJD_PYTHON_CALL_H
#define BJD_PYTHON_CALL_H

#include "python/operand.h"
#include "python/process.h"

/* Returns false to end the solve. */
typedef bool CallMonitorFn(void *context, int64_t iteration, int64_t converged, int64_t wanted,
                           int64_t count, const void *real, const void *imaginary,
                           const double *residuals, const double *tested);

typedef struct {
  int64_t rows, count;
  const void *entries;
} CallColumns;

/* What one solve of a sweep leaves for the next. */
typedef struct BJDKept CallKept;

typedef struct {
  CallOperator A, B, C, inverse; /* an absent one is all zero */
  bool buckling;                 /* A is -G, and B the stiffness */
  bool left;                     /* vectors are wanted on that side too */
  bool raisesAtCtrlC;            /* so the solve may end then */
  CallColumns initial, deflation, directions;
  CallKept **kept; /* NULL outside a sweep; *kept is NULL at its start */
  int argumentCount;
  char **arguments; /* names of options and their values, in turn */
  CallMonitorFn *monitor;
  void *context;
} CallQuestion;

typedef struct Call Call;

/* *call needs CallEnd() whatever the status, and owns the texts. */
CallStatus CallSolve(const CallQuestion *question, Call **call);
const char *CallReport(const Call *call);
/* Those of a preconditioner that the solve did not need, separated by blanks. */
const char *CallUnusedOptions(const Call *call);
/* "A" or "B" if the solve was refused because that is not Hermitian, "inverse" if because that is
   none, and else NULL. *nearly says that only the last digits differ. */
const char *CallRefusedMatrix(const Call *call, bool *nearly);
/* Whether the vectors lie on a GPU, in the caller's order of the rows. */
bool CallHasDeviceVectors(const Call *call);
/* The imaginary part may be NULL. Into a GPU's memory a right vector comes with any phase. */
CallStatus CallVector(Call *call, int64_t i, bool left, bool onDevice, void *real, void *imaginary);
CallStatus CallEnd(Call *call);
CallStatus CallForget(CallKept **kept);

#endif
