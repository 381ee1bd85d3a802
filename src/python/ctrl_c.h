/* Python acts on a signal only when it gets to run, which a factorization may keep it from for
 * long. */
#ifndef BJD_PYTHON_CTRL_C_H
#define BJD_PYTHON_CTRL_C_H

#include <bjd.h>

/* BJDSolve(), which SIGINT interrupts before it goes on to Python's handler. For the main thread.
 */
PetscErrorCode CallSolveUntilCtrlC(BJD bjd);

#endif
