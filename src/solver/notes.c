#include "solver/notes.h"

PetscErrorCode BJDNote(BJDNotes *notes, const char *format, ...)
{
  va_list arguments;

  PetscFunctionBegin;
  if (notes->count < BJD_NOTES) notes->count++;
  va_start(arguments, format);
  const int length = vsnprintf(notes->lines[notes->count - 1], BJD_NOTE_LENGTH, format, arguments);
  va_end(arguments);
  PetscCheck(length >= 0, PETSC_COMM_SELF, PETSC_ERR_SYS, "Cannot format a note");
  PetscFunctionReturn(PETSC_SUCCESS);
}
