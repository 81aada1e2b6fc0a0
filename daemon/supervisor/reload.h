/* Reads the configuration again, and puts into force what a running daemon can change. */
#pragma once

#include "daemon/supervisor/supervisor.h"

/* A bad file changes nothing. */
void reload(Supervisor *supervisor);
