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
  printf("%s: %" PetscInt_FMT " row%s, ", matrix->name, matrix->rows, Plural(matrix->rows));
  if (matrix->anyShape)
    printf("%" PetscInt_FMT " column%s, ", matrix->columns, Plural(matrix->columns));
  printf("%" PetscInt64_FMT " nonzero%s%s\n", matrix->nonzeros, Plural(matrix->nonzeros),
         !matrix->triplets.present     ? ""
         : matrix->triplets.firstIndex ? "; triplets counted from 1"
                                       : "; triplets counted from 0");
}

static void PrintRange(const SolveRun *run)
{
  if (run->band[0] >= 0) printf("frequencies from %.15g to %.15g", run->band[0], run->band[1]);
  else if (HasInterval(run))
    printf("eigenvalues from %.15g to %.15g", run->interval[0], run->interval[1]);
  else printf("eigenvalues");
}

static void PrintBest(const SolveRun *run)
{
  printf("%" PetscInt_FMT " %s%s%s, ", run->wanted, run->svd ? "singular value" : "pair",
         Plural(run->wanted), run->centers ? " of the centred columns" : "");
  if (run->near >= 0) printf("nearest to the frequency %.15g", run->near);
  else printf("%s", WhichWord(run));
  if (run->hasTarget && run->near < 0) printf(" at %.15g", (double)PetscRealPart(run->target));
  if (run->hasTarget && run->near < 0 && PetscImaginaryPart(run->target) != 0)
    printf("%+.15gi", (double)PetscImaginaryPart(run->target));
}

static void PrintQuestion(const SolveRun *run)
{
  const BJDSummary *summary = run->summary;

  PrintMatrix("Matrix", &run->matrix);
  if (run->mass.name) PrintMatrix("Mass", &run->mass);
  if (run->geometric.name) PrintMatrix("Load", &run->geometric);
  if (run->damping.name) PrintMatrix("Damping", &run->damping);
  if (summary->fixed)
    printf("Fixed   %" PetscInt_FMT
           " unknown%s with 1 on both diagonals, set aside; -bjd_fixed keep keeps them\n",
           summary->fixed, Plural(summary->fixed));
  printf("Wanted  ");
  if (run->cap) printf("the lowest %" PetscInt_FMT " of the ", run->cap);
  else printf("%s", run->density.asked ? "the density of the " : HasInterval(run) ? "all " : "");
  if (run->density.asked || HasInterval(run)) PrintRange(run);
  else PrintBest(run);
  if (run->density.asked) {
    printf("\n");
    return;
  }
  printf(", %s tolerance %g; the problem is " SCALAR_NAME " %s\n", summary->conv,
         (double)run->tolerance, summary->problem);
  if (!strcmp(summary->method, "dense")) printf("Method  dense, by LAPACK");
  else
    printf("Method  %s in %s precision, block of %" PetscInt_FMT ", pc %s", summary->method,
           summary->innerPrecision, summary->blockSize, summary->pc);
  printf(", %s, %" PetscInt_FMT " rank%s of %" PetscInt_FMT " thread%s\n", summary->device,
         summary->ranks, Plural(summary->ranks), summary->threads, Plural(summary->threads));
}

/* The parts of the table that some pair needs. */
typedef struct {
  bool imaginary, ratio, condition, bound, roundingMark;
} Columns;

static void PrintPair(const SolveRun *run, Columns columns, PetscInt i)
{
  const SolvedPair *pair = &run->pairs[i];
  const bool negative = run->frequencies && pair->frequency < 0;

  printf("%5" PetscInt_FMT "  %23.15e", i + 1, pair->real);
  if (columns.imaginary) printf(" %+23.15ei", pair->imaginary);
  if (negative) printf("  %16s", "-");
  else if (run->frequencies) printf("  %16.10g", (double)pair->frequency);
  if (columns.ratio && pair->rigid) printf("  %13s", "-");
  else if (columns.ratio) printf("  %13.6g", DampingRatio(pair));
  if (columns.condition) printf("  %9.3g", (double)pair->condition);
  printf("  %9.2e", (double)pair->tested);
  if (columns.roundingMark) printf("%c", pair->atRoundingLevel ? '*' : ' ');
  if (pair->errorBound >= 0) printf("  %11.2e", (double)pair->errorBound);
  else if (columns.bound) printf("  %11s", "-");
  printf("%s%s%s\n", pair->rigid ? "  rigid-body mode" : "", negative ? "  negative" : "",
         pair->converged ? "" : "  not converged");
}

static void PrintPairs(const SolveRun *run)
{
  Columns columns = {.ratio = run->frequencies && run->damping.name};

  for (const SolvedPair *pair = run->pairs; pair < run->pairs + run->pairCount; pair++) {
    columns.imaginary |= pair->imaginary != 0;
    columns.condition |= pair->condition >= 0 && !run->svd;
    columns.bound |= pair->errorBound >= 0;
    columns.roundingMark |= pair->atRoundingLevel;
  }
  printf("\n%5s  %23s%*s", "#",
         run->geometric.name ? "load factor"
         : run->svd          ? "singular value"
                             : "eigenvalue",
         columns.imaginary ? 25 : 0, "");
  if (run->frequencies) printf("  %16s", "frequency");
  if (columns.ratio) printf("  %13s", "damping ratio");
  if (columns.condition) printf("  %9s", "condition");
  printf("  %9s", "residual");
  if (columns.bound) printf("  %*s", 11 + columns.roundingMark, "error bound");
  printf("\n");
  for (PetscInt i = 0; i < run->pairCount; i++) PrintPair(run, columns, i);
  if (columns.roundingMark)
    printf("* passed at its rounding level, and is scaled so that this level is the tolerance\n");
}

static void PrintCount(const SolveRun *run)
{
  const PetscInt count = run->pairCount, first = run->summary->firstIndex;

  if (run->reason < 0 && run->wanted)
    printf("\n%" PetscInt_FMT " of the %" PetscInt_FMT " expected eigenvalues are shown.", count,
           run->wanted);
  if (run->reason < 0) return;
  printf("\nThe interval holds %s%" PetscInt_FMT " eigenvalue%s",
         run->cap && count == run->cap ? "at least " : "", count, Plural(count));
  if (first && count) printf(", from number %" PetscInt_FMT " of the spectrum on", first);
  printf(".");
}

static void PrintOutcome(const SolveRun *run)
{
  const BJDSummary *summary = run->summary;

  if (run->pairCount || !HasInterval(run)) PrintPairs(run);
  if (run->directions.count && run->pairCount) PrintParticipation(run);
  if (HasInterval(run)) PrintCount(run);
  printf("\n%s after %" PetscInt_FMT " outer iteration%s and %" PetscInt64_FMT
         " product%s; completeness %s.\n",
         run->reason > 0 ? "Converged" : "Not converged", summary->outerIterations,
         Plural(summary->outerIterations), summary->matvecs, Plural(summary->matvecs),
         summary->completeness);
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
  case BJD_DIVERGED_TOO_FEW:
    return "there are fewer positive load factors than were asked for";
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
  if (PetscGlobalRank) return;
  PrintQuestion(run);
  if (run->density.asked) PrintDensity(run);
  else PrintOutcome(run);
  printf("Loaded in %.3f s, solved in %.3f s.\n", run->loadSeconds, run->solveSeconds);
  (void)fflush(stdout); /* a failure stays in ferror(), which the end of the program checks */
  PrintWarnings(run);
  if (FrequencyWarning(run)) PrintNotice("warning: %s", FrequencyWarning(run));
  if (run->reason <= 0) PrintNotice("not converged: %s", Advice(run->reason));
}
