/* Lines on standard error, from rank 0, after the program's name. */
#ifndef BJD_APP_COMMON_NOTICE_H
#define BJD_APP_COMMON_NOTICE_H

void NoticeSetProgram(const char *name);
void PrintNotice(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
