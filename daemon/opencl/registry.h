/* The OpenCL drivers that are registered on this host, and what became of each in this process.
 *
 * The ICD loader passes over a driver that fails without a word, and only a worker can tell what
 * loads under its own user, environment and sandbox. So the worker goes through the loader's list
 * itself, and keeps the reasons for the log, `status` and `clmux doctor`. */
#pragma once

#include <stdint.h>

#define REGISTERED_DRIVERS_MAX 16

typedef struct {
    char library[256];
    char source[256]; /* the .icd file or the variable that names the library */
    uint32_t devices;
    char problem[512]; /* why it has no devices; empty if it has some */
    const char *fix;   /* NULL if there is no problem */
} RegisteredDriver;

typedef struct {
    uint32_t count;
    RegisteredDriver items[REGISTERED_DRIVERS_MAX];
} Registry;

/* Once, before any other call of OpenCL. Blocks. */
void registry_load(void);
const Registry *registry_get(void);
/* Says in the log what is wrong with any of them. */
void registry_log_problems(void);
