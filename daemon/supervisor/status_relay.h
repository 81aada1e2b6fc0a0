/* Collects figures for one `status` from the workers that its caller may see. See core/status.h for
 * the other side. */
#pragma once

#include "daemon/supervisor/child.h"

/* For CONTROL_STATUS_ASK, _REPORT_CLIENTS and _REPORT. */
void status_relay_on_message(Child *child, ControlType type, ControlMessage *message);
