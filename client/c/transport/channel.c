/* A channel's beginning and end. outbox.c sends, and inbox.c receives. */
#include <stdlib.h>

#include "client/c/base/host.h"
#include "client/c/base/tree.h"
#include "client/c/transport/channel_state.h"
#include "client/c/transport/dial.h"
#include "client/c/transport/fault_lookup.h"
#include "proto/priority.h"

clmux_status channel_status(const Channel *channel)
{
    if (channel->generation != host_generation())
        return CLMUX_FORKED;
    return atomic_load_explicit(&channel->status, memory_order_acquire);
}

const Failure *channel_failure(const Channel *channel)
{
    static const Failure forked = {
        .status = CLMUX_FORKED,
        .message = "this connection was made before a fork and belongs to the parent; call "
                   "clmux_connect() in the child"};
    if (channel->generation != host_generation())
        return &forked;
    return channel_status(channel) ? &channel->failure : NULL;
}

clmux_status channel_explain(const Channel *channel, Failure *failure)
{
    const Failure *cause = channel_failure(channel);
    return cause ? failure_set(failure, cause->status, "%s", cause->message) : CLMUX_OK;
}

clmux_status channel_end(Channel *channel, Failure *cause)
{
    pthread_mutex_lock(&channel->inbox.lock);
    if (!channel->status)
        channel->status = failure_move(&channel->failure, cause);
    pthread_mutex_unlock(&channel->inbox.lock);
    failure_deinit(cause);
    /* This also wakes a reader or a sender that sleeps on the stream. */
    stream_hang_up(&channel->stream);
    return channel->status;
}

clmux_status channel_end_over(Channel *channel, StreamStatus cause)
{
    if (channel_status(channel))
        return channel_status(channel);
    Failure failure = {0};
    if (cause == STREAM_NO_MEMORY) {
        (void)failure_no_memory(&failure);
    } else if (cause == STREAM_GARBLED) {
        failure_format(&failure, CLMUX_PROTOCOL_ERROR,
                       "the answer from %s does not follow the clmux protocol",
                       text_quote(text_of(channel->address.sun_path)).chars);
    } else {
        failure_format(&failure, CLMUX_DISCONNECTED,
                       "the daemon closed the connection, as it does when it stops; see its log "
                       "and connect again");
        fault_look_up(&channel->address,
                      clmux_value_uint(clmux_value_get(channel->greeting, "worker_pid")), &failure);
    }
    return channel_end(channel, &failure);
}

clmux_status channel_reject_answer(Channel *channel)
{
    return channel_end_over(channel, STREAM_GARBLED);
}

static uint64_t limit_or(const clmux_value *greeting, const char *name, uint64_t fallback)
{
    uint64_t limit = clmux_value_uint(clmux_value_get(clmux_value_get(greeting, "limits"), name));
    return limit ? limit : fallback;
}

static Limits limits_from(const clmux_value *greeting)
{
    uint64_t depth = min_u64(limit_or(greeting, "message_depth", WIRE_DEPTH_MAX), WIRE_DEPTH_MAX);
    return (Limits){
        .message = {.bytes = limit_or(greeting, "message_bytes", UINT32_MAX),
                    .values = limit_or(greeting, "message_values", UINT32_MAX),
                    .depth = (uint32_t)depth},
        .inline_bytes = limit_or(greeting, "inline_bytes", UINT32_MAX),
        .objects = limit_or(greeting, "objects", UINT64_MAX),
        .client_memory = limit_or(greeting, "client_memory", UINT64_MAX),
        .user_memory = limit_or(greeting, "user_memory", UINT64_MAX),
    };
}

static clmux_status say_hello(Channel *channel, const clmux_options *options, Request *request,
                              Failure *failure)
{
    const char *priority = options->priority;
    const char *variable = priority ? NULL : secure_getenv("CLMUX_PRIORITY");
    if (variable && *variable) {
        if (!priority_parse(text_of(variable), &(Priority){0}))
            return failure_set(failure, CLMUX_INVALID_ARGUMENT,
                               "CLMUX_PRIORITY is %s, but must be " PRIORITY_CHOICES,
                               text_quote(text_of(variable)).chars);
        priority = variable;
    }

    Writer arguments = {0};
    MapWriter map = map_begin(&arguments);
    writer_u64(map_key(&map, "version"), WIRE_VERSION);
    if (options->name)
        writer_string(map_key(&map, "name"), options->name);
    if (options->device)
        writer_string(map_key(&map, "device"), options->device);
    if (options->flags & CLMUX_ISOLATED)
        writer_bool(map_key(&map, "isolated"), true);
    if (priority)
        writer_string(map_key(&map, "priority"), priority);

    Message message = {
        .method = "hello", .arguments = {arguments.bytes, arguments.length}, .request = request};
    clmux_status status = arguments.failed ? CLMUX_OUT_OF_MEMORY : channel_call(channel, &message);
    writer_deinit(&arguments);
    return status ? message_explain(channel, &message, status, failure) : CLMUX_OK;
}

static clmux_status greet(Channel *channel, const clmux_options *options, Failure *failure)
{
    Request request = {0};
    channel->limits.message.bytes = WIRE_HELLO_BYTES;
    clmux_status status = say_hello(channel, options, &request, failure);
    if (!status && !(channel->greeting = tree_new(request.result)))
        status = failure_no_memory(failure);
    request_release(channel, &request);
    if (status)
        return status;
    if (clmux_value_uint(clmux_value_get(channel->greeting, "version")) != WIRE_VERSION)
        return failure_set(failure, CLMUX_PROTOCOL_ERROR,
                           "the daemon does not speak version %d of the protocol", WIRE_VERSION);
    channel->limits = limits_from(channel->greeting);
    outbox_plan_rings(channel);
    return CLMUX_OK;
}

Channel *channel_open(const clmux_options *options)
{
    Channel *channel = host_watch_forks() ? calloc(1, sizeof *channel) : NULL;
    if (!channel)
        return NULL;
    pthread_mutex_init(&channel->outbox.lock, NULL);
    pthread_mutex_init(&channel->inbox.lock, NULL);
    channel->generation = host_generation();
    channel->outbox.is_unbuffered = options->flags & CLMUX_UNBUFFERED;

    Failure failure = {0};
    stream_init(&channel->stream, dial(options->socket, &channel->address, &failure));
    if (channel->stream.fd < 0 || greet(channel, options, &failure))
        channel_end(channel, &failure);
    return channel;
}

/* A fork may have caught another thread in the middle of a change, which nobody will finish. */
static bool was_in_use_at_fork(Channel *channel)
{
    if (pthread_mutex_trylock(&channel->outbox.lock) != 0)
        return true;
    pthread_mutex_unlock(&channel->outbox.lock);
    if (pthread_mutex_trylock(&channel->inbox.lock) != 0)
        return true;
    pthread_mutex_unlock(&channel->inbox.lock);
    return channel->inbox.has_reader;
}

void channel_abandon(Channel *channel)
{
    stream_close(&channel->stream);
}

void channel_free(Channel *channel)
{
    if (!channel)
        return;
    if (channel_status(channel) != CLMUX_FORKED) {
        stream_hang_up(&channel->stream);
    } else if (was_in_use_at_fork(channel)) {
        channel_abandon(channel);
        return;
    }
    stream_deinit(&channel->stream);
    writer_deinit(&channel->outbox.writer);
    pthread_mutex_destroy(&channel->outbox.lock);
    inbox_deinit(&channel->inbox);
    failure_deinit(&channel->failure);
    clmux_value_free(channel->greeting);
    free(channel);
}

const clmux_value *channel_greeting(const Channel *channel)
{
    return channel->greeting;
}

const Limits *channel_limits(const Channel *channel)
{
    return &channel->limits;
}

const char *channel_socket(const Channel *channel)
{
    return channel->address.sun_path;
}

bool channel_has_feature(const Channel *channel, const char *name)
{
    const clmux_value *features = clmux_value_get(channel->greeting, "features");
    for (size_t i = 0; i < clmux_value_length(features); i++) {
        const char *feature = clmux_value_string(clmux_value_at(features, i));
        if (feature && strcmp(feature, name) == 0)
            return true;
    }
    return false;
}
