#include "daemon/clients/client_trace.h"

#include "daemon/clients/client_queue.h"
#include "daemon/core/engine.h"
#include "daemon/core/queues/queue_trace.h"

void client_trace_name(const Client *client)
{
    Tracer *tracer = &client->runtime->tracer;
    if (!tracer->is_on)
        return;
    uint64_t now_ns = uv_hrtime();
    tracer_add(tracer,
               (Span){.kind = SPAN_CLIENT,
                      .start_ns = now_ns,
                      .end_ns = now_ns,
                      .pid = client_pid(client),
                      .client = client->owner->number,
                      .priority = (uint8_t)client->owner->priority},
               text_of(client->name));
}

void clients_start_trace(Engine *engine, const ControlDirective *order)
{
    tracer_start(&engine->runtime.tracer, engine->runtime.supervisor, order);
    LIST_EACH (Client, client, &engine->clients, link) {
        client_trace_name(client);
        /* A command that is going in slices would otherwise get a name from an earlier trace. */
        LIST_EACH (ClientQueue, queue, &client->active_queues, link)
            queue->work.queue->label = (BatchLabel){0};
    }
}

void clients_stop_trace(Engine *engine)
{
    if (!engine->runtime.tracer.is_on)
        return;
    engine_advance_clock(engine);
    queues_trace_unfinished(&engine->queues);
    LIST_EACH (Client, client, &engine->clients, link)
        LIST_EACH (ClientQueue, queue, &client->active_queues, link)
            wait_trace_unfinished(&queue->wait, &queue->call);
    tracer_stop(&engine->runtime.tracer);
}
