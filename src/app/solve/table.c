#include "app/common/notice.h"
#include "app/common/scalar.h"
#include "app/solve/solve.h"

static const char *Plural(PetscInt64 count)
{
  return count == 1 ? "" : "s";
}

static void PrintMatrix(const char *label, const MatrixChoice *matrix)
{
  printf("%-8s", label);
  if (matrix->kind != OPERATOR_MATRIX) printf("%s of ", matrixOperatorNames[matrix->kind]);
  if (matrix->symmetrization)
    printf("symmetric %s of ", symmetrizationNames[matrix->symmetrization]);
  printf("%s: %" PetscInt_FMT " row%s, %" PetscInt64_FMT " nonzero%s\n", matrix->name, matrix->rows,
         Plural(matrix->rows), matrix->nonzeros, Plural(matrix->nonzeros));
}

static void PrintQuestion(const SolveRun *run)
{
  const BJDSummary *summary = run->summary;

  PrintMatrix("Matrix", &run->matrix);
  if (run->mass.name) PrintMatrix("Mass", &run->mass);
  printf("Wanted  %" PetscInt_FMT " pair%s, %s", run->wanted, Plural(run->wanted), summary->which);
  if (run->hasTarget) printf(" at %.15g", (double)PetscRealPart(run->target));
  if (run->hasTarget && PetscImaginaryPart(run->target) != 0)
    printf("%+.15gi", (double)PetscImaginaryPart(run->target));
  printf(", %s tolerance %g; the problem is " SCALAR_NAME " %s\n", summary->conv,
         (double)run->tolerance, summary->problem);
  printf("Method  %s in %s precision, block of %" PetscInt_FMT ", pc %s, %s, %" PetscInt_FMT
         " rank%s of %" PetscInt_FMT " thread%s\n",
         summary->inner, summary->innerPrecision, summary->blockSize, summary->pc, summary->device,
         summary->ranks, Plural(summary->ranks), summary->threads, Plural(summary->threads));
}

static void PrintPairs(const SolveRun *run)
{
  bool anyComplex = false, anyBound = false;

  for (PetscInt i = 0; i < run->pairCount; i++) {
    anyComplex |= run->pairs[i].imaginary != 0;
    anyBound |= run->pairs[i].errorBound >= 0;
  }
  printf("\n%5s  %23s%*s  %9s%s\n", "#", "eigenvalue", anyComplex ? 25 : 0, "", "residual",
         anyBound ? "  error bound" : "");
  for (PetscInt i = 0; i < run->pairCount; i++) {
    const SolvedPair *pair = &run->pairs[i];
    printf("%5" PetscInt_FMT "  %23.15e", i + 1, pair->real);
    if (anyComplex) printf(" %+23.15ei", pair->imaginary);
    printf("  %9.2e", (double)pair->residual);
    if (pair->errorBound >= 0) printf("  %11.2e", (double)pair->errorBound);
    else if (anyBound) printf("  %11s", "-");
    printf("%s\n", pair->converged ? "" : "  not converged");
  }
}

static const char *Advice(BJDConvergedReason reason)
{
  switch (reason) {
  case BJD_DIVERGED_ITS:
    return "stopped at the iteration limit; raise -bjd_max_it";
  case BJD_DIVERGED_TIME:
    return "stopped at the time limit; raise -bjd_max_seconds";
  case BJD_DIVERGED_INTERRUPTED:
    return "stopped by a signal";
  case BJD_DIVERGED_ROUNDING:
    return "rounding errors put the tolerance out of reach; raise -bjd_tol";
  case BJD_DIVERGED_ACCURACY:
    return "the residuals are small, but do not pin the eigenvalues down";
  case BJD_DIVERGED_UNCHECKED:
    return "these are eigenpairs, but better ones may be missing";
  default:
    return "the iteration stagnated; try another -bjd_pc_type, a larger -bjd_block_size, or a "
           "-bjd_target near the wanted eigenvalues";
  }
}

void PrintWarnings(SolveRun *run)
{
  while (run->warningsShown < run->summary->warningCount)
    PrintNotice("warning: %s", run->summary->warnings[run->warningsShown++]);
}

void PrintSolveResult(SolveRun *run)
{
  const BJDSummary *summary = run->summary;

  if (PetscGlobalRank) return;
  PrintQuestion(run);
  PrintPairs(run);
  printf("\n%s after %" PetscInt_FMT " outer iteration%s and %" PetscInt64_FMT
         " product%s; completeness %s.\nLoaded in %.3f s, solved in %.3f s.\n",
         run->reason > 0 ? "Converged" : "Not converged", summary->outerIterations,
         Plural(summary->outerIterations), summary->matvecs, Plural(summary->matvecs),
         summary->completeness, run->loadSeconds, run->solveSeconds);
  (void)fflush(stdout); /* a failure stays in ferror(), which the end of the program checks */
  PrintWarnings(run);
  if (run->reason <= 0) PrintNotice("not converged: %s", Advice(run->reason));
}
