#include "client/icd/core/context.h"

#include <stdio.h>
#include <stdlib.h>

static void deinit(void *object)
{
    Context *context = object;
    for (unsigned slot = 0; slot < context->device_count; slot++)
        object_drop(context->links[slot]);
}

bool context_find_slot(const Context *context, const Device *device, unsigned *slot)
{
    for (unsigned i = 0; i < context->device_count; i++) {
        if (context->devices[i] == device) {
            if (slot)
                *slot = i;
            return true;
        }
    }
    return false;
}

static cl_int add_device(Context *context, Device *device)
{
    if (context_find_slot(context, device, NULL))
        return CL_SUCCESS;
    TRY(device_connect(device));
    context->devices[context->device_count] = device;
    context->links[context->device_count++] = object_hold(device->link);
    return device_describe(device);
}

cl_int context_new(Device *const *devices, size_t count, Context **made)
{
    Context *context = *made = object_new(OBJECT_CONTEXT, sizeof *context, deinit);
    if (!context)
        return CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; i < count; i++)
        TRY(add_device(context, devices[i]));
    return CL_SUCCESS;
}

static void invoke(const Callback *callback)
{
    ((ErrorCallback)callback->function)(callback->text, NULL, 0, callback->user_data);
}

void context_report(Context *context, const char *text)
{
    char escaped[2048];
    text_escape(escaped, sizeof escaped, text_of(text));
    Callback *callback = NULL;
    char *copy = context->on_error ? strdup(escaped) : NULL;
    if (copy)
        callback = callback_copy(&(Callback){invoke, (void (*)(void))context->on_error,
                                             object_hold(context), context->user_data,
                                             .holds_subject = true, .text = copy});
    if (callback) {
        callback_post(callback);
        return;
    }
    if (copy)
        object_drop(context);
    free(copy);
    /* A status code alone would not tell the user that a budget or a neighbour was the cause. */
    fprintf(stderr, "clmux: %s\n", escaped);
}
