/* Gives the heap's free pages back to the system whenever a crowd of clients has halved.
 *
 * By itself glibc returns only the top of its heap. A burst's memory would stay, and each later
 * burst would touch more of the holes that it left. */
#pragma once

/* For the loop's thread, after allocating a client's state and after freeing it. */
void heap_trim_add_client(void);
void heap_trim_remove_client(void);
