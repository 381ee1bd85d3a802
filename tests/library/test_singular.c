/* Generated rectangular matrices with known singular values. -first N and -count N pick the seeds,
   and -seed N one of them. */
#include "trial.h"

typedef enum { EVEN, GRADED, DEFICIENT, COPIES, SPECTRA } Spectrum;
typedef enum { AS_SPARSE, AS_DENSE, AS_SHELL, FORMS } Form;

typedef struct {
  Problem draws;
  PetscInt rows, columns, count;
  PetscScalar *entries; /* by rows */
  double *values;       /* descending */
  double norm, tol;
  PetscBool smallest, centers;
  Form form;
} Rectangle;

#define ENTRY(r, i, j) ((r)->entries[(size_t)(i) * (size_t)(r)->columns + (size_t)(j)])

static int Descending(const void *a, const void *b)
{
  return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* What is special about a spectrum lies at its wanted end. */
static void DrawValues(Rectangle *r, PetscInt n)
{
  static const char *const names[] = {"even", "graded", "deficient", "with copies"};
  const Spectrum spectrum = (Spectrum)Integer(&r->draws, EVEN, SPECTRA - 1);
  const PetscInt special = Integer(&r->draws, 1, PetscMin(n, 2 * r->count));
  const double orders = Uniform(&r->draws, 2, 14), copy = LogUniform(&r->draws, 1e-6, 0.1);

  for (PetscInt j = 0; j < n; j++) {
    const double place = (double)j / (double)special;
    r->values[j] = Uniform(&r->draws, 0.1, 1);
    if (spectrum == GRADED && r->smallest && j < special)
      r->values[j] = pow(10, -orders * (1 - place));
    if (spectrum == GRADED && !r->smallest) r->values[j] *= pow(10, -orders * fmin(place, 1));
    if (spectrum == DEFICIENT && (j < special) == r->smallest) r->values[j] = 0;
    if (spectrum == COPIES && j < special) r->values[j] = r->smallest ? copy : 1 + 10 * copy;
  }
  qsort(r->values, (size_t)n, sizeof *r->values, Descending);
  Describe(&r->draws, ", %s by %d", names[spectrum], (int)special);
}

/* Plane rotations of the first so many lines, each with one at most `reach` further on. */
static void RotateLines(Rectangle *r, PetscBool rows, PetscInt lines, PetscInt reach)
{
  for (PetscInt i = 0; i + 1 < lines; i += 1 + (reach < lines)) {
    const PetscInt j = Integer(&r->draws, i + 1, PetscMin(i + reach, lines - 1));
    const double angle = Uniform(&r->draws, 0, 6), c = cos(angle);
    const PetscScalar s = sin(angle) * Phase(&r->draws);
    for (PetscInt k = 0; k < (rows ? r->columns : r->rows); k++) {
      PetscScalar *x = rows ? &ENTRY(r, i, k) : &ENTRY(r, k, i);
      PetscScalar *y = rows ? &ENTRY(r, j, k) : &ENTRY(r, k, j), former = *x;
      *x = c * former + s * *y, *y = c * *y - PetscConj(s) * former;
    }
  }
}

/* The last row is empty, so a reflection of it onto the constant leaves each column the mean 0. */
static void AddMeans(Rectangle *r)
{
  const double root = sqrt((double)r->rows), size = LogUniform(&r->draws, 0.1, 1e3);

  for (PetscInt j = 0; j < r->columns; j++) {
    const double mean = Uniform(&r->draws, -size, size) / root;
    PetscScalar sum = 0;
    for (PetscInt i = 0; i < r->rows; i++) sum += ENTRY(r, i, j);
    for (PetscInt i = 0; i < r->rows; i++)
      ENTRY(r, i, j) += mean - sum / (root + 1) * (1 / root + (i == r->rows - 1));
    r->norm = hypot(r->norm, root * mean);
  }
}

static PetscErrorCode Draw(PetscInt seed, Rectangle *r)
{
  static const char *const forms[] = {"sparse", "dense", "a shell"};
  Problem *draws = &r->draws;

  PetscFunctionBegin;
  *r = (Rectangle){.draws.seed = (uint32_t)seed};
  r->form = (Form)Integer(draws, AS_SPARSE, FORMS - 1);
  /* Beyond 1,500 the whole short side is no way out. */
  const PetscBool large = r->form == AS_SPARSE && Chance(draws, 0.5);
  const PetscInt n = large ? Integer(draws, 1501, 1600) : (PetscInt)LogUniform(draws, 1, 300);
  const PetscInt m = n + (Chance(draws, 0.2) ? 0 : Integer(draws, 1, large ? 300 : 1000));
  const PetscBool wide = Chance(draws, 0.4);
  r->rows = wide ? n : m, r->columns = wide ? m : n;
  r->count = Integer(draws, 1, PetscMin(n, 12));
  r->smallest = Chance(draws, 0.4);
  r->centers = !large && r->rows > 1 && Chance(draws, 0.3);
  r->tol = Chance(draws, 0.3) ? 1e-15 : LogUniform(draws, 1e-13, 1e-5);
  Describe(draws, "%d x %d, %s%s, the %d %s to %.0e", (int)r->rows, (int)r->columns, forms[r->form],
           r->centers ? " and centred" : "", (int)r->count, r->smallest ? "smallest" : "largest",
           r->tol);
  PetscCall(PetscCalloc2((size_t)m * (size_t)n, &r->entries, n, &r->values));
  const PetscInt lines = r->rows - r->centers;
  DrawValues(r, PetscMin(n, lines));
  for (PetscInt j = 0; j < n; j++) ENTRY(r, j, j) = r->values[j];
  r->norm = r->values[0];
  for (int layer = 0; layer < (r->form == AS_DENSE ? 8 : 3); layer++) {
    RotateLines(r, PETSC_TRUE, lines, large ? 9 : lines);
    RotateLines(r, PETSC_FALSE, r->columns, large ? 9 : r->columns);
  }
  /* A shell that is nothing but means leaves no digit. */
  if (r->centers && (r->norm > 0 || r->form != AS_SHELL)) AddMeans(r);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyShell(Mat shell, Vec x, Vec y)
{
  Mat matrix;

  PetscCall(MatShellGetContext(shell, &matrix));
  return MatMult(matrix, x, y);
}

static PetscErrorCode MultiplyShellTransposed(Mat shell, Vec x, Vec y)
{
  Mat matrix;

  PetscCall(MatShellGetContext(shell, &matrix));
  return MatMultTranspose(matrix, x, y);
}

/* *posed is a reference to the matrix, or a shell on it. */
static PetscErrorCode Build(const Rectangle *r, Mat *matrix, Mat *posed)
{
  PetscInt first, end, rows, columns;

  PetscFunctionBegin;
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, r->rows, r->columns, NULL,
                           matrix));
  PetscCall(MatGetOwnershipRange(*matrix, &first, &end));
  PetscCall(MatGetLocalSize(*matrix, &rows, &columns));
  if (r->form != AS_DENSE) {
    PetscCall(MatDestroy(matrix));
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, rows, columns, r->rows, r->columns, columns, NULL,
                           r->columns - columns, NULL, matrix));
  }
  for (PetscInt i = first; i < end; i++)
    for (PetscInt j = 0; j < r->columns; j++)
      if (ENTRY(r, i, j) != 0) PetscCall(MatSetValue(*matrix, i, j, ENTRY(r, i, j), INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
  *posed = *matrix;
  if (r->form != AS_SHELL) PetscFunctionReturn(PetscObjectReference((PetscObject)*posed));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, rows, columns, r->rows, r->columns, *matrix, posed));
  PetscCall(MatShellSetOperation(*posed, MATOP_MULT, (void (*)(void))MultiplyShell));
  PetscCall(
      MatShellSetOperation(*posed, MATOP_MULT_TRANSPOSE, (void (*)(void))MultiplyShellTransposed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Centre(const Rectangle *r, Vec u)
{
  PetscScalar sum;

  PetscCall(VecSum(u, &sum));
  return r->centers ? VecShift(u, -sum / (double)r->rows) : PETSC_SUCCESS;
}

static PetscErrorCode MeasureResidual(const Rectangle *r, Mat A, PetscScalar value, Vec u, Vec v,
                                      PetscReal *residual)
{
  PetscReal norms[2];
  Vec image, back;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &back, &image));
  PetscCall(MatMult(A, v, image));
  PetscCall(Centre(r, image));
  PetscCall(VecAXPY(image, -value, u));
  PetscCall(VecNorm(image, NORM_2, &norms[0]));
  PetscCall(VecCopy(u, image));
  PetscCall(Centre(r, image));
  PetscCall(MatMultHermitianTranspose(A, image, back));
  PetscCall(VecAXPY(back, -value, v));
  PetscCall(VecNorm(back, NORM_2, &norms[1]));
  *residual = fmax(norms[0], norms[1]);
  PetscCall(VecDestroy(&image));
  PetscCall(VecDestroy(&back));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode JudgeTriplets(const Rectangle *r, Mat A, BJD bjd, char fault[FAULT_SIZE])
{
  const PetscInt n = PetscMin(r->rows, r->columns);
  Vec *sides[2];

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(r->count, &sides[0], r->count, &sides[1]));
  for (PetscInt i = 0; i < r->count; i++) {
    const double exact = r->values[r->smallest ? n - 1 - i : i];
    const double allowed = r->tol * exact + 4 * ROUNDING * r->norm;
    PetscScalar value, dot;
    PetscReal residual = 0;
    PetscCall(MatCreateVecs(A, &sides[1][i], &sides[0][i]));
    PetscCall(BJDGetEigenpair(bjd, i, &value, NULL, sides[1][i], NULL));
    PetscCall(BJDGetLeftVector(bjd, i, sides[0][i], NULL));
    PetscCall(MeasureResidual(r, A, value, sides[0][i], sides[1][i], &residual));
    Require(PetscAbsScalar(value - exact) <= allowed, fault, "value %d is %.17g for %.17g", (int)i,
            PetscRealPart(value), exact);
    Require(residual <= allowed, fault, "residual %d is %.3g, above %.3g", (int)i, residual,
            allowed);
    for (PetscInt k = 0; k < 2 * (i + 1); k++) {
      PetscCall(VecDot(sides[k % 2][i], sides[k % 2][k / 2], &dot));
      Require(PetscAbsScalar(dot - (k / 2 == i)) <= 1e-12, fault,
              "vectors %d and %d have the product %.3g", (int)i, (int)k / 2, PetscAbsScalar(dot));
    }
  }
  for (PetscInt k = 0; k < 2 * r->count; k++) PetscCall(VecDestroy(&sides[k % 2][k / 2]));
  PetscCall(PetscFree2(sides[0], sides[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Try(PetscInt seed)
{
  char fault[FAULT_SIZE] = "";
  const BJDSummary *summary;
  Mat matrix, posed;
  Rectangle r;
  BJD bjd;

  PetscFunctionBegin;
  PetscCall(Draw(seed, &r));
  PetscCall(Build(&r, &matrix, &posed));
  PetscCall(BJDCreate(PETSC_COMM_WORLD, &bjd));
  PetscCall(BJDSetSVD(bjd, PETSC_TRUE, r.centers));
  PetscCall(BJDSetOperators(bjd, posed, NULL));
  PetscCall(BJDSetDimensions(bjd, r.count, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(BJDSetTolerances(bjd, r.tol, PETSC_DEFAULT));
  if (r.smallest) PetscCall(BJDSetWhichEigenpairs(bjd, BJD_SMALLEST_MAGNITUDE));
  PetscCall(BJDSetFromOptions(bjd));
  PetscCall(BJDSolve(bjd));
  PetscCall(BJDGetSummary(bjd, &summary));
  Require(!strcmp(summary->reason, "converged"), fault, "it ends by %s", summary->reason);
  Require(strcmp(summary->certificate, "none") != 0, fault, "it is unchecked");
  if (!*fault) PetscCall(JudgeTriplets(&r, matrix, bjd, fault));
  Expect(!*fault, "seed %d, %s: %s", (int)seed, r.draws.description, fault);
  PetscCall(BJDDestroy(&bjd));
  PetscCall(MatDestroy(&posed));
  PetscCall(MatDestroy(&matrix));
  PetscCall(PetscFree2(r.entries, r.values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Generated(void)
{
  PetscInt count = 30, first = count * (PetscGlobalSize - 1);
  PetscBool one;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-first", &first, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-count", &count, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seed", &first, &one));
  for (PetscInt seed = first; seed < first + (one ? 1 : count); seed++) PetscCall(Try(seed));
  if (!one) PetscCall(Try(274)); /* a whole side that is graded over 12 orders */
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return RunTests(argc, argv, (Test[]){{"generated", Generated}, {0}});
}
