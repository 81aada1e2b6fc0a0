/* Text from the other end of a socket: counted, not terminated, and not necessarily UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *chars;
    size_t length;
} Text;

/* A short string returned by value, for use inside the argument list of a printf. */
typedef struct {
    char chars[192];
} Phrase;

static inline Text text_of(const char *string)
{
    return (Text){string, strlen(string)};
}

static inline bool text_equal(Text a, Text b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.chars, b.chars, a.length) == 0);
}

static inline bool text_is(Text text, const char *string)
{
    return text_equal(text, text_of(string));
}

bool text_is_ignoring_case(Text text, const char *string);
bool text_contains_ignoring_case(const char *string, Text part);

/* The length of the well-formed UTF-8 sequence that the text starts with, or 0. */
size_t text_first_character(Text text);
bool text_is_utf8(Text text);

/* Copies for a log or a terminal: control characters and stray bytes become \xNN, and what does
 * not fit becomes "...". `size` is at least 8. */
void text_escape(char *out, size_t size, Text text);
/* Escaped, shortened and in double quotes. */
Phrase text_quote(Text text);
/* As in "1.5 GiB". */
Phrase text_bytes(uint64_t bytes);

/* Appends to a terminated string, cutting off what does not fit. */
void text_append(char *string, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Spreads keys and detects damage. It does not resist someone who wants a collision. */
uint64_t text_hash(Text text);
