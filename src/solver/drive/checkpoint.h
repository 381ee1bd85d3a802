/* Saves a search, and takes it up again. A checkpoint only supplies start vectors, in the
   coordinates of the user's problem: every pair is tested anew. */
#ifndef BJD_CHECKPOINT_H
#define BJD_CHECKPOINT_H

#include "base/file.h"
#include "solver/complete/complete.h"
#include "solver/drive/checkpoint_header.h"
#include "solver/notes.h"

typedef struct {
  const BJDSettings *settings;
  BJDCheckpointHeader header;
  PetscInt resumedAt;
  double due;
  PetscBool warned;
  BJDFile outcome;  /* of the latest save */
  BJDBlock ofProbe; /* the vectors of the saved probe, until the search takes them */
  /* A search for fewer pairs drops vectors that an earlier one has paid for, so the saves take them
     from here: the loaded Ritz vectors, best first, from number `firstHeld` on. The search has
     never dropped the first `intact`. */
  BJDBlock held;
  PetscInt firstHeld, intact;
  PetscInt settled; /* leading ones of an interval's, all of which are loaded as held */
} BJDCheckpoint;

/* Identifies the problem and checks that the file can be written. If it exists, appends its vectors
   but those of a probe to a basis that holds only the deflated ones; an interval's are held. */
PetscErrorCode BJDCheckpointLoad(BJDCheckpoint *checkpoint, BJDBasis *basis,
                                 const BJDSettings *settings);
/* Once the loaded vectors are Ritz vectors. */
PetscErrorCode BJDCheckpointHold(BJDCheckpoint *checkpoint, const BJDBasis *basis);
/* After each iteration. Saves if it is time to, or `last`. A failure to write keeps the former
   file, and is a warning. */
PetscErrorCode BJDCheckpointSave(BJDCheckpoint *checkpoint, const BJDSearch *search,
                                 const BJDProbe *probe, PetscBool last, BJDNotes *warnings);
/* The two halves of that. Columns that the rows cannot hold are left out, and `leading` ones are
   set off from the rest. */
PetscErrorCode BJDCheckpointIsDue(const BJDCheckpoint *checkpoint, BJDContext *context,
                                  PetscBool last, PetscBool *due);
PetscErrorCode BJDCheckpointWrite(BJDCheckpoint *checkpoint, const BJDSearch *search,
                                  PetscInt count, const BJDBlock parts[], PetscInt leading,
                                  PetscBool last, BJDNotes *warnings);
PetscErrorCode BJDCheckpointReset(BJDCheckpoint *checkpoint);

#endif
