#include "client/icd/core/object.h"

#include <stdlib.h>

#include "proto/checked.h"

void *object_new(ObjectKind kind, size_t size, void (*deinit)(void *object))
{
    Object *object = calloc(1, size);
    if (!object)
        return NULL;
    *object = (Object){&dispatch_table, kind, .references = 1, .deinit = deinit};
    STAILQ_INIT(&object->destructors);
    return object;
}

static void end_if_unused(Object *object)
{
    if (object->references || object->holds)
        return;
    object->kind = OBJECT_ENDED;
    /* Before `deinit`, so that they come before those of a parent that it drops. */
    for (Callback *callback; (callback = STAILQ_FIRST(&object->destructors));) {
        STAILQ_REMOVE_HEAD(&object->destructors, entry);
        callback_defer(callback);
    }
    object_watch(object);
    if (object->deinit)
        object->deinit(object);
    object_unwatch(object);
}

void object_retain(void *object)
{
    ((Object *)object)->references++;
}

void object_release(void *object)
{
    if (!object)
        return;
    ((Object *)object)->references--;
    end_if_unused(object);
}

void *object_hold(void *object)
{
    if (object)
        ((Object *)object)->holds++;
    return object;
}

void object_drop(void *object)
{
    if (!object)
        return;
    ((Object *)object)->holds--;
    end_if_unused(object);
}

void *object_watch(void *object)
{
    if (object)
        ((Object *)object)->watchers++;
    return object;
}

void object_unwatch(void *object)
{
    Object *head = object;
    if (head && --head->watchers == 0 && head->kind == OBJECT_ENDED)
        free(head);
}

cl_int object_add_destructor(void *object, const Callback *model)
{
    Callback *callback = callback_copy(model);
    if (!callback)
        return CL_OUT_OF_HOST_MEMORY;
    callback->subject = object;
    STAILQ_INSERT_HEAD(&((Object *)object)->destructors, callback, entry);
    return CL_SUCCESS;
}

/* Ids are used again, so the highest is the greatest number of objects alive at once. Memory runs
 * out long before that reaches the protocol's limit. */
static uint32_t highest_id, *spare_ids;
static size_t spare_count, spare_capacity;

uint32_t id_take(void)
{
    return spare_count ? spare_ids[--spare_count] : ++highest_id;
}

void id_give_back(uint32_t id)
{
    if (!id)
        return;
    if (spare_count == spare_capacity) {
        size_t capacity = max_u64(2 * spare_capacity, 64);
        uint32_t *grown = realloc(spare_ids, capacity * sizeof *grown);
        if (!grown)
            return;
        spare_ids = grown;
        spare_capacity = capacity;
    }
    spare_ids[spare_count++] = id;
}
