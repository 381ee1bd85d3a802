/* The fields of a solve's report; docs/files.md describes them. */
#include "app/common/report.h"
#include "app/solve/solve.h"

PetscErrorCode RecordIteration(SolveRun *run, PetscInt iteration, PetscInt converged,
                               const PetscReal *residuals, PetscInt count)
{
  const BJDSummary *summary;

  PetscFunctionBegin;
  PetscCall(BJDGetSummary(run->bjd, &summary));
  json_t *list = json_array(), *tested = json_array();
  for (PetscInt i = 0; i < count; i++) {
    list = JsonAppend(list, JsonNumber(residuals[i]));
    tested = JsonAppend(tested, JsonNumber(summary->testedResiduals[i]));
  }
  run->history = JsonAppend(
      run->history,
      json_pack("{sI sf ss ss sI so so sI sI}", "iteration", (json_int_t)iteration, "seconds",
                MPI_Wtime() - run->solveStart, "method", summary->method, "pc", summary->pc,
                "converged", (json_int_t)converged, "residuals", list, "tested_residuals", tested,
                "halo_exchanges", (json_int_t)(summary->haloExchanges - run->haloExchanges),
                "reductions", (json_int_t)(summary->reductions - run->reductions)));
  run->haloExchanges = summary->haloExchanges;
  run->reductions = summary->reductions;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static json_t *TwoNumbers(double first, double second)
{
  return json_pack("[oo]", JsonNumber(first), JsonNumber(second));
}

static json_t *QuestionJson(const SolveRun *run)
{
  const BJDSummary *summary = run->summary;
  json_t *target = run->hasTarget
                       ? TwoNumbers(PetscRealPart(run->target), PetscImaginaryPart(run->target))
                       : json_null();
  return json_pack(
      "{so so so* so* so* sI ss? ss? so sI ss? so}", "matrix", MatrixChoiceJson(&run->matrix),
      "mass", run->mass.name ? MatrixChoiceJson(&run->mass) : json_null(), "buckling",
      run->geometric.name ? MatrixChoiceJson(&run->geometric) : NULL, "damping",
      run->damping.name ? MatrixChoiceJson(&run->damping) : NULL, "near",
      run->near >= 0 ? JsonNumber(run->near) : NULL, "fixed", (json_int_t)summary->fixed, "problem",
      summary->problem, "which", WhichWord(run), "target", target, "nev", (json_int_t)run->wanted,
      "conv", summary->conv, "tol", JsonNumber(run->tolerance));
}

static json_t *IntervalJson(const SolveRun *run)
{
  const PetscInt first = run->summary->firstIndex;

  return json_pack("{so so* so so}", "interval",
                   HasInterval(run) ? TwoNumbers(run->interval[0], run->interval[1]) : json_null(),
                   "band", run->band[0] >= 0 ? TwoNumbers(run->band[0], run->band[1]) : NULL,
                   "first_index", first ? json_integer(first) : json_null(), "density",
                   DensityJson(&run->density));
}

static json_t *VerdictJson(const SolveRun *run, bool outputFailed)
{
  const BJDSummary *summary = run->summary;
  json_t *warnings = json_array();

  for (PetscInt i = 0; i < summary->warningCount; i++)
    warnings = JsonAppend(warnings, JsonText(summary->warnings[i]));
  if (FrequencyWarning(run)) warnings = JsonAppend(warnings, JsonText(FrequencyWarning(run)));
  return json_pack("{sb ss? ss? ss? so}", "converged", run->reason > 0 && !outputFailed, "reason",
                   outputFailed ? "output" : summary->reason, "completeness", summary->completeness,
                   "certificate", summary->certificate, "warnings", warnings);
}

static json_t *PairsJson(const SolveRun *run)
{
  json_t *values = json_array(), *residuals = json_array(), *converged = json_array();
  json_t *bounds = json_array(), *tested = json_array(), *atRounding = json_array();

  for (const SolvedPair *pair = run->pairs; pair < run->pairs + run->pairCount; pair++) {
    values = JsonAppend(values, TwoNumbers(pair->real, pair->imaginary));
    residuals = JsonAppend(residuals, JsonNumber(pair->residual));
    converged = JsonAppend(converged, json_boolean(pair->converged));
    bounds = JsonAppend(bounds, pair->errorBound < 0 ? json_null() : JsonNumber(pair->errorBound));
    tested = JsonAppend(tested, JsonNumber(pair->tested));
    atRounding = JsonAppend(atRounding, json_boolean(pair->atRoundingLevel));
  }
  return json_pack("{so so so so so so}", "eigenvalues", values, "residuals", residuals,
                   "pair_converged", converged, "error_bounds", bounds, "tested_residuals", tested,
                   "at_rounding_level", atRounding);
}

static json_t *FrequenciesJson(const SolveRun *run)
{
  json_t *frequencies = json_array(), *rigid = json_array();

  for (const SolvedPair *pair = run->pairs; pair < run->pairs + run->pairCount; pair++) {
    frequencies =
        JsonAppend(frequencies, pair->frequency < 0 ? json_null() : JsonNumber(pair->frequency));
    rigid = JsonAppend(rigid, json_boolean(pair->rigid));
  }
  return json_pack("{so so}", "frequencies", frequencies, "rigid_body", rigid);
}

static json_t *RatiosJson(const SolveRun *run)
{
  json_t *ratios = json_array();

  for (PetscInt i = 0; i < run->pairCount; i++)
    ratios = JsonAppend(ratios, JsonNumber(DampingRatio(&run->pairs[i])));
  return json_pack("{so}", "damping_ratios", ratios);
}

/* `singular_values`, and `conditions`. */
static json_t *TwoSidedJson(const SolveRun *run)
{
  json_t *values = json_array(), *conditions = json_array();

  for (const SolvedPair *pair = run->pairs; pair < run->pairs + run->pairCount; pair++) {
    values = JsonAppend(values, JsonNumber(pair->real));
    conditions =
        JsonAppend(conditions, pair->condition < 0 ? json_null() : JsonNumber(pair->condition));
  }
  json_t *fields = json_pack("{sO* so* sO*}", "singular_values", run->svd ? values : NULL,
                             "centered", run->svd ? json_boolean(run->centers) : NULL, "conditions",
                             run->leftVectors.path ? conditions : NULL);
  json_decref(values);
  json_decref(conditions);
  return fields;
}

static json_t *MethodJson(const BJDSummary *summary)
{
  return json_pack("{ss? ss? ss? sI ss? ss? sI sI ss? ss? so}", "name", summary->method, "inner",
                   summary->inner, "inner_precision", summary->innerPrecision, "block_size",
                   (json_int_t)summary->blockSize, "pc", summary->pc, "device", summary->device,
                   "ranks", (json_int_t)summary->ranks, "threads", (json_int_t)summary->threads,
                   "kernels", summary->kernels, "format", summary->format, "padding",
                   JsonNumber(summary->padding));
}

static json_t *DistributionJson(const BJDSummary *summary)
{
  return json_pack("{ss? ss? so sI}", "partition", summary->partition, "reorder", summary->reorder,
                   "imbalance", JsonNumber(summary->imbalance), "halo_rows",
                   (json_int_t)summary->haloRows);
}

static json_t *PhasesJson(const BJDSummary *summary)
{
  json_t *phases = json_object();
  for (PetscInt i = 0; i < summary->phaseCount; i++) {
    if (!json_object_set_new(phases, summary->phaseNames[i], JsonNumber(summary->phaseSeconds[i])))
      continue;
    json_decref(phases);
    return NULL;
  }
  return phases;
}

static json_t *EffortJson(const SolveRun *run)
{
  const BJDSummary *summary = run->summary;
  return json_pack("{sf sf so sI sI sI sI sI so so sO}", "load_seconds", run->loadSeconds,
                   "solve_seconds", run->solveSeconds, "phase_seconds", PhasesJson(summary),
                   "outer_iterations", (json_int_t)summary->outerIterations, "resumed_at",
                   (json_int_t)summary->resumedAt, "matvecs", (json_int_t)summary->matvecs,
                   "halo_exchanges", (json_int_t)summary->haloExchanges, "reductions",
                   (json_int_t)summary->reductions, "method", MethodJson(summary), "distribution",
                   DistributionJson(summary), "history", run->history);
}

json_t *SolveReportFields(const SolveRun *run, bool outputFailed)
{
  json_t *fields = QuestionJson(run);

  if (json_object_update_new(fields, IntervalJson(run)) ||
      json_object_update_new(fields, VerdictJson(run, outputFailed)) ||
      json_object_update_new(fields, PairsJson(run)) ||
      json_object_update_new(fields, TwoSidedJson(run)) ||
      (run->frequencies && json_object_update_new(fields, FrequenciesJson(run))) ||
      (run->damping.name && json_object_update_new(fields, RatiosJson(run))) ||
      (run->directions.count && json_object_update_new(fields, ParticipationJson(run))) ||
      json_object_update_new(fields, EffortJson(run))) {
    json_decref(fields);
    fields = NULL;
  }
  return fields;
}
