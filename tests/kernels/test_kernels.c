/* Compares every back end that runs here with the reference, and all with closed forms.

   usage: test_kernels [TABLE|all [KERNEL|all [SEEDS]]] */
#include "trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *name;
  void (*run)(Trial *trial);
  int seeds;
} Case;

static const Case cases[] = {
    {"product", TryProduct, 400}, {"survey", TrySurvey, 60},     {"gram", TryGram, 160},
    {"combine", TryCombine, 300}, {"mix", TryMix, 240},          {"dots", TryDots, 100},
    {"random", TryRandom, 60},    {"gather", TryGather, 40},     {"columns", TryColumns, 40},
    {"stream", TryStream, 10},    {"triangle", TryTriangle, 60}, {"pivots", TryPivots, 60},
};

static bool Selected(const char *name, const char *wanted)
{
  return !strcmp(wanted, "all") || !strcmp(wanted, name);
}

static Trial Open(const BJDKernels *kernels, int threads)
{
  Trial trial = {.kernels = kernels};
  Check(&trial, kernels->create(&(BJDBackendSettings){.threads = threads}, &trial.backend));
  return trial;
}

static void Close(Trial *trial)
{
  trial->kernels->destroy(trial->backend);
  free(trial->record);
}

static void Run(Trial *trial, const Case *c, uint32_t seed)
{
  trial->seed = seed;
  trial->draws = 0;
  trial->recorded = 0;
  trial->description[0] = '\0';
  c->run(trial);
  EndTrial(trial);
}

static bool Agree(const Case *c, const Trial *trial, const Trial *model, bool exactly)
{
  size_t start = 0;
  if (trial->recorded != model->recorded) abort();
  for (size_t i = 0; i < model->recorded; i++) {
    const Observation want = model->record[i];
    const double value = trial->record[i].value;
    if (want.what != model->record[start].what) start = i;
    if (value == want.value || (isnan(value) && isnan(want.value))) continue;
    if (!exactly && fabs(value - want.value) <= want.tolerance) continue;
    printf("FAIL %s %s, seed %u:%s\n  %s[%zu] is %.17g, but %s gave %.17g\n", trial->kernels->name,
           c->name, trial->seed, trial->description, want.what, i - start, value,
           exactly ? "the same call" : "the reference", want.value);
    return false;
  }
  return true;
}

enum { MAX_TABLES = 5, MAX_FAILURES = 10 };

/* Each table has a back end with one thread, and two with two threads that must agree exactly. */
static int RunCase(const Case *c, int seeds, int tableCount, Trial trials[][3], Trial *reference)
{
  int failures = 0;
  for (int seed = 0; seed < seeds && failures < MAX_FAILURES; seed++) {
    Run(reference, c, seed);
    for (int t = 0; t < tableCount; t++) {
      if (trials[t][0].kernels == reference->kernels) continue;
      const int runs = seed % 20 == 0 ? 3 : 1;
      for (int r = 0; r < runs; r++) {
        Run(&trials[t][r], c, seed);
        failures += !Agree(c, &trials[t][r], r == 2 ? &trials[t][1] : reference, r == 2);
      }
    }
  }
  return failures;
}

int main(int argc, char **argv)
{
  const char *table = argc > 1 ? argv[1] : "all", *kernel = argc > 2 ? argv[2] : "all";
  const BJDKernels *tables[MAX_TABLES] = {BJDKernelsReference(), BJDKernelsCpu("portable"),
                                          BJDKernelsCpu("avx2"), BJDKernelsCpu("avx512"),
                                          BJDKernelsCudaDeviceCount() ? BJDKernelsCuda() : NULL};
  Trial reference = Open(BJDKernelsReference(), 1), trials[MAX_TABLES][3];
  int tableCount = 0, failures = 0;

  for (int t = 0; t < MAX_TABLES; t++) {
    if (!tables[t] || !Selected(tables[t]->name, table)) continue;
    printf("testing %s\n", tables[t]->name);
    for (int r = 0; r < 3; r++) trials[tableCount][r] = Open(tables[t], r ? 2 : 1);
    if (Selected("closed", kernel)) failures += CheckClosedForms(&trials[tableCount][1]);
    tableCount++;
  }
  if (!tableCount) {
    printf("FAIL no table %s runs here\n", table);
    failures++;
  }
  for (const Case *c = cases; c < cases + sizeof cases / sizeof *cases; c++)
    if (Selected(c->name, kernel))
      failures += RunCase(c, argc > 3 ? (int)strtol(argv[3], NULL, 10) : c->seeds, tableCount,
                          trials, &reference);
  for (int t = 0; t < tableCount; t++)
    for (int r = 0; r < 3; r++) Close(&trials[t][r]);
  Close(&reference);
  printf("%d failures\n", failures);
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
