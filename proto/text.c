#include "proto/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "proto/checked.h"

bool text_is_ignoring_case(Text text, const char *string)
{
    return text.length == strlen(string) &&
           (text.length == 0 || strncasecmp(text.chars, string, text.length) == 0);
}

bool text_contains_ignoring_case(const char *string, Text part)
{
    if (part.length == 0)
        return true;
    for (size_t left = strlen(string); left >= part.length; left--, string++)
        if (strncasecmp(string, part.chars, part.length) == 0)
            return true;
    return false;
}

size_t text_first_character(Text text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.chars;
    if (text.length == 0)
        return 0;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;

    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    if (length > text.length)
        return 0;
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[length] || point > 0x10ffff || surrogate ? 0 : length;
}

bool text_is_utf8(Text text)
{
    while (text.length) {
        size_t length = (unsigned char)text.chars[0] < 0x80 ? 1 : text_first_character(text);
        if (!length)
            return false;
        text = (Text){text.chars + length, text.length - length};
    }
    return true;
}

/* C0 and C1 controls, and the separators and direction overrides that can disguise a log line. */
static bool is_control(const unsigned char *bytes, size_t length)
{
    if (length == 1)
        return bytes[0] < 0x20 || bytes[0] == 0x7f;
    if (length == 2)
        return bytes[0] == 0xc2 && bytes[1] < 0xa0;
    return bytes[0] == 0xe2 && ((bytes[1] == 0x80 && bytes[2] >= 0xa8 && bytes[2] <= 0xae) ||
                                (bytes[1] == 0x81 && bytes[2] >= 0xa6 && bytes[2] <= 0xa9));
}

void text_escape(char *out, size_t size, Text text)
{
    size_t used = 0;
    while (text.length) {
        const unsigned char *bytes = (const unsigned char *)text.chars;
        size_t length = text_first_character(text);
        bool plain = length && !is_control(bytes, length);
        size_t width = plain ? length : sizeof "\\xNN" - 1;
        if (used + width + sizeof "..." > size) {
            memcpy(out + used, "...", sizeof "...");
            return;
        }
        if (plain) {
            memcpy(out + used, bytes, length);
        } else {
            snprintf(out + used, size - used, "\\x%02x", bytes[0]);
            length = 1;
        }
        used += width;
        text = (Text){text.chars + length, text.length - length};
    }
    out[used] = '\0';
}

Phrase text_quote(Text text)
{
    char escaped[96];
    Phrase phrase;
    text_escape(escaped, sizeof escaped, text);
    snprintf(phrase.chars, sizeof phrase.chars, "\"%s\"", escaped);
    return phrase;
}

Phrase text_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    Phrase phrase;
    snprintf(phrase.chars, sizeof phrase.chars, "%.4g %s", amount, units[unit]);
    return phrase;
}

void text_append(char *string, size_t size, const char *format, ...)
{
    size_t used = strlen(string);
    va_list args;
    va_start(args, format);
    vsnprintf(string + used, size - used, format, args);
    va_end(args);
}

uint64_t text_hash(Text text)
{
    /* FNV-1a */
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < text.length; i++)
        hash = (hash ^ (unsigned char)text.chars[i]) * UINT64_C(0x100000001b3);
    return hash;
}
