#include "daemon/handover/heir.h"

#include <stdlib.h>

#include "daemon/connections/connection.h"
#include "daemon/handover/load_client.h"

typedef struct HeirSocket {
    uv_poll_t poll;
    int fd;
} HeirSocket;

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, HeirSocket, poll));
}

static void close_socket(Heir *heir)
{
    if (!heir->socket)
        return;
    uv_close((uv_handle_t *)&heir->socket->poll, on_closed);
    descriptor_close(&heir->socket->fd);
    heir->socket = NULL;
}

static void end(Heir *heir)
{
    close_socket(heir);
    task_reset(&heir->task);
    load_end(&heir->loader);
    heir->state = HEIR_IDLE;
}

/* Loading has added the clients' memory to this worker's budgets. Even an objection reports those
 * leases, and before the memory is freed, or the supervisor would get back more than it knew of. */
static void give_verdict(Heir *heir, const char *objection)
{
    const Loader *loader = &heir->loader;
    ControlHandover verdict = {.token = heir->token,
                               .step = objection ? HANDOVER_REJECT : HANDOVER_ACCEPT,
                               .connections = (uint32_t)ARRAY_COUNT(&loader->clients, Client *),
                               .awaits_exit = loader->awaits_exit};
    memcpy(verdict.leases, loader->leases, sizeof verdict.leases);
    text_append(verdict.reason, sizeof verdict.reason, "%s", objection ? objection : "");
    channel_send(heir->engine->runtime.supervisor, CONTROL_HANDOVER, &verdict);
    close_socket(heir);
    heir->state = HEIR_ACCEPTED;
    if (objection)
        end(heir);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    uv_poll_stop(poll);
    task_wake(&((Heir *)poll->data)->task);
}

static Step load(Heir *heir)
{
    Loader *loader = &heir->loader;
    WarmUp *warm_up = &heir->engine->memory.warm_up;
    if (!warm_up->is_done)
        return task_wait(&heir->task, &warm_up->waiters);
    for (;;) {
        if (!loader->parcel.manifest.length)
            REQUIRE(parcel_receive(&loader->parcel, heir->socket->fd, &heir->task.error));
        if (!loader->parcel.manifest.length) {
            uv_poll_start(&heir->socket->poll, UV_READABLE, on_readable);
            return STEP_WAIT;
        }
        TRY(load_parcel(loader, &heir->task));
        if (!loader->is_advance)
            return STEP_DONE;
        load_expect_more(loader);
        parcel_say_ready(heir->socket->fd);
    }
}

/* The repeated commands have finished, so the answers that waited for them are due. */
static void release_clients(Engine *engine)
{
    LIST_EACH (Client, client, &engine->clients, link) {
        if (!(client->pauses & PAUSE_ARRIVING))
            continue;
        LIST_EACH (ClientQueue, queue, &client->active_queues, link)
            for (size_t i = queue->outbox.first; i < outbox_answer_count(&queue->outbox); i++)
                outbox_answer_at(&queue->outbox, i)->batch = 0;
        connection_resume(client, PAUSE_ARRIVING);
    }
}

static void serve(Heir *heir)
{
    Engine *engine = heir->engine;
    if (heir->state == HEIR_REPLAYING) {
        Step step = replay_enqueue(&heir->replay);
        if (step == STEP_FAILED)
            runtime_fail(&engine->runtime, "a command could not be repeated after a hand-over: %s",
                         heir->task.error.message);
        if (step != STEP_DONE)
            return;
        scheduler_close(&engine->scheduler);
        replay_deinit(&heir->replay);
        prefetch_start(&heir->prefetch, engine, &heir->loader.residents, heir->replay.last);
        load_end(&heir->loader);
        heir->state = HEIR_FINISHING;
    }
    if (ticket_await(heir->replay.last, &heir->task) == STEP_WAIT)
        return;
    engine->is_replaying = false;
    tasks_wake(&engine->replay_waiters);
    release_clients(engine);
    end(heir);
}

static void run(Task *task)
{
    Heir *heir = CONTAINER_OF(task, Heir, task);
    if (heir->state >= HEIR_REPLAYING)
        serve(heir);
    Step step = heir->state == HEIR_LOADING ? load(heir) : STEP_WAIT;
    if (step != STEP_WAIT)
        give_verdict(heir, step == STEP_FAILED ? task->error.message : NULL);
}

void heir_init(Heir *heir, Engine *engine)
{
    *heir = (Heir){.engine = engine, .loader.engine = engine};
    task_init(&heir->task, &engine->runtime, run);
}

static void begin(Heir *heir, uint64_t token, Descriptors *fds)
{
    Runtime *runtime = &heir->engine->runtime;
    HeirSocket *socket =
        heir->state == HEIR_IDLE && fds->count == 1 ? malloc(sizeof *socket) : NULL;
    if (!socket || uv_poll_init(runtime->loop, &socket->poll, fds->fds[0]) < 0) {
        free(socket);
        channel_send(runtime->supervisor, CONTROL_HANDOVER,
                     &(ControlHandover){.token = token,
                                        .step = HANDOVER_REJECT,
                                        .reason = "the new worker is busy, or out of descriptors"});
        return;
    }
    socket->fd = fds->fds[--fds->count];
    socket->poll.data = heir;
    heir->socket = socket;
    heir->token = token;
    heir->state = HEIR_LOADING;
    task_wake(&heir->task);
}

void heir_on_order(Heir *heir, const ControlHandover *order, Descriptors *fds)
{
    if (order->step == HANDOVER_INHERIT) {
        begin(heir, order->token, fds);
        return;
    }
    if (order->token != heir->token)
        return;
    if (order->step == HANDOVER_SERVE && heir->state == HEIR_ACCEPTED) {
        load_commit(&heir->loader);
        heir->replay = (Replay){
            .engine = heir->engine, .commands = &heir->loader.commands, .waiter = &heir->task};
        scheduler_open(&heir->engine->scheduler);
        heir->has_inherited = heir->engine->is_replaying = true;
        heir->state = HEIR_REPLAYING;
        task_wake(&heir->task);
    } else if (heir->state == HEIR_LOADING) {
        give_verdict(heir, "the hand-over was called off");
    } else if (heir->state == HEIR_ACCEPTED) {
        end(heir);
    }
}
