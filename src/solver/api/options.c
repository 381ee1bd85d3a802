/* The -bjd_ options. */
#include "solver/api/bjdimpl.h"
#include "solver/expand/table.h"

#define LIST_WORD(word, name) ", " word

static PetscErrorCode ReadOptions(BJD bjd, size_t count, const BJDOption options[])
{
  PetscFunctionBegin;
  PetscObjectOptionsBegin((PetscObject)bjd);
  for (const BJDOption *option = options; option < options + count; option++) {
    char text[256] = "";
    PetscBool given;
    PetscCall(PetscOptionsString(option->name, option->help, option->function, "", text,
                                 sizeof text, NULL));
    PetscCall(PetscOptionsHasName(((PetscObject)bjd)->options, ((PetscObject)bjd)->prefix,
                                  option->name, &given));
    if (given) PetscCall(BJDParseOption(PetscObjectComm((PetscObject)bjd), option, text));
  }
  PetscCall(PetscOptionsName("-bjd_interval",
                             "A,B: all eigenvalues of a Hermitian problem from A to B",
                             "BJDSetInterval", &(PetscBool){0}));
  PetscCall(PetscOptionsName("-bjd_monitor",
                             "One line per outer iteration, to a viewer such as :file",
                             "BJDMonitorSet", &(PetscBool){0}));
  PetscCall(PetscOptionsName("-bjd_view", "The method in use, and what was chosen automatically",
                             "BJDView", &(PetscBool){0}));
  PetscCall(PetscOptionsName(
      "-bjd_pc_type",
      "Any PETSc PC, mcinverse or none; its options take the prefix -bjd_ (default: chosen)",
      "BJDGetPC", &(PetscBool){0}));
  PetscCall(PetscOptionsName(
      "-bjd_weights", "Shares of the ranks, such as 20,1,1 (default: equal, or measured if hybrid)",
      "BJDSetRankWeights", &(PetscBool){0}));
  PetscCall(PetscOptionsName("-bjd_checkpoint",
                             "Save the search in this file, and resume from it if it exists",
                             "BJDSetCheckpoint", &(PetscBool){0}));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyViewer(void **viewer)
{
  return PetscViewerDestroy((PetscViewer *)viewer);
}

static PetscErrorCode ReadMonitor(BJD bjd)
{
  const PetscObject object = (PetscObject)bjd;
  PetscViewer viewer;
  PetscBool given;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < bjd->monitorCount; i++)
    if (bjd->monitors[i].function == BJDMonitorLine) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscOptionsCreateViewer(PetscObjectComm(object), object->options, object->prefix,
                                     "-bjd_monitor", &viewer, NULL, &given));
  if (given) PetscCall(BJDMonitorSet(bjd, BJDMonitorLine, viewer, DestroyViewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadPC(BJD bjd)
{
  const PetscObject object = (PetscObject)bjd;
  PCType type = NULL;
  PetscBool given;
  PC pc;

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasName(object->options, object->prefix, "-bjd_pc_type", &given));
  if (bjd->settings.pc) PetscCall(PCGetType(bjd->settings.pc, &type));
  if (!given && !type) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDGetPC(bjd, &pc));
  PetscCall(PCSetFromOptions(pc));
  PetscCall(PCGetType(pc, &type));
  PetscCheck(type, PetscObjectComm(object), PETSC_ERR_ARG_WRONG,
             "-bjd_pc_type needs the name of a preconditioner");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadCheckpoint(BJD bjd, PetscReal seconds)
{
  const PetscObject object = (PetscObject)bjd;
  char path[PETSC_MAX_PATH_LEN] = "";
  PetscBool given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(object->options, object->prefix, "-bjd_checkpoint", path,
                                  sizeof path, &given));
  PetscCall(BJDSetCheckpoint(bjd, given ? path : bjd->settings.checkpoint,
                             seconds > 0 ? seconds : PETSC_DEFAULT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadWeights(BJD bjd)
{
  const PetscObject object = (PetscObject)bjd;
  const char *text;
  double *weights;
  PetscMPIInt ranks;
  int count;

  PetscFunctionBegin;
  PetscCall(BJDGetOptionText(object, "-bjd_weights", &text));
  if (!text) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_size(PetscObjectComm(object), &ranks));
  PetscCall(PetscMalloc1(ranks, &weights));
  PetscErrorCode error = BJDParseNumbers(PetscObjectComm(object), "-bjd_weights", text,
                                         BJD_ABOVE(0, INFINITY), ranks, &count, weights);
  if (!error) error = BJDSetRankWeights(bjd, count, weights);
  PetscCall(PetscFree(weights));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadInterval(BJD bjd)
{
  static const char *const rivals[] = {"-bjd_nev", "-bjd_which", "-bjd_target"};
  const PetscObject object = (PetscObject)bjd;
  const char *text, *rival;
  double ends[2];

  PetscFunctionBegin;
  PetscCall(BJDGetOptionText(object, "-bjd_interval", &text));
  if (!text) PetscFunctionReturn(PETSC_SUCCESS);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(rivals); k++) {
    PetscCall(BJDGetOptionText(object, rivals[k], &rival));
    PetscCheck(!rival, PetscObjectComm(object), PETSC_ERR_ARG_INCOMP,
               "-bjd_interval asks for all eigenvalues in it: drop it or %s", rivals[k]);
  }
  PetscCall(BJDParseEnds(PetscObjectComm(object), "-bjd_interval", text, -INFINITY, ends));
  PetscCall(BJDSetInterval(bjd, ends[0], ends[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt OrDefault(PetscInt count)
{
  return count ? count : PETSC_DEFAULT;
}

PetscErrorCode BJDSetFromOptions(BJD bjd)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  const PetscObject object = (PetscObject)bjd;
  BJDSettings s = bjd->settings;
  PetscInt chunk = s.storage.chunk, window = s.storage.window;
  PetscBool hasWhich, hasTarget;
  const BJDOption options[] = {
      {"-bjd_nev", "Eigenpairs wanted (default: 6)", "BJDSetDimensions", BJD_COUNT, &s.nev, NULL},
      {"-bjd_which",
       "smallest_real (default if Hermitian or nearly so), largest_real, smallest_magnitude, "
       "largest_magnitude "
       "(default otherwise) or target_magnitude",
       "BJDSetWhichEigenpairs", BJD_CHOICE, &s.which, BJDWhichs},
      {"-bjd_target", "Find the eigenvalues nearest to this number", "BJDSetTarget", BJD_SCALAR,
       &s.target, NULL},
      {"-bjd_problem", "auto, hermitian or general", "BJDSetProblemType", BJD_CHOICE, &s.problem,
       BJDProblemTypes},
      {"-bjd_fixed", "Rows with only 1 on both diagonals: aside (default) or keep", "BJDSetFixed",
       BJD_CHOICE, &s.fixed, BJDFixeds},
      {"-bjd_tol", "Tolerance on the residual (default: 1e-8)", "BJDSetTolerances", BJD_POSITIVE,
       &s.tol, NULL},
      {"-bjd_conv", "Convergence test: rel (default), abs or norm", "BJDSetConvergenceTest",
       BJD_CHOICE, &s.conv, BJDConvs},
      {"-bjd_max_it", "Limit on outer iterations", "BJDSetTolerances", BJD_COUNT, &s.maxIterations,
       NULL},
      {"-bjd_max_seconds", "Limit on the time of the solve", "BJDSetMaxSeconds", BJD_POSITIVE,
       &s.maxSeconds, NULL},
      {"-bjd_max_memory", "GB per rank for automatic choices (default: what is free)",
       "BJDSetMaxMemory", BJD_POSITIVE, &s.maxGigabytes, NULL},
      {"-bjd_seed", "Seed of the random vectors (default: 0)", "BJDSetSeed", BJD_INTEGER, &s.seed,
       NULL},
      {"-bjd_check", "Search for missed eigenvalues: probe (default) or none", "BJDSetCheck",
       BJD_CHOICE, &s.check, BJDChecks},
      {"-bjd_verify", "Prove by inertia that nothing is missing", "BJDSetVerify", BJD_FLAG,
       &s.verify, NULL},
      {"-bjd_block_size", "Columns corrected at once (default: chosen)", "BJDSetBlockSize",
       BJD_COUNT, &s.blockSize, NULL},
      {"-bjd_ncv", "Most basis vectors beside the converged ones (default: chosen)",
       "BJDSetDimensions", BJD_COUNT, &s.ncv, NULL},
      {"-bjd_inner", "Correction solver: auto" BJD_EXPANSIONS(LIST_WORD), "BJDSetInner", BJD_CHOICE,
       &s.inner, BJDInners},
      {"-bjd_inner_precision", "auto, single or double", "BJDSetInnerPrecision", BJD_CHOICE,
       &s.precision, BJDPrecisions},
      {"-bjd_device", "auto, cpu, cuda or hybrid", "BJDSetDevice", BJD_CHOICE, &s.device,
       BJDDevices},
      {"-bjd_partition", "Rows among ranks: auto, none, contiguous or metis", "BJDSetPartition",
       BJD_CHOICE, &s.arrange.partition, BJDPartitions},
      {"-bjd_reorder", "Order of the rows: auto, none or bfs", "BJDSetPartition", BJD_CHOICE,
       &s.arrange.reorder, BJDReorders},
      {"-bjd_checkpoint_seconds", "Time between checkpoints (default: chosen)", "BJDSetCheckpoint",
       BJD_POSITIVE, &s.checkpointSeconds, NULL},
      {"-bjd_format", "Sparse storage: auto, csr or sell", "BJDSetFormat", BJD_CHOICE,
       &s.storage.format, BJDFormats},
      {"-bjd_sell_c", "Rows in a SELL chunk (default: chosen)", "BJDSetFormat", BJD_COUNT, &chunk,
       NULL},
      {"-bjd_sell_sigma", "Rows that SELL sorts by length (default: chosen)", "BJDSetFormat",
       BJD_COUNT, &window, NULL}};

  PetscCall(ReadOptions(bjd, sizeof options / sizeof *options, options));
  PetscCall(PetscOptionsHasName(object->options, object->prefix, "-bjd_which", &hasWhich));
  PetscCall(PetscOptionsHasName(object->options, object->prefix, "-bjd_target", &hasTarget));
  PetscCheck(!hasTarget || !hasWhich || s.which == BJD_TARGET_MAGNITUDE, PetscObjectComm(object),
             PETSC_ERR_ARG_INCOMP,
             "-bjd_target asks for the eigenvalues nearest to it: drop it or -bjd_which %s",
             BJDWhichs[s.which]);
  if (hasTarget) s.which = BJD_TARGET_MAGNITUDE;
  PetscCall(BJDSetBlockSize(bjd, OrDefault(s.blockSize)));
  PetscCall(BJDSetTolerances(bjd, s.tol, OrDefault(s.maxIterations)));
  PetscCall(BJDSetDevice(bjd, s.device));
  PetscCall(BJDSetPartition(bjd, s.arrange.partition, s.arrange.reorder));
  if (hasTarget) PetscCall(BJDSetTarget(bjd, s.target));
  s.hasTarget = bjd->settings.hasTarget;
  s.byFrequency = bjd->settings.byFrequency;
  if (hasTarget || hasWhich) s.hasInterval = PETSC_FALSE;
  bjd->settings = s;
  PetscCall(ReadInterval(bjd));
  PetscCall(BJDSetFormat(bjd, (BJDFormat)s.storage.format, OrDefault(chunk), OrDefault(window)));
  PetscCall(ReadWeights(bjd));
  PetscCall(ReadCheckpoint(bjd, s.checkpointSeconds));
  PetscCall(ReadMonitor(bjd));
  PetscCall(ReadPC(bjd));
  PetscFunctionReturn(PETSC_SUCCESS);
}
