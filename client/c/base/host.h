/* Facts about this process and its machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

uint64_t host_now_ns(void);
/* The cores that this thread may run on. */
unsigned host_cores(void);
/* An environment variable's whole number, at most `most`; `fallback` if it holds none. */
uint64_t host_setting(const char *name, uint64_t fallback, uint64_t most);

/* Once host_watch_forks() has succeeded, the generation differs in every child of fork(). */
bool host_watch_forks(void);
unsigned host_generation(void);
