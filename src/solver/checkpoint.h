/* Saves a search, and takes it up again. A checkpoint only supplies start vectors: every pair is
   tested anew. */
#ifndef BJD_CHECKPOINT_H
#define BJD_CHECKPOINT_H

#include "solver/checkpoint_header.h"
#include "solver/search.h"

typedef struct {
  char *path;         /* NULL: no checkpoints */
  PetscReal interval; /* seconds; 0 for an automatic choice */

  /* Of the present solve. */
  BJDCheckpointHeader header;
  PetscInt resumedAt;
  double due;
  PetscBool warned;
} BJDCheckpoint;

/* Identifies the problem and checks that the file can be written. If it exists, appends its vectors
   to a basis that holds only the deflated ones, and sets the iteration. */
PetscErrorCode BJDCheckpointLoad(BJDCheckpoint *checkpoint, BJDSearch *search,
                                 const BJDSettings *settings);
/* Completes the iteration in which those vectors were saved, so that even a run of one iteration
   makes progress. */
PetscErrorCode BJDCheckpointResume(const BJDCheckpoint *checkpoint, BJDSearch *search);
/* Saves if it is time to, or `last`. A failure to write keeps the former file, and is a warning. */
PetscErrorCode BJDCheckpointSave(BJDCheckpoint *checkpoint, BJDSearch *search, PetscBool last);

#endif
