#include "client/cli/base/json.h"

#include <inttypes.h>
#include <math.h>

static void print_character(FILE *file, const unsigned char *bytes, size_t length)
{
    bool is_c0 = length == 1 && (bytes[0] < 0x20 || bytes[0] == 0x7f);
    bool is_c1 = length == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0;
    if (is_c0 || is_c1)
        fprintf(file, "\\u%04x", bytes[length - 1]);
    else if (bytes[0] == '"' || bytes[0] == '\\')
        fprintf(file, "\\%c", bytes[0]);
    else
        fwrite(bytes, 1, length, file);
}

void json_print_string(FILE *file, Text text)
{
    fputc('"', file);
    while (text.length > 0) {
        size_t length = text_first_character(text);
        if (length > 0) {
            print_character(file, (const unsigned char *)text.chars, length);
        } else {
            fputs("\\ufffd", file);
            length = 1;
        }
        text = (Text){text.chars + length, text.length - length};
    }
    fputc('"', file);
}

static void print_scalar(FILE *file, const clmux_value *value)
{
    clmux_type type = clmux_value_type(value);
    if (type == CLMUX_TYPE_STRING || type == CLMUX_TYPE_BYTES)
        json_print_string(file, (Text){clmux_value_string(value), clmux_value_length(value)});
    else if (type == CLMUX_TYPE_BOOL)
        fputs(clmux_value_bool(value) ? "true" : "false", file);
    else if (type == CLMUX_TYPE_UINT)
        fprintf(file, "%" PRIu64, clmux_value_uint(value));
    else if (type == CLMUX_TYPE_INT)
        fprintf(file, "%" PRId64, clmux_value_int(value));
    else if (type == CLMUX_TYPE_FLOAT && isfinite(clmux_value_float(value)))
        fprintf(file, "%.17g", clmux_value_float(value));
    else
        fputs("null", file);
}

/* NOLINTNEXTLINE(misc-no-recursion): the wire bounds the depth */
void json_print_entries(FILE *file, const clmux_value *value)
{
    for (size_t i = 0; i < clmux_value_length(value); i++) {
        if (i > 0)
            fputs(", ", file);
        if (clmux_value_type(value) == CLMUX_TYPE_MAP) {
            const char *key = clmux_value_key(value, i);
            json_print_string(file, text_of(key ? key : ""));
            fputs(": ", file);
        }
        json_print(file, clmux_value_at(value, i));
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void json_print(FILE *file, const clmux_value *value)
{
    bool is_map = clmux_value_type(value) == CLMUX_TYPE_MAP;
    if (!is_map && clmux_value_type(value) != CLMUX_TYPE_LIST) {
        print_scalar(file, value);
        return;
    }
    fputc(is_map ? '{' : '[', file);
    json_print_entries(file, value);
    fputc(is_map ? '}' : ']', file);
}

void json_print_line(FILE *file, const clmux_value *value)
{
    json_print(file, value);
    fputc('\n', file);
}
