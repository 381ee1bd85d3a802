/* Splits a distributed symmetric matrix into each rank's inner rows, which touch no other rank's,
   and the interface between them, which all ranks hold. */
#ifndef BJD_SUBSTRUCTURE_H
#define BJD_SUBSTRUCTURE_H

#include "block/context.h"
#include "precond/supernodal.h"

/* It depends on the pattern alone. */
typedef struct {
  int32_t inner, interface; /* rows: this rank's, and those of all ranks */
  /* Of this rank's rows and then its ghosts: an inner one's own number, or for the interface
     `inner` plus its number there. */
  int32_t *numbers;
  int32_t border;           /* interface rows that this rank's inner ones touch */
  int32_t *borderRows;      /* their numbers in the interface */
  int32_t *borderOf;        /* the other way, or -1 */
  double complementEntries; /* of the Schur complements of all ranks */
  BJDArena arena;
} BJDSubstructure;

/* With `whole`, all rows are interface. */
PetscErrorCode BJDSubstructureCreate(BJDContext *context, Mat matrix, PetscBool whole,
                                     BJDSubstructure *parts);
/* The entries within the interface, of all ranks; and those of this rank's inner rows and border.
   The caller frees both. */
PetscErrorCode BJDSubstructureSplit(BJDContext *context, const BJDSubstructure *parts, Mat matrix,
                                    BJDEntryList *interface, BJDEntryList *local);
/* Turns the first of those into the Schur complement of all inner rows, given a factor of the
   second. Before that is computed, it gives the pattern. */
PetscErrorCode BJDSubstructureCondense(BJDContext *context, const BJDSubstructure *parts,
                                       const BJDSupernodal *local, BJDEntryList *interface);

#endif
