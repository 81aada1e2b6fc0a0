/* The msgpack-rpc wrapping of calls and answers. */
#pragma once

#include "proto/value.h"
#include "proto/writer.h"

typedef struct {
    bool is_request;
    uint64_t msgid;
    Text method;
    const Value *params;
} Envelope;

/* Which notification halted a queue, and why. */
typedef struct {
    uint32_t queue;
    uint64_t sequence;
    /* Where the failure itself was. That is another queue if this one halted only because it needed
     * something that the other had skipped. */
    uint32_t origin_queue;
    char method[64];
    char cause[sizeof((Error){0}).message];
} HaltDetails;

/* What goes into an error's details besides what the Error holds. Each is optional. */
typedef struct {
    const HaltDetails *halt;
    const char *log;
    Text files; /* an encoded array, or empty */
} ErrorDetails;

/* Fails with bad_message, leaving the msgid in `envelope` if it got that far. */
bool envelope_parse(const Value *message, Envelope *envelope, Error *error);
/* The map of named arguments, or NULL if there are none. */
bool envelope_arguments(const Envelope *envelope, const Value **arguments, Error *error);

/* Everything of a successful answer except its result. */
void envelope_write_success(Writer *writer, uint64_t msgid);
void envelope_write_error(Writer *writer, uint64_t msgid, const Error *error, ErrorDetails details);
