/* Monitors, and the one that -bjd_monitor sets. */
#include "solver/api/bjdimpl.h"
#include "solver/api/pulse.h"

static const double longestSilence = 1; /* limit: seconds */

PetscErrorCode BJDMonitorSet(BJD bjd, BJDMonitorFn *monitor, void *context,
                             PetscErrorCode (*destroy)(void **context))
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCheck(bjd->monitorCount < BJD_MAX_MONITORS, PetscObjectComm((PetscObject)bjd),
             PETSC_ERR_ARG_OUTOFRANGE, "There can be at most %d monitors", BJD_MAX_MONITORS);
  bjd->monitors[bjd->monitorCount++] = (BJDMonitor){monitor, context, destroy};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDMonitorCancel(BJD bjd)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  while (bjd->monitorCount) {
    BJDMonitor *monitor = &bjd->monitors[--bjd->monitorCount];
    if (monitor->destroy) PetscCall(monitor->destroy(&monitor->context));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCallMonitors(void *object)
{
  const BJD bjd = object;
  const BJDSearch *search = BJDQuerySearch(&bjd->query);
  PetscInt converged, count;
  BJDPair *pairs;
  PetscScalar *real, *imaginary;
  PetscReal *residuals, *tested;

  PetscFunctionBegin;
  if (!bjd->monitorCount) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDUpdateSummary(bjd));
  PetscCall(BJDQueryListPairs(&bjd->query, &converged, &count, &pairs));
  PetscCall(BJDArenaArray(&bjd->context->arena, count, &real));
  PetscCall(BJDArenaArray(&bjd->context->arena, count, &imaginary));
  PetscCall(BJDArenaArray(&bjd->context->arena, count, &residuals));
  PetscCall(BJDArenaArray(&bjd->context->arena, count, &tested));
  for (PetscInt i = 0; i < count; i++) {
    const BJDPair *pair = &pairs[i];
    const BJDComplex own = pair->value * search->problem->unit * (bjd->turnedA ? I : 1);
    const BJDComplex value = bjd->quadratic     ? BJDQuadraticValue(bjd->quadratic, own)
                             : bjd->rectangular ? BJDSingularValue(bjd->rectangular, creal(own))
                                                : own;
    real[i] = BJDScalarFromComplex(value);
    imaginary[i] = BJD_PARTS == 1 ? cimag(value) : 0;
    residuals[i] =
        pair->residual / (bjd->quadratic ? cabs(pair->value) : search->problem->A->scale);
    if (bjd->rectangular && own != 0) residuals[i] *= cabs(value / own);
    tested[i] = BJDTestedResidual(search->problem, pair, &(PetscBool){0});
  }
  bjd->summary.testedResiduals = tested;
  bjd->lastHeard = MPI_Wtime();
  for (const BJDMonitor *m = bjd->monitors; m < bjd->monitors + bjd->monitorCount; m++)
    PetscCall(m->function(bjd, search->ritz.iteration, converged, real, imaginary, residuals, count,
                          m->context));
  bjd->summary.testedResiduals = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDSetPulse(BJD bjd, void (*pulse)(void *context), void *context)
{
  bjd->pulse = pulse;
  bjd->pulseContext = context;
}

/* A failure to write stays in the stream, where the next line of the monitor finds it. */
void BJDBeat(BJD bjd)
{
  const double now = MPI_Wtime();
  FILE *stream;

  if (bjd->context->rank || now < bjd->lastHeard + longestSilence) return;
  bjd->lastHeard = now;
  if (bjd->pulse) bjd->pulse(bjd->pulseContext);
  for (const BJDMonitor *m = bjd->monitors; m < bjd->monitors + bjd->monitorCount; m++) {
    PetscBool ascii = PETSC_FALSE;
    if (m->function != BJDMonitorLine ||
        PetscObjectTypeCompare(m->context, PETSCVIEWERASCII, &ascii) || !ascii ||
        PetscViewerASCIIGetPointer(m->context, &stream))
      continue;
    (void)fprintf(stream, "     still at work  %.3f s\n", now - bjd->startTime);
    (void)fflush(stream);
  }
}

PetscErrorCode BJDMonitorLine(BJD bjd, PetscInt iteration, PetscInt converged, PetscScalar *real,
                              PetscScalar *imaginary, PetscReal *residuals, PetscInt count,
                              void *context)
{
  const PetscViewer viewer = context;
  const PetscInt shown = PetscMin(converged, count - 1);
  char estimate[96] = "", expected[48] = "";

  PetscFunctionBegin;
  (void)residuals;
  if (bjd->settings.hasInterval && bjd->query.requested)
    PetscCall(PetscSNPrintf(expected, sizeof expected, " of %s%" PetscInt_FMT,
                            bjd->query.slicing.counted ? "" : "about ", bjd->query.requested));
  if (count) {
    const BJDComplex value = real[shown] + CMPLX(0, PetscRealPart(imaginary[shown]));
    char tail[32] = "";
    if (cimag(value) != 0) PetscCall(PetscSNPrintf(tail, sizeof tail, "%+.6ei", cimag(value)));
    PetscCall(PetscSNPrintf(estimate, sizeof estimate, "  next %.10e%s  residual %.2e",
                            creal(value), tail, bjd->summary.testedResiduals[shown]));
  }
  PetscCall(PetscViewerASCIIPrintf(viewer,
                                   "%4" PetscInt_FMT " BJD  converged %" PetscInt_FMT
                                   "%s%s  products %" PetscInt64_FMT "  %.3f s%s\n",
                                   iteration, converged, expected, estimate, bjd->summary.matvecs,
                                   MPI_Wtime() - bjd->startTime,
                                   BJDQuerySearch(&bjd->query)->ritz.pending ? "" : "  probing"));
  PetscCall(BJDWatchViewer(bjd, viewer));
  PetscCall(PetscViewerFlush(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
