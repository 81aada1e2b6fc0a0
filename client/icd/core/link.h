/* The connection to the worker of one device: libclmux's channel, in OpenCL's terms.
 *
 * Every message is written at once, so enqueued commands need no later flush. An answer is taken by
 * whichever thread is waiting or polling. A background thread listens only while answers are due
 * that the program may never wait for.
 *
 * Queue 0 carries no commands. It creates and frees objects, and only ever gets requests and
 * `free`, so it never halts. A link that is lost, or inherited through a fork, fails every call. */
#pragma once

#include "client/c/transport/channel.h"
#include "client/icd/core/object.h"
#include "client/icd/core/threads.h"
#include "proto/writer.h"

typedef struct SharedBlock SharedBlock;

typedef struct {
    Object object;
    Channel *channel;
    LIST_HEAD(, SharedBlock) blocks;

    size_t unanswered;            /* questions */
    uint64_t unanswered_bytes;    /* that their answers will bring */
    _Atomic uint64_t answered;    /* questions so far */
    size_t events_with_callbacks; /* sent and not yet complete */
    Job listener;
    bool is_listening;
} Link;

/* A request that nobody waits for. It is the start of a larger structure on the heap. */
typedef struct Question Question;
struct Question {
    Request request;
    /* Optional. Runs first, without the lock, if the request succeeded. False rejects the answer.
     */
    bool (*take_result)(Question *question);
    /* Runs with the lock, and must not unlock. The question is freed afterwards. */
    void (*conclude)(Question *question, cl_int status);
    uint64_t answer_bytes;
    Link *link;
};

/* `device` is as for `hello`, or NULL. Returns a link that the caller holds, or NULL. It keeps the
 * lock while it waits, so that two threads never make the same connection. */
Link *link_open(const char *device);
/* CL_SUCCESS, or CL_OUT_OF_RESOURCES once the link is lost. */
cl_int link_status(const Link *link);
/* One of the `limits` of the greeting, or UINT64_MAX if it is absent or unlimited. */
uint64_t link_limit(const Link *link, const char *name);

/* Starts a message's arguments, in memory that is valid until the next such call or unlock. */
MapWriter arguments_begin(void);
Message message_of(const char *method, const MapWriter *arguments);

typedef struct {
    unsigned char map[9];
} IdArguments;

/* A message whose one argument is `id`. It needs no other memory, so it cannot fail, and it can be
 * sent between the writing of a command's arguments and their sending. */
Message message_about(const char *method, uint32_t id, IdArguments *arguments);
/* Whether memory ran out while its arguments were written. Sending it then fails. */
bool message_is_incomplete(const Message *message);

cl_int link_notify(Link *link, Message message);
/* Sends `free`, on a queue that may be halted if the object's creation is in doubt. */
void link_free(Link *link, uint32_t queue, uint32_t id);
/* Sends a request and waits for it. Give a `request` to look at the answer, and then pass it to
 * link_release() whatever the status. Unlocks. */
cl_int link_call(Link *link, Message message, Request *request);
void link_release(Link *link, Request *request);
/* A request that is charged to a budget. It is tried again if staging memory can give way. Unlocks.
 */
cl_int link_allocate(Link *link, Message message);
/* Takes the question over. It is concluded exactly once, here if it cannot be sent. */
void link_ask(Link *link, Message message, Question *question);

/* Takes answers until `is_over`, which may read only atomic variables. Unlocks. */
cl_int link_wait(Link *link, bool (*is_over)(const void *subject), const void *subject);
/* Takes the answers that have arrived. Unlocks. */
void link_poll(Link *link);
/* Has the answers that are due now taken even if the program makes no further call. */
void link_attend(Link *link);

/* The OpenCL status for one of the transport's. `details` may be NULL. */
cl_int status_from_wire(clmux_status status, const Value *details);
/* The message without any advice to resume a halted queue, which a program here cannot follow. */
const char *failure_cause(const Failure *failure);
/* Prints a line on the standard error if CLMUX_VERBOSE is set. */
void log_verbose(const char *format, ...) PRINTF_LIKE(1, 2);
