/* What the solver tells about itself: the summary and the view. */
#include "solver/api/bjdimpl.h"

static const char *ReasonWord(BJDConvergedReason reason)
{
  static const char *const words[] = {"converged",   "iterating",  "iterations", "time",
                                      "interrupted", "stagnation", "rounding",   "accuracy",
                                      "unchecked",   "too_few"};
  return words[BJD_CONVERGED_TOL - reason];
}

static const char *MethodWord(BJD bjd)
{
  const BJDQuery *query = &bjd->query;
  const BJDExpansion *expansion = BJDQuerySearch(query)->plan.expansion;

  if (bjd->rectangular && bjd->rectangular->whole) return "dense";
  if (!expansion) return "none";
  return BJDQuerySearch(query)->plan.dense ? "dense"
         : expansion->method               ? expansion->method
                                           : expansion->name;
}

static const char *WhichWord(BJD bjd)
{
  const BJDWhich which = bjd->settings.which;

  if (bjd->settings.densityBins) return "density";
  if (bjd->settings.hasInterval) return "interval";
  if (bjd->rectangular) return BJDWhichs[which ? which : BJD_LARGEST_MAGNITUDE];
  if (bjd->C) return BJDWhichs[which ? which : BJD_TARGET_MAGNITUDE];
  return BJDWhichs[which >= BJD_BOTH_ENDS ? which : bjd->query.resources.problem->asked];
}

PetscErrorCode BJDUpdateSummary(BJD bjd)
{
  const BJDQuery *query = &bjd->query;
  const BJDProblem *problem = query->resources.problem;
  const BJDPlan *plan = &BJDQuerySearch(query)->plan;
  const BJDCertificate *certificate = &query->outcome.certificate;
  const BJDQuadratic *quadratic = bjd->quadratic;
  const BJDOperator *A = quadratic          ? quadratic->terms[BJD_MASS]
                         : bjd->rectangular ? bjd->operatorA
                                            : problem->A;
  const BJDPreconditioner *K = quadratic ? &quadratic->inverse : BJDQuerySearch(query)->expander.K;
  const BJDStorage *storage = &A->storage[A->prepared[1] && plan->single];
  BJDContext *context = bjd->context;

  PetscFunctionBegin;
  PetscCall(BJDAccountSettle(context));
  PetscCall(
      PetscStrncpy(bjd->pcName, K->traits.name ? K->traits.name : PCNONE, sizeof bjd->pcName));
  for (PetscInt i = 0; i < query->resources.warnings.count; i++)
    bjd->warningLines[i] = query->resources.warnings.lines[i];
  bjd->summary = (BJDSummary){
      .problem = bjd->rectangular
                     ? "svd"
                     : BJDProblemTypes[BJDProblemRoot(problem)->hermitian ? BJD_PROBLEM_HERMITIAN
                                                                          : BJD_PROBLEM_GENERAL],
      .which = WhichWord(bjd),
      .conv = BJDConvs[bjd->settings.conv],
      .reason = ReasonWord(bjd->query.outcome.reason),
      .completeness = !certificate->kind       ? "unchecked"
                      : certificate->byInertia ? "proved"
                                               : "probed",
      .warningCount = query->resources.warnings.count,
      .warnings = bjd->warningLines,
      .outerIterations = BJDQueryIterations(query),
      .resumedAt = query->resources.checkpoint.resumedAt,
      .matvecs = BJDQueryProducts(query),
      .inner = !plan->expansion      ? "none"
               : bjd->settings.inner ? BJDInners[bjd->settings.inner]
                                     : plan->expansion->name,
      .innerPrecision = BJDPrecisions[plan->single ? BJD_PRECISION_SINGLE : BJD_PRECISION_DOUBLE],
      .pc = bjd->pcName,
      .device = BJDDevices[context->device],
      .kernels = context->kernels->name,
      .format = A->aij            ? BJDFormats[storage->format]
                : A->array.values ? "dense"
                                  : "shell",
      .blockSize = plan->blockSize,
      .ranks = context->ranks,
      .threads = context->threads,
      .padding = storage->padding,
      .phaseCount = BJD_PHASE_COUNT,
      .phaseNames = BJDPhaseNames,
      .phaseSeconds = context->account.seconds,
      .partition = bjd->arrangement.partition,
      .reorder = bjd->arrangement.reorder,
      .imbalance = bjd->arrangement.imbalance,
      .haloRows = (PetscInt64)bjd->arrangement.haloRows,
      .haloExchanges = context->account.haloExchanges,
      .reductions = context->account.reductions,
      .firstIndex = query->slicing.firstIndex,
      .fixed = quadratic ? quadratic->fixed : problem->eliminated.fixed,
      .method = MethodWord(bjd),
      .certificate = (const char *[]){BJD_CERTIFICATE_WORDS}[certificate->kind]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewSolve(BJD bjd, PetscViewer viewer)
{
  const BJDSummary *s = &bjd->summary;
  const BJDNotes *choices = &bjd->query.resources.choices;

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "problem: %s%s, %" PetscInt_FMT " rows, %" PetscInt_FMT " pairs, %s\n", s->problem,
      bjd->C   ? " with damping"
      : bjd->B ? " pencil"
               : "",
      bjd->space->globalRows, bjd->query.requested, s->which));
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "extraction: %s\n",
      BJDQuerySearch(&bjd->query)->plan.extraction.ofA != 0 ? "harmonic"
      : BJDQuerySearch(&bjd->query)->plan.extraction.petrov ? "generalized Schur"
                                                            : "Rayleigh-Ritz"));
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "method: %s in %s precision, block size %" PetscInt_FMT ", preconditioner %s\n",
      s->method, s->innerPrecision, s->blockSize, s->pc));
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
  if (bjd->query.outcome.certificate.kind)
    PetscCall(PetscViewerASCIIPrintf(viewer, "certificate: %s, by %s\n", s->certificate,
                                     bjd->query.outcome.certificate.method));
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "ended: %s after %" PetscInt_FMT " iteration(s), completeness %s\n", s->reason,
      s->outerIterations, s->completeness));
  if (BJDQuerySearch(&bjd->query)->expander.K->pc)
    PetscCall(PCView(BJDQuerySearch(&bjd->query)->expander.K->pc, viewer));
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

PetscErrorCode BJDWatchViewer(BJD bjd, PetscViewer viewer)
{
  PetscBool ascii;
  FILE *stream;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii || bjd->context->rank) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIGetPointer(viewer, &stream));
  BJDStreamCheck(stream, bjd->viewerFailure);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDViewIfAsked(BJD bjd)
{
  const PetscObject object = (PetscObject)bjd;
  PetscViewerFormat format;
  PetscViewer viewer;
  PetscBool given;

  PetscFunctionBegin;
  PetscCall(PetscOptionsCreateViewer(PetscObjectComm(object), object->options, object->prefix,
                                     "-bjd_view", &viewer, &format, &given));
  if (!given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerPushFormat(viewer, format));
  PetscCall(BJDView(bjd, viewer));
  PetscCall(BJDWatchViewer(bjd, viewer));
  PetscCall(PetscViewerFlush(viewer));
  PetscCall(PetscViewerPopFormat(viewer));
  PetscCall(BJDOptionsViewerDestroy(&viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
