/* Lanczos steps on a polynomial filter. */
#include "solver/expand/table.h"
#include "solver/krylov/krylov_schur.h"

enum { BLIND_BLOCKS = 12 };    /* trial */
enum { FILTER_RESTARTS = 12 }; /* limit */

static PetscInt CountAbove(PetscInt size, const BJDComplex values[], PetscReal bar)
{
  PetscInt count = 0;

  while (count < size && creal(values[count]) >= bar) count++;
  return count;
}

/* The filter is not quite symmetric, so all that may be as near as the last wanted one count. */
static PetscInt CountWanted(const BJDKrylovSchur *k)
{
  BJDExpander *expander = k->expander;
  const BJDComplex *values = k->form.values;
  const PetscInt size = k->size;
  const BJDFilter *filter = expander->filter;
  const BJDPlan *plan = expander->plan;
  const PetscBool region = BJDGoalIsRegion(&plan->goal);
  PetscInt wanted = PetscMax(expander->ritz->pending, 1);
  PetscReal distances[2] = {0, plan->goal.reach};

  if (!region) BJDFilterDistances(filter, creal(values[PetscMin(wanted, size) - 1]), distances);
  const PetscReal bar = BJDFilterLeast(filter, distances[1]);
  const PetscInt above = CountAbove(size, values, fmax(bar, faintestFilter));
  wanted = region ? above + 1 : PetscMax(wanted, above);
  /* Values in the side lobes could be anywhere. */
  const PetscInt visible = CountAbove(size, values, faintestFilter);
  expander->feedback.blind = visible < wanted && visible + BLIND_BLOCKS * plan->krylovWidth <= size;
  return PetscMin(expander->feedback.blind ? visible : wanted, BJDLanczosBatch(plan));
}

static PetscErrorCode Expand(BJDExpander *expander)
{
  return BJDLanczosFits(expander) ? BJDLanczosRun(expander, CountWanted, FILTER_RESTARTS)
                                  : BJDMinres.expand(expander);
}

const BJDExpansion BJDFiltered = {
    .name = "filter", .expand = Expand, .lanczos = PETSC_TRUE, .filters = PETSC_TRUE};
