/* The bjd program: read the question, load, solve, print and write the answer. */
#include "app/common/collisions.h"
#include "app/common/failure.h"
#include "app/common/options.h"
#include "app/common/output.h"
#include "app/common/progress.h"
#include "app/common/report.h"
#include "app/common/signals.h"
#include "app/common/viewers.h"
#include "app/solve/solve.h"
#include "base/path.h"
#include "kernels/kernels.h"
#include "solver/api/pulse.h"

static const char usage[] =
    "Usage: [mpirun -n P] bjd MATRIX [options]\n"
    "       [mpirun -n P] bjd -model NAME:SIZE [options]\n"
    "Finds a few eigenpairs of a large sparse matrix by block Jacobi-Davidson.\n"
    "Examples:\n"
    "  mpirun -n 4 bjd matrix.mtx.gz -bjd_which largest_real -report result.json\n"
    "  bjd stiffness.mtx -mass mass.mtx -band 20,2000 -vectors modes.npy\n"
    "  bjd -model laplace3d:30 -bjd_nev 10\n";

static const char question[] =
    "What to find:\n"
    "  -frequencies               also print f = sqrt(lambda) / 2 pi, and mark rigid-body modes\n"
    "  -near F                    find the frequencies nearest to F\n"
    "  -band F1,F2                find all frequencies from F1 to F2, or the -bjd_nev lowest\n"
    "  -directions FILE           rigid motions, for participation factors and effective masses\n"
    "  -svd [-center]             singular values of any shape, perhaps less the column means\n"
    "  -density N                 solve nothing; estimate the eigenvalues in N bins\n";
static const char input[] =
    "The problem:\n" MATRIX_OPTIONS_HELP
    "  -mass FILE                 B of A x = lambda B x; one column is a lumped mass\n"
    "  -buckling FILE             G of (K + lambda G) x = 0: the lowest positive lambda\n"
    "  -damping FILE              C of (K + lambda C + lambda^2 M) x = 0: lambda near a target\n"
    "  -initial FILE              start vectors\n"
    "  -deflate FILE              vectors to stay orthogonal to\n";
static const char output[] =
    "Output:\n"
    "  -vectors FILE              write the eigenvectors, as .mtx, .npy or .petsc\n"
    "  -left_vectors FILE         the same for the left vectors, which give the conditions\n"
    "  -report FILE               write the result as JSON\n"
    "  -version                   name this build's PETSc, scalar type and CUDA\n";
static const char closing[] =
    "PETSc's options work too, such as -options_file, -log_view and -mat_type.\n"
    "Exit status: 0 converged, 1 error, 2 more time will not help, 3 stopped by a limit or "
    "signal.\n";

static PetscErrorCode CheckSolveFiles(const CommandLine *line, const SolveRun *run)
{
  const char *checkpoint = NULL;

  PetscFunctionBegin;
  PetscCall(PetscOptionsFindPair(NULL, NULL, "-bjd_checkpoint", &checkpoint, &(PetscBool){0}));
  /* The eigenvectors may replace the start vectors, which are thereby refined. */
  const bool refines =
      run->initialPath && run->vectors.path && BJDPathsMeet(run->initialPath, run->vectors.path);
  const ProgramFile files[] = {
      {run->mass.name, USE_INPUT},         {run->geometric.name, USE_INPUT},
      {run->damping.name, USE_INPUT},      {run->directionsPath, USE_INPUT},
      {run->deflatePath, USE_INPUT},       {refines ? NULL : run->initialPath, USE_INPUT},
      {checkpoint, USE_CHECKPOINT},        {run->vectors.path, USE_OUTPUT},
      {run->leftVectors.path, USE_OUTPUT}, {run->reportPath, USE_OUTPUT}};
  PetscCall(CheckFiles(line, sizeof files / sizeof *files, files));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseMatrices(const CommandLine *line, SolveRun *run)
{
  int problem = BJD_PROBLEM_AUTO;

  PetscFunctionBegin;
  PetscCall(MatrixChoiceFromOptions(line, &run->matrix));
  PetscCall(GetTextOption("-mass", &run->mass.name));
  PetscCall(GetTextOption("-buckling", &run->geometric.name));
  PetscCall(GetTextOption("-damping", &run->damping.name));
  PetscCall(GetChoiceOption("-bjd_problem", BJDProblemTypes, &problem));
  run->matrix.refusesTriangle = run->mass.refusesTriangle = run->damping.refusesTriangle =
      problem != BJD_PROBLEM_GENERAL;
  run->geometric.refusesTriangle = true;
  run->matrix.inPencil = run->mass.inPencil = run->mass.name && problem == BJD_PROBLEM_AUTO;
  run->mass.symmetrization = run->geometric.symmetrization = run->matrix.symmetrization;
  /* The mean would drop the gyroscopic forces. */
  if (run->matrix.symmetrization == SYMMETRIZE_MIRROR)
    run->damping.symmetrization = SYMMETRIZE_MIRROR;
  /* The transposed pencil has the same eigenvalues, and the left eigenvectors. */
  if (run->matrix.kind == OPERATOR_TRANSPOSE)
    run->mass.kind = run->damping.kind = OPERATOR_TRANSPOSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The low end of a Laplacian is the one that tells of the graph, even of a directed one. */
static PetscErrorCode ChooseDefaultEnd(const SolveRun *run)
{
  const MatrixOperator kind = run->matrix.kind;
  int which = BJD_WHICH_AUTO;
  PetscBool hasTarget;

  PetscFunctionBegin;
  PetscCall(GetChoiceOption("-bjd_which", BJDWhichs, &which));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-bjd_target", &hasTarget));
  if ((kind == OPERATOR_LAPLACIAN || kind == OPERATOR_NORMALIZED_LAPLACIAN) &&
      which == BJD_WHICH_AUTO && !hasTarget && !run->svd && run->near < 0 && !HasInterval(run))
    PetscCall(BJDSetWhichEigenpairs(run->bjd, BJD_SMALLEST_REAL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadVectorFileOption(const char *option, VectorFile *file)
{
  PetscFunctionBegin;
  PetscCall(GetTextOption(option, &file->path));
  PetscCheck(!file->path || VectorFormatOfPath(file->path, &file->format), PETSC_COMM_WORLD,
             PETSC_ERR_USER_INPUT, "%s %s: the name must end in .mtx, .npy or .petsc", option,
             file->path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOptions(const CommandLine *line, SolveRun *run)
{
  PetscFunctionBegin;
  PetscCall(ChooseMatrices(line, run));
  PetscCall(GetTextOption("-initial", &run->initialPath));
  PetscCall(GetTextOption("-deflate", &run->deflatePath));
  PetscCall(GetTextOption("-directions", &run->directionsPath));
  PetscCall(GetTextOption("-report", &run->reportPath));
  PetscCall(ReadVectorFileOption("-vectors", &run->vectors));
  PetscCall(ReadVectorFileOption("-left_vectors", &run->leftVectors));
  PetscCall(CheckSolveFiles(line, run));
  PetscCall(BJDCreate(PETSC_COMM_WORLD, &run->bjd));
  PetscCall(BJDSetFromOptions(run->bjd));
  PetscCall(ReadStructuralOptions(run));
  PetscCall(ReadDensityOption(run));
  PetscCall(ReadSingularOptions(run));
  PetscCall(ChooseDefaultEnd(run));
  PetscCall(RequireKnownOptions("bjd", line));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-bjd_monitor", &run->monitored));
  /* The library opens it only after the solve, where a bad format would cost the result. */
  PetscCall(PetscOptionsCreateViewer(PETSC_COMM_WORLD, NULL, NULL, "-bjd_view", &run->view, NULL,
                                     &(PetscBool){0}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LoadSpace(const SolveRun *run, const char *path,
                                PetscErrorCode (*set)(BJD, PetscInt, Vec[]))
{
  PetscInt count;
  Vec *vectors;

  PetscFunctionBegin;
  if (!path) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ReadVectorFile(path, run->A, true, &count, &vectors));
  PetscCall(set(run->bjd, count, vectors));
  PetscCall(VecDestroyVecs(count, &vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeOfAllRanks(double *seconds)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  *seconds = MPI_Wtime();
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unless weights say otherwise, nearly all rows of a hybrid run end on the GPUs, and moving them
   there would take far longer than the solve. */
static PetscErrorCode LoadOnlyBesideGpus(void)
{
  int device = BJD_DEVICE_AUTO, rank;
  PetscBool weighted;
  MPI_Comm node;

  PetscFunctionBegin;
  PetscCall(GetChoiceOption("-bjd_device", BJDDevices, &device));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-bjd_weights", &weighted));
  if (device != BJD_DEVICE_HYBRID || weighted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(
      MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_rank(node, &rank));
  PetscCallMPI(MPI_Comm_free(&node));
  if (rank >= PetscMax(BJDKernelsCudaDeviceCount(), 1)) LocalCsrTakeNoRows();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load(SolveRun *run)
{
  double start = 0, end = 0;

  PetscFunctionBegin;
  PetscCall(TimeOfAllRanks(&start));
  PetscCall(LoadOnlyBesideGpus());
  PetscCall(MatrixChoicesRead(
      4, (MatrixChoice *[]){&run->matrix, &run->mass, &run->geometric, &run->damping}));
  PetscCall(MatrixChoiceLoad(&run->matrix, &run->A));
  run->mass.lumpedRows = run->damping.lumpedRows = run->matrix.rows;
  if (run->mass.name) PetscCall(MatrixChoiceLoad(&run->mass, &run->B));
  PetscCall(MatrixChoicesCheckPencil(&run->matrix, run->A, &run->mass, run->B));
  if (run->geometric.name) PetscCall(LoadBucklingPencil(run));
  PetscCall(BJDSetOperators(run->bjd, run->A, run->B));
  if (run->damping.name) PetscCall(MatrixChoiceLoad(&run->damping, &run->C));
  PetscCall(BJDSetDamping(run->bjd, run->C));
  if (run->directionsPath)
    PetscCall(ReadVectorFile(run->directionsPath, run->A, false, &run->directions.count,
                             &run->directions.vectors));
  PetscCall(LoadSpace(run, run->initialPath, BJDSetInitialSpace));
  PetscCall(LoadSpace(run, run->deflatePath, BJDSetDeflationSpace));
  FailureSetActivity("solving");
  PetscCall(BJDSetUp(run->bjd));
  PetscCall(TimeOfAllRanks(&end));
  run->loadSeconds = end - start;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Interrupt(void *bjd)
{
  BJDInterrupt(bjd);
}

static void ShowProgress(void *context)
{
  const SolveRun *run = context;

  if (!run->monitored)
    ProgressShow("Solving: %s%.1f s", run->progress, MPI_Wtime() - run->solveStart);
}

static PetscErrorCode Monitor(BJD bjd, PetscInt iteration, PetscInt converged, PetscScalar *real,
                              PetscScalar *imaginary, PetscReal *residuals, PetscInt count,
                              void *context)
{
  SolveRun *run = context;

  PetscFunctionBegin;
  (void)real, (void)imaginary;
  if (SignalsSeen()) BJDInterrupt(bjd); /* it may have come just before the solve began */
  if (PetscGlobalRank) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDGetSummary(bjd, &run->summary));
  PrintWarnings(run);
  if (run->reportPath) PetscCall(RecordIteration(run, iteration, converged, residuals, count));
  if (run->monitored || !count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDGetDimensions(bjd, &run->wanted, NULL, NULL));
  char goal[32] = "";
  if (run->wanted)
    (void)snprintf(goal, sizeof goal, " of %" PetscInt_FMT,
                   PetscMax(run->wanted, HasInterval(run) ? converged : 0));
  (void)snprintf(run->progress, sizeof run->progress,
                 "%" PetscInt_FMT "%s pairs converged, residual %.1e, ",
                 HasInterval(run) ? converged : PetscMin(converged, run->wanted), goal,
                 (double)run->summary->testedResiduals[PetscMin(converged, count - 1)]);
  ShowProgress(run);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(SolveRun *run)
{
  double end = 0;

  PetscFunctionBegin;
  PetscCall(BJDMonitorSet(run->bjd, Monitor, run, NULL));
  BJDSetPulse(run->bjd, ShowProgress, run);
  SignalsDefer(Interrupt, run->bjd);
  PetscCall(TimeOfAllRanks(&run->solveStart));
  const PetscErrorCode status = BJDSolve(run->bjd);
  SignalsDefer(NULL, NULL);
  PetscCall(BJDGetConvergedReason(run->bjd, &run->reason));
  if (status == PETSC_ERR_FILE_WRITE && run->reason) run->writeError = status;
  else PetscCall(status);
  PetscCall(TimeOfAllRanks(&end));
  run->solveSeconds = end - run->solveStart;
  ProgressClear();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StreamSide(const SolveRun *run, bool left, FILE *stream)
{
  VectorWriter writer = {stream, (left ? run->leftVectors : run->vectors).format,
                         PetscDefined(USE_COMPLEX)};
  Vec realPart, imaginaryPart = NULL;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < run->pairCount; i++) writer.isComplex |= run->pairs[i].imaginary != 0;
  PetscCall(MatCreateVecs(run->A, left ? NULL : &realPart, left ? &realPart : NULL));
  if (writer.isComplex && !PetscDefined(USE_COMPLEX))
    PetscCall(VecDuplicate(realPart, &imaginaryPart));
  if (stream)
    WriteVectorHeader(&writer, left ? run->matrix.rows : run->matrix.columns, run->pairCount);
  for (PetscInt i = 0; i < run->pairCount; i++) {
    PetscCall(left ? BJDGetLeftVector(run->bjd, i, realPart, imaginaryPart)
                   : BJDGetEigenpair(run->bjd, i, NULL, NULL, realPart, imaginaryPart));
    PetscCall(WriteVectorColumn(&writer, realPart, imaginaryPart));
    ProgressShow("Writing vector %" PetscInt_FMT " of %" PetscInt_FMT, i + 1, run->pairCount);
  }
  ProgressClear();
  PetscCall(VecDestroy(&realPart));
  PetscCall(VecDestroy(&imaginaryPart));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StreamVectors(const void *run, FILE *stream)
{
  return StreamSide(run, false, stream);
}

static PetscErrorCode StreamLeftVectors(const void *run, FILE *stream)
{
  return StreamSide(run, true, stream);
}

/* A full disk for the eigenvectors, which all ranks learn of, does not cost the report. */
static PetscErrorCode WriteFiles(const SolveRun *run)
{
  PetscFunctionBegin;
  PetscErrorCode status =
      run->vectors.path ? OutputWrite(run->vectors.path, StreamVectors, run) : PETSC_SUCCESS;
  if (!status && run->leftVectors.path && (!run->pairCount || run->pairs->condition >= 0))
    status = OutputWrite(run->leftVectors.path, StreamLeftVectors, run);
  if (run->reportPath && (!status || status == PETSC_ERR_FILE_WRITE))
    PetscCall(
        ReportWrite(run->reportPath, "solve",
                    SolveReportFields(run, status || run->writeError || FailedViewerWrite())));
  PetscCall(status);
  PetscCall(run->writeError);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static ExitStatus StatusOfReason(BJDConvergedReason reason)
{
  switch (reason) {
  case BJD_CONVERGED_TOL:
    return STATUS_DONE;
  case BJD_DIVERGED_ITS:
  case BJD_DIVERGED_TIME:
  case BJD_DIVERGED_INTERRUPTED:
    return STATUS_STOPPED;
  default:
    return STATUS_HOPELESS;
  }
}

static PetscErrorCode Run(const CommandLine *line, ExitStatus *status)
{
  SolveRun run = {.history = json_array()};

  PetscFunctionBegin;
  PetscCall(ReadOptions(line, &run));
  PetscCall(Load(&run));
  PetscCall(Solve(&run));
  PetscCall(FetchResult(&run));
  PrintSolveResult(&run);
  FailureSetActivity("writing the result");
  PetscCall(WriteFiles(&run));
  *status = StatusOfReason(run.reason);

  PetscCall(BJDOptionsViewerDestroy(&run.view));
  PetscCall(SolveRunReset(&run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const Program program = {
      "bjd",
      {usage,
       {question, input, output, "Checks and limits:\n", "The machine:\n",
        "The method, all of which is chosen unless set:\n", closing},
       true},
      Run};
  return ProgramMain(&program, argc, argv);
}
