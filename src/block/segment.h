/* Memory that all ranks of a node address. */
#ifndef BJD_SEGMENT_H
#define BJD_SEGMENT_H

#include "block/context.h"

/* Collective on the node, with equal sizes. *memory is NULL on all its ranks if any cannot have it.
 */
PetscErrorCode BJDSegmentCreate(const BJDContext *context, size_t bytes, void **memory);
/* Not collective. */
PetscErrorCode BJDSegmentDestroy(void **memory);
/* All that a rank of the node has read or written before it comes before all that any does next. */
PetscErrorCode BJDSegmentBarrier(BJDContext *context);

#endif
