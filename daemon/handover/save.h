/* Writes a manifest, and sends it to the heir. See manifest.h. */
#pragma once

#include "daemon/handover/contents.h"
#include "daemon/handover/saver.h"

/* Lists the programs and the memory that take the heir long to get ready. `announced` gets the
 * serials of that memory. The clients may be running. */
bool save_advance(Engine *engine, Table *announced, int socket, Error *error);
/* Lists everything, once the contents have been copied. */
bool save_all(Losses *losses, const Contents *contents, const Table *announced, int socket,
              Error *error);
