/* How many eigenvalues lie where, by the kernel polynomial method (Weisse, Wellein, Alvermann and
   Fehske, Rev. Mod. Phys. 78, 2006). */
#ifndef BJD_DENSITY_H
#define BJD_DENSITY_H

#include "base/stop.h"
#include "solver/spectrum/standard.h"

enum { BJD_DENSITY_COLUMNS = BJD_PANEL_WIDTH / BJD_PARTS };

typedef struct {
  BJDInterval range;
  PetscInt degree; /* it resolves angles of about pi / degree */
  /* Each random vector's estimate of the trace of T_k(S), for k up to the degree. */
  double (*moments)[BJD_DENSITY_COLUMNS];
} BJDDensity;

/* Replaces the moments. A stop leaves a lower degree. */
PetscErrorCode BJDDensityMeasure(const BJDStandardForm *form, PetscInt degree, BJDStop stop,
                                 BJDDensity *density);
PetscErrorCode BJDDensityDestroy(BJDDensity *density);

/* The ends may be infinite. */
double BJDDensityCount(const BJDDensity *density, PetscReal low, PetscReal high);
/* The standard error of that, with what the finite degree blurs. */
double BJDDensityError(const BJDDensity *density, PetscReal low, PetscReal high);
/* The least d for which [point - left d, point + d] holds so many, or all; left is 0 or 1. */
PetscReal BJDDensityReach(const BJDDensity *density, PetscReal point, PetscReal left, double count);

#endif
