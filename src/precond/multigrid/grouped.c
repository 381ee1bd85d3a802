#include "precond/multigrid/grouped.h"
#include "base/new_rows.h"
#include "block/host_rows.h"

#include <omp.h>

PetscErrorCode BJDGroupedDestroy(BJDGrouped *grouped)
{
  PetscCall(PetscFree(grouped->offsets));
  PetscCall(PetscFree(grouped->groups));
  return PetscFree(grouped->values);
}

/* From the rows' lengths, which stand in the offsets after their own. */
static PetscErrorCode Allocate(BJDGrouped *grouped)
{
  size_t count = 0;

  PetscFunctionBegin;
  for (PetscInt i = 1; i <= grouped->rows; i++)
    grouped->offsets[i] = (PetscInt)(count += grouped->offsets[i]);
  PetscCheck(count * grouped->width < (size_t)PETSC_MAX_INT, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "One rank would hold more than 2^31 nonzeros of a multigrid level: use more ranks");
  PetscCall(PetscMalloc1(count + 1, &grouped->groups));
  PetscCall(PetscMalloc1(count * grouped->width + 1, &grouped->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fetch(PetscSF graph, MPI_Datatype type, const void *owned, void *fetched)
{
  PetscCall(PetscSFBcastBegin(graph, type, owned, fetched, MPI_REPLACE));
  return PetscSFBcastEnd(graph, type, owned, fetched, MPI_REPLACE);
}

/* The rows of `right` that the ghosts of `left` stand for. */
static PetscErrorCode FetchRows(Mat left, const BJDGrouped *right, BJDGrouped *ghosts)
{
  const PetscSFNode *owners;
  PetscSFNode *sources;
  PetscSF ofRows, ofEntries;
  PetscInt *starts;
  MPI_Datatype group;

  PetscFunctionBegin;
  PetscCall(BJDMatCreateGhostGraph(left, &ofRows));
  PetscCall(PetscSFGetGraph(ofRows, NULL, &ghosts->rows, NULL, &owners));
  PetscCall(PetscCalloc1(ghosts->rows + 1, &ghosts->offsets));
  PetscCall(PetscMalloc1(ghosts->rows + 1, &starts));
  PetscCall(Fetch(ofRows, MPIU_INT, right->offsets, starts));
  PetscCall(Fetch(ofRows, MPIU_INT, right->offsets + 1, ghosts->offsets + 1));
  for (PetscInt i = 0; i < ghosts->rows; i++) ghosts->offsets[i + 1] -= starts[i];
  PetscCall(Allocate(ghosts));
  PetscCall(PetscMalloc1(ghosts->offsets[ghosts->rows], &sources));
  for (PetscInt i = 0; i < ghosts->rows; i++)
    for (PetscInt k = ghosts->offsets[i]; k < ghosts->offsets[i + 1]; k++)
      sources[k] = (PetscSFNode){owners[i].rank, starts[i]++};
  PetscCall(PetscSFCreate(PetscObjectComm((PetscObject)left), &ofEntries));
  PetscCall(PetscSFSetType(ofEntries, PETSCSFBASIC));
  PetscCall(PetscSFSetGraph(ofEntries, right->offsets[right->rows], ghosts->offsets[ghosts->rows],
                            NULL, PETSC_OWN_POINTER, sources, PETSC_OWN_POINTER));
  PetscCallMPI(MPI_Type_contiguous((int)right->width * BJD_PARTS, MPI_DOUBLE, &group));
  PetscCallMPI(MPI_Type_commit(&group));
  PetscCall(Fetch(ofEntries, MPIU_INT, right->groups, ghosts->groups));
  PetscCall(Fetch(ofEntries, group, right->values, ghosts->values));
  PetscCall(PetscSFDestroy(&ofEntries));
  PetscCallMPI(MPI_Type_free(&group));
  PetscCall(PetscSFDestroy(&ofRows));
  PetscCall(PetscFree(starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  BJDHostRows left;
  BJDGrouped right[2]; /* for the two parts of left, with groups as places in `known` */
  PetscInt knownCount, *known;
  double ofProduct, ofRight;
} Product;

/* Lists the groups that occur, in order, so that a thread's sums can be a plain array. */
static PetscErrorCode Renumber(const BJDGrouped *right, Product *job)
{
  const BJDGrouped given[] = {*right, job->right[1]};
  const PetscInt counts[] = {right->offsets[right->rows], given[1].offsets[given[1].rows]};
  const PetscInt first = right->firstGroup, end = first + right->ownGroups;
  PetscInt below = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(right->ownGroups + counts[0] + counts[1] + 1, &job->known));
  for (PetscInt g = first; g < end; g++) job->known[job->knownCount++] = g;
  for (int p = 0; p < 2; p++)
    for (const PetscInt *g = given[p].groups; g < given[p].groups + counts[p]; g++)
      if (*g < first || *g >= end) job->known[job->knownCount++] = *g;
  PetscCall(PetscSortRemoveDupsInt(&job->knownCount, job->known));
  while (below < job->knownCount && job->known[below] < first) below++;
  job->right[0] = *right;
  PetscCall(PetscMalloc1(counts[0] + 1, &job->right[0].groups));
  for (int p = 0; p < 2; p++)
    for (PetscInt k = 0; k < counts[p]; k++) {
      const PetscInt g = given[p].groups[k];
      if (g >= first && g < end) job->right[p].groups[k] = below + g - first;
      else PetscCall(PetscFindInt(g, job->knownCount, job->known, &job->right[p].groups[k]));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns how many groups a row has, and lists them. marks[g] is the last row that had g. With a
   width, it also adds the row to the sums. */
static inline __attribute__((always_inline)) PetscInt
GatherRow(PetscInt width, const Product *job, PetscInt row, PetscInt *restrict marks,
          PetscInt *restrict list, PetscScalar *restrict sums)
{
  PetscInt count = 0;

  for (int p = 0; p < 2 && job->left.parts[p].offsets; p++) {
    const BJDHostPart left = job->left.parts[p];
    const BJDGrouped right = job->right[p];
    for (PetscInt k = left.offsets[row]; k < left.offsets[row + 1]; k++) {
      const PetscInt j = left.columns[k];
      const PetscScalar factor =
          job->ofProduct * left.values[k] + (!p && j == row ? job->ofRight : 0);
      for (PetscInt e = right.offsets[j]; e < right.offsets[j + 1]; e++) {
        const PetscInt g = right.groups[e];
        for (PetscInt c = 0; c < width; c++)
          sums[g * width + c] += factor * right.values[e * width + c];
        if (marks[g] != row) marks[g] = row, list[count++] = g;
      }
    }
  }
  return count;
}

static void ComputeRow(const Product *job, PetscInt row, PetscInt *marks, PetscInt *list,
                       PetscScalar *sums, BJDGrouped *product)
{
  const PetscInt width = product->width, at = product->offsets[row];
  const PetscInt count = width == 1   ? GatherRow(1, job, row, marks, list, sums)
                         : width == 3 ? GatherRow(3, job, row, marks, list, sums)
                         : width == 6 ? GatherRow(6, job, row, marks, list, sums)
                                      : GatherRow(width, job, row, marks, list, sums);

  for (PetscInt k = 1; k < count; k++) {
    const PetscInt g = list[k];
    PetscInt to = k;
    for (; to && list[to - 1] > g; to--) list[to] = list[to - 1];
    list[to] = g;
  }
  for (PetscInt k = 0; k < count; k++) {
    product->groups[at + k] = job->known[list[k]];
    for (PetscInt c = 0; c < width; c++) {
      product->values[(at + k) * width + c] = sums[list[k] * width + c];
      sums[list[k] * width + c] = 0;
    }
  }
}

PetscErrorCode BJDGroupedMultiply(BJDContext *context, Mat left, const BJDGrouped *right,
                                  double ofProduct, double ofRight, BJDGrouped *product)
{
  Product job = {.right[1].width = right->width, .ofProduct = ofProduct, .ofRight = ofRight};
  PetscInt *lists;
  PetscScalar *sums;

  PetscFunctionBegin;
  PetscCall(BJDMatGetHostRows(left, &job.left));
  PetscCall(FetchRows(left, right, &job.right[1]));
  PetscCall(Renumber(right, &job));
  *product = (BJDGrouped){.rows = job.left.rows,
                          .width = right->width,
                          .firstGroup = right->firstGroup,
                          .ownGroups = right->ownGroups};
  const size_t length = (size_t)job.knownCount + 16; /* a cache line lies between two threads */
  PetscCall(PetscCalloc1(product->rows + 1, &product->offsets));
  PetscCall(PetscCalloc2(2 * length * context->threads, &lists,
                         length * right->width * context->threads, &sums));
  for (int pass = 0; pass < 2; pass++) {
#pragma omp parallel num_threads(context->threads)
    {
      PetscInt *marks = lists + 2 * length * omp_get_thread_num(), *list = marks + length;
      PetscScalar *own = sums + length * right->width * omp_get_thread_num();
      for (size_t g = 0; g < length; g++) marks[g] = -1;
#pragma omp for schedule(dynamic, 64)
      for (PetscInt i = 0; i < product->rows; i++)
        if (pass) ComputeRow(&job, i, marks, list, own, product);
        else product->offsets[i + 1] = GatherRow(0, &job, i, marks, list, own);
    }
    if (!pass) PetscCall(Allocate(product));
  }
  PetscCall(PetscFree2(lists, sums));
  PetscCall(PetscFree(job.known));
  PetscCall(PetscFree(job.right[0].groups));
  PetscCall(BJDGroupedDestroy(&job.right[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsRemote(const BJDGrouped *grouped, PetscInt group)
{
  return group < grouped->firstGroup || group >= grouped->firstGroup + grouped->ownGroups;
}

PetscErrorCode BJDGroupedToMat(MPI_Comm comm, const BJDGrouped *grouped, Mat *matrix)
{
  const PetscInt width = grouped->width;
  PetscInt counts[2] = {0};
  size_t room[2] = {0};
  BJDNewRows *made;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < grouped->offsets[grouped->rows]; k++)
    room[IsRemote(grouped, grouped->groups[k])] += width;
  PetscCall(BJDNewRowsCreate(grouped->rows, room, &made));
  for (PetscInt i = 0; i < grouped->rows; i++) {
    for (PetscInt k = grouped->offsets[i]; k < grouped->offsets[i + 1]; k++) {
      const int p = IsRemote(grouped, grouped->groups[k]);
      for (PetscInt c = 0; c < width; c++, counts[p]++) {
        made->columns[p][counts[p]] =
            (grouped->groups[k] - (p ? 0 : grouped->firstGroup)) * width + c;
        made->values[p][counts[p]] = grouped->values[k * width + c];
      }
    }
    for (int p = 0; p < 2; p++) made->offsets[p][i + 1] = counts[p];
  }
  PetscCall(BJDNewRowsFinish(comm, grouped->rows, grouped->ownGroups * width, &made, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}
