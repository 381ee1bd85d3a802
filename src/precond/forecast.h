#ifndef BJD_FORECAST_H
#define BJD_FORECAST_H

#include "block/operator.h"
#include "precond/traits.h"

/* The depth of an assembled symmetric operator's graph and the cost of its Cholesky factor, in a
   small part of the time of an analysis. The cost may err by a factor of three. */
PetscErrorCode BJDForecastFactor(const BJDOperator *A, BJDForecast *forecast);

#endif
