/* Time by phase, for the summary and for -log_view. */
#include "block/context.h"

const char *const BJDPhaseNames[BJD_PHASE_COUNT] = {
    "other",   "setup",         "products",       "orthogonalization",
    "vectors", "small_problem", "preconditioner", "communication"};

static const char *const eventNames[BJD_PHASE_COUNT] = {
    "BJDOther",   "BJDSetUp",        "BJDProducts",     "BJDOrthogonalize",
    "BJDVectors", "BJDSmallProblem", "BJDPrecondition", "BJDCommunicate"};

static PetscClassId phaseClass;
static PetscLogEvent events[BJD_PHASE_COUNT];

static PetscErrorCode ForgetEvents(void)
{
  phaseClass = 0;
  return PETSC_SUCCESS;
}

PetscErrorCode BJDAccountReset(BJDContext *context)
{
  PetscFunctionBegin;
  if (!phaseClass) {
    PetscCall(PetscClassIdRegister("BJD phase", &phaseClass));
    for (int phase = BJD_PHASE_OTHER + 1; phase < BJD_PHASE_COUNT; phase++)
      PetscCall(PetscLogEventRegister(eventNames[phase], phaseClass, &events[phase]));
    PetscCall(PetscRegisterFinalize(ForgetEvents));
  }
  context->account = (BJDAccount){.since = MPI_Wtime()};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDAccountSettle(BJDContext *context)
{
  BJDAccount *account = &context->account;

  PetscFunctionBegin;
  if (context->kernels->onDevice)
    PetscCall(BJDCheckKernel(context, context->kernels->synchronize(context->backend)));
  const double now = MPI_Wtime();
  account->seconds[account->stack[account->depth]] += now - account->since;
  account->since = now;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only a real change of phase waits for the device, so a run of products stays asynchronous. */
static PetscErrorCode Switch(BJDContext *context, BJDPhase from, BJDPhase to)
{
  PetscFunctionBegin;
  if (from == to) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BJDAccountSettle(context));
  if (from != BJD_PHASE_OTHER) PetscCall(PetscLogEventEnd(events[from], 0, 0, 0, 0));
  if (to != BJD_PHASE_OTHER) PetscCall(PetscLogEventBegin(events[to], 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPhaseBegin(BJDContext *context, BJDPhase phase)
{
  BJDAccount *account = &context->account;
  const BJDPhase present = account->stack[account->depth];

  PetscFunctionBegin;
  if (present == BJD_PHASE_SETUP || present == BJD_PHASE_PRECONDITIONER) phase = present;
  PetscCall(Switch(context, present, phase));
  account->stack[++account->depth] = phase;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BJDPhaseEnd(BJDContext *context)
{
  BJDAccount *account = &context->account;

  PetscFunctionBegin;
  PetscCall(Switch(context, account->stack[account->depth], account->stack[account->depth - 1]));
  account->depth--;
  PetscFunctionReturn(PETSC_SUCCESS);
}
