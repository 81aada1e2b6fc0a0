#include "daemon/core/directive.h"

#include <stdlib.h>

void directives_init(Directives *directives, Runtime *runtime)
{
    directives->runtime = runtime;
    list_init(&directives->unanswered);
}

static void directive_destroy(Object *object)
{
    free(object);
}

Directive *directive_new(Directives *directives, ControlDirective request)
{
    static const ObjectType type = {.name = "directive", .destroy = directive_destroy};
    Directive *directive = calloc(1, sizeof *directive);
    if (!directive)
        return NULL;
    object_init(&directive->object, &type);
    list_init(&directive->link);
    list_init(&directive->waiters);
    directive->request = request;
    directive->request.token = runtime_next_serial(directives->runtime);
    return directive;
}

static void unlist(Directive *directive)
{
    list_remove(&directive->link);
    object_unref(directive);
}

static void send_first(Directives *directives)
{
    Directive *first = LIST_FIRST(&directives->unanswered, Directive, link);
    if (!first || first->is_sent)
        return;
    first->is_sent = true;
    channel_send(directives->runtime->supervisor, CONTROL_DIRECTIVE_ASK, &first->request);
}

void directive_send(Directives *directives, Directive *directive)
{
    object_ref(directive);
    list_append(&directives->unanswered, &directive->link);
    send_first(directives);
}

Step directive_await(Directive *directive, Task *task)
{
    return directive->is_complete ? STEP_DONE : task_wait(task, &directive->waiters);
}

void directives_on_outcome(Directives *directives, const ControlOutcome *outcome)
{
    Directive *first = LIST_FIRST(&directives->unanswered, Directive, link);
    if (!first || first->request.token != outcome->token)
        return;
    first->outcome = *outcome;
    first->is_complete = true;
    tasks_wake(&first->waiters);
    unlist(first);
    /* Clients that ask and leave could otherwise make the list grow without end. */
    LIST_EACH (Directive, directive, &directives->unanswered, link)
        if (directive->object.refs == 1 && !directive->outlives_asker)
            unlist(directive);
    send_first(directives);
}
