/* Why no wanted eigenvalue is missing. */
#ifndef BJD_CERTIFICATE_H
#define BJD_CERTIFICATE_H

#include "petsc_compat.h"

/* From weak to strong. */
typedef enum {
  BJD_CERTIFICATE_NONE,
  BJD_CERTIFICATE_HEURISTIC, /* a search from fresh random vectors has found nothing better */
  BJD_CERTIFICATE_BOUND,     /* random vectors rule it out, but for a chance of one in a million */
  BJD_CERTIFICATE_COUNT      /* by the inertia, or by a dense solve */
} BJDCertificateKind;

#define BJD_CERTIFICATE_WORDS "none", "heuristic", "bound", "count"

typedef struct {
  BJDCertificateKind kind;
  const char *method;  /* a word for it */
  PetscBool byInertia; /* which reports call proved */
  /* Where a check has given up: why the inertia cannot count, and why the probe, if that is why it
     had to, has settled nothing. */
  const char *obstacle, *probeFailure;
} BJDCertificate;

static inline BJDCertificate BJDCertificateOfInertia(void)
{
  return (BJDCertificate){BJD_CERTIFICATE_COUNT, "inertia", .byInertia = PETSC_TRUE};
}

/* What holds for a result that rests on both. */
static inline BJDCertificate BJDWeakerCertificate(BJDCertificate a, BJDCertificate b)
{
  return a.kind < b.kind || a.obstacle || (a.kind == b.kind && b.byInertia) ? a : b;
}

#endif
