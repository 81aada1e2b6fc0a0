/* A client's request that concerns other workers than its own.
 *
 * This worker asks the supervisor, which passes the request to every worker that it may reach, this
 * one included, and sums up their replies. The supervisor takes one at a time from each worker, so
 * the others wait here, in order. */
#pragma once

#include "daemon/core/runtime/object.h"
#include "daemon/core/runtime/task.h"

typedef struct {
    Object object;
    List link;
    ControlDirective request;
    bool is_sent, is_complete;
    bool outlives_asker; /* it is sent even if nobody waits for it by then */
    ControlOutcome outcome;
    List waiters;
} Directive;

typedef struct {
    Runtime *runtime;
    List unanswered; /* only the first can have been sent */
} Directives;

void directives_init(Directives *directives, Runtime *runtime);
/* NULL if out of memory. It gets a token of its own. */
Directive *directive_new(Directives *directives, ControlDirective request);
/* Adds a reference until it is answered. */
void directive_send(Directives *directives, Directive *directive);
Step directive_await(Directive *directive, Task *task);
/* For CONTROL_DIRECTIVE_DONE. */
void directives_on_outcome(Directives *directives, const ControlOutcome *outcome);
