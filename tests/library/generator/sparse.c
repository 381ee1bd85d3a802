/* Pencils as lists of entries, and the transformations that keep their eigenvalues. */
#include "sparse.h"

PetscErrorCode Reserve(Problem *problem, PetscInt rows)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc1(rows, &problem->values));
  PetscCall(PetscCalloc1(rows, &problem->sensitivities));
  PetscCall(PetscCalloc1(rows, &problem->logScales));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void AddValue(Problem *problem, Complex value, double condition, double size)
{
  problem->values[problem->finite] = value;
  problem->sensitivities[problem->finite++] = (Sensitivity){condition, size, 0};
}

PetscErrorCode AddEntry(Problem *problem, PetscInt row, PetscInt column, PetscScalar a,
                        PetscScalar b)
{
  PetscFunctionBegin;
  if (a == 0 && b == 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (problem->entryCount == problem->entryRoom) {
    problem->entryRoom = 2 * problem->entryRoom + 1024;
    PetscCall(PetscRealloc(problem->entryRoom * sizeof(Entry), &problem->entries));
  }
  problem->entries[problem->entryCount++] = (Entry){row, column, a, b};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddLink(Problem *problem, PetscInt i, PetscInt j, PetscScalar a, PetscScalar b)
{
  PetscFunctionBegin;
  PetscCall(AddEntry(problem, i, j, a, b));
  PetscCall(AddEntry(problem, j, i, PetscConj(a), PetscConj(b)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddSpring(Problem *problem, PetscInt i, PetscInt j, double a, double b)
{
  PetscFunctionBegin;
  PetscCall(AddEntry(problem, i, i, a, b));
  PetscCall(AddEntry(problem, j, j, a, b));
  PetscCall(AddLink(problem, i, j, -a, -b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int ComparePlaces(const void *x, const void *y)
{
  const Entry *e = x, *f = y;
  const PetscInt difference = e->column == f->column ? e->row - f->row : e->column - f->column;
  return (difference > 0) - (difference < 0);
}

void MergeEntries(Problem *problem)
{
  Entry *entries = problem->entries;
  PetscInt count = 0;

  if (!entries) return;
  qsort(entries, problem->entryCount, sizeof *entries, ComparePlaces);
  for (PetscInt k = 0; k < problem->entryCount; k++)
    if (count && !ComparePlaces(&entries[count - 1], &entries[k])) {
      entries[count - 1].a += entries[k].a;
      entries[count - 1].b += entries[k].b;
    } else entries[count++] = entries[k];
  problem->entryCount = count;
}

PetscErrorCode MirrorLowerTriangle(Problem *problem)
{
  const PetscInt count = problem->entryCount;
  Entry *old = problem->entries;

  PetscFunctionBegin;
  problem->entries = NULL;
  problem->entryCount = problem->entryRoom = 0;
  for (const Entry *e = old; e < old + count; e++)
    if (e->row > e->column) PetscCall(AddLink(problem, e->row, e->column, e->a, e->b));
    else if (e->row == e->column)
      PetscCall(AddEntry(problem, e->row, e->row, PetscRealPart(e->a), PetscRealPart(e->b)));
  PetscCall(PetscFree(old));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateIdentityLayer(const Problem *problem, LayerColumn **layer)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(problem->n, layer));
  for (PetscInt i = 0; i < problem->n; i++) (*layer)[i] = (LayerColumn){{i, i}, {1, 0}};
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SetRotation(LayerColumn layer[], PetscInt i, PetscInt j, double angle, PetscScalar phase)
{
  layer[i] = (LayerColumn){{i, j}, {cos(angle), sin(angle) * phase}};
  layer[j] = (LayerColumn){{j, i}, {cos(angle), -sin(angle) * PetscConj(phase)}};
}

PetscErrorCode ApplyLayer(Problem *problem, LayerColumn **layer)
{
  const PetscInt count = problem->entryCount;
  Entry *old = problem->entries;

  PetscFunctionBegin;
  problem->entries = NULL;
  problem->entryCount = problem->entryRoom = 0;
  for (const Entry *e = old; e < old + count; e++)
    for (int k = 0; k < 4; k++) {
      const LayerColumn *left = *layer + e->row, *right = *layer + e->column;
      const PetscScalar factor = left->values[k / 2] * PetscConj(right->values[k % 2]);
      PetscCall(
          AddEntry(problem, left->rows[k / 2], right->rows[k % 2], factor * e->a, factor * e->b));
    }
  PetscCall(PetscFree(old));
  PetscCall(PetscFree(*layer));
  MergeEntries(problem);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RotateNeighbours(Problem *problem)
{
  LayerColumn *layer;

  PetscFunctionBegin;
  for (PetscInt pass = 1; pass <= 3; pass++) {
    PetscCall(CreateIdentityLayer(problem, &layer));
    for (PetscInt i = pass % 2; i + 1 < problem->n; i += 2) {
      const double angle = Uniform(problem, 0.2, 1.4);
      SetRotation(layer, i, i + 1, angle, Phase(problem));
    }
    PetscCall(ApplyLayer(problem, &layer));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Renumber(Problem *problem)
{
  const PetscBool shuffled = Chance(problem, 0.6);
  PetscScalar *phases;
  double *logScales;
  PetscInt *place;

  PetscFunctionBegin;
  if (shuffled) Describe(problem, ", permuted");
  PetscCall(PetscMalloc3(problem->n, &place, problem->n, &phases, problem->n, &logScales));
  PetscCall(PetscArraycpy(logScales, problem->logScales, problem->n));
  for (PetscInt i = 0; i < problem->n; i++) place[i] = i;
  if (shuffled) Shuffle(problem, problem->n, place);
  for (PetscInt i = 0; i < problem->n; i++) {
    static const Complex units[] = {1, -1, I, -I};
    phases[i] = PetscDefined(USE_COMPLEX) ? (PetscScalar)units[Integer(problem, 0, 3)] : 1;
    problem->logScales[place[i]] = logScales[i];
  }
  for (Entry *e = problem->entries; e < problem->entries + problem->entryCount; e++) {
    const PetscScalar factor = phases[e->row] * PetscConj(phases[e->column]);
    *e = (Entry){place[e->row], place[e->column], factor * e->a, factor * e->b};
  }
  PetscCall(PetscFree3(place, phases, logScales));
  PetscFunctionReturn(PETSC_SUCCESS);
}
