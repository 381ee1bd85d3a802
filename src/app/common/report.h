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

/* Collective. Writes the fields of rank 0 after those that every report has: format_version, kind,
   version, scalar and peak_memory_bytes. Takes over the fields. */
PetscErrorCode ReportWrite(const char *path, const char *kind, json_t *fields);

#endif
