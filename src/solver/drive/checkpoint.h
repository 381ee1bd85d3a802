/* Saves a search, and takes it up again. A checkpoint only supplies start vectors, in the
   coordinates of the user's problem: every pair is tested anew. */
#ifndef BJD_CHECKPOINT_H
#define BJD_CHECKPOINT_H

#include "solver/drive/checkpoint_header.h"
#include "solver/notes.h"
#include "solver/search/search.h"

typedef struct {
  const BJDSettings *settings;
  BJDCheckpointHeader header;
  PetscInt resumedAt;
  double due;
  PetscBool warned;
} BJDCheckpoint;

/* Identifies the problem and checks that the file can be written. If it exists, appends its vectors
   to a basis that holds only the deflated ones. */
PetscErrorCode BJDCheckpointLoad(BJDCheckpoint *checkpoint, BJDBasis *basis,
                                 const BJDSettings *settings);
/* Saves if it is time to, or `last`. A failure to write keeps the former file, and is a warning. */
PetscErrorCode BJDCheckpointSave(BJDCheckpoint *checkpoint, const BJDSearch *search,
                                 PetscBool probing, PetscBool last, BJDNotes *warnings);

#endif
