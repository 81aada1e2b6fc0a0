/* Waits for several workers to answer a question that one of them has asked.
 *
 * A worker that is stuck must not keep the asker waiting, so a roll call also ends after a second,
 * and when the asker goes. It ends exactly once, and is freed afterwards. */
#pragma once

#include "daemon/supervisor/child.h"

typedef struct {
    Child *child;          /* NULL once it has answered or gone */
    uint32_t clients_left; /* that it can honestly still speak of */
} Respondent;

typedef struct RollCall RollCall;

typedef struct {
    bool (*includes)(const RollCall *roll_call, const Child *child);
    void (*finish)(RollCall *roll_call);
} RollCallType;

struct RollCall {
    const RollCallType *type;
    List link;
    uv_timer_t patience;
    uint64_t token; /* that the answers carry */
    Child *asker;
    ControlDirective request; /* of a status, only its token is set */
    uint32_t clients;         /* that a directive has reached so far */
    size_t count, missing;
    Respondent respondents[];
};

/* Lists the ready workers that the type includes; the caller then puts the question to them. If
 * memory runs out, this kills the asker and returns NULL. */
RollCall *roll_call_new(const RollCallType *type, Child *asker, const ControlDirective *request);
/* NULL unless that child's answer is still awaited. */
Respondent *roll_call_respondent(RollCall *roll_call, const Child *child);
/* The roll call of this type and token, if it still awaits that child's answer. */
RollCall *roll_call_find(const RollCallType *type, uint64_t token, const Child *child);
/* The last one ends the roll call. */
void roll_call_strike_off(RollCall *roll_call, const Child *child);
/* The worker is gone. */
void roll_calls_forget(Child *child);
