/* What the solver tells about itself: the summary, monitors and the view. */
#include "solver/object.h"

PetscErrorCode BJDNote(BJDNotes *notes, const char *format, ...)
{
  va_list arguments;

  PetscFunctionBegin;
  if (notes->count < BJD_NOTES) notes->count++;
  va_start(arguments, format);
  const int length = vsnprintf(notes->lines[notes->count - 1], BJD_NOTE_LENGTH, format, arguments);
  va_end(arguments);
  PetscCheck(length >= 0, PETSC_COMM_SELF, PETSC_ERR_SYS, "Cannot format a note");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *ReasonWord(BJDConvergedReason reason)
{
  static const char *const words[] = {"converged",   "iterating",  "iterations", "time",
                                      "interrupted", "stagnation", "rounding"};
  return words[BJD_CONVERGED_TOL - reason];
}

PetscErrorCode BJDUpdateSummary(BJD bjd)
{
  const BJDSearch *search = &bjd->search;
  const BJDMethod *method = &search->method;
  const BJDOperator *A = search->problem.A;
  const BJDStorage *storage = &A->storage[A->prepared[1] && method->single];
  BJDSpace *space = bjd->space;

  PetscFunctionBegin;
  PetscCall(BJDAccountSettle(space->context));
  PetscCall(PetscStrncpy(bjd->pcName, BJDPreconditionerName(&method->K), sizeof bjd->pcName));
  for (PetscInt i = 0; i < search->warnings.count; i++)
    bjd->warningLines[i] = search->warnings.lines[i];
  bjd->summary = (BJDSummary){
      .problem =
          BJDProblemTypes[search->problem.hermitian ? BJD_PROBLEM_HERMITIAN : BJD_PROBLEM_GENERAL],
      .which = BJDWhichs[search->problem.asked],
      .conv = BJDConvs[search->problem.conv],
      .reason = ReasonWord(bjd->reason),
      .completeness = bjd->completeness ? bjd->completeness : "unchecked",
      .warningCount = search->warnings.count,
      .warnings = bjd->warningLines,
      .outerIterations = search->iteration,
      .resumedAt = bjd->checkpoint.resumedAt,
      .matvecs = A->products + (search->problem.whole ? bjd->operatorA->products : 0),
      .inner = BJDInners[method->inner],
      .innerPrecision = BJDPrecisions[method->single ? BJD_PRECISION_SINGLE : BJD_PRECISION_DOUBLE],
      .pc = bjd->pcName,
      .device = BJDDevices[space->context->device],
      .kernels = space->context->kernels->name,
      .format = A->aij ? BJDFormats[storage->format] : "shell",
      .blockSize = method->blockSize,
      .ranks = space->context->ranks,
      .threads = space->context->threads,
      .padding = storage->padding,
      .phaseCount = BJD_PHASE_COUNT,
      .phaseNames = BJDPhaseNames,
      .phaseSeconds = space->context->account.seconds,
      .partition = bjd->arrangement.partition,
      .reorder = bjd->arrangement.reorder,
      .imbalance = bjd->arrangement.imbalance,
      .haloRows = (PetscInt64)bjd->arrangement.haloRows,
      .haloExchanges = space->context->account.haloExchanges,
      .reductions = space->context->account.reductions};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCallMonitors(BJD bjd)
{
  BJDSearch *search = &bjd->search;
  const PetscInt converged = search->locked - search->deflated, count = converged + search->window;
  PetscScalar *real, *imaginary;
  PetscReal *residuals;

  PetscFunctionBegin;
  if (!bjd->monitorCount) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDUpdateSummary(bjd));
  PetscCall(BJDArenaArray(&search->space->context->arena, count, &real));
  PetscCall(BJDArenaArray(&search->space->context->arena, count, &imaginary));
  PetscCall(BJDArenaArray(&search->space->context->arena, count, &residuals));
  for (PetscInt i = 0; i < count; i++) {
    const BJDPair *pair = &search->pairs[search->deflated + i];
    real[i] = BJDScalarFromComplex(pair->value * search->problem.unit);
    imaginary[i] = BJD_PARTS == 1 ? cimag(pair->value) * search->problem.unit : 0;
    residuals[i] = pair->residual / search->problem.A->scale;
  }
  for (const BJDMonitor *m = bjd->monitors; m < bjd->monitors + bjd->monitorCount; m++)
    PetscCall(m->function(bjd, search->iteration, converged, real, imaginary, residuals, count,
                          m->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMonitorLine(BJD bjd, PetscInt iteration, PetscInt converged, PetscScalar *real,
                              PetscScalar *imaginary, PetscReal *residuals, PetscInt count,
                              void *context)
{
  const PetscViewer viewer = context;
  const PetscInt shown = PetscMin(converged, count - 1);
  char estimate[96] = "";

  PetscFunctionBegin;
  if (count) {
    const BJDComplex value = real[shown] + CMPLX(0, PetscRealPart(imaginary[shown]));
    char tail[32] = "";
    if (cimag(value) != 0) PetscCall(PetscSNPrintf(tail, sizeof tail, "%+.6ei", cimag(value)));
    PetscCall(PetscSNPrintf(estimate, sizeof estimate, "  next %.10e%s  residual %.2e",
                            creal(value), tail, residuals[shown]));
  }
  PetscCall(PetscViewerASCIIPrintf(viewer,
                                   "%4" PetscInt_FMT " BJD  converged %" PetscInt_FMT
                                   "%s  products %" PetscInt64_FMT "  %.3f s%s\n",
                                   iteration, converged, estimate, bjd->summary.matvecs,
                                   MPI_Wtime() - bjd->startTime,
                                   bjd->search.pending ? "" : "  probing"));
  PetscCall(PetscViewerFlush(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewSolve(BJD bjd, PetscViewer viewer)
{
  const BJDSummary *s = &bjd->summary;
  const BJDNotes *choices = &bjd->search.choices;

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "problem: %s%s, %" PetscInt_FMT " rows, %" PetscInt_FMT " pairs, %s\n", s->problem,
      bjd->B ? " pencil" : "", bjd->space->globalRows, bjd->search.problem.requested, s->which));
  PetscCall(PetscViewerASCIIPrintf(viewer, "extraction: %s\n",
                                   bjd->search.testOfA != 0 ? "harmonic"
                                   : bjd->search.petrov     ? "generalized Schur"
                                                            : "Rayleigh-Ritz"));
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "correction: %s in %s precision, block size %" PetscInt_FMT ", preconditioner %s\n",
      s->inner, s->innerPrecision, s->blockSize, s->pc));
  PetscCall(PetscViewerASCIIPrintf(
      viewer,
      "device: %s, %s kernels, %s storage with %.1f%% padding, %" PetscInt_FMT
      " rank(s) of %" PetscInt_FMT " thread(s)\n",
      s->device, s->kernels, s->format, 100 * s->padding, s->ranks, s->threads));
  PetscCall(PetscViewerASCIIPrintf(
      viewer,
      "rows: partition %s, reorder %s, imbalance %.1f%%, halo of %" PetscInt64_FMT " rows\n",
      s->partition, s->reorder, 100 * s->imbalance, s->haloRows));
  for (PetscInt i = 0; i < choices->count; i++)
    PetscCall(PetscViewerASCIIPrintf(viewer, "chosen: %s\n", choices->lines[i]));
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "ended: %s after %" PetscInt_FMT " iteration(s), completeness %s\n", s->reason,
      s->outerIterations, s->completeness));
  if (bjd->search.method.K.pc) PetscCall(PCView(bjd->search.method.K.pc, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDView(BJD bjd, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  if (!viewer) PetscCall(PetscViewerASCIIGetStdout(PetscObjectComm((PetscObject)bjd), &viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "BJD Object: block Jacobi-Davidson\n"));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "tolerance: %g, test %s\n", bjd->settings.tol,
                                   BJDConvs[bjd->settings.conv]));
  if (bjd->summary.reason) PetscCall(ViewSolve(bjd, viewer));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "not solved yet\n"));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
