/* The eigenvalues of a non-normal matrix may be lost in errors that its structure does not have. So
   the search runs on S^-1 D S, where D holds the diagonal blocks of the block triangular form, and
   the diagonal S balances them or makes them Hermitian. Back substitution completes the
   eigenvectors. */
#include "solver/problem/problem.h"
#include "solver/problem/structure.h"

static const double widestWeights = 1e130; /* derived: sums of their squares do not overflow */
/* derived: of S, which bounds the condition that it removes */
static const double similarityRange = 1e3;
/* trial: of an eigenvector, above the noise in a component */
static const double ownerShare = 1e-3;
static const int harmlessDepth[] = {2, 8}; /* trial: components on a path; for a target, an end */
enum { INFLOW_STEPS = 3 };                 /* trial */

typedef struct {
  BJDSerial pencil; /* the parent's */
  BJDStructure structure;
  /* S and S^-1. If doubles cannot hold them, they are NULL, so that checkpoints keep the link's own
   * coordinates and lose nothing. */
  double *weights[2];
} Similarity;

static PetscErrorCode Leave(const BJDProblem *link, BJDBlock x)
{
  return BJDBlockWeigh(x, ((Similarity *)link->mapData)->weights[0], x);
}

static PetscErrorCode Enter(const BJDProblem *link, BJDBlock x)
{
  return BJDBlockWeigh(x, ((Similarity *)link->mapData)->weights[1], x);
}

/* Leaves S z on the components that have the eigenvalue, and 0 elsewhere. Of a defective value,
   a component that feeds another of them has no eigenvector. */
static PetscErrorCode KeepOwners(const Similarity *own, PetscBool defective, BJDComplex z[],
                                 PetscBool owns[])
{
  const BJDSerial *pencil = &own->pencil;
  const BJDStructure *s = &own->structure;
  PetscReal *shares, largest = 0;
  long double top = -INFINITY;
  PetscBool *feeds;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(s->count, &shares, s->count, &feeds));
  for (PetscInt i = 0; i < pencil->rows; i++) {
    shares[s->component[i]] = PetscMax(shares[s->component[i]], cabs(z[i]));
    largest = PetscMax(largest, shares[s->component[i]]);
  }
  for (PetscInt p = pencil->rows - 1; p >= 0; p--) {
    const PetscInt i = s->rows[p], c = s->component[i];
    owns[c] = !feeds[c] && shares[c] > ownerShare * largest;
    if (!owns[c]) z[i] = 0;
    if (z[i] != 0) top = fmaxl(top, s->logs[i] + log(cabs(z[i])));
    for (PetscInt k = pencil->offsets[i]; defective && k < pencil->offsets[i + 1]; k++)
      if ((owns[c] || feeds[c]) && s->component[pencil->columns[k]] != c &&
          BJDSerialEntry(pencil, k, I) != 0)
        feeds[s->component[pencil->columns[k]]] = PETSC_TRUE;
  }
  for (PetscInt i = 0; i < pencil->rows; i++)
    if (z[i] != 0) z[i] *= (double)fminl(expl(s->logs[i] - top), DBL_MAX);
  PetscCall(PetscFree2(shares, feeds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* r <- -(A - value B) z on the block's rows. Returns its largest entry, and raises *terms to the
 * largest term. */
static PetscReal Residual(BJDSerialBlock block, const BJDComplex z[], BJDComplex r[],
                          PetscReal *terms)
{
  const BJDSerial *pencil = block.serial;
  PetscReal size = 0;

  for (PetscInt p = 0; p < block.count; p++) {
    const PetscInt row = block.rows[block.first + p];
    r[p] = pencil->values[1] ? 0 : block.value * z[row];
    for (PetscInt k = pencil->offsets[row]; k < pencil->offsets[row + 1]; k++) {
      const BJDComplex term = BJDSerialEntry(pencil, k, block.value) * z[pencil->columns[k]];
      r[p] -= term;
      if (terms) *terms = PetscMax(*terms, fabs(creal(term)) + fabs(cimag(term)));
    }
    size = PetscMax(size, cabs(r[p]));
  }
  return size;
}

/* An owner's block is singular, so it can answer what others feed it only if the value is not
   defective. Iterative refinement with a regular block nearby then converges. */
static PetscErrorCode AnswerInflow(BJDSerialBlock block, PetscReal tol, BJDComplex z[],
                                   BJDComplex r[], PetscBool *solved)
{
  const PetscInt *rows = block.rows + block.first;
  BJDSerialBlock nearby = block;
  PetscReal terms = 0;
  BJDComplex *kept;

  PetscFunctionBegin;
  nearby.value += nearbyShare * (1 + cabs(block.value));
  PetscCall(PetscMalloc1(block.count, &kept));
  for (PetscInt p = 0; p < block.count; p++) kept[p] = z[rows[p]], z[rows[p]] = 0;
  PetscReal size = Residual(block, z, r, &terms);
  for (PetscInt step = 0; step < INFLOW_STEPS && *solved && size > roundingFactor * terms; step++) {
    PetscCall(BJDSerialSolve(nearby, r, solved));
    for (PetscInt p = 0; p < block.count; p++) z[rows[p]] += r[p];
    size = Residual(block, z, r, NULL);
  }
  *solved = *solved && size <= sqrt(tol) * terms;
  for (PetscInt p = 0; p < block.count; p++) z[rows[p]] += kept[p];
  PetscCall(PetscFree(kept));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for the components that the owners feed. */
static PetscErrorCode Substitute(const Similarity *own, BJDComplex value, PetscReal tol,
                                 const PetscBool owns[], BJDComplex z[], PetscBool *solved)
{
  const BJDSerial *pencil = &own->pencil;
  const BJDStructure *s = &own->structure;
  const double huge = 1e100;
  PetscInt live[4] = {0}; /* before these places, four rescalings have left nothing */
  BJDComplex *part;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(s->largest, &part));
  *solved = PETSC_TRUE;
  for (PetscInt c = 0, rescalings = 0; c < s->count && *solved; c++) {
    const BJDSerialBlock block = {pencil,       value,   s->starts[c + 1] - s->starts[c],
                                  s->starts[c], s->rows, s->place};
    const PetscInt *rows = s->rows + block.first;
    if (owns[c] && c) PetscCall(AnswerInflow(block, tol, z, part, solved));
    PetscReal terms = 0, size = owns[c] ? 0 : Residual(block, z, part, &terms);
    /* An inflow may cancel but for rounding errors, which a singular block would blow up. */
    if (size <= 0.1 * roundingFactor * terms) continue;
    PetscCall(BJDSerialSolve(block, part, solved));
    for (PetscInt p = 0; p < block.count; p++) size = PetscMax(size, cabs(z[rows[p]] = part[p]));
    if (size < huge) continue;
    for (PetscInt p = live[rescalings % 4]; p < s->starts[c + 1]; p++) z[s->rows[p]] /= size;
    live[rescalings++ % 4] = block.first;
  }
  PetscCall(PetscFree(part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Complete(const BJDProblem *link, BJDPairList *list)
{
  const Similarity *own = link->mapData;
  PetscBool *owns;
  BJDComplex *z, *given;

  PetscFunctionBegin;
  PetscCall(
      PetscMalloc3(own->pencil.rows, &given, own->pencil.rows, &z, own->structure.count, &owns));
  for (PetscInt j = 0, end; j < list->vectors.width; j = end) {
    end = j + 1 + (list->pairs[j].part == 1);
    PetscCall(BJDSerialFetch(BJDColumns(list->vectors, j, end), given));
    PetscBool solved = PETSC_FALSE; /* a second failure shows in the final test */
    for (int defective = 0; defective < 2 && !solved; defective++) {
      PetscCall(PetscArraycpy(z, given, own->pencil.rows));
      PetscCall(KeepOwners(own, defective, z, owns));
      if (own->structure.depth <= 1) break;
      PetscCall(Substitute(own, list->pairs[j].value, link->tol, owns, z, &solved));
    }
    PetscCall(BJDSerialStore(z, BJDColumns(list->vectors, j, end)));
  }
  PetscCall(PetscFree3(given, z, owns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Release(BJDSpace *space, Similarity *own)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < 2; k++) BJDSpaceReturn(space, &own->weights[k]);
  PetscCall(BJDArenaRewind(&own->structure.arena, NULL));
  PetscCall(BJDSerialDestroy(&own->pencil));
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(BJDProblem *link)
{
  return Release(link->space, link->mapData);
}

static PetscErrorCode ShareWeights(BJDSpace *space, Similarity *own)
{
  PetscBool tooWide = PETSC_FALSE;
  PetscScalar *local;
  BJDComplex *logs;
  double *weights;
  BJDBlock column;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(own->pencil.rows, &logs, space->rows, &local, space->rows, &weights));
  for (PetscInt i = 0; i < own->pencil.rows; i++) logs[i] = (double)own->structure.logs[i];
  PetscCall(BJDBlockCreate(space, 1, PETSC_FALSE, &column));
  PetscCall(BJDSerialStore(logs, column));
  PetscCall(BJDBlockToHost(column, local));
  PetscCall(BJDBlockDestroy(&column));
  for (PetscInt i = 0; i < space->rows; i++)
    if (-PetscRealPart(local[i]) > log(widestWeights)) tooWide = PETSC_TRUE;
  PetscCall(BJDAny(space->context, &tooWide));
  for (PetscInt k = 0; k < 2 && !tooWide; k++) {
    for (PetscInt i = 0; i < space->rows; i++)
      weights[i] = exp((k ? -1 : 1) * PetscRealPart(local[i]));
    PetscCall(BJDSpaceTakeWeights(space, weights, &own->weights[k]));
  }
  PetscCall(PetscFree3(logs, local, weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(BJDProblem *link, const BJDSettings *settings)
{
  const BJDProblem *parent = link->parent;
  const BJDOperator *const given[] = {parent->A, parent->B};
  Similarity *own = link->mapData;

  PetscScalar *scaled;
  Mat made[2] = {NULL, NULL};

  PetscFunctionBegin;
  PetscCall(ShareWeights(link->space, own));
  PetscCall(PetscMalloc1(own->pencil.offsets[own->pencil.rows], &scaled));
  for (PetscInt k = 0; k < 2 && given[k]; k++) {
    BJDScaleBlocks(&own->pencil, &own->structure, own->pencil.values[k], scaled);
    PetscCall(BJDSerialScatter(&own->pencil, scaled, &made[k]));
    PetscCall(MatScale(made[k], 1 / given[k]->scale));
  }
  PetscCall(PetscFree(scaled));
  PetscCall(BJDLinkTakeMatrices(link, settings, &made[0], &made[1]));

  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A few small components around a large one do little harm, and are common in directed graphs. */
static PetscBool IsolationPays(const BJDProblem *problem, const BJDStructure *s)
{
  const PetscBool giant =
      2 * s->largest > problem->space->globalRows && s->largest > DENSE_BLOCK_ROWS;
  return s->depth > (giant ? harmlessDepth[BJDGoalIsEnd(&problem->goal)] : 1);
}

PetscErrorCode BJDProblemSimplify(BJDProblem **problem, const BJDSettings *settings)
{
  static const BJDMap map = {.enter = Enter,
                             .leave = Leave,
                             .complete = Complete,
                             .destroy = Destroy,
                             .similar = PETSC_TRUE};
  const BJDProblem *parent = *problem;
  const BJDProfile *A = &parent->A->profile, *B = parent->B ? &parent->B->profile : NULL;
  PetscBool pays;
  Similarity *own;

  PetscFunctionBegin;
  if ((A->hermitian && (!B || B->hermitian)) || !BJDProblemMayChangeBasis(parent, settings) ||
      !BJDSerialFits(parent->shifted, parent->A, parent->B))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&own));
  PetscCall(BJDSerialGather(parent->shifted, parent->A, parent->B, &own->pencil));
  PetscCall(BJDFindComponents(&own->pencil, &own->structure));
  /* No similarity brings the norm below the smallest column sum. */
  const PetscBool uneven =
      A->norm > balancingGain * A->smallestSum || (B && B->norm > balancingGain * B->smallestSum);
  /* Equilibration leaves a little of a wide similarity, which still hides the symmetry. */
  PetscCall(BJDFindScaling(&own->pencil, uneven, parent->units ? 1 : similarityRange,
                           &own->structure, &pays));
  pays = pays || IsolationPays(parent, &own->structure);
  PetscCall(BJDAny(parent->context, &pays));
  if (!pays) PetscFunctionReturn(Release(parent->space, own));
  PetscCall(BJDProblemExtend(problem, &map, own));
  PetscCall(Build(*problem, settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}
