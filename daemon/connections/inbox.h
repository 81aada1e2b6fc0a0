/* A connection's input, cut into messages.
 *
 * Ordinary messages are read many at a time into one small buffer. A large one moves to staging
 * memory of its own, from which the device can copy its data without another pass over it. */
#pragma once

#include <sys/types.h>

#include "daemon/connections/link.h"
#include "daemon/core/memory/staging.h"
#include "proto/frame.h"

typedef struct {
    char *small;
    HostMemory *large;
    size_t start, end; /* of the unconsumed bytes, in whichever is in use */
    Frame frame;
} Inbox;

/* Those of a message. */
FrameLimits inbox_limits(const Settings *settings);

/* Starts with the bytes that another process has read already. */
bool inbox_init(Inbox *inbox, Staging *staging, Text received);
void inbox_deinit(Inbox *inbox);

/* The bytes that have arrived, from the start of the current message. */
Text inbox_pending(const Inbox *inbox);
/* With FRAME_COMPLETE, the message is the first frame.length pending bytes. */
FrameStatus inbox_scan(Inbox *inbox, const Settings *settings);
void inbox_consume(Inbox *inbox);
/* Drops all that is pending, and the memory of a large message with it. */
void inbox_discard(Inbox *inbox);
/* Only while the current message is incomplete. Returns as recv() does. */
ssize_t inbox_receive(Inbox *inbox, Staging *staging, Link *link);
/* Explains a status other than complete and incomplete, as bad_message. */
void inbox_explain(const Inbox *inbox, FrameStatus status, const Settings *settings, Error *error);
