/* The loops in double precision. */
#define BJD_REAL double
#include "table.h"
