/* The error codes of the wire, and an error on its way there. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/text.h"

#define ERROR_CODES(X)                                                                             \
    X(BAD_MESSAGE, "bad_message")                                                                  \
    X(UNKNOWN_METHOD, "unknown_method")                                                            \
    X(INVALID_ARGUMENT, "invalid_argument")                                                        \
    X(NOT_FOUND, "not_found")                                                                      \
    X(ALREADY_EXISTS, "already_exists")                                                            \
    X(TYPE_MISMATCH, "type_mismatch")                                                              \
    X(OUT_OF_RANGE, "out_of_range")                                                                \
    X(TOO_LARGE, "too_large")                                                                      \
    X(QUOTA_EXCEEDED, "quota_exceeded")                                                            \
    X(OUT_OF_MEMORY, "out_of_memory")                                                              \
    X(BUILD_FAILED, "build_failed")                                                                \
    X(PERMISSION_DENIED, "permission_denied")                                                      \
    X(UNSUPPORTED, "unsupported")                                                                  \
    X(BUSY, "busy")                                                                                \
    X(TIMED_OUT, "timed_out")                                                                      \
    X(DEVICE_ERROR, "device_error")                                                                \
    X(DISK_ERROR, "disk_error")

typedef enum {
    ERROR_NONE,
#define X(constant, name) ERROR_##constant,
    ERROR_CODES(X)
#undef X
    ERROR_CODE_COUNT
} ErrorCode;

typedef struct {
    ErrorCode code;
    char message[768];
    /* The figures behind a refusal for lack of room; they go out as details. */
    bool has_amounts;
    uint64_t requested, used, limit;
    int32_t driver_status; /* the OpenCL status behind it, or 0 */
    /* Constant strings for the details, or NULL: a cause that a client can act on, and the message
     * without what it quotes from a log. */
    const char *reason, *summary;
} Error;

#define PRINTF_LIKE(format_index, first_index)                                                     \
    __attribute__((format(printf, format_index, first_index)))

const char *error_code_name(ErrorCode code);
/* ERROR_NONE for a name that this release does not know. */
ErrorCode error_code_parse(Text name);

void error_vformat(Error *error, ErrorCode code, const char *format, va_list args)
    PRINTF_LIKE(3, 0);
void error_format(Error *error, ErrorCode code, const char *format, ...) PRINTF_LIKE(3, 4);
/* Puts context in front of the message, so that it costs nothing until something fails. */
void error_prepend(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_set_amounts(Error *error, uint64_t requested, uint64_t used, uint64_t limit);

/* For `return error_set(...)`. Macros, so that static analysis sees the false. */
#define error_set(...) (error_format(__VA_ARGS__), false)
#define error_wrap(...) (error_prepend(__VA_ARGS__), false)
