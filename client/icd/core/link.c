#include "client/icd/core/link.h"

#include <stdio.h>
#include <stdlib.h>

#include "client/c/base/host.h"
#include "client/icd/core/shared_memory.h"
#include "proto/wire.h"

#define UNLIMITED ((UINT64_C(1) << 53) - 1)
/* The daemon stops reading while too many of its answers are unread. Well before that, the listener
 * starts to take them. */
#define UNATTENDED_BYTES_MAX KIB(128)
#define ANSWER_ENVELOPE_BYTES 64
#define LISTENER_NAP_NS 1000000

static Writer scratch;

void log_verbose(const char *format, ...)
{
    if (!host_setting("CLMUX_VERBOSE", 0, 1))
        return;
    char text[1024], escaped[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    text_escape(escaped, sizeof escaped, text_of(text));
    fprintf(stderr, "clmux: %s\n", escaped);
}

cl_int status_from_wire(clmux_status status, const Value *details)
{
    const Value *given = value_find(details, "driver_status");
    Integer code;
    if (status == CLMUX_OK)
        return CL_SUCCESS;
    if (status == CLMUX_QUOTA_EXCEEDED || status == CLMUX_OUT_OF_MEMORY)
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (status != CLMUX_DEVICE_ERROR && given && value_get_integer(given, &code) && code.negative &&
        code.magnitude <= INT32_MAX)
        return -(cl_int)code.magnitude;
    return CL_OUT_OF_RESOURCES;
}

const char *failure_cause(const Failure *failure)
{
    const char *cause = clmux_value_string(clmux_value_get(failure->details, "cause"));
    return cause ? cause : failure->message;
}

static void deinit(void *object)
{
    Link *link = object;
    shared_memory_trim(link);
    channel_free(link->channel);
}

Link *link_open(const char *device)
{
    Link *link = object_hold(object_new(OBJECT_LINK, sizeof *link, deinit));
    if (!link)
        return NULL;
    object_release(link);
    clmux_options options = CLMUX_OPTIONS_INIT;
    options.device = device;
    options.flags = CLMUX_UNBUFFERED | (host_setting("CLMUX_ISOLATED", 0, 1) ? CLMUX_ISOLATED : 0);
    link->channel = channel_open(&options);
    if (link->channel && channel_status(link->channel) == CLMUX_OK)
        return link;

    Failure failure = {0};
    if (link->channel && channel_explain(link->channel, &failure))
        log_verbose("%s", failure.message);
    failure_deinit(&failure);
    object_drop(link);
    return NULL;
}

cl_int link_status(const Link *link)
{
    return channel_status(link->channel) ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

uint64_t link_limit(const Link *link, const char *name)
{
    const clmux_value *limits = clmux_value_get(channel_greeting(link->channel), "limits");
    uint64_t limit = clmux_value_uint(clmux_value_get(limits, name));
    return limit && limit < UNLIMITED ? limit : UINT64_MAX;
}

MapWriter arguments_begin(void)
{
    writer_rewind(&scratch, 0);
    return map_begin(&scratch);
}

Message message_of(const char *method, const MapWriter *arguments)
{
    const Writer *writer = arguments->writer;
    return (Message){method, .arguments = writer->failed ? (Text){NULL, SIZE_MAX}
                                                         : (Text){writer->bytes, writer->length}};
}

bool message_is_incomplete(const Message *message)
{
    return message->arguments.length == SIZE_MAX;
}

cl_int link_notify(Link *link, Message message)
{
    if (message_is_incomplete(&message))
        return CL_OUT_OF_HOST_MEMORY;
    message.is_urgent = true;
    clmux_status status = channel_send(link->channel, &message);
    return status == CLMUX_OUT_OF_MEMORY ? CL_OUT_OF_HOST_MEMORY : status_from_wire(status, NULL);
}

Message message_about(const char *method, uint32_t id, IdArguments *arguments)
{
    *arguments = (IdArguments){{0x81, 0xa2, 'i', 'd', 0xce}};
    uint32_t big_endian = __builtin_bswap32(id);
    memcpy(arguments->map + sizeof arguments->map - sizeof id, &big_endian, sizeof id);
    return (Message){method, .arguments = {(const char *)arguments->map, sizeof arguments->map}};
}

void link_free(Link *link, uint32_t queue, uint32_t id)
{
    IdArguments arguments;
    Message message = message_about("free", id, &arguments);
    message.queue = queue;
    link_notify(link, message);
}

static void log_refusal(Link *link, const char *method, const Request *request)
{
    /* Asking for headers is a step of a build that is going well. */
    if (value_find(request->details, "files"))
        return;
    Failure failure = {0};
    request_explain(link->channel, request, &failure);
    log_verbose("%s: %s", method, failure.message);
    failure_deinit(&failure);
}

cl_int link_call(Link *link, Message message, Request *request)
{
    Request own;
    message.request = request ? request : &own;
    *message.request = (Request){0};
    TRY(link_notify(link, message));
    driver_unlock();
    clmux_status verdict = channel_wait(link->channel, message.request);
    driver_lock();
    if (verdict)
        log_refusal(link, message.method, message.request);
    cl_int status = status_from_wire(verdict, message.request->details);
    if (!request)
        link_release(link, &own);
    return status;
}

void link_release(Link *link, Request *request)
{
    request_release(link->channel, request);
}

cl_int link_allocate(Link *link, Message message)
{
    /* Another thread may overwrite the arguments while this one waits. */
    char *arguments = message_is_incomplete(&message) ? NULL : malloc(message.arguments.length);
    if (!arguments)
        return CL_OUT_OF_HOST_MEMORY;
    message.arguments.chars = memcpy(arguments, message.arguments.chars, message.arguments.length);
    cl_int status = link_call(link, message, NULL);
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE && shared_memory_trim(link))
        status = link_call(link, message, NULL);
    free(arguments);
    return status;
}

static void take_answer(Request *request)
{
    Question *question = (Question *)request;
    Link *link = question->link;
    cl_int status = status_from_wire(request->status, request->details);
    if (!status && question->take_result && !question->take_result(question))
        status = CL_OUT_OF_RESOURCES;

    /* The link outlives this, since the thread that is reading holds it. */
    driver_lock();
    link->unanswered--;
    link->unanswered_bytes -= question->answer_bytes + ANSWER_ENVELOPE_BYTES;
    link->answered++;
    question->conclude(question, status);
    free(question);
    callbacks_post_deferred();
    driver_unlock();
}

void link_ask(Link *link, Message message, Question *question)
{
    question->link = link;
    question->request = (Request){.on_answer = take_answer};
    message.request = &question->request;
    cl_int status = link_notify(link, message);
    if (status) {
        question->conclude(question, status);
        free(question);
        return;
    }
    link->unanswered++;
    link->unanswered_bytes += question->answer_bytes + ANSWER_ENVELOPE_BYTES;
    if (link->unanswered_bytes > UNATTENDED_BYTES_MAX)
        link_attend(link);
}

cl_int link_wait(Link *link, bool (*is_over)(const void *subject), const void *subject)
{
    object_hold(link);
    driver_unlock();
    clmux_status status = channel_wait_until(link->channel, is_over, subject);
    driver_lock();
    object_drop(link);
    return status ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

void link_poll(Link *link)
{
    object_hold(link);
    driver_unlock();
    channel_poll(link->channel);
    driver_lock();
    object_drop(link);
}

typedef struct {
    const Link *link;
    uint64_t answered;
} Tally;

static bool has_new_answer(const void *subject)
{
    const Tally *tally = subject;
    return tally->link->answered != tally->answered;
}

/* While this thread is the channel's reader, a thread of the program that waits has to be woken by
 * it. So it reads continuously only for callbacks, and otherwise looks now and then. */
static void listen_for_answers(void *subject)
{
    Link *link = subject;
    while (link->unanswered) {
        if (link->events_with_callbacks || link->unanswered_bytes > UNATTENDED_BYTES_MAX) {
            if (link_wait(link, has_new_answer, &(Tally){link, link->answered}))
                break;
        } else {
            driver_wait_for(LISTENER_NAP_NS);
            link_poll(link);
        }
    }
    link->is_listening = false;
    object_drop(link);
}

void link_attend(Link *link)
{
    if (link->is_listening) {
        if (link->events_with_callbacks)
            driver_announce();
    } else if (link->unanswered) {
        link->listener = (Job){.run = listen_for_answers, .subject = link};
        if ((link->is_listening = job_start(&link->listener)))
            object_hold(link);
    }
}
