/* A set of devices, with the connection that each had when the context was made.
 *
 * Everything that an object has once for each device is indexed by the device's *slot*, its place
 * in the context. A context never reconnects: its objects are gone with its worker. */
#pragma once

#include "client/icd/core/device.h"

typedef void(CL_CALLBACK *ErrorCallback)(const char *text, const void *private_info, size_t size,
                                         void *user_data);

struct _cl_context {
    Object object;
    Device *devices[DEVICES_MAX];
    Link *links[DEVICES_MAX];
    unsigned device_count;

    cl_context_properties properties[5]; /* as the program gave them */
    size_t property_count;
    ErrorCallback on_error;
    void *user_data;

    uint64_t clock; /* counts the commands enqueued on all of its queues */
    size_t unset_user_events;

    /* With several devices, one command at a time gathers its memory and is sent. */
    bool is_gathering;
};

/* Repeated devices count once. Unlocks. */
cl_int context_new(Device *const *devices, size_t count, Context **made);
/* False if the device is not one of the context's. `slot` may be NULL. */
bool context_find_slot(const Context *context, const Device *device, unsigned *slot);
/* Tells the program why commands have failed that it enqueued earlier. */
void context_report(Context *context, const char *text);
