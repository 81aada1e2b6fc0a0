#include "daemon/clients/ids.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/core/memory/host_memory.h"
#include "daemon/core/programs/program.h"

static void count_object(Ids *ids, const ObjectType *type, int change)
{
    ids->count += (uint32_t)change;
    if (type == &shm_type)
        ids->shm_count += (uint32_t)change;
    if (type == &program_type)
        ids->program_count += (uint32_t)change;
}

static void slot_destroy(Object *object)
{
    Slot *slot = (Slot *)object;
    if (slot->is_listed)
        table_remove(&slot->ids->slots, slot->id);
    if (slot->target) {
        count_object(slot->ids, slot->target->type, -1);
        if (slot->target->type->disown)
            slot->target->type->disown(slot->target);
        object_unref(slot->target);
    }
    object_unref(slot->family);
    object_unref(slot->skipped_by);
    free(slot);
}

const ObjectType slot_type = {.name = "slot", .destroy = slot_destroy};

void ids_deinit(Ids *ids)
{
    /* The empty slots belong to halted queues, and go as those do. So they must all be out of the
     * table before any queue is released. */
    for (size_t i = 0; i < ids->slots.capacity; i++) {
        Slot *slot = ids->slots.slots[i].value;
        if (slot)
            slot->is_listed = false;
        if (slot && !slot->target)
            ids->slots.slots[i].value = NULL;
    }
    for (size_t i = 0; i < ids->slots.capacity; i++)
        object_unref(ids->slots.slots[i].value);
    table_deinit(&ids->slots);
    table_deinit(&ids->published);
}

Slot *ids_hold(Ids *ids, uint32_t id)
{
    Slot *slot = table_find(&ids->slots, id);
    if (slot)
        return object_ref(slot);
    if (!table_reserve(&ids->slots) || !(slot = malloc(sizeof *slot)))
        return NULL;
    *slot = (Slot){.ids = ids, .id = id, .is_listed = true};
    object_init(&slot->object, &slot_type);
    list_init(&slot->creators);
    table_put(&ids->slots, id, slot);
    return slot;
}

Slot *ids_hold_unused(Ids *ids)
{
    for (;;) {
        /* These stay below 2^31, which every client language holds as a plain integer. */
        uint32_t id = WIRE_FIRST_DAEMON_ID + ids->next_picked++ % WIRE_FIRST_DAEMON_ID;
        const Slot *slot = table_find(&ids->slots, id);
        if (!slot || !(slot->target || slot->is_reserved))
            return ids_hold(ids, id);
    }
}

static Step check_count(Task *task, uint64_t count, uint64_t limit, const char *what)
{
    if (count < limit)
        return STEP_DONE;
    error_format(&task->error, ERROR_QUOTA_EXCEEDED,
                 "this connection holds %" PRIu64 " %s, which is the limit; free some", count,
                 what);
    error_set_amounts(&task->error, 1, count, limit);
    return STEP_FAILED;
}

Step ids_check_room(const Ids *ids, Task *task, const ObjectType *type, uint64_t others)
{
    TRY(check_count(task, ids->count + others, task->runtime->settings.objects, "objects"));
    if (type == &shm_type)
        return check_count(task, ids->shm_count, IDS_SHM_MAX, "shared memory objects");
    if (type == &program_type)
        return check_count(task, ids->program_count, IDS_PROGRAMS_MAX, "programs");
    return STEP_DONE;
}

void slot_fill(Slot *slot, void *object)
{
    slot->target = object_ref(object);
    count_object(slot->ids, slot->target->type, 1);
    if (slot->is_listed)
        object_ref(slot);
}

void slot_unlist(Slot *slot)
{
    if (!slot->is_listed)
        return;
    slot->is_listed = false;
    table_remove(&slot->ids->slots, slot->id);
    if (slot->target)
        object_unref(slot);
}

static void family_destroy(Object *object)
{
    Family *family = (Family *)object;
    if (family->table)
        table_remove(family->table, family->key);
    skipped_writes_free(family->skipped_writes);
    free(family);
}

Family *slot_family(Slot *slot)
{
    static const ObjectType type = {.name = "family", .destroy = family_destroy};
    if (!slot->family && (slot->family = calloc(1, sizeof *slot->family))) {
        object_init(&slot->family->object, &type);
        list_init(&slot->family->readers);
        list_init(&slot->family->writers);
    }
    return slot->family;
}

bool slot_join_family(Slot *view, Slot *source)
{
    /* In this order, since a mistaken message can name one slot as both. */
    if (slot_family(source) && !view->family)
        view->family = object_ref(source->family);
    return view->family;
}

bool slot_join_published(Slot *slot, const void *storage)
{
    Table *table = &slot->ids->published;
    Family *family = table_find(table, (uintptr_t)storage);
    if (family) {
        if (!slot->family)
            slot->family = object_ref(family);
        return true;
    }
    if (!table_reserve(table) || !(family = slot_family(slot)))
        return false;
    if (!family->table) {
        family->table = table;
        family->key = (uintptr_t)storage;
        table_put(table, family->key, family);
    }
    return true;
}
