/* What every OpenCL object starts with, and how long it lives.
 *
 * The program *retains* and *releases* an object, and can ask for that count. The driver *holds*
 * and *drops* one for its own needs. An object ends when both counts are zero. A *watcher* keeps
 * only its memory, so as to find out that it has ended. */
#pragma once

#include <stddef.h>

#include "client/icd/core/callback.h"

/* The values are unlikely ones, so that a stray pointer is seldom taken for an object. */
typedef enum {
    OBJECT_ENDED = 0,
    OBJECT_PLATFORM = 0x636c6d01,
    OBJECT_DEVICE,
    OBJECT_CONTEXT,
    OBJECT_QUEUE,
    OBJECT_EVENT,
    OBJECT_MEMORY,
    OBJECT_SAMPLER,
    OBJECT_PROGRAM,
    OBJECT_KERNEL,
    OBJECT_LINK,
} ObjectKind;

typedef struct {
    const cl_icd_dispatch *dispatch; /* the loader expects it here */
    ObjectKind kind;
    cl_uint references;
    size_t holds, watchers;
    void (*deinit)(void *object); /* must accept a half-built object, and must not unlock */
    CallbackList destructors;     /* newest first */
} Object;

extern const cl_icd_dispatch dispatch_table;

/* Zeroed memory that starts with an Object, of which the program has one reference; or NULL. */
void *object_new(ObjectKind kind, size_t size, void (*deinit)(void *object));

static inline bool object_is(const void *object, ObjectKind kind)
{
    return object && ((const Object *)object)->kind == kind;
}

void object_retain(void *object);
/* The program must have a reference. Accepts NULL. */
void object_release(void *object);

/* These accept NULL. Those that return something return their argument. */
void *object_hold(void *object);
void object_drop(void *object);
void *object_watch(void *object);
void object_unwatch(void *object);

/* The callback runs once the object has ended. */
cl_int object_add_destructor(void *object, const Callback *model);

/* An id for the wire. The ids are the process's, so an object has the same one on every device. */
uint32_t id_take(void);
/* Once nothing has the id on any connection, or its `free` has been sent. Accepts 0. */
void id_give_back(uint32_t id);
