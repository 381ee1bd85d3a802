/* The functions that ask for an interval or a density, and read the latter. */
#include "solver/api/bjdimpl.h"

PetscErrorCode BJDSetInterval(BJD bjd, PetscReal low, PetscReal high)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  BJDSettings *settings = &bjd->settings;
  PetscCheck(low <= high && low < PETSC_MAX_REAL && high > PETSC_MIN_REAL,
             PetscObjectComm((PetscObject)bjd), PETSC_ERR_ARG_OUTOFRANGE,
             "-bjd_interval A,B needs A <= B, with a finite number between them, not %g,%g",
             (double)low, (double)high);
  settings->interval[0] = low <= PETSC_MIN_REAL ? -INFINITY : low;
  settings->interval[1] = high >= PETSC_MAX_REAL ? INFINITY : high;
  settings->hasInterval = PETSC_TRUE;
  settings->hasTarget = settings->byFrequency = PETSC_FALSE;
  settings->which = BJD_WHICH_AUTO;
  settings->nev = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetInterval(BJD bjd, PetscReal *low, PetscReal *high)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  if (low) *low = bjd->settings.hasInterval ? bjd->settings.interval[0] : NAN;
  if (high) *high = bjd->settings.hasInterval ? bjd->settings.interval[1] : NAN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDSetDensity(BJD bjd, PetscInt bins)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  PetscCheck(bins >= 0 && bins <= MOST_BINS, PetscObjectComm((PetscObject)bjd),
             PETSC_ERR_ARG_OUTOFRANGE, "A density has at most %d bins, not %" PetscInt_FMT,
             MOST_BINS, bins);
  bjd->settings.densityBins = bins;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDGetDensity(BJD bjd, PetscInt *bins, const PetscReal *edges[],
                             const PetscReal *counts[], const PetscReal *errors[])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(bjd, BJD_CLASSID, 1);
  const BJDHistogram *histogram = &bjd->query.histogram;
  PetscCheck(bjd->query.outcome.reason && histogram->edges, PETSC_COMM_SELF,
             PETSC_ERR_ARG_WRONGSTATE, "Call BJDSetDensity() and BJDSolve() first");
  if (bins) *bins = histogram->bins;
  if (edges) *edges = histogram->edges;
  if (counts) *counts = histogram->counts;
  if (errors) *errors = histogram->errors;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDCheckInterval(BJD bjd)
{
  const BJDSettings *settings = &bjd->settings;
  const MPI_Comm comm = PetscObjectComm((PetscObject)bjd);

  PetscFunctionBegin;
  PetscCheck(!settings->buckling || !(settings->hasInterval || settings->densityBins), comm,
             PETSC_ERR_ARG_INCOMP,
             "Buckling asks for the lowest positive load factors: drop it or the %s",
             settings->hasInterval ? "interval" : "density");
  PetscCheck(!settings->densityBins || !settings->hasInterval ||
                 settings->interval[0] < settings->interval[1],
             comm, PETSC_ERR_ARG_INCOMP, "A density needs an interval that is more than a point");
  PetscFunctionReturn(PETSC_SUCCESS);
}
