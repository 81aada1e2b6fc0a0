/* The state of reading one manifest.
 *
 * A kernel can take over a donor, so every field is checked before it is used, and nothing is made
 * that is much larger than what the donor has sent. All that has been made belongs to the loader
 * until the hand-over is decided, so a manifest that is refused halfway leaves nothing behind. */
#pragma once

#include "daemon/handover/inventory.h"
#include "daemon/handover/manifest.h"
#include "daemon/handover/parcel.h"

typedef struct {
    Engine *engine;
    Parcel parcel;
    Text rest;        /* of the manifest */
    uint64_t records; /* read so far */
    unsigned section;
    bool is_advance, awaits_exit;
    uint64_t epoch_ns;           /* of the donor's EventClock */
    bool has_other_state_folder; /* the donor's was deleted or moved, or --state-dir has changed */

    Table announced; /* the memory of an advance manifest, by serial */
    HostMemory *bundle;
    uint64_t unbundled_bytes;
    Writer objects;      /* an array of pointers, by number */
    size_t shared_count; /* of those, the ones that are no client's own */
    Writer kept;         /* an array of the other objects to let go of at the end */

    Writer clients;   /* an array of pointers. They are not yet among the engine's. */
    Names names;      /* to be published. Until then, no client of this worker can see them. */
    Writer residents; /* an array of pointers to the storages that were on the device */
    Writer commands;  /* an array of pointers to the ReplayCommands */
    uint64_t leases[BUDGET_KIND_COUNT]; /* what it has added to the budgets */

    /* Of the client whose section this is. */
    Client *client;
    uint64_t last_sequence;
} Loader;

/* The type of host memory that has not yet been given a use. */
extern const ObjectType passed_memory_type;

/* Each kind of record has such a function. It reports a failure through the record. */
typedef void LoadRecord(Loader *loader, Record record);

/* These take over a reference. NULL means that memory ran out. The first gives it its number. */
bool loader_add(Loader *loader, Record record, void *object);
bool loader_keep(Loader *loader, Record record, void *object);
/* For when memory has run out, if the claim does not hold. */
bool loader_expect_memory(Record record, bool claim);

/* The object that a field refers to. NULL if the field is missing, or if it is invalid. A `type` of
 * NULL stands for any host memory. */
void *loader_find(const Loader *loader, Record record, const char *key, const ObjectType *type);
/* The same for a field that must be there. */
void *loader_need(const Loader *loader, Record record, const char *key, const ObjectType *type);
void *loader_object(const Loader *loader, uint64_t number, const ObjectType *type);
/* The descriptor that a field refers to, which is the caller's now. -1 if the field is missing, or
 * if it is invalid. */
int loader_take_fd(Loader *loader, Record record, const char *key);
/* Gives passed memory its one use, and a reference to the caller. */
HostMemory *loader_claim_memory(Loader *loader, Record record, const char *key,
                                const ObjectType *use);
/* Charges an account, out of the lease that comes along. */
Charge loader_charge(Loader *loader, Account *account, ChargeKind kind, uint64_t bytes);
/* Adds the name that saver_put_name() has written. NULL on failure. */
Name *loader_add_name(Loader *loader, Record record, Names *names, bool persists);
/* Lets go of the objects from this number on. */
void loader_truncate(Writer *objects, size_t count);
