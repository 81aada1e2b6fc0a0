#include "client/c/base/failure.h"

#include <stdio.h>

#include "client/c/base/tree.h"
#include "proto/checked.h"

static const struct {
    clmux_status status;
    const char *name;
} statuses[] = {{CLMUX_OK, "ok"},
                {CLMUX_NO_DAEMON, "no_daemon"},
                {CLMUX_DISCONNECTED, "disconnected"},
                {CLMUX_PROTOCOL_ERROR, "protocol_error"},
                {CLMUX_FORKED, "forked"},
                {CLMUX_SYSTEM_ERROR, "system_error"},
#define X(constant, name) {CLMUX_##constant, (name)},
                ERROR_CODES(X)
#undef X
};

const char *clmux_status_name(clmux_status status)
{
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i].status == status)
            return statuses[i].name;
    return "unknown_error";
}

static clmux_status status_from_wire(Text code)
{
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        clmux_status status = statuses[i].status;
        if (status > CLMUX_OK && status < CLMUX_NO_DAEMON && text_is(code, statuses[i].name))
            return status;
    }
    return CLMUX_UNKNOWN_ERROR;
}

void failure_deinit(Failure *failure)
{
    clmux_value_free(failure->details);
    failure->details = NULL;
    failure->status = CLMUX_OK;
    failure->message[0] = '\0';
}

void failure_format(Failure *failure, clmux_status status, const char *format, ...)
{
    Failure next = {.status = status};
    va_list args;
    va_start(args, format);
    vsnprintf(next.message, sizeof next.message, format, args);
    va_end(args);
    failure_move(failure, &next);
}

bool wire_error_read(const Value *value, WireError *error)
{
    ValueList parts = value_as_list(value);
    if (parts.count < 2 || !value_get_text(&parts.items[0], &error->code) ||
        !value_get_text(&parts.items[1], &error->message))
        return false;
    error->status = status_from_wire(error->code);
    error->details = parts.count > 2 && value_is_map(&parts.items[2]) ? &parts.items[2] : NULL;
    return true;
}

void failure_from_wire(Failure *failure, const WireError *error)
{
    int length = (int)min_u64(error->message.length, sizeof failure->message);
    failure_format(failure, error->status, "%.*s", length, length ? error->message.chars : "");
    if (error->status == CLMUX_UNKNOWN_ERROR)
        text_append(failure->message, sizeof failure->message, " (code %s)",
                    text_quote(error->code).chars);
    if (error->details)
        failure->details = tree_new(error->details);
}

clmux_status failure_move(Failure *to, Failure *from)
{
    failure_deinit(to);
    *to = *from;
    from->details = NULL;
    failure_deinit(from);
    return to->status;
}

Phrase errno_describe(int number)
{
    Phrase scratch, phrase;
    snprintf(phrase.chars, sizeof phrase.chars, "%s",
             strerror_r(number, scratch.chars, sizeof scratch.chars));
    return phrase;
}
