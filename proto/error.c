#include "proto/error.h"

#include <stdio.h>
#include <string.h>

static const char *const code_names[ERROR_CODE_COUNT] = {[ERROR_NONE] = "none",
#define X(constant, name) [ERROR_##constant] = (name),
                                                         ERROR_CODES(X)
#undef X
};

const char *error_code_name(ErrorCode code)
{
    return code_names[code];
}

ErrorCode error_code_parse(Text name)
{
    for (int code = ERROR_NONE + 1; code < ERROR_CODE_COUNT; code++)
        if (text_is(name, code_names[code]))
            return (ErrorCode)code;
    return ERROR_NONE;
}

void error_vformat(Error *error, ErrorCode code, const char *format, va_list args)
{
    error->code = code;
    error->has_amounts = false;
    error->driver_status = 0;
    error->reason = error->summary = NULL;
    vsnprintf(error->message, sizeof error->message, format, args);
}

void error_format(Error *error, ErrorCode code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error_vformat(error, code, format, args);
    va_end(args);
}

void error_prepend(Error *error, const char *format, ...)
{
    char combined[sizeof error->message];
    va_list args;
    va_start(args, format);
    vsnprintf(combined, sizeof combined, format, args);
    va_end(args);
    text_append(combined, sizeof combined, "%s", error->message);
    memcpy(error->message, combined, sizeof combined);
}

void error_set_amounts(Error *error, uint64_t requested, uint64_t used, uint64_t limit)
{
    error->has_amounts = true;
    error->requested = requested;
    error->used = used;
    error->limit = limit;
}
