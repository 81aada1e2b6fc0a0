#include "daemon/worker/directive_orders.h"

#include "daemon/clients/client_queue.h"
#include "daemon/clients/client_trace.h"
#include "daemon/connections/connection.h"

/* Clients know device_error as the end of a connection and all that it held. */
static void drop(Client *client, const ControlDirective *order)
{
    Error error;
    error_format(&error, ERROR_DEVICE_ERROR,
                 "pid %d of uid %u has dropped this client with `clmux kill`; its buffers and "
                 "unfinished work are lost",
                 order->asker_pid, order->asker_uid);
    error.reason = "killed";
    connection_drop(client, &error);
}

static uint32_t reach_clients(Engine *engine, const ControlDirective *order)
{
    uint32_t count = 0;
    LIST_EACH (Client, client, &engine->clients, link) {
        if (client_pid(client) != order->pid)
            continue;
        count++;
        if (order->kind == DIRECTIVE_KILL)
            drop(client, order);
        else
            client_set_priority(client, (Priority)order->priority);
    }
    return count;
}

void directive_carry_out(Engine *engine, const ControlDirective *order)
{
    ControlOutcome reply = {.token = order->token};
    if (order->kind == DIRECTIVE_START_TRACE)
        clients_start_trace(engine, order);
    else if (order->kind == DIRECTIVE_STOP_TRACE)
        clients_stop_trace(engine);
    else if (order->kind == DIRECTIVE_FLUSH_TRACE)
        tracer_flush(&engine->runtime.tracer);
    else
        reply.clients = reach_clients(engine, order);
    channel_send(engine->runtime.supervisor, CONTROL_DIRECTIVE_REPLY, &reply);
}
