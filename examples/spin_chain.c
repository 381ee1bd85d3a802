/* The ground state of a spin chain whose matrix is never stored: the Ising ring in a transverse
   field, H = -sum Z_i Z_(i+1) - g sum X_i. Bit i of a row's number is spin i. */
#include <bjd.h>

enum { SPINS = 12 };
static const PetscReal g = 1.5;

/* A flipped spin may lead to a row of any rank, so this short example gathers all of x. */
typedef struct {
  VecScatter gather;
  Vec whole;
} Chain;

static PetscErrorCode Multiply(Mat H, Vec x, Vec y)
{
  const PetscScalar *in;
  PetscScalar *out;
  PetscInt first, end;
  Chain *chain;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(H, &chain));
  PetscCall(VecScatterBegin(chain->gather, x, chain->whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(chain->gather, x, chain->whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecGetOwnershipRange(y, &first, &end));
  PetscCall(VecGetArrayRead(chain->whole, &in));
  PetscCall(VecGetArrayWrite(y, &out));
  for (PetscInt state = first; state < end; state++) {
    PetscScalar sum = 0;
    for (int i = 0; i < SPINS; i++) {
      const int opposed = ((state >> i) ^ (state >> (i + 1) % SPINS)) & 1;
      sum += (opposed ? in[state] : -in[state]) - g * in[state ^ (1 << i)];
    }
    out[state - first] = sum;
  }
  PetscCall(VecRestoreArrayWrite(y, &out));
  PetscCall(VecRestoreArrayRead(chain->whole, &in));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Chain chain;
  Mat H;
  Vec x;
  BJD bjd;
  BJDConvergedReason reason;
  PetscScalar energy;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, 1 << SPINS, 1 << SPINS,
                           &chain, &H));
  PetscCall(MatShellSetOperation(H, MATOP_MULT, (void (*)(void))Multiply));
  /* Without entries to look at, the solver relies on this flag. */
  PetscCall(MatSetOption(H, MAT_HERMITIAN, PETSC_TRUE));
  PetscCall(MatCreateVecs(H, &x, NULL));
  PetscCall(VecScatterCreateToAll(x, &chain.gather, &chain.whole));

  PetscCall(BJDCreate(PETSC_COMM_WORLD, &bjd));
  PetscCall(BJDSetOperators(bjd, H, NULL));
  PetscCall(BJDSetDimensions(bjd, 1, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(BJDSetFromOptions(bjd));
  PetscCall(BJDSolve(bjd));
  PetscCall(BJDGetConvergedReason(bjd, &reason));
  PetscCheck(reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "The solve did not converge");
  PetscCall(BJDGetEigenvalue(bjd, 0, &energy, NULL));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "ground state energy %.10f\n", PetscRealPart(energy)));

  /* The ring is a system of free fermions. */
  PetscReal exact = 0;
  for (int k = 0; k < SPINS; k++)
    exact -= sqrt(1 + g * g - 2 * g * cos((2 * k + 1) * PETSC_PI / SPINS));
  PetscCheck(PetscAbsScalar(energy - exact) < 1e-8, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "It should be %.10f", exact);

  PetscCall(BJDDestroy(&bjd));
  PetscCall(VecScatterDestroy(&chain.gather));
  PetscCall(VecDestroy(&chain.whole));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&H));
  PetscCall(PetscFinalize());
  return 0;
}
