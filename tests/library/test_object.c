/* What the solver tells about itself, and that it gives back all memory. */
#include "trial.h"
#include <unistd.h>
#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/lsan_interface.h>
#endif

typedef struct {
  PetscInt calls, converged, destroyed;
  PetscScalar first;
} Watch;

static PetscErrorCode Observe(BJD bjd, PetscInt iteration, PetscInt converged, PetscScalar *real,
                              PETSC_UNUSED PetscScalar *imaginary, PetscReal *residuals,
                              PetscInt count, void *context)
{
  const BJDSummary *summary;
  Watch *watch = context;

  PetscFunctionBegin;
  PetscCall(BJDGetSummary(bjd, &summary));
  watch->calls++;
  Expect(iteration == watch->calls && summary->outerIterations == iteration && converged <= count,
         "call %d is for iteration %d", (int)watch->calls, (int)iteration);
  for (PetscInt i = 0; i < converged; i++) Expect(residuals[i] < 1e-7, "residual %g", residuals[i]);
  watch->converged = converged;
  if (count) watch->first = real[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Forget(void **context)
{
  ((Watch *)*context)->destroyed++;
  return PETSC_SUCCESS;
}

static PetscErrorCode Monitors(void)
{
  Watch cancelled = {0}, kept = {0};
  double seconds = 0;
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 7, "", &t));
  PetscCall(BJDMonitorSet(t.bjd, Observe, &cancelled, Forget));
  PetscCall(BJDMonitorCancel(t.bjd));
  PetscCall(BJDMonitorSet(t.bjd, Observe, &kept, Forget));
  const double start = MPI_Wtime();
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  Expect(kept.calls == t.summary->outerIterations && kept.converged >= 4 &&
             cabs(kept.first - t.problem.values[0]) < 1e-8,
         "%d calls, ending with %d pairs", (int)kept.calls, (int)kept.converged);
  for (PetscInt i = 0; i < t.summary->phaseCount; i++) seconds += t.summary->phaseSeconds[i];
  Expect(seconds > 0 && seconds <= MPI_Wtime() - start, "the phases take %g s", seconds);
  Expect(t.summary->ranks == PetscGlobalSize &&
             (t.summary->haloExchanges > 0) == (PetscGlobalSize > 1),
         "wrong counts of communication");
  PetscCall(TrialEnd(&t));
  Expect(!cancelled.calls && cancelled.destroyed == 1 && kept.destroyed == 1, "wrong clean-up");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lines of a file that hold the words. */
static int CountLines(const char *path, const char *words)
{
  char line[1024];
  FILE *file = fopen(path, "r");
  int count = 0;

  while (file && fgets(line, sizeof line, file)) count += strstr(line, words) != NULL;
  return file && !fclose(file) ? count : -1;
}

static PetscErrorCode Printing(void)
{
  static const char *const inView[] = {"problem: hermitian", "method: minres", "ended: converged"};
  static const char *const events[] = {"BJDSolve", "BJDSetUp", "BJDProducts", "BJDOrthogonalize",
                                       "BJDSmallProblem"};
  char paths[3][32], options[160];
  int process = (int)getpid();
  PetscViewer viewer;
  Trial t;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Bcast(&process, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  for (int i = 0; i < 3; i++)
    PetscCall(PetscSNPrintf(paths[i], sizeof paths[i], "test_object-%d-%d", process, i));
  PetscCall(PetscSNPrintf(options, sizeof options,
                          "-bjd_inner minres -bjd_monitor :%s -bjd_view :%s", paths[0], paths[1]));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(TrialBegin(HERMITIAN, 7, options, &t));
  PetscCall(BJDSetFromOptions(t.bjd)); /* a second reading adds no second monitor */
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  const PetscInt iterations = t.summary->outerIterations;
  PetscCall(TrialEnd(&t));
  PetscCall(PetscViewerASCIIOpen(PETSC_COMM_WORLD, paths[2], &viewer));
  PetscCall(PetscLogView(viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  if (PetscGlobalRank) PetscFunctionReturn(PETSC_SUCCESS);
  Expect(CountLines(paths[0], "BJD") == iterations, "not one line per iteration");
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(inView); i++)
    Expect(CountLines(paths[1], inView[i]) == 1, "the view lacks '%s'", inView[i]);
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(events); i++)
    Expect(CountLines(paths[2], events[i]) == 1, "the log lacks %s", events[i]);
  for (int i = 0; i < 3; i++) (void)unlink(paths[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FailedPrinting(void)
{
  static const char *const options[] = {"-bjd_monitor :/dev/full", "-bjd_view :/dev/full"};
  PetscInt converged;
  Trial t;

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++) {
    PetscCall(TrialBegin(HERMITIAN, 6, options[i], &t));
    PetscCall(TrialExpectError(&t, "/dev/full: cannot write the file: No space"));
    PetscCall(BJDGetConverged(t.bjd, &converged));
    Expect(converged == t.problem.nev, "%d pairs are left", (int)converged);
    PetscCall(TrialEnd(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Prefix(void)
{
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 6, "-bjd_nev 9 -my_bjd_nev 1 -my_bjd_pc_type sor", &t));
  PetscCall(BJDSetOptionsPrefix(t.bjd, "my_"));
  t.problem.nev = 1;
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  Expect(!strcmp(t.summary->pc, "sor"), "used %s", t.summary->pc);
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same seed gives the same bits, also on an object that has been used. */
static PetscErrorCode Repeatability(void)
{
  PetscReal residuals[3];
  PetscInt64 products[3];
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(HERMITIAN, 7, "", &t));
  for (int i = 0; i < 3; i++) {
    PetscCall(BJDSetSeed(t.bjd, i % 2));
    PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
    PetscCall(BJDGetResidual(t.bjd, 3, &residuals[i], NULL, NULL));
    products[i] = t.summary->matvecs;
  }
  Expect(residuals[0] == residuals[2] && products[0] == products[2] && residuals[0] != residuals[1],
         "residuals %g, %g and %g", residuals[0], residuals[1], residuals[2]);
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With B as the damping, each value k of the pencil gives the roots of k + z + z^2. */
static PetscErrorCode SweepAndDamp(void)
{
  PetscScalar lowest, real, imaginary, overlap;
  Vec *before, *after;
  Trial t;

  PetscFunctionBegin;
  PetscCall(TrialBegin(DEFINITE, 6, "", &t));
  PetscCall(TrialSolve(&t, BJD_CONVERGED_TOL));
  PetscCall(TrialGetVectors(&t, 1, &before));
  PetscCall(MatShift(t.A, 1e-3));
  PetscCall(BJDSolve(t.bjd));
  PetscCall(TrialGetVectors(&t, 1, &after));
  PetscCall(VecDot(*after, *before, &overlap));
  Expect(fabs(carg(overlap)) < 1e-10, "the vector has turned by %g", carg(overlap));
  PetscCall(VecDestroyVecs(1, &before));
  PetscCall(VecDestroyVecs(1, &after));

  PetscCall(BJDGetEigenvalue(t.bjd, 0, &lowest, NULL));
  PetscCall(BJDSetDamping(t.bjd, t.B));
  PetscCall(BJDSetWhichEigenpairs(t.bjd, BJD_SMALLEST_MAGNITUDE));
  PetscCall(BJDSolve(t.bjd));
  PetscCall(BJDGetEigenvalue(t.bjd, 0, &real, &imaginary));
  const double complex root = real + I * imaginary;
  Expect(cabs(lowest + root + root * root) < 1e-7, "%g%+gi is no root", creal(root), cimag(root));
  PetscCall(BJDSetDamping(t.bjd, NULL));
  PetscCall(BJDSolve(t.bjd));
  PetscCall(BJDGetEigenvalue(t.bjd, 0, &real, NULL));
  Expect(PetscAbsScalar(real - lowest) < 1e-8, "without the damping, %g", creal(real));
  PetscCall(TrialEnd(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OneRound(void)
{
  static const struct {
    Kind kind;
    const char *options;
  } cases[] = {{HERMITIAN, "-bjd_verify"},
               {HERMITIAN, "-bjd_inner minres -bjd_pc_type bjacobi"},
               {DEFINITE, "-bjd_target 2"},
               {GENERAL, "-bjd_inner gmres"},
               {GENERAL_PENCIL, "-bjd_max_it 3"}};
  Trial t;

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) {
    PetscCall(TrialBegin(cases[i].kind, 6, cases[i].options, &t));
    PetscCall(BJDSetFromOptions(t.bjd));
    PetscCall(BJDSolve(t.bjd));
    PetscCall(BJDSetDimensions(t.bjd, 1000, PETSC_DEFAULT, PETSC_DEFAULT));
    PetscCall(TrialExpectError(&t, "-bjd_nev"));
    PetscCall(TrialEnd(&t));
  }
  PetscCall(SweepAndDamp());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's count misses the kernels' memory; LeakSanitizer, where it is built in, sees that too. */
static PetscErrorCode NoLeaks(void)
{
  PetscLogDouble before, after;

  PetscFunctionBegin;
  PetscCall(OneRound()); /* PETSc registers its classes once */
  PetscCall(PetscMallocGetCurrentUsage(&before));
#if defined(__SANITIZE_ADDRESS__)
  __lsan_enable();
#endif
  PetscCall(OneRound());
#if defined(__SANITIZE_ADDRESS__)
  Expect(!__lsan_do_recoverable_leak_check(), "LeakSanitizer has found a leak");
  __lsan_disable();
#endif
  PetscCall(PetscMallocGetCurrentUsage(&after));
  Expect(before > 0 && after == before, "from %.0f bytes to %.0f", before, after);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
#if defined(__SANITIZE_ADDRESS__)
  __lsan_disable(); /* Open MPI's start leaks */
#endif
  PetscCall(PetscMallocSetDebug(PETSC_FALSE, PETSC_FALSE));
  return RunTests(argc, argv,
                  (Test[]){{"leaks", NoLeaks},
                           {"monitors", Monitors},
                           {"prefix", Prefix},
                           {"repeatability", Repeatability},
                           {"printing", Printing},
                           {"failed-printing", FailedPrinting},
                           {0}});
}
