/* A polynomial p that is near 1 in a window about a target and small elsewhere: the Chebyshev
   series of a delta function, with Lanczos's damping (Li, Xi, Vecharynski, Yang and Saad, SIAM J.
   Sci. Comput. 38, 2016). p(S) B^-1 takes the place of (A - shift B)^-1.

   A term of a series costs one more block to read, on top of the three of its recurrence. So a long
   series keeps only every m-th term. That comb has a tooth at each 2 pi / m from the target's angle
   and from its negative, and a short series multiplies it to remove all but the wanted one. */
#ifndef BJD_FILTER_H
#define BJD_FILTER_H

#include "base/stop.h"
#include "precond/preconditioner.h"
#include "solver/spectrum/standard.h"

enum { BJD_FILTER_SAMPLES = 256 };

typedef struct {
  PetscInt degree;
  double *coefficients;
} BJDSeries;

/* It stays where it was created. */
typedef struct {
  const BJDStandardForm *form;
  BJDStop stop; /* after which a result means nothing */
  PetscReal halfWidth;
  PetscInt degree;      /* 0 until it is created */
  BJDSeries factors[2]; /* the comb, and the short series; that may have the degree 0 */
  BJDPreconditioner inverse;
  /* At each multiple of `spacing`: the least p up to that distance from the target, and the largest
     from there on, as far as the samples go. They cover its main lobe. */
  PetscReal spacing, least[BJD_FILTER_SAMPLES], largest[BJD_FILTER_SAMPLES];
} BJDFilter;

/* For which p is about 0.8 at both ends of the window. */
double BJDFilterDegree(BJDInterval range, PetscReal target, PetscReal halfWidth);
/* The target lies in the form's range. */
PetscErrorCode BJDFilterCreate(const BJDStandardForm *form, PetscReal target, PetscReal halfWidth,
                               BJDStop stop, BJDFilter *filter);
PetscErrorCode BJDFilterDestroy(BJDFilter *filter);

/* y <- q(S) y, for such a polynomial q of a low degree. */
PetscErrorCode BJDFilterPolish(const BJDFilter *filter, PetscReal target, BJDBlock y);

/* A bound below p within that distance from the target; not positive beyond the main lobe. */
PetscReal BJDFilterLeast(const BJDFilter *filter, PetscReal distance);
/* Between these two lies the distance of a value in the main lobe that p maps to theta. */
void BJDFilterDistances(const BJDFilter *filter, PetscReal theta, PetscReal distances[2]);

#endif
