#include "service/hold.h"

#include <glib.h>

static const char *const names[] = {
    [HOLD_NONE] = "none",
    [HOLD_PAUSED] = "paused",
    [HOLD_RELEASED] = "released",
};

struct vm_holds holds_after_host_command(enum hold own, enum hold host_hold, enum hold command)
{
    if (command == HOLD_NONE && host_hold == HOLD_NONE)
        own = HOLD_NONE;
    return (struct vm_holds){command == HOLD_NONE || own == HOLD_RELEASED ? own : command, own};
}

const char *hold_name(enum hold hold)
{
    return names[hold];
}

bool parse_hold(const char *name, enum hold *ret_hold)
{
    for (enum hold hold = 0; hold < G_N_ELEMENTS(names); hold++) {
        if (strcmp(name, names[hold]) == 0) {
            *ret_hold = hold;
            return true;
        }
    }
    return false;
}
