/* Saves a search, and takes it up again. A checkpoint only supplies start vectors, in the
   coordinates of the user's problem: every pair is tested anew. */
#ifndef BJD_CHECKPOINT_H
#define BJD_CHECKPOINT_H

#include "base/file.h"
#include "solver/certify/certify.h"
#include "solver/checkpoint/header.h"
#include "solver/notes.h"

typedef struct {
  const BJDSettings *settings;
  BJDCheckpointHeader header;
  PetscInt resumedAt;
  double due;
  PetscBool warned;
  BJDFile outcome; /* of the latest save */
  /* From the file, until they are taken: the vectors of the search, and those of its probe. */
  BJDBlock loaded, ofProbe;
  /* A search for fewer pairs drops vectors that an earlier one has paid for, so the saves take them
     from here: the loaded Ritz vectors, best first, from number `firstHeld` on. The search has
     never dropped the first `intact`. */
  BJDBlock held;
  PetscInt firstHeld, intact;
  PetscInt settled; /* of an interval: so many lead the loaded vectors */
} BJDCheckpoint;

/* Identifies the problem, loads the file if it exists, and checks that it can be written. */
PetscErrorCode BJDCheckpointLoad(BJDCheckpoint *checkpoint, const BJDProblem *problem,
                                 BJDBlock deflated, const BJDSettings *settings);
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
