/* Reads the -bjd_ options. */
#include "solver/api/bjdimpl.h"
#include "solver/api/option_table.h"

static PetscErrorCode ReadOptions(BJD bjd, BJDOptionValues *values)
{
  const PetscObject object = (PetscObject)bjd;

  PetscFunctionBegin;
  PetscObjectOptionsBegin(object);
  for (const BJDOptionEntry *entry = BJDOptionTable; entry->name; entry++) {
    const char *text = NULL;
    PetscCall(PetscOptionsName(entry->name, entry->help, entry->function, &(PetscBool){0}));
    if (entry->offset >= 0) PetscCall(BJDGetOptionText(object, entry->name, &text));
    if (text)
      PetscCall(BJDParseOption(
          PetscObjectComm(object),
          &(BJDOption){entry->name, entry->kind, (char *)values + entry->offset, entry->choices},
          text));
  }
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyViewer(void **viewer)
{
  return BJDOptionsViewerDestroy((PetscViewer *)viewer);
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
  static const char *const rivals[] = {"-bjd_which", "-bjd_target"};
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
  PetscCall(BJDGetOptionText(object, "-bjd_nev", &text));
  const PetscInt cap = text ? bjd->settings.nev : 0;
  PetscCall(BJDSetInterval(bjd, ends[0], ends[1]));
  bjd->settings.nev = cap;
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
  BJDOptionValues values = {bjd->settings, bjd->settings.storage.chunk,
                            bjd->settings.storage.window};
  PetscBool hasWhich, hasTarget;

  PetscCall(ReadOptions(bjd, &values));
  BJDSettings s = values.settings;
  PetscCall(PetscOptionsHasName(object->options, object->prefix, "-bjd_which", &hasWhich));
  PetscCall(PetscOptionsHasName(object->options, object->prefix, "-bjd_target", &hasTarget));
  const PetscBool oneSide = s.which == BJD_ABOVE_TARGET || s.which == BJD_BELOW_TARGET;
  PetscCheck(!hasTarget || !hasWhich || s.which == BJD_TARGET_MAGNITUDE || oneSide,
             PetscObjectComm(object), PETSC_ERR_ARG_INCOMP,
             "-bjd_target asks for the eigenvalues nearest to it: drop it or -bjd_which %s",
             BJDWhichs[s.which]);
  if (hasTarget && !oneSide) s.which = BJD_TARGET_MAGNITUDE;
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
  PetscCall(BJDSetFormat(bjd, (BJDFormat)s.storage.format, OrDefault(values.chunk),
                         OrDefault(values.window)));
  PetscCall(ReadWeights(bjd));
  PetscCall(ReadCheckpoint(bjd, s.checkpointSeconds));
  PetscCall(ReadMonitor(bjd));
  PetscCall(ReadPC(bjd));
  PetscFunctionReturn(PETSC_SUCCESS);
}
