/* Left-preconditioned GMRES without restart (Saad and Schultz, SIAM J. Sci. Stat. Comput. 7, 1986).
   One pass of classical Gram-Schmidt is enough for a rough solution. The Arnoldi vectors are stored
   unnormalized. */
#include "solver/expand/correction.h"

/* One column's least-squares problem, made triangular by Givens rotations. */
typedef struct {
  BJDComplex *triangle; /* packed by columns */
  BJDComplex *rhs, *sines;
  PetscReal *cosines, *inverseLengths;
  PetscReal goal;
  PetscInt order;
  PetscBool ended;
} LeastSquares;

static PetscErrorCode CreateLeastSquares(BJDArena *arena, PetscInt steps, PetscReal length,
                                         PetscReal reduction, LeastSquares *small)
{
  PetscFunctionBegin;
  *small = (LeastSquares){.goal = reduction * length, .ended = !(length > 0)};
  PetscCall(BJDArenaArray(arena, steps * (steps + 1) / 2, &small->triangle));
  PetscCall(BJDArenaArray(arena, steps + 1, &small->rhs));
  PetscCall(BJDArenaArray(arena, steps, &small->sines));
  PetscCall(BJDArenaArray(arena, steps, &small->cosines));
  PetscCall(BJDArenaArray(arena, steps + 1, &small->inverseLengths));
  small->rhs[0] = length;
  small->inverseLengths[0] = small->ended ? 0 : 1 / length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static BJDComplex *Column(const LeastSquares *small, PetscInt k)
{
  return small->triangle + k * (k + 1) / 2;
}

/* Takes in the next column of the Hessenberg matrix, of which `below` is the last entry. */
static void Triangularize(LeastSquares *small, PetscReal below, PetscReal noise)
{
  const PetscInt k = small->order;
  BJDComplex *h = Column(small, k);
  PetscReal size = below;

  for (PetscInt i = 0; i <= k; i++) size += cabs(h[i]);
  for (PetscInt i = 0; i < k; i++) {
    const BJDComplex upper = small->cosines[i] * h[i] + small->sines[i] * h[i + 1];
    h[i + 1] = small->cosines[i] * h[i + 1] - conj(small->sines[i]) * h[i];
    h[i] = upper;
  }
  const PetscReal radius = hypot(cabs(h[k]), below);
  small->ended = !(below > noise * size);
  if (!(radius > noise * noise * size)) return;
  const BJDComplex phase = h[k] != 0 ? h[k] / cabs(h[k]) : 1;
  small->cosines[k] = cabs(h[k]) / radius;
  small->sines[k] = phase * below / radius;
  h[k] = phase * radius;
  small->rhs[k + 1] = -conj(small->sines[k]) * small->rhs[k];
  small->rhs[k] *= small->cosines[k];
  small->inverseLengths[++small->order] = small->ended ? 0 : 1 / below;
}

/* factors[i * stride] <- the weight of Arnoldi vector i in the solution. If GMRES made no headway,
   the first vector is still a useful direction. */
static void BackSubstitute(LeastSquares *small, PetscInt steps, PetscInt stride,
                           BJDComplex factors[])
{
  PetscBool moved = PETSC_FALSE;

  for (PetscInt k = steps - 1; k >= 0; k--) {
    const BJDComplex y = k < small->order ? small->rhs[k] / Column(small, k)[k] : 0;
    for (PetscInt i = 0; i < k && k < small->order; i++) small->rhs[i] -= Column(small, k)[i] * y;
    factors[k * stride] = y * small->inverseLengths[k];
    if (y != 0) moved = PETSC_TRUE;
  }
  if (!moved) factors[0] = small->inverseLengths[0];
}

static PetscErrorCode Solve(BJDCorrection *equation, BJDBlock r, BJDBlock t)
{
  BJDArena *arena = &r.space->context->arena;
  const PetscInt width = r.width, maxSteps = equation->maxSteps;
  const PetscReal noise = r.single ? 1e-6 : 1e-14;
  LeastSquares small[BJD_MAX_WIDTH];
  PetscReal lengths[BJD_MAX_WIDTH];
  BJDComplex *factors, scales[BJD_MAX_WIDTH];
  BJDBlockTerm *terms;
  BJDBlock *v;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(arena, maxSteps + 1, &v));
  PetscCall(BJDArenaArray(arena, maxSteps + 1, &terms));
  PetscCall(BJDArenaArray(arena, maxSteps * width, &factors));
  v[0] = r;
  PetscCall(BJDProjectorApply(equation->projector, r, r));
  PetscCall(BJDBlockNorms(r, NULL, lengths));
  for (PetscInt j = 0; j < width; j++)
    PetscCall(CreateLeastSquares(arena, maxSteps, lengths[j], equation->reductions[j], &small[j]));

  PetscInt k = 0;
  for (; k < maxSteps && !equation->reached; k++) {
    PetscCall(BJDBlockCreateLike(r, &v[k + 1]));
    for (PetscInt j = 0; j < width; j++) scales[j] = small[j].inverseLengths[k];
    PetscCall(BJDCorrectionApply(equation, v[k], scales, NULL, v[k + 1]));
    PetscCall(BJDProjectorApply(equation->projector, v[k + 1], v[k + 1]));
    PetscCall(BJDBlockDots(k + 1, v, v[k + 1], factors));
    terms[0] = (BJDBlockTerm){v[k + 1], NULL};
    for (PetscInt i = 0; i <= k; i++) {
      terms[i + 1] = (BJDBlockTerm){v[i], factors + (size_t)i * (size_t)width};
      for (PetscInt j = 0; j < width; j++) {
        Column(&small[j], k)[i] = factors[i * width + j] * small[j].inverseLengths[i];
        factors[i * width + j] = -Column(&small[j], k)[i] * small[j].inverseLengths[i];
      }
    }
    PetscCall(BJDBlockMix(k + 2, terms, NULL, v[k + 1], lengths));
    equation->reached = PETSC_TRUE;
    for (PetscInt j = 0; j < width; j++) {
      /* An overflow of single precision only ends the column. */
      PetscCheck(r.single || !isnan(lengths[j]), r.space->context->comm, PETSC_ERR_FP,
                 "The operator or the preconditioner gave NaN");
      if (!small[j].ended) Triangularize(&small[j], lengths[j], noise);
      if (!small[j].ended && cabs(small[j].rhs[k + 1]) > small[j].goal)
        equation->reached = PETSC_FALSE;
    }
  }
  equation->steps = k;
  for (PetscInt j = 0; j < width; j++) BackSubstitute(&small[j], k, width, factors + j);
  PetscCall(BJDBlockMix(k, terms + 1, NULL, t, NULL));
  for (PetscInt i = 1; i <= k; i++) PetscCall(BJDBlockDestroy(&v[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Expand(BJDExpander *expander)
{
  return BJDCorrect(expander, Solve);
}

const BJDExpansion BJDGmres = {
    .name = "gmres", .expand = Expand, .iterates = PETSC_TRUE, .storesSteps = PETSC_TRUE};
