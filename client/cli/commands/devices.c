/* `clmux devices` lists the daemon's OpenCL devices. */
#include <inttypes.h>
#include <stdio.h>

#include "client/cli/commands/commands.h"
#include "proto/checked.h"

static Phrase device_features(const clmux_value *device)
{
    static const char *const features[] = {"fp16", "fp64", "images", "unified_memory"};
    Phrase list = {""};
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (field_flag(device, features[i]))
            text_append(list.chars, sizeof list.chars, "%s%s", *list.chars ? ", " : "",
                        features[i]);
    return *list.chars ? list : (Phrase){"none"};
}

static void print_quirks(const clmux_value *quirks)
{
    size_t count = clmux_value_length(quirks);
    for (size_t i = 0; i < count; i++) {
        const char *name = clmux_value_string(clmux_value_at(quirks, i));
        Phrase escaped;
        text_escape(escaped.chars, sizeof escaped.chars, text_of(name ? name : ""));
        printf("%s%s%s", i ? ", " : "   quirks    ", escaped.chars, i + 1 == count ? "\n" : "");
    }
}

static void print_device(const clmux_value *device)
{
    printf("%" PRIu64 ": %s (%s%s)\n", field_number(device, "index"),
           field_text(device, "name").chars, field_text(device, "type").chars,
           field_flag(device, "default") ? ", default" : "");
    printf("   platform  %s, driver %s\n", field_text(device, "platform").chars,
           field_text(device, "driver").chars);
    printf("   compute   %" PRIu64 " units, work-groups of up to %" PRIu64 "\n",
           field_number(device, "compute_units"), field_number(device, "max_work_group_size"));
    printf("   memory    %s, up to %s in one buffer, %s local\n",
           field_bytes(device, "memory_bytes").chars, field_bytes(device, "max_buffer_bytes").chars,
           field_bytes(device, "local_memory_bytes").chars);
    printf("   features  %s\n", device_features(device).chars);
    print_quirks(clmux_value_get(device, "quirks"));
    if (clmux_value_get(device, "usable") && !field_flag(device, "usable"))
        printf("   unusable  it has %s, and clmux needs OpenCL 1.2\n",
               field_text(device, "version").chars);
}

static void print_devices(const clmux_value *devices)
{
    for (size_t i = 0; i < clmux_value_length(devices); i++) {
        if (i > 0)
            putchar('\n');
        print_device(clmux_value_at(devices, i));
    }
}

ExitCode command_devices(const Invocation *invocation)
{
    return cli_show(invocation, clmux_query_devices, print_devices);
}
