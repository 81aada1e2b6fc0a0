#include "daemon/common/quantity.h"

#include <math.h>
#include <stdlib.h>

#include "daemon/common/clock.h"
#include "proto/checked.h"
#include "proto/wire.h"

typedef struct {
    const char *spellings[5];
    uint64_t scale;
} Unit;

static const Unit size_units[] = {
    {{"", "b", "bytes"}, 1},      {{"k", "kb", "kib"}, KIB(1)},    {{"m", "mb", "mib"}, MIB(1)},
    {{"g", "gb", "gib"}, GIB(1)}, {{"t", "tb", "tib"}, GIB(1024)}, {{NULL}, 0},
};

static const Unit time_units[] = {
    {{"us"}, NS_PER_US},
    {{"ms"}, NS_PER_MS},
    {{"", "s", "sec", "second", "seconds"}, NS_PER_SECOND},
    {{"m", "min", "minute", "minutes"}, 60 * NS_PER_SECOND},
    {{"h", "hour", "hours"}, 3600 * NS_PER_SECOND},
    {{NULL}, 0},
};

static const Unit no_units[] = {{{""}, 1}, {{NULL}, 0}};

static uint64_t scale_of(const char *suffix, const Unit *units)
{
    suffix += strspn(suffix, " \t");
    Text name = text_of(suffix);
    while (name.length && strchr(" \t", name.chars[name.length - 1]))
        name.length--;
    for (; units->scale; units++)
        for (size_t i = 0; i < COUNT_OF(units->spellings) && units->spellings[i]; i++)
            if (text_is_ignoring_case(name, units->spellings[i]))
                return units->scale;
    return 0;
}

static bool parse(const char *text, const Unit *units, const char *wanted, uint64_t *value,
                  Error *error)
{
    const char *start = text + strspn(text, " \t");
    char *end;
    double number = strtod(start, &end);
    /* strtod() alone would also take signs, hexadecimal, exponents and "nan". */
    bool plain = end > start && end == start + strspn(start, "0123456789.");
    uint64_t scale = scale_of(end, units);
    if (!plain || !scale || (scale == 1 && number != floor(number)))
        return error_set(error, ERROR_INVALID_ARGUMENT, "must be %s, not %s", wanted,
                         text_quote(text_of(text)).chars);
    number *= (double)scale;
    *value = number < 0x1p62 ? (uint64_t)llround(number) : UINT64_C(1) << 62;
    return true;
}

bool quantity_parse_size(const char *text, uint64_t *bytes, Error *error)
{
    return parse(text, size_units, "a size such as 4096, 64M or 1.5G", bytes, error);
}

bool quantity_parse_count(const char *text, uint64_t *count, Error *error)
{
    return parse(text, no_units, "a whole number", count, error);
}

bool quantity_parse_seconds(const char *text, uint64_t *nanoseconds, Error *error)
{
    return parse(text, time_units, "a time such as 30, 0.5, 250ms or 5min", nanoseconds, error);
}

bool quantity_parse_switch(const char *text, bool *on, Error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_is_ignoring_case(text_of(text), words[i])) {
            *on = i % 2;
            return true;
        }
    }
    return error_set(error, ERROR_INVALID_ARGUMENT, "must be yes or no, not %s",
                     text_quote(text_of(text)).chars);
}
