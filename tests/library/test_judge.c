/* The generator against LAPACK, and the judge against answers that are right or wrong on purpose.
 */
#include "trial.h"

enum { MOST = 3, SEEDS = 12 };

/* Judges the known values with these indices, the first of them times `factor`. */
static PetscErrorCode ExpectVerdict(const Problem *problem, PetscInt count, const PetscInt chosen[],
                                    double factor, const char *words)
{
  double bounds[MOST], masses[MOST];
  char fault[FAULT_SIZE] = "";
  Complex values[MOST];

  PetscFunctionBegin;
  for (PetscInt i = 0; i < count; i++) {
    values[i] = problem->values[chosen[i]] * (i ? 1 : factor);
    masses[i] = problem->hasMass ? 1 / problem->sensitivities[chosen[i]].condition : 1;
    bounds[i] = -1;
  }
  PetscCall(JudgeValues(problem, &(Answer){.count = count, .values = values, .bounds = bounds},
                        masses, fault));
  Expect(*words ? !!strstr(fault, words) : !*fault, "'%s' instead of '%s' for seed %u, %s", fault,
         words, problem->seed, problem->description);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Spectra(void)
{
  Problem problem;

  PetscFunctionBegin;
  for (PetscInt k = PetscGlobalRank; k < SEEDS * (FamilyCount() - 1); k += PetscGlobalSize) {
    char fault[FAULT_SIZE] = "";
    PetscCall(ProblemCreate((uint32_t)((1 + k / SEEDS) * FAMILY_SEEDS + k % SEEDS), &problem));
    PetscCall(ExpectVerdict(&problem, 3, (PetscInt[]){0, 1, 2}, 1, ""));
    if (problem.n <= 150) {
      PetscCall(CompareWithLapack(&problem, fault));
      Expect(!*fault, "LAPACK: %s for seed %u, %s", fault, problem.seed, problem.description);
    }
    PetscCall(ProblemDestroy(&problem));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In every family, with the values that are simple and clearly apart. */
static PetscErrorCode WrongValues(void)
{
  Problem problem;

  PetscFunctionBegin;
  for (PetscInt family = 1; family < FamilyCount(); family++)
    for (PetscInt index = 0, tried = 0; tried < 2; index++) {
      PetscCall(ProblemCreate((uint32_t)(family * FAMILY_SEEDS + index), &problem));
      const Complex *values = problem.values;
      const double modulus = cabs(values[0]);
      const PetscInt worst = problem.finite - 1;
      PetscInt neighbours = 0;
      for (PetscInt j = 1; j < problem.finite; j++)
        neighbours += cabs(values[j] - values[0]) < 1e-3 * modulus;
      if (!neighbours && modulus > 1e-6) {
        /* Beside a stiff tie or a tiny mass, rounding leaves few digits. */
        const Sensitivity own = problem.sensitivities[0];
        const double error =
            ROUNDING * own.condition * (own.size + own.stiffness) > 1e-5 * modulus ? 0.3 : 5e-4;
        PetscCall(ExpectVerdict(&problem, 1, (PetscInt[]){0}, 1 + error, "is not"));
        PetscCall(ExpectVerdict(&problem, 2, (PetscInt[]){0, 0}, 1, "a copy too many"));
        PetscCall(ExpectVerdict(&problem, 2, (PetscInt[]){0, worst}, 1, "is missing"));
        PetscCall(ExpectVerdict(&problem, 2, (PetscInt[]){worst, 0}, 1, "is better"));
        tried++;
      }
      PetscCall(ProblemDestroy(&problem));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cube's second value is triple. */
static PetscErrorCode Copies(void)
{
  Problem problem;

  PetscFunctionBegin;
  PetscCall(ProblemCreateCube(HERMITIAN, 4, &problem));
  PetscCall(ExpectVerdict(&problem, 3, (PetscInt[]){0, 3, 3}, 1, ""));
  PetscCall(ExpectVerdict(&problem, 3, (PetscInt[]){0, 1, 4}, 1, "is missing"));
  PetscCall(ProblemDestroy(&problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A loose bound on all conditions excuses nothing, and no condition excuses the first digit. */
static PetscErrorCode Conditions(void)
{
  Problem problem;

  PetscFunctionBegin;
  PetscCall(ProblemCreateCube(HERMITIAN, 4, &problem));
  problem.condition = 1e6;
  PetscCall(ExpectVerdict(&problem, 1, (PetscInt[]){0}, 1 + 1e-8, ""));
  PetscCall(ExpectVerdict(&problem, 1, (PetscInt[]){0}, 1 + 1e-7, "is not"));
  PetscCall(PetscCalloc1(problem.finite, &problem.sensitivities));
  problem.sensitivities[0] = (Sensitivity){1e9, problem.normA, 0};
  PetscCall(ExpectVerdict(&problem, 1, (PetscInt[]){0}, 0.95, ""));
  PetscCall(ExpectVerdict(&problem, 1, (PetscInt[]){0}, 0.8, "is not"));
  PetscCall(ProblemDestroy(&problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return RunTests(argc, argv,
                  (Test[]){{"spectra", Spectra},
                           {"wrong-values", WrongValues},
                           {"copies", Copies},
                           {"conditions", Conditions},
                           {NULL, NULL}});
}
