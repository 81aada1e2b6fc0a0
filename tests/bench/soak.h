/* The soak's loads. Every client is a process with a job of its own, whose words it checks. */
#pragma once

#include <sys/types.h>

#include "tests/bench/job.h"

typedef struct {
    const char *socket;
    Session *observer; /* the soak's own connection */
    unsigned seed;
} Soak;

/* This many clients are connected and hold a buffer at one time, and then all compute. */
void soak_crowd(Soak *soak, size_t clients);
/* Each client gets a right result, and is killed at a random moment of its further work. */
void soak_client_kills(Soak *soak, size_t cycles);
void soak_dispatches(Soak *soak, size_t dispatches);
/* Kills the worker under busy and arriving clients, and connects the observer to its successor. */
void soak_worker_kill(Soak *soak);
