/* Other ways to put a problem to the solver, whose answers translate back to the plain one's. */
#include "generator.h"

enum { FIXED_EVERY = 7 };       /* rows, the first of which is a fixed unknown */
enum { MOST_ON_ONE_SIDE = 40 }; /* as in any question by count; more stay an interval */

static PetscBool AtRealEnd(const Problem *problem)
{
  return problem->which == BJD_SMALLEST_REAL || problem->which == BJD_LARGEST_REAL;
}

static PetscBool IsCoupled(const Problem *problem, PetscBool byMass)
{
  for (const Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++)
    if (e->row != e->column && ((e->a != 0 && !byMass) || e->b != 0)) return PETSC_TRUE;
  return PETSC_FALSE;
}

static PetscBool Suits(const Problem *problem, Phrasing phrasing)
{
  const PetscBool hermitian = IsHermitian(problem) && !problem->type;

  switch (phrasing) {
  case SHELL:
  case SHELL_WITH_DIAGONAL:
    return problem->seed / FAMILY_SEEDS <= 1 && problem->penalty == 0 && !problem->verify &&
           !problem->hidden && !problem->digits && problem->kind != SEMIDEFINITE &&
           problem->kind != GENERAL_PENCIL &&
           (AtRealEnd(problem) || problem->which == BJD_LARGEST_MAGNITUDE);
  case FIXED_UNKNOWNS:
    return problem->hasMass && IsCoupled(problem, PETSC_FALSE) && !problem->hidden;
  case BOTH_ENDS:
    return hermitian && AtRealEnd(problem) && problem->seed / FAMILY_SEEDS <= 1 &&
           problem->penalty == 0 && 2 * problem->nev <= problem->finite;
  case IMAGINARY_PARTS:
    return PetscDefined(USE_COMPLEX) && !IsHermitian(problem) && AtRealEnd(problem);
  default:
    return hermitian;
  }
}

void DrawPhrasing(Problem *problem)
{
  static const char *const words[] = {"",         "shell",     "shell with diagonal",
                                      "fixed",    "both ends", "imaginary parts",
                                      "one side", "interval"};
  const Phrasing phrasing = (Phrasing)Integer(problem, SHELL, INTERVAL);

  if (!Suits(problem, phrasing)) return;
  if (phrasing >= ONE_SIDE) DrawInterval(problem);
  if (phrasing >= ONE_SIDE && (!problem->hasInterval || problem->neverFactors)) return;
  if (phrasing == ONE_SIDE && problem->nev > MOST_ON_ONE_SIDE) return;
  if (phrasing == ONE_SIDE) problem->hasInterval = PETSC_FALSE;
  problem->phrasing = phrasing;
  Describe(problem, ", phrased as %s", words[phrasing]);
}

static PetscErrorCode Multiply(Mat shell, Vec x, Vec y)
{
  Mat matrix;

  PetscCall(MatShellGetContext(shell, &matrix));
  return MatMult(matrix, x, y);
}

/* Its argument is rounded to fewer bits, as in a lower precision. */
static PetscErrorCode MultiplyInexactly(Mat shell, Vec x, Vec y)
{
  PetscContainer container;
  PetscScalar *entries;
  const double *error;
  PetscInt rows;
  Vec rounded;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)shell, "error", (PetscObject *)&container));
  PetscCall(PetscContainerGetPointer(container, (void **)&error));
  PetscCall(VecDuplicate(x, &rounded));
  PetscCall(VecCopy(x, rounded));
  PetscCall(VecGetLocalSize(x, &rows));
  PetscCall(VecGetArray(rounded, &entries));
  for (double *part = (double *)entries; part < (double *)(entries + rows); part++) {
    const double step = ldexp(1, *part != 0 ? ilogb(*part) + ilogb(*error) + 1 : 0);
    if (step > 0) *part = step * round(*part / step);
  }
  PetscCall(VecRestoreArray(rounded, &entries));
  PetscCall(Multiply(shell, rounded, y));
  PetscCall(VecDestroy(&rounded));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MakeInexact(Mat shell, const double *error)
{
  PetscContainer container;

  PetscFunctionBegin;
  PetscCall(PetscContainerCreate(PETSC_COMM_WORLD, &container));
  PetscCall(PetscContainerSetPointer(container, (void *)error));
  PetscCall(PetscObjectCompose((PetscObject)shell, "error", (PetscObject)container));
  PetscCall(PetscContainerDestroy(&container));
  PetscCall(MatShellSetOperation(shell, MATOP_MULT, (void (*)(void))MultiplyInexactly));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetDiagonal(Mat shell, Vec diagonal)
{
  Mat matrix;

  PetscCall(MatShellGetContext(shell, &matrix));
  return MatGetDiagonal(matrix, diagonal);
}

static PetscErrorCode Hide(const Problem *problem, Mat *matrix)
{
  PetscInt rows;
  Mat shell;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(*matrix, &rows, NULL));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, rows, rows, problem->n, problem->n, *matrix, &shell));
  PetscCall(PetscObjectCompose((PetscObject)shell, "entries", (PetscObject)*matrix));
  PetscCall(MatShellSetOperation(shell, MATOP_MULT, (void (*)(void))Multiply));
  if (problem->productError > 0) PetscCall(MakeInexact(shell, &problem->productError));
  if (problem->phrasing == SHELL_WITH_DIAGONAL)
    PetscCall(MatShellSetOperation(shell, MATOP_GET_DIAGONAL, (void (*)(void))GetDiagonal));
  if (IsHermitian(problem)) PetscCall(MatSetOption(shell, MAT_HERMITIAN, PETSC_TRUE));
  PetscCall(MatDestroy(matrix));
  *matrix = shell;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt Spread(PetscInt row)
{
  return row + row / (FIXED_EVERY - 1) + 1;
}

PetscInt PhrasedRows(const Problem *problem)
{
  return problem->phrasing == FIXED_UNKNOWNS ? Spread(problem->n - 1) + 1 : problem->n;
}

static PetscErrorCode AssembleWithFixed(const Problem *problem, PetscBool mass, Mat *matrix)
{
  Problem wide = *problem;

  PetscFunctionBegin;
  wide.n = PhrasedRows(problem);
  PetscCall(PetscMalloc1(problem->entryCount + wide.n, &wide.entries));
  for (PetscInt k = 0; k < problem->entryCount; k++) {
    const Entry e = problem->entries[k];
    wide.entries[k] = (Entry){Spread(e.row), Spread(e.column), e.a, e.b};
  }
  for (PetscInt i = 0; i < wide.n; i += FIXED_EVERY)
    wide.entries[wide.entryCount++] = (Entry){i, i, 1 / wide.scaleA, 1 / wide.scaleB};
  PetscCall(Assemble(&wide, mass, matrix));
  PetscCall(PetscFree(wide.entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssemblePhrased(const Problem *problem, PetscBool mass, Mat *matrix)
{
  Problem posed;

  PetscFunctionBegin;
  PetscCall(CopyInUnits(problem, &posed));
  PetscCall(
      (problem->phrasing == FIXED_UNKNOWNS ? AssembleWithFixed : Assemble)(&posed, mass, matrix));
  PetscCall(PetscFree(posed.entries));
  if (IsShell(problem) && !(mass && problem->hidden == HIDDEN_A)) PetscCall(Hide(problem, matrix));
  if (problem->phrasing == IMAGINARY_PARTS && !mass) PetscCall(MatScale(*matrix, (PetscScalar)I));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AskPhrased(const Problem *problem, BJD bjd)
{
  const PetscBool above =
      isinf(problem->interval[1]) || (!isinf(problem->interval[0]) && problem->nev % 2);

  PetscFunctionBegin;
  if (problem->productError > 0) PetscCall(BJDSetProductError(bjd, problem->productError));
  if (problem->phrasing == FIXED_UNKNOWNS && !IsCoupled(problem, PETSC_TRUE)) {
    PetscCall(BJDSetFixed(bjd, BJD_FIXED_ASIDE));
  } else if (problem->phrasing == BOTH_ENDS) {
    PetscCall(BJDSetDimensions(bjd, 2 * problem->nev, PETSC_DEFAULT, PETSC_DEFAULT));
    PetscCall(BJDSetWhichEigenpairs(bjd, BJD_BOTH_ENDS));
  } else if (problem->phrasing == IMAGINARY_PARTS) {
    PetscCall(BJDSetWhichEigenpairs(
        bjd, problem->which == BJD_SMALLEST_REAL ? BJD_SMALLEST_IMAGINARY : BJD_LARGEST_IMAGINARY));
  } else if (problem->phrasing == ONE_SIDE) {
    PetscCall(BJDSetWhichEigenpairs(bjd, above ? BJD_ABOVE_TARGET : BJD_BELOW_TARGET));
    PetscCall(BJDSetTarget(bjd, problem->interval[!above] * (problem->scaleA / problem->scaleB)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TranslateAnswer(const Problem *problem, Answer *answer, char fault[FAULT_SIZE])
{
  const PetscInt rows = PhrasedRows(problem);

  PetscFunctionBegin;
  for (PetscInt j = 0; j < answer->count && problem->phrasing == IMAGINARY_PARTS; j++)
    answer->values[j] *= -I;
  for (PetscInt j = 0; j < answer->count && problem->phrasing == FIXED_UNKNOWNS; j++) {
    for (PetscInt i = 0; i < rows; i += FIXED_EVERY)
      Require(answer->vectors[j * rows + i] == 0, fault, "vector %d moves a fixed unknown", (int)j);
    for (PetscInt i = 0; i < problem->n; i++)
      answer->vectors[j * problem->n + i] = answer->vectors[j * rows + Spread(i)];
  }
  PetscCall(RestoreUnits(problem, answer, fault));
  if (problem->phrasing == BOTH_ENDS || problem->phrasing == ONE_SIDE)
    PetscCall(SortAnswer(problem, answer));
  if (problem->phrasing == BOTH_ENDS) PetscCall(JudgeNormalization(problem, answer, fault));
  if (problem->phrasing == BOTH_ENDS) answer->count /= 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}
