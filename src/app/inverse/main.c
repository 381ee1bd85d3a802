/* The bjd-inverse program: read the request, walk, finish, judge and write. */
#include "app/common/collisions.h"
#include "app/common/options.h"
#include "app/common/signals.h"
#include "app/inverse/inverse.h"
#include "block/operator.h"

static const char usage[] =
    "Usage: [mpirun -n P] bjd-inverse MATRIX -output FILE [options]\n"
    "Estimates the inverse of a sparse matrix by random walks.\n"
    "\n"
    "Examples:\n"
    "  bjd-inverse matrix.mtx -output inverse.mtx -error 0.001\n"
    "  mpirun -n 4 bjd-inverse matrix.mtx.gz -output rows.mtx -rows 1-10,500 -drop 1e-4\n";

static const char options[] =
    "Options:\n" MATRIX_OPTIONS_HELP
    "  -output FILE               write the estimate, as Matrix Market\n"
    "  -error E                   probable error, and the weight that ends a chain (0.01)\n"
    "  -chains N                  chains for each row (what -error needs)\n"
    "  -seed S                    of the random numbers (0)\n"
    "  -rows LIST                 only these rows, counted from 1, such as 1-10,500\n"
    "  -drop T                    leave out entries with |c_ij b_jj| below T (0)\n"
    "  -refine BOOL               refine to rounding level (only if the diagonal was shifted)\n"
    "  -max_norm Q                shift the diagonal until |A| <= Q (0.5, and only if |A| > "
    "0.9999)\n"
    "  -max_seconds S             refuse walks that are expected to take longer (3600)\n"
    "  -bjd_device D              auto, cpu, cuda, or hybrid: a rank per GPU, the rest on the CPU\n"
    "  -report FILE               write the figures as JSON\n"
    "Exit status: 0 written, 1 error, 2 singular or too inaccurate, 3 stopped by a signal.\n";

static const double mostChains = 1e15;

static PetscErrorCode ReadOptions(const CommandLine *line, InverseRun *run)
{
  int device = BJD_DEVICE_AUTO;

  PetscFunctionBegin;
  PetscCall(MatrixChoiceFromOptions(line, &run->matrix));
  PetscCall(GetTextOption("-output", &run->outputPath));
  PetscCall(GetTextOption("-report", &run->reportPath));
  PetscCall(GetTextOption("-rows", &run->rowText));
  PetscCall(GetNumberOption("-error", BJD_BETWEEN(1e-16, 1), &run->error));
  PetscCall(GetNumberOption("-chains", BJD_WHOLE(1, mostChains), &run->chains));
  PetscCall(GetNumberOption("-seed", BJD_WHOLE(0, UINT32_MAX), &run->seed));
  PetscCall(GetNumberOption("-drop", BJD_BETWEEN(0, 1), &run->drop));
  PetscCall(GetNumberOption("-max_norm", BJD_BETWEEN(0.001, BJD_LARGEST_WALK_NORM), &run->maxNorm));
  PetscCall(GetNumberOption("-max_seconds", BJD_BETWEEN(0, INFINITY), &run->maxSeconds));
  PetscCall(GetFlagOption("-refine", &run->refine, &run->refineGiven));
  PetscCall(GetChoiceOption("-bjd_device", BJDDevices, &device));
  run->device = (BJDDevice)device;
  PetscCall(RequireKnownOptions("bjd-inverse", line));
  PetscCheck(run->outputPath, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "name the file for the inverse with -output FILE");
  const ProgramFile files[] = {{run->outputPath, USE_OUTPUT}, {run->reportPath, USE_OUTPUT}};
  PetscCall(CheckFiles(line, 2, files));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load(InverseRun *run)
{
  Mat aij;
  IS all;

  PetscFunctionBegin;
  PetscCall(MatrixChoiceLoad(&run->matrix, &run->distributed));
  PetscCall(BJDMatGetAij(run->distributed, &aij));
  PetscCheck(aij, PETSC_COMM_WORLD, PETSC_ERR_SUP, "this -mat_type does not show its entries");
  PetscCall(ISCreateStride(PETSC_COMM_SELF, run->matrix.rows, 0, 1, &all));
  PetscCall(BJDMatFetchRows(aij, all, &run->B));
  PetscCall(ISDestroy(&all));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseRows(InverseRun *run)
{
  const PetscInt size = run->matrix.rows;

  PetscFunctionBegin;
  /* First a mark for each row, then the list of the marked ones. */
  PetscCall(PetscCalloc1(size, &run->rows));
  for (const char *text = run->rowText; text; text = *text ? text + 1 : NULL) {
    double first = 0;
    text = BJDScanNumber(text, BJD_WHOLE(1, size), &first);
    double last = first;
    if (text && *text == '-') text = BJDScanNumber(text + 1, BJD_WHOLE(first, size), &last);
    PetscCheck(text && (!*text || *text == ','), PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
               "-rows takes rows from 1 to %" PetscInt_FMT " in the form 1-10,500, not '%s'", size,
               run->rowText);
    for (PetscInt row = (PetscInt)first; row <= (PetscInt)last; row++) run->rows[row - 1] = 1;
  }
  for (PetscInt i = 0; i < size; i++)
    if (!run->rowText || run->rows[i]) run->rows[run->rowCount++] = i;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Chooses the shift, the chains and the refinement. */
static PetscErrorCode Plan(InverseRun *run)
{
  BJDTransitions *t = &run->transitions;

  PetscFunctionBegin;
  PetscCall(BJDTransitionsCreate(run->B, NULL,
                                 run->maxNorm > 0 ? run->maxNorm : BJD_LARGEST_WALK_NORM, t));
  if (t->shiftedRows && run->maxNorm == 0) {
    PetscCall(BJDTransitionsDestroy(t));
    PetscCall(BJDTransitionsCreate(run->B, NULL, 0.5, t));
  }
  PetscCheck(t->nonFiniteRow < 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "the sum of row %" PetscInt_FMT " overflows; scale the matrix down",
             t->nonFiniteRow + 1);
  if (!run->refineGiven) run->refine = (PetscBool)(t->shiftedRows > 0);
  run->dense = run->refine || t->shiftedRows;
  if (t->emptyRow >= 0) {
    run->failure = "singular";
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCheck(!run->dense || t->states <= DENSE_ROW_LIMIT, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "%s is a dense step, for at most %d rows; this matrix has %" PetscInt_FMT
             " and |A| = %.4g",
             t->shiftedRows ? "the diagonal must be shifted to be dominant, and undoing that"
                            : "refinement",
             DENSE_ROW_LIMIT, t->states, t->unshiftedNorm);
  if (run->chains == 0) run->chains = ceil(pow(0.6745 / (run->error * (1 - t->norm)), 2));
  PetscCheck(run->chains <= mostChains, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "-error %g needs %.2g chains for each row, which would take years; raise it, set "
             "-chains, or use -refine",
             run->error, run->chains);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Invert(InverseRun *run)
{
  PetscFunctionBegin;
  PetscCall(RunWalks(run));
  if (PetscGlobalRank) PetscFunctionReturn(PETSC_SUCCESS);
  if (run->dense) PetscCall(FinishDensely(run));
  if (!run->failure) PetscCall(JudgeInverse(run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(const CommandLine *line, ExitStatus *status)
{
  InverseRun run = {.error = 0.01, .maxSeconds = 3600, .residual = NAN};

  PetscFunctionBegin;
  PetscCall(ReadOptions(line, &run));
  PetscCall(Load(&run));
  PetscCall(ChooseRows(&run));
  PetscCall(Plan(&run));
  if (!run.failure) PetscCall(Invert(&run));
  int failed = run.failure != NULL;
  PetscCallMPI(MPI_Bcast(&failed, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  SignalsDefer(NULL, NULL);
  if (!PetscGlobalRank) PrintInverseResult(&run);
  if (!failed) PetscCall(WriteInverse(&run));
  if (run.reportPath) PetscCall(WriteInverseReport(&run));
  *status = failed ? STATUS_HOPELESS : STATUS_DONE;

  PetscCall(BJDRowListDestroy(&run.C));
  PetscCall(BJDSpaceDestroy(&run.space));
  PetscCall(BJDContextDestroy(&run.context));
  PetscCall(BJDTransitionsDestroy(&run.transitions));
  PetscCall(PetscFree(run.rows));
  PetscCall(MatDestroy(&run.B));
  PetscCall(MatDestroy(&run.distributed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const Program program = {"bjd-inverse", {usage, {options}, false}, Run};
  return ProgramMain(&program, argc, argv);
}
