#include "app/common/report.h"
#include "app/common/output.h"
#include "app/common/scalar.h"

enum { FORMAT_VERSION = 1, LONGEST_CHARACTER = 4 };

json_t *JsonNumber(double number)
{
  return isfinite(number) ? json_real(number) : json_null();
}

/* The bytes of the UTF-8 character at the start of the text, or 0 if there is none. */
static size_t CharacterLength(const char *text)
{
  for (size_t length = 1; length <= LONGEST_CHARACTER && text[length - 1]; length++) {
    json_t *character = json_stringn(text, length);
    if (!character) continue;
    json_decref(character);
    return length;
  }
  return 0;
}

json_t *JsonText(const char *text)
{
  if (!text) return json_null();
  char *const spelt = malloc(4 * strlen(text) + 1), *end = spelt;
  if (!spelt) return NULL;
  while (*text) {
    const size_t length = CharacterLength(text);
    if (length) end = mempcpy(end, text, length);
    else end += snprintf(end, 5, "\\x%02x", (unsigned char)*text);
    text += length ? length : 1;
  }
  json_t *string = json_stringn(spelt, (size_t)(end - spelt));
  free(spelt);
  return string;
}

json_t *JsonAppend(json_t *array, json_t *value)
{
  if (!json_array_append_new(array, value)) return array;
  json_decref(array);
  return NULL;
}

/* getrusage() would count the memory of the process that started this one. */
static PetscInt64 PeakResidentBytes(void)
{
  FILE *file = fopen("/proc/self/status", "r");
  char line[256];
  PetscInt64 kilobytes = 0;

  if (!file) return 0;
  while (fgets(line, sizeof line, file))
    if (!strncmp(line, "VmHWM:", 6)) kilobytes = strtoll(line + 6, NULL, 10);
  (void)fclose(file);
  return 1024 * kilobytes;
}

static PetscErrorCode StreamLine(const void *text, FILE *stream)
{
  if (stream) (void)fprintf(stream, "%s\n", (const char *)text);
  return PETSC_SUCCESS;
}

PetscErrorCode ReportText(MPI_Comm comm, const char *kind, json_t *fields, char **text)
{
  PetscInt64 peak = PeakResidentBytes();

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPIU_INT64, MPI_MAX, comm));
  json_t *report =
      json_pack("{si ss ss ss sI}", "format_version", FORMAT_VERSION, "kind", kind, "version",
                PACKAGE_VERSION, "scalar", SCALAR_NAME, "peak_memory_bytes", (json_int_t)peak);
  *text = json_object_update_new(report, fields) ? NULL : json_dumps(report, JSON_INDENT(1));
  json_decref(report);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReportWrite(const char *path, const char *kind, json_t *fields)
{
  char *text = NULL;

  PetscFunctionBegin;
  PetscCall(ReportText(PETSC_COMM_WORLD, kind, fields, &text));
  PetscCheck(text || PetscGlobalRank, PETSC_COMM_SELF, PETSC_ERR_MEM, "while building the report");
  const PetscErrorCode status = OutputWrite(path, StreamLine, text);
  free(text);
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
