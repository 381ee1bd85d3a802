/* The words that the options take, for the library and the programs. */
#ifndef BJD_WORDS_H
#define BJD_WORDS_H

#include "base/option.h"

/* The words of each enumeration in its order, and then NULL. */
extern const char *const BJDProblemTypes[];
extern const char *const BJDWhichs[];
extern const char *const BJDConvs[];
extern const char *const BJDChecks[];
extern const char *const BJDFixeds[];
extern const char *const BJDMethods[];
extern const char *const BJDInners[];
extern const char *const BJDPrecisions[];
extern const char *const BJDDevices[];
extern const char *const BJDFormats[];
extern const char *const BJDPartitions[];
extern const char *const BJDReorders[];

#endif
