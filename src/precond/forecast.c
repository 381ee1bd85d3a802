/* Nested dissection of a mesh whose separators have s rows takes some s^3 flops (George, SIAM J.
   Numer. Anal. 10, 1973). The levels of a breadth-first search are such separators. */
#include "precond/forecast.h"
#include "block/core_sharing.h"
#include "block/graph.h"
#include "block/host_rows.h"
#include "precond/factor_method.h"

static const double pivotingCost = 1.5; /* nominal: over Cholesky's method */

static PetscErrorCode MeasureLevels(const BJDOperator *A, BJDLevels *levels)
{
  BJDGraph graph = {A->local.csr.rows, (int32_t *)A->local.csr.offsets,
                    (int32_t *)A->local.csr.indices};
  BJDArena scratch = NULL;

  PetscFunctionBegin;
  if (A->local.csr.onDevice) { /* which takes 32-bit indices */
    BJDHostRows host;
    PetscCall(BJDMatGetHostRows(A->aij, &host));
    graph = (BJDGraph){graph.rows, (int32_t *)host.parts->offsets, (int32_t *)host.parts->columns};
  }
  PetscCall(BJDGraphLevels(graph, &scratch, levels));
  PetscCall(BJDArenaRewind(&scratch, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank sees its own part. */
PetscErrorCode BJDForecastFactor(const BJDOperator *A, BJDForecast *forecast)
{
  BJDContext *context = A->space->context;
  const double rows = (double)A->space->globalRows, ranks = context->ranks;
  BJDLevels levels;
  BJDCoreSharing sharing;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_PRECONDITIONER));
  PetscCall(MeasureLevels(A, &levels));
  /* A long body is a row of compact ones. */
  const double width = levels.width,
               bodies = (double)A->space->rows / fmax(width * (levels.approach + 1), 1);
  double largest[] = {levels.depth, bodies * width * width, bodies * width * width * width,
                      A->remote.csr.columns};
  PetscCall(BJDReduce(context, largest, 4, MPI_MAX));
  const double threads = context->totalThreads / ranks;
  const BJDDirectMachine machine = {threads, context->device != BJD_DEVICE_CPU};
  /* No factor is dearer than a dense one. */
  const double ownEntries =
      fmin(A->nonzeros / ranks + dissectionEntries * largest[1], pow(rows / ranks, 2) / 2);
  const double ownFlops = fmin(dissectionFlops * largest[2], pow(rows / ranks, 3) / 3);
  /* The halo is a dense separator, unless it is so large that each rank factors all. */
  const PetscBool whole = ranks * largest[3] * largest[3] / 2 > interfaceShare * A->nonzeros;
  const double halo = whole ? 0 : largest[3], share = whole ? ranks : 1;
  const double entries = share * ownEntries + halo * halo;
  const double flops = share * share * ownFlops + 2 * halo * halo * halo;
  forecast->depth = largest[0] * cbrt(ranks);
  forecast->factor = (BJDFactorCost){
      .seconds = BJDFrontalSeconds(BJD_PARTS * BJD_PARTS * flops, BJD_PARTS * entries, rows / ranks,
                                   machine) +
                 BJDDissectionSeconds(rows / ranks, A->nonzeros / ranks, threads) / 4,
      .columnSeconds = BJD_PARTS * BJDSweepSeconds(BJD_PARTS * entries, rows / ranks, machine),
      .bytes = sizeof(PetscScalar) * entries};
  PetscCall(BJDCoreSharingCreate(context, &sharing));
  /* MUMPS factors a complex matrix as a real one of twice the size. */
  forecast->pivoted =
      BJDGatheringWins(context->ranks, sharing.granted ? sharing.threads : 1)
          ? BJDDirectCost(1, BJD_PARTS * BJD_PARTS * ranks * ranks * ownFlops,
                          BJD_PARTS * ranks * ownEntries, rows,
                          (BJDDirectMachine){sharing.threads, machine.hasDevice})
          : BJDPivotedCost(pivotingCost * pow(BJD_PARTS, 3) * flops / supernodalFlops,
                           BJD_PARTS * BJD_PARTS * entries, rows / ranks, 1, threads);
  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}
