/* Solves generated problems and judges the answers. */
#include "generator/generator.h"
#include <signal.h>
#include <unistd.h>

static const char help[] =
    "Solves generated problems, and prints a line for each that fails.\n"
    "  -family NAME        dense (default), one of generator/catalog.c, or sparse for those in "
    "turn\n"
    "  -first N -count N   the seeds, counted within the family (default: 40 dense and a few "
    "sparse\n"
    "                      ones, which depend on the number of ranks)\n"
    "  -intervals          ask Hermitian problems for intervals, some without factorizations\n"
    "  -rephrase           put some as shells, with fixed unknowns, in other orders or as "
    "intervals\n"
    "  -disguise           put parts in other units, round entries, and hide them in inexact "
    "shells\n"
    "  -left               ask matrices for their left vectors too\n"
    "  -having TEXT        only the problems with this text in their description\n"
    "  -seed N             one problem, in detail; -bjd_monitor and other options apply\n"
    "  -save PREFIX        write the matrices to PREFIX-A.petsc and PREFIX-B.petsc\n"
    "  -seconds S          time limit for each problem (default: 600)\n"
    "  -slow S             also print the problems that take longer than this\n"
    "  -lapack N           check constructed spectra of up to N rows by LAPACK (default: 200)\n";

/* UNPROVED and UNCHECKED are right answers with less completeness than was due. */
typedef enum {
  RIGHT,
  UNPROVED,
  UNCHECKED,
  STAGNATED,
  STOPPED,
  WRONG,
  FAILED,
  SKIPPED,
  OUTCOMES
} Outcome;

enum { REMARK_SIZE = 2 * FAULT_SIZE };

enum { SPARSE_IN_TURN = -1 };

/* A run without options tries one problem of each. */
static const char *const defaultFamilies[] = {
    "large",     "scaled",      "damped",      "similar",    "reducible", "circle", "ties",
    "penalties", "tiny-masses", "common-null", "empty-rows", "flat-band", "solids"};

/* And these rare ones. If complex: a target just above the lowest value; a similarity that makes
   the vectors of a multiple value parallel; an inflow to a singular component that cancels;
   masses just too large to count as tiny.
 */
static const PetscInt defaultSeeds[] = {352, 934, 7708, 9007548};
/* If real, left vectors of ordinary values beside those of penalties. */
static const PetscInt leftSeeds[] = {44, 46, 110};
/* Rephrased and complex, a pencil of shells whose probe creeps up on a copy of the last value;
   both ends, of which one is solved on an untied copy; a target in the lowest cluster. If real,
   a polynomial that overflows. */
static const PetscInt rephrasedSeeds[] = {139, 435, 930962, 630120};
/* Disguised, in one of the builds: penalties beside heavy rows; a null space in odd units; a repair
   at the second end; inexact shells; common null vectors that look like ties, or are rounded; the
   zero of a free damped system; 130 copies in an interval of a shell; penalties' own values beside
   weak rows; graded general shells; copies of a complex pair; values below an absolute tolerance; a
   repair that loses the pairs of another slice; massless rows that look like ties; copies that are
   parallel in the given units; a shell whose heavy rows hide its asymmetry; a rounded common null
   vector; close values beside heavy rows; sensitive copies in odd units; heavy rows with other
   units than their columns; tiny negative masses in rotated rows; masses just above none; a Schur
   vector on heavier rows than its eigenvector; fixed rows that hide a similarity's harm; copies
   that few digits split; both ends that meet in a null space, or whose shells change scale. */
static const PetscInt disguisedSeeds[] = {
    900036,
    900267,
    940080,
    940766,
    940780,
    900174,
    10920214,
    10940455,
    3700156,
    642561,
    660504,
    662093,
    667625,
    660424,
    9665426,
    700907,
    707381,
    726052,
    10721067,
    728004,
    720044,
    720080,
    PetscDefined(USE_COMPLEX) ? 9701163 : 9001829,
    9001981,
    PetscDefined(USE_COMPLEX) ? 761881 : 9750035,
    PetscDefined(USE_COMPLEX) ? 761590 : 9729802,
    PetscDefined(USE_COMPLEX) ? 780929 : 785640,
    810464,                                      /* copies of a penalty's value */
    813736,                                      /* a zero on a heavy mass */
    818988,                                      /* many penalties beside massless rows */
    3813438,                                     /* a defective zero with few digits */
    7811843,                                     /* ties in odd units */
    816490,                                      /* one side that holds most finite values */
    10813432,                                    /* the same beside common null vectors */
    826089,                                      /* an Arnoldi basis whose orthogonality drifts */
    838058,                                      /* two close clusters */
    PetscDefined(USE_COMPLEX) ? 402977 : 868899, /* a part whose equations have their own units */
#ifndef PETSC_USE_COMPLEX
    878037, /* inexact shells in odd units, not normal */
#endif
    10887038, /* a rounded common null vector among short entries */
    430855,   /* each row in units of its own */
    203631,   /* zeros on heavy rows of a Hermitian pencil */
#ifdef PETSC_USE_COMPLEX
    521798,  /* close Hermitian values, which a fit to heavy rows must not swap */
    543322,  /* copies whose orthonormal basis lies on heavier rows */
    9509114, /* a value that would inherit the errors of a huge one */
#else
    200410, /* a zero beside an infinite value that no empty row shows */
    600055, /* a cluster that is narrower than an inexact shell's residuals */
#endif
    6503885,  /* a ring whose few Ritz values in the outer loop lie in one direction */
    11202680, /* clusters on which LAPACK's divide and conquer fails */
    200859,   /* a shell whose last value has copies, which only the last bound settles */
    200575,   /* the same inside the spectrum of a pencil of shells */
    PetscDefined(USE_COMPLEX) ? 9817539 : 1837434,
};
/* Disguised, where the solver may give up, but must not return a wrong answer: a negative mass of
   2e-13 in rotated rows, whose value has about four digits in double precision; and if complex,
   ordinary values behind those of an inexact shell's penalties. */
static const PetscInt borderlineSeeds[] = {9701943, 954563};

typedef struct {
  PetscInt family, first, count, lapackRows;
  PetscReal seconds, slow;
  PetscBool verbose, intervals, rephrase, disguise, left;
  char save[PETSC_MAX_PATH_LEN], having[FAULT_SIZE];
} Options;

static char lastWords[800];

static void Die(int number)
{
  const char *word = number == SIGALRM ? "HANG" : "CRASH";

  if (write(STDOUT_FILENO, word, strlen(word)) > 0)
    (void)!write(STDOUT_FILENO, lastWords, strlen(lastWords));
  (void)signal(number, SIG_DFL);
  (void)raise(number);
}

static PetscErrorCode Save(BJD bjd, const char *prefix)
{
  char path[PETSC_MAX_PATH_LEN];
  PetscViewer viewer;
  Mat pencil[2];

  PetscFunctionBegin;
  PetscCall(BJDGetOperators(bjd, &pencil[0], &pencil[1]));
  for (int i = 0; i < 2 && pencil[i]; i++) {
    PetscCall(PetscSNPrintf(path, sizeof path, "%s-%c.petsc", prefix, 'A' + i));
    PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_WRITE, &viewer));
    PetscCall(MatView(pencil[i], viewer));
    PetscCall(PetscViewerDestroy(&viewer));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintAnswer(const Problem *problem, const Answer *answer)
{
  PetscFunctionBegin;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%42s %42s %9s\n", "known, without the scales", "found",
                        "residual"));
  for (PetscInt i = 0; i < PetscMin(problem->nev + 4, problem->finite); i++) {
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%23.15e %+17.10ei", creal(problem->values[i]),
                          cimag(problem->values[i])));
    if (i < answer->count)
      PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %23.15e %+17.10ei %9.2e", creal(answer->values[i]),
                            cimag(answer->values[i]), answer->residuals[i]));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Verification is asked only of Hermitian problems, all of them assembled and small enough to
   factor. So nothing excuses a missing proof. One may also come unasked, after a stalled probe.
   No Hermitian problem may rest on a heuristic. */
static PetscErrorCode JudgeSuccess(const Problem *problem, const Answer *answer,
                                   const BJDSummary *summary, Outcome *outcome,
                                   char fault[FAULT_SIZE])
{
  const char *completeness = summary->completeness;
  const char *due =
      problem->verify || (problem->hasInterval && IsCountable(problem)) ? "proved" : "probed";

  PetscFunctionBegin;
  if (!*fault) PetscCall(Judge(problem, answer, fault));
  if (*fault) *outcome = WRONG;
  else if (answer->hermitian && !strcmp(summary->certificate, "heuristic")) *outcome = UNPROVED;
  else if (!strcmp(completeness, due) || !strcmp(completeness, "proved")) *outcome = RIGHT;
  else if (!strcmp(completeness, "unchecked")) *outcome = UNCHECKED;
  else *outcome = !strcmp(completeness, "probed") ? UNPROVED : WRONG;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveAndJudge(Problem *problem, const Options *options, BJD bjd,
                                    Outcome *outcome, char remark[REMARK_SIZE])
{
  const PetscBool left = options->left && !IsShell(problem);
  char fault[FAULT_SIZE] = "";
  BJDConvergedReason reason;
  const BJDSummary *summary;
  PetscInt converged;
  Answer answer;

  PetscFunctionBegin;
  if (problem->n <= options->lapackRows) PetscCall(CompareWithLapack(problem, fault));
  PetscCheck(!*fault, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The generator disagrees with LAPACK: %s",
             fault);
  RoundEntries(problem);
  PetscCall(Pose(problem, bjd));
  PetscCall(BJDSetMaxSeconds(bjd, options->seconds));
  PetscCall(BJDSetLeftVectors(bjd, left));
  PetscCall(BJDSetFromOptions(bjd));
  if (*options->save) PetscCall(Save(bjd, options->save));
  PetscCall(BJDSolve(bjd));
  PetscCall(BJDGetConvergedReason(bjd, &reason));
  PetscCall(BJDGetConverged(bjd, &converged));
  PetscCall(BJDGetSummary(bjd, &summary));
  PetscCall(ReadAnswer(problem, bjd, &answer));
  if (options->verbose) PetscCall(BJDView(bjd, PETSC_VIEWER_STDOUT_WORLD));
  if (options->verbose) PetscCall(PrintAnswer(problem, &answer));
  if (reason == BJD_CONVERGED_TOL && left) PetscCall(JudgeLeftVectors(problem, bjd, fault));
  if (reason == BJD_CONVERGED_TOL) PetscCall(TranslateAnswer(problem, &answer, fault));
  if (reason == BJD_CONVERGED_TOL && problem->hasInterval)
    PetscCall(JudgeInterval(problem, summary->firstIndex, &answer, fault));
  if (reason == BJD_CONVERGED_TOL)
    PetscCall(JudgeSuccess(problem, &answer, summary, outcome, fault));
  else *outcome = reason <= BJD_DIVERGED_STAGNATION ? STAGNATED : STOPPED;
  PetscCall(PetscSNPrintf(remark, REMARK_SIZE,
                          "%s%s%s with %d pairs after %d iterations and %" PetscInt64_FMT
                          " products, by %s and pc %s, completeness %s",
                          fault, *fault ? "; " : "", summary->reason, (int)converged,
                          (int)summary->outerIterations, summary->matvecs, summary->inner,
                          summary->pc, summary->completeness));
  PetscCall(AnswerDestroy(&answer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Try(PetscInt seed, const Options *options, Outcome *outcome)
{
  static const char *const words[] = {"right",   "UNPROVED", "UNCHECKED", "STATUS2",
                                      "STATUS3", "WRONG",    "ERROR"};
  char remark[REMARK_SIZE] = "", message[FAULT_SIZE] = "";
  Problem problem;
  BJD bjd;

  PetscFunctionBegin;
  PetscCall(ProblemCreate((uint32_t)seed, &problem));
  if (options->disguise) PetscCall(DrawDisguise(&problem));
  if (options->intervals) DrawInterval(&problem);
  else if (options->rephrase) DrawPhrasing(&problem);
  PetscCall(MatchUnitsToShell(&problem));
  if (!strstr(problem.description, options->having)) {
    *outcome = SKIPPED;
    PetscFunctionReturn(ProblemDestroy(&problem));
  }
  PetscCall(PetscSNPrintf(lastWords, sizeof lastWords, " seed %d (%s, %d ranks) %s\n", (int)seed,
                          PetscDefined(USE_COMPLEX) ? "complex" : "real", PetscGlobalSize,
                          problem.description));
  const double start = MPI_Wtime();
  alarm((unsigned)(2 * options->seconds) + 60);
  PetscCall(BJDCreate(PETSC_COMM_WORLD, &bjd));
  if (!options->verbose) PetscCall(PetscPushErrorHandler(KeepMessage, message));
  if (SolveAndJudge(&problem, options, bjd, outcome, remark)) *outcome = FAILED;
  if (!options->verbose) PetscCall(PetscPopErrorHandler());
  PetscCall(BJDDestroy(&bjd));
  alarm(0);
  const double seconds = MPI_Wtime() - start;
  if (*outcome != RIGHT || options->verbose || seconds > options->slow)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s%.*s => %s [%.2f s]\n", words[*outcome],
                          (int)strlen(lastWords) - 1, lastWords,
                          *outcome == FAILED ? message : remark, seconds));
  PetscCall(ProblemDestroy(&problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt Seed(PetscInt family, PetscInt index)
{
  return (family == SPARSE_IN_TURN ? 1 + index % (FamilyCount() - 1) : family) * FAMILY_SEEDS +
         index;
}

static PetscErrorCode TryAndCount(PetscInt seed, const Options *options, int tally[OUTCOMES],
                                  int *total)
{
  Outcome outcome = FAILED;

  PetscFunctionBegin;
  PetscCall(Try(seed, options, &outcome));
  tally[outcome]++;
  *total += outcome != SKIPPED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const int fatal[] = {SIGALRM, SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
  Options options = {.count = 40, .lapackRows = 200, .seconds = 600, .slow = INFINITY};
  int tally[OUTCOMES] = {0}, total = 0;
  char family[32] = "dense";
  PetscBool hasFamily, hasFirst, hasCount;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  options.first = options.count * (PetscGlobalSize - 1);
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-first", &options.first, &hasFirst));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-count", &options.count, &hasCount));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-family", family, sizeof family, &hasFamily));
  if (!strcmp(family, "sparse")) options.family = SPARSE_IN_TURN;
  else PetscCall(FindFamily(family, &options.family));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seed", &options.first, &options.verbose));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-intervals", &options.intervals, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-rephrase", &options.rephrase, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-disguise", &options.disguise, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-left", &options.left, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-lapack", &options.lapackRows, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-seconds", &options.seconds, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-slow", &options.slow, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-save", options.save, sizeof options.save, NULL));
  PetscCall(
      PetscOptionsGetString(NULL, NULL, "-having", options.having, sizeof options.having, NULL));
  if (options.verbose) options.count = 1;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(fatal); i++) (void)signal(fatal[i], Die);
  for (PetscInt index = options.first; index < options.first + options.count; index++)
    PetscCall(TryAndCount(index < FAMILY_SEEDS ? Seed(options.family, index) : index, &options,
                          tally, &total));
  const PetscBool plain = !hasFamily && !hasFirst && !hasCount && !options.verbose;
  for (size_t i = 0; plain && i < PETSC_STATIC_ARRAY_LENGTH(defaultSeeds); i++)
    PetscCall(TryAndCount(defaultSeeds[i], &options, tally, &total));
  for (size_t i = 0; plain && i < PETSC_STATIC_ARRAY_LENGTH(leftSeeds); i++) {
    Options withLeft = options;
    withLeft.left = PETSC_TRUE;
    PetscCall(TryAndCount(leftSeeds[i], &withLeft, tally, &total));
  }
  options.rephrase = options.rephrase || plain;
  for (size_t i = 0; plain && i < PETSC_STATIC_ARRAY_LENGTH(rephrasedSeeds); i++)
    PetscCall(TryAndCount(rephrasedSeeds[i], &options, tally, &total));
  options.left = options.left || plain;
  for (PetscInt seed = options.first; plain && seed < options.first + options.count; seed += 2)
    PetscCall(TryAndCount(seed, &options, tally, &total));
  options.left = options.left && !plain;
  options.disguise = options.disguise || plain;
  for (size_t i = 0; plain && i < PETSC_STATIC_ARRAY_LENGTH(disguisedSeeds); i++)
    PetscCall(TryAndCount(disguisedSeeds[i], &options, tally, &total));
  Outcome borderline = RIGHT;
  for (size_t i = 0; plain && i < PETSC_STATIC_ARRAY_LENGTH(borderlineSeeds) &&
                     (borderline == RIGHT || borderline == STAGNATED);
       i++)
    PetscCall(Try(borderlineSeeds[i], &options, &borderline));
  options.disguise = PETSC_FALSE;
  for (size_t i = 0; plain && i < PETSC_STATIC_ARRAY_LENGTH(defaultFamilies); i++) {
    PetscCall(FindFamily(defaultFamilies[i], &options.family));
    options.intervals = PetscGlobalSize == 2;
    PetscCall(TryAndCount(Seed(options.family, PetscGlobalSize - 1), &options, tally, &total));
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "%d problems: %d right, %d status 2, %d status 3, %d wrong, %d errors, "
                        "%d unproved, %d unchecked\n",
                        total, tally[RIGHT], tally[STAGNATED], tally[STOPPED], tally[WRONG],
                        tally[FAILED], tally[UNPROVED], tally[UNCHECKED]));
  PetscCall(PetscFinalize());
  return tally[RIGHT] != total || (borderline != RIGHT && borderline != STAGNATED);
}
