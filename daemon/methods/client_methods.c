/* client.priority and client.kill, which act on a process's connections in whatever worker. */
#include <inttypes.h>

#include "daemon/core/engine.h"
#include "daemon/methods/priority_argument.h"
#include "daemon/methods/table.h"

typedef struct {
    Directive *directive;
} ClientProgress;

/* It says the same of another user's process as of one that does not exist. */
static Step explain_absence(Call *call, uint64_t pid, const ControlOutcome *outcome)
{
    if (outcome->unresponsive)
        return call_fail(call, ERROR_TIMED_OUT,
                         "pid %" PRIu64 " is no client of the workers that answered, and %" PRIu32
                         " did not; it takes effect there if they recover",
                         pid, outcome->unresponsive);
    return call_fail(call, ERROR_NOT_FOUND,
                     "pid %" PRIu64 " is none of the clients that `clmux status` shows you; only "
                     "root and the daemon's owner can reach those of other users",
                     pid);
}

static Step reach(Call *call, uint64_t pid, ControlDirective request)
{
    /* Every client in a pid namespace that the daemon cannot see has pid 0. */
    if (pid < 1 || pid > INT32_MAX)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "pid is %" PRIu64 ", but must be from 1 to %d", pid, INT32_MAX);
    ClientProgress *progress = CALL_PROGRESS(call, ClientProgress);
    if (!progress->directive) {
        request.pid = (int32_t)pid;
        request.asker_pid = client_pid(call->client);
        progress->directive = directive_new(&call->engine->directives, request);
        TRY(work_keep(call->work, progress->directive));
        directive_send(&call->engine->directives, progress->directive);
        call->task->must_finish = true;
    }
    TRY(directive_await(progress->directive, call->task));

    const ControlOutcome *outcome = &progress->directive->outcome;
    if (!outcome->clients)
        return explain_absence(call, pid, outcome);
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "connections"), outcome->clients);
    writer_u64(map_key(&map, "unresponsive"), outcome->unresponsive);
    return STEP_DONE;
}

#define PRIORITY_ARGUMENTS(X) X(pid, COUNT, REQUIRED) X(priority, TEXT, REQUIRED)

METHOD(client_priority, "client.priority", PRIORITY_ARGUMENTS, METHOD_NO_EVENT)
{
    Priority priority = PRIORITY_NORMAL;
    TRY(priority_argument(call, &args->priority, &priority));
    return reach(call, args->pid.number,
                 (ControlDirective){.kind = DIRECTIVE_PRIORITY, .priority = priority});
}

#define KILL_ARGUMENTS(X) X(pid, COUNT, REQUIRED)

METHOD(client_kill, "client.kill", KILL_ARGUMENTS, METHOD_NO_EVENT)
{
    return reach(call, args->pid.number, (ControlDirective){.kind = DIRECTIVE_KILL});
}
