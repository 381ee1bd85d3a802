/* What the solver's tests share. Options on the command line or in PETSC_OPTIONS, such as
   -bjd_device cuda and -mat_type aijcusparse, apply to all of them; -only NAME picks one. */
#ifndef TRIAL_H
#define TRIAL_H

#include "generator/generator.h"

typedef struct {
  const char *name;
  PetscErrorCode (*run)(void);
} Test;

/* The whole of main(). The list ends with a NULL name. */
int RunTests(int argc, char **argv, const Test tests[]);

/* Counts and prints a failure, and goes on. */
void Expect(int holds, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef struct {
  Problem problem;
  BJD bjd;
  Mat A, B; /* owned by the solver */
  PetscOptions options;
  const BJDSummary *summary; /* after a solve */
  PetscBool sweeps;          /* a matrix has changed since one */
} Trial;

/* Poses ProblemCreateCube(). The options hold until TrialEnd(), and TrialSolve() reads them. */
PetscErrorCode TrialBegin(Kind kind, PetscInt size, const char *options, Trial *trial);
PetscErrorCode TrialEnd(Trial *trial);
PetscErrorCode TrialAsk(Trial *trial, PetscInt nev, BJDWhich which, PetscScalar target);
/* Solves, and expects that reason; a converged answer must satisfy the judge. */
PetscErrorCode TrialSolve(Trial *trial, BJDConvergedReason expected);
/* Expects the solve, or the reading of the options, to fail on this rank with these words. */
PetscErrorCode TrialExpectError(Trial *trial, const char *words);
/* The first eigenvectors of the last solve; VecDestroyVecs() frees them. */
PetscErrorCode TrialGetVectors(const Trial *trial, PetscInt count, Vec **vectors);
PetscBool TrialWarns(const Trial *trial, const char *words);

/* ExpectError(Catch() || call, words) expects the call to fail with these words. */
PetscErrorCode Catch(void);
PetscErrorCode ExpectError(int failed, const char *words);

/* A MatShell or a PCSHELL that multiplies by a matrix, and counts. From the call number `poisoned`
   on, unless that is 0, the last rank's result has a NaN. */
typedef struct {
  Mat matrix;
  PetscInt calls, blockCalls, poisoned;
} Wrapper;

PetscErrorCode WrapAsShell(Wrapper *wrapper, PetscBool withBlockProduct, Mat *shell);
PetscErrorCode WrapAsPC(Wrapper *wrapper, BJD bjd);
/* A diagonal matrix like `model`, with `first` in row 0 and `others` in the other rows. */
PetscErrorCode CreateDiagonal(Mat model, PetscScalar first, PetscScalar others, Mat *diagonal);

#endif
