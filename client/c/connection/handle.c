#include "client/c/connection/handle.h"

#include <endian.h>
#include <stdlib.h>

#include "client/c/connection/connection.h"
#include "proto/checked.h"

static const char *const kind_names[] = {
    [HANDLE_BUFFER] = "a buffer",   [HANDLE_SHM] = "shared memory", [HANDLE_PROGRAM] = "a program",
    [HANDLE_TEXTURE] = "a texture", [HANDLE_QUEUE] = "a queue",     [HANDLE_EVENT] = "an event"};

/* 0 if memory ran out. */
static uint32_t take_id(HandleSet *set)
{
    if (set->spare_count)
        return set->spare_ids[--set->spare_count];
    if (set->last_id + 1 == WIRE_FIRST_DAEMON_ID)
        return 0;
    if (set->last_id == set->spare_capacity) {
        size_t capacity = max_u64(2 * set->spare_capacity, 64);
        uint32_t *ids = realloc(set->spare_ids, capacity * sizeof *ids);
        if (!ids)
            return 0;
        set->spare_ids = ids;
        set->spare_capacity = capacity;
    }
    return ++set->last_id;
}

static bool enlist(HandleSet *set, Handle *handle)
{
    if (!(handle->id = take_id(set)))
        return false;
    handle->serial = ++set->last_serial;
    handle->older = set->newest;
    if (set->newest)
        set->newest->newer = handle;
    set->newest = handle;
    set->count++;
    set->bytes += handle->bytes;
    return true;
}

void *handle_new(clmux_connection *connection, HandleKind kind, size_t size, uint64_t bytes)
{
    Client *client = connection_client(connection);
    Handle *handle = calloc(1, size);
    if (handle) {
        *handle =
            (Handle){.client = client, .kind = kind, .connection = connection, .bytes = bytes};
        pthread_mutex_lock(&client->lock);
        bool is_listed = enlist(&client->handles, handle);
        pthread_mutex_unlock(&client->lock);
        if (is_listed)
            return handle;
    }
    free(handle);
    connection_no_memory(connection);
    return NULL;
}

void handle_set_bytes(Handle *handle, uint64_t bytes)
{
    pthread_mutex_lock(&handle->client->lock);
    handle->client->handles.bytes += bytes - handle->bytes;
    handle->bytes = bytes;
    pthread_mutex_unlock(&handle->client->lock);
}

static void stop_counting(HandleSet *set, Handle *handle)
{
    if (handle->absent)
        return;
    atomic_store_explicit(&handle->absent, true, memory_order_relaxed);
    set->count--;
    set->bytes -= handle->bytes;
}

void handle_mark_absent(Handle *handle)
{
    pthread_mutex_lock(&handle->client->lock);
    stop_counting(&handle->client->handles, handle);
    pthread_mutex_unlock(&handle->client->lock);
}

static bool is_unconfirmed(const Handle *handle)
{
    return handle->sequence > handle->connection->confirmed_sequence;
}

void handles_note_halt(clmux_connection *connection, uint64_t sequence)
{
    Client *client = connection_client(connection);
    pthread_mutex_lock(&client->lock);
    for (Handle *handle = client->handles.newest; handle; handle = handle->older) {
        if (handle->connection != connection || handle->sequence == SEQUENCE_IN_DOUBT)
            continue;
        if (handle->sequence >= sequence)
            stop_counting(&client->handles, handle);
        else if (sequence == SEQUENCE_IN_DOUBT && is_unconfirmed(handle))
            handle->sequence = SEQUENCE_IN_DOUBT;
    }
    pthread_mutex_unlock(&client->lock);
}

static void destroy(Handle *handle)
{
    if (handle->deinit)
        handle->deinit(handle);
    free(handle);
}

/* Freeing an id that the daemon never made is an error, which must not halt a queue. It does no
 * harm behind the failed creation while that queue is still halted. But another thread could have
 * resumed the queue by the time the `free` is sent. */
static bool free_could_halt(const Handle *handle)
{
    return handle->sequence == SEQUENCE_IN_DOUBT ||
           (handle->client->has_more_queues && is_unconfirmed(handle));
}

/* False if the daemon may still hold the id. It uses nothing of the queue, which may be another
 * thread's, but its id. */
static bool send_free(const Handle *handle, Message *message)
{
    Channel *channel = handle->client->channel;
    unsigned char map[] = {0x81, 0xa2, 'i', 'd', 0xce, 0, 0, 0, 0}; /* {"id": <four bytes>} */
    uint32_t id = htobe32(handle->id);
    memcpy(map + sizeof map - sizeof id, &id, sizeof id);
    message->method = "free";
    message->arguments = (Text){(const char *)map, sizeof map};
    clmux_status status = channel_send(channel, message);
    if (status == CLMUX_DISCONNECTED)
        channel_wait_for_end(channel);
    return status == CLMUX_OK;
}

/* Returns the queue that the handle was on, if nothing else keeps that queue from being freed. */
static clmux_connection *release(Handle *handle, bool is_urgent)
{
    Client *client = handle->client;
    HandleSet *set = &client->handles;
    pthread_mutex_lock(&client->lock);
    clmux_connection *queue = handle->connection;
    queue->pins++;
    bool exists = !handle->absent;
    Message message = {.queue = queue->handle.id,
                       .ignores_answer = free_could_halt(handle),
                       .is_urgent = is_urgent || handle->bytes >= PROMPT_FREE_BYTES};
    stop_counting(set, handle);
    if (handle->older)
        handle->older->newer = handle->newer;
    *(handle->newer ? &handle->newer->older : &set->newest) = handle->older;
    pthread_mutex_unlock(&client->lock);

    bool is_reusable = !exists || send_free(handle, &message);

    pthread_mutex_lock(&client->lock);
    if (is_reusable)
        set->spare_ids[set->spare_count++] = handle->id;
    bool was_last = --queue->pins == 0;
    pthread_mutex_unlock(&client->lock);
    destroy(handle);
    return was_last ? queue : NULL;
}

/* The fork may have caught one of the parent's other threads with the lock. */
static bool is_off_limits(const Client *client)
{
    return client->has_more_queues && client_is_inherited(client);
}

void handle_free_as(Handle *handle, bool is_urgent)
{
    if (!handle || is_off_limits(handle->client))
        return;
    clmux_connection *unpinned = release(handle, is_urgent);
    if (unpinned)
        release(&unpinned->handle, false);
}

void handle_free(Handle *handle)
{
    handle_free_as(handle, false);
}

void handle_free_queue(clmux_connection *queue)
{
    Client *client = connection_client(queue);
    if (is_off_limits(client))
        return;
    pthread_mutex_lock(&client->lock);
    for (Handle *handle = client->handles.newest; handle; handle = handle->older) {
        if (handle->connection == queue) {
            handle->sequence = is_unconfirmed(handle) ? SEQUENCE_IN_DOUBT : 0;
            handle->connection = client->first_queue;
        }
    }
    queue->handle.connection = client->first_queue;
    bool was_last = --queue->pins == 0;
    pthread_mutex_unlock(&client->lock);
    if (was_last)
        handle_free(&queue->handle);
}

void handle_set_deinit(HandleSet *set)
{
    for (Handle *handle = set->newest, *older; handle; handle = older) {
        older = handle->older;
        destroy(handle);
    }
    free(set->spare_ids);
    *set = (HandleSet){0};
}

clmux_status handle_check(clmux_connection *connection, const void *object, HandleKind kind,
                          const char *role)
{
    const Handle *handle = object;
    if (!handle)
        return connection_refuse_null(connection, role);
    if (handle->client != connection_client(connection))
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "%s belongs to another connection", role);
    if (handle->kind != kind)
        return connection_fail(connection, CLMUX_TYPE_MISMATCH, "%s must be %s, not %s", role,
                               kind_names[kind], kind_names[handle->kind]);
    if (handle->absent)
        return connection_fail(connection, CLMUX_NOT_FOUND,
                               "%s was never created, because of an earlier error; free it and "
                               "create it again",
                               role);
    return CLMUX_OK;
}
