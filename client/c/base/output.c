#include "client/c/base/output.h"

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
        handler(text.chars, text.length, dropped.magnitude != 0, context);
}

static void print(const char *text, size_t length, bool has_gaps, void *context)
{
    (void)context;
    fwrite(text, 1, length, stdout);
    fflush(stdout);
    static const char notice[] = "clmux: kernels printed too much, and some of it was dropped\n";
    if (has_gaps)
        fwrite(notice, 1, sizeof notice - 1, stderr);
}

void output_write(const Value *result)
{
    output_deliver(result, print, NULL);
}
