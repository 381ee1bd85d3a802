/* Carries the settings of a SLEPc program over to bjd, by its public functions only. */
#ifndef BJD_SLEPC_REQUEST_H
#define BJD_SLEPC_REQUEST_H

#include "petsc_compat.h"

#include <bjd.h>
#include <slepc/private/epsimpl.h>

/* SLEPc gives a PC without a type its own default, which could not be told from a choice of the
   program. This type, which is never applied, holds the place. */
#define AUTOMATIC_PC "bjd_automatic"

typedef struct {
  BJD bjd;
  PetscInt filledNcv;         /* what was put into eps->ncv because the program left it open */
  EPSConvergedReason verdict; /* the latest of the program's stopping test */
} Plugin;

static inline PetscBool PluginIsDefinite(EPS eps)
{
  return (PetscBool)(eps->problem_type == EPS_HEP || eps->problem_type == EPS_GHEP);
}

/* Refuses the -bjd_ options that would contradict the program. */
PetscErrorCode PluginRefuseOptions(EPS eps);
/* Refuses what bjd cannot honour, and passes the problem on. */
PetscErrorCode PluginSetUp(EPS eps);
/* Passes on what a program may still change after EPSSetUp(). */
PetscErrorCode PluginPassSettings(EPS eps);
/* Hands the preconditioner of the ST to bjd, if the program chose one and -bjd_pc_type did not. */
PetscErrorCode PluginLendPC(EPS eps, PetscBool *lent);

#endif
