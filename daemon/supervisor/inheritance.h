/* A worker in the role of an heir, as its supervisor sees it. See handover/donor.h. */
#pragma once

#include "daemon/supervisor/child.h"

typedef struct Inheritance Inheritance;

/* Set `on_verdict` and `donors`, and zero the rest. */
struct Inheritance {
    /* `objection` is NULL if the heir has accepted. If it dies after that, this is called again.
     * After an objection, the inheritance has ended. */
    void (*on_verdict)(Inheritance *inheritance, const char *objection);
    Lineage donors; /* the donor, after those that it took over from */
    Child *heir;    /* NULL once it has ended */
    uint64_t token;
    bool is_accepted, awaits_exit;
    uint32_t connections;
};

/* Takes over the socket, whose other end goes to the donor. */
void inheritance_begin(Inheritance *inheritance, Child *heir, int socket);
/* Has the heir serve the clients if it has accepted them, and otherwise let go of them. It may have
 * ended already. */
void inheritance_end(Inheritance *inheritance, bool serves);

/* For HANDOVER_ACCEPT and _REJECT. False if the worker has broken the rules. */
bool inheritance_on_verdict(Child *heir, const ControlHandover *verdict);
/* The worker is gone. */
void inheritance_forget(Child *heir);
