/* The driver's one lock, and the threads that work in the background.
 *
 * All of the driver's state is under one lock, and every function of the core is called with it.
 * Whatever waits for the daemon or copies much memory gives the lock up meanwhile, and its comment
 * says that it "unlocks". After such a call, only objects that the caller holds still exist.
 *
 * A program that needs no background work never has a background thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

void driver_lock(void);
void driver_unlock(void);

/* Unlocks until driver_announce() is called. It may also return for no reason. */
void driver_wait(void);
/* The same, for at most so long. */
void driver_wait_for(uint64_t nanoseconds);
/* Says that something has changed for which a thread may be in driver_wait(). */
void driver_announce(void);

typedef struct Job {
    void (*run)(void *subject); /* called with the lock */
    void *subject;
    STAILQ_ENTRY(Job) entry;
} Job;

/* Gives a job a thread of its own, so that jobs may wait for each other. The job must not be
 * started again before it has begun to run. False if no thread can be had. */
bool job_start(Job *job);
