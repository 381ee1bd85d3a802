/* One line on standard error that shows how long work is going. It appears only on a terminal, from
   rank 0, and only once the program has run for a moment. */
#ifndef BJD_APP_COMMON_PROGRESS_H
#define BJD_APP_COMMON_PROGRESS_H

void ProgressShow(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Before anything else is printed. */
void ProgressClear(void);

#endif
