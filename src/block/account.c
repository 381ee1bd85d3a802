#include "block/account.h"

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

PetscErrorCode BJDAccountOpen(BJDAccount *account)
{
  PetscFunctionBegin;
  if (!phaseClass) {
    PetscCall(PetscClassIdRegister("BJD phase", &phaseClass));
    for (int phase = BJD_PHASE_OTHER + 1; phase < BJD_PHASE_COUNT; phase++)
      PetscCall(PetscLogEventRegister(eventNames[phase], phaseClass, &events[phase]));
    PetscCall(PetscRegisterFinalize(ForgetEvents));
  }
  *account = (BJDAccount){.since = MPI_Wtime()};
  PetscFunctionReturn(PETSC_SUCCESS);
}

void BJDAccountBook(BJDAccount *account)
{
  const double now = MPI_Wtime();
  account->seconds[account->stack[account->depth]] += now - account->since;
  account->since = now;
}

PetscErrorCode BJDLogPhaseChange(BJDPhase from, BJDPhase to)
{
  PetscFunctionBegin;
  if (from != BJD_PHASE_OTHER) PetscCall(PetscLogEventEnd(events[from], 0, 0, 0, 0));
  if (to != BJD_PHASE_OTHER) PetscCall(PetscLogEventBegin(events[to], 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
