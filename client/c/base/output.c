#include "client/c/base/output.h"

#include <inttypes.h>
#include <stdio.h>

void output_deliver(const Value *result, clmux_output_handler *handler, void *context)
{
    const Value *found_text = value_find(result, "text");
    const Value *found_dropped = value_find(result, "dropped");
    Text text = text_of("");
    Integer dropped = {0};
    if (found_text)
        value_get_text(found_text, &text);
    if (found_dropped)
        value_get_integer(found_dropped, &dropped);
    if (text.length || dropped.magnitude)
        handler(text.chars, text.length, dropped.magnitude, context);
}

static void print(const char *text, size_t length, uint64_t dropped, void *context)
{
    (void)context;
    fwrite(text, 1, length, stdout);
    fflush(stdout);
    if (!dropped)
        return;
    Phrase notice = {""};
    text_append(notice.chars, sizeof notice.chars,
                "clmux: kernels printed too much, and %" PRIu64 " bytes were dropped\n", dropped);
    fwrite(notice.chars, 1, strlen(notice.chars), stderr);
}

void output_write(const Value *result)
{
    output_deliver(result, print, NULL);
}
