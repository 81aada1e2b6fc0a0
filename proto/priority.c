#include "proto/priority.h"

static const char *const names[PRIORITY_COUNT] = {
    [PRIORITY_LOW] = "low", [PRIORITY_NORMAL] = "normal", [PRIORITY_HIGH] = "high"};

const char *priority_name(Priority priority)
{
    return names[priority];
}

bool priority_parse(Text text, Priority *priority)
{
    for (int i = 0; i < PRIORITY_COUNT; i++) {
        if (text_is(text, names[i])) {
            *priority = (Priority)i;
            return true;
        }
    }
    return false;
}
