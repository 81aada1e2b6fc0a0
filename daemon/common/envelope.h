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

/* What goes into an error's details besides its amounts. Either may be NULL. */
typedef struct {
    const char *method;
    const char *log;
} ErrorDetails;

/* Fails with bad_message, leaving the msgid in `envelope` if it got that far. */
bool envelope_parse(const Value *message, Envelope *envelope, Error *error);
/* The map of named arguments, or NULL if there are none. */
bool envelope_arguments(const Envelope *envelope, const Value **arguments, Error *error);

/* Everything of a successful answer except its result. */
void envelope_write_success(Writer *writer, uint64_t msgid);
void envelope_write_error(Writer *writer, uint64_t msgid, const Error *error, ErrorDetails details);
