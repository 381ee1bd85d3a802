/* The random stream of a problem, and its description. */
#include "generator.h"
#include <Random123/philox.h>

double Uniform(Problem *problem, double low, double high)
{
  const philox4x32_ctr_t bits =
      philox4x32((philox4x32_ctr_t){{problem->draws++}}, (philox4x32_key_t){{problem->seed}});
  return low + (high - low) * ldexp(bits.v[0] + 0.5, -32);
}

double LogUniform(Problem *problem, double low, double high)
{
  return exp(Uniform(problem, log(low), log(high)));
}

PetscInt Integer(Problem *problem, PetscInt low, PetscInt high)
{
  return (PetscInt)floor(Uniform(problem, (double)low, (double)high + 1));
}

PetscBool Chance(Problem *problem, double probability)
{
  return (PetscBool)(Uniform(problem, 0, 1) < probability);
}

PetscScalar Phase(Problem *problem)
{
  const Complex z = cexp(I * Uniform(problem, 0, 2 * M_PI));
  return PetscDefined(USE_COMPLEX) ? z : copysign(1, creal(z));
}

void Shuffle(Problem *problem, PetscInt count, PetscInt order[])
{
  for (PetscInt i = 0; i < count; i++) {
    const PetscInt j = Integer(problem, 0, i);
    order[i] = j < i ? order[j] : i;
    order[j] = i;
  }
}

void Describe(Problem *problem, const char *format, ...)
{
  const size_t used = strlen(problem->description);
  va_list arguments;

  va_start(arguments, format);
  (void)vsnprintf(problem->description + used, sizeof problem->description - used, format,
                  arguments);
  va_end(arguments);
}
