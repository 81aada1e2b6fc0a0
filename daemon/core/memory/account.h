/* What one client has been charged for, against --client-memory and --user-memory.
 *
 * Every object that costs memory carries its Charge, and refunds it when the memory is really
 * free. That can be after the client has gone, so an account lasts as long as any of its charges.
 */
#pragma once

#include "daemon/core/memory/budget.h"
#include "daemon/core/runtime/object.h"

typedef struct {
    Object object;
    Budget *user; /* that all accounts of this worker draw on */
    PoolFigures pool;
    uint64_t shm_bytes, queue_bytes;
    uint64_t returning; /* freed, but still held by commands in flight */
    List waiters;       /* woken by every refund */
} Account;

typedef enum {
    CHARGE_BUFFER,
    CHARGE_SHM,
    CHARGE_QUEUE,
} ChargeKind;

/* A zeroed Charge is no charge. */
typedef struct {
    Account *account;
    uint64_t bytes;
    ChargeKind kind;
    bool returning;
} Charge;

extern const ObjectType account_type;

Account *account_new(Budget *user);
/* Waits for pending frees before it refuses. */
Step account_charge(Account *account, Task *task, ChargeKind kind, uint64_t bytes, Charge *charge);
/* The same with no checks, for bytes that the user's budget has the slack for. */
Charge account_take(Account *account, ChargeKind kind, uint64_t bytes);
void account_count_allocation(Account *account, bool hit);

/* Adds `from` to a charge of the same account and kind, and leaves it zeroed. */
void charge_merge(Charge *charge, Charge *from);
/* The client has let go, so the refund is only a matter of time. */
void charge_retire(Charge *charge);
void charge_refund(Charge *charge);
