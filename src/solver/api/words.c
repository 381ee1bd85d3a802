#include "solver/api/words.h"
#include "solver/expand/table.h"
#include "solver/goal.h"

#define WORD(word, name) word,

const char *const BJDProblemTypes[] = {"auto", "hermitian", "general", NULL};
const char *const BJDWhichs[] = {BJD_WHICH_WORDS, NULL};
const char *const BJDConvs[] = {"rel", "abs", "norm", NULL};
const char *const BJDChecks[] = {"probe", "none", NULL};
const char *const BJDFixeds[] = {"aside", "keep", "auto", NULL};
const char *const BJDMethods[] = {"auto", "jd", "krylov", NULL};
const char *const BJDInners[] = {"auto", BJD_EXPANSIONS(WORD) NULL};
const char *const BJDPrecisions[] = {"auto", "single", "double", NULL};
const char *const BJDDevices[] = {"auto", "cpu", "cuda", "hybrid", NULL};
const char *const BJDFormats[] = {"auto", "csr", "sell", "diagonals", NULL};
const char *const BJDPartitions[] = {"auto", "none", "contiguous", "metis", NULL};
const char *const BJDReorders[] = {"auto", "none", "bfs", NULL};
