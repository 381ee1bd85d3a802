/* A shift or a shift-and-invert says how to reach the eigenvalues, and not which ones. bjd works on
   the problem itself, so the ST only holds the preconditioner, and its KSP never solves. */
#include "slepc/pluginimpl.h"

static PetscErrorCode GetPC(EPS eps, KSP *ksp, PC *pc, PetscBool *automatic)
{
  PetscFunctionBegin;
  PetscCall(STGetKSP(eps->st, ksp));
  PetscCall(KSPGetPC(*ksp, pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)*pc, AUTOMATIC_PC, automatic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginTakeOverST(EPS eps)
{
  const PetscObject st = (PetscObject)eps->st;
  Plugin *plugin = eps->data;
  PetscBool inverts, shifts, holds, automatic;
  PetscInt splitTerms;
  KSP ksp;
  PC pc;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny(st, &inverts, STSINVERT, STCAYLEY, ""));
  PetscCall(PetscObjectTypeCompare(st, STSHIFT, &shifts));
  PetscCall(PetscObjectTypeCompare(st, STPRECOND, &holds));
  PetscCheck(inverts || shifts || holds, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "the spectral transformation '%s': leave it out, and give the plain matrices "
                     "with a target or an interval",
             st->type_name);
  PetscCall(STGetSplitPreconditionerInfo(eps->st, &splitTerms, NULL));
  PetscCheck(!splitTerms, COMM(eps), PETSC_ERR_SUP,
             REFUSAL "a split preconditioner: give one matrix to STSetPreconditionerMat()");
  PetscCall(GetPC(eps, &ksp, &pc, &automatic));
  if (!holds) {
    plugin->inverts = inverts;
    plugin->ignoresPC = shifts && !automatic;
    PetscCall(PetscStrncpy(plugin->stType, st->type_name, sizeof plugin->stType));
    PetscCall(STGetMatMode(eps->st, &plugin->matMode));
    PetscCall(STGetTransform(eps->st, &plugin->transformed));
  }
  if (!eps->which) eps->which = inverts ? EPS_TARGET_MAGNITUDE : EPS_LARGEST_MAGNITUDE;
  PetscCall(STSetType(eps->st, STPRECOND));
  PetscCall(STSetMatMode(eps->st, ST_MATMODE_COPY));
  PetscCall(STSetTransform(eps->st, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A PC cannot lose its type, so a new one takes the place of the automatic. */
PetscErrorCode PluginRestoreST(EPS eps)
{
  const Plugin *plugin = eps->data;
  PetscBool automatic, holds;
  KSP ksp;
  PC pc;

  PetscFunctionBegin;
  if (!eps->st) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)eps->st, STPRECOND, &holds));
  if (holds && *plugin->stType) {
    PetscCall(STSetType(eps->st, plugin->stType));
    PetscCall(STSetMatMode(eps->st, plugin->matMode));
    PetscCall(STSetTransform(eps->st, plugin->transformed));
  }
  PetscCall(GetPC(eps, &ksp, &pc, &automatic));
  if (!automatic) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCCreate(COMM(eps), &pc));
  PetscCall(PetscObjectSetOptions((PetscObject)pc, ((PetscObject)ksp)->options));
  PetscCall(PCSetOptionsPrefix(pc, ((PetscObject)ksp)->prefix));
  PetscCall(KSPSetPC(ksp, pc));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A direct solver for the inverse of assembled matrices asks for what bjd does faster itself. */
PetscErrorCode PluginLendPC(EPS eps, PetscBool *lent)
{
  const Plugin *plugin = eps->data;
  PetscBool automatic, direct, assembled;
  PC theirs, ours;
  PCType type;
  KSP ksp;
  Mat A;

  PetscFunctionBegin;
  PetscCall(GetPC(eps, &ksp, &theirs, &automatic));
  PetscCall(EPSGetOperators(eps, &A, NULL));
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)A, &assembled, MATSEQAIJ, MATMPIAIJ,
                                          MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ, ""));
  PetscCall(
      PetscObjectTypeCompareAny((PetscObject)theirs, &direct, PCLU, PCCHOLESKY, PCREDUNDANT, ""));
  PetscCall(BJDGetPC(plugin->bjd, &ours));
  PetscCall(PCGetType(ours, &type));
  *lent = !automatic && !type && !plugin->ignoresPC && !(plugin->inverts && direct && assembled);
  if (*lent) PetscCall(BJDSetPC(plugin->bjd, theirs));
  PetscFunctionReturn(PETSC_SUCCESS);
}
