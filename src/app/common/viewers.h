/* The files that PETSc writes at the wish of an option, such as -bjd_monitor and -log_view. */
#ifndef BJD_APP_COMMON_VIEWERS_H
#define BJD_APP_COMMON_VIEWERS_H

#include "app/common/file_list.h"

/* Before the library reads its options. Also refuses a bad format or mode, which PETSc would notice
   only after it has emptied the file. */
PetscErrorCode ListViewerFiles(FileList *list);

/* PETSc passes over a failure to print. From now on the first one is kept. */
void WatchViewerWrites(void);
/* Its message, or NULL. This outlasts PETSc, which prints some views as it ends. */
const char *FailedViewerWrite(void);

#endif
