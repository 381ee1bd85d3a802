/* Preconditioned MINRES (Paige and Saunders, SIAM J. Numer. Anal. 12, 1975). The Lanczos vectors
   are stored unnormalized, and their lengths go into the coefficients of the next pass. */
#include "solver/expand/correction.h"

/* One column's Lanczos coefficients and the QR factorization of its tridiagonal matrix. */
typedef struct {
  PetscReal beta, formerBeta, goal;
  PetscReal c, s, deltaBar, epsilon, residual;
  PetscBool ended;
} Recurrence;

/* The direction is w <- ofV v + ofW[0] w_(k-1) + ofW[1] w_(k-2), and t grows by step w. */
typedef struct {
  BJDComplex ofV[BJD_MAX_WIDTH], ofW[2][BJD_MAX_WIDTH], step[BJD_MAX_WIDTH];
} Update;

static void Rotate(Recurrence *r, PetscReal alpha, PetscReal nextBeta, PetscReal noise, PetscInt j,
                   Update *update)
{
  const PetscReal delta = r->c * r->deltaBar + r->s * alpha;
  const PetscReal gammaBar = r->s * r->deltaBar - r->c * alpha;
  const PetscReal gamma = hypot(gammaBar, nextBeta);

  if (gamma == 0) r->ended = PETSC_TRUE;
  update->ofV[j] = r->ended ? 0 : 1 / (r->beta * gamma);
  update->ofW[0][j] = r->ended ? 0 : -delta / gamma;
  update->ofW[1][j] = r->ended ? 0 : -r->epsilon / gamma;
  update->step[j] = r->ended ? 0 : r->residual * gammaBar / gamma;
  if (r->ended) return;
  r->epsilon = r->s * nextBeta;
  r->deltaBar = -r->c * nextBeta;
  r->c = gammaBar / gamma;
  r->s = nextBeta / gamma;
  r->residual *= r->s;
  r->formerBeta = r->beta;
  r->beta = nextBeta;
  r->ended = nextBeta <= noise * (fabs(alpha) + gamma);
}

/* z <- M p, and lengths[j] <- sqrt(p_j^H z_j). */
static PetscErrorCode Precondition(BJDCorrection *equation, BJDBlock p, BJDBlock z,
                                   PetscReal lengths[])
{
  BJDComplex dots[BJD_MAX_WIDTH];

  PetscFunctionBegin;
  PetscCall(BJDProjectorApply(equation->projector, p, z));
  PetscCall(BJDBlockDots(1, &p, z, dots));
  for (PetscInt j = 0; j < p.width; j++) {
    /* Where the exact value is 0, rounding may give either sign; later steps tell nothing. */
    if (creal(dots[j]) < 0 && equation->steps < 2 && equation->reductions[j] < 1)
      equation->indefinite = PETSC_TRUE;
    lengths[j] = sqrt(PetscMax(creal(dots[j]), 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* next holds the former Lanczos vector and receives the new one; v and nextV are M times them. */
static PetscErrorCode LanczosStep(BJDCorrection *equation, const Recurrence state[],
                                  BJDBlock present, BJDBlock v, BJDBlock next, BJDBlock nextV,
                                  PetscReal alphas[], PetscReal betas[])
{
  BJDComplex ofProduct[BJD_MAX_WIDTH], ofFormer[BJD_MAX_WIDTH], dots[BJD_MAX_WIDTH];
  const PetscBool plain = next.panels == nextV.panels;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < v.width; j++) {
    ofProduct[j] = state[j].ended ? 0 : 1 / state[j].beta;
    ofFormer[j] = state[j].ended ? 0 : -state[j].beta / state[j].formerBeta;
  }
  PetscCall(BJDCorrectionApply(equation, v, ofProduct, equation->steps ? ofFormer : NULL, next));
  if (plain) PetscCall(BJDProjectorApply(equation->projector, next, next));
  PetscCall(BJDBlockDots(1, &v, next, dots));
  for (PetscInt j = 0; j < v.width; j++) {
    alphas[j] = creal(dots[j] * ofProduct[j]);
    dots[j] = -alphas[j] * ofProduct[j];
  }
  PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{next, NULL}, {present, dots}}, NULL, next,
                        plain ? betas : NULL));
  if (!plain) PetscCall(Precondition(equation, next, nextV, betas));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(BJDCorrection *equation, BJDBlock r, BJDBlock t)
{
  const PetscBool plain = equation->projector->orthogonal;
  const PetscReal noise = r.single ? 1e-6 : 1e-14;
  PetscReal alphas[BJD_MAX_WIDTH], betas[BJD_MAX_WIDTH];
  BJDBlock p[2] = {r}, z[2] = {0}, w[2], sum;
  Recurrence state[BJD_MAX_WIDTH];
  Update updates[2];

  PetscFunctionBegin;
  PetscCall(BJDBlockCreateLike(r, &p[1]));
  PetscCall(BJDBlockCreateLike(r, &sum));
  for (PetscInt i = 0; i < 2; i++) {
    PetscCall(BJDBlockCreateLike(r, &w[i]));
    if (!plain) PetscCall(BJDBlockCreateLike(r, &z[i]));
  }
  const BJDBlock *v = plain ? p : z;
  PetscCall(plain ? BJDBlockNorms(r, NULL, betas) : Precondition(equation, r, z[0], betas));
  for (PetscInt j = 0; j < r.width; j++)
    state[j] = (Recurrence){.beta = betas[j],
                            .formerBeta = 1,
                            .goal = equation->reductions[j] * betas[j],
                            .c = -1,
                            .residual = betas[j],
                            .ended = !(betas[j] > 0)};

  for (PetscBool last = PETSC_FALSE; !last; equation->steps++) {
    const PetscInt k = equation->steps, now = k % 2, then = 1 - now;
    Update *update = &updates[now];
    PetscCall(LanczosStep(equation, state, p[now], v[now], p[then], v[then], alphas, betas));
    equation->reached = PETSC_TRUE;
    for (PetscInt j = 0; j < r.width; j++) {
      Rotate(&state[j], alphas[j], betas[j], noise, j, update);
      if (!state[j].ended && state[j].residual > state[j].goal) equation->reached = PETSC_FALSE;
    }
    last = (k && equation->reached) || equation->indefinite || k + 1 >= equation->maxSteps;
    const BJDBlockTerm direction[] = {
        {v[now], update->ofV}, {w[then], update->ofW[0]}, {w[now], update->ofW[1]}};
    PetscCall(BJDBlockMix(PetscMin(k + 1, 3), direction, NULL, w[now], NULL));
    /* Two directions are at hand, so the sum needs a pass only at every other step. */
    if (!now && !last) continue;
    BJDBlockTerm terms[3] = {{w[now], update->step}};
    PetscInt count = 1;
    if (now) terms[count++] = (BJDBlockTerm){w[then], updates[then].step};
    if (k > 1) terms[count++] = (BJDBlockTerm){sum, NULL};
    PetscCall(BJDBlockMix(count, terms, NULL, last ? t : sum, NULL));
  }
  for (PetscInt i = 0; i < 2; i++) {
    PetscCall(BJDBlockDestroy(&w[i]));
    PetscCall(BJDBlockDestroy(&z[i]));
  }
  PetscCall(BJDBlockDestroy(&p[1]));
  PetscCall(BJDBlockDestroy(&sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Expand(BJDExpander *expander)
{
  return BJDCorrect(expander, Solve);
}

const BJDExpansion BJDMinres = {
    .name = "minres", .expand = Expand, .iterates = PETSC_TRUE, .needsDefinite = PETSC_TRUE};
