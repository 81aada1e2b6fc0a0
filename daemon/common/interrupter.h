/* Keeps a peer from putting the supervisor to sleep with a descriptor.
 *
 * Anyone can attach a TCP socket with SO_LINGER and unsent data to a message. Whoever drops the
 * last reference to it, in recv() or close(), then waits for as long as the sender chose, however
 * non-blocking the call. Only a signal ends that wait. */
#pragma once

#include <uv.h>

void interrupter_init(uv_loop_t *loop);
/* Call before reading or closing a socket that others can write to. Signals then come every few
 * milliseconds until the loop next sleeps. Does nothing in a process without interrupter_init(). */
void interrupter_arm(void);
