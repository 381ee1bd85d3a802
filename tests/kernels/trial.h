/* A trial draws seeded data, runs kernels of one table on it and records what came out. The same
   seed draws the same data for every table, so their records can be compared. */
#ifndef BJD_TESTS_TRIAL_H
#define BJD_TESTS_TRIAL_H

#include "kernels/kernels.h"

enum { TRIAL_MAX_ARRAYS = 64 };

typedef struct {
  const char *what;
  double value, tolerance;
} Observation;

typedef struct {
  const BJDKernels *kernels;
  BJDBackend *backend;
  uint32_t seed, draws;
  void *arrays[TRIAL_MAX_ARRAYS];
  int arrayCount;
  Observation *record;
  size_t recorded, capacity;
  char description[512]; /* what was drawn, for the message of a failure */
} Trial;

/* A panel and the whole array around it. */
typedef struct {
  BJDPanel panel;
  void *array;
  int32_t rows;
} Block;

/* Ends the program if a kernel failed. */
void Check(const Trial *trial, int status);
void *HostArray(size_t count, size_t size);
void Describe(Trial *trial, const char *format, ...) __attribute__((format(printf, 2, 3)));

int Draw(Trial *trial, int count); /* 0 to count - 1 */
double DrawReal(Trial *trial);     /* -1 to 1, with all bits in use */
double *DrawReals(Trial *trial, size_t count, double *values);
int32_t DrawRows(Trial *trial);
int DrawWidth(Trial *trial, bool even);
/* Draws the stride, the first column and the entries. Other columns hold NaN or huge numbers. */
Block DrawBlock(Trial *trial, int32_t rows, int width, bool single);
/* Fills a block with NaN, which a kernel that only writes it must not pass on. */
void Poison(Trial *trial, Block block);

/* In the back end's memory, until the trial ends. */
void *Allocate(Trial *trial, size_t bytes);
void *Upload(Trial *trial, const void *host, size_t bytes);
void Download(Trial *trial, const void *memory, size_t bytes, void *host);
void EndTrial(Trial *trial);

/* The error allowed in a result whose terms' moduli add up to about `size`. */
double Rounding(bool single, double size);
void Observe(Trial *trial, const char *what, size_t count, const double *values, double tolerance);
void ObserveMemory(Trial *trial, const char *what, size_t count, const double *memory,
                   double tolerance);
/* Records the whole array, so a write outside the panel shows. */
void ObserveBlock(Trial *trial, const char *what, Block block, double tolerance);

void TryGram(Trial *trial);
void TryCombine(Trial *trial);
void TryMix(Trial *trial);
void TryDots(Trial *trial);
void TryRandom(Trial *trial);
void TryGather(Trial *trial);
void TryColumns(Trial *trial);
void TryStream(Trial *trial);
void TryProduct(Trial *trial);
void TrySurvey(Trial *trial);
void TryTriangle(Trial *trial);
void TryPivots(Trial *trial);

/* Returns how many results differ from their closed forms. */
int CheckClosedForms(Trial *trial);

#endif
