/* What the files of the plug-in share. They reach bjd by its public functions only. */
#ifndef BJD_SLEPC_PLUGINIMPL_H
#define BJD_SLEPC_PLUGINIMPL_H

#include "petsc_compat.h"

#include <bjd.h>
#include <slepc/private/epsimpl.h>

/* SLEPc gives a PC without a type its own default, which could not be told from a choice of the
   program. This type, which is never applied, holds the place. */
#define AUTOMATIC_PC "bjd_automatic"

#define COMM(eps) PetscObjectComm((PetscObject)(eps))
#define REFUSAL "The solver 'bjd' does not support "

typedef struct {
  BJD bjd;
  PetscInt filledNcv; /* what was put into eps->ncv because the program left it open */
  PetscInt iterationLimit;
  /* What another solver needs back: whether max_it was open, and the ST as it was. */
  PetscBool openIterations, transformed;
  char stType[64];
  STMatMode matMode;
  PetscBool inverts, ignoresPC; /* the ST did; its PC was one for B */
  char *warned;                 /* the last warnings that were printed */
  EPSConvergedReason verdict;   /* the latest of the program's stopping test */
} Plugin;

static inline PetscBool PluginIsDefinite(EPS eps)
{
  return (PetscBool)(eps->problem_type == EPS_HEP || eps->problem_type == EPS_GHEP);
}

static inline PetscBool PluginSortsAlongAnAxis(EPS eps)
{
  return (eps->which == EPS_TARGET_REAL || eps->which == EPS_TARGET_IMAGINARY) &&
         !PluginIsDefinite(eps) && ((const Plugin *)eps->data)->inverts;
}

/* options.c: refuses the -bjd_ options that would contradict the program. */
PetscErrorCode PluginRefuseOptions(EPS eps);
/* The warnings of the last solve, in SLEPc's options: a line each, after the prefix. */
enum { WARNINGS_LENGTH = 8192 };
PetscErrorCode PluginListWarnings(EPS eps, const char *prefix, char text[WARNINGS_LENGTH]);
/* transformation.c: makes the ST a mere holder of the preconditioner, and gives it back. */
PetscErrorCode PluginTakeOverST(EPS eps);
PetscErrorCode PluginRestoreST(EPS eps);
/* Hands its preconditioner to bjd, if the program chose one and -bjd_pc_type did not. */
PetscErrorCode PluginLendPC(EPS eps, PetscBool *lent);
/* request.c: refuses what bjd cannot honour, and passes the problem on. */
PetscErrorCode PluginSetUp(EPS eps);
/* Passes on what a program may still change after EPSSetUp(). */
PetscErrorCode PluginPassSettings(EPS eps);

#endif
