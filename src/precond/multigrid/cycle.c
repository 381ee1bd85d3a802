/* The cycle on a panel, in single precision. Its smoother is the Chebyshev iteration of the fourth
   kind (Lottes, Numer. Linear Algebra Appl. 30, 2023), each step of which is one fused product. */
#include "precond/multigrid/cycle.h"
#include "precond/multigrid/hierarchy.h"

static const double secondVisitShare = 0.2; /* trial: of the next finer level's nonzeros */
enum { PANEL_COLUMNS = BJD_PANEL_WIDTH / BJD_PARTS };

/* y <- ofProduct A x + ofX x + ofY y + ofB b, without the terms whose factors are 0. */
static PetscErrorCode Step(BJDOperator *A, double ofProduct, double ofX, BJDBlock x, double ofY,
                           BJDBlock y, double ofB, BJDBlock b)
{
  BJDComplex factors[4][BJD_PANEL_WIDTH];

  for (PetscInt j = 0; j < y.width; j++)
    factors[0][j] = ofProduct, factors[1][j] = ofX, factors[2][j] = ofY, factors[3][j] = ofB;
  return BJDOperatorStep(A, &(BJDStep){x, y, b, factors[0], ofX != 0 ? factors[1] : NULL,
                                       ofY != 0 ? factors[2] : NULL, ofB != 0 ? factors[3] : NULL});
}

/* The two steps are x <- x + first r and then x <- x + momentum (the first change) + second r. */
typedef struct {
  double first, momentum, second;
} Smoother;

static Smoother SmootherOf(const BJDLevel *level)
{
  return (Smoother){4 / (3 * level->radius), 1.0 / 5, 12 / (5 * level->radius)};
}

static PetscErrorCode Smooth(const BJDLevel *level, BJDBlock b, BJDBlock x, BJDBlock other)
{
  const Smoother s = SmootherOf(level);

  PetscCall(Step(level->A, -s.first, 1, x, 0, other, s.first, b));
  return Step(level->A, -s.second, 1 + s.momentum, other, -s.momentum, x, s.second, b);
}

/* Improves x, or starts from 0. Coarser levels that cost little are visited twice. */
static PetscErrorCode Cycle(const BJDLevel *level, BJDBlock b, PetscBool fromZero,
                            BJDBlock x) // NOLINT(misc-no-recursion)
{
  const BJDLevel *coarser = level->coarser;
  BJDBlock other, coarseB, coarseX;

  PetscFunctionBegin;
  if (!coarser) PetscFunctionReturn(BJDPreconditionerApply(&level->inverse, b, x));
  const Smoother s = SmootherOf(level);
  PetscCall(BJDBlockCreateLike(b, &other));
  PetscCall(BJDBlockCreate(coarser->space, b.width, PETSC_TRUE, &coarseB));
  PetscCall(BJDBlockCreateLike(coarseB, &coarseX));
  PetscCall(fromZero ? Step(level->A, -s.second * s.first, (1 + s.momentum) * s.first + s.second, b,
                            0, x, 0, b)
                     : Smooth(level, b, x, other));
  PetscCall(Step(level->A, -1, 0, x, 0, other, 1, b));
  PetscCall(BJDOperatorApply(level->R, other, coarseB));
  PetscCall(Cycle(coarser, coarseB, PETSC_TRUE, coarseX));
  if (coarser->A && level->P->space->context->device == BJD_DEVICE_CPU &&
      coarser->A->nonzeros < secondVisitShare * level->A->nonzeros)
    PetscCall(Cycle(coarser, coarseB, PETSC_FALSE, coarseX));
  PetscCall(Step(level->P, 1, 0, coarseX, 1, x, 0, b));
  PetscCall(Smooth(level, b, x, other));
  PetscCall(BJDBlockDestroy(&other));
  PetscCall(BJDBlockDestroy(&coarseB));
  PetscCall(BJDBlockDestroy(&coarseX));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(void *data, BJDBlock x, BJDBlock y)
{
  const BJDHierarchy *hierarchy = data;

  PetscFunctionBegin;
  for (PetscInt begin = 0, end; begin < x.width; begin = end) {
    BJDBlock b, solution;
    end = PetscMin(begin + PANEL_COLUMNS, x.width);
    PetscCall(BJDBlockCreate(x.space, end - begin, PETSC_TRUE, &b));
    PetscCall(BJDBlockCreateLike(b, &solution));
    PetscCall(BJDBlockWeigh(BJDColumns(x, begin, end), hierarchy->weights, b));
    PetscCall(Cycle(&hierarchy->finest, b, PETSC_TRUE, solution));
    PetscCall(BJDBlockWeigh(solution, hierarchy->weights, BJDColumns(y, begin, end)));
    PetscCall(BJDBlockDestroy(&b));
    PetscCall(BJDBlockDestroy(&solution));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(void *data)
{
  PetscCall(BJDHierarchyDestroy(data));
  return PetscFree(data);
}

PetscErrorCode BJDPreconditionerSetMultigrid(BJDPreconditioner *K, BJDSpace *space,
                                             BJDCombination sum, BJDModes *modes, double bytes,
                                             const char **failure)
{
  BJDHierarchy *hierarchy;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(space->context, BJD_PHASE_PRECONDITIONER));
  PetscCall(BJDPreconditionerReset(K));
  PetscCall(BJDCombinationAssemble(space->context, sum, &matrix));
  PetscCall(PetscNew(&hierarchy));
  PetscCall(BJDHierarchyBuild(space, &matrix, modes, bytes, hierarchy, failure));
  *K = (BJDPreconditioner){.apply = Apply, .destroy = Destroy, .data = hierarchy};
  K->traits = (BJDPreconditionerTraits){.name = "multigrid",
                                        .quality = BJD_PC_STRONG,
                                        .definite = PETSC_TRUE,
                                        .proven = PETSC_TRUE,
                                        .single = PETSC_TRUE,
                                        .onKernels = PETSC_TRUE};
  for (const BJDLevel *level = &hierarchy->finest; level; level = level->coarser) {
    /* An entry is held as PETSc's, and in single precision. */
    if (level->A)
      K->traits.bytes += (sizeof(PetscScalar) + sizeof(PetscInt) + 8 * BJD_PARTS) *
                         (level->A->nonzeros + 2 * level->P->nonzeros) / space->context->ranks;
    K->traits.columnSeconds +=
        level->A ? 6 * BJDOperatorSeconds(level->A, PANEL_COLUMNS, PETSC_TRUE) / PANEL_COLUMNS
                 : level->inverse.traits.columnSeconds;
  }
  if (*failure) PetscCall(BJDPreconditionerReset(K));
  PetscCall(BJDPhaseEnd(space->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}
