/* Vibration and buckling in the engineer's words. */
#include "app/common/options.h"
#include "app/solve/solve.h"

/* `asks` completes "OPTION ...: drop it or OTHER". */
static PetscErrorCode Refuse(bool conflicts, const char *option, const char *asks,
                             const char *other)
{
  PetscFunctionBegin;
  PetscCheck(!conflicts, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "%s %s: drop it or %s", option,
             asks, other);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefuseConflicts(const SolveRun *run, bool noFrequencies)
{
  int which = BJD_WHICH_AUTO, problem = BJD_PROBLEM_AUTO;
  PetscBool hasTarget, hasInterval;

  PetscFunctionBegin;
  PetscCall(GetChoiceOption("-bjd_which", BJDWhichs, &which));
  PetscCall(GetChoiceOption("-bjd_problem", BJDProblemTypes, &problem));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-bjd_target", &hasTarget));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-bjd_interval", &hasInterval));
  if (run->band[0] >= 0) {
    const char *const option = "-band", *const asks = "asks for all frequencies in it";
    PetscCall(Refuse(hasInterval, option, asks, "-bjd_interval"));
    PetscCall(Refuse(hasTarget, option, asks, "-bjd_target"));
    PetscCall(Refuse(which != BJD_WHICH_AUTO, option, asks, "-bjd_which"));
    PetscCall(Refuse(run->near >= 0, option, asks, "-near"));
    PetscCall(Refuse(run->geometric.name, option, asks, "-buckling"));
    PetscCall(Refuse(noFrequencies, option, asks, "-frequencies false"));
  }
  if (run->geometric.name) {
    const char *const option = "-buckling", *const asks =
                                                "asks for the lowest positive load factors";
    PetscCall(Refuse(run->mass.name, option, "takes no mass matrix", "-mass"));
    PetscCall(Refuse(run->near >= 0, option, asks, "-near"));
    PetscCall(Refuse(run->frequencies, option, asks, "-frequencies"));
    PetscCall(Refuse(hasInterval, option, asks, "-bjd_interval"));
    PetscCall(Refuse(hasTarget, option, asks, "-bjd_target"));
    PetscCall(Refuse(which != BJD_WHICH_AUTO, option, asks, "-bjd_which"));
    PetscCall(Refuse(problem == BJD_PROBLEM_GENERAL, option, "solves a Hermitian problem",
                     "-bjd_problem general"));
    PetscCall(Refuse(run->matrix.kind != OPERATOR_MATRIX, option,
                     "takes the matrix as the stiffness", "-operator"));
  }
  if (run->damping.name) {
    const char *const option = "-damping", *const asks = "asks for the values nearest to a target";
    PetscCall(Refuse(run->band[0] >= 0, option, asks, "-band"));
    PetscCall(Refuse(run->geometric.name, option, asks, "-buckling"));
    PetscCall(Refuse(run->matrix.kind > OPERATOR_TRANSPOSE, option,
                     "takes the matrix as the stiffness", "-operator"));
  }
  if (run->directionsPath) {
    const char *const option = "-directions", *const asks = "belongs to undamped vibration";
    PetscCall(Refuse(run->damping.name, option, asks, "-damping"));
    PetscCall(Refuse(run->geometric.name, option, asks, "-buckling"));
  }
  if (run->near >= 0) {
    const char *const option = "-near", *const asks = "asks for the frequencies nearest to it";
    PetscCall(Refuse(hasInterval, option, asks, "-bjd_interval"));
    PetscCall(Refuse(hasTarget, option, asks, "-bjd_target"));
    PetscCall(Refuse(which != BJD_WHICH_AUTO && which != BJD_TARGET_MAGNITUDE, option, asks,
                     "-bjd_which"));
    PetscCall(Refuse(noFrequencies, option, asks, "-frequencies false"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadStructuralOptions(SolveRun *run)
{
  const char *band;
  double count = 0;
  PetscInt ncv, mpd;
  PetscBool given;

  PetscFunctionBegin;
  run->near = run->band[0] = -1;
  PetscCall(GetTextOption("-band", &band));
  if (band) PetscCall(BJDParseEnds(PETSC_COMM_WORLD, "-band", band, 0, run->band));
  PetscCall(GetNumberOption("-near", BJD_BETWEEN(0, INFINITY), &run->near));
  PetscCall(GetFlagOption("-frequencies", &run->frequencies, &given));
  PetscCall(RefuseConflicts(run, given && !run->frequencies));
  if (run->near >= 0) {
    run->frequencies = PETSC_TRUE;
    PetscCall(BJDSetTargetFrequency(run->bjd, run->near));
  }
  PetscCall(BJDGetDimensions(run->bjd, NULL, &ncv, &mpd));
  PetscCall(GetNumberOption("-bjd_nev", BJD_WHOLE(1, PETSC_MAX_INT), &count));
  if (band) {
    run->frequencies = PETSC_TRUE;
    PetscCall(BJDSetInterval(run->bjd, PetscSqr(2 * M_PI * run->band[0]),
                             PetscSqr(2 * M_PI * run->band[1])));
    if (count > 0) PetscCall(BJDSetDimensions(run->bjd, (PetscInt)count, ncv, mpd));
  }
  PetscCall(BJDGetInterval(run->bjd, &run->interval[0], &run->interval[1]));
  run->cap = HasInterval(run) ? (PetscInt)count : 0;
  int fixed = BJD_FIXED_AUTO;
  PetscCall(GetChoiceOption("-bjd_fixed", BJDFixeds, &fixed));
  if ((run->frequencies || run->directionsPath) && fixed == BJD_FIXED_AUTO)
    PetscCall(BJDSetFixed(run->bjd, BJD_FIXED_ASIDE));
  PetscCall(BJDSetBuckling(run->bjd, run->geometric.name != NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LoadBucklingPencil(SolveRun *run)
{
  PetscFunctionBegin;
  run->B = run->A;
  PetscCall(MatrixChoiceLoad(&run->geometric, &run->A));
  PetscCheck(run->geometric.rows == run->matrix.rows, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "%s: the geometric stiffness has %" PetscInt_FMT
             " rows and the stiffness %" PetscInt_FMT ": their sizes must be the same",
             run->geometric.name, run->geometric.rows, run->matrix.rows);
  PetscCall(MatScale(run->A, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* lambda = 1 / mu, and (K + lambda G) x = -lambda (-G x - mu K x). */
void TurnIntoLoadFactor(SolvedPair *pair)
{
  const double mu = pair->real, bound = pair->errorBound;

  pair->real = 1 / mu;
  pair->residual /= mu;
  pair->errorBound = bound >= 0 && bound < mu ? bound / mu / (mu - bound) : -1;
}

double DampingRatio(const SolvedPair *pair)
{
  return pair->rigid ? NAN : -pair->real / hypot(pair->real, pair->imaginary);
}

const char *FrequencyWarning(const SolveRun *run)
{
  for (PetscInt i = 0; run->frequencies && i < run->pairCount; i++)
    if (run->pairs[i].converged && run->pairs[i].frequency < 0)
      return "A negative eigenvalue has no frequency. The structure is unstable, a mass is "
             "negative, or a rigid-body mode has suffered from an export with too few digits.";
  return NULL;
}
