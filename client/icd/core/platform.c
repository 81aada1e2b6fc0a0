#include "client/icd/core/platform.h"

#include <stdlib.h>

#include "client/c/base/host.h"
#include "client/c/base/tree.h"

static Platform platform = {.object = {&dispatch_table, OBJECT_PLATFORM, .references = 1}};

static void add_device(const clmux_value *summary)
{
    Device *device = platform.device_count < DEVICES_MAX ? device_new(summary) : NULL;
    if (device)
        platform.devices[platform.device_count++] = device;
}

/* This keeps the lock, so that no thread sees a platform with only some of its devices. No answer
 * on the new link can need the lock. */
static void add_other_devices(Link *link, uint64_t first_index)
{
    Request request = {0};
    clmux_value *list = NULL;
    if (!channel_call(link->channel, &(Message){.method = "devices", .request = &request}))
        list = tree_new(request.result);
    link_release(link, &request);
    for (size_t i = 0; i < clmux_value_length(list); i++) {
        const clmux_value *summary = clmux_value_at(list, i);
        if (clmux_value_bool(clmux_value_get(summary, "usable")) &&
            clmux_value_uint(clmux_value_get(summary, "index")) != first_index)
            add_device(summary);
    }
    clmux_value_free(list);
}

Platform *platform_get(void)
{
    if (platform.device_count)
        return &platform;
    /* A worker that found this driver would wait for an answer from itself. */
    if (host_setting("CLMUX_INSIDE_DAEMON", 0, 1))
        return NULL;
    const char *choice = secure_getenv("CLMUX_DEVICE");
    choice = choice && *choice ? choice : NULL;
    Link *link = link_open(choice);
    if (!link)
        return NULL;
    add_device(clmux_value_get(channel_greeting(link->channel), "device"));
    if (!platform.device_count) {
        object_drop(link);
        return NULL;
    }
    platform.devices[0]->link = link;
    if (!choice)
        add_other_devices(link, platform.devices[0]->index);
    return &platform;
}
