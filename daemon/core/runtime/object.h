/* A reference count, as the first member of everything that an id or a command in flight can hold.
 *
 * Nothing is ever freed directly. That is what lets a client free a buffer, or vanish, while the
 * device still works on it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Object Object;

typedef struct {
    const char *name;
    /* The last reference is gone. A cached kind of object may keep itself for reuse instead. */
    void (*destroy)(Object *object);
    /* Optional: an id for the object was freed, though commands may still hold it. */
    void (*disown)(Object *object);
} ObjectType;

struct Object {
    const ObjectType *type;
    uint32_t refs;
    uint64_t held_by; /* the last batch to hold it, so that a batch holds it only once */
};

static inline void object_init(Object *object, const ObjectType *type)
{
    *object = (Object){.type = type, .refs = 1};
}

/* These take any struct whose first member is an Object. */
static inline void *object_ref(void *pointer)
{
    Object *object = pointer;
    object->refs++;
    return object;
}

static inline void object_unref(void *pointer)
{
    Object *object = pointer;
    if (object && --object->refs == 0)
        object->type->destroy(object);
}
