/* Writes one client's section of a manifest. */
#pragma once

#include "daemon/handover/saver.h"

/* All that it shares with others has been written. */
void save_client(Saver *saver, Client *client);
