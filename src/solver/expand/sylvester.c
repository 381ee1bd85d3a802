/* Corrections for the Schur vectors X of the largest moduli, with the residuals R = A X - X S: T
   solves A T - T S = -R beside X (Stewart, SIAM Rev. 15, 1973). Steps of the power method take out
   the error of small values, and the guards that of values near the wanted ones. All errors are
   relative to R, so single precision costs no final accuracy. */
#include "block/lapack.h"
#include "solver/expand/expander.h"

static const double mostGain = 1e4; /* trial: of one correction */
enum { MOST_CYCLES = 8 };           /* limit */
enum { DOUBLINGS = 16 };            /* limit: the relative gap to a guard is at least 2^-this */

typedef struct {
  BJDOperator *A;
  const BJDGuards *guards;
  BJDDense S, inverse, ofGuards;
  PetscReal least;  /* of the moduli of S */
  BJDBlock T, E, W; /* E = A T - T S + R */
} Equation;

static PetscErrorCode AddToCorrection(const Equation *e)
{
  return BJDBlockMix(2, (BJDBlockTerm[]){{e->T, NULL}, {e->W, NULL}}, NULL, e->T, NULL);
}

/* Y = sum of G^i C S^-(i + 1) solves G Y - Y S = -C (Smith, SIAM J. Appl. Math. 16, 1968). */
static PetscErrorCode SolveSmall(const Equation *e, BJDDense C, BJDDense *Y)
{
  BJDArena *arena = &e->T.space->context->arena;
  BJDDense left, right, term;

  PetscFunctionBegin;
  PetscCall(BJDDenseDuplicate(arena, e->ofGuards, &left));
  PetscCall(BJDDenseDuplicate(arena, e->inverse, &right));
  BJDDenseScale(left, 1 / e->least);
  BJDDenseScale(right, e->least);
  PetscCall(BJDDenseMultiply(arena, C, PETSC_FALSE, e->inverse, Y));
  for (int k = 0; k < DOUBLINGS; k++) {
    PetscCall(BJDDenseMultiply(arena, left, PETSC_FALSE, *Y, &term));
    PetscCall(BJDDenseMultiply(arena, term, PETSC_FALSE, right, &term));
    for (PetscInt j = 0; j < Y->columns; j++)
      for (PetscInt i = 0; i < Y->rows; i++) BJD_AT(*Y, i, j) += BJD_AT(term, i, j);
    PetscCall(BJDDenseMultiply(arena, left, PETSC_FALSE, left, &left));
    PetscCall(BJDDenseMultiply(arena, right, PETSC_FALSE, right, &right));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Cycle(const Equation *e, PetscInt steps, PetscReal norms[])
{
  const BJDBlock G = BJDGuardColumns(e->guards),
                 X = BJDColumns(e->guards->vectors, 0, e->guards->wanted);
  BJDComplex ones[BJD_MAX_WIDTH];
  BJDDense C, Y;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < steps; k++) {
    PetscCall(BJDBlockCombine(e->E, e->inverse, e->W));
    PetscCall(AddToCorrection(e));
    PetscCall(BJDOperatorApply(e->A, e->W, e->E));
  }
  if (G.width) {
    PetscCall(BJDBlockGram(G, e->E, &C));
    PetscCall(SolveSmall(e, C, &Y));
    PetscCall(BJDBlockCombine(G, Y, e->W));
    PetscCall(AddToCorrection(e));
    BJDFill(e->E.width, 1, ones);
    PetscCall(BJDOperatorStep(e->A, &(BJDStep){.x = e->W, .y = e->E, .ofY = ones}));
    PetscCall(BJDBlockSubtract(e->W, e->S, e->E));
  }
  PetscCall(BJDBlockProjectOut(X, X, e->E));
  PetscCall(BJDBlockNorms(e->E, NULL, norms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *gained says that the residuals have fallen enough to be worth an outer iteration. */
static PetscErrorCode Iterate(const BJDExpander *expander, const Equation *e, PetscBool *gained)
{
  const BJDPair *pairs = expander->ritz->pairs;
  PetscReal norms[BJD_MAX_WIDTH], first = 0, goal = INFINITY;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < e->T.width; j++) {
    first = hypot(first, pairs[j].residual);
    goal = fmin(goal, pairs[j].threshold / 2);
  }
  PetscReal former = INFINITY, present = first;
  for (PetscInt cycle = 0;
       cycle < MOST_CYCLES && present > fmax(goal, first / mostGain) && present < former / 2;
       cycle++) {
    PetscCall(Cycle(e, expander->plan->power, norms));
    if (cycle) former = present;
    present = 0;
    for (PetscInt j = 0; j < e->T.width; j++) present = hypot(present, norms[j]);
  }
  *gained = present <= fmax(goal, first / 10);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSylvesterCorrect(BJDExpander *expander, PetscBool *gained)
{
  BJDContext *context = expander->problem->context;
  const BJDRitz *ritz = expander->ritz;
  PetscInt width = PetscMin(ritz->pending, ritz->measured);
  Equation e = {.A = expander->problem->A, .guards = &expander->guards, .least = INFINITY};
  BJDBlock *const blocks[] = {&e.T, &e.E, &e.W};

  PetscFunctionBegin;
  width += ritz->pairs[width - 1].part == 1;
  for (PetscInt j = 0; j < width; j++) e.least = fmin(e.least, cabs(ritz->pairs[j].value));
  e.S = BJDDensePart(expander->basis->HA, 0, 0, width, width);
  PetscCall(BJDDenseInvert(context, e.S, &e.inverse));
  PetscCall(BJDGuardsProject(e.guards, e.A, &e.ofGuards, NULL));
  for (int k = 0; k < 3; k++)
    PetscCall(BJDOperatorCreateOperand(e.A, BJDShape(e.A->space, width, PETSC_TRUE), blocks[k]));
  PetscCall(BJDBlockCopy(BJDColumns(*expander->R, 0, width), e.E));
  PetscCall(BJDBlockMix(0, NULL, NULL, e.T, NULL));
  PetscCall(Iterate(expander, &e, gained));
  if (*gained) PetscCall(BJDBasisAppendCopy(expander->basis, e.T));
  for (int k = 0; k < 3; k++) PetscCall(BJDBlockDestroy(blocks[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
