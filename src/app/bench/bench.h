/* The parts of bjd-bench. All functions are collective. */
#ifndef BJD_APP_BENCH_H
#define BJD_APP_BENCH_H

#include "app/common/matrix_options.h"
#include "block/operator.h"

typedef enum { KERNEL_SPMM, KERNEL_VTY, KERNEL_UPDATE, KERNEL_PROJECTION, KERNEL_COUNT } Kernel;

enum { STREAM_COUNT = BJD_STREAM_LOAD + 1, MAX_ROUNDS = 101 };

/* timing.c */

typedef struct {
  PetscErrorCode (*run)(void *context, int which);
  void *context;
  int which;
  double *seconds; /* receives the median time of one call, on the slowest rank */
} Timing;

/* The calls take turns, so that a change in the machine's speed meets all of them. */
PetscErrorCode TimeInTurns(BJDSpace *space, int rounds, int count, const Timing timings[]);

/* machine.c */

typedef struct {
  BJDSpace *space;
  size_t count; /* doubles in each array of this rank */
  double *arrays[3];
  bool writeAllocate; /* a store reads its cache line first */
  double streamSeconds[STREAM_COUNT], peakSeconds[2], peakFlops[2];
  /* Of all ranks together, once MachineFinish() has run. */
  double bytesPerSecond[STREAM_COUNT], flopsPerSecond[2]; /* by precision: double, single */
} Machine;

enum { MACHINE_TIMINGS = STREAM_COUNT + 2 };

PetscErrorCode MachineStart(BJDSpace *space, PetscInt megabytes, Machine *machine,
                            Timing timings[MACHINE_TIMINGS]);
/* After the timings have run. Frees the arrays. */
PetscErrorCode MachineFinish(Machine *machine);

/* library.c: the same products by PETSc and BLAS, or by the device's vendor. */

typedef struct {
  BJDOperator *op;
  PetscInt m, k;
  PetscScalar *v, *x, *y, *c; /* column-major, on the host */
  Mat denseX, denseY;
  bool onDevice;
  double *deviceV, *deviceX, *deviceY, *deviceC;
} Library;

PetscErrorCode LibraryCreate(BJDOperator *op, BJDBlock V, BJDBlock X, Library *library);
PetscErrorCode LibraryDestroy(Library *library);
const char *LibraryName(const BJDSpace *space);
/* On the host arrays. The sparse product is A X, with neither scale nor shift. */
PetscErrorCode LibraryRunOnHost(Library *library, Kernel kernel);
/* Where it is timed, which may be on the device arrays. */
PetscErrorCode LibraryRun(void *library, int kernel);
/* Copies Y and C between the host arrays and the device arrays. */
PetscErrorCode LibraryCopy(Library *library, BJDCopyDirection direction);

/* case.c */

typedef struct {
  double seconds, librarySeconds, error;
} Measured;

/* V has m columns, in panels of `panel`; X and Y have k. */
typedef struct {
  PetscInt m, k, panel;
  PetscBool single;
  Measured kernels[KERNEL_COUNT];
  double oneColumnSeconds; /* of the sparse product */
} Case;

extern const char *const kernelNames[KERNEL_COUNT];

/* Checks and times the kernels, in turns with the machine's timings unless those are NULL. */
PetscErrorCode CaseRun(BJDOperator *op, int rounds, const Timing machine[MACHINE_TIMINGS], Case *c);

/* report.c */

typedef struct {
  MatrixChoice matrix;
  double shortestRow, longestRow, bandwidth;
  BJDOperator *op;
  Machine machine;
  Case *cases;
  int caseCount;
} Bench;

void PrintMatrixAndMachine(const Bench *bench);
void PrintCase(const Bench *bench, const Case *c);
PetscErrorCode WriteBenchReport(const Bench *bench, const char *path);

/* parts.c */

/* For each number of parts; prints them, and writes a report unless the path is NULL. */
PetscErrorCode CountHalos(const Bench *bench, int count, const double parts[], const char *path);

#endif
