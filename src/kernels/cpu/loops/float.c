/* The loops in single precision. */
#define BJD_REAL float
#include "table.h"
