/* The types of a PC that stand for bjd's own preconditioners. */
#include "precond/montecarlo/montecarlo.h"
#include "solver/api/bjdimpl.h"

#include <petsc/private/pcimpl.h>

static PetscErrorCode RefuseSetUp(PC pc)
{
  SETERRQ(PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
          "The PC " BJD_PCMULTIGRID " serves only bjd: try gamg");
}

static PetscErrorCode CreateMultigrid(PC pc)
{
  pc->ops->setup = RefuseSetUp;
  return PETSC_SUCCESS;
}

PetscErrorCode BJDRegisterPCs(void)
{
  PetscCall(PCRegister(BJD_PCMULTIGRID, CreateMultigrid));
  return PCRegister(BJD_PCMCINVERSE, BJDPCCreateMonteCarlo);
}

/* By any of its options, or by the name of another package. */
static PetscErrorCode AsksForPetscFactor(PC pc, PetscBool *asks)
{
  const PetscObject object = (PetscObject)pc;
  MatSolverType package;
  char *all, name[PETSC_MAX_OPTION_NAME];

  PetscFunctionBegin;
  PetscCall(
      PetscSNPrintf(name, sizeof name, "-%spc_factor_", object->prefix ? object->prefix : ""));
  PetscCall(PetscOptionsGetAll(object->options, &all));
  PetscCall(PCFactorGetMatSolverType(pc, &package));
  *asks = strcasestr(all, name) || (package && strcmp(package, MATSOLVERPETSC) != 0);
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InterpretInverse(BJD bjd)
{
  BJDSettings *s = &bjd->settings;
  PCType type = NULL;

  PetscFunctionBegin;
  if (s->pc) PetscCall(PCGetType(s->pc, &type));
  PetscCheck(!type && !s->preconditionerMat && !s->hasInterval && !s->densityBins && !bjd->C &&
                 !s->svd && s->which < BJD_BOTH_ENDS && s->inner != BJD_INNER_MINRES,
             bjd->context->comm, PETSC_ERR_ARG_INCOMP,
             "An inverse serves the values nearest to its target, and takes the place of a "
             "preconditioner: drop it, or the other question, the preconditioner or MINRES");
  PetscCall(BJDOperatorCreate(bjd->space, s->userInverse, &bjd->inverse));
  BJDSettingsUseInverse(s, bjd->inverse);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDInterpretPC(BJD bjd)
{
  BJDSettings *settings = &bjd->settings;
  const PetscBool hasEntries =
      (bjd->operatorA->aij || settings->preconditionerMat) && (!bjd->B || bjd->operatorB->aij);
  PetscBool factor, petscs = PETSC_TRUE;

  PetscFunctionBegin;
  settings->pcType = NULL;
  settings->wantsFactor = settings->wantsMultigrid = PETSC_FALSE;
  if (settings->userInverse) PetscFunctionReturn(InterpretInverse(bjd));
  if (!settings->pc) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)settings->pc, BJD_PCMULTIGRID,
                                   &settings->wantsMultigrid));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)settings->pc, &factor, PCLU, PCCHOLESKY, ""));
  if (factor && hasEntries) PetscCall(AsksForPetscFactor(settings->pc, &petscs));
  settings->wantsFactor = !petscs;
  if (petscs && !settings->wantsMultigrid) PetscCall(PCGetType(settings->pc, &settings->pcType));
  PetscFunctionReturn(PETSC_SUCCESS);
}
