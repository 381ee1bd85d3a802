/* New directions for the search: sets up the correction equations and has them solved. */
#include "solver/inner.h"
#include "solver/search.h"

PetscErrorCode BJDCorrectionApply(const BJDCorrection *equation, BJDBlock x,
                                  const BJDComplex ofProduct[], const BJDComplex ofY[], BJDBlock y)
{
  BJDComplex ofX[BJD_MAX_WIDTH];
  BJDBlock Bx;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < x.width; j++) ofX[j] = -equation->shifts[j] * ofProduct[j];
  PetscCall(BJDOperatorStep(
      equation->A,
      &(BJDStep){
          .x = x, .y = y, .ofProduct = ofProduct, .ofX = equation->B ? NULL : ofX, .ofY = ofY}));
  if (!equation->B) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreateLike(x, &Bx));
  PetscCall(BJDOperatorApply(equation->B, x, Bx));
  PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{y, NULL}, {Bx, ofX}}, NULL, y, NULL));
  PetscCall(BJDBlockDestroy(&Bx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An early Ritz value as the shift would pull the search towards whatever lies near it. So the
   shift stays on the wanted side by the value's uncertainty, and goes no further than the pole. */
static BJDComplex ChooseShift(const BJDSearch *search, const BJDPair *pair)
{
  const BJDProblem *problem = &search->problem;
  const BJDMethod *method = &search->method;
  const BJDPair *best = search->pairs + search->locked;
  const BJDComplex outward = BJDProblemOutward(problem, pair->value);
  PetscReal step = BJDUncertainty(pair);

  if (problem->which == BJD_TARGET_MAGNITUDE) {
    const PetscBool settled =
        (PetscBool)(search->pending && step < 0.05 * cabs(pair->value - problem->target));
    return settled ? pair->value : problem->target;
  }
  /* The probe must favour whatever lies further out than its own best value. */
  if (!search->pending) {
    PetscReal front = pair->rank;
    for (PetscInt j = search->deflated; j < search->locked; j++)
      front = PetscMin(front, search->pairs[j].rank);
    if (problem->hermitian && method->hasPole && !method->K.factor)
      front = PetscMin(front, BJDProblemRank(problem, method->pole));
    if (method->K.factor) front = PetscMin(pair->rank, BJDProblemRank(problem, method->pole));
    return pair->value + outward * (pair->rank - front);
  }
  if (method->hasPole) {
    const PetscReal lead = creal(conj(outward) * (method->pole - best->value));
    if (lead > 0) step = PetscMin(step, lead + pair->rank - best->rank);
  }
  return pair->value + outward * step;
}

/* The equation is only as good as its shift, so an exact solution would be wasted. */
static PetscReal ChooseReduction(const BJDSearch *search, PetscInt j)
{
  const BJDPair *pair = &search->pairs[search->locked + j];
  const PetscReal needed = 0.2 * pair->threshold / pair->residual;

  if (j >= PetscMax(search->pending, 1) + (pair->part == 2) || needed >= 0.2) return 1;
  return PetscMax(needed, search->method.K.factor ? 1e-2 : 2e-2);
}

/* Orders the residuals for the inner solver: first the conjugate pairs, each as the real and
   imaginary part of its eigenvector's residual, then the real columns, padded to an even count. */
static PetscErrorCode ArrangeResiduals(BJDSearch *search, BJDCorrection *equation, BJDBlock *r)
{
  const BJDPair *pairs = search->pairs + search->locked;
  PetscInt couples = 0;
  BJDBlock arranged = search->R;
  BJDDense order;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < search->window; j++) couples += pairs[j].part == 1;
  const PetscInt width = search->window + (couples ? search->window % 2 : 0);
  PetscCall(BJDDenseCreate(&search->space->context->arena, search->window, width, &order));
  equation->reductions[width - 1] = 1;
  for (PetscInt j = 0, nextCouple = 0, nextReal = 2 * couples; j < search->window; j++) {
    const PetscInt part = pairs[j].part, to = part ? nextCouple++ : nextReal++;
    const BJDPair *pair = part == 2 ? &pairs[j - 1] : &pairs[j];
    equation->shifts[to] = ChooseShift(search, pair);
    equation->reductions[to] = ChooseReduction(search, j);
    BJD_AT(order, j, to) = 1;
    if (part == 2 && cimag(pair->slope) != 0) {
      BJD_AT(order, j, to - 1) = creal(pair->slope);
      BJD_AT(order, j, to) = cimag(pair->slope);
    }
  }
  if (couples) {
    PetscCall(BJDBlockCreate(search->space, width, PETSC_FALSE, &arranged));
    PetscCall(BJDBlockCombine(search->R, order, arranged));
    PetscCall(BJDBlockDestroy(&search->R));
  }
  search->R = (BJDBlock){0};
  *r = arranged;
  if (arranged.single != search->method.single) {
    PetscCall(BJDBlockCreate(search->space, width, search->method.single, r));
    PetscCall(BJDBlockCopy(arranged, *r));
    PetscCall(BJDBlockDestroy(&arranged));
  }
  r->pairs = couples;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Projects against the locked columns and `active` more. */
static PetscErrorCode UpdateProjector(BJDSearch *search, PetscInt active, PetscBool single)
{
  const PetscInt end = search->locked + active;
  const BJDBlock P = BJDColumns(BJDSearchMass(search), 0, end);
  const BJDBlock E = search->problem.hermitian ? P : BJDColumns(search->V, 0, end);

  return BJDProjectorUpdate(&search->method.projector, &search->method.K, P, E,
                            (PetscBool)!search->problem.B, search->locked, single);
}

/* For a singular B the factors are those of B - A / s, with s far beyond the finite eigenvalues.
   (B - A / s)^-1 B then keeps their eigenvectors, and wipes out those of the infinite ones. It
   comes after a projection on the basis, which would otherwise magnify what is left of those. */
static PetscErrorCode KeepFinitePart(BJDSearch *search, BJDBlock x)
{
  const BJDBlock V = BJDColumns(search->V, 0, search->size);
  BJDBlock image;

  PetscFunctionBegin;
  if (!search->problem.singularB || !search->method.inverseB.factor)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(
      BJDBlockProjectOut(V, search->problem.hermitian ? BJDColumns(search->BV, 0, V.width) : V, x));
  PetscCall(BJDBlockCreateLike(x, &image));
  PetscCall(BJDOperatorApply(search->problem.B, x, image));
  PetscCall(BJDPreconditionerApply(&search->method.inverseB, image, x));
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CorrectByKrylovSolver(BJDSearch *search)
{
  BJDMethod *method = &search->method;
  BJDCorrection equation = {.A = search->problem.A,
                            .B = search->problem.B,
                            .projector = &method->projector,
                            .maxSteps = method->innerSteps};
  BJDBlock r, t, room;

  PetscFunctionBegin;
  PetscCall(UpdateProjector(search, search->window, method->single));
  PetscCall(ArrangeResiduals(search, &equation, &r));
  PetscCall(BJDSearchReserve(search, r.width, &room));
  t = room;
  if (r.pairs) PetscCall(BJDBlockCreateLike(r, &t));
  PetscCall(method->inner == BJD_INNER_MINRES ? BJDMinres(&equation, r, t)
                                              : BJDGmres(&equation, r, t));
  if (r.pairs) {
    PetscCall(BJDBlockCopy(BJDColumns(t, 0, search->window), BJDColumns(room, 0, search->window)));
    PetscCall(BJDBlockDestroy(&t));
  }
  PetscCall(BJDBlockDestroy(&r));
  method->brokeDown = equation.indefinite;
  if (!equation.reached)
    method->innerSteps =
        PetscMin(method->innerSteps + method->innerSteps / 2, method->maxInnerSteps);
  PetscCall(KeepFinitePart(search, BJDColumns(room, 0, search->window)));
  PetscCall(BJDSearchAppend(search, search->window));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Orthogonalization in a singular B hands each vector's share of the null space on to the next,
   magnified. Only the 2-norm shows it: a column far longer than the first ones consists of little
   else. */
static PetscErrorCode WatchNullSpace(BJDSearch *search, PetscInt begin, PetscReal *usualNorm)
{
  const BJDBlock added = BJDColumns(search->V, begin, search->size);
  PetscReal norms[BJD_MAX_WIDTH], largest = 0;

  PetscFunctionBegin;
  if (!search->problem.singularB || !search->problem.hermitian || !added.width)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockNorms(added, NULL, norms));
  for (PetscInt j = 0; j < added.width; j++) largest = PetscMax(largest, norms[j]);
  if (*usualNorm == 0) *usualNorm = largest;
  if (largest > 1e5 * *usualNorm) search->method.impure = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a fixed pole, K^-1 r is never the Ritz vector itself, so only the locked columns need to be
   projected out. With an exact factorization this builds a shift-and-invert Krylov space. */
static PetscErrorCode CorrectByDavidson(BJDSearch *search)
{
  BJDMethod *method = &search->method;
  PetscInt begin = search->size;
  PetscReal usualNorm = 0;
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDSearchReserve(search, search->window, &room));
  PetscCall(BJDBlockCopy(search->R, room));
  if (!BJDPreconditionerIsIdentity(&method->K)) {
    PetscCall(UpdateProjector(search, 0, PETSC_FALSE));
    PetscCall(BJDProjectorApply(&method->projector, room, room));
  }
  if (!method->K.factor || search->problem.hermitian) PetscCall(KeepFinitePart(search, room));
  PetscCall(BJDSearchAppend(search, search->window));
  for (PetscInt step = 0; step < method->krylovSteps && begin < search->size && !method->impure &&
                          2 * search->size - begin - search->locked <= method->maxActive;
       step++) {
    const PetscInt end = search->size;
    PetscCall(BJDSearchReserve(search, end - begin, &room));
    PetscCall(BJDBlockCopy(BJDColumns(BJDSearchMass(search), begin, end), room));
    PetscCall(BJDProjectorApply(&method->projector, room, room));
    PetscCall(KeepFinitePart(search, room));
    PetscCall(BJDSearchAppend(search, room.width));
    PetscCall(WatchNullSpace(search, end, &usualNorm));
    begin = end;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchSeedArnoldi(BJDSearch *search)
{
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDSearchReserve(search, 1, &room));
  PetscCall(BJDBlockRandom(room));
  /* Constraints give chains of two infinite eigenvectors, and more than one pass takes care of
   * rounding. */
  for (PetscInt pass = 0; pass < 3; pass++) PetscCall(KeepFinitePart(search, room));
  PetscCall(BJDSearchAppend(search, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends B^-1 times the vector. */
static PetscErrorCode ArnoldiStep(BJDSearch *search, BJDBlock vector)
{
  BJDBlock room;

  PetscFunctionBegin;
  PetscCall(BJDSearchReserve(search, 1, &room));
  PetscCall(BJDPreconditionerApply(&search->method.inverseB, vector, room));
  PetscCall(KeepFinitePart(search, room));
  PetscCall(BJDSearchAppend(search, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The residuals of an Arnoldi space are all parallel, and the largest has the least noise. */
PetscErrorCode BJDSearchExpandArnoldi(BJDSearch *search, PetscInt maxActive)
{
  PetscInt before = search->size - 1, largest = 0;
  PetscReal norms[BJD_MAX_WIDTH];

  PetscFunctionBegin;
  if (search->window) {
    PetscCall(BJDBlockNorms(search->R, NULL, norms));
    for (PetscInt j = 1; j < search->window; j++)
      if (norms[j] > norms[largest]) largest = j;
    before = search->size;
    PetscCall(ArnoldiStep(search, BJDColumns(search->R, largest, largest + 1)));
  }
  while (search->size > PetscMax(before, search->locked) &&
         search->size - search->locked < maxActive) {
    before = search->size;
    PetscCall(ArnoldiStep(search, BJDColumns(search->AV, before - 1, before)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a matrix with some huge rows, a plain random vector would bring in errors as huge. K^-1 B
   damps those rows, and removes what a singular B cannot see. */
static PetscErrorCode Smooth(BJDSearch *search, BJDBlock vectors)
{
  BJDPreconditioner *K = &search->method.K;
  const PetscInt times = K->factor && search->problem.singularB ? 2 : 1;
  PetscInt width;
  BJDBlock image;

  PetscFunctionBegin;
  if (BJDPreconditionerIsIdentity(K) || !(K->factor || search->graded))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDBlockCreateLike(vectors, &image));
  PetscCall(UpdateProjector(search, 0, PETSC_FALSE));
  for (PetscInt k = 0; k < times; k++) {
    if (k) PetscCall(BJDBlockOrthonormalize(vectors, 0, NULL, NULL, &width));
    PetscCall(BJDOperatorApply(K->factor ? search->problem.B : NULL, vectors, image));
    PetscCall(BJDProjectorApply(&search->method.projector, image, vectors));
  }
  PetscCall(BJDBlockDestroy(&image));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces each Ritz vector by x - K^-1 (A - value B) x, a multiple of K^-1 B x. That takes out its
 * share of the null space of B, which a B-orthonormal basis does not see, and which grows from
 * rounding errors. */
static PetscErrorCode Purify(BJDSearch *search)
{
  BJDMethod *method = &search->method;
  const double *mask = method->K.mask;
  BJDComplex shifts[BJD_MAX_WIDTH], ofX[BJD_MAX_WIDTH], ofR[BJD_MAX_WIDTH];

  PetscFunctionBegin;
  method->K.mask = NULL;
  PetscCall(UpdateProjector(search, 0, PETSC_FALSE));
  search->size = search->locked + search->ritz;
  for (PetscInt begin = search->locked, end; begin < search->size; begin = end) {
    end = BJDBlockRunEnd(search->V, begin, search->size);
    const BJDBlock x = BJDColumns(search->V, begin, end), r = BJDColumns(search->AV, begin, end);
    for (PetscInt j = 0; j < x.width; j++) {
      const BJDPair *pair = &search->pairs[begin + j];
      /* At the pole that difference would cancel, and K^-1 B x itself is accurate. */
      const PetscBool plain = (PetscBool)(!isfinite(pair->rank) ||
                                          cabs(pair->value - method->pole) <
                                              10 * BJDProblemHair(&search->problem, method->pole));
      ofX[j] = !plain;
      shifts[j] = plain ? 1 : -BJDScalarFromComplex(pair->value);
      ofR[j] = -BJDProblemSide(&search->problem, method->pole);
    }
    const BJDBlockTerm residual[] = {{r, ofX},
                                     {BJDColumns(BJDSearchMass(search), begin, end), shifts}};
    PetscCall(BJDBlockMix(2, residual, NULL, r, NULL));
    PetscCall(BJDProjectorApply(&method->projector, r, r));
    PetscCall(BJDBlockMix(2, (BJDBlockTerm[]){{x, ofX}, {r, ofR}}, NULL, x, NULL));
  }
  method->K.mask = mask;
  method->purifies = PETSC_FALSE;
  PetscCall(BJDSearchRefresh(search, search->locked));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchExpandRandom(BJDSearch *search, PetscInt width)
{
  const PetscInt before = search->size;
  BJDBlock room;

  PetscFunctionBegin;
  width = PetscMin(width, BJDSearchRoom(search));
  if (width <= 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (search->method.krylov) {
    PetscCall(BJDSearchSeedArnoldi(search));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (BJDUsesInterval(&search->method) || search->method.filtersStart) {
    PetscCall(BJDChebyshevStart(search, width));
    if (search->size == before + width) PetscFunctionReturn(PETSC_SUCCESS);
    width -= search->size - before;
  }
  PetscCall(BJDSearchReserve(search, width, &room));
  PetscCall(BJDBlockRandom(room));
  PetscCall(Smooth(search, room));
  PetscCall(KeepFinitePart(search, room));
  PetscCall(BJDSearchAppend(search, width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSearchExpand(BJDSearch *search)
{
  const BJDMethod *method = &search->method;
  const PetscInt before = search->size, active = search->size - search->locked;

  PetscFunctionBegin;
  if (method->purifies || BJDSearchSpansAll(search)) {
    PetscCall(method->purifies ? Purify(search) : BJDSearchRefresh(search, search->locked));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (method->krylov) {
    if (!search->window) PetscCall(BJDSearchExpandRandom(search, 1));
    PetscCall(BJDSearchExpandArnoldi(search, PetscMax(method->maxActive, active + 2)));
  } else if (search->window) {
    if (method->inner == BJD_INNER_CHEBYSHEV) PetscCall(BJDChebyshevCorrect(search));
    else if (method->inner == BJD_INNER_DAVIDSON) PetscCall(CorrectByDavidson(search));
    else PetscCall(CorrectByKrylovSolver(search));
  }
  /* Nothing new, or too few vectors to fill a window: the space was (nearly) invariant. */
  const PetscInt lacking = PetscMin(method->blockSize, search->pending + method->guards) -
                           (search->size - search->locked);
  if (search->size == before || (lacking > 0 && !method->krylov))
    PetscCall(BJDSearchExpandRandom(search, PetscMax(lacking, 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
