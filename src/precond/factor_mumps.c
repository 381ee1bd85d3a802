/* L D L^T of a Hermitian matrix, or L U of another, by MUMPS (Amestoy, Duff, L'Excellent and
   Koster, SIAM J. Matrix Anal. Appl. 23, 2001). PETSc cannot hand it an order on several ranks. The
   complex MUMPS counts no pivots, so each a + ib becomes [[a, -b], [b, a]]: a real matrix with
   every eigenvalue and its conjugate. */
#include "base/process_state.h"
#include "block/host_rows.h"
#include "precond/dissection.h"
#include "precond/factor_method.h"

#ifdef BJD_HAVE_MUMPS
#include <dmumps_c.h>

static const double mostDissectedNonzeros = 3e8; /* limit: of a graph that rank 0 orders */
enum { SMALLEST_FRONT = 12 }; /* trial: pivots, below which MUMPS merges a node with its parent */
/* limit: the latter in percent, for delayed pivots */
enum { WORKSPACE_TRIES = 5, FIRST_ROOM = 50 };

/* As the manual numbers them. */
#define ICNTL(k) own->mumps.icntl[(k)-1]
#define CNTL(k) own->mumps.cntl[(k)-1]
#define INFO(k) own->mumps.info[(k)-1]
#define INFOG(k) own->mumps.infog[(k)-1]

/* Distributed right-hand sides crash in the Fortran binding of MPI_IN_PLACE before MPICH 4.0b1, so
   there rank 0 gathers them, as it does in PETSc. */
#if !defined(BJD_MUMPS_GATHERS) && defined(MPICH_NUMVERSION)
#define BJD_MUMPS_GATHERS (MPICH_NUMVERSION < 40000101)
#elif !defined(BJD_MUMPS_GATHERS)
#define BJD_MUMPS_GATHERS 0
#endif

enum { END = -2, BEGIN = -1, ANALYZE = 1, FACTOR = 2, SOLVE = 3 };

typedef struct {
  DMUMPS_STRUC_C mumps;
  MPI_Comm comm;
  double threshold;  /* MUMPS's own, for pivots */
  PetscSF toOwners;  /* from the rows of a solution, which lie where their pivots are */
  MUMPS_INT *places; /* the numbers of those rows */
} Mumps;

/* MUMPS's statuses, from its manual: its workspace is too small, and it cannot allocate. */
static PetscBool IsCramped(PetscInt status)
{
  return status == -8 || status == -9 || status == -17 || status == -20;
}

static PetscBool LacksMemory(PetscInt status)
{
  return status == -5 || status == -7 || status == -13 || status == -19;
}

/* The next percentage of spare workspace for delayed pivots; the same if memory allows no more. */
static PetscInt MoreRoom(const BJDFactor *factor, PetscInt room)
{
  const double most = (100 + FIRST_ROOM) * factor->allowedBytes / fmax(factor->cost.bytes, 1) - 100;
  return (PetscInt)fmax((double)room, fmin(3 * (double)room, most));
}

static void Call(Mumps *own, int job)
{
  BJDProcessState state;

  own->mumps.job = job;
  if (job == ANALYZE) BJDProcessStateSave(&state);
  dmumps_c(&own->mumps);
  if (job == ANALYZE) BJDProcessStateRestore(&state);
}

static void Enter(DMUMPS_STRUC_C *mumps, PetscInt row, PetscInt column, double value)
{
  mumps->irn_loc[mumps->nnz_loc] = (MUMPS_INT)row + 1;
  mumps->jcn_loc[mumps->nnz_loc] = (MUMPS_INT)column + 1;
  mumps->a_loc[mumps->nnz_loc++] = value;
}

/* This rank's rows; if symmetric, of the upper triangle. */
static PetscErrorCode ListEntries(const BJDFactor *factor, DMUMPS_STRUC_C *mumps)
{
  const PetscInt first = factor->space->firstRow;
  size_t room = 1;
  BJDHostRows a;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(factor->matrix, &a));
  for (int p = 0; p < 2; p++)
    if (a.parts[p].offsets) room += (size_t)BJD_PARTS * BJD_PARTS * a.parts[p].offsets[a.rows];
  PetscCall(PetscMalloc3(room, &mumps->a_loc, room, &mumps->irn_loc, room, &mumps->jcn_loc));
  mumps->nnz_loc = 0;
  for (int p = 0; p < 2; p++)
    for (PetscInt i = first; a.parts[p].offsets && i < first + a.rows; i++)
      for (PetscInt k = a.parts[p].offsets[i - first]; k < a.parts[p].offsets[i - first + 1]; k++) {
        const PetscInt j = p ? a.ghosts[a.parts[p].columns[k]] : first + a.parts[p].columns[k];
        const PetscScalar value = a.parts[p].values[k];
        if (j < i && factor->symmetric) continue;
        Enter(mumps, BJD_PARTS * i, BJD_PARTS * j, PetscRealPart(value));
        if (BJD_PARTS == 1) continue;
        Enter(mumps, 2 * i + 1, 2 * j + 1, PetscRealPart(value));
        const bool halved = i == j && factor->symmetric;
        Enter(mumps, 2 * i, 2 * j + 1, halved ? 0 : -PetscImaginaryPart(value));
        if (!halved) Enter(mumps, 2 * i + 1, 2 * j, PetscImaginaryPart(value));
      }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeEntries(DMUMPS_STRUC_C *mumps)
{
  return PetscFree3(mumps->a_loc, mumps->irn_loc, mumps->jcn_loc);
}

/* METIS's order if rank 0 can hold the graph, and else MUMPS's own. */
static PetscErrorCode Order(const BJDFactor *factor, Mumps *own)
{
  PetscBool ordered;
  int32_t *places;
  Mat both = NULL; /* the entries and their mirrors */

  PetscFunctionBegin;
  if (factor->nonzeros > mostDissectedNonzeros) PetscFunctionReturn(PETSC_SUCCESS);
  if (!factor->symmetric) {
    PetscCall(MatTranspose(factor->matrix, MAT_INITIAL_MATRIX, &both));
    PetscCall(MatAXPY(both, 1, factor->matrix, DIFFERENT_NONZERO_PATTERN));
  }
  PetscCall(BJDDissectMatrix(factor->space, both ? both : factor->matrix, &places, &ordered));
  PetscCall(MatDestroy(&both));
  if (ordered) ICNTL(7) = 1;
  if (!places) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(own->mumps.n, &own->mumps.perm_in));
  for (MUMPS_INT i = 0; i < own->mumps.n; i++)
    own->mumps.perm_in[i] = BJD_PARTS * places[i / BJD_PARTS] + i % BJD_PARTS + 1;
  PetscCall(PetscFree(places));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Begin(const BJDFactor *factor, Mumps *own)
{
  const BJDSpace *space = factor->space;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_dup(space->context->comm, &own->comm));
  own->mumps = (DMUMPS_STRUC_C){
      .sym = factor->symmetric ? 2 : 0, .par = 1, .comm_fortran = MPI_Comm_c2f(own->comm)};
  Call(own, BEGIN);
  PetscCheck(INFOG(1) >= 0, space->context->comm, PETSC_ERR_LIB,
             "MUMPS could not start: its status is %d", (int)INFOG(1));
  own->threshold = CNTL(1);
  ICNTL(1) = ICNTL(2) = ICNTL(3) = ICNTL(4) = 0; /* it prints nothing */
  ICNTL(13) = 1;                                 /* the inertia needs the root's pivots */
  ICNTL(14) = FIRST_ROOM;
  ICNTL(18) = 3; /* the matrix, the right-hand sides and the solutions are all distributed */
  ICNTL(20) = BJD_MUMPS_GATHERS ? 0 : 10;
  ICNTL(21) = 1;
  /* A solve pays for each node of the tree. KEEP(1) is NEMIN of its analysis, 5 by default. */
  own->mumps.keep[0] = SMALLEST_FRONT;
  /* KEEP(9) is the least front that ranks share. One helper saves less than its messages cost. */
  if (space->context->ranks == 2) own->mumps.keep[8] = INT32_MAX / 2;
  if (BJD_PARTS == 2) ICNTL(15) = -2; /* the analysis takes the rows in pairs */
  own->mumps.n = (MUMPS_INT)(BJD_PARTS * space->globalRows);
  own->mumps.nloc_rhs = (MUMPS_INT)(BJD_PARTS * space->rows);
  own->mumps.lrhs_loc = PetscMax(own->mumps.nloc_rhs, 1);
  PetscCall(PetscMalloc1(own->mumps.lrhs_loc, &own->mumps.irhs_loc));
  for (MUMPS_INT i = 0; i < own->mumps.nloc_rhs; i++)
    own->mumps.irhs_loc[i] = (MUMPS_INT)(BJD_PARTS * space->firstRow) + i + 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Analyze(BJDFactor *factor, PetscBool *accepted)
{
  const BJDSpace *space = factor->space;
  Mumps *own;

  PetscFunctionBegin;
  *accepted = (double)space->globalRows * BJD_PARTS < INT32_MAX;
  if (!*accepted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&own));
  factor->data = own;
  PetscCall(Begin(factor, own));
  PetscCall(Order(factor, own));
  PetscCall(ListEntries(factor, &own->mumps));
  Call(own, ANALYZE);
  PetscCall(FreeEntries(&own->mumps));
  PetscCall(PetscFree(own->mumps.perm_in));
  const double entries = INFOG(20) < 0 ? -1e6 * INFOG(20) : INFOG(20); /* negative for millions */
  factor->cost = BJDPivotedCost(own->mumps.rinfog[0] / supernodalFlops, entries,
                                (double)space->globalRows, space->context->ranks,
                                (double)space->context->totalThreads / space->context->ranks);
  factor->cost.bytes = INFOG(1) < 0 ? INFINITY : 1e6 * INFOG(16);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Delayed pivots can outgrow the estimated workspace. Near an eigenvalue with many local vectors,
   a flat band, each of them delays a pivot to the very end, and the factors become dense. */
static PetscErrorCode Compute(BJDFactor *factor, PetscBool *failed)
{
  Mumps *own = factor->data;

  PetscFunctionBegin;
  PetscCall(PetscSFDestroy(&own->toOwners));
  PetscCall(PetscFree(own->places));
  PetscCall(ListEntries(factor, &own->mumps));
  ICNTL(14) = FIRST_ROOM;
  for (int attempt = 0, cramped = 1; cramped && attempt < WORKSPACE_TRIES; attempt++) {
    factor->relaxed = factor->mayRelax && attempt > 1;
    CNTL(1) = factor->relaxed ? relaxedPivots : own->threshold;
    Call(own, FACTOR);
    const PetscInt room = MoreRoom(factor, ICNTL(14));
    cramped = IsCramped(INFOG(1));
    factor->lacksMemory = LacksMemory(INFOG(1)) || (cramped && room == ICNTL(14));
    if (factor->lacksMemory && (!factor->mayRelax || factor->relaxed)) break;
    ICNTL(14) = (MUMPS_INT)room;
  }
  PetscCall(FreeEntries(&own->mumps));
  *failed = INFOG(1) < 0;
  if (*failed) PetscFunctionReturn(PETSC_SUCCESS);
  /* An odd count has split the two copies of a value that is 0 to rounding. */
  if (factor->symmetric && INFOG(12) % BJD_PARTS == 0) factor->negatives = INFOG(12) / BJD_PARTS;
  own->mumps.lsol_loc = PetscMax(INFO(23), 1);
  PetscCall(PetscCalloc1(own->mumps.lsol_loc, &own->places));
  own->mumps.isol_loc = own->places;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindOwners(Mumps *own)
{
  PetscLayout layout;
  PetscInt *rows;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(INFO(23), &rows));
  for (MUMPS_INT i = 0; i < INFO(23); i++) rows[i] = own->places[i] - 1;
  PetscCall(PetscLayoutCreateFromSizes(own->comm, own->mumps.nloc_rhs, own->mumps.n, 1, &layout));
  PetscCall(PetscSFCreate(own->comm, &own->toOwners));
  PetscCall(PetscSFSetGraphLayout(own->toOwners, layout, INFO(23), NULL, PETSC_OWN_POINTER, rows));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscCall(PetscFree(rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GatherRightSides(const BJDContext *context, Mumps *own)
{
  DMUMPS_STRUC_C *mumps = &own->mumps;
  const PetscMPIInt rows = (PetscMPIInt)mumps->nloc_rhs;
  const size_t length = context->rank ? 0 : (size_t)mumps->n;
  PetscMPIInt *counts, *starts;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(context->ranks, &counts, context->ranks, &starts));
  PetscCallMPI(MPI_Gather(&rows, 1, MPI_INT, counts, 1, MPI_INT, 0, own->comm));
  for (int rank = 1; rank < context->ranks; rank++)
    starts[rank] = starts[rank - 1] + counts[rank - 1];
  mumps->lrhs = mumps->n;
  PetscCall(PetscMalloc1(length * mumps->nrhs + 1, &mumps->rhs));
  for (size_t j = 0; j < (size_t)mumps->nrhs; j++)
    PetscCallMPI(MPI_Gatherv(mumps->rhs_loc + mumps->lrhs_loc * j, rows, MPI_DOUBLE,
                             mumps->rhs + length * j, counts, starts, MPI_DOUBLE, 0, own->comm));
  PetscCall(PetscFree2(counts, starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJDFactor *factor, BJDBlock x, BJDBlock y)
{
  Mumps *own = factor->data;
  DMUMPS_STRUC_C *mumps = &own->mumps;
  BJDContext *context = factor->space->context;
  const size_t given = (size_t)mumps->lrhs_loc, solved = (size_t)mumps->lsol_loc;

  PetscFunctionBegin;
  if (!x.width) PetscFunctionReturn(PETSC_SUCCESS);
  mumps->nrhs = (MUMPS_INT)x.width;
  PetscCall(PetscMalloc2(given * x.width, &mumps->rhs_loc, solved * x.width, &mumps->sol_loc));
  PetscCall(BJDBlockToHost(x, (PetscScalar *)mumps->rhs_loc));
  if (BJD_MUMPS_GATHERS) PetscCall(GatherRightSides(context, own));
  Call(own, SOLVE);
  PetscCall(PetscFree(mumps->rhs));
  PetscCheck(INFOG(1) >= 0, context->comm, INFOG(1) == -13 ? PETSC_ERR_MEM : PETSC_ERR_LIB,
             "MUMPS could not solve with its factors: its status is %d%s", (int)INFOG(1),
             INFOG(1) == -13 ? ", for lack of memory" : "");
  if (!own->toOwners) PetscCall(FindOwners(own));
  for (PetscInt j = 0; j < x.width; j++) {
    double *from = mumps->sol_loc + solved * j, *to = mumps->rhs_loc + given * j;
    PetscCall(PetscSFReduceBegin(own->toOwners, MPI_DOUBLE, from, to, MPI_REPLACE));
    PetscCall(PetscSFReduceEnd(own->toOwners, MPI_DOUBLE, from, to, MPI_REPLACE));
  }
  PetscCall(BJDBlockFromHost((PetscScalar *)mumps->rhs_loc, y));
  PetscCall(PetscFree2(mumps->rhs_loc, mumps->sol_loc));
  context->account.work += factor->cost.columnSeconds * (double)x.width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(BJDFactor *factor)
{
  Mumps *own = factor->data;

  PetscFunctionBegin;
  Call(own, END);
  PetscCall(PetscSFDestroy(&own->toOwners));
  PetscCall(PetscFree(own->places));
  PetscCall(PetscFree(own->mumps.irhs_loc));
  PetscCallMPI(MPI_Comm_free(&own->comm));
  PetscCall(PetscFree(factor->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const BJDFactorMethod BJDFactorMumps = {
    .analyze = Analyze, .compute = Compute, .solve = Solve, .destroy = Destroy};
#endif
