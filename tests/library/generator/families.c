/* Standard problems: given spectra in a rotated basis, grids with closed forms, and random matrices
   whose eigenvalues come from LAPACK. */
#include "generator.h"

/* A = 0 and B = I, with room for the rows that transforms append. */
static PetscErrorCode Allocate(Problem *problem, PetscInt n)
{
  const size_t capacity = n + n / 4 + 16;

  PetscFunctionBegin;
  problem->n = problem->finite = n;
  problem->capacity = (PetscInt)capacity;
  PetscCall(PetscCalloc2(capacity * capacity, &problem->A, capacity * capacity, &problem->B));
  PetscCall(PetscCalloc1(capacity, &problem->values));
  for (PetscInt i = 0; i < n; i++) AT(problem, B, i, i) = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { SPREAD, CLUSTERS, MULTIPLE, DEFICIENT, GRADED } Spectrum;

static Complex DrawValue(Problem *problem, PetscBool isComplex, PetscBool positive)
{
  const double real = Uniform(problem, positive ? 0.01 : -1, 1);
  return real + (isComplex && Chance(problem, 0.7) ? I * Uniform(problem, -1, 1) : 0);
}

/* Appends a value to a block diagonal matrix; a real one also gets the conjugate. */
static void Place(Problem *problem, Complex value, PetscInt *next)
{
  const PetscInt i = (*next)++;
  const PetscBool pair = (PetscBool)(!PetscDefined(USE_COMPLEX) && cimag(value) != 0);

  problem->values[i] = AT(problem, A, i, i) = (PetscScalar)value;
  if (!pair || *next == problem->n) return;
  (*next)++;
  problem->values[i] = value;
  problem->values[i + 1] = conj(value);
  AT(problem, A, i + 1, i + 1) = creal(value);
  AT(problem, A, i, i + 1) = cimag(value);
  AT(problem, A, i + 1, i) = -cimag(value);
}

static PetscErrorCode GivenSpectrum(Problem *problem, PetscInt n, Spectrum spectrum)
{
  static const char *const names[] = {"spread", "clusters", "multiple", "deficient", "graded"};
  const PetscBool isComplex = (PetscBool)(!IsHermitian(problem) && Chance(problem, 0.6));
  const PetscBool positive = Chance(problem, 0.5);
  const double width = spectrum == CLUSTERS ? LogUniform(problem, 1e-12, 1e-3) : 0;
  const double range = LogUniform(problem, 1e3, 1e12);
  const PetscInt group =
      (PetscInt)LogUniform(problem, 2, spectrum == CLUSTERS ? 30 : (double)n + 3);
  const PetscInt zeros = Chance(problem, 0.5) ? PetscMin(group - 1, n) : PetscMax(n - group, 1);
  PetscInt next = 0;

  PetscFunctionBegin;
  PetscCall(Allocate(problem, n));
  Describe(problem, "%s%s%s", isComplex ? "complex " : "", positive ? "positive " : "",
           names[spectrum]);
  if (spectrum == CLUSTERS) Describe(problem, " of width %.0e", width);
  if (spectrum == CLUSTERS || spectrum == MULTIPLE) Describe(problem, " up to %d", (int)group);
  if (spectrum == DEFICIENT) Describe(problem, " by %d", (int)zeros);
  if (spectrum == GRADED) Describe(problem, " over %.0e", range);
  while (spectrum == DEFICIENT && next < zeros) Place(problem, 0, &next);
  while (next < n) {
    Complex value = DrawValue(problem, isComplex, positive);
    if (spectrum == GRADED) value /= cabs(value) * LogUniform(problem, 1, range);
    PetscInt copies = spectrum == CLUSTERS || spectrum == MULTIPLE ? Integer(problem, 1, group) : 1;
    while (copies-- && next < n) Place(problem, value + width * Uniform(problem, -1, 1), &next);
  }
  PetscCall(Rotate(problem, Chance(problem, 0.05)
                                ? 0
                                : 2 + (problem->kind == HERMITIAN && Chance(problem, 0.5))));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { DIRICHLET, NEUMANN, PERIODIC } Boundary;

/* Adds the stencil (lower, 2, upper) along one axis, whose points are `stride` rows apart. */
static void AddAxis(Problem *problem, PetscInt size, PetscInt stride, Boundary boundary,
                    double lower, double upper)
{
  for (PetscInt i = 0; i < problem->n; i++) {
    const PetscInt k = i / stride % size, wrap = (size - 1) * stride;
    const double angle = M_PI * (double)k / (double)size;
    AT(problem, A, i, i) += 2;
    if (k > 0) AT(problem, A, i, i - stride) += lower;
    else if (boundary != DIRICHLET) AT(problem, A, i, boundary == NEUMANN ? i : i + wrap) += lower;
    if (k < size - 1) AT(problem, A, i, i + stride) += upper;
    else if (boundary != DIRICHLET) AT(problem, A, i, boundary == NEUMANN ? i : i - wrap) += upper;
    if (boundary == DIRICHLET)
      problem->values[i] +=
          2 + 2 * csqrt(lower * upper) * cos(M_PI * (double)(k + 1) / (double)(size + 1));
    else if (boundary == NEUMANN) problem->values[i] += 2 - 2 * cos(angle);
    else problem->values[i] += 2 + lower * cexp(-2 * I * angle) + upper * cexp(2 * I * angle);
  }
}

/* Copies of a Laplacian, or of convection and diffusion, on a grid. */
static PetscErrorCode Grid(Problem *problem, PetscInt n, PetscBool convection)
{
  static const char *const names[] = {"Dirichlet", "Neumann", "periodic"};
  const PetscInt axes = Chance(problem, 0.15) ? 1 : Integer(problem, 2, 3);
  const PetscInt copies = n > 30 && Chance(problem, 0.25) ? Integer(problem, 2, 6) : 1;
  const PetscInt size = (PetscInt)lround(pow((double)n / (double)copies, 1 / (double)axes));
  const PetscInt layer = (PetscInt)lround(pow((double)size, (double)axes - 1));
  const PetscInt last = (n + copies * layer - 1) / (copies * layer);
  Boundary boundary = (Boundary)Integer(problem, DIRICHLET, PERIODIC);

  PetscFunctionBegin;
  if (convection && boundary == NEUMANN) boundary = DIRICHLET;
  PetscCall(Allocate(problem, copies * layer * last));
  Describe(problem, "%d x %s %s in %dD", (int)copies, names[boundary],
           convection ? "convection" : "Laplacian", (int)axes);
  for (PetscInt axis = 0, stride = 1; axis < axes; axis++, stride *= size) {
    const PetscInt points = axis == axes - 1 ? last : size;
    double lower = -1, upper = -1;
    if (convection && boundary == PERIODIC) {
      lower -= Uniform(problem, 0, 2);
      upper = -2 - lower;
    } else if (convection) {
      /* diag(ratio^k) makes the stencil symmetric, or skew where convection dominates. */
      const double condition = LogUniform(problem, 1, pow(1e3, 1 / (double)axes));
      const double ratio = pow(condition, 1 / (double)points);
      lower = -ratio;
      upper = (axis == 1 && Chance(problem, 0.4) ? 1 : -1) / ratio;
      problem->condition *= condition;
    }
    AddAxis(problem, points, stride, boundary, lower, upper);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Cube(Problem *problem, PetscInt size)
{
  const double ratio = IsHermitian(problem) ? 1 : 1.1;

  PetscFunctionBegin;
  PetscCall(Allocate(problem, size * size * size));
  problem->condition = pow(ratio, 3 * (double)size);
  for (PetscInt axis = 0, stride = 1; axis < 3; axis++, stride *= size)
    AddAxis(problem, size, stride, DIRICHLET, -ratio, -1 / ratio);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The Laplacian or the adjacency matrix of a graph in several parts, some of them single nodes. */
static PetscErrorCode Graph(Problem *problem, PetscInt n)
{
  const PetscInt parts = (PetscInt)LogUniform(problem, 1, 60), extraEdges = Integer(problem, 0, 3);
  const PetscBool laplacian = Chance(problem, 0.7), weighted = Chance(problem, 0.5);
  PetscInt *node;

  PetscFunctionBegin;
  PetscCall(Allocate(problem, n));
  Describe(problem, "%sgraph %s of about %d parts", weighted ? "weighted " : "",
           laplacian ? "Laplacian" : "adjacency", (int)parts);
  PetscCall(PetscMalloc1(n, &node));
  Shuffle(problem, n, node);
  for (PetscInt k = 1, first = 0; k < n; k++) {
    if (Chance(problem, k == first + 1 && parts > 1 ? 0.3 : (double)(parts - 1) / (double)n))
      first = k;
    for (PetscInt edge = 0; k > first && edge <= extraEdges; edge++) {
      const PetscInt i = node[k], j = node[Integer(problem, first, k - 1)];
      const double weight = weighted ? LogUniform(problem, 0.01, 1) : 1;
      AT(problem, A, i, j) = AT(problem, A, j, i) += laplacian ? -weight : weight;
      AT(problem, A, i, i) += laplacian ? weight : 0;
      AT(problem, A, j, j) += laplacian ? weight : 0;
    }
  }
  PetscCall(PetscFree(node));
  PetscCall(DenseEigenvalues(problem, PETSC_FALSE, problem->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unless it is Hermitian, its eigenvalues fill a disc. */
static PetscErrorCode RandomSparse(Problem *problem, PetscInt n)
{
  const PetscInt perRow = Integer(problem, 4, 8);
  const double shift = Chance(problem, 0.5) ? Uniform(problem, -4, 4) : 0;

  PetscFunctionBegin;
  PetscCall(Allocate(problem, n));
  Describe(problem, "random with %d per row around %.2g", (int)perRow, shift);
  for (PetscInt i = 0; i < n; i++) {
    AT(problem, A, i, i) += shift + Uniform(problem, -0.3, 0.3);
    for (PetscInt k = 0; k < perRow; k++) {
      const PetscInt j = k ? Integer(problem, 0, n - 1) : (i + 1) % n;
      const double size = Uniform(problem, 0.3, 1);
      const PetscScalar value = size * Phase(problem);
      AT(problem, A, i, j) += value;
      if (IsHermitian(problem)) AT(problem, A, j, i) += PetscConj(value);
    }
  }
  /* Condition numbers of such eigenvalues are about sqrt(n), and seldom reach n. */
  if (!IsHermitian(problem)) problem->condition = 10 * (double)n;
  PetscCall(DenseEigenvalues(problem, PETSC_FALSE, problem->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DrawFamily(Problem *problem, PetscInt n)
{
  const double draw = Uniform(problem, 0, 1);
  const PetscBool hermitian = IsHermitian(problem);

  PetscFunctionBegin;
  problem->condition = 1;
  if (draw < 0.55) PetscCall(GivenSpectrum(problem, n, (Spectrum)Integer(problem, SPREAD, GRADED)));
  else if (draw < 0.75) PetscCall(Grid(problem, n, (PetscBool)(!hermitian && draw < 0.7)));
  else if (draw < 0.9 && hermitian) PetscCall(Graph(problem, n));
  else if (draw < 0.9) PetscCall(Grid(problem, n, PETSC_TRUE));
  else PetscCall(RandomSparse(problem, n));
  PetscFunctionReturn(PETSC_SUCCESS);
}
