/* What one connection has been charged for. It outlives the connection while any charge does. */
#pragma once

#include "daemon/common/report.h"
#include "daemon/core/object.h"
#include "daemon/core/task.h"

typedef struct {
    Object object;
    Engine *engine;
    PoolFigures pool;
    uint64_t shm_bytes;
    uint64_t returning; /* freed, but still held by commands in flight */
    List waiters;       /* woken by every refund */
} Account;

typedef enum {
    CHARGE_BUFFER,
    CHARGE_SHM,
} ChargeKind;

/* Counts against --client-memory and --user-memory. A zeroed Charge is no charge. */
typedef struct {
    Account *account;
    uint64_t bytes;
    ChargeKind kind;
    bool returning;
} Charge;

Account *account_new(Engine *engine);
/* Waits for pending frees before it refuses. */
Step account_charge(Account *account, Task *task, ChargeKind kind, uint64_t bytes, Charge *charge);
void account_count_allocation(Account *account, bool hit);

/* The client has let go, so the refund is only a matter of time. */
void charge_retire(Charge *charge);
void charge_refund(Charge *charge);
