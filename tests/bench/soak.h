/* The soak's loads. Every client is a process with a job of its own, whose words it checks. */
#pragma once

#include <sys/types.h>

#include "tests/bench/crew.h"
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

/* Clients that are to live through upgrades. Between these calls they rest, and each then holds
 * the same things every time. */
typedef struct {
    Crew *crew;
    Job common;     /* a named buffer that they all advance */
    size_t staying; /* the others connect and leave all the time */
    uint64_t dispatches, visits;
    double longest_pause;
} Residents;

Residents residents_start(Soak *soak, size_t clients);
/* Keeps them busy through this many upgrades, one straight after another. */
void residents_go_through_upgrades(Residents *residents, Soak *soak, size_t upgrades);
void residents_stop(Residents *residents, Soak *soak);
