/* The timestamps of profiled commands.
 *
 * They stay in the daemon, under the event's ids, until the program asks for them. But a connection
 * may have only so many ids, and many programs never release their events. So past a few hundred
 * complete events of a queue, the timestamps of the oldest are fetched and their ids freed. */
#pragma once

#include "client/icd/core/event.h"

/* For an event of a profiling queue, when it has become complete. */
void profile_keep(Event *event);
/* For any event, when it ends. */
void profile_forget(Event *event);
/* Sets the `times` of a profiled command that is complete. Unlocks. */
cl_int profile_fetch(Event *event);
