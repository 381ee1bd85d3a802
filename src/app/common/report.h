/* JSON reports. Values are NULL where memory ran out, which ReportWrite() then raises. */
#ifndef BJD_APP_COMMON_REPORT_H
#define BJD_APP_COMMON_REPORT_H

#include "petsc_compat.h"
#include <jansson.h>

/* JSON has no NaN or infinity; they become null. */
json_t *JsonNumber(double number);
/* Bytes that are not UTF-8, which a file's name may hold, are spelt \xNN. */
json_t *JsonText(const char *text);
/* Takes over both. Returns the array, or NULL if either is. */
json_t *JsonAppend(json_t *array, json_t *value);

/* Collective. The fields after those that every report has: format_version, kind, version, scalar
   and peak_memory_bytes. Takes over the fields. The text is for free(), and NULL without memory. */
PetscErrorCode ReportText(MPI_Comm comm, const char *kind, json_t *fields, char **text);
/* The same of rank 0, into a file. */
PetscErrorCode ReportWrite(const char *path, const char *kind, json_t *fields);

#endif
