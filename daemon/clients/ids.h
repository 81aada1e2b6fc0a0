/* A connection's ids, and what they stand for.
 *
 * Messages of different queues can run in another order than they were sent, yet an id must mean
 * what it meant when its message was sent. So an id does not lead straight to its object, but to a
 * Slot, which stands for that id from one `free` to the next. A message that has to wait takes hold
 * of its slots as it arrives. The message that creates the object fills the slot, and `free` only
 * takes the slot out of the table, so earlier messages keep the object and later ones start afresh.
 */
#pragma once

#include "daemon/clients/halt.h"
#include "daemon/common/table.h"
#include "daemon/core/runtime/task.h"

/* Besides the limit on ids, for the kinds that each cost a mapping or a compiled binary. */
#define IDS_SHM_MAX 1024
#define IDS_PROGRAMS_MAX 1024

/* A zeroed Ids is empty. */
typedef struct {
    Table slots;
    Table published; /* the family of each published storage, by its address */
    uint32_t next_picked;
    uint32_t count, shm_count, program_count; /* of objects */
} Ids;

/* The ids that share memory: a buffer's, those of its views, and those that were opened by one of
 * its names. ordering.h keeps the lists. */
typedef struct {
    Object object;
    List readers, writers; /* the uses of waiting messages, oldest first */
    SkippedWrite *skipped_writes;
    Table *table; /* that lists it under `key`, or NULL */
    uint64_t key;
} Family;

/* The table holds a reference to a slot only while it is filled. */
typedef struct {
    Object object;
    Ids *ids;
    uint32_t id;
    bool is_listed;   /* in the table: no `free` has arrived yet */
    bool is_reserved; /* a running message is about to fill it */
    Object *target;   /* NULL until then */

    Family *family;   /* made when first needed */
    List creators;    /* the uses of waiting messages that would fill it, oldest first */
    Halt *skipped_by; /* which kept it from being filled */
} Slot;

extern const ObjectType slot_type;

void ids_deinit(Ids *ids);

/* A reference to the id's present slot, which may be new and empty. NULL if out of memory. */
Slot *ids_hold(Ids *ids, uint32_t id);
/* The same for an id that the daemon picks. */
Slot *ids_hold_unused(Ids *ids);
/* Fails unless one more object of this type is allowed. `others` also count against `limit`. */
Step ids_check_room(const Ids *ids, Task *task, const ObjectType *type, uint64_t others);

/* Adds a reference to the object. */
void slot_fill(Slot *slot, void *object);
/* Frees the id. The object stays for whoever holds the slot. */
void slot_unlist(Slot *slot);
/* NULL if out of memory. */
Family *slot_family(Slot *slot);
/* Makes a new slot a view of another. False if out of memory. */
bool slot_join_family(Slot *view, Slot *source);
/* For a slot whose storage is being published or opened, so that the connection's ids for it get
 * one family. A slot that waiting messages already use keeps its own. False if out of memory. */
bool slot_join_published(Slot *slot, const void *storage);
