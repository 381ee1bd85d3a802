/* Sentences for the user: automatic choices, and warnings. */
#ifndef BJD_NOTES_H
#define BJD_NOTES_H

#include "petsc_compat.h"

enum { BJD_NOTES = 24, BJD_NOTE_LENGTH = 256 };

typedef struct {
  PetscInt count;
  char lines[BJD_NOTES][BJD_NOTE_LENGTH];
} BJDNotes;

/* Adds a sentence; a full list keeps its first ones and the latest. */
PetscErrorCode BJDNote(BJDNotes *notes, const char *format, ...) PETSC_ATTRIBUTE_FORMAT(2, 3);

#endif
