/* Carries out a directive in this worker. The supervisor has already decided that it may. */
#pragma once

#include "daemon/core/engine.h"

/* For CONTROL_DIRECTIVE. Replies to the supervisor. */
void directive_carry_out(Engine *engine, const ControlDirective *order);
