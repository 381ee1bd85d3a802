/* The verdict on an inverse, and its three outputs: the summary, the matrix and the report. */
#include "app/common/notice.h"
#include "app/common/output.h"
#include "app/common/progress.h"
#include "app/common/report.h"
#include "app/common/scalar.h"
#include "app/inverse/inverse.h"

/* A sparse row that is being summed. */
typedef struct {
  PetscScalar *values;
  PetscInt *columns, count;
  bool *present;
} RowSum;

static void Add(RowSum *sum, PetscInt column, PetscScalar term)
{
  if (!sum->present[column]) sum->columns[sum->count++] = column;
  sum->present[column] = true;
  sum->values[column] += term;
}

/* Empties the row. */
static double TakeNorm(RowSum *sum)
{
  double norm = 0;

  while (sum->count) {
    const PetscInt column = sum->columns[--sum->count];
    norm += PetscAbsScalar(sum->values[column]);
    sum->values[column] = 0;
    sum->present[column] = false;
  }
  return isnan(norm) ? INFINITY : norm;
}

PetscErrorCode JudgeInverse(InverseRun *run)
{
  const PetscInt size = run->matrix.rows, *offsets, *columns;
  const PetscScalar *values;
  PetscInt rows;
  PetscBool done;
  RowSum sum = {0};
  double *rowSums, largestTerms = 0;
  size_t entry = 0;

  PetscFunctionBegin;
  PetscCall(
      PetscCalloc4(size, &sum.values, size, &sum.columns, size, &sum.present, size, &rowSums));
  PetscCall(MatGetRowIJ(run->B, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &done));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "this -mat_type does not show its rows");
  PetscCall(MatSeqAIJGetArrayRead(run->B, &values));
  for (PetscInt i = 0; i < size; i++)
    for (PetscInt k = offsets[i]; k < offsets[i + 1]; k++) rowSums[i] += PetscAbsScalar(values[k]);
  run->residual = 0;
  for (PetscInt r = 0; r < run->rowCount; r++) {
    double terms = 0;
    Add(&sum, run->rows[r], -1);
    for (const size_t end = entry + (size_t)run->C.lengths[r]; entry < end; entry++) {
      const PetscInt j = run->C.columns[entry];
      const PetscScalar c = run->C.values[entry];
      for (PetscInt k = offsets[j]; k < offsets[j + 1]; k++) Add(&sum, columns[k], c * values[k]);
      terms += PetscAbsScalar(c) * rowSums[j];
    }
    const double norm = TakeNorm(&sum);
    run->residual = PetscMax(run->residual, norm);
    largestTerms = PetscMax(largestTerms, terms);
  }
  PetscCall(MatSeqAIJRestoreArrayRead(run->B, &values));
  PetscCall(MatRestoreRowIJ(run->B, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &done));
  PetscCall(PetscFree4(sum.values, sum.columns, sum.present, rowSums));
  /* A singular matrix leaves a residual of at least 1, which rounding must not hide. */
  const double rounding = 4 * PETSC_MACHINE_EPSILON * largestTerms;
  if (run->residual + rounding >= 1 - 1e-9)
    run->failure = run->refine && rounding > 1e-3 ? "singular" : "inaccurate";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ExplainFailure(const InverseRun *run)
{
  const BJDTransitions *t = &run->transitions;

  if (t->emptyRow >= 0)
    PrintNotice("the matrix is singular: row %" PetscInt_FMT " is zero; no inverse was written",
                t->emptyRow + 1);
  else if (!strcmp(run->failure, "singular"))
    PrintNotice("the matrix is singular to working precision; no inverse was written");
  else
    PrintNotice("|I - CB| is not below 1, so no inverse was written; %stry a smaller -error%s%s",
                t->shiftedRows ? "the matrix may be singular, or else " : "",
                run->drop > 0 ? " or -drop" : "",
                run->refine ? " or more -chains" : ", more -chains or -refine");
}

void PrintInverseResult(const InverseRun *run)
{
  const BJDTransitions *t = &run->transitions;

  printf("Matrix      %s: %" PetscInt_FMT " rows, %lld nonzeros\n", run->matrix.name,
         run->matrix.rows, (long long)run->matrix.nonzeros);
  printf("|A|         %.6g", t->unshiftedNorm);
  if (t->shiftedRows)
    printf(", and %.6g with %" PetscInt_FMT " diagonal entries shifted", t->norm, t->shiftedRows);
  printf("\n");
  if (run->space) {
    printf("Chains      %.0f for each row, cut off at %g\n", run->chains, run->error);
    printf(
        "Walks       %.3g steps in %.3g s, %.3g steps per second (ranks %d, threads %d, GPUs %d)\n",
        run->steps, run->walkSeconds, run->steps / run->walkSeconds, run->context->ranks,
        run->context->threads, run->gpus);
    if (run->dense)
      printf("Dense steps %.3g s, %d refinements\n", run->denseSeconds, run->refinements);
  }
  if (!isnan(run->residual))
    printf("|I - CB|    %.3g, for %zu entries in %zu rows\n", run->residual, run->C.entries,
           run->C.count);
  if (run->failure) ExplainFailure(run);
}

static void StreamInverse(const InverseRun *run, FILE *stream)
{
  const BJDRowList *C = &run->C;
  size_t entry = 0;

  (void)fprintf(stream,
                "%%%%MatrixMarket matrix coordinate " SCALAR_NAME " general\n%" PetscInt_FMT
                " %" PetscInt_FMT " %zu\n",
                run->matrix.rows, run->matrix.rows, C->entries);
  for (PetscInt r = 0; r < run->rowCount && !ferror(stream); r++) {
    for (PetscInt k = 0; k < C->lengths[r]; k++, entry++) {
      (void)fprintf(stream, "%" PetscInt_FMT " %" PetscInt_FMT " %.17g", run->rows[r] + 1,
                    C->columns[entry] + 1, PetscRealPart(C->values[entry]));
      if (BJD_PARTS == 2) (void)fprintf(stream, " %.17g", PetscImaginaryPart(C->values[entry]));
      (void)fputc('\n', stream);
    }
    ProgressShow("Writing row %" PetscInt_FMT " of %" PetscInt_FMT, r + 1, run->rowCount);
  }
  ProgressClear();
}

static PetscErrorCode StreamOnRankZero(const void *run, FILE *stream)
{
  if (stream) StreamInverse(run, stream);
  return PETSC_SUCCESS;
}

PetscErrorCode WriteInverse(const InverseRun *run)
{
  return OutputWrite(run->outputPath, StreamOnRankZero, run);
}

PetscErrorCode WriteInverseReport(const InverseRun *run)
{
  const BJDTransitions *t = &run->transitions;
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  json_t *method = json_pack("{ss si si si}", "device", BJDDevices[run->device], "ranks", ranks,
                             "threads", run->space ? run->context->threads : 0, "gpus", run->gpus);
  /* clang-format off */
  json_t *fields = json_pack("{so sb ss so so sI sf sI sI sf sf so sf si so sI sI so}",
      "matrix", MatrixChoiceJson(&run->matrix),
      "converged", !run->failure,
      "reason", run->failure ? run->failure : "converged",
      "norm", JsonNumber(t->norm),
      "unshifted_norm", JsonNumber(t->unshiftedNorm),
      "shifted_rows", (json_int_t)t->shiftedRows,
      "error", run->error,
      "chains", (json_int_t)run->chains,
      "seed", (json_int_t)run->seed,
      "steps", run->steps,
      "walk_seconds", run->walkSeconds,
      "steps_per_second", JsonNumber(run->steps / run->walkSeconds),
      "dense_seconds", run->denseSeconds,
      "refinements", run->refinements,
      "residual", JsonNumber(run->residual),
      "rows", (json_int_t)run->rowCount,
      "entries", (json_int_t)run->C.entries,
      "method", method);
  /* clang-format on */
  PetscCall(ReportWrite(run->reportPath, "inverse", fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}
