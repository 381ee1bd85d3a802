/* The -bjd_ options. */
#include "solver/object.h"

const char *const BJDProblemTypes[] = {"auto",           "hermitian",    "general",
                                       "BJDProblemType", "BJD_PROBLEM_", NULL};
const char *const BJDWhichs[] = {"auto",
                                 "smallest_real",
                                 "largest_real",
                                 "smallest_magnitude",
                                 "largest_magnitude",
                                 "target_magnitude",
                                 "BJDWhich",
                                 "BJD_",
                                 NULL};
const char *const BJDConvs[] = {"rel", "abs", "norm", "BJDConv", "BJD_CONV_", NULL};
const char *const BJDInners[] = {"auto",     "minres",   "gmres",      "chebyshev",
                                 "davidson", "BJDInner", "BJD_INNER_", NULL};
const char *const BJDPrecisions[] = {"auto",         "single",         "double",
                                     "BJDPrecision", "BJD_PRECISION_", NULL};
const char *const BJDDevices[] = {"auto",      "cpu",         "cuda", "hybrid",
                                  "BJDDevice", "BJD_DEVICE_", NULL};
const char *const BJDFormats[] = {"auto", "csr", "sell", "BJDFormat", "BJD_FORMAT_", NULL};
const char *const BJDPartitions[] = {"auto",         "none",           "contiguous", "metis",
                                     "BJDPartition", "BJD_PARTITION_", NULL};
const char *const BJDReorders[] = {"auto", "none", "bfs", "BJDReorder", "BJD_REORDER_", NULL};

typedef enum { COUNT, INTEGER, POSITIVE, SCALAR, CHOICE, FLAG } Kind;

typedef struct {
  const char *name, *help, *function;
  Kind kind;
  void *value; /* a PetscInt, PetscInt, PetscReal, PetscScalar, enumeration or PetscBool */
  const char *const *choices;
} Option;

static PetscErrorCode ReadChoice(MPI_Comm comm, const Option *option, const char *text)
{
  char list[256] = "";

  PetscFunctionBegin;
  for (int i = 0; option->choices[i + 2]; i++) {
    if (!strcasecmp(text, option->choices[i])) {
      *(int *)option->value = i;
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    PetscCall(PetscStrlcat(list, i ? ", " : "", sizeof list));
    PetscCall(PetscStrlcat(list, option->choices[i], sizeof list));
  }
  SETERRQ(comm, PETSC_ERR_ARG_WRONG, "%s must be one of %s, not '%s'", option->name, list, text);
}

/* PETSc's own parsers do not say which option a bad value belongs to, and take -1 and -2 for
   "default". */
static PetscErrorCode ReadValue(MPI_Comm comm, const Option *option, const char *text)
{
  const char *const expected[] = {"a positive integer",
                                  "an integer",
                                  "a positive number",
                                  BJD_PARTS == 2
                                      ? "a number such as 0.5 or 1+2i"
                                      : "a number such as 0.5; a complex one needs a complex build",
                                  "",
                                  "true or false"};
  PetscErrorCode error;

  PetscFunctionBegin;
  if (option->kind == CHOICE) PetscFunctionReturn(ReadChoice(comm, option, text));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  if (option->kind == FLAG) error = PetscOptionsStringToBool(text, option->value);
  else if (option->kind == SCALAR) error = PetscOptionsStringToScalar(text, option->value);
  else if (option->kind == POSITIVE) error = PetscOptionsStringToReal(text, option->value);
  else error = PetscOptionsStringToInt(text, option->value);
  PetscCall(PetscPopErrorHandler());
  PetscBool valid = (PetscBool)!error;
  if (option->kind == COUNT)
    valid = (PetscBool)(valid && *(PetscInt *)option->value > 0 &&
                        *(PetscInt *)option->value == strtod(text, NULL));
  if (option->kind == POSITIVE) valid = (PetscBool)(valid && *(PetscReal *)option->value > 0);
  PetscCheck(valid, comm, PETSC_ERR_ARG_WRONG, "%s must be %s, not '%s'", option->name,
             expected[option->kind], text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOptions(BJD bjd, size_t count, const Option options[])
{
  PetscFunctionBegin;
  PetscObjectOptionsBegin((PetscObject)bjd);
  for (const Option *option = options; option < options + count; option++) {
    char text[256] = "";
    PetscBool given;
    PetscCall(PetscOptionsString(option->name, option->help, option->function, "", text,
                                 sizeof text, NULL));
    PetscCall(PetscOptionsHasName(((PetscObject)bjd)->options, ((PetscObject)bjd)->prefix,
                                  option->name, &given));
    if (given) PetscCall(ReadValue(PetscObjectComm((PetscObject)bjd), option, text));
  }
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
  if (bjd->pc) PetscCall(PCGetType(bjd->pc, &type));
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
  PetscCall(BJDSetCheckpoint(bjd, given ? path : bjd->checkpoint.path,
                             seconds > 0 ? seconds : PETSC_DEFAULT));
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
  PetscReal interval = bjd->checkpoint.interval;
  PetscBool hasWhich, hasTarget;
  const Option options[] = {
      {"-bjd_nev", "Eigenpairs wanted (default: 6)", "BJDSetDimensions", COUNT, &s.nev, NULL},
      {"-bjd_which",
       "smallest_real (default if Hermitian), largest_real, smallest_magnitude, largest_magnitude "
       "(default otherwise) or target_magnitude",
       "BJDSetWhichEigenpairs", CHOICE, &s.which, BJDWhichs},
      {"-bjd_target", "Find the eigenvalues nearest to this number", "BJDSetTarget", SCALAR,
       &s.target, NULL},
      {"-bjd_problem", "auto, hermitian or general", "BJDSetProblemType", CHOICE, &s.problem,
       BJDProblemTypes},
      {"-bjd_tol", "Tolerance on the residual (default: 1e-8)", "BJDSetTolerances", POSITIVE,
       &s.tol, NULL},
      {"-bjd_conv", "Convergence test: rel (default), abs or norm", "BJDSetConvergenceTest", CHOICE,
       &s.conv, BJDConvs},
      {"-bjd_max_it", "Limit on outer iterations", "BJDSetTolerances", COUNT, &s.maxIterations,
       NULL},
      {"-bjd_max_seconds", "Limit on the time of the solve", "BJDSetMaxSeconds", POSITIVE,
       &s.maxSeconds, NULL},
      {"-bjd_max_memory", "GB per rank for automatic choices (default: what is free)",
       "BJDSetMaxMemory", POSITIVE, &s.maxGigabytes, NULL},
      {"-bjd_seed", "Seed of the random vectors (default: 0)", "BJDSetSeed", INTEGER, &s.seed,
       NULL},
      {"-bjd_verify", "Prove by inertia that nothing is missing", "BJDSetVerify", FLAG, &s.verify,
       NULL},
      {"-bjd_block_size", "Columns corrected at once (default: chosen)", "BJDSetBlockSize", COUNT,
       &s.blockSize, NULL},
      {"-bjd_ncv", "Most basis vectors beside the converged ones (default: chosen)",
       "BJDSetDimensions", COUNT, &s.ncv, NULL},
      {"-bjd_inner", "Correction solver: auto, minres, gmres, chebyshev or davidson", "BJDSetInner",
       CHOICE, &s.inner, BJDInners},
      {"-bjd_inner_precision", "auto, single or double", "BJDSetInnerPrecision", CHOICE,
       &s.precision, BJDPrecisions},
      {"-bjd_device", "auto, cpu, cuda or hybrid", "BJDSetDevice", CHOICE, &s.device, BJDDevices},
      {"-bjd_partition", "Rows among ranks: auto, none, contiguous or metis", "BJDSetPartition",
       CHOICE, &s.arrange.partition, BJDPartitions},
      {"-bjd_reorder", "Order of the rows: auto, none or bfs", "BJDSetPartition", CHOICE,
       &s.arrange.reorder, BJDReorders},
      {"-bjd_checkpoint_seconds", "Time between checkpoints (default: chosen)", "BJDSetCheckpoint",
       POSITIVE, &interval, NULL},
      {"-bjd_format", "Sparse storage: auto, csr or sell", "BJDSetFormat", CHOICE,
       &s.storage.format, BJDFormats},
      {"-bjd_sell_c", "Rows in a SELL chunk (default: chosen)", "BJDSetFormat", COUNT, &chunk,
       NULL},
      {"-bjd_sell_sigma", "Rows that SELL sorts by length (default: chosen)", "BJDSetFormat", COUNT,
       &window, NULL}};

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
  bjd->settings = s;
  PetscCall(BJDSetFormat(bjd, (BJDFormat)s.storage.format, OrDefault(chunk), OrDefault(window)));
  PetscCall(BJDReadWeights(bjd));
  PetscCall(ReadCheckpoint(bjd, interval));
  PetscCall(ReadMonitor(bjd));
  PetscCall(ReadPC(bjd));
  PetscFunctionReturn(PETSC_SUCCESS);
}
