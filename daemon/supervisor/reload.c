#include "daemon/supervisor/reload.h"

#include <inttypes.h>

#include "daemon/common/clock.h"
#include "daemon/supervisor/child.h"

#define NAMES_BYTES 640

/* Returns whether there are any. */
static bool list_changes(const Settings *old, const Settings *fresh, bool reloads,
                         char names[static NAMES_BYTES])
{
    names[0] = '\0';
    for (size_t i = 0; i < setting_count; i++) {
        const Setting *setting = &setting_table[i];
        if (setting->reloads == reloads && setting_differs(setting, old, fresh))
            text_append(names, NAMES_BYTES, "%s%s", names[0] ? ", " : "", setting->name);
    }
    return names[0];
}

static void put_into_force(Supervisor *supervisor, const Settings *fresh)
{
    settings_reload(&supervisor->settings, fresh);
    log_set_level((LogLevel)fresh->log_level);
    LIST_EACH (Child, child, &supervisor->children, link)
        channel_send(child->channel, CONTROL_SETTINGS, &supervisor->settings);
    ledgers_on_new_limits(supervisor);
}

static void load(Supervisor *supervisor)
{
    static Settings fresh;
    Error error;
    if (!configuration_load(supervisor->configuration, &fresh, &error)) {
        log_error("%s; the old settings stay in force", error.message);
        supervisor_tell_ready(supervisor, "; the last reload failed");
        return;
    }
    char changed[NAMES_BYTES], deferred[NAMES_BYTES];
    if (list_changes(&supervisor->settings, &fresh, true, changed))
        put_into_force(supervisor, &fresh);
    if (list_changes(&supervisor->settings, &fresh, false, deferred))
        log_warning("a restart is needed to change %s", deferred);
    log_info("reloaded %s and changed %s", supervisor->configuration->file,
             changed[0] ? changed : "nothing");
    supervisor_tell_ready(supervisor, deferred[0] ? "; some settings await a restart" : "");
}

void reload(Supervisor *supervisor)
{
    manager_notify(&supervisor->manager, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64,
                   uv_hrtime() / NS_PER_US);
    if (supervisor->configuration->file) {
        load(supervisor);
        return;
    }
    log_warning("there is nothing to reload, since the daemon was started without --config");
    supervisor_tell_ready(supervisor, "");
}
