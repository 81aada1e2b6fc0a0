/* The `priority` that several methods take. */
#pragma once

#include "daemon/clients/call.h"
#include "proto/priority.h"

/* Leaves `priority` as it is if the argument is absent. */
static inline Step priority_argument(Call *call, const Arg *argument, Priority *priority)
{
    if (!argument->given || priority_parse(argument->text, priority))
        return STEP_DONE;
    return call_fail(call, ERROR_INVALID_ARGUMENT, "priority is %s, but must be " PRIORITY_CHOICES,
                     text_quote(argument->text).chars);
}
