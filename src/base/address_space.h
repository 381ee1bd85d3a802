/* Caps on the addresses of a process, as of ulimit -v and -d. OpenBLAS, OpenMP and MPI hang or end
   the process when they meet one, so room is looked for before they take it. */
#ifndef BJD_BASE_ADDRESS_SPACE_H
#define BJD_BASE_ADDRESS_SPACE_H

#include <stdbool.h>
#include <stddef.h>

/* OpenBLAS's buffer of 128 MB, without which nothing is solved, and a margin. MPI starts in less.
 */
enum { BJD_LEAST_ROOM = 144 << 20 };

bool BJDAddressesAreCapped(void);
bool BJDHasRoomFor(size_t bytes);

#endif
