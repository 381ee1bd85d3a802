/* Buffers that the ranks of a node write into directly. MPI would copy a halo two or three times,
   and only once both sides wait for it. */
#ifndef BJD_MAILBOX_H
#define BJD_MAILBOX_H

#include "block/context.h"

typedef struct BJDMailbox BJDMailbox;

/* Collective. Leaves *mailbox NULL on a whole node if one of its ranks is not `willing`, or if
 * shared memory is short. */
PetscErrorCode BJDMailboxCreate(BJDContext *context, PetscBool willing, size_t bytes,
                                BJDMailbox **mailbox);
PetscErrorCode BJDMailboxDestroy(BJDMailbox **mailbox);
/* The buffer of a rank of the context, or NULL if it is on another node. */
PetscErrorCode BJDMailboxFind(const BJDMailbox *mailbox, PetscMPIInt rank, char **buffer);
/* To be called after writing and before reading, with a message in between. */
PetscErrorCode BJDMailboxSynchronize(const BJDMailbox *mailbox);

#endif
