/* Gives a command an event of its own.
 *
 * A public call that does so is event_attach(), a call that sends exactly one command, and then
 * event_hand_over(). */
#pragma once

#include "client/c/connection/connection.h"

/* Makes the handle, and has the queue's messages carry its id. */
clmux_status event_attach(clmux_connection *connection, clmux_event **event);
/* Ends that, and frees the event if the command was not sent. Returns the command's status. */
clmux_status event_hand_over(clmux_connection *connection, clmux_status command,
                             clmux_event **event);
