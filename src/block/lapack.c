#include "block/lapack.h"
#include "base/tuning.h"

#include <lapacke.h>

enum { SCHUR_TRIES = 6 }; /* limit */

static PetscErrorCode Broadcast(BJDContext *context, void *data, size_t bytes)
{
  PetscFunctionBegin;
  for (size_t done = 0; done < bytes; done += INT_MAX)
    PetscCallMPI(MPI_Bcast((char *)data + done, (int)PetscMin(bytes - done, (size_t)INT_MAX),
                           MPI_BYTE, 0, context->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ends a call: all ranks learn rank 0's status and its main result, which is tightly packed. */
static PetscErrorCode Share(BJDContext *context, const char *routine, lapack_int info,
                            double flopsPerCube, BJDDense result)
{
  const double order = (double)result.rows;

  PetscFunctionBegin;
  PetscCall(Broadcast(context, &info, sizeof info));
  PetscCheck(!info, context->comm, PETSC_ERR_LIB, "LAPACK's %s failed with status %d", routine,
             (int)info);
  PetscCall(Broadcast(context, result.data,
                      (size_t)result.rows * (size_t)result.columns * sizeof(PetscScalar)));
  context->account.work += flopsPerCube * BJD_PARTS * order * order * order / denseFlops;
  PetscCall(BJDPhaseEnd(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* (x, y) <- (c x - conj(s) y, s x + c y) on two strided vectors. */
static void Rotate(PetscInt count, PetscScalar *x, PetscScalar *y, PetscInt stride, PetscReal c,
                   PetscScalar s)
{
  for (PetscInt k = 0; k < count; k++, x += stride, y += stride) {
    const PetscScalar old = *x;
    *x = c * old - PetscConj(s) * *y;
    *y = s * old + c * *y;
  }
}

/* Jacobi's method commits errors relative to each diagonal entry, where tridiagonal reduction
   commits them relative to the largest. Returns whether it rotated anything. */
static PetscBool JacobiSweep(BJDDense H, BJDDense vectors)
{
  PetscBool rotated = PETSC_FALSE;

  for (PetscInt q = H.rows - 1; q > 0; q--)
    for (PetscInt p = 0; p < q; p++) {
      const PetscReal a = PetscRealPart(BJD_AT(H, p, p)), b = PetscRealPart(BJD_AT(H, q, q));
      const PetscScalar h = BJD_AT(H, p, q);
      const PetscReal size = PetscAbsScalar(h);
      if (size <= PETSC_MACHINE_EPSILON * PetscMin(fabs(a), fabs(b)) || size < 1e-290) continue;
      const PetscReal zeta = (b - a) / (2 * size);
      const PetscReal t = copysign(1, zeta) / (fabs(zeta) + hypot(1, zeta)), c = 1 / hypot(1, t);
      const PetscScalar s = c * t * (h / size);
      Rotate(H.rows, &BJD_AT(H, 0, p), &BJD_AT(H, 0, q), 1, c, s);
      Rotate(H.rows, &BJD_AT(H, p, 0), &BJD_AT(H, q, 0), H.lead, c, PetscConj(s));
      Rotate(H.rows, &BJD_AT(vectors, 0, p), &BJD_AT(vectors, 0, q), 1, c, s);
      BJD_AT(H, p, p) = a - t * size;
      BJD_AT(H, q, q) = b + t * size;
      BJD_AT(H, p, q) = BJD_AT(H, q, p) = 0;
      rotated = PETSC_TRUE;
    }
  return rotated;
}

static PetscErrorCode RefineByJacobi(BJDArena *arena, BJDDense H, PetscReal values[],
                                     BJDDense vectors)
{
  BJDDense rotated, unsorted;
  PetscInt *order;

  PetscFunctionBegin;
  PetscCall(BJDDenseDuplicate(arena, vectors, &unsorted));
  PetscCall(BJDDenseProject(arena, unsorted, H, unsorted, &rotated));
  for (PetscInt sweep = 0; sweep < 12 && JacobiSweep(rotated, unsorted);) sweep++;
  PetscCall(BJDArenaArray(arena, H.rows, &order));
  for (PetscInt j = 0; j < H.rows; j++) {
    values[j] = PetscRealPart(BJD_AT(rotated, j, j));
    order[j] = j;
  }
  PetscCall(PetscSortRealWithArrayInt(H.rows, values, order));
  for (PetscInt j = 0; j < H.rows; j++)
    BJDDenseCopy(BJDDensePart(unsorted, 0, order[j], H.rows, 1),
                 BJDDensePart(vectors, 0, j, H.rows, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDenseEigenHermitian(BJDContext *context, BJDDense H, PetscBool graded,
                                      PetscReal **values, BJDDense *vectors)
{
  const lapack_int n = (lapack_int)H.rows;
  lapack_int info = 0;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_SMALL_PROBLEM));
  PetscCall(BJDDenseDuplicate(&context->arena, H, vectors));
  PetscCall(BJDArenaArray(&context->arena, n, values));
  if (context->rank == 0 && n) {
    info = BJD_LAPACK(dsyevd, zheevd)(LAPACK_COL_MAJOR, 'V', 'U', n, vectors->data, n, *values);
    /* Divide and conquer may not converge on tight clusters, where the QR iteration does. */
    if (info > 0) {
      BJDDenseCopy(H, *vectors);
      info = BJD_LAPACK(dsyev, zheev)(LAPACK_COL_MAJOR, 'V', 'U', n, vectors->data, n, *values);
    }
    if (graded && !info) PetscCall(RefineByJacobi(&context->arena, H, *values, *vectors));
  }
  PetscCall(Broadcast(context, *values, (size_t)n * sizeof **values));
  PetscCall(Share(context, "Hermitian eigensolver", info, graded ? 30 : 8, *vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static BJDComplex Quotient(BJDComplex alpha, BJDComplex beta)
{
  return cabs(beta) > 1e-150 * cabs(alpha) ? alpha / beta : INFINITY;
}

void BJDDenseEigenOfBlock(BJDDense A, BJDDense B, PetscInt j, BJDComplex values[2],
                          BJDComplex *slope)
{
  BJDComplex a = BJD_AT(A, j, j), b = BJD_AT(A, j, j + 1);
  BJDComplex c = BJD_AT(A, j + 1, j), d = BJD_AT(A, j + 1, j + 1), determinant = 1;

  if (B.data) { /* multiply by the adjugate of B */
    const BJDComplex p = BJD_AT(B, j, j), q = BJD_AT(B, j, j + 1);
    const BJDComplex r = BJD_AT(B, j + 1, j), s = BJD_AT(B, j + 1, j + 1), a0 = a, b0 = b;
    a = s * a0 - q * c;
    b = s * b0 - q * d;
    c = p * c - r * a0;
    d = p * d - r * b0;
    determinant = p * s - q * r;
  }
  BJDComplex root = csqrt((a - d) * (a - d) / 4 + b * c);
  if (cimag(root * conj(determinant)) < 0) root = -root;
  values[0] = Quotient((a + d) / 2 + root, determinant);
  values[1] = Quotient((a + d) / 2 - root, determinant);
  if (slope) *slope = b != 0 ? ((d - a) / 2 + root) / b : 0;
}

static void ReadSchurValues(BJDDense S, BJDDense T, PetscInt from, BJDComplex values[],
                            PetscBool coupled[])
{
  for (PetscInt j = from; j < S.rows; j++) {
    coupled[j] = (PetscBool)(BJD_PARTS == 1 && j + 1 < S.rows && BJD_AT(S, j + 1, j) != 0);
    if (coupled[j]) {
      BJDDenseEigenOfBlock(S, T, j, values + j, NULL);
      coupled[++j] = PETSC_FALSE;
    } else {
      values[j] = Quotient(BJD_AT(S, j, j), BJD_AT(T, j, j));
    }
  }
}

static lapack_int BestBlock(BJDOrdering ordering, const BJDComplex values[],
                            const PetscBool coupled[], lapack_int begin, lapack_int end)
{
  lapack_int best = begin;
  PetscReal least = INFINITY;

  for (lapack_int j = begin; j < end; j += 1 + coupled[j]) {
    const PetscReal key = ordering.function(ordering.context, values[j]);
    if (key < least) least = key, best = j;
  }
  return best;
}

/* Moves a diagonal block; LAPACK counts from 1. Without left.data, T is the identity. */
static lapack_int MoveBlock(BJDDense S, BJDDense T, BJDDense left, BJDDense right, lapack_int from,
                            lapack_int to)
{
  const lapack_int n = (lapack_int)S.rows;

#if defined(PETSC_USE_COMPLEX)
  if (!left.data)
    return LAPACKE_ztrexc_work(LAPACK_COL_MAJOR, 'V', n, S.data, n, right.data, n, from, to);
  return LAPACKE_ztgexc(LAPACK_COL_MAJOR, 1, 1, n, S.data, n, T.data, n, left.data, n, right.data,
                        n, from, to);
#else
  if (!left.data)
    return LAPACKE_dtrexc(LAPACK_COL_MAJOR, 'V', n, S.data, n, right.data, n, &from, &to);
  return LAPACKE_dtgexc(LAPACK_COL_MAJOR, 1, 1, n, S.data, n, T.data, n, left.data, n, right.data,
                        n, &from, &to);
#endif
}

/* A selection sort of the diagonal blocks. LAPACK refuses to swap blocks with nearly equal values;
   the one in the way is then as good, and goes first. */
static lapack_int SortSchur(BJDDense S, BJDDense T, BJDDense left, BJDDense right,
                            BJDOrdering ordering, PetscInt sorted, BJDComplex values[],
                            PetscBool coupled[])
{
  const lapack_int n = (lapack_int)S.rows;

  ReadSchurValues(S, T, 0, values, coupled);
  for (lapack_int place = 0; place < PetscMin(sorted, n); place += 1 + coupled[place])
    for (lapack_int end = n, info = 1; info;) {
      const lapack_int best = BestBlock(ordering, values, coupled, place, end);
      if (best == place) break;
      info = MoveBlock(S, T, left, right, best + 1, place + 1);
      if (info < 0) return info;
      ReadSchurValues(S, T, place, values, coupled);
      end = PetscMin(best, BestBlock(ordering, values, coupled, place, end));
    }
  return 0;
}

/* parts has three columns, for the values. */
static lapack_int Triangularize(BJDDense S, BJDDense T, BJDDense left, BJDDense right,
                                BJDDense parts)
{
  const lapack_int n = (lapack_int)S.rows;
  lapack_int selected;

  if (!left.data)
    return BJD_LAPACK(dgees, zgees)(LAPACK_COL_MAJOR, 'V', 'N', NULL, n, S.data, n, &selected,
                                    &BJD_AT(parts, 0, 0),
#if !defined(PETSC_USE_COMPLEX)
                                    &BJD_AT(parts, 0, 1),
#endif
                                    right.data, n);
  return BJD_LAPACK(dgges, zgges)(LAPACK_COL_MAJOR, 'V', 'V', 'N', NULL, n, S.data, n, T.data, n,
                                  &selected, &BJD_AT(parts, 0, 0), &BJD_AT(parts, 0, 1),
#if !defined(PETSC_USE_COMPLEX)
                                  &BJD_AT(parts, 0, 2),
#endif
                                  left.data, n, right.data, n);
}

/* to(i, j) <- from(i + down, j + across), cyclically. */
static void Roll(BJDDense from, PetscInt down, PetscInt across, BJDDense to)
{
  for (PetscInt j = 0; j < from.rows; j++)
    for (PetscInt i = 0; i < from.rows; i++)
      BJD_AT(to, i, j) = BJD_AT(from, (i + down) % from.rows, (j + across) % from.rows);
}

/* The iteration now and then fails at a multiple value, by the chance of its rounding errors.
   Another order of the unknowns has other ones. */
static PetscErrorCode TriangularizeAgain(BJDArena *arena, BJDDense A, const BJDDense *B,
                                         const BJDSchurForm *form, BJDDense parts, lapack_int *info)
{
  const PetscInt n = A.rows;
  BJDDense left = {0}, right;

  PetscFunctionBegin;
  if (B) PetscCall(BJDDenseCreate(arena, n, n, &left));
  PetscCall(BJDDenseCreate(arena, n, n, &right));
  for (PetscInt k = 1; k < PetscMin(n, SCHUR_TRIES) && *info > 0; k++) {
    Roll(A, k, k, form->S);
    if (B) Roll(*B, k, k, form->T);
    *info = Triangularize(form->S, form->T, left, right, parts);
    if (B) Roll(left, n - k, 0, form->left);
    Roll(right, n - k, 0, form->right);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDenseSchur(BJDContext *context, BJDDense A, const BJDDense *B,
                             BJDOrdering ordering, PetscInt sorted, BJDSchurForm *form)
{
  const lapack_int n = (lapack_int)A.rows;
  BJDArena *arena = &context->arena;
  BJDDense S, T, left = {0}, right, parts;
  lapack_int info = 0;
  BJDComplex *values;
  PetscBool *coupled;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_SMALL_PROBLEM));
  PetscCall(BJDDenseDuplicate(arena, A, &S));
  PetscCall(BJDDenseCreate(arena, n, n, &T));
  if (B) BJDDenseCopy(*B, T);
  for (lapack_int j = 0; j < n && !B; j++) BJD_AT(T, j, j) = 1;
  if (B) PetscCall(BJDDenseCreate(arena, n, n, &left));
  PetscCall(BJDDenseCreate(arena, n, n, &right));
  PetscCall(BJDDenseCreate(arena, n, 3, &parts));
  PetscCall(BJDArenaArray(arena, n, &values));
  PetscCall(BJDArenaArray(arena, n, &coupled));
  *form = (BJDSchurForm){B ? left : right, right, S, T, values, coupled};
  if (context->rank == 0 && n) {
    info = Triangularize(S, T, left, right, parts);
    if (info > 0) PetscCall(TriangularizeAgain(arena, A, B, form, parts, &info));
    if (!info) info = SortSchur(S, T, left, right, ordering, sorted, values, coupled);
  }
  PetscCall(Broadcast(context, values, (size_t)n * sizeof *values));
  PetscCall(Broadcast(context, coupled, (size_t)n * sizeof *coupled));
  if (B) PetscCall(Broadcast(context, left.data, (size_t)n * (size_t)n * sizeof(PetscScalar)));
  PetscCall(
      Share(context, B ? "QZ iteration" : "QR iteration", info, schurFlops[B != NULL], right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* 1 / |(S - point T)^-1 b|, for entries of b with the modulus 1 and scattered phases. */
static PetscReal Distance(BJDDense S, BJDDense T, BJDComplex point, const BJDComplex b[],
                          BJDComplex x[])
{
  PetscReal length = 0;

  memcpy(x, b, (size_t)S.rows * sizeof *x);
  for (PetscInt j = S.rows - 1, top; j >= 0; j = top - 1) {
#define SHIFTED(i, k) (BJD_AT(S, i, k) - point * BJD_AT(T, i, k))
    top = j && BJD_AT(S, j, j - 1) != 0 ? j - 1 : j;
    if (top == j) {
      x[j] /= SHIFTED(j, j);
    } else {
      const BJDComplex determinant =
                           SHIFTED(top, top) * SHIFTED(j, j) - SHIFTED(top, j) * SHIFTED(j, top),
                       upper = x[top];
      x[top] = (SHIFTED(j, j) * upper - SHIFTED(top, j) * x[j]) / determinant;
      x[j] = (SHIFTED(top, top) * x[j] - SHIFTED(j, top) * upper) / determinant;
    }
    for (PetscInt k = top; k <= j; k++) {
      const BJDComplex scaled = point * x[k];
      for (PetscInt i = 0; i < top; i++) x[i] -= BJD_AT(S, i, k) * x[k] - BJD_AT(T, i, k) * scaled;
      length = hypot(length, cabs(x[k]));
    }
  }
  return length < INFINITY ? 1 / length : DBL_MIN;
}

PetscErrorCode BJDDenseDistances(BJDContext *context, BJDDense S, BJDDense T, PetscInt count,
                                 const BJDComplex points[], PetscReal distances[])
{
  BJDComplex *b;

  PetscFunctionBegin;
  PetscCall(BJDArenaArray(&context->arena, 2 * S.rows, &b));
  for (PetscInt i = 0; i < S.rows; i++) b[i] = cexp(I * M_SQRT2 * (double)i * (double)i);
  for (PetscInt j = 0; j < count && !context->rank; j++)
    distances[j] = Distance(S, T, points[j], b, b + S.rows);
  PetscCall(Broadcast(context, distances, (size_t)count * sizeof *distances));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDenseEigenGeneral(BJDContext *context, BJDDense A, BJDDense B,
                                    BJDComplex **values, BJDDense *vectors)
{
  const lapack_int n = (lapack_int)A.rows;
  lapack_int info = 0;
  BJDDense S, T, parts; /* columns of parts: alpha, its imaginary part if real, beta */

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_SMALL_PROBLEM));
  PetscCall(BJDDenseDuplicate(&context->arena, A, &S));
  PetscCall(BJDDenseDuplicate(&context->arena, B, &T));
  PetscCall(BJDDenseCreate(&context->arena, n, n, vectors));
  PetscCall(BJDDenseCreate(&context->arena, n, 3, &parts));
  PetscCall(BJDArenaArray(&context->arena, n, values));
  if (context->rank == 0 && n)
    info = BJD_LAPACK(dggev, zggev)(LAPACK_COL_MAJOR, 'N', 'V', n, S.data, n, T.data, n,
                                    &BJD_AT(parts, 0, 0),
#if !defined(PETSC_USE_COMPLEX)
                                    &BJD_AT(parts, 0, 1),
#endif
                                    &BJD_AT(parts, 0, 2), NULL, 1, vectors->data, n);
  for (lapack_int j = 0; j < n; j++) {
    const PetscReal imaginary = PetscRealPart(BJD_AT(parts, j, 1));
    (*values)[j] = imaginary < 0
                       ? conj((*values)[j - 1])
                       : Quotient(BJD_AT(parts, j, 0) + CMPLX(0, imaginary), BJD_AT(parts, j, 2));
  }
  PetscCall(Broadcast(context, *values, (size_t)n * sizeof **values));
  PetscCall(Share(context, "general eigensolver", info, 50, *vectors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDenseSingular(BJDContext *context, BJDDense A, PetscReal **values,
                                BJDDense *right)
{
  const lapack_int n = (lapack_int)A.rows;
  lapack_int info = 0;
  PetscReal *unconverged;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_SMALL_PROBLEM));
  PetscCall(BJDDenseCreate(&context->arena, n, n, right));
  PetscCall(BJDArenaArray(&context->arena, n, values));
  PetscCall(BJDArenaArray(&context->arena, n, &unconverged));
  /* They are the left ones of the adjoint, which LAPACK returns as columns. */
  for (lapack_int j = 0; j < n; j++)
    for (lapack_int i = 0; i < n; i++) BJD_AT(*right, i, j) = PetscConj(BJD_AT(A, j, i));
  if (context->rank == 0 && n)
    info = BJD_LAPACK(dgesvd, zgesvd)(LAPACK_COL_MAJOR, 'O', 'N', n, n, right->data, n, *values,
                                      NULL, 1, NULL, 1, unconverged);
  PetscCall(Broadcast(context, *values, (size_t)n * sizeof **values));
  PetscCall(Share(context, "singular value decomposition", info, 15, *right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDenseDecompose(BJDContext *context, BJDDense A, PetscReal **values,
                                 BJDDense *left, BJDDense *right)
{
  const lapack_int n = (lapack_int)A.rows;
  lapack_int info = 0;
  BJDDense adjoint;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_SMALL_PROBLEM));
  PetscCall(BJDDenseDuplicate(&context->arena, A, right));
  PetscCall(BJDDenseCreate(&context->arena, n, n, left));
  PetscCall(BJDDenseCreate(&context->arena, n, n, &adjoint));
  PetscCall(BJDArenaArray(&context->arena, n, values));
  if (context->rank == 0)
    info = BJD_LAPACK(dgesdd, zgesdd)(LAPACK_COL_MAJOR, 'S', n, n, right->data, n, *values,
                                      left->data, n, adjoint.data, n);
  if (info > 0) { /* as for the Hermitian eigensolver */
    PetscReal *unconverged;
    PetscCall(BJDArenaArray(&context->arena, n, &unconverged));
    BJDDenseCopy(A, *right);
    info = BJD_LAPACK(dgesvd, zgesvd)(LAPACK_COL_MAJOR, 'S', 'S', n, n, right->data, n, *values,
                                      left->data, n, adjoint.data, n, unconverged);
  }
  for (lapack_int j = 0; j < n; j++)
    for (lapack_int i = 0; i < n; i++) BJD_AT(*right, i, j) = PetscConj(BJD_AT(adjoint, j, i));
  PetscCall(Broadcast(context, *values, (size_t)n * sizeof **values));
  PetscCall(Broadcast(context, left->data, (size_t)n * (size_t)n * sizeof *left->data));
  PetscCall(Share(context, "singular value decomposition", info, 15, *right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDenseOrthonormalize(BJDContext *context, BJDDense A)
{
  const lapack_int m = (lapack_int)A.rows, n = (lapack_int)A.columns;
  lapack_int info = 0;
  PetscScalar *reflectors;
  BJDDense Q;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_SMALL_PROBLEM));
  PetscCall(BJDDenseDuplicate(&context->arena, A, &Q));
  PetscCall(BJDArenaArray(&context->arena, n, &reflectors));
  if (context->rank == 0 && n) {
    info = BJD_LAPACK(dgeqrf, zgeqrf)(LAPACK_COL_MAJOR, m, n, Q.data, m, reflectors);
    if (!info) info = BJD_LAPACK(dorgqr, zungqr)(LAPACK_COL_MAJOR, m, n, n, Q.data, m, reflectors);
  }
  PetscCall(Share(context, "QR factorization", info, 2, Q));
  BJDDenseCopy(Q, A);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDDenseInvert(BJDContext *context, BJDDense A, BJDDense *inverse)
{
  const lapack_int n = (lapack_int)A.rows;
  lapack_int info = 0, *pivots;

  PetscFunctionBegin;
  PetscCall(BJDPhaseBegin(context, BJD_PHASE_SMALL_PROBLEM));
  PetscCall(BJDDenseDuplicate(&context->arena, A, inverse));
  PetscCall(BJDArenaArray(&context->arena, n, &pivots));
  if (context->rank == 0 && n) {
    info = BJD_LAPACK(dgetrf, zgetrf)(LAPACK_COL_MAJOR, n, n, inverse->data, n, pivots);
    if (!info) info = BJD_LAPACK(dgetri, zgetri)(LAPACK_COL_MAJOR, n, inverse->data, n, pivots);
    if (info > 0) BJDDenseScale(*inverse, 0);
  }
  PetscCall(Share(context, "LU factorization", PetscMin(info, 0), 2, *inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}
