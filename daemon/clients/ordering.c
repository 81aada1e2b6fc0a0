#include "daemon/clients/ordering.h"

#include "daemon/clients/view_argument.h"
#include "daemon/core/programs/program.h"
#include "proto/checked.h"

/* A longer list is refused before any of its ids is looked up. */
#define LISTED_IDS_MAX IDS_PROGRAMS_MAX

typedef struct {
    Message *message;
    Ids *ids;
    const Table *earlier; /* slots by id that come before those of `ids`, or NULL */
    bool has_failed;
} Holder;

static void hold(Holder *holder, const Value *value, IdRole role, const ObjectType *new_type)
{
    Integer id;
    if (!value_get_integer(value, &id) || id.negative || !id.magnitude || id.magnitude > UINT32_MAX)
        return;
    Slot *slot = holder->earlier ? table_find(holder->earlier, id.magnitude) : NULL;
    slot = slot ? object_ref(slot) : ids_hold(holder->ids, (uint32_t)id.magnitude);
    holder->has_failed |= !slot;
    if (!slot)
        return;
    Message *message = holder->message;
    IdUse *use = &message->uses[message->use_count++];
    *use = (IdUse){.message = message, .slot = slot, .role = role, .new_type = new_type};
    list_init(&use->family_link);
    list_init(&use->creator_link);
}

static ValueList listed_values(const Message *message, size_t index)
{
    const ArgSpec *spec = &message->method->arguments[index];
    if (spec->role == ROLE_NONE || !message->given[index])
        return (ValueList){0};
    if (spec->kind != ARG_ANY)
        return (ValueList){message->given[index], 1};
    ValueList list = value_as_list(message->given[index]);
    list.count = min_u64(list.count, LISTED_IDS_MAX);
    return list;
}

/* NULL if the program is still to be built, or the message is malformed. */
static const Kernel *find_kernel(const Message *message)
{
    const Object *program = message->use_count ? message->uses[0].slot->target : NULL;
    const Value *given = message->given[method_find_argument(message->method, text_of("kernel"))];
    Text name;
    if (!program || program->type != &program_type || !given || !value_get_text(given, &name))
        return NULL;
    return program_find_kernel((const Program *)program, name);
}

static void hold_kernel_args(Holder *holder, ValueList args)
{
    static const char *const keys[] = {"buffer", "memory", "image", "texture", "sampler"};
    const Kernel *kernel = find_kernel(holder->message);
    for (size_t i = 0; i < args.count; i++) {
        const Value *id = NULL;
        size_t key = 0;
        while (key < COUNT_OF(keys) && !(id = value_find(&args.items[i], keys[key])))
            key++;
        bool is_sampler = key == COUNT_OF(keys) - 1;
        bool is_const = kernel && i < kernel->parameter_count && kernel->parameters[i].is_const;
        if (id)
            hold(holder, id, is_const || is_sampler ? ROLE_READ : ROLE_WRITE, NULL);
    }
}

static bool writes(const IdUse *use)
{
    return use->role == ROLE_WRITE || use->role == ROLE_OUT;
}

static bool touches_memory(const IdUse *use)
{
    return use->role == ROLE_READ || writes(use);
}

static bool may_create(const IdUse *use)
{
    return (use->role == ROLE_CREATE || use->role == ROLE_OUT) && !use->slot->target;
}

static bool enter_lists(const Message *message, IdUse *use)
{
    if (may_create(use))
        list_append(&use->slot->creators, &use->creator_link);
    if (touches_memory(use)) {
        Family *family = slot_family(use->slot);
        if (!family)
            return false;
        list_append(writes(use) ? &family->writers : &family->readers, &use->family_link);
    }
    /* The id of a view is its method's first argument. */
    if (use->role == ROLE_VIEWED && may_create(&message->uses[0]))
        return slot_join_family(message->uses[0].slot, use->slot);
    if (use->role == ROLE_FREE && !message->refusal)
        slot_unlist(use->slot);
    return true;
}

bool ordering_hold_slots(Message *message, Ids *ids, const Table *earlier)
{
    const Method *method = message->method;
    if (message->holds_ids || !method)
        return true;
    message->holds_ids = true;
    size_t most = 0;
    for (size_t i = 0; i < method->argument_count; i++)
        most += listed_values(message, i).count;
    if (most && !(message->uses = msgpack_zone_malloc(&message->zone, most * sizeof(IdUse))))
        return false;

    Holder holder = {message, ids, earlier, false};
    for (size_t i = 0; i < method->argument_count; i++) {
        const ArgSpec *spec = &method->arguments[i];
        ValueList values = listed_values(message, i);
        if (spec->role == ROLE_KERNEL_ARGS)
            hold_kernel_args(&holder, values);
        bool takes_views = spec->kind == ARG_ANY || spec->kind == ARG_VIEW;
        for (size_t j = 0; spec->role != ROLE_KERNEL_ARGS && j < values.count; j++)
            hold(&holder, takes_views ? view_id(&values.items[j]) : &values.items[j], spec->role,
                 spec->type);
    }
    for (size_t i = 0; i < message->use_count; i++)
        holder.has_failed |= !enter_lists(message, &message->uses[i]);
    return !holder.has_failed;
}

bool ordering_hold_ids(Message *message, Ids *ids)
{
    return ordering_hold_slots(message, ids, NULL);
}

void ordering_release_ids(Message *message)
{
    while (message->use_count) {
        IdUse *use = &message->uses[--message->use_count];
        list_remove(&use->family_link);
        list_remove(&use->creator_link);
        object_unref(use->slot);
    }
    message->holds_ids = false;
    object_unref(message->spoiler);
    message->spoiler = NULL;
}

const Message *ordering_find_creator(const Message *message, const Slot *slot)
{
    const IdUse *first = slot->target ? NULL : LIST_FIRST(&slot->creators, IdUse, creator_link);
    return first && first->message->sequence < message->sequence ? first->message : NULL;
}

Step ordering_await_creation(const Message *message, const Slot *slot, Task *task, bool *is_parked)
{
    const Message *creator = ordering_find_creator(message, slot);
    if (!creator)
        return STEP_DONE;
    *is_parked = creator->queue->is_parked;
    return task_wait(task, &creator->queue->waiters);
}

static Step await_earlier_uses(const Message *message, const List *uses, Task *task)
{
    LIST_EACH (const IdUse, use, uses, family_link) {
        if (use->message->sequence >= message->sequence)
            break;
        if (!use->message->queue->is_parked)
            return task_wait(task, &use->message->queue->waiters);
    }
    return STEP_DONE;
}

Step ordering_await_turn(const Message *message, Task *task, bool *is_parked)
{
    for (size_t i = 0; i < message->use_count; i++) {
        const IdUse *use = &message->uses[i];
        if (use->role == ROLE_WATCH || use->role == ROLE_FREE)
            continue;
        TRY(ordering_await_creation(message, use->slot, task, is_parked));
        if (touches_memory(use))
            TRY(await_earlier_uses(message, &use->slot->family->writers, task));
        if (writes(use))
            TRY(await_earlier_uses(message, &use->slot->family->readers, task));
    }
    return STEP_DONE;
}

static bool has_earlier_stranger(const Message *message, const List *uses, size_t link_offset)
{
    for (const List *link = uses->next; link != uses; link = link->next) {
        const Message *other =
            ((const IdUse *)(const void *)((const char *)link - link_offset))->message;
        if (other->sequence >= message->sequence)
            break;
        if (other->queue != message->queue)
            return true;
    }
    return false;
}

bool ordering_depends_on_other_queue(const Message *message)
{
    for (const IdUse *use = message->uses; use < message->uses + message->use_count; use++) {
        const Family *family = touches_memory(use) ? use->slot->family : NULL;
        size_t in_family = offsetof(IdUse, family_link);
        if (has_earlier_stranger(message, &use->slot->creators, offsetof(IdUse, creator_link)) ||
            (family && has_earlier_stranger(message, &family->writers, in_family)) ||
            (family && writes(use) && has_earlier_stranger(message, &family->readers, in_family)))
            return true;
    }
    return false;
}

static bool spoil(const Message *message, const IdUse *use, Halt *halt)
{
    /* A message is skipped without waiting for its turn, so what it would have written to may be
     * still to come from another queue. */
    Slot *slot = use->slot;
    if (slot->target || ordering_find_creator(message, slot))
        return !writes(use) ||
               skipped_writes_add(&slot->family->skipped_writes, halt, message->sequence);
    if (may_create(use) && !halt_is_in_force(slot->skipped_by)) {
        object_unref(slot->skipped_by);
        slot->skipped_by = object_ref(halt);
    }
    return true;
}

bool ordering_spoil(const Message *message, Halt *halt)
{
    bool has_memory = true;
    for (size_t i = 0; i < message->use_count; i++)
        has_memory &= spoil(message, &message->uses[i], halt);
    return has_memory;
}

static Halt *find_spoiler(const Message *message, const IdUse *use)
{
    const Slot *slot = use->slot;
    if (slot->target || ordering_find_creator(message, slot))
        return touches_memory(use)
                   ? skipped_writes_find(slot->family->skipped_writes, message->sequence)
                   : NULL;
    Halt *halt = slot->skipped_by;
    bool needs_object = touches_memory(use) || use->role == ROLE_VIEWED || use->role == ROLE_FREE;
    return needs_object && halt_is_in_force(halt) && halt->details.sequence < message->sequence
               ? halt
               : NULL;
}

Halt *ordering_find_spoiler(const Message *message)
{
    Halt *halt = message->spoiler;
    for (size_t i = 0; !halt && i < message->use_count; i++)
        halt = find_spoiler(message, &message->uses[i]);
    return halt;
}

void ordering_keep_spoiler(Message *message)
{
    Halt *halt = message->spoiler ? NULL : ordering_find_spoiler(message);
    if (halt)
        message->spoiler = object_ref(halt);
}
