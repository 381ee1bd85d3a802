/* What the user asked for. 0 stands for an automatic choice. */
#ifndef BJD_SETTINGS_H
#define BJD_SETTINGS_H

#include "block/arrange.h"

enum { BJD_DEFAULT_NEV = 6 };

typedef struct {
  BJDProblemType problem;
  BJDWhich which;
  PetscScalar target;
  PetscBool hasTarget;
  PetscBool byFrequency; /* nearness to the target is measured between square roots */
  BJDWhich partOf;       /* the order that this solve is a step of, if that needs a real spectrum */
  PetscReal side;        /* of the target, that this step should keep to if it can; or 0 */
  PetscBool buckling;
  PetscBool svd, centers, leftVectors;
  PetscBool hasInterval;
  PetscReal interval[2];
  PetscInt densityBins; /* if any, nothing is solved */
  PetscInt nev, ncv, mpd;
  PetscReal tol, productError;
  BJDConv conv;
  PetscInt maxIterations;
  PetscReal maxSeconds, maxGigabytes;
  BJDCheck check;
  BJDFixed fixed;
  PetscBool verify;
  PetscInt seed, blockSize;
  BJDMethod method;
  BJDInner inner;
  BJDPrecision precision;
  BJDDevice device;
  BJDStorage storage;
  BJDArrangeSettings arrange;
  PC pc;
  /* At the start of a solve: its type if PETSc is to apply it, or which of bjd's own it names. */
  PCType pcType;
  PetscBool wantsFactor, wantsMultigrid;
  char *checkpoint; /* NULL for none */
  PetscReal checkpointSeconds;
  Mat preconditionerMat, userInverse;
  BJDOperator *inverse; /* during a solve: that, or another (A - target B)^-1; or NULL */
} BJDSettings;

/* Like a shell, it holds only in the user's rows and units. */
static inline void BJDSettingsUseInverse(BJDSettings *settings, BJDOperator *inverse)
{
  settings->inverse = inverse;
  settings->pcType = PCSHELL;
  settings->wantsFactor = PETSC_FALSE;
}

static inline PetscBool BJDNeverFactors(const BJDSettings *settings)
{
  return settings->pcType && !strcmp(settings->pcType, PCNONE);
}

#endif
