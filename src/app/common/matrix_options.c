#include "app/common/matrix_options.h"
#include "app/common/failure.h"
#include "app/common/options.h"
#include "app/common/progress.h"
#include "app/common/report.h"

const char *const matrixOperatorNames[] = {"matrix", "transpose", "laplacian",
                                           "normalized_laplacian", NULL};
const char *const symmetrizationNames[] = {"none", "mean", "mirror", NULL};

PetscErrorCode MatrixChoiceFromOptions(const CommandLine *line, MatrixChoice *choice)
{
  const char *model;
  PetscBool triplets = PETSC_FALSE;
  int kind = OPERATOR_MATRIX, symmetrization = SYMMETRIZE_NONE;

  PetscFunctionBegin;
  PetscCall(GetTextOption("-model", &model));
  PetscCall(GetFlagOption("-triplets", &triplets, &(PetscBool){0}));
  PetscCall(GetChoiceOption("-symmetrize", symmetrizationNames, &symmetrization));
  PetscCall(GetChoiceOption("-operator", matrixOperatorNames, &kind));
  PetscCheck(model || line->matrix, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "no matrix given; name its file before the options, or use -model NAME:SIZE");
  PetscCheck(!model || !line->matrix, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "both the file '%s' and -model %s are given; choose one", line->matrix, model);
  *choice = (MatrixChoice){.name = model ? model : line->matrix,
                           .isModel = model != NULL,
                           .takesTriplets = triplets,
                           .symmetrization = (Symmetrization)symmetrization,
                           .kind = (MatrixOperator)kind};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ShowReading(double fraction)
{
  ProgressShow("Reading the matrix: %.0f%%", 100 * fraction);
}

static PetscErrorCode RefuseTriangle(const MatrixChoice *choice)
{
  PetscFunctionBegin;
  PetscCheck(!choice->triangle, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "%s: the file holds only the %s triangle; add -symmetrize mirror if that is half of a "
             "symmetric matrix, or -bjd_problem general if the matrix is triangular",
             choice->name, choice->triangle);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NoteTriangle(MatrixChoice *choice, const LocalCsr *csr)
{
  bool below = false, above = false;

  PetscFunctionBegin;
  PetscCall(FindTriangles(csr, &below, &above));
  if (below != above) choice->triangle = below ? "lower" : "upper";
  if (!choice->inPencil) PetscCall(RefuseTriangle(choice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatrixChoicesCheckPencil(const MatrixChoice *first, Mat A,
                                        const MatrixChoice *second, Mat B)
{
  bool unsymmetric = false;

  PetscFunctionBegin;
  if (!first->triangle != !second->triangle)
    PetscCall(IsPlainlyUnsymmetric(first->triangle ? B : A, &unsymmetric));
  if (!unsymmetric) PetscCall(RefuseTriangle(first->triangle ? first : second));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatrixChoicesRead(int count, MatrixChoice *const choices[])
{
  PetscFunctionBegin;
  if (!choices[0]->takesTriplets) PetscFunctionReturn(PETSC_SUCCESS);
  choices[0]->takesTriplets = false;
  FailureSetActivity("reading the matrix");
  for (int k = 0; k < count; k++) {
    Triplets *triplets = &choices[k]->triplets;
    if (!choices[k]->name || choices[k]->isModel) continue;
    PetscCall(ReadTriplets(PETSC_COMM_WORLD, choices[k]->name, k > 0, ShowReading, triplets));
    if (k && triplets->present && choices[0]->triplets.present)
      PetscCall(MatchTriplets(PETSC_COMM_WORLD, choices[0]->name, &choices[0]->triplets,
                              choices[k]->name, triplets));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatrixChoiceLoad(MatrixChoice *choice, Mat *A)
{
  const bool square =
      !choice->anyShape || choice->symmetrization || choice->kind > OPERATOR_TRANSPOSE;
  LocalCsr csr;

  PetscFunctionBegin;
  PetscCall(MatrixChoicesRead(1, &choice));
  FailureSetActivity(choice->isModel ? "building the matrix" : "reading the matrix");
  if (choice->isModel) PetscCall(GenerateModel(PETSC_COMM_WORLD, choice->name, &csr));
  else if (choice->triplets.present)
    PetscCall(AssembleTriplets(PETSC_COMM_WORLD, choice->name, square, &choice->triplets, &csr));
  else
    PetscCall(ReadMatrixOrDiagonal(PETSC_COMM_WORLD, choice->name,
                                   square ? choice->lumpedRows : ANY_SHAPE, ShowReading, &csr));
  PetscCall(Symmetrize(choice->symmetrization, choice->name, &csr));
  if (choice->refusesTriangle && !choice->isModel) PetscCall(NoteTriangle(choice, &csr));
  PetscCall(ApplyMatrixOperator(choice->kind, choice->name, &csr));
  choice->rows = csr.globalRows;
  choice->columns = csr.globalColumns;
  choice->nonzeros = csr.start[csr.rows];
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, &choice->nonzeros, 1, MPIU_INT64, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(LocalCsrToMat(&csr, A));
  FailureSetActivity("computing");
  ProgressClear();
  PetscFunctionReturn(PETSC_SUCCESS);
}

json_t *MatrixChoiceJson(const MatrixChoice *choice)
{
  return json_pack("{so so* ss* ss sI so* sI}", "name", JsonText(choice->name), "counted_from",
                   choice->triplets.present ? json_integer(choice->triplets.firstIndex) : NULL,
                   "symmetrize",
                   choice->symmetrization ? symmetrizationNames[choice->symmetrization] : NULL,
                   "operator", matrixOperatorNames[choice->kind], "rows", (json_int_t)choice->rows,
                   "columns", choice->anyShape ? json_integer(choice->columns) : NULL, "nonzeros",
                   (json_int_t)choice->nonzeros);
}
